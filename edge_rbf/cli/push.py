"""`edge-rbf push`."""

import click

from edge_rbf.cli.board_options import port_option
from edge_rbf.cli.show import say


@click.command()
@click.argument("model")
@port_option
def command(model: str, port: str) -> None:
    """Give a board what MODEL has learned, with no compiler.

    The board must run a model from the same training. What it had learned is first copied to this computer.
    """
    from edge_rbf import connect, load

    learned = load(model)
    with connect(port) as board:
        board.push(learned)
        say(f"The board now knows: {', '.join(board.labels)}")
