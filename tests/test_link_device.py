"""Device against the real firmware, with an Uno's packet sizes."""

import logging
from dataclasses import replace

import numpy as np
import pytest

import edge_rbf
from edge_rbf import simulate
from edge_rbf.errors import EdgeRbfError, LinkError, ModelError
from edge_rbf.link.protocol import Command, Purpose, Status, encode
from edge_rbf.link.transport import RefusedError
from edge_rbf.runner.backends import predict
from edge_rbf.runner.verify import MismatchError, verify
from tests.fake_board import SMALL, FakeBoard
from tests.link_cases import copies_fixture, gesture, hand, nose, wide_rows, wide_table  # noqa: F401
from tests.needs import needs_tools

pytestmark = needs_tools("cc")

CASES = {
    "emg": (hand, lambda: simulate.emg(repetitions=1, seed=2)),
    "sniffs": (nose, lambda: simulate.enose(sniffs=1, frames=25, seed=2)),
    "wide table": (wide_table, lambda: wide_rows(2, "abcd")),
}


def stored(board):
    """What the board knows after a reset."""
    board.reset()
    return board.connect().model.memory_bytes()


def once(board, command, action, skip=0):
    """Run `action` just before the board gets that command, after letting `skip` of them pass."""
    seen = []

    def hook(body):
        if body[0] == command:
            seen.append(body)
            if len(seen) == skip + 1:
                action()

    board.before_request = hook


@pytest.mark.parametrize("case", CASES)
def test_the_board_equals_the_host_through_a_64_byte_buffer(case):
    model, recordings = (make() for make in CASES[case])
    board = FakeBoard(model)
    device = board.connect()
    assert device.model.to_bytes() == model.to_bytes()
    expected = predict(model, recordings, on="int")
    assert device.predict(recordings).to_csv() == expected.to_csv()
    device.teach(recordings[-1:])
    assert len(device.labels) == len(model.labels) + 1
    assert verify(device, recordings) == len(expected)
    assert board.longest_write < 64


def test_large_packets_teach_the_same():
    memories = set()
    for flags in (SMALL, ()):
        board = FakeBoard(hand(), flags)
        board.connect().teach(gesture("pinch", seconds=10))
        memories.add(stored(board))
    assert len(memories) == 1 and board.longest_write > 1000


def test_a_board_that_has_learned_more_says_so(caplog):
    caplog.set_level(logging.INFO, "edge_rbf.link")
    board = FakeBoard(hand())
    board.connect(hand()).teach(gesture("pinch"))
    assert "other lessons" not in caplog.text
    board.reset()
    device = board.connect(hand())
    assert "other lessons" in caplog.text and "pinch" in caplog.text
    assert set(device.predict(gesture("pinch", seed=5)).nearest) == {"pinch"}


def test_another_model_is_refused():
    board = FakeBoard(hand())
    with pytest.raises(LinkError, match="runs another model"):
        board.connect(nose())
    with pytest.raises(LinkError, match="runs another model"):
        board.connect().push(nose())


def test_a_wrong_lesson_is_undone_even_after_a_reset():
    board = FakeBoard(hand())
    device = board.connect()
    device.teach(gesture("pinch"))
    device.teach(gesture("flex"))
    right = device.model.memory_bytes()
    device.teach([replace(gesture("open")[0], label="fist")])
    assert stored(board) != right
    device.undo()
    assert device.model.memory_bytes() == right == stored(board)
    with pytest.raises(ModelError, match="no lesson to undo"):
        device.undo()
    assert stored(board) == right


OVERWRITES = {
    "push": lambda device: device.push(hand().teach(gesture("flex"))),
    "undo": lambda device: device.undo(),
    "factory": lambda device: device.factory_reset(),
    "forget": lambda device: device.forget("pinch"),
    "recalibrate": lambda device: device.teach(simulate.emg(device.labels, 1, turn=1), recalibrate=True),
    "live recalibrate": lambda device: device.begin(recalibrate=True),
}


@pytest.mark.parametrize("overwrite", OVERWRITES)
def test_learning_is_copied_before_it_is_overwritten(overwrite, copies, caplog):
    caplog.set_level(logging.INFO, "edge_rbf.link")
    board = FakeBoard(hand())
    device = board.connect()
    device.teach(gesture("pinch"))
    learned = device.model.memory_bytes()

    copies.write_text("a file where the folder should be")
    with pytest.raises(EdgeRbfError, match="left as it is"):
        OVERWRITES[overwrite](device)
    assert device.pull().memory_bytes() == learned

    copies.unlink()
    OVERWRITES[overwrite](device)
    (copy,) = copies.iterdir()
    assert edge_rbf.load(copy).memory_bytes() == learned and str(copy) in caplog.text


def test_push_forget_and_factory_reset_match_the_host_and_are_saved():
    board = FakeBoard(hand())
    device = board.connect()
    taught = hand().teach(gesture("pinch"))
    device.push(taught)
    assert stored(board) == taught.memory_bytes()
    device.forget("fist")
    assert stored(board) == taught.forget("fist").memory_bytes()
    device.factory_reset()
    assert stored(board) == hand().memory_bytes()
    device.undo()
    assert device.labels == taught.forget("fist").labels


