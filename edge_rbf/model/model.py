"""The whole chain, from frames to a label."""

import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError, ModelError
from edge_rbf.files import PathLike, write_atomically
from edge_rbf.frontend.cutting import long_enough, name_of, unbroken
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.measures import MEASURES
from edge_rbf.frontend.sensors import SENSORS
from edge_rbf.frontend.waveform import WaveformFront
from edge_rbf.limits import MAX_RATE, require
from edge_rbf.methods.discriminant import class_probabilities
from edge_rbf.model import codec, preparation
from edge_rbf.model.action import ActionRule
from edge_rbf.model.amount import Amounts
from edge_rbf.model.channel_limits import ChannelLimits
from edge_rbf.model.decisions import Decisions, Raw
from edge_rbf.model.electrodes import Electrodes
from edge_rbf.model.frozen_heads import EllipsoidHead, NetworkHead
from edge_rbf.model.head import COST_ONE, Head
from edge_rbf.model.preparation import Recordings
from edge_rbf.model.projection import Projection
from edge_rbf.model.ring import Ring, turned
from edge_rbf.model.target import MAX_DECIMALS, with_target
from edge_rbf.model.vebf_head import VebfHead
from edge_rbf.recordings.columns import listing, match_channels
from edge_rbf.recordings.recording import Recording

log = logging.getLogger(__name__)

NEVER_UNKNOWN = 2**31 - 1
RATE_TOLERANCE = 0.11  # A tenth off costs real EMG about a point, and a quarter off up to fifteen.
_SHARPNESS_ONE = 128 / math.log(2)  # the board's sharpness at a temperature of 1


