"""The bytes of the board protocol, as docs/protocol.md fixes them. Nothing here touches a port."""

import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum, IntFlag

import numpy as np
from cobs import cobs

from edge_rbf.arrays import Ints
from edge_rbf.model.model import Model

VERSION = 2
TEXT_MARK = b"edge-rbf> "
READY = TEXT_MARK + b"ready\r\n"
#: A packet's kind, sequence number and CRC.
OVERHEAD = 6
#: Every board takes requests and gives replies of at least these sizes.
SMALL_REQUEST, SMALL_REPLY = 60, 40
_LONGEST_ON_THE_WIRE = 1 << 17


class Command(IntEnum):
    HELLO = 1
    BYE = 2
    READ = 3
    RESTART = 4
    REZERO = 5
    FRAMES = 6
    LEVELS = 7
    GAP = 8
    BEGIN = 16
    ADD_CLASS = 17
    LEARN = 18
    FORGET = 19
    WRITE = 20
    FINISH = 21
    ABORT = 22
    UNDO = 23
    FACTORY = 24
    NEEDED = 25
    BROKEN = 26


class Status(IntEnum):
    OK = 0x80
    DAMAGED = 0x81
    NO_SESSION = 0x82
    BAD_REQUEST = 0x83
    OUT_OF_TURN = 0x84
    CANNOT_LEARN = 0x85
    NO_SENSOR = 0x86
    REFUSED = 0x87
    STORAGE_FAILED = 0x88
    REPORT = 0xC0


class Mode(IntEnum):
    """Whose frames the model gets, and who is told of its decisions."""

    ALONE = 0
    QUIET = 1
    WATCHED = 2
    FED = 3


class Region(IntEnum):
    MODEL_FILE = 0
    MEMORY = 1
    FEATURES = 2
    POINT = 3


class Purpose(IntEnum):
    """What a lesson is begun for."""

    TEACH = 0
    RECALIBRATE = 1
    PUSH = 2


class Ability(IntFlag):
    LEARNS = 1
    SAVES = 2
    SENSES = 4
    IDLE = 8  # Its sniff has run its time.


@dataclass(frozen=True)
class Hello:
    """What a board says of itself, after the session number."""

    version: int
    abilities: int
    mode: int
    lesson: int
    request_bytes: int
    reply_bytes: int
    fingerprint: int
    factory_crc: int
    memory_crc: int
    file_bytes: int


HELLO = struct.Struct("<BBBBHHIIII")

#: `verdict` is the nearest class, with UNKNOWN_BIT set if the window was rejected.
_DECISION = [
    ("verdict", "<u2"),
    ("confidence", "u1"),
    ("strength", "u1"),
    ("drift", "u1"),
    ("novelty", "<u4"),
    ("value", "<i4"),
]
_REPORT_HEAD = [("number", "<u2"), ("gaps", "<u2"), ("frame", "<u4")]
UNKNOWN_BIT = 0x8000
#: In the second byte of a RESTART.
FRESH, FROZEN = 1, 2


def decision_layout(model: Model) -> np.dtype[np.void]:
    """Each stage of a band that the model has adds its fields."""
    stages = [
        (model.action, [("action", "i1"), ("speed", "u1")]),
        (model.electrodes, [("faults", "<u4")]),
        (model.ring, [("turn", "u1")]),
    ]
    return np.dtype(_DECISION + [field for stage, fields in stages if stage for field in fields])


def report_layout(model: Model) -> np.dtype[np.void]:
    return np.dtype([*_REPORT_HEAD, *decision_layout(model).descr])


def encode(body: bytes) -> bytes:
    """A packet as it goes on the wire."""
    return b"\0" + bytes(cobs.encode(body + zlib.crc32(body).to_bytes(4, "little"))) + b"\0"


class Decoder:
    """Finds packets in a stream, however it is cut into pieces."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, data: bytes) -> list[bytes | None]:
        """The body of each packet that `data` completes, or None for one that is damaged."""
        first, *rest = data.split(b"\0")
        self._unfinished += first[: _LONGEST_ON_THE_WIRE - len(self._unfinished)]
        if not rest:
            return []
        finished = [bytes(self._unfinished), *rest[:-1]]
        self._unfinished = bytearray(rest[-1][:_LONGEST_ON_THE_WIRE])
        return [_decode(packet) for packet in finished if packet]


def _decode(packet: bytes) -> bytes | None:
    try:
        plain = bytes(cobs.decode(packet))
    except cobs.DecodeError:
        return None
    whole = len(plain) >= OVERHEAD and zlib.crc32(plain[:-4]) == int.from_bytes(plain[-4:], "little")
    return plain[:-4] if whole else None


def pack_samples(samples: Ints) -> tuple[int, bytes]:
    """The fewest bytes a sample that hold them all, and the samples at that width."""
    reach = max(int(samples.max(initial=0)), -1 - int(samples.min(initial=0)))
    width = 1 if reach < 1 << 7 else 2 if reach < 1 << 15 else 4
    return width, samples.astype(f"<i{width}").tobytes()
