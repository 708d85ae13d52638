"""The VEBF learning rule in float. Its integer twin, step for step, is the runtime's learn.h."""

import numpy as np
from numba.extending import register_jitable

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.compiled import compiled
from edge_rbf.methods.neurons import COVER, FAR, HEART, MAX_COUNT, MAX_WEIGHT, STALE, Neurons, Rule

SETTLED = 8  # samples that make a neuron more than a guess
_State = tuple[Floats, Ints, Ints, Floats, Ints]


def learn(
    neurons: Neurons,
    rule: Rule,
    points: Floats,
    labels: Ints,
    misses: Ints,
    shaping: Flags | None = None,
    paired: Flags | None = None,
) -> None:
    """Learn each point in turn.

    `misses` counts, for each class, the samples in a row that no neuron covered. A class whose entry is
    STALE is replaced by its next sample. Only the classes in `shaping`, by default all, add to the shared covariance.
    Those in `paired` get a second neuron as soon as there is a second sample and a free slot.
    """
    state = (neurons.centres, neurons.counts, neurons.labels, neurons.scatters, neurons.weights)
    settings = (float(rule.variance_floor), rule.ridge, rule.young, rule.patience)
    shaping = np.ones(len(misses), bool) if shaping is None else shaping
    paired = np.zeros(len(misses), bool) if paired is None else paired
    _learn(state, *settings, np.ascontiguousarray(points), labels, misses, shaping, paired)


def add_residual(neurons: Neurons, residual: Floats) -> None:
    """To the shared covariance."""
    _scatter(
        (neurons.centres, neurons.counts, neurons.labels, neurons.scatters, neurons.weights), 0, residual, 1.0
    )


@compiled()
def _learn(
    state: _State,
    variance_floor: float,
    ridge: Floats,
    young: int,
    patience: int,
    points: Floats,
    point_labels: Ints,
    misses: Ints,
    shaping: Flags,
    paired: Flags,
) -> None:
    centres, counts, labels, scatters, weights = state
    dims, ridge_sum = centres.shape[1], ridge.sum()
    residual = np.empty(dims)
    used = 0
    for count in counts:
        used += count > 0
    for row in range(len(points)):
        point, label = points[row], point_labels[row]
        if misses[label] == STALE:
            for n in range(used - 1, -1, -1):
                if labels[n] == label:
                    used = _remove(state, used, n)
        # `size` is a typical squared distance from a centre.
        size = min(max(_trace(scatters[0]) / max(weights[0], 1), variance_floor * dims), FAR / 32) + ridge_sum
        reach = COVER * size
        neuron, gap, samples = _nearest(state, used, point, label, True)

        covered = gap <= reach or samples < young
        if samples >= young and (counts[neuron] < young or not covered):
            # An everyday sample of another class, as the start of a gesture is of rest, earns no neuron,
            # and may not drag a light one over there either.
            other, other_gap, _ = _nearest(state, used, point, label, False)
            if other >= 0 and other_gap < min(gap, HEART * size) and counts[other] >= SETTLED:
                if counts[neuron] < young:
                    continue
                covered = True
        if neuron < 0 or (paired[label] and samples == counts[neuron] and used < len(counts)):
            used = _make_room(state, used, FAR, reach, residual)
        elif covered:
            misses[label] = 0
            _move(state, neuron, point, 1, gap, reach, residual)
            if size / 64 <= gap < FAR:  # A stuck or wild sensor says nothing about shape.
                if shaping[label]:
                    _scatter(state, 0, residual, 1 - 1 / counts[neuron])
                if len(weights) > 1:
                    _scatter(state, 1 + neuron, residual, 1 - 1 / counts[neuron])
            continue
        else:
            misses[label] += 1
            if misses[label] < patience:
                continue
            used = _make_room(state, used, reach, reach, residual)
            if used == len(counts):
                if misses[label] < 2 * patience + 3:
                    continue
                used = _remove(state, used, neuron)  # The class has moved for good, with no room for both.
        for i in range(dims):
            centres[used, i] = point[i]
        counts[used], labels[used], misses[label] = 1, label, 0
        used += 1


