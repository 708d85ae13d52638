"""The whole job, start to finish, on simulated EMG."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from edge_rbf import simulate
from edge_rbf.errors import EdgeRbfError
from edge_rbf.evaluation.control import control
from edge_rbf.export.formats import export_model
from edge_rbf.export.onnx_run import open_session
from edge_rbf.files import make_folder
from edge_rbf.runner.backends import predict
from edge_rbf.runner.base import Runner
from edge_rbf.runner.connect import connect
from edge_rbf.runner.host import HostRunner
from edge_rbf.training.train import train
from firmware_export.toolchain import NoCompiler

_KNOWN, _NEW = simulate.GESTURES[:-1], simulate.GESTURES[-1]
_TURN, _LIFTED_FRAMES = 3, 3600


def run(say: Callable[[str], None], board_name: str = "native", keep_in: str | None = None) -> None:
    with ExitStack() as stack:
        folder = Path(keep_in or stack.enter_context(tempfile.TemporaryDirectory()))
        make_folder(folder)
        say("All the EMG in this demo is SIMULATED: 8 channels at 200 Hz. Real recordings score lower.\n")

        say(f"1. Training on {', '.join(_KNOWN)}")
        model = train(simulate.emg(_KNOWN, repetitions=4), sensor="emg", mains=50, ring=True)
        model.save(folder / "hand.erbf")
        export_model(model, folder / "hand.h", "c")
        say(f"2. Exported hand.h, one C header of {(folder / 'hand.h').stat().st_size // 1024} KB")

        try:
            board: Runner = stack.enter_context(connect(f"emulated:{board_name}", model))
            say(f"3. Booted the firmware on an emulated board ({board_name}), over a serial link")
        except NoCompiler:
            board = HostRunner(model)
            say("3. There is no C compiler, so no board was booted: the rest runs on the host")

        later = simulate.emg(_KNOWN, repetitions=1, seed=1)
        decisions = board.predict(later)
        say(
            f"4. Streamed new recordings to {board.name}: {_share(decisions.nearest == decisions.truth)} right"
        )
        if not isinstance(board, HostRunner):
            if decisions.to_csv() != predict(model, later, "int").to_csv():
                raise EdgeRbfError(
                    "The board and the host's integer path disagree.", "`edge-rbf verify` finds where."
                )
            say("   Every number equals the host's integer path")

        lesson, test = simulate.emg([_NEW], repetitions=2, seed=2)
        say(f"5. Made a gesture that it never saw, {_NEW}: {_share(board.predict([test]).unknown)} unknown")
        board.teach([lesson])
        say(
            f"6. Taught it {_NEW} from two seconds. Another {_NEW}: {_share(board.predict([test]).label == _NEW)} right"
        )

        taught = board.model
        taught.save(folder / "hand2.erbf")
        say(f"7. Read the model back from {board.name}. It knows {', '.join(taught.labels)}")
        export_model(taught, folder / "hand2.onnx", "onnx")
        session = open_session((folder / "hand2.onnx").read_bytes())
        (labels,) = session.run(["label"], {"frames": test.frames.astype(np.float32)})
        say(f"8. Ran it as ONNX, from raw frames: {_share(labels == taught.labels.index(_NEW))} {_NEW}")
        _wear_again(say, board)
        if keep_in:
            say(f"\nThe files are in {folder}")
    say("\nWith your own recordings: edge-rbf train gestures/ --sensor emg --rate 200 -o hand.erbf")


def _wear_again(say: Callable[[str], None], board: Runner) -> None:
    session = simulate.session(rounds=4, turn=-_TURN, seed=3)
    session.frames[-_LIFTED_FRAMES:, 2] = 0
    decisions = board.predict([session])
    assert decisions.turn is not None and decisions.faults is not None and decisions.action is not None
    right, labelled = decisions.label == decisions.truth, decisions.truth != ""
    found, lifted = decisions.turn != 0, decisions.faults != ""
    say(f"9. Put the band on again, turned by {_TURN} electrodes: {_share(right[labelled & ~found])} right")
    if found.any():
        say(
            f"   After {decisions.time[found][0]:.0f} s of use, with no labels, {board.name} found a turn of "
            f"{decisions.turn[-1]:g}: {_share(right[labelled & found & ~lifted])} right"
        )
    without = _share(right[labelled & lifted])
    say(f"10. Lifted an electrode. It named {decisions.faults[-1]}, and did without: {without} right")
    acted = control(decisions, "rest", decisions.time[1] - decisions.time[0])
    say(f"    Wrong actions in all that time: {acted.strays_per_minute if acted else 0:.1f} a minute")


def _share(flags: np.ndarray) -> str:
    return f"{np.count_nonzero(flags)} of {len(flags)} windows"
