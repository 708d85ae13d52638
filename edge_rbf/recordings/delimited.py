"""The rows of a text table. pandas parses them, a block at a time; `_Table.rows` knows the line of each."""

import csv
import io
import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError
from edge_rbf.recordings import cells as text_cells
from edge_rbf.recordings.cells import (
    COMMENT,
    MISSING,
    NUMBER,
    SPACES,
    Line,
    filled,
    is_word,
    open_text,
    split,
)
from edge_rbf.recordings.clocks import TIME_OF_DAY, times_of_day
from edge_rbf.recordings.columns import ColumnOptions
from edge_rbf.recordings.footers import ends_in_totals, without_footer
from edge_rbf.recordings.layout import Layout, ragged
from edge_rbf.recordings.recording import numbered_names, unique_names
from edge_rbf.recordings.sheet import MAX_LINE_BYTES, SAMPLE_ROWS, Sheet, as_texts, check_size
from edge_rbf.recordings.writer import GAP_LINE

#: pandas is quickest on blocks that fit the cache, as long as each column has enough in it.
_BLOCK, _BLOCK_A_COLUMN = 1 << 20, 1 << 13
#: The last block is at least this long, so that it holds all of a footer.
_LAST_BLOCK = 1 << 12
_NUMBER_OR_NEARLY = re.compile(
    NUMBER.pattern + r"|[^\w\s]{0,2}\s?\d[\d.,'\s]*+(?:[^\W\d]{1,4}|[-%)]|°.)?|(?i:true|false)"
)
_FEW_ROWS = 32
_FORMS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV"}


def read_table(content: Path | bytes, layout: Layout, source: str, options: ColumnOptions) -> Sheet:
    names = list(numbered_names(layout.width))
    for i, name in enumerate(layout.header):
        # A first column with no name is the row index that pandas and R write.
        names[i] = name.replace("\N{NO-BREAK SPACE}", " ") or (names[i] if i else "row number")
    names = unique_names(names)
    labels = [i for i, name in enumerate(names) if options.is_text(i, name)]
    table = _Table(content, layout, source, labels, options)
    numbers, texts, times = table.read()
    rows = range(len(numbers))
    if len(numbers) and ends_in_totals(numbers):
        rows = rows[:-1]
        table.passed["totals"] = "the last row, which holds the totals of the others"
    # Some exports begin with a row that has the length of each channel.
    lengths = list(filter(math.isfinite, numbers[0].tolist())) if len(rows) > _FEW_ROWS else []
    if layout.header and len(lengths) > 1 and set(lengths) == {len(rows) - 1}:
        rows = rows[1:]
    part, form = slice(rows.start, rows.stop), _FORMS.get(layout.separator, "text columns")
    sheet = Sheet(source, form, names, numbers[part], not layout.header, rate=layout.rate, rates=layout.rates)
    sheet.texts = {i: column[part] for i, column in texts.items()}
    sheet.times = {i: column[part] for i, column in times.items()}
    sheet.gaps = table.gaps
    sheet.find_cell = lambda row, column: table.find_cell(rows[row], column)
    _refuse_thousands_points(sheet)
    sheet.remarks = [f"Not read in {source}: {what}." for what in table.passed.values()]
    return sheet


def _refuse_thousands_points(sheet: Sheet) -> None:
    """Where 950, 987 and 1.023 follow one another, and so only the small numbers have decimals."""
    sizes = np.abs(sheet.numbers[:500])
    whole = sizes == np.floor(sizes)
    for i in np.flatnonzero(((whole & (sizes >= 100)).sum(axis=0) > 2) & ~whole.all(axis=0)).tolist():
        others, large = sizes[~whole[:, i], i], sizes[whole[:, i] & (sizes[:, i] >= 100), i]
        if (
            sheet.find_cell
            and others.max() < 100
            and large.max() < 1000 <= 1000 * others.min() < 2 * large.max()
            and len(set(large)) > 2
        ):
            line, cell = sheet.find_cell(int(whole[:, i].argmin()), i)
            # Numbers that were rounded to a few digits have fewer decimals as they grow.
            _, largest = sheet.find_cell(int((sizes[:, i] == others.max()).argmax()), i)
            if text_cells.AMBIGUOUS.fullmatch(cell) and text_cells.AMBIGUOUS.fullmatch(largest):
                raise DataError(
                    f"{sheet.source}, line {line}: column {sheet.names[i]} holds {cell!r} among whole hundreds, "
                    "so its mark may stand for thousands.",
                    "Save the numbers without separators for thousands.",
                )


