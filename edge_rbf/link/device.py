"""A board that runs a model, used much as the model itself is."""

from contextlib import ExitStack, suppress
from typing import Self

from edge_rbf.errors import LinkError, ModelError
from edge_rbf.link.connection import Connection
from edge_rbf.link.lessons import Taught
from edge_rbf.link.progress import Progress
from edge_rbf.link.protocol import Command, Purpose, Status
from edge_rbf.link.streaming import Streaming
from edge_rbf.link.transport import RefusedError
from edge_rbf.model.decisions import Decisions
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings


class Device(Streaming):
    """What `edge_rbf.connect` returns. Use it in a `with` block, and from one thread."""

    def __init__(self, session: Connection, resources: ExitStack, keep_copies: bool = True) -> None:
        super().__init__(session, keep_copies)
        self._resources = resources

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let the board work alone again. An unfinished lesson is dropped."""
        with self._resources, suppress(LinkError):
            self._transport.request(Command.BYE, patience=0.5)

    def predict(self, recordings: Recordings) -> Decisions:
        model = self.pull()
        prepared = model.prepare(recordings)
        progress, pieces = Progress(prepared), []
        for recording in prepared:
            self.restart(fed=True)
            decisions = self.session.send(model.front.samples(recording.frames), progress=progress)
            pieces.append((recording, self._raw(decisions)))
        return Decisions.from_raw(model, pieces)

    def teach(self, recordings: Recordings, recalibrate: bool = False) -> Taught:
        """One lesson, saved on the board by the time that this returns."""
        self._lessons.get_ready()
        lesson = self.model.lesson(recordings, recalibrate=recalibrate)
        if recalibrate:
            self._lessons.keep_copy()
        self.restart(fed=True)  # No window of the board's own sensor may get into the lesson.
        with self._lessons.all_or_nothing(Purpose.RECALIBRATE if recalibrate else Purpose.TEACH):
            for label in lesson.new_labels:
                self._lessons.learn_as(label)
            progress = Progress(lesson.recordings)
            for recording, label in lesson.pieces:
                self.restart(fed=True)
                self._lessons.learn_as(label)
                self.session.send(self.model.front.samples(recording.frames), decide=False, progress=progress)
            return self._lessons.finish()

    def forget(self, label: str) -> None:
        self._lessons.get_ready()
        self.model.forget(label)  # Refuses a label that is unknown, or the last one.
        self._lessons.keep_copy()
        with self._lessons.all_or_nothing(Purpose.TEACH):
            self._lessons.forget(label)
            self._lessons.finish()
        self._drop_reports()

    def pull(self) -> Model:
        """The board's model, with all that it has learned."""
        self._lessons.refuse_if_open()
        if self.session.refresh().lesson:
            self._lessons.abort()
        return self.model

    def push(self, model: Model) -> None:
        """Give the board what `model` has learned. Both must stem from the same training."""
        self._lessons.get_ready()
        self.session.require_twin(model)
        if model.memory_bytes() == self.model.memory_bytes():
            return
        self._lessons.keep_copy()
        with self._lessons.all_or_nothing(Purpose.PUSH):
            self.session.write_memory(model.memory_bytes())
            self._lessons.finish()
        self._drop_reports()

    def undo(self) -> None:
        """Take back the last lesson, push or factory reset."""
        self._lessons.get_ready()
        self._lessons.keep_copy()
        try:
            self._lessons.commit(Command.UNDO)
        except RefusedError as error:
            if error.status != Status.REFUSED:
                raise
            raise ModelError(
                f"The board on {self.session.where} has no lesson to undo: it keeps only the state before its last "
                "one.",
                "`edge-rbf push` gives it any model that you have saved.",
            ) from error
        self._drop_reports()

    def factory_reset(self) -> None:
        """Go back to the model as it was flashed."""
        self._lessons.get_ready()
        self._lessons.keep_copy()
        self._lessons.commit(Command.FACTORY)
        self._drop_reports()
