"""The published methods from the command line: regression, --select, audio and compare."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.io import wavfile

import edge_rbf
from edge_rbf import Recording, simulate
from edge_rbf.cli.main import main
from edge_rbf.export.c_tables import tables
from edge_rbf.training.estimate import estimate
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer
from tests import models
from tests.needs import needs_tools


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in an empty folder. Returns what it printed, parsed if that is JSON."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output if status else json.loads(result.stdout) if "--json" in line else result.stdout

    return command


def save(path, frames, header=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, frames, "%.7g", ",", header=header, comments="")


def save_all(folder, recordings):
    for index, recording in enumerate(recordings):
        save(folder / recording.label / f"{index}.csv", recording.frames)


@needs_tools("gcc")
@pytest.mark.parametrize(
    ("header", "target"), [("a,b,c,d,Force", "force"), ("", "5"), ("a,b,c,d,label", "label")]
)
def test_grip_force_from_files_to_a_board(run, tmp_path, header, target):
    for folder, seed in (("known", 0), ("new", 1)):
        for index, r in enumerate(models.grip(seed)):
            save(
                tmp_path / folder / f"{index}.csv", np.c_[r.frames, r.columns["force"].astype(float)], header
            )
    save(tmp_path / "bare.csv", models.grip(1)[0].frames, header[:7])
    trained = run(f"train known --sensor emg --rate 200 --target {target} --json -o m")
    assert trained["r2"] > 0.7 and trained["accuracy"] is None
    facts = run("inspect m --json")
    assert (len(facts["channels"]), facts["target"], facts["learns"]) == (4, target, False)
    assert run("evaluate m new --json")["rmse"] < 12
    assert "RMSE" in run("evaluate m new --on onnx")
    printed = run("predict m bare.csv --on int")
    assert printed == run("predict m bare.csv --on emulated:native")
    values = [float(row["value"]) for row in csv.DictReader(printed.splitlines())]
    assert len(values) == 116 and min(values) < 25 and max(values) > 85


def test_a_target_from_the_file_names(run, tmp_path):
    random = np.random.default_rng(0)
    for take, ppm in enumerate([5, 10, 20, 40] * 3):
        save(tmp_path / "gas" / f"{ppm}ppm_{take}.csv", random.normal([ppm, 0], 1, (20, 2)))
    printed = run("train gas --sensor table --pattern {ppm}ppm_{take}.csv --target ppm -o m")
    assert "Error in ppm: RMSE" in printed and "cannot be taught" in printed
    assert run("evaluate m gas --pattern {ppm}ppm_{take}.csv --json")["r2"] > 0.95
    assert "no values of ppm" in run("evaluate m gas", status=1)


def test_an_svm_says_what_it_cannot_do(run, tmp_path):
    save_all(tmp_path / "odours", simulate.enose())
    train = "train odours --sensor enose --classifier svm -o m"
    assert "cannot reject unknowns" in run(f"{train} --reject 0.05", status=1)
    printed = run(train)
    assert "cannot reject unknowns" in printed and "cannot be taught" in printed
    facts = run("inspect m --json")
    assert (facts["classifier"], facts["learns"], facts["rejects_unknown"]) == ("svm", False, False)
    assert "never answers unknown" in run("evaluate m odours")
    assert "cannot learn" in run("teach m odours -o n", status=1)


@pytest.mark.parametrize(("method", "wanted"), [("mrmr", [{1, 2}, {4}]), ("accuracy", [{1}, {2}])])
@pytest.mark.parametrize("header", ["", "p,q,r,s,t,u"])
def test_select_shows_its_choice_and_the_model_reads_the_same_files(run, tmp_path, method, wanted, header):
    """Columns 1 and 2 are the same. Column 4 says less, but it is news."""
    random = np.random.default_rng(0)
    for label, (strong, weak) in enumerate([(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1)]):
        rows = random.normal([0, 8 * strong, 0, 0, 8 * weak, 0], 1, (100, 6))
        rows[:, 2] = rows[:, 1]
        save(tmp_path / "rows" / f"{label}.csv", rows, header)
    names = header.split(",") if header else [f"ch{i}" for i in range(1, 7)]
    train = f"train rows/0.csv rows/1.csv rows/2.csv rows/3.csv rows/4.csv rows/5.csv --select-by {method}"
    save_as = "--sensor table --pattern {label}.csv --select 2 -o m"
    result = run(f"{train} {save_as} --json")
    assert all(names.index(name) in places for name, places in zip(result["selected"], wanted, strict=True))
    assert f"Selected, best first: {', '.join(result['selected'])}." in run(f"{train} {save_as}")
    assert tables(edge_rbf.load("m")).constants["channels"] == 2
    score = run("evaluate m rows --pattern {label}.csv --on int --json")["accuracy"]
    assert score > 0.99 if method == "mrmr" else score < 0.6


def test_selecting_from_noise_does_not_flatter_the_estimate():
    """Chosen on all the rows, the best ten of 3,000 columns of noise would score far above chance."""
    rows = np.random.default_rng(0).normal(size=(80, 3000))
    noise = Recording(rows, frame_labels=(np.arange(80) % 2).astype(str))
    trainer = Trainer.of(noise, TrainOptions("table", select=10))
    assert estimate(trainer).confusion.accuracy < 0.6
    assert estimate(trainer.narrowed(np.arange(80))).confusion.accuracy > 0.7


def test_measures_that_were_not_selected_are_not_in_the_firmware():
    model = models.model("emg-selected")
    sums = [name for name in tables(model).constants if name.startswith("sum_")]
    assert len(model.front.measures) == 2 and 1 <= len(sums) <= 2


@pytest.mark.parametrize("options", [{}, {"window": "20s", "hop": "6s", "select_by": "accuracy"}])
def test_select_keeps_an_enoses_live_sensors(options):
    def dulled(seed):
        random, sniffs = np.random.default_rng(seed), simulate.enose(seed=seed)
        dead = np.array([True, False, True, False, False, True])
        return [replace(r, frames=np.where(dead, random.normal(1e4, 100, (60, 6)), r.frames)) for r in sniffs]

    model = edge_rbf.train(dulled(0), "enose", select=2, **options)
    assert set(model.channels) < {"ch2 of 6", "ch4 of 6", "ch5 of 6"}
    assert edge_rbf.evaluate(model, dulled(1), "int").accuracy > 0.8


def save_sounds(folder, seed, kinds):
    for sound in models.sounds(seed, kinds):
        path = folder / f"{sound.source}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        wavfile.write(path, 8000, sound.frames.astype(np.int16))


def test_sounds_from_wav_files(run, tmp_path):
    for folder, seed in (("known", 0), ("new", 1)):
        save_sounds(tmp_path / folder, seed, ["hum", "rattle", "whine"])
    assert run("train known --sensor audio --json -o m")["accuracy"] == 1
    assert run("evaluate m new --on int --json")["accuracy"] == 1


@pytest.mark.parametrize("classifier", ["vebf", "vebf-paper", "rbf"])
def test_a_model_of_one_sound_flags_the_others(run, tmp_path, classifier):
    save_sounds(tmp_path / "known", 0, ["hum"])
    save_sounds(tmp_path / "new", 1, ["hum", "rattle", "whine"])
    train = f"train known --sensor audio --window 64ms --hop 32ms --classifier {classifier} -o m"
    assert "flags whatever is unlike hum" in run(train)
    assert run(f"{train} --json")["accuracy"] is None
    for on in ("float", "int"):
        flagged = run(f"evaluate m new --on {on} --json")["rejected_by_label"]
        assert flagged["hum"] < 0.1 and flagged["rattle"] == flagged["whine"] == 1
    printed = run("evaluate m new")
    assert "Accuracy" not in printed and printed.split()[-2:] == ["whine", "100.0%"]


def test_one_class_is_not_enough_for_an_svm_or_to_compare(run, tmp_path):
    save_sounds(tmp_path / "known", 0, ["hum"])
    assert "only one" in run("train known --sensor audio --classifier svm -o m", status=1)
    assert "two classes" in run("compare known --sensor audio", status=1)


def test_compare_ranks_what_train_would_report(run, tmp_path):
    (rings,) = models.recordings("rings")
    save_all(
        tmp_path / "rings",
        [
            Recording(rings.frames[:400][rings.frame_labels[:400] == name], name)
            for name in ("inner", "outer")
        ],
    )
    entries = run("compare rings --sensor table --json")["classifiers"]
    scores = {entry["classifier"]: entry["accuracy"] for entry in entries}
    assert set(scores) == {"vebf", "vebf-paper", "rbf", "svm", "lda"}
    assert list(scores.values()) == sorted(scores.values(), reverse=True)
    assert scores["rbf"] > 0.99 > 0.9 > max(scores["svm"], scores["lda"])  # No line parts two rings.
    for name in ("vebf", "svm"):
        trained = run(f"train rings --sensor table --classifier {name} --json -o m")
        assert trained["accuracy"] == scores[name]
    sizes = {entry["classifier"]: entry["size_bytes"] for entry in entries}
    assert 0 < sizes["svm"] < sizes["vebf-paper"] < sizes["rbf"]
    assert [line.split()[0] for line in run("compare rings --sensor table").splitlines()[3:8]] == list(scores)
