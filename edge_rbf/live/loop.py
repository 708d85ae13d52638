"""The thread behind a live session: it finds out what is on the port, follows it, and obeys commands."""

import logging
import math
import os
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import serial

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError, EdgeRbfError, LinkError
from edge_rbf.link.ports import UnpluggedError
from edge_rbf.live.autosave import Autosave
from edge_rbf.live.lab_log import LabLog
from edge_rbf.live.opening import is_pseudo_terminal, reopen
from edge_rbf.live.rates import Losses, RateMeter, differ
from edge_rbf.live.rows import Outbox, Row, Rows
from edge_rbf.live.sensor import Sensor
from edge_rbf.live.stream_columns import columns_for
from edge_rbf.live.teacher import Teacher
from edge_rbf.live.text_port import Block, RunsFirmwareError, TextPort
from edge_rbf.live.watching import Watch
from edge_rbf.model.decisions import DRIFT_ALARM
from edge_rbf.model.model import RATE_TOLERANCE, Model
from edge_rbf.recordings.columns import Columns
from edge_rbf.runner.base import Answers
from edge_rbf.runner.device import Device
from edge_rbf.runner.host import HostRunner
from edge_rbf.runner.notices import Changes

log = logging.getLogger(__name__)

#: On the scale of erbf_drift, as the runtime's ERBF_DRIFT_ALARM.
ALARM = round(DRIFT_ALARM * 255)
_PATIENCE = 0.1
_JUDGE_RATE_AFTER = 2.0
_REFUSE_RATE_AFTER = 8.0
_FIRMWARE_TRIES = 3
_LEVEL_SECONDS = 0.2


@dataclass(frozen=True)
class Wiring:
    """How to reach the sensor."""

    where: str
    baud: int
    #: How long to wait for a port that has gone, in seconds.
    wait: float
    channels: Columns | None
    ignore: Columns


@dataclass(frozen=True)
class Order:
    do: Callable[[Teacher], None]
    given: float = field(default_factory=time.monotonic)
    done: Future[None] = field(default_factory=Future)


