"""The features of a filtered signal. Each is a sum, or a maximum, of one term a sample over the window."""

from dataclasses import dataclass
from enum import IntEnum

#: Sums of ones and zeros, which do not grow with the signal.
COUNTS = ("zc", "ssc")
#: Of neighbouring lanes' second differences in time: the single and the double differential.
#: They tell a muscle that lies just under an electrode from a deep one. The last lane is the first one's neighbour.
SPATIAL = ("sd", "dd")
#: In the order that a board keeps them. It needs the one maximum to come last.
SUMS = ("mav", "wl", "nd", "lf", "hf", *SPATIAL, "squares", "values", *COUNTS, "peak")


class Form(IntEnum):
    """How a feature reads its sum. The runtime's measures.h has the same numbers."""

    PLAIN = 0
    SIGNED = 1
    CHANGE = 2  # this window's less the last one's
    ENERGY = 3
    ROOT = 4


@dataclass(frozen=True)
class Measure:
    sum: str
    form: Form = Form.PLAIN

    @property
    def power(self) -> int:
        """By how many octaves the feature grows when the signal doubles; 0 if that has no one answer."""
        if self.sum in COUNTS or self.form in (Form.SIGNED, Form.CHANGE):
            return 0
        return 2 if self.form == Form.ENERGY else 1

    @property
    def span(self) -> int:
        """How many of the lanes before its own it is also made of."""
        return {"nd": 1, "sd": 1, "dd": 2}.get(self.sum, 0)


# The window's length is fixed, so features that differ only by a factor of it are one and the same here.
MEASURES = {
    "mav": Measure("mav"),
    "iemg": Measure("mav"),
    "wl": Measure("wl"),
    "nd": Measure("nd"),
    "lf": Measure("lf"),
    "hf": Measure("hf"),
    "sd": Measure("sd"),
    "dd": Measure("dd"),
    "ssi": Measure("squares", Form.ENERGY),
    "var": Measure("squares", Form.ENERGY),
    "rms": Measure("squares", Form.ROOT),
    "mv": Measure("values", Form.SIGNED),
    "mpv": Measure("peak"),
    "mavs": Measure("mav", Form.CHANGE),
    "ssc": Measure("ssc"),
    "zc": Measure("zc"),
}


def noise_floor(measure: Measure, window: int, noise: int) -> int:
    """The sum that a signal at the noise level would give. Logs are taken above it, so that 0 is no special case."""
    if measure.sum in COUNTS:
        return 1
    if measure.sum in SPATIAL:  # These are far smaller than the signal.
        return max(window * noise // 4, 1)
    return {"squares": window * noise**2, "peak": noise}.get(measure.sum, window * noise)
