"""Which lines of a stream make up a frame, and what its channels are called."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from edge_rbf.recordings.columns import Role, role_of
from edge_rbf.recordings.recording import numbered_names, unique_names
from edge_rbf.recordings.serial_line import GLUED, PLAIN, TELEPLOT, SerialLine, Shape

#: A name or a heading that takes this many forms counts lines, and not channels.
MOST_NAMES = 40
DAMAGE = re.compile(r"[\x00-\x08\x0e-\x1a]|\b(?:nan|inf|ovf)\b", re.IGNORECASE)
#: Banners have numbers in them too, so it takes ten such lines to say as much as one of plain values.
_PROSE_WEIGHT = 0.1


def is_heading(line: SerialLine) -> bool:
    """Words with no value, such as "Gyroscope" or "Sensor 2:"."""
    valueless = not line.shape or (line.shape.prose and line.text.endswith((":", "=")))
    return valueless and any(map(str.isalpha, line.text))


class Survey:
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
        if (
            (shape := line.shape)
            and not is_heading(line)
            and not (shape.form == PLAIN and DAMAGE.search(line.text))
        ):
            value, before = line.values[0].rstrip("."), self._last.get(shape, "")
            lone = len(shape.fields) == 1 and shape.form != TELEPLOT and any(shape.fields[0])
            counts = lone and value.isdigit() and before.isdigit() and abs(int(value) - int(before)) == 1
            if shape.form == GLUED:  # Until its values change, it may be a line of names.
                value = line.text
            if not counts and not (shape.form == GLUED and before in ("", value)):
                self.evidence[shape] += _PROSE_WEIGHT if shape.prose else 1
            self._last[shape] = value

    def headings(self, shape: Shape) -> set[str] | None:
        """The headings that take turns above lines of this shape, which are then several channels.

        None while each has come only once.
        """
        above, last = [], ""
        for _, _, line in self.lines:
            if line.shape == shape and not is_heading(line):
                above.append(last)
            last = line.text if is_heading(line) else "" if line.shape == shape else last
        above = above[1:]  # The first may be a banner.
        period = len(set(above))
        if period < 2 or period > MOST_NAMES or "" in above or above[period:] != above[:-period]:
            return set()
        return set(above) if len(above) > period else None

    def cycle(self) -> list[Shape]:
        """The shapes of the lines that make up one frame, in their order."""
        likeliest = max(self.evidence, key=self.evidence.__getitem__)
        lines = [line for _, _, line in self.lines]
        since = itertools.dropwhile(lambda line: line.shape != likeliest, lines)
        seen = Counter(line.shape for line in since if line.shape and line.shape in self.evidence)
        common = [shape for shape, count in seen.items() if count >= 0.75 * max(seen.values())]
        if len(lines) < 8 or max(seen.values()) == 1:  # Too short to tell a banner by its being rare.
            common = [shape for shape in common if not shape.prose or likeliest.prose] or common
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


def channel_names(cycle: Sequence[Shape]) -> list[str]:
    """A value with no name shares the one before it, as in "acc: 1, 2, 3"."""
    names: list[str] = []
    for shape in cycle:
        shared = [""]
        for field in shape.fields:
            timed = field.unit in ("ms", "us") and role_of(field.name) in (Role.TIME, Role.PERHAPS_CLOCK)
            shared.append(f"{field.name} ({field.unit})" if timed else field.name or shared[-1])
        for name, run in itertools.groupby(shared[1:]):
            count = len(list(run))
            if not name:
                names += numbered_names(len(names) + count)[len(names) :]
            elif count > 1:
                names += [f"{name} {i + 1}" for i in range(count)]
            else:
                names.append(f"ch{name}" if name.isdigit() else name)
    return unique_names(names)
