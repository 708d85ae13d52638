"""Telling time and counter columns from signal by their values."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.recordings.columns import COUNTING, DATE_PARTS, Role, role_of, words
from edge_rbf.recordings.sheet import SAMPLE_ROWS, Sheet

RATES_AGREE_WITHIN = 0.05
#: A sensor can rise steadily for a while, so a column whose name says nothing takes this many frames to judge.
TELLING_FRAMES = 32
TIME_OF_DAY = re.compile(r"(\d{1,2}):(\d\d(?!\d)|\d(?=:\d))(?::(\d\d?))?(?:[.,:](\d+))?")
_NUMBERED_CLOCK = re.compile(r"[tx] \d+")
_FEW_FRAMES = 8
#: The least and the most for a year, a month, a day, an hour, a minute and a second.
_DATE_IN_COLUMNS = ((2000, 2099), (1, 12), (1, 31), (0, 23), (0, 59), (0, 60))


def seconds_of_day(text: str) -> float:
    if not (match := TIME_OF_DAY.search(text)):
        return np.nan
    first, second, third, fraction = match.groups()
    # With a fraction, two parts are minutes and seconds, as a spreadsheet shows them.
    hours, minutes, seconds = (0, first, second) if fraction and not third else (first, second, third or 0)
    return int(hours) * 3600 + int(minutes) * 60 + float(f"{seconds}.{fraction or 0}")


def times_of_day(cells: Sequence[str], stride: int) -> Floats:
    """Parsing is slow, so while the clock keeps its pace only one cell in `stride` is read."""
    marks = [*range(0, len(cells) - 1, stride), len(cells) - 1]
    known = np.array([seconds_of_day(str(cells[i])) for i in marks])
    seconds: Floats = np.interp(np.arange(len(cells)), marks, known)
    spans = np.diff(known)
    for k in np.flatnonzero(~np.isclose(spans, np.median(spans), 0.25)) if len(cells) > stride > 1 else ():
        seconds[marks[k] : marks[k + 1]] = [seconds_of_day(str(c)) for c in cells[marks[k] : marks[k + 1]]]
    return seconds


def clock_by_values(sheet: Sheet, index: int) -> Role | None:
    """TIME or COUNTER if a column's values show that it is one, else SIGNAL. None if they are too few."""
    if index in sheet.texts:
        return Role.TIME if index in sheet.times else Role.SIGNAL
    if sheet.numbered and index < len(_DATE_IN_COLUMNS) and _begins_with_a_date(sheet.numbers):
        return Role.TIME
    role = Role.SIGNAL if sheet.numbered else role_of(sheet.names[index])
    named = role in (Role.TIME, Role.COUNTER, Role.PERHAPS_CLOCK)
    first = sheet.numbers[:_FEW_FRAMES, index].tolist()
    if (named or index == 0) and first and first[0] > 1e9 and _is_newest_first(sheet, index):
        return Role.TIME
    if not named and sum(b < a for a, b in itertools.pairwise(first)) > 1:
        return Role.SIGNAL
    values = sheet.numbers[:SAMPLE_ROWS, index]
    values = values[np.isfinite(values)]
    if len(values) < 3:
        return None
    steps = np.diff(values)
    if not named:
        return _by_values_alone(sheet, index, values, steps)
    # An hour or a minute is whole, and falls only when it starts again.
    is_part = re.fullmatch(DATE_PARTS, words(sheet.names[index])) and not (values % 1).any()
    if is_part and np.count_nonzero(steps < 0) <= max(1, len(steps) / 20) and len(values) >= _FEW_FRAMES:
        return Role.TIME
    counting = role is Role.COUNTER or re.fullmatch(COUNTING, words(sheet.names[index]))
    shuffled = counting and len(values) >= TELLING_FRAMES and not (values % 1).any()
    if _counts(values, steps, named=True) or (shuffled and len(np.unique(values)) == len(values)):
        return Role.COUNTER if counting else Role.TIME
    if _advances(values, steps) and (len(values) >= _FEW_FRAMES or is_steady(steps)):
        return Role.COUNTER if counting else Role.TIME
    return Role.SIGNAL if steps.any() else None


def _is_newest_first(sheet: Sheet, index: int) -> bool:
    """Whether a column falls as times since 1970 do in a web service's export."""
    values = sheet.numbers[:SAMPLE_ROWS, index]
    falls = len(values) >= _FEW_FRAMES and (values[1:] <= values[:-1]).all()
    dated = falls and 0.99 * values[0] < values[-1] < values[0]
    return bool(dated and (sheet.numbered or not _is_a_feature(sheet, index)))


def _begins_with_a_date(numbers: Floats) -> bool:
    columns = zip(numbers[:_FEW_FRAMES].T, _DATE_IN_COLUMNS, strict=False)
    fits = all(low <= min(column) and max(column) <= high for column, (low, high) in columns)
    return (
        fits
        and numbers.shape[1] > len(_DATE_IN_COLUMNS)
        and not np.ptp(numbers[:_FEW_FRAMES, :2], axis=0).any()
    )


