"""Frames from an interrupt while the main loop predicts and learns. Each check also runs without the protection."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import edge_rbf
from edge_rbf import Recording
from tests import models
from tests.c_runtime import STRICT, CModel
from tests.fake_board import compile_with_firmware
from tests.needs import needs_tools

HARNESSES = Path(__file__).parent / "interrupts_c"
FRONT_ENDS = ["emg", "enose", "enose-sliding", "table"]
PROTECTED = "-DERBF_INTERRUPTS"


def race(name, folder, *options):
    flags = ["-g", "-fsanitize=thread", "-pthread", *options]
    program = compile_with_firmware(models.model(name), folder, *flags, HARNESSES / "threads.c")
    environment = {"TSAN_OPTIONS": "halt_on_error=1", "PATH": "/usr/bin:/bin"}
    # ThreadSanitizer cannot start where addresses are as random as recent kernels make them.
    return subprocess.run(
        ["setarch", "-R", program], capture_output=True, text=True, env=environment, timeout=120
    )


@needs_tools("cc", "setarch")
@pytest.mark.parametrize("name", FRONT_ENDS)
def test_two_threads_do_not_race(name, tmp_path):
    done = race(name, tmp_path, PROTECTED)
    assert (done.returncode, done.stderr) == (0, "")


@needs_tools("cc", "setarch")
def test_without_the_option_they_do(tmp_path):
    assert "data race" in race("emg", tmp_path).stderr


@needs_tools("avr-gcc", "simavr")
@pytest.mark.parametrize("options", [[PROTECTED], []], ids=["protected", "unprotected"])
def test_an_avr_is_interrupted_at_every_cycle(options, tmp_path):
    noise = np.random.default_rng(0).normal([[[20, 70]], [[70, 20]]], 15, size=(2, 400, 2)).round()
    takes = [Recording(frames, rate=200, label=label) for frames, label in zip(noise, "ab", strict=True)]
    small = {"window": "10ms", "hop": "5ms", "spare_classes": 0, "neurons": 2}
    edge_rbf.export_model(
        edge_rbf.train(takes, sensor="envelope", **small), tmp_path / "model.h", "c", "erbf"
    )
    flags = ["-std=gnu99", "-Os", "-mmcu=atmega328p", *STRICT, *options, f"-I{tmp_path}"]
    subprocess.run(["avr-gcc", *flags, HARNESSES / "avr_sweep.c", "-o", tmp_path / "sweep.elf"], check=True)
    command = ["simavr", "-m", "atmega328p", "-f", "16000000", tmp_path / "sweep.elf"]
    said = subprocess.run(command, capture_output=True, text=True, timeout=300).stderr
    trials, wrong = map(int, re.search(r"(\d+) (\d+)", said).groups())
    assert trials > 2000
    assert wrong == 0 if options else wrong > 100


@needs_tools("gcc")
@pytest.mark.parametrize("name", FRONT_ENDS)
def test_the_option_changes_no_answer_and_no_lesson(name):
    model, recordings = models.model(name), models.recordings(name)
    plain, protected = CModel(model), CModel(model, options=[PROTECTED])
    for recording in recordings[:3]:
        for label in (-1, 0):
            expected, found = (each.run(recording.frames, label, vote=3)[0] for each in (plain, protected))
            assert len(found["vote"])
            np.testing.assert_equal(found, expected)
    assert protected.pull().memory_bytes() == plain.pull().memory_bytes() != model.memory_bytes()


@pytest.mark.parametrize(
    "compiler",
    [
        pytest.param(command, id=command[0], marks=needs_tools(command[0]))
        for command in (
            ["arm-none-eabi-gcc", "-mcpu=cortex-m0"],
            ["riscv64-unknown-elf-gcc", "-march=rv32imc", "-mabi=ilp32"],
            ["clang", "--target=thumbv6m-none-eabi"],
            ["avr-gcc", "-mmcu=atmega328p"],
        )
    ],
)
def test_small_cores_need_no_library_of_atomics(compiler, tmp_path):
    edge_rbf.export_model(models.model("emg-small"), tmp_path / "erbf.c", "c")
    command = [*compiler, "-ffreestanding", "-Os", *STRICT, PROTECTED, "-S", "-o", "-", tmp_path / "erbf.c"]
    assembly = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "erbf_waiting" in assembly
    assert not re.search("__atomic|__sync", assembly)
