"""A regression target: a column or field of numbers that takes the place of labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.frontend.cutting import name_of
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.sensors import SENSORS
from edge_rbf.recordings.columns import find_by_name, listing
from edge_rbf.recordings.recording import Recording

MAX_DECIMALS = 30
_FEWEST_STEPS = 2000  # across the target's range in training. There are under ten times as many.
_BLANKS = ("", "na", "n/a", "null", "none", "?")


@dataclass(frozen=True, eq=False)
class Target:
    #: For each window.
    values: Floats
    #: A board's value is the target times 10^this.
    decimals: int

    @classmethod
    def of(cls, name: str, values: Floats) -> "Target":
        if not len(values) or not np.ptp(values):
            raise DataError(f"{name} never changes in these recordings, so there is nothing to learn of it.")
        decimals = int(np.ceil(np.log10(_FEWEST_STEPS / np.ptp(values))))
        if abs(decimals) > MAX_DECIMALS or np.abs(values).max() * 10.0**decimals > 2**29:
            raise DataError(
                f"{name} runs from {values.min():.12g} to {values.max():.12g}, which a board's 32 bits cannot resolve.",
                "Subtract a constant from it, or change its unit.",
            )
        return cls(values, decimals)


def with_target(
    recording: Recording, name: str, sensor: str, needed: bool = False, keep_labels: bool = False
) -> Recording:
    """The recording with the target among its `columns` under `name`, if it has one, and not as a channel."""
    columns: dict[str, Any] = {**recording.fields, **recording.columns}
    if (place := find_by_name(recording.channels, [name])) is not None:
        recording = replace(
            recording,
            frames=np.delete(recording.frames, place, axis=1),
            channels=tuple(np.delete(recording.channels, place).tolist()),
            columns={**recording.columns, name: recording.frames[:, place[0]].astype(str)},
        )
    elif (place := find_by_name(list(columns), [name])) is not None:
        key = list(columns)[place[0]]
        others = {other: values for other, values in recording.columns.items() if other != key}
        recording = replace(
            recording, columns={**others, name: np.broadcast_to(columns[key], len(recording.frames))}
        )
    elif needed:
        raise DataError(
            f"{name_of(recording)} has no column or field {name!r} to take the numbers from. "
            f"It has {listing([*columns, *recording.channels])}."
        )
    # Labels only mark an e-nose's exposures. Any other stream is not cut where they change.
    return recording if keep_labels or SENSORS[sensor].gas else replace(recording, frame_labels=None)


def window_values(recording: Recording, name: str, front: Front, count: int) -> Floats:
    """The target at each window's last frame, or its largest over a sniff. NaN where there is none."""
    if name not in recording.columns or not count:
        return np.full(count, np.nan)
    if front.once:  # A sniff begins, and may end, in clean air.
        return np.fmax.reduce(_numbers(recording, name, np.arange(front.window)), keepdims=True)
    return _numbers(recording, name, front.window_ends(count) - 1)


def _numbers(recording: Recording, name: str, frames: Ints) -> Floats:
    import pandas as pd

    texts = np.asarray(recording.columns[name])[frames]
    numbers: Floats = np.asarray(pd.to_numeric(texts, errors="coerce"), dtype=np.float64)
    for index in np.flatnonzero(~(np.abs(numbers) < 1e38)):
        if (text := str(texts[index])).strip().lower() not in (*_BLANKS, "nan"):
            raise DataError(
                f"{recording.source or 'A recording'}, frame {recording.start + frames[index] + 1}: {name} is "
                f"{text[:40]!r}, and a target must be a finite number.",
                "Fix it, or leave it blank.",
            )
    return numbers
