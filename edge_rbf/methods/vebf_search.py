"""Fitting VEBF neurons to a batch, and the one search for their settings."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.methods.cross_validation import Folds, HeldOut, simplest_good, thinned
from edge_rbf.methods.discriminant import Discriminant
from edge_rbf.methods.lda import ClassScatter, FeatureSet
from edge_rbf.methods.neurons import MAX_COUNT, Neurons, Rule

# In each list of choices, the first stands unless another is clearly better.
SHRINKAGES = (0.005, 0.04, 0.15, 0.5)
#: For each `shape`: how many samples the shared covariance may be worth in a neuron's own. 0 is to have none.
OWN_PRIORS = {"auto": (0, 300, 30, 5), "shared": (0,), "own": (300, 30, 5)}
PER_CLASS = (1, 2, 4, 8, 16)
#: Anything more than one neuron a class under a shared covariance takes memory, and more samples to
#: learn from, so it must gain this much accuracy as well as a standard error.
LEAST_GAIN = 0.005
_SAMPLES_A_NEURON = 12  # in the largest class, for several neurons a class to be worth trying
#: With so many samples, fewer folds tell the settings apart, each with at most so many on a side.
_MANY_ROWS, _FEWER_FOLDS, _SEARCH_ROWS = 5000, 3, 12_000
#: A fold's training points, their labels and their ridge, and then its test points and their labels.
Sides = tuple[Floats, Ints, Floats, Floats, Ints]


@dataclass(frozen=True)
class Settings:
    feature_set: int
    shrinkage: float
    dims: int
    per_class: int = 1
    own_prior: int = 0
    priors: bool = False


@dataclass(frozen=True)
class Space:
    """The settings to choose from."""

    dims: Sequence[int]
    shrinkages: Sequence[float] = SHRINKAGES
    per_class: Sequence[int] = (1,)
    own_priors: Sequence[int] = (0,)
    priors: Sequence[bool] = (False,)
    #: How much more accurate than the first any other set of features must be.
    handicap: float = 0
    #: The accuracy that each further neuron a class must gain.
    neuron_price: float = 0

    def with_layouts(self, labels: Ints, shape: str, max_neurons: int) -> "Space":
        """With every layout of neurons that there are the samples and the room for."""
        sizes = np.bincount(labels)
        most = max(min(max_neurons // len(sizes), sizes.max() // _SAMPLES_A_NEURON), 1)
        counts = [count for count in PER_CLASS if count <= most]
        return replace(self, per_class=counts, own_priors=OWN_PRIORS[shape], priors=(False, True))


def search(feature_sets: Sequence[FeatureSet], labels: Ints, folds: Folds, space: Space) -> Settings:
    """First the features and the shrinkage, by the nearest class mean, and then the layout of the neurons."""
    if len(labels) >= _MANY_ROWS:
        folds = thinned(folds[-_FEWER_FOLDS:], _SEARCH_ROWS)
    errors: dict[tuple[int, float], list[Floats]] = {}
    for (index, features), (train, test) in product(enumerate(feature_sets), folds):
        scatter = ClassScatter(features, labels, train)
        for shrinkage in space.shrinkages:
            answers = scatter.nearest_mean(features.values[test], space.dims[0], shrinkage)
            errors.setdefault((index, shrinkage), []).append(
                (answers != labels[test]) + space.handicap * bool(index)
            )
    index, shrinkage = 0, space.shrinkages[0]
    if folds:
        index, shrinkage = list(errors)[simplest_good([np.concatenate(e) for e in errors.values()])]

    layouts = product(space.per_class, space.own_priors, dict.fromkeys(space.dims), space.priors)
    choices = [Settings(index, shrinkage, dims, count, own, priors) for count, own, dims, priors in layouts]
    if len(choices) == 1 or not folds:
        return choices[0]
    tried = _errors(feature_sets[index], labels, folds, choices, space.neuron_price)
    choices = [choice for choice in choices if choice in tried]
    return choices[simplest_good([np.concatenate(tried[choice]) for choice in choices], LEAST_GAIN)]


def _errors(
    features: FeatureSet, labels: Ints, folds: Folds, choices: list[Settings], price: float
) -> dict[Settings, list[Floats]]:
    """Each choice's errors in each fold, with its neurons' price. More are tried only while they keep helping."""
    errors: dict[Settings, list[Floats]] = {}
    for dims in {choice.dims for choice in choices}:
        least: list[float] = []
        sides = projected(features, labels, folds, replace(choices[0], dims=dims))
        for per_class in sorted({choice.per_class for choice in choices}):
            if len(least) > 2 and min(least[-2:]) >= min(least[:-2]):
                break
            family = [choice for choice in choices if (choice.dims, choice.per_class) == (dims, per_class)]
            for choice, (costs, unit_labels, truth) in held_out_costs(sides, family):
                wrong = unit_labels[costs.argmin(axis=1)] != truth
                errors.setdefault(choice, []).append(wrong + price * (per_class - 1))
            least.append(min(np.concatenate(errors[choice]).sum() for choice in family))
    return errors


def projected(features: FeatureSet, labels: Ints, folds: Folds, settings: Settings) -> list[Sides]:
    sides = []
    for train, test in folds:
        axes = ClassScatter(features, labels, train).axes(settings.dims, settings.shrinkage)
        known, points = axes(features.values[train]), axes(features.values[test])
        sides.append((known, labels[train], axes.ridge, points, labels[test]))
    return sides


def held_out_costs(sides: list[Sides], family: list[Settings]) -> Iterator[tuple[Settings, HeldOut]]:
    """Each fold's costs, for settings that differ only in their priors.
    Priors only weigh what has been learned, so one pass serves them all."""
    fullest = max(family, key=lambda settings: settings.own_prior)
    for known, labels, ridge, points, truth in sides:
        neurons, rule = fit_neurons(known, labels, ridge, fullest)
        for own_prior in {settings.own_prior for settings in family}:
            costs = Discriminant(neurons, replace(rule, own_prior=own_prior, priors=False)).costs(points)
            for settings in (settings for settings in family if settings.own_prior == own_prior):
                weighed = costs - 2 * settings.priors * np.log(neurons.counts)
                yield settings, (weighed, neurons.labels, truth)


def fit_neurons(
    points: Floats, labels: Ints, ridge: Floats, settings: Settings, seed: int = 0
) -> tuple[Neurons, Rule]:
    """Place the neurons, then let the learning rule make one pass over the shuffled points."""
    from edge_rbf.methods.learning import learn

    random = np.random.default_rng(seed)
    seeds = [
        (centre, size, label)
        for label in np.unique(labels)
        for centre, size in _clusters(points[labels == label], settings.per_class, random)
    ]
    neurons = Neurons.empty(len(seeds), points.shape[1], bool(settings.own_prior))
    neurons.centres[:], sizes, neurons.labels[:] = (np.array(column) for column in zip(*seeds, strict=True))
    neurons.counts[:] = np.minimum(sizes, MAX_COUNT)

    rule = Rule(ridge, max(1 - float(ridge.mean()), 0), settings.own_prior, settings.priors)
    order = random.permutation(len(points))
    # With every class young, nothing grows: the seeds already span the batch.
    learn(
        neurons,
        replace(rule, young=2**40),
        points[order],
        labels[order],
        np.zeros(labels.max() + 1, np.int64),
    )
    # Each sample has now been counted twice. The largest neuron sets the scale, so priors stay in proportion.
    neurons.counts[:] = np.ceil(sizes * min(1, MAX_COUNT / sizes.max()))
    return neurons, replace(rule, variance_floor=min(rule.variance_floor, neurons.spread))


def _clusters(points: Floats, count: int, random: np.random.Generator) -> list[tuple[Floats, int]]:
    count = min(count, len(points) // 6)
    if count <= 1:
        return [(points.mean(axis=0), len(points))]
    from scipy.cluster.vq import kmeans2

    with warnings.catch_warnings(action="ignore"):  # about empty clusters, which are dropped
        centres, nearest = kmeans2(
            points, points[random.choice(len(points), count, replace=False)], minit="matrix"
        )
    return [(centres[i], int(size)) for i, size in enumerate(np.bincount(nearest)) if size]
