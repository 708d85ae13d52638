"""Teaching a model, in float and in the C that boards run."""

import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import edge_rbf
from benchmarks.datasets import arrays, trials
from edge_rbf import Recording, simulate
from edge_rbf.errors import DataError, ModelError
from edge_rbf.export import integer
from edge_rbf.export.c_tables import tables
from edge_rbf.model.decisions import DRIFT_ALARM, vote
from firmware_export.header import render_header
from tests import models
from tests.c_runtime import STRICT, CModel
from tests.needs import needs_data, needs_tools

CENTRES = np.random.default_rng(0).normal(size=(8, 6)) * 5
pytestmark = needs_tools("gcc")


def rows(labels, count, seed=1, shift=0.0):
    """`count` rows of each class, interleaved. Class "a" lies at CENTRES[0], and so on."""
    names = np.tile(list(labels), count)
    centres = CENTRES[[ord(name) - ord("a") for name in names]]
    return [
        Recording(
            centres + shift + np.random.default_rng(seed).normal(size=centres.shape), frame_labels=names
        )
    ]


def trained(labels="abc", **options):
    return edge_rbf.train(rows(labels, 150, seed=0), sensor="table", **options)


def in_float(model, recordings, recalibrate=False):
    return model.teach(recordings, recalibrate)


def in_c(model, recordings, recalibrate=False):
    compiled = CModel(model)
    taught = compiled.teach(recordings, recalibrate)
    assert compiled.kept
    return taught


def assert_works(model, recordings, accuracy=0.97, rejected=0.1):
    result = edge_rbf.evaluate(model, recordings, "int")
    assert result.accuracy >= accuracy
    assert result.rejected <= rejected


both_learners = pytest.mark.parametrize("teach", [in_float, in_c])
both_shapes = pytest.mark.parametrize("shape", ["shared", "own"])


@both_shapes
def test_the_two_learners_reach_the_same_state(shape):
    model = trained(shape=shape, neurons=7)
    lesson = [*rows("abcd", 40), *rows("ab", 30, shift=40), *rows("ef", 30), *rows("c", 30, shift=-40)]
    ours, theirs = (teach(model, lesson).head.neurons() for teach in (in_float, in_c))
    np.testing.assert_array_equal(ours.labels, theirs.labels)
    np.testing.assert_allclose(ours.counts, theirs.counts, atol=2)
    np.testing.assert_allclose(ours.centres, theirs.centres, atol=0.1)
    np.testing.assert_allclose(
        ours.scatters[0] / ours.weights[0], theirs.scatters[0] / theirs.weights[0], atol=0.05
    )


@both_learners
def test_a_flood_of_a_new_class_loses_no_old_one(teach):
    assert_works(teach(trained("ab"), rows("c", 5000)), rows("abc", 100, seed=2))


@both_learners
def test_when_memory_is_full_neurons_merge_and_no_class_vanishes(teach):
    model = trained()
    for step in range(1, 9):
        model = teach(model, [*rows("a", 6, shift=8.0 * step), *rows("bc", 1)])
    assert len(model.head.unit_labels) == model.head.layout.slots
    model = teach(model, rows("def", 20))
    assert_works(model, rows("abcdef", 50, seed=2))


def test_with_no_room_for_a_class_nothing_changes():
    model = trained(spare_classes=1).teach(rows("d", 10))
    with pytest.raises(ModelError, match=r"no room for 'e'.*Nothing was changed"):
        model.teach(rows("ae", 10))
    with pytest.raises(ModelError, match="no room for the names"):
        trained(spare_classes=1).teach([replace(rows("d", 3)[0], label="n" * 60, frame_labels=None)])
    compiled = CModel(model)
    assert compiled.c.add_class(b"e") == -1
    assert compiled.pull().memory_bytes() == model.memory_bytes()


@both_shapes
def test_forgetting_is_the_same_in_c_and_makes_room(shape):
    model = trained(shape=shape).teach([*rows("def", 10), *rows("b", 10, shift=50), *rows("ac", 1)])
    compiled = CModel(model)
    for label in "be":
        assert compiled.c.forget(model.labels.index(label))
        model = model.forget(label)
        assert compiled.pull().memory_bytes() == model.memory_bytes()
    model = model.teach(rows("gh", 20))
    assert model.labels == tuple("acdfgh")
    assert_works(model, rows("acdfgh", 30, seed=2))
    with pytest.raises(ModelError, match="last class"):
        trained("ab").forget("a").forget("b")


def test_a_label_that_differs_only_in_case_is_refused():
    with pytest.raises(DataError, match="only in case"):
        trained().teach([replace(rows("a", 3)[0], label="A", frame_labels=None)])


