"""What the report says of a model's amounts."""

from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.evaluation.metrics import amount_scores
from edge_rbf.evaluation.report_findings import Findings
from edge_rbf.model.amount import OCTAVE, limits_of

Scores = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class HowMuch:
    name: str
    #: As `amount_scores` gives them, so empty if the recordings have no amounts.
    scores: Scores
    #: For each class: its label, the least and the most that it gives or None, and its scores.
    classes: list[tuple[str, list[float] | None, Scores]]
    #: Of the windows that have both.
    true: Floats
    said: Floats

    @classmethod
    def of(cls, findings: Findings) -> "HowMuch | None":
        model, said, true = findings.model, findings.floats.amount, findings.floats.true_amount
        if not model.amounts or said is None or true is None:
            return None
        logs = np.column_stack(limits_of(model.learner().amount_lines))
        ranges = (2 ** (logs / OCTAVE) / 10.0**model.amounts.decimals).tolist()
        classes = []
        for label, (least, most) in zip(model.labels, ranges, strict=False):
            own = findings.floats.truth == label
            classes.append(
                (label, [least, most] if least < most else None, amount_scores(said[own], true[own]))
            )
        both = (true > 0) & ~np.isnan(said)
        return cls(model.amounts.name, amount_scores(said, true), classes, true[both], said[both])
