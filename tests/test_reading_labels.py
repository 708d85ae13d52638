"""Skipping and renaming labels, and columns that would give the label away."""

import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import edge_rbf
from edge_rbf.errors import DataError
from edge_rbf.recordings.columns import match_channels
from edge_rbf.recordings.reader import read
from edge_rbf.recordings.recording import Recording
from tests.folders import command, succeed

RANDOM = np.random.default_rng(0)
LABELS = np.repeat(["rest", "move", "rest", "fist", "move"], 20)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, header=True, **columns):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(name, index=False, header=header)
    return name


def noise(rows=100):
    return {name: RANDOM.normal(size=rows).round(3) for name in "abc"}


def test_skipped_frames_leave_a_gap_and_keep_their_places():
    columns = noise()
    (whole,) = read(
        put("a.csv", n=np.arange(100) + 5 * (np.arange(100) >= 70), **columns, label=LABELS, rep=LABELS)
    )
    (recording,) = read("a.csv", skip="move")
    kept = np.flatnonzero(LABELS != "move")
    assert recording.frames.tolist() == whole.frames[kept].tolist()
    assert recording.frame_labels.tolist() == recording.columns["rep"].tolist() == LABELS[kept].tolist()
    assert (whole.gaps, recording.gaps) == ((70,), (20, 50))
    assert recording.in_source(np.arange(60)).tolist() == kept.tolist()
    assert recording.cut(15, 30).in_source(np.arange(15)).tolist() == kept[15:30].tolist()
    assert read("a.csv", skip=["rest"])[0].in_source(np.arange(1)).tolist() == [20]


def test_labels_are_renamed_at_once_and_skipped_by_either_name():
    put("a.csv", **noise(), label=LABELS)
    put("b.csv", **noise())
    first, second = read(".", rename={"rest": "fist", "fist": "rest", "b": "a long name"})
    assert (first.frame_labels[[0, 20, 60]].tolist(), second.label) == (
        ["fist", "move", "rest"],
        "a long name",
    )
    for skip in ("b,move", "other", ["b", "move"]):
        (only,) = read(".", rename={"b": "other", "move": "other"}, skip=skip)
        assert set(only.frame_labels) == {"rest", "fist"}


def test_a_label_that_is_not_there(caplog):
    put("a.csv", **noise(), label=LABELS)
    for options in ({"skip": "mvoe"}, {"rename": {"mvoe": "x"}}):
        with pytest.raises(DataError, match=r"label mvoe.*fist, move, rest"):
            read("a.csv", **options)
    assert len(read("a.csv", skip="mvoe", known_channels="abc")[0].frames) == 100
    assert "mvoe" in caplog.text
    with pytest.raises(DataError, match="Every frame"):
        read("a.csv", skip=set(LABELS))


def test_the_options_on_the_command_line():
    put("a.csv", **noise(), label=LABELS)
    facts = json.loads(succeed("inspect", "a.csv", "--skip", "move", "--rename", "fist=rest", "--json"))
    assert facts["labels"] == {"rest": 60}
    assert "OLD=NEW" in command("inspect", "a.csv", "--rename", "fist").output
    for name in ("train", "predict", "evaluate", "teach", "report", "verify", "compare", "inspect"):
        assert {"--skip", "--rename", "--transpose"} <= set(succeed(name, "--help").split())


@pytest.mark.parametrize("first", [True, False])
def test_a_class_number_with_no_header_is_no_channel(first, caplog):
    for number, name in enumerate(["fist", "rest"]):
        columns = {"y": number, **noise()} if first else {**noise(), "y": number}
        put(f"data/{name}/1.csv", header=False, **columns)
    assert [len(r.channels) for r in read("data")] == [3, 3]
    assert "--label-column" in caplog.text
    assert len(read("data", channels="1-4")[0].channels) == 4


def test_a_label_that_changes_within_files_must_be_named():
    for number in (1, 2):
        put(f"data/g{number}.txt", header=False, **noise(), y=np.repeat([0, number, 0, number], 25))
    with pytest.raises(DataError, match="--label-column 4"):
        read("data")
    assert set(read("data", label_column=4)[1].frame_labels) == {"0", "2"}
    assert len(read("data", ignore=4)[0].channels) == 3


@pytest.mark.parametrize(("header", "column"), [(True, "gesture"), (False, "4")])
def test_peoples_names_do_not_stand_in_for_a_column_of_labels(header, column):
    for person in ("ann", "bob"):
        put(f"data/{person}.csv", header=header, **noise(), gesture=LABELS)
    with pytest.raises(DataError, match=f"--label-column {column}"):
        read("data")
    assert read("data", label_column=column)[0].frame_labels.tolist() == LABELS.tolist()
    assert read("data", ignore=column)[0].label == "ann"


def test_the_classes_of_a_shuffled_table_are_no_channel():
    assert len(read(put("a.csv", header=False, **noise(), y=RANDOM.integers(1, 4, 100)))[0].channels) == 3


@pytest.mark.parametrize(
    "name", ["TVC", "TVC (log CFU/g)", "TVB-N", "total viable count", "gesture", "class_id"]
)
def test_a_lab_result_is_known_by_its_name(name):
    put("a.csv", **noise(), **{name: RANDOM.random(100)}, label=LABELS)
    assert read("a.csv")[0].channels == ("a", "b", "c")
    assert len(read("a.csv", keep=name)[0].columns[name]) == 100


def test_a_lab_result_is_known_by_standing_still():
    for i, name in enumerate(["fresh/1", "fresh/2", "spoiled/1"]):
        put(f"data/{name}.csv", **noise(), brix=3.5 + i)
    assert read("data")[0].channels == ("a", "b", "c")
    code = np.unique(LABELS, return_inverse=True)[1] * 1.5
    assert read(put("a.csv", **noise(), code=code, label=LABELS))[0].channels == ("a", "b", "c")


