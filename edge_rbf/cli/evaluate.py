"""`edge-rbf evaluate`."""

import click

from edge_rbf.cli.data_options import Reading, json_option, reading_options, vote_option, where_option
from edge_rbf.cli.predict import frozen_option
from edge_rbf.cli.show import say, show_confusion, show_json, show_table


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data", nargs=-1, required=True)
@where_option
@vote_option
@frozen_option
@reading_options
@json_option
def command(
    model_path: str,
    data: tuple[str, ...],
    on: str,
    vote: int | None,
    frozen: bool,
    reading: Reading,
    as_json: bool,
) -> None:
    """Score a model on labelled recordings.

    A regression model gets its RMSE, MAE and R2. A model of one class gets the share of each label that it flags.
    """
    from edge_rbf import evaluate, load

    model = load(model_path)
    numbers = model.amounts.name if model.amounts else model.target
    result = evaluate(model, reading.read(data, model, keep=[numbers] if numbers else []), on, vote, frozen)
    if as_json:
        show_json(result.as_dict())
        return
    scope = f"{result.count:,} decisions, on {on}"
    unknown = f"Unknown: {result.rejected:.1%}." if model.rejects else "This model never answers unknown."
    if result.errors:
        say(f"{model.target}: {result.errors} over {scope}. {unknown}")
    elif len(model.labels) == 1:
        say(f"The model knows only {model.labels[0]}, and flags what is unlike it. Of {scope}:\n")
        show_table(
            [
                ("label", "flagged"),
                *((name, f"{share:.1%}") for name, share in result.rejected_by_label.items()),
            ]
        )
    else:
        say(f"Delivered: {result.delivered:.1%} of {scope}. Wrong: {result.wrong:.1%}. {unknown}")
        say(f"Accuracy: {result.accuracy:.1%} by the nearest class, whether or not it was unknown.\n")
        if found := result.amounts:
            error = (
                ""
                if found["amount_error"] is None
                else f", with a median error of {found['amount_error']:.1%}"
            )
            say(f"Amount: given for {found['amount_given']:.1%}{error}.\n")
        if result.control:
            say(f"{result.control}\n")
        show_confusion(result.confusion.labels, result.confusion.by_label.tolist())