@dataclass(frozen=True)
class Strength:
    """The sum of one amplitude feature over all channels, mapped from `low` and `low + span` to 0 and 1."""

    first: int
    low: int
    span: int


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by `edge_rbf.train` or `edge_rbf.load`. It never changes: teaching returns a new one."""

    sensor: str
    channels: tuple[str, ...]
    rate: float | None
    front: Front
    projection: Projection
    head: Head
    #: A novelty above this (Q10) is unknown.
    threshold: int
    #: How fast a unit's odds fall with its cost: 256ths of an octave for each unit of cost.
    sharpness: int
    strength: Strength | None
    #: For regression: a board's value is the target times 10^this. The one label is the target's name.
    value_decimals: int | None = None
    #: For a muscle sensor: the rule for its actions, and what it takes to find bad channels and to follow a band.
    action: ActionRule | None = None
    electrodes: Electrodes | None = None
    ring: Ring | None = None
    #: True if its classes follow a stream's slow drift.
    adapts: bool | None = None
    #: Only a model that learns has them, and not if it was trained before they were stored.
    limits: ChannelLimits | None = None
    #: With `--amount`. The lines that correct it are in the head's memory.
    amounts: Amounts | None = None

    def __post_init__(self) -> None:
        require(self.sensor in SENSORS, "sensor")
        require(len(self.channels) == len(self.front.sampling.scale), "number of channels")
        require(self.rate is None or 0 < self.rate <= MAX_RATE, "rate")
        require(self.projection.weights.shape == (self.head.dims, self.front.size), "projection")
        require(0 <= self.threshold <= NEVER_UNKNOWN and 1 <= self.sharpness < 1024, "calibration")
        require(self.classifier != "svm" or not self.rejects, "calibration")
        if self.value_decimals is not None:
            require(abs(self.value_decimals) <= MAX_DECIMALS and self.classifier == "rbf", "target")
            require(len(self.labels) == len(self.head.unit_labels) == 1, "target")
        require(not self.limits or len(self.limits.edges) == len(self.channels), "channel limits")
        if strength := self.strength:
            require(0 <= strength.first <= self.front.size - len(self.channels), "strength")
            require(abs(strength.low) < 2**24 and 0 < strength.span < 2**24, "strength")
        require(bool(self.amounts) == bool(self.learns and self.learner().layout.amounts), "amount")
        if self.amounts:
            shape = (2 * len(self.learner().layout.trained_labels) + 1, self.front.size)
            require(self.amounts.weights.shape == shape, "amount")
        channels = len(self.channels)
        if self.action:
            require(self.front.streaming and not self.target, "action")
            self.action.require_fits(self.head.dims, len(self.labels) * (not self.learns))
        if self.electrodes or self.ring:
            require(self.action and len(self.spans) * channels == self.front.size, "electrodes")
        if self.electrodes:
            self.electrodes.require_fits(self.spans, channels)
        if self.ring:
            require(self.learns and self.learner().layout.ring, "ring")
            self.ring.require_fits(channels, self.head.dims, self.turn)
        require(not self.adapts or (self.action and self.learns), "adapting")
        require(self.ring or not self.turn, "ring")

    def __repr__(self) -> str:
        return f"<Model: {self.sensor}, {len(self.channels)} channels, labels {list(self.labels)}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.head.labels

    @property
    def classifier(self) -> str:
        if isinstance(self.head, NetworkHead):
            return "rbf" if self.head.hidden else "svm"
        return "vebf-paper" if isinstance(self.head, EllipsoidHead) else "vebf"

    @property
    def target(self) -> str | None:
        """The name of the number that a regression model predicts."""
        return None if self.value_decimals is None else self.labels[0]

    @property
    def rejects(self) -> bool:
        """Whether any window can come back as unknown."""
        return self.threshold != NEVER_UNKNOWN

    @property
    def learns(self) -> bool:
        return isinstance(self.head, VebfHead)

    @property
    def rest(self) -> int:
        """The index of the class that means no action, or -1."""
        return self.labels.index(self.action.rest) if self.action and self.action.rest in self.labels else -1

    @property
    def turn(self) -> int:
        """How the band sat at the last lesson, which is where each stream starts."""
        return self.head.turn if isinstance(self.head, VebfHead) else 0

    @cached_property
    def spans(self) -> tuple[int, ...]:
        """For each kind of a waveform's features, how many channels before its own it is also made of."""
        measures = self.front.measures if isinstance(self.front, WaveformFront) else ()
        return tuple(MEASURES[name].span for name in measures)

    @property
    def temperature(self) -> float:
        return _SHARPNESS_ONE / self.sharpness

    @staticmethod
    def sharpness_at(temperature: float) -> int:
        return round(_SHARPNESS_ONE / temperature)

    @property
    def drift_shift(self) -> int:
        """The drift indicator looks back over about 2^this decisions."""
        return 8 if self.front.streaming else 3

    @cached_property
    def fingerprint(self) -> int:
        """Of all that training froze. A model and everything taught from it share one."""
        return codec.fingerprint(self)

    def to_bytes(self) -> bytes:
        return codec.encode(self)

    def save(self, path: PathLike) -> None:
        write_atomically(path, self.to_bytes())

    def prepare(self, recordings: Recordings, to_act: bool = False) -> list[Recording]:
        """The stretches to start the front end on, each with the model's channels and at least one window.

        Actions must not know where a label changes, so `to_act` a model that has them cuts only at gaps.
        """
        if name := self.target or (self.amounts.name if self.amounts else None):
            given = preparation.listed(recordings)
            recordings = [with_target(r, name, self.sensor, keep_labels=not self.target) for r in given]
        listed = [match_channels(r, self.channels) for r in preparation.as_list(recordings)]
        listed = preparation.by_file_names(listed, self.labels)
        for r in listed:
            if r.rate and self.rate and abs(r.rate / self.rate - 1) > RATE_TOLERANCE:
                raise DataError(
                    f"{name_of(r)} was recorded at {r.rate:g} Hz, but the model was trained at {self.rate:g} Hz.",
                    "Record at the model's rate, or train at this one. If the file's clock is wrong, give --rate.",
                )
        front = self.front
        if front.high_passed and (beyond := [r for r in listed if front.sampling.clips(r.frames)]):
            log.warning(
                "%s has readings far beyond those in training, which a board would clip. "
                "Check the units, or train again.",
                name_of(beyond[0]),
            )
        cut = front.cut if not to_act else unbroken if self.action else front.cut_to_follow
        parts = [part for r in listed for part in cut(r)]
        # A quiet night has no sniff, which is an answer and no mistake.
        return long_enough(parts, front.window, front.unit) if parts or not to_act else []

    def features(self, frames: Floats) -> Floats:
        """`[window, feature]` for one prepared recording."""
        return self.front.stream().feed(frames)

    def project(self, features: Floats, turn: int | None = None) -> Floats:
        """For a band that sits at this turn, or as at the last lesson."""
        return self.projection(turned(features, self.spans, self.turn if turn is None else turn))

    def decide(self, features: Floats) -> Raw:
        """On each window by itself, as ONNX does. A runner adds what a stream works out."""
        return self.classify(self.project(features), features)[0]

    def classify(self, points: Floats, features: Floats, unmoved: Floats | None = None) -> tuple[Raw, Floats]:
        """The decisions, and each unit's cost. If adapting has moved the points, novelty is that of the `unmoved`."""
        costs = self.head.costs(points)
        winners = costs.argmin(axis=1)
        nearest = self.head.unit_labels[winners]
        novelty = self.head.novelty(points if unmoved is None else unmoved, winners) * COST_ONE
        chances = class_probabilities(costs, self.head.unit_labels, len(self.labels), self.temperature)
        confidence = chances[np.arange(len(points)), nearest] * 255
        unknown = np.minimum(novelty, NEVER_UNKNOWN) > self.threshold
        value = costs[:, 0] * COST_ONE if self.target else np.zeros(len(points))
        if self.amounts:
            value = self.amounts(self.learner(), features, nearest, novelty, unknown)
        return Raw.alone(nearest, unknown, novelty, confidence, self.strength_of(features), value), costs

    def strength_of(self, features: Floats) -> Floats:
        """0 to 255."""
        if not (strength := self.strength):
            return np.zeros(len(features))
        result: Floats = (
            np.clip(self.levels(features) - self.level_shift, 0, strength.span) * 255 / strength.span
        )
        return result

    def levels(self, features: Floats) -> Floats:
        """How much louder each window is than the quietest class was in training."""
        if not (strength := self.strength):
            return np.zeros(len(features))
        result: Floats = (
            features[:, strength.first : strength.first + len(self.channels)].sum(axis=1) - strength.low
        )
        return result

    @property
    def level_shift(self) -> int:
        """How much louder that class was at the last recalibration."""
        return self.head.level_shift if isinstance(self.head, VebfHead) else 0

    @cached_property
    def channel_limits(self) -> ChannelLimits:
        return self.limits or ChannelLimits.guessed(self.front, self.projection.weights)

    # These two are the manual's shorthands for the host's runner, and the only imports that run upward.

    def predict(self, recordings: Recordings) -> Decisions:
        """In float. `edge_rbf.predict` also runs the integer path, ONNX or a board."""
        from edge_rbf.runner.backends import predict

        return predict(self, recordings)

    def teach(self, recordings: Recordings, recalibrate: bool = False) -> "Model":
        """Add to what is known, new labels included. With `recalibrate`, re-learn each class that is given."""
        from edge_rbf.runner.backends import teach

        return teach(self, recordings, recalibrate=recalibrate)

    def forget(self, label: str) -> "Model":
        """Without this class. Those after it move down by one."""
        head = self.learner()
        if label not in self.labels:
            raise ModelError(f"The model has no class {label!r}. It has {listing(self.labels)}.")
        if np.all(head.unit_labels == self.labels.index(label)):
            raise ModelError(f"{label!r} is the model's last class, and cannot be forgotten.")
        return replace(self, head=head.without(self.labels.index(label)))

    def memory_bytes(self) -> bytes:
        """The learned state, as a board holds it."""
        return self.head.memory if isinstance(self.head, VebfHead) else b""

    def with_memory(self, memory: bytes) -> "Model":
        return (
            self
            if memory == self.memory_bytes()
            else replace(self, head=replace(self.learner(), memory=memory))
        )

    def learner(self) -> VebfHead:
        if not isinstance(self.head, VebfHead):
            if self.target:
                raise ModelError(
                    "A regression model cannot learn after training.",
                    "Train again, with the new recordings added.",
                )
            raise ModelError(
                f"This model ({self.classifier}) cannot learn after training.",
                "Train with --classifier vebf for one that can.",
            )
        return self.head
