"""Recording labelled takes from a board that prints frames, into the folders that `train` reads."""

import itertools
import logging
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import serial

from edge_rbf.arrays import Floats
from edge_rbf.choices import BAUD
from edge_rbf.errors import DataError, LinkError
from edge_rbf.files import PathLike, make_folder
from edge_rbf.link.ports import UnpluggedError, open_port
from edge_rbf.live.opening import is_pseudo_terminal, reopen
from edge_rbf.live.quality import faults
from edge_rbf.live.rates import Losses, differ
from edge_rbf.live.routine import Routine, Step, likely_sensor
from edge_rbf.live.sensor import Sensor
from edge_rbf.live.stream_columns import headers, signal_plan
from edge_rbf.live.take_folders import require_folder_names
from edge_rbf.live.text_port import Block, TextPort
from edge_rbf.recordings.columns import listing
from edge_rbf.recordings.sheet import Sheet
from edge_rbf.recordings.writer import RecordingWriter

log = logging.getLogger(__name__)

#: Called often, with what to do now and for how many more seconds.
Prompt = Callable[[str, float], None]
_MEASURE_SECONDS = 1.5
_PATIENCE = 0.05


class _Stopped(Exception):
    """`quit` was called."""


class Recorder:
    """Steps are timed by the frames that arrive, so takes are of equal length even if the sensor pauses."""

    def __init__(
        self,
        port: str,
        labels: Sequence[str],
        folder: PathLike,
        routine: Routine,
        sensor: str | None = None,
        rate: float | None = None,
        baud: int = BAUD,
        wait: float = math.inf,
    ) -> None:
        require_folder_names(labels)
        if rate is not None and not 0 < rate < math.inf:
            raise DataError(f"The rate must be a positive number of frames a second, not {rate}.")
        #: The files so far.
        self.paths: list[Path] = []
        self.losses = Losses()
        self.sensor, self.rate = sensor, rate or 0.0
        self._where, self._baud, self._wait, self._stated = port, baud, wait, rate
        self._labels, self._folder, self._routine = labels, Path(folder), routine
        #: The columns as the frames name them, and as the files do: by the board's header, if it has one.
        self._printed: Sequence[str] = ()
        self._names: Sequence[str] = ()
        self._spare: Block | None = None
        self._warned: set[tuple[str, str]] = set()
        self._first_rate = 0.0
        self._stopping = False

    def quit(self) -> None:
        """Ask `run` to end. It is safe in a signal handler."""
        self._stopping = True

    def run(self, prompt: Prompt) -> bool:
        """True if every take was recorded, and False after `quit`."""
        port = open_port(self._where, self._baud)
        self._listen_to(port)
        try:
            self._make_folder()
            # In rounds, so that slow changes in the sensor do not line up with one class.
            takes = list(itertools.product(range(self._routine.repetitions), self._labels))
            for number, (repetition, label) in enumerate(takes):
                while not self._try_take(label, repetition, f"[{number + 1}/{len(takes)}] ", prompt):
                    pass
        except _Stopped:
            return False
        finally:
            self._source.port.close()
        return True

    def _make_folder(self) -> None:
        make_folder(self._folder)

    def _listen_to(self, port: serial.Serial) -> None:
        text = TextPort(port)
        self._source = Sensor(text, Losses(), self._all_columns)
        self._spare = None
        text.start()

    def _all_columns(self, sheet: Sheet) -> list[int]:
        if self._printed and sorted(sheet.names) != sorted(self._printed):
            raise DataError(
                f"{self._where} now prints {listing(sheet.names)}, and no longer {listing(self._printed)}. The takes "
                "so far are kept.",
                "Record another sensor into another folder.",
            )
        if not self._printed:
            # Words with spaces between them, or a single one, are more likely a banner.
            header = next(headers(sheet, self._source.port.opening, spaces=False), [])
            self._printed, self._names = sheet.names, header if len(header) > 1 else sheet.names
        return [sheet.names.index(name) for name in self._printed]

    def _try_take(self, label: str, repetition: int, place: str, prompt: Prompt) -> bool:
        try:
            if not self._source.sent:
                self._settle()
            steps = self._routine.steps(
                self.sensor or "", self._first_rate, label, repetition, not self.paths
            )
            self._take(label, steps, lambda text, seconds: prompt(place + text, seconds))
        except UnpluggedError as error:
            if is_pseudo_terminal(self._where):
                raise LinkError(
                    f"{self._where} was closed at its other end. What was recorded is kept."
                ) from error
            log.warning("%s What was recorded is kept. Waiting for it to return.", error)
            self._source.port.close()
            if not (port := reopen(self._where, self._baud, self._wait, lambda: not self._stopping)):
                raise _Stopped from None
            log.info("%s is back.", self._where)
            self._listen_to(port)
            return False
        return True

    def _settle(self) -> None:
        """Wait for frames and, the first time, for their rate."""
        known = bool(self.paths)
        if not known:
            log.info("Listening to %s, to measure its rate.", self._where)
        measured = None
        while not (self._source.sent if known else measured):
            self._next(1 << 30)
            measured = self._source.meter.rate(_MEASURE_SECONDS)
        if known or not measured:
            return
        self._update_rate()
        self._first_rate = self.rate
        log.info("%d columns (%s) at %g Hz.", len(self._names), listing(self._names), self.rate)
        if self._stated and differ(measured, self._stated):
            log.warning(
                "Frames come at %g Hz, not %g Hz. The measured rate is stored.", measured, self._stated
            )
        if trouble := self._source.baud_trouble(measured, self._stated):
            log.warning("%s", trouble)
        if self.sensor is None:
            self.sensor = likely_sensor(self.rate)
            log.info("By its rate this is --sensor %s. Give another if it is not.", self.sensor)

    def _update_rate(self) -> None:
        if measured := self._source.meter.rate(_MEASURE_SECONDS):
            self.rate = self._stated if self._stated and not differ(measured, self._stated) else measured

    def _take(self, label: str, steps: list[Step], prompt: Prompt) -> None:
        kept: list[Floats] = []
        writer, cue, before = None, "", replace(self.losses)
        try:
            for i, step in enumerate(steps):
                same = sum(later.frames for later in steps[i + 1 :] if later.prompt == step.prompt)
                left = step.frames
                while left:
                    prompt(step.prompt, (left + same) / self.rate)
                    # If the display has stalled, frames from before the cue have piled up.
                    if step.prompt != cue and not writer:
                        cue, self._spare = step.prompt, None
                        self._source.take()
                    frames, gaps = self._next(left, counted=step.kept)
                    left -= len(frames)
                    if step.kept and len(frames):
                        writer = writer or RecordingWriter(self._folder / label, self._names, self.rate)
                        writer.append(frames, gaps)
                        kept.append(frames)
        finally:
            if writer:
                self._update_rate()
                writer.close(self.rate)
                self.paths.append(writer.path)
        lost = Losses(self.losses.frames - before.frames, lines=self.losses.lines - before.lines)
        if writer and (lost.frames or lost.lines):
            log.warning("%s lacks what was lost: %s.", writer.path, lost)
        self._inspect(np.concatenate(kept))

    def _next(self, most: int, counted: bool = False) -> tuple[Floats, list[int]]:
        """Up to `most` frames, or none if none come soon; and which of them follow lost ones."""
        block, self._spare, stopping = self._spare, None, self._stopping
        if block is None:
            if stopping:
                self._source.port.close()
            else:
                self._source.port.wait(most, _PATIENCE)
            block = self._source.take()
        if block is None:
            if stopping:
                raise _Stopped
            return np.empty((0, 0)), []
        lost = [count for index, count in block.gaps.items() if counted and index < most]
        self.losses.frames += sum(lost)
        self.losses.gaps += len(lost)
        self.losses.lines += block.damaged * counted
        if len(block.frames) > most:
            later = {index - most: count for index, count in block.gaps.items() if index >= most}
            self._spare = Block(block.frames[most:], later, block.arrived)
        return block.frames[:most], [index for index in block.gaps if index < most]

    def _inspect(self, frames: Floats) -> None:
        sheet = self._source.sheet(frames)
        sheet.names, sheet.numbered = self._names, sheet.numbered and self._names == self._printed
        signal = signal_plan(sheet).signal
        found = faults(frames[:, signal], [self._names[i] for i in signal], self.sensor or "", self.rate)
        fresh = defaultdict(list)
        for message, name in found:
            if (message, name) not in self._warned:
                self._warned.add((message, name))
                fresh[message].append(name)
        for message, names in fresh.items():
            log.warning(message, listing(names))
