"""Small trained models on simulated data. Every one of MODELS goes through the conformance suite."""

import os
from dataclasses import replace
from functools import cache

import numpy as np

from edge_rbf import simulate, train
from edge_rbf.recordings.recording import Recording

HAMEDI = "iemg,mav,ssi,rms,var,mv,mpv,mavs,wl,ssc,zc"


def _emg(seed, change=lambda frames: frames, **settings):
    recordings = simulate.emg(**{"repetitions": 3, "seconds": 1.5, "seed": seed, **settings})
    return [replace(r, frames=change(r.frames)) for r in recordings]


def _envelope(seed):
    smooth = np.ones((1, 10)) / 10
    return [
        replace(
            r,
            frames=np.round(smooth @ np.abs(r.frames[:, :3] - 2048).reshape(-1, 10, 3) * 8)[:, 0],
            rate=20.0,
            channels=(),
        )
        for r in _emg(seed, gestures=simulate.GESTURES[:3], seconds=3)
    ]


def _table(seed, whole=False):
    """Columns near 0.002, in 0..1, near a million, constant, and of a very wide range."""
    random = np.random.default_rng(seed)
    labels = np.arange(300) % 3
    values = (
        random.normal(size=(300, 5))
        + 4 * np.array([[0, 0, 1, 0, 0], [1, 0, 0, 0, 1], [0, 1, 0, 0, 2]])[labels]
    )
    rows = values * [2e-5, 0.08, 0.3, 0, 0] + [0.002, 0.3, 1e6, 7, 0]
    rows[:, 4] = 10 ** (values[:, 4] / 2)
    rows = np.round(rows * [1e6, 100, 10, 1, 100]) if whole else rows.astype(np.float32)
    return [Recording(rows, frame_labels=np.array(["7", "-1", "42"])[labels], source="table")]


def _rings(seed):
    """Classes that one ellipsoid each cannot tell apart, and of uneven sizes."""
    random = np.random.default_rng(seed)
    labels = random.choice(3, 900, p=[0.6, 0.3, 0.1])
    angle, radius = random.uniform(0, 2 * np.pi, 900), 3.0 - labels + random.normal(0, 0.1, 900)
    rows = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), random.normal(size=900)])
    return [Recording(rows, frame_labels=np.array(["outer", "middle", "inner"])[labels], source="rings")]


def sounds(seed, kinds=("hum", "rattle"), rate=8000.0):
    random = np.random.default_rng(seed)
    time = np.arange(int(rate / 2)) / rate
    pitches = {"hum": (120, 240), "rattle": (120, 1500), "whine": (120, 240, 3000)}
    return [
        Recording(
            np.round(
                sum(2000 * np.sin(2 * np.pi * f * time) for f in pitches[kind])
                + random.normal(0, 200, len(time))
            ),
            kind,
            rate,
            source=f"{kind}/{take}",
        )
        for kind in kinds
        for take in range(3)
    ]


def grip(seed):
    """EMG that swells and fades with a force column, in newtons."""
    forces = 55 + 45 * np.sin(np.arange(1200) / 90 + np.arange(3)[:, None] + seed)
    return [
        replace(
            r, frames=np.round((r.frames - 2048) * force[:, None] / 50), columns={"force": force.astype(str)}
        )
        for r, force in zip(_emg(seed, gestures=["fist"], seconds=6, channels=4), forces, strict=True)
    ]


def surface(seed):
    """A smooth function of two columns, far from 0, beside a column of noise."""
    rows = np.random.default_rng(seed).uniform(-2, 2, (400, 3))
    height = -300 + np.sin(2 * rows[:, 0]) + rows[:, 1] ** 2 / 2
    return [
        Recording(
            rows, channels=("a", "b", "noise"), columns={"height": height.astype(str)}, source="surface"
        )
    ]


