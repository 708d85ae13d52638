"""Which lessons are kept and which are refused: the same on the host, on a board and in the exported header."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import edge_rbf
from benchmarks import harm
from benchmarks.datasets import arrays
from edge_rbf import Recording, simulate
from edge_rbf.errors import ModelError
from edge_rbf.model.model import NEVER_UNKNOWN
from edge_rbf.runner import device
from edge_rbf.runner.host import HostRunner
from tests import models
from tests.c_runtime import CModel
from tests.fake_board import FakeBoard
from tests.link_cases import copies_fixture, gesture, hand, nose  # noqa: F401
from tests.needs import needs_data, needs_tools
from tests.test_runners import sensing

pytestmark = needs_tools("gcc")


@cache
def compiled_once(model, stores):
    return CModel(model, options=[f"-DERBF_KEEPS_COPY={int(not stores)}"])


class Header:
    """A program that follows the manual, behind a runner's `teach` and `model`."""

    def __init__(self, model, stores):
        self.compiled, self.stores = compiled_once(model, stores), stores
        self.compiled.c.init()
        self.compiled.c.wipe_storage()
        if stores:
            self.compiled.c.load()

    @property
    def model(self):
        return self.compiled.pull()

    def teach(self, recordings, recalibrate=False, forget=()):
        c = self.compiled.c
        for label in forget:
            assert c.forget(self.model.labels.index(label))
        model = self.compiled.teach(recordings, recalibrate)
        assert not self.stores or c.save() == self.compiled.kept
        if c.broken_channel() >= 0:
            raise ModelError(f"Channel {model.channels[c.broken_channel()]} is broken.")
        needed = [label for index, label in enumerate(model.labels) if c.still_needed(index)]
        assert bool(needed) != self.compiled.kept
        if needed:
            raise ModelError(f"Still needed: {', '.join(needed)}.")


def by_own_sensor(model):
    runner = sensing(replace(model, rate=model.rate or 1.0))

    def teach(recordings, recalibrate=False, forget=()):
        runner.begin(recalibrate, forget)
        for run in (run for recording in model.prepare(recordings) for run in recording.runs()):
            runner.learn_as(run.label)
            runner.restart()
            runner.feed(run.frames)
        runner.commit()

    runner.teach = teach
    return runner


PATHS = {
    "host": HostRunner,
    "fed": lambda model: FakeBoard(model).connect(model),
    "sensing": by_own_sensor,
    "header": lambda model: Header(model, stores=False),
    "header with storage": lambda model: Header(model, stores=True),
}
both_modes = pytest.mark.parametrize("recalibrate", [False, True])


@pytest.fixture(params=PATHS)
def start(request, monkeypatch):
    monkeypatch.setattr(device, "_HEARTBEAT_SECONDS", 0)
    return PATHS[request.param]


def gases(names, count, drift=0.0, seed=1):
    """Gases "a" to "f" in a row. A drift of 1 takes each a little to the side of where the next one was."""
    random = np.random.default_rng([seed, *map(ord, names)])
    centres = {name: [200 + 12 * (ord(name) - ord("a") + drift), 80 + 8 * drift, 50, 50] for name in names}
    return [Recording(random.normal(centres[name], 1, (count, 4)), name) for name in names]


@cache
def array():
    return edge_rbf.train(gases("abcdef", 60, seed=0), sensor="table")


def assert_refused(runner, why, *lesson, **settings):
    before = runner.model.memory_bytes()
    with pytest.raises(ModelError, match=why):
        runner.teach(*lesson, **settings)
    assert runner.model.memory_bytes() == before


def covariance(model):
    neurons = model.head.neurons()
    return neurons.scatters[0].tolist(), neurons.weights[0]


def changed(recordings, change, channel=slice(None)):
    copies = [replace(r, frames=r.frames.copy()) for r in recordings]
    for copy in copies:
        copy.frames[:, channel] = change(copy.frames[:, channel])
    return copies


