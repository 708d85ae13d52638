"""Classifying and teaching from a live sensor, as an iterator."""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import wait as wait_for
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import serial

from edge_rbf.arrays import Floats
from edge_rbf.choices import BAUD
from edge_rbf.errors import DataError, LinkError
from edge_rbf.files import PathLike
from edge_rbf.frontend.durations import Duration
from edge_rbf.live.autosave import Autosave
from edge_rbf.live.lab_log import LabLog
from edge_rbf.live.loop import ALARM, Loop, Order, Wiring
from edge_rbf.live.opening import open_sensor
from edge_rbf.live.rates import Losses
from edge_rbf.live.rows import Row, Rows
from edge_rbf.live.teacher import Teacher, take_windows
from edge_rbf.model.file import load
from edge_rbf.model.model import Model
from edge_rbf.recordings.columns import Columns
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.connect import port_of
from edge_rbf.runner.host import HostRunner


@dataclass(frozen=True)
class Status:
    """How a session stands. Shares run from 0 to 1."""

    model: Model
    #: "the host" or "the board".
    classifier: str
    unplugged: bool
    latest: Row | None
    #: `[channel, 2]`: the lowest and highest reading of late.
    levels: Floats | None
    rate: float | None
    losses: Losses
    #: The share of recent decisions that were unknown, and whether that calls for a recalibration.
    drift: float
    drifted: bool
    #: The class that is being taught, and the share of its windows that have come.
    teaching: str | None
    taught: float
    #: The amount that has been given for the next `teach`, or NaN.
    next_amount: float
    #: The classes that an open recalibration lacks.
    needed: tuple[str, ...]
    #: Whether it needs them all, even for a ring.
    every_class: bool
    #: How many frames an open sniff has had.
    sniffed: int | None
    saved: Path | None


class LiveSession:
    """Yields a dict for each decision, with the keys and values of `predict`'s CSV. Use it in a `with` block.

    It reads, decides and learns in threads of its own, so a slow caller loses no frames. Any thread may call
    its methods.

    Args:
        model: a model or its file. Lessons are saved beside that file, or else in the current folder.
        port: a serial port, a pyserial URL or `emulated:BOARD`.
        vote: answer by the majority of this many decisions.
        frozen: follow no band and repair no channel.
        lesson: how long `teach` gathers a class, such as "5s". The default is 3 s, and five windows or more.
        output: a new file for what is taught.
        log: a folder for the raw frames and the decisions, with the time of day.
        wait: how many seconds to wait for a port that has gone.
        channels, ignore: pick columns, as for `read`.
        replay: recordings for an emulated board's sensor.
    """

    def __init__(
        self,
        model: Model | PathLike,
        port: str,
        *,
        vote: int | None = None,
        frozen: bool = False,
        lesson: Duration | None = None,
        output: PathLike | None = None,
        log: PathLike | None = None,
        baud: int = BAUD,
        wait: float = math.inf,
        channels: Columns | None = None,
        ignore: Columns = (),
        replay: Sequence[Recording] | None = None,
    ) -> None:
        model, original = (model, "model.erbf") if isinstance(model, Model) else (load(model), model)
        self.port = port
        self._autosave = Autosave(original, output)
        self._failure: BaseException | None = None
        rows, windows = Rows(model, port, vote), take_windows(model, lesson)
        if replay is not None and not port.startswith("emulated"):
            raise DataError("Only an emulated board replays a recording.", "Give --port emulated:native.")
        _rehearse(model)
        with ExitStack() as resources:
            where = resources.enter_context(port_of(port, model, replay=replay))
            self._loop = Loop(
                model, Wiring(where, baud, wait, channels, ignore), rows, self._autosave, windows, frozen
            )
            if log is not None:
                self._loop.lab_log = resources.enter_context(closing(LabLog(log, model)))
            opened = open_sensor(where, baud)
            self._resources = resources.pop_all()
        self._thread = threading.Thread(target=self._run, args=(opened,), name="edge-rbf live", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        if (row := self._loop.outbox.get()) is None:
            self.close()
            raise StopIteration
        return row

    @property
    def model(self) -> Model:
        """With all that has been taught."""
        return self._loop.teacher.runner.model

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def status(self) -> Status:
        loop, runner = self._loop, self._loop.teacher.runner
        lesson, front, wanted = runner.lesson, runner.model.front, runner.schedule.wanted
        return Status(
            model=runner.model,
            classifier=runner.name,
            unplugged=loop.unplugged,
            latest=loop.latest,
            levels=loop.levels(),
            rate=loop.meter.rate(),
            losses=replace(loop.losses),
            drift=runner.drift / 255,
            drifted=runner.drift > ALARM,
            teaching=lesson.label if lesson else None,
            taught=min(lesson.windows / loop.teacher.windows, 1.0) if lesson else 0.0,
            next_amount=loop.teacher.next_amount,
            needed=lesson.still_needed if lesson else (),
            every_class=bool(lesson and lesson.every_class),
            sniffed=front.window - wanted if front.once and wanted else loop.watch.sniffed,
            saved=self._autosave.path,
        )

    def teach(self, label: str) -> None:
        """Start to learn the coming frames as this class, which may be new. It ends by itself."""
        self._order(lambda teacher: teacher.teach(label))

    def amount(self, amount: float) -> None:
        """Say how much there will be in the next `teach`, for a model that gives amounts."""
        self._order(lambda teacher: teacher.expect(amount))

    def stop(self) -> None:
        """End `teach` early. When this returns, what it gathered has been learned and saved."""
        self._order(Teacher.stop)

    def cancel(self) -> None:
        """Drop an unfinished lesson or recalibration."""
        self._order(Teacher.cancel)

    def recalibrate(self) -> None:
        """The sensor has changed. Now `teach` every class: after the last, all are re-learned at once.

        For a ring, one gesture ends it and finds how the band sits. Call this twice to re-learn every class.
        """
        self._order(Teacher.recalibrate)

    def undo(self) -> None:
        """Take back the last change, or cancel the one that is under way."""
        self._order(Teacher.undo)

    def forget(self, label: str) -> None:
        self._order(lambda teacher: teacher.forget(label))

    def rezero(self) -> None:
        """Take a new baseline from the coming frames, or start the filters afresh."""
        self._order(Teacher.restart)

    def sniff(self) -> None:
        """Start a sniff by hand, in clean air."""
        self._order(Teacher.restart)

    def waiting(self) -> list[Row]:
        """Take all the decisions that have not been read yet, to catch up or to discard them."""
        return self._loop.outbox.get_all()

    def quit(self) -> None:
        """Ask the session to end, without waiting. It is safe in a signal handler."""
        self._loop.stopping = True

    def close(self) -> None:
        """End the session. A lesson that is under way is learned and saved first."""
        self.quit()
        self._thread.join()
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def _run(self, port: serial.Serial) -> None:
        try:
            with self._resources:
                self._loop.run(port)
        except BaseException as error:
            self._failure = error
        finally:
            self._loop.outbox.close()

    def _order(self, do: Callable[[Teacher], None]) -> None:
        order = Order(do)
        self._loop.orders.put(order)
        while not wait_for([order.done], 0.1).done:
            if not self.running and not order.done.done():
                raise LinkError("The live session has ended.")
        order.done.result()


def _rehearse(model: Model) -> None:
    """The first window and lesson load code, which stops every thread for long enough to lose frames."""
    HostRunner(model).feed(np.zeros((model.front.window, len(model.channels))))
    if model.learns:
        model.learner().learned(
            np.zeros((1, model.head.dims)), np.zeros(1), np.zeros(1, np.int64), (), recalibrate=False
        )
