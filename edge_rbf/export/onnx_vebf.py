"""The VEBF classifier in ONNX."""

from collections.abc import Callable

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.export.onnx_graph import Graph
from edge_rbf.methods.new_classes import REACH, STEEPNESS, inverse_squares, thickness
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.vebf_head import VebfHead

#: Adds `points @ matrix + offset` to the graph, folded into the projection where it can be.
Linear = Callable[[Floats, Floats], str]


def add_vebf(graph: Graph, head: VebfHead, linear: Linear, factor: float) -> tuple[str, str, str]:
    """Each unit's cost times `factor`, which is negative; the winning unit; and the novelty."""
    shapes = head.discriminant
    white = linear(shapes.whitening, np.zeros(head.dims))
    if shapes.own:
        residuals = graph("Reshape", linear(shapes.matrix, shapes.offset), [-1, *shapes.white_centres.shape])
        costs = graph("Add", graph("ReduceSumSquare", residuals, axes=[2], keepdims=0), shapes.bias)
        logits = graph("Mul", costs, factor)
    else:
        logits = graph("Gemm", white, -2 * factor * shapes.white_centres.T, factor * shapes.offset)
    winners = graph("ArgMax", logits, axis=1, keepdims=0)

    residual = graph("Sub", white, graph("Gather", shapes.white_centres, winners))
    if head.has_partners:
        novelty = _with_new_classes(graph, head, residual, winners)
    else:
        novelty = graph("ReduceSumSquare", residual, axes=[1], keepdims=0)
    if len(head.effort_offsets):
        effort_offsets = np.vstack([np.zeros(head.dims), head.effort_offsets @ shapes.whitening])
        gains = graph("Gemm", residual, -2 * effort_offsets.T, (effort_offsets**2).sum(axis=1))
        novelty = graph("Add", novelty, graph("ReduceMin", gains, axes=[1], keepdims=0))
    if (shapes.leniency < 1).any():
        novelty = graph("Mul", novelty, graph("Gather", shapes.leniency, winners))
    return logits, winners, novelty


def _with_new_classes(graph: Graph, head: VebfHead, residual: str, winners: str) -> str:
    """The novelty. Any other class's neuron has no way to a partner, and no steepness."""
    centres = head.discriminant.white_centres
    ways = centres[head.partners] - centres
    scaled = graph("Gather", ways * inverse_squares(ways)[:, None], winners)
    share = graph(
        "Clip", graph("ReduceSum", graph("Mul", residual, scaled), [1]), -float(REACH), float(REACH)
    )
    across = graph("Sub", residual, graph("Mul", share, graph("Gather", ways, winners)))
    from_line = graph("ReduceSumSquare", across, axes=[1], keepdims=0)
    steepness = graph("Gather", float(STEEPNESS) * (head.partners != np.arange(len(centres))), winners)
    widths = graph("Gather", head.width / COST_ONE + thickness(ways), winners)
    return str(
        graph("Add", from_line, graph("Mul", graph("Relu", graph("Sub", from_line, widths)), steepness))
    )