@both_modes
def test_after_a_drift_every_class_is_needed(start, recalibrate):
    runner = start(array())
    assert_refused(runner, r"Still needed: b, d, e, f\.", gases("ac", 12, drift=1), recalibrate)
    assert_refused(runner, r"Still needed: d\.", gases("abcef", 5, drift=1), recalibrate)
    runner.teach(gases("abcef", 12, drift=1), recalibrate=True, forget=["d"])
    assert edge_rbf.evaluate(runner.model, gases("abcef", 30, drift=1, seed=2)).accuracy == 1


def test_a_lesson_is_judged_against_the_last_one_and_goes_back_to_it(start):
    runner = start(array())
    runner.teach(gases("abcdef", 12, drift=1), recalibrate=True)
    runner.teach(gases("c", 3, drift=1, seed=2))
    assert_refused(runner, r"Still needed: b, d, f\.", gases("ce", 12), forget=["a"])
    runner.teach(gases("e", 3, drift=1, seed=2), forget=["b"])
    assert runner.model.labels == tuple("acdef")


def test_a_class_that_is_forgotten_and_taught_again_is_a_new_one(start):
    runner = start(array())
    runner.teach(gases("b", 12, drift=-4), forget=["b"])
    assert runner.model.labels == tuple("acdefb")


def odour(name, count, seed):
    """Sniffs whose concentration varies four times as much as in training."""
    sniffs, doses = (
        simulate.enose([name], count, seed=seed),
        np.random.default_rng(seed).lognormal(0, 0.4, count),
    )
    _, affinity, slowness = simulate._gas_sensors(len(sniffs[0].channels), 0)
    rise = 1 - np.exp(-np.maximum(np.arange(60) / 60 - 0.1, 0)[:, None] / slowness)
    response = affinity[simulate.ODOURS.index(name)] * rise
    return [
        replace(r, frames=r.frames * np.exp((1 - dose) * response))
        for r, dose in zip(sniffs, doses, strict=True)
    ]


@cache
def four_odours():
    return edge_rbf.train(simulate.enose(simulate.ODOURS[:4]), sensor="enose")


@pytest.mark.parametrize("path", ["host", "header"])
def test_a_new_odour_is_known_at_any_concentration_and_forgotten_whole(path):
    runner = PATHS[path](four_odours())
    runner.teach(odour("mint", 6, seed=1))
    assert np.mean(runner.model.predict(odour("mint", 40, seed=2)).label == "mint") >= 0.85
    assert runner.model.forget("mint").memory_bytes() == four_odours().memory_bytes()


@needs_data
@pytest.mark.parametrize(("batch", "gas"), [(2, 0), (6, 4), (7, 4)])
def test_a_new_gas_that_varies_more_than_the_trained_ones_is_known(batch, gas):
    data = arrays("gas_drift")
    rows = np.random.default_rng(0).permutation(np.flatnonzero(data["batch"] == batch))[:900]
    x, names, new = data["x"][rows], data["class_names"][data["y"][rows]], data["y"][rows] == gas
    model = edge_rbf.train(Recording(x[~new], frame_labels=names[~new]), sensor="table")
    taught = model.teach(Recording(x[new][::2], "new"))
    assert np.mean(taught.predict(Recording(x[new][1::2])).label == "new") > 0.7


def test_every_back_end_holds_a_new_class_alike():
    model = four_odours().teach(odour("mint", 6, seed=1))
    sniffs = odour("mint", 12, seed=2) + simulate.enose(sniffs=2, age=0.15) + simulate.enose(sniffs=1, age=1)
    tainted = 1 + np.linspace(0, 0.5, 60)[:, None] * (np.arange(len(model.channels)) == 5)
    sniffs += [replace(r, frames=r.frames * tainted**power) for r in sniffs[:2] for power in (0.5, 1, 2)]
    exact, whole = model.predict(sniffs), edge_rbf.predict(model, sniffs, "int")
    assert {"mint", ""} <= set(exact.label[exact.nearest == "mint"]) and np.all(whole.label == exact.label)
    np.testing.assert_allclose(edge_rbf.predict(model, sniffs, "onnx").novelty, exact.novelty, rtol=0.01)
    for learning in (True, False):
        compiled = CModel(model, learning)
        found = [compiled.raw(r.frames).novelty[0] for r in model.prepare(sniffs)]
        np.testing.assert_array_equal(np.array(found) / 1024, whole.novelty)


