"""Text as lines, lines as cells, and cells as numbers."""

import csv
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TextIO

from edge_rbf.errors import DataError
from edge_rbf.recordings.sheet import MAX_LINE_BYTES

SPACES = " "
MISSING = frozenset(["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "?", "-", "inf", "-inf", "ovf"])
# With a point or a comma before the decimals. Those marks, and spaces, group thousands only before decimals.
NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?(?:(?:\d++(?:\.\d*+|,\d++)?+|[.,]\d++)(?:[eE][-+]?\d++)?"
    r"|\d{1,3}(?:(?:[,\s']\d{3})++\.|(?:[.\s']\d{3})++,)\d++|\d{1,3}(?:[\xa0\u202f']\d{3})++)"
)
#: Its mark may stand before decimals or after thousands.
AMBIGUOUS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}")
UNIT = re.compile(
    r"[(\[].*[)\]]|[mµμunkh]?(?:s|secs?|v|volts?|a|g|n|t|m|ohms?|ω|pa|bar|hz)|(?:milli|micro)?(?:second|volt)s?"
    r"|min|pp[mb]|(?:[°*\N{REPLACEMENT CHARACTER}]|deg)? ?[cfk]|°|deg|rad|dps|%|%? ?rh|lux|lx|db|bpm|adc|lsb|raw"
    r"|counts?|a\.u\.|[a-zµμ°]{1,3}/[a-z]{1,3}\^?[23²³]?",
    re.IGNORECASE,
)
#: A spreadsheet's errors begin with # too, and are bad cells.
COMMENT = re.compile(r'[ "]*(?:%|#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!))')
#: How many lines one quoted cell may run over.
MOST_LINES_A_CELL = 50
_OPENS_QUOTE = re.compile(r'(?:^|[,;\t|]) *"(?:[^"]|"")*+$')
_LIKE_A_ROW = re.compile(r'[^"]*?(?:\d[,;\t|]|[,;\t|]-?\d)')


class Line(NamedTuple):
    number: int
    text: str


def open_text(content: Path | bytes) -> TextIO:
    stream = io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


def leaves_quote_open(text: str) -> bool:
    return text.count('"') % 2 == 1 and bool(_OPENS_QUOTE.search(text))


def lines_of(file: TextIO, source: str, number: int = 1, longest: int = MAX_LINE_BYTES) -> Iterator[Line]:
    """The lines that hold anything but separators. A quoted cell may run on, but not over other rows."""
    opened: Line | None = None
    while text := file.readline(longest + 1):
        if len(text) > longest:
            raise DataError(
                f"{source}, line {number}: longer than {longest:,} bytes.",
                "Each line must be one frame. If it is one channel, give --transpose.",
            )
        line = Line(number, text.removesuffix("\n"))
        if opened and (number - opened.number > MOST_LINES_A_CELL or _LIKE_A_ROW.match(text)):
            yield opened
        elif opened:
            line = Line(opened.number, f"{opened.text.rstrip()} {line.text}")
        opened = line if leaves_quote_open(line.text) and not COMMENT.match(line.text) else None
        if not opened and line.text.replace('""', "").strip(" \t,;\x1a").strip():
            yield line
        number += 1
    if opened:
        yield opened


def split(text: str, separator: str) -> list[str]:
    """The cells of a line."""
    if '"' not in text:
        return text.split() if separator == SPACES else [cell.strip() for cell in text.split(separator)]
    text = text.strip().replace("\t", " ") if separator == SPACES else text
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


def is_word(cell: str) -> bool:
    return not NUMBER.fullmatch(cell) and cell.lower() not in MISSING


def _mark(number: str) -> str:
    return "," if number.rfind(",") > number.rfind(".") else "." if "." in number else ""


def decimal_mark(cells: list[str], separator: str) -> str:
    """The mark that these cells have before their decimals, by those that leave no doubt."""
    if "," not in "".join(cells):
        return "."
    marks = {(_mark(cell), bool(AMBIGUOUS.fullmatch(cell))) for cell in cells if NUMBER.fullmatch(cell)}
    commas = (",", False) in marks or (separator == ";" and (",", True) in marks)
    return "," if commas and (".", False) not in marks else "."


def to_number(cell: str, decimal: str) -> float:
    """NaN for an empty cell. Infinity for any other that is no number, lest it pass for empty."""
    if not NUMBER.fullmatch(cell):
        return math.nan if cell.lower() in MISSING else math.inf
    mark = _mark(cell)
    if mark != decimal and AMBIGUOUS.fullmatch(cell):
        return math.inf
    whole, decimals = cell.rsplit(mark, 1) if mark else (cell, "")
    digits = re.sub(r"[.,\s']", "", whole).replace("\N{MINUS SIGN}", "-")
    return float(f"{digits}.{decimals}" if mark else digits)


def to_numbers(cells: list[str], decimal: str) -> list[float]:
    """The distinct cells of a column. True and False are 1 and 0, but not among other numbers."""
    if all(cell.lower() in ("true", "false", "") for cell in cells):
        return [float(cell.lower() == "true") if cell else math.nan for cell in cells]
    return [to_number(cell, decimal) for cell in cells]
