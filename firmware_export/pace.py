"""Whether a board keeps up with a model's rate, from cycles counted in its emulator."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path

import serial

from firmware_export.build import DoesNotFit, Image, compile_firmware
from firmware_export.emulate import Emulator, EmulatorError, wait_for_start
from firmware_export.measure import BY_FRAME, header_work
from firmware_export.tables import Tables
from firmware_export.toolchain import SUPPORT, cached

_log = logging.getLogger(__name__)
_ROUNDS = 5
_REPORT_SECONDS = 32 * 10 / 115_200  # The firmware waits while a decision is sent.


@dataclass(frozen=True)
class Pace:
    """Shares of the board's cycles at the model's rate."""

    classifying: float
    learning: float
    #: The longest that the firmware takes no frame from its queue.
    longest_step_us: int


def require_pace(tables: Tables, image: Image) -> Pace | None:
    """Refuse a model that is too fast for its board. None if it has no rate or nothing could be counted."""
    board, channels = image.board, len(tables.channels)
    if not tables.rate or not board.clock_hz:
        return None
    way_out = "Train it at a lower rate, with a longer --hop or fewer channels, or choose a faster board."
    own_sensor, on_adc = "sensor.c" in image.sources, channels <= board.adc_channels
    if on_adc and not own_sensor and channels * tables.rate > board.adc_samples_per_second:
        raise DoesNotFit(
            f"This model needs {channels * tables.rate:,.0f} samples a second ({channels} channels at "
            f"{tables.rate:g} Hz), and the {board.name}'s ADC gives {board.adc_samples_per_second:,}.",
            way_out,
        )
    try:
        counts_cycles = board.emulator and board.emulator.kind in ("qemu", "simavr")
        window, predict, learn = _step_cycles(image) if counts_cycles else _step_instructions(tables, image)
    except EmulatorError as error:
        _log.warning("Whether the %s keeps up with %g Hz was not checked. %s", board.name, tables.rate, error)
        return None
    hop = tables.constants["hop"]
    window += hop * channels * board.cycles_per_sample
    predict, learn = (step + round(_REPORT_SECONDS * board.clock_hz) for step in (predict, learn))
    budget = board.clock_hz * hop / tables.rate
    pace = Pace((window + predict) / budget, (window + learn) / budget, round(1e6 * learn / board.clock_hz))
    if pace.learning > 1:
        raise DoesNotFit(
            f"This model cannot keep up with {tables.rate:g} Hz on the {board.name}: it needs up to "
            f"{pace.learning * board.clock_hz:,.0f} cycles a second, and has {board.clock_hz:,}.",
            way_out,
        )
    queue_us = max(board.queue_us, 1e6 / tables.rate)
    if (on_adc or own_sensor) and pace.longest_step_us > queue_us:
        raise DoesNotFit(
            f"This model would drop samples on the {board.name}: a step takes {pace.longest_step_us / 1000.0:.0f} ms, "
            f"and frames can wait {queue_us / 1000.0:.0f} ms.",
            f"Train it with --board {board.name}.",
        )
    return pace


def _step_instructions(tables: Tables, image: Image) -> list[int]:
    """The same three from a bare processor, for a board whose emulator does not count, or which has none."""
    work = header_work(tables, image.board, BY_FRAME)
    # Confidence costs about as much again as the classifier.
    steps = (
        work.decision - work.classifier,
        2 * work.classifier,
        (work.lesson or work.classifier) + work.classifier,
    )
    return [round(step * image.board.cycles_per_instruction) for step in steps]


def _step_cycles(image: Image) -> list[int]:
    """The most that a hop of frames, a prediction, and learning with its prediction each took."""
    sources = {"model.h": image.sources["model.h"], "main.c": (SUPPORT / "pace.c").read_text()}
    bench = compile_firmware(sources, image.board)

    def measure(folder: Path) -> None:
        with Emulator(bench, counting=True) as emulator, serial.serial_for_url(emulator.port) as port:
            wait_for_start(port)
            port.timeout = 30

            def step(letter: bytes) -> int:
                before = emulator.usage().busy_cycles
                port.write(letter)
                if not port.read_until(letter).endswith(letter):
                    raise EmulatorError("The emulated board stopped answering.")
                return emulator.usage().busy_cycles - before

            # The first prediction also fills the caches, so its round does not count.
            rounds = [[step(letter) for letter in (b"s", b"w", b"p", b"l")][1:] for _ in range(_ROUNDS)][1:]
        (folder / "cycles.json").write_text(json.dumps([max(column) for column in zip(*rounds, strict=True)]))

    return list(json.loads((cached([bench.path.parent.name, "cycles"], measure) / "cycles.json").read_text()))
