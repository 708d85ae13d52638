"""The scales of columns: of a batch, and for a learner that starts from nothing and may be given one row at a time."""

from collections.abc import Iterator

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.methods.neurons import Neurons

_FAR_SPANS = 4  # A row further out than this calls for a review of the units.
_GROWTH = 64  # One row widens the span by no more than this, which the rows before it outweigh.


def deviations(X: Floats) -> Floats:
    """Each column's standard deviation; 1 for a constant one, so as not to magnify its rounding noise."""
    spread = X.std(axis=0)
    return np.where(spread > 1e-12 * np.abs(X[0]), spread, 1.0)


class RunningScale:
    """Keeps each column's spread within a neuron near 1, and restates the neurons when the units change.

    Units are reviewed when the number of rows doubles, and when a row lies far outside all before it.
    Neither depends on how the rows are split into batches.
    """

    def __init__(self, first_rows: Floats) -> None:
        self.origin = np.quantile(first_rows, 0.5, axis=0, method="lower")
        self.scale = np.ones(first_rows.shape[1])
        #: How far from the origin the rows have been, wild ones aside.
        self.span = np.quantile(np.abs(first_rows - self.origin), 0.75, axis=0, method="lower")
        self.rows = 0
        self.next_review = 1

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.origin) * self.scale

    def pieces(self, rows: Floats, neurons: Neurons) -> Iterator[tuple[slice, Floats]]:
        """The rows as points, in pieces. Each must be learned before the next is asked for."""
        start = 0
        while start < len(rows):
            offsets = rows[start : start + min(max(self.next_review - self.rows, 1), 2048)] - self.origin
            outside = (np.abs(offsets) > _FAR_SPANS * self.span).any(axis=1)
            count = int(outside.argmax()) if outside.any() else len(offsets)
            if not count or self.rows >= self.next_review:
                self._review(offsets[0], neurons)
                count = 1
            yield slice(start, start + count), offsets[:count] * self.scale
            start += count
            self.rows += count

    def _review(self, offset: Floats, neurons: Neurons) -> None:
        self.span = np.clip(np.abs(offset), self.span, np.where(self.span > 0, _GROWTH * self.span, np.inf))
        self.next_review = 2 ** (self.rows.bit_length())
        weight = neurons.weights[0] + 1
        # The span stands in for the spread until there is one to measure.
        unit = np.hypot(
            np.sqrt(np.diagonal(neurons.scatters[0]) / weight) / self.scale, self.span / (2 * weight)
        )
        scale = 1 / np.where(unit > 0, unit, 1)
        change = scale / self.scale
        neurons.centres *= change
        neurons.scatters *= np.outer(change, change)
        self.scale = scale
