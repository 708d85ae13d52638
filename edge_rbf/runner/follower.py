"""Following a band with no labels. The runtime's follow.h is the lowering, and works in the same integers.

Each steady *hold* is merged into one of a few *patterns*, which are running means of the features as the band is worn.
Pattern 0 is rest. All else follows from the patterns, in a cycle of small steps, two for each window:

1. *Place* each pattern: turn it, project it, and see how well it fits the nearest neuron.
2. *Match* patterns to neurons one to one, by auction. A window near a matched pattern is moved onto its neuron.
3. *Search* all other turns for one that fits the patterns clearly better.

An hour of one gesture is still one pattern, and what was learned is only ever read.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from edge_rbf.arrays import Flags, Ints
from edge_rbf.compiled import compiled
from edge_rbf.model.following import FOLLOWING, IN_DOUBT, SURE, WARY, Following
from edge_rbf.model.model import Model
from edge_rbf.model.ring import EFFORT_BITS, QUARTERS, sources
from edge_rbf.runner.adapter import clamp_point

_FAR = 2**30
_NONE = -1
_IDLE, _PLACE, _MATCH, _SEARCH = range(4)
_COUNTERS = (
    "turn doubt wary displaced held last changed "  # as in the runtime's erbf_cycle_t
    "phase at waiting tried best_turn score best_score fit_sum weight_sum seen best_seen"
)
_Counters = np.dtype([(name, np.int64) for name in _COUNTERS.split()])


class _Model(NamedTuple):
    rule: Following
    sources: Ints
    weights: Ints
    bias: Ints
    shift: int
    centres: Ints
    labels: Ints
    rest: int
    threshold: int
    effort: Ints
    hold: int
    hold_shift: int
    witnesses: int
    quiet: int


class _Tables(NamedTuple):
    #: The sum of the hold under way, and its first point.
    hold: Ints
    anchor: Ints
    #: For each pattern: its features and point, its weight now and as this cycle counts it, its fit, and its neuron.
    features: Ints
    points: Ints
    weights: Ints
    counted: Ints
    fits: Ints
    neurons: Ints
    #: For each neuron, in the auction.
    prices: Ints
    holders: Ints


class Follower:
    """What one stream has worked out about its band."""

    def __init__(self, model: Model, turn: int) -> None:
        ring, head, projection = model.ring, model.learner(), model.projection
        assert ring
        self._model = _Model(
            FOLLOWING,
            sources(model.spans, len(model.channels)),
            projection.weights,
            projection.bias,
            projection.shift,
            head.centres,
            head.unit_labels,
            model.rest,
            model.threshold,
            ring.effort,
            *(ring.hold, ring.hold_shift, ring.witnesses, ring.quiet),
        )
        size, dims, count, neurons = model.front.size, head.dims, ring.patterns, len(head.centres)
        shapes = [size, dims, (count, size), (count, dims), count, count, count, count, neurons, neurons]
        self._tables = _Tables(*(np.zeros(shape, np.int64) for shape in shapes))
        self._tables.neurons[:] = _NONE
        self._counters: Any = np.zeros(1, _Counters)
        self._counters["turn"] = turn

    @property
    def turn(self) -> int:
        return int(self._counters["turn"][0])

    def step(self, features: Ints, points: Ints, sound: Flags, faults: Ints) -> tuple[Ints, Ints, Flags]:
        """For each window: how far to move its point; SURE, WARY or IN_DOUBT; and whether the band is displaced.

        It stops after a window that changes the turn, since the later points are then out of date.
        """
        moves, doubts = np.zeros(points.shape, np.int64), np.zeros(len(points), np.int64)
        features, points = np.ascontiguousarray(features), np.ascontiguousarray(points)
        found = moves, doubts, np.zeros(len(points), bool)
        done = _follow(self._model, self._tables, self._counters, features, points, sound, faults, *found)
        return moves[:done], doubts[:done], found[2][:done]


@compiled()
def _follow(
    model: _Model,
    tables: _Tables,
    counters: Any,
    features: Ints,
    points: Ints,
    sound: Flags,
    faults: Ints,
    moves: Ints,
    doubts: Ints,
    displaced: Flags,
) -> int:
    state = counters[0]
    turn, scratch = state.turn, np.zeros(points.shape[1], np.int64)
    for row in range(len(points)):
        resting = _recognize(model, tables, points[row], moves[row])
        # A repair takes the time of a step. With two, there is none left to follow in.
        repairs = (faults[row] != 0) + (faults[row] & faults[row] - 1 != 0)
        _gather(model, tables, state, features[row], points[row], sound[row] and repairs < 2)
        if (
            state.held >= model.hold + repairs
        ):  # Beside a repair, a hold waits for a window that adds nothing to it.
            _absorb(model, tables, state, resting, scratch)
        else:
            for _ in range(model.rule.steps - repairs):
                _work(model, tables, state, scratch)
        doubts[row] = IN_DOUBT if state.doubt else WARY if state.wary else SURE
        displaced[row] = state.displaced
        if state.turn != turn:
            return row + 1
    return len(points)


@register_jitable
def _distance(point: Ints, other: Ints) -> int:
    total = 0
    for i in range(len(point)):
        total += (point[i] - other[i]) ** 2
    return min(total, _FAR)


@register_jitable
def _difference(model: _Model, point: Ints, other: Ints) -> int:
    """The squared distance, less the part that a change of effort explains."""
    along = 0
    for i in range(len(point)):
        along += model.effort[i] * (point[i] - other[i])
    distance = _distance(point, other)
    return distance if distance >= model.rule.apart else distance - (along >> EFFORT_BITS) ** 2


@register_jitable
def _nearest(model: _Model, point: Ints) -> tuple[int, int]:
    nearest, least = 0, _FAR + 1
    for neuron in range(len(model.centres)):
        distance = _distance(point, model.centres[neuron])
        if distance < least:
            nearest, least = neuron, distance
    return nearest, least


@register_jitable
def _project(model: _Model, features: Ints, turn: int, point: Ints) -> None:
    """`ring.turned` and the projection, for one pattern."""
    part = turn % QUARTERS
    for axis in range(len(point)):
        point[axis] = model.bias[axis]
    for i in range(len(features)):
        before, after = features[model.sources[turn, 0, i]], features[model.sources[turn, 1, i]]
        feature = (before * (QUARTERS - part) + after * part + QUARTERS // 2) // QUARTERS
        for axis in range(len(point)):
            point[axis] += model.weights[axis, i] * feature
    for axis in range(len(point)):
        point[axis] = clamp_point(point[axis] >> model.shift)


@register_jitable
def _recognize(model: _Model, tables: _Tables, point: Ints, move: Ints) -> bool:
    """Find the move onto a neuron, if a matched pattern is nearer than any. True if the window is of rest."""
    neuron, least = _nearest(model, point)
    for pattern in range(len(tables.neurons)):
        if tables.neurons[pattern] != _NONE:
            distance = _distance(point, tables.points[pattern]) + model.rule.handicap
            if distance < least:
                neuron, least = tables.neurons[pattern], distance
                for axis in range(len(point)):
                    move[axis] = -clamp_point(tables.points[pattern, axis] - model.centres[neuron, axis])
    return bool(model.labels[neuron] == model.rest and least <= model.threshold)


@register_jitable
def _gather(model: _Model, tables: _Tables, state: Any, features: Ints, point: Ints, sound: bool) -> None:
    """Add a window to the hold, unless that is complete, or start again with it."""
    if sound and state.held == model.hold:
        state.held += 1
        return
    if not sound or _difference(model, point, tables.anchor) > model.rule.steady:
        state.held = 0
    if not state.held:
        for axis in range(len(point)):
            tables.anchor[axis] = point[axis]
    for i in range(len(features)):
        tables.hold[i] = (features[i] >> model.hold_shift) + (tables.hold[i] if state.held else 0)
    state.held += sound


@register_jitable
def _absorb(model: _Model, tables: _Tables, state: Any, resting: bool, point: Ints) -> None:
    """Merge a complete hold into its pattern."""
    mean, weights, above_rest = tables.hold, tables.weights, 0
    for i in range(len(mean)):
        mean[i] = np.sign(mean[i]) * ((abs(mean[i]) << model.hold_shift) // model.hold) + (
            1 << model.hold_shift >> 1
        )
        above_rest += mean[i] - tables.features[0, i]
    _project(model, mean, state.turn, point)
    is_rest = resting or (weights[0] > 0 and above_rest < model.quiet)
    pattern = 0 if is_rest else _pattern_for(model, tables, state, point)

    weights[pattern] = min(weights[pattern] + model.rule.hold_weight, model.rule.max_weight)
    share = (model.rule.hold_weight << 14) // weights[pattern]
    for i in range(len(mean)):
        tables.features[pattern, i] += (mean[i] - tables.features[pattern, i]) * share + 8192 >> 14
    for axis in range(len(point)):
        tables.points[pattern, axis] += (point[axis] - tables.points[pattern, axis]) * share + 8192 >> 14
    state.held, state.changed = 0, weights[1] > 0


@register_jitable
def _pattern_for(model: _Model, tables: _Tables, state: Any, point: Ints) -> int:
    """The gesture's pattern that this point is like, or else the lightest, emptied. The others fade."""
    weights = tables.weights
    pattern, lightest, least = _NONE, 1, model.rule.alike
    for other in range(1, len(weights)):
        if weights[other] < weights[lightest]:
            lightest = other
        difference = _difference(model, point, tables.points[other])
        if weights[other] and difference < least:
            pattern, least = other, difference
    # Time does not count, so that rest and a long hold forget nothing. Running out of room shows a real change.
    crowded = pattern == _NONE and weights[lightest] > 0
    if pattern == _NONE:
        pattern, weights[lightest], tables.neurons[lightest] = lightest, 0, _NONE
    if crowded or pattern != state.last:
        fade = model.rule.crowded_fade if crowded else model.rule.fade
        for other in range(1, len(weights)):
            weights[other] -= weights[other] * fade + 64 >> 8
    state.last = pattern
    return pattern