@both_learners
@both_shapes
@pytest.mark.parametrize("recalibrate", [True, False])
def test_a_drift_of_fifty_sigma(teach, shape, recalibrate):
    model = teach(trained(shape=shape, spare_classes=0, neurons=3), rows("abc", 30, shift=50), recalibrate)
    assert_works(model, rows("abc", 100, seed=2, shift=50))


@both_learners
@both_shapes
def test_nearly_identical_samples_do_not_make_the_rest_strange(teach, shape):
    stuck = [
        Recording(np.random.default_rng(0).normal(CENTRES[0] + 0.3, 0.08, (20_000, 6)), "a"),
        *rows("bc", 1),
    ]
    assert_works(teach(trained(shape=shape), stuck), rows("abc", 200, seed=2), rejected=0.05)


@both_learners
@both_shapes
def test_a_tenth_of_outliers_neither_confuses_nor_blinds(teach, shape):
    (lesson,) = rows("abc", 2000)
    random = np.random.default_rng(0)
    wild = random.random(len(lesson.frames)) < 0.1
    lesson.frames[wild] = random.uniform(-200, 200, (wild.sum(), 6))
    model = teach(trained(shape=shape), [lesson])
    assert_works(model, rows("abc", 200, seed=2), rejected=0.05)
    assert model.predict(rows("d", 100)).unknown.mean() > 0.95


@both_learners
def test_one_sample_a_class(teach):
    model = edge_rbf.train(rows("abc", 1, seed=0), sensor="table")
    assert_works(teach(model, rows("d", 1)), rows("abcd", 50, seed=2), accuracy=0.9, rejected=0.3)


def test_saturated_input_is_refused():
    model, railed = trained(), np.full((5, 6), 1e9)
    with pytest.raises(ModelError, match="far beyond the range"):
        model.teach(Recording(railed, "a"))
    compiled = CModel(model)
    assert not compiled.run(railed, label=0)[0]["learned"].any()
    assert compiled.pull().memory_bytes() == model.memory_bytes()


