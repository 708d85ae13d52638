"""A live session with a board that only prints frames, over a real pseudo-terminal."""

import itertools
import logging
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import edge_rbf
from benchmarks.pty_board import CUT_LINE
from edge_rbf import simulate
from edge_rbf.errors import DataError, EdgeRbfError, LinkError, ModelError
from edge_rbf.live import loop, rows, text_port
from edge_rbf.live.session import LiveSession
from tests import models
from tests.live_cases import (
    all_rows,
    board_fixture,  # noqa: F401
    counted,
    feed,
    forever,
    gesture,
    hand,
    listening,
    predicted,
    predicted_over_gaps,
    text,
    until,
)

FRAMES = np.concatenate([gesture(name, 1).frames for name in ("rest", "fist", "pinch", "open")])
NAMES = tuple("abcdefgh")


@pytest.fixture(autouse=True)
def short_probe(monkeypatch):
    """Commands wait for the probe, and that waits 4 s for a port that is silent."""
    monkeypatch.setattr("edge_rbf.link.transport._QUICK_PATIENCE", 0.05)


def teach(session, board, recording):
    session.teach(recording.label)
    feed(board, recording.frames)
    until(lambda: session.status().teaching is None)
    session.stop()  # It waits for the lesson to be saved.


@pytest.mark.parametrize(
    ("name", "vote"),
    [("emg", None), ("emg", 5), ("envelope", 2), ("enose-sliding", None), ("table", None), ("grip", None)],
)
def test_decisions_equal_predicts_however_the_text_is_cut(board, name, vote):
    model = hand() if name == "emg" else models.model(name)
    frames = FRAMES if name == "emg" else np.concatenate([r.frames for r in models.recordings(name)])[:300]
    data = text(frames)
    with listening(model, board, vote=vote) as session:
        for start in range(0, len(data), 701):
            board.send(data[start : start + 701])
            time.sleep(0.003)
        assert all_rows(session, board) == predicted(model, frames, board.port, vote=vote)


def test_a_board_that_resets_and_then_floods_loses_no_frame(board, monkeypatch):
    monkeypatch.setattr("edge_rbf.link.transport._QUICK_PATIENCE", 60)
    monkeypatch.setattr(text_port, "MOST_VALUES", 8)  # The flood must wait, and not be dropped.
    frames = np.tile(FRAMES, (40, 1))  # Over a megabyte.
    with LiveSession(hand(), board.port) as session:
        time.sleep(2)
        board.send(b"\0\xffStarting up, v1.2\r\n" + text(frames))
        assert all_rows(session, board) == predicted(hand(), frames, board.port)


def test_a_port_that_is_silent_for_longer_than_the_probe_works(board):
    with listening(hand(), board) as session:
        for frame in FRAMES[:6]:
            time.sleep(0.1)
            board.send(text(frame[None]))
        board.send(text(FRAMES[6:]))
        assert all_rows(session, board) == predicted(hand(), FRAMES, board.port)


def plotter(frames):
    lines = (
        f"temp:21.5,{','.join(f'{name}:{value}' for name, value in zip(NAMES, row, strict=True))},n:{i}\n"
        for i, row in enumerate(frames.tolist())
    )
    return "".join(lines).encode()


WIDE = np.column_stack([FRAMES[:, ::-1], np.full(len(FRAMES), 21.5)])


@pytest.mark.parametrize(
    ("channels", "data", "settings"),
    [
        (None, text(counted(FRAMES)), {}),
        (None, text(np.column_stack([1000 + 5 * np.arange(len(FRAMES)), FRAMES])), {}),
        (None, plotter(FRAMES), {}),
        (NAMES, plotter(FRAMES), {}),
        (NAMES, b"h, g, f, e, d, c, b, a, temp\n" + text(WIDE), {}),
        (None, text(WIDE), {"channels": "8,7,6,5,4,3,2,1"}),
        (None, text(np.column_stack([FRAMES, FRAMES[:, 0]])), {"ignore": "9"}),
    ],
    ids=["counter", "millis", "environment", "named", "header", "channels", "ignore"],
)
def test_more_columns_than_the_model_uses(board, channels, data, settings):
    model = replace(hand(), channels=channels or hand().channels)
    with listening(model, board, **settings) as session:
        board.send(data[:200])
        board.drain()
        board.send(data[200:])
        assert all_rows(session, board) == predicted(model, FRAMES, board.port)


