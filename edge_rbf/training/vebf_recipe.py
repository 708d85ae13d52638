"""How `train` sets up a VEBF classifier: what it searches among for each sensor, and what it fits."""

from dataclasses import dataclass, replace

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.measures import SPATIAL
from edge_rbf.limits import MAX_CLASSES, MAX_SLOTS
from edge_rbf.methods.class_shapes import FEWEST_HOLDS, fit_shapes
from edge_rbf.methods.cross_validation import Folds
from edge_rbf.methods.lda import Axes, ClassScatter, FeatureSet
from edge_rbf.methods.neurons import MIN_RIDGE
from edge_rbf.methods.vebf_search import OWN_PRIORS, SHRINKAGES, Settings, Space, fit_neurons, search
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.memory import MemoryLayout
from edge_rbf.model.projection import POINT_ONE, Projection, room
from edge_rbf.model.vebf_head import EFFORT_STEP, SHAPE_BITS, VebfHead
from edge_rbf.training.dataset import Dataset
from edge_rbf.training.options import TrainOptions

_KEEP_WITH_DRIFT = 30  # samples: what earlier recalibrations showed of the drift must outlast the next few
_NAME_BYTES = 32  # for each spare class
_GAIN_OCTAVES = 0.144  # A channel's gain, and the effort of all, differ by some 10% between wearings.
_EMG_SHRINKAGES = (0.02, 0.003, 0.15, 0.5)  # Overlapping windows hold fewer samples than they seem to.
_USUAL_DIMS = 32  # More axes than this must prove their worth.
_MOST_WEIGHTS = 2**19  # in a projection that `train` chooses, so that it fits a model file
_LEAN_HANDICAP = 0.01  # The full set of EMG features is also the better at telling unknown gestures.
_FEWEST_ALIKE = 4  # Fewer electrodes are seldom a band, and may well lie on muscles of their own.
_MOST_FEATURES = 256  # for which a features x features matrix is cheap
_MOST_SHAPED_DIMS = 16  # Trained shapes cost a board the classes times the square of this.


def _feature_set(data: Dataset, index: int) -> FeatureSet:
    """With the covariance that the features will gain from one session to the next."""
    front, expected = data.fronts[index], None
    if data.traits.timed and (front.size <= _MOST_FEATURES or data.traits.muscle):
        step = front.doubling() * _GAIN_OCTAVES * (data.traits.muscle or data.traits.gas)
        channel = np.arange(front.size) % len(data.channels)
        expected = np.outer(step, step) * (1 + (channel[:, None] == channel)) + np.diag(
            front.noise_floor() ** 2
        )
        expected += front.expected(data.recordings)
    alike = data.traits.hums and front.doubling().any() and len(data.channels) >= _FEWEST_ALIKE
    alike = alike and not data.target  # A range of a target holds many gestures, whose spread is real.
    return FeatureSet(data.feature_sets[index], expected, front.units(), len(data.channels) * bool(alike))


