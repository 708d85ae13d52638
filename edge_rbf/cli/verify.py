"""`edge-rbf verify`."""

import click

from edge_rbf.cli.data_options import Reading, reading_options


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--on", "--port", required=True, metavar="WHERE", help="A port, a pyserial URL or emulated:BOARD."
)
@reading_options
def command(model_path: str, data: tuple[str, ...], on: str, reading: Reading) -> None:
    """Replay DATA through a board, and check that it computes exactly what the host's integer path does.

    Features, projection and decisions are compared, and the first stage that differs is named. The board's
    learning is left as it was.
    """
    from edge_rbf import connect, load
    from edge_rbf.runner.verify import verify

    model = load(model_path)
    recordings = reading.read(data, model)
    with connect(on, model) as board:
        count = verify(board, recordings)
    click.echo(f"The board equals the host bit for bit: features, projection and all {count:,} decisions.")
