"""A port that prints frames, read by a thread of its own so that nothing slow can hold it up."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import serial

from edge_rbf.arrays import Floats
from edge_rbf.errors import LinkError
from edge_rbf.link.ports import UnpluggedError
from edge_rbf.link.protocol import TEXT_MARK
from edge_rbf.model.model import Model
from edge_rbf.recordings.text_frames import OUTAGE_LINES, TextFrames
from edge_rbf.runner.connect import probe
from edge_rbf.runner.device import Device

#: What may wait to be taken. At 8 channels and 2 kHz it lasts over a minute.
MOST_BLOCKS, MOST_VALUES = 1 << 16, 1 << 21
#: No UART fills that so soon. What does is a replay, or USB, and those wait for their reader.
FLOOD_SECONDS = 10.0
# Looking every millisecond costs far less than waking for every line.
_BUSY_POLL, _IDLE_POLL, _IDLE_AFTER = 0.001, 0.01, 1.0
_LONGEST_TURN = 0.005
_READ_BYTES = 1 << 16
_OPENING_BYTES = 4096
#: How long a port that is being closed may go on giving what it holds.
_DRAIN_SECONDS = 0.5


class Block(NamedTuple):
    """Frames that arrived together."""

    frames: Floats
    #: For each frame that follows a loss: its index, and the least number of frames that were lost.
    gaps: dict[int, int]
    arrived: float
    #: How many damaged lines were skipped among them, outside those gaps.
    damaged: int = 0


class RunsFirmwareError(LinkError):
    """A port that was taken for one that prints frames, until our firmware spoke on it."""


class TextPort:
    """It takes over an open port."""

    def __init__(self, port: serial.Serial) -> None:
        self.port = port
        self.parser = TextFrames()
        #: The first bytes, in which a board may name its columns.
        self.opening = b""
        self.bytes_heard = 0
        self._frames_heard = self._bytes_before_frames = 0
        self._tail = b""
        self._blocks: deque[Block] = deque()
        self._changed = threading.Condition()
        self._waiting = self._dropped = 0
        self._wanted = 1
        self._failure: Exception | None = None
        self._close_by: float | None = None
        self._thread = threading.Thread(target=self._run, name="edge-rbf port", daemon=True)

    @property
    def bytes_a_frame(self) -> float:
        return (self.bytes_heard - self._bytes_before_frames) / max(self._frames_heard, 1)

    def find_firmware(self, model: Model, stopping: Callable[[], bool]) -> Device | None:
        """The board, if our firmware answers. Frames that come instead end the search, and are kept."""

        def enough(data: bytes) -> bool:
            self._hear(data)
            return bool(self.parser.form) or stopping()

        found = probe(self.port, model, enough)
        return found if isinstance(found, Device) else None

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """What has arrived can still be taken."""
        self._close_by = time.monotonic() + _DRAIN_SECONDS
        if self._thread.is_alive():
            self._thread.join()
        self.port.close()

    def wait(self, wanted: int, patience: float) -> None:
        """For this many frames. If the port has failed and all its frames are taken, it raises that."""
        with self._changed:
            self._wanted = wanted
            self._changed.wait_for(lambda: self._waiting >= wanted or self._failure, patience)
            if self._failure and not self._blocks:
                raise self._failure

    def take(self, until: float = math.inf) -> list[Block]:
        """All that had arrived by a time."""
        blocks = []
        with self._changed:
            while self._blocks and self._blocks[0].arrived <= until:
                blocks.append(self._blocks.popleft())
                self._waiting -= len(blocks[-1].frames)
        return blocks

    def _run(self) -> None:
        try:
            self._read_until_closed()
        except Exception as error:
            gone = UnpluggedError(f"{self.port.name} went away while in use.")
            self._keep(self.parser.finish())
            with self._changed:
                self._failure = gone if isinstance(error, OSError) else error
                self._changed.notify()

    def _read_until_closed(self) -> None:
        self.port.timeout = 0
        heard = rested = time.monotonic()
        while True:
            close_by = self._close_by
            if data := self.port.read(_READ_BYTES):
                heard = time.monotonic()
                recent, self._tail = self._tail + data, (self._tail + data)[-len(TEXT_MARK) :]
                if TEXT_MARK in recent:
                    raise RunsFirmwareError(
                        f"The board on {self.port.name} runs edge-rbf's firmware, which prints decisions and not "
                        "frames.",
                        "To record, load a sketch that prints its readings.",
                    )
                self._hear(data)
            if close_by and (not data or heard > close_by):
                return
            # In a flood this thread would never let go of the interpreter, and the others would fall behind.
            if not data or heard - rested > _LONGEST_TURN:
                time.sleep(_BUSY_POLL if time.monotonic() - heard < _IDLE_AFTER else _IDLE_POLL)
                rested = time.monotonic()

    def _hear(self, data: bytes) -> None:
        self.bytes_heard += len(data)
        if not self.parser.form:
            self.opening += data[: _OPENING_BYTES - len(self.opening)]
            self._bytes_before_frames = self.bytes_heard
            self._keep(self.parser.feed(data))
        else:
            frames = self.parser.feed(data)
            self._frames_heard += len(frames)
            self._keep(frames)

    def _is_full(self) -> bool:
        values = self._waiting * len(self.parser.channels)
        return (len(self._blocks) >= MOST_BLOCKS or values >= MOST_VALUES) and not self._close_by

    def _keep(self, frames: Floats) -> None:
        if not len(frames):
            return
        with self._changed:
            while self._is_full() and time.monotonic() - self._blocks[0].arrived < FLOOD_SECONDS:
                self._changed.notify()
                self._changed.wait(_IDLE_POLL)
            if self._is_full():
                self._dropped += len(frames)
                return
            gaps = {index: lines for index, lines in self.parser.gaps.items() if lines >= OUTAGE_LINES}
            damaged = sum(self.parser.gaps.values()) - sum(gaps.values())
            if self._dropped:
                gaps[0], self._dropped = gaps.get(0, 0) + self._dropped, 0
            self._blocks.append(Block(frames, gaps, time.monotonic(), damaged))
            self._waiting += len(frames)
            if self._waiting >= self._wanted:
                self._changed.notify()
