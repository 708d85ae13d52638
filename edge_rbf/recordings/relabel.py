"""Renaming labels, and leaving out the frames of some."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.recordings.columns import listing
from edge_rbf.recordings.recording import Recording

log = logging.getLogger(__name__)


def relabel(
    recordings: list[Recording], skip: Sequence[str], rename: Mapping[str, str], strict: bool
) -> list[Recording]:
    """A label is skipped by its old name or its new one. If `strict`, each that is named must be there."""
    if not skip and not rename:
        return recordings
    if "" in (*skip, *rename, *rename.values()):
        raise DataError("A label to skip or rename is empty.", "Give its text.")
    found = {label for recording in recordings for label in _labels(recording)}
    found |= {rename[label] for label in found & set(rename)}
    skipped = {
        part for name in skip for part in ([name] if name in found else map(str.strip, name.split(",")))
    }
    if absent := sorted({*skipped, *rename} - found):
        cause = f"No frame has the label {listing(absent)}. The labels are {listing(sorted(found))}."
        if strict:
            raise DataError(cause, "Skip and rename them as they are spelled there.")
        log.warning("%s", cause)
    skipped |= {old for old, new in rename.items() if new in skipped}
    kept = [_renamed(rest, rename) for r in recordings if len((rest := _without(r, skipped)).frames)]
    if not kept:
        raise DataError("Every frame has a label that is skipped.", "Skip fewer labels.")
    return kept


def _labels(recording: Recording) -> set[str]:
    labels = recording.frame_labels
    names = [recording.label, recording.name_label] if labels is None else np.unique(labels).tolist()
    return {name for name in names if name}


def _without(recording: Recording, skipped: set[str]) -> Recording:
    labels = recording.frame_labels
    if labels is None:
        return recording.cut(0, 0) if _labels(recording) & skipped else recording
    kept = np.flatnonzero(~np.isin(labels, list(skipped)))
    missing = np.diff(kept, prepend=-1) - 1
    joins = np.flatnonzero(missing).tolist()
    return replace(
        recording,
        frames=recording.frames[kept],
        frame_labels=labels[kept],
        columns={name: values[kept] for name, values in recording.columns.items()},
        gaps=(*joins, *np.searchsorted(kept, recording.gaps).tolist()),
        skipped=tuple(zip(joins, missing[joins].tolist(), strict=True)),
    )


def _renamed(recording: Recording, rename: Mapping[str, str]) -> Recording:
    if recording.frame_labels is None:
        label, name_label = (
            name and rename.get(name, name) for name in (recording.label, recording.name_label)
        )
        return replace(recording, label=label, name_label=name_label)
    names, codes = np.unique(recording.frame_labels, return_inverse=True)
    return replace(
        recording, frame_labels=np.array([rename.get(name, name) for name in names.tolist()])[codes]
    )
