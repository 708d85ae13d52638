"""Keeping only the best features, so that a board never works out the others.

A feature is a measure such as RMS, on all channels, for EMG and sound. For other sensors it is a channel.
"""

from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Ints
from edge_rbf.errors import DataError
from edge_rbf.recordings.columns import listing, source_width
from edge_rbf.training.dataset import Dataset


def feature_names(data: Dataset) -> tuple[str, ...]:
    return data.fronts[0].selectable(data.channels)[0]


def best_features(data: Dataset, rows: Ints, count: int, method: str) -> Ints:
    """Indices into `feature_names`, best first, judged by these rows alone."""
    from edge_rbf.estimators.mrmr import MRMRSelector

    names, owners = data.fronts[0].selectable(data.channels)
    if count > len(names):
        raise DataError(f"--select {count} is more than the {len(names)} to choose from: {listing(names)}.")
    selector = MRMRSelector(count, method=method, feature_groups=owners)
    selector.fit(data.feature_sets[0][rows], data.with_classes(rows).labels[rows])
    return np.asarray(selector.selected_, dtype=np.int64)


def only_front(data: Dataset, index: int) -> Dataset:
    return replace(data, fronts=[data.fronts[index]], feature_sets=[data.feature_sets[index]])


def narrowed(data: Dataset, chosen: Ints) -> Dataset:
    """The same windows with only these features, in their old order."""
    names, chosen = data.channels, np.sort(chosen)
    feature_sets = [
        features[:, np.isin(front.selectable(names)[1], chosen)]
        for front, features in zip(data.fronts, data.feature_sets, strict=True)
    ]
    fronts, (needed, *_) = zip(*(front.narrowed(chosen) for front in data.fronts), strict=True)
    data = replace(data, fronts=list(fronts), feature_sets=feature_sets)
    if len(needed) == len(names):
        return data
    width = source_width(names)  # Numbered channels must go on saying how wide their files are.
    kept = tuple(f"{names[i].split()[0]} of {width}" if width else names[i] for i in needed)
    return replace(
        data, recordings=[replace(r, frames=r.frames[:, needed], channels=kept) for r in data.recordings]
    )