@register_jitable
def _work(model: _Model, tables: _Tables, state: Any, point: Ints) -> None:
    """One step of the cycle."""
    if state.phase == _IDLE and state.changed:
        state.phase, state.changed, state.at, state.fit_sum, state.weight_sum = _PLACE, 0, 0, 0, 0
        for pattern in range(len(tables.weights)):
            tables.counted[pattern] = min(tables.weights[pattern], model.rule.max_say)
    if state.phase == _PLACE:
        _place(model, tables, state)
    elif state.phase == _MATCH:
        _bid(model, tables, state)
    elif state.phase == _SEARCH:
        _search(model, tables, state, point)


@register_jitable
def _fit(model: _Model, distance: int) -> int:
    return min(distance >> model.rule.fit_shift, model.rule.worst_fit)


@register_jitable
def _next_pattern(tables: _Tables, state: Any) -> bool:
    """False if there is no other. The patterns in use come first."""
    state.at += 1
    return bool(state.at < len(tables.counted) and tables.counted[state.at] > 0)


@register_jitable
def _place(model: _Model, tables: _Tables, state: Any) -> None:
    pattern = state.at
    if tables.counted[pattern]:  # Rest may not have come yet.
        _project(model, tables.features[pattern], state.turn, tables.points[pattern])
        tables.fits[pattern] = _fit(model, _nearest(model, tables.points[pattern])[1])
        state.waiting |= 1 << pattern
    if pattern:
        state.fit_sum += tables.counted[pattern] * tables.fits[pattern]
        state.weight_sum += tables.counted[pattern]
    if not _next_pattern(tables, state):
        state.phase = _MATCH
        for neuron in range(len(tables.prices)):
            tables.prices[neuron], tables.holders[neuron] = 0, _NONE


