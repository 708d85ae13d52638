"""From readings in the recordings' own units to the integer samples that a board is fed."""

from dataclasses import dataclass

import numpy as np

from edge_rbf import fixed
from edge_rbf.arrays import Floats, Ints
from edge_rbf.limits import MAX_COLUMNS, require, require_within

SCALE_RANGE = (2.0**-100, 2.0**100)  # well inside a float32


@dataclass(frozen=True, eq=False)
class Sampling:
    #: The recordings hold whole numbers, which are used as they are.
    raw: bool
    #: Samples saturate at this many bits, with the sign.
    bits: int
    #: A power of two for each channel, so that scaling is exact on every chip.
    scale: Floats
    #: Taken from each channel's readings first, where a float32 could not hold a signal on top of it.
    offset: Floats | None = None

    def __post_init__(self) -> None:
        require(self.scale.ndim == 1 and 1 <= len(self.scale) <= MAX_COLUMNS, "number of channels")
        require_within(self.scale, *SCALE_RANGE, "sample scale", self.scale.shape)
        require(np.frexp(self.scale)[0] == 0.5, "sample scale")
        require(16 <= self.bits <= 31, "sample size")
        if self.offset is not None:
            require_within(self.offset, -1e38, 1e38, "sample offset", self.scale.shape)
            require(not self.raw and np.all(self.offset == self.offset.astype(np.float32)), "sample offset")

    def centred(self, frames: Floats) -> Floats:
        return frames if self.offset is None else frames - self.offset

    def clips(self, frames: Floats) -> bool:
        frames = self.centred(frames)
        if not frames.size or max(frames.max(), -frames.min()) * self.scale.max() <= 2 ** (self.bits - 1):
            return False
        return bool((np.abs(frames) * self.scale).max() > 2 ** (self.bits - 1))

    def samples(self, frames: Floats, knee_bits: Ints | None = None) -> Ints:
        """The twin of the runtime's erbf_sample. Channels with a knee of 0 or more get their signed log."""
        if self.raw and is_whole(frames):
            return fixed.clamp(frames, self.bits).astype(np.int64)
        frames, top = self.centred(frames), 2.0**30
        with np.errstate(over="ignore"):
            size = (np.abs(frames).astype(np.float32) * self.scale.astype(np.float32)).astype(np.float64)
        if knee_bits is None or self.raw:
            whole = np.floor(np.minimum(size, top) + 0.5).astype(np.int64)
        else:
            logged, knee = knee_bits >= 0, np.maximum(knee_bits, 0)
            octaves = np.where(np.isinf(size), 128, np.maximum(np.frexp(size)[1] - 15, 0) // 16 * 16) * logged
            whole = np.floor(np.minimum(np.ldexp(size, -octaves), top) + 0.5).astype(np.int64)
            large = fixed.log2(np.maximum(whole, 1)) + (octaves - knee) * fixed.Q16
            whole = np.where(octaves > 0, large, np.where(logged, fixed.soft_log(whole, knee), whole))
        return fixed.clamp(np.where(frames < 0, -whole, whole), self.bits)


def is_whole(values: Floats) -> bool:
    return all((part == np.rint(part)).all() for part in np.array_split(values, 1 + values.size // 2**20))


def as_float32(values: Floats) -> Floats:
    return values.astype(np.float32).astype(np.float64)


def power_below(values: Floats) -> Floats:
    """The largest power of two that is no more than each value."""
    result: Floats = 2.0 ** np.floor(np.log2(np.clip(values, *SCALE_RANGE)))
    return result
