"""Adapting to a stream with no labels."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import edge_rbf
from edge_rbf import simulate
from edge_rbf.model import adapting
from edge_rbf.runner.adapter import Adapter
from tests import models
from tests.needs import needs_tools

ROUNDS = 16


@cache
def drifting():
    """Rounds of every gesture, in which the second slowly grows more like the third. Also each frame's label."""
    takes, rounds = simulate.emg(repetitions=ROUNDS, seconds=3, seed=5), []
    for turn, share in enumerate(np.linspace(0, 0.6, ROUNDS)):
        parts = [r.frames - 2048 for r in takes[turn::ROUNDS]]
        parts[1] = parts[1] * (1 - share) + parts[2][::-1] * share
        rounds += parts
    labels = np.tile(np.repeat([r.label for r in takes[::ROUNDS]], 600), ROUNDS)
    return edge_rbf.Recording(np.round(np.vstack(rounds)) + 2048), labels


@pytest.mark.parametrize("on", ["float", "int"])
def test_a_slow_drift_is_followed_unless_frozen(on):
    model, (stream, labels) = models.model("emg"), drifting()
    before = model.to_bytes()
    adapted, frozen = (edge_rbf.predict(model, stream, on, frozen=frozen) for frozen in (False, True))
    truth = labels[model.front.window_ends(len(frozen.label)) - 1]
    late = slice(len(truth) * 2 // 3, None)
    assert np.mean((adapted.nearest == truth)[late]) > np.mean((frozen.nearest == truth)[late]) + 0.03
    alike = adapted.nearest == frozen.nearest
    np.testing.assert_allclose(adapted.novelty[alike], frozen.novelty[alike])
    assert model.to_bytes() == before
    plain = edge_rbf.predict(replace(model, adapts=None), stream, on)
    np.testing.assert_array_equal(plain.confidence, frozen.confidence)


@needs_tools("gcc")
def test_a_board_drifts_exactly_as_the_host_does_and_starts_afresh_with_each_recording():
    model, stream = models.model("emg"), drifting()[0]
    board, host = (edge_rbf.predict(model, [stream, stream], on) for on in ("emulated:native", "int"))
    assert board.to_csv() == host.to_csv()
    np.testing.assert_array_equal(*np.split(host.confidence, 2))


def moved_by(points, sound=True):
    model = models.model("emg")
    points = model.learner().centres[0] + np.array(points)[:, None] * np.eye(model.head.dims, dtype=int)[0]
    return (points - Adapter(model).step(points, np.full(len(points), sound)))[:, 0]


def test_one_hold_has_a_limited_say_however_long():
    moves = moved_by([64] * 5000)
    assert 0 < moves[adapting.BATCH] < moves[adapting.HOLD] == moves[-1] < 64 * 2 / 3


def test_unknown_and_unsound_windows_move_nothing():
    assert not moved_by([2000] * 100).any()
    assert not moved_by([64] * 100, sound=False).any()


def test_which_models_adapt():
    takes = models.recordings("emg")[::2]
    for options, adapts in [
        ({"features": "lean"}, True),
        ({"features": "mav,wl"}, None),
        ({"features": "mav,wl", "adapt": True}, True),
        ({"adapt": False}, None),
        ({"ring": True}, True),
        ({"classifier": "svm"}, None),
    ]:
        assert edge_rbf.train(takes, **options).adapts is adapts


@needs_tools("gcc")
def test_a_ring_adapts_after_it_is_followed_on_the_host_and_on_a_board_alike():
    model = edge_rbf.train(simulate.emg(rate=500, repetitions=2), ring=True)
    takes = simulate.emg(rate=500, seconds=3, turn=1.5, seed=1)
    stream = edge_rbf.Recording(np.vstack([r.frames for first in range(3) for r in takes[first::3]]))
    board, host = (edge_rbf.predict(model, stream, on) for on in ("emulated:native", "int"))
    assert board.to_csv() == host.to_csv()
    assert host.turn[-1]
    assert np.any(host.confidence != edge_rbf.predict(replace(model, adapts=None), stream, "int").confidence)
