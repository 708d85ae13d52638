"""Files and folders, read into recordings. docs/files.md has the rules."""

import logging
import math
import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.files import PathLike
from edge_rbf.recordings import libsvm, other_files, selection
from edge_rbf.recordings.clocks import RATES_AGREE_WITHIN, Timing, timing
from edge_rbf.recordings.columns import listing, match_channels, source_width
from edge_rbf.recordings.paths import Found, find_files
from edge_rbf.recordings.recording import Recording
from edge_rbf.recordings.selection import Plan, Wishes
from edge_rbf.recordings.sheet import MAX_FILE_BYTES, NoFramesError, Sheet, WantsText
from edge_rbf.recordings.text_files import read_text

log = logging.getLogger(__name__)

#: Columns by name, in any letter case, or by number from 1.
Columns = str | int | Sequence[str | int]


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
    wishes = Wishes(label, spelt_out(channels), spelt_out(ignore), _listed(keep), list(known_channels or ()))
    given = [
        os.fspath(p) for item in paths for p in ([item] if isinstance(item, str | os.PathLike) else item)
    ]
    files, sheets = _load_all(find_files(given, pattern), wishes)
    plans = [selection.plan_by_names(sheet, wishes) for sheet in sheets]
    selection.settle_by_values(plans)
    rates = _rates(plans, rate)
    _note_unused(plans[0])

    del sheets  # From here each file's text and columns are freed as its frames are made.
    plans.reverse()
    recordings = [_recording(plans.pop(), file, own, wishes) for file, own in zip(files, rates, strict=True)]
    if wishes.known:
        return [match_channels(recording, wishes.known) for recording in recordings]
    usual = _most_usual(recordings)
    for recording in recordings:
        if len(recording.channels) != len(usual.channels):
            raise DataError(
                f"{recording.source} has {len(recording.channels)} channels ({listing(recording.channels)}), but "
                f"{usual.source} has {len(usual.channels)} ({listing(usual.channels)}).",
                "Use files from one sensor, or pick columns with --channels.",
            )
    return [match_channels(recording, usual.channels, usual.source) for recording in recordings]


def _listed(columns: Columns | None) -> list[str]:
    return [
        str(c) for c in ([columns] if isinstance(columns, str | int) else () if columns is None else columns)
    ]


def spelt_out(columns: Columns | None) -> list[str]:
    """As `_listed`, but one text may name several, as on a command line: "1-4,emg7"."""
    if not isinstance(columns, str):
        return _listed(columns)
    names: list[str] = []
    for part in filter(None, map(str.strip, columns.split(","))):
        span = re.fullmatch(r"(\d{1,5})-(\d{1,5})", part)
        numbers = range(int(span[1]), int(span[2]) + 1) if span else ()
        names += [str(number) for number in numbers] or [part]
    return names


def _most_usual(recordings: list[Recording]) -> Recording:
    """A recording with the channels that most have, so that a message blames the odd file."""
    alike: dict[tuple[str, ...], list[Recording]] = {}
    for recording in recordings:
        alike.setdefault(recording.channels, []).append(recording)
    return max(alike.values(), key=len)[0]


def _load_all(found: list[Found], wishes: Wishes) -> tuple[list[Found], list[Sheet]]:
    files, sheets = [], []
    passed: list[str] = []
    for file in found:
        try:
            sheets.append(_load(file.path, wishes.wants_text))
            files.append(file)
        except NoFramesError as error:
            if file.named or len(passed) + 1 == len(found):
                raise DataError(
                    f"{error} A recording has a line for each frame and a column for each channel."
                ) from None
            passed.append(file.path)
    if passed:
        log.warning("Skipped, as they hold no rows of numbers: %s.", listing(passed, 5))
    widths = [len(sheet.names) for sheet in sheets if sheet.form == libsvm.FORM]
    for sheet in sheets if widths else ():
        libsvm.widen(sheet, max(*widths, source_width(wishes.known) or 0))
    for wish in wishes.ignore if not wishes.known else ():
        if all(selection.locate(sheet, wish) is None for sheet in sheets):
            raise selection.no_such_column(sheets[0], wish)
    return files, sheets


def _load(source: str, wants_text: WantsText) -> Sheet:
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
        if suffix == ".npy":
            return other_files.read_npy(source)
        data = path.read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read {source}: {error.strerror}.") from error
    if suffix == ".wav":
        return other_files.read_wav(data, source)
    if suffix == ".json":
        return other_files.read_edge_impulse(data, source)
    if suffix == ".bmerawdata":
        return other_files.read_bme688(data, source)
    if suffix == ".bmelabelinfo":
        raise DataError(f"{source} holds only the names of labels.", "Give the .bmerawdata file beside it.")
    if suffix == ".xlsx":
        sheet = read_text(other_files.xlsx_as_csv(data, source), source, wants_text)
        sheet.form = "Excel workbook"
        return sheet
    return read_text(data, source, wants_text)


def _own_timing(plan: Plan) -> Timing | None:
    sheet = plan.sheet
    if sheet.rate:
        return Timing(sheet.rate)
    clocks = [(sheet.columns[i], sheet.names[i]) for i, why in plan.left_out.items() if why == selection.TIME]
    if sheet.arrivals is not None:
        clocks.append((sheet.arrivals, "s"))
    return next(filter(None, (timing(*clock) for clock in clocks)), None)


def _rates(plans: list[Plan], rate: float | None) -> list[float | None]:
    """The rate of each file, with one warning at most for them all."""
    timings = [_own_timing(plan) for plan in plans]
    for plan, own in zip(plans, timings, strict=True):
        if own and rate is None and own.assumed:
            log.warning(
                "%s: its time column has no unit. In %s it gives %g Hz; if that is wrong, give --rate.",
                *(plan.sheet.source, own.assumed, own.rate),
            )
            break
        scales = (1, 1e3, 1e-3, 1e6) if own and own.assumed else (1,)
        if own and rate and all(abs(own.rate * scale / rate - 1) > RATES_AGREE_WITHIN for scale in scales):
            log.warning("%s was recorded at %g Hz, but is read at %g Hz.", plan.sheet.source, own.rate, rate)
            break
    return [float(rate) if rate else own.rate if own else None for own in timings]


def _note_unused(plan: Plan) -> None:
    reasons = (selection.TIME, selection.COUNTER, selection.GROUP)
    names = [f"{plan.sheet.names[i]} ({why})" for i, why in plan.left_out.items() if why in reasons]
    if names and not plan.fixed:
        log.info("Not used as signal: %s.", listing(names))


def _recording(plan: Plan, file: Found, rate: float | None, wishes: Wishes) -> Recording:
    sheet, labels = plan.sheet, plan.labels
    for name in wishes.keep:
        if name not in plan.columns:
            if name not in file.fields:
                raise selection.no_such_column(sheet, name)
            plan.columns[name] = np.full(len(sheet), file.fields[name])
    return Recording(
        selection.frames_of(plan),
        label=file.label if labels is None else None,
        name_label=file.name_label if labels is None else None,
        rate=rate,
        channels=tuple(wishes.known) if plan.matched else selection.channel_names(plan),
        source=sheet.source,
        frame_labels=labels,
        fields=file.fields,
        columns=plan.columns,
        numbered=sheet.numbered,
        form=sheet.form,
        left_out={sheet.names[i]: reason for i, reason in sorted(plan.left_out.items())},
    )
