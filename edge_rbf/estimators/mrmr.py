"""Feature selection by minimum redundancy and maximum relevance, or by each feature's own accuracy."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.validation import check_is_fitted

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.estimators.inputs import require_choice, require_number, training_rows
from edge_rbf.estimators.labels import Labels, extend_classes

FOLDS = 5


class MRMRSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keep the `k` best features, where a feature is a column or a named group of columns.

    Parameters
    ----------
    k : How many features to keep, or "all" to rank every one. By default half of them, and 32 at most.
    method : "mrmr" picks, again and again, the feature whose mutual information with y most exceeds its mean
        mutual information with those already picked. "accuracy" cross-validates each feature alone.
    feature_groups : A name for each column. Columns of one name, such as RMS on every channel, stay together.
    estimator : The classifier for "accuracy". By default Gaussian naive Bayes.

    Attributes
    ----------
    features_ : the group names in order of appearance, or the column indices.
    selected_, scores_ : the features kept, best first, and the score that each won its place with.
    relevance_ : for each of `features_`, its mutual information with y in nats, or its accuracy.
    """

    def __init__(
        self,
        k: int | str | None = None,
        *,
        method: str = "mrmr",
        feature_groups: ArrayLike | None = None,
        estimator: Any = None,
    ) -> None:
        self.k = k
        self.method = method
        self.feature_groups = feature_groups
        self.estimator = estimator

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` names each row's recording, so that "accuracy" never tests on one that it trained on."""
        require_choice("method", self.method, ("mrmr", "accuracy"))
        if self.k not in (None, "all"):
            require_number("k", self.k, whole=True)
        rows, targets = training_rows(self, X, y, reset=True, ensure_min_samples=2)
        self.features_, owners = self._group_columns(rows.shape[1])
        total = len(self.features_)
        count = total if self.k == "all" else min(total, int(self.k or min((total + 1) // 2, 32)))
        # A constant feature repeats nothing, so it would outscore a useful one that repeats a little.
        varies = np.bincount(owners, np.ptp(rows, axis=0) > 0) > 0
        if self.method == "mrmr":
            order = self._rank_by_mrmr(rows, targets, owners, varies, count)
        else:
            self.relevance_ = self._own_accuracies(rows, targets, owners, groups)
            order = np.lexsort((-self.relevance_, ~varies))[:count]
            self.scores_ = self.relevance_[order]
        self.selected_ = self.features_[order]
        self.support_ = np.isin(owners, order)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self, "support_")
        return self.support_

    def _group_columns(self, columns: int) -> tuple[Labels, Ints]:
        """The features, and the index of the one that each column belongs to."""
        names = np.arange(columns) if self.feature_groups is None else np.asarray(self.feature_groups)
        if names.shape != (columns,):
            raise DataError(
                f"feature_groups has {names.size} names, but X has {columns} columns.", "Name each."
            )
        places = {name: place for place, name in enumerate(dict.fromkeys(names.tolist()))}
        return np.array(list(places)), np.array([places[name] for name in names.tolist()])

    def _rank_by_mrmr(self, rows: Floats, y: Labels, owners: Ints, varies: Flags, count: int) -> Ints:
        levels = quantile_levels(rows.T)
        measured = y.dtype.kind == "f" and (y != np.round(y)).any()
        target = quantile_levels(y[None])[0] if measured else extend_classes(None, y)[1]
        sizes = np.bincount(owners)
        self.relevance_ = np.bincount(owners, mutual_information(levels, target)) / sizes
        redundancy, left = np.zeros(len(sizes)), np.ones(len(sizes), dtype=bool)
        order, self.scores_ = np.zeros(count, dtype=np.int64), np.zeros(count)
        for place in range(count):
            score = self.relevance_ - redundancy / max(place, 1)
            candidates = np.flatnonzero(left & varies if (left & varies).any() else left)
            best = order[place] = candidates[score[candidates].argmax()]
            self.scores_[place], left[best] = score[best], False
            if place + 1 < count:
                # A column repeats a group as much as it repeats the most similar column in it.
                shared = np.max([mutual_information(levels, one) for one in levels[owners == best]], axis=0)
                redundancy += np.bincount(owners, shared) / sizes
        return order

    def _own_accuracies(self, rows: Floats, y: Labels, owners: Ints, groups: ArrayLike | None) -> Floats:
        codes = extend_classes(None, y)[1]
        if groups is None:
            # Consecutive stretches of each class, since neighbouring windows are near copies.
            counts = np.bincount(codes)
            place = rankdata(codes, method="ordinal") - 1 - (np.cumsum(counts) - counts)[codes]
            groups = place * FOLDS // counts[codes]
        parts = min(FOLDS, len(np.unique(groups)))
        if parts < 2:
            raise DataError(
                "Ranking by accuracy needs two samples a class and two groups.", "Use method='mrmr'."
            )
        folds = list(GroupKFold(parts).split(rows, codes, groups))
        estimator = GaussianNB() if self.estimator is None else self.estimator
        with np.errstate(divide="ignore", invalid="ignore"):  # A feature may be constant within a fold.
            answers = (
                cross_val_predict(estimator, rows[:, owners == feature], codes, cv=folds)
                for feature in range(len(self.features_))
            )
            return np.array([(answer == codes).mean() for answer in answers])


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
