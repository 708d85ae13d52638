"""The rows of a text table. pandas parses them, a block at a time; `_Table.rows` knows the line of each."""

import csv
import io
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError
from edge_rbf.recordings import cells as text_cells
from edge_rbf.recordings.cells import COMMENT, MISSING, NUMBER, SPACES, filled, lines_of, open_text, split
from edge_rbf.recordings.columns import ColumnOptions
from edge_rbf.recordings.layout import Layout, ragged
from edge_rbf.recordings.recording import numbered_names
from edge_rbf.recordings.sheet import MAX_LINE_BYTES, SAMPLE_ROWS, Sheet, as_texts, check_size

#: pandas is quickest on blocks that fit the cache, as long as each column has enough in it.
_BLOCK, _BLOCK_A_COLUMN = 1 << 20, 1 << 13
_NUMBER_OR_NEARLY = re.compile(
    NUMBER.pattern + r"|[^\w\s]{0,2}\s?\d[\d.,'\s]*+(?:[^\W\d]{1,4}|%|°.)?|(?i:true|false)"
)
_SUMMARY = re.compile(r"(totals?|sum|mean|average):?", re.IGNORECASE)
_FORMS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV"}


def read_table(content: Path | bytes, layout: Layout, source: str, options: ColumnOptions) -> Sheet:
    names = list(numbered_names(layout.width))
    seen: Counter[str] = Counter()
    for i, name in enumerate(layout.header):
        # A first column with no name is the row index that pandas and R write.
        name = name or (names[i] if i else "row number")
        seen[name] += 1
        names[i] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    table = _Table(content, layout, source, [i for i, name in enumerate(names) if options.is_text(i, name)])
    numbers, texts = table.read()
    if 0 in texts and 0 not in table.labels and _SUMMARY.fullmatch(last := table.last_cell):
        line, _ = table.find_cell(len(numbers) - 1, 0)
        raise DataError(f"{source}, line {line}: a row of {last!r} is not a frame.", "Remove that line.")
    form = _FORMS.get(layout.separator, "text columns")
    return Sheet(source, form, names, numbers, not layout.header, texts, find_cell=table.find_cell)


@dataclass
class _Table:
    content: Path | bytes
    layout: Layout
    source: str
    #: The columns whose text is kept, whatever it looks like.
    labels: list[int]
    last_cell: str = ""

    def read(self) -> tuple[Floats, dict[int, Texts]]:
        import pandas as pd

        layout, count = self.layout, 0
        texts: dict[int, list[Texts]] = defaultdict(list)
        with open_text(self.content) as file:
            most = sum(block.count("\n") for block in iter(lambda: file.read(_BLOCK), "")) + 1
            check_size(self.source, most - layout.first, layout.width)
            numbers = np.empty((most, layout.width))
            for number, block in self._blocks(file):
                columns = self._parse(block, number)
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
                        rows[:, i] = np.inf
                        continue
                    values = [text_cells.to_number(str(cell).strip(), layout.decimal) for cell in distinct]
                    rows[:, i] = np.take(values, codes)
                count += len(rows)
                self.last_cell = str(columns[0][-1]).strip() if len(rows) else self.last_cell
        return numbers[:count], {i: np.concatenate(parts) for i, parts in texts.items()}

    def _blocks(self, file: TextIO) -> Iterator[tuple[int, str]]:
        """The text from the first row on, in whole lines, and the number of each block's first line."""
        file.seek(0)
        number = self.layout.first
        for _ in range(number - 1):
            file.readline()
        while block := file.read(max(_BLOCK, _BLOCK_A_COLUMN * self.layout.width)):
            block += file.readline(MAX_LINE_BYTES + 1)
            yield number, block
            number += block.count("\n")

    def _parse(self, block: str, number: int) -> list[Any]:
        """A block's columns. pandas pads short rows and keeps comments, so any doubt sends it through `rows`."""
        layout = self.layout
        spaced = '"' in block and f'{layout.separator} "' in block
        if not (spaced or "#" in block or "%" in block or "\0" in block):
            columns = self._columns(block, layout.separator)
            if len(columns) >= layout.width and self._is_regular(columns, block):
                return columns[: layout.width]
        tidy = io.StringIO()
        csv.writer(tidy, delimiter="\t").writerows(cells for _, cells in self.rows(block, number))
        return self._columns(tidy.getvalue(), "\t") or [np.empty(0)] * layout.width

    def _columns(self, text: str, separator: str) -> list[Any]:
        import pandas as pd

        try:
            table = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if separator == SPACES else separator,
                header=None,
                dtype=dict.fromkeys(self.labels, object) or None,
                decimal=self.layout.decimal,
                na_filter=False,  # A label such as "NA" is not a missing value.
                low_memory=False,
            )
        except ValueError:
            return []
        if not self.labels and all(kind.kind in "if" for kind in set(table.dtypes)):
            return list(table.to_numpy().T)  # Much quicker than taking the columns one by one.
        return [np.asarray(series.values) for _, series in table.items()]

    def _is_regular(self, columns: list[Any], block: str) -> bool:
        rows, separator, last = len(columns[0]), self.layout.separator, columns[-1]
        if all(column.dtype == object for column in columns):  # An empty row or a header is among them.
            return False
        if any((column != "").any() for column in columns[self.layout.width :]):
            return False
        if '"' in block and rows != block.count("\n") + (block[-1] != "\n"):
            return False
        full = last.dtype != object or all(last)
        return bool(full or (separator != SPACES and block.count(separator) == rows * (len(columns) - 1)))

    def rows(self, block: str, first: int) -> Iterator[tuple[int, list[str]]]:
        """The line number and the cells of each row, without comments and repeats of the header."""
        layout, source = self.layout, self.source
        for number, text in lines_of(io.StringIO(block), source, first):
            cells = split(text, layout.separator)
            # In a column of labels, "#1" is a label like any other.
            comment = COMMENT.match(text) and not (0 in self.labels and len(cells) == layout.width)
            if comment or cells[: layout.width] == layout.header:
                continue
            if "\0" in text:
                raise DataError(
                    f"{source}, line {number}: this is not UTF-8 text.", "Save the file as UTF-8."
                )
            if text.count('"') % 2 and any(c.lstrip().startswith('"') for c in text.split(layout.separator)):
                raise DataError(f"{source}, line {number}: a quote is not closed on this line.", "Close it.")
            if len(cells) < layout.width or filled(cells) > layout.width:
                raise ragged(source, number, max(filled(cells), 1), layout.width, bool(layout.header))
            yield number, cells[: layout.width]

    def find_cell(self, row: int, column: int) -> tuple[int, str]:
        with open_text(self.content) as file:
            rows = (row for number, block in self._blocks(file) for row in self.rows(block, number))
            number, cells = next(itertools.islice(rows, row, None), (0, [""] * self.layout.width))
        return number, cells[column]


def _is_text(column: Any, distinct: Any) -> bool:
    """Whether a column that pandas did not take for numbers was not meant to be numbers either."""
    for sample in ((*column[:10], *column[-10:]), distinct[:20]):  # A column of notes is nearly empty.
        if cells := [text for cell in sample if (text := str(cell).strip()).lower() not in MISSING]:
            return 2 * sum(bool(_NUMBER_OR_NEARLY.fullmatch(cell)) for cell in cells) < len(cells)
    return False
