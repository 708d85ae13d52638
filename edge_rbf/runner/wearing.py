"""What one stream of a muscle sensor has worked out: its bad channels, how its band sits, and the action under way.

    features -> faults -> repair -> turn -> projection -> follower -> adapter -> classifier -> action

The runtime's band.h is the lowering. All of this state is in integers, so float rounds what it hands over.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_rbf import fixed
from edge_rbf.arrays import Flags, Ints
from edge_rbf.export import integer
from edge_rbf.model import ring
from edge_rbf.model.action import MARGIN_SHIFT, MAX_EVIDENCE, Actor, speeds
from edge_rbf.model.decisions import BLOCK, Raw
from edge_rbf.model.electrodes import FaultFinder, channels_in, spare_channels
from edge_rbf.model.following import IN_DOUBT, SURE, WARY
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.model import Model
from edge_rbf.model.projection import POINT_BITS, POINT_ONE

Numbers = NDArray[Any]


@dataclass(frozen=True)
class Arithmetic:
    dtype: type
    project: Callable[[Model, Any, int], Numbers]
    classify: Callable[[Model, Any, Any, Any], tuple[Raw, Numbers]]
    #: What a 1 in its points and costs is on a board.
    point_unit: int
    cost_unit: int


FLOAT = Arithmetic(np.float64, Model.project, Model.classify, POINT_ONE, COST_ONE)
INTEGER = Arithmetic(np.int64, integer.points, integer.classify, 1, 1)


class _Followed(NamedTuple):
    """Some windows of one stream, ready for the classifier."""

    features: Numbers
    #: Their points: as projected, in a board's integers; after following; and after adapting too.
    whole: Ints
    followed: Numbers
    seen: Numbers
    faults: Ints
    suspect: Flags
    barred: Flags
    doubt: Ints
    turn: Ints


class Wearing:
    """With `frozen`, bad channels are still named and stop the action, but nothing is repaired or moved."""

    def __init__(self, model: Model, arithmetic: Arithmetic, frozen: bool = False) -> None:
        self._arithmetic, self._frozen = arithmetic, frozen
        self._finder = model.electrodes and FaultFinder(model.electrodes, len(model.channels))
        self.start_from(model, model.turn)

    def start_from(self, model: Model, turn: int) -> None:
        """What was learned has changed, so only the bad channels still hold."""
        assert model.action
        self._model, self._rule, self.turn = model, model.action, turn
        self._actor, self._follower, self._adapter = Actor(model.action, model.rest), None, None
        if model.ring and not self._frozen:
            from edge_rbf.runner.follower import Follower

            self._follower = Follower(model, turn)
        if model.adapts and not self._frozen:
            from edge_rbf.runner.adapter import Adapter

            self._adapter = Adapter(model)

    def decide(self, streams: Iterable[tuple["Wearing", Numbers]]) -> Raw:
        """On the next windows of these streams, which all have this one's model.

        Short ones go through the classifier together, since a call costs as much as a hundred windows.
        """
        parts, waiting, count = [], [], 0
        for stream, features in streams:
            for block in stream._follow(features):
                waiting.append((stream._actor, block))
                if (count := count + len(block.turn)) >= BLOCK:
                    parts.append(self._act(waiting))
                    waiting, count = [], 0
        parts += [self._act(waiting)] if waiting else []
        return parts[0] if len(parts) == 1 else Raw.joined([Raw.empty(), *parts])

    def _follow(self, features: Numbers) -> Iterator[_Followed]:
        features = np.asarray(features, self._arithmetic.dtype)
        faults, suspect = np.zeros(len(features), np.int64), np.zeros(len(features), bool)
        if self._finder:
            faults, suspect = self._finder.step(_whole(features, 16))
        done = 0
        while done < len(features):
            rows = slice(done, done + BLOCK)
            yield (block := self._until_turned(features[rows], faults[rows], suspect[rows]))
            done += len(block.turn)

    def _until_turned(self, features: Numbers, faults: Ints, suspect: Flags) -> _Followed:
        """These windows, or those up to one that changes the turn."""
        model, arithmetic = self._model, self._arithmetic
        features, barred = self.repaired(features, faults)
        points = seen = arithmetic.project(model, features, self.turn)
        whole, turns = _whole(points * arithmetic.point_unit, POINT_BITS), np.full(len(points), self.turn)
        doubt, displaced = np.full(len(points), SURE), np.zeros(len(points), bool)
        if self._follower:
            moves, doubt, displaced = self._follower.step(
                _whole(features, 16), whole, ~suspect & ~barred, faults
            )
            done = len(moves)
            features, points, whole, turns = features[:done], points[:done], whole[:done], turns[:done]
            faults, suspect, barred = faults[:done], suspect[:done], barred[:done]
            moves = fixed.clamp(whole + moves, POINT_BITS) - whole
            turns[-1] = self.turn = self._follower.turn
            seen = points + (moves / arithmetic.point_unit).astype(points.dtype)
        followed = seen
        if self._adapter:
            # A band that sits where it was is better served by adapting alone.
            seen = np.where(displaced[:, None], followed, points)
            given = _whole(seen * arithmetic.point_unit, POINT_BITS)
            moves, whole_band = np.zeros_like(given), faults == 0
            moves[whole_band] = (
                self._adapter.step(given[whole_band], ~suspect[whole_band]) - given[whole_band]
            )
            seen += (moves / arithmetic.point_unit).astype(points.dtype)
        return _Followed(features, whole, followed, seen, faults, suspect, barred, doubt, turns)

    def _act(self, blocks: list[tuple[Actor, _Followed]]) -> Raw:
        given = _Followed(*map(np.concatenate, zip(*(block for _, block in blocks), strict=True)))
        raw, costs = self._arithmetic.classify(self._model, given.seen, given.features, given.followed)
        speed = speeds(self._above_usual(given.whole, costs.argmin(axis=1)))
        trusted = ~raw.unknown & ~given.suspect & (given.doubt != IN_DOUBT)
        margins, wary = self._margins(raw, costs), given.doubt == WARY
        evidence: tuple[Numbers, ...] = raw.nearest, margins, trusted, wary, given.barred, speed
        action, start = np.empty_like(speed), 0
        for actor, block in blocks:
            rows = slice(start, start := start + len(block.turn))
            action[rows], speed[rows] = actor.step(*(column[rows] for column in evidence))
        return replace(raw, action=action, speed=speed, faults=given.faults, turn=given.turn)

    def repaired(self, features: Numbers, faults: Ints) -> tuple[Numbers, Flags]:
        """And for each window, whether it has more bad channels than can be done without."""
        model, barred = self._model, faults > 0
        if not model.electrodes or not barred.any() or self._frozen:
            return features, barred
        features = features.copy()
        for mask in np.unique(faults[barred]).tolist():
            if len(bad := channels_in(mask)) <= spare_channels(len(model.channels)):
                rows = faults == mask
                features[rows], barred[rows] = without_channels(model, features[rows], bad, self.turn), False
        return features, barred

    def _margins(self, raw: Raw, costs: Numbers) -> Ints:
        """By how much each window's class beats the next."""
        others = np.where(self._model.head.unit_labels == raw.nearest[:, None], np.inf, costs)
        margins = (others.min(axis=1) - costs.min(axis=1)) * self._arithmetic.cost_unit / 2**MARGIN_SHIFT
        result: Ints = np.minimum(margins, MAX_EVIDENCE).astype(np.int64)
        return result

    def _above_usual(self, points: Ints, winners: Ints) -> Ints:
        """A neuron's own level is the measure, so speed follows whatever is taught or recalibrated."""
        model, rule = self._model, self._rule
        if model.learns:
            return fixed.clamp(points - model.learner().centres[winners], POINT_BITS) @ rule.level_weights
        return points @ rule.level_weights - rule.class_levels[model.head.unit_labels[winners]]


def without_channels(model: Model, features: Numbers, bad: list[int], turn: int) -> Numbers:
    """With these channels repaired. The regressions are those of the band as trained, so they need that order."""
    assert model.electrodes
    channels, result = len(model.channels), features.copy()
    whole = ring.nearest_whole(turn, channels)
    order, places = (
        ring.sources(model.spans, channels)[whole, 0],
        np.argsort(ring.sources((0,), channels)[whole, 0]),
    )
    result[:, order] = model.electrodes.repaired(features[:, order], model.spans, sorted(places[bad]))
    return result


def _whole(values: Numbers, bits: int) -> Ints:
    return fixed.clamp(np.round(values), bits).astype(np.int64)
