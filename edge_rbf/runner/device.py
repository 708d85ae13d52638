"""A board's runner, with what only a board has: a sensor of its own, and a memory to copy in and out."""

import struct
import time
from contextlib import ExitStack, suppress
from typing import Self

import numpy as np

from edge_rbf.arrays import Ints
from edge_rbf.errors import LinkError
from edge_rbf.link import protocol
from edge_rbf.link.connection import Connection
from edge_rbf.link.protocol import Ability, Command, Mode, Region
from edge_rbf.model.model import Model
from edge_rbf.runner.base import Answers
from edge_rbf.runner.board import BoardRunner

_HEARTBEAT_SECONDS = 1.0


class Device(BoardRunner):
    """What `edge_rbf.connect` returns. Use it in a `with` block."""

    def __init__(self, connection: Connection, resources: ExitStack, keep_copies: bool = True) -> None:
        super().__init__(connection, keep_copies)
        #: Of its own sensor: how often frames went missing, and how many decisions did not arrive.
        self.gaps = self.lost = 0
        self._resources = resources
        self._last_report: tuple[int, int] | None = None
        self._next_heartbeat = self._restarted = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let the board work alone again. An unfinished lesson is dropped."""
        self.lesson = None
        with self._resources, suppress(LinkError):
            self._transport.request(Command.BYE, patience=0.5)

    def pull(self) -> Model:
        """The board's model, with all that it has learned."""
        self._get_ready(to_learn=False)
        return self.model

    def push(self, model: Model) -> None:
        """Give the board what `model` has learned. Both must stem from the same training."""
        self._get_ready()
        self.connection.require_twin(model)
        if model.memory_bytes() != self.model.memory_bytes():
            self._keep_copy()
            with self.all_or_nothing():
                self._write(model.memory_bytes())

    def factory_reset(self) -> None:
        """Go back to the model as it was flashed."""
        self._get_ready()
        self._keep_copy()
        self._store(Command.FACTORY)

    def watch(self) -> None:
        """Take frames from the board's own sensor from now on, in place of `feed`."""
        self._choose_source(Mode.WATCHED, fresh=False)
        self._fresh, self._last_report, self.schedule.wanted = True, None, None

    def listen(self) -> Answers:
        """The decisions on that sensor since the last call. If there are none, it waits 20 ms."""
        idle = time.monotonic() >= self._next_heartbeat and self._heartbeat()
        if not self._transport.reports:
            self._transport.listen()
        layout = protocol.report_layout(self.model)
        whole = (report for report in self._transport.reports if len(report) == layout.itemsize)
        reports = np.frombuffer(b"".join(whole), layout)
        self._transport.reports.clear()
        # A class that a lesson added and then dropped has no name any more.
        reports = reports[reports["verdict"] % protocol.UNKNOWN_BIT < len(self.labels)]
        if len(reports):
            number, gaps = self._last_report or (int(reports[0]["number"]) - 1, int(reports[0]["gaps"]))
            self._last_report = (int(reports[-1]["number"]), int(reports[-1]["gaps"]))
            self.lost += (self._last_report[0] - number - len(reports)) % (1 << 16)
            self.gaps += (self._last_report[1] - gaps) % (1 << 16)
            self._fresh |= self._last_report[1] != gaps
        if idle or len(reports):
            self.schedule.wanted = None
        elif self.schedule.wanted:  # The board does not say how far a sniff is, so the clock must.
            elapsed = (time.monotonic() - self._restarted) * (self.model.rate or 0)
            self.schedule.wanted = max(self.model.front.window - int(elapsed), 1)
        ends = reports["frame"].astype(np.int64)
        if (lesson := self.lesson) and lesson.label is not None:  # Some reports may be from before it.
            front = self.model.front  # A sniff may reach back for its lead, but one that had opened is void.
            lesson.windows += int(np.sum(ends - (1 if front.once else front.window) >= lesson.since))
            if lesson.windows and len(reports) and lesson.recalibrate and self.model.ring:
                features = self.connection.read(Region.FEATURES, 2 * self.model.front.size)
                lesson.sensed.append((lesson.label, np.frombuffer(features, "<i2")[None].astype(np.float64)))
        return self._answers(self._decide_in_turn(reports), ends)

    def levels(self) -> Ints:
        """`[channel, 2]`: the lowest and highest sample since the last call. With none, low > high."""
        self.connection.refresh()
        found: list[tuple[int, ...]] = []
        while len(found) < len(self.model.channels):
            reply = self._transport.request(Command.LEVELS, bytes([len(found) % 256]))
            if not reply or len(reply) % 8:
                raise self._transport.nonsense()
            found += struct.iter_unpack("<ii", reply)
        return np.array(found, dtype=np.int64)

    def _heartbeat(self) -> bool:
        """Keeps the board from giving up on us. True if a sniff has run its time."""
        self._next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
        hello = self.connection.refresh()
        if hello.mode != Mode.WATCHED or (self.lesson and not hello.lesson):  # It was reset, or did give up.
            self.gaps += 1
            self.watch()
            if self.lesson:
                raise self._lost()
        return self.connection.can(Ability.IDLE)

    def restart(self) -> None:
        super().restart()
        self._restarted, self._last_report = time.monotonic(), None
