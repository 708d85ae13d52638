"""Accuracy at default settings, beside the peers: `python -m benchmarks.accuracy [emg] [streams] [enose] [tables]`."""

import logging
import sys
import warnings
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

import edge_rbf
from benchmarks import peers
from benchmarks.datasets import DATA, arrays, trials
from benchmarks.markdown import percent_table

RIVALS = {
    "tangent space": ("covariance", peers.tangent_space),
    "log LDA": ("log", peers.lda),
    "log SVM": ("log", peers.svm),
    "Hudgins LDA": ("hudgins", peers.lda),
}
SETS = {"3DC": ("emg_3dc", "emg_3dc_more"), "Myo": ("emg_myo",)}


def subjects(name):
    return np.unique(arrays(name)["subject"]).tolist()


def wearings(title):
    """For each subject, the trials of the first session and those of the later ones."""
    return [
        (trials(name, subject=subject, session=0), trials(name, subject=subject, session=[1, 2]))
        for name in SETS[title]
        for subject in subjects(name)
    ]


def one_second(known):
    return [replace(r, frames=r.frames[400:600]) for r in known if r.fields["rep"] == "0"]


def accuracy(model, recordings, on="int", frozen=False):
    decisions = edge_rbf.predict(model, recordings, on, frozen=frozen)
    return np.mean(decisions.nearest == decisions.truth)


def emg():
    """One model a subject, trained on the first wearing. Each later recording is decided on by itself."""
    works = {title: wearings(title) for title in SETS}
    works["Myo, from one second a class"] = [(one_second(known), later) for known, later in works["Myo"]]
    ours, theirs = {}, {}
    for title, pairs in works.items():
        mine, others = [], []
        for known, later in pairs:
            model, lean = edge_rbf.train(known), edge_rbf.train(known, features="lean")
            result = edge_rbf.evaluate(model, later, "int")
            if not mine:
                board = edge_rbf.evaluate(model, later, "emulated:stm32f4")
                same = board.decisions.to_csv() == result.decisions.to_csv()
                print(f"{title}, first subject, in QEMU: same text as the integer path: {same}\n")
            frozen = [accuracy(model, later, on, frozen=True) for on in ("int", "float", "onnx", "onnx-int8")]
            mine.append(
                [
                    result.accuracy,
                    *frozen,
                    accuracy(lean, later),
                    accuracy(lean, later, frozen=True),
                    result.rejected,
                ]
            )
            others.append(
                [
                    make().fit(*peers.emg_features(known, kind)).score(*peers.emg_features(later, kind))
                    for kind, make in RIVALS.values()
                ]
            )
        ours[title], theirs[title] = np.mean(mine, axis=0), np.mean(others, axis=0)
    percent_table(
        ["default", "frozen", "float", "ONNX", "int8 ONNX", "lean", "lean, frozen", "we reject"], ours
    )
    percent_table(list(RIVALS), theirs)


def as_stream(model, recordings, first=(), frozen=False):
    """The accuracy on these trials joined in random order, after `first`. Windows that span two are left out."""
    order = np.random.default_rng(0).permutation(len(recordings))
    parts = [*first, *(recordings[i] for i in order)]
    decisions = edge_rbf.predict(
        model, edge_rbf.Recording(np.vstack([r.frames for r in parts])), "int", frozen=frozen
    )
    trial = np.repeat(np.arange(len(parts)), [len(r.frames) for r in parts])
    ends = model.front.window_ends(len(decisions.nearest))
    scored = (trial[ends - 1] == trial[ends - model.front.window]) & (trial[ends - 1] >= len(first))
    return np.mean((decisions.nearest == np.array([r.label for r in parts])[trial[ends - 1]])[scored])


def with_hum(recordings, frequency):
    """Each channel gets a peak of 0.3 to 1 times the recordings' median deviation, at a phase of its own."""
    random, usual = np.random.default_rng(0), np.median([r.frames.std(axis=0) for r in recordings])
    for r in recordings:
        size, phase = random.uniform([0.3, 0], [1, 2 * np.pi], (r.frames.shape[1], 2)).T
        angles = 2 * np.pi * frequency * np.arange(len(r.frames))[:, None] / r.rate + phase
        yield replace(r, frames=np.round(r.frames + usual * size * np.sin(angles)))


