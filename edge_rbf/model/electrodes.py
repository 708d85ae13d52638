"""Telling a bad electrode from a good one, and doing without it. The runtime's electrodes.h is the lowering.

Muscles are wide and electrodes are close, so a healthy channel's level is never far from the others'. How far it does
get is measured in training. The test needs no labels, and does not depend on how the band is turned.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Flags, Ints
from edge_rbf.frontend.waveform import OCTAVE
from edge_rbf.limits import require, require_within

MAX_CHANNELS = 32  # `faults` has a bit for each.
WEIGHT_BITS = 12
NEVER = 32767
MARK_SHIFT = 7  # A board remembers a bad channel's level in a byte, in eighths of an octave.
#: `ceiling` lies this far above the level beyond which being louder is no more suspicious.
LOUD_BELOW_CEILING = 3 * OCTAVE
_CHANGED = 8  # by which that level must move before the channel is trusted again
_FLAT_HASTE = 4  # A flat channel is plain to see, but the filters take long to fall silent.
#: After a relapse, a channel must look right for this many times as long. Contacts come and go, and so does what
#: the filter leaves of clipped hum.
_RELAPSE = 25


@dataclass(frozen=True, eq=False)
class Electrodes:
    """Levels are log features, in Q10 octaves."""

    #: Where the channels' levels start among the features.
    first: int
    #: A level below `flat` or above `ceiling` is a fault.
    flat: int
    ceiling: int
    #: So is one that is this far below or above the second quietest, or this far `over_neighbours`.
    below: int
    above: int
    above_neighbours: int
    #: How many decisions in a row it takes to name a channel, or to take it back.
    patience: int
    #: For each channel in turn, a row for each feature that it spoils: that feature's regression on the others.
    weights: Ints
    bias: Ints
    #: Each feature's mean in training.
    usual: Ints

    def __post_init__(self) -> None:
        limits = np.array([self.flat, self.ceiling, self.below, self.above, self.above_neighbours], np.int64)
        require_within(limits, 0, NEVER, "electrode limits", (5,))
        require(self.first >= 0 and 1 <= self.patience <= 250, "electrode limits")
        require_within(self.usual, -32767, 32767, "repair", (self.usual.size,))
        require_within(self.bias, -(2**30), 2**30, "repair", (self.bias.size,))
        require_within(self.weights, -32767, 32767, "repair", (self.bias.size, self.usual.size))
        require(np.abs(self.weights).sum(axis=1) < 2**15, "repair")  # so that no sum passes 31 bits

    @property
    def probation(self) -> int:
        """In decisions: how soon a fault is a relapse, and how long the channel must then look right."""
        return min(self.patience * _RELAPSE, 250)

    def require_fits(self, spans: tuple[int, ...], channels: int) -> None:
        features = len(spans) * channels
        require(channels <= MAX_CHANNELS and self.first + channels <= features, "electrode limits")
        require(self.weights.shape == (spoiled_features(spans, channels).size, features), "repair")

    def suspects(self, levels: Ints) -> tuple[Flags, Flags]:
        """`[window, channel]`: which look wrong, and which of those are flat."""
        flat = levels < self.flat
        floor = second_quietest(np.where(flat, NEVER, levels))
        judged = floor < NEVER
        low = flat | (judged & (floor - levels > self.below))
        beside_low = _most_beside(low)
        high = (levels - floor > self.above) | (
            ~beside_low & (over_neighbours(levels, self.ceiling) > self.above_neighbours)
        )
        return low | high | (levels > self.ceiling), flat

    def repaired(self, features: NDArray[Any], spans: tuple[int, ...], bad: list[int]) -> NDArray[Any]:
        """With all that these channels spoil estimated from the rest. Whole numbers are rounded as on a board."""
        result, spoiled = features.copy(), spoiled_features(spans, features.shape[1] // len(spans))
        result[:, spoiled[bad]] = self.usual[spoiled[bad]]
        weights, bias = self.weights.reshape(*spoiled.shape, -1), self.bias.reshape(spoiled.shape)
        for channel in bad * min(len(bad), 2):  # Each estimate leans on the others, so they go round twice.
            total = result @ weights[channel].T + bias[channel]
            scaled = total / 2**WEIGHT_BITS if total.dtype.kind == "f" else total >> WEIGHT_BITS
            result[:, spoiled[channel]] = np.clip(scaled, -32768, 32767)
        return result


def second_quietest(levels: NDArray[Any]) -> NDArray[Any]:
    """`[window, 1]`. The quietest may itself be a channel that is dying."""
    return np.sort(np.column_stack([levels, np.full(len(levels), NEVER)]), axis=1)[:, 1:2]


def over_neighbours(levels: Ints, ceiling: int) -> Ints:
    """Each level less its louder neighbour's. A quarter of its own counts too, since a swamped channel is loud."""
    result: Ints = levels - _most_beside(levels) + (np.minimum(levels, ceiling - LOUD_BELOW_CEILING) >> 2)
    return result


