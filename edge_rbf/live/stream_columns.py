"""Which of the columns that a board prints are signal, by the rules that files are read by."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError
from edge_rbf.recordings import selection
from edge_rbf.recordings.clocks import clock_by_values
from edge_rbf.recordings.columns import Role, channel_order, find_by_name, is_environment
from edge_rbf.recordings.layout import is_word
from edge_rbf.recordings.reader import Columns, spelt_out
from edge_rbf.recordings.sheet import Sheet

#: How many frames show whether a column is a counter or a clock.
TELLING_FRAMES = 32


def as_sheet(frames: Floats, names: Sequence[str], numbered: bool, where: str) -> Sheet:
    return Sheet(where, "serial text", names, list(frames.T), numbered)


def signal_plan(sheet: Sheet, channels: Columns | None = None, ignore: Columns = ()) -> selection.Plan:
    wishes = selection.Wishes(None, spelt_out(channels), spelt_out(ignore), (), ())
    for wish in wishes.ignore:
        if selection.locate(sheet, wish) is None:
            raise selection.no_such_column(sheet, wish)
    plan = selection.plan_by_names(sheet, wishes)
    selection.settle_by_values([plan])
    return plan


def columns_for(
    known: Sequence[str], sheet: Sheet, opening: bytes, channels: Columns | None, ignore: Columns
) -> list[int] | None:
    """Where a model's channels are. None while it takes more frames to tell."""
    if not channels and not ignore:
        for names in headers(sheet, opening):
            if order := find_by_name(names, known):
                return order
        with suppress(DataError):
            return channel_order(sheet.names, known, sheet.source, sheet.numbered)
    plan = signal_plan(sheet, channels, ignore)
    if len(plan.signal) > len(known) and not channels:
        plan.left_out |= {i: selection.NOT_IN_MODEL for i in plan.signal if is_environment(sheet.names[i])}
    try:
        order = channel_order(selection.channel_names(plan), known, sheet.source, sheet.numbered)
    except DataError:
        if len(plan.signal) > len(known) and not channels and len(sheet) < TELLING_FRAMES:
            return None
        raise
    return [plan.signal[i] for i in order]


def headers(sheet: Sheet, opening: bytes, spaces: bool = True) -> Iterator[list[str]]:
    """Many sketches print the columns' names once, and then plain numbers. These lines may be that one."""
    for line in reversed(opening.decode(errors="replace").splitlines() if sheet.numbered else []):
        between = " +" if spaces and not re.search(r"[,;\t]", line) else r"\s*[,;\t]\s*"
        names = re.split(between, line.strip().rstrip(",;"))
        if len(names) == len(set(names)) == len(sheet.names) and all(map(_is_name, names)):
            yield names


def _is_name(cell: str) -> bool:
    return cell.isprintable() and is_word(cell) and "\N{REPLACEMENT CHARACTER}" not in cell


class Counter:
    """A column that counts frames tells exactly how many were lost."""

    def __init__(self, sheet: Sheet) -> None:
        counters = (i for i in range(len(sheet.names)) if clock_by_values(sheet, i) is Role.COUNTER)
        self.column = next(counters, None)
        self._last: float | None = None
        self._wraps: set[tuple[int, int]] = set()

    def gaps(self, frames: Floats) -> dict[int, int]:
        """As `Block.gaps`."""
        if self.column is None:
            return {}
        counts = frames[:, self.column]
        steps = np.diff(counts, prepend=counts[0] if self._last is None else self._last)
        self._last = counts[-1]
        gaps = {i: int(steps[i]) - 1 for i in np.flatnonzero(steps >= 2).tolist()}
        backs = np.flatnonzero(steps < 0).tolist()
        return gaps | {i: 1 for i in backs if not self._is_wrap(int(counts[i] - steps[i]), int(counts[i]))}

    def _is_wrap(self, top: int, bottom: int) -> bool:
        """A counter wraps after a round number of frames, or as it did before. Otherwise the board was reset."""
        period, seen = top - bottom + 1, (top, bottom) in self._wraps
        self._wraps.add((top, bottom))
        return seen or period.bit_count() == 1 or period % 10 == 0
