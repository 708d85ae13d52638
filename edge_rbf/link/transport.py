"""Requests that a board obeys exactly once, over a line that may drop, double or flip bytes."""

import re
import secrets
import time
from collections import deque
from collections.abc import Callable

import serial

from edge_rbf.errors import LinkError
from edge_rbf.link import ports, protocol
from edge_rbf.link.protocol import Command, Hello, Status

#: How long a board may take to answer: usually, and when it writes to storage (EEPROM takes 3.4 ms a byte).
PATIENCE, STORAGE_PATIENCE = 10.0, 40.0
_WRITES_STORAGE = (Command.FINISH, Command.UNDO, Command.FACTORY)
#: When hello is said to a silent board, in seconds. Opening a serial port resets many boards, and any byte
#: that reaches a Mega's bootloader keeps it there until the line has been quiet for 5 s: hence both pauses.
_HELLO_TIMES = (1.5, 2.0, 2.5, 3.0, 3.5, 9.0)
#: What comes this soon after opening may have been sent before that reset.
_STALE_SECONDS = 0.1
_QUICK_PATIENCE = 4.0
_RETRY_SECONDS = 0.2
_SLOWEST_BYTES_A_SECOND = 4000
_MOST_HEARD = 1 << 20

_MEANINGS: dict[int, tuple[str, str]] = {
    Status.NO_SESSION: ("was reset, or gave up waiting for this program.", "Check its power, and try again."),
    Status.CANNOT_LEARN: (
        "runs a model that cannot learn.",
        "Train one with --classifier vebf, and flash that.",
    ),
    Status.NO_SENSOR: (
        "has no sensor that fits its model.",
        "Flash it with --sensor-code, or give an emulated board a recording with --replay.",
    ),
    Status.STORAGE_FAILED: (
        "could not write its storage, which may be worn out. It keeps its last save.",
        "",
    ),
}


class RefusedError(LinkError):
    """A reply other than OK."""

    def __init__(self, where: str, command: Command, status: int) -> None:
        other = (f"refused {command.name} with status {status:#x}.", "Reset it, and try again.")
        cause, advice = _MEANINGS.get(status, other)
        super().__init__(f"The board on {where} {cause}", advice)
        self.status = status

    @property
    def means_reset(self) -> bool:
        """Whether the board has forgotten the mode and the lesson that it was in."""
        return self.status in (Status.NO_SESSION, Status.OUT_OF_TURN)


class NotOurFirmwareError(LinkError):
    """A port on which nothing answers a hello. `heard` is what came instead."""

    def __init__(self, where: str, heard: bytes) -> None:
        cause = "sends data, but does not answer as edge-rbf's firmware does" if heard else "is silent"
        super().__init__(
            f"{where} {cause}.",
            "Check that it is the right port, and put a model on the board with "
            "`edge-rbf flash`. A board that only prints its readings works with `edge-rbf live`.",
        )
        self.heard = heard


class UnreadableError(LinkError):
    """A board that answers in another version of the protocol, or with nonsense. Only flashing helps."""


