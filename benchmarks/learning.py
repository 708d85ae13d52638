"""Learning on the board, beside LDA refitted on a host: `python -m benchmarks.learning [gas] [band] [gesture]`.

Each lesson is learned by the C code, in the `native` firmware, and again in float.
"""

import logging
import sys
import warnings

import numpy as np
from sklearn.metrics import roc_auc_score

import edge_rbf
from benchmarks import peers
from benchmarks.accuracy import subjects
from benchmarks.datasets import arrays, trials
from benchmarks.markdown import percent_table
from edge_rbf.errors import ModelError

BOARD = "emulated:native"


def _scores(in_c, in_float, test):
    result = edge_rbf.evaluate(in_c, test, "int")
    return [result.accuracy, edge_rbf.evaluate(in_float, test).accuracy, result.rejected]


def gas():
    """Train on batch 1. For each later batch, recalibrate with five samples a gas and test on the rest."""
    data = arrays("gas_drift")
    x, y, batch = data["x"].astype(float), data["class_names"][data["y"]], data["batch"]

    def rows(chosen):
        return [edge_rbf.Recording(x[chosen], frame_labels=y[chosen])]

    frozen = edge_rbf.train(rows(batch == 1), sensor="table")
    scores, refused, tried = [], 0, 0
    for seed in range(5):
        random, in_float = np.random.default_rng(seed), frozen
        with edge_rbf.connect(BOARD, frozen) as board:
            for number in range(2, 11):
                gases = np.unique(y[batch == number])
                drawn = np.array(
                    [random.choice(np.flatnonzero((batch == number) & (y == g)), 5, False) for g in gases]
                )
                rest = np.setdiff1d(np.flatnonzero(batch == number), drawn)
                absent = [label for label in in_float.labels if label not in gases]
                board.teach(rows(drawn.ravel()), recalibrate=True, forget=absent)
                in_float = edge_rbf.teach(in_float, rows(drawn.ravel()), recalibrate=True, forget=absent)
                peer = peers.lda().fit(peers.signed_log(x[drawn.ravel()]), y[drawn.ravel()])
                theirs = peer.score(peers.signed_log(x[rest]), y[rest])
                stale = edge_rbf.evaluate(frozen, rows(rest), "int")
                scores.append(
                    [*_scores(board.pull(), in_float, rows(rest)), theirs, stale.accuracy, stale.rejected]
                )
                tried += 1
                try:
                    frozen.teach(rows(random.permutation(drawn)[:2].ravel()), recalibrate=True)
                except ModelError:
                    refused += 1
    percent_table(_COLUMNS, {"Gas drift": np.mean(scores, axis=0)})
    print(f"Recalibrating only two gases was refused in {refused} of {tried} draws.\n")


def band():
    """Train on the first wearing. Recalibrate with one repetition of the second, and test on its next."""
    name, scores = "emg_electrode_shift", []
    for subject in subjects(name):
        frozen = edge_rbf.train(trials(name, subject=subject, session=0), sensor="emg")
        lesson, test = (trials(name, subject=subject, session=1, rep=rep) for rep in (0, 1))
        taught = [edge_rbf.teach(frozen, lesson, on, recalibrate=True) for on in (BOARD, "float")]
        theirs = peers.lda().fit(*peers.emg_features(lesson)).score(*peers.emg_features(test))
        stale = edge_rbf.evaluate(frozen, test, "int")
        scores.append([*_scores(*taught, test), theirs, stale.accuracy, stale.rejected])
    percent_table(_COLUMNS, {"Band moved": np.mean(scores, axis=0)})


def gesture(board=BOARD):
    """Train without one gesture, meet it in later wearings, teach it from one repetition, and test on all."""
    ours, floats, theirs = [], [], []
    for subject in subjects("emg_myo"):
        first, later = (
            trials("emg_myo", subject=subject, session=0),
            trials("emg_myo", subject=subject, session=[1, 2]),
        )
        features, truth = peers.emg_features(later)
        for new in sorted(set(truth) - {"neutral"}):
            known, lesson = [r for r in first if r.label != new], [r for r in first if r.label == new][:1]
            model, is_new = edge_rbf.train(known, sensor="emg"), truth == new
            for scores, on, runs_on in ((ours, board, "int"), (floats, "float", "float")):
                before = edge_rbf.predict(model, later, runs_on)
                after = edge_rbf.predict(edge_rbf.teach(model, lesson, on), later, runs_on)
                right, auroc = after.nearest == truth, roc_auc_score(is_new, before.novelty)
                rejected = [
                    before.unknown[is_new].mean(),
                    before.unknown[~is_new].mean(),
                    after.unknown.mean(),
                ]
                scores.append([right.mean(), right[is_new].mean(), auroc, *rejected])
            doubt = -peers.lda().fit(*peers.emg_features(known)).predict_proba(features).max(axis=1)
            right = peers.lda().fit(*peers.emg_features(known + lesson)).predict(features) == truth
            theirs.append([right.mean(), right[is_new].mean(), roc_auc_score(is_new, doubt), *[np.nan] * 3])
    columns = ["overall", "its recall", "AUROC", "unknown caught", "known rejected", "rejected once taught"]
    percent_table(
        columns, {name: np.mean(s, axis=0) for name, s in (("C", ours), ("float", floats), ("LDA", theirs))}
    )


_COLUMNS = ["C", "float", "then rejected", "LDA refitted", "frozen", "frozen rejects"]


def main(parts=()):
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        for part in (gas, band, gesture):
            if not parts or part.__name__ in parts:
                part()


if __name__ == "__main__":
    main(sys.argv[1:])
