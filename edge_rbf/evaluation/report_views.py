"""The numbers behind the report's pictures: a flat view of the classifier, and the modes of variation."""

from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.estimators.modes import ModesOfVariation
from edge_rbf.evaluation.report_findings import Findings
from edge_rbf.frontend.slow import LevelFront
from edge_rbf.methods.discriminant import covariances
from edge_rbf.model.frozen_heads import EllipsoidHead, NetworkHead
from edge_rbf.model.head import Head
from edge_rbf.model.projection import POINT_ONE
from edge_rbf.model.vebf_head import VebfHead

MOST_DOTS = 4000
MODES = 3
_MOST_TIMES = 120
_MOST_CHANNELS = 6


def sample(count: int) -> Ints:
    """The rows to draw: the same each time, and shuffled so that no class covers another."""
    return np.random.default_rng(0).permutation(count)[:MOST_DOTS]


def ellipsoids(head: Head) -> tuple[Floats, Floats, Ints]:
    """Each neuron's centre, covariance and class. An RBF network's have no class (-1), and an SVM has none."""
    if isinstance(head, VebfHead):
        neurons = head.neurons()
        matrices = covariances(neurons, head.rule)
        own = matrices[1:] if head.own_prior else matrices.repeat(neurons.used, axis=0)
        return neurons.centres[: neurons.used], own, head.unit_labels
    if isinstance(head, EllipsoidHead):
        axes = np.linalg.pinv(head.matrix.T.reshape(-1, head.dims, head.dims))
        return head.centres / POINT_ONE, axes @ axes.transpose(0, 2, 1), head.unit_labels
    if isinstance(head, NetworkHead) and head.hidden:
        count = len(head.hidden.centres)
        spheres = np.tile(np.eye(head.dims) * head.hidden.variance, (count, 1, 1))
        return head.hidden.centres / POINT_ONE, spheres, np.full(count, -1)
    return np.empty((0, head.dims)), np.empty((0, head.dims, head.dims)), np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Space:
    """Windows and neurons in the classifier's space, turned so that the first axes spread them most."""

    #: Which windows `points` are.
    rows: Ints
    points: Floats
    centres: Floats
    covariances: Floats
    classes: Ints

    @classmethod
    def of(cls, findings: Findings) -> "Space":
        rows = sample(len(findings.features))
        points, groups = findings.model.projection(findings.features[rows]), findings.groups[rows]
        centres, matrices, classes = ellipsoids(findings.model.head)
        middles = [np.median(points[groups == group], axis=0) for group in np.unique(groups)]
        # The points themselves only choose the axes that are left when the classes are too few to.
        scatter = _scatter(np.vstack([centres, middles])) + 1e-3 * _scatter(points)
        turn = np.linalg.eigh(scatter)[1][:, ::-1][:, :4]
        return cls(rows, points @ turn, centres @ turn, turn.T @ matrices @ turn, classes)


@dataclass(frozen=True, eq=False)
class Modes:
    #: `[mode]`: its share of the variance, and how much of that the labels explain, if there is enough to tell.
    shares: Floats
    between: Floats | None
    #: `[mode, row, column]`: one standard deviation of each mode. A row is a time, or a kind of feature.
    steps: Floats
    columns: list[str]
    #: For features: the kinds.
    kinds: list[str]
    #: For curves: `[time]` and `[time, column]`.
    times: Floats | None = None
    mean: Floats | None = None


def modes(findings: Findings) -> Modes | None:
    """None if too little varies."""
    return _curve_modes(findings) or _feature_modes(findings)


def _feature_modes(findings: Findings) -> Modes | None:
    rows = sample(len(findings.features))
    features = findings.features[rows]
    if len(rows) < 3 or np.count_nonzero(np.ptp(features, axis=0)) < 2:
        return None
    fitted = ModesOfVariation(MODES)
    scores = fitted.fit_transform(features / _spread(features, 0))
    kinds, columns = findings.model.front.feature_names(findings.model.channels)
    shares, between, steps = _summarised(fitted, scores, findings.groups[rows])
    return Modes(shares, between, steps.reshape(-1, len(kinds), len(columns)), columns, kinds)


def _curve_modes(findings: Findings) -> Modes | None:
    model, front = findings.model, findings.model.front
    if not (isinstance(front, LevelFront) and front.baseline):
        return None
    places, firsts = np.unique(findings.floats.recording, return_index=True)
    rows = sample(len(places))
    frames = [findings.recordings[place].frames for place in places[rows]]
    length = front.window if front.once else min(map(len, frames))
    if len(frames) < 3 or length < 2:
        return None
    starts = np.arange(0, length, -(-length // _MOST_TIMES))
    sizes = np.diff(starts, append=length)[:, None]
    curves = np.empty((len(frames), len(starts), len(model.channels)))
    for curve, sniff in zip(curves, frames, strict=True):
        levels = front.levels(sniff[:length])
        curve[:] = np.add.reduceat(levels - levels[: max(front.baseline, 1)].mean(axis=0), starts) / sizes
    if not np.ptp(curves, axis=0).any():
        return None
    spread, times = _spread(curves, (0, 1)), starts / (model.rate or 1.0)
    fitted = ModesOfVariation(MODES)
    scores = fitted.fit_transform(curves / spread, times=times)
    shares, between, steps = _summarised(fitted, scores, findings.groups[firsts[rows]])
    shown = np.sort(np.argsort(-(steps**2).sum(axis=(0, 1)))[:_MOST_CHANNELS])
    mean, steps = ((part * spread * front.levels.units)[..., shown] for part in (fitted.mean_, steps))
    names = [model.channels[i][:60] + " (log2)" * int(front.levels.knee_bits[i] >= 0) for i in shown]
    return Modes(shares, between, steps, names, [], times, mean)


def _summarised(
    fitted: ModesOfVariation, scores: Floats, groups: Ints
) -> tuple[Floats, Floats | None, Floats]:
    real = np.flatnonzero(fitted.explained_variance_ratio_ > 1e-9)
    parts, between = [scores[groups == group][:, real] for group in np.unique(groups)], None
    if 1 < len(parts) <= len(scores) / 2:
        # Adjusted R², since many small classes would explain much by chance.
        within = sum(part.var(axis=0) * len(part) for part in parts) / (len(scores) - len(parts))
        between = np.maximum(1 - within / scores[:, real].var(axis=0, ddof=1), 0)
    steps = np.array([fitted.mode(int(k), 1) - fitted.mean_ for k in real])
    return fitted.explained_variance_ratio_[real], between, steps


def _spread(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    return np.where(np.ptp(values, axis=axis) > 0, values.std(axis=axis), 1)


def _scatter(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    result: Floats = centred.T @ centred / len(points)
    return result