def scattered(names, count, drift, seed):
    """Gases on 12 sensors, a few of whose samples stray so far that the threshold is wide."""
    random = np.random.default_rng(seed)
    centres = {name: 100 + np.eye(12)[0] * 9 * "abcd".index(name) + np.eye(12)[1] * drift for name in names}
    return [
        Recording(centres[n] + random.normal(size=(count, 12)) * random.lognormal(0, 0.6, (count, 1)), n)
        for n in names
    ]


@both_modes
def test_a_new_class_from_a_drifted_sensor_leaves_the_others_unknown(start, recalibrate):
    runner = start(model := edge_rbf.train(scattered("abc", 150, 0, seed=0), sensor="table", shape="shared"))
    runner.teach(scattered("d", 12, 40, seed=1), recalibrate)
    others, own = scattered("c", 100, 40, seed=2), scattered("d", 100, 40, seed=2)
    assert np.mean(runner.model.predict(others).label == "d") <= 0.1
    assert np.mean(runner.model.predict(own).label == "d") >= 0.8
    unlimited = replace(model, head=replace(model.head, new_width=None)).with_memory(
        runner.model.memory_bytes()
    )
    assert np.mean(unlimited.predict(others).label == "d") > 0.5

    runner.teach(scattered("abcd", 12, 40, seed=3), recalibrate=True)
    assert not runner.model.head.has_partners and runner.model.labels == tuple("abcd")


@both_modes
def test_a_lesson_of_some_classes_leaves_the_covariance_and_the_others_alone(start, recalibrate):
    runner = start(array())
    runner.teach(gases("ac", 30), recalibrate)
    assert covariance(runner.model) == covariance(array())
    assert sorted(runner.model.head.neurons().counts[:6]) == [60, 60, 60, 60, 90, 90]
    runner.teach(gases("abcdef", 5))
    assert covariance(runner.model) != covariance(array())


@both_modes
def test_one_gesture_is_taken_at_another_effort_or_on_another_day(start, recalibrate):
    runner = start(hand())
    for effort in (1, 0.4, 2.5):
        before = runner.model.memory_bytes()
        runner.teach(
            changed(gesture("fist"), lambda f, k=effort: np.round(2048 + k * (f - 2048))), recalibrate
        )
        assert runner.model.memory_bytes() != before


@pytest.mark.parametrize("also", [(), ("rest", "fist", "open")])
def test_forgetting_a_junk_class_takes_back_all_that_it_did(start, also):
    junk = Recording(np.vstack([r.frames for r in simulate.emg(simulate.GESTURES[3:], 1, 1)]), "junk", 200)
    others = simulate.emg(also, 1, 1, seed=4)
    runner = start(hand())
    runner.teach([*others, junk])
    forgotten, without = runner.model.forget("junk"), start(hand())
    if others:
        without.teach(others)
    assert forgotten.memory_bytes() == without.model.memory_bytes()


def at_efforts(efforts, seed):
    """A firmer grip is not only louder: it also works the first electrodes more."""
    gains = [effort ** np.linspace(1.6, 0.4, 8) for effort in efforts]
    moving = [
        changed(
            simulate.emg(simulate.GESTURES[1:5], 1, 1.5, seed=seed + i),
            lambda f, g=g: np.round((f - 2048) * g),
        )
        for i, g in enumerate(gains)
    ]
    return [r for part in moving for r in part]


def test_recalibrating_at_one_effort_keeps_the_others_known(start):
    runner = start(model := edge_rbf.train(at_efforts([0.5, 1, 2] * 2, seed=0), sensor="emg"))
    runner.teach(at_efforts([2], seed=10), recalibrate=True)
    assert runner.model.memory_bytes() != model.memory_bytes()
    assert edge_rbf.evaluate(runner.model, at_efforts([0.5], seed=20)).rejected < 0.15


