"""How well answers match the truth."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints, Texts


@dataclass(frozen=True, eq=False)
class Confusion:
    labels: tuple[str, ...]
    #: `[true, answered]`
    counts: Ints
    #: How many of each of those counts were unknown.
    unknown: Ints

    @classmethod
    def of(
        cls, truth: Texts, answers: Texts, known: tuple[str, ...], unknown: Flags | bool = False
    ) -> "Confusion":
        names, codes = np.unique(np.concatenate([truth, answers]), return_inverse=True)
        labels = known + tuple(name for name in names.tolist() if name not in known)
        true, answered = np.array([labels.index(name) for name in names.tolist()])[codes].reshape(2, -1)
        cells, size = true * len(labels) + answered, len(labels)
        parts = cells, cells[np.broadcast_to(unknown, len(cells))]
        return cls(labels, *(np.bincount(part, minlength=size**2).reshape(size, size) for part in parts))

    @property
    def count(self) -> int:
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / self.count)

    @property
    def by_label(self) -> Ints:
        """`[true, label]`, with a last column for unknown."""
        return np.column_stack([self.counts - self.unknown, self.unknown.sum(axis=1)])

    @property
    def delivered(self) -> float:
        """The share whose label is right."""
        return float(np.trace(self.by_label) / self.count)

    @property
    def wrong(self) -> float:
        """The share whose label is another class."""
        return float((self.by_label[:, :-1].sum() - np.trace(self.by_label)) / self.count)

    def as_dict(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "accuracy": self.accuracy,
            "labels": self.labels,
            "confusion": self.counts.tolist(),
        }


def interval(right: Flags, groups: Ints) -> tuple[float, float]:
    """A 95% interval for the share that is right: Clopper and Pearson's, with each group as one answer.

    That holds however alike a group's answers are. Their observed spread would give a narrower one, but a
    few groups that happen to agree say nothing of the one in ten that fails.
    """
    from scipy.special import betaincinv

    sizes = np.unique(groups, return_counts=True)[1]
    count = sizes.sum() ** 2 / (sizes**2).sum()  # fewer, if some groups outweigh the others
    hits, misses = count * right.mean(), count * (~right).mean()
    low = betaincinv(hits, misses + 1, 0.025) if hits else 0
    return float(low), float(betaincinv(hits + 1, misses, 0.975) if misses else 1)


@dataclass(frozen=True)
class Errors:
    """Of a regression model, in its target's units."""

    count: int
    rmse: float
    mae: float
    #: None if the true values are all the same.
    r2: float | None

    @classmethod
    def of(cls, truth: Floats, answers: Floats) -> "Errors":
        squared = float(np.mean((answers - truth) ** 2))
        r2 = 1 - squared / float(truth.var()) if np.ptp(truth) else None
        return cls(len(truth), squared**0.5, float(np.abs(answers - truth).mean()), r2)

    def __str__(self) -> str:
        return f"RMSE {self.rmse:.4g}, MAE {self.mae:.4g}" + (
            "" if self.r2 is None else f", R2 {self.r2:.3f}"
        )

    def as_dict(self) -> dict[str, Any]:
        return {"accuracy": None, **asdict(self)}
