"""From a model to a board that is known to run it, with nothing that the board had learned lost."""

import logging
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from edge_rbf.errors import LinkError
from edge_rbf.export.c_tables import tables
from edge_rbf.link.connection import Connection
from edge_rbf.link.ports import open_port
from edge_rbf.link.transport import NotOurFirmwareError, Transport
from edge_rbf.model.model import Model
from edge_rbf.runner.connect import back_up
from edge_rbf.runner.device import Device
from firmware_export.flash import prepare

_log = logging.getLogger(__name__)

#: How long a board may take to come back on USB, or to act on a file copied to its drive.
_RETURN_SECONDS = 15.0


def flash(
    model: Model,
    board_name: str,
    port: str,
    sensor_code: str | None = None,
    drive: Path | None = None,
    serial_pins: str | None = None,
) -> str:
    """Afterwards the board knows exactly what `model` does. `board_name` may be an FQBN. Returns its port."""
    numbers = tables(model)
    with tempfile.TemporaryDirectory(prefix="edge-rbf-") as folder:
        write = prepare(numbers, board_name, port, Path(folder), sensor_code, drive, serial_pins)
        copied = back_up(port)
        _log.info("Flashing the %s on %s.", board_name, port)
        port = write()
    give_up = time.monotonic() + _RETURN_SECONDS
    while True:
        try:
            _confirm(model, numbers.constants["factory_crc"], port, keep_copies=copied is None)
            return port
        except LinkError as error:
            if time.monotonic() > give_up:
                cause = str(error)
                if isinstance(error, NotOurFirmwareError):
                    why = (
                        "has another chip than that board's"
                        if b"wrong chip" in error.heard
                        else "does not answer"
                    )
                    cause = f"{port} {why}. Check --board and the port."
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