@dataclass
class _Table:
    content: Path | bytes
    layout: Layout
    source: str
    #: The columns whose text is kept, whatever it looks like.
    labels: list[int]
    options: ColumnOptions
    #: The first of each kind of thing that was not read, in words.
    passed: dict[str, str] = field(default_factory=dict)
    gaps: list[int] = field(default_factory=list)

    def read(self) -> tuple[Floats, dict[int, Texts], dict[int, Floats]]:
        import pandas as pd

        layout, count = self.layout, 0
        texts: dict[int, list[Texts]] = defaultdict(list)
        times: dict[int, list[Floats]] = defaultdict(list)
        with open_text(self.content) as file:
            most = sum(map(_line_ends, iter(lambda: file.read(_BLOCK), ""))) + 1
            check_size(self.source, most - layout.first, layout.width)
            numbers = np.empty((most, layout.width))
            for number, block in self._blocks(file):
                columns = self._parse(block, number, count)
                rows = numbers[count : count + len(columns[0])]
                for i, column in enumerate(columns):
                    if column.dtype != object:
                        rows[:, i] = column
                        continue
                    codes, distinct = pd.factorize(column)
                    if i in self.labels:
                        texts[i].append(as_texts(distinct, self.source)[codes])
                    elif i in texts or (_is_text(column, distinct) and np.isnan(numbers[:count, i]).all()):
                        texts[i].append(column[: 1 if count > SAMPLE_ROWS else SAMPLE_ROWS].astype("U40"))
                        if i in times or (not count and TIME_OF_DAY.search(str(column[0]))):
                            times[i].append(times_of_day(distinct, 1 if count < SAMPLE_ROWS else 32)[codes])
                        rows[:, i] = np.inf
                        continue
                    values = text_cells.to_numbers([str(cell).strip() for cell in distinct], layout.decimal)
                    rows[:, i] = np.take(values, codes)
                count += len(rows)
                if "table" in self.passed:
                    break
        return (
            numbers[:count],
            {i: np.concatenate(parts) for i, parts in texts.items()},
            {i: np.concatenate(parts) for i, parts in times.items()},
        )

    def _blocks(self, file: TextIO) -> Iterator[tuple[int, str]]:
        """The text from the first row to the last, in whole rows, and the number of each block's first line."""
        file.seek(0)
        number, ahead = self.layout.first, ""
        for _ in range(number - 1):
            file.readline()
        while True:
            block = ahead + file.read(max(_BLOCK, _BLOCK_A_COLUMN * self.layout.width))
            block += file.readline(MAX_LINE_BYTES + 1)
            if '"' in block and block.count('"') % 2:
                for line in itertools.islice(iter(file.readline, ""), text_cells.MOST_LINES_A_CELL):
                    block += line
                    if line.count('"') % 2:
                        break
            if len(ahead := file.read(_LAST_BLOCK)) < _LAST_BLOCK:
                break
            yield number, block
            number += _line_ends(block)
        block, footer = without_footer(block + ahead, self.layout, self.labels)
        if footer:
            self.passed["footer"] = f"{footer[0][:60]!r} at its end, which is no whole frame"
        yield number, block

    def _parse(self, block: str, number: int, count: int) -> list[Any]:
        """A block's columns. pandas pads short rows and keeps comments, so any doubt sends it through `rows`."""
        layout, columns = self.layout, []
        spaced = '"' in block and f'{layout.separator} "' in block
        if not (spaced or "#" in block or "%" in block or "\0" in block):
            columns = self._columns(block, layout.separator)
        if not (len(columns) >= layout.cells and self._is_regular(columns, block)):
            tidy = io.StringIO()
            rows = self.rows(block, number, count)
            csv.writer(tidy, delimiter="\t").writerows(cells for _, cells in rows)
            columns = self._columns(tidy.getvalue(), "\t") or [np.empty(0)]
        empty = [np.full(len(columns[0]), "", dtype=object) for _ in range(len(columns), layout.width)]
        return columns[: layout.width] + empty

    def _columns(self, text: str, separator: str) -> list[Any]:
        import pandas as pd

        try:
            with pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if separator == SPACES else separator,
                header=None,
                dtype=dict.fromkeys(self.labels, object) or None,
                decimal=self.layout.decimal,
                na_filter=False,  # A label such as "NA" is not a missing value.
                low_memory=False,
                iterator=True,
            ) as reader:
                # The parser's own columns. For a small file, making a DataFrame would take most of the time.
                return [np.asarray(column) for column in reader._engine.read()[2].values()]
        except ValueError:
            return []

    def _is_regular(self, columns: list[Any], block: str) -> bool:
        rows, separator, last = len(columns[0]), self.layout.separator, columns[-1]
        if all(column.dtype == object for column in columns):  # An empty row or a header is among them.
            return False
        if any(column.dtype != object or any(column) for column in columns[self.layout.width :]):
            return False
        if '"' in block and rows != block.count("\n") + (block[-1] != "\n"):
            return False
        full = last.dtype != object or all(last)
        return full or (separator != SPACES and block.count(separator) == rows * (len(columns) - 1))

    def rows(self, block: str, first: int, count: int = 0) -> Iterator[tuple[int, list[str]]]:
        """The line number and the cells of each row, without comments and repeats of the header."""
        layout, source, width = self.layout, self.source, self.layout.width
        lines = list(text_cells.lines_of(io.StringIO(block), source, first))
        for place, (number, text) in enumerate(lines):
            cells = split(text, layout.separator)
            if text.startswith(GAP_LINE):
                self.gaps.append(count)
            # In a column of labels, "#1" is a label like any other.
            comment = COMMENT.match(text) and not (0 in self.labels and len(cells) == width)
            if comment or cells[:width] == layout.header or text in layout.notes or cells[0] in layout.keys:
                continue
            if (
                place
                and number > lines[place - 1].number + 1
                and self._begins_a_table(lines[place : place + 6])
            ):
                self.passed["table"] = f"a second table, from line {number}. Save it as a file of its own"
                return
            if "\0" in text:
                raise DataError(
                    f"{source}, line {number}: this is not UTF-8 text.", "Save the file as UTF-8."
                )
            if '"' in text and text_cells.leaves_quote_open(text):
                raise DataError(f"{source}, line {number}: a quote is not closed.", "Close it.")
            if len(cells) < layout.cells or len(cells) > width < filled(cells):
                self._check_length(number, cells)
            count += 1
            yield number, cells[:width] + [""] * (width - len(cells))

    def _begins_a_table(self, lines: list[Line]) -> bool:
        """Whether these lines, after an empty one, lead to the names of other columns."""
        rows = [split(line.text, self.layout.separator) for line in lines]
        if any(map(NUMBER.fullmatch, rows[0])) or not self.layout.header or self.layout.separator == SPACES:
            return False
        names = [
            row for row in rows[:-1] if sum(map(is_word, row)) > 1 and not any(map(NUMBER.fullmatch, row))
        ]
        return any(len(set(row)) > 2 for row in names) and self.layout.header not in (
            row[: self.layout.width] for row in names
        )

    def _check_length(self, number: int, cells: list[str]) -> None:
        """Cells beside the table are passed over. A row that may be shifted is refused, unless columns were picked."""
        layout, options, count = self.layout, self.options, filled(cells)
        picked = bool(options.channels or options.ignore)
        if len(cells) < layout.cells:
            harmless = picked and all(i < len(cells) for i in self.labels)
        else:
            note = layout.width - 1 in layout.numeric and not any(
                map(NUMBER.fullmatch, cells[layout.width :])
            )
            two_rows = count in (2 * layout.width - 1, 2 * layout.width) and not note
            harmless = note or count <= layout.margin or ((picked or bool(options.known)) and not two_rows)
            if not options.channels:
                self.passed.setdefault("margin", f"cells beyond the last column, first on line {number}")
        if not harmless:
            raise ragged(self.source, number, max(count, 1), layout.width, bool(layout.header))

    def find_cell(self, row: int, column: int) -> tuple[int, str]:
        with open_text(self.content) as file:
            rows = (row for number, block in self._blocks(file) for row in self.rows(block, number))
            number, cells = next(itertools.islice(rows, row, None), (0, [""] * self.layout.width))
        return number, cells[column]


def _line_ends(block: str) -> int:
    """Several times quicker than `str.count`."""
    return int(np.count_nonzero(np.frombuffer(block.encode(), np.uint8) == ord("\n")))


def _is_text(column: Any, distinct: Any) -> bool:
    """Whether a column that pandas did not take for numbers was not meant to be numbers either."""
    for sample in ((*column[:10], *column[-10:]), distinct[:20]):  # A column of notes is nearly empty.
        if cells := [text for cell in sample if (text := str(cell).strip()).lower() not in MISSING]:
            return 2 * sum(bool(_NUMBER_OR_NEARLY.fullmatch(cell)) for cell in cells) < len(cells)
    return False
