"""What the keys of the live view do."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from edge_rbf.errors import EdgeRbfError
from edge_rbf.live.keyboard import ESCAPE
from edge_rbf.live.session import LiveSession
from edge_rbf.live.teacher import as_amount

log = logging.getLogger(__name__)

#: The keys of the first ten classes. Any class can be taught by its name.
CLASS_KEYS = "1234567890"
#: The time to get from the keyboard into the gesture.
COUNTDOWN_SECONDS = 2.0
_ENTER, _BACKSPACE, _CTRL_C = "\r\n", "\x7f\b", "\x03"


class Controls:
    def __init__(self, session: LiveSession) -> None:
        #: What is being typed: a class's name or, if `counting`, an amount.
        self.name: str | None = None
        self.counting = False
        #: The class that a countdown is running for, and when that ends.
        self.coming: str | None = None
        self.starts = 0.0
        self._session = session
        # A board can take seconds to save, and the view must not freeze meanwhile.
        self._errands = ThreadPoolExecutor(max_workers=1)

    def press(self, key: str) -> None:
        session = self._session
        labels = session.model.labels
        if key == _CTRL_C:
            session.quit()
        elif self.name is not None:
            self._type(self.name, key)
        elif key in CLASS_KEYS[: len(labels)]:
            self._count_down(labels[CLASS_KEYS.index(key)])
        elif key in _ENTER:
            status = session.status()
            if status.needed and status.teaching is None:
                self._count_down(status.needed[0])
        elif key.lower() == "n" or (key.lower() == "a" and session.model.amounts):
            self.name, self.counting = "", key.lower() == "a"
        elif self.coming is not None and key.lower() in (" ", "u", ESCAPE):
            self.coming = None
        else:
            actions = {
                " ": session.stop,
                ESCAPE: session.cancel,
                "r": session.recalibrate,
                "z": session.rezero,
                "s": session.sniff,
                "u": session.undo,
                "q": session.quit,
            }
            if action := actions.get(key.lower()):
                self._send(action)

    def tick(self) -> None:
        if self.coming is not None and time.monotonic() >= self.starts:
            self._send(partial(self._session.teach, self.coming))
            self.coming = None

    def _type(self, name: str, key: str) -> None:
        if key in _ENTER or key == ESCAPE:
            self.name = None
            if not name.strip() or key == ESCAPE:
                return
            if self.counting:
                self._send(lambda: self._session.amount(as_amount(name)))
            else:
                self._count_down(name.strip())
        else:
            self.name = name[:-1] if key in _BACKSPACE else name + key * key.isprintable()

    def _count_down(self, label: str) -> None:
        self.coming, self.starts = label, time.monotonic() + COUNTDOWN_SECONDS

    def _send(self, action: Callable[[], None]) -> None:
        def errand() -> None:
            try:
                action()
            except EdgeRbfError as error:
                log.warning("%s", error)
            except Exception:  # The pool would swallow it.
                log.exception("That key failed.")

        self._errands.submit(errand)