@both_shapes
def test_a_million_updates_under_the_sanitizers(shape, tmp_path):
    model = trained(shape=shape)
    (tmp_path / "model.h").write_text(render_header(tables(model)))
    flags = ["-std=c99", "-O2", *STRICT, "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    source = Path(__file__).with_name("million_updates.c")
    subprocess.run(["gcc", *flags, f"-I{tmp_path}", source, "-o", tmp_path / "run"], check=True)
    samples = model.front.samples(rows("abc", 1000)[0].frames).astype(np.int32)
    memory = subprocess.run(
        [tmp_path / "run"], input=samples.tobytes(), capture_output=True, check=True
    ).stdout
    worn = model.with_memory(memory)
    assert worn.memory_bytes() != model.memory_bytes()
    assert_works(worn, rows("abc", 200, seed=2), rejected=0.05)
    assert worn.predict(rows("d", 100)).unknown.mean() > 0.95


@pytest.fixture(scope="module", params=["shared", "own"])
def compiled(request):
    return CModel(trained(shape=request.param))


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0.01, 1, 30, 200]), st.booleans()), max_size=6))
def test_after_any_lessons_the_pulled_model_equals_the_c_bit_for_bit(compiled, lessons):
    compiled.c.init()
    random = np.random.default_rng(0)
    for label, spread, recalibrate in lessons:
        if recalibrate:
            compiled.c.recalibrate()
        compiled.run(random.normal(size=(40, 1)) * spread + random.normal(size=(40, 6)) * spread / 50, label)
    model, frames = compiled.pull(), random.normal(size=(30, 6)) * np.geomspace(1, 500, 30)[:, None]
    ours, theirs = (
        integer.decide(model, integer.features(model, model.front.samples(frames))),
        compiled.raw(frames),
    )
    for name in ("nearest", "novelty", "confidence"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


def test_learning_does_not_depend_on_predictions_in_between():
    model, (lesson,) = trained(), rows("a", 60, shift=2)
    plain, mixed = CModel(model), CModel(model)
    plain.run(lesson.frames, label=0)
    for row in lesson.frames:
        mixed.run(row[None])
        mixed.run(row[None], label=0)
    assert plain.pull().memory_bytes() == mixed.pull().memory_bytes()


def test_recalibrating_some_classes_is_refused_after_a_drift_and_allowed_without_one():
    model = trained("abcd")
    with pytest.raises(ModelError, match="Still needed: c, d"):
        model.teach(rows("ab", 5, shift=6), recalibrate=True)
    touched = model.teach(rows("ab", 5), recalibrate=True)
    assert sorted(touched.head.neurons().counts[:4]) == [150, 150, 155, 155]
    assert_works(touched, rows("abcd", 100, seed=2))


@needs_data
def test_two_gases_are_not_enough_and_six_are():
    data = arrays("gas_drift")
    x, y, batch = data["x"], data["class_names"][data["y"]], data["batch"]
    model = edge_rbf.train(Recording(x[batch == 1], frame_labels=y[batch == 1]), sensor="table")
    random = np.random.default_rng(0)
    drawn = np.concatenate(
        [random.choice(np.flatnonzero((batch == 9) & (y == gas)), 5, False) for gas in model.labels]
    )
    with pytest.raises(ModelError, match="Still needed: ammonia, ethanol, ethylene, toluene"):
        model.teach(Recording(x[drawn[:10]], frame_labels=y[drawn[:10]]), recalibrate=True)
    rest = np.setdiff1d(np.flatnonzero(batch == 9), drawn)
    taught = in_c(model, [Recording(x[drawn], frame_labels=y[drawn])], recalibrate=True)
    assert_works(taught, [Recording(x[rest], frame_labels=y[rest])], accuracy=0.93)


@both_learners
def test_a_moved_band_raises_the_drift_indicator_and_recalibration_lowers_it(teach):
    model, moved = models.model("emg"), simulate.emg(repetitions=2, turn=1.5, seed=5)

    def drift(model, recordings):
        compiled = CModel(model)
        return [compiled.run(r.frames)[0]["drift"][-1] / 255 for r in recordings][-1]

    assert drift(model, models.recordings("emg")) < DRIFT_ALARM < drift(model, moved)
    model = teach(model, moved[::2], recalibrate=True)
    assert drift(model, moved[1::2]) < DRIFT_ALARM
    assert_works(model, moved[1::2])


@both_learners
def test_a_gesture_that_starts_from_rest_does_not_take_rest_over(teach):
    model = models.model("emg")
    rest, fist = simulate.emg(("rest", "fist"), repetitions=1, seed=7)
    slow_start = replace(fist, frames=np.vstack([rest.frames[:160], fist.frames]))
    assert_works(teach(model, [slow_start] * 3), models.recordings("emg"))


@needs_data
def test_a_firmer_contraction_is_stronger_but_not_unknown():
    model = edge_rbf.train(trials("emg_myo", subject=0, session=0), sensor="emg")
    later = [r for r in trials("emg_myo", subject=0, session=1) if r.label != "neutral"]
    usual, firm = (model.predict([replace(r, frames=r.frames * gain) for r in later]) for gain in (1, 2))
    assert firm.unknown.mean() < usual.unknown.mean() + 0.05
    assert firm.strength.mean() > usual.strength.mean() + 0.15


@pytest.mark.parametrize("size", [1, 2, 5, 32])
def test_voting_is_the_same_in_c(compiled, size):
    compiled.c.init()
    random = np.random.default_rng(size)
    numbers, _ = compiled.run(CENTRES[random.integers(0, 5, 200)] + random.normal(size=(200, 6)), vote=size)
    winners, unknown = vote(numbers["nearest"], numbers["unknown"] > 0, np.zeros(200, int), size)
    np.testing.assert_array_equal(numbers["vote"], np.where(unknown, -1, winners))


def test_a_vote_is_a_majority_within_one_recording():
    winners, unknown = vote(
        np.array([0, 0, 1, 1, 2]), np.array([0, 1, 1, 0, 0], bool), np.array([0, 0, 0, 0, 1]), 3
    )
    assert winners.tolist() == [0, 0, 0, 1, 2]
    assert unknown.tolist() == [False, False, True, True, False]


def test_confidence_is_the_chance_of_being_right():
    def overlapping(seed):
        labels = np.arange(4000) % 2
        frames = np.random.default_rng(seed).standard_t(6, size=(4000, 3)) + labels[:, None]
        return Recording(frames, frame_labels=np.array(["a", "b"])[labels])

    decisions = edge_rbf.predict(edge_rbf.train(overlapping(0), sensor="table"), overlapping(1), "int")
    for low in (0.5, 0.7, 0.9):
        band = (low <= decisions.confidence) & (decisions.confidence < low + 0.2)
        assert np.mean(decisions.nearest[band] == decisions.truth[band]) == pytest.approx(
            decisions.confidence[band].mean(), abs=0.05
        )


@both_learners
def test_an_enose_rejects_an_unknown_odour_learns_it_and_recovers_from_age(teach):
    model = edge_rbf.train(simulate.enose(simulate.ODOURS[:4], sniffs=10), sensor="enose")
    assert model.predict(simulate.enose(["mint"], seed=1)).unknown.all()
    model = teach(model, simulate.enose(["mint"], sniffs=3, seed=2))
    assert_works(model, simulate.enose(seed=3), rejected=0.2)
    aged = model.predict(simulate.enose(age=1, seed=4))
    assert aged.unknown.mean() > 0.95 and np.all(aged.unknown | (aged.label == aged.truth))
    assert_works(
        teach(model, simulate.enose(sniffs=3, age=1, seed=5), True),
        simulate.enose(age=1, seed=4),
        rejected=0.2,
    )
