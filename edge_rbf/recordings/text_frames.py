"""Frames from the text that a board prints, live or in a saved log."""

import math
import re

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.recordings.recording import numbered_names
from edge_rbf.recordings.serial_line import (
    MAX_LINE_BYTES,
    PLAIN,
    Field,
    SerialLine,
    Shape,
    parse_glued,
    parse_line,
)
from edge_rbf.recordings.serial_survey import DAMAGE, MOST_NAMES, Survey, channel_names, is_heading

#: This many damaged lines in a row are an outage. Fewer do less harm than restarting the filters would.
OUTAGE_LINES = 32
#: How much of a line a message shows.
_SHOWN = 80


class TextFrames:
    """Turns a stream of bytes into frames. The result never depends on how the bytes were chunked.

    Once a shape of line has come `settle` times, it and those that take turns with it are the stream's layout
    for good. The frames before that are held back, not lost. After that, a line that does not fit is skipped whole.
    """

    def __init__(self, settle: int = 4) -> None:
        #: The form and the channels' names. Both are empty until the layout is known.
        self.form = ""
        self.channels: tuple[str, ...] = ()
        #: Whether the stream gives its channels no names.
        self.numbered = True
        #: Lines that gave no frame, for any reason.
        self.skipped = 0
        #: Places where frames were lost, because a line was damaged or held nan, inf or ovf.
        self.lost = 0
        #: The number of the first damaged line, or 0.
        self.first_damaged = 0
        #: The first line among the frames that had numbers of its own, which were not read.
        self.unread = ""
        #: The stream's last line, if it had no end and so was not read.
        self.cut_short = ""
        #: For the frames that were last returned: the index of each that follows damage, and how many lines.
        self.gaps: dict[int, int] = {}
        #: For the same frames: their time stamps in seconds, or NaN.
        self.times: list[float] = []
        self._settle = settle
        self._tail = b""
        self._last_line = self._heading = ""
        self._headings: set[str] = set()
        self._name_alone: tuple[int, str, SerialLine] | None = None
        self._after_return = False
        self._lines = 0
        self._survey = Survey()
        self._numbered_names = True
        self._cycle: list[Shape] = []
        self._partial: list[SerialLine] = []
        self._started = False
        self._damaged = 0
        self._values: list[float] = []

    @property
    def example(self) -> str:
        """A line that was received, to show when none gives frames."""
        endless = len(self._tail) > _SHOWN or not self._last_line
        return (self._tail.decode(errors="replace") if endless else self._last_line)[:_SHOWN]

    def feed(self, data: bytes) -> Floats:
        """The frames `[n, channels]` that these bytes complete."""
        self.gaps, self.times, self._values = {}, [], []
        if data:
            text = data.removeprefix(b"\n") if self._after_return else data
            self._after_return = data.endswith(b"\r")
            *lines, tail = (self._tail + text).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
            self._tail = tail[: MAX_LINE_BYTES + 1]
            for raw in lines:
                self._lines += 1
                self._read(self._lines, raw.decode(errors="replace") if len(raw) <= MAX_LINE_BYTES else "\0")
        return self._frames()

    def finish(self) -> Floats:
        """At the end of a stream, the frames still held back. A last line that ends in a digit may be cut."""
        self.gaps, self.times, self._values = {}, [], []
        last = parse_line(self._tail.decode(errors="replace"))
        if last.shape and last.shape.fields[-1].unit:
            self._read(self._lines + 1, self._tail.decode(errors="replace"))
            self._tail = b""
        elif last.shape:
            self.cut_short = last.text[:_SHOWN]
        survey = self._survey
        if (
            max(map(len, survey.readings.values()), default=0) > 2
            and max(survey.evidence.values(), default=0) <= 1
        ):
            self._read_again(numbered_names=False)
        if evidence := self._survey.evidence:
            self._settle_on(max(evidence, key=evidence.__getitem__))
        if self._survey.evidence:
            self._choose_layout()
        self.skipped += bool(self._tail) + len(self._partial) + len(self._survey.lines)
        self._tail, self._partial, self._survey = b"", [], Survey()
        return self._frames()

    def _frames(self) -> Floats:
        return np.array(self._values, dtype=np.float64).reshape(len(self.times), len(self.channels))

    def _read(self, number: int, raw: str) -> None:
        line = parse_line(raw, self._numbered_names)
        line = line if line.shape else parse_glued(line)
        if waiting := self._name_alone:  # Printed by println, so that its value is on the next line.
            self._name_alone = None
            if line.shape and len(line.values) == 1 and line.shape.form == PLAIN:
                raw = f"{waiting[2].text} {line.text}"
                line = parse_line(raw, self._numbered_names)._replace(seconds=line.seconds)
            else:
                self._route(*waiting)
        if line.text.endswith((":", "=")) and is_heading(line):
            self._name_alone = number, raw, line
        else:
            self._route(number, raw, line)

    def _route(self, number: int, raw: str, line: SerialLine) -> None:
        if line.text in self._headings:
            self._heading, line = line.text.strip(" :=-*#[]"), SerialLine("heading")
        elif self._heading and line.shape:
            fields = (
                Field(f"{self._heading} {name}".strip() if name or not i else "", unit)
                for i, (name, unit) in enumerate(line.shape.fields)
            )
            line = line._replace(shape=line.shape._replace(fields=tuple(fields)))
        if self.form:
            self._take(number, line)
        else:
            self._hold(number, raw, line)

    def _hold(self, number: int, raw: str, line: SerialLine) -> None:
        self._last_line = raw.strip() or self._last_line
        survey = self._survey
        # Nothing shows whether a first line has lost its first digits, unless something stands before them.
        cut = (
            number == 1
            and line.values
            and raw.lstrip().startswith(line.values[0])
            and math.isnan(line.seconds[0])
        )
        if cut or not (line.shape or survey.lines or is_heading(line)):
            self.skipped += 1
            return
        survey.add(number, raw, line)
        if line.other_shape and len(survey.readings[line.other_shape]) > MOST_NAMES:
            self._read_again(numbered_names=False)
        elif line.shape and survey.evidence.get(line.shape, 0) >= self._settle - 1e-9:
            self._settle_on(line.shape)
        elif len(survey.lines) > 256 * self._settle:  # Noise, as at a wrong baud rate: start again.
            self.skipped += len(survey.lines)
            self._survey, self._numbered_names = Survey(), True

    def _settle_on(self, shape: Shape) -> None:
        headings = set() if self._headings else self._survey.headings(shape)
        if headings:
            self._headings = headings
            self._read_again(self._numbered_names)
        elif headings is not None:
            self._choose_layout()

    def _read_again(self, numbered_names: bool) -> None:
        """The lines so far, now that more is known of how to read them."""
        lines, self._survey, self._numbered_names = self._survey.lines, Survey(), numbered_names
        for number, raw, _ in lines:
            self._read(number, raw)

    def _choose_layout(self) -> None:
        self._cycle = cycle = self._survey.cycle()
        self.numbered = len(cycle) == 1 and cycle[0].form == PLAIN
        self.form = max(cycle, key=lambda shape: shape.form != PLAIN).form
        self.channels = numbered_names(len(cycle[0].fields)) if self.numbered else tuple(channel_names(cycle))
        lines, self._survey = self._survey.lines, Survey()
        for number, _, line in lines:
            self._take(number, line)

    def _take(self, number: int, line: SerialLine) -> None:
        cycle, partial = self._cycle, self._partial
        if line.shape != cycle[len(partial)]:
            line = self._in_order(line)
            if line.shape not in cycle:
                self._skip(number, line)
                return
            if line.shape != cycle[len(partial)]:
                self._lose(number, len(partial) + (line.shape != cycle[0]))
                partial.clear()
                if line.shape != cycle[0]:
                    return
        partial.append(line)
        if len(partial) == len(cycle):
            self._emit(number, partial)
            partial.clear()

    def _in_order(self, line: SerialLine) -> SerialLine:
        """Named values may come in any order, and a remark may stand beside plain ones."""
        for shape in self._cycle if line.shape else ():
            fields = line.shape.fields if line.shape else ()
            if fields == shape.fields:
                return line._replace(shape=shape)
            if (
                len(set(fields)) == len(fields)
                and sorted(fields) == sorted(shape.fields)
                and not self.numbered
            ):
                return line._replace(shape=shape, values=[line.values[fields.index(f)] for f in shape.fields])
        return line

    def _skip(self, number: int, line: SerialLine) -> None:
        if self._looks_damaged(line):
            self._lose(number, 1)
        else:
            self.skipped += 1
            if self._started and not self.unread and re.search(r"(?<![^\W\d])\d", line.text):
                self.unread = line.text[:_SHOWN]

    def _looks_damaged(self, line: SerialLine) -> bool:
        """Whether a line was meant to be a frame. Banners and log text take the place of none."""
        text = line.text
        if names := [field.name for shape in self._cycle for field in shape.fields if field.name]:
            return "\0" in text or any(
                re.search(rf"(?<!\w){re.escape(n)}[\"' ]*[:=,\d]", text) for n in names
            )
        digits, letters = len(re.findall(r"\d", text)), len(re.findall(r"[A-Za-z]", text))
        plain = line.shape and not any(field.name for field in line.shape.fields) and not line.shape.prose
        return bool(plain or DAMAGE.search(text)) or (digits > 0 and letters <= max(1, digits // 4))

    def _lose(self, number: int, lines: int) -> None:
        self.skipped += lines
        if self._started:
            self.lost += not self._damaged
            self._damaged += 1
            self.first_damaged = self.first_damaged or number

    def _emit(self, number: int, lines: list[SerialLine]) -> None:
        seconds = lines[-1].seconds
        try:
            if len(seconds) > 1:  # Teleplot, with several frames' values on each line.
                values = [
                    float(value)
                    for frame in zip(*(line.values for line in lines), strict=True)
                    for value in frame
                ]
            else:
                values = [float(value) for line in lines for value in line.values]
        except ValueError:  # Arduino prints "ovf" for a number that is too large.
            values = [math.nan]
        if not math.isfinite(sum(values)) or len(values) != len(seconds) * len(self.channels):
            self._lose(number, len(lines))
            return
        if self._damaged:
            self.gaps[len(self.times)] = self._damaged
        self._started, self._damaged = True, 0
        self._values += values
        self.times += seconds
