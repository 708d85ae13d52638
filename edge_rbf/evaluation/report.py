"""One self-contained web page about a model and some labelled recordings. Its words are in report.html.j2."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from importlib.metadata import version
from logging.handlers import BufferingHandler
from typing import Any

import jinja2
from markupsafe import Markup

from edge_rbf import choices
from edge_rbf.errors import EdgeRbfError
from edge_rbf.evaluation import plots, report_curves, report_views
from edge_rbf.evaluation.report_amounts import HowMuch
from edge_rbf.evaluation.report_band import InUse
from edge_rbf.evaluation.report_findings import Findings
from edge_rbf.export.c_tables import tables
from edge_rbf.files import PathLike, write_atomically
from edge_rbf.model.decisions import DRIFT_ALARM
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings, listed
from edge_rbf.model.summary import summary
from edge_rbf.recordings.columns import listing
from edge_rbf.text import printable
from firmware_export import boards
from firmware_export.footprint import footprint

log = logging.getLogger(__name__)


def report(
    model: Model,
    recordings: Recordings,
    path: PathLike | None = None,
    board: str = "stm32f4",
    title: str = "Model report",
    command: str = "",
) -> str:
    """The page, which is also written to `path` if there is one. It has no script and fetches nothing.

    The footprint is measured on firmware for `board`. If that cannot be built, the page says why.
    """
    target = boards.board(board)
    recordings = listed(recordings)
    with _warnings() as logged:
        findings = Findings.of(model, recordings)
    with _warnings(aloud=False):  # It prepares the same recordings again.
        in_use = InUse.of(model, recordings)
    with ThreadPoolExecutor(1) as pool:  # The compiler works while the pictures are drawn.
        building = pool.submit(footprint, tables(model), board)
        space, modes = report_views.Space.of(findings), report_views.modes(findings)
        how_much = HowMuch.of(findings)
        pictures = _pictures(findings, space, modes, how_much)
    try:
        sizes, unbuilt = building.result(), None
    except EdgeRbfError as error:
        sizes, unbuilt = None, str(error)
        log.warning("The report has no measured footprint. %s", error)
    page = _template().render(
        title=title,
        command=command,
        date=datetime.now().astimezone().date(),
        choices=choices,
        version=version("edge-rbf"),
        model=model,
        facts=summary(model),
        found=findings,
        in_use=in_use,
        how_much=how_much,
        warnings=[record.getMessage().replace(findings.folder, "") for record in logged],
        drift_alarm=DRIFT_ALARM,
        space=space,
        modes=modes,
        pictures=pictures,
        colours=plots.colours(len(findings.names)),
        numbered=len(findings.names) > plots.MOST_NAMED,
        board=target,
        sizes=sizes,
        unbuilt=unbuilt,
    )
    if path is not None:
        write_atomically(path, page.encode())
    return page


def _pictures(
    findings: Findings, space: report_views.Space, modes: report_views.Modes | None, how_much: HowMuch | None
) -> dict[str, Markup]:
    """Those that apply."""
    model, floats = findings.model, findings.floats
    drawn = {"ellipsoids": plots.svg(plots.ellipsoids, findings, space)}
    if len(space.centres):
        drawn["novelty"] = plots.svg(plots.novelty, findings)
    if model.target:
        drawn["answers"] = plots.svg(plots.answers, model.target, floats.true_value, floats.value)
    if how_much and len(how_much.said):
        drawn["amounts"] = plots.svg(plots.answers, how_much.name, how_much.true, how_much.said)
    if curves := report_curves.response_curves(findings):
        drawn["curves"] = plots.svg(report_curves.draw, findings, curves)
    if modes and modes.times is not None:
        drawn["modes"] = plots.svg(plots.curve_modes, modes, "seconds" if model.rate else "frames")
    elif modes:
        drawn["modes"] = plots.svg(plots.feature_modes, modes)
    return {name: Markup(text) for name, text in drawn.items()}  # matplotlib has escaped the text in them.


@contextmanager
def _warnings(aloud: bool = True) -> Iterator[list[logging.LogRecord]]:
    """Whoever is sent the page must also learn of a wrong rate, or of recordings that were skipped."""
    handler = BufferingHandler(1000)
    handler.setLevel(logging.WARNING)
    loggers = [logging.getLogger(f"edge_rbf.{package}") for package in ("model", "frontend")]
    with ExitStack() as stack:
        for logger in loggers:
            logger.addHandler(handler)
            stack.callback(logger.removeHandler, handler)
            stack.callback(setattr, logger, "propagate", logger.propagate)
            logger.propagate = aloud
        yield handler.buffer


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("edge_rbf.evaluation", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    environment.filters |= {
        "percent": _percent,
        "commas": "{:,}".format,
        "figure": "{:.4g}".format,
        "listing": listing,
        "short": plots.short,
    }
    return environment.get_template("report.html.j2")


def _as_text(value: Any) -> Any:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _percent(share: float) -> str:
    """Never 0% or 100% by rounding."""
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"
