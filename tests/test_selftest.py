"""`edge-rbf selftest`, on emulated boards that are sound and that are not."""

import logging
from contextlib import nullcontext
from dataclasses import replace

import pytest

import edge_rbf
from edge_rbf.errors import ModelError
from edge_rbf.export.c_tables import tables
from edge_rbf.runner.selftest import selftest
from firmware_export.boards import board
from firmware_export.build import build, compile_firmware
from firmware_export.emulate import Emulator
from firmware_export.sources import firmware_sources
from tests import models
from tests.board_tools import needs_avr, uno_model, uno_recordings
from tests.folders import command as run
from tests.needs import needs_tools

pytestmark = needs_tools("cc")


@pytest.fixture(autouse=True)
def backups(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_RBF_BACKUPS", str(tmp_path))


@pytest.fixture
def owner(caplog):
    """Returns a function that says what the owner does when asked to reset the board."""
    handler, logger = logging.Handler(), logging.getLogger("edge_rbf.runner.selftest")
    caplog.set_level(logging.INFO, logger.name)
    logger.addHandler(handler)
    yield lambda action: setattr(handler, "emit", lambda record: action())
    logger.removeHandler(handler)


def verdicts(port, wait=20):
    return {result.check: result.verdict for result in selftest(port, wait) if result.verdict}


def teach(port):
    with edge_rbf.connect(port) as device:
        device.teach(uno_recordings(1, ("pinch",))[:1])
    return memory(port)


def memory(port):
    with edge_rbf.connect(port) as device:
        return device.pull().memory_bytes()


@needs_avr
def test_an_uno_needs_no_hand_and_keeps_what_it_had_learned(tmp_path):
    counts = uno_recordings()[2].frames.astype(int)
    with Emulator(build(tables(uno_model()), "uno"), replay=counts) as uno:
        taught = teach(uno.port)
        said = run("selftest", "--port", uno.port).stdout
        uno.power_cycle()
        assert memory(uno.port) == taught != uno_model().memory_bytes()
    rows = {line.split()[0]: line.split()[1] for line in said.splitlines()}
    assert [rows[check] for check in ("Answers", "Lesson", "Reset", "Restore")] == ["ok"] * 4
    assert (
        "frames a second of 200, 0 gaps" in said and "learned noise" in said
    )  # A busy host slows the emulator.
    assert f"{uno_model().fingerprint:08x}" in said and len(list(tmp_path.glob("*.erbf"))) == 1


@pytest.mark.parametrize("name", ["emg-volts", "enose", "enose-sliding", "table", "grip"])
def test_every_kind_of_model_passes_once_its_owner_resets_it(name, owner):
    model = models.model(name)
    with Emulator(build(tables(model), "native")) as emulator:
        owner(emulator.power_cycle)
        found = verdicts(emulator.port)
        assert memory(emulator.port) == model.memory_bytes()
    lesson = "ok" if model.learns else "skipped"
    assert found == {
        "Link": "ok",
        "Timing": "skipped",
        "Answers": "ok",
        "Lesson": lesson,
        "Reset": lesson,
        "Restore": "ok",
    }


@pytest.mark.parametrize("lessons", [0, 1, 2])
def test_the_last_lesson_can_still_be_undone(lessons, owner):
    with Emulator(build(tables(uno_model()), "native")) as emulator:
        states = [memory(emulator.port), *(teach(emulator.port) for _ in range(lessons))]
        owner(emulator.power_cycle)
        assert verdicts(emulator.port)["Restore"] == "ok"
        emulator.power_cycle()
        assert memory(emulator.port) == states[-1]
        with (
            edge_rbf.connect(emulator.port) as device,
            nullcontext() if lessons else pytest.raises(ModelError),
        ):
            device.undo()
        assert memory(emulator.port) == states[max(lessons - 1, 0)] and len(set(states)) == len(states)


def test_a_board_that_is_never_reset_does_not_pass_for_it():
    with Emulator(build(tables(uno_model()), "native")) as emulator:
        assert verdicts(emulator.port, wait=0)["Reset"] == "skipped"
        assert verdicts(emulator.port, wait=0.3)["Reset"] == "FAILED"


def test_storage_that_forgets_fails_and_the_learning_is_put_back(owner, tmp_path):
    with Emulator(build(tables(uno_model()), "native"), tmp_path / "banks") as emulator:
        taught = teach(emulator.port)

        def forget_and_reset():
            (tmp_path / "banks").write_bytes(bytes(2 * board("native").bank_bytes))
            emulator.power_cycle()

        owner(forget_and_reset)
        found = verdicts(emulator.port)
        assert (found["Reset"], found["Restore"], memory(emulator.port)) == ("FAILED", "ok", taught)


def test_a_wrong_rate_and_wrong_arithmetic_fail():
    lowered = tables(uno_model())
    wrong = {"period_us": 10_000, "projection_shift": lowered.constants["projection_shift"] + 1}
    sources = firmware_sources(replace(lowered, constants={**lowered.constants, **wrong}))
    with Emulator(
        compile_firmware(sources, board("native")), replay=uno_recordings()[2].frames.astype(int)
    ) as emulator:
        result = run("selftest", "--port", emulator.port, "--wait", 0)
    rows = {line.split()[0]: line for line in result.stdout.splitlines()}
    assert result.exit_code == 1 and "FAILED" in rows["Timing"] and "'projection'" in rows["Answers"]


def test_ctrl_c_puts_the_learning_back(owner):
    def interrupt():
        raise KeyboardInterrupt

    with Emulator(build(tables(uno_model()), "native")) as emulator:
        taught = teach(emulator.port)
        owner(interrupt)
        with pytest.raises(KeyboardInterrupt):
            verdicts(emulator.port)
        assert memory(emulator.port) == taught
