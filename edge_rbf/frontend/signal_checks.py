"""What a look at raw EMG can tell before any training."""

from collections.abc import Sequence

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError


def hum(signal: Floats, rate: float, mains: float) -> Floats:
    """For each channel, how many times more power lies at this frequency than 4 to 8 Hz to either side."""
    length = min(len(signal), round(rate))  # A second resolves 1 Hz, which allows for a clock being off.
    blocks = signal[: min(len(signal) // length, 10) * length].reshape(-1, length, signal.shape[1])
    frequencies = mains + np.array([0, -8, -6, -4, 4, 6, 8])
    probes = np.exp(-2j * np.pi * np.outer(frequencies, np.arange(length)) / rate) * np.hanning(length)
    power = (np.abs(probes @ (blocks - blocks.mean(axis=1, keepdims=True))) ** 2).mean(axis=0)
    result: Floats = power[0] / np.maximum(power[1:].mean(axis=0), 1e-300)
    return result


def likely_mains(signals: Sequence[Floats], rate: float) -> int:
    """50 or 60, by which of them stands out, or has been filtered out already. If neither does, 50."""
    enough = min(max(map(len, signals)), rate)
    some = [signal for signal in signals if len(signal) >= enough]
    some = sorted(
        some[:: 1 + len(some) // 256],
        key=lambda signal: np.abs(np.diff(signal[:1024], axis=0)).sum() / len(signal[:1024]),
    )
    some = some[: 1 + len(some) // 8]  # Hum shows best where the muscles are quiet.
    at_50, at_60 = (
        abs(np.log([hum(signal, rate, mains) + 1e-3 for signal in some]).mean()) for mains in (50, 60)
    )
    return 60 if at_60 > at_50 + 0.3 else 50


def require_raw(signals: Sequence[Floats], window: int) -> None:
    """A level is never negative, and differs more between windows than within one."""
    if min(signal.min() for signal in signals) < 0:
        return
    step = 1 + sum(signal.size for signal in signals) // 2**22
    takes = [s[: len(s) // window * window].reshape(-1, window, s.shape[1])[::step] for s in signals]
    blocks = np.concatenate(takes)
    levels, spreads = blocks.mean(axis=1), blocks.std(axis=1)
    if len(blocks) < 2 or np.any(levels.std(axis=0) <= 1.5 * np.median(spreads, axis=0)):
        return
    # Raw EMG on a wandering baseline is like that too. But it swells and fades, whatever the baseline does.
    quiet, loud = np.quantile(spreads, [0.1, 0.9], axis=0)
    together = ((levels - levels.mean(axis=0)) * spreads).mean(axis=0)
    apart = together < levels.std(axis=0) * spreads.std(axis=0) / 3
    # A few takes' offsets may follow the swell by chance. But within a take, raw EMG averages out as noise does.
    wander = np.concatenate([take.mean(axis=1) - take.mean(axis=(0, 1)) for take in takes if len(take)])
    still = np.abs(wander).mean(axis=0) < 1.5 * spreads.mean(axis=0) / np.sqrt(window)
    if not np.any((loud > 2 * quiet) & (apart | still)):
        raise DataError(
            "These recordings look like the level that a MyoWare-style sensor gives, and not like raw EMG. "
            "The high-pass would remove it.",
            "Train with --sensor envelope. If it is raw EMG after all, give its --band.",
        )
