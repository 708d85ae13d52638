"""Compiling and uploading the protocol's sketch with arduino-cli, for a board of devices/ or any FQBN."""

import logging
import re
import shutil
from pathlib import Path

from firmware_export.arduino import LINK_SKETCH, link_sketch
from firmware_export.boards import ArduinoSettings
from firmware_export.tables import Tables
from firmware_export.toolchain import cached
from firmware_export.tools import CHECK_THE_BOARD, FlashError, run_tool

_log = logging.getLogger(__name__)
_INSTALL = (
    "Install it (macOS, Linux: brew install arduino-cli; others: "
    "https://arduino.github.io/arduino-cli/latest/installation/)."
)
#: What a core's upload takes, best first. The others are parts of it, or for a debugger.
_FIRMWARE_SUFFIXES = (".uf2", ".bin", ".hex")


def write_sketch(tables: Tables, sensor_code: str | None, folder: Path) -> Path:
    sketch = folder / LINK_SKETCH
    sketch.mkdir()
    for name, text in link_sketch(tables, sensor_code).items():
        (sketch / name).write_text(text, encoding="utf-8")
    return sketch


def compile_sketch(sketch: Path, fqbn: str, index: str | None) -> Path:
    """Returns the folder of binaries, which lies beside the sketch."""
    if not shutil.which("arduino-cli"):
        raise FlashError(f"Compiling for {fqbn} needs arduino-cli.", _INSTALL)
    binaries = sketch.with_name("binaries")
    install = "arduino-cli core install " + ":".join(fqbn.split(":")[:2])
    install += f" --additional-urls {index}" if index else ""
    run_tool(
        ["arduino-cli", "compile", "--fqbn", fqbn, "--output-dir", str(binaries), str(sketch)],
        f"The board was not touched. If its core is missing, run: {install}",
    )
    return binaries


def upload(sketch: Path, binaries: Path, fqbn: str, port: str) -> str:
    """Returns the board's port, which on native USB may be a new one."""
    command = [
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
    # "New upload port: COM7 (serial)", in the user's language.
    ports = re.findall(
        r"([!-~]+) ?[(\uff08]serial[)\uff09]\s*$", run_tool(command, CHECK_THE_BOARD), re.MULTILINE
    )
    return ports[-1] if ports else port


def build_sketch(tables: Tables, core: ArduinoSettings, sensor_code: str | None, suffix: str | None) -> Path:
    """The firmware, as the file of that suffix if there is one. Without arduino-cli or a suffix, the sketch."""
    fqbn = core.full_fqbn()
    folder = cached(
        [fqbn, repr(link_sketch(tables, sensor_code))], lambda at: write_sketch(tables, sensor_code, at)
    )
    if suffix is None and not shutil.which("arduino-cli"):
        _log.warning(
            "The sketch was written, but not compiled for %s: that needs arduino-cli. %s", fqbn, _INSTALL
        )
        return folder / LINK_SKETCH
    binaries = compile_sketch(folder / LINK_SKETCH, fqbn, core.index)
    made = [
        each for each in (*_FIRMWARE_SUFFIXES, ".elf") if (binaries / f"{LINK_SKETCH}.ino{each}").exists()
    ]
    if suffix is None:
        return binaries / f"{LINK_SKETCH}.ino{made[0]}" if made else binaries
    suffix = suffix if suffix in _FIRMWARE_SUFFIXES else ".elf"
    if suffix not in made:
        raise FlashError(f"The core of {fqbn} makes no {suffix} file.", f"It made these: {', '.join(made)}.")
    return binaries / f"{LINK_SKETCH}.ino{suffix}"
