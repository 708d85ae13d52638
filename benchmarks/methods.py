"""The published methods as `train` builds them: accuracy in float and in a board's integers, and size.

Run `python -m benchmarks.methods [tables] [myo] [gas] [size]`. It prints the tables in docs/methods.md.
"""

import argparse
import logging

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

import edge_rbf
from benchmarks.datasets import DATA, arrays, trials
from edge_rbf.export import c_tables
from edge_rbf.methods.scores import Errors
from edge_rbf.recordings.recording import Recording
from firmware_export.footprint import footprint

METHODS = ("vebf-paper", "rbf", "svm")
MOST_LOSS = 0.3  # points of accuracy from float to integers, or one sample if that is more
MOST_ERROR = 0.01  # of the target's range


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def score(title, splits, sensor):
    """Each method over all the `(train, test)` pairs. True if integers stay close to float."""
    cells, close = [], True
    for method in METHODS:
        hits = {"float": [], "int": []}
        for train, test in splits:
            model = edge_rbf.train(train, sensor, classifier=method)
            for on, found in hits.items():
                decisions = edge_rbf.predict(model, test, on)
                found.extend(decisions.nearest == decisions.truth)
        exact, whole = (100 * np.mean(found) for found in hits.values())
        cells.append(f"{exact:.1f} ({whole - exact:+.2f})")
        close &= abs(whole - exact) <= max(MOST_LOSS, 100.1 / len(hits["int"]))
    row(title, *cells)
    return close


def tables():
    header("Table", *METHODS)
    results = []
    for path in sorted(DATA.glob("tables/*.npz")):
        data = arrays(f"tables/{path.stem}")
        folds = StratifiedKFold(5, shuffle=True, random_state=0).split(data["x"], data["y"])
        splits = [[Recording(data["x"][i], frame_labels=data["y"][i].astype(str)) for i in f] for f in folds]
        results.append(score(path.stem, splits, "table"))
    return all(results)


def myo():
    header("Recordings", *METHODS)
    subjects = np.unique(arrays("emg_myo")["subject"])
    splits = [[trials("emg_myo", subject=s, session=sessions) for sessions in (0, [1, 2])] for s in subjects]
    return score(f"Myo, {len(subjects)} subjects", splits, "emg")


def gas():
    data = arrays("gas_drift")
    x, y, batch = data["x"].astype(float), data["concentration"].astype(float), data["batch"]
    known = np.flatnonzero(~np.isnan(y))
    splits = {
        "A random quarter": train_test_split(known, test_size=0.25, random_state=0),
        "Batches 6, 8 and 9, after 1 to 5": (known[batch[known] <= 5], known[batch[known] > 5]),
    }
    header("Held out", "rbf", "SVR", "SVR on signed logs", "Largest integer error")
    worst = 0
    for title, (train, test) in splits.items():
        known_rows, new_rows = (Recording(x[i], columns={"ppmv": y[i].astype(str)}) for i in (train, test))
        model = edge_rbf.train(known_rows, "table", target="ppmv")
        exact, whole = (edge_rbf.predict(model, new_rows, on).value for on in ("float", "int"))
        svr = TransformedTargetRegressor(
            make_pipeline(StandardScaler(), SVR(C=10)), transformer=StandardScaler()
        )
        rivals = [svr.fit(rows[train], y[train]).predict(rows[test]) for rows in (x, np.arcsinh(x))]
        error = np.abs(whole - exact).max() / np.ptp(y[train])
        row(title, *(Errors.of(y[test], answers) for answers in (exact, *rivals)), f"{error:.2%}")
        worst = max(worst, error)
    return worst <= MOST_ERROR


def size():
    header("Options", "stm32f4 flash", "stm32f4 RAM", "mega flash", "mega RAM")
    recordings = trials("emg_myo", subject=0, session=0)
    for options in [{"classifier": name} for name in ("vebf", *METHODS)] + [{"select": 1}]:
        model = edge_rbf.train(recordings, "emg", **options)
        sizes = [footprint(c_tables.tables(model), board) for board in ("stm32f4", "mega")]
        title = " ".join(f"`--{name} {value}`" for name, value in options.items())
        row(title, *(f"{found[name]:,}" for found in sizes for name in ("flash_bytes", "ram_bytes")))
    return True


def main():
    parts = {part.__name__: part for part in (tables, myo, gas, size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; by default all")
    chosen = parser.parse_args().parts or list(parts)
    if not set(chosen) <= set(parts):
        parser.error(f"choose from {', '.join(parts)}")
    logging.disable(logging.WARNING)
    with threadpool_limits(1):
        if failed := [name for name in chosen if not parts[name]()]:
            raise SystemExit(f"Integers strayed too far from float in: {', '.join(failed)}")


if __name__ == "__main__":
    main()
