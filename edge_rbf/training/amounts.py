"""Fitting `--amount`: for each class, a ridge regression from the features to the amount's log."""

import logging
from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError
from edge_rbf.model.amount import AS_TRAINED, OCTAVE, WEIGHT_SUM, Amounts, amounts_in
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.model import Model
from edge_rbf.model.target import MAX_DECIMALS
from edge_rbf.training.calibration import gaussian_tail, threshold
from edge_rbf.training.dataset import Dataset

log = logging.getLogger(__name__)

_RIDGES = 10.0 ** np.arange(-4, 1.1, 0.5)
#: A class with fewer samples than this, or with only one amount, borrows the weights of all together.
_FEWEST = 4
#: A fine fit rests on small differences between sensors, which drift changes first. This ridge leaves them out.
_BLUNT = np.ones(1)
_REWEIGHTINGS = 5
#: The share of held-out windows that lie too far from their class to get an amount.
_WITHHELD = 0.03
_LEAST_STEPS, _MOST_FEATURES = 1000, 256


def with_amounts(model: Model, data: Dataset, features: Floats, name: str, held_out: Floats) -> Model:
    """`held_out` are the novelties of windows that were not trained on, if the model is calibrated."""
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
    fine, blunt, errors = _fine_and_blunt(centred, relative, harmless)
    weights = np.repeat([fine, blunt], [len(members), len(members) + 1], axis=0)
    for label, rows in enumerate(members):
        if len(rows) >= _FEWEST and np.ptp(logs[rows]):
            fits = _fine_and_blunt(centred[rows], relative[rows], harmless)
            weights[label], weights[len(members) + label], errors[rows] = fits
    if len(held_out):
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
    for label, rows in enumerate([*members, *members, np.arange(len(logs))]):
        if len(rows):
            bias[label] = round(np.median(logs[rows] - features[rows] @ whole[label] / 2**shift) + 0.5)
        if len(rows) and label < len(members):
            lines[label] = (0, 0, 0, 0, 0, round(logs[rows].min()), round(logs[rows].max()), AS_TRAINED, 0)
    # A recalibration widens the covariance by the drift, so what is still like its samples lies well within.
    afresh = min(round(COST_ONE * gaussian_tail(held_out, head.dims)), 2**30)
    farthest = np.array([threshold(held_out, head.dims, _WITHHELD), afresh])
    regression = Amounts(name, decimals, whole, bias, shift, farthest)
    return replace(model, head=head.with_amount_lines(lines), amounts=regression)


def _harmless(model: Model, data: Dataset) -> Floats:
    """Moves of the features that leave the amount as it is, such as a baseline that has drifted."""
    expected = model.front.expected(data.recordings) if model.front.size <= _MOST_FEATURES else 0.0
    if isinstance(expected, float):
        return np.zeros((0, model.front.size))
    power, axes = np.linalg.eigh(expected)
    return np.asarray((axes * np.sqrt(np.maximum(power, 0))).T)


def _fine_and_blunt(rows: Floats, targets: Floats, harmless: Floats) -> tuple[Floats, Floats, Floats]:
    """Two sets of weights for centred data, and the errors of the first when each row is left out."""
    fine, errors = _ridge(rows, targets, harmless, _RIDGES, np.ones(len(rows)))
    for _ in range(_REWEIGHTINGS):  # Huber's loss: a few badly dosed samples must not bend the rest.
        trust = 1 / np.maximum(np.abs(errors) / max(float(np.median(np.abs(errors))), 1), 1)
        fine, errors = _ridge(rows, targets, harmless, _RIDGES, trust / trust.mean())
    blunt, _ = _ridge(rows, targets, harmless, _BLUNT, np.ones(len(rows)))
    # A ridge flattens the slope, which a lesson of one amount could not put right.
    slope = (rows @ blunt) @ targets / (targets @ targets)
    return fine, blunt / max(float(slope), 1 / 4), errors


def _ridge(
    rows: Floats, targets: Floats, harmless: Floats, ridges: Floats, trust: Floats
) -> tuple[Floats, Floats]:
    """The weights, by the ridge that leaving out one row favours, and each row's error then. `trust` averages 1."""
    count, root = len(rows), np.sqrt(trust)
    rows, targets = root[:, None] * (rows - trust @ rows / count), root * (targets - trust @ targets / count)
    left, singular, right = np.linalg.svd(np.vstack([rows, np.sqrt(count) * harmless]), full_matrices=False)
    left, fits = left[:count], []
    along = left.T @ targets
    for ridge in count * ridges:
        kept = singular**2 / (singular**2 + ridge)
        errors = (left @ (kept * along) - targets) / np.maximum(1 - left**2 @ kept - trust / count, 1e-9)
        fits.append((right.T @ (singular / (singular**2 + ridge) * along), errors / root))
    return min(fits, key=lambda fit: np.abs(fit[1]).mean())
