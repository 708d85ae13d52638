"""A board that runs our firmware classifies its own sensor, and learns."""

import math
import time

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError, LinkError
from edge_rbf.frontend.slow import SniffFront
from edge_rbf.link.device import Device
from edge_rbf.link.streaming import Answers
from edge_rbf.live.rates import Losses, RateMeter
from edge_rbf.live.side import LEVEL_SECONDS, baseline_frames
from edge_rbf.model.model import Model


class BoardSide:
    """A `Side` for one connection."""

    name = "the board"

    def __init__(self, device: Device, losses: Losses) -> None:
        if not device.has_sensor:
            raise LinkError(
                f"The board on {device.session.where} has no sensor that fits its model.",
                "Flash it with --sensor-code, or give an emulated board a recording with --replay.",
            )
        self.device = device
        self.meter = RateMeter()
        self.gathered = self.drift = 0
        self.sniffing = False
        self._losses = losses
        self._restarted = time.monotonic()
        self._label = ""
        self._levels: Floats | None = None
        self._levels_asked = self._levels_read = -math.inf

    @property
    def model(self) -> Model:
        return self.device.model

    @property
    def labels(self) -> tuple[str, ...]:
        return self.device.labels

    @property
    def since_restart(self) -> int:
        return int((time.monotonic() - self._restarted) * (self.model.rate or 0))

    def listen(self) -> list[Answers]:
        now = time.monotonic()
        # Levels take a share of the line, so they are read only while something shows them.
        if self._levels_asked > self._levels_read and now - self._levels_read >= LEVEL_SECONDS:
            self._levels_read, levels = now, self.device.levels()
            if np.all(levels[:, 0] <= levels[:, 1]):
                self._levels = levels / self.model.front.sampling.scale[:, None]
        answers = self.device.listen()
        self._losses.gaps += answers.gaps
        self._losses.decisions += answers.lost
        if count := len(answers.frame):
            front = self.model.front
            self.meter.add(time.monotonic(), int(answers.frame[-1]))
            self.gathered = (self.gathered or front.window - front.hop) + count * front.hop
            self.sniffing, self.drift = False, int(answers.drift[-1])
        return [answers] if count or answers.gaps else []

    def restart(self) -> None:
        self.device.restart(fed=False)
        self._restarted, self.sniffing = time.monotonic(), isinstance(self.model.front, SniffFront)

    def levels(self) -> Floats | None:
        self._levels_asked = time.monotonic()
        return self._levels

    def start_take(self, label: str, length: int, recalibrate: bool) -> None:
        # No window from before the take may be learned. A sliding e-nose would lose its baseline by this.
        if not baseline_frames(self.model):
            self.restart()
        self.device.start_learning(label, recalibrate)
        self._label, self.gathered = label, 0

    def end_take(self) -> None:
        self.device.stop_learning()
        if not self.gathered or self._label in self.device.still_needed():
            raise DataError(
                f"The lesson of {self._label!r} had no whole window within the model's range, so nothing was "
                "learned."
            )

    def finish_lesson(self, recalibrate: bool) -> None:
        if not self.device.finish_lesson().learned and not recalibrate:
            raise DataError(f"The board learned no window of {self._label!r}.", "Check the sensor's gain.")

    def abort_lesson(self) -> None:
        if self.device.in_lesson:
            self.device.abort_lesson()

    def forget(self, label: str) -> None:
        self.device.forget(label)

    def undo(self) -> None:
        self.device.undo()