class Loop:
    """Other threads may read its attributes, add to `orders` and set `stopping`."""

    def __init__(
        self, model: Model, wiring: Wiring, rows: Rows, autosave: Autosave, windows: int, frozen: bool = False
    ) -> None:
        self.teacher = Teacher(HostRunner(model, frozen=frozen), autosave, windows)
        self._frozen, self._changes = frozen, Changes(model)
        self.watch = Watch.begun(self.teacher.runner)
        self.lab_log: LabLog | None = None
        self.orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self.outbox, self.losses, self.meter = Outbox(), Losses(), RateMeter()
        self.stopping = self.unplugged = False
        self.latest: Row | None = None
        self._wiring, self._rows = wiring, rows
        self._drift_told = self._rate_told = self._rate_settled = False
        self._next_check = self._levels_asked = 0.0
        #: The latest frames or, from a board, their extremes.
        self._recent = np.empty((0, len(model.channels)))

    def levels(self) -> Floats | None:
        """`[channel, 2]`: the lowest and highest reading of late."""
        recent, self._levels_asked = self._recent, time.monotonic()
        return np.column_stack([recent.min(axis=0), recent.max(axis=0)]) if len(recent) else None

    def run(self, port: serial.Serial | None) -> None:
        wiring, unanswered = self._wiring, 0
        log.info("Listening to %s.", wiring.where)
        try:
            while port is not None:
                try:
                    self._follow(TextPort(port))
                    return
                except RunsFirmwareError as error:  # It may have been slow to start, and answer now.
                    if (unanswered := unanswered + 1) == _FIRMWARE_TRIES:
                        raise LinkError(
                            f"The board on {wiring.where} runs edge-rbf's firmware, but does not answer.",
                            "Check the wire to its RX pin, or flash it again.",
                        ) from error
                except UnpluggedError as error:
                    if is_pseudo_terminal(wiring.where):
                        log.warning("%s was closed at its other end, so the session ends.", wiring.where)
                        return
                    unanswered = 0
                    self._lose_port(error)
                port = reopen(wiring.where, wiring.baud, wiring.wait, self._idle)
        finally:
            self._wind_up()

    def _follow(self, text: TextPort) -> None:
        try:
            device = text.find_firmware(self.teacher.runner.model, lambda: self.stopping)
            if self.unplugged and not self.stopping:
                log.info("%s is back.", self._wiring.where)
            self.unplugged = False
            if device:
                with device:
                    self._follow_board(device)
            elif text.parser.form or not self.stopping:
                self._follow_text(text)
        finally:
            text.close()

    def _follow_text(self, text: TextPort) -> None:
        if isinstance(self.teacher.runner, Device):
            self.teacher.runner = HostRunner(self.teacher.runner.model, frozen=self._frozen)
            self.watch = Watch.begun(self.teacher.runner)
        runner, wiring = self.teacher.runner, self._wiring
        known = runner.model.channels
        sensor = Sensor(
            text,
            self.losses,
            lambda sheet: columns_for(known, sheet, text.opening, wiring.channels, wiring.ignore),
            wiring.ignore,
        )
        self.meter = sensor.meter
        text.start()
        while not self.stopping:
            text.wait(self.watch.wanted or runner.model.front.window, _PATIENCE)
            now = time.monotonic()
            # An order takes its place among the frames by when it was given, however late it is seen to.
            self._obey(lambda order: self._hear(sensor.take(order.given)))
            self._hear(sensor.take(now))
            self._require_rate(sensor.baud_trouble)
            self._check(sensor.baud_trouble)
        text.close()
        self._hear(sensor.take(math.inf))

    def _hear(self, block: Block | None) -> None:
        if not block:
            return
        if self.lab_log:
            self.lab_log.frames(block.frames, block.gaps)
        runner = self.teacher.runner
        for first, stop in pairwise(sorted({0, *block.gaps, len(block.frames)})):
            if first in block.gaps:
                self._gap(block.gaps[first])
            while first < stop:  # A window at a time while a take is under way, so that it ends on time.
                step = self.watch.wanted if self.teacher.label or runner.model.front.once else None
                frames = block.frames[first:stop][:step]
                if answers := self.watch.feed(frames):
                    self._publish(answers)
                first += len(frames)
        kept = max(1, round(_LEVEL_SECONDS * (runner.model.rate or 1)))
        self._recent = np.concatenate([self._recent, block.frames])[-kept:]

    def _gap(self, lost: int = 0) -> None:
        runner = self.teacher.runner
        sniffing = runner.schedule.wanted or self.watch.sniffed
        runner.gap(lost)
        self.watch = Watch(runner)
        if sniffing and not runner.schedule.wanted:
            self._void_sniff()

    def _follow_board(self, board: Device) -> None:
        board.frozen = self._frozen
        board.watch()
        asked, first = self.teacher.runner.lesson, isinstance(self.teacher.runner, HostRunner)
        self._set_aside_lesson()
        self.teacher.runner, self.meter, levels_read = board, RateMeter(), 0.0
        log.info("The board on %s runs the model, so it classifies and learns.", self._wiring.where)
        try:
            if asked and asked.recalibrate:  # It was asked for before the board was found.
                self.teacher.recalibrate()
            if asked and asked.label:
                self.teacher.next_amount = self.teacher.amount
                self.teacher.teach(asked.label)
            elif first and board.model.front.once and not board.model.front.watcher():
                board.restart()
            while not self.stopping:
                self._obey(lambda order: None)
                # Levels take a share of the line, so they are read only while something shows them.
                due = levels_read < self._levels_asked and time.monotonic() - levels_read >= _LEVEL_SECONDS
                levels_read = time.monotonic() if due else levels_read
                self._listen(board, read_levels=due)
                self._check(lambda measured, wanted: "")
            with self.teacher.forgiving():
                self.teacher.stop()
        except LinkError as error:
            raise UnpluggedError(error.cause, error.advice) from error
        finally:
            if board.lesson:
                log.warning("The board's lesson was not finished, so it keeps what it knew before that.")

    def _listen(self, board: Device, read_levels: bool) -> None:
        gaps, lost, sniffing = board.gaps, board.lost, board.model.front.once and board.schedule.wanted
        try:
            if read_levels and np.all(np.diff(levels := board.levels()) >= 0):
                self._recent = levels.T / board.model.front.sampling.scale
            answers = board.listen()
            if len(answers.frame):
                self.meter.add(time.monotonic(), int(answers.frame[-1]))
            elif sniffing and not board.schedule.wanted:
                self._void_sniff()
            self._publish(answers)
        except UnpluggedError:
            raise
        except LinkError as error:
            board.abort()  # A board that only lost its lesson still answers.
            log.warning("%s", error)
        self.losses.gaps += board.gaps - gaps
        self.losses.decisions += board.lost - lost

    def _publish(self, answers: Answers) -> None:
        runner = self.teacher.runner
        if rows := self._rows.of(answers, runner.model, runner.labels):
            self.losses.decisions += self.outbox.put(rows)
            self.latest = rows[-1]
            if self.lab_log:
                self.lab_log.decisions(rows)
            self._changes.tell(runner.model, answers.raw)
        with self.teacher.forgiving():
            self.teacher.advance()

    def _obey(self, catch_up: Callable[[Order], None]) -> None:
        while not self.orders.empty():
            order = self.orders.get()
            try:
                catch_up(order)
            except BaseException as error:
                order.done.set_exception(error)
                raise
            try:
                if self.unplugged and isinstance(self.teacher.runner, Device):
                    raise LinkError(
                        f"The board on {self._wiring.where} is not connected.", "Plug it in first."
                    )
                taught = self.teacher.label
                order.do(self.teacher)
                if self.teacher.label not in (None, taught):  # A sniff that had begun is not of this class.
                    self.watch = Watch(self.teacher.runner)
                order.done.set_result(None)
            except Exception as error:
                order.done.set_exception(error)

    def _idle(self) -> bool:
        self._obey(lambda order: None)
        return not self.stopping

    def _require_rate(self, baud_trouble: Callable[[float, float | None], str]) -> None:
        """It is judged once, so that a hiccup in the night cannot end a session."""
        wanted = self.teacher.runner.model.rate
        if self._rate_settled or not wanted or not (measured := self.meter.rate(_REFUSE_RATE_AFTER)):
            return
        self._rate_settled = True
        where = self._wiring.where
        replayed = "://" in where or is_pseudo_terminal(os.path.realpath(where))  # and so at any pace
        if abs(measured / wanted - 1) > RATE_TOLERANCE and not replayed:
            raise DataError(
                f"Frames come at {measured:g} Hz, but the model was trained at {wanted:g} Hz.",
                baud_trouble(measured, wanted) or "Run the sensor at the model's rate, or train at this one.",
            )

    def _check(self, baud_trouble: Callable[[float, float | None], str]) -> None:
        """The warnings that are due. Each is given once, until its cause has gone."""
        self.losses.report()
        drift = self.teacher.runner.drift
        if drift > ALARM and not (self._drift_told or self.teacher.runner.lesson):
            advice = "If the sensor has changed, recalibrate."
            if self.teacher.runner.model.ring and not self._frozen:
                advice = "If the band has moved, make three different gestures, or recalibrate with one."
            log.warning("Over %.0f%% of recent decisions are unknown. %s", DRIFT_ALARM * 100, advice)
        self._drift_told = drift > (ALARM // 2 if self._drift_told else ALARM)
        if time.monotonic() < self._next_check:
            return
        self._next_check = time.monotonic() + 0.5
        wanted, measured = self.teacher.runner.model.rate, self.meter.rate(_JUDGE_RATE_AFTER)
        if wanted and measured and differ(measured, wanted) and not self._rate_told:
            self._rate_told = True
            advice = baud_trouble(measured, wanted) or "Expect mistakes until the sensor runs at that rate."
            log.warning(
                "Frames come at %g Hz, but the model was trained at %g Hz. %s", measured, wanted, advice
            )

    def _lose_port(self, error: UnpluggedError) -> None:
        if not self.unplugged:
            log.warning("%s Waiting for it to return.", error.cause)
            self.losses.gaps += 1
        self.unplugged, self.latest = True, None
        if self.lab_log:
            self.lab_log.gap()
        if isinstance(self.teacher.runner, HostRunner):
            self._gap()
            with self.teacher.forgiving():
                self.teacher.stop()

    def _void_sniff(self) -> None:
        log.warning(
            "Frames were lost in this sniff, so it has no answer.%s",
            " Start another." * (not self.teacher.runner.model.front.watcher()),
        )
        with suppress(EdgeRbfError):
            self.teacher.stop()

    def _set_aside_lesson(self) -> None:
        runner = self.teacher.runner
        if isinstance(runner, HostRunner) and (lesson := runner.lesson):
            self.teacher.set_aside(lesson, f"lacked {', '.join(lesson.still_needed)}")
            runner.abort()

    def _wind_up(self) -> None:
        with self.teacher.forgiving():
            self.teacher.stop()
        self._set_aside_lesson()
        self.losses.report(last=True)
