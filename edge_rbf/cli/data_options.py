"""The options that say how DATA is to be read, shared by every command that reads it."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from edge_rbf.choices import ON_HOST

if TYPE_CHECKING:
    from edge_rbf.model.model import Model
    from edge_rbf.recordings.recording import Recording

where_option = click.option(
    "--on",
    default=ON_HOST[0],
    metavar="WHERE",
    help=f"{', '.join(ON_HOST)}, emulated:BOARD, or a serial port or pyserial URL. By default {ON_HOST[0]}.",
)
vote_option = click.option(
    "--vote", type=int, metavar="N", help="Answer by the majority of the last N decisions."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _pairs(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        old, _, new = text.partition("=")
        if not old or not new:
            raise click.BadParameter(f"{text!r} is not OLD=NEW.")
        if pairs.setdefault(old, new) != new:
            raise click.BadParameter(f"{old!r} is given two new names.")
    return pairs


_OPTIONS = (
    click.option("--rate", type=float, metavar="HZ", help="Frames a second, if the files do not say."),
    click.option("--label-column", metavar="NAME", help="The column of labels, if it is not label or class."),
    click.option("--channels", metavar="A,B", help="The signal columns, by name or by number from 1."),
    click.option("--ignore", metavar="A,B", help="Columns that are not signal."),
    click.option("--pattern", help="Fields to read from paths, as in '{subject}/R_{rep}_C_{label}.csv'."),
    click.option("--skip", multiple=True, metavar="LABEL", help="Leave out this label's frames. Repeatable."),
    click.option(
        "--rename",
        multiple=True,
        metavar="OLD=NEW",
        callback=_pairs,
        help="Rename or merge labels. Repeatable.",
    ),
    click.option("--transpose", is_flag=True, help="The files have a row for each channel."),
)


@dataclass(frozen=True)
class Reading:
    rate: float | None
    label_column: str | None
    channels: str | None
    ignore: str | None
    pattern: str | None
    skip: Sequence[str]
    rename: dict[str, str]
    transpose: bool

    def read(
        self, paths: Sequence[str], model: "Model | None" = None, keep: Sequence[str] = ()
    ) -> "list[Recording]":
        """For a model, the columns are those that it was trained on, unless others are named."""
        from edge_rbf.recordings.reader import read

        return read(
            paths,
            rate=self.rate,
            label_column=self.label_column,
            channels=self.channels,
            ignore=self.ignore or (),
            pattern=self.pattern,
            keep=keep,
            skip=self.skip,
            rename=self.rename,
            transpose=self.transpose,
            known_channels=model.channels if model and not self.channels else None,
        )


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them to the command as one argument, `reading`."""

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        command(reading=Reading(*(given.pop(name) for name in Reading.__dataclass_fields__)), **given)

    return functools.reduce(lambda function, option: option(function), reversed(_OPTIONS), gathered)
