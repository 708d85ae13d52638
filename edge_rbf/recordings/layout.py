"""How a text table is laid out, judged from its first lines: separator, header, and where the rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from edge_rbf.errors import DataError
from edge_rbf.recordings.columns import Role, role_of
from edge_rbf.recordings.sheet import MAX_LINE_BYTES, NoFramesError, check_size

SPACES = " "
#: A spreadsheet's errors begin with # too, and are bad cells.
COMMENT_START = r'[ "]*(?:%|#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!))'
MISSING = frozenset(["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "?", "-", "inf", "-inf", "ovf"])
# With a point or a comma before the decimals. Thousands may be grouped only if there are decimals too.
NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?(?:(?:\d++(?:\.\d*+|,\d++)?+|[.,]\d++)(?:[eE][-+]?\d++)?"
    r"|\d{1,3}(?:(?:[,\s']\d{3})++\.|(?:[.\s']\d{3})++,)\d++)"
)
_HAS_NUMBER = re.compile(r'(?:^|[,;\t |"])[-+\N{MINUS SIGN}]?\.?\d')
_UNITS = re.compile(r"[(\[].*[)\]]|[mµμunk]?(?:s|v|a|g|ohms?|ω|pa)|sec|hpa|pp[mb]|°?c|%|%rh|counts?|-|", re.I)
_BLANK_LINES = re.compile(rb'[ \t,;"\r\n]*\n')
_ENOUGH_ROWS, _MOST_LINES = 6, 1000


class Line(NamedTuple):
    number: int
    offset: int
    text: str


@dataclass
class Layout:
    separator: str
    #: Empty when the file has no header.
    header: list[str]
    width: int
    #: The first row of values.
    first: Line
    #: The first rows' cells.
    sample: list[list[str]]
    #: Comments and titles above the rows.
    notes: list[str]


def lines_of(data: bytes, source: str, offset: int = 0, number: int = 1) -> Iterator[Line]:
    """The lines that hold anything but separators."""
    while offset < len(data):
        if blank := _BLANK_LINES.match(data, offset):
            offset, number = blank.end(), number + data.count(b"\n", offset, blank.end())
        end = data.find(b"\n", offset, offset + MAX_LINE_BYTES + 1)
        if end < 0 and len(data) - offset > MAX_LINE_BYTES:
            raise DataError(
                f"{source}, line {number}: longer than {MAX_LINE_BYTES:,} bytes.",
                "Each line must be one frame.",
            )
        end = len(data) if end < 0 else end
        text = data[offset:end].decode(errors="replace").rstrip("\r")
        if text.strip(' \t,;"\x1a').strip():
            yield Line(number, offset, text)
        offset, number = end + 1, number + 1


def is_comment(text: str) -> bool:
    return bool(re.match(COMMENT_START, text))


def split(text: str, separator: str) -> list[str]:
    """The cells of a line."""
    if separator == SPACES:
        if '"' not in text:
            return text.split()
        text = text.strip().replace("\t", " ")
    if '"' not in text:
        return [cell.strip() for cell in text.split(separator)]
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [text]


def filled(cells: list[str]) -> int:
    """How many cells there are, but for empty ones at the end."""
    count = len(cells)
    while count and not cells[count - 1]:
        count -= 1
    return count


def ragged(source: str, line: int, found: int, expected: int, basis: str) -> DataError:
    return DataError(
        f"{source}, line {line}: {found} value{'s' * (found != 1)}, but {basis} {expected}.",
        "Fix or remove that line.",
    )


def first_lines(data: bytes, source: str) -> list[Line]:
    """The lines down to the first few in a row that hold numbers."""
    lines: list[Line] = []
    run = 0
    for line in lines_of(data, source):
        lines.append(line)
        # Lines that begin with a word may be a title, such as "Subject,12", so it takes more of them.
        if is_comment(line.text) or not _HAS_NUMBER.search(line.text):
            run = 0
        else:
            run += 1 if line.text.lstrip('"')[:1].isalpha() else 5
        if run >= 5 * _ENOUGH_ROWS or len(lines) == _MOST_LINES:
            break
    return lines


def _separator(texts: list[str]) -> str:
    """The separator that leaves the most text in cells that are numbers."""
    present = [s for s in (",", "\t", ";", "|", SPACES) if any(s in text for text in texts)]
    if len(present) < 2:
        return present[0] if present else ","

    def score(separator: str) -> int:
        rows = [split(text[:2000], separator) for text in texts]
        if separator == SPACES and "," in present:  # In "5,3 fingers" the comma marks no decimals.
            rows = [row for row in rows if all(map(NUMBER.fullmatch, row))]
        return sum(len(cell) for row in rows if filled(row) > 1 for cell in row if NUMBER.fullmatch(cell))

    return max(present, key=score)


def is_word(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and cell.lower() not in MISSING


def _is_header(cells: list[str], numeric: list[int]) -> bool:
    """Whether these cells stand above the numbers as names or a title, and are not a row with a bad cell."""
    above = [cells[i] for i in numeric if i < len(cells) and cells[i]]
    if not any(map(NUMBER.fullmatch, cells)) and ("-" in cells or any(map(is_word, above))):
        return True
    return 2 * sum(map(is_word, above)) > len(above) or not above or _names_a_role(cells)


def _names_a_role(cells: list[str]) -> bool:
    named = (Role.LABEL, Role.TIME, Role.COUNTER)
    return any(role_of(cell) in named for cell in cells if cell[:1].isalpha())


def _counts_columns(cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row is the 0, 1, 2, ... that pandas writes for columns that have no names."""
    numbers = cells[1:] if not cells[0] else cells
    if not below or len(numbers) < 2 or any(cell != str(i) for i, cell in enumerate(numbers)):
        return False
    whole = all(cell.lstrip("-").isdigit() for cell in below[0][1:])
    return not cells[0] or not whole or (len(cells) >= 5 and below[0][0] != str(len(cells)))


