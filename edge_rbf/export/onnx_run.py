"""Running a model's ONNX graph in onnxruntime."""

from typing import Any

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import ModelError
from edge_rbf.frontend.front import Front, Stream
from edge_rbf.frontend.windows import pieces
from edge_rbf.model.amount import NO_AMOUNT
from edge_rbf.model.decisions import Raw
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.model import NEVER_UNKNOWN, Model


def open_session(graph: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # The graph is too small for threads to pay.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class OnnxStream(Stream):
    """The graph holds the classifier too, so its rows are not features but what `decide` reads."""

    def __init__(self, session: Any, front: Front) -> None:
        self._session, self._front = session, front
        self._kind = np.float64 if session.get_inputs()[0].type == "tensor(double)" else np.float32
        self._carried: dict[str, Any] = {}
        self._air, self._broken, self._spoilt = np.empty((0, len(front.sampling.scale))), False, 0

    def gap(self) -> None:
        if self._front.once or not self._front.baseline:
            raise ModelError("An ONNX graph has no rule for lost frames.", "Restart it.")
        self._carried, self._broken = {}, True

    def _features(self, frames: Floats) -> Floats:
        """After a gap the graph is given the old baseline again, and the windows that hold that are dropped."""
        front, air = self._front, self._air
        self._air = np.concatenate([air, frames[: front.baseline - len(air)]])
        if self._broken and len(frames):
            self._broken, self._spoilt = False, len(air) // front.hop + 1
            frames = np.concatenate([air, frames[[0] * (self._spoilt * front.hop - len(air))], frames])
        rows, spoilt = self._run(frames), self._spoilt
        self._spoilt = max(spoilt - len(rows), 0)
        return rows[spoilt:]

    def _run(self, frames: Floats) -> Floats:
        """It goes in in pieces, so that memory does not grow with its length."""
        names, rows = [output.name for output in self._session.get_outputs()], []
        for piece in pieces(frames, frames.shape[1], self._front.window):
            results = self._session.run(None, {"frames": piece.astype(self._kind), **self._carried})
            found = dict(zip(names, results, strict=True))
            self._carried = {"state": found["next_state"]} if "next_state" in found else {}
            nearest, zeros = found["label"], np.zeros(len(found["label"]))
            confidence = found["probabilities"][np.arange(len(nearest)), nearest]
            optional: list[Any] = [
                found.get("strength", zeros),
                found.get("value", found.get("amount", zeros)),
            ]
            rows.append(np.column_stack([nearest, found["novelty"], confidence, *optional]))
        return np.concatenate(rows)


def decide(model: Model, rows: Floats) -> Raw:
    decimals = model.amounts.decimals if model.amounts else model.value_decimals or 0
    nearest, novelty, *others = (rows * [1, COST_ONE, 255, 255, 10.0**decimals]).T
    if model.amounts:
        others[-1] = np.nan_to_num(others[-1], nan=NO_AMOUNT)
    return Raw.alone(
        nearest.astype(np.int64), np.minimum(novelty, NEVER_UNKNOWN) > model.threshold, novelty, *others
    )
