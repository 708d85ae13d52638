"""Cross-validation folds that never split a recording's overlapping windows between the two sides."""

import re
from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Ints, Texts
from edge_rbf.errors import DataError
from edge_rbf.methods.cross_validation import MAX_FOLDS, Folds, blocks, deal, folds_of
from edge_rbf.recordings.columns import listing
from edge_rbf.training.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Split:
    folds: Folds
    #: What each fold holds out, for the user to read.
    held_out: str
    #: Both sides come from the same recordings, so they are more alike than later ones will be.
    within_recordings: bool = False

    def inside(self, rows: Ints) -> Folds:
        """The same folds, within one fold's training rows."""
        parts = [(np.intersect1d(train, rows), np.intersect1d(test, rows)) for train, test in self.folds]
        return [(train, test) for train, test in parts if len(train) > 1 and len(test)]


def split(data: Dataset, group: str | None = None, forward: bool = False) -> Split:
    """By `group`, or else by the coarsest field or column that every class spans, or else by recording."""
    known = _groups(data)
    if group not in (None, "recording"):
        name = next((name for name in known if name.casefold() == str(group).casefold()), None)
        if name is None:
            raise DataError(
                f"There is no field or column {group!r} to split by. Known: {listing([*known, 'recording'])}."
            )
        if len(set(known[name])) < 2:
            raise DataError(
                f"Every recording has the same {name}, so none can be held out.", "Split by something else."
            )
        return _by_group(name, known[name], data.labels, forward)
    if data.target:
        known = {
            name: values for name, values in known.items() if name.casefold() != data.names[0].casefold()
        }
    known = {name: values for name, values in known.items() if "concentration" not in name.casefold()}
    spanned = [name for name, values in known.items() if group is None and _spans(values, data.labels)]
    if spanned:
        coarsest = min(
            spanned,
            key=lambda name: (bool(re.match("rep|trial|take|run", name, re.I)), len(set(known[name]))),
        )
        return _by_group(coarsest, known[coarsest], data.labels, forward)
    return _by_recording(data, forward)


def _groups(data: Dataset) -> dict[str, Texts]:
    """Each window's value of every field and column that all the recordings have."""
    first, counts = data.recordings[0], np.bincount(data.origin, minlength=len(data.recordings))
    last_frames = np.split(data.last_frames, np.cumsum(counts)[:-1])
    return {
        name: np.concatenate(
            [
                r.columns[name][frames] if name in r.columns else np.full(len(frames), r.fields[name])
                for r, frames in zip(data.recordings, last_frames, strict=True)
            ]
        )
        for name in (*first.fields, *first.columns)
        if all(name in r.fields or name in r.columns for r in data.recordings)
    }


def _spans(values: Texts, labels: Ints) -> bool:
    return all(len(np.unique(values[labels == label])) > 1 for label in np.unique(labels))


def _natural(text: str) -> list[tuple[int, str]]:
    """So that day 10 comes after day 9."""
    return [(int(digits or -1), rest) for digits, rest in re.findall(r"(\d{0,18})(\D*)", text)]


def _by_group(name: str, values: Texts, labels: Ints, forward: bool) -> Split:
    distinct, codes = np.unique(values, return_inverse=True)
    order = sorted(range(len(distinct)), key=lambda i: _natural(str(distinct[i])))
    count, place = min(len(order), MAX_FOLDS), np.argsort(order)[codes]
    fold = place * count // len(order) if forward else deal(place, labels, count)
    shown = listing([str(distinct[i]) for i in order])
    how = "each in turn" if count == len(order) else f"in {count} folds"
    how = "each from the earlier ones" if forward else how
    return Split(folds_of(fold, forward), f"whole values of {name} ({shown}), {how}")


def _by_recording(data: Dataset, forward: bool) -> Split:
    """Each class's recordings are dealt out in turn. A class that has only one is split by time."""
    front = data.fronts[0]
    gap = -(-front.window // front.hop) if front.window > 1 else 0  # windows that overlap, and one more
    members = [np.flatnonzero(data.labels == label) for label in range(len(data.names))]
    places = [np.unique(data.origin[rows], return_inverse=True)[1] for rows in members]
    most = max(place.max() + 1 for place in places)
    count = int(min(most, MAX_FOLDS)) if most > 1 else MAX_FOLDS
    if most == 1 and gap:
        count = int(np.clip(min(map(len, members)) // (2 * gap), 2, MAX_FOLDS))

    fold = deal(data.labels * len(data.recordings) + data.origin, data.labels, count)
    stretch, used, by_time = blocks(data.labels, count) % count, np.ones(len(fold), bool), []
    for name, rows, place in zip(data.names, members, places, strict=True):
        if place.any():
            fold[rows] = place * count // (place.max() + 1) if forward else fold[rows]
        elif len(rows) < 2 * gap + 2:
            fold[rows] = -1
        else:
            by_time.append(name)
            fold[rows] = stretch[rows]
            for edge in np.flatnonzero(np.diff(fold[rows])) + 1:
                used[rows[edge : edge + gap]] = False
    kept = np.flatnonzero(used)
    folds = [(kept[train], kept[test]) for train, test in folds_of(fold[kept], forward)]

    in_time = "stretches of time, with a gap" if gap else "blocks of consecutive rows"
    if not folds:
        return Split([], "nothing, since no class has a second recording")
    if most == 1:
        one = "one recording" + " a class" * (len(members) > 1)
        return Split(
            folds, f"{in_time}, since there is {one}; later recordings may well score lower", bool(gap)
        )
    how = (
        "later recordings, each from the earlier ones"
        if forward
        else f"whole recordings, in {len(folds)} folds"
    )
    return Split(folds, how + (f"; for {listing(by_time)}, with one recording, {in_time}" if by_time else ""))
