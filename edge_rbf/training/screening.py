"""What a look at the recordings finds before training: wild values, and channels that are broken."""

import logging
from collections import defaultdict
from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.frontend.cutting import name_of
from edge_rbf.frontend.health import CLIPPED_SHARE, pinned_share
from edge_rbf.frontend.sensors import Sensor
from edge_rbf.methods.outliers import wild_in_parts, wild_values
from edge_rbf.model.preparation import window_labels
from edge_rbf.recordings.columns import listing
from edge_rbf.recordings.recording import Recording

log = logging.getLogger(__name__)

#: A channel so many times larger or smaller than it usually is has other units. No effort or dose does that.
_OTHER_UNITS = 50
_JUDGED_FRAMES = 20_000  # of each recording


def without_wild_values(recordings: list[Recording], traits: Sensor) -> list[Recording]:
    """Each replaced by the median of its recording or, in a table, of its class. No row moves."""
    sizes = [len(r.frames) for r in recordings]
    if not sum(sizes):
        return recordings
    own = [np.broadcast_to(i, size) for i, size in enumerate(sizes)]
    groups = own if traits.timed else _classes(recordings)
    found = list(zip(recordings, wild_in_parts([r.frames for r in recordings], groups), strict=True))
    places = [
        f"{r.source}, row {r.start + row + 1} ({r.channels[column]} is {r.frames[row, column]:.10g})"
        for r, wild in found
        for row, column in np.column_stack([wild.rows, wild.columns])[
            np.unique(wild.rows, return_index=True)[1]
        ]
    ]
    if places:
        log.warning(
            "Wild values, far beyond all others, were replaced by the median: %s.", listing(places, 5)
        )
    return [replace(r, frames=wild.replaced(r.frames)) for r, wild in found]


def _classes(tables: list[Recording]) -> list[Ints]:
    names = np.unique(np.concatenate([np.unique(window_labels(r, 1)) for r in tables]))
    return [np.searchsorted(names, window_labels(r, len(r.frames))) for r in tables]


def wild_targets(values: Floats) -> Flags:
    known = np.flatnonzero(~np.isnan(values))
    wild = np.zeros(len(values), bool)
    if len(known):
        wild[known[wild_values(values[known, None], np.zeros(len(known), np.int64)).rows]] = True
    return wild


def sound_recordings(recordings: list[Recording], traits: Sensor) -> list[Recording]:
    """Names the channels that are flat, clipped or wrongly scaled. A recording in other units than most of its
    class is left out, since it would set the scale for all. An e-nose's logs take no harm from one."""
    judged = [r for r in recordings if len(r.frames)]
    if not judged:
        return recordings
    channels = judged[0].channels
    some = [r.frames[:: 1 + len(r.frames) // _JUDGED_FRAMES] for r in judged]
    low, high = (np.array([end(r.frames, axis=0) for r in judged]) for end in (np.min, np.max))
    dead = low.min(axis=0) == high.max(axis=0)
    if dead.any():
        log.warning(
            "Flat: %s never changed. Check the wiring, or use --ignore.",
            listing(np.array(channels)[dead].tolist()),
        )
    if not traits.timed:
        return recordings

    waveform = "band" in traits.options
    if waveform:
        flat, clipped = low == high, np.array([pinned_share(frames) > CLIPPED_SHARE for frames in some])
        sizes = np.array([np.median(np.abs(frames - np.median(frames, axis=0)), axis=0) for frames in some])
    else:  # A level may well rest on one value, so only 0 and the top of its whole range are suspect.
        flat, top = (low == 0) & (high == 0) & traits.gas, high.max(axis=0)
        clipped = np.array(
            [(pinned_share(f) > 0) & (np.mean(f == top, axis=0) > CLIPPED_SHARE) for f in some]
        )
        sizes = np.array([np.median(np.abs(frames), axis=0) for frames in some])
    _name("Flat", "Check the wiring and the power.", flat & ~dead, judged)
    _name("Clipped", "Lower the gain.", clipped & ~flat & ~dead, judged)

    odd, members = np.zeros(sizes.shape, bool), defaultdict(list)
    for index, recording in enumerate(judged):
        members[recording.label].append(index)
    for rows in members.values():
        odd[rows] = _far_from(sizes[rows], np.quantile(sizes[rows], 0.5, axis=0, method="lower"))
    if waveform:
        usual = np.median(sizes, axis=0)
        if (other := _far_from(usual, np.quantile(usual, 0.5, method="lower"))).any():
            names = listing(np.array(channels)[other].tolist())
            log.warning("Wrongly scaled: %s, beside the other channels. Each has a scale of its own.", names)
    spoiled = [
        judged[i]
        for rows in members.values()
        for i in rows
        if not traits.gas and odd[i].any() and 2 * odd[rows].any(axis=1).sum() < len(rows)
    ]
    left_out = f" Left out {listing([name_of(r) for r in spoiled], 3)}." if spoiled else ""
    _name("Wrongly scaled, beside the rest of the class", f"Check the units.{left_out}", odd, judged)
    return [r for r in recordings if r not in spoiled]


def _far_from(sizes: Floats, usual: Floats) -> Flags:
    smaller, larger = np.minimum(sizes, usual), np.maximum(sizes, usual)
    return np.asarray((smaller > 0) & (larger > _OTHER_UNITS * smaller))


def _name(fault: str, advice: str, found: Flags, recordings: list[Recording]) -> None:
    """`found` is `[recording, channel]`."""
    places = [
        f"{recordings[0].channels[channel]} in {listing([name_of(recordings[i]) for i in rows], 2)}"
        for channel in np.flatnonzero(found.any(axis=0))
        for rows in [np.flatnonzero(found[:, channel])]
    ]
    if places:
        more = f"; and {len(places) - 8} more channels" * (len(places) > 8)
        log.warning("%s: %s%s. %s", fault, "; ".join(places[:8]), more, advice)
