"""Levels: slow readings, each brought onto an int16 scale of its own, after a signed log if it needs one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edge_rbf import fixed
from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.fixed import Q16
from edge_rbf.frontend.sampling import Sampling, as_float32, is_whole, power_below
from edge_rbf.limits import require_within
from edge_rbf.methods.signed_log import signed_log

_FLOAT_KNEE_BITS = 12
_NARROW = 1 / 64  # Over a range that is this share of the readings, a log is a straight line.
_FINEST_FLOAT = 2.0**-18  # A float32 has 64 steps across a deviation that is this share of the readings.
_JUDGED_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Levels:
    """A level is `(value - centre) / 2^shift`, where the value is the sample or its signed log in Q16."""

    sampling: Sampling
    #: The log's knee is at a sample of 2^this; -1 for a channel that has no log.
    knee_bits: Ints
    centre: Ints
    shift: Ints

    def __post_init__(self) -> None:
        shape = self.sampling.scale.shape
        require_within(self.knee_bits, -1, 29, "knee", shape)
        require_within(self.centre, -(2**29), 2**29, "centre", shape)
        require_within(self.shift, -15, 16, "level scale", shape)

    def __call__(self, frames: Floats) -> Floats:
        levels = _values(self.sampling.centred(frames), self.sampling.scale, self.knee_bits)
        levels -= self.centre
        levels *= 2.0**-self.shift
        return np.clip(levels, -32768, 32767, out=levels)

    def of_samples(self, samples: Ints) -> Ints:
        """The same in a board's integers: the twin of the runtime's erbf_level."""
        values = samples
        if self.sampling.raw and (self.knee_bits >= 0).any():
            logs = np.sign(values) * fixed.soft_log(np.abs(values), np.maximum(self.knee_bits, 0))
            values = np.where(self.knee_bits >= 0, logs, values)
        values = values - self.centre
        down = ((values >> np.maximum(self.shift - 1, 0)) + 1) >> 1
        return fixed.clamp(np.where(self.shift > 0, down, values << np.maximum(-self.shift, 0)), 16)

    @property
    def units(self) -> Floats:
        """What a level of 1 stands for: in the recordings' units or, after a log, in octaves."""
        return np.ldexp(1 / np.where(self.knee_bits >= 0, Q16, self.sampling.scale), self.shift)

    @property
    def doubling(self) -> Floats:
        """How each level moves when its reading doubles. 0 without a log, where that has no one answer."""
        return np.where(self.knee_bits >= 0, 1 / self.units, 0)

    def samples(self, frames: Floats) -> Ints:
        return self.sampling.samples(frames, self.knee_bits)

    def narrowed(self, channels: Ints) -> "Levels":
        offset = None if self.sampling.offset is None else self.sampling.offset[channels]
        sampling = replace(self.sampling, scale=self.sampling.scale[channels], offset=offset)
        return Levels(sampling, self.knee_bits[channels], self.centre[channels], self.shift[channels])


def typical_frames(signals: Sequence[Floats]) -> Floats:
    """All the frames or, of very many, enough for their statistics, with each channel's extremes."""
    if (step := 1 + sum(signal.size for signal in signals) // _JUDGED_VALUES) == 1:
        return np.concatenate(signals)
    extremes = [end([end(signal, axis=0) for signal in signals], axis=0) for end in (np.min, np.max)]
    return np.vstack([*(signal[::step] for signal in signals), *extremes])


def fit_levels(frames: Floats, logged: Flags, knees: Floats, finest_octave: int | None = None) -> Levels:
    """Scales with a 256th of a column's deviation as their step, and never less than 4x headroom.

    With `finest_octave`, a logged column's step is also no coarser than 2^-finest_octave of an octave.
    """
    peak = np.abs(frames).max(axis=0)
    raw, offset = is_whole(frames) and bool(peak.max() < 2**28), None
    # Where every channel is a ripple on an offset, a log would only lose it.
    logged = logged & (np.ptp(frames, axis=0) > _NARROW * peak).any()
    fine = ~logged & (np.ptp(frames, axis=0) > 0) & (frames.std(axis=0) < _FINEST_FLOAT * peak)
    if not raw and np.any(as_float32(frames[:, fine]) != frames[:, fine]):
        offset = as_float32(frames.mean(axis=0) * fine)
        frames = frames - offset
        peak = np.abs(frames).max(axis=0)
    if raw:
        scale, knee_bits = np.ones(len(peak)), np.log2(np.maximum(knees, 1)).astype(np.int64)
    else:
        # Room for sensors that drift far: 128 deviations, on top of four times the largest reading.
        room = np.where(np.ptp(frames, axis=0) > 0, 4 * peak + 128 * frames.std(axis=0), np.inf)
        scale = power_below(np.where(logged, 2**_FLOAT_KNEE_BITS / knees, 2**30 / room))
        knee_bits = np.full(len(peak), _FLOAT_KNEE_BITS)
    knee_bits = np.where(logged, knee_bits, -1)

    values = _values(frames, scale, knee_bits)
    centre = np.round(values.mean(axis=0)).astype(np.float32).astype(np.int64)  # so that ONNX has it exactly
    step = values.std(axis=0) / 256
    if finest_octave is not None:
        step = np.where(logged, np.minimum(step, Q16 / 2**finest_octave), step)
    needed = 4 * np.abs(values - centre).max(axis=0) + logged * 2 * Q16
    shift = np.maximum(np.round(np.log2(step + 1e-9)), np.ceil(np.log2(needed / 32000 + 1e-9)))
    # A constant column is ignored, so nothing that it does later should saturate.
    shift = np.where(np.ptp(frames, axis=0) > 0, np.clip(shift, -15, 16), 16)
    return Levels(Sampling(raw, 31, scale, offset), knee_bits, centre, shift.astype(np.int64))


def _values(frames: Floats, scale: Floats, knee_bits: Ints) -> Floats:
    values = frames * scale
    logged = knee_bits >= 0
    if logged.any():
        values[:, logged] = Q16 * signed_log(values[:, logged], np.ldexp(1.0, knee_bits[logged]))
    return values
