"""Frames as they come, from the host and from the board's own sensor."""

import numpy as np
import pytest

from edge_rbf.errors import LinkError
from edge_rbf.export import integer
from edge_rbf.link.protocol import Command, Decoder, Region, Status, encode
from edge_rbf.runner import device as device_module
from tests import models
from tests.fake_board import FakeBoard
from tests.link_cases import assert_same, copies_fixture, gesture, hand, nose, on_host  # noqa: F401
from tests.needs import needs_tools

pytestmark = needs_tools("cc")

FIST, PINCH = (gesture(name)[0].frames for name in ("fist", "pinch"))


@pytest.fixture
def board(monkeypatch):
    monkeypatch.setattr(device_module, "_HEARTBEAT_SECONDS", 0)
    return FakeBoard(hand(), sensor=True)


def watched(board):
    device = board.connect(hand())
    device.watch()
    device.restart()
    device.listen()
    return device


def printed(board):
    return board.read(board.in_waiting).decode().splitlines()


def learning(device, label):
    device.begin()
    device.learn_as(label)


def test_feeding_a_board_that_was_reset_says_so(board):
    device = board.connect(hand())
    device.feed(PINCH[:77])
    board.reset()
    with pytest.raises(LinkError, match="was reset"):
        device.feed(FIST)
    device.restart()
    assert_same(device.feed(FIST).raw, on_host(hand(), FIST))


def test_a_board_alone_prints_its_decisions_before_and_after_a_host(board):
    frames = np.concatenate([FIST, PINCH])
    raw = on_host(hand(), frames)
    lines = [
        f"edge-rbf> {label}" for label in np.where(raw.unknown, "?", np.array(hand().labels)[raw.nearest])
    ]
    assert {"edge-rbf> ?", "edge-rbf> fist"} <= set(lines)
    board.sense(frames)
    assert printed(board) == ["edge-rbf> ready", *lines]
    with board.connect(hand()) as device:
        device.feed(PINCH[:33])
    board.sense(frames)
    assert printed(board) == lines


def test_the_sensor_does_not_disturb_a_replay(board):
    board.sense(PINCH)
    device = board.connect()
    board.before_request = lambda body: board.sense(PINCH[:7])
    assert_same(device.feed(FIST).raw, on_host(hand(), FIST))
    windows = len(on_host(hand(), FIST).nearest)
    board.before_request = lambda body: board.sense(PINCH)
    assert board.connect().teach(gesture("flex")).learned == windows


def test_watching_gives_the_hosts_decisions_and_the_levels(board):
    device = watched(board)
    board.sense(FIST)
    answers = device.listen()
    assert_same(answers.raw, on_host(hand(), FIST))
    assert (device.gaps, device.lost, answers.frame[0]) == (0, 0, hand().front.window)
    np.testing.assert_array_equal(device.levels(), np.stack([FIST.min(axis=0), FIST.max(axis=0)], axis=1))
    low, high = device.levels().T
    assert (low > high).all()


def test_no_window_spans_a_gap_and_lost_reports_are_counted(board):
    device = watched(board)
    board.sense(PINCH[:77])
    device.listen()
    board.sense(FIST, after_gap=True)
    answers = device.listen()
    assert device.gaps == 1 and answers.fresh
    assert_same(answers.raw, on_host(hand(), FIST))

    hop = hand().front.hop
    board.sense(FIST[: 3 * hop])
    board.read(board.in_waiting)
    board.sense(FIST[:hop])
    device.listen()
    assert device.lost == 3


def test_a_gap_does_not_make_an_odour_the_baseline():
    model = models.model("enose-sliding")
    samples = model.front.samples(models.recordings("enose-sliding")[0].frames)
    air, odour = samples[: model.front.baseline], samples[-1:].repeat(model.front.window, 0)
    board = FakeBoard(model, sensor=True)
    board.sense(np.vstack([air, odour]))
    board.sense(odour, after_gap=True)
    with_baseline = integer.features(model, np.vstack([air, odour, odour]))[-1]
    on_board = board.connect(model).connection.read(Region.FEATURES, 2 * len(with_baseline))
    assert np.frombuffer(on_board, "<i2").tolist() == with_baseline.tolist()
    assert with_baseline.tolist() != integer.features(model, odour)[0].tolist()


def test_a_gap_does_not_start_a_finished_sniff_again():
    samples = nose().front.samples(np.ones((nose().front.window, len(nose().channels))))
    board = FakeBoard(nose(), sensor=True)
    board.sense(samples)
    board.sense(samples, after_gap=True)
    assert len(printed(board)[1:]) == 1


def test_watching_carries_on_after_a_reset(board):
    device = watched(board)
    board.reset()
    device.listen()
    assert device.gaps == 1
    board.sense(FIST)
    assert_same(device.listen().raw, on_host(hand(), FIST))


def test_learning_from_the_sensor_equals_a_lesson_from_the_host(board):
    device = watched(board)
    learning(device, "pinch")
    board.sense(PINCH)
    assert device.labels[device.listen().raw.nearest[-1]] == "pinch"
    device.learn_as(None)
    board.sense(FIST)
    assert device.commit().learned == len(on_host(hand(), PINCH).nearest)
    from_sensor = device.model.memory_bytes()
    device.undo()
    device.teach(gesture("pinch"))
    assert device.model.memory_bytes() == from_sensor


def test_the_sensor_is_served_during_a_save(board):
    device = watched(board)
    learning(device, "pinch")
    board.sense(PINCH)
    device.listen()
    board.sense(FIST, run=False)
    board.write(encode(bytes([Command.FINISH, 0])))
    kinds = [body[0] for body in Decoder().feed(board.read(board.in_waiting))]
    assert kinds == [Status.REPORT] * (len(FIST) // hand().front.hop) + [Status.OK]


def test_a_board_whose_host_falls_silent_drops_the_lesson_and_works_alone(board):
    device = watched(board)
    learning(device, "pinch")
    board.sense(gesture("pinch", seconds=16)[0].frames)
    assert board.read(board.in_waiting).endswith(b"edge-rbf> ?\r\n")
    with pytest.raises(LinkError, match="nothing of it was kept"):
        device.listen()
    assert device.pull().memory_bytes() == hand().memory_bytes()


def test_a_board_without_a_sensor_says_so():
    device = FakeBoard(hand()).connect()
    for call in (device.watch, device.levels):
        with pytest.raises(LinkError, match="no sensor"):
            call()
    assert_same(device.feed(FIST).raw, on_host(hand(), FIST))


def test_a_new_sniff_starts_even_if_the_board_had_given_up_waiting(board):
    device = watched(board)
    board.sense(gesture("pinch", seconds=16.01)[0].frames)
    device.restart()
    board.sense(FIST)
    assert_same(device.listen().raw, on_host(hand(), FIST))


def test_a_regression_model_alone_prints_its_value():
    model, frames = models.model("grip"), models.recordings("grip")[0].frames
    board = FakeBoard(model, sensor=True)
    board.sense(model.front.samples(frames))
    raw = on_host(model, frames)
    values = [float(line.split()[1].replace("?", "nan")) for line in printed(board)[1:]]
    np.testing.assert_allclose(values, np.where(raw.unknown, np.nan, raw.value / 10.0**model.value_decimals))
    assert not raw.unknown.all()
    with pytest.raises(LinkError, match="cannot learn"):
        board.connect().undo()
