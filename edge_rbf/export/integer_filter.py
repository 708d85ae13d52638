"""The runtime's filter.h, sample for sample."""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from edge_rbf.arrays import Ints
from edge_rbf.compiled import compiled
from edge_rbf.frontend.waveform import WaveformFront


class IntegerFilter:
    def __init__(self, front: WaveformFront) -> None:
        self._front = front
        self._state = np.zeros((front.lanes, 5), np.int64)
        self._hum = np.zeros((front.lanes, front.filters.comb or 1), np.int64)
        self._started = False

    def __call__(self, samples: Ints) -> NDArray[np.int32]:
        """`[lane, time]` from `[time, channel]`."""
        front, filters = self._front, self._front.filters
        if not self._started:
            self._state[:, 0] = np.repeat(samples[0], front.lanes // samples.shape[1]) << front.level_bits
            self._started = True
        output = np.empty((front.lanes, len(samples)), np.int32)
        shifts = (front.level_bits, filters.highpass_shift, front.signal_shifts)
        tune, width = filters.notch[0].tolist() if len(filters.notch) else (0, 0)
        top = (1 << (front.signal_bits - 1)) - 1
        _run(
            np.ascontiguousarray(samples),
            self._state,
            self._hum,
            shifts,
            top,
            tune,
            width,
            filters.bands,
            output,
        )
        self._hum = np.roll(self._hum, -len(samples), axis=1)
        return output


@register_jitable
def _resonate(band: int, low: int, signal: int, tune: int, width: int) -> tuple[int, int, int]:
    rest = signal - (band >> 13)
    low += tune * (band >> 13)
    return band + width * rest - tune * (low >> 13), low, rest


@compiled()
def _run(
    samples: Ints,
    state: Ints,
    hum: Ints,
    shifts: tuple[int, int, Ints],
    top: int,
    tune: int,
    width: int,
    bands: Ints,
    output: NDArray[np.int32],
) -> None:
    level_bits, highpass_shift, signal_shifts = shifts
    per_channel = max(len(bands), 1)
    for lane in range(len(state)):
        channel, band = divmod(lane, per_channel)
        signal_shift = signal_shifts[channel]
        level, notch_band, notch_low, pass_band, pass_low = state[lane]
        phase = 0
        for time in range(len(samples)):
            signal = (samples[time, channel] << level_bits) - level
            level += signal >> highpass_shift
            signal = max(min(signal >> signal_shift, top), -top - 1)
            if hum.shape[1] > 1:
                signal -= hum[lane, phase]
                hum[lane, phase] += signal >> 1
                phase = phase + 1 if phase + 1 < hum.shape[1] else 0
            if tune:
                notch_band, notch_low, signal = _resonate(notch_band, notch_low, signal, tune, width)
            if len(bands):
                before = pass_band >> 1
                pass_band, pass_low, _ = _resonate(
                    pass_band, pass_low, signal, bands[band, 0], bands[band, 1]
                )
                signal = (before + (pass_band >> 1) + 4096) >> 13
            output[lane, time] = signal
        for i, value in enumerate((level, notch_band, notch_low, pass_band, pass_low)):
            state[lane, i] = value
