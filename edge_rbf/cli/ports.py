"""`edge-rbf ports`."""

import click

from edge_rbf.cli.show import say


@click.command()
def command() -> None:
    """List the serial ports, those on USB first."""
    from serial.tools.list_ports import comports

    ports = sorted(comports(), key=lambda port: (port.vid is None, port.device))
    for port in ports:
        usb = f"  (USB {port.vid:04x}:{port.pid:04x})" if port.vid is not None else ""
        say(f"{port.device:24}{port.description}{usb}")
    if not ports:
        click.echo("No serial port was found. Check that the cable carries data, not only power.", err=True)
