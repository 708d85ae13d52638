"""Fitting `--amount`: for each class, a ridge regression from the features to the amount's log."""

import logging
from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError
from edge_rbf.model.amount import AS_TRAINED, OCTAVE, WEIGHT_SUM, Amounts, amounts_in
from edge_rbf.model.model import Model
from edge_rbf.model.target import MAX_DECIMALS
from edge_rbf.training.dataset import Dataset

log = logging.getLogger(__name__)

_RIDGES = 10.0 ** np.arange(-4, 1.1, 0.5)
#: A class with fewer samples than this, or with only one amount, borrows the weights of all together.
_FEWEST = 4
_LEAST_STEPS, _MOST_FEATURES = 1000, 256


def with_amounts(model: Model, data: Dataset, features: Floats, name: str, report: bool) -> Model:
    each = [amounts_in(recording, name, model.front) for recording in data.recordings]
    amounts = np.array(
        [each[i][min(at, len(each[i]) - 1)] for i, at in zip(data.origin, data.last_frames, strict=True)]
    )
    told = (amounts > 0) & features.any(axis=1)  # A monitor's clean air has no amount.
    features, labels, amounts = features[told], data.labels[told], amounts[told]
    members = [np.flatnonzero(labels == label) for label in range(len(data.names))]
    if not any(len(rows) and np.ptp(amounts[rows]) for rows in members):
        raise DataError(
            f"No class has two different values of {name} above 0, so there is nothing to learn of it.",
            "Record each at a few amounts.",
        )
    decimals = int(np.ceil(np.log10(_LEAST_STEPS / amounts.min())))
    if abs(decimals) > MAX_DECIMALS or amounts.max() * 10.0**decimals > 2**30:
        raise DataError(
            f"{name} runs from {amounts.min():.6g} to {amounts.max():.6g}, which a board's 32 bits cannot resolve.",
            "Leave the smallest blank.",
        )
    logs = OCTAVE * np.log2(amounts * 10.0**decimals)
    scale = 1 / np.where(features.std(axis=0) > 0, features.std(axis=0), np.inf)
    centred, relative = features * scale, logs.copy()
    for rows in filter(len, members):
        centred[rows] -= centred[rows].mean(axis=0)
        relative[rows] -= logs[rows].mean()
    harmless = _harmless(model, data) * scale
    pooled, errors = _ridge(centred, relative, harmless)
    weights = np.tile(pooled, (len(members) + 1, 1))
    for label, rows in enumerate(members):
        if len(rows) >= _FEWEST and np.ptp(logs[rows]):
            weights[label], errors[rows] = _ridge(centred[rows], relative[rows], harmless)
    if report:
        error = np.median(np.abs(2 ** np.clip(errors / OCTAVE, -30, 30) - 1))
        log.info("The median error in %s is %.1f%%, leaving out one window at a time.", name, 100 * error)

    sizes = np.abs(weights * scale)
    room = min(
        32767 / max(sizes.max(), 1e-30), (WEIGHT_SUM - len(scale)) / max(sizes.sum(axis=1).max(), 1e-30)
    )
    shift = int(np.clip(np.floor(np.log2(room)), 0, 30))
    whole = np.round(weights * scale * min(2.0**shift, room)).astype(np.int64)
    head = model.learner().with_room_for_amounts()
    lines, bias = head.amount_lines.copy(), np.zeros(len(whole), np.int64)
    for label, rows in enumerate([*members, np.arange(len(logs))]):
        if len(rows):
            bias[label] = round(np.mean(logs[rows] - features[rows] @ whole[label] / 2**shift) + 0.5)
        if len(rows) and label < len(members):
            lines[label] = (0, 0, 0, 0, round(logs[rows].min()), round(logs[rows].max()), AS_TRAINED, 0)
    return replace(
        model, head=head.with_amount_lines(lines), amounts=Amounts(name, decimals, whole, bias, shift)
    )


def _harmless(model: Model, data: Dataset) -> Floats:
    """Moves of the features that leave the amount as it is, such as a baseline that has drifted."""
    expected = model.front.expected(data.recordings) if model.front.size <= _MOST_FEATURES else 0.0
    if isinstance(expected, float):
        return np.zeros((0, model.front.size))
    power, axes = np.linalg.eigh(expected)
    return np.asarray((axes * np.sqrt(np.maximum(power, 0))).T)


def _ridge(rows: Floats, targets: Floats, harmless: Floats) -> tuple[Floats, Floats]:
    """The weights for centred data, by the ridge that leaving out one row favours, and each row's error then."""
    count = len(rows)
    left, singular, right = np.linalg.svd(np.vstack([rows, np.sqrt(count) * harmless]), full_matrices=False)
    left, fits = left[:count], []
    along = left.T @ targets
    for ridge in count * _RIDGES:
        kept = singular**2 / (singular**2 + ridge)
        errors = (left @ (kept * along) - targets) / np.maximum(1 - left**2 @ kept - 1 / count, 1e-9)
        fits.append((right.T @ (singular / (singular**2 + ridge) * along), errors))
    return min(fits, key=lambda fit: np.abs(fit[1]).mean())
