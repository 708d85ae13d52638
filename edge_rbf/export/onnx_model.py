"""A model as an ONNX graph, in standard operators."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto

from edge_rbf.arrays import Floats
from edge_rbf.export.onnx_amount import add_amount
from edge_rbf.export.onnx_front import add_front
from edge_rbf.export.onnx_frozen import add_ellipsoids, add_network
from edge_rbf.export.onnx_graph import Graph
from edge_rbf.export.onnx_vebf import Linear, add_vebf
from edge_rbf.model.frozen_heads import EllipsoidHead, NetworkHead
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.model import Model
from edge_rbf.model.projection import POINT_ONE, Projection
from edge_rbf.model.ring import turned
from edge_rbf.model.vebf_head import VebfHead

_LOWERINGS: dict[type, Any] = {VebfHead: add_vebf, NetworkHead: add_network, EllipsoidHead: add_ellipsoids}


def to_onnx(model: Model, int8: bool = False, after_features: bool = False) -> bytes:
    """From `frames` to decisions or, with `after_features`, from `features`."""
    graph, state = Graph(), None
    if after_features:
        features = graph.input("features", ["decisions", model.front.size])
    else:
        features, state = add_front(graph, model.front, _frames(graph, model))

    head, classes = model.head, len(model.labels)
    aligned = features
    if model.turn:
        aligned = graph("MatMul", features, turned(np.eye(model.front.size), model.spans, model.turn))
    linear = _projection(graph, model.projection, aligned, int8)
    # A regression model's one unit has the value as its cost, and a probability of 1 at any scale.
    factor = (
        -0.5 / model.temperature if model.value_decimals is None else COST_ONE / 10.0**model.value_decimals
    )
    logits, label, novelty = _LOWERINGS[type(head)](graph, head, linear, factor)
    probabilities = graph("Softmax", logits, axis=1)
    if not np.array_equal(head.unit_labels, np.arange(classes)):
        label = graph("Gather", head.unit_labels, label)
        probabilities = graph("MatMul", probabilities, np.eye(classes)[head.unit_labels])

    if model.amounts:
        graph.output(
            "amount", add_amount(graph, model, model.amounts, features, label, novelty), ["decisions"]
        )
    graph.output("label", label, ["decisions"], TensorProto.INT64)
    graph.output("novelty", novelty, ["decisions"])
    graph.output("probabilities", probabilities, ["decisions", classes])
    if model.target:
        graph.output("value", graph("Reshape", logits, [-1]), ["decisions"])
    if state:
        graph.output("next_state", state, ["next_state"])
    if (strength := model.strength) and not after_features:
        amplitudes = graph("Slice", features, [strength.first], [strength.first + len(model.channels)], [1])
        level = graph(
            "Sub", graph("ReduceSum", amplitudes, [1], keepdims=0), float(strength.low + model.level_shift)
        )
        graph.output(
            "strength", graph("Clip", graph("Div", level, float(strength.span)), 0.0, 1.0), ["decisions"]
        )

    metadata = {
        "labels": model.labels,
        "channels": model.channels,
        "rate": model.rate,
        "window": model.front.window,
        "hop": model.front.hop,
        "threshold": model.threshold / COST_ONE if model.rejects else None,
    }
    return bytes(graph.model({key: json.dumps(value) for key, value in metadata.items()}).SerializeToString())


def _frames(graph: Graph, model: Model) -> str:
    """They are float32, unless that could not hold the signal on top of its offset."""
    offset = model.front.sampling.offset
    kind = TensorProto.FLOAT if offset is None else TensorProto.DOUBLE
    frames = graph.input("frames", ["time", len(model.channels)], kind=kind)
    if offset is None:
        return frames
    return str(graph("Cast", graph("Sub", frames, graph("Cast", offset, to=kind)), to=TensorProto.FLOAT))


def _projection(graph: Graph, projection: Projection, features: str, int8: bool) -> Linear:
    if not int8:
        return lambda matrix, offset: graph(
            "Gemm", features, projection.matrix @ matrix, projection.offset @ matrix + offset
        )
    steps = np.maximum(np.gcd.reduce(projection.weights, axis=0), 1)
    small = (projection.weights // steps).T.astype(np.int8)
    # Not DequantizeLinear: onnxruntime would fuse that into a kernel that rounds the features to 8 bits too.
    scales = steps[:, None] / (POINT_ONE * 2.0**projection.shift)
    weights = graph("Mul", graph("Cast", small, to=TensorProto.FLOAT), scales)
    points = graph("Gemm", features, weights, projection.offset)

    def linear(matrix: Floats, offset: Floats) -> str:
        return str(graph("Gemm", points, matrix, offset))

    return linear
