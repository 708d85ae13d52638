"""The report's pictures, as SVG for a web page. Words stay text, so that the browser sets any script."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from edge_rbf.arrays import Floats, Ints
from edge_rbf.evaluation.report_findings import Findings
from edge_rbf.evaluation.report_views import Modes, Space, sample
from edge_rbf.model.head import COST_ONE
from edge_rbf.text import printable

#: With more labels than this, the picture of the ellipsoids numbers them.
MOST_NAMED = 12
_WIDTH = 10  # inches
_INK, _GREY, _BLUE, _RED = "#1c2733", "#66727f", "#2166ac", "#c0392b"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "edge-rbf",  # so that the same input gives the same page
    "text.parse_math": False,
    "font.size": 9,
    "text.color": _INK,
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.edgecolor": "#b8c0c9",
    "axes.labelcolor": _GREY,
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": _GREY,
    "ytick.color": _GREY,
}


def svg(draw: Callable[..., Figure], *arguments: Any) -> str:
    """The element for what one of the functions below draws."""
    text = io.StringIO()
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw(*arguments)
        # Laid out here, once: savefig would draw everything twice to do it.
        figure.tight_layout(pad=0.6)
        figure.set_layout_engine(None)
        figure.savefig(
            text, format="svg", dpi=160, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    width, height = figure.get_size_inches() * 72
    body = re.split(r"<svg [^>]*>", text.getvalue(), maxsplit=1)[1]
    body = re.sub(r'<g id="[^"]*"', "<g", body)  # Every figure numbers its groups from 1.
    return f'<svg viewBox="0 0 {width:g} {height:g}">{body}'


def colours(count: int) -> list[str]:
    if count <= 10:
        return [to_hex(colormaps["tab10"](i)) for i in range(count)]
    # Steps of the golden ratio keep neighbours in the list far apart in hue.
    hues = colormaps["turbo"](0.04 + 0.92 * (np.arange(count) * 0.618034 % 1))[:, :3]
    return [to_hex(hue * (0.9, 0.65)[i % 2]) for i, hue in enumerate(hues)]


def ellipsoids(findings: Findings, space: Space) -> Figure:
    dims, groups, names = space.points.shape[1], findings.groups[space.rows], findings.names
    palette, classless = to_rgba_array(colours(len(names))), bool((space.classes < 0).any())
    numbered = len(names) > MOST_NAMED
    second = [2, 3] if dims == 4 and len(names) > 4 else [1, 2]
    planes = [[0, 1], second] if dims > 2 and not numbered else [[0, 1]]
    figure = Figure((_WIDTH, 1.2 + 0.3 * len(names) if dims == 1 else 7 if numbered else 4.8))
    if dims == 1:
        space = _in_rows(space, groups)
    for panel, plane in zip(figure.subplots(1, len(planes), squeeze=False)[0], planes, strict=True):
        points, centres = space.points[:, plane], space.centres[:, plane]
        outlines = centres[:, None] + _outlines(space.covariances[:, plane][:, :, plane])
        if (values := findings.floats.true_value) is not None:
            dots = panel.scatter(*points.T, c=values[space.rows], **_dots(len(points)))
            figure.colorbar(dots, label=short(names[0]), aspect=40, pad=0.02)
        else:
            taught = findings.taught[space.rows]
            for part, marker in ((taught, "o"), (~taught, "X")):
                panel.scatter(*points[part].T, c=palette[groups[part]], **_dots(len(points), marker))
        if classless:  # They are all of one size and overlap far, so one outline stands for all.
            panel.scatter(*centres.T, s=30, marker="+", color=_INK, lw=0.9)
            middle = np.abs(centres - centres.mean(axis=0)).sum(axis=1).argmin()
            panel.fill(*outlines[middle].T, fill=False, color=_GREY, ls="--")
        else:
            edges, strength = palette[space.classes], min(1, 8 / max(len(centres), 1))
            fills, edges = edges * [1, 1, 1, 0.07 * strength], edges * [1, 1, 1, max(strength, 0.6)]
            panel.add_collection(PolyCollection(list(outlines), facecolors=fills, edgecolors=edges, lw=1.1))
        _frame(panel, points, centres if classless else outlines)
        panel.set_xlabel(f"axis {plane[0] + 1}")
        if dims == 1:
            panel.set_yticks(range(len(names)), [short(name) for name in names])
            panel.set_ylim(len(names) - 0.5, -0.5 - classless)
            continue
        panel.set_ylabel(f"axis {plane[1] + 1}")
        if len(names) > 1:
            texts = [str(i + 1) if numbered else short(name, 20) for i, name in enumerate(names)]
            # A label goes by its first neuron or, if it has none, by its dots.
            parts = {g: points[groups == g] for g in np.unique(groups)}
            parts |= {g: outlines[np.argmax(space.classes == g)] for g in np.unique(space.classes) if g >= 0}
            places = {
                g: np.diag(np.quantile(part, [0.5, 0.5 if numbered else 0.95], 0))
                for g, part in parts.items()
            }
            _tag(panel, [(texts[g], place, palette[g]) for g, place in sorted(places.items())])
    return figure


def novelty(findings: Findings) -> Figure:
    floats, present = findings.floats, np.unique(findings.groups)
    threshold = [findings.model.threshold / COST_ONE] * findings.model.rejects
    least = max(min([float(np.median(floats.novelty)), *threshold]) / 100, 1e-3)
    values = np.maximum(floats.novelty, least)
    figure = Figure((_WIDTH, 0.9 + len(present) * (0.34 if len(present) <= MOST_NAMED else 0.19)))
    panel, rows = figure.subplots(), sample(len(values))
    heights = np.searchsorted(present, findings.groups[rows]) + _jitter(len(rows)) * (
        len(rows) > 3 * len(present)
    )
    for unknown, colour in ((False, _BLUE), (True, _RED)):
        part = floats.unknown[rows] == unknown
        panel.scatter(values[rows][part], heights[part], color=colour, **_dots(len(rows)))
    members = [findings.groups == group for group in present]
    places = np.arange(len(present))
    medians = [np.median(values[own]) if own.sum() >= 3 else np.nan for own in members]
    panel.vlines(medians, places - 0.4, places + 0.4, _INK, lw=1.6)
    panel.grid(axis="y", color="#e9edf1")
    panel.set_xscale("log")
    ends = np.append(values, np.maximum(threshold, least))
    panel.set(xlim=(ends.min() / 2, ends.max() * 2), ylim=(len(present) - 0.4, -0.6), xlabel="novelty")
    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if ends.max() < 300 * ends.min() else (1,)))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}" if x >= 1 else f"{x:g}"))
    panel.xaxis.set_minor_locator(NullLocator())
    taught = len(findings.model.labels)
    panel.set_yticks(
        places, [short(findings.names[g]) + " *" * int(g >= taught) for g in present], color=_INK
    )
    panel.tick_params("y", length=0)
    for x in threshold:
        panel.axvline(max(x, least), color=_RED, ls="--", lw=1.2)
        top: dict[str, Any] = {"transform": panel.get_xaxis_transform(), "va": "bottom", "ha": "center"}
        panel.text(max(x, least), 1.005, f"threshold {x:,.1f}", color=_RED, **top)
        panel.text(1.07, 1.005, "unknown", color=_GREY, transform=panel.transAxes, va="bottom", ha="right")
        for place, own in enumerate(members):
            share = f"{floats.unknown[own].mean():.1%}"
            panel.text(1.07, place, share, transform=panel.get_yaxis_transform(), va="center", ha="right")
    return figure


def answers(name: str, truth: Floats, answered: Floats) -> Figure:
    """Of a regression model."""
    figure, rows = Figure((_WIDTH, 3.8)), sample(len(truth))
    left, right = figure.subplots(1, 2)
    left.scatter(truth[rows], answered[rows], color=_BLUE, **_dots(len(rows)))
    left.axline((truth.mean(), truth.mean()), slope=1, color=_INK, lw=0.8)
    left.set(xlabel=f"true {short(name)}", ylabel="answer")
    right.scatter(truth[rows], (answered - truth)[rows], color=_BLUE, **_dots(len(rows)))
    right.axhline(0, color=_INK, lw=0.8)
    right.set(xlabel=f"true {short(name)}", ylabel="answer less truth")
    return figure


def curve_modes(modes: Modes, unit: str) -> Figure:
    assert modes.times is not None and modes.mean is not None
    figure = Figure((_WIDTH, 0.7 + 1.35 * len(modes.steps)))
    panels = figure.subplots(len(modes.steps), len(modes.columns), squeeze=False)
    reach = 2 * np.abs(modes.steps).max(axis=0)
    for (mode, column), panel in np.ndenumerate(panels):
        mean, step = modes.mean[:, column], 2 * modes.steps[mode, :, column]
        panel.fill_between(modes.times, mean - step, mean + step, color=_GREY, alpha=0.1, lw=0)
        for curve, colour, style in ((mean + step, _RED, "-"), (mean - step, _BLUE, "--"), (mean, _INK, "-")):
            panel.plot(modes.times, curve, style, color=colour, lw=1.1)
        # One scale for all of a channel's modes.
        panel.update_datalim([(0, (mean - reach[:, column]).min()), (0, (mean + reach[:, column]).max())])
        panel.xaxis.set_major_locator(MaxNLocator(3) if mode == len(panels) - 1 else NullLocator())
        panel.yaxis.set_major_locator(MaxNLocator(3))
        panel.yaxis.set_major_formatter("{x:.4g}")
        panel.tick_params(labelsize=7.5)
    for column, name in enumerate(modes.columns):
        panels[0, column].set_title(short(name, 18), size=8.5)
        panels[-1, column].set_xlabel(unit)
    for mode, panel in enumerate(panels[:, 0]):
        panel.set_ylabel(f"Mode {mode + 1}", color=_INK)
    return figure


def feature_modes(modes: Modes) -> Figure:
    count, kinds, columns = modes.steps.shape
    figure = Figure((_WIDTH, 1 + count * (0.4 + 0.17 * max(kinds, 2))))
    panels = figure.subplots(count, 1, squeeze=False)[:, 0]
    for mode, panel in enumerate(panels):
        panel.imshow(modes.steps[mode], "RdBu_r", vmin=-1.2, vmax=1.2, aspect="auto", interpolation="none")
        panel.set_title(f"Mode {mode + 1}")
        panel.set_yticks(range(kinds), modes.kinds, size=8)
        panel.set_xticks([])
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    shown = range(0, columns, -(-columns // 32))
    names = [short(modes.columns[i], 18) for i in shown]
    slanted = len(names) * (max(map(len, names)) + 1) > 110
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    panels[-1].set_xticks(shown, names, size=8, **slant)
    return figure


def _tag(panel: Axes, tags: list[tuple[str, Floats, Floats]]) -> None:
    """Writes each text at its place, or a little above or below. One that would cover another is left to the key."""
    taken: list[tuple[float, float, float]] = []  # The middle and the width of each, in points.
    for text, place, colour in tags:
        x, y = panel.transData.transform(place) * 72 / matplotlib.rcParams["figure.dpi"]
        width = 5 + 4.8 * len(text)
        for lift in (0, 13, -13) if len(tags) > MOST_NAMED else (7, 20, -7, 33, -20):
            if all(2 * abs(x - a) > width + other or abs(y + lift - b) > 11 for a, b, other in taken):
                box = {"boxstyle": "round,pad=0.15", "fc": "#ffffffd0", "ec": colour, "lw": 0.8}
                style: dict[str, Any] = {"ha": "center", "va": "center", "size": 8, "bbox": box}
                panel.annotate(text, tuple(place), (0, lift), textcoords="offset points", **style)
                taken.append((x, y + lift, width))
                break


def short(text: str, most: int = 28) -> str:
    """Cut in the middle, since labels often differ only at their ends."""
    text = printable(text).replace("\n", "\\n")
    return text if len(text) <= most else f"{text[: most - 8]}…{text[-7:]}"


def _dots(count: int, marker: str = "o") -> dict[str, Any]:
    size = (26 if count < 300 else 12 if count < 1500 else 7) * (1 if marker == "o" else 1.8)
    return {"s": size, "marker": marker, "alpha": 0.75 if count < 300 else 0.5, "lw": 0, "rasterized": True}


def _jitter(count: int) -> Floats:
    return np.random.default_rng(0).uniform(-0.28, 0.28, count)


def _outlines(covariances: Floats) -> Floats:
    """`[ellipse, corner, 2]`, at two standard deviations."""
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    variances, turns = np.linalg.eigh(covariances)
    axes = turns * 2 * np.sqrt(np.maximum(variances, 0))[:, None]
    result: Floats = np.column_stack([np.cos(angles), np.sin(angles)]) @ axes.transpose(0, 2, 1)
    return result


def _in_rows(space: Space, groups: Ints) -> Space:
    """A space of one dimension gets a second, in which each class has a row."""
    points = np.column_stack([space.points, groups + _jitter(len(groups))])
    covariances = space.covariances * [[1, 0], [0, 0]] + [[0, 0], [0, 0.2**2]]
    return Space(
        space.rows, points, np.column_stack([space.centres, space.classes]), covariances, space.classes
    )


def _frame(panel: Axes, points: Floats, neurons: Floats) -> None:
    """Leaves out the farthest points, which would squeeze the rest into a corner."""
    bulk = np.quantile(points, [0.01, 0.99], axis=0)
    corners = np.vstack([bulk, neurons.reshape(-1, 2)])
    low, high = corners.min(axis=0), corners.max(axis=0)
    margin = np.maximum(0.07 * (high - low), 0.1)
    panel.set(xlim=(low[0] - margin[0], high[0] + margin[0]), ylim=(low[1] - margin[1], high[1] + margin[1]))
