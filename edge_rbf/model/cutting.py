"""From users' recordings to the stretches that a front end is started on, and their windows."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Ints, Texts
from edge_rbf.errors import DataError
from edge_rbf.frontend.front import Front
from edge_rbf.recordings.columns import listing
from edge_rbf.recordings.recording import Recording
from edge_rbf.recordings.sniffs import cut_sniffs

log = logging.getLogger(__name__)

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
    else:
        classes = names <= set(known) and not labels & set(known)
    return [replace(r, label=r.name_label) for r in recordings] if classes else recordings


def cut(recordings: list[Recording], sensor: str, sliding: bool, window: int = 0) -> list[Recording]:
    """A table stays whole, an e-nose log falls into sniffs, and anything else into runs of one label."""
    if sensor == "table":
        return recordings
    if sensor == "enose" and not sliding:
        return [sniff for recording in recordings for sniff in _sniffs(recording, window)]
    return [run for recording in recordings for run in recording.runs()]


def _sniffs(recording: Recording, window: int) -> list[Recording]:
    """A recording is one sniff, unless its labels change or it plainly holds three exposures or more."""
    runs = recording.runs()
    if len(runs) > 1:
        return cut_sniffs(recording)
    if len(recording.frames) < 2.5 * window or len(sniffs := cut_sniffs(recording)) < 3:
        return runs
    log.info("Cut %s into %d sniffs, at their onsets.", name_of(recording), len(sniffs))
    return sniffs


def cut_with_baseline(recordings: list[Recording], baseline: int) -> list[Recording]:
    """Runs for a sliding e-nose. Each gets the log's first frames in front, since those are the clean air."""
    return [
        run
        if run.start == recording.start
        else replace(
            run,
            frames=np.concatenate([recording.frames[:baseline], run.frames]),
            columns={
                name: np.append(values[:1].repeat(baseline), values) for name, values in run.columns.items()
            },
            start=run.start - baseline,
        )
        for recording in recordings
        for run in recording.runs()
    ]


def long_enough(recordings: list[Recording], window: int, sensor: str) -> list[Recording]:
    kept = [recording for recording in recordings if len(recording.frames) >= window]
    short = [f"{name_of(r)} ({len(r.frames)})" for r in recordings if len(r.frames) < window]
    unit = f"{'a sniff' if sensor == 'enose' else 'a window'} of {window} frames"
    if not kept:
        raise DataError(
            f"Every recording is shorter than {unit}: {listing(short, 3)}.",
            "Record for longer, or check the rate.",
        )
    if short:
        log.warning("Skipped, as shorter than %s: %s.", unit, listing(short, 5))
    return kept


def window_ends(front: Front, count: int) -> Ints:
    return front.window + front.hop * np.arange(count)


def window_labels(recording: Recording, count: int) -> Texts:
    """Only a table still has a label for each frame, and its windows are its rows."""
    return np.full(count, recording.label or "") if recording.frame_labels is None else recording.frame_labels


def name_of(recording: Recording) -> str:
    return (recording.source or "a recording") + (
        f" from frame {recording.start + 1}" if recording.start else ""
    )
