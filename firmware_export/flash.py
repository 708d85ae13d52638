"""Putting firmware on a board with that board's own tool.

Each function here does all that can fail without touching the board, and returns the step that writes to it.
"""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from firmware_export.arduino import LINK_SKETCH, link_sketch
from firmware_export.boards import Board, FlasherSettings
from firmware_export.build import Image
from firmware_export.errors import EdgeRbfError
from firmware_export.tables import Tables

Write = Callable[[], None]

_MOUNTS = ("media/*/{}", "run/media/*/{}", "Volumes/{}")
_TOOL_SECONDS = 600
_CHECK_THE_BOARD = "Check the cable, the port and --board, close any serial monitor, and flash it again."
_log = logging.getLogger(__name__)


class FlashError(EdgeRbfError):
    """A flashing tool is missing, or failed."""


def say_what_it_senses(numbers: Tables, target: Board) -> None:
    """A board cannot tell whether its pins give what the recordings held, or are there at all."""
    channels, way_out = len(numbers.channels), "For another sensor, give --sensor-code."
    if channels > target.adc_channels:
        _log.info(
            "This board has no pins to read for this model, so it needs frames from a host. %s", way_out
        )
    elif numbers.constants["raw_samples"]:
        _log.info(
            "%s: the model will read A0 to A%d, as counts from 0 to 1,023. %s",
            target.title,
            channels - 1,
            way_out,
        )
    else:
        _log.warning(
            "The recordings were not ADC counts, so what the board decides from its own pins will be wrong. "
            "Frames from a host are not affected. Record raw counts, or convert them with --sensor-code."
        )


def flasher_of(board: Board) -> FlasherSettings:
    if board.flasher is None:
        raise FlashError(
            f"{board.name} is not hardware.", f"Run it with `edge-rbf emulate --board {board.name}`."
        )
    return board.flasher


def prepare(image: Image, port: str, drive: Path | None = None) -> Write:
    """For a board of devices/: its command, or else its USB drive."""
    settings = flasher_of(image.board)
    tool = settings.command[0]
    if drive is None and shutil.which(tool):
        command = [word.format(hex=image.hex_path, port=port) for word in settings.command]
        return lambda: _run(command, _CHECK_THE_BOARD)
    if settings.drive is None and drive is not None:
        raise FlashError(f"The {image.board.name} has no USB drive.", "Leave out --drive.")
    if settings.drive is None:
        raise FlashError(f"Flashing the {image.board.name} needs {tool}.", f"Install it: {settings.install}")
    mounted = [found for mount in _MOUNTS for found in Path("/").glob(mount.format(settings.drive))]
    if drive is None and len(mounted) != 1:
        raise FlashError(
            f"Flashing the {image.board.name} needs its {settings.drive} drive, or {tool}.",
            f"Name the drive with --drive, or install the tool: {settings.install}",
        )
    return lambda: _copy(image.hex_path, drive or mounted[0])


def prepare_arduino(tables: Tables, fqbn: str, port: str, folder: Path) -> Write:
    """For any board that arduino-cli knows. The sketch is compiled in `folder`, which must outlast the write."""
    if not shutil.which("arduino-cli"):
        raise FlashError(
            f"Flashing {fqbn} needs arduino-cli.",
            "Install it (macOS, Linux: brew install arduino-cli; others: "
            "https://arduino.github.io/arduino-cli/latest/installation/).",
        )
    sketch, binaries = folder / LINK_SKETCH, folder / "binaries"
    sketch.mkdir()
    for name, text in link_sketch(tables).items():
        (sketch / name).write_text(text, encoding="utf-8")
    core = ":".join(fqbn.split(":")[:2])
    _run(
        ["arduino-cli", "compile", "--fqbn", fqbn, "--output-dir", str(binaries), str(sketch)],
        f"The board was not touched. If its core is missing, run: arduino-cli core install {core}",
    )
    upload = [
        "arduino-cli",
        "upload",
        "--fqbn",
        fqbn,
        "--port",
        port,
        "--input-dir",
        str(binaries),
        str(sketch),
    ]
    return lambda: _run(upload, _CHECK_THE_BOARD)


def _run(command: list[str], way_out: str) -> None:
    try:
        result = subprocess.run(
            [shutil.which(command[0]) or command[0], *command[1:]],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=_TOOL_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise FlashError(f"{command[0]} did not finish: {error}.", way_out) from error
    if result.returncode:
        lines = dict.fromkeys(line for line in result.stdout.splitlines() if line.strip())
        said = "".join(f"    {line}\n" for line in list(lines)[-8:])
        raise FlashError(f"{command[0]} failed:\n{said}{way_out}")


def _copy(firmware: Path, drive: Path) -> None:
    try:
        with (drive / firmware.name).open("wb") as file:
            file.write(firmware.read_bytes())
            file.flush()
            os.fsync(file.fileno())  # Or it may wait in the cache for longer than we wait for the board.
    except OSError as error:
        raise FlashError(
            f"Cannot copy the firmware to {drive}: {error.strerror}.", _CHECK_THE_BOARD
        ) from error
