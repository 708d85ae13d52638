"""Causal filters for EMG and sound: a high-pass, a comb and a notch for mains hum, and band-passes.

The coefficients are the board's own integers, and the float filters follow from them. The notch and the
band-passes are all one resonator, whose poles are `z^2 + (tune^2 + width - 2) z + 1 - width`.

The comb subtracts a running average of the samples that lie whole periods of the mains back. That removes the hum
and every harmonic for less work than one notch, but it takes memory. Where no whole number of samples holds whole
periods it leaves a part, and the notch then removes that of the mains itself, which is the strongest.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.limits import require, require_within

ONE = 2**13  # `tune` and `width` are Q13.
MAX_COMB = 256
#: A comb of fewer seconds cuts wide gaps in the signal, which is as bad as missing whole periods by so much of one.
_SHORT_COMB, _SHORT_PENALTY = 0.039, 0.005
_COMB_SLIP = 0.0025  # of a cycle, by which a comb may miss whole periods and need no notch
_WANDER = 0.001  # the share by which the mains or the clock is usually off


@dataclass(frozen=True, eq=False)
class Filters:
    #: The high-pass has its pole at 1 - 2^-shift.
    highpass_shift: int
    #: No row, or one of `[tune, width]`.
    notch: Ints
    #: A row of `[tune, width]` for each band. Each band of each channel is a lane; with none, each channel is.
    bands: Ints
    #: The comb's length in samples. Its average moves halfway to each new one.
    comb: int | None = None

    def __post_init__(self) -> None:
        require(1 <= self.highpass_shift <= 14, "high-pass")
        require(self.comb is None or 2 <= self.comb <= MAX_COMB, "comb")
        for name, most in (("notch", 1), ("bands", 64)):
            rows = getattr(self, name)
            require(rows.size <= 2 * most and rows.size % 2 == 0, name)
            object.__setattr__(self, name, rows := rows.reshape(-1, 2))
            require_within(rows, 1, 2 * ONE - 1, name, rows.shape)
            require(rows[:, 0] ** 2 + 2 * ONE * rows[:, 1] < 4 * ONE**2, name)  # It must be stable.

    def sections(self) -> Floats:
        """`[band, section, 6]`: each band's filter but for the comb, as SciPy's second-order sections."""
        shared = [[1, -1, 0, 1, 2.0**-self.highpass_shift - 1, 0]]
        shared += [[1, tune**2 - 2, 1, *_poles(tune, width)] for tune, width in self.notch / ONE]
        bands = [[[width / 2, 0, -width / 2, *_poles(tune, width)]] for tune, width in self.bands / ONE]
        return np.array([shared + band for band in bands or [[]]], dtype=np.float64)

    @cached_property
    def polynomials(self) -> list[Floats]:
        """`[numerator, denominator]` of what all bands share, and then of each band's own section."""
        sections, shared = self.sections().reshape(max(len(self.bands), 1), -1, 2, 3), 1 + len(self.notch)
        product = [reduce(np.convolve, sections[0, :shared, side])[:-1] for side in (0, 1)]
        return [np.array(product), *sections[:, shared:].reshape(-1, 2, 3)]

    def worst_gains(self) -> tuple[float, float]:
        """For a high-passed input within ±1: the largest value inside any resonator, and the largest output."""
        inside, notched = 1.0, 2.0 if self.comb else 1.0
        for tune, width in self.notch / ONE:
            inside, notched, _ = (notched * gain for gain in _resonator_gains(tune, width))
        bands = [_resonator_gains(tune, width) for tune, width in self.bands / ONE]
        inside = max([inside, *(notched * gains[0] for gains in bands)])
        return inside, notched * max([gains[2] for gains in bands], default=1.0)


