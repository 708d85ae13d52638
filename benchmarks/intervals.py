"""How often `train`'s 95% interval holds the accuracy on data that it never saw: `python -m benchmarks.intervals`."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.stats import binomtest

import edge_rbf
from benchmarks.accuracy import subjects
from benchmarks.datasets import trials
from benchmarks.markdown import percent_table
from edge_rbf import Recording
from edge_rbf.training.estimate import estimate
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer

DRAWS = 20
Draws = Iterator[tuple[list[Recording], list[Recording], str]]


def sessions(name: str) -> Draws:
    for subject in subjects(name):
        yield trials(name, subject=subject, session=0), trials(name, subject=subject, session=[1, 2]), "emg"


def people(count: int) -> Draws:
    """A folder a person. The test is on the other people."""
    everyone = trials("emg_myo", session=0, rep=[0, 1])
    filed = [replace(r, source=f"{r.fields['subject']}/{r.source}", fields={}) for r in everyone]
    for seed in range(DRAWS):
        chosen = np.random.default_rng(seed).choice(subjects("emg_myo"), count, replace=False)
        inside = tuple(f"{subject}/" for subject in chosen)
        known, others = ([r for r in filed if r.source.startswith(inside) == side] for side in (True, False))
        yield known, others, "emg"


def wine(whole_bottles: bool) -> Draws:
    """Half of each wine's bottles, or a fifth of all the sniffs. Every tenth frame is enough, and quicker."""
    sniffs = [replace(r, frames=r.frames[::10], rate=None) for r in trials("enose_wine")]
    labels, bottles = np.array([(r.label, r.fields["group"]) for r in sniffs]).T
    for seed in range(DRAWS):
        random = np.random.default_rng(seed)
        own = [random.permutation(np.unique(bottles[labels == label])) for label in np.unique(labels)]
        inside = np.isin(bottles, np.concatenate([some[: (len(some) + 1) // 2] for some in own]))
        if not whole_bottles:
            inside, sniffs = random.random(len(sniffs)) < 0.2, [replace(r, fields={}) for r in sniffs]
        known, others = ([sniffs[i] for i in np.flatnonzero(side)] for side in (inside, ~inside))
        yield known, others, "enose"


def main() -> None:
    logging.disable(logging.WARNING)
    cases = {
        "Myo: recordings, against later sessions": sessions("emg_myo"),
        "Myo: 2 people's folders, against the others": people(2),
        "Myo: 6 people's folders, against the others": people(6),
        "Wine: sniffs, against the others": wine(whole_bottles=False),
        "Wine: bottles, against the others": wine(whole_bottles=True),
        "Band moved: recordings, against the moved band": sessions("emg_electrode_shift"),
    }
    rows = {}
    for name, draws in cases.items():
        found = []
        for known, others, sensor in draws:
            trainer = Trainer.of(known, TrainOptions(sensor))
            result, truth = estimate(trainer), edge_rbf.evaluate(trainer.model(), others).accuracy
            assert result.interval and result.confusion
            (low, high), count = result.interval, result.confusion.count
            plain = binomtest(round(result.confusion.accuracy * count), count).proportion_ci(method="wilson")
            found.append([low <= truth <= high, high - low, plain.low <= truth <= plain.high])
        rows[name] = np.mean(found, axis=0)
    percent_table(["covered", "width", "covered, were windows independent"], rows)


if __name__ == "__main__":
    main()
