"""How a text table is laid out, judged from its first lines: separator, header, and where the rows begin."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from edge_rbf.errors import DataError
from edge_rbf.recordings.cells import COMMENT, NUMBER, SPACES, Line, decimal_mark, filled, is_word, split
from edge_rbf.recordings.clocks import TIME_OF_DAY
from edge_rbf.recordings.columns import Role, role_of
from edge_rbf.recordings.headers import is_setting, read_header, stated_rate
from edge_rbf.recordings.sheet import NoFramesError, check_size

_HAS_NUMBER = re.compile(r'(?:^|[,;\t |"])[-+\N{MINUS SIGN}]?\.?\d')
_KEY_ROLES = (Role.LABEL, Role.TIME, Role.COUNTER)
_ENOUGH_ROWS, _MOST_LINES = 6, 1000


@dataclass
class Layout:
    separator: str
    decimal: str
    #: Empty when the file has no header.
    header: list[str]
    #: How many columns there are, and the cells that a row must have: empty notes may be left off its end.
    width: int
    cells: int
    #: The cells that every row has room for. A spreadsheet pads its rows out to the furthest note.
    margin: int
    #: The columns that hold numbers in the first rows.
    numeric: list[int]
    #: The number of the line on which the values begin.
    first: int
    #: The comments, titles and header above them, and the words with which those begin. They may come again.
    notes: list[str]
    keys: set[str]
    rate: float | None
    rates: dict[int, float]


def ragged(source: str, line: int, found: int, expected: int, header: bool = True) -> DataError:
    basis = "the header has" if header else "the other lines have"
    return DataError(
        f"{source}, line {line}: {found} value{'s' * (found != 1)}, but {basis} {expected}.",
        "Fix or remove that line.",
    )


def first_lines(lines: Iterator[Line]) -> list[Line]:
    """The lines down to the first few in a row that hold numbers."""
    first: list[Line] = []
    run = 0
    for line in lines:
        first.append(line)
        # Lines that begin with a word may be a title, such as "Subject,12", so it takes more of them.
        if COMMENT.match(line.text) or not _HAS_NUMBER.search(line.text):
            run = 0
        else:
            run += 1 if line.text.lstrip('"')[:1].isalpha() else 5
        if run >= 5 * _ENOUGH_ROWS or len(first) == _MOST_LINES:
            break
    return first


def find_separator(texts: list[str]) -> str:
    """The separator that leaves the most text in cells that are numbers."""
    present = [s for s in (",", "\t", ";", "|", SPACES) if any(s in text for text in texts)]
    if len(present) < 2:
        return present[0] if present else ","

    def score(separator: str) -> int:
        rows = [split(text[:2000], separator) for text in texts]
        # In "5,3 fingers" the comma marks no decimals, and "14 Mar 2025 10:00" has no values.
        if separator == SPACES and ("," in present or TIME_OF_DAY.search(texts[-1])):
            rows = [row for row in rows if all(map(NUMBER.fullmatch, row))]
        return sum(len(cell) for row in rows if filled(row) > 1 for cell in row if NUMBER.fullmatch(cell))

    return max(present, key=score)


def _is_header(cells: list[str], numeric: list[int]) -> bool:
    """Whether these cells stand above the numbers as names or a title, and are not a row with a bad cell."""
    above = [cells[i] for i in numeric if i < len(cells) and cells[i]]
    if not any(map(NUMBER.fullmatch, cells)) and ("-" in cells or any(map(is_word, above))):
        return True
    return 2 * sum(map(is_word, above)) > len(above) or not above


def _counts_columns(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row is the 0, 1, 2, ... that pandas writes for columns that have no names."""
    numbers = cells[1:] if not cells[0] else cells
    if not below or len(numbers) < 2 or any(cell != str(i) for i, cell in enumerate(numbers)):
        return False
    whole = all(cell.lstrip("-").isdigit() for cell in below[0][1:])
    return not cells[0] or not whole or (len(cells) >= 5 and below[0][0] != str(len(cells)))


