"""Whole EMG chains made of CMSIS-DSP, and their twins in Python."""

import subprocess
import sys
import tarfile

import numpy as np
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import sosfilt

from benchmarks.device_peers.classifiers import fit_lda
from benchmarks.device_peers.program import HERE, Program, Trial, answers
from edge_rbf.frontend.filters import design
from firmware_export.toolchain import cached

CMSIS_VERSION = "1.10.3"


def _cmsis_flags():
    def fetch(folder):
        command = [
            "download",
            "--no-deps",
            "--no-binary=cmsisdsp",
            f"cmsisdsp=={CMSIS_VERSION}",
            "-qd",
            folder,
        ]
        subprocess.run([sys.executable, "-m", "pip", *command], check=True)
        with tarfile.open(folder / f"cmsisdsp-{CMSIS_VERSION}.tar.gz") as archive:
            wanted = [
                m for m in archive if m.isfile() and m.name.endswith((".c", ".h")) and ".." not in m.name
            ]
            archive.extractall(folder, wanted)

    root = cached(["cmsisdsp", CMSIS_VERSION], fetch) / f"cmsisdsp-{CMSIS_VERSION}"
    folders = [HERE, root / "Include", root / "PrivateInclude", root / "Source"]
    return [*(f"-I{folder}" for folder in folders), "-DARM_MATH_LOOPUNROLL", "-fno-strict-aliasing"]


@njit(cache=True)
def _q15_biquads(sections, frames):
    signal = frames.astype(np.int64)
    for b0, b1, b2, a1, a2 in sections:
        for channel in range(signal.shape[1]):
            x1 = x2 = y1 = y2 = 0
            for time in range(len(signal)):
                x = signal[time, channel]
                total = np.int32(b0 * x + b1 * x1 + b2 * x2 + a1 * y1 + a2 * y2)
                x1, x2, y1, y2 = x, x1, max(-32768, min(total >> 14, 32767)), y1
                signal[time, channel] = y1
    return signal


class Chain:
    """A high-pass, a notch, MAV and WL; or, with `full`, our default filters and features. At 1 kHz, for 60 Hz."""

    def __init__(self, front, q15, running, full):
        self.front, self.q15, self.running, self.full = front, q15, running, full
        self.sos = design(1000, None if full else 60, []).sections()[0]
        self.sections = np.hstack([self.sos[:, :3], -self.sos[:, 4:]])
        if q15:
            self.sections = np.round(self.sections * 2**14).astype(np.int64)

    def full_terms(self, signal):
        def held(values):
            return np.clip(values, -32768, 32767) if self.q15 else values

        def half(values):
            return values >> 1 if self.q15 else values / 2

        hum, hop = np.zeros_like(signal[: self.front.hop]), self.front.hop
        combed = np.zeros((2 + len(signal), signal.shape[1]), signal.dtype)
        for start in range(0, len(signal) - hop + 1, hop):
            combed[2 + start :][:hop] = output = held(signal[start : start + hop] - hum)
            hum = held(hum + half(output))
        ends, middle = held(combed[2:] + combed[:-2]), combed[1:-1]
        curve = held(half(ends) - middle)
        before = np.roll(curve, 1, axis=1)
        single = held(curve - before)
        return [ends + middle, curve, single, single - np.roll(single, 1, axis=1)]

    def features(self, frames):
        signal = _q15_biquads(self.sections, frames) if self.q15 else sosfilt(self.sos, frames, axis=0)
        terms = self.full_terms(signal) if self.full else [signal, np.diff(signal, axis=0, prepend=0)]
        sizes = np.minimum(np.abs(np.hstack(terms)), 32767 if self.q15 else np.inf)
        totals = sliding_window_view(sizes, self.front.window, axis=0)[:: self.front.hop].sum(axis=2) + 1
        if not self.q15:
            return np.log(totals).astype(np.float32)
        mantissa, exponent = np.frexp(totals)
        return ((exponent - 2) * 1024 + np.floor(mantissa * 2048)).astype(np.int16)

    def windows(self, recordings, labels):
        features = [self.features(recording.frames) for recording in recordings]
        truth = np.repeat([labels.index(r.label) for r in recordings], [len(rows) for rows in features])
        return np.vstack(features), truth

    def fit(self, recordings, labels):
        self.predict, self.tables = fit_lda(*self.windows(recordings, labels), whole=self.q15)

    def program(self, windows):
        """Each trial is one window of frames, given a hop at a time."""
        front, trials = self.front, []
        for frames in windows:
            features = self.features(frames)
            hops = np.split(frames.astype(np.int16), front.window // front.hop)
            trials.append(Trial(hops, answers(self.predict(features)[0], features[0])))
        sizes = {"CHANNELS": front.lanes, "WINDOW": front.window, "HOP": front.hop, "Q15": int(self.q15)}
        tables = {**self.tables, **sizes, "RUNNING": int(self.running)}
        if self.q15:  # CMSIS-DSP wants a zero after b0.
            tables["sections"] = np.insert(self.sections, 1, 0, axis=1).astype(np.int16).ravel()
            tables["ones"] = np.ones(front.hop, np.int16)
        else:
            tables["sections"] = self.sections.astype(np.float32).ravel()
        source = (
            HERE / ("full_chain.c" if self.full else "q15_chain.c" if self.q15 else "float_chain.c")
        ).read_text()
        return Program(source, trials, tables, _cmsis_flags())
