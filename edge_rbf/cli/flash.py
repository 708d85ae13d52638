"""`edge-rbf flash`."""

from pathlib import Path

import click

from edge_rbf.cli.board_options import sensor_code_option, serial_pins_option
from edge_rbf.cli.show import say


@click.command()
@click.argument("model")
@click.option("--board", required=True, help="One that `edge-rbf boards` lists, or an Arduino FQBN.")
@click.option("--port", required=True, help="The board's serial port. `edge-rbf ports` lists them.")
@sensor_code_option
@serial_pins_option
@click.option(
    "--drive",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The board's USB drive, to copy the firmware to.",
)
def command(
    model: str, board: str, port: str, sensor_code: str | None, serial_pins: str | None, drive: Path | None
) -> None:
    """Build firmware for MODEL, put it on a board, and check that the board runs it.

    What the board had learned is first copied to this computer.
    """
    from edge_rbf import load
    from edge_rbf.runner.flashing import flash

    loaded = load(model)
    port = flash(loaded, board, port, sensor_code, drive, serial_pins)
    knows = ", ".join(loaded.labels)
    say(f"The board on {port} runs {model} (fingerprint {loaded.fingerprint:08x}): {knows}")
