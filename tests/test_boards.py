"""Real models on the boards: what fits, what keeps up, what lasts, and the commands around that."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import serial

import edge_rbf
from benchmarks.boards import myo_counts, run_on_adc
from benchmarks.datasets import trials
from edge_rbf import simulate
from edge_rbf.export import integer
from edge_rbf.export.c_tables import tables
from firmware_export import boards
from firmware_export.build import DoesNotFit, build
from firmware_export.emulate import Emulator
from firmware_export.pace import require_pace
from tests import models
from tests.board_tools import EVERY_BOARD, needs_avr, uno_model, uno_recordings, with_tools
from tests.folders import command as run
from tests.needs import needs_data, needs_tools


@pytest.fixture
def model_file(tmp_path):
    uno_model().save(tmp_path / "hand.erbf")
    return tmp_path / "hand.erbf"


@pytest.mark.parametrize("name", EVERY_BOARD)
def test_a_lesson_outlasts_a_reset_and_a_power_cut_and_can_be_undone(name, tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_RBF_BACKUPS", str(tmp_path))
    model = uno_model()
    with Emulator(build(tables(model), name)) as emulator:
        with edge_rbf.connect(emulator.port, model) as board:
            board.teach(uno_recordings(1, ("pinch",))[:1])
            taught = board.pull().memory_bytes()
        assert taught != model.memory_bytes()
        for interruption in (emulator.reset, emulator.power_cycle):
            interruption()
            with edge_rbf.connect(emulator.port, model) as board:
                assert board.pull().memory_bytes() == taught
                if interruption == emulator.power_cycle:
                    board.undo()
                    assert board.pull().memory_bytes() == model.memory_bytes()


@needs_avr
@needs_data
def test_an_uno_learns_real_emg_from_its_adc_with_no_sample_dropped():
    model = edge_rbf.train(trials("emg_myo", subject=0, session=0), board="uno")
    assert (len(model.channels), model.rate, len(model.labels)) == (8, 200, 7)
    result = run_on_adc(model, myo_counts())
    assert result.decisions >= 40 and result.learned >= 20
    assert (result.wrong, result.gaps) == (0, 0)
    assert result.classifying < result.learning <= 0.5
    assert result.stack_bytes <= result.image.stack_bytes <= 2048 - result.image.ram_bytes
    # `build` works the load out from single steps. The running firmware must bear that out.
    pace = require_pace(tables(model), result.image)
    assert (pace.classifying, pace.learning) == pytest.approx((result.classifying, result.learning), abs=0.05)


@needs_avr
def test_a_model_too_large_for_an_uno_is_refused_with_the_numbers():
    with pytest.raises(
        DoesNotFit, match=r"needs 2,\d+ bytes of RAM .* has 2,048.* storage.* 512.*--board uno"
    ):
        build(tables(models.model("emg")), "uno")
    huge = edge_rbf.train(uno_recordings(), shape="own", dims=24, neurons=40)
    with pytest.raises(DoesNotFit, match=r"needs at least \d\d,\d+ bytes of RAM, and the mega has 8,192"):
        build(tables(huge), "mega")


@pytest.mark.parametrize(
    ("name", "rate", "message"),
    [
        pytest.param(
            "mega", 1500, r"needs up to \d\d,\d+,\d+ cycles a second, and has 16,000,000", marks=needs_avr
        ),
        pytest.param("mega", 2000, r"16,000 samples a second .* ADC gives 15,000", marks=needs_avr),
        pytest.param("microbit", 20000, "cannot keep up with 20000 Hz", marks=needs_tools("qemu-system-arm")),
    ],
)
def test_a_model_too_fast_for_its_board_is_refused_with_the_numbers(name, rate, message, tmp_path):
    recordings = simulate.emg(simulate.GESTURES[:2], repetitions=2, seconds=0.6, rate=rate)
    edge_rbf.train(recordings, dims=4, features="lf,hf,sd,dd").save(tmp_path / "fast.erbf")  # on every frame
    for command in (["build"], ["flash", "--port", tmp_path / "no port"]):
        result = run(*command, tmp_path / "fast.erbf", "--board", name)
        assert result.exit_code == 1 and re.search(message, result.stderr)


@needs_avr
def test_build_prints_the_sizes_that_binutils_finds(model_file, tmp_path):
    found = json.loads(run("build", model_file, "--board", "uno", "--json", "-o", tmp_path / "f.elf").stdout)
    listing = subprocess.run(["avr-size", tmp_path / "f.elf"], capture_output=True, text=True, check=True)
    text, data, bss = map(int, listing.stdout.splitlines()[1].split()[:3])
    assert (found["flash_bytes"], found["ram_bytes"]) == (text + data, data + bss)
    shown = run("build", model_file, "--board", "uno", "-o", tmp_path / "f.hex").stdout
    assert f"{data + bss + found['stack_bytes']:,} of 2,048 bytes" in shown
    assert (tmp_path / "f.hex").read_text().endswith(":00000001FF\n")


def test_the_storage_that_is_reported_is_what_a_lesson_writes(tmp_path):
    image = build(tables(uno_model()), "native")
    with Emulator(image, tmp_path / "banks") as emulator, edge_rbf.connect(emulator.port) as board:
        board.teach(uno_recordings(1, ("pinch",))[:1])
    assert len((tmp_path / "banks").read_bytes().rstrip(b"\xff")) == image.storage_bytes


def test_a_new_folder_is_a_new_board(tmp_path, monkeypatch, model_file):
    (tmp_path / "mine").mkdir()
    for name in ("board.toml", "port.c"):
        (tmp_path / "mine" / name).write_text((boards.DEVICES / "native" / name).read_text())
    monkeypatch.setattr(boards, "DEVICES", tmp_path)
    assert "mine" in run("boards").stdout
    with edge_rbf.connect("emulated:mine", uno_model()) as board:
        assert board.labels == uno_model().labels
    assert "Choose one of: mine" in run("build", model_file, "--board", "other").stderr


def test_boards_and_ports_list():
    listed = {line.partition(" ")[0] for line in run("boards").stdout.splitlines()}
    assert listed >= {"mega", "microbit", "native", "rv32", "stm32f4", "uno"}
    result = run("ports")
    assert result.exit_code == 0 and result.output


@contextmanager
def emulating(*arguments):
    command = [sys.executable, "-m", "edge_rbf", "emulate", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.kill()


def descendants(pid):
    children = [
        int(word)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for word in path.read_text().split()
    ]
    return children + [below for child in children for below in descendants(child)]


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    ("name", "ending"),
    [
        pytest.param("native", signal.SIGINT),
        pytest.param("uno", signal.SIGTERM, marks=needs_avr),
        pytest.param("stm32f4", signal.SIGKILL, marks=needs_tools("qemu-system-arm")),
    ],
)
def test_emulate_replays_a_file_and_leaves_nothing_behind(name, ending, model_file, tmp_path):
    model, samples = uno_model(), uno_recordings(1)[3].frames.astype(int) - 512  # signed, as a band gives it
    np.savetxt(tmp_path / "fist.csv", samples, "%d", ",")
    with emulating(model_file, "--board", name, "--replay", tmp_path / "fist.csv") as (process, port):
        with edge_rbf.connect(port, model) as board:
            board.watch()
            while not len((answers := board.listen()).frame):
                pass
        window = (answers.frame - model.front.window) // model.front.hop
        features = integer.features(model, np.tile(samples, (60, 1)))
        assert answers.raw.novelty.tolist() == integer.decide(model, features[window]).novelty.tolist()

        started = descendants(process.pid)
        assert len(started) == 2
        os.kill(process.pid, ending)
        assert process.wait(20) == (-ending if ending == signal.SIGKILL else 0)
    for _ in range(200):
        if not any(map(alive, started)):
            return
        time.sleep(0.05)
    pytest.fail("an emulator was left running")


@pytest.mark.skipif(sys.platform != "linux", reason="sends SIGHUP")
@needs_tools("qemu-system-arm")
def test_closing_the_terminal_keeps_the_storage(model_file, tmp_path):
    with emulating(model_file, "--board", "microbit", "--storage", tmp_path / "banks") as (process, port):
        with edge_rbf.connect(port, uno_model()) as board:
            board.teach(uno_recordings(1, ("pinch",))[:1])
        process.send_signal(signal.SIGHUP)
        assert process.wait(20) == 0
    assert b"pinch" in (tmp_path / "banks").read_bytes()


@pytest.mark.parametrize("name", [with_tools("mega")])
def test_a_board_works_alone_and_prints_what_it_senses(name):
    fist = uno_recordings(1)[2]
    with (
        Emulator(build(tables(uno_model()), name), replay=fist.frames.astype(int)) as emulator,
        serial.Serial(emulator.port, timeout=20) as port,
    ):
        lines = [port.readline().decode().split()[-1] for _ in range(8)]
    assert max(lines, key=lines.count) == fist.label == "fist"
