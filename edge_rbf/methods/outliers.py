"""Wild values: the few readings, such as a spike or a -9999, that lie far beyond all the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Floats, Ints

#: A wild value is this many times further from its group's median than any that is not. The tail of a real
#: signal, however heavy, has no such gap.
_GAP = 6
_FEW = 20  # With about this many values that vary, or fewer, a gap comes by chance and must be wider.
_WILD_ROW = 1 / 4  # Where this share of a row is wild, the rest of it is no reading either.
_SENTINEL_WIDTH = 3  # Fewer columns can be equal by chance.
_MEDIAN_ROWS = 1000
_BLOCK_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Wild:
    """Where the wild values are, in the order of the rows, and the medians that can stand in for them."""

    rows: Ints
    columns: Ints
    medians: Floats

    def replaced(self, values: Floats) -> Floats:
        if not len(self.rows):
            return values
        values = values.copy()
        values[self.rows, self.columns] = self.medians
        return values


def wild_values(values: Floats, groups: Ints) -> Wild:
    """Of `[row, column]`. A group is a class or a recording: one that lies far off as a whole is not wild."""
    return wild_in_parts([values], [groups])[0]


def wild_in_parts(parts: Sequence[Floats], groups: Sequence[Ints]) -> list[Wild]:
    """The same for rows that come in parts, without joining more than a few columns at a time."""
    codes, width = np.concatenate(groups), parts[0].shape[1]
    starts = np.cumsum([0, *map(len, parts)])
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    some = [rows[:: 1 + len(rows) // _MEDIAN_ROWS].copy() for rows in members]
    del members
    step, medians, found = max(_BLOCK_VALUES // len(codes), 1), [], []
    for first in range(0, width, step):
        block = np.concatenate([part[:, first : first + step] for part in parts])
        medians.append(_medians(block, some))
        found.append(_beyond_gap(block, medians[-1][codes]) + np.array([0, first]))
    cells = np.concatenate(found)
    rows, counts = np.unique(cells[:, 0], return_counts=True)
    sentinels = _sentinel_rows(parts)
    # Where they are half of a group or more, that is what the group reads.
    sentinels = sentinels[
        2 * np.bincount(codes[sentinels])[codes[sentinels]] < np.bincount(codes)[codes[sentinels]]
    ]
    whole = np.union1d(rows[counts >= max(_WILD_ROW * width, 2)], sentinels)[:, None] * width + np.arange(
        width
    )
    rows, columns = np.divmod(np.union1d(cells[:, 0] * width + cells[:, 1], whole), width)
    stand_ins = np.hstack(medians)[codes[rows], columns]
    pieces = np.split(np.arange(len(rows)), np.searchsorted(rows, starts[1:-1]))
    return [Wild(rows[i] - start, columns[i], stand_ins[i]) for i, start in zip(pieces, starts, strict=False)]


def _most(count: int) -> int:
    """How many of so many rows can be wild. More are part of the data."""
    return min(int(np.ceil(count**0.5 / 2)), count - 1)


def _sentinel_rows(parts: Sequence[Floats]) -> Ints:
    """Rows of one number throughout, such as 0, where most columns never otherwise come to that number."""
    even = [(part == part[:, :1]).all(axis=1) for part in parts]
    rows = np.flatnonzero(np.concatenate(even))
    if parts[0].shape[1] < _SENTINEL_WIDTH or not 0 < len(rows) <= _most(sum(map(len, parts))):
        return rows[:0]
    pairs = list(zip(parts, even, strict=True))
    low = np.min([part.min(axis=0, where=~own[:, None], initial=np.inf) for part, own in pairs], axis=0)
    high = np.max([part.max(axis=0, where=~own[:, None], initial=-np.inf) for part, own in pairs], axis=0)
    numbers = np.concatenate([part[own, :1] for part, own in pairs])
    return np.asarray(rows[((numbers < low) | (numbers > high)).mean(axis=1) > 0.5])


def _medians(values: Floats, members: list[Ints]) -> Floats:
    """`[group, column]`. Of two middle values it is the one nearer the other groups', since one may be wild."""
    ranked = [np.sort(values[rows if len(rows) else [0]], axis=0) for rows in members]
    low, high = np.array([(own[(len(own) - 1) // 2], own[len(own) // 2]) for own in ranked]).swapaxes(0, 1)
    usual = np.median(np.vstack([low, high]), axis=0)
    return np.asarray(np.where(np.abs(low - usual) <= np.abs(high - usual), low, high))


def _beyond_gap(values: Floats, medians: Floats) -> Ints:
    """A row of `[row, column]` for each wild value."""
    sizes = np.abs(np.subtract(values, medians, out=medians), out=medians)
    most = _most(len(values))
    top = np.sort(np.partition(sizes, -most - 1, axis=0)[-most - 1 :], axis=0)
    varying = np.count_nonzero(sizes, axis=0) - np.arange(most, 0, -1)[:, None]
    gaps = (top[:-1] > 0) & (top[1:] / (_GAP * (1 + (_FEW / np.maximum(varying, 1)) ** 2)) > top[:-1])
    if not gaps.any():
        return np.zeros((0, 2), np.int64)
    far = sizes > np.where(gaps, top[:-1], np.inf).min(axis=0)
    # A row that only lies among another group's is mislabelled, or a variant, and is for the classifier.
    low, high = (
        values.min(axis=0, where=~far, initial=np.inf),
        values.max(axis=0, where=~far, initial=-np.inf),
    )
    return np.argwhere(far & ((values < low) | (values > high)))
