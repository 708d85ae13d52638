"""Finding the files, and what their paths say: a label, and the fields of a pattern."""

import itertools
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_rbf.errors import DataError
from edge_rbf.recordings.columns import listing, words

log = logging.getLogger(__name__)

SUFFIXES: tuple[str, ...] = (".csv", ".tsv", ".txt", ".log", ".dat", ".data", ".libsvm", ".svm")
SUFFIXES += (".json", ".jsonl", ".bmerawdata", ".wav", ".npy", ".xlsx", ".lvm", ".mat", ".edf", ".bdf")
_BESIDE_DATA = re.compile(r"~\$|(readme|licen[cs]e)\b|.*\.bmelabelinfo$", re.IGNORECASE)
#: Words that count or collect recordings, and so name no class.
_GENERIC = re.compile(
    r"(rec|record|recording|take|trial|rep|repetition|sample|session|capture|sniff|measurement|log|file|data"
    r"|dataset|set|raw|emg|enose|csv|day|subject|train|training|test|testing|new|old|later|flat|tmp|download"
    r"|desktop|document|gesture|odou?r|smell|class|classe|label)s?"
)
#: ...but "class_1" is what a class may be called.
_KINDS = re.compile(r"(gesture|odou?r|smell|class|label) \w+")
#: Folders named so hold what was recorded on one occasion, unless the occasion is itself the class.
_OCCASION = re.compile(
    r"(day|week|session|sess|subject|subj|person|participant|user|batch|run|trial|take|rep)"
    r"( ?\d+| [a-z]|[a-d])"  # "runs" is no run.
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|20\d\d ?[01]\d ?[0-3]\d"
)


@dataclass
class Found:
    """A file to read."""

    path: str
    label: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    #: The user named this file, and not just a folder that holds it.
    named: bool = False
    name_label: str | None = None
    #: The label is the pattern's.
    by_pattern: bool = False


def find_files(paths: Sequence[str], pattern: str | None = None) -> list[Found]:
    """The files in `paths`, each once, sorted by path."""
    found: dict[str, Found] = {}
    loose: dict[Path, list[Found]] = defaultdict(list)
    for given in map(Path, paths):
        files = list(_walk(given)) if given.is_dir() else [(given.parent, given.name)]
        if not files:
            others = sorted({path.suffix for path in itertools.islice(given.rglob("*.*"), 1000)} - {""})
            only = f", only files that end in {listing(others, 5)}" * bool(others)
            raise DataError(f"{given} holds no recordings{only}.", f"These are read: {', '.join(SUFFIXES)}.")
        named = not given.is_dir()
        if named and len(paths) > 1 and _BESIDE_DATA.match(given.name):  # Caught by the shell's *.
            continue
        for folder, name in files:
            file = Found(str(folder / name), folder.name, named=named)
            if found.setdefault(os.path.abspath(file.path), file) is not file:  # noqa: PTH100
                continue
            # An Edge Impulse export has its labels in the names, under training/ and testing/.
            if named or folder == given or folder.name in ("training", "testing"):
                loose[folder].append(file)
    if not found:
        raise DataError("No recordings were given.", "Name files or folders.")
    for folder, inside in loose.items():
        _label_loose_files(Path(os.path.abspath(folder)).name, inside, several=len(loose) > 1)  # noqa: PTH100
    _note_classes_in_names(list(found.values()))
    if pattern is not None:
        found = _apply_pattern(found, pattern)
    return sorted(found.values(), key=lambda file: file.path)


def _walk(top: Path) -> Iterator[tuple[Path, str]]:
    def refuse(error: OSError) -> None:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.")

    visited: set[Path] = set()
    others: list[str] = []
    for path, folders, names in os.walk(top, onerror=refuse, followlinks=True):
        folder = Path(path)
        if (real := folder.resolve()) in visited:  # A link back to a folder that has been read.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in names:
            if name.startswith(".") or _BESIDE_DATA.match(name):
                continue
            if name.lower().endswith(SUFFIXES):
                yield folder, name
            else:
                others.append(name)
    if others:
        log.info("Passed over in %s, as not recordings by their names: %s.", top, listing(sorted(others), 3))


