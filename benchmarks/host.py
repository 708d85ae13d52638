"""Speed on the host, beside the peers, on one thread: `python -m benchmarks.host`."""

import logging
import time
import timeit
import warnings
from functools import partial

import numpy as np
import pandas as pd
import spdal
from skl2onnx import to_onnx as peer_to_onnx
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.utils import shuffle
from threadpoolctl import threadpool_limits

import edge_rbf
from benchmarks import peers
from benchmarks.datasets import DATA, arrays, trials
from benchmarks.markdown import table
from edge_rbf import simulate
from edge_rbf.export.onnx_model import to_onnx
from edge_rbf.export.onnx_run import open_session

INPUTS = {
    "In float64": np.float64,
    "In columns": np.asfortranarray,
    "In integers": lambda x: np.int32(1000 * x),
    "In a data frame": lambda x: pd.DataFrame(x).add_prefix("column "),
    "In lists": np.ndarray.tolist,
}


def best(work, calls=1, repeat=7):
    """CPU seconds a call, at best. The first run warms the caches."""
    work()
    return min(timeit.repeat(work, timer=time.process_time, number=calls, repeat=repeat)) / calls


def race(name, ours, theirs, rows=1, calls=1):
    mine, other = (best(work, calls) / rows * 1e6 for work in (ours, theirs))
    return [name, f"{mine:.3g}", f"{other:.3g}", f"{other / mine:.1f}x"]


def streaming():
    """One Myo subject's 16 log features and 7 classes, shuffled."""
    x, y = peers.emg_features(trials("emg_myo", subject=0, session=0))
    order = np.random.default_rng(0).permutation(len(x))
    x, y = x[order], np.unique(y, return_inverse=True)[1][order]
    return race(
        "`partial_fit`, a batch / spdal",
        lambda: edge_rbf.VEBFClassifier().partial_fit(x, y),
        lambda: spdal.VEBF().partial_fit(x, y, classes=np.arange(7)),
        len(x),
    )


def data_sets():
    """Each EMG subject's log features, in the order of time and shuffled, and each table."""
    for name in ("emg_myo", "emg_electrode_shift", "emg_3dc"):
        sets = [
            peers.emg_features(trials(name, subject=s, session=0)) for s in np.unique(arrays(name)["subject"])
        ]
        yield name, sets
        yield f"{name}, shuffled", [shuffle(*pair, random_state=0) for pair in sets]
    paths = sorted((DATA / "tables").glob("*.npz"))
    yield (
        "tables",
        [(t["x"].astype(float), t["y"]) for t in (arrays(f"tables/{path.stem}") for path in paths)],
    )


def against_qda(x, y, how="fit", kind=np.float32):
    """Our neurons, and how many times faster than QDA's our `predict` is, in bulk and for one row."""
    ours = getattr(edge_rbf.VEBFClassifier(), how)(kind(x), y)
    # A class with fewer rows than columns has no covariance of its own.
    enough = np.isin(y, [label for label in np.unique(y) if np.sum(y == label) > x.shape[1]])
    qda = QuadraticDiscriminantAnalysis(reg_param=0.01).fit(kind(x[enough]), y[enough])
    ratios = [
        best(partial(qda.predict, rows), calls) / best(partial(ours.predict, rows), calls)
        for rows, calls in ((kind(np.resize(x, (20_000, x.shape[1]))), 1), (kind(x[:1]), 50))
    ]
    return ours.n_neurons_, *ratios


def predicting():
    def row(name, found):
        neurons, *ratios = np.array(found).T
        spans = [f"{min(r):.1f} / {np.median(r):.1f} / {max(r):.1f}" for r in ratios]
        return [name, f"{min(neurons):.0f} to {max(neurons):.0f}", *spans]

    found = dict(data_sets())
    rows = [row(name, [against_qda(*pair) for pair in sets]) for name, sets in found.items()]
    some = found["emg_electrode_shift"]
    some = some + found["emg_electrode_shift, shuffled"]
    rows += [row(name, [against_qda(*pair, kind=kind) for pair in some]) for name, kind in INPUTS.items()]
    rows.append(row("After `partial_fit`", [against_qda(*pair, how="partial_fit") for pair in some]))
    table(["`predict`, times QDA's speed: least / median / most", "Neurons", "Bulk", "One row"], rows)


def onnx():
    """Both sides get the default model's own features, and give all their outputs."""
    recordings = trials("emg_myo", subject=0, session=0)
    model = edge_rbf.train(recordings, sensor="emg")
    parts = [model.features(r.frames).astype(np.float32) for r in recordings]
    x = np.vstack(parts)
    y = np.repeat([model.labels.index(r.label) for r in recordings], list(map(len, parts)))
    qda = QuadraticDiscriminantAnalysis().fit(x, y)
    theirs = open_session(
        peer_to_onnx(qda, x[:1], options={"zipmap": False}, target_opset=17).SerializeToString()
    )
    ours = open_session(to_onnx(model, after_features=True))
    return [
        race(
            f"ONNX after the features, {name} / QDA",
            lambda rows=rows: ours.run(None, {"features": rows}),
            lambda rows=rows: theirs.run(None, {"X": rows}),
            len(rows),
            calls,
        )
        for name, rows, calls in (("bulk", np.tile(x, (20, 1)), 1), ("one row", x[:1], 1000))
    ]


def an_hour():
    takes = simulate.emg(rate=1000)
    model = edge_rbf.train(takes, sensor="emg")
    hour = edge_rbf.Recording(np.resize(np.vstack([r.frames for r in takes]), (3_600_000, 8)))
    speeds = [
        3600 / best(lambda on=on: edge_rbf.predict(model, hour, on), repeat=2)
        for on in ("float", "int", "onnx")
    ]
    table(
        ["An hour of 8 channels at 1 kHz", "float", "int", "onnx"],
        [["x real time", *(f"{s:,.0f}" for s in speeds)]],
    )


def main():
    logging.disable(logging.WARNING)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table(["Work / peer", "ours, us a row", "peer's", "ratio"], [streaming(), *onnx()])
        predicting()
        an_hour()


if __name__ == "__main__":
    main()
