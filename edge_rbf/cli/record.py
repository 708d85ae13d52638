"""`edge-rbf record`."""

from collections.abc import Callable
from typing import Any

import click

from edge_rbf.choices import BAUD, SENSORS
from edge_rbf.cli.show import say

_INTERRUPTED = 130
_RECORDED = [name for name, sensor in SENSORS.items() if sensor.muscle or sensor.gas]
_Command = Callable[..., None]


def _seconds(name: str, text: str, default: float | None = None) -> Callable[[_Command], _Command]:
    return click.option(name, type=click.FloatRange(min=0), default=default, metavar="SECONDS", help=text)


@click.command()
@click.option("--port", required=True, help="A serial port or pyserial URL on which a board prints frames.")
@click.option("--labels", required=True, metavar="A,B", help="The classes to record.")
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Takes go to FOLDER/LABEL/001.csv, ...")
@click.option("--sensor", type=click.Choice(_RECORDED), help="[default: by the rate]")
@click.option("--repetitions", type=click.IntRange(1, 10_000), default=6, help="Takes a class. [default: 6]")
@_seconds("--seconds", "What is kept of a gesture, or the exposure. [default: 3; enose: 60]")
@_seconds("--rest", "The countdown, or the purge. [default: 3; enose: twice the exposure]")
@_seconds("--trim", "What is left out at each end of a gesture. [default: 0.5]", 0.5)
@_seconds("--baseline", "The clean air kept before an exposure. [default: a sixth of it]")
@click.option(
    "--rate", type=float, metavar="HZ", help="The sketch's rate, to check the measured one against."
)
@click.option("--baud", type=click.IntRange(min=1), default=BAUD, show_default=True)
@_seconds("--wait", "How long to wait for a port that has gone. [default: 60]", 60)
def command(
    port: str,
    labels: str,
    output: str,
    sensor: str | None,
    rate: float | None,
    baud: int,
    wait: float,
    **lengths: Any,
) -> None:
    """Record labelled takes from a board that prints its readings, ready for `edge-rbf train FOLDER`.

    It says what to do and when, and needs no key presses. Files that exist are never changed.
    """
    from edge_rbf.live.countdown import Countdown
    from edge_rbf.live.recorder import Recorder
    from edge_rbf.live.routine import Routine
    from edge_rbf.live.signals import on_interrupt

    names = [label.strip() for label in labels.split(",") if label.strip()]
    recorder = Recorder(port, names, output, Routine(**lengths), sensor, rate, baud, wait)
    try:
        with on_interrupt(recorder.quit):
            finished = recorder.run(Countdown())
    finally:
        if count := len(recorder.paths):
            takes = f"{count} take{'s' * (count != 1)}"
            say(f"Recorded {takes} at {recorder.rate:g} Hz in {output}. Lost: {recorder.losses}.")
    if not finished:
        say("Stopped early. The same command adds more takes.", err=True)
        raise SystemExit(_INTERRUPTED)
    say(f"Next: edge-rbf train {output} --sensor {recorder.sensor} -o model.erbf", err=True)
