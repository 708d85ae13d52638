"""An e-nose left alone: sniffs found in a real log and in simulated nights."""

import logging
from dataclasses import replace

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import edge_rbf
from benchmarks import peers
from benchmarks.datasets import arrays
from benchmarks.markdown import percent_table
from edge_rbf import simulate
from edge_rbf.export import integer
from edge_rbf.recordings.recording import Recording

CYCLE, PISCO_LEAD = 480, 15
NIGHTS = {
    "Drift of 10%, humidity step of 10%, warm-up": {},
    "Drift of 30%, humidity step of -30%": {"drift": 0.3, "humidity": -0.3},
    "Humidity step of 20%, warm-up the way of an odour": {"humidity": 0.2, "warm_up": -1},
    "Humidity step of 60%, as strong as an odour": {"humidity": 0.9},
    "100 exposures, not fully recovered": {"exposures": 100},
}


def watched(model, log):
    """Of a log with a label column that the model does not see: sniffs found, false, right, and nearest."""
    exposures = [run for run in log.runs() if run.label != "air"]
    decisions = edge_rbf.predict(model, replace(log, frame_labels=None), "int")
    opened = decisions.time * (model.rate or 1) - model.front.window + model.front.detector.lead
    late = opened[:, None] - [run.start for run in exposures]
    sniff, exposure = np.nonzero((late >= 0) & (late < 20))
    truth = np.array([run.label for run in exposures])[exposure]
    right, nearest = (int(np.sum(said[sniff] == truth)) for said in (decisions.label, decisions.nearest))
    return len(set(exposure)), len(decisions) - len(set(exposure)), right, nearest


def by_hand(model, log, lead):
    """How many are named rightly when each is started `lead` frames before its exposure."""
    right = 0
    for run in log.runs():
        if run.label != "air":
            samples = model.front.samples(log.frames[run.start - lead :][: model.front.window])
            raw = integer.decide(model, integer.features(model, samples))
            right += bool(not raw.unknown[0] and model.labels[raw.nearest[0]] == run.label)
    return right


def pisco(leads=(100,)):
    """Each drink's cycles 1 to 6, counted from 0, train. The rest are watched, from each of `leads` before them."""
    data, known, logs = arrays("enose_pisco"), [], []
    for label, name in enumerate(data["class_names"].tolist()):
        frames = data["x"][data["y"] == label].reshape(-1, data["x"].shape[2])
        starts = CYCLE * np.arange(1, 7) - PISCO_LEAD
        known += [Recording(frames[at : at + CYCLE], name, 1.0, source=f"{name}/{at}") for at in starts]
        labels = np.where(np.arange(len(frames)) % CYCLE < 80, name, "air")
        logs += [Recording(frames[at:], frame_labels=labels[at:]) for at in 7 * CYCLE - np.array(leads)]
    model = edge_rbf.train(known, sensor="enose")
    found, false, right, _ = np.sum([watched(model, log) for log in logs], axis=0)
    return found, false, right, sum(by_hand(model, log, PISCO_LEAD) for log in logs), 5 * len(logs)


def watching():
    model, rows = edge_rbf.train(simulate.enose(), sensor="enose"), {"`enose_pisco`": pisco()}
    rows["The same, begun at each of the three frames of a tick"] = pisco((98, 99, 100))
    for name, trouble in NIGHTS.items():
        nights = [simulate.night(**trouble, seed=seed) for seed in range(100, 110)]
        scores = [
            (*watched(model, n)[:3], by_hand(model, n, 6), trouble.get("exposures", 24)) for n in nights
        ]
        rows[name] = np.sum(scores, axis=0)
    print("| Log | Exposures | Found | False | Named rightly | Started by hand |\n|---|---|---|---|---|---|")
    for name, (found, false, right, hand, total) in rows.items():
        print(f"| {name} | {total} | {found} | {false} | {right} | {hand} |")


def monitored(model, log, on="int"):
    """The shares of clean air that is not called so, and of exposures' later halves that are named rightly.

    Air counts as clean from two minutes after an exposure, when the slowest sensor is most of the way back.
    """
    decisions = edge_rbf.predict(model, replace(log, frame_labels=None), on)
    last, exposed = np.round(decisions.time * model.rate).astype(int) - 1, log.frame_labels != "air"
    lately = np.convolve(exposed, np.ones(120))[last] > 0
    later_half = exposed[last] & exposed[last - 30]
    return np.mean(decisions.label[~lately] != "air"), np.mean(
        (decisions.label == log.frame_labels[last])[later_half]
    )


