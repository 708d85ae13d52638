"""Opening a sensor's port, and waiting for it to return. It may be a pseudo-terminal that a program plays."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import cast

import serial

from edge_rbf.errors import LinkError
from edge_rbf.link.ports import open_port

_RETRY_SECONDS = 0.1


def is_pseudo_terminal(where: str) -> bool:
    """Once one is closed, its name goes to the next terminal that anyone opens. So it never returns."""
    return bool(re.fullmatch(r"/dev/(pts/|ttys)\d+", where))


def open_sensor(where: str, baud: int) -> serial.Serial:
    """As `open_port`, but frames that wait in a pseudo-terminal are kept."""
    with suppress(OSError, ValueError):  # Then open_port says what is wrong.
        if is_pseudo_terminal(str(Path(where).resolve())):
            from edge_rbf.live.pseudo_terminal import PseudoTerminal  # Windows lacks what it imports.

            return cast(serial.Serial, PseudoTerminal(where, baud))
    return open_port(where, baud)


def reopen(where: str, baud: int, patience: float, go_on: Callable[[], bool]) -> serial.Serial | None:
    """The port, once it is back. None if `go_on` says to stop first."""
    give_up = time.monotonic() + patience
    while go_on():
        time.sleep(_RETRY_SECONDS)
        try:
            return open_sensor(where, baud)
        except LinkError as error:
            if time.monotonic() >= give_up:
                raise LinkError(
                    f"{where} did not come back in {patience:g} s.", "Check the cable and the board's power."
                ) from error
    return None
