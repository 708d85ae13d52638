"""One stretch of frames from a sensor, or the rows of one table."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from edge_rbf.arrays import Floats, Ints, Texts
from edge_rbf.errors import DataError
from edge_rbf.recordings.columns import Role, role_of

_NOT_CHANNELS = (Role.LABEL, Role.TIME, Role.COUNTER)


def numbered_names(count: int) -> tuple[str, ...]:
    """Names for channels that have none."""
    return tuple(f"ch{i + 1}" for i in range(count))


def unique_names(names: Iterable[str]) -> list[str]:
    """Names that repeat get a number: x, x (2)."""
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return unique


@dataclass(frozen=True, eq=False)
class Recording:
    """Frames `[time, channel]` and what is known about them. A DataFrame's columns name the channels."""

    frames: Floats
    label: str | None = None
    rate: float | None = None
    channels: tuple[str, ...] = ()
    source: str = ""
    #: A label for each frame, when the file has a label column. It takes the place of `label`.
    frame_labels: Texts | None = None
    #: Facts about the whole recording, such as subject or day, to split by.
    fields: Mapping[str, str] = field(default_factory=dict)
    #: Columns that are not signal, one value a frame: a group or a regression target.
    columns: Mapping[str, Texts] = field(default_factory=dict)
    #: The index in `source` of the first frame.
    start: int = 0
    #: The source gave its channels no names, so `channels` only counts its columns: ch1, ch2, ...
    numbered: bool = False
    #: The form in which the source was written.
    form: str = ""
    #: The source's columns that are not among the channels, each with the reason.
    left_out: Mapping[str, str] = field(default_factory=dict)
    #: What the file's name says, where `label` is its folder's only because that name looked like a count.
    name_label: str | None = None
    #: The indices of the frames that follow lost ones, in rising order. Nothing may be joined across them.
    gaps: tuple[int, ...] = ()
    #: Where frames of `source` were left out on purpose, counted as `start` is, and how many.
    skipped: tuple[tuple[int, int], ...] = ()

    def __post_init__(self) -> None:
        where = self.source or "A recording"
        if not self.channels and any(isinstance(name, str) for name in getattr(self.frames, "columns", ())):
            self._take_names(self.frames)
        try:
            frames = np.asarray(self.frames, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise DataError(
                f"{where} holds more than rows of numbers: {str(error)[:100]}.",
                "Give only its channels as frames.",
            ) from error
        if frames.ndim not in (1, 2):
            raise DataError(f"{where} has shape {frames.shape}, but frames are [time, channel].")
        frames = frames[:, None] if frames.ndim == 1 else frames
        length, width = frames.shape
        object.__setattr__(self, "frames", frames)
        if self.label is not None:
            object.__setattr__(self, "label", str(self.label))
        if self.frame_labels is not None:
            object.__setattr__(self, "frame_labels", np.asarray(self.frame_labels, dtype=np.str_))
        if not self.channels:
            object.__setattr__(self, "channels", numbered_names(width))
            object.__setattr__(self, "numbered", True)
        if len(self.channels) != width:
            raise DataError(f"{where} has {width} channels, but {len(self.channels)} names for them.")
        if self.frame_labels is not None and len(self.frame_labels) != length:
            raise DataError(f"{where} has {length} frames, but {len(self.frame_labels)} labels for them.")
        # Before the first frame and after the last there is nothing to part.
        object.__setattr__(self, "gaps", tuple(sorted({int(i) for i in self.gaps if 0 < i < length})))

    def _take_names(self, table: Any) -> None:
        """As in a file, a DataFrame's labels, clocks and counters are no channels, where their names say so."""
        names = unique_names(map(str, table.columns))
        roles = {i: role for i, name in enumerate(names) if (role := role_of(name)) in _NOT_CHANNELS}
        labels = [i for i, role in roles.items() if role is Role.LABEL]
        if labels and self.label is None and self.frame_labels is None:
            object.__setattr__(
                self, "frame_labels", table.iloc[:, labels[0]].astype(object).to_numpy(object, na_value="")
            )
        signal = [i for i in range(len(names)) if i not in roles]
        object.__setattr__(self, "frames", table.iloc[:, signal])
        object.__setattr__(self, "channels", tuple(names[i] for i in signal))
        object.__setattr__(self, "left_out", {names[i]: role.value for i, role in roles.items()})

    def cut(self, first: int, stop: int) -> "Recording":
        """Frames `first` up to `stop`, as a recording of their own."""
        return replace(
            self,
            frames=self.frames[first:stop],
            frame_labels=None if self.frame_labels is None else self.frame_labels[first:stop],
            columns={name: values[first:stop] for name, values in self.columns.items()},
            start=self.start + first,
            gaps=tuple(gap - first for gap in self.gaps),
        )

    def in_source(self, indices: Ints) -> Ints:
        """Where these frames are in `source`."""
        places, counts = np.array(self.skipped, dtype=np.int64).reshape(-1, 2).T
        before: Ints = np.append(0, counts.cumsum())[np.searchsorted(places, self.start + indices, "right")]
        return self.start + indices + before

    def runs(self) -> list["Recording"]:
        """One recording for each run of frames that share a label."""
        labels = self.frame_labels
        if labels is None or not len(labels):
            return [self]
        edges = [0, *(np.flatnonzero(labels[1:] != labels[:-1]) + 1).tolist(), len(labels)]
        return [
            replace(self.cut(first, stop), label=str(labels[first]) or None, frame_labels=None)
            for first, stop in itertools.pairwise(edges)
        ]
