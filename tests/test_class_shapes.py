"""The shape that each gesture had in training: what it gains, when there is none, and what lessons do with it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis

import edge_rbf
from edge_rbf.errors import ModelError
from edge_rbf.export import integer
from edge_rbf.methods.class_shapes import fit_shapes
from edge_rbf.model.summary import summary
from tests import models
from tests.c_runtime import CModel
from tests.needs import needs_tools


def test_with_many_holds_a_shape_nears_the_mahalanobis_distance_of_its_own_class():
    random, truths = np.random.default_rng(0), np.array([[[1, 0.6], [0.6, 1]], [[1, -0.6], [-0.6, 1]]])
    residuals = np.vstack([random.multivariate_normal([0, 0], truth, 20_000) for truth in truths])
    many, two = fit_shapes(residuals, np.repeat([0, 1], 20_000), np.array([1000, 2]))
    expected = np.linalg.inv(0.85 * truths[0] + 0.15 * np.eye(2))
    for point in ([1, 1], [1, -1], [0, 2]):
        assert np.linalg.norm(many @ point) == pytest.approx(mahalanobis(point, [0, 0], expected), rel=0.02)
    np.testing.assert_allclose(two, np.eye(2))


def test_gestures_that_vary_in_ways_of_their_own_are_told_apart_better():
    def takes(seed):
        """One gesture varies on the first two channels from hold to hold, and the other on the last two."""
        random = np.random.default_rng(seed)
        for label, varies in [("a", [1, 1, 0, 0]), ("b", [0, 0, 1, 1])] * 12:
            octaves = np.array(varies) * random.normal() + 0.4 * (label == "a") * np.array([1, 1, 0, 0])
            yield edge_rbf.Recording(np.round(random.normal(0, 200, (600, 4)) * 2**octaves), label, 1000.0)

    shaped, shared = (edge_rbf.train(list(takes(0)), features="lf,sd", shape=s) for s in (None, "shared"))
    better, plain = (edge_rbf.evaluate(model, list(takes(1)), "int").accuracy for model in (shaped, shared))
    assert better > plain + 0.05


@pytest.mark.parametrize(
    ("options", "holds", "shaped"),
    [({}, 3, True), ({}, 2, False), ({"features": "lean"}, 3, False), ({"shape": "own"}, 3, False)],
)
def test_only_the_full_features_and_three_holds_give_shapes(options, holds, shaped):
    recordings = edge_rbf.simulate.emg(rate=1000, seconds=0.6, repetitions=holds, channels=4)
    assert summary(edge_rbf.train(recordings, **options))["trained_shapes"] == shaped


@needs_tools("gcc")
@pytest.mark.parametrize("learning", [True, False])
def test_a_class_keeps_its_shape_when_others_go_and_a_taught_one_has_none(learning):
    model, recordings = models.model("emg-1khz"), models.recordings("emg-1khz")
    first = model.labels[0]
    changed = model.forget(first).teach([r for r in recordings if r.label == first])
    features = integer.features(model, model.front.samples(recordings[5].frames))
    points = integer.points(model, features)
    costs = integer.integer_head(changed.head).costs(points)
    unshaped = integer.integer_head(replace(changed.head, shapes=None)).costs(points)
    taught = changed.head.unit_labels == changed.labels.index(first)
    np.testing.assert_array_equal(costs[:, taught], unshaped[:, taught])
    for neuron in np.flatnonzero(~taught):
        before = model.labels.index(changed.labels[changed.head.unit_labels[neuron]])
        np.testing.assert_array_equal(
            costs[:, neuron], integer.integer_head(model.head).costs(points)[:, before]
        )
    for recording in recordings[::5]:
        on_host = edge_rbf.predict(changed, recording, "int")
        in_c = CModel(changed, learning).raw(recording.frames)
        np.testing.assert_array_equal(in_c.confidence / 255, on_host.confidence)


@pytest.mark.parametrize("damage", [lambda s: s[1:], lambda s: s * 16, lambda s: s[:, ::-1]])
def test_damaged_shapes_are_refused(damage):
    head = models.model("emg-1khz").head
    with pytest.raises(ModelError, match="shapes"):
        replace(head, shapes=damage(head.shapes))
