"""From the name of a port, or of an emulated board, to a Device."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import serial

from edge_rbf.errors import LinkError, ModelError
from edge_rbf.link import backup
from edge_rbf.link.connection import Connection
from edge_rbf.link.ports import open_port
from edge_rbf.link.protocol import TEXT_MARK
from edge_rbf.link.transport import NotOurFirmwareError, Transport, UnreadableError
from edge_rbf.model.model import Model
from edge_rbf.runner.device import Device

_log = logging.getLogger(__name__)


def connect(where: str, model: Model | None = None) -> Device:
    """Talk to the board on a serial port or pyserial URL, or start `emulated:BOARD` with `model`.

    Without `model`, the board's own is read from it. With one, the board must run that model or one that was
    taught from it.
    """
    with ExitStack() as resources:
        port = resources.enter_context(port_of(where, model, bootloader=False))
        transport = Transport(resources.enter_context(open_port(port)))
        connection = Connection(transport, transport.greet(), model)
        return Device(connection, resources.pop_all(), keep_copies=port == where)


def probe(
    port: serial.Serial, model: Model | None = None, enough: Callable[[bytes], bool] = lambda data: False
) -> Device | bytes:
    """A Device if our firmware answers on this open port, and otherwise the bytes that came instead.

    A board that prints readings is told within a second, and a silent one in four. The port stays open.
    """
    transport = Transport(port)
    try:
        hello = transport.greet(quickly=True, enough=enough)
    except NotOurFirmwareError as error:
        return error.heard
    return Device(Connection(transport, hello, model), ExitStack())


def back_up(where: str) -> Path | None:
    """Save a copy of what the board on `where` has learned, if anything, as is due before it is flashed."""
    with open_port(where) as port:
        try:
            board = probe(port)
        except (UnreadableError, ModelError):  # Flashing is the cure for these, so they must not stop it.
            _log.warning(
                "The board's firmware is damaged or of another version, so its learning was not copied."
            )
            return None
        if isinstance(board, bytes):
            if TEXT_MARK in board:
                _log.warning("The board runs a model but does not answer, so its learning was not copied.")
            return None
        with board:
            return backup.save_copy(board.model) if board.connection.has_learned else None


@contextmanager
def port_of(where: str, model: Model | None, **settings: Any) -> Iterator[str]:
    """`where` itself or, for `emulated:BOARD`, the port of an emulator that runs during the block."""
    kind, _, board = where.partition(":")
    if kind != "emulated":
        yield where
        return
    if model is None:
        raise LinkError("An emulated board is built from a model, so give one.")
    from edge_rbf.link.emulation import emulator  # Talking to a real board needs none of this.

    with emulator(model, board or "native", **settings) as machine:
        yield machine.port
