"""The thread behind a live session: it finds out what is on the port, follows it, and obeys commands."""

import logging
import math
import queue
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

import serial

from edge_rbf.errors import EdgeRbfError, LinkError
from edge_rbf.frontend.slow import SniffFront
from edge_rbf.link.device import Device
from edge_rbf.link.ports import UnpluggedError
from edge_rbf.link.streaming import Answers
from edge_rbf.live.autosave import Autosave
from edge_rbf.live.board import BoardSide
from edge_rbf.live.host import HostSide
from edge_rbf.live.opening import is_pseudo_terminal, reopen
from edge_rbf.live.rates import Losses, RateMeter, differ
from edge_rbf.live.rows import Outbox, Row, Rows
from edge_rbf.live.sensor import Sensor
from edge_rbf.live.stream_columns import columns_for
from edge_rbf.live.teacher import Teacher
from edge_rbf.live.text_port import RunsFirmwareError, TextPort
from edge_rbf.model.decisions import DRIFT_ALARM
from edge_rbf.model.model import Model
from edge_rbf.recordings.reader import Columns

log = logging.getLogger(__name__)

#: On the scale of erbf_drift, as the runtime's ERBF_DRIFT_ALARM.
ALARM = round(DRIFT_ALARM * 255)
_PATIENCE = 0.1
_JUDGE_RATE_AFTER = 2.0
_FIRMWARE_TRIES = 3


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

    def __init__(self, model: Model, wiring: Wiring, rows: Rows, autosave: Autosave, length: int) -> None:
        self.teacher = Teacher(HostSide(model), autosave, length)
        self.orders: queue.SimpleQueue[Order] = queue.SimpleQueue()
        self.outbox, self.losses, self.meter = Outbox(), Losses(), RateMeter()
        self.stopping = self.unplugged = False
        self.latest: Row | None = None
        self._wiring, self._rows, self._autosave = wiring, rows, autosave
        self._drift_told = self._rate_told = False
        self._next_check = 0.0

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
            device = text.find_firmware(self.teacher.side.model, lambda: self.stopping)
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
        if not isinstance(host := self.teacher.side, HostSide):
            self.teacher.side = host = HostSide(host.model)
        wiring, known = self._wiring, host.model.channels
        sensor = Sensor(
            text,
            self.losses,
            lambda sheet: columns_for(known, sheet, text.opening, wiring.channels, wiring.ignore),
        )
        self.meter = sensor.meter

        def hear(until: float) -> None:
            if block := sensor.take(until):
                sniffing = host.sniffing
                answers = host.hear(block)
                self._publish(answers)
                if sniffing and not host.sniffing and not answers:
                    self._void_sniff()

        text.start()
        while not self.stopping:
            text.wait(host.wanted, _PATIENCE)
            now = time.monotonic()
            # An order takes its place among the frames by when it was given, however late it is seen to.
            self._obey(lambda order: hear(order.given))
            hear(now)
            self._check(sensor.baud_trouble)
        text.close()
        hear(math.inf)

    def _follow_board(self, device: Device) -> None:
        board = BoardSide(device, self.losses)
        self._set_aside_recalibration()
        first = isinstance(self.teacher.side, HostSide)
        asked, self.teacher.label = self.teacher.label, None
        self.teacher.side, self.meter = board, board.meter
        log.info("The board on %s runs the model, so it classifies and learns.", self._wiring.where)
        try:
            if asked is not None:
                self.teacher.teach(asked)
            elif first and isinstance(board.model.front, SniffFront):
                board.restart()
            while not self.stopping:
                self._obey(lambda order: None)
                try:
                    self._publish(board.listen())
                except LinkError as error:
                    if isinstance(error, UnpluggedError):
                        raise
                    device.session.refresh()  # A board that only lost its lesson still answers.
                    log.warning("%s", error)
                    self.teacher.drop()
                    board.abort_lesson()
                self._check(lambda measured, wanted: "")
            with self.teacher.forgiving():
                self.teacher.stop()
        except LinkError as error:
            raise UnpluggedError(str(error)) from error
        finally:
            if self.teacher.drop():
                log.warning("The board's lesson was not finished, so it keeps what it knew before that.")

    def _publish(self, heard: list[Answers]) -> None:
        side = self.teacher.side
        for answers in heard:
            if rows := self._rows.of(answers, side.model, side.labels):
                self.losses.decisions += self.outbox.put(rows)
                self.latest = rows[-1]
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
                if self.unplugged and isinstance(self.teacher.side, BoardSide):
                    raise LinkError(
                        f"The board on {self._wiring.where} is not connected.", "Plug it in first."
                    )
                order.do(self.teacher)
                order.done.set_result(None)
            except Exception as error:
                if isinstance(error, LinkError):  # Then the board's lesson is gone.
                    self.teacher.drop()
                order.done.set_exception(error)

    def _idle(self) -> bool:
        self._obey(lambda order: None)
        return not self.stopping

    def _check(self, baud_trouble: Callable[[float, float | None], str]) -> None:
        """The warnings that are due. Each is given once, until its cause has gone."""
        self.losses.report()
        drift = self.teacher.side.drift
        if drift > ALARM and not (self._drift_told or self.teacher.label or self.teacher.needed):
            log.warning(
                "Over %.0f%% of recent decisions are unknown. If the sensor has changed, recalibrate.",
                DRIFT_ALARM * 100,
            )
        self._drift_told = drift > (ALARM // 2 if self._drift_told else ALARM)
        if time.monotonic() < self._next_check:
            return
        self._next_check = time.monotonic() + 0.5
        wanted, measured = self.teacher.side.model.rate, self.meter.rate(_JUDGE_RATE_AFTER)
        if wanted and measured and differ(measured, wanted) and not self._rate_told:
            self._rate_told = True
            advice = baud_trouble(measured, wanted) or "Expect mistakes until the sensor runs at that rate."
            log.warning(
                "Frames come at %g Hz, but the model was trained at %g Hz. %s", measured, wanted, advice
            )

    def _lose_port(self, error: UnpluggedError) -> None:
        if not self.unplugged:
            log.warning("%s Waiting for it to return.", str(error).partition(". ")[0].rstrip(".") + ".")
            self.losses.gaps += 1
        self.unplugged, self.latest = True, None
        if isinstance(host := self.teacher.side, HostSide):
            sniffing = host.sniffing
            host.interrupt()
            if sniffing and not host.sniffing:
                self._void_sniff()
            with self.teacher.forgiving():
                self.teacher.stop()

    def _void_sniff(self) -> None:
        log.warning("Frames were lost in this sniff, so it has no answer. Start another.")
        with suppress(EdgeRbfError):
            self.teacher.stop()

    def _set_aside_recalibration(self) -> None:
        if isinstance(host := self.teacher.side, HostSide) and host.takes:
            log.warning(
                "The recalibration lacked %s, so it was not applied. Its recordings are in %s, for "
                "`edge-rbf teach --recalibrate`.",
                ", ".join(self.teacher.needed),
                self._autosave.save_takes(host.takes),
            )
            host.abort_lesson()
            self.teacher.drop()

    def _wind_up(self) -> None:
        with self.teacher.forgiving():
            self.teacher.stop()
        self._set_aside_recalibration()
        self.losses.report(last=True)
