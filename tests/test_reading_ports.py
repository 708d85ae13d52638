"""`record` and `live` read a board's lines by the rules for files."""

import itertools
import logging

import numpy as np
import pytest
from click.testing import CliRunner

import edge_rbf
from edge_rbf.cli.main import main
from edge_rbf.errors import DataError
from edge_rbf.live import sensor
from tests.live_cases import all_rows, board_fixture, gesture, hand, listening, predicted, text, until  # noqa: F401

FRAMES = gesture("fist").frames


def test_record_takes_names_and_units_and_marks_an_outage(board):
    lines = [b"T: %d.5 degC, H: %d %%rH\r\n" % (i % 7, i % 5) for i in range(50)]
    board.play(itertools.cycle([*lines[:-1], lines[-1] + b"T: nan degC, H: nan %rH\r\n" * 40]), 200)
    options = ["--labels", "tea", "--sensor", "emg", "--repetitions", "1", "--rest", "0.05", "--trim", "0.05"]
    result = CliRunner().invoke(
        main, ["record", "--port", board.port, "-o", "takes", *options, "--seconds", "0.6"]
    )
    assert result.exit_code == 0, result.output
    (take,) = edge_rbf.read("takes")
    assert take.channels == ("T", "H")
    assert take.gaps and take.frames[list(take.gaps)].tolist() == [[0.5, 0]] * len(take.gaps)


def test_live_takes_tuples_and_tells_of_other_numbers(board, caplog):
    lines = [b"(%s)\n" % line for line in text(FRAMES).split()]
    with listening(hand(), board) as session:
        board.send(b"".join([*lines[:99], b"battery: 3.7 V\n", *lines[99:]]))
        assert all_rows(session, board) == predicted(hand(), FRAMES, board.port)
    assert "battery: 3.7 V" in caplog.text


def test_a_counter_is_not_taken_for_a_models_channel(board):
    with listening(hand(), board) as session, pytest.raises(DataError, match=r"Column 1 .* a counter"):
        board.send(text(np.c_[np.arange(60), FRAMES[:60, 1:]]))
        next(session)


@pytest.mark.parametrize(
    ("line", "shown", "baud"), [(b"0x5F\n", "'0x5F'", False), (b"\xf8\x80\x00x", "x00x", True)]
)
def test_a_line_is_shown_when_none_gives_frames(board, caplog, monkeypatch, line, shown, baud):
    monkeypatch.setattr(sensor, "_HINT_AFTER", 1.0)
    caplog.set_level(logging.INFO, "edge_rbf")
    with listening(hand(), board):
        board.play(itertools.repeat(line), 100)
        until(lambda: "No frames" in caplog.text)
    assert shown in caplog.text and ("--baud" in caplog.text) == baud
