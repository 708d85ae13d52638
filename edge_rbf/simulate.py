"""Simulated sensors, for trying the toolkit with no hardware. Real data is harder than this."""

from collections.abc import Sequence

import numpy as np

from edge_rbf.recordings.recording import Recording

GESTURES = ("rest", "fist", "open", "flex", "extend", "point", "pinch")
ODOURS = ("coffee", "tea", "lemon", "vinegar", "mint")


def emg(
    gestures: Sequence[str] = GESTURES,
    repetitions: int = 3,
    seconds: float = 2,
    rate: float = 200,
    channels: int = 8,
    turn: float = 0,
    seed: int = 0,
) -> list[Recording]:
    """A band of electrodes round a forearm, as 12-bit counts with an offset and 50 Hz hum.

    Each of GESTURES works two muscles of its own. `turn` moves the band by that many electrodes.
    """
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate))[:, None] / rate
    angles = 2 * np.pi * (np.arange(channels) + turn) / channels
    recordings = []
    for gesture in gestures:
        index = GESTURES.index(gesture)
        muscles = index * np.array([[2 * np.pi / 6], [2.4]]) + [[0], [1]]
        reach = np.exp(2.5 * (np.cos(angles - muscles) - 1)) * [[60], [35]] * bool(index)
        for repetition in range(repetitions):
            effort = random.lognormal(0, 0.15) * (1 + 0.1 * np.sin(4 * time + random.uniform(0, 6)))
            shared = random.normal(size=(len(time), 2)) @ reach
            own = random.normal(size=(len(time), channels))
            signal = effort * (0.6 * shared + 0.8 * own * reach.sum(axis=0)) + random.normal(0, 4, own.shape)
            hum = 6 * np.sin(2 * np.pi * 50 * time + angles)
            frames = np.round(2048 + hum + signal * random.lognormal(0, 0.05, channels))
            recordings.append(
                Recording(frames, gesture, rate, source=f"simulated/{gesture}/{repetition + 1}")
            )
    return recordings


def session(
    gestures: Sequence[str] = GESTURES,
    rounds: int = 3,
    seconds: float = 2,
    channels: int = 8,
    turn: float = 0,
    seed: int = 0,
) -> Recording:
    """One unbroken wearing at 200 Hz, labelled frame by frame. Each round makes each gesture once, after a rest."""
    moves = [gesture for gesture in gestures if gesture != "rest"]
    holds = emg(moves, rounds, seconds, channels=channels, turn=turn, seed=seed)
    rests = emg(["rest"], len(holds), seconds / 2, channels=channels, seed=seed + 1000)
    in_rounds = [hold for first in range(rounds) for hold in holds[first::rounds]]
    takes = [take for pair in zip(rests, in_rounds, strict=True) for take in pair]
    labels = np.repeat([str(take.label) for take in takes], [len(take.frames) for take in takes])
    frames = np.concatenate([take.frames for take in takes])
    return Recording(frames, rate=takes[0].rate, source="simulated/session", frame_labels=labels)


def enose(
    odours: Sequence[str] = ODOURS,
    sniffs: int = 6,
    frames: int = 60,
    channels: int = 6,
    age: float = 0,
    seed: int = 0,
) -> list[Recording]:
    """Metal-oxide sensors at 1 Hz, in ohms: clean air, then one of ODOURS. `age`, 0 to 1, makes them drift."""
    random, sensors = np.random.default_rng(seed), np.random.default_rng(1)
    clean = 10 ** sensors.uniform(3, 6, channels) * np.exp(age * sensors.normal(0, 0.6, channels))
    affinity = sensors.uniform(0.1, 1.5, (len(ODOURS), channels)) * np.exp(
        age * sensors.normal(0, 0.6, channels)
    )
    exposed = np.maximum(np.arange(frames) / frames - 0.1, 0)[:, None]
    rise = 1 - np.exp(-exposed / sensors.uniform(0.1, 0.4, channels))
    recordings = []
    for odour in odours:
        for sniff in range(sniffs):
            response = (
                affinity[ODOURS.index(odour)] * random.lognormal(0, 0.1) * random.lognormal(0, 0.04, channels)
            )
            ohms = clean * random.lognormal(0, 0.05, channels) * np.exp(-response * rise)
            noisy = ohms * random.lognormal(0, 0.005, ohms.shape)
            recordings.append(Recording(noisy, odour, 1.0, source=f"simulated/{odour}/{sniff + 1}"))
    return recordings
