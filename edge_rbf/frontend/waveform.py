"""The front end for EMG and sound: filters, windows, and features made from running sums."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.frontend import measures
from edge_rbf.frontend.filters import Filters, FloatFilter
from edge_rbf.frontend.measures import LAG, MEASURES, SUMS, Form
from edge_rbf.frontend.sampling import Sampling
from edge_rbf.frontend.windows import Windows, pieces, require_windows
from edge_rbf.limits import MAX_LANES, require, require_within

OCTAVE = 1024  # Log features are Q10.


@dataclass(frozen=True, eq=False)
class WaveformFront:
    """Its features are ordered by measure, and within a measure by lane."""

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

    def __post_init__(self) -> None:
        require_windows(self.window, self.hop)
        require(self.lanes <= MAX_LANES, "number of channels")
        require(self.measures and set(self.measures) <= set(MEASURES), "list of features")
        require(len(set(self.measures)) == len(self.measures), "list of features")
        require(self.sampling.bits <= 25 and 0 <= self.level_bits - self.gain_bits <= 30, "gain")
        require(8 <= self.signal_bits <= 16 and 2 <= self.noise <= 64, "signal range")
        require_within(self.unit_bits, -30, 40, "feature scale", (0 if self.log else len(self.measures),))

    @property
    def lanes(self) -> int:
        return len(self.sampling.scale) * max(len(self.filters.bands), 1)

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
    def gain(self) -> Floats:
        """From the recordings' units to the filtered signal's."""
        return self.sampling.scale * 2.0**self.gain_bits

    @property
    def dead_band(self) -> float:
        """A step must be larger than this to count as a slope. The half gives float the board's rounding."""
        return self.noise + 0.5

    @property
    def sums(self) -> list[str]:
        return [name for name in SUMS if any(MEASURES[measure].sum == name for measure in self.measures)]

    def floor(self, name: str) -> int:
        return measures.noise_floor(MEASURES[name], self.window, self.noise)

    def samples(self, frames: Floats) -> Ints:
        return self.sampling.samples(frames)

    def doubling(self) -> Floats:
        """How each feature moves when the signal doubles, where that is a constant."""
        powers = [MEASURES[name].power * OCTAVE * self.log for name in self.measures]
        return np.repeat(np.array(powers, dtype=np.float64), self.lanes)

    def rounding(self) -> Floats:
        """About how far a board's features may be from these. A filtered signal's mean is so near 0 that
        half a bit of bias in each sample matters, and the projection must not magnify that."""
        errors = np.ones(len(self.measures))
        for kind, name in enumerate(self.measures):
            if MEASURES[name].form == Form.SIGNED:
                errors[kind] += 4 * self.stream().scaled(kind, np.array(float(self.window)))
        return np.repeat(errors, self.lanes)

    def stream(self) -> "WaveformStream":
        return WaveformStream(self, FloatFilter(self.filters, self.gain))


class WaveformStream:
    """One recording's features, from its frames in pieces of any size."""

    def __init__(self, front: WaveformFront, filtered: Callable[[Floats], Floats]) -> None:
        self.front = front
        self._filtered = filtered
        self._windows = Windows(front.window, front.hop, np.zeros((front.lanes, LAG), np.int8))
        self._last_sizes: Floats | None = None

    def feed(self, frames: Floats) -> Floats:
        """`[window, feature]` for each window that these frames complete."""
        sums = self.totals(frames)
        if not sums:
            return np.empty((0, self.front.size))
        return np.hstack([self.scaled(kind, sums[name]) for kind, name in enumerate(self.front.measures)])

    def totals(self, frames: Floats) -> dict[str, Floats]:
        """Each measure's sum `[window, lane]`, before any log or scale. Empty if no window is complete."""
        front = self.front
        found: dict[str, list[Floats]] = {name: [] for name in front.sums}
        for piece in pieces(frames, front.lanes, front.window):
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
            sizes = sums["mav"]
            totals["mavs"] = np.diff(
                sizes, axis=0, prepend=sizes[:1] if self._last_sizes is None else self._last_sizes
            )
            self._last_sizes = sizes[-1:]
        return totals

    def terms(self, name: str, span: Floats) -> Floats:
        return measures.terms(name, span, self.front.dead_band)

    def scaled(self, kind: int, totals: Floats) -> Floats:
        name = self.front.measures[kind]
        power = 0.5 if MEASURES[name].form == Form.ROOT else 1
        if self.front.log:
            size = np.log2(1 + np.abs(totals) / self.front.floor(name)) * (power * OCTAVE)
        else:
            size = np.minimum(np.abs(totals) ** power * 2.0 ** -int(self.front.unit_bits[kind]), 32767)
        return np.copysign(size, totals)
