"""A full disk, no memory, a read-only home and a slip in -o each give one message, and lose nothing."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import edge_rbf
from edge_rbf.link.emulation import emulator
from tests.folders import command as run
from tests.folders import write_folder
from tests.link_cases import gesture, hand
from tests.needs import needs_tools


@pytest.fixture(autouse=True)
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    hand().save("hand.erbf")
    hand().save("other.model")
    write_folder(Path("data"), gesture("fist") + gesture("rest"))
    write_folder(Path("new"), gesture("pinch"))
    Path("notes.csv").hardlink_to(next(Path("data").rglob("*.csv")))


@pytest.mark.parametrize(
    "command",
    [
        "train data --sensor emg --rate 200 -o notes.csv",
        "teach hand.erbf data -o notes.csv",
        "pull --port emulated:native -o notes.csv",
        "report hand.erbf data -o notes.csv",
        "report hand.erbf data -o other.model",
        "export hand.erbf --format c -o hand.erbf",
        "export hand.erbf --format onnx -o other.model",
        "build hand.erbf -o hand.erbf",
    ],
)
def test_an_output_replaces_no_recording_and_no_model(command):
    target = Path(command.split()[-1])
    before = target.read_bytes()
    result = run(*command.split())
    assert result.exit_code and "overwrite" in result.stderr and target.read_bytes() == before


def test_a_model_may_replace_a_model():
    assert run("teach", "hand.erbf", "new", "-o", "other.model").exit_code == 0
    assert "pinch" in edge_rbf.load("other.model").labels


@pytest.mark.parametrize("command", ["predict hand.erbf data", "inspect hand.erbf --json", "boards"])
def test_standard_output_on_a_full_disk(command):
    with Path("/dev/full").open("w") as full:
        arguments = [sys.executable, "-m", "edge_rbf", *command.split()]
        result = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (
        1,
        "Error: Cannot write the output: No space left on device.\n",
    )


@needs_tools("cc")
def test_a_lesson_that_cannot_be_written_says_what_the_board_kept():
    with emulator(hand(), "native") as board:
        result = run("teach", "hand.erbf", "new", "--on", board.port, "-o", "/dev/full")
        with edge_rbf.connect(board.port) as device:
            assert result.exit_code and f"and knows: {', '.join(device.labels)}." in result.stderr
    assert "pinch" in result.stderr


def test_running_out_of_memory(monkeypatch):
    monkeypatch.setattr("edge_rbf.model.model.Model.prepare", lambda *_, **__: np.empty(2**57))
    result = run("predict", "hand.erbf", "data")
    assert result.exit_code == 1 and "ran out of memory" in result.stderr


def test_compiling_with_nowhere_to_keep_the_code(tmp_path):
    """Root may write anywhere, so each place for the cache is blocked by a file instead."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "loop.py").write_text(
        "from edge_rbf.compiled import compiled\nprint(compiled()(lambda: 42)())"
    )
    environment = {**os.environ, "HOME": "/dev/null", "XDG_CACHE_HOME": "/dev/null", "NUMBA_CACHE_DIR": ""}
    assert subprocess.check_output([sys.executable, "loop.py"], env=environment, text=True) == "42\n"
