"""Mutual information, and ranking features by it."""

import numpy as np
from scipy.special import xlogy
from scipy.stats import rankdata

from edge_rbf.arrays import Flags, Floats, Ints


def rank_by_mrmr(
    rows: Floats, target: Ints, owners: Ints, varies: Flags, count: int
) -> tuple[Ints, Floats, Floats]:
    """The best groups of columns in order, the score that each won with, and every group's relevance."""
    levels, sizes = quantile_levels(rows.T), np.bincount(owners)
    relevance = np.bincount(owners, mutual_information(levels, target)) / sizes
    redundancy, left = np.zeros(len(sizes)), np.ones(len(sizes), dtype=bool)
    order, scores = np.zeros(count, dtype=np.int64), np.zeros(count)
    for place in range(count):
        score = relevance - redundancy / max(place, 1)
        candidates = np.flatnonzero(left & varies if (left & varies).any() else left)
        best = order[place] = candidates[score[candidates].argmax()]
        scores[place], left[best] = score[best], False
        if place + 1 < count:
            # A column repeats a group as much as it repeats the most similar column in it.
            shared = np.max([mutual_information(levels, one) for one in levels[owners == best]], axis=0)
            redundancy += np.bincount(owners, shared) / sizes
    return order, scores, relevance


def quantile_levels(series: Floats) -> Ints:
    """Each of [series, sample] cut into equally full bins, few enough for five samples to a pair of bins."""
    samples = series.shape[1]
    bins = int(np.clip(np.sqrt(samples / 5), 2, 16))
    return np.ascontiguousarray((rankdata(series, axis=1) - 0.5) * bins / samples, dtype=np.int64)


def mutual_information(levels: Ints, other: Ints) -> Floats:
    """In nats, between each of [series, sample] and one other series."""
    shape = len(levels), int(levels.max()) + 1, int(other.max()) + 1
    cells = levels * shape[2]
    cells += other
    cells += np.arange(shape[0])[:, None] * shape[1] * shape[2]
    joint = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape) / len(other)

    def entropy(shares: Floats) -> Floats:
        return np.asarray(-xlogy(shares, shares).reshape(len(shares), -1).sum(axis=1))

    return np.maximum(entropy(joint.sum(axis=2)) + entropy(joint[:1].sum(axis=1)) - entropy(joint), 0)
