"""Hamedi's features and the audio bands, against their textbook definitions and SciPy's filters."""

from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import signal

from edge_rbf.export.integer_front import integer_stream
from edge_rbf.frontend.presets import FrontOptions, fit_fronts
from edge_rbf.frontend.waveform import OCTAVE, WaveformStream
from edge_rbf.recordings.recording import Recording
from tests.models import HAMEDI

NAMES = HAMEDI.split(",")
N = 256


def textbook(x, before, threshold):
    """One window's features, sample by sample. `before` is the window that came before it."""
    both, ssi = [*before[-2:], *x], sum(value * value for value in x)
    mav = sum(map(abs, x)) / N
    return {
        "iemg": sum(map(abs, x)),
        "mav": mav,
        "ssi": ssi,
        "rms": (ssi / N) ** 0.5,
        "var": ssi / (N - 1),
        "mv": sum(x) / N,
        "mpv": max(map(abs, x)),
        "mavs": mav - sum(map(abs, before)) / N,
        "wl": sum(abs(b - a) for a, b in pairwise(both[1:])),
        "ssc": sum(
            (b - a) * (b - c) > 0 and min(abs(b - a), abs(b - c)) > threshold
            for a, b, c in zip(both, both[1:], both[2:], strict=False)
        ),
        "zc": sum(a * b < 0 or (b == 0 and a != 0) for a, b in pairwise(both[1:])),
    }


#: A feature leaves out its textbook's constant factor, which no classifier can see. This puts it back.
FACTORS = {"mav": 1 / N, "mv": 1 / N, "mavs": 1 / N, "var": 1 / (N - 1), "rms": N**-0.5}


class Unfiltered(WaveformStream):
    def new_filter(self):
        return np.transpose


def bursts(seed=0):
    random = np.random.default_rng(seed)
    return np.round(random.normal(size=(8 * N, 1)) * random.uniform(20, 300, 8).repeat(N)[:, None])


@cache
def hamedi_front(log):
    options = FrontOptions("emg", "256ms", "256ms", "off", NAMES, (30, 450), log)
    return fit_fronts([Recording(bursts())], 1000, options)[0][0]


def expected(front, filtered):
    """`[window, feature]` from the second window on."""
    windows = filtered.reshape(-1, N).tolist()
    found = [textbook(x, before, front.noise) for before, x in pairwise(windows)]
    return np.array([[values[name] for name in NAMES] for values in found])


def in_textbook_units(front, features):
    return features[1:] * 2.0**front.unit_bits * [FACTORS.get(name, 1) for name in NAMES]


def scipy_filtered(front, frames, band, rate):
    """A one-pole high-pass, then SciPy's first-order Butterworth band-pass."""
    pole = 1 - 2.0**-front.filters.highpass_shift
    steady = signal.lfilter([1, -1], [1, -pole], (frames[:, 0] - frames[0, 0]) * front.gain[0])
    return signal.lfilter(*signal.butter(1, band, "bandpass", fs=rate), steady)


def test_each_feature_equals_its_definition():
    front, x = hamedi_front(log=False), bursts()
    x[::7] = 0  # Crossings that land on zero count once.
    unfiltered = Unfiltered(front).feed(x)
    np.testing.assert_allclose(in_textbook_units(front, unfiltered), expected(front, x), rtol=1e-9)


def test_a_window_worked_by_hand():
    front = replace(hamedi_front(log=False), window=4, hop=4, noise=2, unit_bits=np.zeros(len(NAMES), int))
    x = np.array([[1.0], [1], [1], [1], [6], [-4], [0], [8]])
    sums = dict(zip(NAMES, Unfiltered(front).feed(x)[1], strict=True))
    assert sums == pytest.approx(
        {"iemg": 18, "mav": 18, "ssi": 116, "var": 116, "rms": 116**0.5, "mv": 10, "mpv": 8}
        | {"mavs": 18 - 4, "wl": 5 + 10 + 4 + 8, "ssc": 2, "zc": 2}
    )


@pytest.mark.parametrize("integers", [False, True])
def test_the_whole_front_end_equals_scipys_filters_and_the_definitions(integers):
    front, x = hamedi_front(log=False), bursts()
    features = integer_stream(front).feed(front.samples(x)) if integers else front.stream().feed(x)
    ours, theirs = (
        in_textbook_units(front, features),
        expected(front, scipy_filtered(front, x, (30, 450), 1000)),
    )
    for name, one, other in zip(NAMES, ours.T, theirs.T, strict=True):
        # A board's filter rounds each sample, which shows in a mean that is so near 0, and can tip a count.
        slack = {"mv": 1, "ssc": 4, "zc": 4}.get(name, 0) if integers else {"ssc": 1, "zc": 1}.get(name, 0)
        np.testing.assert_allclose(one, other, atol=slack + 0.005 * np.abs(other).max(), err_msg=name)


def test_logs_keep_the_sign_and_take_zero():
    plain, logged, x = hamedi_front(log=False), hamedi_front(log=True), bursts()
    logs = Unfiltered(logged).feed(x)[1:] / OCTAVE
    sums = expected(plain, x) / [FACTORS.get(name, 1) for name in NAMES]
    for name, ours, total in zip(NAMES, logs.T, sums.T, strict=True):
        power = 2 if name == "rms" else 1
        size = np.log2(1 + np.abs(total) ** power / logged.floor(name)) / power
        np.testing.assert_allclose(ours, np.sign(total) * size, err_msg=name)
    assert not logged.stream().feed(np.zeros((2 * N, 1))).any()


def audio_front(sound, rate):
    return fit_fronts([Recording(sound)], rate, FrontOptions("audio", "100ms", "100ms"))[0][0]


@pytest.mark.parametrize("rate", [8000, 44100])
def test_band_energies_equal_those_of_scipys_filters(rate):
    noise = np.round(np.random.default_rng(0).normal(0, 3000, (rate, 1)))
    front = audio_front(noise, rate)
    bands = pairwise(np.geomspace(rate / 200, 0.45 * rate, 17))
    energies = [(scipy_filtered(front, noise, band, rate) ** 2).reshape(10, -1).sum(axis=1) for band in bands]
    octaves = np.log2(1 + np.transpose(energies) / front.floor("ssi"))
    for features in (front.stream().feed(noise), integer_stream(front).feed(front.samples(noise))):
        np.testing.assert_allclose(features / OCTAVE, octaves, atol=0.1)  # 0.3 dB


def test_a_tone_is_loudest_in_its_own_band():
    edges, time = np.geomspace(40, 3600, 17), np.arange(4000)[:, None] / 8000
    tones = [np.round(8000 * np.sin(2 * np.pi * (low * high) ** 0.5 * time)) for low, high in pairwise(edges)]
    front = audio_front(np.concatenate(tones), 8000)
    assert [front.stream().feed(tone)[-1].argmax() for tone in tones] == list(range(16))