@register_jitable
def _bid(model: _Model, tables: _Tables, state: Any) -> None:
    """The first waiting pattern takes the neuron that gains it most, at a price that leaves it only just the best."""
    pattern = 0
    while not state.waiting >> pattern & 1:
        pattern += 1
    state.waiting &= ~(1 << pattern)
    # Among patterns that fit well, one that does not is an untaught gesture, and must stay unknown.
    reach = min(
        tables.fits[pattern] + model.rule.detour,
        model.rule.reach + model.rule.reach_per_fit * state.fit_sum // state.weight_sum,
    )
    chosen, best, second = _NONE, 0, 0
    for neuron in range(len(model.centres)):
        if (model.labels[neuron] == model.rest) == (pattern == 0):
            fit = min(_distance(tables.points[pattern], model.centres[neuron]) >> model.rule.fit_shift, reach)
            gain = tables.counted[pattern] * (reach - fit) - tables.prices[neuron]
            second = max(second, min(gain, best))
            if gain > best:
                chosen, best = neuron, gain
    if chosen != _NONE:
        if tables.holders[chosen] != _NONE:
            state.waiting |= 1 << tables.holders[chosen]
        tables.prices[chosen] += best - second + model.rule.least_bid
        tables.holders[chosen] = pattern
    if not state.waiting:
        _close_auction(model, tables, state)


