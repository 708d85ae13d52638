"""What every lesson must pass before it is kept, on the host and on a board."""

import logging

import numpy as np

from edge_rbf.errors import DataError, ModelError
from edge_rbf.model.model import Model
from edge_rbf.recordings.columns import listing
from edge_rbf.runner.lesson import Lesson

log = logging.getLogger(__name__)

_SMALL_MOVE = 1 / 3  # of the distance to the nearest class that is left out
_MOST_CLASSES = 5  # With this many re-learned, one that is not to hand does not hold them up.


def check_lesson(lesson: Lesson, after: Model) -> None:
    """`after` is the model as it would be with the lesson kept."""
    for label in list(lesson.learned):
        require_learned(lesson, label)
    if lesson.learned and lesson.still_needed:
        _require_small_moves(lesson, after)


def require_learned(lesson: Lesson, label: str) -> None:
    if lesson.learned[label]:
        return
    if lesson.refused[label]:
        raise ModelError(
            f"Every window of {label!r} is far beyond the range that the model was trained for. Nothing was changed.",
            "Check the units and the sensor's gain, or train again.",
        )
    raise DataError(f"The lesson of {label!r} had no whole window, so nothing was learned.")


def _require_small_moves(lesson: Lesson, after: Model) -> None:
    """When a sensor drifts, every class moves. Those that are re-learned follow, and then take the samples of
    those that were left where they were. No way of guessing where the others went prevents that reliably."""
    old, new, needed = lesson.before.learner().discriminant, after.learner().neurons(), lesson.still_needed
    left_out = np.isin(old.labels, [lesson.labels.index(name) for name in needed])
    given = np.unique(old.labels[~left_out])

    def has_moved(label: int) -> bool:
        counts = new.counts * (new.labels == label)
        mean, own = (
            counts @ new.centres / counts.sum() @ old.whitening,
            old.white_centres[old.labels == label],
        )
        # The mean of a few samples is off by chance too.
        move = ((own - mean) ** 2).sum(axis=1).min() - len(mean) / counts.sum()
        return bool(
            move > _SMALL_MOVE**2 * ((own[:, None] - old.white_centres[left_out]) ** 2).sum(axis=2).min()
        )

    if not any(map(has_moved, given)):
        return
    if len(needed) > 1 or len(given) < _MOST_CLASSES:
        raise ModelError(
            "The sensor has changed too much to recalibrate only some classes: the others would get worse. "
            f"Still needed: {listing(needed, len(needed))}. Nothing was changed.",
            "Add recordings of them, or --forget them.",
        )
    log.warning("%s was not recalibrated. Do not trust answers about it until it has been.", needed[0])
