"""What a lab keeps: the log of a live session, and the report's date, data, command and curves."""

import csv
import errno
from datetime import UTC, datetime

import numpy as np
import pytest

import edge_rbf
from edge_rbf import simulate
from edge_rbf.evaluation.report_curves import response_curves
from edge_rbf.evaluation.report_findings import Findings
from edge_rbf.live.lab_log import LabLog
from edge_rbf.recordings.writer import RecordingWriter
from tests import models
from tests.folders import command
from tests.live_cases import CUT_LINE, all_rows, board_fixture, feed, listening, until  # noqa: F401


@pytest.mark.parametrize("kind", ["enose", "enose-sliding"])
def test_a_night_is_logged_across_an_unplugging_and_can_be_decided_again(board, tmp_path, kind):
    model, night = models.model(kind), simulate.night(exposures=4, hours=0.5).frames.round()
    with listening(model, board, log=tmp_path / "night") as session:
        feed(board, night[:900])
        until(lambda: len((tmp_path / "night/frames/001.csv").read_text().splitlines()) > 900)
        board.unplug()
        until(lambda: session.status().unplugged)
        board.plug()
        board.send(CUT_LINE)
        feed(board, night[900:])
        rows = all_rows(session, board)
    with (tmp_path / "night/decisions/001.csv").open() as file:
        logged = list(csv.DictReader(file))
    assert [row["nearest"] for row in logged] == [row["nearest"] for row in rows]
    assert {row["nearest"] for row in rows} >= set(simulate.ODOURS[:4])
    assert abs((datetime.fromisoformat(logged[0]["clock"]) - datetime.now(UTC)).total_seconds()) < 600
    (frames,) = edge_rbf.read(tmp_path / "night/frames/001.csv")
    assert frames.gaps[0] == 900 and np.array_equal(frames.frames[:900], night[:900])
    again = model.predict(frames).columns()
    for name in ("time", "label", "nearest", "novelty"):
        assert list(again[name]) == [row[name] for row in rows]


def test_a_full_disk_costs_a_gap_and_a_later_session_overwrites_nothing(tmp_path, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    model, frames = models.model("enose"), models.recordings("enose")[0].frames
    LabLog(tmp_path, model).close()
    record = LabLog(tmp_path, model)
    record.frames(frames[:20], ())
    with monkeypatch.context() as patch:
        patch.setattr(RecordingWriter, "_write", full)
        record.frames(frames[20:30], ())
    record.frames(frames[30:], ())
    record.close()
    assert edge_rbf.read(tmp_path / "frames/002.csv")[0].gaps == (20,) and "No space" in caplog.text


def test_the_curves_are_each_classes_own_in_doublings():
    sniffs = models.recordings("enose")
    _, moves = response_curves(Findings.of(models.model("enose"), sniffs))["tea"]
    tea = np.array([r.frames for r in sniffs if r.label == "tea"])
    np.testing.assert_allclose(moves[:, 50], np.log2(tea[:, 50] / tea[:, :4].mean(axis=1)), atol=0.15)


def test_the_report_says_when_and_from_what_it_was_made(tmp_path):
    models.model("enose").save(tmp_path / "nose.erbf")
    for sniff in models.recordings("enose"):
        with RecordingWriter(tmp_path / "later" / sniff.label, sniff.channels, 1) as writer:
            writer.append(sniff.frames)
    page = tmp_path / "page.html"
    assert (
        command(
            "report", tmp_path / "nose.erbf", tmp_path / "later", "-o", page, "--board", "native"
        ).exit_code
        == 0
    )
    text = page.read_text()
    assert (
        "edge-rbf report nose.erbf later --output page.html --board native" in text
        and str(tmp_path) not in text
    )
    assert str(datetime.now().astimezone().date()) in text and "30 files" in text
    assert "95% interval" in text and "Response curves" in text
