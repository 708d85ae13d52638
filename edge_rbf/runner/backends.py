"""Running and teaching a model wherever the user says: in float, in integers, in ONNX or on a board."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from edge_rbf.choices import ON_HOST
from edge_rbf.model.decisions import Decisions
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings
from edge_rbf.runner.base import Runner
from edge_rbf.runner.host import HostRunner


def open_runner(model: Model, on: str) -> AbstractContextManager[Runner]:
    """`on` is float, int, onnx, onnx-int8, emulated:BOARD, or a serial port or pyserial URL."""
    if on in ON_HOST:
        return nullcontext(HostRunner(model, on))
    from edge_rbf.runner.connect import connect

    return connect(on, model)


def predict(
    model: Model, recordings: Recordings, on: str = "float", vote: int | None = None, frozen: bool = False
) -> Decisions:
    """With `frozen`, nothing is followed, adapted or repaired, which is what ONNX computes."""
    with open_runner(model, on) as runner:
        runner.frozen = frozen
        decisions = runner.predict(recordings)
    return decisions if vote is None else decisions.voted(vote)


def teach(
    model: Model,
    recordings: Recordings = (),
    on: str = "float",
    recalibrate: bool = False,
    forget: str | Sequence[str] = (),
) -> Model:
    """The model after one lesson, which first forgets `forget`. From a board, it is what was read back."""
    model.learner()
    with open_runner(model, on) as runner:
        runner.teach(recordings, recalibrate, forget)
        return runner.model
