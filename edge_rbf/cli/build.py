"""`edge-rbf build`."""

import json

import click

from edge_rbf.cli.board_options import board_option, sensor_code_option
from edge_rbf.cli.outputs import require_output
from edge_rbf.cli.show import say


@click.command()
@click.argument("model")
@board_option
@sensor_code_option
@click.option(
    "-o", "--output", metavar="FILE", help="Copy the firmware here: Intel HEX if it ends in .hex, else ELF."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(model: str, board: str, sensor_code: str | None, output: str | None, as_json: bool) -> None:
    """Build firmware for MODEL, and print what it takes of the board's flash, RAM, storage and time."""
    from edge_rbf import load
    from edge_rbf.export.c_tables import tables
    from edge_rbf.files import write_atomically
    from firmware_export.build import build
    from firmware_export.pace import require_pace
    from firmware_export.usage import budget, describe

    if output:
        require_output(output)
    numbers = tables(load(model))
    image = build(numbers, board, sensor_code)
    pace = require_pace(numbers, image)
    if output:
        write_atomically(output, image.content(as_hex=output.lower().endswith(".hex")))
    path = output or str(image.path)
    if as_json:
        click.echo(json.dumps({**budget(image, pace), "path": path}))
    else:
        say(f"{describe(image, pace)}\nFirmware {path}")
