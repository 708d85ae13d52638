"""The rate of a file's channels, from what it states or from its clocks, and the pauses that those show."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError
from edge_rbf.recordings.clocks import RATES_AGREE_WITHIN
from edge_rbf.recordings.columns import Role, listing, seconds_in, words
from edge_rbf.recordings.sheet import SAMPLE_ROWS, Sheet

#: Drivers and terminals hand over what they hold sooner than this. A longer silence is a pause.
_LONGEST_BURST_SECONDS = 2.0
_SHORTEST_SECONDS = 0.03
#: A shorter pause is no gap: a slow write to a memory card does less harm than restarting the filters would.
_GAP_FRAMES, _GAP_SECONDS = 10, 0.25
#: The name of a log's time stamps, which are no column.
STAMPS = "stamps"


class Timing(NamedTuple):
    #: 0 if the clock does not tell.
    rate: float
    #: The unit that was assumed, when the column does not tell.
    assumed: str = ""
    #: The frames that follow a pause, and the name of the clock that shows them.
    gaps: Sequence[int] = ()
    clock: str = ""

    def doubt(self, given: float | None) -> str:
        """What a user who gave this rate, or none, should know."""
        if given is None or not self.rate:
            guess = f"In {self.assumed} it gives {self.rate:g} Hz; if that is wrong, give --rate."
            return f"has a time column with no unit. {guess}" if self.assumed else ""
        scales = (1, 1e3, 1e-3, 1e6) if self.assumed else (1,)
        agree = any(abs(self.rate * scale / given - 1) <= RATES_AGREE_WITHIN for scale in scales)
        return "" if agree else f"was recorded at {self.rate:g} Hz, but is read at {given:g} Hz."


def channel_timing(sheet: Sheet, signal: Sequence[int], roles: Mapping[int, Role]) -> Timing:
    """The one rate of these channels. Those of different rates are refused."""
    times = sorted(i for i, role in roles.items() if role is Role.TIME)
    own = _own_clocks(sheet, signal, times)
    if stated := {i: Timing(sheet.rates[i]) for i in signal if i in sheet.rates} or own:
        _require_one_rate(sheet, stated)
    clocks = [(sheet.times.get(i, sheet.numbers[:, i]), sheet.names[i], i in sheet.times) for i in times]
    clocks += [(*sheet.clock, sheet.clock[1] == STAMPS)] if sheet.clock else []
    if len(clocks) > 1:  # The finest first.
        clocks.sort(key=lambda clock: -len(np.unique(clock[0][:SAMPLE_ROWS])))
    timings = [*own.values()] or [timing for clock in clocks if (timing := _timing(*clock))]
    measured = min(timings, key=lambda timing: (not timing.rate, bool(timing.assumed)), default=Timing(0))
    # A title's "Interval: 5 min" may be about something else. A factor of a thousand is a clock's mistaken unit.
    sure = measured.rate and not measured.assumed and sheet.signal is None
    if sheet.rates.keys() & set(signal):
        return measured._replace(rate=next(iter(stated.values())).rate, assumed="")
    if sheet.rate and not own and not (sure and _differ(measured.rate, sheet.rate)):
        return measured._replace(rate=sheet.rate, assumed="")
    return measured


def _differ(rate: float, other: float) -> bool:
    return all(not 2 / 3 < rate * scale / other < 3 / 2 for scale in (1, 1e3, 1e-3, 1e6))


def _own_clocks(sheet: Sheet, signal: Sequence[int], times: list[int]) -> dict[int, Timing]:
    """Where clocks and channels take turns, each channel goes by the clock on its left."""
    times = [i for i in times if i not in sheet.texts and i + 1 not in times and i + 1 < len(sheet.names)]
    if sheet.signal is not None or len(times) < 2 or len({seconds_in(sheet.names[i]) for i in times}) > 1:
        return {}
    timings = {
        i: timing for i in times if (timing := _timing(sheet.numbers[:, i], sheet.names[i])) and timing.rate
    }
    if len({timing.assumed for timing in timings.values()}) != 1:
        return {}
    clocks = {i: max((time for time in times if time < i), default=-1) for i in signal}
    return {i: timings[clock] for i, clock in clocks.items() if clock in timings}


def _require_one_rate(sheet: Sheet, timings: dict[int, Timing]) -> None:
    groups: dict[float, list[int]] = defaultdict(list)
    for i, (rate, *_) in timings.items():
        groups[next((other for other in groups if abs(rate / other - 1) < 0.005), rate)].append(i)
    if len(groups) > 1:
        parts = [
            f"{listing([sheet.names[i] for i in group], 4)} at {rate:g} Hz" for rate, group in groups.items()
        ]
        example = ",".join(str(i + 1) for i in groups[max(groups)][:16])
        raise DataError(
            f"{sheet.source} has channels of different rates: {'; '.join(parts[:6])}.",
            f"Pick those of one rate, as in --channels {example}.",
        )


def _timing(column: Floats, name: str, of_day: bool = False) -> Timing | None:
    """What a time column gives, if it is a sound one. Times `of_day` are in seconds, whatever their name."""
    frames = np.flatnonzero(np.isfinite(column))
    values = column[frames]
    if len(values) and 2e13 < values[0] < 2.1e13 and not (values % 1).any():  # YYYYMMDDhhmmss
        values, of_day = values // 1e4 % 100 * 3600 + values // 100 % 100 * 60 + values % 100, True
    steps = np.diff(sample := values[:SAMPLE_ROWS])
    rises = np.sort(steps[steps > 0])
    if not len(rises) or np.count_nonzero(steps < 0) > max(1, 0.1 * len(steps)) - (len(steps) < 4):
        return None
    whole, middle = not (sample % 1).any(), rises[len(rises) // 2]
    unit, assumed = (1.0, "") if of_day else _unit(name, float(values[0]), middle, whole)
    second = 1 / (unit or 1)
    long = 5 * rises[int(0.9 * (len(rises) - 1))]
    usual = steps[(steps >= 0) & (steps <= max(_LONGEST_BURST_SECONDS * second, long))]
    # A computer's clock says when frames arrived. If they came all at once between pauses, those are no pauses.
    arrivals = (values[0] > 1e9 * second or of_day) and len(steps) >= 8
    if arrivals and usual.sum() < _SHORTEST_SECONDS * second * (1 + len(steps) - len(usual)):
        if len(usual) == len(steps):
            return None
        usual = steps[steps >= 0]
    if not (period := _period(usual)):
        return None
    gaps = _pauses(values, period, max(_GAP_FRAMES * period, _GAP_SECONDS * second, long), second)
    rate = (unit is not None) * second / period
    # Clocks jitter, and files from one sensor should agree on its rate.
    rate = float(round(rate) if abs(rate - round(rate)) < 1e-3 * rate else f"{rate:.6g}")
    return Timing(rate, assumed, frames[gaps].tolist(), name)


def _pauses(times: Floats, period: float, longest: float, second: float) -> list[int]:
    """The frames before which the clock jumped, other than by wrapping round or to make room for a burst."""
    found, steps = [], np.diff(times)
    for i in np.flatnonzero(np.abs(steps) > longest).tolist():
        if (step := steps[i]) < 0:
            turns = (
                2 ** np.ceil(np.log2(max(times[i], -step))),
                *(second * t for t in (1, 60, 3600, 43_200, 86_400)),
            )
            lost = not any(0 <= step + turn <= min(longest, turn / 10) for turn in turns)
        else:  # Frames that were only held up lie close together on one side of it. Catching up may take a while.
            held = int(min(step / period, len(times)))
            sides = steps[max(i - held, 0) : i][::-1], steps[i + 1 : i + 1 + 3 * held]
            lost = all(np.cumsum(period - np.abs(side)).max(initial=0) < step / 3 for side in sides)
        found += [i + 1] * lost
    # Many pauses close together are the sensor's own rhythm, as when it sleeps between cycles of its heater.
    return found if len(found) <= max(2, len(times) / 40) else []


def _period(steps: Floats) -> float | None:
    """The time between frames, in spite of lost frames, stalls, coarse clocks and bursts."""
    usual, total = np.sort(steps)[(len(steps) - 1) // 2], steps.sum()
    even = steps[np.abs(steps - usual) < 0.1 * usual]
    if len(even) > 0.8 * len(steps) and even.sum() > 0.25 * total:
        # On a steady clock a double step is a lost frame, unless a step is the least that the clock can show.
        coarse = any(abs(usual / tick - 1) < 1e-3 for tick in (1, 1e-3)) and steps.max() < 2.5 * usual
        return float((steps if coarse else steps[np.abs(steps - usual) < 0.75 * usual]).mean())
    # Frames that came in a burst say nothing of when they were taken. Count them from one long step to another.
    ticks = np.flatnonzero(steps > total / len(steps) / 2)
    if len(ticks) < 2:
        return float(total / len(steps)) if len(steps) < 8 and steps.all() else None
    cuts = ticks[np.unique(np.linspace(0, len(ticks) - 1, min(9, 2 + len(ticks) // 4)).round().astype(int))]
    spans, counts = np.diff(steps.cumsum()[cuts]), np.diff(cuts)
    periods = spans / counts
    typical = np.abs(np.log(periods / np.sort(periods)[(len(periods) - 1) // 2])) < np.log(1.5)
    return float(spans[typical].sum() / counts[typical].sum())


def _unit(name: str, start: float, step: float, whole: bool) -> tuple[float | None, str]:
    """Seconds in one unit of a time column, and the unit's name if it is a guess."""
    if seconds := seconds_in(name):
        return seconds, ""
    for seconds in (1.0, 1e-3, 1e-6, 1e-9):
        if 1e9 < start * seconds < 4e9 and step * seconds < 1e4:  # Counted from 1970.
            return seconds, ""
    if (
        (36_526 < start < 73_051 or 730_486 < start < 767_011)
        and not whole
        and (step < 1e-3 or "date" in words(name))
    ):
        return 86_400.0, "days"  # A spreadsheet's date or MATLAB's, between the years 2000 and 2100.
    if words(name) in ("timestamp", "time stamp") and step >= 0.02:  # Edge Impulse's form.
        return 1e-3, "" if step > 1 else "milliseconds"
    if step < 2:
        # 0, 1, 2 is as likely to be an e-nose's seconds as EMG's milliseconds.
        return (None, "") if whole else (1.0, "seconds")
    return 1e-3, "milliseconds"
