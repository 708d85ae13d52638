"""Lessons from a live sensor, the same whichever side learns them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from edge_rbf.errors import DataError, EdgeRbfError, LinkError, ModelError
from edge_rbf.frontend.durations import Duration, to_frames
from edge_rbf.frontend.slow import SniffFront
from edge_rbf.limits import MAX_LABEL_BYTES
from edge_rbf.live.autosave import Autosave
from edge_rbf.live.side import Side
from edge_rbf.model.labels import is_label
from edge_rbf.model.model import Model
from edge_rbf.recordings.columns import listing

log = logging.getLogger(__name__)

_USUAL_SECONDS, _LEAST_WINDOWS = 3.0, 5


def take_length(model: Model, lesson: Duration | None) -> int:
    """How many frames are gathered of a class at a time."""
    front = model.front
    if isinstance(front, SniffFront):
        return front.window
    if lesson is None:
        return max(round(_USUAL_SECONDS * (model.rate or 0)), front.window + (_LEAST_WINDOWS - 1) * front.hop)
    if (length := to_frames(lesson, model.rate)) < front.window:
        raise DataError(f"A lesson of {length} frames is shorter than the model's window of {front.window}.")
    return length


class Teacher:
    """Every change to the model goes through here, and is saved at once."""

    def __init__(self, side: Side, autosave: Autosave, length: int) -> None:
        self.side, self.length = side, length
        #: The class that is being gathered now.
        self.label: str | None = None
        #: The classes that an open recalibration lacks. It is applied when there are none.
        self.needed: tuple[str, ...] = ()
        self._autosave = autosave

    def teach(self, label: str) -> None:
        self._require_teachable(label)
        self.stop()
        self.side.start_take(label, self.length, recalibrate=bool(self.needed))
        self.label = label
        log.info("Learning %r.", label)

    def advance(self) -> None:
        """End the take if it is long enough."""
        if self.label is not None and self.side.gathered >= self.length:
            self.stop()

    def stop(self) -> None:
        """End the take, and learn what it holds."""
        label, self.label = self.label, None
        if label is None:
            return
        recalibrate = bool(self.needed)
        try:
            self.side.end_take()
        except DataError:
            if not recalibrate:
                self.side.abort_lesson()
            raise
        self.needed = tuple(name for name in self.needed if name != label)
        if self.needed:
            log.info("The recalibration still needs %s.", listing(self.needed))
            return
        with self._saving("Recalibrated" if recalibrate else f"Learned {label!r}"):
            self.side.finish_lesson(recalibrate)

    def recalibrate(self) -> None:
        self.side.model.learner()
        self.stop()
        self.needed = self.needed or self.side.model.labels
        log.info("Recalibrating. Nothing changes until each of these is taught: %s.", listing(self.needed))

    def cancel(self) -> None:
        """Drop the take and the recalibration, if there is either."""
        if self.drop():
            self.side.abort_lesson()
            log.info("Cancelled. The model is as it was.")

    def drop(self) -> bool:
        """Note that the lesson is gone, and say whether there was one."""
        was_open = self.label is not None or bool(self.needed)
        self.label, self.needed = None, ()
        return was_open

    def undo(self) -> None:
        if self.label is not None or self.needed:
            self.cancel()
            return
        with self._saving("Undid the last change"):
            self.side.undo()

    def restart(self) -> None:
        if self.label is not None:
            raise ModelError(f"{self.label!r} is being taught.", "Stop or cancel that first.")
        self.side.restart()

    def forget(self, label: str) -> None:
        if self.needed:
            raise ModelError("Finish or cancel the recalibration before you forget a class.")
        self.stop()
        with self._saving(f"Forgot {label!r}"):
            self.side.forget(label)

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """For a lesson that ends by itself: its refusal is a warning, and the session goes on."""
        try:
            yield
        except LinkError:
            raise
        except EdgeRbfError as error:
            log.warning("%s", error)

    def _require_teachable(self, label: str) -> None:
        """Model.teach would refuse these too, but only after the user's effort."""
        model = self.side.model
        head = model.learner()
        if label in model.labels:
            return
        if not is_label(label):
            raise DataError(f"{label!r} cannot name a class.", f"Give 1 to {MAX_LABEL_BYTES} bytes of text.")
        if twins := [known for known in model.labels if known.casefold() == label.casefold()]:
            raise DataError(f"The model spells that class {twins[0]!r}.", "Spell it the same, or rename it.")
        if self.needed:
            raise ModelError(f"Finish the recalibration before you add {label!r}.")
        head.require_room((label,))

    @contextmanager
    def _saving(self, what: str) -> Iterator[None]:
        before = self.side.model
        yield
        log.info("%s. Saved as %s", what, self._autosave.save(before, self.side.model))