@register_jitable
def _close_auction(model: _Model, tables: _Tables, state: Any) -> None:
    state.wary = state.fit_sum > model.rule.poor_fit * state.weight_sum
    state.displaced = state.turn != 0 or state.fit_sum > model.rule.changed_fit * state.weight_sum
    gestures = 0
    for holder in tables.holders:
        gestures += holder > 0
    for pattern in range(len(tables.neurons)):
        tables.neurons[pattern] = _NONE
    for neuron in range(len(tables.holders)):
        if tables.holders[neuron] != _NONE and gestures >= model.witnesses and not state.doubt:
            tables.neurons[tables.holders[neuron]] = neuron
    state.phase, state.tried, state.at, state.score, state.seen = _SEARCH, 1, 1, 0, 0
    state.best_turn, state.best_score = (
        state.turn,
        _present_score(model, state) * model.rule.clearly_better >> 8,
    )


@register_jitable
def _present_score(model: _Model, state: Any) -> int:
    return int(state.fit_sum + model.rule.slack * state.weight_sum)


@register_jitable
def _search(model: _Model, tables: _Tables, state: Any, point: Ints) -> None:
    """Score one pattern under one turn. A turn is dropped as soon as it cannot be the best."""
    pattern, turn = state.at, (state.turn + state.tried) % len(model.sources)
    _project(model, tables.features[pattern], turn, point)
    neuron, distance = _nearest(model, point)
    state.score += tables.counted[pattern] * (_fit(model, distance) + model.rule.slack)
    if model.labels[neuron] != model.rest and _fit(model, distance) < tables.fits[pattern]:
        state.seen |= 1 << model.labels[neuron] % 32
    if state.score < state.best_score:
        if _next_pattern(tables, state):
            return
        state.best_turn, state.best_score, state.best_seen = turn, state.score, state.seen
    state.tried, state.at, state.score, state.seen = state.tried + 1, 1, 0, 0
    if state.tried == len(model.sources):
        _conclude(model, tables, state)


@register_jitable
def _conclude(model: _Model, tables: _Tables, state: Any) -> None:
    """Take the better turn if enough gestures speak for it. If too few do, and strongly, hold back all action."""
    state.phase, state.doubt, others = _IDLE, 0, state.best_seen
    if state.best_turn == state.turn:
        return
    for _ in range(1, model.witnesses):
        others &= others - 1
    if others:
        state.turn, state.held, state.changed = state.best_turn, 0, 1
        for pattern in range(len(tables.neurons)):
            tables.neurons[pattern] = _NONE
    else:
        far_better = 2 * state.best_score < _present_score(model, state)
        state.doubt = far_better and state.wary
