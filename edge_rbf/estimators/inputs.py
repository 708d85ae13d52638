"""Checks on an estimator's settings and rows."""

import itertools
import logging
import struct
from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.methods.outliers import wild_values

log = logging.getLogger(__name__)

#: Sums of squares of values below this stay finite.
LARGEST = 1e100


def require_number(name: str, value: object, *, zero: bool = False, whole: bool = False) -> None:
    """Refuse a setting unless it is a finite number above 0, or 0 itself where `zero` allows it."""
    number = float(value) if isinstance(value, Real) and (isinstance(value, Integral) or not whole) else -1
    if not (0 < number < np.inf or (zero and number == 0)):
        kind = f"{'a whole' if whole else 'a'} number {'of 0 or more' if zero else 'above 0'}"
        raise DataError(f"{name} must be {kind}, not {value!r}.")


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise DataError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def training_rows(
    estimator: Any, X: ArrayLike, y: ArrayLike, *, reset: bool, **rules: Any
) -> tuple[Floats, NDArray[Any]]:
    """scikit-learn's validation, skipped where it has nothing to do: it costs more than learning a row."""
    if not reset and isinstance(y, np.ndarray | list) and (rows := _clean_rows(estimator, X)) is not None:
        targets = np.asarray(y)
        kind = targets.dtype.kind
        if targets.shape == rows.shape[:1] and (kind in "biuU" or (kind == "f" and _in_range(targets))):
            return rows, targets
    checked, targets = validate_data(estimator, X, y, reset=reset, dtype=np.float64, **rules)
    return _bounded(checked), targets


def name_wild_rows(rows: list[int], name: str = "X") -> None:
    shown = ", ".join(f"{name}[{row}]" for row in rows[:5])
    log.warning("Wild values, far beyond all others, were set aside: %s.", shown)


def tamed(rows: Floats, classes: Ints | None = None, name: str | None = "X") -> Floats:
    """With each wild value replaced by the median of its class. With no `name`, nothing is logged."""
    wild = wild_values(rows, np.zeros(len(rows), np.int64) if classes is None else classes)
    if name and len(wild.rows):
        name_wild_rows(np.unique(wild.rows).tolist(), name)
    return wild.replaced(rows)


def query_rows(estimator: Any, X: ArrayLike) -> Floats:
    """Rows for a fitted estimator to answer."""
    if (rows := _clean_rows(estimator, X)) is not None and estimator.__sklearn_is_fitted__():
        return rows
    check_is_fitted(estimator)
    return _bounded(validate_data(estimator, X, reset=False, dtype=np.float64))


def _clean_rows(estimator: Any, X: Any) -> Floats | None:
    """An array, list or data frame of numbers that scikit-learn would accept in silence. Otherwise None."""
    names = getattr(estimator, "feature_names_in_", None)
    if hasattr(X, "columns"):
        usual = names is not None and list(X.columns) == names.tolist()
    else:
        usual = names is None and type(X) in (np.ndarray, list)
    if not usual:
        return None
    rows = X.to_numpy() if hasattr(X, "to_numpy") else _as_array(X)
    if rows.dtype.kind not in "biuf" or rows.shape[1:] != (getattr(estimator, "n_features_in_", None),):
        return None
    floats: Floats = rows.astype(np.float64, copy=False)
    return floats if len(floats) and _in_range(floats) else None


def _as_array(X: Any) -> NDArray[Any]:
    """`struct` packs lists of numbers three times as fast as NumPy, which would take most of a prediction's time."""
    if type(X) is list and X and type(X[0]) in (list, tuple):
        with suppress(struct.error, TypeError):
            packed = bytearray().join(itertools.starmap(struct.Struct(f"{len(X[0])}d").pack, X))
            return np.frombuffer(packed).reshape(len(X), len(X[0]))
    return np.asarray(X)


def _in_range(values: NDArray[Any]) -> bool:
    flat = values.ravel(order="K")
    return float(np.vdot(flat, flat)) < LARGEST**2  # False for NaN too.


def _bounded(rows: Floats) -> Floats:
    if not _in_range(rows):
        raise DataError(
            f"X holds values near {LARGEST:g} or beyond, too large to use.", "Rescale or remove them."
        )
    return rows
