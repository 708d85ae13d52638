"""Labelled windows for training: recordings, checked and run through the front ends to choose from."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.frontend.cutting import long_enough, name_of
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.presets import FrontOptions, fit_fronts
from edge_rbf.frontend.sensors import SENSORS, Sensor
from edge_rbf.limits import MAX_CLASSES, MAX_COLUMNS
from edge_rbf.model import preparation
from edge_rbf.model.head import COST_ONE, Head
from edge_rbf.model.labels import require_label
from edge_rbf.model.target import Target, window_values, with_target
from edge_rbf.recordings.columns import is_environment, listing, match_channels
from edge_rbf.recordings.recording import Recording
from edge_rbf.training import screening

log = logging.getLogger(__name__)

_TARGET_RANGES = 8
#: A table is sampled down to so many values, but not below so many rows, nor a class below so many.
_TABLE_VALUES, _TABLE_ROWS, _CLASS_ROWS = 2**22, 50_000, 2000


@dataclass(frozen=True, eq=False)
class Dataset:
    sensor: str
    rate: float | None
    recordings: list[Recording]
    fronts: list[Front]
    #: `[window, feature]` for each of the fronts.
    feature_sets: list[Floats]
    names: tuple[str, ...]
    #: For each window: its index into `names`, and into `recordings`.
    labels: Ints
    origin: Ints
    #: For each window: its last frame in that recording.
    last_frames: Ints
    #: For each source, the folders that it lies in, but for one that is named after a label.
    folders: dict[str, tuple[str, ...]]
    #: For regression. There is then one class, with the target's name.
    target: Target | None = None

    @property
    def traits(self) -> Sensor:
        return SENSORS[self.sensor]

    @property
    def channels(self) -> tuple[str, ...]:
        return self.recordings[0].channels

    @property
    def rivals(self) -> range:
        """The fronts that cross-validation may choose. Clean recordings cannot show what a comb is worth, so only
        a budget may give one up."""
        return range(1 if self.fronts[0].stops_harmonics else len(self.fronts))

    def with_classes(self, rows: Ints) -> "Dataset":
        """For methods that need classes, ranges of a target that hold equally many of these rows stand in."""
        if not self.target:
            return self
        edges = np.quantile(self.target.values[rows], np.arange(1, _TARGET_RANGES) / _TARGET_RANGES)
        # A value so common that it is on several edges gets a range of its own, between them.
        ranges = sum(np.searchsorted(edges, self.target.values, side) for side in ("left", "right")) // 2
        return replace(self, labels=np.asarray(ranges), names=tuple(map(str, range(_TARGET_RANGES))))

    def answers(self, head: Head, points: Floats) -> NDArray[Any]:
        """What a head that was fitted to this data says of each point: a label's index, or a value."""
        costs = head.costs(points)
        if self.target:
            return np.asarray(costs[:, 0] * COST_ONE / 10.0**self.target.decimals)
        return np.asarray(head.unit_labels[costs.argmin(axis=1)])

    def census(self) -> dict[str, tuple[list[str], int]]:
        """For each class: the files that it is in, and its number of windows."""
        found = {}
        for label, name in enumerate(self.names):
            origins = self.origin[self.labels == label]
            files = dict.fromkeys(self.recordings[i].source for i in np.unique(origins))
            found[name] = list(files), len(origins)
        return found