def find_layout(lines: list[Line], source: str) -> Layout:
    """The layout of the table whose first lines these are."""
    body = [line for line in lines if not COMMENT.match(line.text)]
    separator = find_separator([line.text for line in body[-3:]])
    rows = [split(line.text, separator) for line in body]
    check_size(source, 1, max(map(filled, rows), default=0))
    last = [row for row in rows[-_ENOUGH_ROWS + 1 :] if any(map(NUMBER.fullmatch, row))]
    if not last:
        raise NoFramesError(f"{source} holds no rows of numbers.")
    usual = Counter(map(len, reversed(last))).most_common(1)[0][0]
    last = [row for row in reversed(last) if len(row) == usual]
    numeric = [i for i, cell in enumerate(min(last, key=filled)) if NUMBER.fullmatch(cell)]
    start = _first_row(rows, numeric, last)
    first, sample = body[start], rows[start:]
    notes = [line.text for line in lines if line.number < first.number]
    header, rates = read_header(rows[:start], notes[-1] if notes else "", separator, numeric, usual)

    lengths = sorted(filled(row) for row in sample if len(row) == usual) or [1]
    width = max(filled(header), lengths[0] if header else lengths[-1], 1)
    needed = filled([name * (role_of(name) is not Role.MARKER) for name in header])
    if header and len(header) < width:
        raise ragged(source, first.number, width, len(header))
    if start and header and role_of(header[0]) is Role.LABEL:  # Then "#1" is a label, not a comment.
        below = (line for line in lines if body[start - 1].number < line.number < first.number)
        first = next((line for line in below if len(split(line.text, separator)) == width), first)
        notes = [line.text for line in lines if line.number < first.number]
    starts_with_text = any(is_word(row[0]) for row in last)
    return Layout(
        separator,
        decimal_mark([cell for row in sample for cell in row], separator),
        header[:width],
        width,
        cells=max(needed, min(width, usual)),
        margin=min(usual, len(header)),
        numeric=numeric,
        first=first.number,
        notes=notes,
        keys=set() if starts_with_text else {row[0] for row in rows[:start] if is_word(row[0])},
        rate=stated_rate(notes, separator, header),
        rates={i: rate for i, rate in rates.items() if 0 < rate < 1e9},
    )


def _first_row(rows: list[list[str]], numeric: list[int], frames: list[list[str]]) -> int:
    """The row under the last header or title that stands above a sound row of values, such as `frames` are."""
    starts_empty = not any(frame[0] for frame in frames)
    starts_with_text = any(is_word(frame[0]) for frame in frames)

    def has_key(row: list[str]) -> bool:
        """Names such as "label,400,410" are mostly numbers, and so are settings such as "Gain,1,1"."""
        roles = (role_of(cell) for cell in row if cell[:1].isalpha() and cell not in frames[0])
        return (is_setting(row[0]) and not starts_with_text) or any(role in _KEY_ROLES for role in roles)

    def is_sound(row: list[str]) -> bool:
        cells = [row[i] for i in numeric if i < len(row)]
        if len(cells) < len(numeric) or (starts_empty and row[0]) or has_key(row) or any(map(is_word, cells)):
            return False
        return 2 * sum(bool(NUMBER.fullmatch(cell)) for cell in cells) > len(cells)

    sound = next((i for i, row in enumerate(rows) if is_sound(row)), len(rows) - 1)
    # Settings may have a row of values too, above the real header.
    if sound + 2 < len(rows) and _is_other_header(rows, sound, numeric):
        sound += 2
    start = next(
        (i + 1 for i in reversed(range(sound)) if _is_header(rows[i], numeric) or has_key(rows[i])), 0
    )
    return start + _counts_columns(rows[start], rows[start + 1 :])


def _is_other_header(rows: list[list[str]], sound: int, numeric: list[int]) -> bool:
    row = rows[sound + 1]
    names = all(map(is_word, row[: filled(row)])) and len(set(row)) > numeric[-1]
    return names and row not in rows[:sound] and filled(rows[sound]) != filled(row)
