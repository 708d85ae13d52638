"""What a terminal saved of a board's output."""

import itertools
import logging
import math
import re
from pathlib import Path

import numpy as np

from edge_rbf.recordings.cells import NUMBER, SPACES, is_word, open_text, split
from edge_rbf.recordings.clocks import TIME_OF_DAY
from edge_rbf.recordings.layout import Layout
from edge_rbf.recordings.serial_line import headers, parse_line, without_stamp
from edge_rbf.recordings.sheet import Sheet, check_size
from edge_rbf.recordings.text_frames import OUTAGE_LINES, TextFrames
from edge_rbf.recordings.timing import TIME_OF_ARRIVAL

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
    stamped = not math.isnan(line.seconds[0])
    # A table's clock is a time of day that has cells of its own.
    if stamped and (not TIME_OF_DAY.search(row) or not any(map(NUMBER.fullmatch, cells))):
        return not row[0].isdigit() or bool(TIME_OF_DAY.search(row))
    if separator == SPACES and (line.shape.assigned or (stamped and {"->", ">", "-"} & set(texts))):
        return True
    hiding = [cell for cell in texts if _hides_values(cell)]
    if hiding and (line.shape.assigned or row[0] in "([{" or (stamped and hiding[0] in cells[:2])):
        return True
    # A last cell such as "class 2" is a label.
    return not from_spreadsheet and any(cell is not cells[-1] or not cell[0].isalpha() for cell in hiding)


def _hides_values(cell: str) -> bool:
    """A date or a time of day is not made of values, though one may stand behind it."""
    line = parse_line(cell)
    return bool(line.values and line.shape) and not (
        math.isnan(line.seconds[0]) and TIME_OF_DAY.search(cell) and cell[0].isdigit()
    )


def read_log(content: Path | bytes, source: str, opening: list[str]) -> Sheet | None:
    """A saved serial log, if that is what most of it is. `opening` has its first lines."""
    parser = TextFrames(settle=50)
    blocks, times, gaps, count = [], [], [], 0
    with open_text(content) as file:
        for text in itertools.chain(iter(lambda: file.read(1 << 20), ""), [""]):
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
    sheet.clock, sheet.gaps = (np.concatenate(times), TIME_OF_ARRIVAL), gaps
    sheet.remarks = remarks = []
    if parser.lost:
        places = "1 place" if parser.lost == 1 else f"{parser.lost} places"
        remarks.append(
            f"{source} has damaged lines, with frames lost in {places}, first at line {parser.first_damaged}."
        )
    if parser.unread:
        remarks.append(f"Not read in {source}: lines that are not in every frame, such as {parser.unread!r}.")
    if parser.skipped:
        log.info("%s was read as a serial log: %d lines skipped.", source, parser.skipped)
    return sheet
