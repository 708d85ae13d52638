"""Excel workbooks. Each sheet is turned into CSV, line for row, so that it is read by the rules for text."""

import csv
import io
import logging
import warnings
import zipfile
from pathlib import Path
from typing import Any

from edge_rbf.errors import DataError
from edge_rbf.recordings.binary import read_as
from edge_rbf.recordings.cells import AMBIGUOUS
from edge_rbf.recordings.columns import ColumnOptions, listing
from edge_rbf.recordings.sheet import MAX_FILE_BYTES, MAX_PACKED_VALUES, NoFramesError, Sheet, check_size
from edge_rbf.recordings.text_files import read_text

log = logging.getLogger(__name__)

_EXCEL_ROWS = 1 << 20
_MOST_BYTES = MAX_FILE_BYTES // 4


def read_xlsx(source: str, options: ColumnOptions) -> list[Sheet]:
    """The sheets that have the same columns as the longest. The others are notes, summaries or settings."""
    texts = _as_csv(source)
    sheets: dict[str, Sheet] = {}
    errors: dict[str, DataError] = {}
    for title, text in texts.items():
        try:
            sheets[title] = read_text(text, f"{source}[{title}]" if len(texts) > 1 else source, options)
        except NoFramesError:
            continue
        except DataError as error:
            errors[title] = error
    longest = max(sheets.values(), key=len, default=None)
    for title, fault in errors.items():
        # A sheet that may be a recording is never passed over for a fault in it.
        if (
            not longest
            or longest.numbered
            or all(name.encode() in texts[title] for name in longest.names[1:])
        ):
            raise fault
    if not longest:
        raise NoFramesError(f"{source} holds no rows of numbers.")
    alike = {title: sheet for title, sheet in sheets.items() if _are_alike(sheet, longest)}
    if passed := [title for title in (*sheets, *errors) if title not in alike]:
        log.warning("Not read in %s, for having other columns: the sheet %s.", source, listing(passed))
    for title, sheet in alike.items():
        sheet.form, sheet.title = "Excel workbook", title
        sheet.source = sheet.source if len(alike) > 1 else source
    return list(alike.values())


def _are_alike(sheet: Sheet, other: Sheet) -> bool:
    if sheet.numbered or other.numbered:
        return sheet.numbered == other.numbered and len(sheet.names) == len(other.names)
    # Either may have a column of notes.
    numeric = (
        {s.names[i].casefold() for i in range(len(s.names)) if i not in s.texts} for s in (sheet, other)
    )
    own, usual = numeric
    return usual <= own or 2 * len(own & usual) > len(own | usual)


def _as_csv(source: str) -> dict[str, bytes]:
    import openpyxl  # type: ignore[import-untyped, unused-ignore]

    data, cells = Path(source).read_bytes(), 0
    texts: dict[str, bytes] = {}
    with read_as(source, ".xlsx"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and other things that are not read.
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked > min(_MOST_BYTES, max(1 << 24, 100 * len(data))):
            raise DataError(f"{source} unpacks to {unpacked:,} bytes, which is too much.", "Save it as CSV.")
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # The size that a sheet claims is often wrong.
            lines, width, size = [], 0, sum(map(len, texts.values()))
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="")
            for row in sheet.iter_rows(values_only=True):
                width = max(width, len(row))
                lines.append((writer.writerow(map(_cell, row)), len(row)))
                check_size(source, len(lines), width, MAX_PACKED_VALUES - cells)
                if len(lines) > _EXCEL_ROWS or size + text.tell() > _MOST_BYTES:
                    raise DataError(f"{source} is larger than a sheet can be.", "Save it as CSV.")
            cells += len(lines) * width
            text.seek(0)
            padded = (f"{text.read(length)}{',' * (width - max(count, 1))}\n" for length, count in lines)
            if lines:
                texts[sheet.title] = "".join(padded).encode()
    return texts


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return " ".join(value.splitlines())
    # Typed as text, 1.065 may be a thousand. A true number leaves no doubt, and so must its text.
    return f"{value}0" if isinstance(value, float) and AMBIGUOUS.fullmatch(repr(value)) else value