@pytest.mark.parametrize("gain", [0.5, 2])
def test_another_gain_is_a_recalibration_and_strength_follows_it(start, gain):
    def amplified(seed):
        return changed(
            simulate.emg(hand().labels, 2, 1, seed=seed), lambda f: np.round(2048 + gain * (f - 2048))
        )

    runner = start(hand())
    runner.teach(amplified(1), recalibrate=True)
    expected = hand().predict(simulate.emg(hand().labels, 2, 1, seed=2)).strength
    for on in ("float", "int", "onnx"):
        found = edge_rbf.predict(runner.model, amplified(2), on)
        assert np.abs(found.strength - expected).mean() < 0.06 and np.mean(found.label == found.truth) > 0.9
    runner.teach(gesture("pinch"))
    assert runner.model.level_shift * (gain - 1) > 0


@pytest.mark.parametrize("louder", [["rest"], ["fist", "open"]])
def test_a_noisier_rest_or_a_firmer_grip_alone_is_no_change_of_gain(start, louder):
    lesson = simulate.emg(hand().labels, 3, 1)
    lesson = [r for r in lesson if r.label not in louder] + changed(
        [r for r in lesson if r.label in louder], lambda f: 2 * f
    )
    runner = start(hand())
    runner.teach(lesson, recalibrate=True)
    assert abs(runner.model.level_shift) < hand().strength.span / 20


@pytest.mark.parametrize("learning", [True, False])
def test_a_header_of_a_recalibrated_model_gives_its_strength(learning):
    louder = changed(simulate.emg(hand().labels, 1, 1), lambda f: 2 * f)
    model = hand().teach(louder, recalibrate=True)
    found = CModel(model, learning).raw(louder[0].frames).strength
    np.testing.assert_array_equal(found / 255, edge_rbf.predict(model, louder[:1], "int").strength)


SENSORS = ["emg", "emg-volts", "hamedi-linear", "envelope", "audio", "table", "enose"]


@pytest.mark.parametrize("name", SENSORS)
def test_a_broken_channel_is_refused_by_name_and_a_healthy_one_is_not(start, name):
    model, healthy = models.model(name), models.recordings(name)
    healthy = (
        [replace(r, frames=r.frames[:30], frame_labels=r.frame_labels[:30]) for r in healthy]
        if name == "table"
        else healthy[::3]
    )
    runner, channel = start(model), min(1, len(model.channels) - 1)
    usual = np.round(np.median(healthy[0].frames[:, channel]), 1)
    for fault in (lambda f: f * 0, lambda f: f * 0 + usual, lambda f: f * 1000, lambda f: f / 1000):
        lesson = changed(healthy, fault, channel)
        assert_refused(runner, f"Channel {model.channels[channel]} is", lesson, recalibrate=True)
    runner.teach(healthy, recalibrate=True)


@pytest.mark.parametrize("path", ["host", "fed"])
def test_only_its_frames_show_a_monitors_broken_channel(path):
    test_a_broken_channel_is_refused_by_name_and_a_healthy_one_is_not(PATHS[path], "enose-sliding")


@pytest.mark.parametrize(("name", "factor"), [("emg", 5), ("enose", 10), ("enose", 0.1), ("array", 10)])
def test_one_channel_that_departs_from_all_the_others_is_no_drift(start, name, factor):
    model, healthy = (
        (array(), gases("abcdef", 5))
        if name == "array"
        else (models.model(name), models.recordings(name)[::3])
    )
    runner = start(model)
    assert_refused(runner, "Channel ch2 is", changed(healthy, lambda f: f * factor, 1), recalibrate=True)
    if name == "enose":
        runner.teach(changed(healthy, lambda f: f * factor), recalibrate=True)


