"""`edge-rbf record` over a real pseudo-terminal, and the measures that it takes."""

import itertools
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import edge_rbf
from benchmarks.pty_board import as_lines
from edge_rbf import simulate
from edge_rbf.cli.main import main
from edge_rbf.live import quality
from edge_rbf.live.rates import RateMeter, baud_trouble
from edge_rbf.live.recorder import Recorder
from edge_rbf.live.routine import Routine
from tests.live_cases import board_fixture, counted, forever, gesture, started, until  # noqa: F401

QUICK = ("--rest", "0.05", "--trim", "0.05", "--seconds", "0.6")


def record(board, *arguments):
    return CliRunner().invoke(main, ["record", "--port", board.port, "-o", "takes", *arguments])


def test_takes_hold_only_their_gesture_although_the_person_and_the_display_are_slow(board):
    Path("takes/fist").mkdir(parents=True)
    Path("takes/fist/001.csv").write_text("yesterday's")
    cues, prompts = [(0.0, 0)], []

    def prompt(text, seconds):
        if text not in prompts[-1:]:
            time.sleep(0.3 * (len(prompts) == 1))
            prompts.append(text)
            cues.append((time.monotonic(), ("Now: fist" in text) + 2 * ("Now: rest" in text)))

    def person():
        for count in itertools.count():
            doing = [what for at, what in cues if at < time.monotonic() - 0.05][-1]
            yield b"%d,%d\n" % (count, doing)

    board.play(person(), 200)
    routine = Routine(repetitions=3, seconds=0.1, rest=0.05, trim=0.2)
    recorder = Recorder(board.port, ["fist", "rest"], "takes", routine, "emg", rate=200)
    assert recorder.run(prompt)
    assert [path.name for path in recorder.paths[::2]] == ["002.csv", "003.csv", "004.csv"]
    assert Path("takes/fist/001.csv").read_text() == "yesterday's"
    for take in edge_rbf.read(recorder.paths):
        assert take.rate == 200 and take.frames.tolist() == [[1 + (take.label == "rest")]] * 20
    assert [text.partition("] ")[2] for text in prompts[1::2]] == [
        f"Now: {what}"
        for effort in ("with moderate effort", "lightly", "firmly")
        for what in (f"fist, {effort}", "rest")
    ]


def test_it_measures_the_rate_and_warns_of_faults_and_losses(board):
    frames = gesture("fist", 2).frames
    frames[:, 0] = 0
    frames[:, 1] = np.minimum(frames[:, 1], 2060)
    frames[:, 2] += np.round(900 * np.sin(2 * np.pi * 60 * np.arange(400) / 200))
    board.play(forever(counted(frames[:250], skip=[*range(60, 70), *range(160, 170)])), 200 * 230 / 250)
    result = record(board, "--labels", "fist", "--repetitions", "1", "--rate", "1000", *QUICK)
    assert result.exit_code == 0, result.output
    for words in (
        "Flat: ch2 ",
        "Clipped: ch3 ",
        "hum: ch4 picked up much at 60",
        "1000 Hz cannot fit",
        "lacks",
    ):
        assert words in result.stderr
    assert "Lost: 10 frames" in result.stdout or "Lost: 20 frames" in result.stdout
    (take,) = edge_rbf.read("takes")
    assert take.rate == pytest.approx(200, rel=0.03) and take.frames.shape[1] == 8


@pytest.mark.parametrize(
    ("first", "names"),
    [(b"Ready\r\nflexor, extensor,\r\n", ("flexor", "extensor")), (b"Sensor ready\r\n", ("ch1", "ch2"))],
)
def test_a_header_that_is_printed_once_names_the_columns_and_a_banner_does_not(board, first, names):
    board.play(itertools.chain([first], forever(gesture("fist").frames[:, :2])), 200)
    assert record(board, "--labels", "fist", "--repetitions", "1", *QUICK).exit_code == 0
    assert edge_rbf.read("takes")[0].channels == names


def test_a_closed_pseudo_terminal_is_not_waited_for(board):
    port = Path(board.port).resolve()
    board.play(forever(gesture("fist").frames), 200)
    with started(
        "record", "--port", port, "--labels", "fist", "--rest", 0, "--seconds", 60, "-o", "t"
    ) as run:
        until(lambda: any(path.stat().st_size > 100 for path in Path("t").glob("*/*.csv")))
        board.unplug()
        assert run.wait(30) == 1 and "closed at its other end" in run.stderr.read()
    assert edge_rbf.read("t")[0].label == "fist"


