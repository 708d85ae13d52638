"""Changes to what a board knows. Each is saved whole or leaves nothing behind."""

import logging
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from edge_rbf.errors import LinkError, ModelError
from edge_rbf.limits import MAX_LABEL_BYTES
from edge_rbf.link import backup, protocol
from edge_rbf.link.connection import Connection
from edge_rbf.link.protocol import Ability, Command, Purpose, Status
from edge_rbf.link.transport import RefusedError
from edge_rbf.model.labels import is_label

_log = logging.getLogger(__name__)

_NO_LABEL = -1


@dataclass(frozen=True)
class Taught:
    """How many windows a lesson learned, and how many it refused as saturated."""

    learned: int
    refused: int


class Lessons:
    """At most one lesson is open at a time."""

    def __init__(self, session: Connection, keep_copies: bool) -> None:
        self._session = session
        self._request = session.transport.request
        self._keep_copies = keep_copies
        self.is_open = False
        #: The classes that the open lesson has added.
        self.new_labels: list[str] = []

    @property
    def labels(self) -> tuple[str, ...]:
        return (*self._session.model.labels, *self.new_labels)

    def get_ready(self) -> None:
        """Make sure that the board can take a lesson now, and that the session's model is up to date."""
        self.refuse_if_open()
        if self._session.refresh().lesson:  # An earlier abort did not get through.
            self.abort()
        if not self._session.can(Ability.LEARNS):
            raise RefusedError(self._session.where, Command.BEGIN, Status.CANNOT_LEARN)

    def refuse_if_open(self) -> None:
        if self.is_open:
            raise LinkError("The board is in the middle of a lesson.", "Finish it or abort it first.")

    def keep_copy(self) -> None:
        if self._keep_copies and self._session.has_learned:
            backup.save_copy(self._session.model)

    def learn_as(self, label: str | None) -> None:
        """Learn each window from now on as `label`, which may be new; or none of them."""
        if label is not None and label not in self.labels:
            self._add_class(label)
        self._request(
            Command.LEARN, struct.pack("<h", _NO_LABEL if label is None else self.labels.index(label))
        )

    def forget(self, label: str) -> None:
        self._request(Command.FORGET, struct.pack("<h", self.labels.index(label)))

    def finish(self) -> Taught:
        """End the lesson. When this returns, the board has saved it."""
        added = self.new_labels
        self._close()
        with self.noticing_loss():
            reply = self.commit(Command.FINISH)
        # The counts are lost if the board was reset just after it had saved.
        taught = Taught(*struct.unpack("<II", reply)) if len(reply) == 8 else Taught(0, 0)
        if taught.refused:
            _log.warning("%d windows were beyond the model's range, and were not learned.", taught.refused)
        for label in added:
            if label not in self.labels:
                _log.warning("No window of %r was learned, so the class was not added.", label)
        if not self._session.can(Ability.SAVES):
            _log.warning(
                "The board on %s has no room to save this, so it lasts until a reset. Pull the model to "
                "keep it.",
                self._session.where,
            )
        return taught

    def commit(self, command: Command) -> bytes:
        """A request that changes what is stored."""
        before = self._session.model.memory_bytes()
        try:
            reply = self._request(command)
        except RefusedError as error:
            if error.status != Status.NO_SESSION:
                raise
            # The board was reset, before the save or after it. Only its memory can tell.
            self._session.refresh()
            if self._session.model.memory_bytes() == before or not self._session.can(Ability.SAVES):
                raise self.lost() from error
            return b""
        self._session.refresh()
        return reply

    def abort(self) -> None:
        before = self._session.model.memory_bytes()
        self._close()
        self._session.transport.hello()
        self._request(Command.ABORT)
        self._session.refresh()
        if not self._session.can(Ability.SAVES) and self._session.model.memory_bytes() != before:
            # With nothing stored to go back to, the board has lost its earlier lessons too.
            self._request(Command.BEGIN, bytes([Purpose.PUSH]))
            self._session.write_memory(before)
            self.commit(Command.FINISH)

    def lost(self) -> LinkError:
        """Note that the board has dropped the lesson, and return the error that says so."""
        self._close()
        return LinkError(
            f"The board on {self._session.where} was reset in the middle of the lesson, or gave up waiting for it, so "
            "nothing of it was kept.",
            "Give it again.",
        )

    @contextmanager
    def noticing_loss(self) -> Iterator[None]:
        try:
            yield
        except RefusedError as error:
            if error.means_reset:
                raise self.lost() from error
            raise

    @contextmanager
    def all_or_nothing(self, purpose: Purpose) -> Iterator[None]:
        """Open a lesson, and abort it if anything goes wrong in the block."""
        with self.noticing_loss():
            try:
                self._request(Command.BEGIN, bytes([purpose]))
                self.is_open = True
                yield
            except BaseException as error:
                self._close()
                # If the line is down, the board drops the lesson by itself.
                if isinstance(error, RefusedError) or not isinstance(error, LinkError):
                    with suppress(LinkError):
                        self.abort()
                raise

    def _close(self) -> None:
        self.is_open, self.new_labels = False, []

    def _add_class(self, label: str) -> None:
        if not is_label(label):
            raise ModelError(f"{label!r} cannot name a class.", f"Give 1 to {MAX_LABEL_BYTES} bytes of text.")
        name = label.encode()
        no_room = ModelError(
            f"The board on {self._session.where} has no room for the class {label!r}.",
            "Give it a shorter name, forget a class, or train a model with more room.",
        )
        if len(name) >= self._session.hello.request_bytes - protocol.OVERHEAD:
            raise no_room
        try:
            (index,) = self._session.ask(Command.ADD_CLASS, name + b"\0", "<h")
        except RefusedError as error:
            if error.status == Status.REFUSED:
                raise no_room from error
            raise
        if index != len(self.labels):
            raise self._session.transport.nonsense()
        self.new_labels.append(label)
