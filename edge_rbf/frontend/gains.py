"""The scales of a waveform: from readings to samples, and from samples to the filtered signal.

Channels of a like size share a scale, so that the differences between them keep their meaning. One that is
far from the others is first brought to their size.
"""

from collections.abc import Sequence

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.frontend import filters
from edge_rbf.frontend.sampling import Sampling, as_float32, is_whole, power_below

#: The electrodes of one band differ by less than this many octaves. A quieter one may only be idle.
_LOUDER_BITS, _QUIETER_BITS = 3, 5
_COUNT_BITS = 3  # More gain than this shows nothing more of a whole number.
_LARGEST_OFFSET = 2**12  # times the largest step, past which a sample has too few bits left for the signal
_FEWEST_COUNTS = 64  # in the largest step
_PIECE_VALUES = 2**20


def fit(signals: Sequence[Floats], rate: float, signal_bits: int) -> tuple[Sampling, int, Ints | None]:
    """The sampling, the gain in bits, and what each channel's gain has on top of that if any has."""
    step = max(_PIECE_VALUES // signals[0].shape[1], 2)
    pieces = [signal[first : first + step] for signal in signals for first in range(0, len(signal), step)]
    # Steps show the signal without its offset.
    swing = np.max([np.abs(np.diff(piece, axis=0)).max(axis=0, initial=0) for piece in pieces], axis=0)
    trim = _trim_bits(np.max([_usual_step(piece) for piece in pieces], axis=0))
    sampling = _sampling(pieces, swing, trim)
    trim, most = trim * sampling.raw, 30 - sampling.bits

    peak = _peak(pieces, rate, sampling.scale * 2.0**trim)
    gain = min(int(np.floor(np.log2(2 ** (signal_bits - 1) / (4 * peak)))), most)
    trim = np.clip(trim, most - 30 - gain, max(_COUNT_BITS - gain, 0))
    return sampling, gain, trim if trim.any() else None


def _usual_step(frames: Floats) -> Floats:
    return np.asarray(np.abs(np.diff(frames, axis=0)).sum(axis=0) / len(frames))


def _trim_bits(sizes: Floats) -> Ints:
    usual = np.quantile(sizes[sizes > 0], 0.5, method="lower") if sizes.any() else 1
    below = np.log2(usual / np.where(sizes > 0, sizes, usual))
    return np.where((below < -_LOUDER_BITS) | (below > _QUIETER_BITS), np.round(below), 0).astype(np.int64)


def _sampling(pieces: list[Floats], swing: Floats, trim: Ints) -> Sampling:
    low, high = (end([end(piece, axis=0) for piece in pieces], axis=0) for end in (np.min, np.max))
    peak = np.maximum(high, -low)
    if peak.max() < 2**24 and all(map(is_whole, pieces)):
        bits = 16 if 4 * peak.max() < 2**15 else min(int(peak.max()).bit_length() + 5, 25)
        return Sampling(True, bits, np.ones(len(peak)))
    own = 2.0**trim * (swing > 0)  # A flat channel has no say.
    largest, offset = max((swing * own).max(), 2.0**-76), None
    if (peak * own).max() > _LARGEST_OFFSET * largest:
        offset = as_float32((low + high) / 2)
        peak = np.maximum(high - offset, offset - low)
    # With an offset taken away, more of the range is kept for it to drift in.
    scale = 2**14 / largest if offset is None else 2**11 / largest
    scale = min(scale, 2**22 / max((peak * own).max(), 2.0**-76))
    if swing.any() and largest * scale < _FEWEST_COUNTS:
        raise DataError(
            f"The offset of channel {np.argmax(peak * own) + 1} moves by {2 * (peak * own).max() / largest:,.0f} "
            "times the size of the signal, and a board's samples cannot hold both.",
            "Subtract each recording's offset, and do the same on the board.",
        )
    scales = np.where(swing > 0, scale * own, np.minimum(scale, 2**22 / np.maximum(peak, 2.0**-76)))
    return Sampling(False, 25, power_below(scales), offset)


def _peak(pieces: list[Floats], rate: float, scale: Floats) -> float:
    """The largest high-passed sample, unless that is a glitch, which would cost all the rest its precision."""
    highpass, block = filters.design(rate, None, []), max(64, round(rate / 10))
    sizes = np.hstack([np.abs(filters.FloatFilter(highpass, scale)(piece)).max(axis=0) for piece in pieces])
    blocks = np.resize(sizes, (-(-len(sizes) // block), block))
    return max(min(float(np.quantile(sizes, 0.9995)), 12 * float(np.median(blocks, axis=1).max())), 1)