class FloatFilter:
    """Filters a stream piece by piece. The first frame is taken as the level that the input has always had."""

    def __init__(self, filters: Filters, gain: Floats) -> None:
        self._polynomials, self._gain = filters.polynomials, gain[:, None]
        self._states = [np.zeros((len(gain), both.shape[1] - 1)) for both in self._polynomials]
        self._first: Floats | None = None
        self._hum = np.zeros((len(gain), filters.comb or 0))

    def __call__(self, frames: Floats) -> Floats:
        """`[lane, time]` from `[time, channel]`."""
        if self._first is None:
            self._first = frames[0][:, None].copy()
        signal = np.subtract(frames.T, self._first, order="C")
        signal *= self._gain
        if self._hum.size:
            self._comb(signal)
        signal = self._filter(0, signal)
        bands = [self._filter(band, signal) for band in range(1, len(self._polynomials))]
        return np.stack(bands, axis=1).reshape(-1, len(frames)) if bands else signal

    def _filter(self, index: int, signal: Floats) -> Floats:
        from scipy.signal import lfilter  # A call of sosfilt costs more than filtering a short recording.

        result: Floats
        result, self._states[index] = lfilter(*self._polynomials[index], signal, zi=self._states[index])
        return result

    def _comb(self, signal: Floats) -> None:
        """In place. The average is kept in the order in which its phases come next."""
        from scipy.signal import lfilter

        (channels, length), count = self._hum.shape, signal.shape[1]
        periods = np.pad(signal, ((0, 0), (0, -count % length))).reshape(channels, -1, length)
        later, _ = lfilter([0.5], [1, -0.5], periods, axis=1, zi=self._hum[:, None] / 2)
        averages = np.hstack([self._hum, later.reshape(channels, -1)])
        signal -= averages[:, :count]
        self._hum = averages[:, count : count + length].copy()


def comb_length(rate: float, mains: float) -> int | None:
    """The one that comes nearest to whole periods of the mains, even if that wanders. None at a very high rate."""
    lengths = np.arange(int(rate / mains), MAX_COMB + 1)
    cycles = lengths * mains / rate
    faults = _slip(cycles) + _WANDER * cycles + _SHORT_PENALTY * (lengths <= rate * _SHORT_COMB)
    return int(lengths[faults.argmin()]) if len(lengths) else None


def _slip(cycles: Floats | float) -> Floats:
    return np.asarray(np.abs(cycles - np.round(cycles)))


def design(rate: float, mains: float | None, bands: list[tuple[float, float]], comb: bool = False) -> Filters:
    """A high-pass near 20 Hz, or near a fiftieth of the rate if that is lower. For the mains, a comb if one is wanted,
    and a notch 4 Hz wide unless the comb is exact."""
    shift = max(3, round(np.log2(rate / (2 * np.pi * 20))))
    notch, length = [], comb_length(rate, mains) if mains and comb else None
    if mains and (not length or _slip(length * mains / rate) > _COMB_SLIP):
        heard = abs(mains - rate * round(mains / rate))  # At a low rate, hum folds down to here.
        if 3 <= heard <= rate / 2 - 3:
            tune, slope = 2 * np.sin(np.pi * heard / rate), np.tan(np.pi * 4 / rate)
            notch = [[tune, min(2 * slope / (1 + slope), 1 - tune**2 / 4)]]  # Narrower near half the rate.
    tuned = [_band(low, high, rate) for low, high in bands]
    notches, passes = (
        np.maximum(np.round(np.array(rows) * ONE), 1).astype(np.int64) for rows in (notch, tuned)
    )
    return Filters(shift, notches, passes, length)


def _band(low: float, high: float, rate: float) -> list[float]:
    from scipy.signal import butter

    if not rate / 2000 <= low < high <= 0.49 * rate:
        raise DataError(
            f"A band of {low:g} to {high:g} Hz does not fit a rate of {rate:g} Hz.",
            f"It must lie between {rate / 2000:g} and {0.49 * rate:g} Hz.",
        )
    poles = butter(1, [low, high], "bandpass", fs=rate)[1]
    return [np.sqrt(poles.sum()), 1 - poles[2]]


def _poles(tune: float, width: float) -> list[float]:
    return [1, tune**2 + width - 2, 1 - width]


def _resonator_gains(tune: float, width: float) -> tuple[float, float, float]:
    """Bounds on the values inside a resonator, on its notch output and on its band output."""
    from scipy.signal import lfilter

    impulse = np.zeros(int(min(40 / (1 - np.abs(np.roots(_poles(tune, width))).max()), 2**20)) + 8)
    impulse[0] = 1
    numerators = ([0, width, -width], [0, width * tune], [1, tune**2 - 2, 1], [width / 2, 0, -width / 2])
    band, low, rest, passed = (np.abs(lfilter(top, _poles(tune, width), impulse)).sum() for top in numerators)
    return max(band * max(tune, 1), low, width * rest + tune * low), rest, passed
