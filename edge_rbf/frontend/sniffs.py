"""Cutting e-nose recordings into sniffs, where a board that watched them would."""

import logging
from dataclasses import replace
from itertools import pairwise

import numpy as np

from edge_rbf.frontend.cutting import name_of
from edge_rbf.frontend.detector import Detector, frames_from
from edge_rbf.frontend.detector_fit import fit_detector, sniff_starts
from edge_rbf.frontend.levels import Levels
from edge_rbf.recordings.columns import words
from edge_rbf.recordings.recording import Recording

log = logging.getLogger(__name__)

_AIR = {
    "air",
    "clean air",
    "fresh air",
    "clean",
    "ambient",
    "background",
    "baseline",
    "purge",
    "none",
    "idle",
}
#: A recording that is this many sniffs long is a log, and not one sniff that was started by hand.
_LOG_WINDOWS = 8


def is_air(label: str | None) -> bool:
    return words(label or "") in _AIR


def cut_sniffs(
    recording: Recording, detector: Detector | None, levels: Levels, window: int
) -> list[Recording]:
    """One recording for each exposure, from the clean air before it up to the next one."""
    if len(recording.runs()) > 1:
        pieces = by_labels(recording, detector.lead if detector else 2)
        if not detector:
            return pieces
        return [
            _on_time(piece, _starts(piece, detector, levels, window), detector, window) for piece in pieces
        ]
    (recording,) = recording.runs()
    if detector:
        starts = _starts(recording, detector, levels, window)
        if not starts and len(recording.frames) >= _LOG_WINDOWS * window and not is_air(recording.label):
            log.warning("Found no sniff in %s.", name_of(recording))
            return []
        if len(starts) < 2:
            return [_on_time(recording, starts, detector, window)]
    else:  # The log must then speak for itself, and plainly.
        fit = fit_detector([recording.frames], levels) if len(recording.frames) >= 2.5 * window else None
        if not fit or len(starts := _starts(recording, fit.detector, levels, window)) < 3:
            return [recording]
        detector = fit.detector
    log.info("Cut %s into %d sniffs, at their onsets.", name_of(recording), len(starts))
    return [
        _piece(recording, start, max(stop, start + window), detector)
        for start, stop in pairwise([*starts, len(recording.frames)])
    ]


def by_labels(recording: Recording, least: int = 2) -> list[Recording]:
    """Each run of an odour's label, after a lead of an eighth of the usual run, or of `least` frames.

    A recording with a single exposure keeps all its frames.
    """
    runs = recording.runs()
    exposed = [run for run in runs if run.label and not is_air(run.label)]
    if len(runs) < 2 or not exposed:
        return runs
    whole = replace(recording, frame_labels=None)
    if len(exposed) == 1:
        return [replace(whole, label=exposed[0].label)]
    lead = max(least, round(float(np.median([len(run.frames) for run in exposed])) / 8))
    onsets = [run.start - recording.start for run in exposed]
    ends = [0, *(onset + len(run.frames) for onset, run in zip(onsets, exposed, strict=True))]
    starts = [max(onset - lead, end) for onset, end in zip(onsets, ends, strict=False)]
    return [
        replace(whole.cut(start, stop), label=run.label)
        for (start, stop), run in zip(pairwise([*starts, len(whole.frames)]), exposed, strict=True)
    ]


def _starts(recording: Recording, detector: Detector, levels: Levels, window: int) -> list[int]:
    """After lost frames the detector starts afresh."""
    return [
        first + start
        for first, stop in pairwise([0, *recording.gaps, len(recording.frames)])
        for start in sniff_starts(recording.frames[first:stop], detector, levels, window)
    ]


def _on_time(sniff: Recording, starts: list[int], detector: Detector, window: int) -> Recording:
    """One sniff is as good as started by hand, unless its onset is well off. It moves as far as its length allows."""
    if not starts or abs(starts[0]) <= detector.slack:
        return sniff
    return _piece(sniff, min(starts[0], max(len(sniff.frames) - window, 0)), len(sniff.frames), detector)


def _piece(recording: Recording, start: int, stop: int, detector: Detector) -> Recording:
    """A lead that reaches back past the first frame, or past lost ones, is filled in as the watcher fills it."""
    first = max([0, *(gap for gap in recording.gaps if gap < start + detector.lead)])
    piece, missing = recording.cut(max(start, first), stop), first - start
    if missing <= 0:
        return piece
    return replace(
        piece,
        frames=frames_from(piece.frames, -missing, len(piece.frames), detector.tick),
        columns={name: np.pad(values, (missing, 0), "edge") for name, values in piece.columns.items()},
        start=piece.start - missing,
        gaps=tuple(gap + missing for gap in piece.gaps),
    )
