"""Front ends made of levels: a table's rows, one e-nose sniff, and a sliding window."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from edge_rbf.arrays import Floats, Ints, Texts
from edge_rbf.frontend.cutting import unbroken, unbroken_runs
from edge_rbf.frontend.detector import Detector, Watcher, frames_from
from edge_rbf.frontend.front import Front, Stream
from edge_rbf.frontend.levels import Levels
from edge_rbf.frontend.monitor import Air, Monitor
from edge_rbf.frontend.sampling import Sampling
from edge_rbf.frontend.sniffs import cut_sniffs, is_air
from edge_rbf.frontend.windows import Windows, require_windows
from edge_rbf.limits import MAX_WINDOW, require
from edge_rbf.recordings.recording import Recording

_STEADIEST_OCTAVES = (
    0.003  # A gas sensor that was quiet in training is not steadier than a fifth of a percent.
)
#: How far a baseline wanders in a night, as a share of the usual response.
_BASELINE_SHIFT = 0.3


@dataclass(frozen=True)
class Arithmetic:
    """All that differs between these front ends in float and in a board's integers."""

    levels: Callable[[Floats], Floats]
    divide: Callable[[Floats, int], Floats] = np.divide


@dataclass(frozen=True, eq=False)
class LevelFront(Front):
    """Its features are ordered by kind, and within a kind by channel."""

    levels: Levels

    @property
    def sampling(self) -> Sampling:
        return self.levels.sampling

    @property
    def channels(self) -> int:
        return len(self.levels.centre)

    @property
    def kinds(self) -> list[str]:
        return [""]

    @property
    def size(self) -> int:
        return self.channels * len(self.kinds)

    def samples(self, frames: Floats) -> Ints:
        return self.levels.samples(frames)

    def feature_names(self, channels: tuple[str, ...]) -> tuple[list[str], list[str]]:
        return self.kinds, list(channels)

    def selectable(self, channels: tuple[str, ...]) -> tuple[tuple[str, ...], Ints]:
        return channels, np.arange(self.size) % self.channels

    def narrowed(self, chosen: Ints) -> tuple[Self, Ints]:
        return replace(self, levels=self.levels.narrowed(chosen)), chosen

    def noise_floor(self) -> Floats:
        return np.resize(self.levels.doubling * _STEADIEST_OCTAVES, self.size)

    def units(self) -> Floats:
        return np.resize(self.levels.units, self.size)

    def stream(self) -> Stream:
        return self.stream_in(Arithmetic(self.levels))

    @abstractmethod
    def stream_in(self, arithmetic: Arithmetic) -> Stream: ...


@dataclass(frozen=True, eq=False)
class TableFront(LevelFront):
    """One frame is one row, and its levels are the features."""

    unit, streaming = "sample", False
    window, hop, baseline = 1, 1, 0

    def cut(self, recording: Recording) -> list[Recording]:
        """Rows stand alone, so they keep a label each."""
        return [replace(recording, gaps=())]

    def stream_in(self, arithmetic: Arithmetic) -> Stream:
        return TableStream(arithmetic)


@dataclass
class TableStream(Stream):
    arithmetic: Arithmetic

    def gap(self) -> None:
        """Rows share nothing."""

    def _features(self, frames: Floats) -> Floats:
        return self.arithmetic.levels(frames)