def monitoring():
    model, rows = edge_rbf.train(simulate.enose(), sensor="enose", window="20s", hop="5s"), {}
    for name, trouble in NIGHTS.items():
        rows[name] = np.mean(
            [monitored(model, simulate.night(**trouble, seed=s)) for s in range(100, 110)], axis=0
        )
    percent_table(["Clean air called an odour or unknown", "Odour named rightly"], rows)


def _gas(chosen):
    data = arrays("gas_drift")
    ppm = {"ppm": data["concentration"][chosen].astype(str)}
    return Recording(data["x"][chosen], frame_labels=data["class_names"][data["y"][chosen]], columns=ppm)


def _amount_error(model, rows):
    """The median error of the amounts that are given, and the share that are."""
    said = edge_rbf.predict(model, rows, "int").amount
    errors = np.abs(said / rows.columns["ppm"].astype(float) - 1)[~np.isnan(said)]
    return np.median(errors) if len(errors) else np.nan, np.mean(~np.isnan(said))


def drifting(seeds=5):
    """Train on batch 1, and recalibrate on a board with five samples a gas of each later batch in turn.

    Returns the accuracy before and after each recalibration, and the amounts' error and share after and before.
    """
    data = arrays("gas_drift")
    y, batch = data["class_names"][data["y"]], data["batch"]
    first, scores = edge_rbf.train(_gas(batch == 1), sensor="table", amount="ppm"), []
    for seed in range(seeds):
        random = np.random.default_rng(seed)
        with edge_rbf.connect("emulated:native", first) as board:
            for number in range(2, 11):
                gases = np.unique(y[batch == number])
                drawn = np.ravel(
                    [random.choice(np.flatnonzero((batch == number) & (y == g)), 5, False) for g in gases]
                )
                rest, before = np.setdiff1d(np.flatnonzero(batch == number), drawn), board.model
                board.teach(_gas(drawn), True, [label for label in before.labels if label not in gases])
                known = _gas(rest[np.isin(y[rest], before.labels)])
                row = [
                    edge_rbf.evaluate(*pair, "int").accuracy
                    for pair in ((before, known), (board.model, _gas(rest)))
                ]
                measured = not np.isnan(data["concentration"][rest]).any()
                for model in (board.model, before):
                    row += _amount_error(model, _gas(rest)) if measured else [np.nan] * 2
                scores.append(row)
    return np.nanmean(scores, axis=0)


def amounts():
    measured = ~np.isnan(arrays("gas_drift")["concentration"])
    quarter = np.random.default_rng(0).random(len(measured)) < 0.25
    model = edge_rbf.train(_gas(measured & ~quarter), sensor="table", amount="ppm")
    scores = drifting()
    rows = {"A random quarter": _amount_error(model, _gas(measured & quarter))}
    rows |= {"After drift, and five samples a gas": scores[2:4], "After drift, before those": scores[4:]}
    percent_table(["Median error", "Given"], rows)
    percent_table(["Before its recalibration", "After it"], {"A gas batch, named rightly": scores[:2]})


def drinks():
    """Each day alone: the means of log(1 + x) over four segments, by five shuffles of stratified 5-fold."""
    data = arrays("enose_drinks")
    rows = np.log1p(data["x"]).reshape(len(data["y"]), 4, -1, data["x"].shape[2]).mean(axis=2)
    models = {
        "EigenOdours": edge_rbf.EigenOdours(),
        "PCA to 30 axes, LDA": make_pipeline(PCA(30, svd_solver="full"), LinearDiscriminantAnalysis()),
        "Shrinkage LDA": peers.lda(),
    }
    folds, scores = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0), {}
    for day in (1, 2):
        x, y = rows[data["session"] == day], data["y"][data["session"] == day]
        scores[f"Day {day + 1}"] = [
            cross_val_score(model, x.reshape(len(x), -1), y, cv=folds).mean() for model in models.values()
        ]
    percent_table(list(models), scores)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in (watching, monitoring, amounts, drinks):
        part()
        print()
