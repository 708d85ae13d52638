"""The front end for EMG and sound: filters, windows, and features made from running sums."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.frontend import measures
from edge_rbf.frontend.filters import Filters, FloatFilter
from edge_rbf.frontend.front import Front, Stream
from edge_rbf.frontend.measures import MEASURES, SUMS, Form
from edge_rbf.frontend.sampling import Sampling
from edge_rbf.frontend.terms import LAG, terms
from edge_rbf.frontend.windows import Windows, pieces, require_windows
from edge_rbf.limits import MAX_LANES, require, require_within

OCTAVE = 1024  # Log features are Q10.


@dataclass(frozen=True, eq=False)
class WaveformFront(Front):
    """Its features are ordered by measure, and within a measure by lane."""

    high_passed = True
    baseline = 0

    window: int
    hop: int
    sampling: Sampling
    filters: Filters
    #: The filtered signal is the sample times 2^gain_bits. On a board it saturates at `signal_bits`.
    gain_bits: int
    signal_bits: int
    #: An amplitude of the filtered signal that is taken for noise.
    noise: int
    measures: tuple[str, ...]
    #: For features without the log: each measure's unit is 2^this. Empty for log features.
    unit_bits: Ints
    #: True if the last channel lies beside the first.
    ring: bool | None = None
    #: What each channel has on top of `gain_bits`, where one is of quite another size than the rest.
    trim_bits: Ints | None = None
    #: Only the last of every so many frames is filtered and summed. Aliasing does not change an amplitude.
    stride: int | None = None

    def __post_init__(self) -> None:
        require_windows(self.window, self.hop)
        require(self.step >= 1 and not self.window % self.step and not self.hop % self.step, "stride")
        require(self.lanes <= MAX_LANES, "number of channels")
        require(self.measures and set(self.measures) <= set(MEASURES), "list of features")
        require(len(set(self.measures)) == len(self.measures), "list of features")
        require(self.sampling.bits <= 25 and 0 <= self.level_bits - self.gain_bits <= 30, "gain")
        require(self.trim_bits is None or self.trim_bits.shape == self.sampling.scale.shape, "gain")
        require_within(self.signal_shifts, 0, 30, "gain", self.sampling.scale.shape)
        require(8 <= self.signal_bits <= 16 and 2 <= self.noise <= 64, "signal range")
        require_within(self.unit_bits, -30, 40, "feature scale", (0 if self.log else len(self.measures),))

    @property
    def lanes(self) -> int:
        return len(self.sampling.scale) * max(len(self.filters.bands), 1)

    @property
    def stops_harmonics(self) -> bool:
        return self.filters.comb is not None

    @property
    def step(self) -> int:
        """From one frame that is used to the next."""
        return 1 if self.stride is None else self.stride

    @property
    def summed(self) -> int:
        """How many samples a window sums."""
        return self.window // self.step

    @property
    def size(self) -> int:
        return self.lanes * len(self.measures)

    @property
    def log(self) -> bool:
        return not self.unit_bits.size

    @property
    def level_bits(self) -> int:
        """The fraction bits that the high-pass has room for."""
        return 30 - self.sampling.bits

    @property
    def signal_shifts(self) -> Ints:
        """For each channel, the bits that are dropped after the high-pass."""
        shifts = np.full(len(self.sampling.scale), self.level_bits - self.gain_bits)
        return shifts if self.trim_bits is None else shifts - self.trim_bits

    @cached_property
    def gain(self) -> Floats:
        """From the recordings' units to the filtered signal's."""
        return self.sampling.scale * 2.0 ** (self.level_bits - self.signal_shifts)

    @property
    def dead_band(self) -> float:
        """A step must be larger than this to count as a slope. The half gives float the board's rounding."""
        return self.noise + 0.5

    @cached_property
    def sums(self) -> list[str]:
        return [name for name in SUMS if any(MEASURES[measure].sum == name for measure in self.measures)]

    def floor(self, name: str) -> int:
        return measures.noise_floor(MEASURES[name], self.summed, self.noise)

    def samples(self, frames: Floats) -> Ints:
        return self.sampling.samples(frames)

    def doubling(self) -> Floats:
        powers = [MEASURES[name].power * OCTAVE * self.log for name in self.measures]
        return np.repeat(np.array(powers, dtype=np.float64), self.lanes)

    def noise_floor(self) -> Floats:
        """About how far a board's features may be from these. A filtered signal's mean is so near 0 that
        half a bit of bias in each sample matters, and the projection must not magnify that."""
        errors = np.ones(len(self.measures))
        for kind, name in enumerate(self.measures):
            if MEASURES[name].form == Form.SIGNED:
                errors[kind] += 4 * self.stream().scaled(kind, np.array(float(self.summed)))
        return np.repeat(errors, self.lanes)

    def feature_names(self, channels: tuple[str, ...]) -> tuple[list[str], list[str]]:
        bands = range(1, 1 + len(self.filters.bands))
        lanes = [f"{name} " * (len(channels) > 1) + f"band {i}" for name in channels for i in bands]
        return list(self.measures), lanes if len(bands) > 1 else list(channels)

    def selectable(self, channels: tuple[str, ...]) -> tuple[tuple[str, ...], Ints]:
        return self.measures, np.arange(self.size) // self.lanes

    def narrowed(self, chosen: Ints) -> tuple[Self, Ints]:
        unit_bits = self.unit_bits if self.log else self.unit_bits[chosen]
        front = replace(self, measures=tuple(self.measures[i] for i in chosen), unit_bits=unit_bits)
        return front, np.arange(len(self.sampling.scale))

    def stream(self) -> "WaveformStream":
        return WaveformStream(self)


