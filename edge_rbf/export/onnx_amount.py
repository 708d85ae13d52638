"""A model's amount in ONNX. Each class's line is folded into its weights."""

import numpy as np

from edge_rbf.export.onnx_graph import Graph
from edge_rbf.model.amount import OCTAVE, Amounts, limits_of, slopes_of
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.model import Model


def add_amount(graph: Graph, model: Model, amounts: Amounts, features: str, label: str, novelty: str) -> str:
    """NaN where there is none."""
    head = model.learner()
    lines, rows = head.amount_lines[: len(model.labels)], amounts.rows(head)
    slopes = slopes_of(lines) / OCTAVE
    weights = amounts.weights[rows].T / 2**amounts.shift * slopes
    bias = (amounts.bias[rows] - 0.5 - lines["estimate"]) * slopes + lines["truth"]
    each = graph("Gemm", features, weights, bias)
    logs = graph("Reshape", graph("GatherElements", each, graph("Unsqueeze", label, [1]), axis=1), [-1])
    low, high = (graph("Gather", limit.astype(np.float64), label) for limit in limits_of(lines))
    given = graph("And", graph("GreaterOrEqual", logs, low), graph("LessOrEqual", logs, high))
    farthest = np.minimum(amounts.novelty_limits(head), model.threshold) / COST_ONE
    given = graph("And", given, graph("LessOrEqual", novelty, graph("Gather", farthest, label)))
    amount = graph("Exp", graph("Sub", graph("Mul", logs, np.log(2) / OCTAVE), amounts.decimals * np.log(10)))
    return str(graph("Where", given, amount, np.nan))
