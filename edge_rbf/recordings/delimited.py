"""The rows of a text table, as columns. NumPy or pandas parses; this file checks what they let pass."""

import io
import itertools
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.recordings.layout import (
    COMMENT_START,
    MISSING,
    NUMBER,
    SPACES,
    Layout,
    filled,
    is_comment,
    lines_of,
    ragged,
    split,
)
from edge_rbf.recordings.recording import numbered_names
from edge_rbf.recordings.sheet import Column, Sheet, WantsText, as_texts, check_size, is_text, spread

#: Below this size NumPy is done before pandas has set itself up.
_SMALL_BYTES = 100_000
_LARGE_BYTES = 5_000_000
_COMMENT = re.compile(rb"\n%s.*" % COMMENT_START.encode())
_EMPTY_ROW = re.compile(rb'\n[ \t,;"]++\r?(?=\n|\Z)')
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_NUMBER_OR_NEARLY = re.compile(NUMBER.pattern + r"|[^\w\s]{0,2}\s?\d[\d.,'\s]*+(?:[^\W\d]{1,4}|%|°.)?")
_SUMMARY = re.compile(r"(totals?|sum|mean|average):?", re.IGNORECASE)
_PLAINLY_TEXT = re.compile(r"(?!true|false|inf|nan)[a-z]", re.IGNORECASE)
_FORMS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV"}


def read_table(data: bytes, layout: Layout, source: str, wants_text: WantsText, path: Path | None) -> Sheet:
    """The table in `data`, with NaN for each missing number and infinity for each unreadable one."""
    names = _names(layout)
    texts = {i for i, name in enumerate(names) if wants_text(i, name)}
    table = _Table(data, layout, source, texts, path)
    columns = table.small() or table.large()
    if 0 not in texts and is_text(columns[0]) and _SUMMARY.fullmatch(last := str(columns[0][-1])):
        line, _ = table.find_cell(len(columns[0]) - 1, 0)
        raise DataError(f"{source}, line {line}: a row of {last!r} is not a frame.", "Remove that line.")
    form = _FORMS.get(layout.separator, "text columns")
    return Sheet(source, form, names, columns, numbered=not layout.header, find_cell=table.find_cell)


def _names(layout: Layout) -> list[str]:
    names = list(numbered_names(layout.width))
    seen: Counter[str] = Counter()
    for i, name in enumerate(layout.header):
        # A first column with no name is the row index that pandas and R write.
        name = name or (names[i] if i else "row number")
        seen[name] += 1
        names[i] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return names


