"""Wild values: the few readings, such as a spike or a -9999, that lie far beyond all the others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints

#: A wild value is this many times further from its group's median than any that is not. The tail of a real
#: signal, however heavy, has no such gap.
_GAP = 6
_FEW = 20  # With about this many values that vary, or fewer, a gap comes by chance and must be wider.
_WILD_ROW = 1 / 4  # Where this share of a row is wild, the rest of it is no reading either.
_RECURRING = 1 / 5  # A channel that is wild in this share of a group's rows will be so in use too.
_SENTINEL_WIDTH = 3  # Fewer columns can be equal by chance.
_MEDIAN_ROWS = 20_000  # Medians come from about this many rows in all,
_FEWEST_ROWS = 32  # and from no fewer than this of a group's in a block.
_BLOCK_VALUES = 2**18
#: Rows, and the group of each.
_Blocks = list[tuple[Floats, Ints]]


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
    """The same for rows that come in parts. They are worked through in blocks, and never joined."""
    starts, step = np.cumsum([0, *map(len, parts)]), max(_BLOCK_VALUES // parts[0].shape[1], 256)
    blocks = [
        (part[first : first + step], codes[first : first + step])
        for part, codes in zip(parts, groups, strict=True)
        for first in range(0, len(part), step)
    ]
    most = min(int(np.ceil(starts[-1] ** 0.5 / 2)), starts[-1] - 1)  # More than this are part of the data.
    medians = _medians(blocks, int(starts[-1]))
    limits = _gaps(blocks, medians, most)
    even = [
        (values == values[:, :1]).all(axis=1) & (values != medians[codes]).any(axis=1)
        for values, codes in blocks
    ]
    if len(limits) < _SENTINEL_WIDTH or sum(map(np.count_nonzero, even)) > max(most, _RECURRING * starts[-1]):
        even = [np.zeros_like(rows) for rows in even]

    found = [np.zeros((0, 3), np.int64)]
    if np.isfinite(limits).any() or any(rows.any() for rows in even):
        found += _wild_cells(blocks, medians, limits, even)
    rows, columns, codes = _rare(np.concatenate(found), blocks).T
    pieces = np.split(np.arange(len(rows)), np.searchsorted(rows, starts[1:-1]))
    return [
        Wild(rows[i] - start, columns[i], medians[codes[i], columns[i]])
        for i, start in zip(pieces, starts, strict=False)
    ]


def _medians(blocks: _Blocks, count: int) -> Floats:
    """`[group, column]`. Of two middle values it is the one nearer the other groups', since one may be wild."""
    samples = defaultdict(list)
    for values, codes in blocks:
        for code in np.unique(codes).tolist():
            rows = np.flatnonzero(codes == code)
            samples[code].append(values[rows[:: 1 + min(len(rows) // _FEWEST_ROWS, count // _MEDIAN_ROWS)]])
    ranked = (np.sort(np.concatenate(own), axis=0) for own in samples.values())
    low, high = np.array([own[[(len(own) - 1) // 2, len(own) // 2]] for own in ranked]).swapaxes(0, 1)
    usual, medians = np.median(np.vstack([low, high]), axis=0), np.zeros((max(samples) + 1, low.shape[1]))
    medians[list(samples)] = np.where(np.abs(low - usual) <= np.abs(high - usual), low, high)
    return medians


def _gaps(blocks: _Blocks, medians: Floats, most: int) -> Floats:
    """For each column, the distance from the median at which a gap begins. Infinite if there is none."""
    top, varying = medians[:0], np.zeros(medians.shape[1], np.int64)
    for values, codes in blocks:
        sizes = np.abs(values - medians[codes])
        varying += np.count_nonzero(sizes, axis=0)
        top = np.concatenate([top, sizes])
        if len(top) > most:
            top = np.partition(top, -most - 1, axis=0)[-most - 1 :]
    top, below = np.sort(top, axis=0), np.maximum(varying - np.arange(most, 0, -1)[:, None], 1)
    gaps = (top[:-1] > 0) & (top[1:] / (_GAP * (1 + (_FEW / below) ** 2)) > top[:-1])
    return np.asarray(np.where(gaps, top[:-1], np.inf).min(axis=0, initial=np.inf))


def _wild_cells(blocks: _Blocks, medians: Floats, limits: Floats, even: list[Flags]) -> Iterator[Ints]:
    """Rows of `[row, column, group]`. `even` marks the rows of one number throughout, as sentinels are."""
    low, high, first = np.full(len(limits), np.inf), np.full(len(limits), -np.inf), 0
    for (values, codes), rows in zip(blocks, even, strict=True):
        sound = (np.abs(values - medians[codes]) <= limits) & ~rows[:, None]
        low = np.minimum(low, values.min(axis=0, where=sound, initial=np.inf))
        high = np.maximum(high, values.max(axis=0, where=sound, initial=-np.inf))
    for (values, codes), rows in zip(blocks, even, strict=True):
        # A row that only lies among another group's is mislabelled, or a variant, and is for the classifier.
        outside = (values < low) | (values > high)
        wild = outside & (np.abs(values - medians[codes]) > limits)
        wild[
            (wild.sum(axis=1) >= max(_WILD_ROW * len(limits), 2)) | (rows & (outside.mean(axis=1) > 0.5))
        ] = True
        row, column = np.nonzero(wild)
        yield np.column_stack([first + row, column, codes[row]])
        first += len(values)


def _rare(cells: Ints, blocks: _Blocks) -> Ints:
    """Without the values that recur in a group's column, which a model must learn to do without. Rows stay."""
    if not len(cells):
        return cells
    (rows, _, codes), width = cells.T, blocks[0][0].shape[1]
    sizes = sum(np.bincount(own, minlength=codes.max() + 1)[codes] for _, own in blocks)
    _, place, repeats = np.unique(cells[:, 1:], axis=0, return_inverse=True, return_counts=True)
    _, row, across = np.unique(rows, return_inverse=True, return_counts=True)
    return np.asarray(
        cells[(repeats[place.ravel()] < np.maximum(_RECURRING * sizes, 2)) | (across[row] == width)]
    )
