"""VEBFClassifier as a scikit-learn estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import uniform_filter1d
from scipy.stats import multivariate_normal
from sklearn.datasets import make_blobs, make_circles
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils.estimator_checks import estimator_checks_generator

from edge_rbf import Recording, VEBFClassifier, train
from edge_rbf.methods.cross_validation import in_chains
from edge_rbf.methods.discriminant import covariances


def blobs(seed=0, rows=600, columns=6, classes=4):
    return make_blobs(rows, columns, centers=classes, cluster_std=1.5, random_state=seed)


@pytest.mark.parametrize(
    "check",
    [
        check
        for _, check in estimator_checks_generator(VEBFClassifier())
        if check.func.__name__ != "check_array_api_input"  # It only skips itself.
    ],
    ids=lambda check: check.func.__name__,
)
def test_estimator_checks(check):
    check(VEBFClassifier())


def test_one_shared_neuron_a_class_is_lda():
    x, y = make_blobs(4000, 5, centers=3, cluster_std=6, random_state=1)
    x = x @ np.random.default_rng(0).normal(size=(5, 5))
    ours = VEBFClassifier(shape="shared", max_neurons=3).fit(x, y)
    assert np.mean(ours.predict(x) == LinearDiscriminantAnalysis().fit(x, y).predict(x)) > 0.96


def test_fit_finds_curved_classes():
    x, y = make_circles(1200, noise=0.05, factor=0.6, random_state=0)
    assert VEBFClassifier().fit(x[:800], y[:800]).score(x[800:], y[800:]) > 0.97


@pytest.mark.parametrize("learn", ["fit", "partial_fit"])
def test_units_and_constant_columns_do_not_matter(learn):
    x, y = blobs()
    odd = np.column_stack([x * [1e-4, 1e5, 0.1, 1, 1, 1] + [0.002, 0, 1e6, 0, 0, 0], np.full(len(x), 7.0)])
    assert getattr(VEBFClassifier(), learn)(odd[:400], y[:400]).score(odd[400:], y[400:]) > 0.97


@given(st.lists(st.integers(1, 199), max_size=6, unique=True), st.integers(0, 9))
def test_batches_of_any_size_learn_the_same(cuts, seed):
    x, y = blobs(seed, rows=200)
    pieces = VEBFClassifier(max_neurons=12)
    for rows in np.split(np.arange(200), sorted(cuts)):
        pieces.partial_fit(x[rows], y[rows])
    whole = VEBFClassifier(max_neurons=12).partial_fit(x, y)
    np.testing.assert_allclose(pieces.novelty(x), whole.novelty(x), rtol=1e-6)


def test_one_row_is_enough_and_a_late_label_may_sort_first():
    model = VEBFClassifier().partial_fit([[0.0, 1.0]], ["m"])
    assert model.predict([[5.0, 5.0]]).tolist() == ["m"]
    model.partial_fit([[10.0, 1.0]], ["z"]).partial_fit([[0.0, 9.0]], ["a long one"])
    assert model.classes_.tolist() == ["a long one", "m", "z"]
    assert model.predict([[0, 1], [10, 1], [0, 9]]).tolist() == ["m", "z", "a long one"]


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_a_flood_of_one_class_loses_no_other(start):
    x, y = blobs(rows=3000, classes=3)
    early = np.flatnonzero(y < 2)[:100]
    model = getattr(VEBFClassifier(max_neurons=4), start)(x[early], y[early]).partial_fit(
        x[y == 2], y[y == 2]
    )
    assert model.n_neurons_ <= 4
    assert all(np.mean(model.predict(x[y == label]) == label) > 0.97 for label in range(3))


def test_a_stream_grows_a_neuron_for_a_second_cluster():
    x, y = blobs(classes=2, columns=3)
    model = VEBFClassifier(shape="shared").partial_fit(x, y)
    before, score = model.n_neurons_, model.score(x, y)
    model.partial_fit(x[y == 0] + 100, y[y == 0])
    assert model.n_neurons_ > before
    assert model.score(x, y) > score - 0.01
    assert set(model.predict(x + 100)) == {0}


def test_a_very_far_point_is_strange_and_has_probabilities():
    x, y = blobs()
    model = pickle.loads(pickle.dumps(VEBFClassifier(shape="own").fit(x, y)))
    far = np.full((1, 6), 1e30)
    np.testing.assert_allclose(model.predict_proba(far).sum(), 1)
    assert model.novelty(far)[0] > 1e3 * model.novelty(x).max()


def test_more_columns_than_rows():
    x, y = make_blobs(90, 3000, centers=3, cluster_std=20, random_state=0)
    assert VEBFClassifier().fit(x[:60], y[:60]).score(x[60:], y[60:]) > 0.95


def test_probabilities_are_calibrated_and_agree_with_predict_however_many_neurons_a_class_has():
    x, y = make_circles(3000, noise=0.2, factor=0.5, random_state=0)
    x = np.column_stack([x[:, 0] + 4 * np.random.default_rng(0).integers(3, size=len(x)), x[:, 1]])
    model = VEBFClassifier().fit(x[:1500], y[:1500])
    chances = model.predict_proba(x[1500:])
    assert model.n_neurons_ > 4
    np.testing.assert_array_equal(chances.argmax(axis=1), model.predict(x[1500:]))
    assert chances.max(axis=1).mean() == pytest.approx(model.score(x[1500:], y[1500:]), abs=0.04)


@pytest.mark.parametrize("curved", [False, True])
def test_train_and_fit_choose_alike(curved):
    circles = make_circles(600, noise=0.12, factor=0.5, random_state=0)
    x, y = circles if curved else make_blobs(600, 3, centers=3, cluster_std=4, random_state=1)
    table = Recording(x, frame_labels=y)
    model, estimator = train(table, "table"), VEBFClassifier().fit(x, y)
    assert bool(model.head.own_prior) == bool(estimator._rule.own_prior) == curved
    if not curved:  # There is then only one such model, whatever the folds.
        assert np.abs(model.predict(table).confidence - estimator.predict_proba(x).max(axis=1)).mean() < 0.03


@pytest.mark.parametrize("apart", [3, 1e9])
def test_own_costs_are_those_of_gaussians_however_far_the_classes_lie(apart):
    random = np.random.default_rng(0)
    y = np.arange(900) % 3
    x = random.normal(size=(900, 7)) * (1 + y[:, None]) + apart * (y[:, None] == 2)
    fitted = VEBFClassifier(shape="own").fit(x, y)
    points, discriminant = fitted._points(x), fitted._refreshed()[0]
    shapes, centres = covariances(fitted._neurons, fitted._rule)[1:], fitted._neurons.centres
    logs = [
        multivariate_normal(centre, shape).logpdf(points)
        for centre, shape in zip(centres, shapes, strict=False)
    ]
    weights = np.log(fitted._neurons.counts[: len(logs)]) * fitted._rule.priors
    expected = -2 * (np.transpose(logs) + weights) - points.shape[1] * np.log(2 * np.pi)
    np.testing.assert_allclose(discriminant.costs(points), expected, rtol=1e-4, atol=1e-4)
    np.testing.assert_array_equal(fitted.predict(x), discriminant.labels[expected.argmin(axis=1)])


def test_every_kind_of_input_gets_the_same_answers_and_the_same_checks():
    x, y = make_blobs(1500, n_features=5, cluster_std=4, random_state=0)
    x, frame = np.round(x), pd.DataFrame(np.round(x), columns=list("abcde"))
    fitted, named = VEBFClassifier().fit(x, y), VEBFClassifier().fit(frame, y)
    for rows in (np.float32(x), np.int16(x), np.asfortranarray(x), x.tolist()):
        np.testing.assert_array_equal(fitted.predict(rows), named.predict(frame))
    with pytest.raises(ValueError, match="same order"):
        named.predict(frame[list("bacde")])
    with pytest.raises(ValueError, match="NaN"):
        fitted.predict(np.full((1, 5), np.nan, np.float32))


@pytest.mark.parametrize("shape", ["shared", "own"])
@pytest.mark.parametrize("how", ["fit", "partial_fit"])
@pytest.mark.parametrize("unit", [1, 1e-45, 1e45])
def test_quick_answers_are_the_exact_ones_in_any_units(shape, how, unit):
    x, y = make_blobs(1003, n_features=5, cluster_std=4, random_state=0)
    x = unit * np.column_stack([x[:, :3] + 1e6, np.exp(x[:, 3:] / 2)])
    fitted = getattr(VEBFClassifier(shape=shape), how)(x, y)
    discriminant = fitted._refreshed()[0]
    assert fitted._knees.any() == (how == "fit")
    exact = discriminant.labels[discriminant.costs(fitted._points(x)).argmin(axis=1)]
    np.testing.assert_array_equal(fitted.predict(x), exact)


@pytest.mark.parametrize(
    "bad", [[[1, 2], [3]], [[1, 2], [3, 4, 5]], [[1, None]], [[1, "a"]], [[1, 2], 3], [[]], [[1j, 2]]]
)
def test_a_bad_list_is_refused(bad):
    with pytest.raises((ValueError, TypeError)):
        VEBFClassifier().partial_fit([[0, 0], [1, 1]], [0, 1]).predict(bad)


def test_overlapping_windows_are_known_in_any_order():
    random = np.random.default_rng(0)
    noise = random.normal(size=(1200, 16))
    assert in_chains(random.permutation(uniform_filter1d(noise, 5, axis=0)))
    assert not any(map(in_chains, (noise, noise[:, :6], noise[:, :2], noise[:, :6] > 0)))


def test_overlapping_windows_do_not_buy_neurons_that_only_memorize(monkeypatch):
    y = np.repeat([0, 1], 1000)
    x = uniform_filter1d(np.random.default_rng(0).normal(size=(2000, 6)), 25, axis=0) + 0.1 * y[:, None]
    order = np.random.default_rng(0).permutation(2000)
    assert VEBFClassifier().fit(x[order], y[order]).n_neurons_ <= 4
    monkeypatch.setattr("edge_rbf.estimators.vebf._NEURON_PRICE", 0)
    assert VEBFClassifier().fit(x, y).n_neurons_ <= 4 < VEBFClassifier().fit(x[order], y[order]).n_neurons_
