"""`edge-rbf pull`."""

import click

from edge_rbf.cli.board_options import port_option
from edge_rbf.cli.outputs import require_output
from edge_rbf.cli.show import say


@click.command()
@click.argument("model", required=False)
@port_option
@click.option("-o", "--output", required=True, metavar="NEW_MODEL", help="The model file to write.")
def command(model: str | None, port: str, output: str) -> None:
    """Read a board's model, with all that it has learned, into a file.

    If MODEL is given, the board must run that model or one taught from it.
    """
    from edge_rbf import connect, load

    require_output(output, is_model=True)
    with connect(port, load(model) if model else None) as board:
        pulled = board.pull()
    pulled.save(output)
    say(f"Wrote {output}, which knows: {', '.join(pulled.labels)}")
