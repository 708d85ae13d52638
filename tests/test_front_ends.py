"""The front ends, against SciPy and against what each is meant to do."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import edge_rbf
from edge_rbf import Recording, fixed, simulate
from edge_rbf.errors import DataError
from edge_rbf.export import integer
from edge_rbf.frontend import filters
from edge_rbf.frontend.durations import to_frames
from edge_rbf.frontend.windows import Windows
from tests import models


def gain(chain, rate, frequencies):
    return np.abs(signal.sosfreqz(chain.sections()[0], frequencies, fs=rate)[1])


@pytest.mark.parametrize("rate", [100, 200, 250, 1000, 4000, 20_000])
@pytest.mark.parametrize("mains", [50, 60])
def test_filters_remove_drift_and_hum_and_keep_the_rest(rate, mains):
    chain = filters.design(rate, mains, [])
    assert gain(chain, rate, [0.1])[0] < 0.06
    assert 0.8 < gain(chain, rate, [rate * (0.2 if rate == 100 else 0.4)])[0] < 1.4
    if 2 * mains != rate:
        assert gain(chain, rate, [mains])[0] < 0.1


@pytest.mark.parametrize("mains", [50, 60])
def test_the_mains_frequency_is_found(mains, caplog):
    hum = 30 * np.sin(2 * np.pi * mains * np.arange(2000) / 1000)[:, None]
    random = np.random.default_rng(0)
    recordings = [Recording(hum + random.normal(0, 10 * size, (2000, 2)), str(size), 1000) for size in (1, 2)]
    with caplog.at_level(logging.INFO):
        edge_rbf.train(recordings)
    assert f"hum at {mains} Hz" in caplog.text


def test_a_dc_offset_does_not_spoil_the_first_window():
    model, frames = models.model("emg"), models.recordings("emg")[0].frames
    for offset in (-9000, 20_000):
        np.testing.assert_allclose(model.features(frames + offset), model.features(frames), atol=1e-6)
        shifted = integer.features(model, model.front.samples(frames + offset))
        np.testing.assert_array_equal(shifted, integer.features(model, model.front.samples(frames)))
    assert not model.predict(models.recordings("emg")[0]).unknown[0]


@pytest.mark.parametrize("name", ["emg", "emg-unsigned", "emg-volts", "table", "table-whole", "enose"])
def test_there_is_headroom_for_four_times_the_training_range(name):
    model = models.model(name)
    frames = max((r.frames for r in models.recordings(name, seed=0)), key=lambda values: values.std())
    middle = frames.mean(axis=0)
    louder = frames * 4 if name == "enose" else (frames - middle) * 4 + middle
    louder = np.round(louder) if model.front.sampling.raw else louder
    ours = integer.features(model, model.front.samples(louder))
    assert np.abs(ours).max() < 32767
    assert np.abs(model.projection(ours) - model.projection(model.features(louder))).mean() < 0.1


@given(st.integers(1, 12), st.integers(0, 30), st.lists(st.integers(0, 25), min_size=1, max_size=8))
def test_windows_equal_plain_slicing_however_frames_arrive(hop, extra, sizes):
    window, values = hop + extra, np.random.default_rng(0).integers(-9, 9, (2, sum(sizes))).astype(float)
    windows = Windows(window, hop, np.zeros((2, 0)))
    spans = [
        span
        for piece in np.split(values, np.cumsum(sizes), axis=1)
        if (span := windows.add(piece)) is not None
    ]
    slices = [values[:, end - window : end] for end in range(window, sum(sizes) + 1, hop)]
    for how in (np.add, np.maximum):
        ours = [row.tolist() for span in spans for row in windows.reduce(span, how)]
        assert ours == [how.reduce(part, axis=1).tolist() for part in slices]


@given(st.integers(1, 2**32 - 1))
def test_the_integer_log_and_its_inverse(value):
    assert fixed.log2(value) / 65536 == pytest.approx(np.log2(value), abs=3e-4)
    power = value % (31 * 65536)
    assert fixed.exp2(power) == pytest.approx(2 ** (power / 65536), rel=2e-4, abs=1.01)


def test_lengths_of_time():
    assert [to_frames(text, 250) for text in ("250ms", "2 S", "1.5min", "64frames", 0.1)] == [
        63,
        500,
        22500,
        64,
        25,
    ]
    for text in ("250", "0ms", "-1s", "fast"):
        with pytest.raises(DataError, match="not a length of time"):
            to_frames(text, 250)


def test_a_band_above_half_the_rate_is_refused():
    with pytest.raises(DataError, match="450 Hz does not fit a rate of 200"):
        edge_rbf.train(models.recordings(), band=(30, 450))


def test_emg_refuses_an_envelope_but_not_a_wandering_baseline():
    levels = [replace(r, frames=r.frames.repeat(10, axis=0), rate=200) for r in models.recordings("envelope")]
    for recordings in (levels, models.recordings("envelope")):
        with pytest.raises(DataError, match="--sensor envelope"):
            edge_rbf.train(recordings)
    assert edge_rbf.train(levels, band=(20, 90)).sensor == "emg"
    random = np.random.default_rng(0)
    wandering = [replace(r, frames=r.frames + random.integers(0, 2000, 8)) for r in models.recordings("emg")]
    assert edge_rbf.train(wandering).sensor == "emg"


def test_one_envelope_channel_at_ten_hertz_is_enough():
    def takes(seed):
        random = np.random.default_rng(seed)
        levels = {"rest": 20, "light": 150, "firm": 600}.items()
        return [Recording(np.round(level * random.lognormal(0, 0.2, 50)), name, 10) for name, level in levels]

    result = edge_rbf.evaluate(edge_rbf.train(takes(0), sensor="envelope"), takes(1), "int")
    assert result.accuracy > 0.98
    assert result.decisions.strength[0] < 0.2 < 0.8 < result.decisions.strength[-1]


def test_a_sniff_ignores_later_frames_and_a_short_one_gets_a_message(caplog):
    model, sniff = models.model("enose"), models.recordings("enose")[0]
    longer = replace(sniff, frames=np.vstack([sniff.frames, sniff.frames[-1:].repeat(40, axis=0)]))
    assert model.predict(longer).to_csv() == model.predict(sniff).to_csv()
    assert len(model.predict([sniff, sniff.cut(0, 30)])) == 1
    assert f"shorter than a sniff of {model.front.window} frames" in caplog.text
    with pytest.raises(DataError, match="shorter than a sniff"):
        model.predict(sniff.cut(0, 30))


def test_sniffs_of_eight_frames_at_a_tenth_of_a_hertz_over_a_huge_range():
    def sniffs(seed):
        scale = np.array([1e-9, 1, 1e12, -1, 1, 1])
        return [replace(r, frames=r.frames**2 * scale, rate=0.1) for r in simulate.enose(frames=8, seed=seed)]

    model = edge_rbf.train(sniffs(0), sensor="enose")
    for on in ("float", "int", "onnx"):
        result = edge_rbf.evaluate(model, sniffs(1), on)
        assert (result.count, result.accuracy, result.decisions.time[0]) == (30, 1, 80)


def test_the_room_is_left_out_of_an_enose_model(caplog):
    names = ("mq2", "Temperature (C)", "mq3", "HUMIDITY", "pressure_hPa", "Altitude")
    sniffs = [replace(r, channels=names) for r in simulate.enose()]
    with caplog.at_level(logging.INFO):
        model = edge_rbf.train(sniffs, sensor="enose")
    assert model.channels == ("mq2", "mq3")
    assert "Left out Temperature (C), HUMIDITY, pressure_hPa, Altitude" in caplog.text
    assert len(model.predict(sniffs)) == len(sniffs)


def test_a_sliding_enose_measures_each_run_against_the_start_of_its_log():
    sniffs = simulate.enose(["coffee", "tea"], sniffs=4)
    frames = np.vstack([r.frames for r in sniffs])
    labels = np.concatenate([np.where(np.arange(60) < 10, "air", r.label) for r in sniffs])
    log = Recording(frames, rate=1, frame_labels=labels)
    model = edge_rbf.train(log, sensor="enose", window="8s", hop="2s")
    assert model.labels == ("air", "coffee", "tea")
    baselines = np.vstack([model.features(run.frames)[:, :6] for run in model.prepare(log)])
    np.testing.assert_allclose(baselines, np.broadcast_to(model.features(frames)[0, :6], baselines.shape))


@pytest.mark.parametrize("on", ["float", "int", "onnx", "onnx-int8"])
@pytest.mark.parametrize("name", ["table", "rings"])
def test_a_point_far_from_everything_is_unknown_and_not_nan(name, on):
    model = models.model(name)
    frames = np.array([[size] * len(model.channels) for size in (1e9, -1e20, 9e37)])
    decisions = edge_rbf.predict(model, Recording(frames), on)
    assert decisions.unknown.all()
    assert np.isfinite([decisions.novelty, decisions.confidence]).all()


@pytest.mark.parametrize("column", [(0.002, 1e-5), (0.5, 0.05), (1e6, 0.3), (-3e-20, 1e-21)])
def test_quantizing_keeps_the_one_column_that_matters(column):
    def table(seed):
        random, labels = np.random.default_rng(seed), np.arange(600) % 2
        telling = column[0] + column[1] * (random.normal(size=600) + 3 * labels)
        frames = np.column_stack([random.normal(0, 1e4, 600), telling, np.full(600, 5.5)])
        return Recording(frames, frame_labels=labels.astype(str))

    model = edge_rbf.train(table(0), sensor="table")
    exact, *rounded = (
        edge_rbf.evaluate(model, table(1), on).accuracy for on in ("float", "int", "onnx-int8")
    )
    assert exact > 0.9
    assert rounded == pytest.approx([exact] * 2, abs=0.01)
