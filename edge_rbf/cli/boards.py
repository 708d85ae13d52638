"""`edge-rbf boards`."""

from pathlib import Path

import click

from edge_rbf.cli.show import say


@click.command()
@click.option(
    "--sketch",
    type=click.Path(path_type=Path),
    metavar="FOLDER",
    help="Instead, write the Arduino sketch that streams a sensor, for recording before there is a model.",
)
def command(sketch: Path | None) -> None:
    """List the boards, with their flash, RAM and storage in bytes, and their analog pins."""
    from firmware_export.boards import board, board_names

    if sketch:
        from firmware_export.arduino import write_stream_sketch

        say(f"Wrote {write_stream_sketch(sketch)}. Set its channels and rate, and upload it.")
        return
    click.echo(f"{'board':12}{'flash':>10}{'RAM':>9}{'storage':>15}{'pins':>6}  what it is")
    for one in map(board, board_names()):
        flash, ram = (f"{size:,}" if size else "-" for size in (one.flash_bytes, one.ram_bytes))
        pins = one.adc_channels - one.missing_pins or "-"
        click.echo(f"{one.name:12}{flash:>10}{ram:>9}{f'2 x {one.bank_bytes:,}':>15}{pins:>6}  {one.title}")
    click.echo("\n`edge-rbf flash` also takes any Arduino board by its FQBN, such as arduino:avr:leonardo.")
