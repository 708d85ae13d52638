"""`edge-rbf export`."""

from pathlib import Path

import click

from edge_rbf.choices import FORMATS
from edge_rbf.cli.outputs import require_output
from edge_rbf.cli.show import say


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--format", "kind", required=True, type=click.Choice(FORMATS))
@click.option("--name", help="What every C name starts with. By default it comes from PATH.")
@click.option(
    "--board", help="Refuse a model that does not fit this board. An Arduino library also names it."
)
@click.option("--after-features", is_flag=True, help="ONNX without the front end, for small runtimes.")
@click.option("-o", "--output", required=True, metavar="PATH", help="A file, or for cmake a folder.")
def command(
    model_path: str, kind: str, name: str | None, board: str | None, after_features: bool, output: str
) -> None:
    """Write a model as C (one .h, or a .c with its .h), as ONNX, as an Arduino library (a zip) or as a CMake folder."""
    from edge_rbf import export_model, load

    if kind != "cmake":
        require_output(output)
    export_model(load(model_path), output, kind, name, after_features, board)
    say(f"Wrote {output}" + f" and {output[:-1]}h" * (kind == "c" and Path(output).suffix == ".c"))
