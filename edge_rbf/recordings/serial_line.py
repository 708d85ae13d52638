"""One line that a board printed: an optional time stamp, then values, each with an optional name and unit."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from edge_rbf.recordings.cells import UNIT, is_word
from edge_rbf.recordings.clocks import seconds_of_day

MAX_LINE_BYTES = 4096
PLAIN, NAMED, GLUED, TELEPLOT = "plain numbers", "named values", "letters and values", "Teleplot"

_NUMBER = r"[-+]?+(?:(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+|(?i:nan|inf|ovf)(?![^\W\d]))"
# The digits of MQ135, MQ-135, PM2.5, m/s^2 and lab/nose/1 are no values.
_VALUE = re.compile(rf"(?<![\w.^-])(?<![^\W\d]/)({_NUMBER})")
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = (
    r"(?:\d{4}[-/.年년] ?\d\d?[-/.月월] ?\d\d?[日일]?|\d\d?/\d\d?/\d{2,4}|\d\d?[-.]\d\d?[-.]\d{4}"
    rf"|(?:[A-Z][a-z]{{2}},? )?(?:\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} +\d\d?(?:, \d{{4}}| \d{{4}})?))"
)
_SHORT_DATE = r"\d\d(?:[-/]\d\d|\.\d\d?\.\d\d|-\d\d-\d\d)(?= \d)"  # Only before a time.
_AFTER_STAMP = r"[\])]?(?: *<[a-z]{3}>)? *(?:->|[-:|>,;\t](?= )|[:|>,;\t])? *"
# A clock chip's library may not pad its numbers, so 0:0:1 is a time too, after a date or at the line's start.
# A comma or a colon stands before a fraction only if no other value follows at once.
_STAMP = re.compile(
    rf"(?<![\d.:])[\[(]?(?:(?P<date>{_DATE}|{_SHORT_DATE})(?: \([A-Za-z]+\))?[ T_,;\t-]+|(?<=\[)\d{{1,3}} )?"
    r"(?P<time>(?:\d\d?:\d\d:\d\d|(?(date)|(?:^|(?<=^\[)))\d\d?:\d\d?:\d\d?(?!:))"
    r"(?:\.\d++|(?<=:\d\d)[,:]\d{3}(?=[ \t\]>]))?|(?:(?<=\[)|^)\d\d:\d\d\.\d\d++(?=[] \t>]))(?!\d)"
    rf"(?:,\d{{3}}(?=\]))?(?: ?[AaPp][Mm]\b)?(?:Z| ?(?:UTC|GMT)(?:[-+]\d\d?\b)?)?"
    rf"(?:(?:-| ?\+)[01]\d:?(?:00|30|45)(?![\d.])| 20\d\d(?=\]|: ))?{_AFTER_STAMP}"
)
_MAY_HAVE_STAMP = re.compile(r"\d:\d\d?[:.]")
#: A log's level and milliseconds, seconds as Linux logs them, or a date alone.
_OTHER_STAMP = re.compile(
    rf"(?:[IWEDV] \(|\[ *(?=\d+\]\[[IWEDV]\]))(\d+)[)\]] ?|\[ *(\d+\.\d{{6}})(?: \d+\.\d{{6}})?\] (?!\[)"
    rf"|\[?{_DATE}(?![\d.]){_AFTER_STAMP}"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_TELEPLOT = re.compile(
    rf">([^\x00-\x1f:,|>]{{1,64}}+)(?:,[^:|>]*+)?:((?:(?:\d++\.?\d*+:)? *+{_NUMBER}(?:;|(?![^§\ufffd|])))++)"
    r"(?:[§\ufffd][^|>]*+)?(\|[a-z,]*+)?"
)
# A comma marks decimals where no number has two and something else parts them, or between a name and a unit.
_PARTING_COMMA = re.compile(r"\.|(?<!\d),|,(?!\d++(?![,:=]))")
_OTHER_SEPARATOR = re.compile(r",.*,|\d[^;\t]*+[;\t].*\d")
_DECIMAL_COMMA = re.compile(r"([:=] *-?\d++),(?=\d++ ?(?:[°%]|[A-Za-z]++(?:[,;|\t]|$| +\w+ ?[:=])))")
#: Who wrote the line: a log's level and place in the source, a debug probe's terminal, a process, or an address.
_ORIGIN = re.compile(
    r"^(?:\[[IWEDV]\]\[[^\]]*\]:?|\d\d?>|\d+ +\d+ [IWEDV] |((?:\S++ ++){0,3}?)"
    r"(?:[\w./-]++\[\d{3,}\]:|[\w/]++\.(?:rs|c|cpp|py|ino):\d+|\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?(?![.\d])"
    r"|(?=[\d:]*+[A-Fa-f])(?:[\dA-Fa-f]{2}:){5}[\dA-Fa-f]{2}\b)) *"
)
#: Sketches that line their columns up leave room between a sign and its digits.
_LOOSE_SIGN = re.compile(r"(^|[:=,;|\t(\[] *)- +(?=\d)")
_GLUED = re.compile(rf"([A-Za-z]{{1,4}})({_NUMBER})[ ,;\t]*")
_CHECKSUM = re.compile(r"\*[\dA-F]{2}$")
_SEPARATOR = re.compile(r"[,;|\t]")
_NAME = re.compile(r"[\w\ufffd](?:.*[\w\ufffd)\]%])?")
_WORD_VALUE = re.compile(r"\S+[:=][^\W\d]\w*(?: +|$)(?![:=])")
_ASSIGNS = re.compile(r"[:=][\s\"'\[({]*$")
# What is left of a number that is not one: 1.2.3, 12-34, 0x1F. Two commas in a row have lost a value.
_BROKEN = re.compile(r"^(?:[-.]\d|x[\da-fA-F])|[\x00-\x08\x0a-\x1f]")
_EMPTY_CELL = re.compile(r"[,;]\s*[,;]")


class Field(NamedTuple):
    name: str
    unit: str


class Shape(NamedTuple):
    """All of a line but its values. Lines of one shape hold the same channels."""

    form: str
    fields: tuple[Field, ...]
    #: A colon or an equals sign joins a name to a value, as in no table.
    assigned: bool = False
    #: It reads like a sentence with a number in it.
    prose: bool = False


class SerialLine(NamedTuple):
    #: Without its time stamp.
    text: str
    #: None for a line that holds no values, or a broken one.
    shape: Shape | None = None
    #: One for each field. Teleplot may send those of several frames at once.
    values: Sequence[str] = ()
    #: For each frame; NaN without a time stamp.
    seconds: Sequence[float] = (math.nan,)
    #: What `shape` would be if no number were part of a name.
    other_shape: Shape | None = None


def without_stamp(text: str) -> tuple[str, float]:
    """A line without the time that a terminal or a logger gave it, and that time in seconds."""
    text = (_COLOUR.sub("", text) if "\x1b" in text else text).strip()
    if text[:1] != ">" and _MAY_HAVE_STAMP.search(text) and (stamp := _STAMP.search(text)):
        rest = text[: stamp.start()] + text[stamp.end() :]
        if (
            any(map(str.isalnum, rest)) or stamp[0] != stamp["time"]
        ):  # Else it may be values, split by colons.
            return rest, seconds_of_day(stamp["time"])
    if stamp := _OTHER_STAMP.match(text):
        return text[stamp.end() :], int(stamp[1]) / 1000 if stamp[1] else float(stamp[2] or math.nan)
    return text, math.nan


def parse_line(raw: str, numbered_names: bool = True) -> SerialLine:
    """With `numbered_names`, the 2 of "Sensor 2: 512" is part of a name. Without, it is a value."""
    if len(raw) > MAX_LINE_BYTES:
        return SerialLine("\0")
    text, seconds = without_stamp(raw)
    if text[:1] == ">" and (point := _TELEPLOT.fullmatch(text)):
        points = [part.rpartition(":") for part in point[2].rstrip(";").split(";")]
        times = [float(time) / 1000 if time else seconds for time, _, _ in points]
        return SerialLine(text, _teleplot_shape(point[1], point[3]), [value for _, _, value in points], times)
    parts = _VALUE.split(_tidy(text))
    plain, indices = _shape(tuple(parts[::2]))
    if not (indices and numbered_names):
        return SerialLine(text, plain, parts[1::2], (seconds,))
    for i in reversed(indices):
        # After a word it may be a part's number, as in MQ 135 or PM 2.5. Alone it can only count channels.
        after_word = parts[i - 1].rstrip(" #([")[-1:].isalpha()
        if re.fullmatch(r"\d[\d.]{0,3}" if after_word else r"\d\d?", parts[i]):
            parts[i - 1 : i + 2] = ["".join(parts[i - 1 : i + 2])]
    return SerialLine(text, _shape(tuple(parts[::2]))[0], parts[1::2], (seconds,), plain)


def parse_glued(line: SerialLine) -> SerialLine:
    """A line with no values may be "X501 Y502". It may be the names "A0 A1" too, which never change."""
    pairs = _GLUED.findall(line.text)
    if len(pairs) < 2 or _GLUED.sub("", line.text):
        return line
    shape = Shape(GLUED, tuple(Field(name, "") for name, _ in pairs))
    return line._replace(shape=shape, values=[value for _, value in pairs])


def _tidy(text: str) -> str:
    """With plain signs and decimal points, and without a log's prefix or a checksum in NMEA's manner."""
    text = text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ").replace("\\t", "\t")
    if "- " in text:
        text = _LOOSE_SIGN.sub(r"\1-", text)
    if origin := _ORIGIN.match(text):
        text = (origin[1] or "") + text[origin.end() :]
    if text[:1] == "$":
        return _CHECKSUM.sub("", text)
    if "," in text and not _PARTING_COMMA.search(text) and _OTHER_SEPARATOR.search(text):
        return text.replace(",", ".")
    return _DECIMAL_COMMA.sub(r"\1.", text) if "," in text and " " in text and "." not in text else text


@lru_cache(maxsize=512)
def _teleplot_shape(name: str, flags: str | None) -> Shape | None:
    """None for a plot of pairs, or for text."""
    plotted = not {"xy", "t"} & set((flags or "|")[1:].split(","))
    return Shape(TELEPLOT, (Field(name.strip(), ""),), True) if plotted else None


@lru_cache(maxsize=512)
def _shape(texts: tuple[str, ...]) -> tuple[Shape | None, list[int]]:
    """From the texts round a line's numbers: its shape, and where among its parts a number may be in a name."""
    count, inner = len(texts) - 1, texts[1:-1]
    if not count or any(map(_BROKEN.search, texts)) or any(map(_EMPTY_CELL.search, inner)):
        return None, []
    assigned = [bool(_ASSIGNS.search(text)) for text in texts[:-1]]
    names, units = [_name(_SEPARATOR.sub(" ", texts[0]))], []
    for text, assigns in zip(inner, assigned[1:], strict=True):
        unit, name = _unit_and_name(text, assigns, names_alone=bool(names[0]) and not assigned[0])
        units.append(unit)
        names.append(name)
    # A word after several values is a remark, such as a label. After one it may be the rest of a sentence.
    last = _WORD_VALUE.sub("", _SEPARATOR.split(texts[-1])[0])
    units.append(last.strip() if count == 1 or last[:1] != " " or UNIT.fullmatch(last.strip()) else "")
    # A dash before a value may be its sign, so a line that has one never passes for a line that has none.
    units = [unit + "-" * text.rstrip().endswith("-") for unit, text in zip(units, texts, strict=False)]
    is_assigned = any(assigns and name for assigns, name in zip(assigned, names, strict=True))
    wordy = any(texts) if count == 1 else any(" " in name for name in names) or (any(names) and not names[0])
    form = NAMED if any(names[1:]) or (count == 1 and names[0]) else PLAIN
    shape = Shape(form, tuple(map(Field, names, units)), is_assigned, wordy and not is_assigned)
    colons_only = count > 2 and set(inner) == {":"}
    ends_a_name = (i for i in range(count - 1) if re.fullmatch(r"[^,;|\t:=]*[:=][\s\"'\[({]*", texts[i + 1]))
    # "... with 2 decimals of accuracy" is the rest of a sentence.
    remark = [count - 1] if count > 1 and re.fullmatch(r"( [a-z]+){3,}", texts[-1]) else []
    return shape, [
        2 * i + 1
        for i in (*ends_a_name, *remark)
        if not (assigned[i] or colons_only) and _may_index(texts, i)
    ]


