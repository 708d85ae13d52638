"""A lesson, checked in full before a model or a board is changed by it."""

from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError, ModelError
from edge_rbf.frontend.front import Front
from edge_rbf.model.preparation import window_labels
from edge_rbf.model.projection import POINT_LIMIT, Projection
from edge_rbf.model.recalibration import require_safe
from edge_rbf.model.vebf_head import VebfHead
from edge_rbf.recordings.recording import Recording


@dataclass(frozen=True, eq=False)
class Lesson:
    recordings: list[Recording]
    new_labels: tuple[str, ...]
    recalibrate: bool
    #: The windows to learn, in float, and their indices into the known labels followed by the new ones.
    points: Floats
    labels: Ints
    #: How many more windows there were, beyond the model's range.
    saturated: int

    @property
    def pieces(self) -> list[tuple[Recording, str]]:
        """For a board: restart the front end for each, and learn every window as its label."""
        return [(run, run.label or "") for recording in self.recordings for run in recording.runs()]


def plan_lesson(
    head: VebfHead, front: Front, projection: Projection, recordings: list[Recording], recalibrate: bool
) -> Lesson:
    parts = [front.stream().feed(recording.frames) for recording in recordings]
    names, codes = np.unique(
        np.concatenate([window_labels(r, len(p)) for r, p in zip(recordings, parts, strict=True)]),
        return_inverse=True,
    )
    new_labels = tuple(name for name in names.tolist() if name not in head.labels)
    for label in new_labels:
        if twins := [known for known in head.labels if known.casefold() == label.casefold()]:
            raise DataError(
                f"{label!r} differs from the model's {twins[0]!r} only in case.",
                "Spell it the same, or rename it.",
            )
    head.require_room(new_labels)

    features = np.concatenate(parts)
    points = projection(features)
    usable = (np.abs(features).max(axis=1) < 32767) & (np.abs(points).max(axis=1) < POINT_LIMIT)
    for name in np.delete(names, codes[usable]).tolist():
        raise ModelError(
            f"Every window of {name!r} is far beyond the range that the model was trained for. Nothing was changed.",
            "Check the units and the sensor's gain, or train again.",
        )
    labels = np.array([(head.labels + new_labels).index(name) for name in names.tolist()])[codes]
    lesson = Lesson(recordings, new_labels, recalibrate, points[usable], labels[usable], int(np.sum(~usable)))
    if recalibrate:
        require_safe(head, lesson.points, lesson.labels)
    return lesson
