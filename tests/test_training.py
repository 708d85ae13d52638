"""What `train` holds out, and what it refuses."""

from dataclasses import replace

import numpy as np
import pytest

from edge_rbf import Recording, evaluate, predict, read, simulate, train
from edge_rbf.errors import DataError
from edge_rbf.runner.host import HostRunner
from edge_rbf.training.estimate import estimate
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer


def trainer(recordings, **options):
    return Trainer.of(recordings, TrainOptions(**options))


def test_random_labels_score_near_chance_although_windows_overlap():
    random = np.random.default_rng(0)
    recordings = [
        Recording(random.normal(size=(400, 8)) * random.lognormal(3, 0.5, 8), label, 200)
        for label in random.permutation(["a", "b", "c", "d"] * 12)
    ]
    result = estimate(trainer(recordings, hop="25ms"))
    assert result.confusion.accuracy < 0.42
    assert result.lda_accuracy < 0.42
    assert "whole recordings" in result.held_out


@pytest.mark.parametrize("repetitions", [(1, 1, 1), (1, 3, 7), (2, 2, 2)])
@pytest.mark.parametrize("forward", [False, True])
def test_no_frame_is_on_both_sides_of_a_fold(repetitions, forward):
    recordings = [
        r for g, count in zip(simulate.GESTURES, repetitions, strict=False) for r in simulate.emg([g], count)
    ]
    made = trainer(recordings, forward=forward)
    origin = made.data.origin
    starts = 10 * (np.arange(len(origin)) - np.searchsorted(origin, origin))
    assert made.split.folds
    for train_rows, test in made.split.folds:
        same = origin[train_rows, None] == origin[test]
        assert not (same & (np.abs(starts[train_rows, None] - starts[test]) < 50)).any()
        assert not (forward and (same & (train_rows[:, None] > test)).any())
    assert ("stretches of time, with a gap" in made.split.held_out) == (1 in repetitions)


def wearings():
    return [
        replace(r, fields={"day": str(day), "rep": r.source[-1]})
        for day, turn in ((9, 0), (10, 1.3), (11, 2.9))
        for r in simulate.emg(repetitions=2, seconds=1, turn=turn, seed=day)
    ]


def test_the_coarsest_group_is_held_out_by_default_and_it_matters():
    by_day, by_rep = estimate(trainer(wearings())), estimate(trainer(wearings(), group="REP"))
    assert "day (9, 10, 11)" in by_day.held_out
    assert by_day.confusion.accuracy < by_rep.confusion.accuracy - 0.2


def test_forward_never_trains_on_a_later_day():
    made = trainer(wearings(), forward=True)
    days = np.array([int(made.data.recordings[i].fields["day"]) for i in made.data.origin])
    assert [(set(days[a]), set(days[b])) for a, b in made.split.folds] == [({9}, {10}), ({9, 10}, {11})]


def test_one_short_recording_a_class_is_enough():
    for recordings, sensor in (
        (simulate.emg(repetitions=1, seconds=0.3), "emg"),
        (simulate.enose(sniffs=1), "enose"),
    ):
        assert estimate(trainer(recordings, sensor=sensor)).as_dict()["accuracy"] is None
        decisions = train(recordings, sensor).predict(recordings)
        assert decisions.label.tolist() == decisions.truth.tolist()


def test_a_label_column_cuts_a_recording_into_runs():
    parts = simulate.emg(repetitions=1)
    whole = Recording(
        np.vstack([r.frames for r in parts]), rate=200, frame_labels=np.repeat([r.label for r in parts], 400)
    )
    model = train(whole)
    assert model.to_bytes() == train(parts).to_bytes()
    found = model.predict(whole)  # An action must not know where a label changes.
    assert found.time[[0, 36]].tolist() == [0.25, 2.05] and found.truth[35:41].tolist() == [
        "rest",
        *[""] * 4,
        "fist",
    ]