def _may_index(texts: tuple[str, ...], i: int) -> bool:
    """A number is in a name if it follows a word, or stands right before the colon."""
    return texts[i].rstrip(" #([")[-1:].isalpha() or not any(map(str.isalpha, texts[i + 1]))


def _name(text: str) -> str:
    text = re.sub(r"[\s\"':={}]+", " ", _WORD_VALUE.sub("", text))
    return match[0] if (match := _NAME.search(text)) else ""


def _unit_and_name(text: str, assigns: bool, names_alone: bool) -> tuple[str, str]:
    """The text between two values holds the unit of the first and the name of the second."""
    first, *others = _SEPARATOR.split(text)
    if others:
        # A name may have a cell of its own: "x:<tab>1" or "x,1".
        cells = [first, *others] if assigns else others
        name = (
            next(filter(None, map(_name, reversed(cells))), "")
            if assigns or names_alone
            else _name(others[-1])
        )
        return "" if name and name == _name(first) else _WORD_VALUE.sub("", first).strip(), name
    parts = _ASSIGNS.sub("", text).split()
    glued = text[:1] != " "
    if len(parts) == 1 and parts[0] in ("ms", "us", "sec") and not names_alone:
        return parts[0], ""
    if len(parts) == 1 and (assigns or (names_alone and not glued)):
        return "", _name(text)
    size = next(
        (n for n in (2, 1) if len(parts) >= n + assigns and UNIT.fullmatch(" ".join(parts[:n]))), int(glued)
    )
    return " ".join(parts[:size]), _name(" ".join(parts[size:]))


def headers(lines: Iterable[str], width: int, spaces: bool = True) -> Iterator[list[str]]:
    """Many sketches print the columns' names once, and then plain numbers. These lines may be that one.

    Words with only spaces between them are more often a banner, so they count only with `spaces`.
    """
    for line in lines:
        text = without_stamp(line)[0].lstrip("#% ").rstrip(",;")
        between = " +" if spaces and not _SEPARATOR.search(text) else r"\s*[,;|\t]\s*"
        names = [name.strip("\"'") for name in re.split(between, text)]
        sound = (name.isprintable() and is_word(name) and "\ufffd" not in name for name in names)
        if len(names) == len(set(names)) == width and all(sound):
            yield names