class Transport:
    """One request at a time, sent again until its reply comes."""

    def __init__(self, port: serial.Serial, session: bytes | None = None) -> None:
        """With the `session` of an earlier one, it goes on where that left off."""
        self.port = port
        self.where = str(port.name)
        #: Reports from the board's own sensor that nobody has taken yet.
        self.reports: deque[bytes] = deque(maxlen=1 << 16)
        #: How many requests had to be sent again.
        self.resends = 0
        self._decoder = protocol.Decoder()
        self.session = session or secrets.token_bytes(4)
        self._sequence = 0
        self._request_bytes = self._most_request_bytes = protocol.SMALL_REQUEST

    @property
    def room(self) -> int:
        """The payload to aim for: the board's largest on a good line, and less on a bad one."""
        return self._request_bytes - protocol.OVERHEAD

    def greet(self, quickly: bool = False, enough: Callable[[bytes], bool] = lambda data: False) -> Hello:
        """The first hello, to a board that may be starting up. `quickly` gives up once it prints numbers.

        `enough` is shown all that comes meanwhile, and may end the wait.
        """
        packet = self._next_packet(Command.HELLO, self.session)
        times = [*_HELLO_TIMES] if ports.may_reset(self.port) else [0.0, 0.5, *_HELLO_TIMES]
        heard = bytearray()
        start = time.monotonic()
        said = start - _RETRY_SECONDS
        first_heard: float | None = None
        stirred = deaf = False
        while (now := time.monotonic()) - start < (_QUICK_PATIENCE if quickly else PATIENCE):
            due = bool(times) and now - start >= times[0]
            if due or (stirred and now - said >= _RETRY_SECONDS):
                if quickly and first_heard and now - first_heard > 3 * _RETRY_SECONDS and _numbers_in(heard):
                    break
                try:
                    if not deaf:
                        ports.write(self.port, packet)
                except ports.StalledError:  # It is not ours then, but what it prints may still be of use.
                    deaf, start = True, start + time.monotonic() - now
                times, said, stirred = [t for t in times if t > now - start], now, False
            data = ports.read_waiting(self.port)
            for reply in self._sort(data)[0]:
                if reply[0] == Status.OK and reply[2:6] == self.session:
                    return self._parse_hello(reply[2:])
            if enough(data):
                break
            if data:
                heard += data[: _MOST_HEARD - len(heard)]
                first_heard = first_heard or now
                stirred = stirred or now - start > _STALE_SECONDS or protocol.READY in heard[-256:]
        raise NotOurFirmwareError(self.where, bytes(heard))

    def hello(self) -> Hello:
        """How things stand on the board. It opens the session again if the board has lost it."""
        return self._parse_hello(self.request(Command.HELLO, self.session))

    def request(self, command: Command, payload: bytes = b"", patience: float | None = None) -> bytes:
        """The payload of the reply. Raises RefusedError unless its status is OK."""
        packet = self._next_packet(command, payload)
        patience = patience or (STORAGE_PATIENCE if command in _WRITES_STORAGE else PATIENCE)
        give_up = time.monotonic() + patience
        wait = _RETRY_SECONDS + len(packet) / _SLOWEST_BYTES_A_SECOND
        while True:
            ports.write(self.port, packet)
            again = min(time.monotonic() + wait, give_up)
            damaged = False
            while not damaged and time.monotonic() < again:
                replies, damaged = self._sort(ports.read_waiting(self.port))
                if replies:
                    self._request_bytes = min(self._request_bytes * 9 // 8, self._most_request_bytes)
                    if replies[0][0] != Status.OK:
                        raise RefusedError(self.where, command, replies[0][0])
                    return replies[0][2:]
            if time.monotonic() >= give_up:
                raise LinkError(
                    f"The board on {self.where} has stopped answering.",
                    "Check the cable, reset the board, and try again.",
                )
            self.resends += 1
            self._request_bytes = max(self._request_bytes // 2, protocol.SMALL_REQUEST)
            wait = wait if damaged else min(2 * wait, 1.5)

    def listen(self) -> None:
        """Add the reports that have arrived to `reports`, waiting briefly if there are none."""
        self._sort(ports.read_waiting(self.port))

    def nonsense(self) -> LinkError:
        return UnreadableError(
            f"The board on {self.where} gave a reply that makes no sense.", "Flash it again."
        )

    def _next_packet(self, command: Command, payload: bytes) -> bytes:
        self._sequence = (self._sequence + 1) % 256
        return protocol.encode(bytes([command, self._sequence]) + payload)

    def _sort(self, data: bytes) -> tuple[list[bytes], bool]:
        """The replies to the current request in `data`, and whether a packet was damaged either way."""
        replies, damaged = [], False
        for body in self._decoder.feed(data):
            if body is None or body[0] == Status.DAMAGED:
                damaged = True
            elif body[0] == Status.REPORT:
                self.reports.append(body[1:])
            elif body[0] >= Status.OK and body[1] == self._sequence:
                replies.append(body)
        return replies, damaged

    def _parse_hello(self, payload: bytes) -> Hello:
        if len(payload) > 4 and not 1 <= payload[4] <= protocol.VERSION:
            raise UnreadableError(
                f"The board on {self.where} speaks version {payload[4]} of the protocol, and this edge-rbf speaks "
                f"version {protocol.VERSION}.",
                "Pull its model with the edge-rbf that flashed it, then flash it again with this one.",
            )
        if len(payload) < 4 + protocol.HELLO.size:
            raise self.nonsense()
        hello = Hello(*protocol.HELLO.unpack_from(payload, 4))
        if hello.request_bytes < protocol.SMALL_REQUEST or hello.reply_bytes < protocol.SMALL_REPLY:
            raise self.nonsense()
        self._most_request_bytes = hello.request_bytes
        return hello


def _numbers_in(heard: bytearray) -> bool:
    """Whether the last lines are readings: each holds a number, which a banner's seldom all do."""
    lines = [line for line in heard[-8192:].split(b"\n")[:-1] if line.strip()][-3:]
    return len(lines) == 3 and all(
        re.search(rb"\d", line) and protocol.TEXT_MARK not in line for line in lines
    )
