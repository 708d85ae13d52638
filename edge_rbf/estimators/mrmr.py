"""Feature selection by minimum redundancy and maximum relevance, or by each feature's own accuracy."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.validation import check_is_fitted

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.estimators.classes import Labels, extend_classes
from edge_rbf.estimators.inputs import require_choice, require_number, training_rows
from edge_rbf.methods.cross_validation import blocks, deal, folds_of
from edge_rbf.methods.information import quantile_levels, rank_by_mrmr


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
            measured = targets.dtype.kind == "f" and (targets != np.round(targets)).any()
            target = quantile_levels(targets[None])[0] if measured else extend_classes(None, targets)[1]
            order, self.scores_, self.relevance_ = rank_by_mrmr(rows, target, owners, varies, count)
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

    def _own_accuracies(self, rows: Floats, y: Labels, owners: Ints, groups: ArrayLike | None) -> Floats:
        codes = extend_classes(None, y)[1]
        folds = folds_of(deal(blocks(codes) if groups is None else np.asarray(groups), codes))
        if sum(len(test) for _, test in folds) < len(codes):
            raise DataError(
                "Ranking by accuracy needs two samples a class and two groups.", "Use method='mrmr'."
            )
        estimator = GaussianNB() if self.estimator is None else self.estimator
        with np.errstate(divide="ignore", invalid="ignore"):  # A feature may be constant within a fold.
            answers = (
                cross_val_predict(estimator, rows[:, owners == feature], codes, cv=folds)
                for feature in range(len(self.features_))
            )
            return np.array([(answer == codes).mean() for answer in answers])
