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
# With a point or a comma before the decimals. Thousands may be grouped only if there are decimals too.
NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?(?:(?:\d++(?:\.\d*+|,\d++)?+|[.,]\d++)(?:[eE][-+]?\d++)?"
    r"|\d{1,3}(?:(?:[,\s']\d{3})++\.|(?:[.\s']\d{3})++,)\d++)"
)
#: Its mark may stand before decimals or after thousands.
AMBIGUOUS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}")
#: A spreadsheet's errors begin with # too, and are bad cells.
COMMENT = re.compile(r'[ "]*(?:%|#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!))')
_FLAGS = {"true": 1.0, "false": 0.0}


class Line(NamedTuple):
    number: int
    text: str


def open_text(content: Path | bytes) -> TextIO:
    stream = io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")
    return io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")


def lines_of(file: TextIO, source: str, number: int = 1) -> Iterator[Line]:
    """The lines that hold anything but separators."""
    while text := file.readline(MAX_LINE_BYTES + 1):
        if len(text) > MAX_LINE_BYTES:
            raise DataError(
                f"{source}, line {number}: longer than {MAX_LINE_BYTES:,} bytes.",
                "Each line must be one frame.",
            )
        if text.replace('""', "").strip(" \t,;\x1a\n").strip():
            yield Line(number, text.removesuffix("\n"))
        number += 1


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
        return math.nan if cell.lower() in MISSING else _FLAGS.get(cell.lower(), math.inf)
    mark = _mark(cell)
    if mark != decimal and AMBIGUOUS.fullmatch(cell):
        return math.inf
    whole, _, decimals = cell.replace("\N{MINUS SIGN}", "-").rpartition(mark or " ")
    return float(re.sub(r"[.,\s']", "", whole) + "." + decimals if mark else decimals)
