"""`edge-rbf predict`."""

import click

from edge_rbf.cli.data_options import Reading, reading_options, vote_option, where_option

frozen_option = click.option(
    "--frozen", is_flag=True, help="Do not follow, adapt or repair: what ONNX computes."
)


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data", nargs=-1, required=True)
@where_option
@vote_option
@frozen_option
@reading_options
def command(
    model_path: str, data: tuple[str, ...], on: str, vote: int | None, frozen: bool, reading: Reading
) -> None:
    """Print a model's decisions as CSV, one row a window.

    `nearest` is the best class. `label` is the same, or empty if the window is unknown.
    An EMG model adds `action`, `speed` and `faults`, and with --ring `turn` and `mirrored`.
    A regression model adds `value`, and its one class is the target's name.
    """
    from edge_rbf import load, predict

    model = load(model_path)
    # As bytes, so that a redirected file is UTF-8 on every system.
    click.echo(predict(model, reading.read(data, model), on, vote, frozen).to_csv().encode(), nl=False)
