"""The host as a runner. It predicts in float, in a board's integers or in ONNX, and learns in float."""

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Flags, Floats, Ints, Texts
from edge_rbf.errors import ModelError
from edge_rbf.frontend.front import Stream
from edge_rbf.frontend.slow import SniffFront
from edge_rbf.model.amount import NO_AMOUNT
from edge_rbf.model.channel_limits import readings, strike_limit, struck_out, takes_of
from edge_rbf.model.decisions import Raw
from edge_rbf.model.electrodes import FaultFinder
from edge_rbf.model.model import Model
from edge_rbf.model.projection import POINT_LIMIT
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.base import Runner
from edge_rbf.runner.lesson import Lesson
from edge_rbf.runner.wearing import FLOAT, INTEGER, Wearing

#: How to start a stream, what it is fed for given frames, and how its windows are decided.
_Arithmetic = tuple[Callable[[], Stream], Callable[[Floats], Any], Callable[[Model, Any], Raw]]


def _arithmetic(model: Model, on: str) -> _Arithmetic:
    if on == "float":
        return model.front.stream, np.asarray, Model.decide
    if on == "int":
        from edge_rbf.export import integer, integer_front

        return partial(integer_front.integer_stream, model.front), model.front.samples, integer.decide
    from edge_rbf.export import onnx_model, onnx_run

    session = onnx_run.open_session(onnx_model.to_onnx(model, int8=on == "onnx-int8"))
    return partial(onnx_run.OnnxStream, session, model.front), np.asarray, onnx_run.decide


