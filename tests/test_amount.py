"""`--amount`: how much there is of a class."""

import csv
import io
import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import edge_rbf
from benchmarks import enose
from edge_rbf import Recording, simulate
from edge_rbf.errors import DataError
from edge_rbf.export import integer
from edge_rbf.live.jsonl import obey
from tests.c_runtime import CModel
from tests.folders import command
from tests.live_cases import board_fixture, feed, listening, until  # noqa: F401
from tests.needs import needs_data

GASES = np.array(["ethanol", "acetone", "toluene", "ammonia"])


def table(count=120, age=0.0, seed=0, gases=3, low=10, high=300):
    """Sensors that follow a power law, whose factor and power both change with age."""
    random, sensors = np.random.default_rng(seed), np.random.default_rng(1)
    factor = sensors.normal(3, 1.5, (4, 8)) + age * sensors.normal(0, 1, 8) - age
    power = sensors.uniform(0.4, 0.9, 8) * (1 - age / 3)
    gas, ppm = np.arange(count) % gases, np.exp(random.uniform(np.log(low), np.log(high), count)).round(1)
    rows = np.exp(factor[gas] + power * np.log(ppm)[:, None] + random.normal(0, 0.02, (count, 8)))
    return Recording(rows, frame_labels=GASES[gas], columns={"ppm": ppm.astype(str)})


@cache
def trained():
    return edge_rbf.train(table(), sensor="table", amount="ppm")


def errors(model, recording, on="int"):
    return np.abs(edge_rbf.predict(model, recording, on).amount / recording.columns["ppm"].astype(float) - 1)


def test_every_back_end_gives_the_amount():
    taught = trained().teach(table(20, 0.5, gases=4), recalibrate=True)
    for model, later in (
        (trained(), table(seed=1, low=2, high=900)),
        (taught, table(age=0.5, seed=1, gases=4)),
    ):
        whole = edge_rbf.predict(model, later, "int").amount
        assert np.mean(np.isnan(whole)) < 0.6 and np.nanmedian(errors(model, later)) < 0.04
        assert np.array_equal(edge_rbf.predict(model, later, "emulated:native").amount, whole, equal_nan=True)
        for on in ("float", "onnx", "onnx-int8"):
            assert (
                np.isclose(edge_rbf.predict(model, later, on).amount, whole, 0.01, equal_nan=True).mean()
                > 0.97
            )


def test_a_build_that_cannot_learn_gives_the_same():
    model, rows = (
        trained().teach(table(20, 0.5, gases=4), recalibrate=True),
        table(age=0.5, seed=1, gases=4).frames,
    )
    compiled, amounts = CModel(model, learning=False), []
    for row in rows:
        compiled.run(row[None])
        amounts.append(compiled.c.amount())
    assert amounts == integer.decide(model, integer.features(model, model.front.samples(rows))).value.tolist()


def test_outside_what_it_knows_there_is_none():
    strangers = table(gases=4, seed=2)
    amounts = edge_rbf.predict(trained(), strangers).amount
    assert np.isnan(amounts[3::4]).all() and np.isnan(amounts[::4]).mean() < 0.1
    trusting = edge_rbf.train(table(), sensor="table", amount="ppm", reject=0)
    for low, high in ((1, 6), (500, 3000)):
        assert np.isnan(edge_rbf.predict(trusting, table(low=low, high=high)).amount).all()


@pytest.mark.parametrize("on", ["float", "emulated:native"])
def test_a_lesson_with_amounts_recalibrates_them_and_one_without_withdraws_them(on):
    lesson, later = table(15, age=0.7, seed=3), table(age=0.7, seed=4)
    found = errors(edge_rbf.teach(trained(), lesson, on, recalibrate=True), later)
    assert np.nanmedian(found) < 0.04 and np.isnan(found).mean() < 0.15
    blind = edge_rbf.teach(trained(), replace(lesson, columns={}), on, recalibrate=True)
    assert np.isnan(errors(blind, later)).all()


