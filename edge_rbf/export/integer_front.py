"""The front ends in a board's arithmetic. Windows and sums are the float ones; only what rounds is here."""

from typing import Any

import numpy as np

from edge_rbf import fixed
from edge_rbf.frontend.front import Front, Stream
from edge_rbf.frontend.measures import MEASURES, SPATIAL, Form
from edge_rbf.frontend.slow import Arithmetic, LevelFront
from edge_rbf.frontend.terms import signed_terms, spatial_terms
from edge_rbf.frontend.waveform import WaveformFront, WaveformStream

#: A board sums these with a magnitude that is 1 too small for negative numbers.
_ONE_SHORT = ("mav", "wl", "nd", "hf")
_SPATIAL_BITS = 15


def integer_stream(front: Front) -> Stream:
    """Fed `front.samples(frames)`, it gives exactly a board's features."""
    lowerings: dict[Any, Any] = {WaveformFront: _IntegerWaveformStream}
    stream: Stream = lowerings.get(type(front), _level_stream)(front)
    return stream


def _level_stream(front: LevelFront) -> Stream:
    levels: Any = front.levels.of_samples
    return front.stream_in(Arithmetic(levels, _divide))


def measure_constants(front: WaveformFront, kind: int) -> tuple[int, int]:
    """What a board adds to a measure's sum before the log, and what it subtracts after."""
    name = front.measures[kind]
    measure = MEASURES[name]
    short = front.summed // 2 * (measure.sum in _ONE_SHORT and measure.form == Form.PLAIN)
    if not front.log:
        return short, int(front.unit_bits[kind]) * fixed.Q16
    return front.floor(name) + short, int(fixed.log2(front.floor(name))) >> (measure.form == Form.ROOT)


class _IntegerWaveformStream(WaveformStream):
    def new_filter(self) -> Any:
        from edge_rbf.export.integer_filter import IntegerFilter

        return IntegerFilter(self.front)

    def terms(self, name: str, span: Any) -> Any:
        if name in SPATIAL:
            curves: Any = signed_terms("hf", span)
            halves: Any = fixed.clamp(curves >> 1, _SPATIAL_BITS)
            return spatial_terms(name, halves, _halve)
        if name not in _ONE_SHORT:
            return super().terms(name, span)
        signed: Any = signed_terms(name, span, bool(self.front.ring))
        return signed ^ (signed >> 31)

    def scaled(self, kind: int, totals: Any) -> Any:
        form = MEASURES[self.front.measures[kind]].form
        lift, offset = measure_constants(self.front, kind)
        size = np.abs(totals).astype(np.int64)
        # A large sum of squares keeps only its upper half.
        dropped = 16 * (size >> 31 > 0) if form in (Form.ENERGY, Form.ROOT) else 0
        lifted = (size >> dropped) + (lift >> dropped)
        octaves = (fixed.log2(np.maximum(lifted, 1)) + dropped * fixed.Q16) >> (form == Form.ROOT)
        if self.front.log:
            size = (octaves - offset + 32) >> 6
        else:
            size = fixed.clamp(fixed.exp2(octaves - offset), 16) * (lifted > 0)
        return np.where(totals < 0, -size, size)


def _halve(values: Any) -> Any:
    return values >> 1


def _divide(sums: Any, count: int) -> Any:
    return fixed.divide(sums.astype(np.int64), count)
