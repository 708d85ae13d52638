"""Labels that are cues. A person reacts late, or a logger marks late, so the muscle's edges are not the labels'."""

import logging
from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Flags
from edge_rbf.methods.lda import ClassScatter, FeatureSet
from edge_rbf.training.dataset import Dataset

log = logging.getLogger(__name__)

_EDGE_SECONDS = 2  # how far from a change of label the muscle's may be, but at most a third of the stretch
_SHRINKAGE = 0.05


def without_transitions(data: Dataset) -> Dataset:
    """Without the windows beside each change of label that belong to the other side, or to the way between.

    The middles of the stretches say what each class looks like. A recording with one label stays whole.
    """
    if not data.traits.muscle or data.target or len(data.names) < 2:
        return data
    front, features = data.fronts[0], data.feature_sets[0]
    last_start = {r.source: r.start for r in data.recordings}
    edges = []  # The rows of each, from the change inward.
    stretches = np.split(np.arange(len(features)), np.flatnonzero(np.diff(data.origin)) + 1)
    for rows in stretches:
        stretch = data.recordings[data.origin[rows[0]]]
        reach = min(round(_EDGE_SECONDS * (data.rate or 0) / front.hop), len(rows) // 3)
        edges += [rows[:reach]] * (stretch.start > 0)
        edges += [rows[::-1][:reach]] * (stretch.start < last_start[stretch.source])
    if not edges or not np.ptp(features, axis=0).any():
        return data

    middles = np.setdiff1d(np.arange(len(features)), np.concatenate(edges))
    points = ClassScatter(FeatureSet(features), data.labels, middles).axes(len(data.names) - 1, _SHRINKAGE)(
        features
    )
    centres = np.array(
        [points[middles[data.labels[middles] == i]].mean(axis=0) for i in range(len(data.names))]
    )
    agrees = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1) == data.labels
    kept = np.ones(len(features), bool)
    for rows in edges:
        if late := _change_point(agrees[rows]):
            kept[rows[: late + front.window // front.hop // 2]] = False
    if kept.all():
        return data
    log.info("Left out %d of %d windows, where the muscle lagged or led its label.", np.sum(~kept), len(kept))
    return replace(
        data,
        feature_sets=[each[kept] for each in data.feature_sets],
        labels=data.labels[kept],
        origin=data.origin[kept],
        last_frames=data.last_frames[kept],
    )


def _change_point(agrees: Flags) -> int:
    """How many to drop from the start, so that most of those disagree and most of the rest agree."""
    return int(np.cumsum(np.append(0, np.where(agrees, 1, -1))).argmin())
