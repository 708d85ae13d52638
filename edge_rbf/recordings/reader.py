"""Files and folders, read into recordings. docs/files.md has the rules."""

import logging
import math
import os
import re
import shlex
import stat
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.files import PathLike
from edge_rbf.recordings import edf, libsvm, matlab, other_files
from edge_rbf.recordings.binary import refuse_known_binary
from edge_rbf.recordings.columns import (
    ColumnOptions,
    Columns,
    Role,
    as_names,
    listing,
    match_channels,
    source_width,
)
from edge_rbf.recordings.counters import FrameCounter
from edge_rbf.recordings.paths import Found, find_files, names_a_class
from edge_rbf.recordings.recording import Recording
from edge_rbf.recordings.relabel import relabel
from edge_rbf.recordings.selection import Selection, need_column, select
from edge_rbf.recordings.sheet import MAX_FILE_BYTES, NoFramesError, Sheet
from edge_rbf.recordings.text_files import read_text
from edge_rbf.recordings.timing import Timing, channel_timing
from edge_rbf.recordings.workbooks import read_xlsx

log = logging.getLogger(__name__)

_READERS: dict[str, Callable[[str, ColumnOptions], Sheet]] = {
    ".wav": other_files.read_wav,
    ".npy": other_files.read_npy,
    ".json": other_files.read_edge_impulse,
    ".bmerawdata": other_files.read_bme688,
    ".bmelabelinfo": other_files.read_bme688,
    ".mat": matlab.read_mat,
    ".edf": edf.read_edf,
    ".bdf": edf.read_edf,
}
_MOST_REMARKS = 5


def read(
    *paths: PathLike | Iterable[PathLike],
    rate: float | None = None,
    label_column: str | int | None = None,
    channels: Columns | None = None,
    ignore: Columns = (),
    pattern: str | None = None,
    keep: Columns = (),
    known_channels: Sequence[str] | None = None,
    skip: str | int | Iterable[str | int] = (),
    rename: Mapping[str, str] | None = None,
    transpose: bool = False,
) -> list[Recording]:
    """Read files and folders: one recording a file or sheet, sorted by path, all with the same channels.

    Args:
        rate: frames a second. It overrides what the files say.
        label_column: the column of labels, if it is not called `label` or `class`.
        channels: the signal columns, in this order: a list, or one text such as `"1-4,emg7"`.
        ignore: columns that are not signal.
        pattern: fields to read from each path, as in `{subject}/R_{rep}_C_{label}.csv`.
        keep: columns that are not signal, to return as text in `Recording.columns`.
        known_channels: a trained model's channels. The recordings come back with exactly these.
        skip: labels whose frames are left out. What lay on either side of them is not joined.
        rename: a new label for each old one. Labels with the same new one are merged.
        transpose: the files have a row for each channel.
    """
    if rate is not None and not 0 < rate < math.inf:
        raise DataError(f"The rate must be a positive number of frames a second, not {rate}.")
    label = None if label_column is None else str(label_column)
    kept = [keep] if isinstance(keep, str) else as_names(keep)
    options = ColumnOptions(
        as_names(channels), as_names(ignore), label, kept, list(known_channels or ()), transpose
    )
    given = [
        os.fspath(p) for item in paths for p in ([item] if isinstance(item, str | os.PathLike) else item)
    ]
    files, sheets = _load_all(find_files(given, pattern), options)
    _hint_if_transposed(sheets[0], options)
    selections = select(sheets, options, [file.label for file in files])
    timings = [channel_timing(s.sheet, s.signal, s.left_out) for s in selections]
    rates, gaps = _rates(sheets, timings, rate), _gaps(selections, timings, options)
    recordings = [_recording(*parts, options) for parts in zip(selections, files, rates, gaps, strict=True)]
    skipped = [str(name) for name in ([skip] if isinstance(skip, str | int) else skip)]
    renamed = {str(old): str(new) for old, new in (rename or {}).items()}
    # Later files need not have every label that a model was trained without.
    return _with_same_channels(relabel(recordings, skipped, renamed, strict=not options.known), options.known)


def _with_same_channels(recordings: list[Recording], known: Sequence[str]) -> list[Recording]:
    if known:
        return [match_channels(recording, known) for recording in recordings]
    # The channels that most have, so that a message blames the odd file.
    most = statistics.mode(recording.channels for recording in recordings)
    usual = next(recording for recording in recordings if recording.channels == most)
    for recording in recordings:
        if len(recording.channels) != len(usual.channels):
            raise DataError(
                f"{recording.source} has {len(recording.channels)} channels ({listing(recording.channels)}), but "
                f"{usual.source} has {len(usual.channels)} ({listing(usual.channels)}).",
                "Use files from one sensor, or pick columns with --channels.",
            )
    return [match_channels(recording, usual.channels, usual.source) for recording in recordings]


