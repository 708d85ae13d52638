"""`edge-rbf compare`."""

from dataclasses import asdict
from typing import Any

import click

from edge_rbf.cli.data_options import Reading, json_option, reading_options
from edge_rbf.cli.show import say, show_json, show_table
from edge_rbf.cli.train_options import read_for_training, train_options


@click.command()
@click.argument("data", nargs=-1, required=True)
@train_options
@reading_options
@json_option
def command(data: tuple[str, ...], reading: Reading, as_json: bool, **given: Any) -> None:
    """Rank the classifiers and LDA on the same folds, with their training time and size.

    An option that only some classifiers take, such as --neurons, is used by those.
    """
    from edge_rbf.training.compare import compare
    from edge_rbf.training.trainer import Trainer

    trainer = Trainer.of(*read_for_training(data, reading, given))
    entries = compare(trainer)
    if as_json:
        show_json({"held_out": trainer.split.held_out, "classifiers": [asdict(entry) for entry in entries]})
        return
    say(f"Held out: {trainer.split.held_out}.\n")
    rows = [
        (
            *(e.classifier, f"{e.accuracy:.1%}", f"{e.train_seconds:.3f} s", f"{e.size_bytes:,}"),
            *("yes" if able else "no" for able in (e.learns, e.rejects_unknown)),
        )
        for e in entries
    ]
    show_table(
        [("classifier", "accuracy", "training", "bytes", "learns on a board", "rejects unknown"), *rows]
    )
    say("\nBytes are the projection's and the classifier's tables. LDA is scikit-learn's, for reference.")
