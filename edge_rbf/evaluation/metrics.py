"""How well a model does on labelled recordings."""

import logging
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from edge_rbf.arrays import Flags, Floats, Texts
from edge_rbf.errors import DataError
from edge_rbf.evaluation.control import Control, control
from edge_rbf.methods.scores import Confusion, Errors
from edge_rbf.model.decisions import BLOCK, DRIFT_ALARM, Decisions
from edge_rbf.model.electrodes import spare_channels
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings, listed
from edge_rbf.recordings.columns import listing
from edge_rbf.runner.backends import predict
from edge_rbf.runner.wearing import without_channels

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evaluation:
    confusion: Confusion
    #: The share of decisions that were unknown.
    rejected: float
    decisions: Decisions
    #: For a regression model, whose confusion says nothing.
    errors: Errors | None = None
    #: Of `action`, if the label changes within a recording.
    control: Control | None = None

    @property
    def count(self) -> int:
        return self.confusion.count

    @property
    def delivered(self) -> float:
        """The share whose `label` is right."""
        return self.confusion.delivered

    @property
    def wrong(self) -> float:
        """The share whose `label` is another class. With `delivered` and `rejected` it makes 1."""
        return self.confusion.wrong

    @property
    def accuracy(self) -> float:
        """The share whose nearest class is right, whether or not they were unknown."""
        return self.confusion.accuracy

    @property
    def rejected_by_label(self) -> dict[str, float]:
        """For a model of one class, this is how often each kind of recording is flagged as an anomaly."""
        truth, unknown = self.decisions.truth, self.decisions.unknown
        return {name: float(unknown[truth == name].mean()) for name in np.unique(truth).tolist() if name}

    @property
    def amounts(self) -> dict[str, float | None]:
        said, true = self.decisions.amount, self.decisions.true_amount
        return {} if said is None or true is None else amount_scores(said, true)

    def as_dict(self) -> dict[str, Any]:
        if self.errors:
            return {"rejected": self.rejected, **self.errors.as_dict()}
        return {
            "delivered": self.delivered,
            "wrong": self.wrong,
            "rejected": self.rejected,
            **self.confusion.as_dict(),
            "confusion_with_unknown": self.confusion.by_label.tolist(),
            "rejected_by_label": self.rejected_by_label,
            **(asdict(self.control) if self.control else {}),
            **self.amounts,
        }


def amount_scores(said: Floats, true: Floats) -> dict[str, float | None]:
    """Of the decisions whose amount is known: the share that gave one, and the median of abs(said / true - 1)."""
    if not (true > 0).any():
        return {}
    errors = np.abs(said[true > 0] / true[true > 0] - 1)
    given = ~np.isnan(errors)
    error = float(np.median(errors[given])) if given.any() else None
    return {"amount_given": float(given.mean()), "amount_error": error}


def evaluate(
    model: Model, recordings: Recordings, on: str = "float", vote: int | None = None, frozen: bool = False
) -> Evaluation:
    """Windows that have no label are not counted."""
    recordings = listed(recordings)
    if model.front.follows:  # An odour's file also holds clean air, which is not that odour.
        recordings = [
            replace(part, start=0) for part in model.prepare(recordings)
        ]  # Each has its own baseline.
    decisions = predict(model, recordings, on, vote, frozen)
    labelled = decisions.truth != ""
    if not labelled.any():
        missing = f"values of {model.target}" if model.target else "labels"
        raise DataError(f"The recordings have no {missing} to score against.", "Add them, or use predict.")
    truth, unknown = decisions.truth[labelled], decisions.unknown[labelled]
    confusion = Confusion.of(truth, decisions.nearest[labelled], model.labels, unknown)
    if decisions.value is not None and decisions.true_value is not None:
        errors = Errors.of(decisions.true_value[labelled], decisions.value[labelled])
        return Evaluation(confusion, float(unknown.mean()), decisions, errors)
    if len(model.labels) > 1:  # A model of one class is there to flag the others.
        _warn_of_strangers(model, recordings, decisions, truth, unknown)
    acted = (
        control(decisions, model.action.rest, model.front.hop / (model.rate or 1)) if model.action else None
    )
    return Evaluation(confusion, float(unknown.mean()), decisions, control=acted)


def _warn_of_strangers(
    model: Model, recordings: Recordings, decisions: Decisions, truth: Texts, unknown: Flags
) -> None:
    known = np.isin(truth, [*model.labels, *np.unique(decisions.nearest)])
    if not known.all():
        log.warning(
            "The model was never taught %s, so those count as wrong.",
            listing(np.unique(truth[~known]).tolist()),
        )
    if decisions.faults is not None:  # Those have been told of, and call for no recalibration.
        known &= decisions.faults[decisions.truth != ""] == ""
    if known.any() and (share := unknown[known].mean()) > DRIFT_ALARM:
        if channel := _channel_to_blame(model, recordings):
            log.warning(
                "%.0f%% of known classes came back unknown, and most would not without %s. Check that electrode.",
                *(100 * share, channel),
            )
            return
        log.warning(
            "%.0f%% of known classes came back unknown: the sensor has changed. %s.",
            100 * share,
            "Use teach --recalibrate" if model.learns else "Train again",
        )


def _channel_to_blame(model: Model, recordings: Recordings) -> str | None:
    """One that explains most of the unknowns. Hum or noise can be too faint to be named, and still do that."""
    if not model.electrodes or not spare_channels(len(model.channels)):
        return None
    features = np.concatenate([model.features(r.frames) for r in model.prepare(recordings)])
    features = features[:: 1 + len(features) // BLOCK]
    left = [
        model.decide(without_channels(model, features, [channel], model.turn)).unknown.mean()
        for channel in range(len(model.channels))
    ]
    best, second = np.argsort(left)[:2]
    return model.channels[best] if left[best] < left[second] / 2 else None
