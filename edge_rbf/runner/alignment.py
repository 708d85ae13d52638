"""Finding how a band sits from one gesture whose label is known. The runtime's erbf_align is the lowering."""

from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Ints
from edge_rbf.errors import DataError
from edge_rbf.export import integer
from edge_rbf.export.integer_vebf import distance
from edge_rbf.model import ring
from edge_rbf.model.following import FOLLOWING
from edge_rbf.model.model import Model
from edge_rbf.runner.lesson import Lesson


def best_turn(model: Model, features: Ints, label: int) -> int:
    """The turn that brings one gesture's features nearest to its class."""
    head, turns = model.learner(), range(ring.turn_count(len(model.channels)))
    points = np.concatenate([integer.points(model, features[None], turn) for turn in turns])
    distances = distance(points[:, None], head.centres[head.unit_labels == label]).min(axis=1)
    upright, mirrored = np.split(distances, 2)
    return int(np.argmin([*upright, *(2 * mirrored + FOLLOWING.mirror_handicap)]))


def aligned(lesson: Lesson, gesture: str) -> Model:
    """The model with the turn that this lesson shows. Its classes stay as they are, which scores better."""
    model = lesson.before
    fed = [
        model.features(np.concatenate(frames))
        for label, frames in lesson.takes
        if label == gesture and frames
    ]
    shown = [*fed, *(features for label, features in lesson.sensed if label == gesture)]
    if not sum(map(len, shown)):
        raise DataError(f"The lesson of {gesture!r} had no whole window, so nothing was learned.")
    typical = np.round(np.median(np.vstack(shown), axis=0)).astype(
        np.int64
    )  # A take may begin or end at rest.
    return replace(
        model, head=model.learner().with_turn(best_turn(model, typical, model.labels.index(gesture)))
    )