@pytest.mark.parametrize("frames", [FRAMES[:40, :3], WIDE[:40]])
def test_columns_that_cannot_be_matched_are_refused(board, frames):
    with listening(hand(), board) as session, pytest.raises(DataError, match=r"model has 8.*--channels"):
        board.send(text(frames))
        next(session)


def test_a_wait_to_tell_the_columns_is_explained(board, caplog):
    caplog.set_level(logging.INFO, "edge_rbf")
    with listening(hand(), board):
        feed(board, WIDE[:6])
        until(lambda: "more columns than the model has" in caplog.text)


def test_damaged_lines_are_counted_and_skipped_as_in_a_saved_log(board, caplog):
    data = text(FRAMES[:333]) + b"12,3\x00,4\nnan\nLow battery\n" + text(FRAMES[333:])
    Path("saved.log").write_bytes(b"\n" + data)
    with listening(hand(), board) as session:
        board.send(data)
        got = all_rows(session, board)
    assert got == predicted(hand(), edge_rbf.read("saved.log")[0].frames, board.port)
    assert "Lost so far: 2 bad lines." in caplog.text


def test_no_window_spans_an_outage(board, caplog):
    with listening(hand(), board, vote=3) as session:
        board.send(text(FRAMES[:333]) + b"nan\n" * 40 + text(FRAMES[373:]))
        got = all_rows(session, board)
    before, after = FRAMES[:333], FRAMES[373:]
    assert got == predicted_over_gaps(hand(), {0: before, 373: after}, board.port, vote=3)
    assert "Lost so far: 40 frames, 1 gap" in caplog.text


def test_a_counter_tells_how_many_frames_were_lost(board):
    with listening(hand(), board) as session:
        board.send(text(counted(FRAMES, skip=range(300, 307))))
        got = all_rows(session, board)
    assert got == predicted_over_gaps(hand(), {0: FRAMES[:300], 307: FRAMES[307:]}, board.port)
    assert (session.status().losses.frames, session.status().losses.gaps) == (7, 1)


def test_a_counter_that_starts_again_shows_a_reset(board):
    with listening(hand(), board) as session:
        board.send(text(counted(FRAMES[:333])) + text(counted(FRAMES[334:])))
        got = all_rows(session, board)
    assert got == predicted_over_gaps(hand(), {0: FRAMES[:333], 334: FRAMES[334:]}, board.port)


def test_a_stall_that_overflows_the_queue_is_a_reported_gap(board, monkeypatch):
    monkeypatch.setattr(text_port, "MOST_VALUES", 100 * 8)
    monkeypatch.setattr(text_port, "FLOOD_SECONDS", 0)
    stalled, go_on = threading.Event(), threading.Event()

    class Stall(logging.Handler):
        def emit(self, record):
            stalled.set()
            go_on.wait(60)

    logger = logging.getLogger("edge_rbf.live.rates")
    monkeypatch.setattr(logger, "handlers", [Stall()])
    with listening(hand(), board) as session:
        board.send(text(FRAMES[:20]) + b"nan\n" + text(FRAMES[20:40]))  # Its warning finds stderr blocked.
        assert stalled.wait(60)
        feed(board, FRAMES[40:400])
        feed(board, FRAMES[400:500])
        go_on.set()
        session.stop()
        board.send(text(FRAMES[500:560]))
        got = all_rows(session, board)
    lost = session.status().losses.frames
    assert lost >= 100
    kept = FRAMES[: 500 - lost]
    assert got == predicted_over_gaps(hand(), {0: kept, 500: FRAMES[500:560]}, board.port)


def test_a_reader_that_stalls_for_too_long_is_told_what_it_missed(board, monkeypatch, caplog):
    monkeypatch.setattr(rows, "MOST_ROWS", 10)
    expected = predicted(hand(), FRAMES, board.port)
    with listening(hand(), board) as session:
        feed(board, FRAMES)
    assert list(session) == expected[-10:]
    assert f"Lost so far: {len(expected) - 10} decisions" in caplog.text


