"""Rows of `label index:value ...`, and the `label;concentration` of the UCI gas data."""

import io
import re
from typing import Any

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.recordings.layout import is_comment, lines_of
from edge_rbf.recordings.recording import numbered_names
from edge_rbf.recordings.sheet import MAX_PACKED_VALUES, Sheet, as_texts, check_size

FORM = "libsvm"
_ROW = re.compile(r"\s*[^\s:,]+(?:\s+qid:\d+)?(?:\s+\d+:[-+.\w]+)++\s*(?:#.*)?")


def is_libsvm(rows: list[str]) -> bool:
    return any(":" in row and _ROW.fullmatch(row) for row in rows)


def read_libsvm(data: bytes, source: str) -> Sheet:
    lines = [line for line in lines_of(data, source) if not is_comment(line.text)]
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
    parts = np.array([head.partition(";") for head in heads], dtype=object)
    extras = {"label": as_texts(parts[:, 0], source)}
    if parts[:, 2].any():
        extras["concentration"] = as_texts(parts[:, 2], source)
    return Sheet(
        source,
        FORM,
        numbered_names(table.shape[1]),
        list(table.T),
        numbered=True,
        signal=range(table.shape[1]),
        extras=extras,
        find_cell=lambda row, column: (lines[row].number, str(table[row, column])),
    )


def widen(sheet: Sheet, width: int) -> None:
    """Add the columns of zeros that a sparse file leaves unwritten at its end."""
    if sheet.form == FORM and len(sheet.names) < width:
        check_size(sheet.source, len(sheet), width, MAX_PACKED_VALUES)
        sheet.columns += [np.zeros(len(sheet))] * (width - len(sheet.names))
        sheet.names, sheet.signal = numbered_names(width), range(width)


def _load(rows: bytes) -> Any:
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO(rows), zero_based=True)[0]
    except (ValueError, OverflowError):
        return None
