"""The one way in for frames and lessons. The host's runner and a board's fill in its abstract methods."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.errors import ModelError
from edge_rbf.frontend.front import Schedule, require_finite
from edge_rbf.frontend.gas import with_air
from edge_rbf.frontend.sniffs import is_air
from edge_rbf.model.amount import amounts_in
from edge_rbf.model.decisions import Decisions, Raw
from edge_rbf.model.labels import require_label
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings, require_labelled, window_labels
from edge_rbf.model.ring import in_words
from edge_rbf.recordings.columns import listing
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.alignment import aligned
from edge_rbf.runner.checks import require_healthy, require_learned, settle
from edge_rbf.runner.lesson import Lesson, Taught
from edge_rbf.runner.notices import tell_of_recordings

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answers:
    """The latest decisions, which may be none. Class indices point into `Runner.labels`."""

    raw: Raw
    #: The count of frames at each of them.
    frame: Ints
    #: A restart or a gap lies between these and the ones before.
    fresh: bool = False


class Runner(ABC):
    """Use it from one thread."""

    #: As the user would say where it runs.
    name: str

    def __init__(self, model: Model) -> None:
        self.schedule = Schedule(model.front)
        self.lesson: Lesson | None = None
        #: The share of recent decisions that were unknown, 0 to 255.
        self.drift = 0
        #: From the next restart on: no following and no repair of channels.
        self.frozen = False
        self._fresh = True

    @property
    @abstractmethod
    def model(self) -> Model:
        """As of the last lesson that was kept."""

    @property
    def labels(self) -> tuple[str, ...]:
        """With those that an open lesson has added."""
        return (self.lesson or self.model).labels

    @property
    def acts(self) -> bool:
        """Whether its decisions come with an action, and so depend on those before them."""
        return bool(self.model.action)

    # Frames

    def feed(self, frames: Floats) -> Answers:
        """The next frames `[time, channel]`, in the recordings' units and the model's order of channels."""
        windows, ends = self._advance(frames)
        return self._answers(self._decide_in_turn(windows), ends)

    def gap(self, lost: int = 0) -> None:
        """Frames were lost here. The front end says what that costs."""
        self.schedule.gap(lost)
        self._break()

    def restart(self) -> None:
        """Start a recording or a sniff, or take a new baseline."""
        self.schedule.restart()
        self._break()

    # Lessons

    def begin(self, recalibrate: bool = False, forget: Sequence[str] = ()) -> None:
        """Open a lesson, which first removes the classes in `forget`."""
        self._get_ready()
        lesson = Lesson(reduce(Model.forget, forget, self.model), recalibrate)
        with self.all_or_nothing():
            self.lesson = lesson
            self._begin(lesson, forget)

    def require_teachable(self, *labels: str) -> None:
        lesson = self.lesson or Lesson(self.model, recalibrate=False)
        head, new = lesson.before.learner(), tuple(label for label in labels if label not in lesson.labels)
        for label in new:
            require_label(label, lesson.labels + new)
        if new:
            head.require_room(lesson.new_labels + new)

    def learn_as(self, label: str | None, amount: float = math.nan) -> None:
        """Learn the frames from now on as `label`, which may be new; or none of them."""
        lesson = self._open_lesson()
        if label is not None:
            self.require_teachable(label)
        if self.model.amounts:
            lesson.amount = int(self.model.amounts.whole(np.array(amount)))
        self._learn_as(lesson, label)
        if label is not None:
            if label not in lesson.labels:
                lesson.new_labels += (label,)
            lesson.learned.setdefault(label, 0)
            lesson.takes.append((label, []))
        lesson.label, lesson.since, lesson.windows = label, self.schedule.frames, 0

    def checked(self) -> Model:
        """The model as the open lesson would leave it, unless that is to be refused."""
        lesson = self._open_lesson()
        self.learn_as(None)
        require_healthy(lesson, self._out_of_limits(lesson))
        if gesture := lesson.guide:
            return aligned(lesson, gesture)
        for label in list(lesson.learned):
            require_learned(lesson, label)
        return settle(lesson, self._draft(lesson))

    def commit(self) -> Taught:
        """Keep the lesson, saved if this is a board. One that is refused or fails changes nothing."""
        lesson = self._open_lesson()
        with self.all_or_nothing():
            self._keep(lesson, self.checked())
        self.lesson = None
        if lesson.guide:
            log.info("The band is %s.", in_words(self.model.turn, len(self.model.channels)))
        if refused := lesson.refused.total():
            log.warning("%d windows were beyond the model's range, and were not learned.", refused)
        if lesson.learned and lesson.still_needed:
            log.warning(
                "A recalibration needs every class to start afresh. Without %s, this one only added to what was known.",
                listing(lesson.still_needed),
            )
        if (amounts := self.model.amounts) and lesson.recalibrate:
            counts = dict(zip(self.model.labels, self.model.learner().amount_lines["count"], strict=False))
            if lost := [label for label in lesson.learned if not counts.get(label, 1) and not is_air(label)]:
                log.warning(
                    "The lesson gave no %s for %s, so there is none until one does.",
                    amounts.name,
                    listing(lost),
                )
        return Taught(lesson.learned.total(), refused)

    def abort(self) -> None:
        """Drop the open lesson, as if it had never begun."""
        self.lesson = None

    @abstractmethod
    def undo(self) -> None:
        """Take back the last lesson that was kept."""

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Abort the lesson if anything goes wrong in the block."""
        try:
            yield
        except BaseException as error:
            self._give_up(error)
            raise

    # Loops over the above

    def predict(self, recordings: Recordings) -> Decisions:
        self._get_ready(to_learn=False)
        prepared, windows = self.model.prepare(recordings, to_act=True), []
        if not prepared:
            none = Raw.empty()
            return Decisions.at(none.nearest, none, self.model, self.labels)
        with self.replaying(prepared):
            if self.acts:
                return self._act_on(prepared)
            front = self.model.front
            for recording in self._in_turn(prepared, goes_on=bool(front.baseline) and not front.once):
                windows.append(self._advance(recording.frames)[0])
        return Decisions.of(self.model, prepared, windows, self._decide)

    def teach(
        self, recordings: Recordings = (), recalibrate: bool = False, forget: str | Sequence[str] = ()
    ) -> Taught:
        """One lesson, and so one step to undo."""
        self._get_ready()
        forget = [forget] if isinstance(forget, str) else forget
        prepared = [] if forget and not recordings else self.model.prepare(recordings)
        if recalibrate and (air := next(filter(is_air, self.labels), None)) and air not in forget:
            prepared = with_air(self.model.front, prepared, air)
        self.give(prepared, recalibrate, forget)
        return self.commit()

    def forget(self, label: str) -> None:
        self.teach(forget=label)

    def give(self, prepared: list[Recording], recalibrate: bool, forget: Sequence[str]) -> None:
        """Open a lesson and feed it these recordings."""
        for recording in prepared:
            require_labelled(recording)
        self.begin(recalibrate, forget)
        with self.all_or_nothing(), self.replaying(prepared):
            # All the names first, so that one which cannot be taught stops it at once.
            labels = sorted({name for r in prepared for name in window_labels(r, 1).tolist()})
            self.require_teachable(*labels)
            for label in labels:
                self.learn_as(label)
            for recording in prepared:
                self._replay(recording)

    @contextmanager
    def replaying(self, recordings: list[Recording]) -> Iterator[None]:
        """These recordings are fed in the block."""
        yield

    def _in_turn(self, prepared: list[Recording], goes_on: bool = True) -> Iterator[Recording]:
        """Gets ready for each. A later stretch of the same source `goes_on` from what the stream has worked out."""
        for before, recording in zip([None, *prepared], prepared, strict=False):
            if goes_on and before and before.source == recording.source and before.start < recording.start:
                self.gap()
            else:
                self.restart()
            yield recording

    def _act_on(self, prepared: list[Recording]) -> Decisions:
        counts = []

        def stretches() -> Iterator[NDArray[Any]]:
            for recording in self._in_turn(prepared):
                yield (windows := self._advance(recording.frames)[0])
                counts.append(len(windows))

        raw = self._decide_each(stretches())
        decisions = Decisions.over(self.model, prepared, counts, raw)
        tell_of_recordings(self.model, decisions, raw)
        return decisions

    def _replay(self, recording: Recording) -> None:
        for run in recording.runs():
            amounts = self._amounts_in(run)
            rows = run.frames.reshape(len(amounts), -1, run.frames.shape[1])  # A table's have an amount each.
            for amount, frames in zip(amounts.tolist(), rows, strict=True):
                self.restart()
                self.learn_as(run.label, amount)
                self._advance(frames, decide=False)

    def _amounts_in(self, recording: Recording) -> Floats:
        model = self.model
        return amounts_in(recording, model.amounts.name, model.front) if model.amounts else np.array([np.nan])

    def _advance(self, frames: Floats, decide: bool = True) -> tuple[NDArray[Any], Ints]:
        require_finite(frames)
        if self.lesson and self.lesson.label is not None:
            self.lesson.takes[-1][1].append(frames)
        return self._push(frames, decide), self.schedule.advance(len(frames))

    def _answers(self, raw: Raw, ends: Ints) -> Answers:
        fresh, self._fresh = self._fresh, self._fresh and not len(ends)
        return Answers(raw, ends, fresh)

    def _break(self) -> None:
        self._fresh = True
        if self.lesson and self.lesson.label is not None:
            self.lesson.takes.append((self.lesson.label, []))

    def _open_lesson(self) -> Lesson:
        if not self.lesson:
            raise ModelError("No lesson is open.", "Begin one first.")
        return self.lesson

    def _get_ready(self, to_learn: bool = True) -> None:
        if self.lesson:
            raise ModelError("A lesson is under way.", "Finish it or cancel it first.")
        if to_learn:
            self.model.learner()

    # What differs between the host and a board

    def _give_up(self, error: BaseException) -> None:
        self.abort()

    def _decide_each(self, stretches: Iterable[NDArray[Any]]) -> Raw:
        """Each is the latest of its stream when it is taken."""
        return Raw.joined([self._decide(windows) for windows in stretches])

    @abstractmethod
    def _push(self, frames: Floats, decide: bool) -> NDArray[Any]:
        """A row for each window that the frames complete, which is `_decide`'s to read."""

    @abstractmethod
    def _decide(self, windows: NDArray[Any]) -> Raw: ...

    @abstractmethod
    def _decide_in_turn(self, windows: NDArray[Any]) -> Raw:
        """The same for the next windows of a stream, which also move `drift`."""

    @abstractmethod
    def _begin(self, lesson: Lesson, forget: Sequence[str]) -> None: ...

    @abstractmethod
    def _learn_as(self, lesson: Lesson, label: str | None) -> None:
        """Afterwards the lesson's counts hold all the windows so far."""

    @abstractmethod
    def _out_of_limits(self, lesson: Lesson) -> Flags:
        """The channels whose readings make the lesson a broken one."""

    @abstractmethod
    def _draft(self, lesson: Lesson) -> Model: ...

    @abstractmethod
    def _keep(self, lesson: Lesson, after: Model) -> None: ...
