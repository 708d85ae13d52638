"""One run of a model over labelled recordings, in float and in integers, and the report's tables of it."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.errors import DataError
from edge_rbf.export import integer
from edge_rbf.frontend.cutting import name_of
from edge_rbf.methods.scores import Confusion, Errors, interval
from edge_rbf.model.decisions import Decisions
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings
from edge_rbf.recordings.recording import Recording

#: Labels that the model was never taught get a row each, up to this many. The rarest then share one.
MOST_STRANGERS = 12


@dataclass(frozen=True)
class Scored:
    """One recording."""

    name: str
    labels: list[str]
    count: int
    #: The share that was right or, for regression, the RMSE.
    score: float
    unknown: float
    #: The commonest wrong answer, or "".
    mistaken_for: str


@dataclass(frozen=True, eq=False)
class Findings:
    model: Model
    #: As the model cut them. Every array below has a row for each of their windows that has a label.
    recordings: list[Recording]
    features: Floats
    floats: Decisions
    integers: Decisions
    #: How many windows were left out for having no label.
    unlabelled: int

    @classmethod
    def of(cls, model: Model, recordings: Recordings) -> "Findings":
        prepared = model.prepare(recordings)
        features = [model.features(r.frames) for r in prepared]
        floats = Decisions.of(model, prepared, features, model.decide)
        kept = floats.truth != ""
        if not kept.any():
            missing = f"values of {model.target}" if model.target else "labels"
            raise DataError(f"The recordings have no {missing} to report on.", "Add them, or use predict.")
        whole = [integer.features(model, model.front.samples(r.frames)) for r in prepared]
        integers = Decisions.of(model, prepared, whole, partial(integer.decide, model))
        rows = np.concatenate(features)[kept]
        return cls(model, prepared, rows, _only(floats, kept), _only(integers, kept), int((~kept).sum()))

    @property
    def one_class(self) -> bool:
        """Such a model is there to flag everything else."""
        return len(self.model.labels) == 1 and not self.model.target

    @cached_property
    def folder(self) -> str:
        """What all the sources' paths start with. A page that is forwarded has no use for it."""
        start = os.path.commonprefix([r.source for r in self.recordings])  # noqa: RUF071 - cut to a folder next
        end = max(start.rfind("/"), start.rfind(os.sep))
        return start[: end + 1] if end > 0 else ""

    @property
    def files(self) -> list[str]:
        return sorted({r.source.removeprefix(self.folder) for r in self.recordings})

    @property
    def checksum(self) -> str:
        """Of the frames that were scored, so that two reports can be told to be of the same data."""
        digest = hashlib.sha256()
        for recording in self.recordings:
            digest.update(np.ascontiguousarray(recording.frames, "<f8").data)
        return digest.hexdigest()[:16]

    def interval(self, hits: Flags) -> tuple[float, float]:
        """At 95%. A recording's windows count as one answer, and a table's rows as one each."""
        alone = self.model.front.unit == "sample"
        return interval(hits, np.arange(len(hits)) if alone else self.floats.recording)

    @cached_property
    def taught(self) -> Flags:
        return np.isin(self.floats.truth, self.model.labels)

    @cached_property
    def strangers(self) -> list[str]:
        """The labels that the model was never taught, commonest first."""
        names, counts = np.unique(self.floats.truth[~self.taught], return_counts=True)
        return list(names[np.argsort(-counts, kind="stable")].tolist())

    @cached_property
    def names(self) -> list[str]:
        """The model's labels and then the strangers: the rows of tables, and the colours of plots."""
        strangers = self.strangers
        if len(strangers) > MOST_STRANGERS:
            strangers = [
                *strangers[: MOST_STRANGERS - 1],
                f"({len(strangers) - MOST_STRANGERS + 1:,} others)",
            ]
        return [*self.model.labels, *strangers]

    @cached_property
    def groups(self) -> Ints:
        """Each window's index into `names`."""
        places = {name: place for place, name in enumerate(self.names)}
        found, codes = np.unique(self.floats.truth, return_inverse=True)
        return np.array([places.get(name, len(self.names) - 1) for name in found.tolist()])[codes]

    @cached_property
    def scores(self) -> Confusion:
        truth = np.array(self.names)[self.groups]
        return Confusion.of(truth, self.floats.nearest, tuple(self.names), self.floats.unknown)

    @cached_property
    def confusion(self) -> Ints:
        """`[name, label of the model]`, with a last column for unknown."""
        return self.scores.by_label[:, [*range(len(self.model.labels)), -1]]

    def mistakes(self, most: int) -> list[tuple[str, str, int, float]]:
        """The commonest: the truth, the answer, how often, and as what share of the truth's windows."""
        wrong = self.confusion[:, :-1] * (1 - np.eye(len(self.names), len(self.model.labels), dtype=np.int64))
        cells = zip(
            *np.unravel_index(np.argsort(-wrong, None, kind="stable")[:most], wrong.shape), strict=True
        )
        return [
            (self.names[i], self.names[j], int(wrong[i, j]), wrong[i, j] / self.confusion[i].sum())
            for i, j in cells
            if wrong[i, j]
        ]

    def right(self, decisions: Decisions) -> Flags:
        """Whether the nearest class is right or, with one class, whether just the others were flagged."""
        right: Flags = (
            decisions.unknown != self.taught if self.one_class else decisions.nearest == decisions.truth
        )
        return right

    @staticmethod
    def errors(decisions: Decisions) -> Errors | None:
        if decisions.value is None or decisions.true_value is None:
            return None
        return Errors.of(decisions.true_value, decisions.value)

    def by_recording(self) -> list[Scored]:
        """Worst first."""
        floats, right, scored = self.floats, self.right(self.floats), []
        places, starts = np.unique(floats.recording, return_index=True)
        for place, rows in zip(places, np.split(np.arange(len(floats)), starts[1:]), strict=True):
            recording, part = self.recordings[place], _only(floats, rows)
            errors = self.errors(part)
            wrong, counts = np.unique(part.nearest[~right[rows]], return_counts=True)
            scored.append(
                Scored(
                    name_of(recording).removeprefix(self.folder) if recording.source else f"#{place + 1}",
                    np.unique(part.truth).tolist(),
                    len(rows),
                    errors.rmse if errors else float(right[rows].mean()),
                    float(part.unknown.mean()),
                    str(wrong[counts.argmax()]) if len(wrong) else "",
                )
            )
        return sorted(scored, key=lambda row: (-row.score if self.model.target else row.score, -row.unknown))

    def rounding(self) -> dict[str, float]:
        """What integers change."""
        a, b = self.floats, self.integers
        changes = {
            "nearest": int((a.nearest != b.nearest).sum()),
            "unknown": int((a.unknown != b.unknown).sum()),
            "confidence": np.abs(a.confidence - b.confidence).mean(),
            "novelty": np.median(np.abs(a.novelty - b.novelty)),
        }
        if a.value is not None and b.value is not None:
            changes["value"] = np.abs(a.value - b.value).max()
        return changes


def _only(decisions: Decisions, rows: Flags | Ints) -> Decisions:
    return replace(decisions, **{name: v[rows] for name, v in vars(decisions).items() if v is not None})
