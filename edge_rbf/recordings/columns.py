"""What a column's name says about it, and matching a recording's channels to a model's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from typing import TYPE_CHECKING

from edge_rbf.errors import DataError
from edge_rbf.recordings.sheet import MAX_COLUMNS

if TYPE_CHECKING:
    from edge_rbf.recordings.recording import Recording

#: Columns by name, in any letter case, or by number from 1.
Columns = str | int | Sequence[str | int]


class Role(StrEnum):
    """What a column holds. For one that is left out, this is the reason that users are shown."""

    SIGNAL = "signal"
    LABEL = "labels"
    GROUP = "a group or target"
    TARGET = "a label or a lab result"
    MARKER = "markers or notes"
    TIME = "time"
    COUNTER = "a counter"
    #: A name such as `t` or `n`, which sensors have too. The values decide.
    PERHAPS_CLOCK = "perhaps a clock"
    TEXT = "text"
    EMPTY = "empty"
    EMPTY_ELSEWHERE = "empty in other files"
    EMPTY_IN_A_CLASS = "empty in some classes"
    NOT_CHOSEN = "not chosen"
    NOT_SIGNAL = "not a signal channel"
    NOT_IN_MODEL = "not a channel of the model"


@dataclass(frozen=True)
class ColumnOptions:
    """What the user said about columns, each by name or by number from 1; and a model's channels."""

    channels: Sequence[str] = ()
    ignore: Sequence[str] = ()
    label: str | None = None
    keep: Sequence[str] = ()
    known: Sequence[str] = ()
    #: The file has a row for each channel.
    transpose: bool = False

    def is_text(self, index: int, name: str) -> bool:
        """Whether a column's cells must stay as they were written."""
        asked = [column.casefold() for column in (*self.keep, self.label or "") if column]
        return (
            name.casefold() in asked or str(index + 1) in asked or role_of(name) in (Role.LABEL, Role.GROUP)
        )


def as_names(columns: Columns | None) -> list[str]:
    """One text may name several columns, as on a command line: "1-4,emg7"."""
    if not isinstance(columns, str):
        return [
            str(c) for c in ([columns] if isinstance(columns, int) else () if columns is None else columns)
        ]
    names: list[str] = []
    for part in filter(None, map(str.strip, columns.split(","))):
        span = re.fullmatch(r"(\d{1,5})-(\d{1,5})", part)
        numbers = range(int(span[1]), int(span[2]) + 1) if span else ()
        names += [str(number) for number in numbers] or [part]
    return names


#: Names of what may be a counter. "index" is a finger too.
COUNTING = (
    "n|i|(.* )?(no|nr|num|number|index|count|cnt|counter|seq)|samples?|frames?|packet|pkt|row|ticks?|scan"
)
DATE_PARTS = "year|yy|yyyy|month|dd|hours?|hh|hr|minutes?|min|mm|second|sec|ss"
#: Features have these names too.
PERHAPS_LABELS = "category|activity"
_ID = "( ?(id|no|nr|num|number|index|idx|name))?"
_SECONDS_IN = {
    "s|secs?|seconds?": 1.0,
    "ms|msecs?|millis|milliseconds?": 1e-3,
    "us|usecs?|micros|microseconds?": 1e-6,
    "ns": 1e-9,
    "mins?|minutes?": 60.0,
    "hours?|hrs?": 3600.0,
}
_UNIT = f"({'|'.join(_SECONDS_IN)})"
# Letter case matters here: mS and uS are conductances.
_STATED_UNIT = re.compile(rf"[(\[]{_UNIT}[)\]]|[ _]([mu]s)$")
_ROLES = {
    Role.LABEL: "label|class",
    Role.GROUP: "(subject|participant|person|user|patient|session|group|batch|rep|repetition|trial|take|run"
    f"|recording|day|fold|split|concentration){_ID}",
    Role.TARGET: f"(label|class|gesture|(re)?stimulus|target|ground truth){_ID}|{PERHAPS_LABELS}"
    r"|(.* )?(tvc|tvb ?n|cfu|tbars|(viable|plate|bacterial?|microbial|colony) counts?)( .*)?",
    Role.MARKER: "(event )?(marker|event|trigger|annotation|comment|note|remark)s?( channel)?|status",
    Role.TIME: "((unix|epoch|utc|local|host|device|elapsed|rel|relative|sample|lsl) ?)?"
    f"(time|time ?stamps?|date|date ?time|elapsed|uptime)( (formatted|utc|iso|unix))?(( in)? ?{_UNIT})?"
    f"|t {_UNIT}|(dt|delta t)( {_UNIT})?|millis|micros|(milli|micro)?seconds",
    Role.COUNTER: "idx|id|counter|n ?seq|seq|sequence|unnamed 0|sub ?frame|[a-z]+ id"
    "|(sample|frame|packet|row|seq|sequence) ?(id|no|nr|num|number|index|idx|count|counter)",
    Role.PERHAPS_CLOCK: f"{COUNTING}|{DATE_PARTS}|t|ts|epoch|x value|x m?s( [0-9]+)?|{_UNIT}"
    "|.*ticks?|.* (at|secs?|seconds|millis|micros)"
    r"|.*\b(time|timestamp|stamp|elapsed|clock|zeit\w*|temps|tiempo|tempo|tijd|czas|время|时间|時間)\b.*",
}
_PATTERNS = {role: re.compile(names) for role, names in _ROLES.items()}
_ENVIRONMENT = re.compile(
    r"\b(temp|temperature|hum|humd|humi|humid|humidity|rh|pres|press|pressure|baro|alt|altitude)\b|^t( c)?$"
)
_NUMBERED = re.compile(r"ch(\d{1,6})(?: of (\d{1,6}))?")