class HostRunner(Runner):
    """A lesson's windows are gathered as they come, and learned when it is kept."""

    name = "the host"
    #: The frames that a sliding e-nose took for its baseline.
    air: Floats
    #: Those of each take of the open lesson, by its index.
    airs: dict[int, Floats]
    _recent: Floats
    _take: Stream | None

    def __init__(self, model: Model, on: str = "float", frozen: bool = False) -> None:
        super().__init__(model)
        self.frozen = frozen
        self._on, self._history, self._fine_drift = on, [model], 0
        self._new_stream, self._fed, self._decider = _arithmetic(model, on)
        self._air_frames = 0 if model.front.once else model.front.baseline
        self.airs = {}
        self.restart()

    @property
    def model(self) -> Model:
        return self._history[-1]

    @property
    def acts(self) -> bool:
        return super().acts and self._on in ("float", "int")

    def _push(self, frames: Floats, decide: bool) -> NDArray[Any]:
        if missing := self._air_frames - len(self.air):
            self.air = np.concatenate([self.air, frames[:missing]])
        if (lesson := self.lesson) and lesson.label is not None:
            self.airs[len(lesson.takes) - 1] = self.air
            self._take = self._take or self._new_stream()
            windows = self._take.feed(frames)
            self._gather(lesson, windows, np.full(len(windows), lesson.label), lesson.amount)
        features = self._stream.feed(self._fed(frames)) if decide else frames[:0]
        if self.model.front.follows and self._on == "float":
            self._follow_air(frames, features)
        return features

    def _follow_air(self, frames: Floats, features: Floats) -> None:
        """A monitor's baseline moves on, so `air` becomes the start of its latest window of clean air."""
        front, wanted = self.model.front, self.schedule.wanted or 0
        recent = np.concatenate([self._recent, frames])
        for window in np.flatnonzero(~features.any(axis=1))[-1:].tolist():
            start = len(self._recent) + wanted + window * front.hop - front.window
            self.air = recent[start : start + front.baseline]
        self._recent = recent[-front.window :]

    def _decide(self, windows: NDArray[Any]) -> Raw:
        if self._wearing:
            return self._decide_each([windows])
        return self._decider(self.lesson.before if self.lesson else self.model, windows)

    def _decide_each(self, stretches: Iterable[NDArray[Any]]) -> Raw:
        assert self._wearing
        return self._wearing.decide((self._wearing, windows) for windows in stretches)

    def _decide_in_turn(self, windows: NDArray[Any]) -> Raw:
        raw, shift = self._decide(windows) if len(windows) else Raw.empty(), self.model.drift_shift
        for unknown in raw.unknown[raw.faults == 0].tolist():  # as the runtime's erbf_drift
            self._fine_drift += (65535 * unknown - self._fine_drift) >> shift
        self.drift = self._fine_drift >> 8
        return raw

    def gap(self, lost: int = 0) -> None:
        super().gap(lost)
        self._stream.gap()
        if self._take:
            self._take.gap()

    def restart(self) -> None:
        super().restart()
        self._stream, self._take = self._new_stream(), None
        self._stream.frozen = self.frozen
        self.air = self._recent = np.empty((0, len(self.model.channels)))
        model, arithmetic = (
            self.lesson.before if self.lesson else self.model,
            INTEGER if self._on == "int" else FLOAT,
        )
        self._faults = model.electrodes and FaultFinder(model.electrodes, len(model.channels))
        self._wearing = Wearing(model, arithmetic, self.frozen) if self.acts else None

    def abort(self) -> None:
        super().abort()
        self._relearned(self.model)

    def _relearned(self, model: Model, turn: int | None = None) -> None:
        """As the runtime's erbf_band_restart."""
        if self._wearing:
            self._wearing.start_from(model, model.turn if turn is None else turn)

    def _begin(self, lesson: Lesson, forget: Sequence[str]) -> None:
        if self._on != "float":
            raise ModelError(
                f"{self._on} only predicts.",
                "Teach in float, or in a board's integers with --on emulated:native.",
            )
        self.airs = {}
        if forget:
            self._relearned(lesson.before)

    def _learn_as(self, lesson: Lesson, label: str | None) -> None:
        """A take starts as after a gap, but on a stream of its own, so that decisions do not pause."""
        self._take = copy(self._stream)
        self._take.gap()

    def _replay(self, recording: Recording) -> None:
        if recording.frame_labels is None:
            super()._replay(recording)
        else:  # A shuffled table's label changes with every row, and a call for each would be slow.
            lesson = self._open_lesson()
            lesson.takes += [(label, [frames]) for label, frames in takes_of(recording)]
            amounts = (
                self.model.amounts.whole(self._amounts_in(recording)) if self.model.amounts else NO_AMOUNT
            )
            self._gather(lesson, self.model.features(recording.frames), recording.frame_labels, amounts)

    def _gather(self, lesson: Lesson, windows: NDArray[Any], labels: Texts, amounts: Ints | int) -> None:
        if self._wearing and len(windows):
            lesson.turn = self._wearing.turn
            self._relearned(lesson.before, lesson.turn)
        sound, odd = self._repaired_and_odd(lesson.before, windows)
        # A sniff's readings are baselines. Otherwise, a taught class may really move one channel alone.
        judged = np.isin(labels, lesson.before.learner().trained_labels) | isinstance(
            self.model.front, SniffFront
        )
        points = self.model.project(sound, lesson.turn)
        usable = (np.abs(windows).max(axis=1) < 32767) & (np.abs(points).max(axis=1) < POINT_LIMIT)
        lesson.windows += len(windows)
        lesson.learned.update(labels[usable].tolist())
        lesson.refused.update(labels[~usable].tolist())
        lesson.features.append(windows)
        lesson.odd.append(odd & judged[:, None])
        if self.model.amounts:
            lesson.measured.append((windows[usable], np.broadcast_to(amounts, len(windows))[usable]))
        lesson.points.append((points[usable], self.model.levels(sound[usable]), labels[usable]))

    def _repaired_and_odd(self, model: Model, windows: NDArray[Any]) -> tuple[NDArray[Any], Flags]:
        """The windows as a decision would see them, and in each the channels that stand out from all the others."""
        if self._faults and self._wearing:
            faults, odd = self._faults.doubted(np.round(windows).astype(np.int64))
            return self._wearing.repaired(windows, faults)[0], odd
        return windows, model.channel_limits.alone(readings(model.front, windows))

    def _out_of_limits(self, lesson: Lesson) -> Flags:
        front = self.model.front
        windows = np.concatenate([np.empty((0, front.size)), *lesson.features])
        odd = np.concatenate([np.empty((0, len(self.model.channels)), bool), *lesson.odd])
        return struck_out(self.model.channel_limits.wrong(front, windows) | odd, strike_limit(front))

    def _draft(self, lesson: Lesson) -> Model:
        if not lesson.learned.total():
            return lesson.before
        points, levels, labels = map(np.concatenate, zip(*lesson.points, strict=True))
        names, codes = np.unique(labels, return_inverse=True)
        indices = np.array([lesson.labels.index(name) for name in names.tolist()])[codes]
        head = lesson.before.learner().learned(points, levels, indices, lesson.new_labels, lesson.recalibrate)
        if self.model.amounts:
            features, amounts = map(np.concatenate, zip(*lesson.measured, strict=True))
            head = self.model.amounts.learned(head, features, indices, amounts, lesson.recalibrate)
        return replace(lesson.before, head=head.with_turn(lesson.turn))

    def _keep(self, lesson: Lesson, after: Model) -> None:
        self._history.append(after)
        self._relearned(after)
        if lesson.recalibrate:
            self._fine_drift = self.drift = 0

    def undo(self) -> None:
        self._get_ready()
        if len(self._history) == 1:
            raise ModelError("There is nothing to undo: the model is as it was when this session began.")
        self._history.pop()
        self._relearned(self.model)
