"""The classifiers that only predict: true to their estimators, safe far from the data, and no larger than needed."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split

import edge_rbf
from benchmarks.datasets import arrays, trials
from edge_rbf import Recording
from edge_rbf.errors import DataError, ModelError
from edge_rbf.export.c_tables import tables
from edge_rbf.model.frozen_heads import EllipsoidHead, Gaussians, NetworkHead
from edge_rbf.model.projection import POINT_ONE, Projection
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer
from firmware_export.header import render_header
from tests import models
from tests.c_runtime import CModel
from tests.link_cases import on_host
from tests.needs import needs_data, needs_tools
from tests.test_conformance import assert_same

METHODS = ("vebf-paper", "rbf", "svm")
every_method = pytest.mark.parametrize("classifier", METHODS)


def table(rows, labels):
    return Recording(rows, frame_labels=np.asarray(labels).astype(str))


def fitted(classifier):
    """A trainer, its recipe, and the projection and head on the first 400 of 1,400 rows."""
    rows, labels = make_classification(1400, 8, n_informative=5, n_redundant=0, n_classes=4, random_state=0)
    trainer = Trainer.of(table(rows, labels), TrainOptions("table", classifier=classifier))
    projection, head = trainer.recipe([]).fit(trainer.data, np.arange(400))
    points = projection(trainer.data.feature_sets[0])
    return trainer.data, head, points, trainer.data.answers(head, points)


def test_the_ellipsoids_are_the_published_estimators():
    data, head, points, answers = fitted("vebf-paper")
    order = np.random.default_rng(0).permutation(400)
    net = edge_rbf.PaperVEBFClassifier().fit(points[order], data.labels[order])
    np.testing.assert_allclose(head.centres / POINT_ONE, net.centres_, atol=1 / POINT_ONE)
    assert np.mean(answers == net.predict(points)) > 0.995


def test_the_network_is_the_rbf_estimators():
    data, head, points, answers = fitted("rbf")
    # Given the same centres, since k-means need not find them twice.
    centres = head.hidden.centres / POINT_ONE
    net = edge_rbf.RBFClassifier(centres=centres, metric="euclidean", variance=head.hidden.variance)
    net.fit(points[:400], data.labels[:400])
    assert len(centres) == len(edge_rbf.RBFClassifier().fit(points[:400], data.labels[:400]).centres_)
    assert np.mean(answers == net.predict(points)) > 0.99


def test_the_svm_is_eigenodours():
    data, head, _, answers = fitted("svm")
    net = edge_rbf.EigenOdours().fit(data.feature_sets[0][:400], data.labels[:400])
    assert head.dims == 3
    assert np.mean(answers == net.predict(data.feature_sets[0])) > 0.99


@needs_data
@every_method
@pytest.mark.parametrize("name", ["segment", "spambase", "myo"])
def test_integers_lose_nothing_on_real_data(name, classifier):
    if name == "myo":
        known, new = (trials("emg_myo", subject=3, session=session) for session in (0, 1))
    else:
        data = arrays(f"tables/{name}")
        halves = train_test_split(np.arange(len(data["y"])), train_size=800, random_state=0)
        known, new = (table(data["x"][rows], data["y"][rows]) for rows in halves)
    model = edge_rbf.train(known, "emg" if name == "myo" else "table", classifier=classifier)
    exact, whole = (edge_rbf.evaluate(model, new, on).accuracy for on in ("float", "int"))
    assert exact > 0.75 and abs(whole - exact) <= 0.003


@pytest.mark.parametrize("classifier", ["vebf-paper", "rbf"])
@pytest.mark.parametrize("on", ["float", "int", "onnx"])
def test_a_point_far_from_every_centre_is_unknown(classifier, on):
    model = edge_rbf.train(models.recordings("rings"), "table", classifier=classifier)
    far = Recording(np.array([[30.0, 0, 0], [-1e6, 1e6, 0], [1e30, 1e30, -1e30]]))
    decisions = edge_rbf.predict(model, far, on)
    assert decisions.unknown.all() and np.isfinite([decisions.novelty, decisions.confidence]).all()


def extreme_heads():
    """The largest numbers that a model file may hold, with the signs that make each sum largest."""
    labels, units, top = ("a", "b"), np.arange(2), np.array([32767, -32767])
    bias, corner = np.array([2**30 - 1, 1 - 2**30]), np.full((1, 32), 2**14 - 1)
    yield NetworkHead(labels, units, None, np.tile(top, (32, 1)), 0, bias)
    for gain in (3, 2**30):
        hidden = Gaussians(corner.repeat(1024, axis=0), gain)
        yield NetworkHead(labels, units, hidden, np.tile(top, (1024, 1)), 0, bias)
    yield EllipsoidHead(
        labels, units, np.vstack([corner, -corner]), np.full((64, 32), 4095), np.array([1, 14])
    )


@needs_tools("gcc")
@pytest.mark.parametrize("head", list(extreme_heads()), ids=["svm", "wide", "narrow", "ellipsoids"])
def test_no_valid_head_overflows(head):
    rows = np.random.default_rng(0).normal(size=(40, 32))
    model = edge_rbf.train(table(rows, np.arange(40) % 2), "table", classifier="svm")
    model = replace(model, head=head, projection=Projection(np.eye(32, dtype=int), np.zeros(32, int), 0))
    frames = np.vstack([rows, np.outer([1e9, -1e9, 60, -60], np.ones(32))])
    assert_same(CModel(model).raw(frames), on_host(model, frames))


@needs_tools("gcc")
@pytest.mark.parametrize(
    ("name", "used"),
    [("emg", "whiten"), ("emg-paper", "fixed_axis"), ("rings-rbf", "REACH"), ("enose-svm", None)],
)
def test_a_model_holds_no_other_classifiers_code(name, used):
    header = render_header(tables(models.model(name))).encode()
    code = subprocess.run(
        ["gcc", "-E", "-dD", "-P", "-"], input=header, capture_output=True, check=True
    ).stdout
    marks = ("whiten", "fixed_axis", "REACH")
    assert [mark for mark in marks if f"erbf_{mark}".lower().encode() in code.lower()] == [used] * bool(used)
    assert (b"erbf_learn(" in code) == (b"erbf_memory_t;" in code) == (name == "emg")


@every_method
@pytest.mark.parametrize("forward", [False, True])
def test_one_sample_a_class_and_constant_columns(classifier, forward):
    rows = np.array([[0.0, 5, 1], [1, 5, 0], [2, 5, 2]])
    model = edge_rbf.train(table(rows, list("abc")), "table", classifier=classifier, forward=forward)
    for on in ("float", "int"):
        assert edge_rbf.predict(model, Recording(rows), on).label.tolist() == list("abc")


@every_method
def test_a_flag_and_a_repeated_column_leave_the_others_their_resolution(classifier):
    """One column never varies within a class, so its axis is very long. Another is a sum of two more."""
    labels = np.arange(3000) % 3
    a, b = np.random.default_rng(0).normal(size=(2, 3000)) + (labels == 1)
    rows = table(np.c_[a, b, a + b, labels == 2].astype(np.float32), labels)
    model = edge_rbf.train(rows, "table", classifier=classifier)
    exact, whole = (edge_rbf.predict(model, rows, on) for on in ("float", "int"))
    assert np.mean(exact.nearest == exact.truth) > 0.75
    assert np.mean(exact.nearest == whole.nearest) > 0.995


@every_method
def test_a_class_may_be_missing_from_a_fold(classifier):
    rows, labels = np.random.default_rng(0).normal(size=(60, 2)), np.repeat([0, 1, 2], 20)
    days = replace(table(rows + 9 * labels[:, None], labels), columns={"day": labels.astype(str)})
    model = edge_rbf.train(days, "table", classifier=classifier, group="day", forward=True)
    assert edge_rbf.evaluate(model, days, "int").accuracy == 1


@every_method
def test_it_says_that_it_cannot_learn(classifier):
    recordings = models.recordings("enose")
    model = edge_rbf.train(recordings, "enose", classifier=classifier)
    for attempt in (
        lambda: model.teach(recordings),
        lambda: model.forget("tea"),
        lambda: edge_rbf.teach(model, recordings, "emulated:native"),
    ):
        with pytest.raises(ModelError, match=rf"\({classifier}\) cannot learn.*--classifier vebf"):
            attempt()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classifier": "svm", "reject": 0.01}, "SVM cannot reject"),
        ({"classifier": "svm", "neurons": 9}, "--neurons does not apply"),
        ({"classifier": "rbf", "shape": "own"}, "--shape does not apply"),
        ({"classifier": "rbf", "spare_classes": 3}, "--spare-classes does not apply"),
        ({"classifier": "vebf-paper", "per_class": 2}, "--per-class does not apply"),
        ({"classifier": "vebf", "target": "ch1"}, "--target does not apply.*use rbf"),
        ({"select_by": "accuracy"}, "needs --select"),
        ({"select": 6}, "more than the 5"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(options, message):
    with pytest.raises(DataError, match=message):
        edge_rbf.train(models.recordings("table"), "table", **options)
