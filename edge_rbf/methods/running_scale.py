"""The scales of columns: of a batch, and for a learner that starts from nothing and may be given one row at a time."""

from collections.abc import Iterator

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.methods.neurons import Neurons

_FAR_SPANS = 4  # A row further out than this calls for a review of the units.
#: A row further out than this is wild, unless its class is new or keeps coming there.
_WILD_SPANS = 32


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
        #: For the classes whose latest rows were wild: how many in a row.
        self.streaks: dict[int, int] = {}

    def __call__(self, rows: Floats) -> Floats:
        return (rows - self.origin) * self.scale

    def pieces(self, rows: Floats, labels: Ints, neurons: Neurons) -> Iterator[tuple[slice, Floats | None]]:
        """The rows as points, in pieces, or None for a wild one. Each must be learned before the next is asked for."""
        start = 0
        while start < len(rows):
            offsets = rows[start : start + min(max(self.next_review - self.rows, 1), 2048)] - self.origin
            outside = (np.abs(offsets) > _FAR_SPANS * self.span).any(axis=1)
            count = int(outside.argmax()) if outside.any() else len(offsets)
            if not count and self._is_wild(offsets[0], int(labels[start]), neurons):
                yield slice(start, start + 1), None
                start += 1
                continue
            if not count or self.rows >= self.next_review:
                self._review(offsets[0], neurons)
                count = 1
            if self.streaks:
                self.streaks = {
                    k: n for k, n in self.streaks.items() if k not in labels[start : start + count]
                }
            yield slice(start, start + count), offsets[:count] * self.scale
            start += count
            self.rows += count

    def _is_wild(self, offset: Floats, label: int, neurons: Neurons) -> bool:
        """Each wild row in a row lets the next lie as many times further out, so a class that has moved is followed."""
        streak = self.streaks.get(label, 0)
        far = (np.abs(offset) > self.span * float(_WILD_SPANS) ** (1 + streak)) & (self.span > 0)
        if wild := bool(far.any() and label in neurons.labels[: neurons.used]):
            self.streaks[label] = streak + 1
        return wild

    def _review(self, offset: Floats, neurons: Neurons) -> None:
        self.span = np.clip(
            np.abs(offset), self.span, np.where(self.span > 0, _WILD_SPANS * self.span, np.inf)
        )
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
