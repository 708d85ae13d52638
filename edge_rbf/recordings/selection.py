"""Which columns of the files are signal, labels, groups or clocks; and the frames that result."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError
from edge_rbf.recordings.clocks import clock_by_values
from edge_rbf.recordings.columns import ColumnOptions, Role, find_by_name, listing, role_of, words
from edge_rbf.recordings.sheet import Sheet

log = logging.getLogger(__name__)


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
        frames = sheet.numbers.reshape(-1)[: len(sheet) * len(signal)].reshape(-1, len(signal))
        step = max(1, 32_768 // len(signal))
        for start in range(0, len(frames), step):
            block = sheet.numbers[start : start + step].take(signal, axis=1)
            if not np.isfinite(block).all():
                row, place = np.argwhere(~np.isfinite(block))[0].tolist()
                raise _not_a_number(sheet, start + row, signal[place])
            frames[start : start + step] = block
        return frames


def select(sheets: Sequence[Sheet], options: ColumnOptions) -> list[Selection]:
    """The files decide together, so that they end up alike."""
    for name in options.ignore if not options.known else ():
        if all(sheet.find(name) is None for sheet in sheets):
            need_column(sheets[0], name)
    selections = [_by_names(sheet, options) for sheet in sheets]
    _by_values(selections)
    first, plain = selections[0], (Role.TIME, Role.COUNTER, Role.GROUP)
    unused = [f"{first.sheet.names[i]} ({role})" for i, role in first.left_out.items() if role in plain]
    if unused and not first.fixed:
        log.info("Not used as signal: %s.", listing(unused))
    return selections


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
    roles = {i: role for i, role in roles.items() if role not in (Role.SIGNAL, Role.PERHAPS_CLOCK)}
    known = find_by_name(sheet.names, options.known, sheet.numbered) if options.known else None
    if chosen := dict.fromkeys([need_column(sheet, name) for name in options.channels] or known or []):
        other = Role.NOT_CHOSEN if options.channels else Role.NOT_IN_MODEL
        left_out = {i: roles.get(i, other) for i in everything if i not in chosen}
        selection = Selection(sheet, list(chosen), left_out, fixed=True, matched=not options.channels)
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


def _find_labels(selection: Selection, options: ColumnOptions) -> None:
    sheet, asked = selection.sheet, options.label
    selection.labels = selection.columns.pop("label", None)
    named = [i for i, role in selection.left_out.items() if role is Role.LABEL]
    index = min(named, key=lambda i: words(sheet.names[i]) != "label", default=None)  # before "class"
    if asked is not None and asked.casefold() in sheet.extras:
        selection.labels, index = sheet.extras[asked.casefold()], None
    # A model may be run on files that have no labels.
    elif asked is not None and (not options.known or sheet.find(asked) is not None):
        index = need_column(sheet, asked)
    if index is not None:
        selection.left_out[index] = Role.LABEL
        labels = sheet.text(index)
        selection.labels = labels if labels[0] or (labels != "").any() else None


def _by_values(selections: list[Selection]) -> None:
    """Leave out text, clocks and empty columns."""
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
    noted: dict[str, list[str]] = defaultdict(list)
    for places in same.values():
        for (selection, i), role in zip(places, roles := _why_not_signal(places), strict=False):
            selection.left_out[i] = role
        if roles:
            (selection, i), role = min(
                zip(places, roles, strict=True), key=lambda p: p[1] is Role.EMPTY_ELSEWHERE
            )
            reason = f"{role} in {selection.sheet.source}" if role is Role.EMPTY else role
            noted[reason].append(selection.sheet.names[i])
    for reason, names in noted.items():
        advice = " If it holds the labels, name it with --label-column." * (reason == Role.TEXT)
        if reason not in (Role.TIME, Role.COUNTER):
            log.warning("Not used as signal: %s (%s).%s", listing(names), reason, advice)


def _why_not_signal(places: list[tuple[Selection, int]]) -> list[Role]:
    """For one column in all the files that have it: the reason in each to leave it out, if there is one."""
    holes = [_emptiness(selection.sheet.numbers[:, i], selection.labels) for selection, i in places]
    if any(holes):
        return [hole or Role.EMPTY_ELSEWHERE for hole in holes]
    verdict = None
    for selection, i in places:
        role = Role.SIGNAL if selection.sheet.signal is not None else clock_by_values(selection.sheet, i)
        if role is Role.SIGNAL:
            return [Role.TEXT] * len(places) if all(j in other.sheet.texts for other, j in places) else []
        verdict = verdict or role
    return [verdict] * len(places) if verdict else []


def _emptiness(column: Floats, labels: Texts | None) -> Role | None:
    if (labels is None and column[0] == column[0]) or not (missing := np.isnan(column)).any():
        return None
    if missing.all():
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
