"""Faults of the wiring that show in one take, while there is still time to mend them."""

from collections.abc import Iterator, Sequence

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.choices import SENSORS
from edge_rbf.frontend.signal_checks import hum
from edge_rbf.recordings.columns import is_environment

FLAT = "Flat: %s never changed. Check the wiring and the power."
CLIPPED = "Clipped: %s stuck at the end of the range. Lower the gain."
HUM = "Mains hum: %s picked up much at {} Hz. Check the electrodes and the reference, and unplug chargers."

_HUM_RATIO = 100
#: Below this rate, mains is folded onto other frequencies.
_HUM_RATE = 140
_FULL_SCALES = {float(2**bits - 1) for bits in (10, 12, 14, 15, 16, 23, 24)}


def faults(frames: Floats, names: Sequence[str], sensor: str, rate: float) -> Iterator[tuple[str, str]]:
    """Pairs of a message and a channel."""
    flat = np.ptp(frames, axis=0) == 0
    for name, channel, is_flat in zip(names, frames.T, flat, strict=True):
        if is_flat and len(frames) >= 8 and not is_environment(name):
            yield FLAT, name
        elif not is_flat and _clipped(channel, sensor):
            yield CLIPPED, name
    if SENSORS[sensor].hums and rate >= _HUM_RATE and len(frames) >= rate / 2 and frames.size:
        for mains in (50, 60):
            for i in np.flatnonzero((hum(frames, rate, mains) > _HUM_RATIO) & ~flat).tolist():
                yield HUM.format(mains), names[i]


def _clipped(channel: Floats, sensor: str) -> bool:
    values, counts = np.unique(channel, return_counts=True)
    many = max(3, 0.01 * len(channel))
    if not SENSORS[
        sensor
    ].hums:  # A level may well rest on one value, so only an ADC's last count is suspect.
        return bool(counts[-1] >= many and values[-1] in _FULL_SCALES)
    # The extremes of a free signal are its rarest values.
    ends = ((counts[0], counts[1]), (counts[-1], counts[-2]))
    return (len(values) >= 8 or values[-1] - values[0] > 100) and any(
        end >= max(many, 4 * beside) for end, beside in ends
    )
