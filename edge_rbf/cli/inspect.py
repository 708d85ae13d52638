"""`edge-rbf inspect`."""

import click

from edge_rbf.cli.data_options import Reading, json_option, reading_options
from edge_rbf.cli.show import show_facts, show_json


@click.command()
@click.argument("path", metavar="MODEL|DATA")
@click.option("--board", help="Also build the model's firmware for this board, and measure it.")
@reading_options
@json_option
def command(path: str, board: str | None, reading: Reading, as_json: bool) -> None:
    """Describe a model, or show how a file or a folder of recordings was understood."""
    from edge_rbf.model.file import is_model_file, load

    if is_model_file(path) or board:
        from edge_rbf.model.summary import summary

        model = load(path)
        facts = summary(model)
        if board:
            from edge_rbf.export.c_tables import tables
            from firmware_export.footprint import footprint

            facts |= footprint(tables(model), board)
    else:
        from edge_rbf.recordings.describe import describe

        facts = describe(*reading.read([path]))
    if as_json:
        show_json(facts)
    else:
        show_facts(facts)
