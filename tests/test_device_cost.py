"""What the header costs on a chip. Counts under emulation are exact, so these are no timings."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner

import edge_rbf
from edge_rbf import simulate
from edge_rbf.cli.inspect import command as inspect
from edge_rbf.export import integer
from edge_rbf.export.c_tables import tables
from firmware_export import measure
from firmware_export.boards import board
from firmware_export.build import compile_firmware
from firmware_export.chip import Chip
from firmware_export.footprint import footprint
from firmware_export.measure import BY_FRAME, NO_LEARNING, header_size, header_work, steps_image
from tests import models
from tests.needs import needs_tools

pytestmark = needs_tools("arm-none-eabi-gcc")

# The peers' instructions, from docs/benchmarks.md: the best chain at its best flags, and the others at -O2.
BEST_CHAIN = {"stm32f4": 15_964, "microbit": 62_114}
EIGENPROBLEM = {"stm32f4": 24_500, "microbit": 1_179_000}
EIGENPROBLEM_OF_TEN = {"stm32f4": 46_800, "microbit": 2_544_000}
Q15_CHAIN, MLP = 20_500, 6_500


@cache
def default_tables(rate, features=None):
    """8 channels and 7 classes, with counts so large that samples take 32 bits: the dearer case."""
    recordings = simulate.emg(gestures=simulate.GESTURES, rate=rate, repetitions=3, seconds=1)
    lowered = tables(
        edge_rbf.train([replace(r, frames=r.frames * 16) for r in recordings], features=features)
    )
    assert [lowered.constants[name] for name in ("channels", "classes", "sample_bytes")] == [8, 7, 4]
    return lowered


@pytest.mark.parametrize(("name", "lesson_times"), [("stm32f4", 2.5), ("microbit", 60)])
def test_a_decision_and_a_lesson_beat_the_peers(name, lesson_times):
    work, lean = (header_work(default_tables(1000, features), board(name)) for features in (None, "lean"))
    assert work.classifier < work.decision <= 0.94 * BEST_CHAIN[name]
    assert lean.classifier < lean.decision <= BEST_CHAIN[name] / 2
    assert header_work(default_tables(200), board(name)).lesson <= EIGENPROBLEM[name] / lesson_times
    assert work.classifier < work.lesson <= EIGENPROBLEM_OF_TEN[name] / lesson_times


def test_even_single_frames_beat_a_q15_chain():
    lowered, target = default_tables(1000, "lean"), board("stm32f4")
    assert (
        header_work(lowered, target).decision < header_work(lowered, target, BY_FRAME).decision <= Q15_CHAIN
    )


def test_the_classifier_beats_an_mlp():
    assert header_work(default_tables(200), board("stm32f4")).classifier <= MLP / 3


@pytest.mark.parametrize(("features", "flash", "ram"), [(None, 19_000, 4096), ("lean", 13_000, 2458)])
def test_flash_and_ram(features, flash, ram):
    lowered, target = default_tables(1000, features), board("stm32f4")
    learning, frozen = header_size(lowered, target), header_size(lowered, target, NO_LEARNING)
    assert lowered.arrays["projection"].nbytes < frozen.flash_bytes <= flash - 4000
    assert frozen.flash_bytes < learning.flash_bytes <= flash
    assert lowered.constants["memory_bytes"] < learning.ram_bytes
    assert learning.ram_bytes + header_work(lowered, target).stack_bytes <= ram


# Each counts down from its argument: 2 instructions, 5 a round, and 2 more. It leaves 24 bytes of stack unwritten.
_ARM = (
    "sub sp, #24; movw r1, #0; 1: subs r0, #1; it eq; addeq r1, #7; cmp.w r0, #0; bne 1b; add sp, #24; bx lr"
)
_RISCV = (
    "addi sp, sp, -24; .2byte 1; 1: addi a0, a0, -1; .2byte 1; nop; nop; bnez a0, 1b; addi sp, sp, 24; ret"
)


@pytest.mark.parametrize(
    ("name", "code"),
    [("stm32f4", _ARM), pytest.param("rv32", _RISCV, marks=needs_tools("riscv64-unknown-elf-gcc"))],
)
def test_instructions_and_stack_are_counted_exactly(name, code):
    source = f'__attribute__((naked)) int count(void) {{ __asm__("{code}"); }}\nint main(void) {{ return count(); }}'
    model_h = steps_image(default_tables(200), board(name)).sources["model.h"]
    chip = Chip(compile_firmware({"model.h": model_h, "main.c": source}, board(name)).path)
    for rounds in (1, 100):
        call = chip.call("count", rounds)
        assert (call.instructions, call.stack_bytes, call.result) == (4 + 5 * rounds, 24, 0)


@pytest.mark.parametrize("level", ["-O0", "-Os", "-O3"])
@pytest.mark.parametrize("name", ["stm32f4", "microbit"])
def test_answers_do_not_depend_on_the_optimizer(name, level):
    model, target = models.model("emg"), board(name)
    target = replace(target, compiler=replace(target.compiler, flags=[level]))
    chip = Chip(steps_image(tables(model), target).path)
    chip.call("begin")
    for recording in models.recordings("emg")[::4]:
        samples = model.front.samples(3 * recording.frames[100 : 100 + model.front.window])  # a firmer grip
        chip.call("restart")
        for hop in np.split(samples, model.front.window // model.front.hop):
            chip.write("frames", hop.astype(f"<i{tables(model).constants['sample_bytes']}").tobytes())
            chip.call("decision")
        expected = integer.decide(model, integer.features(model, samples))
        assert chip.call("novelty").result == expected.novelty[0]


@pytest.mark.parametrize(
    ("name", "unit"),
    [("stm32f4", "instructions"), pytest.param("uno", "cycles", marks=needs_tools("avr-gcc", "simavr"))],
)
def test_inspect_gives_sizes_and_costs(name, unit, tmp_path):
    models.model("emg-small").save(tmp_path / "m.erbf")
    facts = json.loads(
        CliRunner().invoke(inspect, [str(tmp_path / "m.erbf"), "--board", name, "--json"]).stdout
    )
    for size in ("flash_bytes", "ram_bytes"):
        assert 0 < facts[f"predict_only_{size}"] < facts[f"header_{size}"] < facts[size]
    assert 0 < facts["header_stack_bytes"] <= facts["stack_bytes"]
    assert 0 < facts[f"classifier_{unit}"] < min(facts[f"decision_{unit}"], facts[f"lesson_step_{unit}"])


@pytest.mark.parametrize("name", ["table", "enose", "enose-sliding", "audio", "rings"])
def test_every_kind_of_front_end_makes_a_decision_and_learns_when_measured(name):
    chip = Chip(steps_image(tables(models.model(name)), board("stm32f4")).path)
    results = {step: chip.call(step).result for step in ("begin", "decision", "aim", "lesson")}
    assert results["decision"] >= -1
    assert results["lesson"] >= -1


def test_without_unicorn_there_are_sizes_and_a_way_to_the_rest(monkeypatch, caplog):
    monkeypatch.setattr(measure, "find_spec", lambda name: None)
    facts = footprint(tables(models.model("emg-small")), "stm32f4")
    assert "header_flash_bytes" in facts
    assert "decision_instructions" not in facts
    assert "pip install unicorn" in caplog.text
