"""Which kind of text a file holds: a table, an instrument's export, a serial log or libsvm rows."""

import itertools
import json
import logging
import re
from pathlib import Path

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.recordings.cells import COMMENT, SPACES, lines_of, open_text
from edge_rbf.recordings.columns import ColumnOptions
from edge_rbf.recordings.delimited import read_table
from edge_rbf.recordings.layout import Layout, find_layout, first_lines
from edge_rbf.recordings.libsvm import is_libsvm, read_libsvm
from edge_rbf.recordings.sheet import Sheet
from edge_rbf.recordings.text_frames import TextFrames, form_of

log = logging.getLogger(__name__)

# A bare "rate" must begin its line, or a baud rate or a flow rate would pass for it.
_RATE = re.compile(
    r"(?:^[#%\s\"]*(?:rate|fs)|sampl(?:e|ing)[ _]?(?:rate|freq(?:uency)?))"
    r"(?:[ _]?[(\[]?(k?)hz[)\]]?)?[\s:=,;\"]+(\d+(?:\.\d+|,\d{1,2}\b)?(?:e[-+]?\d+)?)(?!,?\d)\s*(k?)",
    re.IGNORECASE,
)


def read_text(content: Path | bytes, source: str, options: ColumnOptions) -> Sheet:
    """Read any of the forms that are text."""
    suffix = Path(source).suffix.lower()
    with open_text(content) as file:
        lines = first_lines(lines_of(file, source))
    rows = [line.text for line in lines if not COMMENT.match(line.text)]
    if is_libsvm(rows[-3:]):
        return read_libsvm(content, source)
    marked = sum(bool(form_of(row.encode())) for row in rows[-30:] if ":" in row)
    if (
        marked
        and (3 * marked > len(rows[-30:]) or len(lines) > 100)
        and (sheet := _read_log(content, source))
    ):
        return sheet

    # What a spreadsheet wrote must be right; what a terminal saved has banners and broken lines in it.
    may_be_log = suffix not in (".csv", ".tsv", ".xlsx")
    layout = None
    try:
        layout = find_layout(lines, source)
        sure_header = len(layout.header) > 1 and layout.separator != SPACES
        may_be_log &= suffix == ".log" or not (sure_header or any(map(COMMENT.match, layout.notes)))
        table = read_table(content, layout, source, options)
    except DataError:
        if may_be_log and (sheet := _read_log(content, source, layout)):
            return sheet
        if any("\0" in row for row in rows):
            raise DataError(f"{source} is not UTF-8 text.", "Save it as CSV in UTF-8.") from None
        raise
    if may_be_log and (_has_holes(table) or (suffix == ".log" and not layout.header)):
        table = _read_log(content, source, layout) or table
    _apply_notes(table, layout.notes)
    return table


def _has_holes(sheet: Sheet) -> bool:
    finite = np.isfinite(sheet.numbers)
    return bool((finite.any(axis=0) & ~finite.all(axis=0)).any())


def _read_log(content: Path | bytes, source: str, layout: Layout | None = None) -> Sheet | None:
    """A saved serial log, if that is what most of it is."""
    parser = TextFrames(settle=50)
    blocks, times = [], []
    with open_text(content) as file:
        for text in itertools.chain(iter(lambda: file.read(1 << 20), ""), [""]):
            if len(frames := parser.feed(text.encode()) if text else parser.finish()):
                blocks.append(frames)
                times.append(np.array(parser.times))
    count = sum(map(len, blocks))
    if not count or (
        parser.numbered and (count < 2 or count < parser.skipped / 10 or count < 2 * parser.lost)
    ):
        return None
    if parser.lost:
        log.warning(
            "%s was read as a serial log: %d lines skipped, and frames lost in %s, first at line %d.",
            source,
            parser.skipped,
            "1 place" if parser.lost == 1 else f"{parser.lost} places",
            parser.first_damaged,
        )
    elif parser.skipped:
        log.info("%s was read as a serial log: %d lines skipped.", source, parser.skipped)
    sheet = Sheet(source, f"serial log ({parser.form})", parser.channels, np.concatenate(blocks))
    sheet.numbered, sheet.arrivals = parser.numbered, np.concatenate(times)
    if (
        parser.numbered
        and layout
        and layout.separator != SPACES
        and 1 < len(set(layout.header)) == len(sheet.names)
    ):
        sheet.names, sheet.numbered = layout.header, False
    return sheet


def _apply_notes(sheet: Sheet, notes: list[str]) -> None:
    """Take what the lines above the rows say about the rate and the columns."""
    for note in notes:
        if (match := _RATE.search(note[:500])) and 0 < (rate := float(match[2].replace(",", "."))) < 1e9:
            sheet.rate = rate * (1000 if match[1] or match[3] else 1)
    if notes and "OpenBCI" in notes[0]:
        _open_bci(sheet, notes)
    elif len(notes) > 1 and "OpenSignals" in notes[0]:
        _open_signals(sheet, notes[1])


def _open_bci(sheet: Sheet, notes: list[str]) -> None:
    match = re.search(r"Number of channels = (\d{1,3})", "\n".join(notes))
    if not match or not 0 < (count := int(match[1])) < len(sheet.names):
        return
    sheet.form, sheet.signal = "OpenBCI GUI", range(1, count + 1)
    if sheet.numbered:  # Older versions write no header. These are the names that newer ones give.
        sheet.names = ["Sample Index", *(f"EXG Channel {i}" for i in range(count)), *sheet.names[count + 1 :]]
        sheet.numbered = False


def _open_signals(sheet: Sheet, note: str) -> None:
    names: list[str] = []
    signal: list[int] = []
    try:
        devices = sorted(json.loads(note.lstrip("# ")).values(), key=lambda device: device.get("position", 0))
        for number, device in enumerate(devices, start=1):
            names += [f"{name}.{number}" if len(devices) > 1 else str(name) for name in device["column"]]
            signal += range(len(names) - len(device["label"]), len(names))
        rate = float(devices[0]["sampling rate"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise DataError(
            f"{sheet.source}, line 2: the OpenSignals header is damaged.", "Export it again."
        ) from error
    if len(names) != len(sheet.names):
        raise DataError(
            f"{sheet.source}: the OpenSignals header names {len(names)} columns, but the rows have {len(sheet.names)}.",
            "Export it again.",
        )
    sheet.form, sheet.names, sheet.numbered = "OpenSignals", names, False
    sheet.signal, sheet.rate = signal, rate
