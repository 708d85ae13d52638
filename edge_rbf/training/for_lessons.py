"""What `train` notes for the lessons to come: how healthy channels read, the quiet class, and a new one's width."""

from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.model.channel_limits import ChannelLimits, measured, takes_of
from edge_rbf.model.model import Model
from edge_rbf.training.dataset import Dataset


def ready_for_lessons(model: Model, data: Dataset, features: Floats, novelties: Floats) -> Model:
    """`novelties` are those of held-out windows."""
    if not model.learns:
        return model
    by_class, head = [features[data.labels == label] for label in range(len(data.names))], model.learner()
    head = head.with_width(novelties)
    takes = measured([take for recording in data.recordings for take in takes_of(recording)])
    if model.strength:
        levels = model.levels(features)
        quiet = int(np.argmin([np.median(model.levels(part)) for part in by_class]))
        others = levels[data.labels != quiet]
        head = head.with_quiet_class(quiet, round(others.sum() / max(len(others), 1)))
    return replace(
        model, head=head, limits=ChannelLimits.fit(model.front, data.traits.muscle, takes, by_class)
    )
