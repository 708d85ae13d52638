"""Whether it is safe to recalibrate some classes and not the others.

When a sensor drifts, every class moves. Those that are re-learned follow, and then take the samples of
those that were left where they were. No way of guessing where the others went prevents that reliably.
"""

import logging

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import ModelError
from edge_rbf.model.vebf_head import VebfHead
from edge_rbf.recordings.columns import listing

log = logging.getLogger(__name__)

_SMALL_MOVE = 1 / 3  # of the distance to the nearest class that is left out
_MOST_CLASSES = 5  # With this many re-learned, one that is not to hand does not hold them up.


def require_safe(head: VebfHead, points: Floats, labels: Ints) -> None:
    """Refuse, naming the classes that are still needed, unless the given ones have hardly moved."""
    shapes = head.discriminant
    given = np.intersect1d(labels, shapes.labels)
    left_out = ~np.isin(shapes.labels, given)
    if not left_out.any():
        return

    def has_moved(label: int) -> bool:
        white = points[labels == label] @ shapes.whitening
        own = shapes.white_centres[shapes.labels == label]
        # The mean of a few samples is off by chance too.
        move = ((own - white.mean(axis=0)) ** 2).sum(axis=1).min() - head.dims / len(white)
        gap = ((own[:, None] - shapes.white_centres[left_out]) ** 2).sum(axis=2).min()
        return bool(move > _SMALL_MOVE**2 * gap)

    if not any(map(has_moved, given)):
        return
    needed = [head.labels[label] for label in np.unique(shapes.labels[left_out])]
    if len(needed) == 1 and len(given) >= _MOST_CLASSES:
        log.warning("%s was not recalibrated. Do not trust answers about it until it has been.", needed[0])
        return
    raise ModelError(
        "The sensor has changed too much to recalibrate only some classes: the others would get worse. Still needed: "
        f"{listing(needed, len(needed))}.",
        "Add recordings of them, or --forget them. Nothing was changed.",
    )
