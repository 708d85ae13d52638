"""A column that counts frames tells exactly where some were lost, in a file and in a live stream."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.recordings.clocks import clock_by_values
from edge_rbf.recordings.columns import Role, role_of
from edge_rbf.recordings.sheet import SAMPLE_ROWS, Sheet


class FrameCounter:
    """The first column that counts frames, unless the user has said to `ignore` it."""

    def __init__(self, sheet: Sheet, ignore: Sequence[str] = ()) -> None:
        ignored = set(map(sheet.find, ignore))
        counters = (i for i in range(len(sheet.names)) if i not in ignored and _counts_frames(sheet, i))
        self.column = column = next(counters, None)
        # With no name it may be millis() at just under 1 kHz, which now and then steps by 2 and has lost nothing.
        self._may_be_clock = column is None or sheet.numbered or role_of(sheet.names[column]) is Role.SIGNAL
        self._last: float | None = None
        self._wraps: Counter[tuple[int, int]] = Counter()

    def gaps(self, frames: Floats) -> dict[int, int]:
        """For each of these next frames that follows a loss: its index, and the least number that were lost."""
        if self.column is None:
            return {}
        counts = frames[:, self.column]
        with np.errstate(invalid="ignore"):
            steps = np.diff(counts, prepend=counts[0] if self._last is None else self._last)
        steps[~np.isfinite(steps)] = 1
        self._last = counts[-1]
        gaps = {i: int(steps[i]) - 1 for i in np.flatnonzero(steps >= 2 + self._may_be_clock).tolist()}
        backs = {i: (int(counts[i] - steps[i]), int(counts[i])) for i in np.flatnonzero(steps < 0).tolist()}
        self._wraps.update(backs.values())
        return gaps | {i: 1 for i, ends in backs.items() if not self._is_wrap(*ends)}

    def _is_wrap(self, top: int, bottom: int) -> bool:
        """A counter wraps after a round number of frames, or always alike. Otherwise the board was reset."""
        period = top - bottom + 1
        whole = all(
            bottom <= low and (top >= high or count < 2) for (high, low), count in self._wraps.items()
        )
        return whole and (self._wraps[top, bottom] > 1 or period.bit_count() == 1 or period % 10 == 0)


def _counts_frames(sheet: Sheet, index: int) -> bool:
    """A counter of packets, each of several frames, stands still in between."""
    if clock_by_values(sheet, index) is not Role.COUNTER:
        return False
    steps = np.diff(np.nan_to_num(sheet.numbers[:SAMPLE_ROWS, index], posinf=0, neginf=0))
    return bool(2 * np.count_nonzero(steps == 1) > np.count_nonzero(steps))
