"""How a sliding e-nose tells clean air from an exposure, and re-zeroes itself in the air."""

from dataclasses import astuple, dataclass, replace

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.frontend.detector import Detector
from edge_rbf.limits import require

#: A response this many times the detector's height is as strong as a weak odour, or nearly.
_STRONG = 2
#: How many times as long such an exposure may stay steady.
_PATIENCE = 60


@dataclass(frozen=True, eq=False)
class Monitor:
    """It goes by the detector's response. An exposure begins at its height, and ends at half of its own peak."""

    detector: Detector
    #: The rise across a window below which the response is steady.
    calm: int
    #: After this many steady windows, a weak exposure is taken for a change of the air.
    hold: int

    def __post_init__(self) -> None:
        require(0 < self.calm < 2**30 and 1 <= self.hold < 2**31 // _PATIENCE, "monitor")

    @property
    def strong(self) -> int:
        return min(self.detector.height * _STRONG, 2**30)

    @property
    def long_hold(self) -> int:
        return self.hold * _PATIENCE

    def narrowed(self, channels: Ints) -> "Monitor | None":
        if not (detector := self.detector.narrowed(channels)):
            return None
        return replace(
            self, detector=detector, calm=max(self.calm * detector.height // self.detector.height, 1)
        )


@dataclass(frozen=True)
class Air:
    """What one stream has worked out. The twin of erbf_in_air in runtime/sliding.h."""

    #: The highest response of the exposure under way, or 0 in clean air.
    peak: float = 0
    steady: int = 0
    #: The response at which it had been steady for a whole `hold`, or 0. It may be only a change of the air.
    plateau: float = 0
    #: Whether it has re-zeroed yet. Until then, what looks like an odour may be a heater that warms up.
    settled: bool = False
    #: The response has plunged as no air makes it, as in a dropout. The next exposure may be only its way back.
    dipped: bool = False

    def after(
        self, monitor: Monitor, baseline: Floats, means: Floats, lasts: Floats, rises: Floats
    ) -> tuple["Air", Floats, Flags]:
        """The state after these windows; the baseline of each, and then the next; and which are of clean air."""
        weights, height = monitor.detector.weights, monitor.detector.height
        peak, steady, plateau, settled, dipped = astuple(self)
        zero, source, sources, clean = float(baseline @ weights), 0, [], []
        responses = zip(*((values @ weights).tolist() for values in (means, lasts, rises)), strict=True)
        for window, (mean, last, rise) in enumerate(responses, 1):
            now, calm = last - zero, rise < monitor.calm
            if peak or now >= height:
                peak, steady = max(peak, now), steady + calm
                strong = settled and not dipped and peak >= monitor.strong
                hold = monitor.long_hold if strong else monitor.hold
                plateau = now if calm and steady == monitor.hold and now > 0 else plateau
                # An exposure on top of a plateau shows that to be the air, and ends half way back to it.
                floor = plateau if peak - plateau >= monitor.strong else 0
                if now < peak // 2 + floor // 2 or steady > hold:
                    peak, steady, plateau, calm, dipped = 0, 0, 0, True, False
            dipped = dipped or now <= -2 * monitor.strong
            sources.append(source)
            clean.append(not peak)
            if calm and not peak:
                zero, source, settled = mean, window, True
        return (
            Air(peak, steady, plateau, settled, dipped),
            np.vstack([baseline, means])[[*sources, source]],
            np.array(clean),
        )
