"""Telling time and counter columns from signal, and the rate that a time column gives."""

import itertools
import re
from typing import NamedTuple

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.recordings.columns import COUNTING, Role, role_of, words
from edge_rbf.recordings.sheet import SAMPLE_ROWS, Sheet

RATES_AGREE_WITHIN = 0.05
_TIME_OF_DAY = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?")
_SECONDS_IN = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "us|usecs?|micros|microseconds?": 1e-6,
    "ns": 1e-9,
    "mins?|minutes?": 60.0,
}


class Timing(NamedTuple):
    rate: float
    #: The unit that was assumed, when the column does not tell.
    assumed: str = ""

    def doubt(self, given: float | None) -> str:
        """What a user who gave this rate, or none, should know."""
        if given is None:
            guess = f"In {self.assumed} it gives {self.rate:g} Hz; if that is wrong, give --rate."
            return f"has a time column with no unit. {guess}" if self.assumed else ""
        scales = (1, 1e3, 1e-3, 1e6) if self.assumed else (1,)
        agree = any(abs(self.rate * scale / given - 1) <= RATES_AGREE_WITHIN for scale in scales)
        return "" if agree else f"was recorded at {self.rate:g} Hz, but is read at {given:g} Hz."


def clock_by_values(sheet: Sheet, index: int) -> Role | None:
    """TIME or COUNTER if a column's values show that it is one, else SIGNAL. None if they are too few."""
    column = sheet.numbers[:, index]
    hinted = role_of(sheet.names[index]) is Role.PERHAPS_CLOCK
    leading = index == 0 and sheet.numbered
    if index in sheet.texts:
        return Role.TIME if _TIME_OF_DAY.search(sheet.texts[index][0]) else Role.SIGNAL
    # A sensor can rise steadily for a few frames, so a name that says nothing takes more of them.
    enough = 3 if hinted else 8 if leading else 32
    first = column[:8].tolist()
    if not hinted and sum(b > a for a, b in itertools.pairwise(first)) < len(first) - 2:
        return Role.SIGNAL
    if len(column) < enough:
        return None
    values = column[:SAMPLE_ROWS]
    if not np.isfinite(values).all():
        return Role.SIGNAL
    counting = re.fullmatch(COUNTING, words(sheet.names[index]))
    clock = Role.COUNTER if counting else Role.TIME
    if _counts(values):
        return clock if hinted else Role.COUNTER
    if hinted and len(values) >= 32:
        shuffled_rows = counting and (values % 1 == 0).all() and len(np.unique(values)) == len(values)
        if shuffled_rows or (np.diff(values) > 0).all():
            return clock
    if (hinted or leading or (sheet.numbered and values[0] > 1e9)) and _ticks(values):
        return clock
    return Role.SIGNAL


def _counts(values: Floats) -> bool:
    """A counter may lose packets, wrap round or start again. It never stands still, as a slow ramp does."""
    steps = np.diff(values)
    restarts = values[1:][steps < 0]
    return bool(np.mean(steps == 1) >= 0.9 and steps.all() and (restarts <= values.min() + 1).all())


def _ticks(values: Floats) -> bool:
    """Whether values rise in even steps, give or take jitter and rounding."""
    steps = np.diff(values)
    usual = np.median(steps)
    regular = np.abs(steps - usual) <= max(0.25 * usual, float(usual >= 2))
    return bool(usual > 0 and np.mean(steps > 0) >= 0.99 and np.mean(regular) >= 0.9)


def sheet_timing(sheet: Sheet, roles: dict[int, Role]) -> Timing | None:
    """The rate that a file states, or else that its first usable clock gives."""
    times = [i for i, role in roles.items() if role is Role.TIME]
    clocks = [(sheet.texts.get(i, sheet.numbers[:, i]), sheet.names[i]) for i in times]
    clocks += [] if sheet.arrivals is None else [(sheet.arrivals, "s")]
    return Timing(sheet.rate) if sheet.rate else next(filter(None, itertools.starmap(_timing, clocks)), None)


def _timing(column: Floats | Texts, name: str) -> Timing | None:
    """The rate that a time column gives, if it gives one."""
    if column.dtype.kind == "U":
        found = [_TIME_OF_DAY.search(cell) for cell in column[: SAMPLE_ROWS // 5]]
        seconds = [
            int(m[1]) * 3600 + int(m[2]) * 60 + float((m[3] or "0").replace(",", ".")) for m in found if m
        ]
        return _timing(np.array(seconds), "s")
    values = np.asarray(column[:SAMPLE_ROWS], np.float64)
    values = values[np.isfinite(values)]
    step = _mean_step(values - values[:1])
    if step is None:
        return None
    unit, assumed = _unit(words(name), float(values[0]), step, whole=bool((values % 1 == 0).all()))
    if unit is None:
        return None
    rate = 1 / (step * unit)
    # Clocks jitter, and files from one sensor should agree on its rate.
    return Timing(float(round(rate) if abs(rate - round(rate)) < 1e-3 * rate else f"{rate:.6g}"), assumed)


def _mean_step(times: Floats) -> float | None:
    """The time between frames, in spite of pauses, lost frames, coarse clocks and bursts."""
    steps = np.diff(times)
    ticks = np.flatnonzero(steps > 0)
    if not len(ticks) or np.count_nonzero(steps < 0) > max(1, 0.1 * len(steps)) - (len(steps) < 4):
        return None
    ordered = np.sort(steps[ticks])
    usual, long = ordered[(len(ordered) - 1) // 2], ordered[int(0.9 * (len(ordered) - 1))]
    if len(ticks) < 0.9 * len(steps):  # Frames share a time: count them between whole ticks only.
        steps = steps[ticks[0] + 1 : ticks[-1] + 1]
    elif usual != 1 and np.mean(np.abs(ordered - usual) < 0.1 * usual) > 0.8:
        long = 0.3 * usual  # A steady clock, on which a double step is a lost frame.
    steps = steps[(steps >= 0) & (steps <= 5 * long)]
    return float(steps.mean()) if steps.any() else None


def _unit(name: str, start: float, step: float, whole: bool) -> tuple[float | None, str]:
    """Seconds in one unit of a time column, and the unit's name if it is a guess."""
    for names, seconds in _SECONDS_IN.items():
        if re.search(rf"\b({names})$", name):
            return seconds, ""
    for seconds in (1.0, 1e-3, 1e-6, 1e-9):
        if 1e9 < start * seconds < 4e9 and step * seconds < 100:  # Counted from 1970.
            return seconds, ""
    if 36_526 < start < 73_051 and not whole and (step < 1e-3 or "date" in name):
        return 86_400.0, "days"  # A spreadsheet's date, between the years 2000 and 2100.
    if name in ("timestamp", "time stamp") and step >= 0.02:  # Edge Impulse's form.
        return 1e-3, "" if step > 1 else "milliseconds"
    if step < 2:
        # 0, 1, 2 is as likely to be an e-nose's seconds as EMG's milliseconds.
        return (None, "") if whole and step >= 1 else (1.0, "seconds")
    return 1e-3, "milliseconds"
