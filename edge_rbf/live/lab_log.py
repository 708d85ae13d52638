"""A session's raw frames and decisions, with the time of day, written as they come."""

import csv
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from edge_rbf.arrays import Floats
from edge_rbf.errors import EdgeRbfError
from edge_rbf.files import PathLike
from edge_rbf.live.rows import Row
from edge_rbf.model.decisions import as_cell
from edge_rbf.model.model import Model
from edge_rbf.recordings.writer import RecordingWriter

log = logging.getLogger(__name__)


class LabLog:
    """Each session gets the first free number in the folder: frames/001.csv and decisions/001.csv."""

    def __init__(self, folder: PathLike, model: Model) -> None:
        self._decisions = Path(folder) / "decisions"
        # A board that classifies leaves no frames, so a number may be taken only among the decisions.
        self._frames = RecordingWriter(
            Path(folder) / "frames", model.channels, model.rate, after=self._last()
        )
        try:
            self._decisions.mkdir(exist_ok=True)
            self._file = (self._decisions / self._frames.path.name).open("x", encoding="utf-8", newline="")
        except OSError as error:
            self._frames.close()
            raise EdgeRbfError(f"Cannot write {self._decisions}: {error.strerror}.") from error
        self._writer, self._stamped = csv.writer(self._file, lineterminator="\n"), ""
        self._headed = self._broken = self._failing = False

    def frames(self, frames: Floats, gaps: Iterable[int]) -> None:
        now, broken, self._broken = _now(), self._broken, True
        with self._forgiving():
            stamp = now * (now != self._stamped)
            self._frames.append(frames, {*gaps, *[0] * broken} & set(range(len(frames))), stamp)
            self._stamped, self._broken = now, not len(frames) and broken

    def gap(self) -> None:
        self._broken = True

    def decisions(self, rows: list[Row]) -> None:
        with self._forgiving():
            if not self._headed:
                self._writer.writerow(["clock", *rows[0]])
                self._headed = True
            for row in rows:
                self._writer.writerow(
                    [_now(), *(as_cell(v) if isinstance(v, str) else v for v in row.values())]
                )
            self._file.flush()

    def close(self) -> None:
        for file in (self._frames, self._file):
            with self._forgiving():
                file.close()

    def _last(self) -> int:
        return max(
            (int(path.stem) for path in self._decisions.glob("*.csv") if path.stem.isdecimal()), default=0
        )

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """A full disk must not end the night. What it loses of the frames is marked as a gap."""
        try:
            yield
        except (EdgeRbfError, OSError) as error:
            if not self._failing:
                log.warning("The log is missing some lines, and the session goes on. %s", error)
            self._failing = True


def _now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")