def test_a_wrong_rate_is_warned_of_with_both_rates(board, caplog):
    with listening(hand(), board):
        board.play(forever(FRAMES), 180)
        until(lambda: "trained at 200 Hz" in caplog.text)
    assert caplog.records[-1].args[0] == pytest.approx(180, rel=0.05)


def test_a_rate_that_is_far_off_ends_the_session(board, monkeypatch):
    monkeypatch.setattr(loop, "_REFUSE_RATE_AFTER", 0.5)
    monkeypatch.setattr(loop, "is_pseudo_terminal", lambda where: False)
    with pytest.raises(DataError, match="trained at 200 Hz"), listening(hand(), board) as session:
        board.play(forever(FRAMES), 100)
        list(itertools.islice(session, 100))


def test_a_recording_may_be_played_at_any_pace(board, monkeypatch):
    monkeypatch.setattr(loop, "_REFUSE_RATE_AFTER", 0.5)
    with listening(hand(), board) as session:
        board.play(forever(FRAMES), 400)
        assert len(list(itertools.islice(session, 60))) == 60


def test_lessons_equal_model_teach_and_are_saved_beside_the_original(board):
    hand().save("hand.erbf")
    Path("hand.live-1.erbf").write_bytes(b"yesterday's")
    pinch, fist = gesture("pinch"), gesture("fist")
    first = hand().teach(pinch)
    with listening("hand.erbf", board) as session:
        feed(board, FRAMES[:77])
        teach(session, board, replace(pinch, frames=np.concatenate([pinch.frames, FRAMES])))
        assert Path("hand.live-2.erbf").read_bytes() == first.to_bytes()
        teach(session, board, fist)
        assert Path("hand.live-2.erbf").read_bytes() == first.teach(fist).to_bytes()
        feed(board, pinch.frames)
        session.forget("open")
        assert edge_rbf.load("hand.live-2.erbf").labels == ("fist", "rest", "pinch")
        session.undo()
        session.undo()
        assert Path("hand.live-2.erbf").read_bytes() == first.to_bytes()
        session.undo()
        with pytest.raises(ModelError, match="nothing to undo"):
            session.undo()
        assert all_rows(session, board)[-1]["label"] == "pinch"
    assert Path("hand.erbf").read_bytes() == hand().to_bytes()
    assert Path("hand.live-1.erbf").read_bytes() == b"yesterday's"


def test_lessons_that_cannot_work_are_refused_and_change_nothing(board, tmp_path):
    with listening(hand(), board) as session:
        for label, message in (("Fist", "only in case"), ("", "cannot name"), ("x" * 99, "no room")):
            with pytest.raises(EdgeRbfError, match=message):
                session.teach(label)
        session.teach("pinch")
        feed(board, FRAMES[:20])
        with pytest.raises(DataError, match="no whole window"):
            session.stop()
        session.teach("pinch")
        feed(board, FRAMES[:200])
        session.cancel()
    assert session.model is hand() and not list(tmp_path.glob("*.erbf"))


def test_a_recalibration_waits_for_every_class_and_clears_the_drift(board, caplog):
    moved = [gesture(label, turn=1.5) for label in hand().labels]
    with listening(hand(), board) as session:
        feed(board, np.tile(moved[0].frames, (4, 1)))
        until(lambda: session.status().drifted and "recalibrate" in caplog.text)
        session.recalibrate()
        for recording in moved:
            assert session.model is hand() and recording.label in session.status().needed
            teach(session, board, recording)
        assert session.status().drift == 0
    assert Path("model.live-1.erbf").read_bytes() == hand().teach(moved, recalibrate=True).to_bytes()


