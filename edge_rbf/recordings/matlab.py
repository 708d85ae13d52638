"""MATLAB's .mat files: one variable is the signal, and others of its length may be labels, groups or time."""

import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.errors import DataError
from edge_rbf.limits import MAX_CLASSES
from edge_rbf.recordings.binary import read_as
from edge_rbf.recordings.columns import ColumnOptions, Role, listing, role_of, source_width, words
from edge_rbf.recordings.recording import numbered_names
from edge_rbf.recordings.sheet import NoFramesError, Sheet, as_texts, check_size, numbers_as_texts

Variables = dict[str, NDArray[Any]]

#: In order of preference. NinaPro's "re" variables are its labels moved to when the muscles really acted.
_LABELS = ("restimulus", "stimulus", "label", "labels", "class", "classes")
_REPETITIONS = ("rerepetition", "repetition")
_RATE = re.compile(r"fs|sr|srate|sfreq|rate|freq(uency)?|sampl?(e|ing)? ?(rate|freq(uency)?)( hz)?")
_TIME = re.compile(r"t|times?|time ?stamps?")
#: A variable is large if it has this share of the largest one's values.
_LARGE = 0.1


def read_mat(source: str, options: ColumnOptions) -> Sheet:
    variables = _load(source)
    short = {name: words(name.rpartition(".")[2]) for name in variables}
    vectors = {name: array for name, array in variables.items() if array.ndim == 1}
    labels = [name for name in vectors if name.casefold() == (options.label or "").casefold()]
    labels += [name for wanted in _LABELS for name in vectors if short[name] == wanted]
    # Beside a matrix, a vector of a few whole numbers that is called y or gesture is its labels.
    lengths = {length for array in variables.values() if array.ndim == 2 for length in array.shape}
    likely = (name for name in vectors if short[name] == "y" or role_of(short[name]) is Role.TARGET)
    labels += [name for name in likely if len(vectors[name]) in lengths and _are_classes(vectors[name])]
    times = [name for name in vectors if _TIME.fullmatch(short[name]) or role_of(short[name]) is Role.TIME]
    groups = [name for name in vectors if role_of(short[name]) is Role.GROUP or short[name] in _REPETITIONS]
    groups += [name for name in vectors if name in options.keep]
    parts = _signal_variables(variables, {*labels, *times, *groups}, options, source)

    # Labels that all differ, one for each of the shorter side, name a matrix's channels and not its frames.
    shape = variables[parts[0]].shape
    labels = [
        n for n in labels if not max(shape) > min(shape) == len(vectors[n]) == len(set(map(str, vectors[n])))
    ]
    # A vector of labels or times shows which way round a matrix is.
    lengths = {len(vectors[name]) for name in (*labels, *times)}
    tables = [variables[name].reshape(len(variables[name]), -1) for name in parts]
    tables = [
        t.T if options.transpose or (t.shape[1] in lengths and len(t) not in lengths) else t for t in tables
    ]
    if len({len(table) for table in tables}) > 1:
        raise DataError(f"{source}: {listing(parts)} differ in length.", "Pick variables of one rate.")
    # NinaPro's labels are sometimes a frame or two shorter than its signal.
    fitting = {
        name: v for name, v in vectors.items() if abs(len(v) - len(tables[0])) <= len(tables[0]) // 1000
    }
    if labels and labels[0] not in fitting:
        raise DataError(
            f"{source} has {len(vectors[labels[0]]):,} values in {labels[0]}, for {len(tables[0]):,} frames.",
            "Give each frame a label.",
        )
    length = min([len(tables[0]), *(len(fitting[name]) for name in (*labels, *groups) if name in fitting)])
    width = sum(table.shape[1] for table in tables)
    check_size(source, length, width)
    numbers = np.concatenate([table[:length] for table in tables], axis=1, out=np.empty((length, width)))

    sheet = Sheet(source, "MATLAB", numbered_names(width), numbers, numbered=True)
    sheet.parts = [name for name in (*options.channels, *options.ignore) if _named(variables, [name])]
    sheet.signal = range(width) if all(short[name] == "emg" for name in parts) else None
    sheet.clock = next(
        ((fitting[n], n) for n in times if n in fitting and fitting[n].dtype.kind != "U"), None
    )
    scalars = {short[name]: a for name, a in variables.items() if not a.ndim and a.dtype.kind != "U"}
    sheet.rate = next(
        (float(a) for name, a in scalars.items() if _RATE.fullmatch(name) and 0 < a < 1e9), None
    )
    for name in sorted(set(groups) & set(fitting), key=lambda name: (short[name] == _REPETITIONS[0], name)):
        values = fitting[name][:length]
        if short[name] in _REPETITIONS and name not in options.keep:
            name, values = "repetition", _with_rests(values)
        sheet.extras[name] = _texts(values, source)
    if labels:
        sheet.extras["label"] = _texts(fitting[labels[0]][:length], source)
        if labels[0].casefold() == (options.label or "").casefold():
            sheet.extras[labels[0].casefold()] = sheet.extras["label"]
    sheet.fields = {name: f"{float(scalars[name]):g}" for name in ("subject", "exercise") if name in scalars}
    return sheet


