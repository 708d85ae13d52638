"""Results as plain text."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import click

from edge_rbf.text import printable

_WIDEST_MATRIX = 16


def say(text: str, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def show_json(value: Any) -> None:
    click.echo(json.dumps(value))


def show_table(rows: Sequence[Sequence[Any]], left: Sequence[int] = (0,), err: bool = False) -> None:
    """The columns in `left` are aligned left, and the others right."""
    from rich.cells import cell_len

    cells = [[printable(str(cell)).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        line = "  ".join(cell + gaps[i] if i in left else gaps[i] + cell for i, cell in enumerate(row))
        click.echo(line.rstrip(), err=err)


def show_facts(facts: Mapping[str, Any]) -> None:
    from edge_rbf.recordings.columns import listing

    def spelled(value: Any) -> str:
        if isinstance(value, Mapping):
            value = [f"{key} ({item})" for key, item in value.items()]
        if isinstance(value, list | tuple):
            return listing([str(item) for item in value], most=50) or "none"
        if isinstance(value, bool):
            return "yes" if value else "no"
        return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    show_table([(name.replace("_", " "), spelled(value)) for name, value in facts.items()], left=(0, 1))


def show_confusion(labels: Sequence[str], matrix: list[list[int]]) -> None:
    """The matrix or, if that would be too wide, what each class was most often mistaken for.
    A column beyond the labels is for unknown."""
    size = len(labels)
    whole, unknown = size <= _WIDEST_MATRIX, ["unknown"] * (len(matrix[0]) - size)
    rows: list[list[Any]] = [
        [
            "true \\ answered",
            *(range(size) if whole else ["mistaken for"]),
            *unknown,
            "delivered" if unknown else "recall",
        ]
    ]
    for index, (label, counts) in enumerate(zip(labels, matrix, strict=True)):
        wrong = max(
            (i for i in range(size) if i != index and counts[i]), key=counts.__getitem__, default=None
        )
        cells = (
            counts
            if whole
            else ["" if wrong is None else f"{labels[wrong]} ({counts[wrong]})", *counts[size:]]
        )
        rows.append([f"{index} {label}", *cells, f"{counts[index] / sum(counts):.1%}" if sum(counts) else ""])
    show_table(rows)