def test_a_board_learns_the_lines_that_the_host_does():
    lessons = [(table(240, 0.3, 5, gases=4), True, ()), (table(8, 0.3, 6, gases=4), False, "acetone")]
    host = board = trained()
    for lesson, recalibrate, forget in lessons:
        host = edge_rbf.teach(host, lesson, "float", recalibrate, forget)
        board = edge_rbf.teach(board, lesson, "emulated:native", recalibrate, forget)
    assert host.labels == board.labels
    for name in host.head.amount_lines.dtype.names:
        np.testing.assert_allclose(host.head.amount_lines[name], board.head.amount_lines[name], 0.01, 3)
    assert np.nanmedian(errors(board, table(age=0.3, seed=7, gases=4))) < 0.04


@pytest.mark.parametrize("told", ["an eighth of the octaves", "shuffled", "backwards"])
def test_a_new_class_has_about_the_right_amount_or_none(told):
    def ammonia(seed):
        rows = table(30, gases=1, seed=seed)
        ppm = rows.columns["ppm"].astype(float)
        ppm = {"shuffled": np.roll(ppm, 1), "backwards": 3000 / ppm}.get(told, 10 * ppm**0.125)
        return Recording(rows.frames * ([2, 0.5] * 4), "ammonia", columns={"ppm": ppm.astype(str)})

    model, later = trained().teach(ammonia(1)), ammonia(2)
    assert np.mean(edge_rbf.predict(model, later).label == "ammonia") > 0.7
    for on in ("float", "int", "onnx", "emulated:native"):
        found = errors(model, later, on)
        assert np.mean(found < 0.03) > 0.7 if "eighth" in told else np.isnan(found).all()


def test_samples_of_one_amount_move_the_line_and_keep_its_slope():
    model = trained().teach(table(15, seed=3, low=100, high=100), recalibrate=True)
    assert np.nanmedian(errors(replace(model, threshold=2**31 - 1), table(seed=4))) < 0.04


@pytest.mark.parametrize("on", ["float", "emulated:native"])
def test_a_recalibration_learns_which_way_the_sensors_drift(on):
    plain, later = replace(trained(), head=replace(trained().head, drifts=None)), table(age=0.6, seed=4)
    novelties = [
        np.median(edge_rbf.teach(model, table(15, 0.3, 3), on, recalibrate=True).predict(later).novelty)
        for model in (trained(), plain)
    ]
    assert novelties[0] < novelties[1] / 2


def sniffs(seed):
    found = simulate.enose(sniffs=8, seed=seed)
    ppm = np.random.default_rng(seed).uniform(20, 100, len(found))
    airs = [r.frames[:6].mean(axis=0) for r in found]
    return [
        replace(r, frames=air * (r.frames / air) ** (value / 60) ** 0.7, fields={"ppm": str(value)})
        for r, air, value in zip(found, airs, ppm, strict=True)
    ], ppm


@pytest.mark.parametrize("options", [{}, {"window": "20s", "hop": "5s"}], ids=["sniff", "monitor"])
def test_a_field_gives_each_sniff_its_amount(options):
    model, (later, ppm) = edge_rbf.train(sniffs(0)[0], sensor="enose", amount="ppm", **options), sniffs(1)
    for taught in (model, model.teach(sniffs(2)[0], recalibrate=True)):
        decisions = taught.predict(later)
        assert np.nanmedian(np.abs(decisions.amount / ppm[decisions.recording] - 1)) < 0.2


