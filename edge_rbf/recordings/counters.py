"""A column that counts frames tells exactly where some were lost, in a file and in a live stream."""

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.recordings.clocks import clock_by_values
from edge_rbf.recordings.columns import Role
from edge_rbf.recordings.sheet import Sheet


class FrameCounter:
    def __init__(self, sheet: Sheet) -> None:
        counters = (i for i in range(len(sheet.names)) if clock_by_values(sheet, i) is Role.COUNTER)
        self.column = next(counters, None)
        self._last: float | None = None
        self._wraps: set[tuple[int, int]] = set()

    def gaps(self, frames: Floats) -> dict[int, int]:
        """For each of these next frames that follows a loss: its index, and the least number that were lost."""
        if self.column is None:
            return {}
        counts = frames[:, self.column]
        steps = np.nan_to_num(
            np.diff(counts, prepend=counts[0] if self._last is None else self._last), False, 0, 0, 0
        )
        self._last = counts[-1]
        gaps = {i: int(steps[i]) - 1 for i in np.flatnonzero(steps >= 2).tolist()}
        backs = np.flatnonzero(steps < 0).tolist()
        return gaps | {i: 1 for i in backs if not self._is_wrap(int(counts[i] - steps[i]), int(counts[i]))}

    def _is_wrap(self, top: int, bottom: int) -> bool:
        """A counter wraps after a round number of frames, or as it did before. Otherwise the board was reset."""
        period, seen = top - bottom + 1, (top, bottom) in self._wraps
        self._wraps.add((top, bottom))
        return seen or period.bit_count() == 1 or period % 10 == 0
