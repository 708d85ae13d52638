"""Which of the columns that a board prints are signal, by the rules that files are read by."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError
from edge_rbf.recordings.cells import is_word
from edge_rbf.recordings.columns import (
    ColumnOptions,
    Columns,
    Role,
    as_names,
    channel_order,
    find_by_name,
    is_environment,
)
from edge_rbf.recordings.selection import Selection, select
from edge_rbf.recordings.sheet import Sheet

#: How many frames show whether a column is a counter or a clock.
TELLING_FRAMES = 32


def as_sheet(frames: Floats, names: Sequence[str], numbered: bool, where: str) -> Sheet:
    return Sheet(where, "serial text", names, frames, numbered)


def signal_plan(sheet: Sheet, channels: Columns | None = None, ignore: Columns = ()) -> Selection:
    return select([sheet], ColumnOptions(as_names(channels), as_names(ignore)))[0]


def columns_for(
    known: Sequence[str], sheet: Sheet, opening: bytes, channels: Columns | None, ignore: Columns
) -> list[int] | None:
    """Where a model's channels are. None while it takes more frames to tell."""
    if not channels and not ignore:
        for names in headers(sheet, opening):
            if order := find_by_name(names, known):
                return order
        with suppress(DataError):
            return channel_order(sheet.names, known, sheet.source, sheet.numbered)
    plan = signal_plan(sheet, channels, ignore)
    if len(plan.signal) > len(known) and not channels:
        plan.left_out |= {i: Role.NOT_IN_MODEL for i in plan.signal if is_environment(sheet.names[i])}
    try:
        order = channel_order(plan.channels(), known, sheet.source, sheet.numbered)
    except DataError:
        if len(plan.signal) > len(known) and not channels and len(sheet) < TELLING_FRAMES:
            return None
        raise
    return [plan.signal[i] for i in order]


def headers(sheet: Sheet, opening: bytes, spaces: bool = True) -> Iterator[list[str]]:
    """Many sketches print the columns' names once, and then plain numbers. These lines may be that one."""
    for line in reversed(opening.decode(errors="replace").splitlines() if sheet.numbered else []):
        between = " +" if spaces and not re.search(r"[,;\t]", line) else r"\s*[,;\t]\s*"
        names = re.split(between, line.strip().rstrip(",;"))
        if len(names) == len(set(names)) == len(sheet.names) and all(map(_is_name, names)):
            yield names


def _is_name(cell: str) -> bool:
    return cell.isprintable() and is_word(cell) and "\N{REPLACEMENT CHARACTER}" not in cell
