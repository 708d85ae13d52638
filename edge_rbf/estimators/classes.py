"""The class list of a classifier that may meet a new label at any time."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets

from edge_rbf.arrays import Ints
from edge_rbf.errors import DataError

Labels = NDArray[Any]


def extend_classes(
    known: Labels | None, y: ArrayLike, declared: ArrayLike | None = None
) -> tuple[Labels, Ints, Ints | None]:
    """Add the labels in `y` and `declared` to the sorted classes `known`.

    Returns the sorted classes, the index of each `y` among them, and the new index of each formerly known
    class. The last is None when none of them moved, which is also so when new classes only came at the end.
    """
    y = np.asarray(y)
    declared = y[:0] if declared is None else np.asarray(declared)
    if known is not None:
        codes = _find(known, y)
        if codes is not None and (not len(declared) or _find(known, declared) is not None):
            return known, codes, None

    check_classification_targets(y)
    parts = [part for part in (known, y, declared) if part is not None and len(part)]
    if len({isinstance(part[0], str) for part in parts}) > 1:
        raise DataError("Some labels are text and others are numbers.", "Use one kind for every class.")
    classes = np.unique(np.concatenate(parts))
    moved = None if known is None else classes.searchsorted(known)
    if moved is not None and moved[-1] == len(moved) - 1:
        moved = None
    return classes, classes.searchsorted(y), moved


def _find(classes: Labels, labels: Labels) -> Ints | None:
    """The index of each label, or None if any of them is new."""
    with suppress(TypeError):  # text against numbers
        codes = classes.searchsorted(labels)
        if not np.count_nonzero(classes.take(codes, mode="clip") != labels):
            return codes
    return None
