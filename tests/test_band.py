"""Following a band that turns, and all of a band's stages together on every back end."""

import json
import logging
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import edge_rbf
from edge_rbf import simulate
from edge_rbf.cli.main import main
from edge_rbf.evaluation.control import control
from edge_rbf.model import ring
from edge_rbf.model.action import NO_ACTION
from edge_rbf.model.decisions import Raw
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.alignment import best_turn
from edge_rbf.runner.host import HostRunner
from tests.band_cases import (
    GESTURES,
    RATE,
    break_channel,
    model,
    reversed_band,
    share_right,
    wearing,
)
from tests.c_runtime import CModel
from tests.link_cases import assert_same, copies_fixture, on_host  # noqa: F401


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
