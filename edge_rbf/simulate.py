"""Simulated sensors, for trying the toolkit with no hardware. Real data is harder than this."""

from collections.abc import Sequence

import numpy as np

from edge_rbf.arrays import Floats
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
    random = np.random.default_rng(seed)
    clean, affinity, slowness = _gas_sensors(channels, age)
    exposed = np.maximum(np.arange(frames) / frames - 0.1, 0)[:, None]
    rise = 1 - np.exp(-exposed / slowness)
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


def night(
    odours: Sequence[str] = ODOURS,
    exposures: int = 24,
    hours: float = 8,
    channels: int = 6,
    drift: float = 0.1,
    humidity: float = 0.1,
    warm_up: float = 0.5,
    seed: int = 0,
) -> Recording:
    """The sensors of `enose`, left on: a minute of each odour in turn, with "air" as the label in between.

    The readings drift by about `drift`, fall by about `humidity` half way through, and start `warm_up` too high.
    All three are natural logs.
    """
    random, count = np.random.default_rng(seed), round(hours * 3600)
    clean, affinity, slowness = _gas_sensors(channels, 0)
    time, labels = np.arange(count)[:, None], np.full(count, "air", dtype=object)
    logs = drift * random.normal(size=channels) * time / count + warm_up * np.exp(-time / 40)
    logs -= humidity * random.uniform(0.5, 1.5, channels) * -np.expm1(-np.maximum(time - count / 2, 0) / 10)
    for i in range(exposures):
        onset = round((i + 1 + random.uniform(-0.2, 0.2)) * count / (exposures + 1))
        labels[onset : onset + 60] = odour = odours[i % len(odours)]
        response = (
            affinity[ODOURS.index(odour)] * random.lognormal(0, 0.1) * random.lognormal(0, 0.04, channels)
        )
        since = np.arange(min(count - onset, 1500))[:, None] / (60 * slowness)
        peak = 1 / slowness  # The purge takes three times as long as the rise.
        shape = -np.expm1(-np.minimum(since, peak)) * np.exp(-np.maximum(since - peak, 0) / 3)
        logs[onset : onset + len(shape)] -= response * shape
    ohms = clean * np.exp(logs) * random.lognormal(0, 0.005, logs.shape)
    return Recording(ohms, rate=1.0, source="simulated/night", frame_labels=labels.astype(str))


def _gas_sensors(channels: int, age: float) -> tuple[Floats, Floats, Floats]:
    """Their ohms in clean air, their response to each odour, and their time constants in sniffs."""
    sensors = np.random.default_rng(1)
    clean = 10 ** sensors.uniform(3, 6, channels) * np.exp(age * sensors.normal(0, 0.6, channels))
    affinity = sensors.uniform(0.1, 1.5, (len(ODOURS), channels)) * np.exp(
        age * sensors.normal(0, 0.6, channels)
    )
    return clean, affinity, sensors.uniform(0.1, 0.4, channels)