def test_another_rate_is_refused_with_both_unless_it_is_close():
    model = train(simulate.emg())
    for use in (model.predict, model.teach):
        with pytest.raises(DataError, match="recorded at 400 Hz, but the model was trained at 200 Hz"):
            use(simulate.emg(repetitions=1, rate=400))
    close = model.predict(simulate.emg(repetitions=1, rate=180))
    assert np.mean(close.nearest == close.truth) > 0.95


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda r: replace(r, label="same"), {}, "two classes or more"),
        (lambda r: replace(r, rate=None), {}, "--rate 200"),
        (lambda r: replace(r, rate=100 * (2 + (r.label == "fist"))), {}, "200 Hz and .* at 300 Hz"),
        (lambda r: replace(r, label=None), {}, "has no label"),
        (lambda r: replace(r, label=r.label * 40), {}, "1 to 100 bytes"),
        (lambda r: replace(r, frames=r.frames * 0), {}, "exactly the same"),
        (
            lambda r: replace(r, frames=np.where(r.frames > 2200, np.nan, r.frames)),
            {},
            r"frame \d+: ch\d is nan",
        ),
        (lambda r: r.cut(0, 20), {}, "shorter than a window of 50 frames"),
        (lambda r: r.cut(0, 20) if r.label == "fist" else r, {}, "No recording of fist"),
        (lambda r: replace(r, frames=np.tile(r.frames, 40), channels=()), {}, "limit of 256"),
        (None, {"hop": "1s"}, "hop must be"),
        (None, {"window": "1h"}, "limit of 65,535"),
        (None, {"rate": 1e7}, "--rate must be"),
        (None, {"features": "mav,foo"}, "no feature called 'foo'"),
        (None, {"group": "moon"}, "no field or column 'moon'"),
        (None, {"neurons": 5}, "need 10 slots"),
        (None, {"sensor": "table", "mains": 50}, "does not apply"),
    ],
)
def test_what_cannot_be_trained_gets_a_message(change, options, message):
    recordings = simulate.emg(repetitions=1, seconds=1)
    with pytest.raises(DataError, match=message):
        train(list(map(change, recordings)) if change else recordings, **options)


def test_more_classes_than_the_limit():
    table = Recording(np.arange(500.0), frame_labels=np.arange(500).astype(str))
    with pytest.raises(DataError, match="500 labels"):
        train(table, sensor="table")


def test_labels_may_be_numbers_and_zero_is_one():
    rows = np.random.default_rng(0).normal(size=(60, 2)) + 9 * (np.arange(60) % 2)[:, None]
    for recordings in (
        Recording(rows, frame_labels=np.arange(60) % 2),
        [Recording(rows[i::2], i) for i in (0, 1)],
    ):
        model = train(recordings, "table")
        assert model.labels == ("0", "1")
        assert evaluate(model, recordings).accuracy == 1


def test_numbered_files_are_classes_or_takes_as_the_model_suggests(tmp_path):
    takes = simulate.emg(simulate.GESTURES[:3], repetitions=1)
    for folder, numbers in (("hand", (0, 7, 42)), ("monday", (7,)), ("wave", (1, 2))):
        (tmp_path / folder).mkdir()
        for number, take in zip(numbers, takes, strict=False):
            np.savetxt(tmp_path / folder / f"{number}.csv", take.frames, fmt="%d", delimiter=",")
    model = train(read(tmp_path / "hand", rate=200))
    assert model.labels == model.teach(read(tmp_path / "monday")).labels == ("0", "42", "7")
    assert model.teach(read(tmp_path / "wave")).labels[3:] == ("wave",)


def with_glitches(recordings, size):
    for recording in recordings[::3]:
        recording.frames[200, 2] = size
    return recordings


def test_glitches_in_training_neither_hide_strangers_nor_cost_the_integers_their_precision():
    known, stranger = simulate.GESTURES[:-1], simulate.emg(["pinch"], seed=1)
    model = train(with_glitches(simulate.emg(known, seconds=5), 32767))
    assert evaluate(model, simulate.emg(known, seed=1), "int").accuracy > 0.99
    assert predict(model, stranger, "int").unknown.mean() > 0.9


@pytest.mark.parametrize("sniffs", [1, 2, 3])
@pytest.mark.parametrize("options", [{}, {"hop": "2s"}])
def test_a_few_sniffs_a_class_do_not_make_later_ones_strange(sniffs, options):
    result = evaluate(train(simulate.enose(sniffs=sniffs), "enose", **options), simulate.enose(seed=1))
    assert result.accuracy > 0.9
    assert result.rejected < 0.2


def test_a_column_that_was_constant_never_stops_a_lesson():
    rows = np.column_stack([np.random.default_rng(0).normal(size=40) + 9 * (np.arange(40) % 2), np.zeros(40)])
    model = train(Recording(rows, frame_labels=np.arange(40) % 2), "table")
    assert HostRunner(model).teach(Recording(rows[:1] + np.array([0, 3e4]), "0")).refused == 0


def test_a_spreadsheets_error_is_no_comment_and_concentration_is_no_feature(tmp_path):
    path = tmp_path / "gas.csv"
    path.write_text("a,b,Concentration,label\n" + "1.5,2,10,x\n3,4.5,20,y\n" * 4)
    assert read(path)[0].channels == ("a", "b")
    path.write_text(path.read_text() + "#DIV/0!,4,20,y\n2,3,10,x\n")
    with pytest.raises(DataError, match="line 10"):
        read(path)
