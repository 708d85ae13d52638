"""What the tests of `live` and `record` share."""

import functools
import itertools
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest

import edge_rbf
from benchmarks.pty_board import CUT_LINE, PtyBoard, as_lines
from edge_rbf import simulate
from edge_rbf.live.session import LiveSession


@functools.cache
def hand():
    return edge_rbf.train(simulate.emg(["rest", "fist", "open"], seconds=1.5), sensor="emg")


def gesture(name, seconds=3, **settings):
    return simulate.emg([name], repetitions=1, seconds=seconds, seed=1, **settings)[0]


def text(frames):
    return b"".join(as_lines(frames))


def predicted(model, frames, source, start=0, vote=None):
    """The rows of `predict`, for frames that begin at `start`."""
    return predicted_over_gaps(model, {start: frames}, source, vote)


def predicted_over_gaps(model, stretches, source, vote=None):
    """The same for one stream, of which only these stretches came. Each is keyed by its first frame."""
    recordings = [edge_rbf.Recording(frames, source=source, start=at) for at, frames in stretches.items()]
    columns = edge_rbf.predict(model, recordings, vote=vote).columns()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def until(holds, seconds=60):
    give_up = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < give_up, "It never happened."
        time.sleep(0.02)
    return found


def forever(frames):
    return itertools.cycle(as_lines(frames))


@pytest.fixture(name="board")
def board_fixture(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_RBF_BACKUPS", str(tmp_path / "copies"))
    monkeypatch.chdir(tmp_path)
    with PtyBoard(tmp_path) as board:
        yield board


@contextmanager
def listening(model, board, **settings):
    with LiveSession(model, board.port, **settings) as session:
        board.send(CUT_LINE)
        yield session


def feed(board, frames):
    board.send(text(frames))
    board.drain()


def all_rows(session, board):
    board.drain()
    session.quit()
    return list(session)


def counted(frames, skip=()):
    """With a counter in front, and without the frames in `skip`."""
    return np.delete(np.column_stack([np.arange(len(frames)) % 256, frames]), list(skip), axis=0)


@contextmanager
def started(*arguments, stdin=subprocess.DEVNULL):
    command = [sys.executable, "-m", "edge_rbf", *map(str, arguments)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=stdin, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()
