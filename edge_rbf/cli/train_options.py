"""The options that say what to train, shared by `train` and `compare`."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from edge_rbf import choices
from edge_rbf.cli.data_options import Reading

if TYPE_CHECKING:
    from edge_rbf.recordings.recording import Recording
    from edge_rbf.training.options import TrainOptions


def _band(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        low, high = map(float, text.split("-"))
    except ValueError:
        raise click.BadParameter("write it as LOW-HIGH in Hz, such as 30-450.") from None
    return low, high


_SENSORS = click.Choice(list(choices.SENSORS), case_sensitive=False)
_OPTIONS = (
    click.option("--sensor", required=True, type=_SENSORS, help="What made the recordings."),
    click.option("--window", metavar="TIME", help="The length of a window (250ms) or of a sniff."),
    click.option(
        "--hop", metavar="TIME", help="The time between decisions (50ms). For an e-nose, slide a window."
    ),
    click.option("--mains", type=click.Choice(choices.MAINS), help="The hum to remove; by default, found."),
    click.option(
        "--band", metavar="LOW-HIGH", callback=_band, help="A band-pass, or the span of audio's bands."
    ),
    click.option(
        "--features",
        metavar="A,B",
        help=f"lean, for the cheapest EMG set, or some of {', '.join(choices.MEASURES)}.",
    ),
    click.option(
        "--ring", is_flag=True, help="The channels lie in order round a band: follow it when it turns."
    ),
    click.option("--rest", metavar="LABEL", help="The class that means no action; by default, found."),
    click.option(
        "--faults/--no-faults", default=True, help="Whether to name bad EMG channels and do without them."
    ),
    click.option(
        "--adapt/--no-adapt", default=None, help="Whether EMG classes follow a slow drift, with no labels."
    ),
    click.option("--log/--no-log", default=True, help="Whether to take logs."),
    click.option(
        "--select", type=int, metavar="N", help="Keep the N best measures (emg) or channels (other sensors)."
    ),
    click.option("--select-by", type=click.Choice(choices.SELECT_BY), help="How --select ranks them (mrmr)."),
    click.option("--dims", type=int, help="The size of the projection."),
    click.option(
        "--shape", type=click.Choice(choices.SHAPES), help="One covariance for all neurons, or one each."
    ),
    click.option("--per-class", type=int, help="How many neurons each class starts with."),
    click.option("--neurons", type=int, help="How many neurons there is room for; for rbf, centres."),
    click.option("--spare-classes", type=int, help="How many more classes can be taught (3)."),
    click.option(
        "--reject", type=float, metavar="SHARE", help="How much held-out data may be unknown (0.01)."
    ),
    click.option(
        "--group", metavar="NAME", help="Hold out whole values of this field or column, or 'recording'."
    ),
    click.option("--forward", is_flag=True, help="Test each part only on what came before it."),
)


def train_options(command: Callable[..., None]) -> Callable[..., None]:
    return functools.reduce(lambda function, option: option(function), reversed(_OPTIONS), command)


def read_for_training(
    data: tuple[str, ...], reading: Reading, given: dict[str, Any]
) -> "tuple[list[Recording], TrainOptions]":
    from edge_rbf.training.options import TrainOptions

    options = TrainOptions.of(keep_environment=bool(reading.channels), **given)
    keep = [options.target, options.amount, None if options.group == "recording" else options.group]
    return reading.read(data, keep=[name for name in keep if name]), options
