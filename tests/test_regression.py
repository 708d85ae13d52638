"""A number in place of a label, from the files to the boards."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import onnx
import pytest
from sklearn import metrics
from sklearn.model_selection import train_test_split

import edge_rbf
from benchmarks.datasets import arrays
from edge_rbf import Recording, simulate
from edge_rbf.errors import DataError, ModelError
from edge_rbf.export.onnx_model import to_onnx
from edge_rbf.export.onnx_run import open_session
from edge_rbf.training.estimate import estimate
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer
from tests import models
from tests.needs import needs_data, needs_tools


def table(rows, values):
    return Recording(rows, columns={"y": np.asarray(values).astype(str)})


def assert_all_agree(model, recordings, span):
    exact = model.predict(recordings).value
    for on, share in (("int", 0.01), ("onnx", 0.001), ("onnx-int8", 0.001)):
        np.testing.assert_allclose(
            edge_rbf.predict(model, recordings, on).value, exact, atol=share * span, rtol=0
        )


@pytest.mark.parametrize(("name", "r2"), [("grip", 0.85), ("surface", 0.97)])
def test_it_predicts_new_recordings_and_every_path_agrees(name, r2):
    model, recordings = models.model(name), models.recordings(name)
    result = edge_rbf.evaluate(model, recordings)
    truth, answers = result.decisions.true_value, result.decisions.value
    assert result.errors.r2 == pytest.approx(metrics.r2_score(truth, answers)) and result.errors.r2 > r2
    assert result.errors.rmse == pytest.approx(metrics.mean_squared_error(truth, answers) ** 0.5)
    assert result.errors.mae == pytest.approx(metrics.mean_absolute_error(truth, answers))
    assert_all_agree(model, recordings, np.ptp(truth))


def test_a_windows_target_is_that_of_its_last_frame():
    model, (recording, *_) = models.model("grip"), models.recordings("grip")
    force = recording.columns["force"].astype(float)
    np.testing.assert_allclose(model.predict(recording).true_value, force[49::10])


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e12, 0), (1, -1e4)])
def test_a_noiseless_sine_in_any_unit(scale, offset):
    """With no noise the best weights are huge, and a board would show its rounding."""
    x = np.random.default_rng(0).uniform(0, 12, 600)
    recording = table(x, offset + scale * np.sin(x))
    model = edge_rbf.train(recording, "table", target="y")
    assert edge_rbf.evaluate(model, recording, "int").errors.rmse < 0.02 * scale
    assert_all_agree(model, recording, 2 * scale)


@needs_data
def test_gas_concentration():
    data = arrays("gas_drift")
    x, y = data["x"][::3], data["concentration"][::3]
    train, test = (table(x[rows], y[rows]) for rows in train_test_split(np.arange(len(y)), random_state=1))
    model = edge_rbf.train(train, "table", target="y")  # Two batches have no concentration.
    errors = edge_rbf.evaluate(model, test, "int").errors
    assert errors.r2 > 0.75 and errors.count < 0.6 * len(test.frames)
    assert_all_agree(model, test, np.nanmax(y) - np.nanmin(y))


def test_a_field_is_the_target_of_each_sniff():
    sniffs = []
    for sniff, level in zip(simulate.enose(["tea"], 40), np.tile([1, 2, 3, 4, 5], 8), strict=True):
        frames = sniff.frames[0] * (sniff.frames / sniff.frames[0]) ** level
        sniffs.append(replace(sniff, frames=frames, fields={"PPM": str(level)}))
    result = estimate(Trainer.of(sniffs, TrainOptions.of(sensor="enose", target="ppm")))
    assert result.errors.r2 > 0.7 and result.errors.count == 40
    assert "whole recordings" in result.held_out  # and not whole values of the target


def test_the_target_is_never_a_feature_and_noise_cannot_be_predicted():
    rows = Recording(np.random.default_rng(0).normal(size=(300, 3)), channels=("a", "Y", "b"))
    trainer = Trainer.of(rows, TrainOptions.of(sensor="table", target="y"))
    assert trainer.model().channels == ("a", "b")
    assert estimate(trainer).errors.r2 < 0.05
    np.testing.assert_allclose(trainer.model().predict(rows).true_value, rows.frames[:, 1])


def test_far_from_the_data_it_is_unknown_and_finite():
    for on in ("float", "int", "onnx"):
        decisions = edge_rbf.predict(models.model("surface"), Recording(np.full((1, 3), 1e9)), on)
        assert decisions.unknown.all() and np.isfinite(decisions.value).all()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "high", "4"], "frame 3: y is 'high'"),
        (["1", "inf", "3", "4"], "frame 2.*finite"),
        ([7, 7, 7, 7], "never changes"),
        (["", "nan", "", ""], "never changes"),
        (1e12 + np.arange(4), "Subtract a constant"),
    ],
)
def test_a_target_that_will_not_do(values, message):
    with pytest.raises(DataError, match=message):
        edge_rbf.train(table(np.arange(4.0), values), "table", target="y")


def test_what_a_regression_model_cannot_do():
    model, recordings = models.model("surface"), models.recordings("surface")
    with pytest.raises(DataError, match="no column or field 'depth'"):
        edge_rbf.train(recordings, "table", target="depth")
    with pytest.raises(DataError, match="no values of height"):
        edge_rbf.evaluate(model, replace(recordings[0], columns={}))
    with pytest.raises(DataError, match="cannot vote"):
        edge_rbf.predict(model, recordings, vote=3)
    with pytest.raises(ModelError, match="regression model cannot learn"):
        model.teach(recordings)


def test_onnx_gives_the_value_in_the_targets_units():
    model, (recording,) = models.model("surface"), models.recordings("surface")
    graph = to_onnx(model)
    (value,) = open_session(graph).run(["value"], {"frames": recording.frames.astype(np.float32)})
    assert np.abs(value - recording.columns["height"].astype(float)).mean() < 0.15
    metadata = {entry.key: entry.value for entry in onnx.load_from_string(graph).metadata_props}
    assert json.loads(metadata["labels"]) == ["height"]


@needs_tools("gcc")
@pytest.mark.parametrize("scale", [1e-3, 1e4, 1e7])  # decimals above, at and below 0
def test_the_scale_macro_gives_the_targets_units(scale, tmp_path):
    x = np.linspace(0, 1, 100)
    edge_rbf.export_model(
        edge_rbf.train(table(x, scale * x**2), "table", target="y"), tmp_path / "fit.h", "c"
    )
    (tmp_path / "main.c").write_text(
        """#include <stdio.h>
        #include "fit.h"
        int main(void) {
            static fit_t state;
            const fit_sample_t row[1] = {fit_sample(0, 0.5f)};
            fit_init(&state);
            if (!fit_push(&state, row) || fit_predict(&state) == FIT_UNKNOWN) return 1;
            return printf("%g", fit_value(&state) * FIT_VALUE_SCALE) < 0;
        }"""
    )
    subprocess.run(["gcc", "-Wall", "-Werror", "main.c", "-o", "main"], cwd=tmp_path, check=True)
    assert float(subprocess.check_output([tmp_path / "main"])) == pytest.approx(scale / 4, rel=0.02)
