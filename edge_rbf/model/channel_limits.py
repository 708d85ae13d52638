"""What each channel reads while it is healthy, so that no lesson is taken from a broken one.

A channel's *reading* in a window is its amplitude, or for a slow sensor its level. The runtime's limits.h is the twin.
"""

from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.fixed import Q16
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.health import CLIPPED_SHARE, pinned_share
from edge_rbf.frontend.levels import Levels
from edge_rbf.frontend.measures import MEASURES, Form
from edge_rbf.frontend.slow import LevelFront, SlidingFront, SniffFront, TableFront
from edge_rbf.frontend.sniffs import is_air
from edge_rbf.frontend.waveform import OCTAVE, WaveformFront
from edge_rbf.limits import require, require_within
from edge_rbf.recordings.recording import Recording

#: How many times weaker or stronger than in training a reading may be. A moved band with twice the gain stays within
#: the first, and three years of a gas sensor's drift within the second.
MUSCLE_MARGIN = 6
MARGIN = 16
#: Drift moves many channels. One that is beyond the first of these, with no other beyond the second, is wrongly scaled.
_LONE_MARGINS = 4, 2
_GUESSED_MARGIN = 512
_FAR_FROM_ZERO = 768  # in levels, of which a standard deviation is about 256
_UNLIMITED = (-32768, 0, 0, 32767)
_STUCK_REPEATS = 6
_MOST_WATCHED = 32  # channels whose repeats a board counts, at two bytes of RAM each
_FEWEST_STEPS = 10  # from one reading to the next, that can show a channel to be restless


@dataclass(frozen=True, eq=False)
class ChannelLimits:
    #: `[channel, 4]`. A reading is wrong up to the first, between the second and third, and from the fourth on.
    edges: Ints
    #: 1 where a channel's noise keeps it off its own extremes, so that frames which stay there are flat or clipped.
    noisy: Ints
    #: 1 where its readings never stood still. A board, which keeps no frames, tells a stuck channel by that.
    restless: Ints
    #: For a slow sensor of several channels, `[channel, 8]`: the same as `edges`, at each of the lone margins.
    lone_edges: Ints | None = None

    def __post_init__(self) -> None:
        if self.lone_edges is not None:
            require_within(self.lone_edges, -32768, 32767, "channel limits", (self.noisy.size, 8))
        require_within(self.edges, -32768, 32767, "channel limits", (self.noisy.size, 4))
        require(self.noisy.ndim == 1, "channel limits")
        require_within(np.append(self.noisy, self.restless), 0, 1, "channel limits", (2 * self.noisy.size,))

    @classmethod
    def fit(cls, front: Front, muscle: bool, frames: list[Floats], features: list[Floats]) -> "ChannelLimits":
        """From the frames of each take, and the features of each class."""
        by_class = [np.round(readings(front, part)) for part in features]
        lone = None
        if isinstance(front, LevelFront):
            edges, *nearer = _level_edges(front, frames, (MARGIN, *_LONE_MARGINS))
            # One muscle may well work harder by itself.
            lone = np.hstack(nearer).astype(np.int64) if len(edges) > 1 and not muscle else None
        else:
            edges = _amplitude_edges(front, np.concatenate(by_class), MUSCLE_MARGIN if muscle else MARGIN)
        noisy = np.max([pinned_share(part) for part in frames], axis=0) < CLIPPED_SHARE * 2 / 3
        # Where many frames repeat, the values are coarse, and a quiet class or a few rows may well be pinned.
        coarse = 1 / 20 if isinstance(front, TableFront) else 1 / 2
        noisy &= (_repeats(frames).mean(axis=0) < coarse) & (_steps(frames) >= _FEWEST_STEPS)
        if isinstance(front, SniffFront):
            restless = noisy & ~_stuck(front, np.concatenate(features)).any(axis=0)
        else:
            restless = (_repeats(by_class).max(axis=0) < 1 / 4) & (_steps(by_class) >= _FEWEST_STEPS)
            restless &= not front.high_passed and len(edges) <= _MOST_WATCHED
        edges = np.clip(edges, -32768, 32767)
        return cls(edges.astype(np.int64), noisy.astype(np.int64), restless.astype(np.int64), lone)

    @classmethod
    def guessed(cls, front: Front, weights: Ints) -> "ChannelLimits":
        """For a model that stores none: a waveform is never silent, and a level stays near its scale.
        `weights` are its projection's."""
        known = np.zeros(len(front.sampling.scale), bool)
        edges = np.tile(_UNLIMITED, (len(known), 1))
        if isinstance(front, WaveformFront) and _amplitude_kind(front) is not None:
            known = readings(front, np.abs(weights).astype(np.float64)).max(axis=0) > 0
            edges[known, 1:3] = -1, _silence(front)
        elif isinstance(front, LevelFront):
            edges = _guessed_level_edges(front.levels)
        return cls(edges, known.astype(np.int64), np.zeros(len(known), np.int64))

    def wrong(self, front: Front, features: Floats) -> Flags:
        """`[window, channel]`."""
        return _beyond(self.edges, readings(front, features)) | (
            _stuck(front, features) & (self.restless > 0)
        )

    def alone(self, levels: Floats) -> Flags:
        """`[window, channel]`: the readings that are far from those of training, while all the others are near."""
        if self.lone_edges is None:
            return np.zeros(levels.shape, bool)
        far, off = (_beyond(edges, levels) for edges in np.hsplit(self.lone_edges, 2))
        result: Flags = far & (off.sum(axis=-1, keepdims=True) == 1)
        return result

    def wrong_frames(self, front: Front, frames: Floats) -> Flags:
        """For each channel. A monitor's features hold no baseline, so only its frames can show a wrong scale."""
        if isinstance(front, SlidingFront) and front.monitor:
            levels = front.levels(frames)
            return _beyond(self.edges, np.median(levels, axis=0)) | self.alone(levels).all(axis=0)
        return np.zeros(len(self.edges), bool)


