"""Answers as the rows that `predict` prints, and the queue in which they wait for their reader."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edge_rbf.arrays import Flags, Ints
from edge_rbf.errors import DataError
from edge_rbf.model.decisions import Decisions, vote
from edge_rbf.model.model import Model
from edge_rbf.recordings.recording import Recording
from edge_rbf.runner.base import Answers

#: One decision: source, time, label, nearest, confidence, novelty and, for EMG, strength.
Row = dict[str, Any]
#: About an hour of EMG.
MOST_ROWS = 1 << 16


class Rows:
    def __init__(self, model: Model, source: str, votes: int | None) -> None:
        if votes is not None and model.target:
            raise DataError("Numbers cannot vote, and this is a regression model.", "Leave out --vote.")
        self._source = Recording(np.empty((0, 1)), source=source)
        self._votes = 1 if votes is None else votes
        self._labels: Sequence[str] = ()
        self._nearest: Ints
        self._unknown: Flags
        self._start_vote()
        vote(self._nearest, self._unknown, self._nearest, self._votes)  # It refuses a size that is too large.

    def of(self, answers: Answers, model: Model, labels: Sequence[str]) -> list[Row]:
        """`labels` may hold a class that the board is learning and `model` lacks as yet."""
        if answers.fresh or labels != self._labels:
            self._labels = labels
            self._start_vote()
        raw, count = answers.raw, len(answers.frame)
        if not count:
            return []
        nearest, unknown = raw.nearest, raw.unknown
        if self._votes > 1:
            ballots, doubts = np.append(self._nearest, nearest), np.append(self._unknown, unknown)
            self._nearest, self._unknown = ballots[-self._votes :], doubts[-self._votes :]
            nearest, unknown = vote(ballots, doubts, 0 * ballots, self._votes)
            nearest, unknown = nearest[-count:], unknown[-count:]
        decisions = replace(
            Decisions.from_raw(model, [(self._source, replace(raw, nearest=0 * nearest))]),
            time=answers.frame / (model.rate or 1.0),
            nearest=np.array(labels)[nearest],
            unknown=unknown,
        )
        columns = decisions.columns()
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    def _start_vote(self) -> None:
        self._nearest, self._unknown = np.empty(0, np.int64), np.empty(0, np.bool_)


class Outbox:
    """Putting never waits, so a reader that stalls holds nothing up. It costs the oldest rows instead."""

    def __init__(self) -> None:
        self._rows: deque[Row] = deque(maxlen=MOST_ROWS)
        self._changed = threading.Condition()
        self._closed = False

    def put(self, rows: list[Row]) -> int:
        """Returns how many rows were pushed out."""
        with self._changed:
            total = len(self._rows) + len(rows)
            self._rows.extend(rows)
            self._changed.notify()
            return total - len(self._rows)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def get(self) -> Row | None:
        """The next row, or None when there will be no more."""
        with self._changed:
            while not self._rows and not self._closed:
                self._changed.wait(0.5)  # On Windows, Ctrl-C does not end a wait that has no limit.
            return self._rows.popleft() if self._rows else None

    def get_all(self) -> list[Row]:
        with self._changed:
            rows = list(self._rows)
            self._rows.clear()
            return rows
