"""What every form of file is read into, before any column has been chosen. Also the limits."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError

MAX_FILE_BYTES = 1 << 30
MAX_LINE_BYTES = 1 << 20
MAX_COLUMNS = 16_400  # a model's 16,384, and room for labels, clocks and groups
MAX_VALUES = 1 << 28
#: For forms in which a few bytes can stand for a huge table: libsvm and .xlsx; and for transposing text.
MAX_PACKED_VALUES = 1 << 25
MAX_LABEL_LENGTH = 256
#: Enough rows to judge a column by. Looking at more would only slow the reading of large files.
SAMPLE_ROWS = 10_000


class NoFramesError(DataError):
    """A file that holds no recording. In a folder it is passed over."""


@dataclass
class Sheet:
    """The columns of one file."""

    source: str
    form: str
    names: Sequence[str]
    #: `[row, column]`, with NaN for an empty cell and infinity for one that is no number.
    numbers: Floats
    #: The file has no names for its columns, so `names` is ch1, ch2, ...
    numbered: bool = False
    #: Columns as they were written: all of a label or a group, and the first rows of any other text.
    texts: dict[int, Texts] = field(default_factory=dict)
    #: The seconds in each column that holds times of day.
    times: dict[int, Floats] = field(default_factory=dict)
    #: The rate that the file states.
    rate: float | None = None
    #: The rate of each column, where the file states them one by one.
    rates: Mapping[int, float] = field(default_factory=dict)
    #: Which columns are signal, for a form that says so.
    signal: Sequence[int] | None = None
    #: Columns that stand beside the numbered ones, as libsvm's labels do.
    extras: dict[str, Texts] = field(default_factory=dict)
    #: The time of each frame and its name, where that is no column, as with a log's time stamps.
    clock: tuple[Floats, str] | None = None
    #: The rows that the file itself says follow lost ones.
    gaps: Sequence[int] = ()
    #: Its name in a workbook.
    title: str = ""
    #: Names among the options that were taken to choose a file's variables, and so name no column.
    parts: Sequence[str] = ()
    #: What the file says of the whole recording.
    fields: Mapping[str, str] = field(default_factory=dict)
    #: The labels are a tool's defaults, which say less than a path may.
    default_labels: bool = False
    #: Warnings to give if the file is read this way.
    remarks: Sequence[str] = ()
    #: For a row and a column: the line in the file, and the cell as it was written.
    find_cell: Callable[[int, int], tuple[int, str]] | None = None

    def __post_init__(self) -> None:
        if not self.numbers.size:
            raise NoFramesError(f"{self.source} holds no rows of numbers.")

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def _places(self) -> dict[str, int]:
        exact = {name: i for i, name in enumerate(self.names)}
        return {name.casefold(): i for name, i in exact.items()} | exact

    @cached_property
    def has_empty_cells(self) -> bool:
        return bool(np.isnan(self.numbers.min()))

    def find(self, name: str) -> int | None:
        """The column of this name, in any letter case, or else of this number."""
        number = int(name) - 1 if name.isdecimal() and 0 < float(name) <= len(self.names) else None
        return self._places.get(name, self._places.get(name.strip().casefold(), number))

    def text(self, index: int) -> Texts:
        """A column of labels or groups."""
        return self.texts[index] if index in self.texts else numbers_as_texts(self.numbers[:, index])


def check_size(source: str, rows: int, columns: int, most: int = MAX_VALUES) -> None:
    """Refuse a table beyond the limits, before any memory is spent on it."""
    if columns > MAX_COLUMNS:
        raise DataError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Each row must be one frame or sample, and each column one channel. If not, give --transpose.",
        )
    if rows * columns > most:
        raise DataError(
            f"{source} has {rows:,} rows of {columns:,} values, and the limit is {most:,} values.",
            "Split the file.",
        )


def as_texts(cells: Sequence[str], source: str) -> Texts:
    """Labels or groups as an array. Every cell takes the room of the longest, so that length is limited."""
    stripped = [cell.strip().replace("\N{NO-BREAK SPACE}", " ") for cell in cells]
    for text in stripped:
        if len(text) > MAX_LABEL_LENGTH:
            raise DataError(
                f"{source}: the label or group {text[:30]!r}... is longer than {MAX_LABEL_LENGTH} characters.",
                "Look for a quote that is not closed.",
            )
        if "\N{REPLACEMENT CHARACTER}" in text:
            raise DataError(f"{source}: the label or group {text!r} is not UTF-8.", "Save the file as UTF-8.")
    return np.array(stripped, dtype=np.str_)


def numbers_as_texts(numbers: Floats) -> Texts:
    values, codes = np.unique(numbers, return_inverse=True)
    return np.array(["" if value != value else repr(value).removesuffix(".0") for value in values.tolist()])[
        codes
    ]
