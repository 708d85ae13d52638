"""EDF and BDF files, with their annotations as labels."""

import re
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from edge_rbf.arrays import Texts
from edge_rbf.errors import DataError
from edge_rbf.recordings.binary import read_as
from edge_rbf.recordings.columns import ColumnOptions, Role, find_by_name, role_of
from edge_rbf.recordings.recording import unique_names
from edge_rbf.recordings.sheet import NoFramesError, Sheet, as_texts, check_size

if TYPE_CHECKING:
    from edfio import EdfAnnotation

#: Recorders write these by themselves.
_HOUSEKEEPING = re.compile(r"recording (start|end|stop)|(start|end|stop) (of )?recording", re.IGNORECASE)
#: MNE marks a stretch that is not to be used so.
_SPOILED = re.compile(r"bad(_|$)", re.IGNORECASE)


def read_edf(source: str, options: ColumnOptions) -> Sheet:
    import edfio

    form = source[-3:].upper()
    with read_as(source, form), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        file: edfio.Edf | edfio.Bdf
        if form == "BDF":
            file = edfio.read_bdf(source, header_encoding="latin-1")
        else:
            file = edfio.read_edf(source, header_encoding="latin-1")
        signals: Sequence[edfio.EdfSignal | edfio.BdfSignal] = file.signals
        if not signals or not file.num_data_records:
            raise NoFramesError(f"{source} holds no signals.")
        if file.reserved.endswith("+D") and not file.is_continuous:
            raise DataError(
                f"{source} has breaks in time.", "Export each unbroken part as a file of its own."
            )
        longest = max(signal.samples_per_data_record for signal in signals) * file.num_data_records
        check_size(source, longest, len(signals))
        names = unique_names(signal.label.strip() or f"ch{i + 1}" for i, signal in enumerate(signals))
        # A slower signal is a shorter column. Only those of one rate can be chosen together.
        numbers = np.full((longest, len(signals)), np.nan)
        for i, signal in enumerate(signals):
            values = signal.data
            numbers[: len(values), i] = values
        annotations = file.annotations
    rates = {i: float(f"{signal.sampling_frequency:.9g}") for i, signal in enumerate(signals)}
    sheet = Sheet(source, form, names, numbers, rates=rates, signal=range(len(names)))
    if any("truncated" in str(warning.message) for warning in caught):
        sheet.remarks = [f"{source} ends in the middle of a record, which is not read."]
    ignored = set(map(sheet.find, options.ignore))
    usual = (i for i, name in enumerate(names) if role_of(name) is Role.SIGNAL and i not in ignored)
    chosen = [*map(sheet.find, options.channels), *(find_by_name(names, options.known) or ()), *usual]
    rate = rates[next((i for i in chosen if i is not None), 0)]
    if (labels := _labels(annotations, longest, rate, source)) is not None:
        sheet.extras["label"] = labels
    return sheet


def _labels(annotations: Sequence["EdfAnnotation"], length: int, rate: float, source: str) -> Texts | None:
    """An annotation labels its duration. Those with none last until the next, unless they are mere markers."""
    notes = [note for note in annotations if note.text.strip() and not _HOUSEKEEPING.match(note.text)]
    # A short one may lie within a long one, and is then written over it.
    lasting = sorted((note for note in notes if note.duration), key=lambda note: -(note.duration or 0))
    spans = [
        (n.onset, n.onset + (n.duration or 0), "" if _SPOILED.match(n.text) else n.text) for n in lasting
    ]
    instants = [note for note in notes if not note.duration]
    labelled = sum(stop - start for start, stop, text in spans if text)
    if len({note.text for note in instants}) > 1 and labelled < 0.1 * length / rate:
        ends = [*(note.onset for note in instants[1:]), length / rate]
        spans[:0] = [(note.onset, end, note.text) for note, end in zip(instants, ends, strict=True)]
    if not any(text for _, _, text in spans):
        return None
    codes = np.zeros(length, np.intp)
    for code, (start, stop, _) in enumerate(spans, start=1):
        codes[max(round(start * rate), 0) : max(round(stop * rate), 0)] = code
    return as_texts(["", *(text for _, _, text in spans)], source)[codes] if codes.any() else None