@register_jitable(fastmath={"reassoc", "contract"})
def _gap(point: Floats, other: Floats) -> float:
    total = 0.0
    for i in range(len(point)):
        total += (point[i] - other[i]) ** 2
    return min(total, FAR)


@register_jitable
def _trace(scatter: Floats) -> float:
    total = 0.0
    for i in range(len(scatter)):
        total += scatter[i, i]
    return total


@register_jitable
def _nearest(state: _State, used: int, point: Floats, label: int, same: bool) -> tuple[int, float, int]:
    """The nearest neuron of this class (or of any other), its gap, and the samples of all those neurons."""
    centres, counts, labels, _, _ = state
    nearest, least, samples = -1, 2 * FAR, 0
    for n in range(used):
        if (labels[n] == label) == same:
            samples += counts[n]
            gap = _gap(point, centres[n])
            if gap < least:
                nearest, least = n, gap
    return nearest, least, samples


@register_jitable
def _remove(state: _State, used: int, neuron: int) -> int:
    """The last neuron takes this one's place. Returns how many are left."""
    centres, counts, labels, scatters, weights = state
    last, own = used - 1, len(weights) > 1
    for i in range(centres.shape[1]):
        centres[neuron, i], centres[last, i] = centres[last, i], 0.0
        for j in range(i + 1 if own else 0):
            scatters[1 + neuron, i, j], scatters[1 + last, i, j] = scatters[1 + last, i, j], 0.0
    counts[neuron], counts[last] = counts[last], 0
    labels[neuron], labels[last] = labels[last], 0
    if own:
        weights[1 + neuron], weights[1 + last] = weights[1 + last], 0
    return last


@register_jitable
def _move(
    state: _State, neuron: int, point: Floats, count: int, gap: float, reach: float, residual: Floats
) -> None:
    """Move a neuron toward `point`, and leave the way there, shortened to `reach`, in `residual`."""
    centres, counts, _, _, _ = state
    total = counts[neuron] + count
    shorten = (reach / gap) ** 0.5 if gap > reach else 1.0
    # A mean of the first few samples is not yet worth defending.
    share = count / total * (1.0 if total <= 4 else shorten)
    for i in range(len(point)):
        whole = point[i] - centres[neuron, i]
        residual[i] = whole * shorten
        centres[neuron, i] += whole * share
    counts[neuron] = min(total, MAX_COUNT)


@register_jitable
def _scatter(state: _State, shape: int, residual: Floats, share: float) -> None:
    _, _, _, scatters, weights = state
    for i in range(len(residual)):
        part = residual[i] * share
        for j in range(i + 1):
            scatters[shape, i, j] += part * residual[j]
    weights[shape] += 1
    while weights[shape] >= MAX_WEIGHT or _trace(scatters[shape]) > FAR:
        fade = (weights[shape] // 2) / max(weights[shape], 1)
        weights[shape] //= 2
        for i in range(len(residual)):
            for j in range(i + 1):
                scatters[shape, i, j] *= fade


@register_jitable
def _make_room(state: _State, used: int, allowed: float, reach: float, scratch: Floats) -> int:
    """If no slot is free, merge the closest two neurons of one class that are within `allowed`.
    A neuron of one sample goes first, since it is most likely an outlier. Returns how many are left."""
    centres, counts, labels, _, _ = state
    if used < len(counts):
        return used
    heavy, light, least = -1, -1, 2 * FAR
    for a in range(used):
        for b in range(a + 1, used):
            if labels[a] == labels[b]:
                small = b if counts[b] <= counts[a] else a
                gap = 0.0 if counts[small] == 1 else _gap(centres[a], centres[b])
                if gap < least:
                    least, light, heavy = gap, small, a + b - small
    if least > allowed:
        return used
    gap = _gap(centres[heavy], centres[light])
    if gap <= reach:
        _move(state, heavy, centres[light], counts[light], gap, reach, scratch)
    return _remove(state, used, light)
