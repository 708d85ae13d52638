"""A board as a runner: frames and lessons become requests."""

import logging
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Flags, Floats
from edge_rbf.errors import LinkError, ModelError
from edge_rbf.link import backup, protocol
from edge_rbf.link.connection import Connection
from edge_rbf.link.protocol import Ability, Command, Mode, Purpose, Region, Status
from edge_rbf.link.replay_progress import Progress
from edge_rbf.link.transport import RefusedError
from edge_rbf.model.action import NO_ACTION
from edge_rbf.model.decisions import Raw
from edge_rbf.model.model import Model
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.base import Runner
from edge_rbf.runner.checks import harmful
from edge_rbf.runner.host import HostRunner
from edge_rbf.runner.lesson import Lesson

log = logging.getLogger(__name__)


class BoardRunner(Runner):
    """The board learns each window as it comes. Its memory is checked before it is told to save."""

    name = "the board"

    def __init__(self, connection: Connection, keep_copies: bool) -> None:
        super().__init__(connection.model)
        self.connection, self._transport, self._keep_copies = connection, connection.transport, keep_copies
        self._mode = Mode.QUIET
        self._progress: Progress | None = None

    @property
    def model(self) -> Model:
        return self.connection.model

    def give(self, prepared: list[Recording], recalibrate: bool, forget: Sequence[str]) -> None:
        if prepared:  # Sending can take minutes, so the host looks first for a reason to refuse.
            rehearsal = HostRunner(self.model)
            rehearsal.give(prepared, recalibrate, forget)
            rehearsal.checked()
        super().give(prepared, recalibrate, forget)

    @contextmanager
    def replaying(self, recordings: list[Recording]) -> Iterator[None]:
        if recordings:
            self._feed_from_host()  # No window of the board's own sensor may get in among them.
        self._progress = Progress(recordings)
        try:
            yield
        finally:
            self._progress = None

    def abort(self) -> None:
        super().abort()
        before = self.model.memory_bytes()
        self._transport.hello()
        self._transport.request(Command.ABORT)
        self.connection.refresh()
        self._transport.reports.clear()  # They may number the classes as they were.
        if not self.connection.can(Ability.SAVES) and self.model.memory_bytes() != before:
            self._write(before)  # With nothing stored to go back to, it has lost its earlier lessons too.

    def _give_up(self, error: BaseException) -> None:
        self.lesson = None
        # If the line is down, the board drops the lesson by itself.
        if isinstance(error, RefusedError) or not isinstance(error, LinkError):
            with suppress(LinkError):
                self.abort()
        if isinstance(error, RefusedError) and error.means_reset:
            raise self._lost() from error

    def _get_ready(self, to_learn: bool = True) -> None:
        super()._get_ready(to_learn=False)
        if self.connection.refresh().lesson:  # An earlier abort did not get through.
            self.abort()
        if to_learn and not self.connection.can(Ability.LEARNS):
            raise RefusedError(self.connection.where, Command.BEGIN, Status.CANNOT_LEARN)

    def _push(self, frames: Floats, decide: bool) -> NDArray[Any]:
        self._feed_from_host()
        with self._noticing_reset():
            windows = self.connection.send(self.model.front.samples(frames), decide, self._progress)
        if self.lesson and self.lesson.label is not None:
            self.lesson.windows += len(windows)
        return windows

    def _decide(self, windows: NDArray[Any]) -> Raw:
        unknown, nearest = np.divmod(windows["verdict"].astype(np.int64), protocol.UNKNOWN_BIT)
        if nearest.max(initial=0) >= len(self.labels):
            raise self._transport.nonsense()
        numbers = (windows[name].astype(np.int64) for name in ("novelty", "confidence", "strength", "value"))
        sent = set(windows.dtype.names or ()) & {"action", "speed", "faults", "turn"}
        raw = Raw.alone(nearest, unknown.astype(bool), *numbers)
        stages: dict[str, Any] = {name: windows[name].astype(np.int64) for name in sent}
        raw = replace(raw, **stages)
        if np.any(
            (raw.action < NO_ACTION)
            | (raw.action >= len(self.labels))
            | (raw.faults >> len(self.model.channels))
        ):
            raise self._transport.nonsense()
        return raw

    def _decide_in_turn(self, windows: NDArray[Any]) -> Raw:
        if len(windows):
            self.drift = int(windows["drift"][-1])
        return self._decide(windows)

    def gap(self, lost: int = 0) -> None:
        super().gap(lost)
        self.connection.require_current()
        with self._noticing_reset():
            self._transport.request(Command.GAP)

    def restart(self) -> None:
        super().restart()
        self._choose_source(Mode.FED if self._mode == Mode.QUIET else self._mode, fresh=True)

    def _begin(self, lesson: Lesson, forget: Sequence[str]) -> None:
        self.connection.require_current()
        if lesson.recalibrate or forget:
            self._keep_copy()
        if self.connection.hello.mode != self._mode or self._mode == Mode.QUIET:
            self.restart()  # Nothing is learned until the caller feeds or listens.
        self._transport.request(
            Command.BEGIN, bytes([Purpose.RECALIBRATE if lesson.recalibrate else Purpose.TEACH])
        )
        for index in sorted(map(self.model.labels.index, forget), reverse=True):
            self._transport.request(Command.FORGET, struct.pack("<h", index))

    def _learn_as(self, lesson: Lesson, label: str | None) -> None:
        with self._noticing_reset():
            if label is not None and label not in lesson.labels:
                self._add_class(label)
            index = -1 if label is None else (*lesson.labels, label).index(label)
            request = struct.pack("<hi", index, lesson.amount)[: 6 if self.model.amounts else 2]
            learned, refused, frames = self.connection.ask(Command.LEARN, request, "<III")
        if lesson.label is not None:
            lesson.learned[lesson.label] += learned - lesson.learned.total()
            lesson.refused[lesson.label] += refused - lesson.refused.total()
        if self._mode == Mode.WATCHED:
            self.schedule.frames = frames
        if label is not None:  # The board starts its windows afresh.
            self.schedule.gap()
            self._fresh = True

    def _out_of_limits(self, lesson: Lesson) -> Flags:
        (channel,) = self.connection.ask(Command.BROKEN, b"", "<h")
        broken: Flags = np.arange(len(self.model.channels)) == channel
        return broken

    def _draft(self, lesson: Lesson) -> Model:
        return self.model.with_memory(self.connection.read(Region.MEMORY, len(self.model.memory_bytes())))

    def _keep(self, lesson: Lesson, after: Model) -> None:
        if lesson.guide:  # The board has learned the gesture, where only the turn is to change.
            self._transport.request(Command.ABORT)
            self._write(after.memory_bytes())
        else:
            try:
                self._store(Command.FINISH, after)
            except RefusedError as error:
                if error.status != Status.REFUSED:
                    raise
                raise harmful(lesson) from error  # At the very edge of the rule, a board's rounding decides.
        if not self.connection.can(Ability.SAVES):
            log.warning(
                "The board on %s has no room to save this, so it lasts until a reset. Pull the model to keep it.",
                self.connection.where,
            )

    def undo(self) -> None:
        self._get_ready()
        self._keep_copy()
        try:
            self._store(Command.UNDO)
        except RefusedError as error:
            if error.status != Status.REFUSED:
                raise
            raise ModelError(
                f"The board on {self.connection.where} has no lesson to undo: it keeps only the state before its "
                "last one.",
                "`edge-rbf push` gives it any model that you have saved.",
            ) from error

    def _add_class(self, label: str) -> None:
        name = label.encode() + b"\0"
        if len(name) > self.connection.hello.request_bytes - protocol.OVERHEAD:
            raise ModelError(
                f"The board on {self.connection.where} has no room for the name {label!r}.",
                "Give a shorter one.",
            )
        if self.connection.ask(Command.ADD_CLASS, name, "<h") != (len(self.labels),):
            raise self._transport.nonsense()

    def _write(self, memory: bytes) -> None:
        self._transport.request(Command.BEGIN, bytes([Purpose.PUSH]))
        self.connection.write_memory(memory)
        self._store(Command.FINISH)

    def _store(self, command: Command, expected: Model | None = None) -> None:
        """A request that changes what is stored. Knowing the result saves reading it back."""
        before = self.model
        try:
            self._transport.request(command)
            self.connection.model = expected or before
            self.connection.refresh()
        except RefusedError as error:
            if error.status != Status.NO_SESSION:
                raise
            # The board was reset, before the save or after it. Only its memory can tell.
            self.connection.refresh()
            if self.model.memory_bytes() == before.memory_bytes() or not self.connection.can(Ability.SAVES):
                raise self._lost() from error
        if self.model.labels[: len(before.labels)] != before.labels:
            self._transport.reports.clear()  # They number the classes as they were.

    def _keep_copy(self) -> None:
        if self._keep_copies and self.connection.has_learned:
            backup.save_copy(self.model)

    def _feed_from_host(self) -> None:
        if self._mode != Mode.FED:
            self._mode = Mode.FED
            self.restart()

    def _choose_source(self, mode: Mode, fresh: bool) -> None:
        payload = bytes(
            [
                mode,
                protocol.FRESH * fresh
                | protocol.FROZEN * (self.frozen and (self.acts or self.model.front.follows)),
            ]
        )
        try:
            with self._noticing_reset():
                self._transport.request(Command.RESTART, payload)
        except RefusedError as error:
            if not error.means_reset:
                raise
            self.connection.refresh()  # Between lessons, a board that was reset or gave up has lost nothing.
            self._transport.request(Command.RESTART, payload)
        self._mode = mode
        self._transport.reports.clear()

    @contextmanager
    def _noticing_reset(self) -> Iterator[None]:
        try:
            yield
        except RefusedError as error:
            if error.means_reset and self.lesson:
                raise self._lost() from error
            raise

    def _lost(self) -> LinkError:
        """Note that the board has dropped the lesson, and return the error that says so."""
        self.lesson = None
        return LinkError(
            f"The board on {self.connection.where} was reset in the middle of the lesson, or gave up waiting for "
            "it, so nothing of it was kept.",
            "Give it again.",
        )
