"""Columns that hold the answer, though no name says so: a class's number, or a lab's result for the sample."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError
from edge_rbf.limits import MAX_CLASSES
from edge_rbf.recordings.sheet import SAMPLE_ROWS, Sheet

#: In fewer frames a slow sensor may well stand still.
_ENOUGH_ROWS = 16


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
    """Whether the first or last column of files with no header looks like labels: a few small whole numbers."""
    sheet, place, signal, _ = columns[0]
    at_the_edge = sheet.numbered and len(signal) > 1 and place in (signal[0], signal[-1])
    if not at_the_edge or not all(isinstance(column.labels, str) for column in columns):
        return False
    kinds: dict[str, set[float]] = {}
    for column in columns:
        values = column.values
        if (
            not (values[0].is_integer() and values.min() >= -1 and values.max() <= MAX_CLASSES)
            or (values % 1).any()
        ):
            return False
        kinds.setdefault(str(column.labels), set()).update(np.unique(values).tolist())
    classes, rows = set().union(*kinds.values()), sum(len(column.values) for column in columns)
    if len(classes) < 2 or min(classes) > 1 or rows < max(_ENOUGH_ROWS, 4 * len(classes)):
        return False
    sample = sheet.numbers[:SAMPLE_ROWS, columns[0].others]
    changes = sum(np.count_nonzero(np.diff(column.values)) for column in columns)
    distinct = [len(np.unique(other)) for other in sample.T]
    lively = np.median(np.mean(sample[1:] != sample[:-1], axis=0)) > 0.5 and np.median(distinct) > min(
        len(classes), 7
    )
    in_runs = changes < rows / 20 and lively
    if in_runs and len(kinds) > 1 and (len(classes) > 2 or any(kind != classes for kind in kinds.values())):
        if not changes:
            return True
        raise _looks_like_labels(sheet, place)
    # The rows of a table come in any order.
    finer = min(distinct) > 2 * len(classes)
    return bool(in_runs or (len(kinds) == 1 and finer))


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
