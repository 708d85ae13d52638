import pickle

import numpy as np
import pytest
import spdal
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, load_wine, make_blobs, make_classification, make_moons
from sklearn.preprocessing import scale
from sklearn.utils import shuffle

from edge_rbf import PaperVEBFClassifier
from edge_rbf.errors import DataError
from edge_rbf.methods.paper_rule import add_outer

SETS = {
    "iris": load_iris(return_X_y=True),
    "wine": (scale(load_wine().data), load_wine().target),
    "moons": make_moons(600, noise=0.2, random_state=0),
    "16 features": make_classification(700, 16, n_informative=16, n_redundant=0, n_classes=7, random_state=0),
}


def assert_same_neurons(one, other):
    np.testing.assert_array_equal(one.classes_[one.neuron_classes_], other.classes_[other.neuron_classes_])
    np.testing.assert_allclose(one.centres_, other.centres_)
    np.testing.assert_allclose(one.widths_, other.widths_)


@pytest.mark.parametrize(("delta", "theta"), [(1, 0), (0.5, 0), (0.3, 1.5), (0.3, -0.5)])
@pytest.mark.parametrize("name", SETS)
def test_neurons_and_labels_equal_spdals(name, delta, theta):
    X, y = shuffle(*SETS[name], random_state=0)
    train = slice(len(X) * 3 // 4)
    ours, oracle = PaperVEBFClassifier(delta, theta).fit(X[train], y[train]), spdal.VEBF(theta, delta)
    oracle.fit(X[train], y[train])
    theirs = {key: [neuron[key] for neuron in oracle.neuron_list] for key in oracle.neuron_list[0]}
    assert ours.neuron_classes_.tolist() == theirs["y"]
    assert ours.counts_.tolist() == theirs["n"]
    np.testing.assert_allclose(ours.centres_, theirs["center"], atol=1e-10)
    covariances = np.einsum("nai,na,naj->nij", ours.axes_, ours.variances_, ours.axes_)
    np.testing.assert_allclose(covariances, theirs["cov"], atol=1e-10)
    np.testing.assert_allclose(ours.widths_, theirs["width"], atol=3e-5)  # spdal's floor is 2.5e-5.
    assert (ours.predict(X) == oracle.predict(X)).mean() >= 0.99


@given(st.integers(1, 12), st.sampled_from(["normal", "lattice", "graded", "flat"]), st.integers(0, 10**6))
def test_rank_one_updates_equal_a_full_eigensolver(d, kind, seed):
    rng = np.random.default_rng(seed)
    vectors = {
        "normal": rng.normal(size=(60, d)),
        "lattice": np.eye(d)[rng.integers(d, size=60)] + np.eye(d)[rng.integers(d, size=60)],
        "graded": rng.normal(size=(60, d)) * 10.0 ** rng.integers(-9, 9, d),
        "flat": rng.normal(size=(60, 2)) @ rng.normal(size=(2, d)),
    }[kind]
    variances, axes = np.zeros(d), np.eye(d)
    for vector in vectors:
        add_outer(variances, axes, vector, 0.5)
    expected = 0.5 * vectors.T @ vectors
    tolerance = 1e-11 * expected.max()
    np.testing.assert_allclose(variances, np.linalg.eigvalsh(expected)[::-1], atol=tolerance)
    np.testing.assert_allclose(axes.T * variances @ axes, expected, atol=tolerance)
    np.testing.assert_allclose(axes @ axes.T, np.eye(d), atol=1e-11)


def test_a_worked_example():
    # 0 and 1 make a neuron at 0.5; 2 moves it to 1 and widens it by that 0.5; 9 is not covered.
    model = PaperVEBFClassifier(first_width=2).fit([[0], [1], [2], [9]], ["a"] * 4)
    assert (model.centres_.tolist(), model.widths_.tolist()) == ([[1], [9]], [[2.5], [2]])
    np.testing.assert_allclose(model.psi([[6]]), [[3, 1.25]])


def test_single_rows_and_late_labels_equal_one_fit():
    X, codes = SETS["iris"]
    y = np.array(["m", "zebra", "ant"])[codes]
    stream = PaperVEBFClassifier(first_width=0.5)
    for i in range(len(X)):
        stream.partial_fit(X[i : i + 1], y[i : i + 1])
        if i % 40 == 0:
            stream = pickle.loads(pickle.dumps(stream))
    assert stream.classes_.tolist() == ["ant", "m", "zebra"]
    assert_same_neurons(stream, PaperVEBFClassifier(first_width=0.5).fit(X, y))


def test_a_stream_of_single_rows_finds_its_first_width():
    X, y = shuffle(*SETS["iris"], random_state=0)
    stream, row = PaperVEBFClassifier(), np.empty((1, 4))
    for row[0], label in zip(X, y, strict=True):  # One buffer, reused, as a reader of a sensor would.
        stream.partial_fit(row, [label])
    assert_same_neurons(stream, PaperVEBFClassifier().fit(X[:32], y[:32]).partial_fit(X[32:], y[32:]))


def test_a_declared_class_is_never_predicted_before_it_is_seen():
    model = PaperVEBFClassifier().partial_fit([[0.0], [1.0]], [1, 2], classes=[0, 1, 2])
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.predict([[-5], [5]]).tolist() == [1, 2]


@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_units_do_not_matter(factor):
    X, y = SETS["moons"]
    plain, scaled = PaperVEBFClassifier(0.3).fit(X, y), PaperVEBFClassifier(0.3).fit(X * factor, y)
    np.testing.assert_array_equal(scaled.predict(X * factor), plain.predict(X))


def test_constant_and_repeated_columns():
    X, y = make_blobs(300, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    X = np.column_stack([X, X[:, 0], np.full(300, 1e6 + 0.1)])
    model = PaperVEBFClassifier(0.2).fit(X[:200], y[:200])
    assert np.isfinite(model.psi(X)).all()
    assert model.score(X[200:], y[200:]) > 0.95


def test_one_sample_a_class_and_identical_rows():
    assert PaperVEBFClassifier().fit(np.eye(3), [4, 5, 6]).predict(np.eye(3)).tolist() == [4, 5, 6]
    assert PaperVEBFClassifier().fit(np.ones((50, 2)), [0] * 50).counts_.tolist() == [50]


def test_too_many_features_are_refused():
    with pytest.raises(DataError, match="1,024 at most"):
        PaperVEBFClassifier().fit(np.zeros((2, 1025)), [0, 1])