@dataclass
class _Table:
    data: bytes = field(repr=False)
    layout: Layout
    source: str
    texts: set[int]
    #: The file, if its lines are those of `data`.
    path: Path | None

    def small(self) -> list[Column] | None:
        """The columns of a small table with nothing odd in it."""
        layout = self.layout
        if len(self.data) > _SMALL_BYTES or len(layout.sample[0]) != layout.width:
            return None
        body = self.data[layout.first.offset :].decode(errors="replace")
        if "#" in body or "%" in body or '"' in body:
            return None
        kinds = [("", object if i in self.texts else float) for i in range(layout.width)]
        try:
            table = np.loadtxt(
                body.split("\n"),
                dtype=kinds if self.texts else float,
                delimiter=None if layout.separator == SPACES else layout.separator,
                comments=None,
                ndmin=1 if self.texts else 2,
            )
        except ValueError:
            return None
        if not self.texts:
            return list(table.T)
        columns = [table[name] for name in table.dtype.names or ()]
        return [as_texts(c, self.source) if i in self.texts else c for i, c in enumerate(columns)]

    def large(self) -> list[Column]:
        """The columns of any table."""
        layout, data = self.layout, self.data
        if len(data) > 1 << 28:
            check_size(self.source, data.count(b"\n"), layout.width)
        cells = len(layout.sample[0])
        for tidy in self._without_filler() if cells >= layout.width else ():
            body = self._body() if tidy is None else (io.BytesIO(tidy), 0)
            rows = memoryview(data)[layout.first.offset :] if tidy is None else memoryview(tidy)
            if (columns := self._parse(*body, checked=False)) and self._is_regular(columns, rows, cells):
                return columns
        # Going line by line is slow, but it finds the line at fault, or else clears what pandas tripped on.
        checked = "".join(f"{text}\n" for _, text, _ in self._rows()).encode()
        if columns := self._parse(io.BytesIO(checked), 0, checked=True):
            return columns
        raise DataError(f"{self.source} cannot be read as a table.", "Look for a quote that is not closed.")

    def _without_filler(self) -> Iterator[bytes | None]:
        """The rows without comments and empty rows, by ever slower means. None stands for them as they are."""
        data, offset = self.data, self.layout.first.offset
        if data.find(b"#", offset) < 0 and data.find(b"%", offset) < 0:
            tail = max(offset, len(data) - 4096)
            if not _EMPTY_ROW.search(data, tail):
                yield None
                return
            end = data.find(b"\n", len(data.rstrip(b' \t,;"\r\n')))
            yield data[offset:end] if end > 0 else None
        rows = _EMPTY_ROW.sub(b"", data[offset:])
        yield rows if 0 in self.texts else _COMMENT.sub(b"", rows)

    def find_cell(self, row: int, column: int) -> tuple[int, str]:
        number, _, cells = next(itertools.islice(self._rows(), row, None), (0, "", []))
        return number, cells[column] if column < len(cells) else ""

    def _rows(self) -> Iterator[tuple[int, str, list[str]]]:
        """The line number, text and cells of each row, without comments and repeats of the header."""
        layout = self.layout
        for number, _, text in lines_of(self.data, self.source, layout.first.offset, layout.first.number):
            cells = split(text, layout.separator)
            # In a column of text, "#1" is a label like any other.
            if is_comment(text) and not (0 in self.texts and len(cells) == layout.width):
                continue
            if cells[: layout.width] == layout.header:
                continue
            if "\r" in text:
                raise DataError(
                    f"{self.source}, line {number}: the file mixes line endings.", "Save it again."
                )
            if text.count('"') % 2 and any(
                cell.lstrip().startswith('"') for cell in text.split(layout.separator)
            ):
                raise DataError(
                    f"{self.source}, line {number}: a quote is not closed on this line.", "Close it."
                )
            if len(cells) < layout.width or filled(cells) > layout.width:
                basis = "the header has" if layout.header else "the other lines have"
                raise ragged(self.source, number, max(filled(cells), 1), layout.width, basis)
            yield number, text, cells

    def _is_regular(self, columns: list[Column], rows: memoryview, cells: int) -> bool:
        """Whether pandas's columns can be trusted: it pads short rows, and keeps empty ones and headers."""
        numbers = [column for column in columns if column.dtype.kind in "iuf"]
        whole = any(column.dtype.kind != "f" or np.isfinite(column).all() for column in numbers)
        if self.layout.separator == SPACES:
            last = columns[-1]
            return whole and bool((last != "").all() if last.dtype.kind in "OU" else not np.isnan(last).any())
        body = np.frombuffer(rows, np.uint8)
        mark, step = ord(self.layout.separator), 1 << 18
        separators = sum(np.count_nonzero(body[i : i + step] == mark) for i in range(0, len(body), step))
        return whole and separators == len(columns[0]) * (cells - 1)

    def _body(self) -> tuple[Path | io.BytesIO, int]:
        """What pandas should read the rows from, and how many lines to skip there."""
        first = self.layout.first
        # Newer versions share a large file among the cores, but only when given its path.
        if self.path and len(self.data) > _LARGE_BYTES:
            above = self.data[: first.offset].replace(b"\r\n", b"\n")
            if b'"' not in above and b"\r" not in above:  # Else pandas may count the lines differently.
                return self.path.absolute(), first.number - 1
        stream = io.BytesIO(self.data)
        stream.seek(first.offset)
        return stream, 0

    def _parse(self, body: Path | io.BytesIO, skip: int, checked: bool) -> list[Column] | None:
        """Parse rows. Those that were `checked` are wide enough, and hold nothing beyond the last column."""
        import pandas as pd

        layout = self.layout
        comma = _has_decimal_commas([cell for row in layout.sample for cell in row], layout.separator)
        # Skipping spaces slows pandas down, and only quotes and an empty last cell need it.
        spaced = f"{layout.separator} " in layout.first.text
        spaced = spaced and (not layout.sample[0][-1] or b'"' in self.data)
        # Naming a type slows it too. Read in one piece, a column that starts with a word stays text anyway.
        one_piece = len(self.data) <= _LARGE_BYTES and not checked
        coded = [i for i in self.texts if not (one_piece and _PLAINLY_TEXT.match(layout.sample[0][i]))]
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # _numbers() deals with mixed cells.
                table = pd.read_csv(
                    body,
                    sep=r"\s+" if layout.separator == SPACES else layout.separator,
                    header=None,
                    skiprows=skip or None,
                    usecols=range(layout.width) if checked else None,
                    dtype=dict.fromkeys(coded, object) or None,
                    decimal="," if comma and layout.separator != "," else ".",
                    na_filter=not self.texts,  # A label such as "NA" is not a missing value.
                    skipinitialspace=checked or spaced,
                    encoding_errors="replace",
                    compression=None,
                    low_memory=not one_piece,
                )
        except ValueError:
            return None
        if table.shape[1] > len(table) and all(kind == np.float64 for kind in set(table.dtypes)):
            columns = list(table.to_numpy().T)  # Taking thousands of columns one by one is slow.
        else:
            columns = [np.asarray(series.values) for _, series in table.items()]
        beyond = columns[layout.width :]
        if len(columns) < layout.width or not all((pd.isna(c) | (c == "")).all() for c in beyond):
            return None
        for i, column in enumerate(columns[: layout.width]):
            if i in self.texts:
                codes, distinct = pd.factorize(column)
                columns[i] = spread(distinct.tolist(), codes, self.source)
            elif column.dtype.kind not in "iuf":
                columns[i] = _numbers(column.astype(object, copy=False), layout.separator, comma)
        return columns[: layout.width]


