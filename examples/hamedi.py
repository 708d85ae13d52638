"""Hamedi's comparison of ten EMG features: each alone, with the published VEBF, an SVM and an MLP.

`python examples/hamedi.py` simulates three channels. `python examples/hamedi.py FOLDER --rate HZ` reads yours.
The paper shuffled its windows. Here whole recordings are held out, which is harder and nearer to real use.
"""

import argparse
import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import edge_rbf
from edge_rbf import simulate
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer

FEATURES = ("iemg", "mav", "ssi", "rms", "var", "mv", "mpv", "mavs", "wl", "ssc")
CLASSIFIERS = {
    "VEBF": edge_rbf.PaperVEBFClassifier(),
    "SVM": SVC(),
    "MLP": MLPClassifier([20], solver="lbfgs", max_iter=100, random_state=0),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", nargs="?")
parser.add_argument("--rate", type=float)
given = parser.parse_args()
warnings.simplefilter("ignore", ConvergenceWarning)

try:
    recordings = (
        edge_rbf.read(given.folder, rate=given.rate) if given.folder else simulate.emg(rate=1000, channels=3)
    )
    band = (30, 450) if (recordings[0].rate or 0) >= 1000 else None  # His band-pass needs his rate.
    trainer = Trainer.of(
        recordings, TrainOptions("emg", window="256ms", hop="256ms", features=FEATURES, band=band)
    )
except edge_rbf.EdgeRbfError as error:
    raise SystemExit(str(error)) from None
if not (folds := trainer.split.folds):
    raise SystemExit("Nothing can be held out. Record each gesture for longer, or twice.")

rows, labels = trainer.data.feature_sets[0], trainer.data.labels
owners = np.repeat(FEATURES, len(trainer.data.channels))
seconds = dict.fromkeys(CLASSIFIERS, 0.0)
CLASSIFIERS["VEBF"].fit(rows, labels)  # The first fit compiles, and is not timed.


def accuracy(name, columns):
    model, hits = make_pipeline(StandardScaler(), CLASSIFIERS[name]), []
    for train, test in folds:
        train = np.random.default_rng(0).permutation(train)
        start = time.process_time()
        model.fit(columns[train], labels[train])
        seconds[name] += time.process_time() - start
        hits.extend(model.predict(columns[test]) == labels[test])
    return np.mean(hits)


print(f"Percent right on {trainer.split.held_out}\n")
print(f"{'':8}" + "".join(f"{name:>8}" for name in CLASSIFIERS))
for feature in FEATURES:
    scores = [accuracy(name, rows[:, owners == feature]) for name in CLASSIFIERS]
    print(f"{feature:8}" + "".join(f"{100 * score:8.1f}" for score in scores))
print(f"{'seconds':8}" + "".join(f"{total:8.2f}" for total in seconds.values()))

ranking = edge_rbf.MRMRSelector("all", feature_groups=owners).fit(rows, labels).selected_
print("\nMRMR order", *ranking)