def _most_beside(values: NDArray[Any]) -> NDArray[Any]:
    """The greater of each channel's two neighbours."""
    ring = np.concatenate([values[:, -1:], values, values[:, :1]], axis=1)
    return np.asarray(np.maximum(ring[:, :-2], ring[:, 2:]))


def spoiled_features(spans: tuple[int, ...], channels: int) -> Ints:
    """`[channel, row]`: the features that each channel is a part of."""
    kinds, steps = np.array([(kind, step) for kind, span in enumerate(spans) for step in range(span + 1)]).T
    result: Ints = kinds * channels + (np.arange(channels)[:, None] + steps) % channels
    return result


def spare_channels(channels: int) -> int:
    """How many can be done without."""
    return channels // 4


def channels_in(faults: int) -> list[int]:
    return [channel for channel in range(faults.bit_length()) if faults >> channel & 1]


class FaultFinder:
    """Which channels of one stream are bad now."""

    def __init__(self, electrodes: Electrodes, channels: int) -> None:
        self._electrodes = electrodes
        #: For each channel: the count for or against naming it, and its level when it last looked wrong.
        self._counts, self._marks = [0] * channels, [0] * channels
        #: A bit for each channel that is named, and for how many more windows a fault is a relapse.
        self._faults = self._watchful = 0

    def step(self, features: Ints) -> tuple[Ints, Flags]:
        """For each window: a bit for each bad channel, and whether another looks wrong but is not yet named."""
        faults, suspect = self._named_and_suspect(features)
        return faults, (suspect @ (1 << np.arange(len(self._counts)))) & ~faults != 0

    def doubted(self, features: Ints) -> tuple[Ints, Flags]:
        """The same step and bits, and as `[window, channel]` those that are bad, or look wrong."""
        faults, suspect = self._named_and_suspect(features)
        return faults, suspect | (faults[:, None] >> np.arange(len(self._counts)) & 1 > 0)

    def _named_and_suspect(self, features: Ints) -> tuple[Ints, Flags]:
        rule, channels = self._electrodes, len(self._counts)
        levels = features[:, rule.first : rule.first + channels]
        suspect, flat = rule.suspects(levels)
        strikes, faults = np.where(flat, _FLAT_HASTE, suspect), np.zeros(len(levels), np.int64)
        troubled = np.flatnonzero(strikes.any(axis=0) | np.array(self._counts, bool)).tolist()
        if not troubled:
            self._watchful = max(self._watchful - len(levels), 0)
            return faults, suspect
        rows = zip(strikes[:, troubled].tolist(), (levels[:, troubled] >> MARK_SHIFT).tolist(), strict=True)
        for window, (struck, marks) in enumerate(rows):
            self._watchful -= self._watchful > 0
            for channel, strike, mark in zip(troubled, struck, marks, strict=True):
                if strike or self._counts[channel]:
                    self._judge(channel, strike, mark)
            faults[window] = self._faults
        return faults, suspect

    def _judge(self, channel: int, strike: int, mark: int) -> None:
        rule, count, named = self._electrodes, self._counts[channel], self._faults >> channel & 1
        if strike:
            count, self._marks[channel] = count + strike, mark
            if named or count >= rule.patience:
                self._faults, count = self._faults | 1 << channel, rule.patience
                # Only a channel that can be done without is kept waiting, so that the action is not.
                if self._watchful and self._faults.bit_count() <= spare_channels(len(self._counts)):
                    count = self._watchful = rule.probation
        elif not named:
            count = 0
        elif abs(mark - self._marks[channel]) <= _CHANGED:
            # Noise hides among the other channels while they are loud, but it has not gone.
            count = max(count, rule.patience)
        elif not (count := count - 1):
            self._faults, self._watchful = self._faults ^ 1 << channel, rule.probation
        self._counts[channel] = count
