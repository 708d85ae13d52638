"""Naming a bad electrode, doing without it, and taking it back."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import edge_rbf
from benchmarks.datasets import trials
from edge_rbf import simulate
from edge_rbf.runner.host import HostRunner
from tests.band_cases import break_channel, model, wearing
from tests.c_runtime import CModel
from tests.link_cases import assert_same, on_host
from tests.needs import needs_data


@pytest.mark.parametrize("kind", ["flat", "hum", "noise"])
@pytest.mark.parametrize("channel", [0, 4, 7])
def test_a_bad_channel_is_named_done_without_and_taken_back(kind, channel):
    found = edge_rbf.predict(model(), break_channel(wearing(), channel, kind, 2, 32), "int")
    bad = (found.time > 3) & (found.time < 32)
    assert set(found.faults[bad]) == {f"ch{channel + 1}"}
    assert set(found.faults[(found.time < 2) | (found.time > 35)]) == {""}
    assert np.mean((found.label == found.truth)[bad & (found.truth != "")]) > 0.9


def test_a_channel_that_goes_wrong_again_is_trusted_later():
    stream = wearing(4)
    for first in (2, 8, 14):
        stream = break_channel(stream, 4, "flat", first, first + 3)
    found = edge_rbf.predict(model(), stream, "int")
    assert set(found.faults[(found.time > 6.5) & (found.time < 8)]) == {""}
    assert set(found.faults[(found.time > 9) & (found.time < 26)]) == {"ch5"}
    assert set(found.faults[found.time > 29]) == {""}


@pytest.mark.parametrize(("channels", "times"), [([4], (2, 20)), (range(8), (2, 8))])
def test_a_later_fault_or_a_second_dropout_of_the_whole_band_is_over_at_once(channels, times):
    stream = wearing(4)
    for first in times:
        for channel in channels:
            stream = break_channel(stream, channel, "flat", first, first + 2)
    found = edge_rbf.predict(model(), stream, "int")
    assert "ch5" in found.faults[np.argmax(found.time > first + 1.5)]
    assert set(found.faults[found.time > first + 5]) == {""}
    assert_same(CModel(model()).raw(stream.frames), on_host(model(), stream.frames))


def test_frozen_names_a_bad_channel_but_does_not_repair_it_or_act():
    stream = break_channel(wearing(), 2, "flat")
    frozen, graph = edge_rbf.predict(model(), stream, frozen=True), edge_rbf.predict(model(), stream, "onnx")
    late = frozen.time > 3
    assert np.mean(frozen.label == graph.label) > 0.995 and graph.action is None
    assert set(frozen.faults[late]) == {"ch3"} and set(frozen.action[late]) == {""}


@pytest.mark.parametrize("kind", ["flat", "noise"])
def test_with_too_many_bad_channels_there_is_no_action(kind):
    stream = wearing()
    for channel in (1, 2, 3):
        stream = break_channel(stream, channel, kind, first=0)
    found = model().predict(stream)
    assert set(found.faults[found.time > 1]) == {"ch2 ch3 ch4"} and set(found.action) == {""}


@pytest.mark.parametrize("gain", [0.5, 1, 4])
def test_healthy_channels_are_not_named_at_any_effort_or_turn(gain):
    stream = simulate.session(simulate.GESTURES, 2, turn=2.5, seed=4)
    found = model().predict(replace(stream, frames=np.round(2048 + (stream.frames - 2048) * gain)))
    assert set(found.faults) == {""}


@needs_data
def test_gestures_that_training_never_saw_seldom_name_a_channel():
    shares = []
    for subject in range(18):
        takes = trials("emg_myo", subject=subject, session=0, rep=[0, 1])
        two = edge_rbf.train([r for r in takes if r.label in ("neutral", "hand_close")])
        shares.append(np.mean(two.predict(takes).faults != ""))
    assert np.mean(shares) < 0.01


def test_the_advice_names_the_electrode_and_is_not_to_recalibrate(caplog):
    stream = wearing()
    for channel in (1, 3, 5):
        stream = break_channel(stream, channel, "flat")
    with caplog.at_level(logging.WARNING):
        edge_rbf.evaluate(model(), stream)
    assert "ch2 was flat" in caplog.text and "recalibrate" not in caplog.text
    runner = HostRunner(model())
    runner.feed(stream.frames)
    assert runner.drift < 25


def test_noise_too_faint_to_be_named_is_still_blamed_for_the_unknowns(caplog):
    stream = wearing()
    stream.frames[:, 3] += np.round(np.random.default_rng(0).normal(0, 18, len(stream.frames)))
    with caplog.at_level(logging.WARNING):
        assert set(edge_rbf.evaluate(model(), stream).decisions.faults) == {""}
    assert "without ch4" in caplog.text and "recalibrate" not in caplog.text
    caplog.clear()
    edge_rbf.evaluate(model(), wearing(turn=1.5))
    assert "recalibrate" in caplog.text


def test_faults_can_be_split_by_spaces_whatever_the_channels_are_called():
    names = tuple(f"EMG {i}" for i in range(8))
    stream = replace(
        break_channel(break_channel(wearing(1), 2, "flat"), 5, "flat"), channels=names, numbered=False
    )
    assert replace(model(), channels=names).predict(stream).faults[-1] == "EMG_2 EMG_5"
