"""A board at work on frames as they come, whether from the host or from its own sensor."""

import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import ModelError
from edge_rbf.link import protocol
from edge_rbf.link.connection import Connection
from edge_rbf.link.lessons import Lessons, Taught
from edge_rbf.link.protocol import Ability, Command, Mode, Purpose, Status
from edge_rbf.link.transport import RefusedError
from edge_rbf.model.decisions import Raw
from edge_rbf.model.model import Model

_HEARTBEAT_SECONDS = 1.0
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Answers:
    """A board's latest decisions, which may be none. Class indices point into `Device.labels`."""

    raw: Raw
    #: 0 to 255, after each decision.
    drift: Ints
    #: The count of frames at each decision: since the board started, or since `restart` when it is fed.
    frame: Ints
    #: How often frames went missing before these. No window spans a gap.
    gaps: int = 0
    #: Decisions that the board made but that did not arrive.
    lost: int = 0


class Streaming:
    """The half of Device that a live loop uses."""

    def __init__(self, session: Connection, keep_copies: bool) -> None:
        self.session = session
        self._transport = session.transport
        self._lessons = Lessons(session, keep_copies)
        self._mode = Mode.QUIET
        self._decided = 0
        self._last_report: tuple[int, int] | None = None
        self._next_heartbeat = 0.0

    @property
    def model(self) -> Model:
        """The board's model as of its last finished lesson."""
        return self.session.model

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's labels, and those that an open lesson has added."""
        return self._lessons.labels

    @property
    def learns(self) -> bool:
        return self.session.can(Ability.LEARNS)

    @property
    def has_sensor(self) -> bool:
        return self.session.can(Ability.SENSES)

    @property
    def in_lesson(self) -> bool:
        return self._lessons.is_open

    # Frames from the host

    def restart(self, fed: bool | None = None) -> None:
        """Start a new recording or sniff. `fed` chooses between the host's frames and the board's sensor."""
        if fed is False and not self.has_sensor:
            raise RefusedError(self.session.where, Command.RESTART, Status.NO_SENSOR)
        if fed is not None:
            self._mode = Mode.FED if fed else Mode.WATCHED
        self._decided = 0
        self._drop_reports()
        self._insist(lambda: self.session.choose_source(self._mode))

    def rezero(self) -> None:
        """Take a new baseline, in clean air."""
        self._decided = 0
        self._insist(lambda: self._transport.request(Command.REZERO))

    def feed(self, frames: Floats) -> Answers:
        """Send the next frames `[time, channel]`, in the recordings' units and the model's channel order."""
        samples = self.model.front.samples(frames)
        if self._mode != Mode.FED:
            self.restart(fed=True)
        decisions, gaps = self._insist(lambda: self.session.send(samples))
        first, self._decided = self._decided, self._decided + len(decisions)
        frame = self.model.front.window + self.model.front.hop * np.arange(
            first, self._decided, dtype=np.int64
        )
        return Answers(self._raw(decisions), decisions["drift"].astype(np.int64), frame, gaps)

    # The board's own sensor

    def listen(self) -> Answers:
        """The board's decisions on its own sensor since the last call. If there are none, it waits 20 ms."""
        gaps = lost = 0
        if self._mode != Mode.WATCHED:
            self._insist(lambda: self.session.choose_source(Mode.WATCHED, fresh=False))
            self._mode = Mode.WATCHED
            self._drop_reports()
        if time.monotonic() >= self._next_heartbeat:
            self._next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
            hello = self.session.refresh()
            if hello.mode != Mode.WATCHED or (self.in_lesson and not hello.lesson):
                self._resume()
                gaps = 1
        if not self._transport.reports:
            self._transport.listen()
        reports = np.frombuffer(b"".join(self._transport.reports), protocol.REPORT)
        self._transport.reports.clear()
        # A class that a lesson added and then dropped has no name any more.
        reports = reports[reports["verdict"] % protocol.UNKNOWN_BIT < max(len(self.labels), 1)]
        if len(reports):
            number, gap_count = self._last_report or (int(reports[0]["number"]) - 1, int(reports[0]["gaps"]))
            self._last_report = (int(reports[-1]["number"]), int(reports[-1]["gaps"]))
            lost = (self._last_report[0] - number - len(reports)) % (1 << 16)
            gaps += (self._last_report[1] - gap_count) % (1 << 16)
        drift, frame = reports["drift"].astype(np.int64), reports["frame"].astype(np.int64)
        return Answers(self._raw(reports), drift, frame, gaps, lost)

    def watch(self) -> Iterator[Answers]:
        """The board's own decisions as they come, without end."""
        while True:
            answers = self.listen()
            if len(answers.frame) or answers.gaps:
                yield answers

    def levels(self) -> Ints:
        """`[channel, 2]`: the lowest and highest sample since the last call. With none, low > high."""
        self.session.refresh()
        found: list[tuple[int, ...]] = []
        while len(found) < len(self.model.channels):
            reply = self._transport.request(Command.LEVELS, bytes([len(found) % 256]))
            if not reply or len(reply) % 8:
                raise self._transport.nonsense()
            found += struct.iter_unpack("<ii", reply)
        return np.array(found, dtype=np.int64)

    # Lessons, from either source

    def start_learning(self, label: str, recalibrate: bool = False) -> None:
        """Learn each window from now on as `label`. The first call opens a lesson and sets its kind."""
        if self.in_lesson:
            with self._lessons.noticing_loss():
                return self._lessons.learn_as(label)
        self._lessons.get_ready()
        if self._mode == Mode.QUIET:  # Nothing is learned until the caller feeds or listens.
            self._mode = Mode.FED
        if self.session.hello.mode != self._mode:
            self._resume()
        if recalibrate:
            self._lessons.keep_copy()
        with self._lessons.all_or_nothing(Purpose.RECALIBRATE if recalibrate else Purpose.TEACH):
            self._lessons.learn_as(label)

    def stop_learning(self) -> None:
        """Pause, with the lesson still open."""
        if self.in_lesson:
            with self._lessons.noticing_loss():
                self._lessons.learn_as(None)

    def still_needed(self) -> tuple[str, ...]:
        """The classes that an open recalibration has had no window of."""
        if not self.in_lesson:
            return ()
        with self._lessons.noticing_loss():
            bits = int.from_bytes(self._transport.request(Command.NEEDED), "little")
        return tuple(label for i, label in enumerate(self.model.labels) if bits >> i & 1)

    def finish_lesson(self) -> Taught:
        """End the open lesson. When this returns, the board has saved it."""
        if not self.in_lesson:
            return Taught(0, 0)
        # A class left where it was can lose its windows to those that moved. Only a lesson from recordings
        # can be checked for that beforehand.
        if needed := self.still_needed():
            raise ModelError(
                f"The recalibration still needs {', '.join(needed)}.", "Teach those, or abort it."
            )
        labels = self.labels
        taught = self._lessons.finish()
        if self.labels != labels:
            self._drop_reports()
        return taught

    def abort_lesson(self) -> None:
        """Drop the open lesson, as if it had never begun."""
        self._lessons.abort()
        self._drop_reports()

    def _insist(self, action: Callable[[], _Result]) -> tuple[_Result, int]:
        """Do it again if the board was reset or gave up waiting. The number is 1 if it had to."""
        try:
            return action(), 0
        except RefusedError as error:
            if not error.means_reset:
                raise
        self.session.refresh()
        self._resume()
        return action(), 1

    def _resume(self) -> None:
        self._decided = 0
        self._drop_reports()
        self.session.choose_source(self._mode, fresh=False)
        if self.in_lesson:
            raise self._lessons.lost()

    def _drop_reports(self) -> None:
        """Reports that are still waiting may number the classes as they were before."""
        self._transport.reports.clear()
        self._last_report = None

    def _raw(self, decisions: NDArray[np.void]) -> Raw:
        unknown, nearest = np.divmod(decisions["verdict"].astype(np.int64), protocol.UNKNOWN_BIT)
        if nearest.max(initial=0) >= max(len(self.labels), 1):
            raise self._transport.nonsense()
        numbers = {
            name: decisions[name].astype(np.int64) for name in ("novelty", "confidence", "strength", "value")
        }
        return Raw(nearest=nearest, unknown=unknown.astype(bool), **numbers)