@pytest.mark.parametrize("path", ["host", "header"])
def test_only_a_new_class_may_move_one_column_alone(path):
    runner = PATHS[path](edge_rbf.train(changed(gases("abc", 40), lambda f: f - 75, 1), sensor="table"))
    lesson = changed(gases("a", 5, seed=2), lambda f: f - 35, 1)
    assert_refused(runner, "Channel ch2 is", lesson)
    runner.teach([replace(r, label="new") for r in lesson])


def test_a_new_gesture_may_light_up_one_electrode_and_is_learned_as_it_will_be_seen(start):
    runner, host = start(hand()), HostRunner(hand())
    lit = changed(simulate.emg(["fist"], 2, 1.5), lambda f: 2048 + (f - 2048) * 5, 1)
    assert (edge_rbf.predict(hand(), lit).faults != "").any()
    for each in (runner, host):
        each.teach([replace(r, label="new") for r in lit])
    ours, hosts = (
        m.head.centres[m.head.unit_labels == len(hand().labels)] for m in (runner.model, host.model)
    )
    assert np.abs(ours.mean(axis=0) - hosts.mean(axis=0)).max() < 16


def test_one_flat_take_spoils_a_lesson_and_so_does_a_flat_new_class(start):
    runner, lesson = start(hand()), simulate.emg(hand().labels, 2, 1.5)
    lesson[2:3] = changed(lesson[2:3], lambda f: 2048, 5)
    assert_refused(runner, "Channel ch6 is", lesson, recalibrate=True)
    assert_refused(runner, "Channel ch3 is", changed(gesture("pinch"), lambda f: 0, 2))
    assert_refused(
        start(nose()), "Channel ch4 is", changed(simulate.enose(["mint"], 1, 20), lambda f: f[0], 3)
    )


@pytest.mark.parametrize("path", ["host", "fed"])
@pytest.mark.parametrize("name", ["emg", "envelope", "audio", "table", "enose"])
def test_frames_show_a_clipped_channel(path, name):
    model, healthy = models.model(name), models.recordings(name)
    lesson = changed(healthy, lambda f: np.minimum(f, np.median(f)), 0)
    assert_refused(PATHS[path](model), f"Channel {model.channels[0]} is flat", lesson, recalibrate=True)


def test_channels_that_were_dead_or_coarse_in_training_are_no_fault(start):
    def coarse(seed):
        rows = changed(gases("abc", 40, seed=seed), lambda f: 0, 2)
        return changed(rows, lambda f: f > 51.5, 3)

    start(edge_rbf.train(coarse(0), sensor="table")).teach(coarse(1), recalibrate=True)
    dead = [changed(simulate.emg(hand().labels, 2, 1, seed=seed), lambda f: 7, 4) for seed in (0, 1)]
    start(edge_rbf.train(dead[0], sensor="emg")).teach(dead[1], recalibrate=True)


def test_a_sensor_that_drops_out_now_and_then_or_rests_on_one_value_is_no_fault(start):
    lesson = gases("abcdef", 40, drift=1)
    lesson[1].frames[10:25, 2] = np.linspace(0.1, 0.2, 15)
    lesson[3].frames[5:17, 3] = 50.1
    start(array()).teach(lesson, recalibrate=True)


def test_a_model_that_stores_no_limits_still_refuses_a_flat_electrode(start):
    runner, lesson = start(replace(hand(), limits=None)), simulate.emg(hand().labels, 1, 1)
    assert_refused(runner, "Channel ch2 is", changed(lesson, lambda f: 512, 1), recalibrate=True)
    runner.teach(lesson, recalibrate=True)


@pytest.mark.parametrize("name", ["table", "enose"])
def test_and_a_level_at_zero_or_in_other_units(start, name):
    model = array() if name == "table" else nose()
    lesson = gases("abcdef", 3) if name == "table" else simulate.enose(model.labels, 2, 20)
    runner = start(replace(model, limits=None))
    for factor in (0, 1e-3, 1e3):
        assert_refused(
            runner, "Channel ch2 is", changed(lesson, lambda f, k=factor: k * f, 1), recalibrate=True
        )
    runner.teach(changed(lesson, lambda f: 2 * f), recalibrate=True)


