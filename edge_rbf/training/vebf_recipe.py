"""How `train` sets up a VEBF classifier: its defaults for each sensor, and its search."""

from dataclasses import dataclass, replace

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.limits import MAX_CLASSES, MAX_DIMS, MAX_SLOTS
from edge_rbf.methods import vebf_search as search
from edge_rbf.methods.lda import Axes, ClassScatter
from edge_rbf.methods.neurons import MIN_RIDGE
from edge_rbf.methods.vebf_search import Folds, Layout
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.memory import MemoryLayout
from edge_rbf.model.projection import POINT_ONE, Projection, room
from edge_rbf.model.vebf_head import EFFORT_STEP, VebfHead
from edge_rbf.training.dataset import Dataset
from edge_rbf.training.options import TrainOptions

_NAME_BYTES = 32  # for each spare class
_GAIN_OCTAVES = 0.144  # A channel's gain, and the effort of all, differ by some 10% between wearings.
_EMG_SHRINKAGES = (0.02, 0.003, 0.15, 0.5)  # Overlapping windows hold fewer samples than they seem to.
_MOST_FEATURES = 256  # for which a features x features matrix is cheap


def expected_change(data: Dataset, view: int) -> Floats | None:
    """The covariance that the features will gain from one session to the next, beyond what training shows."""
    front, channels = data.fronts[view], len(data.channels)
    if not data.traits.timed or (front.size > _MOST_FEATURES and not data.traits.muscle):
        return None
    step = front.doubling() * _GAIN_OCTAVES * (data.traits.muscle or data.traits.gas)
    channel = np.arange(front.size) % channels
    gains: Floats = np.outer(step, step) * (1 + (channel[:, None] == channel))
    return gains + np.diag(front.noise_floor() ** 2)


@dataclass(frozen=True)
class ProjectionRecipe:
    """Which front end to use, and how to project its features."""

    view: int
    shrinkage: float
    dims: int

    @classmethod
    def choose(cls, data: Dataset, folds: Folds, options: TrainOptions) -> "ProjectionRecipe":
        classes = len(data.names)
        dims = options.dims or min(max(data.traits.dims, classes + classes % 2), MAX_DIMS)
        expected = [expected_change(data, view) for view in range(len(data.views))]
        shrinkages = _EMG_SHRINKAGES if data.traits.hums else search.SHRINKAGES
        view, shrinkage = search.choose_projection(data.views, data.labels, folds, dims, expected, shrinkages)
        return cls(view, shrinkage, min(dims, data.fronts[view].size))

    def axes(self, data: Dataset, rows: Ints) -> Axes:
        features = data.views[self.view][rows]
        units = data.fronts[self.view].units()
        scatter = ClassScatter(features, data.labels[rows], expected_change(data, self.view), units)
        return scatter.axes(self.dims, self.shrinkage)


@dataclass(frozen=True)
class VebfRecipe:
    projection: ProjectionRecipe
    layout: Layout
    options: TrainOptions

    @property
    def view(self) -> int:
        return self.projection.view

    @classmethod
    def choose(cls, data: Dataset, folds: Folds, options: TrainOptions) -> "VebfRecipe":
        projection = ProjectionRecipe.choose(data, folds, options)
        own_priors = {None: search.OWN_PRIORS, "shared": (0,), "own": search.OWN_PRIORS[1:]}[options.shape]
        most = (options.neurons or MAX_SLOTS) - options.spare
        layouts = search.candidate_layouts(data.labels, [projection.dims], own_priors, (False, True), most)
        if options.per_class:
            layouts = [
                replace(layout, per_class=options.per_class) for layout in layouts if layout.per_class == 1
            ]
        if folds and not data.fronts[0].streaming:
            # One neuron a class under a shared shape is small and learns from the fewest samples,
            # so anything more has to be clearly better.
            hits = search.try_layouts(
                data.views[projection.view], data.labels, folds, projection.shrinkage, layouts
            )
            layouts = list(hits)[search.simplest_good(list(hits.values()), doubt=2, slack=0.015) :]
        return cls(projection, layouts[0], options)

    def fit(self, data: Dataset, rows: Ints) -> tuple[Projection, VebfHead]:
        front, features, axes = (
            data.fronts[self.view],
            data.views[self.view][rows],
            self.projection.axes(data, rows),
        )
        shrink = np.minimum(room(axes, features), 1)
        projection = Projection.of(axes.matrix * shrink, axes.origin)
        ridge = np.maximum(axes.ridge * shrink**2, MIN_RIDGE)
        neurons, rule = search.fit_neurons(projection(features), data.labels[rows], ridge, self.layout)
        layout = self._memory_layout(data.names, projection.dims, neurons.used)
        neurons = neurons.select(np.arange(neurons.used), layout.slots, layout.own_covariances)

        effort = front.doubling() * data.traits.muscle * np.log2(EFFORT_STEP) @ projection.matrix
        # Overlapping windows say much the same thing, so a stream needs more of them to be convinced.
        streaming = front.streaming
        return projection, VebfHead(
            layout,
            ridge=np.round(rule.ridge * COST_ONE).astype(np.int64),
            variance_floor=round(rule.variance_floor * COST_ONE),
            own_prior=rule.own_prior,
            priors=rule.priors,
            young=128 if streaming else rule.young,
            patience=8 if streaming else rule.patience,
            keep=rule.keep,
            effort=np.clip(np.round(effort * POINT_ONE), -(2**14), 2**14 - 1).astype(np.int64),
            memory=layout.pack(neurons, data.names, list(range(len(data.names)))),
        )

    def _memory_layout(self, labels: tuple[str, ...], dims: int, neurons: int) -> MemoryLayout:
        spare = min(self.options.spare, MAX_CLASSES - len(labels))
        least = max(neurons, len(labels)) + spare
        # By default each class can gain a second neuron, for a variant that is taught later.
        slots = self.options.neurons or min(max(least, neurons + min(len(labels), 6)), MAX_SLOTS)
        if slots < least:
            raise DataError(
                f"{neurons} neurons and {spare} spare classes need {least} slots, and there are {slots}.",
                "Change --neurons, --per-class or --spare-classes.",
            )
        own = bool(self.layout.own_prior)
        return MemoryLayout(dims, slots, own, len(labels) + spare, _NAME_BYTES * max(spare, 1), labels)