def test_a_slip_in_a_recalibration_costs_no_take(board):
    moved = [gesture(label, turn=1.5) for label in hand().labels]
    with listening(hand(), board) as session:
        session.recalibrate()
        for recording in moved:
            session.teach(recording.label)
            for slip in (lambda: session.teach("fsit"), lambda: session.forget("rest")):
                with pytest.raises(ModelError, match="recalibration is under way"):
                    slip()
            feed(board, recording.frames)
            until(lambda: session.status().teaching is None)
    assert session.model.to_bytes() == hand().teach(moved, recalibrate=True).to_bytes()


def test_the_takes_of_a_refused_recalibration_are_kept(board, caplog):
    with listening(hand(), board) as session:
        session.recalibrate()
        for label in hand().labels:
            take = gesture(label)
            teach(session, board, replace(take, frames=np.where(np.arange(8) == 2, 2048, take.frames)))
    assert session.model is hand() and "ch3 is flat" in caplog.text
    assert sorted(r.label for r in edge_rbf.read("model.unfinished-1")) == sorted(hand().labels)


def test_quitting_keeps_an_open_lesson_and_the_takes_of_an_unfinished_recalibration(board):
    pinch, fist = gesture("pinch", 1), gesture("fist")
    with listening(hand(), board, output="mine.erbf") as session:
        session.teach("pinch")
        feed(board, pinch.frames)
    assert Path("mine.erbf").read_bytes() == hand().teach(pinch).to_bytes()
    with pytest.raises(EdgeRbfError, match="exists already"):
        LiveSession(hand(), board.port, output="mine.erbf")

    board.unplug()
    board.plug()
    with listening("mine.erbf", board) as session:
        session.recalibrate()
        teach(session, board, fist)
    (kept,) = edge_rbf.read("mine.unfinished-1")
    assert (kept.label, kept.rate) == ("fist", 200) and np.array_equal(kept.frames, fist.frames)
    assert session.status().saved is None


def test_unplugging_keeps_the_lesson_and_reconnects(board, caplog):
    pinch = gesture("pinch", 1)
    taught = hand().teach(pinch)
    with listening(hand(), board) as session:
        session.teach("pinch")
        feed(board, pinch.frames)
        board.unplug()
        until(lambda: session.status().saved)
        assert session.status().unplugged
        session.waiting()
        board.plug()
        board.send(CUT_LINE + text(FRAMES))
        assert all_rows(session, board) == predicted(taught, FRAMES, board.port, len(pinch.frames))
    assert Path("model.live-1.erbf").read_bytes() == taught.to_bytes()
    assert caplog.text.count("went away") == 1


def test_a_port_that_is_busy_missing_or_stays_away_is_one_clear_error(board):
    with pytest.raises(LinkError, match="no serial port"):
        LiveSession(hand(), board.port + "0")
    with listening(hand(), board, wait=0.2) as session:
        with pytest.raises(LinkError, match="in use by another program"):
            LiveSession(hand(), board.port)
        board.unplug()
        with pytest.raises(LinkError, match="did not come back"):
            next(session)


def test_firmware_that_speaks_but_never_answers_is_an_error(board):
    board.play(itertools.repeat(b"edge-rbf> fist\r\n"), 50)
    with LiveSession(hand(), board.port) as session, pytest.raises(LinkError, match="does not answer"):
        next(session)


def test_sniffs_are_started_taught_and_voided(board, caplog):
    odours = ["coffee", "tea"]
    model = edge_rbf.train(simulate.enose(odours, frames=20), sensor="enose")
    model = replace(model, front=replace(model.front, detector=None))  # test_sniffs.py has one that watches.
    coffee, tea, mint = simulate.enose([*odours, "mint"], sniffs=1, frames=20, seed=3)
    with listening(model, board) as session:
        feed(board, np.concatenate([coffee.frames, tea.frames]))
        session.sniff()
        feed(board, tea.frames)
        session.sniff()
        board.send(text(tea.frames[:9]) + b"ovf\n" * 32)
        feed(board, tea.frames)
        teach(session, board, mint)
        got = all_rows(session, board)
    sniffs = ((coffee, 0), (tea, 40), (mint, 121))
    assert got == [predicted(model, sniff.frames, board.port, start)[0] for sniff, start in sniffs]
    assert session.model.to_bytes() == model.teach(mint).to_bytes()
    assert "lost in this sniff" in caplog.text