def _load_all(found: list[Found], options: ColumnOptions) -> tuple[list[Found], list[Sheet]]:
    files, sheets = [], []
    passed: list[str] = []
    for file in found:
        try:
            loaded = _load(file.path, options)
            sheets += loaded
            files += [_for_sheet(file, sheet.title) for sheet in loaded] if len(loaded) > 1 else [file]
        except NoFramesError as error:
            if file.named or len(passed) + 1 == len(found):
                raise DataError(
                    f"{error} A recording has a line for each frame and a column for each channel."
                ) from None
            passed.append(file.path)
    if passed:
        log.warning("Skipped, as they hold no rows of numbers: %s.", listing(passed, 5))
    libsvm.widen(sheets, source_width(options.known) or 0)
    matlab.require_one_numbering(sheets)
    remarks = [remark for sheet in sheets for remark in sheet.remarks]
    for remark in remarks[:_MOST_REMARKS]:
        log.warning("%s", remark)
    if len(remarks) > _MOST_REMARKS:
        log.warning("There are %d more such warnings.", len(remarks) - _MOST_REMARKS)
    # A tool's "Button 1" is another odour in each file. A name with a date in it tells no more, though.
    telling = {file.label for file in files if not re.search(r"\d{4}", file.label)}
    for file, sheet in zip(files, sheets, strict=True):
        if sheet.default_labels and not options.label and (file.by_pattern or len(telling) > 1):
            sheet.extras.pop("label", None)
    return files, sheets


def _for_sheet(file: Found, title: str) -> Found:
    """The sheets of a workbook are takes of its class, or classes by their own names."""
    may_be_label = names_a_class(title) and not file.by_pattern
    return replace(file, name_label=title if may_be_label else file.name_label)


def _hint_if_transposed(sheet: Sheet, options: ColumnOptions) -> None:
    rows, columns = sheet.numbers.shape
    labelled = sheet.extras or options.label
    unnamed = sheet.numbered or not any(name[:1].isalpha() for name in sheet.names[1:])
    fits_turned = len(options.known) <= rows < columns != source_width(options.known)
    if unnamed and not labelled and (fits_turned if options.known else columns > max(2 * rows, 32)):
        log.warning(
            "%s looks transposed: it has %d frames of %d channels. If each row is a channel, give --transpose.",
            *(sheet.source, rows, columns),
        )


def _load(source: str, options: ColumnOptions) -> list[Sheet]:
    path = Path(source)
    suffix = path.suffix.lower()
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise DataError(f"{source} is not a file.", "Save what it sends to a file first.")
        if status.st_size > MAX_FILE_BYTES:
            raise DataError(
                f"{source} has {status.st_size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.", "Split it."
            )
        if suffix in _READERS:
            return [_READERS[suffix](source, options)]
        if suffix == ".xlsx":
            return read_xlsx(source, options)
        refuse_known_binary(path)
        return [read_text(path, source, options)]
    except OSError as error:
        raise DataError(f"Cannot read {source}: {error.strerror}.") from error


def _rates(sheets: list[Sheet], timings: list[Timing], rate: float | None) -> list[float | None]:
    """The rate of each file, with one warning at most for them all."""
    for sheet, own in zip(sheets, timings, strict=True):
        if doubt := own.doubt(rate):
            log.warning("%s %s", sheet.source, doubt)
            break
    return [float(rate or own.rate) or None for own in timings]


def _gaps(selections: list[Selection], timings: list[Timing], options: ColumnOptions) -> list[set[int]]:
    """Where each file's counter or clock shows that frames were lost, with one warning for them all."""
    found, columns, first, lost = [], {}, "", 0
    for selection, timing in zip(selections, timings, strict=True):
        sheet = selection.sheet
        counter = FrameCounter(sheet, options.ignore) if Role.COUNTER in selection.left_out.values() else None
        counted = counter.gaps(sheet.numbers) if counter else {}
        if counted and counter and counter.column is not None:
            columns[sheet.names[counter.column]] = "counter"
        ignored = [name if (i := sheet.find(name)) is None else sheet.names[i] for name in options.ignore]
        paused = () if timing.clock in ignored else timing.gaps
        columns |= {timing.clock: "clock"} if paused else {}
        found.append({*counted, *paused})
        first, lost = first or sheet.source * bool(found[-1]), lost + sum(counted.values())
    if count := sum(map(len, found)):
        log.warning(
            "The %s shows %s, in %s, first in %s. No window spans a gap. To join the frames all the same, give %s.",
            " or ".join(f"{kind} {name}" for name, kind in columns.items()),
            f"at least {lost} frames lost" if lost else "frames lost",
            *(f"{count} gap{'s' * (count != 1)}", first, f"--ignore {shlex.quote(','.join(columns))}"),
        )
    return found


def _recording(
    selection: Selection, file: Found, rate: float | None, gaps: Iterable[int], options: ColumnOptions
) -> Recording:
    sheet, fields = selection.sheet, {**selection.sheet.fields, **file.fields}
    for name in options.keep:
        if name not in selection.columns:
            if name in fields:
                selection.columns[name] = np.full(len(sheet), fields[name])
            elif not options.known:  # A trained model can do without it, and says so if it cannot.
                need_column(sheet, name)
    frames = selection.take_frames()
    labels = None if selection.labels is None else selection.labels[: len(frames)]
    return Recording(
        frames,
        label=file.label if labels is None else None,
        name_label=file.name_label if labels is None else None,
        rate=rate,
        channels=tuple(options.known) if selection.matched else selection.channels(),
        source=sheet.source,
        frame_labels=labels,
        fields=fields,
        columns={name: values[: len(frames)] for name, values in selection.columns.items()},
        numbered=sheet.numbered,
        form=sheet.form,
        left_out={sheet.names[i]: role.value for i, role in sorted(selection.left_out.items())},
        gaps=(*gaps, *sheet.gaps),
    )
