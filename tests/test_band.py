"""An EMG band that is worn all day: its actions, its bad electrodes and its turns, on every back end."""

import json
import logging
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from click.testing import CliRunner

import edge_rbf
from benchmarks.datasets import trials
from edge_rbf import simulate
from edge_rbf.cli.main import main
from edge_rbf.errors import DataError
from edge_rbf.evaluation.control import control
from edge_rbf.model import ring
from edge_rbf.model.action import NO_ACTION, Actor
from edge_rbf.model.decisions import Raw
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.alignment import best_turn
from edge_rbf.runner.host import HostRunner
from tests.c_runtime import CModel
from tests.link_cases import assert_same, copies_fixture, on_host  # noqa: F401
from tests.needs import needs_data

GESTURES = simulate.GESTURES[:6]
RATE = 200


@cache
def model(channels=8, **options):
    return edge_rbf.train(simulate.emg(GESTURES, repetitions=4, channels=channels), mains=50, **options)


def wearing(rounds=3, **settings):
    return simulate.session(GESTURES, rounds, **{"seed": 1, **settings})


def changed(recording, change):
    frames = recording.frames.copy()
    change(frames)
    return replace(recording, frames=frames)


def reversed_band(recording):
    return replace(recording, frames=recording.frames[:, ::-1])


def share_right(decisions, since=0):
    rows = (decisions.truth != "") & (decisions.time > since)
    return np.mean((decisions.label == decisions.truth)[rows])


def break_channel(recording, channel, kind, first=2, stop=None):
    span = slice(first * RATE, stop and stop * RATE)
    count = len(recording.frames[span])
    values = {
        "flat": np.full(count, 4095),
        "hum": np.clip(2048 + 4000 * np.sin(2 * np.pi * 60 * np.arange(count) / RATE), 0, 4095),
        "noise": np.random.default_rng(channel).normal(2048, 680, count),
    }
    return changed(recording, lambda frames: frames.__setitem__((span, channel), np.round(values[kind])))


# Actions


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


# Bad electrodes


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


# The ring


@pytest.mark.parametrize("channels", [4, 5, 8])
def test_whole_turns_are_those_of_the_frames(channels):
    trained = model(channels, ring=True)
    frames = wearing(1, channels=channels).frames
    for whole in range(channels):
        for mirrored in (0, 1):
            worn = np.roll(frames, whole, axis=1)[:, :: 1 - 2 * mirrored]
            back = ring.turned(trained.features(worn), trained.spans, 4 * (whole + channels * mirrored))
            np.testing.assert_allclose(back, trained.features(frames), atol=1e-6)


@pytest.mark.parametrize(("turn", "flip"), [(1, False), (-2.5, False), (4, False), (1.5, True)])
def test_a_turned_band_is_found_with_no_labels_and_no_wrong_action(turn, flip, caplog):
    stream = wearing(4, turn=turn)
    with caplog.at_level(logging.INFO):
        found = edge_rbf.predict(model(ring=True), reversed_band(stream) if flip else stream, "int")
    assert share_right(found, since=45) > 0.95
    assert abs((found.turn[-1] + turn + 4) % 8 - 4) <= 0.25 and found.mirrored[-1] == flip
    assert "the band was" in caplog.text
    assert control(found, "rest", 0.05).strays_per_minute < 3


def test_a_band_that_turns_while_it_is_worn_is_found_again_despite_a_bad_channel_and_gaps():
    before, after = wearing(3), break_channel(wearing(6, turn=3), 5, "flat")
    frames, labels = (
        np.concatenate([getattr(before, n), getattr(after, n)]) for n in ("frames", "frame_labels")
    )
    stream = Recording(frames, rate=RATE, frame_labels=labels, gaps=tuple(range(2000, len(frames), 2000)))
    found = model(ring=True).predict(stream)
    assert share_right(found, since=found.time[-1] - 30) > 0.85


def test_each_recording_starts_from_the_stored_turn():
    found = model(ring=True).predict([wearing(turn=3), wearing(1)])
    assert found.turn[found.recording == 0][-1] == -3 and set(found.turn[found.recording == 1]) == {0}


@pytest.mark.parametrize("gesture", ["rest", "fist", "pinch"])
def test_a_long_time_of_one_gesture_known_or_not_changes_nothing(gesture):
    lead = np.concatenate([r.frames for r in simulate.emg([gesture], repetitions=30, seed=7)])
    stream, runner = wearing(2), HostRunner(model(ring=True), "int")
    held = runner.feed(lead).raw
    assert not held.turn.any() and (gesture != "pinch" or np.mean(held.action != NO_ACTION) < 0.05)
    runner.gap()
    later, alone = runner.feed(stream.frames).raw, on_host(runner.model, stream.frames)
    assert np.mean((later.nearest == alone.nearest) & (later.unknown == alone.unknown)) > 0.98
    assert runner.model is model(ring=True)