def _beyond(edges: Ints, levels: Floats) -> Flags:
    found, (lowest, below_zero, above_zero, highest) = np.round(levels), edges.T
    result: Flags = (found <= lowest) | (found >= highest) | ((found > below_zero) & (found < above_zero))
    return result


def takes_of(recording: Recording) -> list[tuple[str, Floats]]:
    """The frames of each label."""
    if (labels := recording.frame_labels) is None:
        return [(recording.label or "", recording.frames)]
    return [(name, recording.frames[labels == name]) for name in np.unique(labels).tolist()]


def measured(takes: list[tuple[str, Floats]]) -> list[Floats]:
    """Their frames, without the clean air that is made up for a monitor: that is quite flat, and no fault."""
    return [frames for label, frames in takes if not is_air(label) or np.ptp(frames, axis=0).any()]


def reading_features(front: Front) -> tuple[int, int, bool]:
    """Where the readings start among the features, and how many lanes each channel has, of which the loudest counts.
    If the last is true, each is relative to the feature that is one row of channels earlier."""
    if isinstance(front, WaveformFront):
        return (_amplitude_kind(front) or 0) * front.lanes, max(len(front.filters.bands), 1), False
    relative = isinstance(front, SlidingFront) and bool(front.baseline)
    return len(front.sampling.scale) * relative, 1, relative


def readings(front: Front, features: Floats) -> Floats:
    (first, lanes, relative), channels = reading_features(front), len(front.sampling.scale)
    found: Floats = features[:, first : first + channels * lanes].reshape(-1, channels, lanes).max(axis=2)
    return found + features[:, :channels] if relative else found


def strike_limit(front: Front) -> int:
    """How many more wrong windows than healthy ones, in any stretch of a lesson, break it. 0 if no number does."""
    return 16 * front.streaming


def struck_out(wrong: Flags, limit: int) -> Flags:
    """The channels to blame, if `[window, channel]` is wrong for a whole stretch or for most of the lesson."""
    unhealthy = wrong.any(axis=1)
    totals = np.cumsum(np.append(0, np.where(unhealthy, 1, -1)))
    strikes = (totals - np.minimum.accumulate(totals)).max()
    if not 0 < limit <= strikes and unhealthy.sum() <= len(wrong) // 2:
        return np.zeros(wrong.shape[1], bool)
    counts = wrong.sum(axis=0)
    result: Flags = 2 * counts > counts.max()
    return result


