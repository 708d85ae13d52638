"""Cross-validation folds that hold out the largest whole that the data has: folders, a field, files or time."""

import re
from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Ints, Texts
from edge_rbf.errors import DataError
from edge_rbf.methods.cross_validation import MAX_FOLDS, Folds, blocks, deal, folds_of
from edge_rbf.recordings.columns import listing
from edge_rbf.training.dataset import Dataset

_FOLDER = "folder"
_REPETITION = re.compile(r"(rep(etition)?|trial|take|run)s?(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Split:
    folds: Folds
    #: What each fold holds out, for the user to read.
    held_out: str
    #: For each window, the whole that counts as one trial. Windows of one are alike, and so are their errors.
    groups: Ints
    #: Both sides come from the same recordings, so they are more alike than later ones will be.
    within_recordings: bool = False

    def inside(self, rows: Ints) -> Folds:
        """The same folds, within one fold's training rows."""
        parts = [(np.intersect1d(train, rows), np.intersect1d(test, rows)) for train, test in self.folds]
        return [(train, test) for train, test in parts if len(train) > 1 and len(test)]


def split(data: Dataset, group: str | None = None, forward: bool = False) -> Split:
    """By `group`, or else by the coarsest folders, field or column that the classes span, or else by file."""
    known, folders = _fields(data), _folders(data)
    above = None
    if folders is not None:  # A field may name the same folders.
        above = next((name for name, values in known.items() if np.array_equal(values, folders)), _FOLDER)
        known = {above: folders, **known}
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
        return _by_group(data, name, known[name], forward, name == above)

    def fineness(name: str) -> tuple[bool, bool, int]:
        return _repeats(name, known[name]), name != above, len(set(known[name]))

    amounts = re.compile(
        "concentration" + f"|^{re.escape(data.names[0])}$" * bool(data.target), re.IGNORECASE
    )
    spanned = [
        name
        for name, values in known.items()
        if not group and not amounts.search(name) and (name == above or _spanning(values, data.labels).all())
    ]
    if spanned:
        coarsest = min(spanned, key=fineness)
        return _by_group(data, coarsest, known[coarsest], forward, coarsest == above)
    return _by_file(data, forward)


def by_stretch(data: Dataset) -> Split:
    """Each stretch of one label on its own, however the stretches are filed, named or grouped."""
    return _by_unit(data, data.labels * len(data.recordings) + data.origin, forward=False)


def _fields(data: Dataset) -> dict[str, Texts]:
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


def _folders(data: Dataset) -> Texts | None:
    """Each window's folder, at the highest level where most classes are in more than one."""
    paths = [data.folders[r.source] for r in data.recordings]
    for depth in range(max(map(len, paths))):
        names = np.array([path[depth] if depth < len(path) else "." for path in paths])
        if len(set(names)) > 1 and _spanning(names[data.origin], data.labels).mean() > 0.5:
            return np.asarray(names[data.origin])
    return None


def _spanning(values: Texts | Ints, labels: Ints) -> np.ndarray:
    """For each class, whether it has more than one of these values."""
    first = values[np.unique(labels, return_index=True)[1]]
    return np.bincount(labels, values != first[labels]) > 0


def _repeats(name: str, values: Texts) -> bool:
    """Whether these are named as repetitions are."""
    return bool(_REPETITION.match(name) or _REPETITION.match(str(values[0])))


def _natural(text: str) -> list[tuple[int, str]]:
    """So that day 10 comes after day 9."""
    return [(int(digits or -1), rest) for digits, rest in re.findall(r"(\d{0,18})(\D*)", text)]


def _by_group(data: Dataset, name: str, values: Texts, forward: bool, folders: bool) -> Split:
    distinct, codes = np.unique(values, return_inverse=True)
    order = sorted(range(len(distinct)), key=lambda i: _natural(str(distinct[i])))
    count, place = min(len(order), MAX_FOLDS), np.argsort(order)[codes]
    fold = place * count // len(order) if forward else deal(place, data.labels, count)
    how = "each in turn" if count == len(order) else f"in {count} folds"
    how = "each from the earlier ones" if forward else how
    what = "whole folders" if name == _FOLDER else f"whole values of {name}"
    said = f"{what} ({listing([str(distinct[i]) for i in order])}), {how}"
    if (spanning := _spanning(place, data.labels)).any() and not spanning.all():
        fold[~spanning[data.labels]] = -1
        said += f"; not tested, for being in only one: {listing(np.array(data.names)[~spanning].tolist())}"
    if _spanning(fold, _files(data)).any():
        said += f"; a file is split where its {name} changes"
    # A folder may be another wearing, whatever it is called.
    groups = place * len(data.names) + data.labels if _repeats(name, values) and not folders else place
    return Split(folds_of(fold, forward), said, groups)


def _files(data: Dataset) -> Ints:
    places = {source: i for i, source in enumerate(dict.fromkeys(r.source for r in data.recordings))}
    return np.unique(np.array([places[r.source] for r in data.recordings])[data.origin], return_inverse=True)[
        1
    ]


def _by_file(data: Dataset, forward: bool) -> Split:
    """Only a class that is in one file is held out in parts of it."""
    files = _files(data)
    whole = _spanning(files, data.labels)[data.labels]
    stretches = files.max() + 1 + data.labels * len(data.recordings) + data.origin
    made = _by_unit(data, np.where(whole, files, stretches), forward)
    if not made.folds:
        return made
    timed = (
        "later recordings, each from the earlier ones"
        if forward
        else f"whole recordings, in {len(made.folds)} folds"
    )
    tested = np.zeros(len(whole), bool)
    tested[np.concatenate([test for _, test in made.folds])] = True
    if whole.all():
        said = timed
    elif whole.any():
        parted, untested = (
            set(data.labels[~whole & tested]),
            set(data.labels[~whole]) - set(data.labels[tested]),
        )
        said = timed + "".join(
            f"; {listing([data.names[i] for i in sorted(labels)])}, in one file, {fate}"
            for labels, fate in (
                (parted, f"had that file split into {made.held_out}"),
                (untested, "was not tested"),
            )
            if labels
        )
    else:
        one = "one file" + " a class" * bool(files.max())
        said = f"{made.held_out}: there is {one}, which had to be split, so later recordings may well score lower"
    return Split(made.folds, said, made.groups)


def _by_unit(data: Dataset, units: Ints, forward: bool) -> Split:
    """Units are dealt out whole. A class that has only one is split by time. `held_out` names such parts."""
    front = data.fronts[0]
    gap = -(-front.window // front.hop) if front.window > 1 else 0  # windows that overlap, and one more
    members = [np.flatnonzero(data.labels == label) for label in range(len(data.names))]
    places = [np.unique(units[rows], return_inverse=True)[1] for rows in members]
    most = max(place.max() + 1 for place in places)
    count = int(min(most, MAX_FOLDS)) if most > 1 else MAX_FOLDS
    if most == 1 and gap:
        count = int(np.clip(min(map(len, members)) // (2 * gap), 2, MAX_FOLDS))

    fold, groups = deal(units, data.labels, count), units.copy()
    for rows, place in zip(members, places, strict=True) if forward else ():
        fold[rows] = place * count // (place.max() + 1)
    if forward:  # A unit of several classes goes by its first.
        _, first, codes = np.unique(units, return_index=True, return_inverse=True)
        fold = fold[first][codes]
    stretch, used, by_time = blocks(data.labels, count) % count, np.ones(len(fold), bool), False
    for rows in (rows for rows, place in zip(members, places, strict=True) if not place.any()):
        fold[rows] = stretch[rows] if len(rows) >= 2 * gap + 2 else -1
        by_time = by_time or fold[rows[0]] >= 0
        if not data.traits.timed:  # A table's rows are taken to be separate trials.
            groups[rows] = -1 - rows
        for edge in np.flatnonzero(np.diff(fold[rows])) + 1:
            used[rows[edge : edge + gap]] = False
    kept = np.flatnonzero(used)
    folds = [(kept[train], kept[test]) for train, test in folds_of(fold[kept], forward)]
    if not folds:
        return Split([], "nothing, since no class has a second recording", groups)
    in_time = "stretches of time, with a gap" if gap else "blocks of consecutive rows"
    return Split(folds, in_time if by_time else "stretches of one label", groups, most == 1 and bool(gap))