def _is_generic(name: str) -> bool:
    """Whether a name is only words such as "rec" or "data", with numbers or letters that count them."""
    text = words(name)
    parts = [part for part in text.split() if not part.isdigit() and not (len(part) == 1 and part.isascii())]
    return bool(parts) and all(map(_GENERIC.fullmatch, parts)) and not _KINDS.fullmatch(text)


def names_a_class(title: str) -> bool:
    """Whether the name of a workbook's sheet may be a label, and does not just count sheets."""
    return not (
        _is_generic(title)
        or re.fullmatch(r"(sheet|tabelle|feuil|hoja|foglio|blad|planilha)? ?\d+", words(title))
    )


def _only_counts(name: str, folder: str, several: bool) -> bool:
    """Whether a file's name tells one take from another, and not one class from another."""
    stem, text = name.split(".")[0], words(name.split(".")[0])
    if _is_generic(stem) or not stem:
        return True
    if name.count(".") > 1:  # LABEL.anything.csv
        return False
    if len(stem) == 1 and several:
        return True
    if re.search(r"\d", stem) and (several or not re.search(r"[^\W\d]{2}", re.sub(r"\brun\b", "", text))):
        return True
    return bool(re.fullmatch(rf"{re.escape(words(folder))}( \d+| [a-z])+", text))


def _label_loose_files(folder: str, files: list[Found], several: bool) -> None:
    """Label the files of one folder, when that folder was not found inside a given one."""
    names = [os.path.basename(file.path) for file in files]  # noqa: PTH119
    by_folder = folder and not _is_generic(folder) and all(_only_counts(n, folder, several) for n in names)
    for file, name in zip(files, names, strict=True):
        stem = name.split(".")[0]
        file.label, file.name_label = (
            (folder, stem if stem.isdigit() else None) if by_folder else (stem, None)
        )


def _note_classes_in_names(files: list[Found]) -> None:
    """In `day1/fist_0.csv` and `day2/fist_0.csv`, the class may be the folder's or the name's."""
    if not all(_OCCASION.fullmatch(words(file.label)) for file in files):
        return
    names = [re.sub(r"[-_ ]*\d*$", "", Path(file.path).name.split(".")[0]) for file in files]
    # Takes may have letters for numbers.
    names = [name if _KINDS.fullmatch(words(name)) else re.sub(r"[-_ ][A-Za-z]$", "", name) for name in names]
    places = {(name, file.label) for name, file in zip(names, files, strict=True)}
    if 1 < len(set(names)) < len(places) and all(len(name) > 1 and not _is_generic(name) for name in names):
        for name, file in zip(names, files, strict=True):
            file.name_label = name


def _apply_pattern(found: dict[str, Found], pattern: str) -> dict[str, Found]:
    expression, names = _compile(pattern)
    matched = {}
    for whole, file in found.items():
        if match := expression.search(Path(whole).as_posix()):
            file.fields = dict(zip(names, match.groups(), strict=True))
            if "label" in file.fields:
                file.label, file.name_label, file.by_pattern = file.fields.pop("label"), None, True
            matched[whole] = file
    missed = [file for whole, file in found.items() if whole not in matched]
    if not matched or any(file.named for file in missed):
        example = next((file for file in missed if file.named), missed[0])
        raise DataError(
            f"{example.path} does not fit the pattern {pattern}. A pattern matches the end of a path."
        )
    if missed:
        log.warning("Left out, for not fitting %s: %s.", pattern, listing([file.path for file in missed], 3))
    return matched


def _compile(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    names: list[str] = []
    expression = ""
    for piece in re.split(r"(\{\w+\}|\*+)", pattern.replace("\\", "/").removeprefix("./").lstrip("/")):
        if re.fullmatch(r"\{\w+\}", piece):
            name = piece[1:-1]
            expression += f"(?:\\{names.index(name) + 1})" if name in names else "([^/]+?)"
            names += [name] * (name not in names)
        elif "{" in piece or "}" in piece:
            raise DataError(
                f"The pattern {pattern} has a stray brace.", "Write fields as in '{subject}/{label}.csv'."
            )
        else:
            expression += "[^/]*" if piece.startswith("*") else re.escape(piece)
    return re.compile(f"(?:^|/){expression}$"), names
