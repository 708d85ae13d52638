"""`edge-rbf teach`."""

import click

from edge_rbf.choices import ON_HOST
from edge_rbf.cli.data_options import Reading, reading_options
from edge_rbf.cli.outputs import require_output
from edge_rbf.cli.show import say
from edge_rbf.errors import EdgeRbfError


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data", nargs=-1)
@click.option("-o", "--output", required=True, metavar="NEW_MODEL", help="The model file to write.")
@click.option(
    "--on", default="float", metavar="WHERE", help="float (default), emulated:BOARD, or a port or URL."
)
@click.option(
    "--recalibrate", is_flag=True, help="The sensor has changed: learn every class afresh from DATA."
)
@click.option("--forget", multiple=True, metavar="LABEL", help="Remove this class first.")
@reading_options
def command(
    model_path: str,
    data: tuple[str, ...],
    output: str,
    on: str,
    recalibrate: bool,
    forget: tuple[str, ...],
    reading: Reading,
) -> None:
    """Add labelled recordings to what a model knows, new labels included.

    On a board, the board learns and saves the lesson, and NEW_MODEL is what was read back from it.
    """
    from edge_rbf import load, teach

    if not data and not forget:
        raise click.UsageError("Give DATA to learn, or a class to --forget.")
    require_output(output, is_model=True)
    model = load(model_path)
    model.learner()
    keep = [model.amounts.name] if model.amounts else []
    taught = teach(model, reading.read(data, model, keep) if data else (), on, recalibrate, forget)
    try:
        taught.save(output)
    except EdgeRbfError as error:
        if on in ON_HOST or on.startswith("emulated"):
            raise
        raise EdgeRbfError(
            f"{error.cause} The board has learned the lesson all the same, and knows: {', '.join(taught.labels)}.",
            "Do not teach it again: `edge-rbf pull` saves it, and `edge-rbf reset --undo` takes it back.",
        ) from error
    shown = [label + " (new)" * (label not in model.labels) for label in taught.labels]
    say(f"Wrote {output}, which knows: {', '.join(shown)}")
