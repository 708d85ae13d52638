"""A live session with a board that runs the firmware."""

import itertools
from contextlib import ExitStack
from pathlib import Path

import pytest

import edge_rbf
from edge_rbf.errors import LinkError
from edge_rbf.link.emulation import emulator
from edge_rbf.live.session import LiveSession
from tests.live_cases import board_fixture, gesture, hand, until  # noqa: F401
from tests.needs import needs_tools

pytestmark = [needs_tools("cc"), pytest.mark.usefixtures("board")]


def teach(session, label):
    session.teach(label)
    until(lambda: session.status().teaching is None)
    session.stop()


def test_the_board_classifies_learns_and_undoes():
    pinch = gesture("pinch")
    with LiveSession(hand(), "emulated:native", replay=[pinch], lesson="1s") as session:
        row = next(session)
        assert list(row) == list(hand().predict(pinch).columns())
        assert (row["source"], row["label"]) == ("emulated:native", "")
        teach(session, "pinch")
        session.waiting()
        assert "pinch" in {row["label"] for row in itertools.islice(session, 10)}
        assert edge_rbf.load("model.live-1.erbf").labels[-1] == "pinch"
        assert until(lambda: session.status().levels is not None)
        assert session.status().classifier == "the board"
        session.undo()
    assert Path("model.live-1.erbf").read_bytes() == hand().to_bytes()


def test_a_board_finishes_only_a_whole_recalibration(tmp_path):
    with emulator(hand(), "native", [gesture("fist")], tmp_path / "banks") as machine:
        for labels in (hand().labels[:2], hand().labels):
            with LiveSession(hand(), machine.port, lesson="300ms") as session:
                next(session)
                assert session.model.to_bytes() == hand().to_bytes()
                session.recalibrate()
                for label in labels:
                    teach(session, label)
        with edge_rbf.connect(machine.port) as device:
            assert device.pull().to_bytes() == Path("model.live-1.erbf").read_bytes() != hand().to_bytes()


def test_a_board_that_loses_power_is_found_again_with_its_lessons(tmp_path, caplog):
    powered = emulator(hand(), "native", [gesture("pinch")], tmp_path / "banks")
    with ExitStack() as stack:
        with powered as machine:
            session = stack.enter_context(LiveSession(hand(), machine.port, lesson="1s"))
            next(session)
            teach(session, "pinch")
            machine.power_cycle()
            until(lambda: "Waiting for it to return" in caplog.text and not session.status().unplugged)
            session.waiting()
            assert "pinch" in {row["label"] for row in itertools.islice(session, 10)}
        until(lambda: session.status().unplugged)
        with pytest.raises(LinkError, match="not connected"):
            session.teach("fist")


def test_firmware_that_starts_after_the_probe_gave_up_is_still_found(monkeypatch):
    from edge_rbf.live import text_port

    probe, calls = text_port.probe, itertools.count()
    monkeypatch.setattr(text_port, "probe", lambda *given: probe(*given) if next(calls) else b"")
    with LiveSession(hand(), "emulated:native", replay=[gesture("fist")]) as session:
        assert next(session)["nearest"] == "fist" and session.status().classifier == "the board"


def test_a_board_without_a_sensor_says_what_to_do():
    with LiveSession(hand(), "emulated:native") as session, pytest.raises(LinkError, match="--replay"):
        next(session)


@needs_tools("avr-gcc", "simavr")
def test_a_mega_that_resets_when_its_port_is_opened_keeps_its_lessons():
    model = edge_rbf.train(edge_rbf.simulate.emg(["rest", "fist"]), sensor="emg", features="mav,wl", dims=4)
    with emulator(model, "mega", [gesture("pinch")]) as machine:
        with LiveSession(model, machine.port, lesson="1s") as session:
            next(session)
            teach(session, "pinch")
        with LiveSession(model, machine.port) as session:
            assert "pinch" in {row["label"] for row in itertools.islice(session, 10)}
