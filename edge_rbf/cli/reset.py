"""`edge-rbf reset`."""

import click

from edge_rbf.cli.board_options import port_option
from edge_rbf.cli.show import say


@click.command()
@click.argument("model", required=False)
@port_option
@click.option("--undo", is_flag=True, help="Take back the last lesson, push or factory reset.")
@click.option("--factory", is_flag=True, help="Go back to the model as it was flashed.")
def command(model: str | None, port: str, undo: bool, factory: bool) -> None:
    """Undo a board's last lesson, or all of them.

    What the board had learned is first copied to this computer. If MODEL is given, the board must run that
    model or one taught from it.
    """
    if undo == factory:
        raise click.UsageError("Give either --undo or --factory.")
    from edge_rbf import connect, load

    with connect(port, load(model) if model else None) as board:
        if undo:
            board.undo()
        else:
            board.factory_reset()
        say(f"The board now knows: {', '.join(board.labels)}")
