"""The accuracy to expect of a training, by cross-validation, beside LDA's on the same folds."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.methods.scores import Confusion, Errors, interval
from edge_rbf.progress_bar import tracked
from edge_rbf.training.trainer import Trainer

_WIDEST_SHRUNK = 512  # Shrinkage needs a columns x columns matrix, which a very wide table cannot afford.


@dataclass(frozen=True, eq=False)
class Estimate:
    held_out: str
    #: None if nothing could be held out, or if there are no classes to confuse.
    confusion: Confusion | None
    lda_accuracy: float | None
    #: For regression.
    errors: Errors | None = None
    #: Where the accuracy lies on more data of the kind that was held out, 19 times in 20.
    interval: tuple[float, float] | None = None

    def as_dict(self) -> dict[str, Any]:
        score = self.confusion or self.errors
        found = score.as_dict() if score else {"accuracy": None}
        return {
            **found,
            "interval": self.interval,
            "lda_accuracy": self.lda_accuracy,
            "held_out": self.held_out,
        }


def estimate(trainer: Trainer) -> Estimate:
    """Features and settings are chosen afresh inside each fold, so what is held out chooses nothing."""
    data, folds = trainer.data, trainer.split.folds
    if not folds or (len(data.names) < 2 and not data.target):
        return Estimate(trainer.split.held_out, None, None)
    answers, rivals = [], []
    for train, test in tracked(folds, "Cross-validating"):
        inner = trainer.narrowed(train)
        recipe = inner.recipe(trainer.split.inside(train))
        answers.append(data.answers(*inner.held_out(recipe, train, test)))
        features = inner.data.feature_sets[recipe.settings.feature_set]
        rivals.append(lda(features[train], data.labels[train], features[test]))
    tested = np.concatenate([test for _, test in folds])
    if data.target:
        errors = Errors.of(data.target.values[tested], np.concatenate(answers))
        return Estimate(trainer.split.held_out, None, None, errors)
    truth, names = data.labels[tested], np.array(data.names)
    confusion = Confusion.of(names[truth], names[np.concatenate(answers)], data.names)
    scored = [rival for rival in rivals if rival is not None]
    rival_accuracy = float(np.mean(np.concatenate(scored) == truth)) if len(scored) == len(folds) else None
    bounds = interval(np.concatenate(answers) == truth, trainer.split.groups[tested])
    return Estimate(trainer.split.held_out, confusion, rival_accuracy, interval=bounds)


def score(trainer: Trainer) -> float:
    """A quick figure to rank settings by: accuracy, or R2 for a number. 0 if nothing can be held out."""
    data, folds = trainer.data, trainer.split.folds
    if not folds:
        return 0
    recipe, tested = trainer.chosen, np.concatenate([test for _, test in folds])
    answers = np.concatenate([data.answers(*trainer.held_out(recipe, train, test)) for train, test in folds])
    if data.target:
        return Errors.of(data.target.values[tested], answers).r2 or 0
    return float(np.mean(answers == data.labels[tested]))


def lda(features: Floats, labels: Ints, queries: Floats) -> Ints | None:
    """scikit-learn's shrinkage LDA. None where it has too few samples or classes to be fitted."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    if not 1 < len(np.unique(labels)) < len(labels):
        return None
    shrunk = {"solver": "lsqr", "shrinkage": "auto"} if features.shape[1] <= _WIDEST_SHRUNK else {}
    with warnings.catch_warnings(action="ignore"):  # about classes of one sample
        answers: Ints = LinearDiscriminantAnalysis(**shrunk).fit(features, labels).predict(queries)
    return answers