def _has_decimal_commas(cells: list[str], separator: str) -> bool:
    """Whether commas in these numbers mark decimals. Where they could mark thousands, they do not."""
    if "," not in "".join(cells):
        return False
    numbers = [cell for cell in cells if ("," in cell or "." in cell) and NUMBER.fullmatch(cell)]
    commas = [cell for cell in numbers if cell.rfind(",") > cell.rfind(".")]
    points = [cell.replace(".", ",") for cell in numbers if cell.rfind(",") < cell.rfind(".")]
    if not commas or not all(map(_THOUSANDS.fullmatch, points)):
        return False
    return separator == ";" or not all(map(_THOUSANDS.fullmatch, commas))


def _numbers(column: Column, separator: str, comma: bool) -> Column:
    """A column that pandas did not take for numbers: as numbers if it was meant to be, else as text."""
    import pandas as pd

    ends = [str(cell).strip().lower() for cell in (*column[:10], *column[-10:])]
    ends = [cell for cell in ends if cell not in MISSING]
    if not ends:  # Nearly empty, as a column of notes is.
        ends = [text for cell in pd.unique(column)[:20] if (text := str(cell).strip().lower()) not in MISSING]
    flags = bool(ends) and set(ends) <= {"true", "false"}
    if not flags and 2 * sum(bool(_NUMBER_OR_NEARLY.fullmatch(cell)) for cell in ends) < len(ends):
        return column
    cells = pd.Series([str(cell).strip().replace("\N{MINUS SIGN}", "-") for cell in column], dtype=object)
    if flags:
        cells = cells.str.lower().map(lambda cell: {"true": "1", "false": "0"}.get(cell, cell))
    marked = cells[cells.str.contains("[,.]")].iloc[:1000].tolist()
    if comma or _has_decimal_commas(marked, separator):
        written = np.array([isinstance(cell, str) for cell in column])  # The rest are parsed already.
        turned = cells.str.replace(r"[.\s'](?=\d{3}[\d.\s']*,)", "", regex=True).str.replace(".", "?")
        cells = cells.where(~written, turned.str.replace(",", "."))
    else:
        cells = cells.str.replace(r"[,\s'](?=\d{3}(?:[,\s']\d{3})*\.)", "", regex=True)
    numbers = np.array(pd.to_numeric(cells, errors="coerce"), dtype=np.float64)
    # Not NaN, or a column of such cells would pass for an empty one.
    numbers[np.isnan(numbers) & ~np.asarray(cells.str.lower().isin(MISSING))] = np.inf
    return numbers
