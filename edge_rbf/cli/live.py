"""`edge-rbf live`."""

import math
import signal
import sys
from typing import Any

import click

from edge_rbf.choices import BAUD
from edge_rbf.cli.data_options import vote_option
from edge_rbf.cli.predict import frozen_option


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--port", required=True, help="A serial port, a pyserial URL or emulated:BOARD.")
@click.option(
    "--jsonl", is_flag=True, help="Print one JSON line a decision; take commands on standard input."
)
@vote_option
@frozen_option
@click.option("--lesson", metavar="TIME", help="How long a class is taught for, as in 5s. [default: 3s]")
@click.option("-o", "--output", metavar="NEW_MODEL", help="Where lessons go. [default: MODEL.live-N.erbf]")
@click.option("--log", metavar="FOLDER", help="Keep the raw frames and the decisions, with the time of day.")
@click.option("--baud", type=click.IntRange(min=1), default=BAUD, show_default=True)
@click.option("--channels", metavar="A,B", help="The model's columns, by name or by number from 1.")
@click.option("--ignore", metavar="A,B", default="", help="Columns that are not signal.")
@click.option(
    "--replay", metavar="FILE", help="Play this recording, in a loop, as an emulated board's sensor."
)
@click.option(
    "--wait",
    type=click.FloatRange(min=0),
    default=math.inf,
    metavar="SECONDS",
    help="How long to wait for a port that has gone. [default: no limit]",
)
def command(model_path: str, port: str, jsonl: bool, replay: str | None, **settings: Any) -> None:
    """Classify and teach from a live sensor.

    If the board only prints frames, this computer classifies and learns. If it runs edge-rbf's firmware, the
    board does. What is taught is saved in a new file, and MODEL is never changed.

    With --jsonl, or when the output is not a terminal, the commands are lines: teach LABEL, amount NUMBER,
    stop, cancel, recalibrate, undo, forget LABEL, rezero, sniff and quit.
    """
    from edge_rbf import read
    from edge_rbf.live.jsonl import serve
    from edge_rbf.live.session import LiveSession
    from edge_rbf.live.signals import on_interrupt

    run = serve
    if not jsonl and sys.stdout.isatty():
        from edge_rbf.live.terminal import show as run

    # Until the session can be asked to quit, this lets an emulator that is starting be stopped.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    session = LiveSession(model_path, port, replay=read(replay) if replay else None, **settings)
    with on_interrupt(session.quit), session:
        run(session)
