"""One suite of gap and lesson cases for every runner: the host's, a board that is fed, and one with a sensor."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edge_rbf
from edge_rbf import simulate
from edge_rbf.errors import DataError, EdgeRbfError, ModelError
from edge_rbf.model.decisions import Raw
from edge_rbf.runner import device
from edge_rbf.runner.base import Answers
from edge_rbf.runner.host import HostRunner
from tests import models
from tests.fake_board import FakeBoard
from tests.link_cases import assert_same, gesture, hand, nose
from tests.needs import needs_tools

pytestmark = needs_tools("cc")

FIST, PINCH = (gesture(name)[0].frames for name in ("fist", "pinch"))
COFFEE, MINT = (r.frames for r in simulate.enose(["coffee", "mint"], sniffs=1, frames=20, seed=3))


def sensing(model):
    """A board that gets its frames and gaps from its own sensor, behind the same two calls."""
    board = FakeBoard(model, sensor=True)
    runner, lost = board.connect(model), []
    runner.watch()
    runner.restart()

    def feed(frames):
        heard = []
        for first in range(0, len(frames), 10):  # A slow board gives up on a host that does not listen.
            board.sense(model.front.samples(frames[first : first + 10]), after_gap=bool(lost))
            lost.clear()
            heard.append(runner.listen())
        ends = np.concatenate([answers.frame for answers in heard])
        return Answers(Raw.joined([a.raw for a in heard]), ends, any(a.fresh and len(a.frame) for a in heard))

    runner.feed, runner.gap = feed, lambda: lost.append(1)
    return runner


RUNNERS = {"host": HostRunner, "fed": lambda model: FakeBoard(model).connect(model), "sensing": sensing}


@pytest.fixture(params=RUNNERS)
def start(request, monkeypatch):
    monkeypatch.setattr(device, "_HEARTBEAT_SECONDS", 0)
    return RUNNERS[request.param]


@pytest.fixture(params=["host", "fed"])
def start_fed(request):
    return RUNNERS[request.param]


def take(runner, label, frames):
    runner.learn_as(label)
    runner.restart()
    runner.feed(frames)


def assert_close(got, expected):
    np.testing.assert_allclose(got.novelty, expected.novelty, rtol=0.05, atol=300)
    assert got.nearest.tolist() == expected.nearest.tolist() != []


STEPS = st.lists(st.one_of(st.integers(0, 70), st.sampled_from(["gap", "restart"])), max_size=12)


@pytest.mark.parametrize("name", ["emg", "envelope", "enose", "enose-sliding", "table"])
@given(steps=STEPS)
def test_a_board_equals_the_integer_path_through_any_pieces_gaps_and_restarts(name, steps):
    model = models.model(name)
    frames = np.concatenate([r.frames for r in models.recordings(name)])
    frames = np.resize(frames, (840, frames.shape[1]))
    host, board, at = HostRunner(model, "int"), FakeBoard(model).connect(model), 0
    for step in steps:
        if isinstance(step, str):
            getattr(host, step)(), getattr(board, step)()
            continue
        ours, theirs = (runner.feed(frames[at : at + step]) for runner in (host, board))
        at += step
        assert ours.frame.tolist() == theirs.frame.tolist()
        assert len(ours.frame) == len(ours.raw.nearest) == len(theirs.raw.nearest)
        if len(ours.frame):
            assert_same(theirs.raw, ours.raw)
        assert host.drift == board.drift


def test_pieces_of_any_size_give_the_recordings_decisions(start):
    runner, front = start(hand()), hand().front
    answers = [runner.feed(FIST[first:stop]) for first, stop in pairwise([0, 1, 8, 70, 71, 200, len(FIST)])]
    assert_close(Raw.joined([a.raw for a in answers]), hand().decide(hand().features(FIST)))
    assert np.concatenate([a.frame for a in answers]).tolist() == list(range(front.window, 301, front.hop))


def test_no_window_spans_a_gap(start):
    runner = start(hand())
    runner.feed(PINCH[:77])
    runner.gap()
    answers = runner.feed(FIST)
    assert answers.fresh and answers.frame[0] == 77 + hand().front.window
    assert_close(answers.raw, hand().decide(hand().features(FIST)))


def test_a_sliding_nose_keeps_its_baseline_over_a_gap_until_a_restart(start):
    model = models.model("enose-sliding")
    frames, air = models.recordings("enose-sliding")[0].frames, model.front.baseline
    odour = frames[-1:].repeat(model.front.window, 0)
    runner = start(model)
    runner.feed(frames[:air])
    runner.gap()
    kept = model.features(np.vstack([frames[:air], odour, odour]))[-1:]
    assert_close(runner.feed(odour).raw, model.decide(kept))
    runner.restart()
    assert_close(runner.feed(odour).raw, model.decide(model.features(odour)))


def test_a_gap_voids_a_sniff_that_has_begun_and_nothing_is_learned_of_it(start):
    runner = start(nose())
    runner.begin()
    take(runner, "mint", MINT[:9])
    runner.gap()
    assert not len(runner.feed(np.vstack([MINT[10:], MINT, MINT])).frame)
    assert runner.schedule.wanted is None
    with pytest.raises(DataError, match="no whole window"):
        runner.commit()
    assert runner.model.memory_bytes() == nose().memory_bytes()


def test_a_gap_before_or_after_a_sniff_does_no_harm(start):
    runner = start(nose())
    runner.gap()
    assert runner.feed(COFFEE).raw.nearest.tolist() == [nose().labels.index("coffee")]
    runner.gap()
    assert not len(runner.feed(COFFEE).frame)


def test_a_recordings_gaps_end_its_windows_and_void_its_sniff(start_fed, caplog):
    whole = edge_rbf.Recording(np.vstack([PINCH[:77], FIST]), gaps=(77,))
    assert len(start_fed(hand()).predict(whole)) == len(hand().features(PINCH[:77])) + len(
        hand().features(FIST)
    )
    sniffs = [edge_rbf.Recording(COFFEE, gaps=(9,)), edge_rbf.Recording(COFFEE)]
    assert len(start_fed(nose()).predict(sniffs)) == 1 and "frames were lost" in caplog.text


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_frame_that_is_no_number_is_refused_and_spoils_nothing(start_fed, value):
    runner, stream = start_fed(hand()), hand().front.stream()
    for feed in (runner.feed, stream.feed):
        with pytest.raises(DataError, match="NaN"):
            feed(np.where(np.eye(len(FIST), 8), value, FIST))
    assert_close(runner.feed(FIST).raw, hand().decide(stream.feed(FIST)))


def test_a_lesson_in_a_stream_learns_what_teaching_its_frames_would(start):
    runner = start(hand())
    runner.feed(FIST[:77])
    runner.begin()
    runner.learn_as("pinch")
    runner.feed(PINCH)
    assert runner.lesson.windows == len(hand().features(PINCH))
    runner.learn_as(None)
    runner.feed(FIST)
    assert runner.model.labels == hand().labels and runner.labels[-1] == "pinch"
    assert runner.commit().learned == len(hand().features(PINCH))
    streamed = runner.model.memory_bytes()
    recorded = RUNNERS["host" if isinstance(runner, HostRunner) else "fed"](hand())
    recorded.teach(gesture("pinch"))
    assert recorded.model.memory_bytes() == streamed != hand().memory_bytes()


@pytest.mark.parametrize(
    ("label", "why"),
    [("Fist", "only in case"), ("", "cannot name"), ("a\0b", "cannot name"), ("é" * 51, "cannot name")],
)
def test_a_label_that_cannot_be_taught_is_refused(start, label, why):
    runner = start(hand())
    runner.begin()
    with pytest.raises(EdgeRbfError, match=why):
        runner.learn_as(label)
    runner.abort()
    with pytest.raises(EdgeRbfError, match=f"{why}|no label"):
        runner.teach([replace(gesture("pinch")[0], label=label)])
    assert runner.lesson is None and runner.model.memory_bytes() == hand().memory_bytes()


def test_new_labels_are_checked_against_each_other_and_the_room(start):
    runner = start(hand())
    runner.begin()
    for name in "abc":
        runner.learn_as(name)
    with pytest.raises(DataError, match="only in case"):
        runner.learn_as("A")
    with pytest.raises(ModelError, match="no room"):
        runner.learn_as("d")
    runner.abort()
    assert runner.labels == hand().labels


def test_a_lesson_with_no_room_names_all_its_new_classes(start_fed):
    with pytest.raises(ModelError, match=r"no room for 'a', .* 'f'"):
        start_fed(hand()).teach([replace(gesture("pinch")[0], label=name) for name in "abcdef"])


def test_an_aborted_lesson_changes_nothing(start):
    runner = start(hand())
    runner.begin(forget=["open"])
    take(runner, "pinch", PINCH)
    with pytest.raises(ModelError, match="under way"):
        runner.undo()
    runner.abort()
    assert runner.model.memory_bytes() == hand().memory_bytes()
    with pytest.raises(ModelError, match="undo"):
        runner.undo()


def test_a_lesson_beyond_the_models_range_is_refused(start):
    model = models.model("table")
    runner = start(replace(model, rate=1.0))
    runner.begin()
    take(runner, model.labels[0], np.full((3, len(model.channels)), 1e30))
    with pytest.raises(ModelError, match="beyond the"):
        runner.commit()
    assert runner.model.memory_bytes() == model.memory_bytes()


def test_a_recalibration_after_a_move_needs_every_class(start):
    runner, moved = start(hand()), simulate.emg(hand().labels, 1, turn=1.5)
    runner.begin(recalibrate=True)
    take(runner, moved[0].label, moved[0].frames)
    with pytest.raises(ModelError, match="Still needed: open"):
        runner.commit()
    assert runner.model.memory_bytes() == hand().memory_bytes()
    runner.begin(recalibrate=True)
    for recording in moved:
        assert recording.label in runner.lesson.still_needed
        take(runner, recording.label, recording.frames)
        runner.learn_as(None)
    runner.commit()
    assert edge_rbf.evaluate(runner.model, simulate.emg(hand().labels, 1, turn=1.5, seed=3)).accuracy > 0.95


def test_forgetting_and_teaching_in_one_call_is_one_step_to_undo(start_fed):
    runner = start_fed(hand())
    runner.teach(gesture("pinch"), forget=["fist", "rest"])
    assert runner.labels == ("open", "pinch")
    runner.undo()
    assert runner.model.memory_bytes() == hand().memory_bytes()


def test_a_tables_rows_are_learned_in_their_order_on_both(start_fed):
    model, (rows, *_) = models.model("table"), models.recordings("table")
    labels = np.resize(model.labels, 12)
    runner = start_fed(model)
    by_row = [edge_rbf.Recording(row[None], label) for row, label in zip(rows.frames, labels, strict=False)]
    runner.teach(by_row)
    expected = runner.model.memory_bytes()
    runner.undo()
    assert runner.teach(edge_rbf.Recording(rows.frames[:12], frame_labels=labels)).learned == 12
    assert runner.model.memory_bytes() == expected