_FEW = simulate.GESTURES[:3]
#: name: (recordings from a seed, options for train)
MODELS = {
    "emg": (_emg, {"sensor": "emg"}),
    "emg-small": (_emg, {"sensor": "emg", "features": "mav,wl", "dims": 7, "spare_classes": 2, "neurons": 9}),
    "emg-1khz": (lambda seed: _emg(seed, rate=1000, seconds=1), {"sensor": "emg"}),
    "emg-odd-rate": (  # A comb and a notch, on every second frame.
        lambda seed: _emg(seed, lambda f: f * 16, rate=2160 * 1.013, seconds=0.7, gestures=_FEW, channels=3),
        {"sensor": "emg", "mains": 60, "window": "440frames", "hop": "110frames"},
    ),
    "emg-lean": (
        lambda seed: _emg(seed, rate=1600, seconds=1, gestures=_FEW, channels=3),
        {"sensor": "emg", "features": "lean", "window": "396frames", "hop": "81frames"},
    ),
    "emg-comb": (
        lambda seed: _emg(seed, lambda f: f * 64, rate=1200, seconds=1, gestures=_FEW, channels=4),
        {
            "sensor": "emg",
            "mains": 60,
            "hop": "77frames",
            "band": (30, 400),
            "features": "mav,nd,dd,sd,zc",
            "adapt": True,
        },
    ),
    "emg-own": (
        lambda seed: _emg(seed, gestures=_FEW, channels=3),
        {"sensor": "emg", "shape": "own", "mains": "off"},
    ),
    "emg-volts": (
        lambda seed: _emg(seed, lambda f: f * 1.3e-6 + 0.04, gestures=_FEW),
        {"sensor": "emg", "hop": "60ms"},
    ),
    "emg-unsigned": (lambda seed: _emg(seed, lambda f: f * 16, gestures=_FEW, channels=1), {"sensor": "emg"}),
    "emg-uneven": (
        lambda seed: _emg(seed, lambda f: (f - 2048) * [1, 1000, 1], gestures=_FEW, channels=3),
        {"sensor": "emg"},
    ),
    "emg-offset": (
        lambda seed: _emg(seed, lambda f: f * 1e-3 + 1e7, gestures=_FEW, channels=3),
        {"sensor": "emg"},
    ),
    "hamedi": (
        lambda seed: _emg(seed, gestures=_FEW, channels=3, rate=1000),
        {"sensor": "emg", "features": HAMEDI, "band": (30, 450), "window": "256ms", "hop": "256ms"},
    ),
    "hamedi-linear": (
        lambda seed: _emg(seed, gestures=_FEW, channels=3, rate=1000),
        {"sensor": "emg", "features": HAMEDI, "log": False, "window": "256ms", "hop": "100ms"},
    ),
    "envelope": (_envelope, {"sensor": "envelope"}),
    "audio": (sounds, {"sensor": "audio", "window": "32ms", "hop": "16ms"}),
    "table": (_table, {"sensor": "table"}),
    "table-whole": (lambda seed: _table(seed, whole=True), {"sensor": "table"}),
    "rings": (_rings, {"sensor": "table", "per_class": 6, "shape": "own"}),
    "enose": (lambda seed: simulate.enose(seed=seed), {"sensor": "enose", "dims": 21}),
    "enose-sliding": (
        lambda seed: simulate.enose(seed=seed),
        {"sensor": "enose", "window": "20s", "hop": "6s"},
    ),
    "emg-paper": (_emg, {"sensor": "emg", "classifier": "vebf-paper", "dims": 7}),
    "emg-selected": (lambda seed: _emg(seed, gestures=_FEW), {"sensor": "emg", "select": 2, "log": False}),
    "enose-svm": (
        lambda seed: simulate.enose(seed=seed),
        {"sensor": "enose", "classifier": "svm"},
    ),
    "rings-rbf": (_rings, {"sensor": "table", "classifier": "rbf"}),
    "grip": (grip, {"sensor": "emg", "target": "force", "neurons": 24}),
    "surface": (surface, {"sensor": "table", "target": "height"}),
}


def dealt(targets):
    """Pairs of a model and a target, for tests that build each. Three models go to every target, and the others to
    one each, in turn. With EDGE_RBF_EVERY_PAIR set, all go to all."""
    everywhere = MODELS if os.environ.get("EDGE_RBF_EVERY_PAIR") else ("emg", "emg-1khz", "enose")
    return [
        (name, target)
        for turn, name in enumerate(MODELS)
        for place, target in enumerate(targets)
        if name in everywhere or place == turn % len(targets)
    ]


def recordings(name="emg", seed=1):
    """Recordings like those that the model was trained on. Seed 0 gives the very same."""
    return MODELS[name][0](seed)


@cache
def model(name="emg"):
    return train(recordings(name, seed=0), **MODELS[name][1])
