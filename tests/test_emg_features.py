"""The EMG front ends that `train` picks: the spatial sums, the comb, the lean set, and the choice between them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

import edge_rbf
from edge_rbf import simulate
from edge_rbf.export.integer_front import integer_stream
from edge_rbf.frontend.filters import FloatFilter, design
from edge_rbf.frontend.presets import FrontOptions, fit_fronts
from edge_rbf.frontend.waveform import OCTAVE
from edge_rbf.methods.lda import ClassScatter, FeatureSet
from edge_rbf.model.electrodes import spoiled_features
from edge_rbf.model.ring import QUARTERS, turned
from tests import models


def noise(frames=3000, channels=5, seed=0):
    return np.round(
        np.random.default_rng(seed).normal(size=(frames, channels)) * 40 * (1 + np.arange(channels))
    )


def front_of(frames, rate=1000, **options):
    return fit_fronts([edge_rbf.Recording(frames)], rate, FrontOptions(**{"mains": 60, **options}))[0][0]


def both_paths(front, frames):
    return front.stream().feed(frames), integer_stream(front).feed(front.samples(frames))


def test_the_default_features_equal_scipys_filters_and_their_definitions():
    x = noise()
    front, comb = front_of(x), np.eye(51)[[0, 50]]
    y = signal.lfilter([1, -1], [1, -7 / 8], (x - x[0]) * front.gain, axis=0)
    y = signal.lfilter([1, -1] @ comb, [1, -0.5] @ comb, y, axis=0)
    low, high = (signal.lfilter(taps, 1, y, axis=0) for taps in ([1, 1, 1], [1, -2, 1]))
    own, before, second = (high[:, np.arange(5) - back] / 2 for back in range(3))
    terms = {"lf": low, "hf": high, "sd": own - before, "dd": (own + second) / 2 - before}
    sums = np.hstack([np.abs(terms[name][-250:]).sum(axis=0) / front.floor(name) for name in front.measures])
    assert set(front.measures) == set(terms)
    for features, slack in zip(both_paths(front, x), (1e-6, 8), strict=True):
        np.testing.assert_allclose(features[-1], OCTAVE * np.log2(1 + sums), atol=slack)


@pytest.mark.parametrize(("rate", "mains"), [(1000, 50), (1000, 60), (2048, 50), (500, 60)])
def test_the_comb_removes_every_harmonic_in_pieces_of_any_size(rate, mains):
    filters, time = design(rate, mains, [], comb=True), np.arange(2 * rate)[:, None] / rate
    hum = np.sin(2 * np.pi * mains * np.arange(1, 5) * time + 1)
    whole, run = FloatFilter(filters, np.ones(4))(hum), FloatFilter(filters, np.ones(4))
    np.testing.assert_allclose(
        np.hstack([run(part) for part in np.split(hum, [1, 8, 333])]), whole, atol=1e-12
    )
    assert np.abs(whole[:, rate:]).max() < (0.11 if rate == 2048 else 1e-4)


@pytest.mark.parametrize(
    ("rate", "mains"), [(1111.1, 50), (1111.1, 60), (1024, 60), (1259.3, 50), (962.96, 60)]
)
def test_at_any_rate_the_mains_and_its_harmonics_are_mostly_removed(rate, mains):
    hum = 1000 * np.sin(2 * np.pi * mains * np.array([1, 3]) * np.arange(4000)[:, None] / rate + 1)
    left = np.abs(FloatFilter(design(rate, mains, [], comb=True), np.ones(2))(hum)[:, 3000:]).max(axis=1)
    assert left[0] < 35 and left[1] < 300


@pytest.mark.parametrize(("rate", "stride"), [(1000, 1), (1800, 1), (2048, 2), (4000, 4)])
def test_the_default_features_skip_frames_only_at_twice_the_rate_that_emg_needs(rate, stride):
    front = front_of(noise(), rate)
    assert (front.step, front.stops_harmonics) == (stride, True)
    assert front_of(noise(), rate, features="lf,hf").step == 1


def test_only_a_budget_gives_up_the_comb(monkeypatch):
    monkeypatch.setattr("edge_rbf.training.vebf_recipe._LEAN_HANDICAP", -1)  # Lean wins wherever it is tried.
    slow, fast = (edge_rbf.train(simulate.emg(rate=rate, seconds=1, repetitions=2)) for rate in (200, 1000))
    assert (len(slow.front.measures), len(fast.front.measures)) == (2, 4)


def test_hum_at_a_harmonic_changes_few_decisions():
    known, later = (simulate.emg(rate=1000, seconds=2, repetitions=2, seed=seed) for seed in (0, 1))
    hum = 3 * np.median([r.frames.std() for r in later]) * np.sin(2 * np.pi * 0.15 * np.arange(2000))[:, None]
    hummed = [replace(r, frames=np.round(r.frames + hum)) for r in later]
    full, lean = (edge_rbf.train(known, mains=50, features=features) for features in (None, "lean"))
    assert (
        edge_rbf.evaluate(full, hummed, "int").accuracy
        > 0.9
        > edge_rbf.evaluate(lean, hummed, "int").accuracy
    )


def test_the_default_features_turn_with_a_ring_and_a_channel_spoils_only_its_own():
    model, x = models.model("emg-1khz"), models.recordings("emg-1khz")[4].frames
    features = model.features(x)
    np.testing.assert_allclose(
        turned(model.features(np.roll(x, 3, axis=1)), model.spans, 3 * QUARTERS), features
    )
    np.testing.assert_allclose(turned(model.features(x[:, ::-1]), model.spans, 8 * QUARTERS), features)
    changed = np.ptp([model.features(x * (np.arange(8) != 7)), features], axis=0).any(axis=0)
    assert set(np.flatnonzero(changed)) == set(spoiled_features(model.spans, 8)[7])


@pytest.mark.parametrize(("rate", "stride"), [(200, 1), (1000, 2), (2000, 4), (1100, 1)])
def test_lean_reads_only_the_last_frame_of_each_stride(rate, stride):
    x, other = noise(), noise(seed=1)
    front = front_of(x, rate, features="lean")
    other[0], other[stride - 1 :: stride] = x[0], x[stride - 1 :: stride]
    assert (front.step, front.size) == (stride, 10)
    np.testing.assert_array_equal(both_paths(front, x), both_paths(front, other))
    assert len(front.stream().feed(x[: front.window])) == 1 + len(front.stream().feed(x[: front.window - 1]))


def test_the_data_choose_the_full_set_where_only_the_channels_covariance_tells():
    def take(label, seed):
        x = noise(channels=1, seed=seed)
        own = np.hstack([noise(channels=1, seed=10 * seed + i + 100) for i in range(4)])
        return edge_rbf.Recording(x + own if label == "deep" else np.round(own * 2**0.5), label, 1000.0)

    takes = [take(label, 2 * i + (label == "deep")) for label in ("deep", "shallow") for i in range(3)]
    assert edge_rbf.evaluate(edge_rbf.train(takes[1:-1]), [takes[0], takes[-1]]).accuracy == 1
    assert (
        edge_rbf.evaluate(edge_rbf.train(takes[1:-1], features="lean"), [takes[0], takes[-1]]).accuracy < 0.8
    )


def test_few_samples_borrow_a_covariance_from_the_other_channels():
    """Each channel's two features are correlated, and 12 samples hardly show it."""
    random, truth = np.random.default_rng(0), np.kron([[1, 0.9], [0.9, 1]], np.eye(8))
    rows, labels = random.multivariate_normal(np.zeros(16), truth, 12), np.arange(12) % 2
    alone, alike = (ClassScatter(FeatureSet(rows, alike_channels=count), labels) for count in (0, 8))
    errors = [np.linalg.norm(s.believed / np.outer(s.scale, s.scale) - truth) for s in (alone, alike)]
    assert errors[1] < errors[0] / 2
