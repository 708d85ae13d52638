"""Everything that can be said to `train`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from edge_rbf.choices import CLASSIFIERS, SELECT_BY, SENSORS, SHAPES
from edge_rbf.errors import DataError
from edge_rbf.frontend.presets import FrontOptions
from edge_rbf.limits import (
    MAX_CLASSES,
    MAX_COLUMNS,
    MAX_DIMS,
    MAX_FROZEN_DIMS,
    MAX_RATE,
    MAX_SLOTS,
    MAX_UNITS,
)

#: The options that only some classifiers take.
TAKEN_BY = {
    "shape": ("vebf",),
    "per_class": ("vebf",),
    "spare_classes": ("vebf",),
    "neurons": ("vebf", "rbf"),
    "target": ("rbf",),
    "amount": ("vebf",),
    "ring": ("vebf",),
}


@dataclass(frozen=True)
class TrainOptions(FrontOptions):
    #: Frames a second, if the recordings do not say.
    rate: float | None = None
    #: For an e-nose: use columns of temperature, humidity, pressure and altitude too.
    keep_environment: bool = False
    #: "vebf", "vebf-paper", "rbf" or "svm". With a target it is "rbf".
    classifier: str = "vebf"
    #: A column or field of numbers to predict, in place of labels.
    target: str | None = None
    #: A column or field that says how much there is of the class.
    amount: str | None = None
    #: Keep only this many features: measures for EMG and sound, and otherwise channels.
    select: int | None = None
    #: How to rank them: "mrmr", or each one's own "accuracy".
    select_by: str = "mrmr"
    #: The size of the projection.
    dims: int | None = None
    #: "shared" or "own". By default shared, unless own covariances prove better for a table or an e-nose.
    shape: str | None = None
    #: How many neurons each class starts with.
    per_class: int | None = None
    #: How many neurons there is room for. For rbf, how many centres it has.
    neurons: int | None = None
    #: How many more classes can be taught: three, or two on a very small board.
    spare_classes: int | None = None
    #: The share of held-out windows that may be taken for unknown. With 0, nothing ever is.
    reject: float | None = None
    #: The field or column whose values are held out whole, or "recording".
    group: str | None = None
    #: Test each part only on what came before it.
    forward: bool = False
    #: The class that means no action. By default one that is named so, or else a clearly quietest one.
    rest: str | None = None
    #: Whether an EMG model names bad channels and does without them.
    faults: bool = True
    #: Whether an EMG model's classes follow a stream's slow drift, with no labels. By default they do, unless its
    #: features are named one by one, as they are to make a model as small as can be.
    adapt: bool | None = None

    @property
    def spare(self) -> int:
        return 3 if self.spare_classes is None else self.spare_classes

    @classmethod
    def of(cls, **given: Any) -> "TrainOptions":
        """From what a user gave, where None is not given. An option that would have no effect is refused."""
        given["ring"] = True if given.get("ring") else None
        given = {name: value for name, value in given.items() if value is not None}
        options = cls(**{"classifier": "rbf" if "target" in given else "vebf", **given})
        for name, takers in TAKEN_BY.items():
            if name in given and options.classifier not in takers:
                raise DataError(
                    f"--{name.replace('_', '-')} does not apply to --classifier {options.classifier}.",
                    f"Leave it out, or use {' or '.join(takers)}.",
                )
        if options.classifier == "svm" and options.reject:
            raise DataError(
                "An SVM cannot reject unknowns: it always answers with a class.",
                "Leave out --reject, or use another --classifier.",
            )
        if options.amount and options.sensor not in ("enose", "table"):
            raise DataError(
                "--amount is for --sensor enose or table.", "For a muscle, see `strength` or --target."
            )
        if "select_by" in given and not options.select:
            raise DataError("--select-by needs --select, to say how many features to keep.")
        return options

    def __post_init__(self) -> None:
        ranges = {
            "rate": (1e-6, MAX_RATE),
            "dims": (1, MAX_DIMS if self.classifier == "vebf" else MAX_FROZEN_DIMS),
            "per_class": (1, MAX_SLOTS),
            "neurons": (1, MAX_UNITS if self.classifier == "rbf" else MAX_SLOTS),
            "spare_classes": (0, MAX_CLASSES),
            "select": (1, MAX_COLUMNS),
            "reject": (0, 0.5),
        }
        for name, (low, high) in ranges.items():
            value = getattr(self, name)
            if value is not None and not low <= value <= high:
                raise DataError(f"--{name.replace('_', '-')} must be from {low:g} to {high:g}, not {value}.")
        choices: dict[str, Collection[str]] = {
            "sensor": SENSORS,
            "classifier": CLASSIFIERS,
            "select_by": SELECT_BY,
            "shape": SHAPES,
        }
        for name, known in choices.items():
            if (value := getattr(self, name)) is not None and value not in known:
                raise DataError(
                    f"There is no {name.replace('_', '-')} {value!r}.", f"Choose from {', '.join(known)}."
                )
