"""What every front end has in common. Each owns its rules for cutting, gaps and baselines."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.frontend.cutting import unbroken_runs
from edge_rbf.frontend.detector import Watcher
from edge_rbf.frontend.sampling import Sampling
from edge_rbf.recordings.recording import Recording


class Front(ABC):
    """Its features are on the scale of a board's int16 ones, in float too."""

    #: What one decision is made of, as the user would call it.
    unit: ClassVar[str] = "window"
    #: Decisions follow each other closely, so they are much alike and each must be cheap.
    streaming: ClassVar[bool] = True
    #: There is one decision after each restart, and a gap voids it.
    once: ClassVar[bool] = False
    #: The signal swings about an offset, which changes no answer.
    high_passed: ClassVar[bool] = False

    @property
    def stops_harmonics(self) -> bool:
        """Whether it removes the harmonics of the mains."""
        return False

    if TYPE_CHECKING:  # Each is a field of some front ends, and follows from the fields of others.

        @property
        def window(self) -> int: ...
        @property
        def hop(self) -> int: ...
        @property
        def baseline(self) -> int:
            """How many frames of clean air it starts with."""

        @property
        def size(self) -> int:
            """The number of features."""

        @property
        def sampling(self) -> Sampling: ...

    @abstractmethod
    def stream(self) -> "Stream": ...

    @abstractmethod
    def samples(self, frames: Floats) -> Ints:
        """The integers that a board is fed."""

    @abstractmethod
    def feature_names(self, channels: tuple[str, ...]) -> tuple[list[str], list[str]]:
        """The kinds of feature, and the columns that each kind has, in the order of the features."""

    @abstractmethod
    def narrowed(self, chosen: Ints) -> tuple[Self, Ints]:
        """With only these measures or channels, and the channels that it then still needs."""

    @abstractmethod
    def selectable(self, channels: tuple[str, ...]) -> tuple[tuple[str, ...], Ints]:
        """What `narrowed` chooses among, and which of those each feature belongs to."""

    @abstractmethod
    def noise_floor(self) -> Floats:
        """How far each feature is to be trusted, however steady it was in training."""

    def doubling(self) -> Floats:
        """How each feature moves when a channel's gain doubles, where a model should allow for that."""
        return np.zeros(self.size)

    def expected(self, stretches: list[Recording]) -> Floats | float:
        """A covariance that these stretches' features will show in use, beyond that of the channels' gains."""
        return 0.0

    @property
    def follows(self) -> bool:
        """Whether it re-zeroes itself in clean air."""
        return False

    def watcher(self) -> Watcher | None:
        """What finds its sniffs in an endless stream, if it has any to find and can."""
        return None

    def units(self) -> Floats:
        """What a feature of 1 stands for, where that differs between them."""
        return np.ones(self.size)

    def cut(self, recording: Recording) -> list[Recording]:
        """The stretches to start a stream on. No window spans a change of label, or a gap."""
        return unbroken_runs(recording)

    def cut_to_follow(self, recording: Recording) -> list[Recording]:
        """The same for a prediction, which may need more of the recording than there is to learn from."""
        return self.cut(recording)

    def window_ends(self, count: int) -> Ints:
        return self.window + self.hop * np.arange(count)


class Stream(ABC):
    """One recording's features, from its frames in pieces of any size."""

    #: A monitor then keeps its first baseline, and takes nothing for clean air.
    frozen = False

    def feed(self, frames: Floats) -> Floats:
        """`[window, feature]` for each window that these frames complete."""
        require_finite(frames)
        return self._features(frames)

    @abstractmethod
    def gap(self) -> None:
        """Frames were lost here, so no window may span this point. Afterwards it shares nothing with a copy."""

    @abstractmethod
    def _features(self, frames: Floats) -> Floats: ...


def require_finite(frames: Floats) -> None:
    """A filter would carry a NaN on for ever, and a board has no such number."""
    if not np.isfinite(frames.sum()):
        raise DataError(
            "A frame holds NaN or infinity.", "Leave that frame out, and call gap() in its place."
        )


class Schedule:
    """When a front end's windows end, for one who counts its frames and does not see its features."""

    def __init__(self, front: Front) -> None:
        self._front = front
        #: The frames so far, lost ones included.
        self.frames = 0
        #: How many more complete a window. None if none will until a restart.
        self.wanted: int | None = front.window

    def restart(self) -> None:
        self.wanted = self._front.window

    def gap(self, lost: int = 0) -> None:
        self.frames += lost
        self.wanted = None if self._front.once and self.wanted != self._front.window else self._front.window

    def advance(self, count: int) -> Ints:
        """The value of `frames` at the end of each window that this many more frames complete."""
        first, self.frames = self.frames, self.frames + count
        if self.wanted is None:
            return np.zeros(0, np.int64)
        ends = np.arange(self.wanted, count + 1, self._front.hop)[: 1 if self._front.once else None]
        over = self._front.once and len(ends)
        self.wanted = None if over else self.wanted + len(ends) * self._front.hop - count
        return first + ends
