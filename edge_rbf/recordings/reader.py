"""Files and folders, read into recordings. docs/files.md has the rules."""

import logging
import math
import os
import stat
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.files import PathLike
from edge_rbf.recordings import libsvm, other_files
from edge_rbf.recordings.clocks import sheet_timing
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
from edge_rbf.recordings.paths import Found, find_files
from edge_rbf.recordings.recording import Recording
from edge_rbf.recordings.selection import Selection, need_column, select
from edge_rbf.recordings.sheet import MAX_FILE_BYTES, NoFramesError, Sheet
from edge_rbf.recordings.text_files import read_text

__all__ = ["Columns", "read"]

log = logging.getLogger(__name__)


def read(
    *paths: PathLike | Iterable[PathLike],
    rate: float | None = None,
    label_column: str | int | None = None,
    channels: Columns | None = None,
    ignore: Columns = (),
    pattern: str | None = None,
    keep: Columns = (),
    known_channels: Sequence[str] | None = None,
) -> list[Recording]:
    """Read files and folders: one recording a file, sorted by path, all with the same channels.

    Args:
        rate: frames a second. It overrides what the files say.
        label_column: the column of labels, if it is not called `label` or `class`.
        channels: the signal columns, in this order: a list, or one text such as `"1-4,emg7"`.
        ignore: columns that are not signal.
        pattern: fields to read from each path, as in `{subject}/R_{rep}_C_{label}.csv`.
        keep: columns that are not signal, to return as text in `Recording.columns`.
        known_channels: a trained model's channels. The recordings come back with exactly these.
    """
    if rate is not None and not 0 < rate < math.inf:
        raise DataError(f"The rate must be a positive number of frames a second, not {rate}.")
    label = None if label_column is None else str(label_column)
    kept = [keep] if isinstance(keep, str) else as_names(keep)
    options = ColumnOptions(as_names(channels), as_names(ignore), label, kept, list(known_channels or ()))
    given = [
        os.fspath(p) for item in paths for p in ([item] if isinstance(item, str | os.PathLike) else item)
    ]
    files, sheets = _load_all(find_files(given, pattern), options)
    selections = select(sheets, options)
    rates = _rates(selections, rate)
    recordings = [_recording(*parts, options) for parts in zip(selections, files, rates, strict=True)]
    if options.known:
        return [match_channels(recording, options.known) for recording in recordings]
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
            sheets.append(_load(file.path, options))
            files.append(file)
        except NoFramesError as error:
            if file.named or len(passed) + 1 == len(found):
                raise DataError(
                    f"{error} A recording has a line for each frame and a column for each channel."
                ) from None
            passed.append(file.path)
    if passed:
        log.warning("Skipped, as they hold no rows of numbers: %s.", listing(passed, 5))
    libsvm.widen(sheets, source_width(options.known) or 0)
    return files, sheets


def _load(source: str, options: ColumnOptions) -> Sheet:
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
        if suffix in other_files.READERS:
            return other_files.READERS[suffix](source)
        if suffix == ".xlsx":
            return replace(read_text(other_files.xlsx_as_csv(source), source, options), form="Excel workbook")
        return read_text(path, source, options)
    except OSError as error:
        raise DataError(f"Cannot read {source}: {error.strerror}.") from error


def _rates(selections: list[Selection], rate: float | None) -> list[float | None]:
    """The rate of each file, with one warning at most for them all."""
    timings = [sheet_timing(selection.sheet, selection.left_out) for selection in selections]
    for selection, own in zip(selections, timings, strict=True):
        if own and (doubt := own.doubt(rate)):
            log.warning("%s %s", selection.sheet.source, doubt)
            break
    return [float(rate) if rate else own.rate if own else None for own in timings]


def _recording(selection: Selection, file: Found, rate: float | None, options: ColumnOptions) -> Recording:
    sheet, labels = selection.sheet, selection.labels
    for name in options.keep:
        if name not in selection.columns:
            if name not in file.fields:
                need_column(sheet, name)
            selection.columns[name] = np.full(len(sheet), file.fields[name])
    gaps = FrameCounter(sheet).gaps(sheet.numbers) if Role.COUNTER in selection.left_out.values() else {}
    return Recording(
        selection.take_frames(),
        label=file.label if labels is None else None,
        name_label=file.name_label if labels is None else None,
        rate=rate,
        channels=tuple(options.known) if selection.matched else selection.channels(),
        source=sheet.source,
        frame_labels=labels,
        fields=file.fields,
        columns=selection.columns,
        numbered=sheet.numbered,
        form=sheet.form,
        left_out={sheet.names[i]: role.value for i, role in sorted(selection.left_out.items())},
        gaps=tuple(gaps),
    )
