"""The host classifies and learns, from the frames that a board prints."""

import itertools
import math
from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.errors import DataError, ModelError
from edge_rbf.frontend.slow import SniffFront
from edge_rbf.link.streaming import Answers
from edge_rbf.live.side import LEVEL_SECONDS, baseline_frames
from edge_rbf.live.text_port import Block
from edge_rbf.model.model import Model
from edge_rbf.recordings.recording import Recording


class HostSide:
    """A `Side`. A lesson is gathered as recordings and given to `Model.teach`."""

    name = "the host"

    def __init__(self, model: Model) -> None:
        self.model = model
        #: The recordings of the open lesson.
        self.takes: list[Recording] = []
        self.gathered = self.since_restart = self.drift = 0
        self._earlier: list[Model] = []
        self._label, self._length = "", 0
        self._runs: list[list[Floats]] = []
        self._count = self._drift = self._decided = 0
        self._awaiting = True
        self._recent = self._baseline = np.empty((0, len(model.channels)))
        self._recent_frames = max(1, round(LEVEL_SECONDS * (model.rate or 1)))
        self.restart()

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    @property
    def wanted(self) -> int:
        """How many more frames complete a window."""
        front = self.model.front
        return (
            int(front.window + front.hop * self._decided - self.since_restart)
            if self._awaiting
            else front.window
        )

    def hear(self, block: Block) -> list[Answers]:
        answers = []
        edges = sorted({0, *block.gaps, len(block.frames)})
        for first, stop in itertools.pairwise(edges):
            if first in block.gaps:
                self._count += block.gaps[first]
                self.interrupt()
            answers += self._feed(block.frames[first:stop])
        self._recent = np.concatenate([self._recent, block.frames])[-self._recent_frames :]
        return answers

    def interrupt(self) -> None:
        """Frames are missing here, so no window may go on across this point. A sniff is void."""
        if self._runs and self._runs[-1]:
            self._runs.append([])
        if isinstance(self.model.front, SniffFront) and self.since_restart:
            self._awaiting = False
        else:
            self._start_front()

    @property
    def sniffing(self) -> bool:
        return self._awaiting and isinstance(self.model.front, SniffFront)

    def restart(self) -> None:
        self._baseline = self._baseline[:0]
        self._start_front()

    def levels(self) -> Floats | None:
        recent = self._recent
        return np.column_stack([recent.min(axis=0), recent.max(axis=0)]) if len(recent) else None

    def start_take(self, label: str, length: int, recalibrate: bool) -> None:
        self._label, self._length, self._runs, self.gathered = label, length, [[]], 0
        if isinstance(self.model.front, SniffFront):
            self.restart()

    def end_take(self) -> None:
        runs, self._runs = [np.concatenate(run) for run in self._runs if run], []
        # As in a file that is cut into runs, each run of a sliding e-nose follows the clean air.
        takes = [
            Recording(
                np.concatenate([self._baseline, run]),
                self._label,
                self.model.rate,
                self.model.channels,
                "The lesson",
            )
            for run in runs
            if len(run) >= self.model.front.window
        ]
        if not takes:
            raise DataError(f"The lesson of {self._label!r} had no whole window, so nothing was learned.")
        self.takes += takes

    def finish_lesson(self, recalibrate: bool) -> None:
        takes, self.takes = self.takes, []
        self._change(self.model.teach(takes, recalibrate))
        if recalibrate:
            self._drift = self.drift = 0

    def abort_lesson(self) -> None:
        self.takes, self._runs = [], []

    def forget(self, label: str) -> None:
        self._change(self.model.forget(label))

    def undo(self) -> None:
        if not self._earlier:
            raise ModelError("There is nothing to undo: the model is as it was when this session began.")
        self.model = self._earlier.pop()

    def _change(self, model: Model) -> None:
        self._earlier.append(self.model)
        self.model = model

    def _start_front(self) -> None:
        front = self.model.front
        self._stream, self._awaiting, self._fresh = front.stream(), True, True
        if len(self._baseline) < baseline_frames(self.model):
            self._baseline = self._baseline[:0]
        # After a gap the air may not be clean, so the old baseline stays. Windows that hold it are skipped.
        self._stream.feed(self._baseline)
        self.since_restart = len(self._baseline)
        self._skip = math.ceil(self.since_restart / front.hop)
        self._start, self._decided = self._count - self.since_restart, 0

    def _feed(self, frames: Floats) -> list[Answers]:
        self._count += len(frames)
        if self._runs and (kept := frames[: self._length - self.gathered]).size:
            self._runs[-1].append(kept)
            self.gathered += len(kept)
        if missing := baseline_frames(self.model) - len(self._baseline):
            self._baseline = np.concatenate([self._baseline, frames[:missing]])
        if not self._awaiting:
            return []
        features = self._stream.feed(frames)
        self.since_restart += len(frames)
        first, self._decided = self._decided, self._decided + len(features)
        if len(features) and isinstance(self.model.front, SniffFront):
            self._awaiting = False
        features = features[max(self._skip - first, 0) :]
        if not len(features):
            return []
        raw = self.model.decide(features)
        earlier = self._decided - len(features)
        ends = self._start + earlier * self.model.front.hop + self.model.front.window_ends(len(features))
        answers = Answers(raw, self._drifts(raw.unknown), ends)
        fresh, self._fresh = self._fresh, False
        return [replace(answers, gaps=1) if fresh else answers]

    def _drifts(self, unknown: Flags) -> Ints:
        """The twin of the runtime's erbf_drift."""
        drifts, shift = [], self.model.drift_shift
        for strange in unknown.tolist():
            self._drift += (65535 * strange - self._drift) >> shift
            drifts.append(self._drift >> 8)
        self.drift = drifts[-1]
        return np.array(drifts, dtype=np.int64)