def test_the_commands_read_the_column_and_never_take_it_for_a_feature(tmp_path):
    def written(name, rows, with_amount=True):
        columns = [*rows.frames.T, rows.frame_labels, rows.columns["ppm"]][: 9 + with_amount]
        lines = [[*"abcdefgh", "label", "ppm"][: len(columns)], *zip(*columns, strict=True)]
        (tmp_path / name).write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
        return tmp_path / name

    model, taught = tmp_path / "m.erbf", tmp_path / "t.erbf"
    done = command("train", written("a.csv", table()), "--sensor", "table", "--amount", "ppm", "-o", model)
    assert done.exit_code == 0 and edge_rbf.load(model).channels == tuple("abcdefgh")
    assert (
        command("teach", model, written("b.csv", table(15, 0.7)), "--recalibrate", "-o", taught).exit_code
        == 0
    )
    assert (
        command("teach", model, written("plain.csv", table(6), False), "-o", tmp_path / "p.erbf").exit_code
        == 0
    )
    later = table(40, 0.7, 1, gases=4)
    scores = json.loads(command("evaluate", taught, written("d.csv", later), "--json").stdout)
    assert scores["amount_error"] < 0.05 and 0.6 < scores["amount_given"] <= 0.75
    rows = list(
        csv.DictReader(io.StringIO(command("predict", taught, written("c.csv", later, False)).stdout))
    )
    assert list(rows[0])[-1] == "amount" and {row["amount"] for row in rows[3::4]} == {""}
    assert float(rows[0]["amount"]) == pytest.approx(float(later.columns["ppm"][0]), rel=0.1)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (table(low=50, high=50), {}, "two different values"),
        (replace(table(), columns={}), {}, "no column or field 'ppm'"),
        (table(), {"classifier": "svm"}, "does not apply"),
        (table(), {"sensor": "emg"}, "enose or table"),
    ],
)
def test_what_cannot_give_amounts_is_refused(given, options, message):
    with pytest.raises(DataError, match=message):
        edge_rbf.train(given, **{"sensor": "table", "amount": "ppm", **options})


@needs_data
def test_real_gases_after_drift():
    error, given = enose.drifting(seeds=1)[2:4]
    assert error < 0.15 and given > 0.85


def test_drift_takes_the_amount_away_before_the_name():
    model = edge_rbf.train(table(), sensor="table", amount="ppm", reject=0)
    fresh, aged = (edge_rbf.predict(model, table(age=age, seed=1)) for age in (0, 0.1))
    assert np.isnan(fresh.amount).mean() < 0.05
    assert np.all(aged.label == aged.truth) and np.isnan(aged.amount).mean() > 0.95


def test_a_few_badly_dosed_samples_do_not_bend_the_rest():
    rows = table()
    ppm = rows.columns["ppm"].astype(float) * np.where(np.arange(120) % 10, 1, 3)
    model = edge_rbf.train(replace(rows, columns={"ppm": ppm.astype(str)}), sensor="table", amount="ppm")
    assert np.nanmedian(errors(model, table(seed=1))) < 0.03


def test_live_recalibrates_amounts(board):
    lesson, later = table(9, age=0.7, seed=3), table(age=0.7, seed=4)
    order = np.argsort(lesson.frame_labels != "toluene")[::-1]
    with listening(trained(), board) as session:
        feed(board, later.frames[:8])
        until(lambda: session.status().latest)
        for typed, message in (("much", "not an amount"), ("-3", "cannot hold")):
            with pytest.raises(DataError, match=message):
                obey(session, f"amount {typed}")
        session.recalibrate()
        for row in order:
            obey(session, f"amount {lesson.columns['ppm'][row]}")
            session.teach(str(lesson.frame_labels[row]))
            feed(board, lesson.frames[row] * np.random.default_rng(row).lognormal(0, 0.02, (5, 8)))
            until(lambda: session.status().teaching is None)
        assert np.isnan(session.status().next_amount)
    found = errors(session.model, later)
    assert np.nanmedian(found) < 0.05 and np.isnan(found).mean() < 0.5


def test_the_report_scores_the_amounts():
    later = table(40, seed=1, gases=4)
    scores = edge_rbf.evaluate(trained(), later).amounts
    page = edge_rbf.report(trained(), later, board="native")
    assert f"{scores['amount_error']:.1%}" in page and f"{scores['amount_given']:.1%} got an amount" in page
    assert "Amounts and their errors" in page
    assert "no <bdi>ppm</bdi> to score" in edge_rbf.report(
        trained(), replace(later, columns={}), board="native"
    )
