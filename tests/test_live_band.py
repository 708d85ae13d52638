"""A band in `live`: what it says, and recalibrating it with one gesture."""

import logging
from functools import cache

import numpy as np
from rich.console import Console

import edge_rbf
from edge_rbf import simulate
from edge_rbf.live.controls import Controls
from edge_rbf.live.session import LiveSession
from edge_rbf.live.view import View
from tests.live_cases import all_rows, board_fixture, feed, gesture, listening, predicted, until  # noqa: F401
from tests.needs import needs_tools


@cache
def ring():
    return edge_rbf.train(simulate.emg(simulate.GESTURES[:5], seconds=1.5), ring=True)


def teach(session, board, recording):
    session.teach(recording.label)
    feed(board, recording.frames)
    until(lambda: session.status().teaching is None)
    session.stop()  # It waits for the lesson to be saved.


def test_it_tells_of_a_turn_and_of_an_electrode_as_predict_finds_them(board, caplog):
    frames = simulate.session(simulate.GESTURES[:5], turn=-2, seed=1).frames
    frames[-2400:-1400, 1], frames[-600:, 6] = 0, 0
    with caplog.at_level(logging.INFO), listening(ring(), board) as session:
        feed(board, frames)
        until(lambda: "ch7 is flat" in caplog.text)
        console = Console(record=True, width=100)
        console.print(View(board.port, Controls(session)).draw(session.status(), 100, 40))
        rows = all_rows(session, board)
    assert "turned by +2 electrodes" in caplog.text and "ch2 is back" in caplog.text
    shown = console.export_text()
    assert "turned +2" in shown and "ch7 is flat" in shown and "speed" in shown
    assert rows == predicted(ring(), frames, board.port)


def test_frozen_follows_nothing(board):
    with listening(ring(), board, frozen=True) as session:
        feed(board, simulate.session(simulate.GESTURES[:5], turn=-2, seed=1).frames)
        assert {row["turn"] for row in all_rows(session, board)} == {0}


def test_one_gesture_recalibrates_it_unless_that_is_asked_for_twice(board):
    moved = [gesture(label, turn=-3) for label in ring().labels]
    with listening(ring(), board) as session:
        session.recalibrate()
        teach(session, board, moved[0])
        assert session.model.turn == 12 and session.status().saved and not session.status().needed
        turned = session.model
        session.recalibrate()
        session.recalibrate()
        for recording in moved:
            assert session.model is turned
            teach(session, board, recording)
    assert session.model.turn == 12 and not np.array_equal(session.model.head.centres, turned.head.centres)


@needs_tools("cc")
def test_a_board_with_its_own_sensor_is_recalibrated_by_one_gesture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with LiveSession(ring(), "emulated:native", replay=[gesture("open", turn=-3)], lesson="1s") as session:
        assert next(session)["label"] != "open"
        session.recalibrate()
        session.teach("open")
        until(lambda: session.status().saved)
        assert session.model.turn == 12
        until(lambda: session.status().latest["action"] == "open")
