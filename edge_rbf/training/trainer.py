"""Training: choose the settings, fit, and calibrate on what was held out."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.frontend.measures import MEASURES
from edge_rbf.frontend.sensors import SENSORS
from edge_rbf.methods.cross_validation import Folds, HeldOut, fit_temperature
from edge_rbf.model.head import Head
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings, listed
from edge_rbf.model.target import with_target
from edge_rbf.training import band, calibration
from edge_rbf.training.amounts import with_amounts
from edge_rbf.training.cues import without_transitions
from edge_rbf.training.dataset import Dataset, make_dataset
from edge_rbf.training.feature_selection import best_features, feature_names, narrowed
from edge_rbf.training.folds import Split, by_stretch, split
from edge_rbf.training.for_lessons import ready_for_lessons
from edge_rbf.training.frozen_recipes import RECIPES, Recipe
from edge_rbf.training.options import TrainOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trainer:
    """Recordings that are ready to be trained on."""

    data: Dataset
    split: Split
    options: TrainOptions

    @classmethod
    def of(cls, recordings: Recordings, options: TrainOptions) -> "Trainer":
        if options.select and not options.features and SENSORS[options.sensor].hums:
            options = replace(options, features=tuple(MEASURES))
        if name := options.amount:
            given = listed(recordings)
            # Recordings of clean air need none.
            needed = not any(name in with_target(r, name, options.sensor).columns for r in given)
            recordings = [with_target(r, name, options.sensor, needed, keep_labels=True) for r in given]
        data = make_dataset(recordings, options, options.rate, options.keep_environment, options.target)
        if len(data.names) < 2 and not data.target and options.select:
            raise DataError(
                "--select ranks features by how they tell classes apart, so it needs two or more."
            )
        if len(data.names) < 2 and not data.target and not data.traits.one_class:
            raise DataError(
                f"Every recording has the label {data.names[0]!r}, and a classifier needs two classes or more.",
                "Put each class in a folder of its own, or add a label column.",
            )
        if not np.ptp(data.feature_sets[0], axis=0).any():
            raise DataError("Every window looks exactly the same.", "Check that the sensor was connected.")
        band.require_suitable(data, options)
        data = without_transitions(data)
        return cls(data, split(data, options.group, options.forward), options)

    @cached_property
    def selected(self) -> tuple[str, ...]:
        """The features that `select` keeps for the model, best first."""
        names, rows = feature_names(self.data), np.arange(len(self.data.labels))
        count, method = self.options.select, self.options.select_by
        return tuple(names[i] for i in best_features(self.data, rows, count, method)) if count else ()

    def narrowed(self, rows: Ints) -> "Trainer":
        """With only the features that `select` keeps when it sees these rows."""
        if not self.options.select:
            return self
        best = best_features(self.data, rows, self.options.select, self.options.select_by)
        return Trainer(narrowed(self.data, best), self.split, replace(self.options, select=None))

    def recipe(self, folds: Folds) -> Recipe:
        return RECIPES[self.options.classifier].choose(self.data, folds, self.options)

    @cached_property
    def chosen(self) -> Recipe:
        """The recipe that all the folds choose."""
        return self.recipe(self.split.folds)

    def held_out(self, recipe: Recipe, train: Ints, test: Ints) -> tuple[Head, Floats]:
        """The classifier fitted on one side of a fold, and the other side's points."""
        projection, head = recipe.fit(self.data, train)
        return head, projection(self.data.feature_sets[recipe.settings.feature_set][test])

    def _tested(self, folds: Folds) -> list[tuple[Floats, HeldOut, int]]:
        """For each fold: the novelties and the costs of what it holds out, and how much it trained on."""
        labels, found = self.data.labels, []
        for train, test in folds:
            known = test[np.isin(labels[test], labels[train])]
            head, points = self.held_out(self.chosen, train, known)
            costs = head.costs(points)
            found.append(
                (
                    head.novelty(points, costs.argmin(axis=1)),
                    (costs, head.unit_labels, labels[known]),
                    len(train),
                )
            )
        return found

    def model(self, calibrate: bool = True) -> Model:
        """Without calibration it takes one fit, and is good only for judging its size."""
        if self.options.select:
            return self.narrowed(np.arange(len(self.data.labels))).model(calibrate)
        data, recipe = self.data, self.chosen
        projection, head = recipe.fit(data, np.arange(len(data.labels)))
        # Grouping says what to estimate. What is unknown must not depend on it.
        stretches = by_stretch(data)
        tested = self._tested(stretches.folds if calibrate else [])
        # With one sample a class, the spread was only a guess.
        novelties = np.concatenate(
            [[], *(novelty for novelty, _, trained in tested if trained > len(data.names))]
        )
        pairs = zip(stretches.folds, self.split.folds, strict=False)
        if calibrate and not (stretches.folds and all(np.array_equal(a[1], b[1]) for a, b in pairs)):
            tested = self._tested(self.split.folds)
        reject = 0 if self.options.classifier == "svm" else self.options.reject
        model = Model(
            data.sensor,
            data.channels,
            data.rate,
            data.fronts[recipe.settings.feature_set],
            projection,
            head,
            threshold=calibration.threshold(novelties, head.dims, reject, stretches.within_recordings),
            sharpness=Model.sharpness_at(fit_temperature([costs for _, costs, _ in tested], len(data.names))),
            strength=None if data.target else calibration.strength(data, recipe.settings.feature_set),
            value_decimals=data.target.decimals if data.target else None,
        )
        if name := self.options.amount:
            model = with_amounts(model, data, data.feature_sets[recipe.settings.feature_set], name, novelties)
        if calibrate and self.options.dims not in (None, head.dims):
            limit = "features" if head.dims == model.front.size else "classes and samples"
            log.warning(
                "These %s allow only %d axes, so --dims %d gives that many.",
                limit,
                head.dims,
                self.options.dims,
            )
        features = data.feature_sets[recipe.settings.feature_set]
        return band.with_band(
            ready_for_lessons(model, data, features, novelties), features, data.labels, self.options
        )
