"""The live view: a picture of a session's status, made of text."""

import math
import time

import numpy as np
from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from edge_rbf.arrays import Floats
from edge_rbf.live.controls import CLASS_KEYS, Controls
from edge_rbf.live.rates import differ
from edge_rbf.live.session import Status
from edge_rbf.model.decisions import one_word
from edge_rbf.recordings.columns import listing
from edge_rbf.runner.notices import fault_advice
from edge_rbf.text import printable

_WIDEST = 100
#: What the view needs besides the lines of the channels and the widths of two bars.
_OTHER_LINES, _OTHER_COLUMNS = 12, 44
_FADE = 0.998


def _plain(text: object, style: str = "") -> Text:
    """Users' text is never markup."""
    return Text(printable(str(text)).replace("\n", "\\n"), style)


def _grid(*justified: str) -> Table:
    grid = Table.grid(padding=(0, 1))
    for how in justified:
        grid.add_column(justify="right" if how == "right" else "left", no_wrap=True)
    return grid


def _bad_channels(status: Status) -> list[str]:
    named = (status.latest or {}).get("faults", "").split()
    return [name for name in status.model.channels if one_word(name) in named]


class View:
    def __init__(self, port: str, controls: Controls) -> None:
        self._port, self._controls = port, controls
        self._bar_width, self._loudest = 0, 0.0
        self._range: Floats | None = None

    def draw(self, status: Status, width: int, height: int) -> RenderableType:
        width = min(width, _WIDEST)
        self._bar_width = max((width - _OTHER_COLUMNS) // 2, 2)
        halves = Table.grid(padding=(0, 2))
        halves.add_row(self._facts(status), self._levels(status, max(height - _OTHER_LINES, 4)))
        body = Group(self._verdict(status), "", halves, "", self._doing(status), *self._keys(status))
        title = _plain(f"{self._port}: {status.classifier} classifies")
        return Panel(body, title=title, title_align="left", width=width)

    def _bar(self, share: float, style: str) -> Text:
        full = round(self._bar_width * min(max(share, 0), 1))
        rest = self._bar_width - full
        return Text.assemble(("\N{BLACK SQUARE}" * full, style), ("\N{MIDDLE DOT}" * rest, "dim"))

    def _verdict(self, status: Status) -> Text:
        row = status.latest
        if status.unplugged:
            return Text("Unplugged. Waiting for the port to return.", "bold red")
        if row is None:
            return Text("Waiting for the first decision.", "dim")
        if row.get("action"):
            return _plain(f" {row['action']} ", "#000000 on bright_green") + Text("  acting", "bold green")
        if row["label"]:
            value = f"{row['value']:g} " if "value" in row else ""
            value = f"{row['amount']:g} " if row.get("amount") else value
            return _plain(f" {row['label']} {value}", "#000000 on bright_green")
        return Text.assemble(
            (" unknown ", "#000000 on bright_yellow"), _plain(f"  nearest: {row['nearest']}")
        )

    def _facts(self, status: Status) -> Table:
        grid, row = _grid("left", "left", "right"), status.latest or {}
        model = status.model
        for name in ("confidence", *["strength"] * bool(model.strength), *["speed"] * bool(model.action)):
            grid.add_row(name, self._bar(row.get(name, 0), "green"), f"{row[name]:4.0%}" if row else "")
        grid.add_row(
            "drift", self._bar(status.drift, "red" if status.drifted else "blue"), f"{status.drift:4.0%}"
        )
        grid.add_row("novelty", f"{row['novelty']:.1f}" if row else "")
        if "turn" in row:
            grid.add_row("band", f"turned {row['turn']:+g}" + ", flipped" * row["mirrored"])
        rate, wanted = status.rate, status.model.rate
        if rate and wanted and differ(rate, wanted):
            grid.add_row("rate", Text(f"{rate:g} Hz, not {wanted:g}", "bold red"))
        else:
            grid.add_row("rate", f"{rate:g} Hz" if rate else Text("measuring", "dim"))
        lost = str(status.losses)
        grid.add_row("lost", Text(lost.replace(", ", "\n"), "" if lost == "nothing" else "bold red"))
        return grid

    def _levels(self, status: Status, most: int) -> Table:
        grid, names = _grid("left", "left", "right"), status.model.channels
        if status.levels is None:
            return grid
        low, high = status.levels.T
        if status.model.front.high_passed:
            values = (high - low) / 2
            self._loudest = max(self._loudest * _FADE, float(values.max()))
            shares, sign = values / (self._loudest or 1), "\N{PLUS-MINUS SIGN}"
        else:  # Slow sensors differ in their units, so each is shown within its own range so far.
            values, seen = (high + low) / 2, status.levels if self._range is None else self._range
            low, high = np.minimum(seen[:, 0], low), np.maximum(seen[:, 1], high)
            self._range = np.column_stack([low, high])
            shares, sign = (values - low) / np.where(high > low, high - low, 1), ""
        shown = len(names) if len(names) <= most else most - 1
        for name, share, value in zip(names[:shown], shares, values, strict=False):
            number = f"{value:.0f}" if (10 if sign else 100) <= abs(value) < 1e7 else f"{value:.3g}"
            style = "red" if name in _bad_channels(status) else "cyan"
            grid.add_row(_plain(name[:10]), self._bar(share, style), f"{sign + number:>7}")
        if shown < len(names):
            grid.add_row("", Text(f"and {len(names) - shown:,} more", "dim"))
        return grid

    def _doing(self, status: Status) -> Text:
        controls, front = self._controls, status.model.front
        if controls.name is not None and controls.counting:
            return _plain(
                f"Amount in the next lesson: {controls.name}_   (Enter keeps it, Esc cancels)", "bold"
            )
        if controls.name is not None:
            return _plain(f"Name of the class: {controls.name}_   (Enter teaches it, Esc cancels)", "bold")
        if controls.coming is not None:
            seconds = max(1, math.ceil(controls.starts - time.monotonic()))
            return _plain(f"Get ready for {controls.coming}: {seconds}", "bold yellow")
        if status.sniffed is not None:
            step = "clean air" if status.sniffed < front.baseline else "expose the sensors now"
            what = "Sniffing" if status.teaching is None else f"Learning {status.teaching}"
            return _plain(f"{what}: {step} ", "bold yellow") + self._bar(
                status.sniffed / front.window, "yellow"
            )
        if status.teaching is not None:
            doing = _plain(f"Learning {status.teaching}: hold it ", "bold yellow")
            return Text.assemble(doing, self._bar(status.taught, "yellow"), "  Space ends, Esc cancels")
        if status.next_amount > 0:
            return Text(
                f"The next lesson has an amount of {status.next_amount:g}. Choose its class.", "bold yellow"
            )
        if bad := _bad_channels(status):
            return _plain(fault_advice(status.model, bad), "bold red")
        if status.needed and status.model.ring and not status.every_class:
            return Text(
                "Teach one gesture to find the band, or press r again to re-learn every class.", "bold yellow"
            )
        if status.needed:
            needs = listing(status.needed, 6)
            return _plain(f"Recalibration needs {needs}. Enter teaches the next.", "bold yellow")
        if status.drifted:
            return Text("Much was unknown of late. Teach what is new, or recalibrate (r).", "bold red")
        return _plain(f"Saved as {status.saved}" if status.saved else "", "dim")

    def _keys(self, status: Status) -> list[Text]:
        model = status.model
        actions = [("n", "new class"), ("r", "recalibrate"), ("u", "undo")] if model.learns else []
        if model.amounts:
            actions.append(("a", "amount"))
        if model.front.once:
            actions.append(("s", "sniff"))
        else:
            actions.append(("z", "re-zero in clean air" if model.front.baseline else "re-zero"))
        classes = list(zip(CLASS_KEYS, model.labels, strict=False)) if model.learns else []
        return [
            Text(lead)
            + Text("  ").join(Text.assemble((key, "bold cyan"), " ", _plain(to)) for key, to in pairs)
            for lead, pairs in (("Teach: ", classes), ("", [*actions, ("q", "quit")]))
            if pairs
        ]