def require_one_numbering(sheets: Sequence[Sheet]) -> None:
    """Some of NinaPro's sets count their movements from 1 again in each exercise."""
    exercises: dict[str, Sheet] = {}
    for sheet in sheets:
        for label in np.unique(sheet.extras.get("label", [])).tolist() if "exercise" in sheet.fields else ():
            other = exercises.setdefault(label, sheet)
            if label != "0" and other.fields["exercise"] != sheet.fields["exercise"]:
                raise DataError(
                    f"{other.source} and {sheet.source} are different exercises, but both have a movement {label}.",
                    "Give the files of one exercise.",
                )


def _load(source: str) -> Variables:
    from scipy.io import loadmat, matlab, whosmat

    with read_as(source, "a MATLAB file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About variables that are not read.
        if matlab.matfile_version(source, appendmat=False)[0] == 2:
            raise DataError(
                f"{source} is a MATLAB 7.3 file, which is HDF5 and cannot be read.",
                "Save it again in MATLAB with the option -v7.",
            )
        check_size(source, sum(math.prod(shape) for _, shape, _ in whosmat(source, appendmat=False)), 1)
        return dict(_arrays(loadmat(source, appendmat=False, simplify_cells=True)))


def _arrays(struct: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            array = np.array(value, dtype=object) if isinstance(value, list) else np.asarray(value)
            is_text = (
                array.dtype == object and array.ndim == 1 and all(isinstance(cell, str) for cell in array)
            )
            yield prefix + name, array.astype(str) if is_text else array


def _named(variables: Variables, names: Sequence[str]) -> list[str]:
    return [found for name in names for found in variables if found.casefold() == name.casefold()]


def _signal_variables(
    variables: Variables, others: set[str], options: ColumnOptions, source: str
) -> list[str]:
    numeric = {name: a for name, a in variables.items() if a.dtype.kind in "biuf" and a.ndim and a.size}
    found = _named(numeric, options.channels)
    if not found:
        left = {n: a for n, a in numeric.items() if n not in {*others, *_named(numeric, options.ignore)}}
        largest = max((array.size for array in left.values()), default=0)
        large = [name for name, array in left.items() if array.size >= _LARGE * largest]
        width = source_width(options.known) or len(options.known)
        found = (
            [
                name
                for name in left
                if name.rpartition(".")[2].casefold() == "emg" and width in (0, *left[name].shape)
            ]
            or [name for name in large if width in left[name].shape]
            or [name for name in large if left[name].ndim > 1]
            or large
        )
        found = found if len(found) == 1 else []
    if found and all(numeric[name].ndim <= 2 for name in found):
        return found
    shapes = [f"{name} ({' x '.join(map(str, array.shape)) or 1})" for name, array in variables.items()]
    if not variables:
        raise NoFramesError(f"{source} holds no variables.")
    raise DataError(
        f"{source} has no single matrix of [time, channel]. Its variables are {listing(shapes, 30)}.",
        "Name the signal's variables with --channels, or save one matrix to a file.",
    )


def _are_classes(values: NDArray[Any]) -> bool:
    whole = values.dtype.kind in "Ubiu" or (
        values.dtype.kind == "f" and bool((values == values.round()).all())
    )
    return whole and len(np.unique(values)) <= MAX_CLASSES


def _texts(values: NDArray[Any], source: str) -> NDArray[Any]:
    if values.dtype.kind in "biuf":
        return numbers_as_texts(values.astype(np.float64))
    names, codes = np.unique(values.astype(str), return_inverse=True)
    return as_texts(names.tolist(), source)[codes]


def _with_rests(repetitions: NDArray[Any]) -> NDArray[Any]:
    """Rests have the repetition 0. Each goes with the movement after it, so that every repetition has some."""
    moving = np.flatnonzero(repetitions)
    if not len(moving):
        return repetitions
    following = np.searchsorted(moving, np.arange(len(repetitions))).clip(max=len(moving) - 1)
    return np.asarray(repetitions[moving[following]])