def test_a_class_of_several_neurons_is_not_recalibrated_alone(start):
    (rows,) = models.recordings("rings")
    ring = [Recording(rows.frames[rows.frame_labels == "outer"][:4], "outer")]
    assert_refused(start(models.model("rings")), "Still needed: inner, middle", ring, recalibrate=True)


def test_a_move_that_chance_explains_is_no_drift(start):
    def close(names, count, seed):
        return [
            Recording(np.random.default_rng([seed, ord(n)]).normal(50 + 1.5 * (n == "b"), 1, (count, 8)), n)
            for n in names
        ]

    start(edge_rbf.train(close("ab", 20, 0), sensor="table", shape="shared")).teach(close("a", 20, 1))


@pytest.mark.parametrize("path", ["host", "header"])
def test_a_model_whose_held_out_samples_scattered_widely_allows_more_for_chance(path):
    wide, lesson = replace(array(), threshold=400 * 1024), gases("a", 10, drift=0.28)
    assert_refused(PATHS[path](array()), "Still needed", lesson)
    assert_refused(HostRunner(replace(array(), threshold=NEVER_UNKNOWN)), "Still needed", lesson)
    PATHS[path](wide).teach(lesson)


def test_with_no_copy_and_no_storage_a_refused_lesson_leaves_the_exported_model():
    compiled = CModel(array(), options=["-DERBF_KEEPS_COPY=0"])
    assert compiled.teach(gases("a", 5)).memory_bytes() != array().memory_bytes() and compiled.kept
    assert (
        compiled.teach(gases("a", 5, drift=1)).memory_bytes() == array().memory_bytes() and not compiled.kept
    )


def test_a_read_that_fails_while_a_lesson_is_judged_leaves_a_whole_memory():
    header, outcomes = Header(array(), stores=True), set()
    header.teach(gases("a", 5))
    saved = header.model.memory_bytes()
    expected = header.compiled.teach(gases("b", 5)).memory_bytes()
    for reads in range(150):
        header.compiled.c.fail_read(-1)
        header.compiled.c.load()
        header.compiled.c.fail_read(reads)
        outcomes.add(header.compiled.teach(gases("b", 5)).memory_bytes())
    assert expected in outcomes and outcomes <= {saved, expected, array().memory_bytes()}


@pytest.mark.parametrize("name", ["emg", "rings", "enose"])
def test_the_host_and_the_header_agree_on_random_lessons(name):
    model, random, verdicts = models.model(name), np.random.default_rng(0), []
    copying, storing = Header(model, stores=False), Header(model, stores=True)
    for seed in range(16):
        runs = [run for r in models.recordings(name, seed) for run in r.runs()]
        given, gain = (
            random.permutation(model.labels)[:2],
            random.lognormal(0, [0.01, 1][seed % 2], len(model.channels)),
        )
        lesson = changed([run for run in runs if run.label in given][:6], lambda f, g=gain: f * g)
        lesson = changed(lesson, np.round) if model.front.sampling.raw else lesson  # as an ADC gives them
        host, recalibrate, kept = HostRunner(copying.model), random.random() < 0.5, []
        for runner in (host, copying, storing):
            try:
                runner.teach(lesson, recalibrate)
                kept.append(True)
            except ModelError:
                kept.append(False)
        assert len(set(kept)) == 1 and copying.model.memory_bytes() == storing.model.memory_bytes()
        np.testing.assert_allclose(
            host.model.head.neurons().centres, copying.model.head.neurons().centres, atol=0.2
        )
        verdicts.append(kept[0])
    assert len(set(verdicts)) == 2


@needs_data
def test_no_lesson_of_some_gases_harms_the_others():
    harms = np.concatenate(list(harm.gas_harms(starts=[1], draws=6).values()))
    assert np.sum(~np.isnan(harms)) > 10 and np.nanmax(harms) <= 10
