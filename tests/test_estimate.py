"""The accuracy that `train` and `evaluate` print is one to believe."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

from edge_rbf import Recording, evaluate, simulate, train
from edge_rbf.export import integer
from edge_rbf.methods.scores import interval
from edge_rbf.training.estimate import estimate
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer
from tests.c_runtime import CModel
from tests.needs import needs_tools


def trainer(recordings, **options):
    return Trainer.of(recordings, TrainOptions.of(**options))


def places(path, days=6):
    """Each odour has a new level each day, so nothing carries over to the next."""
    random = np.random.default_rng(1)
    return [
        Recording(
            level + random.normal(0, 2, (16, 4)),
            odour,
            1,
            source=path.format(day=day, odour=odour, take=take),
        )
        for day in range(days)
        for odour in ("tea", "coffee")
        for level in [random.uniform(200, 800, 4)]
        for take in range(6)
    ]


@pytest.mark.parametrize(
    "path",
    ["d/day{day}/{odour}/{take}.csv", "day{day}/raw/{odour}.{take}.csv", "/a/{odour}/day{day}/{take}.csv"],
)
def test_folders_that_hold_the_classes_are_held_out_with_no_option(path):
    result = estimate(trainer(places(path), sensor="enose"))
    assert result.held_out.startswith("whole folders (day0, day1")
    assert result.interval[0] < 0.5 < result.interval[1]
    assert estimate(trainer(places(path), sensor="enose", group="recording")).confusion.accuracy > 0.7


def test_the_interval_does_not_depend_on_what_the_folders_are_called():
    made = [trainer(places(name + "{day}/{odour}/{take}.csv", 3), sensor="enose") for name in ("day", "run")]
    assert estimate(made[0]).interval == estimate(made[1]).interval


def test_a_class_in_one_folder_does_not_stop_that():
    recordings = places("day{day}/{odour}/{take}.csv", days=3)
    recordings += [replace(r, label="mint", source=f"day0/mint/{i}") for i, r in enumerate(recordings[:3])]
    result = estimate(trainer(recordings, sensor="enose"))
    assert "whole folders" in result.held_out and "not tested, for being in only one: mint" in result.held_out


def logs(count):
    """Files that each hold every gesture twice, under a label column."""
    return [
        Recording(
            np.vstack([r.frames for r in parts]),
            rate=200,
            source=f"log{seed}.csv",
            frame_labels=np.repeat([r.label for r in parts], 200),
        )
        for seed in range(count)
        for made in [simulate.emg(simulate.GESTURES[:3], repetitions=2, seconds=1, seed=seed)]
        for parts in [made[::2] + made[1::2]]
    ]


@pytest.mark.parametrize("count", [1, 2, 3, 7])
@pytest.mark.parametrize("options", [{}, {"forward": True}, {"sensor": "table"}])
def test_a_file_is_on_both_sides_of_a_fold_only_if_that_is_said(count, options):
    made = trainer(logs(count), **options)
    sources = np.array([r.source for r in made.data.recordings])[made.data.origin]
    parted = any(set(sources[a]) & set(sources[b]) for a, b in made.split.folds)
    assert made.split.folds and parted == (count == 1) == ("split" in made.split.held_out)


def test_a_class_that_only_one_file_has_is_named():
    extra = replace(simulate.emg(["pinch"], repetitions=1)[0], source="extra.csv")
    assert "pinch, in one file, had that file split" in trainer([*logs(3), extra]).split.held_out


def test_a_number_that_only_tells_the_files_apart_is_not_predicted():
    random = np.random.default_rng(0)
    series = [
        Recording(
            random.uniform(200, 800, 4) + random.normal(0, 2, (400, 4)),
            rate=1,
            frame_labels=np.repeat(range(4), 100),
            columns={"y": np.full(400, str(y))},
        )
        for y in (1, 8, 3, 6)
    ]
    assert estimate(trainer(series, sensor="enose", window="20s", hop="5s", target="y")).errors.r2 < 0.3


def test_the_same_recordings_reject_alike_however_they_are_grouped():
    plain = [
        replace(r, frames=(r.frames - 2048) * np.linspace(1, gain, 8), source=f"{r.source}-{gain}")
        for seed, gain in enumerate((0.3, 1, 2))
        for r in simulate.emg(repetitions=2, seconds=1, seed=seed)
    ]
    efforts = [r.source.rpartition("-")[2] for r in plain]
    named = [replace(r, fields={"effort": effort}) for r, effort in zip(plain, efforts, strict=True)]
    filed = [replace(r, source=f"{effort}/{r.source}") for r, effort in zip(plain, efforts, strict=True)]
    for model in (train(named), train(filed), train(named, forward=True)):
        assert model.threshold == pytest.approx(train(plain).threshold, rel=0.2)


def test_the_interval_is_the_exact_one_for_independent_answers():
    exact = binomtest(1700, 2000).proportion_ci()
    assert interval(np.arange(2000) < 1700, np.arange(2000)) == pytest.approx(exact)


@pytest.mark.parametrize("recordings", [4, 12, 40])
def test_the_interval_covers_the_truth_when_the_windows_of_a_recording_are_alike(recordings):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(recordings), 100)
    draws = (random.random(len(groups)) < random.beta(0.8, 0.2, recordings)[groups] for _ in range(300))
    low, high = np.transpose([interval(right, groups) for right in draws])
    assert np.mean((low <= 0.8) & (high >= 0.8)) >= 0.94
    assert np.mean(high - low) < 2 / recordings**0.5


def test_delivered_wrong_and_unknown_go_by_the_label_and_the_old_keys_by_the_nearest_class():
    model = train(simulate.emg())
    result = evaluate(model, simulate.emg(turn=0.45, seed=1))
    said, found = result.decisions, result.as_dict()
    assert 0 < found["delivered"] == np.mean(said.label == said.truth) < found["accuracy"]
    assert found["wrong"] == np.mean((said.label != said.truth) & ~said.unknown)
    assert found["delivered"] + found["wrong"] + found["rejected"] == pytest.approx(1)
    assert found["confusion"] == confusion_matrix(said.truth, said.nearest, labels=model.labels).tolist()
    by_label = confusion_matrix(said.truth, said.label, labels=[*model.labels, ""])[:-1]
    assert found["confusion_with_unknown"] == by_label.tolist()


def test_more_classes_than_the_usual_axes_are_told_apart_as_well_as_by_lda():
    random, labels = np.random.default_rng(0), np.arange(2100) % 70
    rows = 0.45 * random.normal(size=(70, 56))[labels] + random.normal(size=(2100, 56))
    made = trainer(Recording(rows, frame_labels=labels), sensor="table")
    result = estimate(made)
    assert made.model().head.dims == 56
    assert result.confusion.accuracy > result.lda_accuracy - 0.02


def test_a_huge_table_is_sampled_and_keeps_its_rare_class():
    labels = np.where(np.arange(1_200_000) % 100_000 == 5, 2, np.arange(1_200_000) % 2)
    rows = np.random.default_rng(0).normal(size=(len(labels), 8)) + 4 * labels[:, None]
    data = trainer(Recording(rows, frame_labels=labels.astype("U1")), sensor="table").data
    assert len(data.labels) < 600_000 and np.sum(data.labels == 2) == 12
    np.testing.assert_array_equal(labels[data.last_frames], data.labels)
    np.testing.assert_array_equal(data.fronts[0].stream().feed(rows[data.last_frames]), data.feature_sets[0])


@needs_tools("gcc")
def test_the_c_equals_the_integer_path_with_as_many_axes_as_there_can_be():
    random, labels = np.random.default_rng(0), np.arange(600) % 3
    rows = random.normal(size=(3, 128))[labels] + random.normal(size=(600, 128))
    model = train(Recording(rows, frame_labels=labels), "table", dims=120, shape="shared", per_class=1)
    frames = np.vstack([rows[:20], 1e4 * rows[:20]])
    ours, compiled = (
        integer.decide(model, integer.features(model, model.front.samples(frames))),
        CModel(model, True),
    )
    np.testing.assert_array_equal(compiled.raw(frames).novelty, ours.novelty)
    np.testing.assert_array_equal(compiled.raw(frames).nearest, ours.nearest)
