"""Lessons from a live sensor: each take ends by itself, and each change is saved at once."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from edge_rbf.errors import DataError, EdgeRbfError, LinkError, ModelError
from edge_rbf.frontend.durations import Duration, to_frames
from edge_rbf.frontend.sniffs import is_air
from edge_rbf.live.autosave import Autosave
from edge_rbf.model.amount import NO_AMOUNT
from edge_rbf.model.model import Model
from edge_rbf.recordings.columns import listing
from edge_rbf.runner.base import Runner
from edge_rbf.runner.checks import require_learned
from edge_rbf.runner.host import HostRunner
from edge_rbf.runner.lesson import Lesson

log = logging.getLogger(__name__)

_USUAL_SECONDS, _LEAST_WINDOWS = 3.0, 5


def take_windows(model: Model, lesson: Duration | None) -> int:
    """How many windows are learned of a class at a time."""
    front = model.front
    if front.once:
        return 1
    length = round(_USUAL_SECONDS * (model.rate or 0)) if lesson is None else to_frames(lesson, model.rate)
    if lesson is not None and length < front.window:
        raise DataError(f"A lesson of {length} frames is shorter than the model's window of {front.window}.")
    return max((length - front.window) // front.hop + 1, _LEAST_WINDOWS * (lesson is None))


def as_amount(typed: str) -> float:
    try:
        return float(typed)
    except ValueError:
        raise DataError(
            f"{typed.strip()[:60]!r} is not an amount.", "Give a number such as 12.5, with no unit."
        ) from None


class Teacher:
    def __init__(self, runner: Runner, autosave: Autosave, windows: int) -> None:
        self.runner, self.windows, self._autosave = runner, windows, autosave
        #: How much there will be in the next take, and how much there is in this one.
        self.next_amount = self.amount = math.nan

    @property
    def label(self) -> str | None:
        """The class that is being taught now."""
        return lesson.label if (lesson := self.runner.lesson) else None

    def expect(self, amount: float) -> None:
        if not (amounts := self.runner.model.amounts):
            raise ModelError("This model gives no amounts.", "Train it with --amount.")
        if amounts.whole(np.array(amount)) == NO_AMOUNT:
            raise DataError(
                f"This model cannot hold {amount:g} {amounts.name}.", "Give it in the units of training."
            )
        self.next_amount = amount

    def teach(self, label: str) -> None:
        runner = self.runner
        runner.require_teachable(label)
        if label not in runner.model.labels:  # It may be mistyped, and must not cost the takes so far.
            self._require_no_recalibration(f"add {label!r}")
        self.stop()
        if runner.lesson:
            runner.learn_as(label, self.next_amount)
        else:
            runner.begin()
            with runner.all_or_nothing():
                runner.learn_as(label, self.next_amount)
        self.amount, self.next_amount = self.next_amount, math.nan
        front = runner.model.front
        # A model that watches learns the next sniff that it finds. Clean air shows none, so that starts now.
        if front.once and (is_air(label) or not front.watcher()):
            runner.restart()
        log.info("Learning %r%s.", label, f", at {self.amount:g}" * (self.amount > 0))

    def advance(self) -> None:
        """End the take if it is long enough."""
        if (lesson := self.runner.lesson) and lesson.windows >= self.windows:
            self.stop()

    def stop(self) -> None:
        """End the take, and keep the lesson unless it is a recalibration that lacks a class."""
        if not (lesson := self.runner.lesson) or (label := lesson.label) is None:
            return
        self.runner.learn_as(None)
        if lesson.still_needed:
            require_learned(lesson, label)
            log.info("The recalibration still needs %s.", listing(lesson.still_needed))
            return
        with self._saving("Recalibrated" if lesson.recalibrate else f"Learned {label!r}"):
            try:
                self.runner.commit()
            except ModelError:
                if lesson.recalibrate:
                    self.set_aside(lesson, "was refused")
                raise

    def set_aside(self, lesson: Lesson, why: str) -> None:
        """The host saves the takes of a recalibration that is not applied, since they took effort."""
        if isinstance(self.runner, HostRunner) and lesson.learned.total():
            log.warning(
                "The recalibration %s, so it was not applied. Its recordings are in %s, for "
                "`edge-rbf teach --recalibrate`.",
                why,
                self._autosave.save_takes(lesson, self.runner.airs),
            )

    def recalibrate(self) -> None:
        self.stop()
        if self.runner.lesson:
            self.runner.lesson.every_class = True
        else:
            self.runner.begin(recalibrate=True)
            if self.runner.model.ring:
                log.info(
                    "Teach one gesture to find how the band sits, or recalibrate again to re-learn every class."
                )
                return
        needed = self.runner.lesson.still_needed if self.runner.lesson else ()
        log.info("Recalibrating. Nothing changes until each of these is taught: %s.", listing(needed))

    def cancel(self) -> None:
        if self.runner.lesson:
            self.runner.abort()
            log.info("Cancelled. The model is as it was.")

    def undo(self) -> None:
        if self.runner.lesson:
            self.cancel()
            return
        with self._saving("Undid the last change"):
            self.runner.undo()

    def restart(self) -> None:
        if self.label is not None and not self.runner.model.front.once:
            raise ModelError(f"{self.label!r} is being taught.", "Stop or cancel that first.")
        self.runner.restart()

    def forget(self, label: str) -> None:
        self._require_no_recalibration("forget a class")
        self.stop()
        with self._saving(f"Forgot {label!r}"):
            self.runner.forget(label)

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        """For a lesson that ends by itself: its refusal is a warning, and the session goes on."""
        try:
            yield
        except LinkError:
            raise
        except EdgeRbfError as error:
            log.warning("%s", error)

    def _require_no_recalibration(self, action: str) -> None:
        if self.runner.lesson and self.runner.lesson.recalibrate:
            raise ModelError("A recalibration is under way.", f"Finish or cancel it before you {action}.")

    @contextmanager
    def _saving(self, what: str) -> Iterator[None]:
        before = self.runner.model
        yield
        log.info("%s. Saved as %s", what, self._autosave.save(before, self.runner.model))