@pytest.mark.parametrize(
    "last",
    [
        lambda i: 0,
        lambda i: RANDOM.integers(-3, 4, 100),
        lambda i: np.abs(6 * np.sin(np.arange(100) / 30)).round(),
        lambda i: 45 + np.arange(100) // (60 + i),
        lambda i: RANDOM.integers(0, 9 + 40 * i, 100),
    ],
)
def test_flat_quiet_and_slow_sensors_stay_channels(last):
    for i, name in enumerate(["fist", "rest"]):
        put(f"data/{name}/1.csv", header=False, **noise(), z=last(i))
    assert len(read("data")[0].channels) == 4


@pytest.mark.parametrize("codes", [(2, 3, 4), (10, 20, 30), (-1, 1), (3, 7), range(10)])
@pytest.mark.parametrize("order", [np.sort, RANDOM.permutation])
@pytest.mark.parametrize("slow", [False, True])
def test_any_numbering_of_classes_is_no_channel(codes, order, slow):
    channels = {name: (300 + row.cumsum() / 3).round() if slow else row for name, row in noise().items()}
    labels = order(np.resize(codes, 100))
    assert len(read(put("a.csv", header=False, **channels, y=labels))[0].channels) == 3
    assert (
        len(read(put("a.csv", header=False, **channels, y=labels, z=np.arange(100) // 25))[0].channels) == 3
    )


def test_a_yes_or_no_feature_stays_a_channel():
    assert "milk" in read(put("a.csv", **noise(), milk=1 * (LABELS == "fist"), label=LABELS))[0].channels


def test_a_clock_is_not_taken_for_a_models_channel():
    known = read(put("a.csv", header=False, **noise()))[0].channels
    for clock in (np.arange(100), 1.7e9 + np.arange(100) / 50):
        put("b.csv", header=False, **{**noise(), "a": clock})
        with pytest.raises(DataError, match=r"Column 1 .* leaves 2 channels"):
            read("b.csv", known_channels=known)


def test_a_dataframe_keeps_its_names():
    table = pd.DataFrame({"x": [1.0], "y": [2.0]})
    assert match_channels(Recording(table[["y", "x"]]), Recording(table).channels).frames.tolist() == [[1, 2]]
    assert Recording(table, channels=("p", "q")).channels == ("p", "q")
    assert Recording(pd.DataFrame([[1, 2]])).numbered
    labelled = Recording(table.assign(time=0.5, label=7))
    assert (labelled.channels, labelled.frame_labels.tolist()) == (("x", "y"), ["7"])
    with pytest.raises(DataError, match="fist"):
        Recording(table.assign(note="fist"))


@pytest.mark.parametrize("name", ["Trigger", "activity", "hour", "year", "mm"])
def test_a_name_alone_does_not_drop_a_lively_column(name):
    assert name in read(put("a.csv", **noise(), **{name: RANDOM.integers(300, 700, 100)}))[0].channels


def test_a_rising_feature_is_no_clock():
    rising = 20 + np.arange(100) * 0.7
    assert (
        "weight" in read(put("a.csv", weight=rising, **noise(), label=RANDOM.integers(0, 2, 100)))[0].channels
    )
    assert "f1" in read(put("a.csv", f1=2e9 + rising, f2=noise()["a"]))[0].channels


def test_a_counter_that_cuts_every_window_short_is_named():
    for name in ("fist", "rest"):
        put(f"data/{name}/1.csv", seq=np.arange(400) + np.arange(400) // 20, **noise(400))
    output = command("train", "data", "--sensor", "emg", "--rate", 200, "-o", "m.erbf").output
    assert "counter seq cut them short" in " ".join(output.split())


@pytest.mark.parametrize("days", [("daya", "dayb"), ("Session 1", "Session 2"), ("2026-03-01", "2026-03-08")])
def test_days_are_not_learned_as_classes_unless_a_pattern_says_so(days):
    for day, (index, name), take in itertools.product(days, enumerate(["tea", "mint"]), range(2)):
        put(f"d/{day}/{name}_{take}.csv", a=RANDOM.normal(9 * index, 1, 20), b=RANDOM.normal(size=20))
    with pytest.raises(DataError, match=r"folders .* or the files' names \(mint, tea\)"):
        edge_rbf.train(read("d"), sensor="table")
    assert edge_rbf.train(read("d", pattern="{label}/*.csv"), sensor="table").labels == days
    model = edge_rbf.train(read("d", pattern="{day}/{label}_*.csv"), sensor="table")
    assert model.labels == ("mint", "tea") and edge_rbf.evaluate(model, read("d")).accuracy == 1


@pytest.mark.parametrize(
    ("folders", "names"),
    [(("reps", "runs"), ("left", "right")), (("day1", "day3"), ("banana_a", "banana_b"))],
)
def test_plurals_and_lettered_takes_need_no_pattern(folders, names):
    for (index, folder), name in itertools.product(enumerate(folders), names):
        put(f"d/{folder}/{name}.csv", a=RANDOM.normal(9 * index, 1, 20), b=RANDOM.normal(size=20))
    assert edge_rbf.train(read("d"), sensor="table").labels == folders


def test_raw_emg_whose_offset_differs_with_the_gesture_is_no_envelope():
    takes = [
        edge_rbf.Recording(RANDOM.normal(offset + 9 * take, size, (600, 2)), label, 200)
        for label, offset, size in [("rest", 450, 3), ("fist", 600, 20)]
        for take in range(3)
    ]
    assert edge_rbf.train(takes, sensor="emg").labels == ("fist", "rest")
