"""Fitting VEBF neurons to a batch, and choosing their settings by cross-validation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.methods.discriminant import Discriminant, class_probabilities
from edge_rbf.methods.lda import ClassScatter
from edge_rbf.methods.neurons import MAX_COUNT, Neurons, Rule

Folds = Sequence[tuple[Ints, Ints]]
SHRINKAGES = (0.005, 0.04, 0.15, 0.5)  # The first stands unless another is clearly better.
OWN_PRIORS = (0, 300, 30, 5)
MAX_NEURONS = 240


@dataclass(frozen=True)
class Layout:
    """How large a VEBF classifier is, and what its neurons hold."""

    dims: int
    per_class: int = 1
    own_prior: int = 0
    priors: bool = False


def fit_neurons(
    points: Floats, labels: Ints, ridge: Floats, layout: Layout, seed: int = 0
) -> tuple[Neurons, Rule]:
    """Place the neurons, then let the learning rule make one pass over the shuffled points."""
    from edge_rbf.methods.learning import learn

    random = np.random.default_rng(seed)
    seeds = [
        (centre, size, label)
        for label in np.unique(labels)
        for centre, size in _clusters(points[labels == label], layout.per_class, random)
    ]
    neurons = Neurons.empty(len(seeds), points.shape[1], bool(layout.own_prior))
    neurons.centres[:], sizes, neurons.labels[:] = (np.array(column) for column in zip(*seeds, strict=True))
    neurons.counts[:] = np.minimum(sizes, MAX_COUNT)

    rule = Rule(ridge, max(1 - float(ridge.mean()), 0), layout.own_prior, layout.priors)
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


def simplest_good(hits: Sequence[Flags], doubt: float = 1, slack: float = 0) -> int:
    """The first candidate that trails the best by no more than `doubt` standard errors, or by `slack`."""
    best = max(hits, key=np.count_nonzero)
    for index, own in enumerate(hits):
        behind = np.count_nonzero(best) - np.count_nonzero(own)
        if behind <= max(doubt * np.sqrt(np.count_nonzero(best != own)), slack * len(best)):
            return index
    raise AssertionError("The best candidate does not trail itself.")


def choose_projection(
    views: Sequence[Floats],
    labels: Ints,
    folds: Folds,
    dims: int,
    expected: Sequence[Floats | None] = (),
    shrinkages: Sequence[float] = SHRINKAGES,
) -> tuple[int, float]:
    """Which of several views of the same samples, and which shrinkage, suit the nearest class mean."""
    if not folds:
        return 0, shrinkages[0]
    hits: dict[tuple[int, float], list[Flags]] = {key: [] for key in product(range(len(views)), shrinkages)}
    for (view, features), (train, test) in product(enumerate(views), folds):
        scatter = ClassScatter(features[train], labels[train], expected[view] if expected else None)
        classes = np.unique(labels[train])
        means = np.array([features[train[labels[train] == label]].mean(axis=0) for label in classes])
        for shrinkage in shrinkages:
            axes = scatter.axes(max(min(dims, len(classes) - 1), 1), shrinkage)
            centres = axes(means)
            costs = (centres**2).sum(axis=1) - 2 * axes(features[test]) @ centres.T
            hits[view, shrinkage].append(classes[costs.argmin(axis=1)] == labels[test])
    return list(hits)[simplest_good([np.concatenate(parts) for parts in hits.values()])]


def try_layouts(
    features: Floats, labels: Ints, folds: Folds, shrinkage: float, layouts: Sequence[Layout]
) -> dict[Layout, Flags]:
    """Each layout's held-out hits. More neurons a class are tried only while they keep helping."""
    scatters = [ClassScatter(features[train], labels[train]) for train, _ in folds]
    results: dict[Layout, Flags] = {}
    for dims in dict.fromkeys(layout.dims for layout in layouts):
        projections = [scatter.axes(dims, shrinkage) for scatter in scatters]
        scores: list[int] = []
        for per_class in sorted({layout.per_class for layout in layouts}):
            family = [layout for layout in layouts if (layout.dims, layout.per_class) == (dims, per_class)]
            if not family or (len(scores) > 2 and max(scores[-2:]) <= max(scores[:-2])):
                continue
            hits: dict[Layout, list[Flags]] = {layout: [] for layout in family}
            for axes, (train, test) in zip(projections, folds, strict=True):
                # Priors only weigh what has been learned, so one pass serves the whole family.
                fullest = max(family, key=lambda layout: layout.own_prior)
                neurons, rule = fit_neurons(axes(features[train]), labels[train], axes.ridge, fullest)
                points = axes(features[test])
                for own_prior in {layout.own_prior for layout in family}:
                    shapes = Discriminant(neurons, replace(rule, own_prior=own_prior, priors=False))
                    costs = shapes.costs(points)
                    for layout in (layout for layout in family if layout.own_prior == own_prior):
                        winners = (costs - 2 * layout.priors * np.log(neurons.counts)).argmin(axis=1)
                        hits[layout].append(shapes.labels[winners] == labels[test])
            results |= {layout: np.concatenate(parts) for layout, parts in hits.items()}
            scores.append(max(int(results[layout].sum()) for layout in family))
    return {layout: results[layout] for layout in layouts if layout in results}


def candidate_layouts(
    labels: Ints, dims: Sequence[int], own_priors: Sequence[int], priors: Sequence[bool], max_neurons: int
) -> list[Layout]:
    """The layouts worth trying, simplest first."""
    sizes = np.unique(labels, return_counts=True)[1]
    counts = [
        n for n in (1, 2, 4, 8, 16) if n == 1 or (n * len(sizes) <= max_neurons and 12 * n <= sizes.max())
    ]
    return [
        Layout(size, per_class, own_prior, favour)
        for per_class, own_prior, size, favour in product(counts, own_priors, dict.fromkeys(dims), priors)
    ]


def fit_temperature(held_out: Sequence[tuple[Floats, Ints, Ints]], classes: int) -> float:
    """The softmax temperature with the best log loss on `(costs, unit labels, true labels)` of each fold."""

    def loss(temperature: float) -> float:
        total = 0.0
        for costs, unit_labels, labels in held_out:
            chances = class_probabilities(costs, unit_labels, classes, temperature)
            total -= np.log(chances[np.arange(len(labels)), labels] + 1e-3).sum()
        # With no held-out error at all, colder is always better; this keeps it from going to the limit.
        return total + abs(float(np.log2(temperature)))

    return float(min(2 ** np.arange(-2, 6.1, 0.5), key=loss))