def find_layout(lines: list[Line], source: str) -> Layout:
    """The layout of the table whose first lines these are."""
    body = [line for line in lines if not is_comment(line.text)]
    separator = _separator([line.text for line in body[-3:]])
    rows = [split(line.text, separator) for line in body]
    check_size(source, 1, max(map(filled, rows), default=0))
    last = [row for row in rows[-_ENOUGH_ROWS + 1 :] if any(map(NUMBER.fullmatch, row))]
    if not last:
        raise NoFramesError(f"{source} holds no rows of numbers.")
    usual = Counter(map(len, reversed(last))).most_common(1)[0][0]
    model = next(row for row in reversed(last) if len(row) == usual)
    numeric = [i for i, cell in enumerate(model) if NUMBER.fullmatch(cell)]

    def is_clean(row: list[str]) -> bool:
        fits = len(row) > numeric[-1] and any(NUMBER.fullmatch(row[i]) for i in numeric)
        return fits and not any(is_word(row[i]) for i in numeric) and not _names_a_role(row)

    clean = next((i for i, row in enumerate(rows) if is_clean(row)), len(rows) - 1)
    start = next((i + 1 for i in reversed(range(clean)) if _is_header(rows[i], numeric)), 0)
    if _counts_columns(rows[start], rows[start + 1 :]):
        start += 1
    sample = rows[start:]
    notes = [line.text for line in lines if line.number < body[start].number]
    header = _header(rows[:start], notes, separator, filled(model), usual)
    width = max(filled(header), *(filled(row) for row in sample if len(row) == usual), 1)
    if header and len(header) < width:
        raise ragged(source, body[start].number, width, len(header), "the header has")
    if filled(header) > usual:
        raise ragged(source, body[start].number, usual, filled(header), "the header has")
    first = body[start]
    if start and header and role_of(header[0]) is Role.LABEL:  # Then "#1" is a label, not a comment.
        below = (line for line in lines if body[start - 1].number < line.number < first.number)
        first = next((line for line in below if len(split(line.text, separator)) == width), first)
    return Layout(separator, header[:width], width, first, sample, notes)


def _header(above: list[list[str]], notes: list[str], separator: str, least: int, most: int) -> list[str]:
    """The names among the rows and comments above the values, if there are any."""
    if len(above) > 1 and filled(above[-2]) >= least and all(map(_UNITS.fullmatch, above[-1])):
        pairs = zip(above[-2], above[-1] + [""] * len(above[-2]), strict=False)
        return [f"{name} {unit}".strip() if role_of(name) is Role.TIME else name for name, unit in pairs]
    if above:
        cells = above[-1]
        title = filled(cells) == 1 < least or (separator == SPACES and len(cells) != most)
        return [] if title else cells
    # numpy.savetxt writes its header as a comment.
    cells = split(notes[-1].lstrip("#% "), separator) if notes and not re.search("[:=]", notes[-1]) else []
    return cells if 1 < len(cells) == most and any(map(is_word, cells)) else []
