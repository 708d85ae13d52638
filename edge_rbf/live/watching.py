"""Frames on their way to a runner. Between sniffs that are started by hand, they go through the detector."""

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.frontend.detector import frames_from
from edge_rbf.runner.base import Answers, Runner


class Watch:
    """For one unbroken stream. It keeps a sniff's worth of frames, and gives the runner each whole sniff."""

    def __init__(self, runner: Runner) -> None:
        self._runner, self._watcher = runner, runner.model.front.watcher()
        self._recent = np.empty((0, len(runner.model.channels)))

    @classmethod
    def begun(cls, runner: Runner) -> "Watch":
        """For a new runner, whose first sniff would otherwise start at once."""
        if runner.model.front.watcher():
            runner.schedule.wanted = None
        return cls(runner)

    @property
    def sniffed(self) -> int | None:
        """How many frames a sniff that it found has had so far."""
        watcher = self._watcher
        if not watcher or (start := watcher.start) is None or not watcher.sniffing:
            return None
        return watcher.frames - start

    @property
    def wanted(self) -> int | None:
        """No answer can come before this many more frames."""
        if (wanted := self._runner.schedule.wanted) or not self._watcher:
            return wanted
        return self._runner.model.front.window - sniffed if (sniffed := self.sniffed) else self._watcher.tick

    def feed(self, frames: Floats) -> Answers | None:
        """At most `wanted` frames, if there is a detector."""
        runner, watcher, schedule = self._runner, self._watcher, self._runner.schedule
        if not watcher:
            return runner.feed(frames)
        if (
            schedule.wanted
        ):  # As on a board, the detector starts afresh after a sniff that was started by hand.
            self._watcher, self._recent = runner.model.front.watcher(), self._recent[:0]
            return runner.feed(frames)
        window, before = runner.model.front.window, schedule.frames - watcher.frames
        self._recent = np.concatenate([self._recent[-window:], frames])
        answers = None
        for start in watcher.feed(frames):
            runner.restart()
            schedule.frames, first = before + start, start - watcher.frames + len(self._recent)
            answers = runner.feed(frames_from(self._recent, first, first + window, watcher.tick))
        schedule.frames = before + watcher.frames
        return answers
