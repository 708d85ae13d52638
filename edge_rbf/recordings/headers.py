"""What the lines above a table's values say: the columns' names, their units, and the rate."""

import re
from typing import NamedTuple

from edge_rbf.recordings.cells import NUMBER, SPACES, UNIT, filled, is_word, split, to_number
from edge_rbf.recordings.columns import Role, role_of, seconds_in, words

_AMOUNT = r"(\d+(?:\.\d+|,\d{1,2}\b|(?<=\b0),\d+|,\d{4,})?(?:e[-+]?\d+)?)(?!,?\d)"
_BRACKETED = r"(?:[ _]?[(\[]?({})\b[)\]]?)?[\s:=,;\"]+"
# A bare "rate" must begin its line, or a baud rate or a flow rate would pass for it. The mains has a
# "frequency" too.
_RATE = re.compile(
    r"(?:^[#%\s\"]*(?:rate|fs|frequency(?!\D*[56]0\b))|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?))"
    rf"{_BRACKETED.format('k?hz')}{_AMOUNT}\s*(k)?",
    re.IGNORECASE,
)
_INTERVAL = re.compile(
    r"(?:^[#%\s\"]*(?:delta[ _]?[xt]|dt|interval)|sampl(?:e|ing)[ _]?(?:interval|period))"
    rf"{_BRACKETED.format('[a-zµμ]+')}{_AMOUNT} ?([a-zµμ]+)?|^(){_AMOUNT} ?([a-zµμ]+)/sample",
    re.IGNORECASE,
)
_KEY = re.compile(
    r"(units?|gain|range|offset|scale|resolution|samples|fs|(sampl(e|ing)[ _]?)?(rate|freq(uency)?))"
    r"( ?[(\[]\w+[)\]])?[:=]?",
    re.IGNORECASE,
)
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
    rows = list(above)
    settings: list[list[str]] = []
    # Rows of units, rates and other settings stand under the names, which must then span the same columns.
    while len(rows) > 1 and filled(rows[-2]) >= max(numeric[-1], filled(rows[-1]), min(len(numeric), 2)):
        blanks = any(not cell for cell in rows[-1][1 : numeric[-1]]) or len(set(rows[-1])) < len(rows[-1])
        under_units = len(rows) > 2 and blanks and _are_units(rows[-2], numeric)
        index_name = (
            filled(rows[-1]) == 1 and not rows[-2][0]
        )  # As pandas writes it under several rows of names.
        if not (
            under_units or index_name or _are_units(rows[-1], numeric) or _are_settings(rows[-1], numeric)
        ):
            break
        settings.append(rows.pop())
    rates = {i: rate for row in settings for i, rate in _rates(row).items()}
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
    units = {
        i: f"({cell.strip('()[]')})" for row in settings for i, cell in enumerate(row) if UNIT.fullmatch(cell)
    }
    timed = {i: unit for i, unit in units.items() if unit.islower() and seconds_in(unit)}
    return Header([f"{name} {timed[i]}" if i in timed else name for i, name in enumerate(names)], rates)


def is_setting(cell: str) -> bool:
    """Whether a row that begins with this cell tells of each column, and is no frame."""
    return bool(_KEY.fullmatch(cell))


def _is_key(row: list[str]) -> bool:
    return row[0].endswith((":", "=")) or is_setting(row[0])


def _given(row: list[str], numeric: list[int]) -> list[str]:
    return [row[i] for i in numeric if _is_key(row) <= i < len(row) and row[i] not in ("", "-")]


def _are_units(row: list[str], numeric: list[int]) -> bool:
    """A unit of one letter is as likely a name, so it takes longer ones to make up for a cell that is none."""
    given = _given(row, numeric)
    units = list(filter(UNIT.fullmatch, given))
    longer = [unit for unit in units if len(unit) > 1 and unit.lower() != "raw"]
    return len(units) == len(given) or (2 * len(units) > len(given) and 2 * len(longer) > len(units))


def _are_settings(row: list[str], numeric: list[int]) -> bool:
    given = _given(row, numeric)
    return all(map(_SETTING.fullmatch, given)) and (is_setting(row[0]) or any(map(is_word, given)))


def _rates(row: list[str]) -> dict[int, float]:
    """From cells such as "1250 Hz", or from plain numbers after a cell such as "Sampling rate"."""
    keyed = [
        f"{row[0]}={cell}" if is_setting(row[0]) else f"rate={cell}" * cell.lower().endswith("hz")
        for cell in row
    ]
    return {i: rate for i, text in enumerate(keyed) if (rate := _rate(text))}


def _rate(text: str) -> float | None:
    match = _RATE.search(text[:500])
    if not match:
        return None
    return _amount(match[2]) * (1000 if match[3] or (match[1] or "").lower() == "khz" else 1)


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
        if stated := _rate(note):
            rate = stated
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
