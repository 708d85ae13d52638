"""Columns that hold the answer, though no name says so: a class's number, or a lab's result for the sample."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError
from edge_rbf.limits import MAX_CLASSES
from edge_rbf.recordings.paths import names_a_class
from edge_rbf.recordings.sheet import SAMPLE_ROWS, Sheet

#: In fewer frames a slow sensor may well stand still.
_ENOUGH_ROWS, _FEWEST_ROWS = 16, 12


class Column(NamedTuple):
    """One column in one of the files that have it."""

    sheet: Sheet
    place: int
    #: All the columns that may be signal.
    signal: Sequence[int]
    #: The label of each frame, or else of the file.
    labels: Texts | str

    @property
    def values(self) -> Floats:
        return self.sheet.numbers[:, self.place]

    @property
    def others(self) -> list[int]:
        """Enough of the other channels to compare it with."""
        return [i for i in self.signal[:17] if i != self.place]


def gives_label_away(columns: Sequence[Column]) -> bool:
    """Whether a column stands still within each class of each file, as the sensors do not, yet tells them apart."""
    levels: set[tuple[str, float]] = set()
    for column in columns:
        if len(column.values) < _ENOUGH_ROWS or (found := _levels(column.values, column.labels)) is None:
            return False
        levels |= found
    labels, values = (set(part) for part in zip(*levels, strict=True))
    # A table's yes-or-no feature may be the same throughout each class, but not different for every one.
    by_file = len(columns) > 1 and all(isinstance(column.labels, str) for column in columns)
    if len(labels) < 2 or len(values) < (2 if by_file else len(labels)):
        return False
    sheet, others, own = columns[0].sheet, columns[0].others, columns[0].labels
    return 2 * sum(_levels(sheet.numbers[:, i], own) is None for i in others) > len(others)


def _levels(values: Floats, labels: Texts | str) -> set[tuple[str, float]] | None:
    """The value that each label has. None if one has several."""
    if isinstance(labels, str):
        return {(labels, values[0])} if values[0] == values[1] and (values == values[0]).all() else None
    if values[0] != values[1] and labels[0] == labels[1]:
        return None
    names, first, codes = np.unique(labels, return_index=True, return_inverse=True)
    if 4 * len(names) > len(values) or (values != values[first][codes]).any():
        return None
    return set(zip(names.tolist(), values[first].tolist(), strict=True))


def is_class_number(columns: Sequence[Column]) -> bool:
    """Whether the first or last column of files with no header looks like labels, and unlike the channels."""
    sheet, place, signal, _ = columns[0]
    at_the_edge = sheet.numbered and len(signal) > 1 and place in (signal[0], signal[-1])
    if not at_the_edge or not all(isinstance(c.labels, str) and _may_be_class(c.values[0]) for c in columns):
        return False
    values = np.concatenate([column.values for column in columns])
    classes, sizes = np.unique(values, return_counts=True)
    if not _are_classes(classes) or not 1 < len(classes) <= len(values) / 4 or len(values) < _FEWEST_ROWS:
        return False
    others = np.concatenate(
        [c.sheet.numbers[: SAMPLE_ROWS // 10, columns[0].others] for c in columns[:100]]
    ).T
    levels = [np.unique(other) for other in others]
    coarse = [_are_classes(found) and len(found) <= 2 * len(classes) for found in levels]
    steps, files = np.diff(values), {c.labels for c in columns if names_a_class(str(c.labels))}
    changes = np.flatnonzero(steps)
    # A slow sensor flickers between two levels, or passes through each on its way up and down.
    falls, rises = (np.mean(steps[changes] == step) for step in (-1, 1))
    if 2 < len(classes) <= len(changes) and falls + rises > 0.9 and falls > 0.25:
        return False
    if np.mean(np.diff(changes, prepend=-1, append=len(steps)) > 3) >= 0.8:
        pace = np.mean(others[:, 1:] != others[:, :-1], axis=1)
        alike = (pace <= 3 * len(changes) / len(steps)) & (others == others.round()).all(axis=1)
        if all(coarse) or 2 * np.count_nonzero(alike & ((pace < 0.02) | coarse)) > len(others):
            return False
        ranges = {(column.values.min(), column.values.max()) for column in columns}
        asks = (len(classes) > 2 or len(ranges) > 1) and any(low < high for low, high in ranges)
    else:  # A table's rows come in any order. But a quiet channel has rare extremes, and a dead one two levels.
        even = len(classes) > 2 and 3 * sizes.min() > sizes.max()
        if any(coarse) or not (len(files) < 2 or even):
            return False
        asks = True
    if asks and len(files) > 1:
        raise _looks_like_labels(sheet, place)
    return True


def _may_be_class(value: float) -> bool:
    return value.is_integer() and -1 <= value <= MAX_CLASSES


def _are_classes(levels: Floats) -> bool:
    """Whole numbers that start low or lie far apart. A room's 22, 23 and 24 degrees do neither."""
    return all(map(_may_be_class, levels.tolist())) and bool(levels[0] < 10 or (np.diff(levels) >= 5).all())


def require_no_other_labels(sheet: Sheet, place: int) -> None:
    """For a file that is labelled by its path, and a column that is named or placed as labels are."""
    values = sheet.texts.get(place, sheet.numbers[:, place])
    classes = [value for value in np.unique(values).tolist() if str(value).strip() not in ("", "nan")]
    whole = all(isinstance(value, str) or value.is_integer() for value in classes)
    if whole and 1 < len(classes) <= min(MAX_CLASSES, len(values) / 4):
        raise _looks_like_labels(sheet, place)


def _looks_like_labels(sheet: Sheet, place: int) -> DataError:
    name = place + 1 if sheet.numbered else shlex.quote(sheet.names[place])
    return DataError(
        f"Column {name} of {sheet.source} looks like labels, which would overrule the files' names.",
        f"If it is, give --label-column {name}. If not, give --ignore {name}, or --channels to use it.",
    )
