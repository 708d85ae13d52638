"""The report's section on a muscle sensor: what its streams worked out, on the integer path."""

from dataclasses import dataclass

import numpy as np

from edge_rbf.evaluation.control import Control, control
from edge_rbf.methods.scores import Confusion
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings
from edge_rbf.runner.backends import predict


@dataclass(frozen=True)
class InUse:
    scores: Confusion
    control: Control | None
    #: For each true label: the share of its decisions that act on it, the share that act otherwise, and its speed.
    actions: list[tuple[str, float, float, float | None]]
    #: For each set of channels that was ever bad, the share of decisions.
    faults: list[tuple[str, float]]
    #: For each way in which the band was taken to sit, commonest first: electrodes, mirrored, and the share.
    turns: list[tuple[float, bool, float]]

    @classmethod
    def of(cls, model: Model, recordings: Recordings) -> "InUse | None":
        if not model.action:
            return None
        found = predict(model, recordings, "int")
        assert found.action is not None and found.speed is not None
        actions, labelled = [], found.truth != ""
        for label in (label for label in model.labels if label in found.truth):
            action, speed = found.action[found.truth == label], found.speed[found.truth == label]
            right = action == label
            usual = float(np.median(speed[right])) if right.any() else None
            actions.append((label, float(right.mean()), float(np.mean(~right & (action != ""))), usual))
        faults, turns = [], []
        if found.faults is not None:
            names, counts = np.unique(found.faults[found.faults != ""], return_counts=True)
            faults = [(str(names[i]), counts[i] / len(found)) for i in np.argsort(-counts)]
        if found.turn is not None and found.mirrored is not None:
            ways, counts = np.unique(
                np.column_stack([found.turn, found.mirrored]), axis=0, return_counts=True
            )
            turns = [(ways[i, 0], bool(ways[i, 1]), counts[i] / len(found)) for i in np.argsort(-counts)]
        scores = Confusion.of(
            found.truth[labelled], found.nearest[labelled], model.labels, found.unknown[labelled]
        )
        return cls(
            scores,
            control(found, model.action.rest, model.front.hop / (model.rate or 1)),
            actions,
            faults,
            turns,
        )