@dataclass(frozen=True, eq=False)
class SniffFront(LevelFront):
    """Each channel's mean level over a baseline and then over equal segments. Later frames are ignored."""

    unit, streaming, once = "sniff", False, True

    baseline: int
    segment: int
    segments: int
    #: Whether the segments are given relative to the baseline.
    relative: bool
    #: It finds sniffs in an endless stream. None if the training recordings showed no onsets.
    detector: Detector | None = None

    def __post_init__(self) -> None:
        require(1 <= self.segments <= 16 and min(self.baseline, self.segment) >= 1, "sniff")
        require(self.window <= MAX_WINDOW, "sniff")
        if detector := self.detector:
            require(len(detector.weights) == self.channels and detector.baseline == self.baseline, "detector")
            require(detector.lead < self.baseline + self.segment, "detector")

    @property
    def window(self) -> int:
        return self.baseline + self.segments * self.segment

    @property
    def hop(self) -> int:
        return self.window

    @property
    def kinds(self) -> list[str]:
        return ["baseline", *(f"part {i + 1}" for i in range(self.segments))]

    @property
    def edges(self) -> Ints:
        return np.append(0, self.baseline + self.segment * np.arange(self.segments + 1))

    def cut(self, recording: Recording) -> list[Recording]:
        return cut_sniffs(recording, self.detector, self.levels, self.window)

    def cut_to_follow(self, recording: Recording) -> list[Recording]:
        """A log of clean air can teach that class, but a watcher would find no sniff in it."""
        if not is_air(recording.label):
            return self.cut(recording)
        return [
            replace(r, label=r.label or recording.label) for r in self.cut(replace(recording, label=None))
        ]

    def expected(self, stretches: list[Recording]) -> Floats | float:
        """A watched sniff opens a little early or late, on a baseline that has drifted or not quite recovered."""
        if not (detector := self.detector):
            return 0.0
        some = [stretch.frames[: self.window] for stretch in stretches[:: 1 + len(stretches) // 64]]
        late = [frames_from(frames, -detector.slack, self.window, detector.tick) for frames in some]
        moves = np.concatenate(
            [self.stream().feed(a) - self.stream().feed(b) for a, b in zip(some, late, strict=True)]
        )
        # How the features move when one channel's level does, by what it usually does under an odour.
        shifts = np.tile(np.diag(_BASELINE_SHIFT * detector.usual), self.segments + 1)
        shifts[:, self.channels :] *= not self.relative
        shifts = np.vstack([shifts, shifts.sum(axis=0)])
        # Another start also draws the noise afresh, which in an empty socket could tell a few sniffs apart.
        noise = np.tile(np.mean(moves[:, : self.channels] ** 2, axis=0), self.segments + 1)
        return np.asarray(moves.T @ moves / len(moves) + shifts.T @ shifts + np.diag(noise))

    def watcher(self) -> Watcher | None:
        return Watcher(self.detector, self.levels, self.window) if self.detector else None

    def narrowed(self, chosen: Ints) -> tuple[Self, Ints]:
        detector = self.detector.narrowed(chosen) if self.detector else None
        return replace(self, levels=self.levels.narrowed(chosen), detector=detector), chosen

    def stream_in(self, arithmetic: Arithmetic) -> Stream:
        return SniffStream(self, arithmetic)


class SniffStream(Stream):
    def __init__(self, front: SniffFront, arithmetic: Arithmetic) -> None:
        self._front, self._arithmetic = front, arithmetic
        self._frames: list[Floats] = []
        self._missing = front.window

    def gap(self) -> None:
        """A sniff that has begun is void: to start it again would take the odour for clean air."""
        if self._frames:
            self._missing = 0
        self._frames = []

    def _features(self, frames: Floats) -> Floats:
        front, taken = self._front, frames[: self._missing]
        if len(taken):
            self._frames.append(taken.copy())
            self._missing -= len(taken)
        if self._missing or not len(taken):
            return np.empty((0, front.size))
        parts = np.split(self._arithmetic.levels(np.concatenate(self._frames)), front.edges[1:-1])
        means = np.array([self._arithmetic.divide(part.sum(axis=0), len(part)) for part in parts])
        means[1:] -= front.relative * means[0]
        return _held(means.reshape(1, -1))


@dataclass(frozen=True, eq=False)
class SlidingFront(LevelFront):
    """Each channel's mean level over a window.

    With a baseline, taken over that many first frames, the features are the baseline, the mean relative
    to it, and the rise across the window. With a monitor the baseline follows the air, and so says nothing:
    it is given as 0, as is every feature in clean air.
    """

    window: int
    hop: int
    baseline: int
    monitor: Monitor | None = None

    def __post_init__(self) -> None:
        require_windows(self.window, self.hop)
        require(0 <= self.baseline <= self.window, "baseline")
        require(
            not self.monitor or (self.baseline and len(self.monitor.detector.weights) == self.channels),
            "monitor",
        )

    @property
    def kinds(self) -> list[str]:
        return ["baseline", "level", "rise"] if self.baseline else [""]

    @property
    def follows(self) -> bool:
        return self.monitor is not None

    def doubling(self) -> Floats:
        """A level or a baseline hardly changes within a recording, and would tell which one it is."""
        return np.pad(self.levels.doubling * (not self.monitor), (0, self.size - self.channels))

    def narrowed(self, chosen: Ints) -> tuple[Self, Ints]:
        monitor = self.monitor.narrowed(chosen) if self.monitor else None
        return replace(self, levels=self.levels.narrowed(chosen), monitor=monitor), chosen

    def cut(self, recording: Recording) -> list[Recording]:
        """With a monitor, an odour's recording gives only its exposures, each after a baseline of its own."""
        if not self.monitor:
            return self._after_air(recording, unbroken_runs(recording))
        stretches = []
        for run in recording.runs():
            if not run.label or is_air(run.label):
                stretches += unbroken(run)
                continue
            first = run.start - recording.start
            led = recording.cut(max(first - self.baseline, 0), first + len(run.frames))
            led = replace(led, label=run.label, frame_labels=None)
            for part in self._after_air(led, unbroken(led)):
                stretches += self._exposures(part)
        return stretches

    def cut_to_follow(self, recording: Recording) -> list[Recording]:
        """A runner carries the baseline over a gap, as it does live."""
        return unbroken(recording) if self.monitor or recording.frame_labels is None else self.cut(recording)

    def _after_air(self, recording: Recording, runs: list[Recording]) -> list[Recording]:
        """Each later run gets the log's first frames in front, since those are the clean air."""
        air = recording.frames[: self.baseline]

        def padded(values: Texts) -> Texts:
            return np.pad(values, (len(air), 0), "edge")

        return runs[:1] + [
            replace(
                run,
                frames=np.concatenate([air, run.frames]),
                frame_labels=None if run.frame_labels is None else padded(run.frame_labels),
                columns={name: padded(values) for name, values in run.columns.items()},
                start=run.start - len(air),
            )
            for run in runs[1:]
        ]

    def _exposures(self, run: Recording) -> list[Recording]:
        """One that is too short to tell, or that shows none, stays whole."""
        exposed = self.stream().feed(run.frames).any(axis=1)
        spans = np.flatnonzero(np.diff(exposed, prepend=False, append=False)).reshape(-1, 2) * self.hop
        # Its baseline must lie within the last window of air.
        back = max(self.hop + self.baseline - self.window, 0)
        return [run.cut(max(first - back, 0), stop - self.hop + self.window) for first, stop in spans] or [
            run
        ]

    def stream_in(self, arithmetic: Arithmetic) -> Stream:
        return SlidingStream(self, arithmetic)


class SlidingStream(Stream):
    def __init__(self, front: SlidingFront, arithmetic: Arithmetic) -> None:
        self._front, self._arithmetic = front, arithmetic
        self._windows: Windows | None = None
        self._baseline = np.empty((0, front.channels))
        self._air = Air()

    def gap(self) -> None:
        """The air may not be clean now, so the baseline stays."""
        self._windows = None

    def _features(self, frames: Floats) -> Floats:
        front, divide = self._front, self._arithmetic.divide
        levels = self._arithmetic.levels(frames)
        if len(self._baseline) < front.baseline:
            self._baseline = np.concatenate([self._baseline, levels[: front.baseline - len(self._baseline)]])
        if self._windows is None and len(levels):
            self._windows = Windows(front.window, front.hop, levels[:1].T)
        if self._windows is None or (span := self._windows.add(levels.T)) is None:
            return np.empty((0, front.size))
        means = divide(self._windows.reduce(span[:, 1:]), front.window)
        if not front.baseline:
            return means
        baseline = divide(self._baseline.sum(axis=0), front.baseline)
        lasts = span[:, front.window :: front.hop].T
        rises = lasts - span[:, : -front.window : front.hop].T
        if not front.monitor:
            return _held(np.hstack([np.broadcast_to(baseline, means.shape), means - baseline, rises]))
        clean = np.zeros(len(means), bool)
        if not self.frozen:
            self._air, baselines, clean = self._air.after(front.monitor, baseline, means, lasts, rises)
            baseline, self._baseline = baselines[:-1], np.broadcast_to(baselines[-1], self._baseline.shape)
        return _held(np.hstack([0 * means, means - baseline, rises])) * ~clean[:, None]


def _held(features: Floats) -> Floats:
    return np.clip(features, -32768, 32767)
