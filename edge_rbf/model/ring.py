"""Electrodes in a ring, and the ways in which a band can be put on.

A *turn* numbers them: first each quarter of an electrode round the arm, then the same again with the band the other way
up. Features are laid out `[kind, lane]`, and a kind with a *span* of s takes lane i from channels i - s to i. So a turn
only moves each kind along its lanes, whatever the kind measures.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Ints
from edge_rbf.limits import MAX_DIMS, require, require_within

QUARTERS = 4
MIN_CHANNELS, MAX_CHANNELS = 4, 32  # The turns of 32 fill a byte.
MAX_PATTERNS = 32
EFFORT_BITS = 12


@dataclass(frozen=True, eq=False)
class Ring:
    """What the follower needs to know of a model."""

    #: How many patterns it keeps, and how many steady decisions make a hold.
    patterns: int
    hold: int
    #: How many different gestures must speak for a change.
    witnesses: int
    #: A hold whose features sum to less than this above those of rest is rest too.
    quiet: int
    #: The direction in which effort moves a point, with a length of 2^EFFORT_BITS.
    effort: Ints

    def __post_init__(self) -> None:
        require(2 <= self.patterns <= MAX_PATTERNS and 1 <= self.hold <= 250, "ring")
        require(1 <= self.witnesses < self.patterns and abs(self.quiet) < 2**24, "ring")
        require_within(self.effort, -(2**EFFORT_BITS), 2**EFFORT_BITS, "ring", (self.effort.size,))
        require(self.effort @ self.effort <= (2**EFFORT_BITS + MAX_DIMS) ** 2, "ring")

    @property
    def hold_shift(self) -> int:
        """The bits that each window loses, so that the sum of a hold fits 16."""
        return (self.hold - 1).bit_length()

    def require_fits(self, channels: int, dims: int, turn: int) -> None:
        require(MIN_CHANNELS <= channels <= MAX_CHANNELS and len(self.effort) == dims, "ring")
        require(turn < turn_count(channels), "learned state")


def turn_count(channels: int) -> int:
    return 2 * QUARTERS * channels


@lru_cache(maxsize=8)
def sources(spans: tuple[int, ...], channels: int) -> Ints:
    """`[turn, 2, feature]`: the two features of the band as worn between which each of the model's lies."""
    mirrored, quarters = np.divmod(np.arange(turn_count(channels)), QUARTERS * channels)
    lanes = (quarters // QUARTERS)[:, None, None, None] + np.arange(2)[:, None, None] + np.arange(channels)
    lanes = np.where(mirrored[:, None, None, None], np.array(spans)[:, None] - 1 - lanes, lanes) % channels
    result: Ints = (lanes + channels * np.arange(len(spans))[:, None]).reshape(len(quarters), 2, -1)
    return result


def turned(features: NDArray[Any], spans: tuple[int, ...], turn: int) -> NDArray[Any]:
    """As they would be with the band back where it was trained. Whole numbers are rounded as a board does it."""
    if not turn:
        return features
    before, after = sources(spans, features.shape[-1] // len(spans))[turn]
    part = turn % QUARTERS
    total = features[..., before] * (QUARTERS - part) + features[..., after] * part
    result: NDArray[Any] = (
        total / QUARTERS if total.dtype.kind == "f" else (total + QUARTERS // 2) // QUARTERS
    )
    return result


def nearest_whole(turn: int, channels: int) -> int:
    """The closest turn by whole electrodes."""
    mirrored, quarters = divmod(turn, QUARTERS * channels)
    return QUARTERS * (mirrored * channels + (quarters + QUARTERS // 2) // QUARTERS % channels)


def in_electrodes(turn: Any, channels: int) -> tuple[Any, Any]:
    """How far the signals have moved toward higher channels, the shorter way round, and whether they are mirrored."""
    mirrored, quarters = np.divmod(turn, QUARTERS * channels)
    return quarters / QUARTERS - channels * (2 * quarters > QUARTERS * channels), mirrored > 0


def in_words(turn: int, channels: int) -> str:
    electrodes, mirrored = in_electrodes(turn, channels)
    moved = f"turned by {electrodes:+g} electrodes"
    if mirrored:
        return "the other way up" + f", and {moved}" * bool(electrodes)
    return moved if electrodes else "where it was trained"
