"""How well answers match the truth."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edge_rbf.arrays import Floats, Ints, Texts


@dataclass(frozen=True, eq=False)
class Confusion:
    labels: tuple[str, ...]
    #: `[true, answered]`
    counts: Ints

    @classmethod
    def of(cls, truth: Texts, answers: Texts, known: tuple[str, ...]) -> "Confusion":
        names, codes = np.unique(np.concatenate([truth, answers]), return_inverse=True)
        labels = known + tuple(name for name in names.tolist() if name not in known)
        true, answered = np.array([labels.index(name) for name in names.tolist()])[codes].reshape(2, -1)
        counts = np.bincount(true * len(labels) + answered, minlength=len(labels) ** 2)
        return cls(labels, counts.reshape(len(labels), -1))

    @property
    def count(self) -> int:
        return int(self.counts.sum())

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.counts) / self.count)

    def as_dict(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "accuracy": self.accuracy,
            "labels": self.labels,
            "confusion": self.counts.tolist(),
        }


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
