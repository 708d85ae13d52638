"""A live session for other programs: decisions on standard output, commands on standard input."""

import json
import logging
import sys
import threading
from contextlib import suppress

from edge_rbf.errors import DataError, EdgeRbfError
from edge_rbf.live.session import LiveSession
from edge_rbf.live.teacher import as_amount

log = logging.getLogger(__name__)

#: Each is the LiveSession method of that name.
WITH_LABEL = ("teach", "forget")
PLAIN = ("stop", "cancel", "recalibrate", "undo", "rezero", "sniff", "quit")
_LAST_WORDS_SECONDS = 2.0
_LONGEST_LINE = _PIECE_BYTES = 4096


def obey(session: LiveSession, line: str) -> None:
    word, _, label = line.strip().partition(" ")
    if word in WITH_LABEL and label:
        getattr(session, word)(label.strip())
    elif word == "amount" and label:
        session.amount(as_amount(label))
    elif word in PLAIN and not label:
        getattr(session, word)()
    elif word:
        known = ", ".join([*(f"{name} LABEL" for name in WITH_LABEL), "amount NUMBER", *PLAIN])
        raise DataError(f"{line.strip()[:60]!r} is not a command. These are: {known}.")


def serve(session: LiveSession) -> None:
    """Until the session ends, or nothing reads standard output any more."""
    printer = _Printer(session)
    printer.start()
    if sys.stdin is not None:
        threading.Thread(target=_take_commands, args=(session,), daemon=True).start()
    while session.running:
        printer.join(0.1)
        if not printer.is_alive():
            break
    # The decisions that are left go out too, unless their reader has stalled.
    printed = -1
    while printer.is_alive() and printed < printer.count:
        printed = printer.count
        printer.join(_LAST_WORDS_SECONDS)
    if printer.is_alive():
        log.warning("Standard output is not being read, so the last decisions were not printed.")
    if printer.failure:
        raise printer.failure


class _Printer(threading.Thread):
    """In a thread, so that the program can end while standard output is stalled."""

    def __init__(self, session: LiveSession) -> None:
        super().__init__(daemon=True)
        #: How many writes have got through.
        self.count = 0
        self.failure: Exception | None = None
        self._session = session

    def run(self) -> None:
        # Python cannot shut down while a thread waits inside sys.stdout or sys.stdin, hence these files.
        try:
            with open(sys.stdout.fileno(), "wb", buffering=0, closefd=False) as output:
                for row in self._session:
                    # A write for each row would fall behind a fast replay.
                    rows = [row, *self._session.waiting()]
                    left = memoryview("".join(json.dumps(row) + "\n" for row in rows).encode())
                    while left:
                        left = left[output.write(left[:_PIECE_BYTES]) :]
                        self.count += 1
        except BrokenPipeError:
            pass
        except OSError as error:
            self.failure = EdgeRbfError(f"Cannot write to standard output: {error.strerror}.")
        except Exception as error:
            self.failure = error


def _take_commands(session: LiveSession) -> None:
    with suppress(OSError), open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
        while line := lines.readline(_LONGEST_LINE):
            try:
                obey(session, line.decode("utf-8-sig", errors="replace"))
            except EdgeRbfError as error:
                log.warning("%s", error)
