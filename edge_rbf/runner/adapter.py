"""Adapting to a stream with no labels. The runtime's adapt.h is the lowering, and works in the same integers.

Skin warms, muscles tire and nobody makes a gesture the same way twice, so each class drifts from where it was learned.
A class's *shift* is how far it has got. Each window is moved back by the shift of the class that it is nearest to, and
draws that class a little toward itself. What was learned is only ever read.
"""

import numpy as np
from numba.extending import register_jitable

from edge_rbf.arrays import Flags, Ints
from edge_rbf.compiled import compiled
from edge_rbf.export.integer_vebf import FAR
from edge_rbf.model import adapting as rule
from edge_rbf.model.model import Model
from edge_rbf.model.projection import POINT_TOP


class Adapter:
    """How far the classes have drifted in one stream."""

    def __init__(self, model: Model) -> None:
        head = model.learner()
        self._model = head.centres, head.unit_labels, min(model.threshold, rule.REACH)
        #: Each class's own shift, the shift of all, the batch's sum,
        #: and then its class, its size, the hold's class and its length.
        self._state = (
            np.zeros((len(model.labels), head.dims), np.int64),
            *(np.zeros(n, np.int64) for n in (head.dims, head.dims, 4)),
        )

    def step(self, points: Ints, sound: Flags) -> Ints:
        """The points as they would be without the drift. Only sound windows move anything."""
        return _run(np.ascontiguousarray(points), sound, *self._model, *self._state)


@register_jitable
def clamp_point(value: int) -> int:
    return max(min(value, POINT_TOP), -POINT_TOP - 1)


@compiled()
def _run(
    points: Ints,
    sound: Flags,
    centres: Ints,
    labels: Ints,
    reach: int,
    shifts: Ints,
    common: Ints,
    total: Ints,
    counters: Ints,
) -> Ints:
    seen, dims = np.empty_like(points), len(total)
    batch_label, summed, hold_label, held = counters
    for window in range(len(points)):
        nearest, least, point = 0, FAR, seen[window]
        for i in range(dims):
            point[i] = clamp_point(points[window, i] - common[i])
        for neuron in range(len(centres)):
            distance = 0
            for i in range(dims):
                distance += (clamp_point(point[i] - shifts[labels[neuron], i]) - centres[neuron, i]) ** 2
            if distance < least:
                nearest, least = neuron, distance
        label = labels[nearest]
        for i in range(dims):
            point[i] = clamp_point(point[i] - shifts[label, i])
        if not sound[window] or least > reach:
            continue
        if label != batch_label or not summed:
            batch_label, summed = label, 0
            for i in range(dims):
                total[i] = 0
        for i in range(dims):
            total[i] += point[i] - centres[nearest, i]
        summed += 1
        if summed == rule.BATCH:
            held = held if label == hold_label else 0
            summed, hold_label = 0, label
            if held < rule.HOLD:
                held += rule.BATCH
                _move(shifts[label], common, total)
    counters[0], counters[1], counters[2], counters[3] = batch_label, summed, hold_label, held
    return seen


@register_jitable
def _move(own: Ints, common: Ints, total: Ints) -> None:
    for i in range(len(total)):
        pull = total[i] - rule.BATCH // rule.PULL_BACK * (own[i] + common[i])
        own[i] = clamp_point(own[i] + (pull + (1 << rule.OWN_SHIFT - 1) >> rule.OWN_SHIFT))
        common[i] = clamp_point(common[i] + (pull + (1 << rule.COMMON_SHIFT - 1) >> rule.COMMON_SHIFT))
