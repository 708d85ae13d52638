"""A model in a board's arithmetic, on the host. It only predicts, and needs no C compiler."""

from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from edge_rbf import fixed
from edge_rbf.arrays import Ints
from edge_rbf.export.integer_front import integer_stream
from edge_rbf.export.integer_frozen import IntegerEllipsoids, IntegerNetwork
from edge_rbf.export.integer_vebf import IntegerVebf
from edge_rbf.model.decisions import Raw
from edge_rbf.model.frozen_heads import EllipsoidHead, NetworkHead
from edge_rbf.model.head import Head
from edge_rbf.model.model import Model
from edge_rbf.model.projection import POINT_BITS
from edge_rbf.model.ring import turned
from edge_rbf.model.vebf_head import VebfHead


class IntegerHead(Protocol):
    def costs(self, points: Ints) -> Ints: ...

    def novelty(self, points: Ints, winners: Ints) -> Ints: ...

    def tables(self) -> tuple[dict[str, int], dict[str, Any], tuple[str, ...]]:
        """The constants and arrays for C, and the runtime parts that use them."""


_LOWERINGS: dict[type, Any] = {
    VebfHead: IntegerVebf,
    NetworkHead: IntegerNetwork,
    EllipsoidHead: IntegerEllipsoids,
}


@lru_cache(maxsize=4)
def integer_head(head: Head) -> IntegerHead:
    lowered: IntegerHead = _LOWERINGS[type(head)](head)
    return lowered


def features(model: Model, samples: Ints) -> Ints:
    """`[window, feature]` for one recording's samples."""
    frames: Any = np.asarray(samples, np.int64)
    return integer_stream(model.front).feed(frames).astype(np.int64)


def points(model: Model, features: Ints, turn: int | None = None) -> Ints:
    projection = model.projection
    features = turned(
        features.astype(np.int64, copy=False), model.spans, model.turn if turn is None else turn
    )
    # Every sum is below 2^31, so float64 holds it exactly and BLAS can do the work.
    sums = (features.astype(np.float64) @ projection.weights.T.astype(np.float64)).astype(np.int64)
    return fixed.clamp((sums + projection.bias) >> projection.shift, POINT_BITS)


def decide(model: Model, features: Ints) -> Raw:
    return classify(model, points(model, features), features)[0]


def classify(model: Model, projected: Ints, features: Ints, unmoved: Ints | None = None) -> tuple[Raw, Ints]:
    head, unit_labels = integer_head(model.head), model.head.unit_labels
    costs = head.costs(projected)
    winners = costs.argmin(axis=1)
    nearest, novelty = unit_labels[winners], head.novelty(projected if unmoved is None else unmoved, winners)

    excess = costs - costs.min(axis=1, keepdims=True)
    odds = fixed.exp2(13 * fixed.Q16 - (excess * model.sharpness >> 2)) * (excess < 2**21)
    mine, total = (odds * (unit_labels == nearest[:, None])).sum(axis=1), odds.sum(axis=1)
    confidence = (255 * mine + total // 2) // total
    strength = model.strength_of(features.astype(np.float64)).astype(np.int64)
    value = costs[:, 0] if model.target else np.zeros_like(nearest)
    unknown = novelty > model.threshold
    if model.amounts:
        value = model.amounts(model.learner(), features.astype(np.int64), nearest, novelty, unknown)
    return Raw.alone(nearest, unknown, novelty, confidence, strength, value), costs
