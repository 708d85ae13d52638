"""Keeping only the best features, so that a board never works out the others.

A feature is a measure such as RMS, on all channels, for EMG and sound. For other sensors it is a channel.
"""

from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Ints
from edge_rbf.errors import DataError
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.waveform import WaveformFront
from edge_rbf.recordings.columns import listing, source_width
from edge_rbf.training.dataset import Dataset


def feature_names(data: Dataset) -> tuple[str, ...]:
    front = data.fronts[0]
    return front.measures if isinstance(front, WaveformFront) else data.channels


def best_features(data: Dataset, rows: Ints, count: int, method: str) -> Ints:
    """Indices into `feature_names`, best first, judged by these rows alone."""
    from edge_rbf.estimators.mrmr import MRMRSelector

    names = feature_names(data)
    if count > len(names):
        raise DataError(f"--select {count} is more than the {len(names)} to choose from: {listing(names)}.")
    selector = MRMRSelector(count, method=method, feature_groups=_owners(data.fronts[0], len(names)))
    selector.fit(data.views[0][rows], data.with_classes(rows).labels[rows])
    return np.asarray(selector.selected_, dtype=np.int64)


def narrowed(data: Dataset, chosen: Ints) -> Dataset:
    """The same windows with only these features, in their old order."""
    names, chosen = feature_names(data), np.sort(chosen)
    views = [
        view[:, np.isin(_owners(front, len(names)), chosen)]
        for front, view in zip(data.fronts, data.views, strict=True)
    ]
    data = replace(data, fronts=[_narrowed_front(front, chosen) for front in data.fronts], views=views)
    if isinstance(data.fronts[0], WaveformFront):
        return data
    width = source_width(names)  # Numbered channels must go on saying how wide their files are.
    kept = tuple(f"{names[i].split()[0]} of {width}" if width else names[i] for i in chosen)
    return replace(
        data, recordings=[replace(r, frames=r.frames[:, chosen], channels=kept) for r in data.recordings]
    )


def _owners(front: Front, features: int) -> Ints:
    """For each number that the front end gives, the feature that it belongs to."""
    numbers = np.arange(front.size)
    return numbers // front.lanes if isinstance(front, WaveformFront) else numbers % features


def _narrowed_front(front: Front, chosen: Ints) -> Front:
    if isinstance(front, WaveformFront):
        unit_bits = front.unit_bits if front.log else front.unit_bits[chosen]
        return replace(front, measures=tuple(front.measures[i] for i in chosen), unit_bits=unit_bits)
    levels = front.levels
    levels = replace(
        levels,
        sampling=replace(levels.sampling, scale=levels.sampling.scale[chosen]),
        knee_bits=levels.knee_bits[chosen],
        centre=levels.centre[chosen],
        shift=levels.shift[chosen],
    )
    return replace(front, levels=levels)
