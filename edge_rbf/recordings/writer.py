"""Writing a recording as it arrives, so that a pulled cable or a kill loses nothing."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from edge_rbf.errors import DataError, EdgeRbfError
from edge_rbf.files import PathLike
from edge_rbf.recordings.recording import numbered_names

#: A comment that stands where frames were lost.
GAP_LINE = "# gap"


def _rate_line(rate: float | None) -> bytes:
    # Always the same length, so that it can be rewritten in place.
    return f"# rate: {'unknown' if rate is None else format(rate, '.6g'):<12}\n".encode()


class RecordingWriter:
    """A new CSV file in `folder`, named by the first free number: 001.csv, 002.csv, ..."""

    def __init__(
        self, folder: PathLike, channels: Sequence[str], rate: float | None = None, after: int = 0
    ) -> None:
        self.path = Path(folder)
        self.count = 0
        self._width = len(channels)
        header = io.StringIO()
        if tuple(channels) != numbered_names(self._width):
            csv.writer(header, lineterminator="\n", quoting=csv.QUOTE_ALL).writerow(channels)
        with self._writing():
            self.path.mkdir(parents=True, exist_ok=True)
            for number in itertools.count(after + 1):
                self.path = Path(folder) / f"{number:03}.csv"
                try:
                    self._file = self.path.open("xb", buffering=0)
                except FileExistsError:
                    continue
                break
            self._write(_rate_line(rate) + header.getvalue().encode())

    def append(self, frames: ArrayLike, gaps: Iterable[int] = (), stamp: str = "") -> None:
        """Add frames `[n, channels]` at once. `gaps` has the indices of those that follow lost ones.

        `stamp` is the time of day, for a comment before them.
        """
        block = np.asarray(frames, dtype=np.float64)
        if block.size and (block.ndim != 2 or block.shape[1] != self._width):
            raise DataError(f"{self.path} has {self._width} channels, but got frames of shape {block.shape}.")
        lines = [",".join(repr(value).removesuffix(".0") for value in row) + "\n" for row in block.tolist()]
        for index in gaps:
            lines[index] = f"{GAP_LINE}\n{lines[index]}"
        with self._writing():
            self._write((f"# {stamp}\n" * bool(stamp) + "".join(lines)).encode())
        self.count += len(lines)

    def _write(self, lines: bytes) -> None:
        """All of them or none, since a full disk may stop a line in the middle of a number."""
        end = self._file.tell()
        try:
            while lines:
                lines = lines[self._file.write(lines) :]
        except OSError:
            self._file.truncate(self._file.seek(end))
            if not self.count:
                self.close()
            raise

    def close(self, rate: float | None = None) -> None:
        """Finish the file, with the measured `rate` if there is one. A file with no frames is removed."""
        if self._file.closed:
            return
        with self._writing():
            with self._file:
                if rate is not None:
                    self._file.seek(0)
                    self._file.write(_rate_line(rate))
            if not self.count:
                self.path.unlink()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise EdgeRbfError(f"Cannot write {self.path}: {error.strerror}.") from error
