"""How fast frames come, and how many do not."""

import logging
import math
import time
from collections import deque
from dataclasses import dataclass

import numpy as np

from edge_rbf.recordings.clocks import RATES_AGREE_WITHIN

log = logging.getLogger(__name__)

_POINTS, _POINTS_APART = 400, 0.05
_BITS_A_BYTE = 10
_WARN_EVERY = 10.0


class RateMeter:
    """Frames a second over the last 400 arrivals (20 s or more), in spite of bursts and pauses."""

    def __init__(self) -> None:
        self._points: deque[tuple[float, int]] = deque(maxlen=_POINTS)

    def add(self, arrived: float, count: int) -> None:
        """`count` frames had been sent by this time."""
        if self._points and count < self._points[-1][1]:  # The board has started again.
            self._points.clear()
        if not self._points or arrived - self._points[-1][0] >= _POINTS_APART:
            self._points.append((arrived, count))

    def rate(self, over: float = 1.0) -> float | None:
        """None until it has been measured for `over` seconds."""
        points = list(self._points)
        if len(points) < 2:
            return None
        seconds, frames = np.diff(points, axis=0).T
        steady = seconds <= 0.1 + 2.5 * np.sort(seconds)[(len(seconds) - 1) // 2]
        times, counts = (np.append(0, steps[steady].cumsum()) for steps in (seconds, frames))
        # A few points are enough only if they are far apart.
        if times[-1] < over or times[-1] * steady.sum() < 4 * over or not counts[-1]:
            return None
        times -= times.mean()
        return _tidy(float(times @ counts / (times @ times)))


def _tidy(rate: float) -> float:
    """With no more digits than were measured, so that 199.9 is 200."""
    rounded = (float(f"{rate:.{digits}g}") for digits in range(1, 5))
    return next(short for short in rounded if abs(short / rate - 1) < 0.002)


def differ(rate: float, other: float) -> bool:
    return abs(rate / other - 1) > RATES_AGREE_WITHIN


def baud_trouble(measured: float, wanted: float | None, bytes_a_frame: float, baud: int) -> str:
    """What to say if the line is too slow for the rate. Native USB ignores the baud rate, and is not."""
    most = baud / _BITS_A_BYTE / max(bytes_a_frame, 1)
    too_fast = wanted is not None and wanted > most
    if measured > 1.03 * most or not (too_fast or measured > 0.93 * most):
        return ""
    return (
        f"At {baud:,} baud, frames of {bytes_a_frame:.0f} bytes fit only {most:.0f} times a second, so "
        + (f"{wanted:g} Hz cannot fit. " if too_fast else "the line sets the rate, and unevenly. ")
        + "Raise the baud rate in the sketch and give it with --baud, or print fewer digits."
    )


@dataclass
class Losses:
    """What went missing. No window spans a gap."""

    frames: int = 0
    gaps: int = 0
    #: Damaged lines that were skipped. The frames on both sides are joined, as in a saved log.
    lines: int = 0
    #: Decisions that were made, but did not reach their reader.
    decisions: int = 0
    _reported: str = ""
    _reported_at: float = -math.inf

    def __str__(self) -> str:
        counts = {"frame": self.frames, "decision": self.decisions, "gap": self.gaps, "bad line": self.lines}
        return ", ".join(f"{n:,} {name}{'s' * (n != 1)}" for name, n in counts.items() if n) or "nothing"

    def report(self, last: bool = False) -> None:
        """Warn if more has been lost, though not so often that the warnings drown all else."""
        now = time.monotonic()
        if (self.gaps or self.decisions or self.lines) and (last or now - self._reported_at >= _WARN_EVERY):
            if str(self) != self._reported:
                log.warning("Lost so far: %s.", self)
                self._reported_at = now
            self._reported = str(self)
