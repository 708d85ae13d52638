"""A sliding e-nose that re-zeroes itself, and tells air from an unknown odour."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import edge_rbf
from benchmarks.enose import monitored
from edge_rbf import Recording, simulate
from edge_rbf.export import integer
from edge_rbf.runner.host import HostRunner
from tests.c_runtime import CModel

SLIDING = {"sensor": "enose", "window": "20s", "hop": "5s"}
KNOWN = simulate.ODOURS[:4]


@cache
def monitor(trained_on="files", classifier="vebf"):
    given = simulate.enose(KNOWN) if trained_on == "files" else simulate.night(KNOWN, hours=3, seed=9)
    return edge_rbf.train(given, classifier=classifier, **SLIDING)


@cache
def compiled():
    return CModel(monitor())


def said(frames, **settings):
    return edge_rbf.predict(monitor(), Recording(frames), **settings).label


@pytest.mark.parametrize("trained_on", ["files", "a log"])
@pytest.mark.parametrize(
    "trouble", [{}, {"humidity": -0.4, "drift": 0.3}, {"humidity": 0.3, "warm_up": 1}], ids=str
)
def test_air_stays_air_through_a_night(trained_on, trouble):
    stray, right = monitored(monitor(trained_on), simulate.night(KNOWN, seed=3, **trouble))
    assert stray < (0.015 if "warm_up" in trouble else 0.005) and right > 0.8


@pytest.mark.parametrize("classifier", ["rbf", "svm", "vebf-paper"])
def test_every_classifier_knows_air(classifier):
    assert monitored(monitor(classifier=classifier), simulate.night(KNOWN, hours=4, warm_up=0))[0] < 0.005


def test_an_untaught_odour_is_unknown_and_not_air():
    night = simulate.night(["mint"], exposures=4, hours=1, warm_up=0)
    decisions = edge_rbf.predict(monitor(), night)
    assert set(decisions.label[decisions.truth == "mint"]) == {""}


def test_a_long_exposure_is_not_taken_for_the_baseline():
    sniff = simulate.enose(["tea"], sniffs=1, seed=4)[0].frames
    labels = said(np.vstack([sniff[np.arange(100) % 6], sniff, sniff[np.full(1800, -1)]]))
    assert set(labels[:15]) == {"air"} and "air" not in labels[22:]


def test_a_step_as_strong_as_an_odour_costs_one_exposure():
    night = simulate.night(KNOWN, exposures=16, hours=2, humidity=1.5, warm_up=0)
    stray, right = monitored(monitor(), night)
    assert stray < 0.08 and right > 0.85
    samples = monitor().front.samples(night.frames)
    assert np.array_equal(compiled().run(night.frames)[1], integer.features(monitor(), samples))


@pytest.mark.parametrize("lasts", [5, 200])
@pytest.mark.parametrize("factor", [1e-3, 1e3])
def test_a_dropout_blinds_it_only_briefly(lasts, factor):
    night = simulate.night(KNOWN, exposures=3, hours=1.5, warm_up=0)
    night.frames[500 : 500 + lasts] *= factor
    stray, right = monitored(monitor(), night)
    assert stray < (lasts + 150) / 4800 and right > 0.8
    samples = monitor().front.samples(night.frames)
    assert np.array_equal(compiled().run(night.frames)[1], integer.features(monitor(), samples))


def test_evaluate_scores_the_exposures_and_not_the_air_around_them():
    sniffs = simulate.enose(KNOWN, seed=1)
    led = [replace(r, frames=np.vstack([r.frames[np.arange(90) % 6], r.frames])) for r in sniffs]
    assert edge_rbf.evaluate(monitor(), led).delivered > 0.8


def test_windows_of_air_in_an_odours_file_are_not_learned_as_the_odour():
    led = [
        replace(r, frames=np.vstack([r.frames[np.arange(45) % 6], r.frames])) for r in simulate.enose(KNOWN)
    ]
    model = edge_rbf.train(led, **SLIDING)
    assert all(model.features(part.frames).any(axis=1).all() for part in model.prepare(led))
    stray, right = monitored(model, simulate.night(KNOWN, hours=4, warm_up=0))
    assert stray < 0.005 and right > 0.8


def test_a_recalibration_needs_no_recording_of_air():
    aged = monitor().teach(simulate.enose(KNOWN, age=0.3, seed=1), recalibrate=True)
    decisions = aged.predict(simulate.enose(KNOWN, age=0.3, seed=2))
    assert np.mean(decisions.nearest == decisions.truth) > 0.9
    assert monitored(aged, simulate.night(KNOWN, hours=4, warm_up=0))[0] < 0.005


def test_each_take_of_an_unfinished_recalibration_keeps_the_air_before_it():
    runner, sniffs = HostRunner(monitor()), simulate.enose(KNOWN[:2], sniffs=1, seed=5)
    runner.begin(recalibrate=True)
    for gain, sniff in zip((1, 1.5), sniffs, strict=True):
        runner.feed(gain * sniff.frames[np.arange(100) % 6])
        runner.learn_as(sniff.label)
        runner.feed(gain * sniff.frames[6:])
        runner.learn_as(None)
    for air, gain, sniff in zip(runner.airs.values(), (1, 1.5), sniffs, strict=True):
        np.testing.assert_allclose(air.mean(axis=0), gain * sniff.frames[0], rtol=0.03)


def test_c_follows_the_air_as_the_host_does():
    model, random = monitor(), np.random.default_rng(0)
    for seed in range(12):
        frames = simulate.night(exposures=seed + 1, hours=1.5, humidity=0.1 * seed, seed=seed).frames
        frames = frames * random.lognormal(0, 0.004 * seed, frames.shape)
        assert np.array_equal(compiled().run(frames)[1], integer.features(model, model.front.samples(frames)))


def test_a_stream_in_pieces_follows_as_a_whole_one_does():
    frames, stream = simulate.night(exposures=5, hours=0.5).frames, monitor().front.stream()
    pieces = np.concatenate([stream.feed(piece) for piece in np.array_split(frames, 500)])
    np.testing.assert_allclose(pieces, monitor().features(frames), atol=1e-6)


@pytest.mark.parametrize("on", ["float", "int", "emulated:native"])
def test_frozen_is_what_onnx_computes(on):
    frames = simulate.night(KNOWN, exposures=3, hours=0.4, humidity=0.4).frames
    onnx = said(frames, on="onnx")
    assert np.mean(said(frames, on=on, frozen=True) == onnx) > 0.98 > np.mean(said(frames, on=on) == onnx)


@pytest.mark.parametrize("on", ["int", "emulated:native", "onnx"])
def test_the_baseline_outlasts_a_gap(on):
    log = replace(simulate.night(KNOWN, exposures=3, hours=0.3), frame_labels=None, gaps=(333, 340, 801))
    host, other = (edge_rbf.predict(monitor(), log, each, frozen=on == "onnx") for each in ("float", on))
    np.testing.assert_allclose(other.novelty, host.novelty, 0.1, 1)
