"""All the state of an open lesson, wherever it is learned."""

from collections import Counter
from dataclasses import dataclass, field

from edge_rbf.arrays import Flags, Floats, Ints, Texts
from edge_rbf.model.amount import NO_AMOUNT
from edge_rbf.model.model import Model


@dataclass(frozen=True)
class Taught:
    """How many windows a lesson learned, and how many it refused as beyond the model's range."""

    learned: int
    refused: int


@dataclass(eq=False)
class Lesson:
    #: What it starts from: the runner's model, less the classes that it forgets.
    before: Model
    recalibrate: bool
    #: Even a ring, for which one gesture would do, is to re-learn them all.
    every_class: bool = False
    new_labels: tuple[str, ...] = ()
    #: The windows of each class that it has been asked to learn.
    learned: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)
    #: The class that is being taught, the frame at which that began, and the windows since.
    label: str | None = None
    since: int = 0
    windows: int = 0
    #: How much there is of it, as a board is told; and on the host, that and the features of each window in range.
    amount: int = NO_AMOUNT
    measured: list[tuple[Floats, Ints]] = field(default_factory=list)
    #: The frames that were fed as each class, in stretches with no gap.
    takes: list[tuple[str, list[Floats]]] = field(default_factory=list)
    #: On the host, which learns only at the end: the windows so far; and those in range, projected, with their levels
    #: and their classes.
    features: list[Floats] = field(default_factory=list)
    points: list[tuple[Floats, Floats, Texts]] = field(default_factory=list)
    #: And for each of those windows, the channels that stood out from all the others.
    odd: list[Flags] = field(default_factory=list)
    #: For a ring: the turn that the host's windows were taken at, and the features of some of a board's own.
    turn: int = 0
    sensed: list[tuple[str, Floats]] = field(default_factory=list)

    @property
    def guide(self) -> str | None:
        """The gesture, if this recalibrates a ring with only one. It then shows how the band sits, and no more."""
        model = self.before
        gestures = set(model.labels) - {model.action and model.action.rest}
        given = gestures & set(+self.learned)
        single = model.ring and self.recalibrate and not self.new_labels and len(given) == 1 < len(gestures)
        return given.pop() if single and not self.every_class else None

    @property
    def labels(self) -> tuple[str, ...]:
        return self.before.labels + self.new_labels

    @property
    def left_out(self) -> tuple[str, ...]:
        """The known classes that it has had no window of."""
        return tuple(name for name in self.before.labels if not self.learned[name])

    @property
    def still_needed(self) -> tuple[str, ...]:
        """The classes that a recalibration has had no window of."""
        return self.left_out if self.recalibrate and not self.guide else ()
