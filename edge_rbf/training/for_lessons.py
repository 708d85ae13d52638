"""What `train` notes for the lessons to come: how healthy channels read, the quiet class, and a new one's widths."""

from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.model.channel_limits import ChannelLimits, measured, takes_of
from edge_rbf.model.head import Head
from edge_rbf.model.model import Model
from edge_rbf.model.vebf_head import VebfHead
from edge_rbf.training.dataset import Dataset

_MOST_POINTS = 300  # of a fold: enough for a median


def spreads_of(head: Head, points: Floats, winners: Ints) -> Floats:
    """Of held-out points, for a new class's widths."""
    some = slice(None, None, 1 + len(points) // _MOST_POINTS)
    return head.spreads(points[some], winners[some]) if isinstance(head, VebfHead) else np.empty((0, 2))


def ready_for_lessons(model: Model, data: Dataset, features: Floats, spreads: list[Floats]) -> Model:
    if not model.learns:
        return model
    by_class, head = [features[data.labels == label] for label in range(len(data.names))], model.learner()
    head = head.with_widths(np.concatenate([np.empty((0, 2)), *spreads]))
    takes = measured([take for recording in data.recordings for take in takes_of(recording)])
    if model.strength:
        levels = model.levels(features)
        quiet = int(np.argmin([np.median(model.levels(part)) for part in by_class]))
        others = levels[data.labels != quiet]
        head = head.with_quiet_class(quiet, round(others.sum() / max(len(others), 1)))
    return replace(
        model, head=head, limits=ChannelLimits.fit(model.front, data.traits.muscle, takes, by_class)
    )