def test_sniffs_are_guided_and_can_be_trained_on(board):
    sniffs = {odour: simulate.enose([odour], sniffs=1, frames=40)[0].frames for odour in ("coffee", "tea")}
    prompts = []

    def nose():
        exposed = 0
        while True:
            odour = next((name for name in sniffs if prompts and prompts[-1].endswith(name)), None)
            exposed = exposed + 1 if odour else 0
            yield as_lines(sniffs[odour or "tea"][min(exposed, 39)][None])[0]

    board.play(nose(), 50)
    routine = Routine(repetitions=1, seconds=0.5, rest=0.1)
    recorder = Recorder(board.port, list(sniffs), "takes", routine, "enose")
    assert recorder.run(lambda text, seconds: text in prompts or prompts.append(text))
    assert [text.split()[1] for text in prompts] == [
        "Put",
        "Baseline:",
        "Expose",
        "Purge:",
        "Baseline:",
        "Expose",
    ]
    coffee, tea = takes = edge_rbf.read("takes")
    assert len(coffee.frames) == len(tea.frames) == pytest.approx(29, abs=1)
    assert edge_rbf.train(takes, sensor="enose").labels == ("coffee", "tea")


def test_an_unplugged_take_is_kept_and_done_again(board, caplog):
    def stumble():
        until(lambda: Path("takes/fist/001.csv").exists())
        board.unplug()
        board.plug()
        board.play(forever(gesture("fist").frames), 200)

    board.play(forever(gesture("fist").frames), 200)
    threading.Thread(target=stumble).start()
    routine = Routine(repetitions=1, seconds=1.5, rest=0, trim=0)
    assert Recorder(board.port, ["fist"], "takes", routine, rate=200).run(lambda *_: None)
    cut, whole = edge_rbf.read("takes")
    assert 0 < len(cut.frames) < len(whole.frames) == 300 and cut.rate == 200
    assert caplog.text.count("went away") == 1


@pytest.mark.parametrize("how", ["unplug", signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_it_ends_the_take_so_far_is_kept(board, how):
    path = Path("takes/fist/001.csv")
    options = ("--labels", "fist", "--rest", 0, "--trim", 0, "--seconds", 99, "--wait", 0.1)
    with started("record", "--port", board.port, "-o", "takes", *options) as process:
        board.play(forever(gesture("fist").frames), 200)
        lines = until(lambda: path.exists() and path.read_text().count("\n") // 20 * 20)
        board.unplug() if how == "unplug" else process.send_signal(how)
        _, notes = process.communicate(timeout=60)
    (take,) = edge_rbf.read("takes")
    assert len(take.frames) >= lines - 1 and take.rate == pytest.approx(200, rel=0.05)
    assert process.returncode and "Traceback" not in notes and notes.count("Error:") == (how == "unplug")


def test_a_board_that_runs_the_firmware_is_not_recorded(board):
    board.play(itertools.repeat(b"edge-rbf> fist\r\n"), 20)
    assert "prints decisions and not frames" in record(board, "--labels", "a").stderr


@pytest.mark.parametrize("labels", ["../up", "a/b", ".hidden", "NUL", "a,A", ",", "training", "x" * 200])
def test_labels_that_would_not_come_back_from_a_folder_are_refused(board, labels):
    result = record(board, "--labels", labels)
    assert result.exit_code == 1 and "label" in result.stderr and not Path("takes").exists()


@pytest.mark.parametrize(
    ("rate", "burst", "count"), [(0.1, 1, 2), (0.1, 1, 50), (180, 3, 400), (2000, 200, 9000)]
)
def test_the_rate_is_right_for_slow_and_bursty_streams(rate, burst, count):
    meter, jitter = RateMeter(), np.random.default_rng(0)
    for sent in range(burst, count + 1, burst):
        pause = 30 / min(rate, 10) * (count > 2 and sent > count / 2)
        meter.add(sent / rate + pause + jitter.uniform(0, 0.003), sent)
    assert meter.rate() == rate


def test_the_baud_rate_is_blamed_only_when_it_is_the_limit():
    assert "only 288 times a second, so 1000 Hz cannot fit" in baud_trouble(286, 1000, 40, 115_200)
    assert "the line sets the rate" in baud_trouble(286, None, 40, 115_200)
    assert not baud_trouble(200, 200, 40, 115_200) and not baud_trouble(1000, 1000, 40, 115_200)


def test_healthy_signals_draw_no_warning():
    takes = [(r, "emg") for r in simulate.emg(repetitions=1) if r.label != "rest"]
    takes += [(r, "enose") for r in simulate.enose(sniffs=1)]
    for take, sensor in takes:
        assert not list(quality.faults(np.round(take.frames), take.channels, sensor, take.rate))
