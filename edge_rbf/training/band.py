"""What `train` measures for a muscle sensor beyond its classifier: its actions, its electrodes and its ring."""

from dataclasses import replace

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.fixed import Q16
from edge_rbf.frontend.measures import MEASURES, Form
from edge_rbf.frontend.sensors import SENSORS
from edge_rbf.frontend.waveform import OCTAVE, WaveformFront
from edge_rbf.model import electrodes, ring
from edge_rbf.model.action import MARGIN_SHIFT, MAX_DECISIONS, MAX_EVIDENCE, ActionRule
from edge_rbf.model.channel_limits import ChannelLimits
from edge_rbf.model.electrodes import NEVER, WEIGHT_BITS, Electrodes
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.model import Model
from edge_rbf.model.projection import POINT_ONE
from edge_rbf.model.ring import Ring
from edge_rbf.recordings.columns import listing
from edge_rbf.training.dataset import Dataset
from edge_rbf.training.options import TrainOptions

_REST_NAMES = ("rest", "resting", "neutral", "nomotion", "nomovement", "relax", "relaxed", "idle", "none")
_CLEARLY_QUIETER = 0.5  # octaves

# Margins, at a temperature of 1, for a decision every 50 ms.
_BAR, _CAP, _ENOUGH = 0.5, 8, 9
#: Training's folds are more alike than later use will be, so a Mahalanobis margin is never trusted further than this.
_LEAST_TEMPERATURE = 4
_HOLD_SECONDS, _RELEASE_SECONDS, _PERSIST_SECONDS = 0.7, 1.1, 0.6

_FAULT_SECONDS = 0.4
#: In octaves: how far each contrast between channels must pass that of training, and the least that it must be.
#: That least is about what a full set of gestures shows, since any of them may be taught later.
_BELOW, _ABOVE, _ABOVE_NEIGHBOURS = (1.5, 3), (1, 5), (0.8, 2)
_CEILING = 4  # octaves above the loudest in training. Full effort can be three above a gentle training.
_REPAIR_NOISE = 0.1 * OCTAVE

_STEADY_SECONDS = 0.8
_SPARE_PATTERNS = 1
_QUIET_OCTAVES = 0.35
_WITNESSES = 3  # One or two untaught gestures can look like known ones, turned.


def require_suitable(data: Dataset, options: TrainOptions) -> None:
    """Before the work of training, refuse a --rest or a --ring that cannot be had."""
    if options.rest is not None and (not data.traits.muscle or data.target):
        raise DataError("--rest is for the gestures of --sensor emg or envelope.", "Leave it out.")
    if options.rest not in (None, *data.names):
        raise DataError(
            f"--rest {options.rest} is not one of the labels.",
            f"Choose from {listing(data.names, len(data.names))}.",
        )
    if options.ring and not ring.MIN_CHANNELS <= len(data.channels) <= ring.MAX_CHANNELS:
        raise DataError(
            f"--ring needs {ring.MIN_CHANNELS} to {ring.MAX_CHANNELS} channels, and there are {len(data.channels)}.",
            "Leave it out, or pick the band's electrodes, in order, with --channels.",
        )
    if options.ring and not options.log:
        raise DataError("--ring needs log features.", "Leave out --no-log.")
    if options.ring and np.ptp(data.fronts[0].sampling.scale):
        raise DataError(
            "--ring needs channels that are alike, and some of these are far larger than others.",
            "Pick only the band's electrodes, in order, with --channels.",
        )


def with_band(model: Model, features: Floats, labels: Ints, options: TrainOptions) -> Model:
    """A muscle sensor's classifier, with all the stages that it can have. Any other model is left as it is."""
    if not SENSORS[model.sensor].muscle or model.target:
        return model
    model = replace(model, action=_fit_action(model, features, labels, options.rest))
    return replace(
        model,
        electrodes=_fit_electrodes(model, features) if options.faults else None,
        ring=_fit_ring(model, features, labels) if options.ring else None,
        adapts=_adapts(model, options) or None,
        limits=_for_any_turn(model.channel_limits) if options.ring else model.limits,
    )


def _adapts(model: Model, options: TrainOptions) -> bool:
    wanted = not options.names_features if options.adapt is None else options.adapt
    return wanted and model.learns and model.front.high_passed


def _rest_label(names: tuple[str, ...], levels: Floats) -> str:
    """The one that is named so, or clearly the quietest. `levels` are each class's, in octaves."""
    if named := [name for name in names if "".join(filter(str.isalnum, name.casefold())) in _REST_NAMES]:
        return min(named, key=lambda name: levels[names.index(name)])
    quietest, second = np.argsort(levels)[:2]
    return names[quietest] if levels[second] - levels[quietest] > _CLEARLY_QUIETER else _REST_NAMES[0]