@pytest.mark.parametrize("spoil", [lambda memory: memory[:-4], lambda memory: b"\xff" * len(memory)])
def test_a_short_or_invalid_push_changes_nothing(spoil):
    device = FakeBoard(hand()).connect()
    device.teach(gesture("pinch"))
    before = device.model.memory_bytes()
    device.connection.transport.request(Command.BEGIN, bytes([Purpose.PUSH]))
    device.connection.write_memory(spoil(hand().memory_bytes()))
    with pytest.raises(RefusedError) as refusal:
        device.connection.transport.request(Command.FINISH)
    assert refusal.value.status == Status.REFUSED and device.pull().memory_bytes() == before


@pytest.mark.parametrize(
    "command", [Command.BEGIN, Command.ADD_CLASS, Command.LEARN, Command.FRAMES, Command.FINISH]
)
def test_a_reset_in_a_lesson_changes_nothing(command):
    board = FakeBoard(hand())
    device = board.connect()
    once(board, command, board.reset, skip=5 * (command == Command.FRAMES))
    with pytest.raises(LinkError, match="nothing of it was kept"):
        device.teach(gesture("pinch"))
    assert device.pull().memory_bytes() == hand().memory_bytes()
    device.teach(gesture("pinch"))
    assert device.labels[-1] == "pinch"


@pytest.mark.parametrize("storage", [True, False])
def test_ctrl_c_in_a_lesson_changes_nothing(storage, caplog):
    def interrupt():
        raise KeyboardInterrupt

    board = FakeBoard(hand(), storage=storage)
    device = board.connect()
    device.teach(gesture("flex"))
    assert ("no room to save" in caplog.text) != storage
    before = device.model.memory_bytes()
    once(board, Command.FRAMES, interrupt, skip=50)
    with pytest.raises(KeyboardInterrupt):
        device.teach(gesture("pinch"))
    assert device.pull().memory_bytes() == before


def test_the_lesson_of_a_host_that_died_is_dropped():
    board = FakeBoard(hand())
    dead = board.connect()
    dead.begin()
    dead.learn_as("pinch")
    dead.feed(gesture("pinch")[0].frames)
    assert board.connect().model.memory_bytes() == hand().memory_bytes()


def test_the_host_knows_whether_a_lesson_survived_a_power_cut():
    board = FakeBoard(hand())
    board.connect().teach(gesture("pinch"))
    written, taught = board.c.fake_bytes_changed(), stored(board)

    board = FakeBoard(hand())
    board.c.fake_cut_power_after(written // 2)
    with pytest.raises(LinkError, match="nothing of it was kept"):
        board.connect().teach(gesture("pinch"))
    assert stored(board) == hand().memory_bytes()

    def save_and_lose_the_reply(body):
        if body[0] == Command.FINISH:
            board.before_request = lambda body: None
            board.write(encode(body))
            board.read(board.in_waiting)
            board.reset()

    board.before_request = save_and_lose_the_reply
    board.connect().teach(gesture("pinch"))
    assert stored(board) == taught


def test_a_name_that_fits_no_packet_is_refused():
    device = FakeBoard(hand()).connect()
    with pytest.raises(ModelError, match="no room for the name"):
        device.teach([replace(gesture("pinch")[0], label="x" * 60)])
    assert device.pull().memory_bytes() == hand().memory_bytes()


def test_firmware_that_cannot_learn_predicts_and_says_so():
    device = FakeBoard(hand(), (*SMALL, "-DERBF_NO_LEARNING")).connect(hand().teach(gesture("pinch")))
    assert device.labels == hand().labels
    assert verify(device, gesture("fist")) > 0
    for change in (device.undo, device.factory_reset, lambda: device.teach(gesture("pinch"))):
        with pytest.raises(LinkError, match="cannot learn"):
            change()


@pytest.mark.parametrize("stage", ["features", "projection", "classifier"])
def test_verify_names_the_first_stage_that_differs(stage):
    model = hand()
    board = FakeBoard(model)
    device = board.connect(model)
    # The host is made to believe in a slightly different model.
    changes = {
        "features": {"front": replace(model.front, noise=64)},
        "projection": {"projection": replace(model.projection, weights=np.flipud(model.projection.weights))},
        "classifier": {"threshold": 1},
    }
    device.connection.model = replace(model, **changes[stage])
    with pytest.raises(MismatchError, match="simulated/fist/1, frame") as mismatch:
        verify(device, gesture("fist"))
    assert mismatch.value.stage == stage and board.c.fake_bytes_changed() == 0


def test_a_bad_line_gives_no_wrong_decision_and_learns_each_window_once():
    recordings = simulate.emg(repetitions=2, seed=4)
    board = FakeBoard(hand())
    board.connect().teach(recordings[-4:])
    taught = hand().with_memory(stored(board))
    for flags in (SMALL, ()):
        board = FakeBoard(hand(), flags)
        board.error_rate = 1e-3
        device = board.connect()
        device.teach(recordings[-4:])
        assert device.model.memory_bytes() == taught.memory_bytes()
        assert device.predict(recordings).to_csv() == predict(taught, recordings, on="int").to_csv()
        for _ in range(10):
            device.push(hand())
            device.undo()
            assert device.model.memory_bytes() == taught.memory_bytes()
        assert board.errors > 100 and device.connection.transport.resends > 50


def test_a_long_replay_says_how_far_it_is(monkeypatch, caplog):
    caplog.set_level(logging.INFO, "edge_rbf.link")
    monkeypatch.setattr("edge_rbf.link.replay_progress._EVERY_SECONDS", 0)
    device = FakeBoard(hand()).connect()
    for replay in (device.predict, device.teach, lambda recordings: verify(device, recordings)):
        caplog.clear()
        replay(gesture("fist"))
        assert "Sent 50%" in caplog.text and caplog.messages[-1].startswith("Sent 100%")
