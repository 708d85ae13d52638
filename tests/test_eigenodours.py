import tracemalloc

import numpy as np
import pytest
from scipy import linalg
from sklearn.covariance import ledoit_wolf
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from edge_rbf import EigenOdours, Recording, train
from edge_rbf.errors import DataError


def odours(samples, sensors, classes, strength=0.5):
    rng = np.random.default_rng(0)
    y = np.minimum(np.arange(samples) % (classes + 1), classes - 1)  # The last class is the largest.
    X = strength * rng.normal(size=(classes, sensors))[y] + rng.normal(size=(samples, sensors))
    return X * rng.uniform(1, 100, sensors) + 1000, y


@pytest.mark.parametrize(("samples", "sensors", "kept"), [(60, 500, 20), (60, 500, 56), (200, 10, 10)])
def test_axes_solve_scipys_generalized_eigenproblem(samples, sensors, kept):
    X, y = odours(samples, sensors, 4)
    scores = PCA(kept, svd_solver="full").fit_transform(scale(X))
    means = np.array([scores[y == label].mean(axis=0) for label in range(4)])[y]
    ratios, vectors = linalg.eigh(means.T @ means, (scores - means).T @ (scores - means))
    expected, ratios = scale(scores @ vectors[:, :-4:-1]), ratios[:-4:-1]
    model = EigenOdours(kept).fit(X, y)
    found = model.transform(X)
    np.testing.assert_allclose(found * np.sign(found[0] * expected[0]), expected, atol=1e-6)
    np.testing.assert_allclose(model.separation_, ratios / (1 + ratios))


@pytest.mark.parametrize("classes", [2, 5])
def test_the_fitted_values_are_the_whole_classifier(classes):
    X, y = odours(300, 8, classes)
    model = EigenOdours(8).fit(X, y)
    scores = (X - model.mean_) @ model.projection_ @ model.coef_.T + model.intercept_
    np.testing.assert_array_equal(scores.argmax(axis=1), model.predict(X))
    oracle = LinearSVC(multi_class="crammer_singer", max_iter=100_000, random_state=1).fit(
        model.transform(X), y
    )
    np.testing.assert_allclose(
        model.decision_function(X), oracle.decision_function(model.transform(X)), atol=0.05
    )


def test_16384_sensors_need_no_sensors_by_sensors_matrix():
    X, y = odours(300, 16_384, 10, strength=0.25)
    tracemalloc.start()
    model = EigenOdours().fit(X[:200], y[:200])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert model.score(X[200:], y[200:]) > 0.95


def test_components_stop_at_the_rank_of_the_scatter(caplog):
    assert EigenOdours(1000).fit(*odours(30, 100, 4)).n_components_ == 26
    assert "allow 26 principal axes, not 1000" in caplog.text


@pytest.mark.parametrize(("samples", "sensors"), [(40, 120), (50, 40)])
def test_default_axes_are_those_of_scikit_learns_shrunk_scatter(samples, sensors):
    X, y = odours(samples, sensors, 4)
    X = X / X.std(axis=0) + X[:, :1] / X[:, 0].std()  # Sensors share much of their noise.
    means = np.array([X[y == label].mean(axis=0) for label in range(4)])[y]
    within = ledoit_wolf(X - means, assume_centered=True)[0]
    expected = scale(X @ linalg.eigh(np.cov(means.T), within)[1][:, :-4:-1])
    found = EigenOdours(normalize=False).fit(X, y).transform(X)
    np.testing.assert_allclose(found * np.sign(found[0] * expected[0]), expected, atol=1e-6)


@pytest.mark.parametrize(("classifier", "dims", "kept"), [("svm", 12, 4), ("vebf", 30, 8), ("svm", 3, 3)])
def test_train_says_when_it_cannot_give_the_dims(classifier, dims, kept, caplog):
    X, y = odours(100, 8, 5, strength=2)
    model = train(Recording(X, frame_labels=y), sensor="table", classifier=classifier, dims=dims)
    assert model.head.dims == kept and (f"--dims {dims}" in caplog.text) == (dims != kept)


def test_singular_scatter_and_constant_columns():
    X, y = load_wine(return_X_y=True)
    padded = np.column_stack([X, X[:, :3], np.full(len(X), 0.1)])
    assert EigenOdours().fit(padded[::2], y[::2]).score(padded[1::2], y[1::2]) > 0.95
    assert EigenOdours().fit(y[:, None] == [0, 1, 2], y).score(y[:, None] == [0, 1, 2], y) == 1


def test_one_sample_a_class():
    X = np.random.default_rng(0).normal(size=(5, 40))
    assert EigenOdours().fit(X, list("abcde")).predict(X + 0.01).tolist() == list("abcde")


@pytest.mark.parametrize(
    ("X", "y", "message"), [(np.eye(2), [1, 1], "one class"), ([[1], [1]], [0, 1], "same")]
)
def test_nothing_to_tell_apart(X, y, message):
    with pytest.raises(DataError, match=message):
        EigenOdours().fit(X, y)