def _fit_action(model: Model, features: Floats, labels: Ints, rest: str | None) -> ActionRule:
    doubling = model.front.doubling()
    level = (features[:, doubling > 0] / doubling[doubling > 0]).sum(axis=1) / max(np.sum(doubling > 0), 1)
    points = model.projection(features) * POINT_ONE
    weights = np.linalg.lstsq(points - points.mean(axis=0), level - level.mean(), rcond=1e-4)[0] * Q16
    weights = np.trunc(weights / max(np.abs(weights).sum() / 32000, 1))
    classes = [labels == label for label in range(len(model.labels))]
    usual = [np.clip(points[rows].mean(axis=0) @ weights, -(2**29), 2**29) for rows in classes]

    one = max(model.temperature, _LEAST_TEMPERATURE * model.learns) * (COST_ONE >> MARGIN_SHIFT)
    bar, cap, enough = np.clip(
        np.round(np.array([_BAR, _CAP, _ENOUGH * 0.05 / _hop(model)]) * one), 1, MAX_EVIDENCE
    )
    return ActionRule(
        rest or _rest_label(model.labels, np.array([np.median(level[rows]) for rows in classes])),
        bar=int(bar),
        cap=int(cap),
        enough=int(enough),
        hold=_decisions(model, _HOLD_SECONDS),
        release=_decisions(model, _RELEASE_SECONDS),
        persist=_decisions(model, _PERSIST_SECONDS),
        level_weights=weights.astype(np.int64),
        class_levels=np.round([] if model.learns else usual).astype(np.int64),
    )


def _fit_electrodes(model: Model, features: Floats) -> Electrodes | None:
    """None unless the features hold each channel's log amplitude."""
    front, channels = model.front, len(model.channels)
    if not isinstance(front, WaveformFront) or not front.log or channels > electrodes.MAX_CHANNELS:
        return None
    kinds = [
        name
        for name, span in zip(front.measures, model.spans, strict=True)
        if not span and MEASURES[name].power == 1 and MEASURES[name].form in (Form.PLAIN, Form.ROOT)
    ]
    if not kinds:
        return None
    first = front.measures.index("wl" if "wl" in kinds else kinds[0]) * channels  # Motion moves WL least.
    levels = np.round(features[:, first : first + channels]).astype(np.int64)
    quietest, loudest = np.quantile(levels, [0.001, 0.999])
    floor, ceiling = electrodes.second_quietest(levels), int(min(loudest + _CEILING * OCTAVE, NEVER))

    def limit(contrasts: Ints, margin: float, least: float, zero: float = 0) -> int:
        usual = np.quantile(contrasts.max(axis=1), 0.99)
        enough = electrodes.spare_channels(channels)  # A few channels may well lie on muscles of their own.
        return int(np.clip(usual + margin * OCTAVE, zero + least * OCTAVE, NEVER)) if enough else NEVER

    return Electrodes(
        first,
        # Two octaves below the quietest, but a signal of nothing gives 0 and the filters never quite get there.
        int(max(quietest - 2 * OCTAVE, min(quietest / 2, 0.75 * OCTAVE))),
        ceiling,
        limit(floor - levels, *_BELOW),
        limit(levels - floor, *_ABOVE),
        limit(electrodes.over_neighbours(levels, ceiling), *_ABOVE_NEIGHBOURS, loudest / 4),
        _decisions(model, _FAULT_SECONDS),
        *_regressions(features, electrodes.spoiled_features(model.spans, channels)),
        usual=np.round(features.mean(axis=0)).astype(np.int64),
    )


def _fit_ring(model: Model, features: Floats, labels: Ints) -> Ring:
    sums = np.array([features[labels == label].sum(axis=1).mean() for label in range(len(model.labels))])
    resting = np.arange(len(sums)) == model.rest
    # A gesture that is hardly louder than rest must not be taken for it.
    quiet = min(
        _QUIET_OCTAVES * model.front.doubling().sum(), (sums[~resting].min() - sums[resting].sum()) / 2
    )
    effort = model.learner().effort
    return Ring(
        min(len(sums) + _SPARE_PATTERNS, ring.MAX_PATTERNS),
        _decisions(model, _STEADY_SECONDS),
        min(_WITNESSES, int(np.sum(~resting))),
        round(quiet),
        np.round(effort * 2**ring.EFFORT_BITS / max(np.linalg.norm(effort), 1)).astype(np.int64),
    )


def _for_any_turn(limits: ChannelLimits) -> ChannelLimits:
    """Any electrode may come to lie on any muscle, so a lesson may read as any of them did."""
    lowest, highest = limits.edges.min(axis=0), limits.edges.max(axis=0)
    return replace(limits, edges=np.tile([*lowest[:3], highest[3]], (len(limits.edges), 1)))


def _regressions(features: Floats, spoiled: Ints) -> tuple[Ints, Ints]:
    mean, covariance = features.mean(axis=0), np.atleast_2d(np.cov(features.T, bias=True))
    weights = np.zeros((*spoiled.shape, len(mean)))
    for rows, lost in zip(weights, spoiled, strict=True):
        kept, noise = np.setdiff1d(np.arange(len(mean)), lost), _REPAIR_NOISE
        while len(kept):
            known = covariance[np.ix_(kept, kept)] + noise**2 * np.eye(len(kept))
            rows[:, kept] = np.round(
                np.linalg.solve(known, covariance[np.ix_(kept, lost)]).T * 2**WEIGHT_BITS
            )
            if np.abs(rows).sum(axis=1).max() < 2**15:
                break
            noise *= 2
    bias = np.round((mean[spoiled] + 0.5) * 2**WEIGHT_BITS - weights @ mean)
    return weights.reshape(-1, len(mean)).astype(np.int64), np.clip(bias, -(2**30), 2**30).ravel().astype(
        np.int64
    )


def _hop(model: Model) -> float:
    """In seconds."""
    return model.front.hop / (model.rate or 1)


def _decisions(model: Model, seconds: float) -> int:
    return int(np.clip(round(seconds / _hop(model)), 1, MAX_DECISIONS))