def _stuck(front: Front, features: Floats) -> Flags:
    """`[window, channel]`: a sniff that never leaves its baseline, or else a reading that has never changed."""
    found = np.round(readings(front, features))
    if isinstance(front, SniffFront):
        segments = np.round(features).reshape(len(found), 1 + front.segments, front.channels)[:, 1:]
        return np.asarray((segments == (0 if front.relative else found[:, None])).all(axis=1))
    stuck: Flags = np.logical_and.accumulate(found == found[:1])
    stuck[:_STUCK_REPEATS] = False
    return stuck


def _repeats(parts: list[Floats]) -> Floats:
    """`[part, channel]`: the share of values that equal the one before."""
    return np.array([(part[1:] == part[:-1]).sum(axis=0) / max(len(part) - 1, 1) for part in parts])


def _steps(parts: list[Floats]) -> int:
    return sum(len(part) - 1 for part in parts)


def _level_edges(front: LevelFront, frames: list[Floats], margins: tuple[int, ...]) -> list[Floats]:
    if isinstance(front, SniffFront):  # Its reading is the baseline, which no odour changes.
        frames = [part[: front.baseline] for part in frames]
    # Of each take, leaving out a few frames at either end, which may be a sensor's dropouts.
    ends = np.array([np.quantile(part[:: 1 + len(part) // 1000], [0.03, 0.97], axis=0) for part in frames])
    smallest = np.maximum(np.maximum(ends[:, 0].min(axis=0), -ends[:, 1].max(axis=0)), 0)
    high, low = (
        np.max([part.max(axis=0) for part in frames], 0),
        np.min([part.min(axis=0) for part in frames], 0),
    )
    largest = np.maximum(high, -low)
    ends = np.array([-largest, -smallest, smallest, largest])
    found = (
        np.round(front.levels(ends * [[k], [1 / k], [1 / k], [k]])).T.clip(-32768, 32767) for k in margins
    )
    # Levels saturate, and so a zero that is out of range is caught with all else that is.
    return [
        np.where((high > low)[:, None] & (edges[:, :1] < edges[:, 3:] - 2), edges, _UNLIMITED)
        for edges in found
    ]


def _guessed_level_edges(levels: Levels) -> Ints:
    """Wide ones, round the mean of training, for each channel whose readings were far from zero."""
    logs = np.expm1(np.log(2) * np.minimum(np.abs(levels.centre) / Q16, 64)) * 2.0**levels.knee_bits
    mean = np.where(levels.knee_bits >= 0, logs, np.abs(levels.centre)) / levels.sampling.scale
    ends = np.round(
        levels(np.outer([-_GUESSED_MARGIN, -1 / _GUESSED_MARGIN, 1 / _GUESSED_MARGIN, _GUESSED_MARGIN], mean))
    )
    far = np.abs(levels(np.zeros((1, len(mean)))).T) >= _FAR_FROM_ZERO
    return np.where(far & (levels.shift < 16)[:, None], ends.T, _UNLIMITED).astype(np.int64)


def _amplitude_edges(front: Front, found: Floats, margin: float) -> Floats:
    edges = np.tile(np.array(_UNLIMITED, np.float64), (found.shape[1], 1))
    if not isinstance(front, WaveformFront) or (kind := _amplitude_kind(front)) is None:
        return edges
    measure = MEASURES[front.measures[kind]]
    root = 2 if measure.form == Form.ROOT else 1
    ends = np.quantile(found, [0.02, 0.99], axis=0)
    alive = ends[1] >= _silence(front)
    # When a band moves, a quiet electrode can come to lie where a loud one was.
    ends[1] = np.maximum(ends[1], np.median(ends[1]))
    # No waveform has the headroom to be louder by more than a muscle's margin.
    factors = np.array([[1 / margin], [MUSCLE_MARGIN]]) ** measure.power
    if front.log:
        ends = np.log2(1 + (2 ** (ends * root / OCTAVE) - 1) * factors**root) * OCTAVE / root
    else:
        ends *= factors
    edges[alive, 1], edges[alive, 2:] = -1, np.round(ends.T[alive])
    return edges


def _amplitude_kind(front: WaveformFront) -> int | None:
    """The first measure that grows with a channel's own signal."""
    kinds = (i for i, name in enumerate(front.measures) if MEASURES[name].power and not MEASURES[name].span)
    return next(kinds, None)


def _silence(front: WaveformFront) -> int:
    """A reading below this is well under the noise floor."""
    return OCTAVE // 2 if front.log else 1
