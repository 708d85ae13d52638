"""Fitting a detector to recordings that begin in clean air, from their signal alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge_rbf.arrays import Floats, Ints
from edge_rbf.frontend.detector import LEAST_TICKS, MOST_TICKS, WEIGHT_SUM, Detector, Watcher
from edge_rbf.frontend.levels import Levels
from edge_rbf.limits import MAX_WINDOW

#: A sniff opens at the first share of a weak odour's steepest rise, and counts at the second of its height.
_OF_WEAK, _OF_WEAK_HEIGHT = 0.3, 0.4
#: Neither is less than this many deviations of the noise.
_OVER_NOISE = 5
#: Of the recordings, the share that may be weaker than a "weak" one, and the share that must show an onset.
_WEAK, _FOUND = 0.1, 0.8
#: The clean air that a sniff gets out of a long log, as a share of its exposure. `record` keeps the same.
_LEAD = 1 / 6
_MOST_CHANNELS = 1024


@dataclass(frozen=True)
class Fit:
    detector: Detector
    #: How many frames the response usually takes from its onset until it starts to fall.
    exposure: int


@dataclass(frozen=True)
class _Exposure:
    #: `[frame, channel]`: the whole recording's.
    levels: Ints
    onset: int
    #: Where the response starts to fall.
    end: int

    @property
    def change(self) -> Floats:
        """Of each channel, from just before the onset to the exposure's mean."""
        air = self.levels[max(self.onset - 1 - (self.end - self.onset) // 6, 0) : self.onset]
        return np.asarray(self.levels[self.onset : self.end].mean(axis=0) - air.mean(axis=0))


def fit_detector(signals: Sequence[Floats], levels: Levels, window: int = MAX_WINDOW) -> Fit | None:
    """For sniffs of at most `window` frames. None unless nearly every signal shows an onset after some clean air."""
    if signals[0].shape[1] > _MOST_CHANNELS:
        return None
    series = [levels.of_samples(levels.samples(signal)) for signal in signals if len(signal) >= 16]
    if not series:
        return None
    noise = np.median([_noise(each) for each in series], axis=0)
    firsts = [found for each in series if (found := _first_exposure(each, noise))]
    if len(firsts) < _FOUND * len(series) or not (fit := _fitted(firsts, noise, window)):
        return None
    # One exposure a recording is enough to find the others, which may be of other odours, and weaker.
    detector, exposures = replace(fit.detector, height=ceil(0.75 * fit.detector.height)), []
    for signal, each in zip([s for s in signals if len(s) >= 16], series, strict=True):
        starts = sniff_starts(signal, detector, levels, detector.lead + max(fit.exposure, detector.lead))
        onsets = [max(start + detector.lead - detector.tick, 1) for start in starts]
        exposures.append([_exposure(each, onset, detector.weights) for onset in onsets])
    if sum(map(bool, exposures)) < _FOUND * len(series):
        return None
    if max(map(len, exposures)) < 2:
        return fit
    return _fitted([found for some in exposures for found in some], noise, window)


def sniff_starts(frames: Floats, detector: Detector, levels: Levels, window: int) -> list[int]:
    """The first frame of each sniff in an unbroken log, with one that the log's end cuts short."""
    watcher = Watcher(detector, levels, window)
    starts = watcher.feed(frames)
    return [*starts, watcher.start] if watcher.sniffing and watcher.start is not None else starts


def _noise(levels: Ints) -> Floats:
    """Each channel's deviation from frame to frame, and no less than its rounding."""
    return np.asarray(np.maximum(0.6 * np.median(np.abs(np.diff(levels[:20_000], 2, axis=0)), axis=0), 0.5))


def _first_exposure(levels: Ints, noise: Floats) -> _Exposure | None:
    """The first sudden move that lasts, looked for in ever longer blocks until it stands out from the noise."""
    block = 1
    while len(levels) >= 12 * block:
        means = levels[: len(levels) // block * block].reshape(-1, block, len(noise)).mean(axis=1)
        # In units of noise, with glitches removed. No channel counts for more than its share of the whole range.
        means = np.median(sliding_window_view(np.pad(means, ((1, 1), (0, 0)), "edge"), 3, axis=0), axis=2)
        unit = np.maximum(noise / np.sqrt(block), np.ptp(means, axis=0) / 200)
        moves = np.sqrt(np.mean(((means[2:] - means[:-2]) / unit) ** 2, axis=1))
        # A warm-up moves fast too, but it slows down. An onset is far faster than what came before it.
        sudden = moves[2:] - 2 * moves[:-2]
        if sudden.max() > _OVER_NOISE:
            first = int(np.argmax(sudden > max(_OVER_NOISE / 2, _OF_WEAK * sudden.max()))) + 4
            later = means[first : first + 4].mean(axis=0) - means[first - 2]
            return _exposure(levels, first * block, later / unit**2)
        block *= 2
    return None


def _exposure(levels: Ints, onset: int, weights: Floats | Ints) -> _Exposure:
    """It ends where the response is last near its peak, before it falls by half."""
    response = (levels[onset : onset + MAX_WINDOW] - levels[max(onset - 2, 0)]) @ weights
    peak = np.maximum.accumulate(response)
    # Noise and the first stir of slow sensors fall by half too, but are small beside what follows.
    fallen = np.flatnonzero((response < peak / 2) & (peak > peak[-1] / 16))
    stop = fallen[0] if len(fallen) else len(response)
    near = np.flatnonzero(response[:stop] >= 0.9 * peak[stop - 1])
    return _Exposure(levels, onset, onset + 1 + int(near.max(initial=0)))


def _fitted(exposures: list[_Exposure], noise: Floats, window: int) -> Fit | None:
    changes = np.array([exposure.change for exposure in exposures])
    weights = _weights(changes, noise)
    # In a noisy recording, the first sudden move to be seen may have been the start of its recovery.
    rising = changes @ weights > 0
    if rising.mean() < _FOUND:
        return None
    exposures = [_exposure(e.levels, e.onset, weights) for e, up in zip(exposures, rising, strict=True) if up]
    length = int(np.median([e.end - e.onset for e in exposures]))
    # Files of one sniff each keep the lead that they have, so that one started by hand is timed as they were.
    usual_onset = float(np.median([e.onset for e in exposures]))
    own_lead = usual_onset <= length
    tick = ceil(min((usual_onset if own_lead else _LEAD * length) + 1, window / 2) / (MOST_TICKS - 2))
    ticks = min(MOST_TICKS - 2, window // 2 // tick)
    if ticks < LEAST_TICKS or length < ticks * tick // 2:
        return None
    detector = Detector(weights, np.round(changes.mean(axis=0)).astype(np.int64), tick, ticks, 1, 1)

    rises, heights = [], []
    for exposure in exposures:
        first = max(exposure.onset // tick - ticks, 0) * tick
        stop = min(max(exposure.end, exposure.onset + detector.lead), exposure.onset + window - detector.lead)
        responses = detector.responses(exposure.levels[first:stop])
        air = detector.air(np.pad(responses, (ticks - 1, 0), "edge"))
        rises.append(responses - air)
        heights.append(responses.max() - air[min(exposure.onset - first, stop - first - tick) // tick])
    least = _OVER_NOISE * np.linalg.norm(weights * noise) / np.sqrt(tick)
    steepest, highest = np.quantile([[rise.max() for rise in rises], heights], _WEAK, axis=1)
    if min(steepest, highest) < 1.5 * least or least < 1:
        return None
    detector = replace(
        detector,
        rise=ceil(max(_OF_WEAK * steepest, least)),
        height=ceil(max(_OF_WEAK_HEIGHT * highest, least)),
    )
    if own_lead:
        opened = [
            max(e.onset // tick - ticks, 0) + np.argmax(rise >= detector.rise) + 1
            for e, rise in zip(exposures, rises, strict=True)
        ]
        most = min(MOST_TICKS, window // 2 // tick)
        detector = replace(detector, ticks=int(np.clip(round(np.median(opened)), LEAST_TICKS, most)))
    return Fit(detector, length)


def _weights(changes: Floats, noise: Floats) -> Ints:
    """Least squares for a response of 1 to every exposure, even where odours move a channel opposite ways.

    A strong ridge spreads the weight over all channels that respond, so that an untaught odour is noticed too.
    A weak one is taken only where that would hide a taught odour.
    """
    moments = changes.T @ changes / len(changes)
    ridge = np.diag(np.diag(moments) + (6 * _OVER_NOISE * noise) ** 2)
    choices = [np.linalg.solve(moments + share * ridge, changes.mean(axis=0)) for share in (1 / 2, 1 / 200)]
    weights = max(
        choices, key=lambda w: min(np.quantile(changes @ w, 1 - _FOUND) / (changes @ w).max(), _WEAK)
    )
    return np.asarray(weights * (WEIGHT_SUM - 1) / (np.abs(weights).sum() or 1), np.int64)
