"""Which columns of the files are signal, labels, groups or clocks; and the recordings that result."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edge_rbf.arrays import Floats, Texts
from edge_rbf.errors import DataError
from edge_rbf.recordings.clocks import clock_by_values
from edge_rbf.recordings.columns import Role, find_by_name, listing, role_of, words
from edge_rbf.recordings.sheet import Column, Sheet, as_texts, is_text

log = logging.getLogger(__name__)

LABEL, GROUP, TIME, COUNTER, TEXT = "labels", "a group or target", "time", "a counter", "text"
NOT_CHOSEN, NOT_SIGNAL, NOT_IN_MODEL = "not chosen", "not a signal channel", "not a channel of the model"
EMPTY, EMPTY_ELSEWHERE, EMPTY_IN_A_CLASS = "empty", "empty in other files", "empty in some classes"
_BY_ROLE = {Role.LABEL: LABEL, Role.GROUP: GROUP, Role.TIME: TIME, Role.COUNTER: COUNTER}


@dataclass(frozen=True)
class Wishes:
    """What the user said about columns, each by name or by number from 1."""

    label: str | None
    channels: Sequence[str]
    ignore: Sequence[str]
    keep: Sequence[str]
    known: Sequence[str]

    def wants_text(self, index: int, name: str) -> bool:
        """Whether a column's cells must stay as they were written."""
        asked = [wish.casefold() for wish in (*self.keep, self.label or "") if wish]
        if name.casefold() in asked or str(index + 1) in asked:
            return True
        if role_of(name) not in (Role.LABEL, Role.GROUP):
            return False
        return not {name.casefold(), str(index + 1)} & {w.casefold() for w in (*self.channels, *self.known)}


@dataclass
class Plan:
    """What to do with each column of one sheet."""

    sheet: Sheet
    #: The columns that may be signal, in order. Those in `left_out` are not.
    candidates: list[int]
    left_out: dict[int, str] = field(default_factory=dict)
    #: The user or the model named the channels, so none is left out on a guess.
    fixed: bool = False
    #: The channels are the model's, in its order.
    matched: bool = False
    labels: Texts | None = None
    columns: dict[str, Texts] = field(default_factory=dict)

    @property
    def signal(self) -> list[int]:
        return [i for i in self.candidates if i not in self.left_out]


def locate(sheet: Sheet, wish: str) -> int | None:
    """The column of this name, in any letter case, or else of this number."""
    if wish in sheet.places:
        return sheet.places[wish]
    if (place := sheet.places.get(wish.strip().casefold())) is not None:
        return place
    return int(wish) - 1 if wish.isdecimal() and 0 < float(wish) <= len(sheet.names) else None


def no_such_column(sheet: Sheet, wish: str) -> DataError:
    return DataError(
        f"{sheet.source} has no column {wish!r}. Its {len(sheet.names)} columns are {listing(sheet.names)}; "
        "give a name, or a number from 1."
    )


def _need(sheet: Sheet, wish: str) -> int:
    if (index := locate(sheet, wish)) is None:
        raise no_such_column(sheet, wish)
    return index


def plan_by_names(sheet: Sheet, wishes: Wishes) -> Plan:
    """Settle all that the user's wishes, the file's form and the columns' names settle."""
    everything = list(range(len(sheet.names)))
    plan = Plan(sheet, everything, columns=dict(sheet.extras))
    plan.labels = plan.columns.pop("label", None)
    roles = {} if sheet.numbered else {i: _BY_ROLE.get(role_of(name)) for i, name in enumerate(sheet.names)}
    reasons = {i: reason for i, reason in roles.items() if reason}

    known = find_by_name(sheet.names, wishes.known, sheet.numbered) if wishes.known else None
    if wishes.channels or known:
        chosen = [_need(sheet, wish) for wish in wishes.channels] or known or []
        plan.candidates, plan.fixed, plan.matched = list(dict.fromkeys(chosen)), True, not wishes.channels
        others = set(everything) - set(chosen)
        plan.left_out = {
            i: reasons.get(i, NOT_IN_MODEL if plan.matched else NOT_CHOSEN) for i in sorted(others)
        }
    else:
        others = set() if sheet.signal is None else set(everything) - set(sheet.signal)
        plan.left_out = dict.fromkeys(sorted(others), NOT_SIGNAL) | reasons
    if not plan.matched:
        ignored = (locate(sheet, wish) for wish in wishes.ignore)
        plan.left_out |= {i: NOT_CHOSEN for i in ignored if i is not None}

    _find_labels(plan, wishes)
    for i, reason in plan.left_out.items():
        if reason == GROUP:
            plan.columns[sheet.names[i]] = as_texts(sheet.columns[i], sheet.source)
    for wish in wishes.keep:
        if (index := locate(sheet, wish)) is not None:
            plan.columns.pop(sheet.names[index], None)
            plan.columns[wish] = as_texts(sheet.columns[index], sheet.source)
            if not (plan.matched and index in plan.candidates):
                plan.left_out[index] = GROUP
        elif wish in sheet.extras:
            plan.columns[wish] = sheet.extras[wish]
    return plan


