"""`edge-rbf train`."""

from typing import TYPE_CHECKING, Any

import click

from edge_rbf.choices import CLASSIFIERS
from edge_rbf.cli.data_options import Reading, json_option, reading_options
from edge_rbf.cli.outputs import require_output
from edge_rbf.cli.show import say, show_confusion, show_json, show_table
from edge_rbf.cli.train_options import read_for_training, train_options

if TYPE_CHECKING:
    from edge_rbf.model.model import Model
    from edge_rbf.training.estimate import Estimate


@click.command()
@click.argument("data", nargs=-1, required=True)
@click.option("-o", "--output", required=True, metavar="MODEL", help="The model file to write.")
@click.option("--classifier", type=click.Choice(list(CLASSIFIERS)), help="Only vebf learns later.")
@click.option(
    "--amount", metavar="COLUMN", help="Also say how much there is, as this column or --pattern field does."
)
@click.option(
    "--target", metavar="COLUMN", help="Predict this column or --pattern field of numbers, not a label."
)
@click.option("--board", help="Fit the model to this board's RAM, flash, storage and speed.")
@click.option(
    "--ram", type=int, metavar="BYTES", help="Find the best model within this much RAM, stack included."
)
@click.option("--flash", type=int, metavar="BYTES", help="Find the best model within this much flash.")
@train_options
@reading_options
@json_option
def command(data: tuple[str, ...], output: str, reading: Reading, as_json: bool, **given: Any) -> None:
    """Train a model on labelled recordings, and estimate its accuracy on recordings that it has not seen.

    DATA is files or folders. A label comes from a label column, else from the file's folder, else from
    the file's name up to its first dot.
    """
    from edge_rbf.recordings.columns import listing
    from edge_rbf.training.estimate import estimate
    from edge_rbf.training.trainer import Trainer

    require_output(output, is_model=True)
    limits = {name: given.pop(name) for name in ("board", "ram", "flash")}
    trainer = Trainer.of(*read_for_training(data, reading, given))
    found = trainer.data.census()
    rows = [(label, len(files), windows, listing(files, 2)) for label, (files, windows) in found.items()]
    show_table(
        [("target" if trainer.data.target else "class", "files", "windows", ""), *rows],
        left=(0, 3),
        err=as_json,
    )
    selected = trainer.selected
    trade: list[dict[str, Any]] = []
    if any(limit is not None for limit in limits.values()):
        from edge_rbf.training.budget_search import search
        from firmware_export.budget import Budget

        budget = Budget(**limits)
        trainer, trade = search(trainer, budget)
        if trade and not as_json:
            _show_trade(trade, budget.subject)
    model, result = trainer.model(), estimate(trainer)
    model.save(output)
    if as_json:
        show_json(
            {
                **result.as_dict(),
                "files": {label: files for label, (files, _) in found.items()},
                "channels": model.channels,
                "selected": selected or None,
                "trade": trade,
                "learns": model.learns,
                "rejects_unknown": model.rejects,
                "model": output,
            }
        )
        return
    say(f"\nChannels used: {listing(model.channels, 50)}.")
    if selected:
        say(f"Selected, best first: {listing(selected, 50)}.")
    _show_estimate(model, result)
    if not model.learns:
        say(f"\nThis model ({model.classifier}) only predicts: it cannot be taught later.")
    if not model.rejects:
        say("It cannot reject unknowns: it gives an answer however strange the input is.")
    say(f"\nWrote {output}")


def _show_trade(trade: list[dict[str, Any]], subject: str) -> None:
    from edge_rbf.training.budget_search import SETTINGS

    say(
        f"\nBytes are those of {subject}.\nSettings were chosen on the folds below, which flatters them a little."
    )
    names = [name for name in SETTINGS if trade[0][name] is not None]
    rows = [
        (
            *(",".join(row[name]) if name == "measures" else row[name] for name in names),
            *(
                f"{row['score']:.1%}",
                f"{row['ram_bytes']:,}",
                f"{row['flash_bytes']:,}",
                "chosen" * row["chosen"],
            ),
        )
        for row in trade
    ]
    show_table([(*(name.replace("_", " ") for name in names), "score", "RAM", "flash", ""), *rows], left=())


def _show_estimate(model: "Model", result: "Estimate") -> None:
    say(f"\nHeld out: {result.held_out}.")
    if result.errors:
        say(f"Error in {model.target}: {result.errors}")
    elif result.confusion:
        rival = "" if result.lda_accuracy is None else f" (LDA on the same folds: {result.lda_accuracy:.1%})"
        low, high = result.interval or (0, 1)
        say(
            f"Accuracy: {result.confusion.accuracy:.1%}{rival}, with a 95% interval of {low:.1%} to {high:.1%}\n"
        )
        show_confusion(result.confusion.labels, result.confusion.counts.tolist())
    elif len(model.labels) == 1 and not model.target:
        say(
            f"With one class there is no accuracy. The model flags whatever is unlike {model.labels[0]} as unknown; "
            "--reject sets how many false alarms to allow."
        )
