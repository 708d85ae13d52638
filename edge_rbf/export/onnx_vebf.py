"""The VEBF classifier in ONNX."""

from collections.abc import Callable

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.export.onnx_graph import Graph
from edge_rbf.methods.new_classes import REACH, STEEPNESS, between_classes, inverse_squares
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
    centres, (line_width, neuron_width) = head.discriminant.white_centres, head.widths / COST_ONE
    ways, scales = centres[head.partners] - centres, between_classes(centres, head.unit_labels)
    steepness = graph("Gather", float(STEEPNESS) * (head.partners != np.arange(len(centres))), winners)

    def steepened(distance: str, spread: str, width: float) -> str:
        return str(
            graph("Add", distance, graph("Mul", graph("Relu", graph("Sub", spread, width)), steepness))
        )

    scaled = graph("Gather", ways * inverse_squares(ways)[:, None], winners)
    share = graph(
        "Clip", graph("ReduceSum", graph("Mul", residual, scaled), [1]), -float(REACH), float(REACH)
    )
    across = graph("Sub", residual, graph("Mul", share, graph("Gather", ways, winners)))
    from_line, from_neuron = (
        graph("ReduceSumSquare", part, axes=[1], keepdims=0) for part in (across, residual)
    )

    one, other = np.tril_indices(len(centres), -1)
    along = graph("MatMul", residual, (centres[one] - centres[other]).T * np.sqrt(scales[one, other]))
    furthest = graph("ReduceMax", graph("Mul", along, along), axes=[1], keepdims=0)
    by_line, by_neuron = (
        steepened(from_line, from_line, line_width),
        steepened(from_neuron, furthest, neuron_width),
    )
    return str(graph("Min", by_line, by_neuron))