def troubled(channels):
    """Turned and flipped, with one, two and then three bad channels, of which the first was bad before."""
    stream = break_channel(reversed_band(wearing(5, turn=1.25, channels=channels)), 0, "flat", 36, 37)
    for channel, kind, first, stop in ((0, "flat", 40, 60), (2, "noise", 50, 65), (3, "hum", 55, 58)):
        stream = break_channel(stream, channel, kind, first, stop)
    return stream


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (8, {"ring": True}),
        (9, {"ring": True, "dims": 7, "shape": "own"}),
        (8, {"ring": True, "faults": False}),
        (8, {}),
    ],
)
def test_the_header_agrees_with_the_host_bit_for_bit(channels, options):
    trained, frames = model(channels, **options), troubled(channels).frames
    expected = on_host(trained, frames)
    assert expected.turn.any() == bool(trained.ring) and expected.faults.any() == bool(trained.electrodes)
    learner = CModel(trained)
    assert_same(learner.raw(frames), expected)
    assert learner.pull() is trained  # Following wrote nothing.
    assert_same(CModel(trained, learning=False).raw(frames, block=trained.front.hop), expected)
    assert_same(CModel(trained, options=["-DERBF_INTERRUPTS"]).raw(frames), expected)
    learner.c.freeze(True)
    assert_same(learner.raw(frames), HostRunner(trained, "int", frozen=True).feed(frames).raw)


def test_wild_frames_overflow_nothing():
    random = np.random.default_rng(0)
    sizes = np.repeat(2.0 ** random.integers(0, 16, (60, 1)) * random.uniform(0.5, 1, (60, 8)), 250, axis=0)
    frames = np.round(random.uniform(-1, 1, sizes.shape) * sizes)
    for trained in (model(ring=True), model(ring=True, faults=False)):
        assert_same(CModel(trained).raw(frames), on_host(trained, frames))


def test_it_is_all_the_same_however_the_frames_arrive():
    frames, runner = troubled(8).frames, HostRunner(model(ring=True), "int")
    edges = np.sort(np.random.default_rng(0).integers(0, len(frames), 300))
    pieces = [runner.feed(piece).raw for piece in np.split(frames, edges)]
    assert_same(Raw.joined(pieces), on_host(runner.model, frames))


@pytest.mark.parametrize("frozen", [False, True])
def test_a_board_prints_what_the_host_does(frozen):
    stream = replace(troubled(8), gaps=(3000, 9000))
    here, there = (
        edge_rbf.predict(model(ring=True), stream, on, frozen=frozen) for on in ("int", "emulated:native")
    )
    assert there.to_csv() == here.to_csv() and here.mirrored.any() != frozen


@pytest.mark.parametrize("on", ["float", "emulated:native"])
def test_one_gesture_recalibrates_a_ring(on):
    trained, lesson = model(ring=True), simulate.emg(["rest", "flex"], repetitions=1, turn=2.5, seed=2)
    taught = edge_rbf.teach(trained, lesson, on, recalibrate=True)
    assert taught.turn == 22 and np.array_equal(taught.head.centres, trained.head.centres)
    tests = simulate.emg(GESTURES, repetitions=1, turn=2.5, seed=3)
    for backend in ("int", "onnx", "onnx-int8"):
        assert edge_rbf.evaluate(taught, tests, backend).accuracy > 0.98
    assert_same(CModel(taught, learning=False).raw(tests[1].frames), on_host(taught, tests[1].frames))


def test_the_header_finds_the_same_turn_from_one_gesture():
    trained, (take,) = model(ring=True), simulate.emg(["open"], repetitions=1, turn=-1.5, seed=2)
    compiled, label = CModel(trained), trained.labels.index("open")
    assert not compiled.c.align(label)  # Nothing has been held yet.
    features = np.round(compiled.run(take.frames)[1].mean(axis=0)).astype(np.int64)
    assert not any(compiled.c.align(wrong) for wrong in (trained.rest, -1, 99))
    assert compiled.c.align(label) and compiled.pull().turn == best_turn(trained, features, label) == 6


@pytest.mark.parametrize("on", ["float", "emulated:native"])
def test_a_lesson_on_a_band_that_was_followed_is_stored_with_its_turn(on):
    lesson, test = simulate.emg(["pinch"], repetitions=2, seconds=3, turn=2, seed=2)
    with edge_rbf.runner.backends.open_runner(model(ring=True), on) as runner:
        runner.feed(wearing(turn=2).frames)
        runner.begin()
        runner.learn_as("pinch")
        runner.feed(lesson.frames)
        runner.commit()
        assert runner.model.turn == 24 and share_right(runner.predict(test)) > 0.9
        runner.undo()
        assert runner.feed(test.frames).raw.turn[-1] == 0


def test_the_commands_show_it_all(tmp_path):
    def run(*words):
        result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    header = ",".join([*(f"e{i}" for i in range(8)), "cue"])
    for name, stream in (
        ("known", wearing(seed=0)),
        ("later", break_channel(wearing(4, turn=3), 6, "flat", 50)),
    ):
        rows = np.column_stack([stream.frames.astype(int), stream.frame_labels])
        np.savetxt(tmp_path / f"{name}.csv", rows, "%s", ",", header=header, comments="")
    path, reading = tmp_path / "band.erbf", ["--rate", RATE, "--label-column", "cue"]
    run("train", tmp_path / "known.csv", "--sensor", "emg", "--ring", "--rest", "rest", "-o", path, *reading)
    lines = run("predict", path, tmp_path / "later.csv", *reading).splitlines()
    assert lines[0].endswith("strength,action,speed,faults,turn,mirrored") and lines[-1].endswith(
        ",e6,-3.0,0"
    )
    followed, frozen = (
        json.loads(run("evaluate", path, tmp_path / "later.csv", "--json", *reading, *more))
        for more in ([], ["--frozen"])
    )
    assert followed["delivered"] > frozen["delivered"] + 0.15
    assert followed["strays_per_minute"] < 3 and 0 < followed["onset_ms"] < 600
