"""Opening a serial port, and plain words for what goes wrong with one."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

import serial
from serial.urlhandler import protocol_socket

from edge_rbf.choices import BAUD
from edge_rbf.errors import LinkError
from firmware_export.boards import board_names

#: The longest that a read waits.
POLL_SECONDS = 0.02
_WRITE_SECONDS = 5.0


class UnpluggedError(LinkError):
    """A port that went away while it was open."""


class StalledError(LinkError):
    """A port that takes no more bytes, as on USB when the sketch never reads."""


def open_port(where: str, baud: int = BAUD) -> serial.Serial:
    """Open a port or a pyserial URL for this program alone."""
    write_seconds = None if where.lower().startswith("rfc2217://") else _WRITE_SECONDS  # That one has none.
    try:
        return serial.serial_for_url(
            where, baudrate=baud, timeout=POLL_SECONDS, write_timeout=write_seconds, exclusive=True
        )
    except (OSError, ValueError) as error:
        raise LinkError(_why_it_does_not_open(where, error)) from error


def may_reset(port: serial.Serial) -> bool:
    """Opening a serial port resets many boards. Opening a socket does not."""
    return "://" not in str(port.name)


def read_waiting(port: serial.Serial) -> bytes:
    """What has arrived. If nothing has, it waits up to POLL_SECONDS."""
    with _in_use(port):
        if not isinstance(port, protocol_socket.Serial):
            return port.read(port.in_waiting or 1)
        # A socket's in_waiting is never above 1, and reading byte by byte is eight times slower.
        first = port.read(1)
        port.timeout = 0
        try:
            return first and first + port.read(1 << 16)
        finally:
            port.timeout = POLL_SECONDS


def write(port: serial.Serial, data: bytes) -> None:
    with _in_use(port):
        port.write(data)


@contextmanager
def _in_use(port: serial.Serial) -> Iterator[None]:
    if not port.is_open:
        raise LinkError(f"{port.name} has been closed.", "Connect again.")
    try:
        yield
    except serial.SerialTimeoutException as error:
        raise StalledError(f"{port.name} takes no more bytes.", "Reset the board, and try again.") from error
    except OSError as error:
        raise UnpluggedError(
            f"{port.name} went away while in use.", "Check the cable and the board's power, and try again."
        ) from error


def _why_it_does_not_open(where: str, error: Exception) -> str:
    number = getattr(error, "errno", None)
    # On Windows pyserial gives the cause only as text, and there "access is denied" means busy.
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError(" in str(error):
        return f"{where} is in use by another program. Close that one (a serial monitor?) and try again."
    if number in (errno.EACCES, errno.EPERM):
        return (
            f"You are not allowed to open {where}. On Linux, join the group that owns it "
            "(sudo usermod -aG dialout $USER) and log in again."
        )
    if number == errno.ENOENT or "FileNotFoundError(" in str(error):
        if where in board_names():
            return f"{where} is a board, not a port. Give its serial port, or emulated:{where}."
        from serial.tools.list_ports import comports  # Not every Windows can list ports, so only now.

        others = ", ".join(sorted(port.device for port in comports()))
        way_out = f"These exist: {others}." if others else "None is plugged in: check the cable."
        return f"There is no serial port {where}. {way_out}"
    return f"Cannot open {where} as a serial port: {error}. `edge-rbf ports` lists the ports."