def make_dataset(
    recordings: preparation.Recordings,
    options: FrontOptions,
    rate: float | None = None,
    keep_environment: bool = False,
    target: str | None = None,
) -> Dataset:
    sensor = options.sensor
    traits = SENSORS[sensor]
    if target is not None:
        recordings = [with_target(r, target, sensor, needed=True) for r in preparation.listed(recordings)]
    whole = preparation.as_list(recordings)
    if not traits.one_class and not target:  # For those, one class is no mistake.
        whole = preparation.by_file_names(whole)
    channels = _channels(whole[0], drop_environment=traits.gas and not keep_environment)
    whole = [match_channels(match_channels(r, whole[0].channels, name_of(whole[0])), channels) for r in whole]
    rate = None if not traits.timed else float(rate) if rate else _common_rate(whole)
    whole = [r if r.source else replace(r, source=f"recording {i + 1}") for i, r in enumerate(whole)]
    whole = screening.without_wild_values(screening.sound_recordings(whole, traits), traits)

    fronts, runs = fit_fronts(whole, rate, options)
    if target:
        runs = [replace(run, label=target, frame_labels=None) for run in runs]
    usable = long_enough(with_labels(runs), fronts[0].window, fronts[0].unit)
    if lost := sorted({run.label for run in runs if run.label} - {run.label for run in usable}):
        raise DataError(
            f"No recording of {listing(lost)} is as long as {fronts[0].window} frames.",
            "Record it for longer.",
        )

    front = fronts[0]
    counts = [1 if front.once else (len(run.frames) - front.window) // front.hop + 1 for run in usable]
    for run in usable:
        preparation.require_labelled(run)
    each = [preparation.window_labels(run, count) for run, count in zip(usable, counts, strict=True)]
    names = np.unique(np.concatenate([np.unique(own) for own in each]))
    if len(names) > MAX_CLASSES:
        raise DataError(
            f"There are {len(names):,} labels ({listing(names.tolist(), 4)}), and the limit is {MAX_CLASSES}.",
            "Put each class's recordings in one folder, or name the label column with --label-column.",
        )
    for name in names.tolist():
        require_label(name, names.tolist())
    labels = np.concatenate([np.searchsorted(names, own) for own in each])
    kept = np.ones(len(labels), bool) if traits.timed else _sampled(labels, len(channels))
    windows = [np.flatnonzero(own) for own in np.split(kept, np.cumsum(counts)[:-1])]
    inputs = [
        run.frames if traits.timed else run.frames[own] for run, own in zip(usable, windows, strict=True)
    ]
    feature_sets = [np.concatenate([front.stream().feed(frames) for frames in inputs]) for front in fronts]
    labels, origin = labels[kept], np.repeat(np.arange(len(usable)), [len(own) for own in windows])
    last_frames = front.window - 1 + front.hop * np.concatenate(windows)
    named = {*names.tolist(), *(r.label for r in whole)}
    folders = {r.source: tuple(p for p in PurePath(r.source).parent.parts if p not in named) for r in whole}
    classes = tuple(names.tolist())
    data = Dataset(sensor, rate, usable, fronts, feature_sets, classes, labels, origin, last_frames, folders)
    return _with_values(data, target, counts, kept) if target else data


def _sampled(labels: Ints, columns: int) -> Flags:
    """The rows of a table to train on. A model holds so few numbers that more would only take memory."""
    most = max(_TABLE_VALUES // columns, _TABLE_ROWS)
    if len(labels) <= most:
        return np.ones(len(labels), bool)
    shares = np.maximum(most / len(labels), _CLASS_ROWS / np.bincount(labels))
    kept = np.random.default_rng(0).random(len(labels)) < shares[labels]
    log.info("Training on a random %s of the %s rows.", f"{kept.sum():,}", f"{len(labels):,}")
    return np.asarray(kept)


def _with_values(data: Dataset, target: str, counts: Sequence[int], kept: Flags) -> Dataset:
    pairs = zip(data.recordings, counts, strict=True)
    values = np.concatenate([window_values(r, target, data.fronts[0], count) for r, count in pairs])[kept]
    known = ~np.isnan(values)
    if not known.all():
        log.warning("Left out %d of %d windows, which have no %s.", np.sum(~known), len(known), target)
    if len(wild := np.flatnonzero(screening.wild_targets(values))):
        places = [
            f"{r.source}, row {r.start + data.last_frames[i] + 1} ({values[i]:.10g})"
            for i in wild
            for r in [data.recordings[data.origin[i]]]
        ]
        log.warning("Left out, for a %s far beyond all others: %s.", target, listing(places, 5))
        known[wild] = False
    return replace(
        data,
        feature_sets=[features[known] for features in data.feature_sets],
        labels=data.labels[known],
        origin=data.origin[known],
        last_frames=data.last_frames[known],
        target=Target.of(target, values[known]),
    )


def with_labels(recordings: list[Recording]) -> list[Recording]:
    """Without the stretches that a label column leaves blank, such as the pauses between gestures."""
    labelled = [r for r in recordings if r.label or r.frame_labels is not None]
    if not labelled:
        raise DataError(
            f"{name_of(recordings[0])} has no label.",
            "Give it one, or put it in a folder of that name.",
        )
    if len(labelled) < len(recordings):
        log.warning("Left out %d stretches that have no label.", len(recordings) - len(labelled))
    return labelled


def _channels(recording: Recording, drop_environment: bool) -> tuple[str, ...]:
    channels = recording.channels
    if not 0 < len(channels) <= MAX_COLUMNS:
        raise DataError(
            f"A model takes 1 to {MAX_COLUMNS:,} columns, not {len(channels):,}.",
            "Pick some with --channels.",
        )
    room = [name for name in channels if drop_environment and is_environment(name)]
    if not room or len(room) == len(channels):
        return channels
    log.info(
        "Left out %s: they tell of the room, not the odour. --channels takes them all the same.",
        listing(room),
    )
    return tuple(name for name in channels if name not in room)


def _common_rate(recordings: Sequence[Recording]) -> float | None:
    known = sorted(((r.rate, r.source) for r in recordings if r.rate), key=lambda pair: pair[0])
    if not known:
        return None
    (low, slow), (high, fast) = known[0], known[-1]
    if high > 1.1 * low:
        raise DataError(
            f"{slow} was recorded at {low:g} Hz and {fast} at {high:g} Hz.",
            "Train on one rate, or give --rate if they are really the same.",
        )
    return float(known[len(known) // 2][0])
