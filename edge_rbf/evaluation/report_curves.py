"""Each class's response curves, for an e-nose's report."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from edge_rbf.arrays import Floats
from edge_rbf.evaluation.plots import MOST_NAMED, colours, short
from edge_rbf.evaluation.report_findings import Findings
from edge_rbf.frontend.slow import LevelFront

_MOST_CHANNELS, _MOST_SNIFFS, _MOST_TIMES, _COLUMNS = 8, 50, 60, 4


def response_curves(findings: Findings) -> dict[str, tuple[Floats, Floats]]:
    """For the first classes: the times, and `[sniff, time, channel]` from each sniff's own baseline."""
    model, front = findings.model, findings.model.front
    if not (isinstance(front, LevelFront) and front.baseline):
        return {}
    curves = {}
    for label in sorted({r.label for r in findings.recordings if r.label})[:MOST_NAMED]:
        own = [r.frames for r in findings.recordings if r.label == label]
        length = front.window if front.once else min(map(len, own))
        times = np.arange(0, length, -(-length // _MOST_TIMES))
        moves = [
            front.levels(frames[times]) - front.levels(frames[: front.baseline]).mean(axis=0)
            for frames in own[:: 1 + len(own) // _MOST_SNIFFS]
        ]
        curves[label] = times / (model.rate or 1.0), np.array(moves) * front.levels.units
    return curves


def draw(findings: Findings, curves: dict[str, tuple[Floats, Floats]]) -> Figure:
    """A panel for each class: the median and the range of the channels that move most."""
    reach = np.max([np.abs(moves.mean(axis=0)).max(axis=0) for _, moves in curves.values()], axis=0)
    shown = np.sort(np.argsort(-reach)[:_MOST_CHANNELS])
    rows, figure = -(-len(curves) // _COLUMNS), Figure()
    figure.set_size_inches(10, 0.8 + 1.9 * rows)
    panels = figure.subplots(rows, min(len(curves), _COLUMNS), sharey=True, squeeze=False).ravel()
    for panel, (label, (times, moves)) in zip(panels, curves.items(), strict=False):
        for channel, colour in zip(shown, colours(len(shown)), strict=False):
            low, middle, high = np.percentile(moves[:, :, channel], [0, 50, 100], axis=0)
            panel.fill_between(times, low, high, color=colour, alpha=0.12, lw=0)
            panel.plot(times, middle, color=colour, lw=1.1)
        panel.set_title(short(label, 22))
        panel.set_xlabel("seconds" if findings.model.rate else "frames")
        panel.xaxis.set_major_locator(MaxNLocator(4))
    for panel in panels[len(curves) :]:
        panel.set_visible(False)
    names = [short(findings.model.channels[channel], 14) for channel in shown]
    figure.legend(panels[0].lines, names, loc="outside lower center", ncols=len(names), frameon=False)
    return figure
