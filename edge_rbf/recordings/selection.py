"""Which columns of the files are signal, labels, groups or clocks; and the frames that result."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError
from edge_rbf.recordings import leaks
from edge_rbf.recordings.clocks import TELLING_FRAMES, clock_by_values, is_steady
from edge_rbf.recordings.columns import (
    PERHAPS_LABELS,
    ColumnOptions,
    Role,
    find_by_name,
    listing,
    role_of,
    words,
)
from edge_rbf.recordings.sheet import SAMPLE_ROWS, Sheet

log = logging.getLogger(__name__)

_MOST_IN_A_NOTE = 5
_VALUE_NAMES = {"value", "reading", "state"}
_KEY_NAMES = {
    "channel",
    "sensor",
    "sensor id",
    "sensor name",
    "field",
    "variable",
    "metric",
    "topic",
    "entity id",
}


@dataclass
class Selection:
    """What becomes of each column of one sheet."""

    sheet: Sheet
    #: The columns that may be signal, in order. Those in `left_out` are not.
    candidates: Sequence[int]
    left_out: dict[int, Role] = field(default_factory=dict)
    #: The user or the model named the channels, so none is left out on a guess.
    fixed: bool = False
    #: The channels are the model's, in its order.
    matched: bool = False
    labels: Texts | None = None
    #: The label that the file's path gives.
    path_label: str = ""
    columns: dict[str, Texts] = field(default_factory=dict)

    @property
    def signal(self) -> list[int]:
        return [i for i in self.candidates if i not in self.left_out]

    def channels(self) -> tuple[str, ...]:
        """The names of the signal columns. Numbered ones always show how many columns their file has."""
        sheet, signal = self.sheet, self.signal
        width = len(sheet.names)
        suffix = f" of {width}" if sheet.numbered and width - 1 not in signal else ""
        return tuple(sheet.names[i] + suffix for i in signal)

    def take_frames(self) -> Floats:
        """The signal columns, all finite. They take the place of the sheet's numbers, to need no more memory."""
        sheet, signal = self.sheet, self.signal
        if not signal:
            reasons = [f"{sheet.names[i]} ({role})" for i, role in self.left_out.items()]
            raise DataError(
                f"{sheet.source} has no signal column: {listing(reasons)}.", "Pick some with --channels."
            )
        frames = sheet.numbers.reshape(-1)[: self._length() * len(signal)].reshape(-1, len(signal))
        step = max(1, 32_768 // len(signal))
        for start in range(0, len(frames), step):
            block = sheet.numbers[start : min(start + step, len(frames))].take(signal, axis=1)
            if not np.isfinite(block).all():
                row, place = np.argwhere(~np.isfinite(block))[0].tolist()
                raise _not_a_number(sheet, start + row, signal[place])
            frames[start : start + step] = block
        return frames

    def _length(self) -> int:
        """The rows in which the channels have values. Other columns may be longer, as may one with its own clock."""
        numbers, signal = self.sheet.numbers, self.signal
        if not self.sheet.has_empty_cells or not np.isnan(numbers[-1, signal]).any():
            return len(numbers)
        ends = {i: len(numbers) - int(np.isnan(numbers[::-1, i]).argmin()) for i in range(numbers.shape[1])}
        shortest = min(ends[i] for i in signal)
        clocks = [ends[i] for i, role in self.left_out.items() if role is Role.TIME]
        return shortest if shortest in clocks else max(ends[i] for i in signal)


def select(
    sheets: Sequence[Sheet], options: ColumnOptions, path_labels: Sequence[str] = ()
) -> list[Selection]:
    """The files decide together, so that they end up alike."""
    for name in options.ignore if not options.known else ():
        if all(sheet.find(name) is None and name not in sheet.parts for sheet in sheets):
            need_column(sheets[0], name)
    selections = [_by_names(sheet, options) for sheet in sheets]
    for selection, label in zip(selections, path_labels, strict=False):
        selection.path_label = label
    _by_values(selections, guess_labels=bool(path_labels) and not options.keep)
    for selection in selections:
        if selection.matched and selection.sheet.signal is None and len(selection.sheet) >= TELLING_FRAMES:
            require_no_clock(selection.sheet, selection.signal)
    if len(set(path_labels)) > 1 and not options.keep:
        for selection in selections:
            _require_no_other_labels(selection)
    for selection in selections:
        _require_a_column_each(selection)
    _tell(selections)
    return selections


def require_no_clock(sheet: Sheet, channels: Sequence[int]) -> bool:
    """Columns with no names are taken for a model's channels by their count alone, and that may be chance.

    False while there are too few frames to tell.
    """
    roles = {i: clock_by_values(sheet, i) for i in channels if sheet.numbered}
    for i, role in roles.items():
        # Further along, a sensor that drifts is likelier than a clock.
        if role is Role.COUNTER or (role is Role.TIME and i in (0, len(sheet.names) - 1)):
            raise DataError(
                f"Column {i + 1} of {sheet.source} is {role}, which leaves {len(channels) - 1} channels for a model "
                f"of {len(channels)}.",
                "Use the model's own sensor, or name the columns with --channels.",
            )
    doubtful = (i for i, role in roles.items() if role is None and len(sheet) > 2)
    return len(sheet) >= TELLING_FRAMES or not any(is_steady(np.diff(sheet.numbers[:, i])) for i in doubtful)


def need_column(sheet: Sheet, name: str) -> int:
    if (index := sheet.find(name)) is None:
        raise DataError(
            f"{sheet.source} has no column {name!r}. Its {len(sheet.names)} columns are {listing(sheet.names)}.",
            "Give a name, or a number from 1.",
        )
    return index


def _by_names(sheet: Sheet, options: ColumnOptions) -> Selection:
    """Settle all that the options, the file's form and the columns' names settle."""
    everything = range(len(sheet.names))
    roles = {} if sheet.numbered else {i: role_of(name) for i, name in enumerate(sheet.names)}
    roles = {i: role for i, role in roles.items() if _name_holds(sheet, i, role)}
    known = find_by_name(sheet.names, options.known, sheet.numbered) if options.known else None
    asked = [need_column(sheet, name) for name in options.channels if name not in sheet.parts]
    if chosen := dict.fromkeys(asked or known or []):
        other = Role.NOT_CHOSEN if asked else Role.NOT_IN_MODEL
        left_out = {i: roles.get(i, other) for i in everything if i not in chosen}
        selection = Selection(sheet, list(chosen), left_out, fixed=True, matched=not asked)
    else:
        others = set() if sheet.signal is None else set(everything) - set(sheet.signal)
        selection = Selection(sheet, everything, dict.fromkeys(sorted(others), Role.NOT_SIGNAL) | roles)
    if not selection.matched:
        selection.left_out |= {i: Role.NOT_CHOSEN for i in map(sheet.find, options.ignore) if i is not None}

    selection.columns = dict(sheet.extras)
    _find_labels(selection, options)
    groups = {i: sheet.names[i] for i, role in selection.left_out.items() if role is Role.GROUP}
    groups |= {i: name for name in options.keep if (i := sheet.find(name)) is not None}
    for i, name in groups.items():
        selection.columns[name] = sheet.text(i)
        if not (selection.matched and i in chosen):
            selection.left_out[i] = Role.GROUP
    selection.columns |= {name: sheet.extras[name] for name in options.keep if name in sheet.extras}
    return selection


def _name_holds(sheet: Sheet, index: int, role: Role) -> bool:
    """Whether a name settles that a column is no signal. An analog "Trigger" is a channel like any other."""
    if role is Role.MARKER or (
        role is Role.TARGET and re.fullmatch(PERHAPS_LABELS, words(sheet.names[index]))
    ):
        values = sheet.numbers[:SAMPLE_ROWS, index]
        values = values[np.isfinite(values)]
        changes = int(np.count_nonzero(np.diff(values)))
        return 2 * changes <= len(values) or 2 * len(values) < min(len(sheet), SAMPLE_ROWS)
    return role not in (Role.SIGNAL, Role.PERHAPS_CLOCK)


def _find_labels(selection: Selection, options: ColumnOptions) -> None:
    sheet, asked = selection.sheet, options.label
    selection.labels = selection.columns.pop("label", None)
    named = [i for i, role in selection.left_out.items() if role is Role.LABEL]
    index = min(named, key=lambda i: words(sheet.names[i]) != "label", default=None)  # before "class"
    if asked == "sheet" and sheet.title and sheet.find(asked) is None:
        selection.labels, index = np.full(len(sheet), sheet.title), None
    elif asked is not None and asked.casefold() in sheet.extras:
        selection.labels, index = sheet.extras[asked.casefold()], None
        selection.columns.pop(asked.casefold(), None)
    # A model may be run on files that have no labels.
    elif asked is not None and (not options.known or sheet.find(asked) is not None):
        index = need_column(sheet, asked)
    if index is not None:
        selection.left_out[index] = Role.LABEL
        labels = sheet.text(index)
        selection.labels = labels if labels[0] or (labels != "").any() else None


def _by_values(selections: list[Selection], guess_labels: bool) -> None:
    """Leave out text, clocks, empty columns, and those that hold the answer."""
    same: dict[tuple[str, int], list[tuple[Selection, int]]] = defaultdict(list)
    for selection in selections:
        sheet = selection.sheet
        for i in () if selection.fixed else selection.signal:
            same[sheet.names[i].casefold(), len(sheet.names) * sheet.numbered].append((selection, i))
        # A clock with no telling name still gives the rate when the channels are named.
        for i, role in selection.left_out.items():
            unused = role in (Role.NOT_CHOSEN, Role.NOT_IN_MODEL) and sheet.signal is None
            if unused and (clock := clock_by_values(sheet, i)) in (Role.TIME, Role.COUNTER):
                selection.left_out[i] = clock
    for places in same.values():
        for (selection, i), role in zip(places, _why_not_signal(places), strict=False):
            selection.left_out[i] = role
    signals = {id(selection): selection.signal for selection in selections}
    for places in reversed(same.values()):  # A label may stand before another such column, at the end.
        if guess_labels and all(i not in s.left_out and s.sheet.signal is None for s, i in places):
            columns = [
                leaks.Column(s.sheet, i, signals[id(s)], s.path_label if s.labels is None else s.labels)
                for s, i in places
            ]
            if leaks.gives_label_away(columns) or leaks.is_class_number(columns):
                for selection, i in places:
                    selection.left_out[i] = Role.TARGET
                    signals[id(selection)].remove(i)


def _require_no_other_labels(selection: Selection) -> None:
    sheet = selection.sheet
    if selection.labels is None and not selection.fixed:
        for i, role in selection.left_out.items():
            if (role is Role.TEXT and i == len(sheet.names) - 1) if sheet.numbered else role is Role.TARGET:
                leaks.require_no_other_labels(sheet, i)


def _require_a_column_each(selection: Selection) -> None:
    """A database's export has a row for each value, beside the name of its channel. The names take turns."""
    sheet, signal = selection.sheet, selection.signal
    if selection.fixed or len(signal) != 1 or words(sheet.names[signal[0]]) not in _VALUE_NAMES:
        return
    for i, text in sheet.texts.items():
        if words(sheet.names[i]) in _KEY_NAMES and selection.left_out.get(i) is not Role.LABEL:
            keys = text[:SAMPLE_ROWS]
            turn = len(np.unique(keys))
            in_turn = (keys[turn:] == keys[:-turn]) & (keys[turn:] != keys[turn - 1 : -1])
            if np.count_nonzero(in_turn) > len(keys) / 2:
                raise DataError(
                    f"{sheet.source} has a row for each value, and {sheet.names[i]} says of which channel.",
                    "Give each channel a column of its own, as a pivot table does.",
                )


def _tell(selections: list[Selection]) -> None:
    """Say once what was left out unasked. Only clocks, groups and markers are to be expected."""
    names: dict[Role, dict[str, str]] = defaultdict(dict)
    for selection in selections:
        for i, role in () if selection.fixed else sorted(selection.left_out.items()):
            names[role].setdefault(selection.sheet.names[i], selection.sheet.source)
    plain = (Role.TIME, Role.COUNTER, Role.GROUP, Role.MARKER)
    if expected := [f"{name} ({role})" for role in plain for name in names[role]]:
        log.info("Not used as signal: %s.", listing(expected))
    for role in (Role.TEXT, Role.TARGET, Role.EMPTY, Role.EMPTY_IN_A_CLASS):
        if found := names[role]:
            where = f" in {next(iter(found.values()))}" * (role is Role.EMPTY)
            unlabelled = role in (Role.TEXT, Role.TARGET) and selections[0].labels is None
            advice = " If it holds the labels, name it with --label-column." * unlabelled
            log.warning("Not used as signal: %s (%s%s).%s", listing(list(found)), role, where, advice)


def _why_not_signal(places: list[tuple[Selection, int]]) -> list[Role]:
    """For one column in all the files that have it: the reason in each to leave it out, if there is one."""
    holes = [_emptiness(selection, i) for selection, i in places]
    if any(holes):
        return [hole or Role.EMPTY_ELSEWHERE for hole in holes]
    verdict = None
    for selection, i in places:
        role = Role.SIGNAL if selection.sheet.signal is not None else clock_by_values(selection.sheet, i)
        if role is Role.SIGNAL:
            return [Role.TEXT] * len(places) if all(j in other.sheet.texts for other, j in places) else []
        verdict = verdict or role
    return [verdict] * len(places) if verdict else []


def _emptiness(selection: Selection, index: int) -> Role | None:
    column, labels = selection.sheet.numbers[:, index], selection.labels
    if not selection.sheet.has_empty_cells or not (missing := np.isnan(column)).any():
        return None
    # A few cells at most are a note in the margin.
    if np.count_nonzero(~missing) <= min(_MOST_IN_A_NOTE, len(column) // 10):
        return Role.EMPTY
    if labels is None or missing.sum() < 2 or np.isin(labels[~missing], np.unique(labels[missing])).any():
        return None
    return Role.EMPTY_IN_A_CLASS


def _not_a_number(sheet: Sheet, row: int, index: int) -> DataError:
    number, cell = (
        sheet.find_cell(row, index) if sheet.find_cell else (row + 1, str(sheet.numbers[row, index]))
    )
    fault = f"holds {cell[:40]!r}, which is not a finite, plain number" if cell else "has no value"
    return DataError(
        f"{sheet.source}, {'line' if sheet.find_cell else 'frame'} {number}: column {sheet.names[index][:60]} {fault}.",
        "Fix or remove it, or leave the column out with --ignore.",
    )
