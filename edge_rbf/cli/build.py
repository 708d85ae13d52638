"""`edge-rbf build`."""

import json
from pathlib import Path

import click

from edge_rbf.cli.board_options import board_option, sensor_code_option, serial_pins_option
from edge_rbf.cli.outputs import require_output
from edge_rbf.cli.show import say


@click.command()
@click.argument("model")
@board_option
@sensor_code_option
@serial_pins_option
@click.option(
    "-o", "--output", metavar="FILE", help="Copy the firmware here, as a .hex, .bin, .uf2 (Pico) or else ELF."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(
    model: str,
    board: str,
    sensor_code: str | None,
    serial_pins: str | None,
    output: str | None,
    as_json: bool,
) -> None:
    """Build firmware for MODEL, and print what it takes of the board's flash, RAM, storage and time."""
    from edge_rbf import load
    from edge_rbf.export.c_tables import tables
    from edge_rbf.files import write_atomically
    from firmware_export.arduino_cli import build_sketch
    from firmware_export.build import build, require_pins
    from firmware_export.pace import require_pace
    from firmware_export.usage import budget, describe

    if output:
        require_output(output)
    numbers = tables(load(model))
    image = build(numbers, board, sensor_code, serial_pins)
    require_pins(numbers, image.board, sensor_code)
    pace = require_pace(numbers, image)
    suffix, core = Path(output).suffix.lower() if output else None, image.board.arduino
    made = build_sketch(numbers, core, sensor_code, suffix) if core else image.path
    if output:
        write_atomically(output, made.read_bytes() if core else image.content(suffix or ""))
    path = output or str(made)
    if as_json:
        click.echo(json.dumps({**budget(image, pace), "path": path}))
    else:
        say(f"{describe(image, pace)}\nFirmware {path}")
