"""Which of the columns that a board prints are signal, by the rules that files are read by."""

from collections.abc import Iterator, Sequence

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError
from edge_rbf.recordings import serial_line
from edge_rbf.recordings.clocks import TELLING_FRAMES
from edge_rbf.recordings.columns import (
    ColumnOptions,
    Columns,
    Role,
    as_names,
    channel_order,
    find_by_name,
    is_environment,
)
from edge_rbf.recordings.selection import Selection, require_no_clock, select
from edge_rbf.recordings.sheet import Sheet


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
        if order := find_by_name(sheet.names, known, sheet.numbered):
            return order if require_no_clock(sheet, order) else None
    plan = signal_plan(sheet, channels, ignore)
    if len(plan.signal) > len(known) and not channels:
        plan.left_out |= {i: Role.NOT_IN_MODEL for i in plan.signal if is_environment(sheet.names[i])}
    try:
        order = channel_order(plan.channels(), known, sheet.source, sheet.numbered)
    except DataError:
        if len(plan.signal) > len(known) and not channels and len(sheet) < TELLING_FRAMES:
            return None
        raise
    columns = [plan.signal[i] for i in order]
    return columns if channels or require_no_clock(sheet, columns) else None


def headers(sheet: Sheet, opening: bytes, spaces: bool = True) -> Iterator[list[str]]:
    """The lines among a board's first that may name its columns, the latest first."""
    lines = opening.decode(errors="replace").splitlines() if sheet.numbered else []
    return serial_line.headers(reversed(lines), len(sheet.names), spaces)