def _by_values_alone(sheet: Sheet, index: int, values: Floats, steps: Floats) -> Role | None:
    leading = index == 0 and sheet.numbered
    # No sensor rises from nothing in exactly equal steps.
    exact = leading and len(values) >= 5 and 0 <= values[0] <= steps[0] and np.ptp(steps) < 1e-6 * steps[0]
    if _counts(values, steps):
        enough = _FEW_FRAMES if leading or values[0] in (0, 1) else TELLING_FRAMES
        return Role.COUNTER if exact or len(values) >= enough else None
    if exact and len(sheet.names) > 1:
        return Role.TIME
    # A counter of packets stands still for the frames of each. No sensor falls from its top to its bottom so.
    wraps = steps == -np.ptp(values)
    if wraps.any() and np.ptp(values) >= 15 and (wraps | (steps == 0) | (steps == 1)).all():
        return Role.COUNTER
    if not _advances(values, steps):
        return Role.SIGNAL
    if not sheet.numbered and values[0] < 1e15 and _is_a_feature(sheet, index):
        return Role.SIGNAL
    if values[0] > 1e9 and np.ptp(values) < 0.01 * values[0]:  # Counted from 1970.
        return Role.TIME
    alone = len(sheet.names) - len(sheet.texts) < 2
    if alone or not (index == 0 or sheet.numbered or _NUMBERED_CLOCK.fullmatch(words(sheet.names[index]))):
        return Role.SIGNAL
    # A coarse clock stands still for some frames. So does a slow sensor, but not for long without ever falling.
    unlike_a_sensor = leading and (0 <= values[0] <= 1 or values[0] > 1 << 16 or len(values) >= 500)
    if np.mean(steps > 0) < 0.9 and not (unlike_a_sensor and np.count_nonzero(steps > 0) >= _FEW_FRAMES):
        return Role.SIGNAL
    if len(values) < (_FEW_FRAMES if leading else TELLING_FRAMES):
        return None
    steady = is_steady(steps)
    if steady and leading:
        return Role.TIME
    # A clock keeps its pace, however unevenly, and a response slows down. Sensors also respond together.
    usual = steps[(steps >= 0) & (steps <= 20 * np.quantile(steps[steps > 0], 0.9))]
    early, late = sorted(half.mean() for half in np.array_split(usual, 2))
    keeps_pace = late < (2 if leading and len(values) >= TELLING_FRAMES else 1.25) * early
    is_clock = (
        keeps_pace and values[0] >= 0 and (steady or sheet.numbered) and not _others_follow(sheet, index)
    )
    return Role.TIME if is_clock else Role.SIGNAL


def _is_a_feature(sheet: Sheet, index: int) -> bool:
    """Whether a column is one of a numbered family, or in a table whose labels show that its rows are no series."""
    stems = [name.rstrip("0123456789") for name in sheet.names]
    if stems.count(stems[index]) > 1 and not _NUMBERED_CLOCK.fullmatch(words(sheet.names[index])):
        return True
    labels = (text[:SAMPLE_ROWS] for i, text in sheet.texts.items() if role_of(sheet.names[i]) is Role.LABEL)
    return any(np.mean(text[1:] != text[:-1]) > 0.2 for text in labels)


def _counts(values: Floats, steps: Floats, named: bool = False) -> bool:
    """A counter may lose packets, wrap round or start again. It never stands still, as a slow ramp does."""
    if not steps.all():
        return False
    low, restarts = values.min(), values[1:][steps < 0]
    # With no name, 1, 2, 3, 1, 2, 3 is as likely to be a factor of an experiment.
    in_order = np.count_nonzero(steps == 1) + named * np.count_nonzero(steps == low - values.max())
    # Frames may be lost just as it wraps.
    near_start = (restarts <= low + max(1, 0.1 * np.ptp(values))).all()
    return bool(in_order >= 0.9 * len(steps) and near_start and np.ptp(values) >= min(3, len(steps)))


def _advances(values: Floats, steps: Floats) -> bool:
    """Whether values only rise, but for a rare step back or a fresh start."""
    rises, falls = np.count_nonzero(steps > 0), steps < 0
    if not falls.any():
        return bool(rises)
    restarts = np.count_nonzero(steps < -0.5 * np.ptp(values))
    return bool(restarts <= rises / 8 and np.count_nonzero(falls) - restarts <= rises / 100)


def is_steady(steps: Floats) -> bool:
    """Whether steps are even, give or take jitter and rounding."""
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= max(0.25 * usual, float(usual >= 2))) >= 0.9)


def _others_follow(sheet: Sheet, index: int) -> bool:
    """Whether most other columns move one way too, and not as counters do."""
    others = [i for i in range(min(len(sheet.names), 64)) if i != index and i not in sheet.texts]
    with np.errstate(invalid="ignore"):
        steps = np.diff(sheet.numbers[:SAMPLE_ROWS, others], axis=0)
    one_way = np.maximum((steps > 0).mean(axis=0), (steps < 0).mean(axis=0)) > 0.8
    return bool(2 * np.count_nonzero(one_way & ((steps == 1).mean(axis=0) < 0.9)) > len(others))
