"""What a terminal saved of a board's output."""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from edge_rbf.recordings.cells import NUMBER, SPACES, is_word, open_text, split
from edge_rbf.recordings.clocks import TIME_OF_DAY
from edge_rbf.recordings.layout import Layout
from edge_rbf.recordings.serial_line import NAMED, headers, parse_line, without_stamp
from edge_rbf.recordings.sheet import Sheet, check_size
from edge_rbf.recordings.text_frames import OUTAGE_LINES, TextFrames
from edge_rbf.recordings.timing import STAMPS

log = logging.getLogger(__name__)


def is_log(rows: list[str], layout: Layout | None, from_spreadsheet: bool) -> bool:
    """Whether these lines are a board's, with values that would be lost or misread in a table's cells."""
    separator = layout.separator if layout else ","
    header = layout.notes[-1] if layout and len(layout.header) > 1 and separator != SPACES else ""
    # A terminal stamps the line of names too.
    has_header = bool(header) and math.isnan(without_stamp(header)[1])
    votes = sum(_is_printed(row[:2000], separator, has_header, from_spreadsheet) for row in rows)
    return 3 * votes > len(rows)


def _is_printed(row: str, separator: str, has_header: bool, from_spreadsheet: bool) -> bool:
    if row.endswith((":", "=")):  # A name whose value is on the next line.
        return True
    cells = split(row, separator)
    if has_header:
        marked = TIME_OF_DAY.search(cells[0]) or (not from_spreadsheet and re.search("[:=]", cells[0]))
        return bool(marked) and _hides_values(cells[0])
    if not (texts := list(filter(is_word, cells))) or not (line := parse_line(row)).shape:
        return False
    hiding = [cell for cell in texts if _hides_values(cell)]
    if not math.isnan(line.seconds[0]):
        # A table's clock is a time of day, with cells of its own and no punctuation round it.
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in cells)
        if not TIME_OF_DAY.search(row) or row[0] == "[" or not numbers or set(hiding) & set(cells[:2]):
            return True
        # After a time, a comma stands before its fraction only if the other numbers have no points.
        after_comma = separator != "," and re.search(r"\d:\d\d?,(\d+)[ \t]", row)
        if after_comma and ("." in row[after_comma.end() :] or len(after_comma[1]) in (4, 5)):
            return True
        if separator == SPACES and (numbers > len(line.values) or {"->", ">", "-"} & set(cells)):
            return True
    if line.shape.assigned and (hiding or any(cell.endswith((":", "=")) for cell in texts)):
        return True
    if from_spreadsheet:
        return bool(hiding) and (row.startswith(("(", "[", "{", "b'")) or len(cells) == 1)
    # Words between the numbers are names, but a last cell such as "class 2" is a label.
    named = separator == SPACES and len(texts) > 2 and line.shape.form == NAMED
    return named or any(cell is not cells[-1] or not cell[0].isalpha() for cell in hiding)


def _hides_values(cell: str) -> bool:
    """A date or a time of day is not made of values, though one may stand behind it."""
    if not (time := TIME_OF_DAY.search(cell)) or "=" in cell[: time.start()]:
        return bool(parse_line(cell).shape)
    line = parse_line(f"00:00:00{cell[time.end() :]}")
    year = line.text.isdigit() and len(line.text) == 4 and cell[0].isalpha()  # Tue Feb 11 14:20:00 2025
    return bool(line.shape) and not math.isnan(line.seconds[0]) and not year


def _pieces(file: TextIO) -> Iterator[str]:
    """And then "". A last line with no end is whole, unless its last number is shorter than all those above it."""
    tail = ""
    while text := file.read(1 << 20):
        tail = (tail + text)[-2000:]
        yield text
    *above, last = [len(line) - len(line.rstrip("0123456789.")) for line in tail.split("\n")]
    yield from ["\n", ""] if last >= min(filter(None, above[1:]), default=math.inf) else [""]


def read_log(content: Path | bytes, source: str, opening: list[str]) -> Sheet | None:
    """A saved serial log, if that is what most of it is. `opening` has its first lines."""
    parser = TextFrames(settle=50)
    blocks, times, gaps, count = [], [], [], 0
    with open_text(content) as file:
        for text in _pieces(file):
            if len(frames := parser.feed(text.encode()) if text else parser.finish()):
                blocks.append(frames)
                times.append(np.array(parser.times))
                gaps += [count + index for index, lines in parser.gaps.items() if lines >= OUTAGE_LINES]
                count += len(frames)
                check_size(source, count, len(parser.channels))
    lines = count * (1 if parser.numbered else len(parser.channels))
    if count < min(2, len(opening)) or not count or lines < parser.skipped / 10 or lines < 2 * parser.lost:
        return None
    header = (
        next(headers(reversed(opening), len(parser.channels), spaces=False), []) if parser.numbered else []
    )
    names = header if len(header) > 1 else parser.channels
    sheet = Sheet(
        source,
        f"serial log ({parser.form})",
        names,
        np.concatenate(blocks),
        parser.numbered and len(header) < 2,
    )
    sheet.clock, sheet.gaps, sheet.parts = (np.concatenate(times), STAMPS), gaps, [STAMPS]
    sheet.remarks = remarks = []
    if parser.lost:
        places = "1 place" if parser.lost == 1 else f"{parser.lost} places"
        remarks.append(
            f"{source} has damaged lines, with frames lost in {places}, first at line {parser.first_damaged}."
        )
    if parser.cut_short:
        remarks.append(
            f"Not read in {source}: its last line, {parser.cut_short!r}, which has no end and may be cut."
        )
    if parser.unread:
        remarks.append(f"Not read in {source}: lines that are not in every frame, such as {parser.unread!r}.")
    if parser.skipped:
        log.info("%s was read as a serial log: %d lines skipped.", source, parser.skipped)
    return sheet
