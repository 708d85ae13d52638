"""A board's model, and the transfers that span many packets: regions in, samples and memory out."""

import logging
import struct
import zlib

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Ints
from edge_rbf.errors import LinkError, ModelError
from edge_rbf.limits import MAX_MODEL_BYTES
from edge_rbf.link import protocol
from edge_rbf.link.protocol import Ability, Command, Hello, Region, Status
from edge_rbf.link.replay_progress import Progress
from edge_rbf.link.transport import RefusedError, Transport
from edge_rbf.model.file import from_bytes
from edge_rbf.model.model import Model

_log = logging.getLogger(__name__)

_FRAMES_HEAD = 2


class Connection:
    """Keeps `model` equal to the one that the board runs, with all that it has learned."""

    def __init__(self, transport: Transport, hello: Hello, model: Model | None) -> None:
        self.transport = transport
        self.where = transport.where
        self.hello = hello
        if model is not None:
            self.require_twin(model)
        # Firmware built without learning has no memory to read, so its file says what it knows.
        if model is None or (model.learns and not self.can(Ability.LEARNS)):
            self.model = self._read_model_file()
        else:
            self.model = model
        self.refresh()
        if model is not None and model.memory_bytes() != self.model.memory_bytes():
            _log.warning(
                "The board on %s has learned other lessons than this model, so what it knows is used: %s. "
                "`edge-rbf pull` saves the board's, and `edge-rbf push` gives it the model's.",
                self.where,
                ", ".join(self.model.labels),
            )

    def require_twin(self, model: Model) -> None:
        if model.fingerprint != self.hello.fingerprint:
            raise LinkError(
                f"The board on {self.where} runs another model: its fingerprint is {self.hello.fingerprint:08x}, and "
                f"this model's is {model.fingerprint:08x}.",
                "Put this one on the board with `edge-rbf flash`, or get the board's own with `edge-rbf pull`.",
            )

    def require_current(self) -> None:
        if self.hello.version < protocol.VERSION:
            raise LinkError(
                f"The board on {self.where} runs older firmware, whose lessons cannot be checked.",
                "Save its learning with `edge-rbf pull`, and put that file on it with `edge-rbf flash`.",
            )

    def can(self, ability: Ability) -> bool:
        return bool(self.hello.abilities & ability)

    @property
    def has_learned(self) -> bool:
        """Whether the memory differs from the one that was flashed."""
        return self.hello.memory_crc != self.hello.factory_crc

    def refresh(self) -> Hello:
        """Ask how things stand, and read the memory if it has changed, unless a lesson is changing it."""
        hello = self.transport.hello()
        if hello.fingerprint != self.hello.fingerprint:
            raise LinkError(f"The board on {self.where} now runs another model.", "Connect again.")
        self.hello = hello
        known = self.model.memory_bytes()
        if self.can(Ability.LEARNS) and not hello.lesson and zlib.crc32(known) != hello.memory_crc:
            memory = self.read(Region.MEMORY, len(known))
            if zlib.crc32(memory) != hello.memory_crc:
                raise LinkError(f"The board on {self.where} changed while it was being read.", "Try again.")
            try:
                self.model = self.model.with_memory(memory)
            except ModelError as error:
                raise self.transport.nonsense() from error
        return hello

    def read(self, region: Region, size: int) -> bytes:
        data = bytearray()
        reopened = False
        while len(data) < size:
            count = min(size - len(data), self.transport.room)
            try:
                piece = self.transport.request(Command.READ, struct.pack("<BIH", region, len(data), count))
            except RefusedError as error:
                # Some boards reset a moment after their port is opened. The file is the same afterwards.
                if error.status != Status.NO_SESSION or region != Region.MODEL_FILE or reopened:
                    raise
                self.hello, reopened = self.transport.hello(), True
                continue
            if not 0 < len(piece) <= count:
                raise self.transport.nonsense()
            data += piece
        return bytes(data)

    def write_memory(self, memory: bytes) -> None:
        at = 0
        while at < len(memory):
            piece = memory[at : at + self.transport.room]
            self.transport.request(Command.WRITE, piece)
            at += len(piece)

    def send(self, samples: Ints, decide: bool = True, progress: Progress | None = None) -> NDArray[np.void]:
        """Send samples `[time, channel]`, and return the decisions that they complete."""
        width, data = protocol.pack_samples(samples)
        # More samples than a reply has room to answer would only have to be sent again.
        layout = protocol.decision_layout(self.model)
        answers = (self.hello.reply_bytes - protocol.OVERHEAD - _FRAMES_HEAD) // layout.itemsize
        most = answers * self.model.front.hop * samples.shape[1] if decide else samples.size
        decisions = bytearray()
        at = 0
        while at < samples.size:
            count = min((self.transport.room - _FRAMES_HEAD) // width, most, samples.size - at)
            piece = data[at * width : (at + count) * width]
            reply = self.transport.request(Command.FRAMES, bytes([width, decide]) + piece)
            taken = int.from_bytes(reply[:2], "little")
            if not 0 < taken <= count or len(reply) % layout.itemsize != 2:
                raise self.transport.nonsense()
            decisions += reply[2:]
            at += taken
            if progress:
                progress.advance(taken)
        return np.frombuffer(bytes(decisions), layout)

    def ask(self, command: Command, payload: bytes, layout: str) -> tuple[int, ...]:
        """A request whose reply has a fixed `struct` layout."""
        reply = self.transport.request(command, payload)
        if len(reply) != struct.calcsize(layout):
            raise self.transport.nonsense()
        return struct.unpack(layout, reply)

    def _read_model_file(self) -> Model:
        if self.hello.file_bytes > MAX_MODEL_BYTES:
            raise self.transport.nonsense()
        model = from_bytes(self.read(Region.MODEL_FILE, self.hello.file_bytes), f"The model on {self.where}")
        if model.fingerprint != self.hello.fingerprint:
            raise self.transport.nonsense()
        return model
