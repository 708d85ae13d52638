import numpy as np
import pytest
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KNeighborsClassifier

from edge_rbf import MRMRSelector
from edge_rbf.errors import DataError
from edge_rbf.methods.information import mutual_information, quantile_levels

RNG = np.random.default_rng(0)
Y = RNG.integers(4, size=2000)
STRONG, WEAK, NOISE = RNG.normal(size=(3, 2000)) + np.array([4 * (Y // 2), 2 * (Y % 2), 0 * Y])
#: A constant, noise, a strong feature, a monotone copy of it, and a weaker one that tells something else.
X = np.column_stack([np.ones(2000), NOISE, STRONG, np.exp(STRONG / 9), WEAK])


def test_mutual_information_equals_scikit_learns():
    levels = quantile_levels(X.T)
    for other in (Y, levels[2]):
        expected = [mutual_info_score(series, other) for series in levels]
        np.testing.assert_allclose(mutual_information(levels, other), expected, atol=1e-12)


def test_rare_values_keep_their_own_level():
    rare = np.arange(100) == 0
    assert [len(set(series)) for series in quantile_levels(np.array([rare, ~rare], dtype=float))] == [2, 2]


def test_mrmr_passes_over_a_copy_that_accuracy_keeps():
    mrmr, accuracy = MRMRSelector(2).fit(X, Y), MRMRSelector(2, method="accuracy").fit(X, Y)
    assert mrmr.selected_.tolist() == [2, 4]
    assert set(accuracy.selected_) == {2, 3}
    np.testing.assert_array_equal(mrmr.transform(X), X[:, [2, 4]])
    np.testing.assert_allclose(accuracy.relevance_, [0.25, 0.25, 0.49, 0.49, 0.42], atol=0.03)


def test_scores_are_relevance_less_mean_redundancy():
    model, levels = MRMRSelector(4).fit(X, Y), quantile_levels(X.T)
    *earlier, last = levels[model.selected_]
    expected = mutual_info_score(last, Y) - np.mean([mutual_info_score(last, other) for other in earlier])
    assert model.scores_[-1] == pytest.approx(expected)


@pytest.mark.parametrize("method", ["mrmr", "accuracy"])
@pytest.mark.parametrize("k", ["all", 99])
def test_a_constant_column_comes_last(method, k):
    assert MRMRSelector(k, method=method).fit(X, Y).selected_.tolist()[4:] == [0]


def test_grouped_columns_stay_together():
    channels = np.hstack([X, X + np.random.default_rng(1).normal(0, 0.01, X.shape)])
    names = ["flat", "noise", "strong", "strong", "weak"] * 2
    model = MRMRSelector(2, feature_groups=names).fit(channels, Y)
    assert model.selected_.tolist() == ["strong", "weak"]
    assert model.get_support(indices=True).tolist() == [2, 3, 4, 7, 8, 9]


def test_row_groups_expose_a_feature_that_only_names_the_recording():
    recording = np.arange(2000) % 40
    rows = np.column_stack([recording, NOISE + 2 * (recording % 2)])
    selector = MRMRSelector(1, method="accuracy", estimator=KNeighborsClassifier(1))
    assert selector.fit(rows, recording % 2).selected_.tolist() == [0]
    assert selector.fit(rows, recording % 2, groups=recording).selected_.tolist() == [1]


def test_a_measured_target():
    assert set(MRMRSelector(2).fit(X, STRONG + WEAK).selected_) == {2, 4}


def test_one_sample_a_class():
    assert MRMRSelector(1).fit([[5, 0], [5, 1]], ["a", "b"]).selected_.tolist() == [1]
    with pytest.raises(DataError, match="two samples a class"):
        MRMRSelector(method="accuracy").fit([[5, 0], [5, 1]], ["a", "b"])
