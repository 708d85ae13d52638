"""A simulated band, worn and broken in various ways."""

from dataclasses import replace
from functools import cache

import numpy as np

import edge_rbf
from edge_rbf import simulate

GESTURES = simulate.GESTURES[:6]
RATE = 200


@cache
def model(channels=8, **options):
    return edge_rbf.train(simulate.emg(GESTURES, repetitions=4, channels=channels), mains=50, **options)


def wearing(rounds=3, **settings):
    return simulate.session(GESTURES, rounds, **{"seed": 1, **settings})


def changed(recording, change):
    frames = recording.frames.copy()
    change(frames)
    return replace(recording, frames=frames)


def reversed_band(recording):
    return replace(recording, frames=recording.frames[:, ::-1])


def share_right(decisions, since=0):
    rows = (decisions.truth != "") & (decisions.time > since)
    return np.mean((decisions.label == decisions.truth)[rows])


def break_channel(recording, channel, kind, first=2, stop=None):
    span = slice(first * RATE, stop and stop * RATE)
    count = len(recording.frames[span])
    values = {
        "flat": np.full(count, 4095),
        "hum": np.clip(2048 + 4000 * np.sin(2 * np.pi * 60 * np.arange(count) / RATE), 0, 4095),
        "noise": np.random.default_rng(channel).normal(2048, 680, count),
    }
    return changed(recording, lambda frames: frames.__setitem__((span, channel), np.round(values[kind])))
