"""Frames from the text that a board prints, live or in a saved log."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.recordings.recording import numbered_names, unique_names
from edge_rbf.recordings.serial_line import MAX_LINE_BYTES, PLAIN, TELEPLOT, SerialLine, Shape, parse_line

#: This many damaged lines in a row are an outage. Fewer do less harm than restarting the filters would.
OUTAGE_LINES = 32
#: A number in a name that takes this many values counts lines, and not channels.
_MOST_NUMBERED_NAMES = 40
#: Banners have numbers in them too, so it takes ten such lines to say as much as one of plain values.
_PROSE_WEIGHT = 0.1
_DAMAGE = re.compile(r"[\x00-\x08\x0e-\x1a]|\b(?:nan|inf|ovf)\b", re.IGNORECASE)


class _Survey:
    """The first lines of a stream, and what they say of its layout."""

    def __init__(self) -> None:
        #: Each line's number, its text as it came, and its reading.
        self.lines: list[tuple[int, str, SerialLine]] = []
        self.evidence: dict[Shape, float] = defaultdict(float)
        self.readings: dict[Shape, set[Shape | None]] = defaultdict(set)
        self._last: dict[Shape, str] = {}

    def add(self, number: int, raw: str, line: SerialLine) -> None:
        self.lines.append((number, raw, line))
        if line.other_shape:
            self.readings[line.other_shape].add(line.shape)
        # A sensor that is warming up may print a few lines of "nan", or count down. Neither shows its layout.
        if (shape := line.shape) and not (shape.form == PLAIN and _DAMAGE.search(line.text)):
            value, before = line.values[0].rstrip("."), self._last.get(shape, "")
            lone = len(shape.fields) == 1 and shape.form != TELEPLOT and any(shape.fields[0])
            if not (lone and value.isdigit() and before.isdigit() and abs(int(value) - int(before)) == 1):
                self.evidence[shape] += _PROSE_WEIGHT if shape.prose else 1
            self._last[shape] = value

    def cycle(self) -> list[Shape]:
        """The shapes of the lines that make up one frame, in their order."""
        likeliest = max(self.evidence, key=self.evidence.__getitem__)
        lines = [line for _, _, line in self.lines]
        since = itertools.dropwhile(lambda line: line.shape != likeliest, lines)
        seen = Counter(line.shape for line in since if line.shape and line.shape in self.evidence)
        common = [shape for shape, count in seen.items() if count >= 0.75 * max(seen.values())]
        if len(lines) < 8 or max(seen.values()) == 1:  # Too short to tell a banner by its being rare.
            common = [shape for shape in common if not shape.prose or likeliest.prose]
        if points := [shape for shape in common if shape.form == TELEPLOT]:
            return _in_turn(lines, points)
        # Lines with no name cannot be told apart, so there is only one kind.
        unnamed = [shape for shape in common if not any(field.name for field in shape.fields)]
        widest = max(unnamed, key=lambda shape: len(shape.fields), default=None)
        return _in_turn(lines, [shape for shape in common if shape not in unnamed or shape == widest])


def _in_turn(lines: list[SerialLine], shapes: list[Shape]) -> list[Shape]:
    """Listening may begin in the middle of a frame. Names that count, a pause or an empty line show its start."""
    order = list(dict.fromkeys(line.shape for line in lines if line.shape and line.shape in shapes))
    pauses = dict.fromkeys(order, 0.0)
    for before, line in itertools.pairwise(lines):
        if line.shape and line.shape in pauses:
            pause = line.seconds[0] - before.seconds[0] if any(map(str.isalnum, before.text)) else 1e9
            pauses[line.shape] += pause if pause > 0 else 0
    turn = order.index(max(order, key=pauses.__getitem__))
    names = [shape.fields[0].name for shape in order]
    counted = sorted(names, key=lambda name: (len(name), name))
    first = names.index(counted[0])
    alike = len({re.sub(r"\d+|.$", "", name) for name in names}) == 1
    if alike and names[first:] + names[:first] == counted and not (len(names) == 2 and any(pauses.values())):
        turn = first
    return order[turn:] + order[:turn]


def _channel_names(cycle: Sequence[Shape]) -> list[str]:
    """A value with no name shares the one before it, as in "acc: 1, 2, 3"."""
    names: list[str] = []
    for shape in cycle:
        shared = [""]
        for field in shape.fields:
            shared.append(field.name or shared[-1])
        for name, run in itertools.groupby(shared[1:]):
            count = len(list(run))
            if not name:
                names += numbered_names(len(names) + count)[len(names) :]
            elif count > 1:
                names += [f"{name} {i + 1}" for i in range(count)]
            else:
                names.append(f"ch{name}" if name.isdigit() else name)
    return unique_names(names)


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
        self._last_line = self._name_alone = ""
        self._after_return = False
        self._lines = 0
        self._survey = _Survey()
        self._numbered_names = True
        self._cycle: list[Shape] = []
        self._partial: list[SerialLine] = []
        self._started = False
        self._damaged = 0
        self._values: list[float] = []

    @property
    def example(self) -> str:
        """A line that was received, to show when none gives frames."""
        return (self._last_line or self._tail.decode(errors="replace"))[:80]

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
            self.cut_short = last.text[:80]
        survey = self._survey
        if (
            max(map(len, survey.readings.values()), default=0) > 2
            and max(survey.evidence.values(), default=0) <= 1
        ):
            self._read_again_with_plain_names()
        if self._survey.evidence:
            self._choose_layout()
        self.skipped += bool(self._tail) + len(self._partial) + len(self._survey.lines)
        self._tail, self._partial, self._survey = b"", [], _Survey()
        return self._frames()

    def _frames(self) -> Floats:
        return np.array(self._values, dtype=np.float64).reshape(len(self.times), len(self.channels))

    def _read(self, number: int, raw: str) -> None:
        line = parse_line(raw, self._numbered_names)
        if self._name_alone:  # Printed by println, so that its value is on the next line.
            name, self._name_alone = self._name_alone, ""
            if line.shape and len(line.values) == 1 and line.shape.form == PLAIN:
                raw = f"{name} {line.text}"
                line = parse_line(raw, self._numbered_names)._replace(seconds=line.seconds)
            else:
                self._skip(number - 1, SerialLine(name))
        if not line.shape and line.text.endswith((":", "=")):
            self._name_alone = line.text
        elif self.form:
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
        if cut or not (line.shape or survey.lines):
            self.skipped += 1
            return
        survey.add(number, raw, line)
        if line.other_shape and len(survey.readings[line.other_shape]) > _MOST_NUMBERED_NAMES:
            self._read_again_with_plain_names()
        elif line.shape and survey.evidence.get(line.shape, 0) >= self._settle - 1e-9:
            self._choose_layout()
        elif len(survey.lines) > 256 * self._settle:  # Noise, as at a wrong baud rate: start again.
            self.skipped += len(survey.lines)
            self._survey, self._numbered_names = _Survey(), True

    def _read_again_with_plain_names(self) -> None:
        lines, self._survey, self._numbered_names = self._survey.lines, _Survey(), False
        for number, raw, _ in lines:
            self._read(number, raw)

    def _choose_layout(self) -> None:
        self._cycle = cycle = self._survey.cycle()
        self.numbered = len(cycle) == 1 and cycle[0].form == PLAIN
        self.form = max(cycle, key=lambda shape: shape.form != PLAIN).form
        self.channels = (
            numbered_names(len(cycle[0].fields)) if self.numbered else tuple(_channel_names(cycle))
        )
        lines, self._survey = self._survey.lines, _Survey()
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
                self.unread = line.text[:80]

    def _looks_damaged(self, line: SerialLine) -> bool:
        """Whether a line was meant to be a frame. Banners and log text take the place of none."""
        text = line.text
        if names := [field.name for shape in self._cycle for field in shape.fields if field.name]:
            return "\0" in text or any(
                re.search(rf"(?<!\w){re.escape(n)}[\"' ]*[:=,\d]", text) for n in names
            )
        digits, letters = len(re.findall(r"\d", text)), len(re.findall(r"[A-Za-z]", text))
        plain = line.shape and not any(field.name for field in line.shape.fields) and not line.shape.prose
        return bool(plain or _DAMAGE.search(text)) or (digits > 0 and letters <= max(1, digits // 4))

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