def words(name: str) -> str:
    """A name as lower-case words and numbers: `timeStamp_(ms)` is `time stamp ms`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).casefold().replace("\N{GREEK SMALL LETTER MU}", "u")
    return " ".join(re.findall(r"\d+|[^\W\d_]+", spaced))


@lru_cache(maxsize=MAX_COLUMNS)
def role_of(name: str) -> Role:
    """The role that a column of this name has."""
    plain = words(name)
    otherwise = Role.PERHAPS_CLOCK if _STATED_UNIT.search(name.replace("µ", "u")) else Role.SIGNAL
    return next((role for role, names in _PATTERNS.items() if names.fullmatch(plain)), otherwise)


@lru_cache(maxsize=256)
def seconds_in(name: str) -> float | None:
    """The seconds in the unit that a time column's name gives."""
    unit = (
        match[1] or match[2]
        if (match := _STATED_UNIT.search(name.lower()))
        else words(name).rpartition(" ")[2]
    )
    return next((seconds for names, seconds in _SECONDS_IN.items() if re.fullmatch(names, unit)), None)


def is_environment(name: str) -> bool:
    """Whether a channel measures the room (temperature, humidity, pressure, altitude) and not the odour."""
    return bool(_ENVIRONMENT.search(words(name)))


def listing(names: Sequence[str], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    shown = ", ".join(name[:60] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def source_width(names: Sequence[str]) -> int | None:
    """How many columns the file had in which channels got these numbered names. None for real names."""
    matches = [_NUMBERED.fullmatch(name) for name in names]
    widths = [int(match[2] or match[1]) for match in matches if match]
    return max(widths) if widths and len(widths) == len(names) else None


def _key(name: str) -> str:
    match = _NUMBERED.fullmatch(name)
    return f"ch{match[1]}" if match else " ".join(name.split()).casefold()


def find_by_name(have: Sequence[str], names: Sequence[str], numbered: bool = False) -> list[int] | None:
    """Where each of `names` is in `have`, or None if one is missing."""
    # Ten unnamed columns include a ch1 to ch8, yet they are not from the sensor that had eight.
    if numbered and source_width(have) != source_width(names):
        return None
    places = {_key(name): i for i, name in enumerate(have)}
    exact = {name: i for i, name in enumerate(have)}
    if all(_key(name) in places for name in names):
        return [exact.get(name, places[_key(name)]) for name in names]
    return None


def channel_order(
    have: Sequence[str], names: Sequence[str], source: str, numbered: bool = False, owner: str = "the model"
) -> list[int]:
    """Which of the channels `have` to take for `names`: by name, else by position if names do not help."""
    if (order := find_by_name(have, names, numbered)) is not None:
        return order
    keys = {_key(name) for name in have}
    missing = [name for name in names if _key(name) not in keys]
    unrelated = len(missing) == len(names) or source_width(have) or source_width(names)
    if unrelated and len(have) == len(names):
        return list(range(len(names)))
    raise DataError(
        f"{source or 'The recording'} has {len(have)} channel{'s' * (len(have) != 1)} ({listing(have)}), but {owner} "
        f"has {len(names)}{f'; missing: {listing(missing)}' if missing else ''}.",
        "Use recordings from the same sensor, or pick columns with --channels or --ignore.",
    )


def match_channels(recording: "Recording", names: Sequence[str], owner: str = "the model") -> "Recording":
    """The recording with exactly the channels `names`, in that order."""
    if recording.channels == tuple(names):
        return recording
    order = channel_order(recording.channels, names, recording.source, recording.numbered, owner)
    return replace(recording, frames=recording.frames.take(order, axis=1), channels=tuple(names))
