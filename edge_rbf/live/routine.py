"""What a person is asked to do while a sensor is recorded."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from edge_rbf.choices import SENSORS
from edge_rbf.errors import DataError
from edge_rbf.frontend.sniffs import is_air
from edge_rbf.recordings.columns import words

# Models that have seen only one effort fail at another, so the repetitions take turns.
_EFFORTS = ("with moderate effort", "lightly", "firmly")
_RESTING = {"rest", "relax", "relaxed", "idle", "none", "neutral", "no motion", "no movement"}
_LEAST_EXPOSURE_FRAMES = 16


class Step(NamedTuple):
    prompt: str
    frames: int
    kept: bool = False


def likely_sensor(rate: float) -> str:
    return "emg" if rate >= 150 else "envelope" if rate >= 10 else "enose"


@dataclass(frozen=True)
class Routine:
    """Lengths are in seconds. None stands for what is usual with the sensor."""

    repetitions: int = 6
    #: What is kept of a gesture, or the exposure of an e-nose.
    seconds: float | None = None
    #: The countdown before a gesture, or the purge before a sniff.
    rest: float | None = None
    #: What is left out at each end of a gesture.
    trim: float = 0.5
    #: The clean air that is kept before an exposure.
    baseline: float | None = None

    def __post_init__(self) -> None:
        lengths = (self.seconds, self.rest, self.trim, self.baseline)
        if self.repetitions < 1 or self.seconds == 0 or not all(0 <= (n or 0) < math.inf for n in lengths):
            raise DataError("Give at least one repetition, and lengths that are positive numbers of seconds.")

    def steps(self, sensor: str, rate: float, label: str, repetition: int, first: bool) -> list[Step]:
        """One take. `repetition` counts from 0, and `first` says that no take came before it."""

        def frames(seconds: float | None, usual: float, least: int = 0) -> int:
            return max(round((usual if seconds is None else seconds) * rate), least)

        if SENSORS[sensor].gas:
            exposure = frames(self.seconds, 60, _LEAST_EXPOSURE_FRAMES if self.seconds is None else 1)
            purge = frames(self.rest, 2 * exposure / rate)
            expose = "Stay in clean air" if is_air(label) else f"Expose the sensors to {label}"
            return [
                Step("Put the sensors in clean air", min(purge, frames(None, 5, 1)))
                if first
                else Step("Purge: take the sample away, and flush with clean air", purge),
                Step("Baseline: keep to clean air", frames(self.baseline, exposure / rate / 6, 2), kept=True),
                Step(expose, exposure, kept=True),
            ]
        effort = _EFFORTS[repetition % 3] if self.repetitions >= 3 else "from lightly to firmly"
        gesture = label if words(label) in _RESTING else f"{label}, {effort}"
        trim = Step(f"Now: {gesture}", frames(self.trim, 0))
        return [
            Step(f"Relax, and get ready for {gesture}", frames(self.rest, 3)),
            trim,
            Step(trim.prompt, frames(self.seconds, 3, 1), kept=True),
            trim,
        ]
