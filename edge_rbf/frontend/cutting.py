"""From users' recordings to the stretches that a front end is started on."""

import logging
from itertools import pairwise

from edge_rbf.errors import DataError
from edge_rbf.recordings.columns import Role, listing
from edge_rbf.recordings.recording import Recording

log = logging.getLogger(__name__)


def unbroken(recording: Recording) -> list[Recording]:
    """The stretches between its gaps."""
    return [
        recording.cut(first, stop) for first, stop in pairwise([0, *recording.gaps, len(recording.frames)])
    ]


def unbroken_runs(recording: Recording) -> list[Recording]:
    """The runs of frames that share a label and have no gap among them."""
    return [run for stretch in unbroken(recording) for run in stretch.runs()]


def long_enough(stretches: list[Recording], window: int, unit: str) -> list[Recording]:
    """Those that have a whole window before any gap."""
    if not stretches:
        raise DataError(
            f"No {unit} was found: nothing rises from clean air as the odours in training did.",
            "If there was an exposure, cut the file to it, with some clean air in front.",
        )
    lengths = [min((len(stretch.frames), *stretch.gaps)) for stretch in stretches]
    kept = [stretch for stretch, length in zip(stretches, lengths, strict=True) if length >= window]
    short = [
        f"{name_of(stretch)} ({length}{', then frames were lost' * bool(stretch.gaps)})"
        for stretch, length in zip(stretches, lengths, strict=True)
        if length < window
    ]
    if not kept:
        kinds = {Role.COUNTER.value: "counter", Role.TIME.value: "clock"}
        clocks = [f"the {kinds[why]} {name}" for name, why in stretches[0].left_out.items() if why in kinds]
        broken = clocks and any(stretch.gaps or stretch.start for stretch in stretches)
        raise DataError(
            f"Every recording is shorter than a {unit} of {window} frames: {listing(short, 3)}.",
            f"If jumps in {' or '.join(clocks)} cut them short, leave it out with --ignore to join the frames."
            if broken
            else "Record for longer, or check the rate.",
        )
    if short:
        log.warning("Skipped, as shorter than a %s of %d frames: %s.", unit, window, listing(short, 5))
    return kept


def name_of(recording: Recording) -> str:
    return (recording.source or "a recording") + (
        f" from frame {recording.start + 1}" if recording.start else ""
    )