def repeated(recordings, seconds):
    frames = np.vstack([r.frames for r in recordings])
    return replace(
        recordings[0], frames=np.resize(frames, (round(seconds * recordings[0].rate), frames.shape[1]))
    )


def streams():
    """Adapting with no labels, what can lead it astray, and hum."""
    rows = {}
    for title in SETS:
        for known, later in wearings(title):
            model, names = edge_rbf.train(known), sorted({r.label for r in known})
            gestures = [name for name in names if name != model.labels[model.rest]]
            usual = as_stream(model, later)
            found = {"frozen": as_stream(model, later, frozen=True), "adapting": usual}
            held = [
                repeated([r for r in later if r.label == name], 600)
                for name in (gestures[0], model.labels[model.rest])
            ]
            found["change after ten minutes of one gesture"] = as_stream(model, later, held[:1]) - usual
            found["change after ten minutes of rest"] = as_stream(model, later, held[1:]) - usual
            changes, strangers = [], []
            for name in gestures[::2]:
                without, others = (
                    edge_rbf.train([r for r in known if r.label != name]),
                    [r for r in later if r.label != name],
                )
                untaught = repeated([r for r in later if r.label == name], 60)
                changes.append(as_stream(without, others, [untaught]) - as_stream(without, others))
                decisions = edge_rbf.predict(without, later, "int")
                stranger = decisions.truth == name
                strangers.append(
                    [roc_auc_score(stranger, decisions.novelty), decisions.unknown[stranger].mean()]
                )
            found["change after a minute of an untaught one"] = np.mean(changes)
            if title == "3DC":
                found["AUROC of an untaught one"], found["its windows that are unknown"] = np.mean(
                    strangers, axis=0
                )
                model = edge_rbf.train(known, mains=60)
                clean = accuracy(model, later)
                for frequency in (180, 180.3, 300):
                    found[f"change with hum at {frequency} Hz"] = (
                        accuracy(model, list(with_hum(later, frequency))) - clean
                    )
            for name, value in found.items():
                rows.setdefault(f"{title}, {name}", []).append(value)
    percent_table(
        ["mean", "worst subject"], {name: [np.mean(values), min(values)] for name, values in rows.items()}
    )


def enose():
    """Wine leaves out one bottle at a time. SmellNet has its own split, and only its gas channels are used."""
    wine = trials("enose_wine")
    bottles = sorted({r.fields["group"] for r in wine})
    smell = [
        [replace(r, frames=r.frames[:, :6], channels=()) for r in trials("enose_smellnet", split=part)]
        for part in (0, 1)
    ]
    splits = {
        "Wine": [
            [[r for r in wine if (r.fields["group"] == b) == side] for side in (False, True)] for b in bottles
        ],
        "SmellNet": [smell],
    }
    rows = {}
    for name, folds in splits.items():
        hits = []
        for known, later in folds:
            result = edge_rbf.evaluate(edge_rbf.train(known, sensor="enose"), later, "int")
            theirs = [
                make().fit(*peers.sniff_features(known)).score(*peers.sniff_features(later))
                for make in (peers.lda, peers.svm, peers.forest)
            ]
            # A sniff that gets no decision counts as wrong.
            hits.append([result.accuracy * result.count / len(later), *theirs, result.rejected])
        rows[name] = np.average(hits, axis=0, weights=[len(later) for _, later in folds])
    percent_table(["integer", "LDA", "SVM", "forest", "we reject"], rows)


def tables():
    """Shuffled, stratified five-fold cross-validation on the raw columns."""
    makers = {
        "VEBFClassifier": edge_rbf.VEBFClassifier,
        "LDA": peers.lda,
        "SVM": peers.svm,
        "forest": peers.forest,
    }
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    rows = {}
    for path in sorted((DATA / "tables").glob("*.npz")):
        table = arrays(f"tables/{path.stem}")
        x, y = table["x"].astype(float), table["y"]
        rows[path.stem] = [cross_val_score(make(), x, y, cv=folds).mean() for make in makers.values()]
    percent_table(list(makers), {**rows, "mean": np.mean(list(rows.values()), axis=0)})


def main(parts=()):
    logging.disable(logging.WARNING)
    with warnings.catch_warnings(action="ignore"):
        for part in (emg, streams, enose, tables):
            if not parts or part.__name__ in parts:
                part()


if __name__ == "__main__":
    main(sys.argv[1:])
