"""Options that the commands for boards share."""

from typing import IO

import click

port_option = click.option("--port", required=True, help="A serial port or a pyserial URL.")
board_option = click.option(
    "--board", default="native", show_default=True, help="One of those that `edge-rbf boards` lists."
)
serial_pins_option = click.option(
    "--serial-pins", metavar="TX,RX", help="For an STM32 whose usual pins are taken, such as PA2,PA3."
)


def _text(context: click.Context, parameter: click.Parameter, file: IO[str] | None) -> str | None:
    return file.read() if file else None


sensor_code_option = click.option(
    "--sensor-code",
    type=click.File(encoding="utf-8", errors="replace"),
    callback=_text,
    help="A C file that defines sensor_read, for a sensor of your own.",
)
