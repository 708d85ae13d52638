"""The classifier that boards learn with, held on their integer grid."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.errors import ModelError
from edge_rbf.limits import require, require_within
from edge_rbf.methods import new_classes
from edge_rbf.methods.discriminant import Discriminant
from edge_rbf.methods.harm import expect_drift, keep_knowledge, moved_too_far
from edge_rbf.methods.neurons import MIN_RIDGE, STALE, Neurons, Rule
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.memory import AMOUNT_LINE, NEW_NAME, TAUGHT_NAME, MemoryLayout, joined
from edge_rbf.model.projection import POINT_ONE

EFFORT_STEP = 1.5  # Novelty forgives a contraction that is firmer by this factor,
EFFORT_STEPS = 3  # this many times over.
SHAPE_BITS = 12
_WIDEST = 2**30


@dataclass(frozen=True, eq=False)
class VebfHead:
    """`memory` is all that learning changes. The settings are `Rule`'s, with variances in Q10."""

    layout: MemoryLayout
    ridge: Ints
    variance_floor: int
    own_prior: int
    priors: bool
    young: int
    patience: int
    keep: int
    #: How a point moves with one step of effort. All zero for a sensor that has no such thing.
    effort: Ints
    memory: bytes
    #: True if a whole recalibration also learns which way the sensors drift.
    drifts: bool | None = None
    #: Each trained class's shape as `fit_shapes` gives it, one under the other, in Q12. No lesson changes them.
    shapes: Ints | None = None
    #: How far a sample of a new class may lie from its line.
    new_width: int | None = None

    def __post_init__(self) -> None:
        require_within(self.ridge, MIN_RIDGE * COST_ONE, COST_ONE, "ridge", (self.dims,))
        require_within(self.effort, -(2**14), 2**14 - 1, "effort", (self.dims,))
        require(0 <= self.width <= _WIDEST, "width of a new class")
        require(0 <= self.variance_floor <= COST_ONE and 1 <= self.keep < 4096, "learning rule")
        require(1 <= self.young <= 1024 and 1 <= self.patience <= 100, "learning rule")
        require(
            3 <= self.own_prior <= 4096 if self.layout.own_covariances else self.own_prior == 0, "own prior"
        )
        if self.shapes is not None:
            rows = len(self.layout.trained_labels) * self.dims
            require_within(self.shapes, -(2**15), 2**15 - 1, "shapes", (rows, self.dims))
            require(not self.own_prior and not np.triu(self.shape_table, 1).any(), "shapes")
            require(np.abs(self.shapes).sum(axis=1) < 2**17, "shapes")
        require(not (self.muscle and self.is_new.any()), "learned state")
        try:
            self.discriminant  # noqa: B018 - made now, so that a state which has no shapes is refused now
        except np.linalg.LinAlgError as error:
            raise ModelError("The model's learned state is out of range.") from error

    @cached_property
    def record(self) -> Any:
        return self.layout.record(self.memory)

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return self.layout.labels(self.record)

    @property
    def dims(self) -> int:
        return self.layout.dims

    @property
    def muscle(self) -> bool:
        return bool(self.effort.any())

    @property
    def level_shift(self) -> int:
        return self.layout.level_shift(self.record)

    @property
    def unit_labels(self) -> Ints:
        return self.discriminant.labels

    @cached_property
    def centres(self) -> Ints:
        """`[neuron, axis]`, as a board has them."""
        return np.array(self.record["centre"][: len(self.unit_labels), : self.dims], np.int64)

    @property
    def trained_labels(self) -> list[str]:
        """Those of `labels` that were not taught."""
        return [label for label, index in zip(*self._extended(()), strict=True) if index < NEW_NAME]

    @property
    def is_new(self) -> Flags:
        """For each class: whether it was taught, and there has been no recalibration of every class since."""
        return np.asarray(self.record["name_index"][: len(self.labels)] == NEW_NAME)

    @cached_property
    def partners(self) -> Ints:
        return new_classes.partners(self.centres, self.unit_labels, self.is_new[self.unit_labels])

    @cached_property
    def has_partners(self) -> bool:
        return bool((self.partners != np.arange(len(self.partners))).any())

    @property
    def width(self) -> int:
        """A new class's. A model that was trained before it was stored sets no limit."""
        return _WIDEST if self.new_width is None else self.new_width

    @property
    def turn(self) -> int:
        """How the band sat at the last lesson."""
        return int(self.record["turn"]) if self.layout.ring else 0

    def with_turn(self, turn: int) -> "VebfHead":
        if turn == self.turn:
            return self
        record = np.frombuffer(self.memory, self.layout.dtype).copy()
        record["turn"] = turn
        return replace(self, memory=record.tobytes())

    @property
    def amount_lines(self) -> Any:
        """One for each class that there is room for, or none."""
        return self.record["amount_lines"] if self.layout.amounts else np.zeros(0, AMOUNT_LINE)

    def with_amount_lines(self, lines: Any) -> "VebfHead":
        record = np.frombuffer(self.memory, self.layout.dtype).copy()
        record["amount_lines"] = lines
        return replace(self, memory=record.tobytes())

    def with_room_for_amounts(self) -> "VebfHead":
        """For training."""
        layout = replace(self.layout, amounts=True)
        return replace(self, layout=layout, memory=layout.pack(self.neurons(), *self._extended(())))

    @cached_property
    def rule(self) -> Rule:
        ridge, floor = self.ridge / COST_ONE, self.variance_floor / COST_ONE
        return Rule(ridge, floor, self.own_prior, self.priors, self.young, self.patience, self.keep)

    @cached_property
    def discriminant(self) -> Discriminant:
        shapes = None if self.shapes is None else self.shape_table[self.shape_rows] / 2**SHAPE_BITS
        return Discriminant(self.neurons(), self.rule, shapes)

    @cached_property
    def shape_table(self) -> Ints:
        """`[row, axis, axis]`: each trained class's shape, and then the sphere that a taught class has."""
        assert self.shapes is not None
        sphere = np.eye(self.dims, dtype=np.int64) << SHAPE_BITS
        return np.vstack([self.shapes, sphere]).reshape(-1, self.dims, self.dims)

    @cached_property
    def shape_rows(self) -> Ints:
        """Each neuron's row in that table."""
        trained = self.record["name_index"][self.record["label"][: self.record["neurons"]]]
        return np.array(np.minimum(trained, len(self.layout.trained_labels)), np.int64)

    @cached_property
    def effort_offsets(self) -> Floats:
        """The moves of a point that novelty forgives."""
        return np.outer(np.arange(1, 1 + EFFORT_STEPS * self.muscle), self.effort / POINT_ONE)

    def neurons(self) -> Neurons:
        """A copy, in float."""
        return self.layout.neurons(self.record)

    def costs(self, points: Floats) -> Floats:
        return self.discriminant.costs(points)

    def novelty(self, points: Floats, winners: Ints) -> Floats:
        shapes = self.discriminant
        novelty = shapes.novelty(points, winners, self.effort_offsets)
        if self.has_partners:
            new, centres = np.flatnonzero(self.partners[winners] != winners), shapes.white_centres
            own = winners[new]
            residuals, ways = (
                points[new] @ shapes.whitening - centres[own],
                centres[self.partners[own]] - centres[own],
            )
            found = new_classes.novelty(residuals, ways, self.width / COST_ONE)
            novelty[new] = found * shapes.leniency[own]
        return novelty

    def require_room(self, new_labels: tuple[str, ...]) -> None:
        labels, index = self._extended(new_labels)
        if len(labels) > self.layout.max_classes:
            raise ModelError(
                f"There is no room for {', '.join(map(repr, new_labels))}: this model holds {self.layout.max_classes} "
                f"classes and has {len(self.labels)}. Nothing was changed.",
                "Forget a class (teach --forget), or train again with more --spare-classes.",
            )
        needed = len(joined([label for label, i in zip(labels, index, strict=True) if i >= NEW_NAME]))
        if needed > self.layout.name_bytes:
            raise ModelError(
                f"There is no room for the names: those taught would take {needed} bytes of {self.layout.name_bytes}. "
                "Nothing was changed.",
                "Use a shorter label, or train again with more --spare-classes.",
            )

    def with_width(self, novelties: Floats) -> "VebfHead":
        """For training, from held-out samples."""
        width = int(min(new_classes.fit_width(novelties) * COST_ONE, _WIDEST))
        return self if self.muscle else replace(self, new_width=width)

    def with_quiet_class(self, label: int, usual_level: int) -> "VebfHead":
        """For training: with room for the level of this class, which a recalibration then follows."""
        layout = replace(self.layout, quiet_class=label, usual_level=usual_level)
        return replace(self, layout=layout, memory=layout.pack(self.neurons(), *self._extended(())))

    def learned(
        self, points: Floats, levels: Floats, labels: Ints, new_labels: tuple[str, ...], recalibrate: bool
    ) -> "VebfHead":
        """With these windows learned, and not yet `settled`. `labels` index the known labels followed by the new
        ones, and `levels` say how much louder each window is than the quiet class was in training."""
        from edge_rbf.methods.learning import learn

        neurons, (names, index), shift = self.neurons(), self._extended(new_labels), float(self.level_shift)
        if recalibrate:
            neurons.fade(self.keep)
            quiet = np.array(index)[labels] == self.layout.quiet_class
            rise = levels[~quiet].mean() - (self.layout.usual_level or 0) if not quiet.all() else 0
            # Rest alone can be noisier and the gestures alone firmer. Only what both show is a change of gain.
            shift = np.median([0, levels[quiet].mean() if quiet.any() else shift, rise])
        # A taught class has no say in the shared covariance, so that to forget it takes back all that it did.
        shaping, paired = (np.array(index) < NEW_NAME) | recalibrate, np.array(index) == NEW_NAME
        misses = np.full(len(names), STALE * recalibrate, np.int64)
        learn(neurons, self.rule, points, labels, misses, shaping, paired)
        return replace(
            self, memory=self.layout.pack(neurons, names, index, self.turn, shift, self.amount_lines)
        )

    def settled(
        self, before: "VebfHead", given: list[int], recalibrate: bool, threshold: int, rest: str | None
    ) -> "VebfHead | None":
        """As it is to be kept after a lesson of the classes `given`. None if that would harm the others."""
        old, new, shift = before.neurons(), self.neurons(), self.level_shift
        known = (new.counts > 0) & np.isin(new.labels, before.unit_labels)
        taught = known & np.isin(new.labels, given)
        left_out = known & ~taught
        partial, muscle = bool(left_out.any()), self.muscle
        if partial:
            new.share_covariance_of(old)
            shift = before.level_shift
            if recalibrate and np.bincount(before.unit_labels, minlength=len(self.labels))[given].max() > 1:
                return None  # One new neuron cannot be merged back into several old ones.
        # After a change of gain, halfway would be a level that no gesture has, and `speed` counts from there.
        # Only a true rest can tell that from a change of effort.
        quiet = self.layout.quiet_class
        tells = quiet is not None and self.layout.trained_labels[quiet] == rest
        same_gain = not tells or abs(shift - before.level_shift) <= abs(self.layout.usual_level or 0) >> 4
        if (
            recalibrate
            and (partial or (muscle and same_gain))
            and keep_knowledge(old, new, self.rule, taught, partial, muscle)
        ):
            new.share_covariance_of(old)
        if recalibrate and self.drifts and not partial:
            expect_drift(old, new, taught)
        held = taught & ~self.is_new[new.labels]  # A new class is narrow wherever it goes.
        if partial and moved_too_far(old, new, held, left_out, self.effort / POINT_ONE, threshold / COST_ONE):
            return None
        names, index = self._extended(())
        if recalibrate and not partial:
            index = [TAUGHT_NAME if i == NEW_NAME else i for i in index]
        return replace(self, memory=self.layout.pack(new, names, index, self.turn, shift, self.amount_lines))

    def without(self, label: int) -> "VebfHead":
        neurons = self.neurons()
        # As on a board, the last neuron takes the place of each one that goes.
        order = list(range(neurons.used))
        for place in reversed(np.flatnonzero(self.unit_labels == label)):
            order[place] = order[-1]
            order.pop()
        kept = neurons.select(np.array(order), self.layout.slots, self.layout.own_covariances)
        kept.labels -= kept.labels > label
        labels, index = self._extended(())
        del index[label]
        lines = self.amount_lines[np.arange(len(self.amount_lines)) != label]
        return replace(
            self,
            memory=self.layout.pack(
                kept, labels[:label] + labels[label + 1 :], index, self.turn, self.level_shift, lines
            ),
        )

    def _extended(self, new_labels: tuple[str, ...]) -> tuple[tuple[str, ...], list[int]]:
        index = self.record["name_index"][: len(self.labels)].tolist()
        return self.labels + new_labels, index + [TAUGHT_NAME if self.muscle else NEW_NAME] * len(new_labels)
