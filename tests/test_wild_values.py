"""One wild value, or one broken channel, spoils no model, and is named."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris, make_blobs

import edge_rbf
from edge_rbf import Recording, evaluate, simulate, train
from edge_rbf.methods.outliers import wild_values
from tests import models


def spoiled(recordings, value, channels, row=7):
    frames = recordings[0].frames.copy()
    frames[row, channels] = value
    return [replace(recordings[0], frames=frames), *recordings[1:]]


@pytest.mark.parametrize(
    "name",
    ["emg", "emg-volts", "envelope", "table-whole", "enose", "enose-sliding", "emg-paper", "enose-svm"],
)
@pytest.mark.parametrize(("value", "channels"), [(2e9, 0), (-9999e4, slice(None))])
def test_a_spike_or_a_sentinel_row_is_named_and_costs_nothing(name, value, channels, caplog):
    known, later = models.recordings(name, seed=0), models.recordings(name)
    clean = evaluate(models.model(name), later)
    model = train(spoiled(known, value, channels), **models.MODELS[name][1])
    assert f"{known[0].source}, row 8 " in caplog.text
    assert evaluate(model, later).delivered >= clean.delivered - 0.02
    assert evaluate(model, later, "int").accuracy == pytest.approx(evaluate(model, later).accuracy, abs=0.005)
    assert model.front.sampling.raw == models.model(name).front.sampling.raw


def test_a_wild_target_is_left_out(caplog):
    (known,), later = models.surface(0), models.surface(1)
    heights = known.columns["height"].copy()
    heights[4] = "-9999"
    model = train(replace(known, columns={"height": heights}), "table", target="height")
    assert "surface, row 5 " in caplog.text
    assert evaluate(model, later, "int").errors.r2 > 0.9


@pytest.mark.parametrize("kind", ["VEBFClassifier", "RBFClassifier", "PaperVEBFClassifier", "EigenOdours"])
@pytest.mark.parametrize("row", [0, 1, 150])
@pytest.mark.parametrize("value", [-9999, 1e30])
def test_no_estimator_is_spoiled_in_a_batch_or_row_by_row(kind, row, value):
    x, y = make_blobs(900, 6, centers=4, cluster_std=3, random_state=0)
    bad, make = x[:300].copy(), getattr(edge_rbf, kind)
    bad[row] = value

    def streamed(rows):
        estimator = make()
        for part in np.split(np.arange(300), [1, 2, 3, 20, 40, 120]):
            estimator.partial_fit(rows[part], y[part])
        return estimator

    for learn in [lambda rows: make().fit(rows, y[:300]), streamed][: 1 + hasattr(make, "partial_fit")]:
        assert learn(bad).score(x[300:], y[300:]) >= learn(x[:300]).score(x[300:], y[300:]) - 0.02


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("row", [33, 40, 60])
def test_a_stream_learns_as_if_a_later_wild_row_had_never_come(seed, row, caplog):
    x, y = load_iris(return_X_y=True)
    order = np.random.default_rng(seed).permutation(150)[:75]
    spoilt = edge_rbf.VEBFClassifier().partial_fit(
        np.insert(x[order], row, -9999, axis=0), np.insert(y[order], row, 1)
    )
    assert f"X[{row}]" in caplog.text
    np.testing.assert_allclose(
        spoilt.novelty(x), edge_rbf.VEBFClassifier().partial_fit(x[order], y[order]).novelty(x)
    )


@pytest.mark.parametrize("fitted", [False, True])
def test_a_wild_cell_in_the_first_row_of_a_new_class_is_set_aside(fitted, caplog):
    x, y = load_iris(return_X_y=True)
    bad = x[100:].copy()
    bad[0, 2] = -9999
    estimator = edge_rbf.VEBFClassifier()
    (estimator.fit if fitted else estimator.partial_fit)(x[:100], y[:100])
    clean, spoilt = (deepcopy(estimator).partial_fit(rows, y[100:]) for rows in (x[100:], bad))
    assert "X[0]" in caplog.text and spoilt.n_neurons_ == clean.n_neurons_
    assert np.mean(spoilt.predict(x) == clean.predict(x)) >= 0.98


def test_a_regressor_leaves_out_a_row_that_is_wild_on_either_side():
    x = np.random.default_rng(0).uniform(-2, 2, (300, 2))
    y, bad_x, bad_y = np.sin(x).sum(axis=1), x.copy(), np.sin(x).sum(axis=1)
    bad_x[3, 1] = bad_y[9] = -9999
    assert edge_rbf.RBFRegressor().fit(bad_x, bad_y).score(x, y) > 0.99


@given(st.integers(0, 999), st.integers(1, 400))
def test_a_long_tail_or_a_far_class_is_not_wild(seed, count):
    random = np.random.default_rng(seed)
    rows = np.column_stack(
        [random.normal(size=count), random.exponential(size=count), random.random(count) < 0.02]
    )
    labels = (np.arange(count) % 100 == 99).astype(np.int64)
    assert not len(wild_values(rows + 1e6 * labels[:, None], labels).rows)


def test_a_row_of_zeros_is_a_sentinel_only_where_nothing_else_reads_so_low():
    rows = np.random.default_rng(0).uniform(5, 20, (100, 4))
    rows[6:18] = 0
    assert set(wild_values(rows, np.zeros(100, np.int64)).rows) == set(range(6, 18))
    assert not len(wild_values(np.where(rows, rows - 10, 0), np.zeros(100, np.int64)).rows)


def test_a_sensor_that_often_drops_out_in_a_class_is_left_for_the_classifier_to_do_without():
    rows, labels = np.random.default_rng(0).normal(100, 1, (63, 12)), np.arange(63) // 9
    rows[0, 3] = 0
    assert wild_values(rows, labels).rows.tolist() == [0]
    rows[:3, 3] = 0
    assert not len(wild_values(rows, labels).rows)


def with_channel(recordings, change, only=None):
    changed = [replace(r, frames=r.frames.copy()) for r in recordings]
    for recording in changed if only is None else [changed[only]]:
        recording.frames[:, 2] = change(recording.frames[:, 2])
    return changed


@pytest.mark.parametrize(
    ("sensor", "change", "only", "said"),
    [
        ("emg", lambda x: 0 * x, None, "Flat: ch3 never changed"),
        ("emg", lambda x: 0 * x, 5, "Flat: ch3 in simulated/fist/3"),
        ("emg", lambda x: np.clip(x, 2046, 2050), 5, "Clipped: ch3 in simulated/fist/3"),
        ("emg", lambda x: 1000 * x, None, "Wrongly scaled: ch3"),
        ("emg", lambda x: 1000 * x, 5, "ch3 in simulated/fist/3. Check the units. Left out simulated/fist/3"),
        ("enose", lambda x: 0 * x, 1, "Flat: ch3 in simulated/"),
        ("enose", lambda x: 0 * x + 2 * x.max(), 1, "Clipped: ch3"),
        ("enose", lambda x: x / 1000, 1, "Wrongly scaled, beside the rest of the class: ch3"),
    ],
)
def test_a_broken_channel_is_named(sensor, change, only, said, caplog):
    healthy = getattr(simulate, sensor)()
    train(healthy, sensor)
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    train(with_channel(healthy, change, only), sensor)
    assert said in caplog.text


def test_a_recording_with_no_name_is_named_by_its_place(caplog):
    rows = np.random.default_rng(0).normal(size=(2, 60, 2))
    rows[1, 30, 1] = 1e6
    train([Recording(rows[0], "a"), Recording(rows[1] + 5, "b")], "table")
    assert "recording 2, row 31 (ch2 is" in caplog.text


@pytest.mark.parametrize(
    "name",
    ["emg", "emg-volts", "hamedi-linear", "envelope", "table-whole", "enose", "emg-paper", "enose-svm"],
)
def test_a_channel_a_thousand_times_the_rest_costs_nothing(name):
    known, later = (with_channel(models.recordings(name, seed), lambda x: 1000 * x) for seed in (0, 1))
    model, clean = (
        train(known, **models.MODELS[name][1]),
        evaluate(models.model(name), models.recordings(name)),
    )
    exact, whole = evaluate(model, later), evaluate(model, later, "int")
    assert exact.accuracy >= clean.accuracy - 0.02
    assert whole.accuracy == pytest.approx(exact.accuracy, abs=0.005)
    assert whole.delivered == pytest.approx(exact.delivered, abs=0.02)


def test_counts_stay_samples_and_only_an_odd_channel_gets_a_gain_of_its_own():
    front = models.model("emg-uneven").front
    assert front.sampling.raw and front.trim_bits[1] <= -9 and not front.trim_bits[[0, 2]].any()
    assert models.model("emg").front.trim_bits is None


def table(seed):
    labels = np.arange(600) % 3
    return [
        Recording(
            np.random.default_rng(seed).normal(size=(600, 3)) + 3 * np.eye(3)[labels], frame_labels=labels
        )
    ]


@pytest.mark.parametrize("sensor", ["emg", "enose", "table"])
def test_a_tiny_signal_on_a_huge_offset_is_the_same_everywhere(sensor):
    make = {
        "emg": simulate.emg,
        "enose": simulate.enose,
        "table": table,
    }
    known, later = (
        [replace(r, frames=r.frames * 1e-6 + 1e7 / 3) for r in make[sensor](seed=s)] for s in (0, 1)
    )
    model = train(known, sensor)
    exact = evaluate(model, later)
    assert exact.accuracy > 0.9
    for on in ("int", "onnx"):
        assert evaluate(model, later, on).delivered == pytest.approx(exact.delivered, abs=0.005)


def test_offsets_that_no_sample_could_span_are_refused():
    apart = [replace(r, frames=r.frames * 1e-3 + 1e7 * (1 + i % 2)) for i, r in enumerate(simulate.emg())]
    with pytest.raises(edge_rbf.EdgeRbfError, match="offset of channel"):
        train(apart)


@pytest.mark.parametrize("name", ["envelope", "audio"])
def test_one_recording_in_other_units_is_left_out(name):
    recordings = models.recordings(name, seed=0)
    recordings[4] = replace(recordings[4], frames=recordings[4].frames * 1000)
    found = edge_rbf.train(recordings, **models.MODELS[name][1]).predict(models.recordings(name))
    assert np.mean(found.label == found.truth) > 0.95
