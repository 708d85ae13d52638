"""Signed logs for columns of a wide range."""

import numpy as np

from edge_rbf.arrays import Flags, Floats


def knees(values: Floats) -> Floats:
    """For each column, the power of two below which its signed log turns into a straight line."""
    return np.array([2.0 ** np.floor(np.log2(np.quantile(size, 0.05) / 16)) for size in _sizes(values)])


def wide_columns(values: Floats) -> Flags:
    """Columns whose sizes span a factor of ten and have a long upper tail, which a log straightens."""
    wide = np.zeros(values.shape[1], dtype=bool)
    for column, size in enumerate(_sizes(values)):
        low, middle, high = np.quantile(size, [0.05, 0.5, 0.99])
        crosses_zero = 0.1 < np.mean(values[:, column] < 0) < 0.9
        # Noise around zero has sizes down to nothing, and at its tail four times the median.
        wide[column] = high > 10 * low and high > (20 if crosses_zero else 3) * middle
    # When most columns of a sensor array are wide, the others merely had a quiet day.
    if wide.mean() > 0.5:
        wide |= (values > 0).all(axis=0) | (values < 0).all(axis=0)
    return wide


def signed_log(values: Floats, knee: Floats) -> Floats:
    """In octaves above the knee."""
    return np.copysign(np.log2(1 + np.abs(values) / knee), values)


def _sizes(values: Floats) -> list[Floats]:
    """Each column's magnitudes without the zeros, from at most some 20,000 rows."""
    columns = np.abs(values[:: 1 + len(values) // 20_000]).T
    return [column[column > 0] if column.any() else np.ones(1) for column in columns]
