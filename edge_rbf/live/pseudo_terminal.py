"""A pseudo-terminal as a port. pyserial discards what is waiting when it opens one, and a program that plays a
sensor may have begun to write while we were starting."""

import fcntl
import io
import os
import select
import termios
import tty

from edge_rbf.link.ports import POLL_SECONDS


class PseudoTerminal:
    """It has what we use of `serial.Serial`."""

    #: Reading takes all that has come, so nobody needs to ask.
    in_waiting = 1 << 16

    def __init__(self, name: str, baudrate: int) -> None:
        self.name, self.baudrate = name, baudrate
        self.timeout: float | None = POLL_SECONDS
        self._file = io.FileIO(os.open(name, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK), "r+")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            tty.setraw(self._file.fileno(), termios.TCSANOW)
            if not self._readable(0):  # Flushing nothing still tells the other end that we are here.
                termios.tcflush(self._file, termios.TCIFLUSH)
        except (OSError, termios.error) as error:
            self.close()
            raise OSError(*error.args) from error

    @property
    def is_open(self) -> bool:
        return not self._file.closed

    def read(self, size: int, /) -> bytes:
        data = self._file.read(size) if self._readable(self.timeout) else None
        if data == b"":
            raise OSError("Its other end was closed.")
        return data or b""

    def write(self, data: bytes, /) -> int | None:
        """What finds no room is lost, as on a wire."""
        return self._file.write(data)

    def close(self) -> None:
        self._file.close()

    def _readable(self, patience: float | None) -> bool:
        return bool(select.select([self._file], [], [], patience)[0])
