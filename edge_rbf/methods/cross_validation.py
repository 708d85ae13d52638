"""Dealing samples into folds, and choosing between settings by what the folds hold out."""

from collections.abc import Sequence

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.methods.discriminant import class_probabilities

#: For each fold, the samples to train on and those to test on.
Folds = Sequence[tuple[Ints, Ints]]
#: One fold's costs `[sample, unit]`, the units' labels, and the samples' true labels.
HeldOut = tuple[Floats, Ints, Ints]
MAX_FOLDS = 5
_CHAIN_DIMS, _CHAIN_TRIALS = 6, 400
_TEMPERATURE_ROWS = 1000  # a fold's: plenty to fit one number by


def deal(groups: Ints, labels: Ints, count: int = MAX_FOLDS) -> Ints:
    """Each sample's fold. Groups stay whole, and are dealt class by class to spread each class over the folds."""
    _, first, codes = np.unique(groups, return_index=True, return_inverse=True)
    return np.asarray(np.argsort(np.argsort(labels[first], kind="stable"))[codes] % count)


def blocks(labels: Ints, count: int = MAX_FOLDS) -> Ints:
    """Groups where there are none: consecutive stretches of each class, since neighbours may be near copies."""
    sizes = np.bincount(labels)
    place = np.argsort(np.argsort(labels, kind="stable")) - (np.cumsum(sizes) - sizes)[labels]
    return np.asarray(labels * count + place * count // sizes[labels])


def near_copies(rows: Floats, labels: Ints) -> bool:
    """Whether, in most columns, a class's successive rows are under half as far apart as any two of its rows."""
    classes = [rows[labels == label] for label in np.unique(labels)]
    steps = sum(np.square(np.diff(part, axis=0)).sum(axis=0) for part in classes)
    apart = sum(2 * len(part) * part.var(axis=0) for part in classes)
    return bool(np.mean(4 * steps < apart) > 0.5)


def in_chains(points: Floats) -> bool:
    """Whether whitened points are near copies, in whatever order they come.

    Overlapping windows form chains, in which a point's nearest neighbour has it among its own two nearest.
    Independent points are seldom so, unless they have few dimensions.
    """
    from scipy.spatial import KDTree

    if points.shape[1] < _CHAIN_DIMS:
        return False
    tree = KDTree(points, balanced_tree=False)
    step, nearest = tree.query(points[:: 1 + len(points) // _CHAIN_TRIALS], [2])
    third, _ = tree.query(points[nearest[:, 0]], [4])
    return bool(np.mean((step > 0) & (step < 0.999 * third)) > 0.8)


def folds_of(fold: Ints, forward: bool = False) -> Folds:
    """From each sample's fold. One of -1 is always trained on. `forward` trains only on earlier folds."""
    sides = [(fold < k if forward else fold != k, fold == k) for k in range(forward, fold.max() + 1)]
    return [(np.flatnonzero(a), np.flatnonzero(b)) for a, b in sides if a.sum() > 1 and b.any()]


def thinned(folds: Folds, rows: int) -> Folds:
    """With at most this many samples on each side, which bounds the time of a search."""
    random = np.random.default_rng(0)
    return [(random.permutation(train)[:rows], random.permutation(test)[:rows]) for train, test in folds]


def simplest_good(losses: Sequence[Floats], least_gain: float = 0) -> int:
    """The one-standard-error rule: the first candidate whose held-out loss, sample by sample, is that close
    to the least. A mean loss within `least_gain` of it is as good too."""
    behind = np.array(losses, np.float64)
    behind -= behind[behind.sum(axis=1).argmin()].copy()
    allowed = np.maximum(np.linalg.norm(behind, axis=1), least_gain * behind.shape[1])
    return int(np.argmax(behind.sum(axis=1) <= allowed))


def fit_temperature(held_out: Sequence[HeldOut], classes: int) -> float:
    """The softmax temperature with the best log loss on what the folds held out."""

    def loss(temperature: float) -> float:
        total = 0.0
        for costs, unit_labels, labels in held_out:
            step = 1 + len(labels) // _TEMPERATURE_ROWS
            chances = class_probabilities(costs[::step], unit_labels, classes, temperature)
            total -= step * np.log(chances[np.arange(len(chances)), labels[::step]] + 1e-3).sum()
        # With no held-out error at all, colder is always better; this keeps it from going to the limit.
        return total + abs(float(np.log2(temperature)))

    return float(min(2 ** np.arange(-2, 6.1, 0.5), key=loss))
