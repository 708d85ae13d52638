"""`edge-rbf report`."""

import shlex
from pathlib import Path

import click
from click.core import ParameterSource

from edge_rbf.cli.data_options import Reading, reading_options
from edge_rbf.cli.outputs import require_output
from edge_rbf.cli.show import say


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="PAGE.html", help="The page to write.")
@click.option("--board", default="stm32f4", show_default=True, help="The board to measure the footprint on.")
@click.option("--title", help="The page's heading. By default it is the model file's name.")
@reading_options
def command(
    model_path: str, data: tuple[str, ...], output: str, board: str, title: str | None, reading: Reading
) -> None:
    """Write one self-contained web page on how MODEL does on labelled recordings.

    Give it recordings that the model was not trained on: those that it was will flatter it.
    """
    from edge_rbf import load
    from edge_rbf.evaluation.report import report

    model = load(model_path)
    recordings = reading.read(data, model, keep=[model.target] if model.target else [])
    require_output(output, inputs={model_path, *data, *(recording.source for recording in recordings)})
    report(model, recordings, output, board, title or Path(model_path).name, _command_line())
    say(f"Wrote {output}")


def _command_line() -> str:
    """As it was given, but with no folders: a page that is forwarded has no use for them."""
    context, words = click.get_current_context(), ["edge-rbf", "report"]
    for parameter in context.command.params:
        name = parameter.name or ""
        if context.get_parameter_source(name) != ParameterSource.COMMANDLINE:
            continue
        value = context.params[name]
        values = [f"{old}={new}" for old, new in value.items()] if isinstance(value, dict) else value
        for each in values if isinstance(values, list | tuple) else [values]:
            text = Path(each).resolve().name if name in ("model_path", "data", "output") else str(each)
            words += parameter.opts[-1:] * isinstance(parameter, click.Option) + [text] * (each is not True)
    return shlex.join(words)
