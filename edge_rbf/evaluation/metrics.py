"""How well a model does on labelled recordings."""

import logging
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints, Texts
from edge_rbf.backends import predict
from edge_rbf.errors import DataError
from edge_rbf.model.cutting import Recordings
from edge_rbf.model.decisions import DRIFT_ALARM, Decisions
from edge_rbf.model.model import Model
from edge_rbf.recordings.columns import listing

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Confusion:
    labels: tuple[str, ...]
    #: `[true, answered]`
    counts: Ints

    @classmethod
    def of(cls, truth: Texts, answers: Texts, known: tuple[str, ...]) -> "Confusion":
        names, codes = np.unique(np.concatenate([truth, answers]), return_inverse=True)
        labels = known + tuple(name for name in names.tolist() if name not in known)
        true, answered = np.array([labels.index(name) for name in names.tolist()])[codes].reshape(2, -1)
        counts = np.bincount(true * len(labels) + answered, minlength=len(labels) ** 2)
        return cls(labels, counts.reshape(len(labels), -1))

    @property
    def count(self) -> int:
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / self.count)

    def as_dict(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "accuracy": self.accuracy,
            "labels": self.labels,
            "confusion": self.counts.tolist(),
        }


@dataclass(frozen=True)
class Errors:
    """Of a regression model, in its target's units."""

    count: int
    rmse: float
    mae: float
    #: None if the true values are all the same.
    r2: float | None

    @classmethod
    def of(cls, truth: Floats, answers: Floats) -> "Errors":
        squared = float(np.mean((answers - truth) ** 2))
        r2 = 1 - squared / float(truth.var()) if np.ptp(truth) else None
        return cls(len(truth), squared**0.5, float(np.abs(answers - truth).mean()), r2)

    def __str__(self) -> str:
        return f"RMSE {self.rmse:.4g}, MAE {self.mae:.4g}" + (
            "" if self.r2 is None else f", R2 {self.r2:.3f}"
        )

    def as_dict(self) -> dict[str, Any]:
        return {"accuracy": None, **asdict(self)}


@dataclass(frozen=True, eq=False)
class Evaluation:
    confusion: Confusion
    #: The share of decisions that were unknown.
    rejected: float
    decisions: Decisions
    #: For a regression model, whose confusion says nothing.
    errors: Errors | None = None

    @property
    def count(self) -> int:
        return self.confusion.count

    @property
    def accuracy(self) -> float:
        """The share whose nearest class is right, whether or not they were unknown."""
        return self.confusion.accuracy

    @property
    def rejected_by_label(self) -> dict[str, float]:
        """For a model of one class, this is how often each kind of recording is flagged as an anomaly."""
        truth, unknown = self.decisions.truth, self.decisions.unknown
        return {name: float(unknown[truth == name].mean()) for name in np.unique(truth).tolist() if name}

    def as_dict(self) -> dict[str, Any]:
        if self.errors:
            return {"rejected": self.rejected, **self.errors.as_dict()}
        return {
            "rejected": self.rejected,
            **self.confusion.as_dict(),
            "rejected_by_label": self.rejected_by_label,
        }


def evaluate(model: Model, recordings: Recordings, on: str = "float", vote: int | None = None) -> Evaluation:
    """Windows that have no label are not counted."""
    decisions = predict(model, recordings, on, vote)
    labelled = decisions.truth != ""
    if not labelled.any():
        missing = f"values of {model.target}" if model.target else "labels"
        raise DataError(f"The recordings have no {missing} to score against.", "Add them, or use predict.")
    truth, unknown = decisions.truth[labelled], decisions.unknown[labelled]
    confusion = Confusion.of(truth, decisions.nearest[labelled], model.labels)
    if decisions.value is not None and decisions.true_value is not None:
        errors = Errors.of(decisions.true_value[labelled], decisions.value[labelled])
        return Evaluation(confusion, float(unknown.mean()), decisions, errors)
    if len(model.labels) > 1:  # A model of one class is there to flag the others.
        _warn_of_strangers(model, decisions, truth, unknown)
    return Evaluation(confusion, float(unknown.mean()), decisions)


def _warn_of_strangers(model: Model, decisions: Decisions, truth: Texts, unknown: Flags) -> None:
    known = np.isin(truth, [*model.labels, *np.unique(decisions.nearest)])
    if not known.all():
        log.warning(
            "The model was never taught %s, so those count as wrong.",
            listing(np.unique(truth[~known]).tolist()),
        )
    if known.any() and (share := unknown[known].mean()) > DRIFT_ALARM:
        log.warning(
            "%.0f%% of known classes came back unknown: the sensor has changed. %s.",
            100 * share,
            "Use teach --recalibrate" if model.learns else "Train again",
        )
