"""Saving what is taught, in files that did not exist before."""

import itertools
import logging
import re
from pathlib import Path

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import EdgeRbfError
from edge_rbf.files import PathLike
from edge_rbf.link.backup import save_copy
from edge_rbf.live.take_folders import folder_name
from edge_rbf.model.model import Model
from edge_rbf.recordings.writer import RecordingWriter
from edge_rbf.runner.lesson import Lesson

log = logging.getLogger(__name__)


class Autosave:
    """Lessons of `hand.erbf` go to `hand.live-1.erbf`, or the next number that is free."""

    def __init__(self, original: PathLike, output: PathLike | None = None) -> None:
        #: The file that holds this session's lessons, once there are any.
        self.path: Path | None = None
        self._output = None if output is None else Path(output)
        if self._output and self._output.exists():
            raise EdgeRbfError(f"{output} exists already, and would be overwritten.", "Name a new file.")
        if self._output and not self._output.parent.is_dir():
            raise EdgeRbfError(f"There is no folder {self._output.parent} to write {output} in.")
        like = self._output or Path(original)
        self._folder, self._stem = like.parent, re.sub(r"\.live-\d+$", "", like.stem)
        self._saved = b""
        earlier = list(itertools.takewhile(Path.exists, map(self._numbered, itertools.count(1))))
        if earlier and earlier[-1] != like and not output:
            log.info("Earlier lessons are in %s. To go on from them, give that file as MODEL.", earlier[-1])

    def save(self, before: Model, after: Model) -> Path:
        # A board that has lost its lessons, or another board, does not go on from what the file holds.
        if before.memory_bytes() != self._saved:
            self.path = None
        try:
            self.path = self.path or self._claim()
            after.save(self.path)
        except (OSError, EdgeRbfError):
            log.warning("Cannot write in %s, so the lesson goes to the folder of copies.", self._folder)
            self.path = save_copy(after)
        self._saved = after.memory_bytes()
        return self.path

    def save_takes(self, lesson: Lesson, airs: dict[int, Floats]) -> Path:
        """A lesson that could not be finished, in a folder that `teach` reads. Each take follows its own air."""
        names = (self._folder / f"{self._stem}.unfinished-{number}" for number in itertools.count(1))
        folder = next(name for name in names if not name.exists())
        model = lesson.before
        for index, (label, pieces) in enumerate(lesson.takes):
            if sum(map(len, pieces)) >= model.front.window:
                with RecordingWriter(folder / folder_name(label), model.channels, model.rate) as writer:
                    writer.append(np.concatenate([airs[index], *pieces]))
        return folder

    def _numbered(self, number: int) -> Path:
        return self._folder / f"{self._stem}.live-{number}.erbf"

    def _claim(self) -> Path:
        """Made at once, so that a second session cannot take the same name."""
        names = itertools.chain(filter(None, [self._output]), map(self._numbered, itertools.count(1)))
        while True:
            try:
                (path := next(names)).touch(exist_ok=False)
            except FileExistsError:
                continue
            return path
