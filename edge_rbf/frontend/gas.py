"""An e-nose's front ends, fitted to its recordings."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.frontend.detector import MOST_TICKS
from edge_rbf.frontend.detector_fit import Fit, fit_detector
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.levels import Levels, fit_levels, typical_frames
from edge_rbf.frontend.monitor import Monitor
from edge_rbf.frontend.slow import SlidingFront, SniffFront
from edge_rbf.frontend.sniffs import by_labels, cut_sniffs, is_air
from edge_rbf.limits import MAX_WINDOW
from edge_rbf.methods.signed_log import knees
from edge_rbf.recordings.recording import Recording

log = logging.getLogger(__name__)

SHORTEST_SNIFF = 8
_SEGMENTS = (3, 6, 2)


def gas_levels(signals: Sequence[Floats], logged: bool) -> Levels:
    frames = typical_frames(signals)
    return fit_levels(frames, np.full(frames.shape[1], logged), knees(frames), finest_octave=10)


def usual_lengths(signals: Sequence[Floats]) -> Ints:
    """A recording that was cut off sets no standard."""
    lengths = np.array([len(signal) for signal in signals])
    return np.asarray(lengths[lengths >= 0.6 * np.median(lengths)])


def sniff_fronts(
    recordings: list[Recording], levels: Levels, window: int | None
) -> tuple[list[Front], list[Recording]]:
    """The front ends to choose from, which all take `window` frames or nearly, and the sniffs."""
    if window is not None:
        _require_length(window)
    sniffs = [sniff for recording in recordings for sniff in by_labels(recording)]
    if fit := detector_for(recordings, levels, window or MAX_WINDOW):
        detector = fit.detector
        busy = window or detector.lead + max(fit.exposure, detector.lead)
        aligned = [
            sniff for r in recordings for sniff in cut_sniffs(r, detector, levels, min(busy, _least(sniffs)))
        ]
        # What follows a recovery as long as the exposure says little, and would keep the next sniff waiting.
        length = window or min(_least(aligned) - detector.slack, detector.lead + 2 * fit.exposure, MAX_WINDOW)
        fronts: list[Front] = [
            SniffFront(levels, detector.baseline, segment, segments, relative, detector)
            for segments in _SEGMENTS
            if (segment := (length - detector.baseline) // segments) > detector.lead - detector.baseline
            for relative in (True, False)
        ]
        if fronts:
            return fronts, aligned
    log.info("These recordings show no clear onset after clean air, so each sniff must be started by hand.")
    length = _require_length(window or _least(sniffs))
    fronts = []
    for segments in _SEGMENTS:
        segment = (length - max(1, length // 32)) // segments
        fronts += [
            SniffFront(levels, length - segments * segment, segment, segments, kind) for kind in (True, False)
        ]
    return fronts, sniffs


def sliding_front(
    recordings: list[Recording], levels: Levels, window: int, hop: int, monitors: bool
) -> SlidingFront:
    baseline = max(1, window // 4)
    if not monitors:
        return SlidingFront(levels, window, hop, baseline)
    if not (fit := detector_for(recordings, levels)):
        log.info(
            "These recordings show no clear onset after clean air, so the model must be re-zeroed by hand."
        )
        return SlidingFront(levels, window, hop, baseline)
    detector = fit.detector
    # The detector's own idea of calm, over a window. A slow odour must not be followed as if it were drift.
    calm = min(detector.rise * window // detector.baseline, detector.height) // 4
    monitor = Monitor(detector, max(calm, 1), hold=-(-max(fit.exposure, window) // hop))
    return SlidingFront(levels, window, hop, min(baseline, detector.baseline), monitor)


def with_air(front: Front, stretches: list[Recording], label: str = "air") -> list[Recording]:
    """A monitor's windows of clean air are all alike, so a few baselines, held still, can stand for the class."""
    if not front.follows or any(is_air(r.label) for r in stretches):
        return stretches
    whole = [r for r in stretches if r.label and len(r.frames) >= front.window]
    still = np.zeros(front.window + 3 * front.hop, np.int64)
    return stretches + [
        replace(r, frames=r.frames[still], label=label, columns={k: v[still] for k, v in r.columns.items()})
        for r in whole[:: 1 + len(whole) // 8]
    ]


def detector_for(recordings: list[Recording], levels: Levels, window: int = MAX_WINDOW) -> Fit | None:
    """From the recordings of odours. In a log with a label column, each exposure is taken apart."""
    signals = [
        piece.frames
        for recording in recordings
        for piece in by_labels(recording, MOST_TICKS - 2)
        if not is_air(piece.label)
    ]
    return fit_detector(signals, levels, window) if signals else None


def _least(sniffs: list[Recording]) -> int:
    """Where lengths vary, later sniffs may be a little shorter still."""
    usual = usual_lengths([sniff.frames for sniff in sniffs if len(sniff.frames)])
    return max(
        int(usual.min() - min(np.ptp(usual), usual.min() // 10)), min(int(usual.min()), SHORTEST_SNIFF)
    )


def _require_length(length: int) -> int:
    if not SHORTEST_SNIFF <= length <= MAX_WINDOW:
        raise DataError(
            f"A sniff needs {SHORTEST_SNIFF} to {MAX_WINDOW:,} frames, and these have {length:,}.",
            "Give a shorter --window."
            if length > MAX_WINDOW
            else "If each row is a sample, use --sensor table.",
        )
    return length
