"""Putting firmware on a board with that board's own tool."""

import logging
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from serial.tools.list_ports_common import ListPortInfo

from firmware_export import arduino_cli
from firmware_export.boards import Board, FlasherSettings, board
from firmware_export.budget import require_fit
from firmware_export.build import Image, build, require_pins
from firmware_export.pace import require_pace
from firmware_export.tables import Tables
from firmware_export.tools import CHECK_THE_BOARD, FlashError, run_tool

#: Writes to the board, and returns the port on which it should then answer.
Write = Callable[[], str]

_MOUNTS = ("media/*/{}", "run/media/*/{}", "Volumes/{}")
_log = logging.getLogger(__name__)


def prepare(
    tables: Tables,
    name: str,
    port: str,
    folder: Path,
    sensor_code: str | None = None,
    drive: Path | None = None,
    serial_pins: str | None = None,
) -> Write:
    """Does all that can fail without touching the board. `name` may be an FQBN. `folder` must outlast the write."""
    if ":" in name:
        if drive or serial_pins:
            raise FlashError("--drive and --serial-pins do not go with an FQBN.", "Leave them out.")
        return _by_arduino_cli(tables, sensor_code, name, None, port, folder)
    target = board(name).with_serial_pins(serial_pins)
    if not (target.flasher or target.arduino):
        raise FlashError(f"{name} is not hardware.", f"Run it with `edge-rbf emulate --board {name}`.")
    if drive and not (target.flasher and target.flasher.drives):
        raise FlashError(f"The {name} is not flashed through a USB drive.", "Leave out --drive.")
    usb = _usb_device(port)
    if core := target.arduino:
        require_pins(tables, target, sensor_code)
        require_fit(tables, target, sensor_code)
        write = _by_arduino_cli(
            tables, sensor_code, core.full_fqbn(usb.vid if usb else None), core.index, port, folder
        )
    else:
        assert target.flasher
        image = build(tables, name, sensor_code, serial_pins)
        require_pace(tables, image)
        write = _by_flasher(image, target.flasher, port, drive, usb)
    if tables.rate and sensor_code is None:
        _say_what_it_senses(tables, target)
    return write


def _usb_device(port: str) -> ListPortInfo | None:
    with suppress(OSError, AttributeError):  # Flashing does not depend on this, and Wine cannot do it.
        from serial.tools.list_ports import comports

        return next((each for each in comports() if each.device in (port, os.path.realpath(port))), None)
    return None


def _say_what_it_senses(tables: Tables, target: Board) -> None:
    """A board cannot tell whether its pins give what the recordings held, or are there at all."""
    channels, way_out = len(tables.channels), "For another sensor, give --sensor-code."
    if channels > target.adc_channels:
        _log.info(
            "This board has no pins to read for this model, so it needs frames from a host. %s", way_out
        )
    elif channels > (wired := target.adc_channels - target.missing_pins):
        _log.warning(
            "The model has %d channels, and the %s has only %d analog pins, so what it decides from them will be "
            "wrong. A Nano has eight: give --board nano. %s",
            channels,
            target.name,
            wired,
            way_out,
        )
    elif tables.constants["raw_samples"]:
        pins = ", ".join(target.pins[:channels]) if target.adc_pins else f"A0 to A{channels - 1}"
        counts = f"{2**target.adc_bits - 1:,}"
        _log.info(
            "%s: the model will read %s, as counts from 0 to %s. %s", target.title, pins, counts, way_out
        )
    else:
        _log.warning(
            "The recordings were not ADC counts, so what the board decides from its own pins will be wrong. "
            "Frames from a host are not affected. Record raw counts, or convert them with --sensor-code."
        )


def _by_arduino_cli(
    tables: Tables, sensor_code: str | None, fqbn: str, index: str | None, port: str, folder: Path
) -> Write:
    sketch = arduino_cli.write_sketch(tables, sensor_code, folder)
    return partial(arduino_cli.upload, sketch, arduino_cli.compile_sketch(sketch, fqbn, index), fqbn, port)


def _by_flasher(
    image: Image, settings: FlasherSettings, port: str, drive: Path | None, usb: ListPortInfo | None
) -> Write:
    """Its command, or else its USB drive."""
    name, tool = image.board.name, settings.command[0]
    _refuse_other_versions(settings, (usb and usb.serial_number) or "")
    if drive is None and shutil.which(tool):
        return partial(_run_flasher, image, settings, port)
    if not settings.drives:
        raise FlashError(f"Flashing the {name} needs {tool}.", f"Install it: {settings.install}")
    patterns = [mount.format(label) for mount in _MOUNTS for label in settings.drives]
    mounted = [drive] if drive else [found for pattern in patterns for found in Path("/").glob(pattern)]
    if len(mounted) != 1:
        raise FlashError(
            f"Flashing the {name} needs its {settings.drives[0]} drive, or {tool}.",
            f"Name the drive with --drive, or install the tool: {settings.install}",
        )
    with suppress(OSError):
        details = (mounted[0] / "DETAILS.TXT").read_text("latin-1")
        _refuse_other_versions(settings, details.partition("Unique ID:")[2].strip())
    return partial(_copy, image, mounted[0] / f"firmware{settings.drive_suffix}", port)


def _refuse_other_versions(settings: FlasherSettings, unique_id: str) -> None:
    """An Mbed interface's unique ID, which is also its USB serial number, starts with the board's own number."""
    if settings.other_ids and unique_id.startswith(tuple(settings.other_ids)):
        raise FlashError(settings.other_cause, "`edge-rbf boards` lists the boards that can be flashed.")


def _run_flasher(image: Image, settings: FlasherSettings, port: str) -> str:
    def attempt(baud: int) -> str:
        run_tool(
            [word.format(hex=image.hex_path, port=port, baud=baud) for word in settings.command],
            CHECK_THE_BOARD,
        )
        return port

    for baud in settings.bauds[:-1]:
        with suppress(FlashError):
            return attempt(baud)
    return attempt(settings.bauds[-1])


def _copy(image: Image, target: Path, port: str) -> str:
    try:
        with target.open("wb") as file:
            file.write(image.content(target.suffix))
            file.flush()
            os.fsync(file.fileno())  # Or it may wait in the cache for longer than we wait for the board.
    except OSError as error:
        raise FlashError(
            f"Cannot copy the firmware to {target.parent}: {error.strerror}.", CHECK_THE_BOARD
        ) from error
    return port
