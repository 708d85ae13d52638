"""What every form of file is read into, before any column has been chosen. Also the limits."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError

MAX_FILE_BYTES = 1 << 30
MAX_LINE_BYTES = 1 << 20
MAX_COLUMNS = 16_400  # a model's 16,384, and room for labels, clocks and groups
MAX_VALUES = 1 << 28
#: For forms in which a few bytes can stand for a huge table: libsvm and .xlsx.
MAX_PACKED_VALUES = 1 << 25
MAX_LABEL_LENGTH = 256

#: Numbers, not finite where a cell holds none; or text.
Column = NDArray[Any]
#: Given the position and the name of a column, whether to keep its cells as they were written.
WantsText = Callable[[int, str], bool]


class NoFramesError(DataError):
    """A file that holds no recording. In a folder it is passed over."""


@dataclass
class Sheet:
    """The columns of one file."""

    source: str
    form: str
    names: Sequence[str]
    columns: list[Column]
    #: The file has no names for its columns, so `names` is ch1, ch2, ...
    numbered: bool = False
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
        if not self.columns or not len(self.columns[0]):
            raise NoFramesError(f"{self.source} holds no rows of numbers.")

    @cached_property
    def places(self) -> dict[str, int]:
        """Each column's position, by its name as written and in lower case."""
        exact = {name: i for i, name in enumerate(self.names)}
        return {name.casefold(): i for name, i in exact.items()} | exact

    def __len__(self) -> int:
        return len(self.columns[0])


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


def is_text(column: Column) -> bool:
    return column.dtype.kind in "OU"


def as_texts(column: Column, source: str) -> Texts:
    """A column of labels or groups as an array of text."""
    if column.dtype.kind == "U":
        return column
    if not is_text(column):
        values, codes = np.unique(column, return_inverse=True)
        return spread([repr(value).removesuffix(".0") for value in values.tolist()], codes, source)
    cells = column.tolist()
    distinct = {cell: i for i, cell in enumerate(dict.fromkeys(cells))}
    return spread(list(distinct), np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells)), source)


def spread(texts: Sequence[str], codes: NDArray[Any], source: str) -> Texts:
    """`texts[code]` for each code. Every cell takes the room of the longest, so that length is limited."""
    stripped = [text.strip() for text in texts]
    for text in stripped:
        if len(text) > MAX_LABEL_LENGTH:
            raise DataError(
                f"{source}: the label or group {text[:30]!r}... is longer than {MAX_LABEL_LENGTH} characters.",
                "Look for a quote that is not closed.",
            )
        if "\N{REPLACEMENT CHARACTER}" in text:
            raise DataError(f"{source}: the label or group {text!r} is not UTF-8.", "Save the file as UTF-8.")
    return np.array(stripped, dtype=np.str_).take(codes)
