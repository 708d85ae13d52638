"""From decisions to actions, and training from cues."""

from dataclasses import replace

import numpy as np
import pytest

import edge_rbf
from edge_rbf import simulate
from edge_rbf.errors import DataError
from edge_rbf.evaluation.control import control
from edge_rbf.model.action import NO_ACTION, Actor
from edge_rbf.recordings.recording import Recording
from tests.band_cases import GESTURES, RATE, model, share_right, wearing
from tests.c_runtime import CModel
from tests.link_cases import assert_same, on_host


def acted(labels, margin=30_000, speed=128):
    """The actions for decisions that are all sure. A label below 0 is unknown, and 0 is rest."""
    labels = np.array(labels)
    same = np.ones(len(labels), np.int64)
    return (
        Actor(model().action, 0)
        .step(labels.clip(0), margin * same, labels >= 0, same < 0, same < 0, speed * same)[0]
        .tolist()
    )


def test_one_decision_starts_nothing_and_two_do():
    assert acted([0, 1, 0, 1, 1]) == [NO_ACTION] * 4 + [1]


def test_decisions_that_only_just_win_start_nothing():
    assert set(acted([1] * 100, margin=model().action.bar)) == {NO_ACTION}


def test_a_gesture_far_weaker_than_usual_takes_longer_to_start():
    assert acted([1] * 20).index(1) < acted([1] * 20, speed=20).index(1)


def test_a_gesture_that_keeps_clearing_the_bar_gets_through_however_weak_or_close():
    assert acted([1] * model().action.persist, margin=model().action.bar + 1, speed=1)[-1] == 1


def test_an_action_outlasts_a_short_run_of_unknowns_and_no_more():
    assert acted([1, 1] + [-1] * 15)[-2:] == [1, NO_ACTION]


def test_rest_ends_an_action_in_two_decisions():
    assert acted([1, 1, 0, 0]) == [NO_ACTION, 1, 1, NO_ACTION]


def test_letting_go_is_not_taken_for_another_gesture_but_a_real_change_is():
    assert 2 not in acted([1] * 5 + [0] * 2 + [2] * 11 + [0])
    assert acted([1] * 5 + [2] * 12)[-1] == 2
    assert acted([1] * 5 + [0] * 30 + [2] * 2)[-1] == 2


@pytest.mark.parametrize("classifier", ["vebf", "vebf-paper", "rbf", "svm"])
def test_every_classifier_acts_on_each_gesture_and_never_on_rest(classifier):
    result = edge_rbf.evaluate(model(classifier=classifier), wearing())
    found = result.decisions
    assert (
        result.control.held > 0.9 and result.control.strays_per_minute < 2 and result.control.onset_ms < 500
    )
    assert set(found.action) == {"", *GESTURES[1:]}
    assert np.array_equal(found.speed > 0, found.action != "")


def test_labels_change_no_answer():
    stream = wearing(turn=2)
    bare = replace(stream, frame_labels=None)
    assert (
        edge_rbf.predict(model(ring=True), stream).to_csv()
        == edge_rbf.predict(model(ring=True), bare).to_csv()
    )


def usual_speed(trained, gesture, gain):
    (take,) = simulate.emg([gesture], repetitions=1, seed=5)
    found = trained.predict(replace(take, frames=np.round(2048 + (take.frames - 2048) * gain)))
    return np.median(found.speed[found.action == gesture])


@pytest.mark.parametrize(("gain", "on"), [(3, "float"), (1.6, "float"), (1.6, "emulated:native")])
def test_speed_follows_effort_and_stays_right_after_recalibrating(gain, on):
    louder = [
        replace(r, frames=np.round(2048 + (r.frames - 2048) * gain))
        for r in simulate.emg(GESTURES, repetitions=4)
    ]
    recalibrated = edge_rbf.teach(model(), louder, on, recalibrate=True)
    for gesture in GESTURES[1:]:
        usual = usual_speed(model(), gesture, 1)
        assert 0.3 < usual < 0.7
        assert usual_speed(model(), gesture, 1.4) == pytest.approx(1.4 * usual, rel=0.15)
        assert usual_speed(recalibrated, gesture, gain) == pytest.approx(usual, rel=0.1)


def renamed(recordings, **names):
    return [replace(r, label=names.get(r.label, r.label)) for r in recordings]


def test_rest_is_the_class_that_is_given_or_named_so_or_clearly_quietest():
    def rest(recordings, **options):
        trained = edge_rbf.train(recordings, **options)
        return trained.labels[trained.rest] if trained.rest >= 0 else None

    takes = simulate.emg(GESTURES[:3])
    assert rest(takes, rest="fist") == "fist"
    assert rest(renamed(takes, rest="zzz", open="No Motion")) == "No Motion"
    assert rest(renamed(takes, rest="zzz")) == "zzz"
    assert rest([r for r in takes if r.label != "rest"]) is None


def test_a_rest_that_is_forgotten_and_taught_again_is_still_no_action():
    taught = model().forget("rest").teach(simulate.emg(["rest"], seed=2))
    frames = wearing(rounds=1).frames
    assert "rest" not in taught.predict(Recording(frames, rate=RATE)).action
    assert_same(CModel(taught).raw(frames), on_host(taught, frames))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rest": "calm"}, "not one of the labels"),
        ({"ring": True, "classifier": "svm"}, "does not apply"),
        ({"ring": True, "sensor": "envelope"}, "does not apply"),
        ({"ring": True, "log": False}, "log features"),
        ({"rest": "rest", "sensor": "audio"}, "--rest is for"),
    ],
)
def test_options_that_cannot_be_had_are_refused(options, message):
    with pytest.raises(DataError, match=message):
        edge_rbf.train(simulate.emg(GESTURES[:3]), **options)


def test_a_ring_needs_four_channels():
    with pytest.raises(DataError, match="4 to 32 channels"):
        model(3, ring=True)


@pytest.mark.parametrize("lag", [-1.0, 0.4, 1.2])
def test_cues_may_lead_or_trail_the_muscle(lag):
    exact = simulate.session(GESTURES, 3, seconds=4)
    cued = replace(exact, frame_labels=np.roll(exact.frame_labels, -round(lag * RATE)))
    trained, best = edge_rbf.train(cued), edge_rbf.train(exact)
    assert trained.threshold < 1.5 * best.threshold
    assert share_right(trained.predict(wearing())) > share_right(best.predict(wearing())) - 0.02


def test_control_counts_holds_strays_and_onsets():
    cue = np.repeat(["rest", "fist", "rest", "open"], 40)
    action = np.full(160, "", "U4")
    action[46:84], action[90:93], action[124:150], action[150:152] = "fist", "flex", "open", "fist"
    found = replace(model().predict(wearing(1)), cue=cue, action=action, time=np.arange(160) / 20)
    scores = control(replace(found, recording=np.zeros(160, np.int64)), "rest", 0.05)
    assert (scores.held, scores.strays_per_minute, scores.onset_ms) == pytest.approx((30 / 40, 15, 275))
