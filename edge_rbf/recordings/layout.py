"""How a text table is laid out, judged from its first lines: separator, header, and where the rows begin."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from edge_rbf.errors import DataError
from edge_rbf.recordings.cells import COMMENT, NUMBER, SPACES, Line, decimal_mark, filled, is_word, split
from edge_rbf.recordings.columns import Role, role_of
from edge_rbf.recordings.sheet import NoFramesError, check_size

_HAS_NUMBER = re.compile(r'(?:^|[,;\t |"])[-+\N{MINUS SIGN}]?\.?\d')
_UNITS = re.compile(r"[(\[].*[)\]]|[mµμunk]?(?:s|v|a|g|ohms?|ω|pa)|sec|hpa|pp[mb]|°?c|%|%rh|counts?|-|", re.I)
_ENOUGH_ROWS, _MOST_LINES = 6, 1000


@dataclass
class Layout:
    separator: str
    #: Empty when the file has no header.
    header: list[str]
    width: int
    #: The number of the line on which the values begin.
    first: int
    decimal: str
    #: Comments and titles above the rows.
    notes: list[str]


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
    body = [line for line in lines if not COMMENT.match(line.text)]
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
        raise ragged(source, body[start].number, width, len(header))
    if filled(header) > usual:
        raise ragged(source, body[start].number, usual, filled(header))
    first = body[start]
    if start and header and role_of(header[0]) is Role.LABEL:  # Then "#1" is a label, not a comment.
        below = (line for line in lines if body[start - 1].number < line.number < first.number)
        first = next((line for line in below if len(split(line.text, separator)) == width), first)
    decimal = decimal_mark([cell for row in sample for cell in row], separator)
    return Layout(separator, header[:width], width, first.number, decimal, notes)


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
