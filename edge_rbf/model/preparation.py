"""Checks on users' recordings and their labels, before a front end cuts them."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_rbf.arrays import Texts
from edge_rbf.errors import DataError
from edge_rbf.frontend.cutting import name_of
from edge_rbf.recordings.columns import listing
from edge_rbf.recordings.recording import Recording

Recordings = Recording | Iterable[Recording]
_LARGEST = 1e38  # what a float32 holds


def listed(recordings: Recordings) -> list[Recording]:
    found = [recordings] if isinstance(recordings, Recording) else list(recordings)
    if not found or not all(isinstance(recording, Recording) for recording in found):
        raise DataError("Expected one or more recordings, such as edge_rbf.read(path) returns.")
    return found


def as_list(recordings: Recordings) -> list[Recording]:
    """The recordings, once it is sure that there are some and that they hold only numbers."""
    found = listed(recordings)
    for recording in found:
        frames = recording.frames
        if frames.size and not (frames.min() > -_LARGEST and frames.max() < _LARGEST):
            frame, channel = np.argwhere(~(np.abs(frames) < _LARGEST))[0]
            raise DataError(
                f"{name_of(recording)}, frame {frame + 1}: {recording.channels[channel]} is {frames[frame, channel]}, "
                "which no sensor reads.",
                "Fix or remove that frame.",
            )
    return found


def by_file_names(recordings: list[Recording], known: Collection[str] | None = None) -> list[Recording]:
    """Files such as 7.csv may be takes of their folder's class, or classes. They are classes if a model
    knows them all and not the folder or, with no model, if there would otherwise be one class."""
    names, labels = {r.name_label for r in recordings}, {r.label for r in recordings}
    if known is None:
        classes = None not in names and len(names) > 1 == len(labels)
        if not classes and all(name and name[0].isalpha() for name in names) and _in_folders(recordings):
            raise DataError(
                f"The classes may be the folders ({listing(sorted(map(str, labels)), 4)}) or the files' names "
                f"({listing(sorted(map(str, names)), 4)}).",
                "Say which with --pattern, such as '{day}/{label}_*.csv' or '{label}/*.csv'.",
            )
    else:
        classes = names <= set(known) and not labels & set(known)
    return [replace(r, label=r.name_label) for r in recordings] if classes else recordings


def _in_folders(recordings: list[Recording]) -> bool:
    """Whether their other labels come from the files' names, and not from a workbook's sheets."""
    return all(
        Path(r.source).name.startswith(str(r.name_label)) and Path(r.source).parent.name == r.label
        for r in recordings
    )


def window_labels(recording: Recording, count: int) -> Texts:
    """Only a table still has a label for each frame, and its windows are its rows."""
    return np.full(count, recording.label or "") if recording.frame_labels is None else recording.frame_labels


def require_labelled(recording: Recording) -> None:
    labels = window_labels(recording, 1)
    if not all(labels):
        where = "" if recording.frame_labels is None else f", row {np.argmax(labels == '') + 1},"
        raise DataError(f"{name_of(recording)}{where} has no label.", "Give it one, or remove it.")
