"""Which kind of text a file holds: a table, an instrument's export, a serial log or libsvm rows."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.recordings.binary import refuse_if_binary
from edge_rbf.recordings.cells import COMMENT, SPACES, filled, lines_of, open_text, split
from edge_rbf.recordings.columns import ColumnOptions
from edge_rbf.recordings.delimited import read_table
from edge_rbf.recordings.layout import find_layout, find_separator, first_lines, ragged
from edge_rbf.recordings.libsvm import is_libsvm, read_libsvm
from edge_rbf.recordings.serial_logs import is_log, read_log
from edge_rbf.recordings.sheet import MAX_FILE_BYTES, MAX_PACKED_VALUES, NoFramesError, Sheet, check_size

_LOOKED_AT = 30


def read_text(content: Path | bytes, source: str, options: ColumnOptions) -> Sheet:
    """Read any of the forms that are text. Bytes are a workbook's sheet."""
    suffix = content.suffix.lower() if isinstance(content, Path) else ".csv"
    try:
        if options.transpose:
            sheet = _read(_transposed(content, source), f"{source} (transposed)", ".csv", options)
            sheet.source, sheet.find_cell = source, None
        else:
            sheet = _read(content, source, suffix, options)
    except DataError:
        refuse_if_binary(content, source)
        raise
    if len(sheet) < _LOOKED_AT:  # Any bytes may hold a line or two that passes for numbers.
        refuse_if_binary(content, source)
    return sheet


def _read(content: Path | bytes, source: str, suffix: str, options: ColumnOptions) -> Sheet:
    with open_text(content) as file:
        lines = first_lines(lines_of(file, source))
    opening = [line.text for line in lines]
    rows = [text for text in opening if not COMMENT.match(text)]
    if is_libsvm(rows[-3:]):
        return read_libsvm(content, source)
    layout, fault = None, None
    try:
        layout = find_layout(lines, source)
        rows = [line.text for line in lines if line.number >= layout.first and not COMMENT.match(line.text)]
    except DataError as error:
        fault = error
    # What a spreadsheet wrote must be right; what a terminal saved has banners and broken lines in it.
    may_be_log = suffix not in (".csv", ".tsv")
    if not options.label and is_log(rows[-_LOOKED_AT:], layout, from_spreadsheet=not may_be_log):
        if sheet := read_log(content, source, opening):
            return sheet
        raise NoFramesError(
            f"{source} has no lines that agree on their values. One of them is {rows[-1][:80]!r}."
        )
    try:
        if layout is None:
            raise fault or NoFramesError(f"{source} holds no rows of numbers.")
        sure_header = len(layout.header) > 1 and layout.separator != SPACES
        may_be_log &= suffix == ".log" or not (sure_header or any(map(COMMENT.match, layout.notes)))
        may_be_log &= not options.label
        table = read_table(content, layout, source, options)
    except DataError as error:
        if may_be_log and (sheet := read_log(content, source, opening)):
            return sheet
        if isinstance(error, NoFramesError) and rows:
            raise NoFramesError(
                f"{source} holds no rows of numbers. One of its lines is {rows[-1][:80]!r}."
            ) from None
        raise
    if may_be_log and (_has_holes(table) or (suffix == ".log" and not layout.header and not table.texts)):
        table = read_log(content, source, opening) or table
    if layout.notes and "OpenBCI" in layout.notes[0]:
        _open_bci(table, layout.notes)
    elif len(layout.notes) > 1 and "OpenSignals" in layout.notes[0]:
        _open_signals(table, layout.notes[1])
    return table


def _has_holes(sheet: Sheet) -> bool:
    finite = np.isfinite(sheet.numbers)
    return bool((finite.any(axis=0) & ~finite.all(axis=0)).any())


def _transposed(content: Path | bytes, source: str) -> bytes:
    """A table with its rows as columns. Comments and titles stay above it."""
    with open_text(content) as file:
        lines = list(lines_of(file, source, longest=MAX_FILE_BYTES))
    body = [line for line in lines if not COMMENT.match(line.text)]
    separator = find_separator([line.text[:4000] for line in body[-3:]])
    check_size(source, sum(line.text.count(separator) for line in body), 1, MAX_PACKED_VALUES)
    rows = {line.number: split(line.text, separator) for line in body}
    length = max(map(filled, rows.values()), default=0)
    first = next((number for number, row in rows.items() if 2 * filled(row) > length), 0)
    for number, row in rows.items():
        if number >= first and len(row) < length:
            raise ragged(source, number, len(row), length, header=False)
    text = io.StringIO()
    text.writelines(f"# {line.text}\n" for line in lines if line.number < first)
    columns = (row[:length] for number, row in rows.items() if number >= first)
    csv.writer(text, delimiter=";" if separator == ";" else "\t").writerows(zip(*columns, strict=True))
    return text.getvalue().encode()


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
