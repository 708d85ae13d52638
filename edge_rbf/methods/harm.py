"""Keeping a lesson from harming the classes that it leaves out. The integer twin is the runtime's finish.h.

When a sensor drifts, every class moves. Those that are taught follow, and then take the samples of those that
were left where they were. No way of guessing where the others went prevents that reliably.
"""

import numpy as np

from edge_rbf.arrays import Flags, Floats
from edge_rbf.methods.neurons import COVER, FAR, HEART, MAX_COUNT, Neurons, Rule

#: A centre may move by this share of its distance to the nearest class that is left out. Both are squared.
SENSOR_LEEWAY = 1 / 1024
#: A gesture is never made the same way twice, so it gets more; and this many times its move along the effort.
MUSCLE_LEEWAY = 1 / 2
EFFORT_LEEWAY = 4
#: The most that a wide threshold can excuse.
THRESHOLD_LEEWAY = 1 / 16
_ROUNDING = 2 / 32**2  # Any move may be off by a board's last bit, on each axis and at either end.
#: How many samples a centre's move is worth.
DRIFT_WEIGHT = 2


def keep_knowledge(
    before: Neurons, after: Neurons, rule: Rule, recalibrated: Flags, partial: bool, muscle: bool
) -> bool:
    """Merge each neuron that is `recalibrated` with its old self, if that is near. True if most were.

    A recalibration that leaves classes out so becomes an ordinary lesson. In a whole one, a gesture that has hardly
    moved meets its old self halfway, since the lesson may have been at one effort and training at many.
    """
    limit, votes = (COVER if partial and muscle else HEART) * after.typical_distance(rule), 0
    for neuron in np.flatnonzero(recalibrated).tolist():
        old, count = _old_self(before, after, neuron), after.counts[neuron]
        way = before.centres[old] - after.centres[neuron]
        near = way @ way <= limit
        votes += count if near else -count
        if near:
            weight = before.counts[old] if partial else min(before.counts[old], count)
            after.centres[neuron] += way * weight / (weight + count)
            after.counts[neuron] = min(weight + count, MAX_COUNT)
    return bool(votes > 0)


def expect_drift(before: Neurons, after: Neurons, recalibrated: Flags) -> None:
    """Add each centre's move to the shared covariance. Sensors go on drifting the way they did, so a sample that has
    moved along there is then still near its class."""
    from edge_rbf.methods.learning import add_residual

    for neuron in np.flatnonzero(recalibrated).tolist():
        move = before.centres[_old_self(before, after, neuron)] - after.centres[neuron]
        for _ in range(DRIFT_WEIGHT if 0 < move @ move < FAR / 4 else 0):
            add_residual(after, move)


def moved_too_far(
    before: Neurons, after: Neurons, taught: Flags, left_out: Flags, effort: Floats, threshold: float
) -> bool:
    """Whether any neuron that is `taught` now endangers those that are `left_out`. `threshold` is 0 for none."""
    for neuron in np.flatnonzero(taught).tolist():
        old = _old_self(before, after, neuron)
        start = before.centres[old]
        move = after.centres[neuron] - start
        room = min(((after.centres[left_out] - start) ** 2).sum(axis=1).min(), FAR)
        # More samples move a mean by chance too. In training, each axis has a variance of 1. But a model of
        # few samples fits them too well, and its threshold shows how much more widely new ones scatter.
        share = 1 / before.counts[old] - 1 / after.counts[neuron]
        chance = max(HEART * len(move) * share, min(threshold / 2 * share, THRESHOLD_LEEWAY * room))
        allowed = max((MUSCLE_LEEWAY if effort.any() else SENSOR_LEEWAY) * room, chance)
        if effort.any():
            allowed += EFFORT_LEEWAY * (move @ effort) ** 2 / (effort @ effort)
        if move @ move > allowed + len(move) * _ROUNDING:
            return True
    return False


def _old_self(before: Neurons, after: Neurons, neuron: int) -> int:
    """The nearest neuron that its class had before the lesson."""
    own = np.flatnonzero(before.labels[: before.used] == after.labels[neuron])
    return int(own[((before.centres[own] - after.centres[neuron]) ** 2).sum(axis=1).argmin()])