def choose_settings(data: Dataset, folds: Folds, options: TrainOptions) -> Settings:
    """The front end and the projection and, for a VEBF classifier, the layout of its neurons."""
    classes, shape = len(data.names), options.shape or "auto"
    dims = options.dims or min(max(data.traits.dims, classes + classes % 2), _USUAL_DIMS)
    shrinkages = _EMG_SHRINKAGES if data.traits.hums else SHRINKAGES
    space = Space(
        [dims], shrinkages, own_priors=OWN_PRIORS[shape][:1], handicap=_LEAN_HANDICAP * data.traits.hums
    )
    feature_sets = [_feature_set(data, index) for index in data.rivals]
    widest = max(front.size for front in data.fronts)
    every_axis = min(classes - 1, widest, _MOST_WEIGHTS // widest)
    if options.classifier == "vebf" and every_axis > dims and not options.dims and shape != "own":
        # Many classes may need all of LDA's axes, and there is then no room for a covariance a neuron.
        best = search(feature_sets, data.labels, folds, replace(space, dims=[dims, every_axis]))
        if best.dims > dims:
            dims, shape, space = every_axis, "shared", replace(space, dims=[every_axis])
    if options.classifier == "vebf" and not data.fronts[0].streaming:  # A stream's neurons are dear.
        space = space.with_layouts(data.labels, shape, (options.neurons or MAX_SLOTS) - options.spare)
    if options.per_class:
        space = replace(space, per_class=[options.per_class])
    best = search(feature_sets, data.labels, folds, space)
    return replace(best, dims=min(dims, data.fronts[best.feature_set].size))


def fit_axes(data: Dataset, rows: Ints, settings: Settings) -> Axes:
    scatter = ClassScatter(_feature_set(data, settings.feature_set), data.labels, rows)
    return scatter.axes(settings.dims, settings.shrinkage)


def _with_shapes(head: VebfHead, points: Floats, labels: Ints, stretches: Ints) -> VebfHead:
    holds = np.array([len(np.unique(stretches[labels == label])) for label in range(len(head.labels))])
    if holds.max() < FEWEST_HOLDS:
        return head
    winners = head.costs(points).argmin(axis=1)
    # The start of a gesture is still rest, and must not stretch that gesture's shape over rest.
    right = head.unit_labels[winners] == labels
    residuals = points @ head.discriminant.whitening - head.discriminant.white_centres[winners]
    shapes = fit_shapes(residuals[right], labels[right], holds).reshape(-1, head.dims)
    return replace(head, shapes=np.round(shapes * 2**SHAPE_BITS).astype(np.int64))


@dataclass(frozen=True)
class VebfRecipe:
    settings: Settings
    options: TrainOptions

    @classmethod
    def choose(cls, data: Dataset, folds: Folds, options: TrainOptions) -> "VebfRecipe":
        return cls(choose_settings(data, folds, options), options)

    def fit(self, data: Dataset, rows: Ints) -> tuple[Projection, VebfHead]:
        index, axes = self.settings.feature_set, fit_axes(data, rows, self.settings)
        front, features = data.fronts[index], data.feature_sets[index][rows]
        shrink = np.minimum(room(axes, features), 1)
        projection = Projection.of(axes.matrix * shrink, axes.origin)
        ridge = np.maximum(axes.ridge * shrink**2, MIN_RIDGE)
        neurons, rule = fit_neurons(projection(features), data.labels[rows], ridge, self.settings)
        layout = self._memory_layout(data.names, projection.dims, neurons.used, data.traits.muscle)
        neurons = neurons.select(np.arange(neurons.used), layout.slots, layout.own_covariances)

        effort = front.doubling() * data.traits.muscle * np.log2(EFFORT_STEP) @ projection.matrix
        # Overlapping windows say much the same thing, so a stream needs more of them to be convinced.
        streaming, drifts = front.streaming, data.traits.gas or not data.traits.timed
        head = VebfHead(
            layout,
            ridge=np.round(rule.ridge * COST_ONE).astype(np.int64),
            variance_floor=round(rule.variance_floor * COST_ONE),
            own_prior=rule.own_prior,
            priors=rule.priors,
            young=128 if streaming else rule.young,
            patience=8 if streaming else rule.patience,
            keep=_KEEP_WITH_DRIFT if drifts else rule.keep,
            drifts=drifts or None,
            effort=np.clip(np.round(effort * POINT_ONE), -(2**14), 2**14 - 1).astype(np.int64),
            memory=layout.pack(neurons, data.names, list(range(len(data.names)))),
        )
        if self._affords_shapes(front, data.channels, head.dims):
            head = _with_shapes(head, projection(features), data.labels[rows], data.origin[rows])
        return projection, head

    def _affords_shapes(self, front: Front, channels: tuple[str, ...], dims: int) -> bool:
        """They add a twentieth to the work of the full EMG features. Beside cheaper ones they are too dear."""
        full = front.high_passed and not set(SPATIAL).isdisjoint(front.feature_names(channels)[0])
        return full and not self.options.shape and dims <= _MOST_SHAPED_DIMS

    def _memory_layout(self, labels: tuple[str, ...], dims: int, neurons: int, muscle: bool) -> MemoryLayout:
        spare = min(self.options.spare, MAX_CLASSES - len(labels))
        least = max(neurons, len(labels)) + spare
        # By default each class can gain a second neuron, for a variant that is taught later. A ring has one
        # pattern a class, so it could not follow those. A new class takes two, unless it is a gesture.
        variants = 0 if self.options.ring else min(len(labels), 6)
        slots = self.options.neurons or min(max(least + spare * (not muscle), neurons + variants), MAX_SLOTS)
        if slots < least:
            raise DataError(
                f"{neurons} neurons and {spare} spare classes need {least} slots, and there are {slots}.",
                "Change --neurons, --per-class or --spare-classes.",
            )
        own = bool(self.settings.own_prior)
        return MemoryLayout(
            dims, slots, own, len(labels) + spare, _NAME_BYTES * max(spare, 1), labels, self.options.ring
        )
