"""What the lines above a table's values say: the columns' names, their units, and the rate."""

import re
from typing import NamedTuple

from edge_rbf.recordings.cells import NUMBER, SPACES, UNIT, filled, is_word, split, to_number
from edge_rbf.recordings.columns import Role, role_of, seconds_in, words

_AMOUNT = r"(\d+(?:\.\d+|,\d{1,2}\b|(?<=\b0),\d+|,\d{4,})?(?:e[-+]?\d+)?)(?!,?\d)"
_BRACKETED = r"(?:[ _]?[(\[]?({})\b[)\]]?)?[\s:=,;\"]+"
# A bare "rate" must begin its line, or a baud rate or a flow rate would pass for it.
_RATE = re.compile(
    r"(?:^[#%\s\"]*(?:rate|fs|frequency)|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?))"
    rf"{_BRACKETED.format('k?hz')}{_AMOUNT}\s*(k)?",
    re.IGNORECASE,
)
_INTERVAL = re.compile(
    r"(?:^[#%\s\"]*(?:delta[ _]?[xt]|dt|interval)|sampl(?:e|ing)[ _]?(?:interval|period))"
    rf"{_BRACKETED.format('[a-zµμ]+')}{_AMOUNT} ?([a-zµμ]+)?|^(){_AMOUNT} ?([a-zµμ]+)/sample",
    re.IGNORECASE,
)
_HERTZ = re.compile(r"(\d[\d.,]*) ?(k?)hz", re.IGNORECASE)
#: "10 V" or "sensor mode: 5" tells of a column, and does not name it.
_SETTING = re.compile(r"[-+]?\d[\d.,]*(?: ?[^\W\d]{1,4}| ?%)?|[^:=]+[:=] ?-?[\d.]+")


class Header(NamedTuple):
    #: Empty if the columns have none.
    names: list[str]
    #: The rate of each column for which a row gives one.
    rates: dict[int, float]


def read_header(
    above: list[list[str]], comment: str, separator: str, numeric: list[int], cells: int
) -> Header:
    """From the rows above the values, or else from the comment just above them."""
    rates: dict[int, float] = {}
    units: list[str] = []
    rows = list(above)
    # Rows of units, rates and other settings stand under the names. Of several, the highest is the names.
    while rows:
        row = rows[-1]
        given = [row[i] for i in numeric if i < len(row) and row[i] not in ("", "-")]
        under_names = len(rows) > 1 and filled(rows[-2]) > max(
            numeric[-1] - 1, filled(row) - 1, len(numeric) > 1
        )
        if hertz := {i: m for i, cell in enumerate(row) if (m := _HERTZ.fullmatch(cell))}:
            if not (under_names and all(map(_SETTING.fullmatch, given))):
                break  # The bands of a spectrum.
            rates = {i: to_number(m[1], ".") * (1000 if m[2] else 1) for i, m in hertz.items()}
        elif under_names and all(map(UNIT.fullmatch, given[_is_key(row) :])):
            units = row
        elif not (
            under_names and all(map(_SETTING.fullmatch, given[_is_key(row) :])) and any(map(is_word, given))
        ):
            break
        rows.pop()
    if not rows:
        # numpy.savetxt writes its header as a comment.
        names = [] if re.search("[:=]", comment) else split(comment.lstrip("#% "), separator)
        return Header(names if 1 < len(names) == cells and any(map(is_word, names)) else [], rates)
    names = rows[-1]
    title = (filled(names) == 1 or (_is_key(names) and filled(names) == 2)) and filled(names) <= numeric[-1]
    if title or (separator == SPACES and len(names) != cells):
        return Header([], rates)
    if len(rows) > 1 and len(set(names)) < len(names):
        names = _qualified(names, rows[:-1])
    timed = {i: unit.strip("()[]") for i, unit in enumerate(units) if seconds_in(f"({unit.strip('()[]')})")}
    return Header([f"{name} ({timed[i]})" if i in timed else name for i, name in enumerate(names)], rates)


def _is_key(row: list[str]) -> bool:
    return row[0].endswith((":", "="))


def _qualified(names: list[str], above: list[list[str]]) -> list[str]:
    """Names that repeat, told apart by a row above them, such as the probes'. A merged cell spans those after it."""
    for row in reversed(above):
        if sum(map(bool, row)) > 1 and filled(row) <= len(names) and not _is_key(row):
            owners = [next(filter(None, reversed(row[: i + 1])), "") for i in range(len(names))]
            signal = [bool(name) and role_of(name) is Role.SIGNAL for name in names]
            longer = [
                f"{o} {name}".strip() if s else name for o, name, s in zip(owners, names, signal, strict=True)
            ]
            if len(set(longer)) > len(set(names)):
                return longer
    return names


def stated_rate(notes: list[str], separator: str, names: list[str]) -> float | None:
    """The rate that a title or a comment gives, outright or as the time between frames."""
    rate = None
    rows = [split(note[:2000], separator) for note in notes]
    for note, row, below in zip(notes, rows, [*rows[1:], []], strict=False):
        if match := _RATE.search(note[:500]):
            rate = _amount(match[2]) * (1000 if match[3] or (match[1] or "").lower() == "khz" else 1)
        elif match := _INTERVAL.search(note[:500]):
            unit = match[1] or match[3] or match[6] or ("s" if "delta" in match[0].lower() else "")
            interval = _amount(match[2] or match[5]) * (seconds_in(f"({unit})") or 0)
            rate = rate or (float(f"{1 / interval:.6g}") if interval else None)
        elif filled(row) == 1 and NUMBER.fullmatch(row[0]) and "frame" in map(words, names):
            rate = _amount(row[0])  # Motion capture writes it bare, above columns that count frames.
        elif len(row) == len(below) > 1:  # A row of settings' names, above a row of their values.
            values = (
                value for key, value in zip(row, below, strict=True) if _RATE.fullmatch(f"{key[:99]}=1")
            )
            rate = next((_amount(value) for value in values if NUMBER.fullmatch(value)), rate)
    return rate if rate and 0 < rate < 1e9 else None


def _amount(text: str) -> float:
    return to_number(text, "," if "," in text else ".")
