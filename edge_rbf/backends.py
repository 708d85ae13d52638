"""Running and teaching a model wherever the user says: in float, in integers, in ONNX or on a board."""

from collections.abc import Sequence
from functools import partial

from edge_rbf.choices import ON_HOST
from edge_rbf.errors import ModelError
from edge_rbf.model.decisions import Decisions
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings, as_list


def predict(model: Model, recordings: Recordings, on: str = "float", vote: int | None = None) -> Decisions:
    """`on` is float, int, onnx, onnx-int8, emulated:BOARD, or a serial port or pyserial URL."""
    if on == "float":
        decisions = model.predict(recordings)
    elif on == "int":
        from edge_rbf.export import integer

        prepared = model.prepare(recordings)
        features = [integer.features(model, model.front.samples(r.frames)) for r in prepared]
        decisions = Decisions.of(model, prepared, features, partial(integer.decide, model))
    elif on in ON_HOST:
        from edge_rbf.export.onnx_run import OnnxRunner

        run = OnnxRunner(model, int8=on == "onnx-int8")
        decisions = Decisions.from_raw(model, [(r, run(r.frames)) for r in model.prepare(recordings)])
    else:
        from edge_rbf.link.connect import connect

        with connect(on, model) as board:
            decisions = board.predict(as_list(recordings))
    return decisions if vote is None else decisions.voted(vote)


def teach(
    model: Model,
    recordings: Recordings = (),
    on: str = "float",
    recalibrate: bool = False,
    forget: str | Sequence[str] = (),
) -> Model:
    """The model without the classes in `forget`, and after one lesson. From a board, it is what was read back."""
    model.learner()
    forget = [forget] if isinstance(forget, str) else forget
    listed = [] if forget and not recordings else as_list(recordings)
    if on == "float":
        for label in forget:
            model = model.forget(label)
        return model.teach(listed, recalibrate) if listed else model
    if on in ON_HOST:
        raise ModelError(
            f"{on} only predicts.", "Teach in float, or in a board's integers with --on emulated:native."
        )
    from edge_rbf.link.connect import connect

    with connect(on, model) as board:
        if forget:  # Rehearsed on the host, so that a lesson which is then refused costs the board no class.
            teach(board.model, listed, "float", recalibrate, forget)
        for label in forget:
            board.forget(label)
        if listed:
            board.teach(listed, recalibrate)
        return board.pull()
