"""`train --board`, `--ram` and `--flash`."""

import json

import pytest

import edge_rbf
from benchmarks.datasets import trials
from edge_rbf.export.c_tables import tables
from firmware_export.budget import Budget
from firmware_export.build import DoesNotFit, build
from firmware_export.pace import require_pace
from tests import models
from tests.folders import succeed, write_folder
from tests.needs import needs_data, needs_tools


@needs_data
@needs_tools("avr-gcc", "simavr")
def test_seven_gestures_fit_an_uno_at_half_its_cycles():
    known, later = trials("emg_myo", subject=1, session=0), trials("emg_myo", subject=1, session=[1, 2])
    free, fitted = edge_rbf.train(known), edge_rbf.train(known, board="uno")
    with pytest.raises(DoesNotFit, match="--board uno"):
        build(tables(free), "uno")
    assert require_pace(tables(fitted), build(tables(fitted), "uno")).learning <= 0.5
    assert fitted.head.layout.max_classes == 9
    assert (
        edge_rbf.evaluate(fitted, later, "int").accuracy
        > edge_rbf.evaluate(free, later, "int").accuracy - 0.01
    )


@needs_tools("avr-gcc", "simavr")
def test_the_search_keeps_the_spare_classes_that_were_asked_for():
    model = edge_rbf.train(models.recordings("emg-own"), board="uno", spare_classes=6)
    assert model.head.layout.max_classes == 9


def test_a_model_that_fits_a_board_is_left_as_it_is():
    assert edge_rbf.train(models.recordings(seed=0), board="stm32f4").to_bytes() == models.model().to_bytes()


def test_the_search_shows_the_trade_and_keeps_to_the_limits(tmp_path):
    folder = write_folder(tmp_path / "data", models.recordings())
    limits = ["--ram", 1500, "--flash", 9000]
    text = succeed(
        "train", folder, "--sensor", "emg", "--rate", 200, *limits, "--json", "-o", tmp_path / "small.erbf"
    )
    trade = json.loads(text)["trade"]
    (chosen,) = (row for row in trade if row["chosen"])
    size = Budget().measure(tables(edge_rbf.load(tmp_path / "small.erbf")))
    assert (chosen["ram_bytes"], chosen["flash_bytes"]) == (size.ram, size.flash)
    assert size.ram <= 1500 < trade[0]["ram_bytes"]
    assert size.flash <= 9000
    assert chosen["score"] > 0.97 > trade[-1]["score"]


def test_if_nothing_fits_the_size_that_is_named_does():
    recordings = models.recordings("table")
    with pytest.raises(DoesNotFit, match="With the smallest") as refusal:
        edge_rbf.train(recordings, "table", ram=50)
    smallest = int(str(refusal.value).split(" needs ")[1].split()[0].replace(",", ""))
    assert Budget().measure(tables(edge_rbf.train(recordings, "table", ram=smallest))).ram <= smallest
