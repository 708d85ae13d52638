"""Rows of `label index:value ...`, and the `label;concentration` of the UCI gas data."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.recordings.cells import COMMENT, lines_of, open_text
from edge_rbf.recordings.recording import numbered_names
from edge_rbf.recordings.sheet import MAX_PACKED_VALUES, Sheet, as_texts, check_size

_FORM = "libsvm"
_ROW = re.compile(r"\s*[^\s:,]+(?:\s+qid:\d+)?(?:\s+\d+:[-+.\w]+)++\s*(?:#.*)?")


def is_libsvm(rows: list[str]) -> bool:
    return any(":" in row and _ROW.fullmatch(row) for row in rows)


def read_libsvm(content: Path | bytes, source: str) -> Sheet:
    with open_text(content) as file:
        lines = [line for line in lines_of(file, source) if not COMMENT.match(line.text)]
    # scikit-learn would turn the labels into floats, so it gets a 0 in their place.
    heads = [line.text.split(maxsplit=1)[0] for line in lines]
    rows = [f"0{line.text.lstrip()[len(head) :]}\n".encode() for line, head in zip(lines, heads, strict=True)]
    sparse = None if any(":" in head for head in heads) else _load(b"".join(rows))
    if sparse is None:
        triples = zip(lines, heads, rows, strict=True)
        number = next(line.number for line, head, row in triples if ":" in head or _load(row) is None)
        raise DataError(
            f"{source}, line {number}: not 'label index:value ...' with rising indices.",
            "Fix or remove that line.",
        )
    first = int(sparse.indices.min(initial=1) > 0)  # Indices count from 1, unless there is a 0.
    check_size(source, sparse.shape[0], sparse.shape[1] - first, MAX_PACKED_VALUES)
    table = sparse[:, first:].toarray()
    labels, _, amounts = zip(*(head.partition(";") for head in heads), strict=True)
    extras = {"label": as_texts(labels, source)}
    if any(amounts):
        extras["concentration"] = as_texts(amounts, source)
    width = table.shape[1]
    sheet = Sheet(source, _FORM, numbered_names(width), table, True, signal=range(width), extras=extras)
    sheet.find_cell = lambda row, column: (lines[row].number, str(sheet.numbers[row, column]))
    return sheet


def widen(sheets: list[Sheet], least: int) -> None:
    """Add the columns of zeros that sparse files leave unwritten at their ends."""
    sparse = [sheet for sheet in sheets if sheet.form == _FORM]
    width = max([least, *(len(sheet.names) for sheet in sparse)])
    for sheet in sparse:
        check_size(sheet.source, len(sheet), width, MAX_PACKED_VALUES)
        sheet.numbers = np.pad(sheet.numbers, ((0, 0), (0, width - len(sheet.names))))
        sheet.names, sheet.signal = numbered_names(width), range(width)


def _load(rows: bytes) -> Any:
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO(rows), zero_based=True)[0]
    except (ValueError, OverflowError):
        return None
