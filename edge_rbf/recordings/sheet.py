"""What every form of file is read into, before any column has been chosen. Also the limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError

MAX_FILE_BYTES = 1 << 30
MAX_LINE_BYTES = 1 << 20
MAX_COLUMNS = 16_400  # a model's 16,384, and room for labels, clocks and groups
MAX_VALUES = 1 << 28
#: For forms in which a few bytes can stand for a huge table: libsvm and .xlsx.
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
    #: The rate that the file states.
    rate: float | None = None
    #: Which columns are signal, for a form that says so.
    signal: Sequence[int] | None = None
    #: Columns that stand beside the numbered ones, as libsvm's labels do.
    extras: dict[str, Texts] = field(default_factory=dict)
    #: When each frame arrived, in seconds, for a log that shows it.
    arrivals: Floats | None = None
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

    def find(self, name: str) -> int | None:
        """The column of this name, in any letter case, or else of this number."""
        number = int(name) - 1 if name.isdecimal() and 0 < float(name) <= len(self.names) else None
        return self._places.get(name, self._places.get(name.strip().casefold(), number))

    def text(self, index: int) -> Texts:
        """A column of labels or groups."""
        if index in self.texts:
            return self.texts[index]
        values, codes = np.unique(self.numbers[:, index], return_inverse=True)
        return as_texts([repr(value).removesuffix(".0") for value in values.tolist()], self.source)[codes]


def check_size(source: str, rows: int, columns: int, most: int = MAX_VALUES) -> None:
    """Refuse a table beyond the limits, before any memory is spent on it."""
    if columns > MAX_COLUMNS:
        raise DataError(
            f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}.",
            "Each row must be one frame or sample, and each column one channel.",
        )
    if rows * columns > most:
        raise DataError(
            f"{source} has {rows:,} rows of {columns:,} values, and the limit is {most:,} values.",
            "Split the file.",
        )


def as_texts(cells: Sequence[str], source: str) -> Texts:
    """Labels or groups as an array. Every cell takes the room of the longest, so that length is limited."""
    stripped = [cell.strip() for cell in cells]
    for text in stripped:
        if len(text) > MAX_LABEL_LENGTH:
            raise DataError(
                f"{source}: the label or group {text[:30]!r}... is longer than {MAX_LABEL_LENGTH} characters.",
                "Look for a quote that is not closed.",
            )
        if "\N{REPLACEMENT CHARACTER}" in text:
            raise DataError(f"{source}: the label or group {text!r} is not UTF-8.", "Save the file as UTF-8.")
    return np.array(stripped, dtype=np.str_)