class WaveformStream(Stream):
    def __init__(self, front: WaveformFront) -> None:
        self.front = front
        self.gap()

    def gap(self) -> None:
        front, self._filtered = self.front, self.new_filter()
        self._windows = Windows(front.summed, front.hop // front.step, np.zeros((front.lanes, LAG), np.int8))
        self._frames = 0
        self._last_mav: Floats | None = None

    def new_filter(self) -> Callable[[Floats], Floats]:
        return FloatFilter(self.front.filters, self.front.gain)

    def _features(self, frames: Floats) -> Floats:
        sums = self.totals(frames)
        if not sums:
            return np.empty((0, self.front.size))
        return np.hstack([self.scaled(kind, sums[name]) for kind, name in enumerate(self.front.measures)])

    def totals(self, frames: Floats) -> dict[str, Floats]:
        """Each measure's sum `[window, lane]`, before any log or scale. Empty if no window is complete."""
        front = self.front
        found: dict[str, list[Floats]] = {name: [] for name in front.sums}
        if len(frames) and not self._frames and front.step > 1:
            self._filtered(
                frames[:1]
            )  # The very first frame still sets the level, and leaves no other trace.
        used = frames[(-1 - self._frames) % front.step :: front.step]
        self._frames += len(frames)
        for piece in pieces(used, front.lanes, front.summed):
            if (span := self._windows.add(self._filtered(piece))) is not None:
                for name, parts in found.items():
                    parts.append(
                        self._windows.reduce(self.terms(name, span), np.maximum if name == "peak" else np.add)
                    )
        if not any(found.values()):
            return {}
        sums = {name: np.concatenate(parts) for name, parts in found.items()}
        totals = {name: sums[MEASURES[name].sum] for name in front.measures}
        if "mavs" in totals:
            mav = sums["mav"]
            totals["mavs"] = np.diff(
                mav, axis=0, prepend=mav[:1] if self._last_mav is None else self._last_mav
            )
            self._last_mav = mav[-1:]
        return totals

    def terms(self, name: str, span: Floats) -> Floats:
        return terms(name, span, self.front.dead_band, bool(self.front.ring))

    def scaled(self, kind: int, totals: Floats) -> Floats:
        name = self.front.measures[kind]
        power = 0.5 if MEASURES[name].form == Form.ROOT else 1
        if self.front.log:
            size = np.log2(1 + np.abs(totals) / self.front.floor(name)) * (power * OCTAVE)
        else:
            size = np.minimum(np.abs(totals) ** power * 2.0 ** -int(self.front.unit_bits[kind]), 32767)
        return np.copysign(size, totals)
