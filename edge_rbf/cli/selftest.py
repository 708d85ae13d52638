"""`edge-rbf selftest`."""

import click

from edge_rbf.cli.board_options import port_option
from edge_rbf.cli.show import say


@click.command()
@port_option
@click.option(
    "--wait",
    type=click.FloatRange(0, 3600),
    default=30,
    show_default=True,
    metavar="SECONDS",
    help="How long to wait for you to reset a board that does not reset when its port is opened.",
)
def command(port: str, wait: float) -> None:
    """Test a flashed board: its link, its timing, equality with the host, and a lesson over a reset.

    What the board has learned is left as it was. Paste the result into a bug report.
    """
    from contextlib import closing

    from edge_rbf.runner.selftest import selftest

    if port.startswith("emulated:"):
        raise click.UsageError("Start that board with `edge-rbf emulate`, and give the port that it prints.")
    failed = False
    with closing(selftest(port, wait)) as results:
        for result in results:
            say(f"{result.check:9}{result.verdict:9}{result.detail}")
            failed |= result.verdict == "FAILED"
    if failed:
        raise click.exceptions.Exit(1)
