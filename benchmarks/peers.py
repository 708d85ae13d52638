"""What the field does on a host: its features and its classifiers, written with no help from the product."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC


def lda():
    return make_pipeline(StandardScaler(), LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"))


def svm():
    return make_pipeline(StandardScaler(), SVC(C=10))


def forest():
    return RandomForestClassifier(50, random_state=0)


def tangent_space():
    """For `emg_features(kind="covariance")`: pyriemann's map to the tangent space at their mean, and LDA."""
    from pyriemann.tangentspace import TangentSpace

    return make_pipeline(TangentSpace(), lda())


def emg_features(recordings, kind="log"):
    """250 ms windows every 50 ms: log MAV and log WL, Hudgins' MAV, WL, ZC and SSC, or the channels' covariance.
    Also their labels."""
    rows, labels = [], []
    for recording in recordings:
        window = round(recording.rate / 4)
        if len(recording.frames) < window:
            continue
        x = sliding_window_view(recording.frames, window, axis=0)[:: window // 5]
        labels += [recording.label] * len(x)
        if kind == "covariance":
            centred = x - x.mean(axis=2, keepdims=True)
            rows.append(centred @ centred.transpose(0, 2, 1) / window + 0.01 * np.eye(x.shape[1]))
            continue
        steps = np.diff(x)
        found = [np.abs(x).mean(axis=2), np.abs(steps).mean(axis=2)]
        if kind == "log":
            found = [np.log(values + 0.01) for values in found]
        else:
            found += [(values[..., 1:] * values[..., :-1] < 0).sum(axis=2) for values in (x, steps)]
        rows.append(np.hstack(found))
    return np.vstack(rows), np.array(labels)


def signed_log(values):
    return np.sign(values) * np.log1p(np.abs(values))


def sniff_features(recordings):
    """The log baseline, and six segment means relative to it. Also their labels."""
    rows = []
    for recording in recordings:
        logs = signed_log(recording.frames)
        baseline = logs[: max(1, len(logs) // 50)].mean(axis=0)
        rows.append(
            np.hstack([baseline, *(part.mean(axis=0) - baseline for part in np.array_split(logs, 6))])
        )
    return np.array(rows), np.array([recording.label for recording in recordings])
