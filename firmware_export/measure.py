"""What a model's header costs on a board by itself: flash, RAM, stack, and the work of each step."""

from dataclasses import dataclass
from importlib.util import find_spec

import serial

from firmware_export.boards import Board
from firmware_export.build import Image, compile_firmware
from firmware_export.emulate import Emulator, EmulatorError, wait_for_start
from firmware_export.header import render_header
from firmware_export.tables import Tables
from firmware_export.toolchain import SUPPORT

#: Switches: a build that only predicts, and one that uses erbf_push where it would use erbf_push_block.
NO_LEARNING, BY_FRAME = "ERBF_NO_LEARNING", "BY_FRAME"
_STEPS = ("nothing", "begin", "decision", "classifier", "aim", "lesson", "novelty")  # as in support/measure.c
_SCRIPT = ("nothing", *_STEPS)  # On a serial port, the first only marks where counting starts.


@dataclass(frozen=True)
class Size:
    flash_bytes: int
    #: The state. The stack comes on top of it.
    ram_bytes: int


@dataclass(frozen=True)
class Work:
    #: "cycles" on an AVR, and elsewhere "instructions".
    unit: str
    #: A hop of frames, the features, and the prediction.
    decision: int
    #: From the features on.
    classifier: int
    #: Learning one window, factoring the covariances again, and the next prediction. None without learning.
    lesson: int | None
    #: The deepest that any of these went.
    stack_bytes: int


def steps_image(tables: Tables, board: Board, *switches: str) -> Image:
    """support/measure.c with these macros defined, built as the board's firmware is."""
    source = "".join(f"#define {switch}\n" for switch in switches) + (SUPPORT / "measure.c").read_text()
    return compile_firmware({"model.h": render_header(tables), "main.c": source}, board)


def header_size(tables: Tables, board: Board, *switches: str) -> Size:
    """What init, push_block, predict and learn add to a firmware, with the compiler's helpers that they need."""
    image, without = (
        steps_image(tables, board, *switches),
        steps_image(tables, board, *switches, "WITHOUT_MODEL"),
    )
    return Size(image.flash_bytes - without.flash_bytes, image.ram_bytes - without.ram_bytes)


def header_work(tables: Tables, board: Board, *switches: str) -> Work:
    """Counted on made-up frames. If there is nothing to count with, EmulatorError says what to install."""
    image = steps_image(tables, board, *switches)
    on_avr = board.emulator is not None and board.emulator.kind == "simavr"
    counts, stack = _cycles(image) if on_avr else _instructions(image)
    lesson = counts["lesson"] if tables.constants["can_learn"] and NO_LEARNING not in switches else None
    return Work(
        "cycles" if on_avr else "instructions", counts["decision"], counts["classifier"], lesson, stack
    )


def _instructions(image: Image) -> tuple[dict[str, int], int]:
    if not find_spec("unicorn"):
        raise EmulatorError("Counting instructions needs unicorn.", "Get it with: pip install unicorn")
    from firmware_export.chip import Chip

    chip = Chip(image.path)
    calls = [(step, chip.call(step)) for step in _SCRIPT]
    return {step: call.instructions for step, call in calls}, max(call.stack_bytes for _, call in calls)


def _cycles(image: Image) -> tuple[dict[str, int], int]:
    with Emulator(image) as emulator, serial.serial_for_url(emulator.port) as port:
        wait_for_start(port)
        port.timeout = 60
        usages = []
        for step in _SCRIPT:
            digit = b"%d" % _STEPS.index(step)
            port.write(digit)
            if not port.read_until(digit).endswith(digit):
                raise EmulatorError("The emulated board stopped answering.")
            usages.append(emulator.usage())
    cycles = {
        step: b.busy_cycles - a.busy_cycles
        for step, a, b in zip(_SCRIPT[1:], usages, usages[1:], strict=False)
    }
    return {step: count - cycles["nothing"] for step, count in cycles.items()}, usages[-1].stack_bytes or 0
