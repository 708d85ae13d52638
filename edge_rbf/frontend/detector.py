"""Finding sniffs as they come. It works in a board's integers everywhere, so all find the very same ones.

Frames are averaged in ticks, and the channels are weighed into one response, which odours push up. A sniff opens
when the response, having been calm, rises above that of a few ticks before. It reaches back to take those ticks
as its baseline, and counts only if the response then stays high. Recovery falls, drift is slow, a heater that
warms up is never calm first, and a glitch or a change of humidity does not stay high enough.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_rbf import fixed
from edge_rbf.arrays import Floats, Ints
from edge_rbf.frontend.levels import Levels
from edge_rbf.limits import MAX_WINDOW, require, require_within

#: What the weights' sizes may add up to. Levels have 16 bits, so a response and the difference of two fit 32.
WEIGHT_SUM = 2**14
LEAST_TICKS, MOST_TICKS = 4, 10


@dataclass(frozen=True, eq=False)
class Detector:
    weights: Ints
    #: Each channel's usual change of level under an odour.
    usual: Ints
    #: The frames in a tick, and how many ticks a sniff has had when it opens. The older half is its baseline.
    tick: int
    ticks: int
    #: The rise of the response that opens a sniff. Under a quarter of it is calm.
    rise: int
    #: How far the response must stay above the baseline, for as many ticks as that has.
    height: int

    def __post_init__(self) -> None:
        require(self.weights.ndim == 1, "detector")
        require_within(self.weights, -WEIGHT_SUM, WEIGHT_SUM, "detector", self.usual.shape)
        require_within(self.usual, -(2**16), 2**16, "detector", self.weights.shape)
        require(np.abs(self.weights).sum() <= WEIGHT_SUM, "detector")
        require(
            LEAST_TICKS <= self.ticks <= MOST_TICKS and 1 <= self.tick <= MAX_WINDOW // self.ticks, "detector"
        )
        require(0 < self.rise < 2**30 and 0 < self.height < 2**30, "detector")

    @property
    def lead(self) -> int:
        """The frames that a sniff has had when it opens."""
        return self.ticks * self.tick

    @property
    def baseline(self) -> int:
        return self.ticks // 2 * self.tick

    @property
    def slack(self) -> int:
        """How many frames early or late an onset may be, and still be taken as on time."""
        return self.lead // 4

    def responses(self, levels: Ints) -> Ints:
        """One for each whole tick."""
        ticks = levels[: len(levels) // self.tick * self.tick].reshape(-1, self.tick, len(self.weights))
        return fixed.divide(ticks.sum(axis=1), self.tick) @ self.weights

    def air(self, responses: Ints) -> Ints:
        """For each tick from the lead's last on: the highest response in the baseline of a sniff opened there."""
        highest: Ints = sliding_window_view(responses, self.ticks)[:, : self.ticks // 2].max(axis=1)
        return highest

    def narrowed(self, channels: Ints) -> "Detector | None":
        """For some of the channels, which give only their share of the response. None if that is nothing."""
        weights, usual = self.weights[channels], self.usual[channels]
        share = min(int(weights @ usual) / max(int(self.weights @ self.usual), 1), 1)
        rise, height = round(self.rise * share), round(self.height * share)
        if min(rise, height) < 1:
            return None
        return replace(self, weights=weights, usual=usual, rise=rise, height=height)


class Watcher:
    """The detector on one unbroken stream, which may come in pieces of any size. The twin of runtime/watch.h."""

    def __init__(self, detector: Detector, levels: Levels, window: int) -> None:
        self._detector, self._levels, self._window = detector, levels, window
        self.tick, self.frames = detector.tick, 0
        #: The first frame of the sniff that is open. It is negative if the stream began too late for its lead.
        self.start: int | None = None
        self._air = self._high = self._seen = 0
        self._calm = False
        self._responses = np.zeros(0, np.int64)
        self._spare = np.zeros((0, len(detector.weights)), np.int64)

    @property
    def sniffing(self) -> bool:
        """Whether a sniff is open, and has stayed high for long enough to count."""
        return self.start is not None and self._high >= self._detector.ticks // 2

    def feed(self, frames: Floats) -> list[int]:
        """The first frame of each sniff that these frames complete."""
        detector, found = self._detector, []
        levels = np.concatenate([self._spare, self._levels.of_samples(self._levels.samples(frames))])
        responses = detector.responses(levels)
        self.frames, self._spare = self.frames + len(frames), levels[len(responses) * detector.tick :]
        if len(responses):
            # The first tick also stands in for those before it.
            before = self._responses if self._seen else np.full(detector.ticks - 1, responses[0])
            joined = np.concatenate([before, responses])
            self._responses = joined[1 - detector.ticks :]
            for response, air in zip(responses.tolist(), detector.air(joined).tolist(), strict=True):
                self._seen += 1
                found += self._close(self._seen * detector.tick)
                self._step(response, air)
        return found + self._close(self.frames)

    def _close(self, now: int) -> list[int]:
        if (start := self.start) is None or now < start + self._window:
            return []
        counts, self.start = self.sniffing, None
        return [start] * counts

    def _step(self, response: int, air: int) -> None:
        detector = self._detector
        if response - air < detector.rise // 4:
            self._calm = self._seen >= detector.ticks // 2  # Any sooner, a warm-up could look calm.
        elif response - air >= detector.rise and self._calm and not self.sniffing:
            self.start = self._seen * detector.tick - detector.lead
            self._calm, self._air, self._high = False, air, 0
        self._high += response - self._air >= detector.height


def frames_from(frames: Floats, start: int, stop: int, tick: int) -> Floats:
    """`frames[start:stop]`, where the first tick stands in for any frames before the first."""
    return np.concatenate([frames[np.arange(start, 0) % tick], frames[max(start, 0) : stop]])
