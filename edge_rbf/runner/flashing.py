"""From a model to a board that is known to run it, with nothing that the board had learned lost."""

import logging
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from edge_rbf.errors import EdgeRbfError, LinkError
from edge_rbf.export.c_tables import tables
from edge_rbf.link.connection import Connection
from edge_rbf.link.ports import open_port
from edge_rbf.link.transport import NotOurFirmwareError, Transport
from edge_rbf.model.model import Model
from edge_rbf.runner.connect import back_up
from edge_rbf.runner.device import Device
from firmware_export import flash as tools
from firmware_export.boards import board
from firmware_export.build import build
from firmware_export.pace import require_pace

_log = logging.getLogger(__name__)

#: How long a board may take to come back on USB, or to act on a file copied to its drive.
_RETURN_SECONDS = 15.0


def flash(
    model: Model, board_name: str, port: str, sensor_code: str | None = None, drive: Path | None = None
) -> None:
    """Afterwards the board knows exactly what `model` does. `board_name` may be an Arduino FQBN."""
    numbers = tables(model)
    with tempfile.TemporaryDirectory(prefix="edge-rbf-") as folder:
        if ":" not in board_name:
            tools.flasher_of(board(board_name))
            image = build(numbers, board_name, sensor_code)
            require_pace(numbers, image)
            write = tools.prepare(image, port, drive)
            if model.rate and sensor_code is None:
                tools.say_what_it_senses(numbers, image.board)
        elif sensor_code is None and drive is None:
            write = tools.prepare_arduino(numbers, board_name, port, Path(folder))
        else:
            raise EdgeRbfError(
                "--sensor-code and --drive do not go with an FQBN.",
                "For a sensor of your own, run `edge-rbf export --format arduino` and edit the serial_link sketch.",
            )
        copied = back_up(port)
        _log.info("Flashing the %s on %s.", board_name, port)
        write()
    give_up = time.monotonic() + _RETURN_SECONDS
    while True:
        try:
            return _confirm(model, numbers.constants["factory_crc"], port, keep_copies=copied is None)
        except LinkError as error:
            if time.monotonic() > give_up:
                silent = isinstance(error, NotOurFirmwareError)
                cause = f"{port} does not answer. Check --board and the port." if silent else error
                raise LinkError(
                    f"The firmware was sent, but the board did not confirm it. {cause}"
                ) from error
            time.sleep(0.5)


def _confirm(model: Model, factory_crc: int, port: str, keep_copies: bool) -> None:
    with open_port(port) as line:
        transport = Transport(line)
        hello = transport.greet()
        if (hello.fingerprint, hello.factory_crc) != (model.fingerprint, factory_crc):
            raise LinkError(
                f"{port} still runs another model.", "Check that it is the port of the flashed board."
            )
        with Device(Connection(transport, hello, None), ExitStack(), keep_copies) as device:
            if (
                device.connection.has_learned
            ):  # Storage outlives flashing, and held lessons for this very model.
                device.factory_reset()
