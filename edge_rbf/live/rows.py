"""Answers as the rows that `predict` prints, and the queue in which they wait for their reader."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from edge_rbf.model.amount import NO_AMOUNT
from edge_rbf.model.decisions import Decisions, Raw, require_vote, vote
from edge_rbf.model.model import Model
from edge_rbf.runner.base import Answers

#: One decision: source, time, label, nearest, confidence, novelty and, for EMG, strength, action and the like.
Row = dict[str, Any]
#: About an hour of EMG.
MOST_ROWS = 1 << 16


class Rows:
    def __init__(self, model: Model, source: str, votes: int | None) -> None:
        if votes is not None:
            require_vote(votes, bool(model.target))
        self._source, self._votes, self._earlier = source, votes or 1, Raw.empty()
        self._labels: Sequence[str] = ()

    def of(self, answers: Answers, model: Model, labels: Sequence[str]) -> list[Row]:
        """`labels` may hold a class that the board is learning and `model` lacks as yet."""
        if not (count := len(answers.frame)):
            return []
        if answers.fresh or labels != self._labels:
            self._labels, self._earlier = labels, Raw.empty()
        raw = answers.raw
        if self._votes > 1:
            ballots = Raw.joined([self._earlier, raw])
            self._earlier = Raw(*(values[-self._votes :] for values in vars(ballots).values()))
            nearest, unknown = vote(ballots.nearest, ballots.unknown, 0 * ballots.nearest, self._votes)
            nearest, unknown = nearest[-count:], unknown[-count:]
            value = np.where((nearest == raw.nearest) & ~unknown, raw.value, NO_AMOUNT)  # Values never vote.
            raw = replace(raw, nearest=nearest, unknown=unknown, value=value)
        columns = Decisions.at(answers.frame, raw, model, labels, self._source).columns()
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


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
