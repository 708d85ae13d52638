"""A board that only prints frames: what it sends, how fast, and what is lost."""

import logging
import math
import time
from collections.abc import Callable

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.live.rates import Losses, RateMeter, baud_trouble
from edge_rbf.live.stream_columns import as_sheet
from edge_rbf.live.text_port import Block, TextPort
from edge_rbf.recordings.clocks import TELLING_FRAMES
from edge_rbf.recordings.columns import Columns, as_names
from edge_rbf.recordings.counters import FrameCounter
from edge_rbf.recordings.sheet import Sheet

log = logging.getLogger(__name__)

_HINT_AFTER = 6.0


class Sensor:
    """One connection. `pick` is shown the first frames until it returns the columns to use.

    A counter that is to be ignored marks no gaps.
    """

    def __init__(
        self, port: TextPort, losses: Losses, pick: Callable[[Sheet], list[int] | None], ignore: Columns = ()
    ) -> None:
        self.port = port
        self.where = str(port.port.name)
        self.meter = RateMeter()
        #: The frames that the board has sent, lost ones included.
        self.sent = 0
        self._losses, self._pick, self._ignore = losses, pick, as_names(ignore)
        self._columns: list[int] | None = None
        self._counter: FrameCounter | None = None
        self._first: list[Floats] = []
        self._held: list[Block] = []
        self._told_of_unread = False
        self._hint_at = time.monotonic() + _HINT_AFTER

    def take(self, until: float = math.inf) -> Block | None:
        """As `TextPort.take`, in one block and with the picked columns alone."""
        blocks = self.port.take(until)
        if not blocks:
            self._hint_if_silent()
            return None
        self._hint_at = math.inf
        if self.port.parser.unread and not self._told_of_unread:
            self._told_of_unread = True
            log.warning(
                "Not read from %s: lines that are not in every frame, such as %r.",
                self.where,
                self.port.parser.unread,
            )
        if self._counter is None or self._columns is None:
            self._study([block.frames for block in blocks])
        self._held += blocks
        if self._columns is None:
            return None
        frames, gaps, arrived, damaged = _joined(self._held)
        self._held = []
        if self._counter:
            for index, lost in self._counter.gaps(frames).items():
                gaps[index] = max(gaps.get(index, 0), lost)
        self._losses.frames += sum(gaps.values())
        self._losses.gaps += len(gaps)
        self._losses.lines += damaged
        counted = self._counter is not None and self._counter.column is not None
        self.sent += len(frames) + sum(gaps.values()) + (0 if counted else damaged)
        self.meter.add(arrived, self.sent)
        return Block(frames[:, self._columns], gaps, arrived, damaged)

    def baud_trouble(self, measured: float, wanted: float | None) -> str:
        return baud_trouble(measured, wanted, self.port.bytes_a_frame, self.port.port.baudrate)

    def sheet(self, frames: Floats) -> Sheet:
        return as_sheet(frames, self.port.parser.channels, self.port.parser.numbered, self.where)

    def _study(self, frames: list[Floats]) -> None:
        fresh = not self._first
        self._first += frames
        sheet = self.sheet(np.concatenate(self._first))
        if self._columns is None:
            self._columns = self._pick(sheet)
        if self._columns is None and fresh:
            log.info(
                "%s prints more columns than the model has, or one that rises steadily, so it takes %d frames to "
                "tell which are clocks. To start at once, give --channels or --ignore.",
                self.where,
                TELLING_FRAMES,
            )
        if len(sheet) >= TELLING_FRAMES:
            self._counter, self._first = FrameCounter(sheet, self._ignore), []

    def _hint_if_silent(self) -> None:
        if time.monotonic() < self._hint_at:
            return
        self._hint_at = math.inf
        line, baud = self.port.parser.example, f"{self.port.port.baudrate:,} baud (--baud)"
        if not line:
            heard = f"it has sent {'only empty lines' if self.port.bytes_heard else 'nothing'}"
            advice = f"Check that the board prints numbers, at {baud}."
        elif "\N{REPLACEMENT CHARACTER}" in line or not line.replace("\t", " ").isprintable():
            heard, advice = (
                f"it sends {line!a}, which is not text",
                f"Check that the board prints text, at {baud}.",
            )
        else:
            heard = f"its last line was {line!r}"
            advice = "A slow sensor is understood after five frames. Each must print the same values in the same way."
        log.info("No frames from %s yet: %s. %s", self.where, heard, advice)


def _joined(blocks: list[Block]) -> Block:
    gaps, count = {}, 0
    for block in blocks:
        for index, lost in block.gaps.items():
            gaps[count + index] = lost
        count += len(block.frames)
    frames = np.concatenate([block.frames for block in blocks])
    return Block(frames, gaps, blocks[-1].arrived, sum(block.damaged for block in blocks))