def _find_labels(plan: Plan, wishes: Wishes) -> None:
    sheet = plan.sheet
    # "label" goes before "class".
    named = sorted(
        (i for i, why in plan.left_out.items() if why == LABEL),
        key=lambda i: words(sheet.names[i]) != "label",
    )
    index = named[0] if named else None
    if wishes.label is not None:
        if wishes.label.casefold() in sheet.extras:
            plan.labels = sheet.extras[wishes.label.casefold()]
            return
        # A model may be run on files that have no labels.
        if not wishes.known or locate(sheet, wishes.label) is not None:
            index = _need(sheet, wishes.label)
    if index is not None:
        plan.left_out[index] = LABEL
        labels = as_texts(sheet.columns[index], sheet.source)
        plan.labels = labels if labels[0] or (labels != "").any() else None


def settle_by_values(plans: list[Plan]) -> None:
    """Leave out text, clocks and empty columns. The files decide together, so that they end up alike."""
    same: dict[tuple[str, int], list[tuple[Plan, int]]] = defaultdict(list)
    for plan in plans:
        sheet = plan.sheet
        for i in plan.signal:
            if not plan.fixed:
                same[sheet.names[i].casefold(), len(sheet.names) * sheet.numbered].append((plan, i))
        # A clock with no telling name still gives the rate when the channels are named.
        for i, reason in plan.left_out.items():
            if reason in (NOT_CHOSEN, NOT_IN_MODEL) and sheet.signal is None:
                plan.left_out[i] = _BY_ROLE.get(clock_by_values(sheet, i) or Role.SIGNAL, reason)
    noted: dict[str, list[str]] = defaultdict(list)
    for places in same.values():
        if reasons := _why_not_signal(places):
            for (plan, i), reason in zip(places, reasons, strict=True):
                plan.left_out[i] = reason
            (plan, i), reason = next(p for p in zip(places, reasons, strict=True) if p[1] != EMPTY_ELSEWHERE)
            noted[f"{reason} in {plan.sheet.source}" if reason == EMPTY else reason].append(
                plan.sheet.names[i]
            )
    for reason, names in noted.items():
        advice = " If it holds the labels, name it with --label-column." * (reason == TEXT)
        if reason not in (TIME, COUNTER):
            log.warning("Not used as signal: %s (%s).%s", listing(names), reason, advice)


def _why_not_signal(places: list[tuple[Plan, int]]) -> list[str] | None:
    """For one column in all the files that have it: the reason in each to leave it out, if there is one."""
    holes = [_emptiness(plan.sheet.columns[i], plan.labels) for plan, i in places]
    if any(holes):
        return [hole or EMPTY_ELSEWHERE for hole in holes]
    verdict = None
    for plan, i in places:
        role = Role.SIGNAL if plan.sheet.signal is not None else clock_by_values(plan.sheet, i)
        if role is Role.SIGNAL:
            return [TEXT] * len(places) if all(is_text(p.sheet.columns[j]) for p, j in places) else None
        verdict = verdict or role
    return [_BY_ROLE[verdict]] * len(places) if verdict else None


def _emptiness(column: Column, labels: Texts | None) -> str:
    if column.dtype.kind != "f" or (labels is None and column[0] == column[0]):
        return ""
    missing = np.isnan(column)
    if missing.all():
        return EMPTY
    if labels is not None and np.count_nonzero(missing) > 1:
        return "" if np.isin(labels[~missing], np.unique(labels[missing])).any() else EMPTY_IN_A_CLASS
    return ""


def channel_names(plan: Plan) -> tuple[str, ...]:
    """The names of the signal columns. Numbered ones always show how many columns their file has."""
    sheet, signal = plan.sheet, plan.signal
    width = len(sheet.names)
    suffix = f" of {width}" if sheet.numbered and width - 1 not in signal else ""
    return tuple(sheet.names[i] + suffix for i in signal)


def frames_of(plan: Plan) -> Floats:
    """The signal columns side by side, all finite."""
    sheet, signal = plan.sheet, plan.signal
    if not signal:
        reasons = [f"{sheet.names[i]} ({reason})" for i, reason in plan.left_out.items()]
        raise DataError(
            f"{sheet.source} has no signal column: {listing(reasons)}.", "Pick some with --channels."
        )
    columns = [sheet.columns[i] for i in signal]
    for i, column in zip(signal, columns, strict=True):
        if is_text(column):
            raise _not_a_number(sheet, 0, i)
    frames = np.empty((len(sheet), len(signal)))
    rows = max(256, 32_768 // len(signal))  # In blocks that fit the cache, which is twice as quick.
    for start in range(0, len(frames), rows):
        block = frames[start : start + rows]
        for place, column in enumerate(columns):
            block[:, place] = column[start : start + rows]
        if not np.isfinite(block).all():
            row, place = np.argwhere(~np.isfinite(block))[0].tolist()
            raise _not_a_number(sheet, start + row, signal[place])
    return frames


def _not_a_number(sheet: Sheet, row: int, index: int) -> DataError:
    if sheet.find_cell:
        line, cell = sheet.find_cell(row, index)
        where = f"line {line}"
    else:
        where, cell = f"frame {row + 1}", str(sheet.columns[index][row])
    fault = f"holds {cell[:40]!r}, which is not a finite, plain number" if cell else "has no value"
    return DataError(
        f"{sheet.source}, {where}: column {sheet.names[index][:60]} {fault}.",
        "Fix or remove it, or leave the column out with --ignore.",
    )
