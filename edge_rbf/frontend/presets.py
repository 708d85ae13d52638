"""The sensors that `train` knows, each as a front end fitted to the recordings.

A preset may offer several front ends that see the same windows. Cross-validation then picks one, and the
first stands unless another is clearly better.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError
from edge_rbf.frontend import filters, signal_checks
from edge_rbf.frontend.durations import Duration, to_frames
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.levels import fit_levels
from edge_rbf.frontend.measures import MEASURES, Form
from edge_rbf.frontend.sampling import Sampling, is_whole, power_below
from edge_rbf.frontend.slow import SlidingFront, SniffFront, TableFront
from edge_rbf.frontend.waveform import WaveformFront
from edge_rbf.limits import MAX_LANES, MAX_OVERLAP, MAX_RATE, MAX_WINDOW
from edge_rbf.methods.signed_log import knees, wide_columns

log = logging.getLogger(__name__)

SENSORS = ("emg", "envelope", "enose", "audio", "table")
SHORTEST_SNIFF = 8


@dataclass(frozen=True)
class FrontOptions:
    sensor: str = "emg"
    window: Duration | None = None
    hop: Duration | None = None
    #: 50, 60 or "off". By default, whichever of the two the recordings show more of.
    mains: int | str | None = None
    #: Names from MEASURES.
    features: Sequence[str] | str | None = None
    #: A band-pass, in Hz.
    band: tuple[float, float] | None = None
    log: bool = True


def fit_fronts(signals: Sequence[Floats], rate: float | None, options: FrontOptions) -> list[Front]:
    """The front ends to choose from, for recordings `[time, channel]` of one sensor."""
    sensor = options.sensor
    filtered = sensor in ("emg", "audio")
    for name in ("mains", "features", "band") * (not filtered) + ("window", "hop") * (sensor == "table"):
        if getattr(options, name) is not None:
            raise DataError(f"--{name} does not apply to --sensor {sensor}.", "Leave it out.")
    if sensor == "table":
        return _table(np.concatenate(signals), options.log)
    if sensor == "enose":
        return _enose(signals, rate, options)
    if rate is None:
        raise DataError(
            "The recordings do not say how fast they were sampled.", "Give the rate, as in --rate 200."
        )
    if rate > MAX_RATE:
        raise DataError(f"A rate of {rate:g} Hz is above the limit of {MAX_RATE:,} Hz.", "Check --rate.")
    window, hop = _windows(options.window or "250ms", options.hop, rate)
    if not filtered:
        frames = np.concatenate(signals)
        # A knee well above the noise keeps a resting muscle from looking restless.
        knee = power_below(np.abs(frames).max(axis=0) / 32 + (~frames.any(axis=0)))
        return [SlidingFront(fit_levels(frames, np.full(len(knee), options.log), knee), window, hop, 0)]
    return [_waveform(signals, rate, window, hop, options)]


def _windows(window_time: Duration, hop_time: Duration | None, rate: float | None) -> tuple[int, int]:
    window = to_frames(window_time, rate)
    hop = (
        to_frames(hop_time, rate)
        if hop_time
        else min(max(to_frames("50ms", rate), -(-window // MAX_OVERLAP)), window)
    )
    if window > MAX_WINDOW:
        raise DataError(
            f"A window of {window:,} frames is above the limit of {MAX_WINDOW:,}.", "Shorten --window."
        )
    if not hop <= window <= hop * MAX_OVERLAP:
        raise DataError(
            f"With a window of {window} frames, the hop must be {-(-window // MAX_OVERLAP)} to {window} frames, not "
            f"{hop}.",
            "Change --hop or --window.",
        )
    return window, hop


def _table(rows: Floats, take_logs: bool) -> list[Front]:
    wide = wide_columns(rows) & take_logs
    choices = [wide, np.zeros_like(wide)][: 1 + bool(wide.any())]
    return [TableFront(fit_levels(rows, logged, knees(rows))) for logged in choices]


def _enose(signals: Sequence[Floats], rate: float | None, options: FrontOptions) -> list[Front]:
    frames = np.concatenate(signals)
    levels = fit_levels(frames, np.full(frames.shape[1], options.log), knees(frames), finest_octave=10)
    lengths = np.array([len(signal) for signal in signals])
    usual = lengths[lengths >= 0.6 * np.median(lengths)]  # A recording that was cut off sets no standard.
    if options.hop:
        default = min(
            max(4 * to_frames(options.hop, rate), 4), max(usual.min() // 2, to_frames(options.hop, rate))
        )
        window, hop = _windows(options.window or f"{default}frames", options.hop, rate)
        return [SlidingFront(levels, window, hop, baseline=max(1, window // 4))]

    # Where lengths vary, later sniffs may be a little shorter still.
    length = max(int(usual.min() - min(np.ptp(usual), usual.min() // 10)), min(usual.min(), SHORTEST_SNIFF))
    length = to_frames(options.window, rate) if options.window else length
    if not SHORTEST_SNIFF <= length <= MAX_WINDOW:
        raise DataError(
            f"A sniff needs {SHORTEST_SNIFF} to {MAX_WINDOW:,} frames, and these have {length:,}.",
            (
                "Give a shorter --window."
                if length > MAX_WINDOW
                else "If each row is a sample, use --sensor table."
            ),
        )
    fronts: list[Front] = []
    for segments in (3, 6, 2):
        segment = (length - max(1, length // 32)) // segments
        fronts += [
            SniffFront(levels, length - segments * segment, segment, segments, kind) for kind in (True, False)
        ]
    return fronts


def _waveform(
    signals: Sequence[Floats], rate: float, window: int, hop: int, options: FrontOptions
) -> WaveformFront:
    channels, emg = signals[0].shape[1], options.sensor == "emg"
    if rate < 50 or window < 4:
        raise DataError(
            f"At {rate:g} Hz a window has {window} frames, too few for a raw waveform.",
            "If the sensor gives a level, use --sensor envelope; otherwise check --rate and --window.",
        )
    if emg:
        signal_checks.warn_if_envelope(signals, window)
        bands = [options.band] if options.band else []
    else:
        bands = list(pairwise(np.geomspace(*(options.band or (rate / 200, 0.45 * rate)), 17).tolist()))
    if channels * max(len(bands), 1) > MAX_LANES:
        most = MAX_LANES // max(len(bands), 1)
        raise DataError(f"{channels:,} channels are above the limit of {most}.", "Pick some with --channels.")
    # At a low rate most of EMG's power folds down near half the rate, and MAV says little that WL does not.
    usual = ("lf" if rate < 500 else "mav", "wl", "nd")[: 2 + (channels > 1)] if emg else ("ssi",)
    names = _measures(options.features or usual)
    chain = filters.design(rate, _mains(signals, rate, options), bands)
    sampling = _sampling(signals)

    # The most bits with which no input can overflow a resonator, a window's sum, or a square.
    inside, output = chain.worst_gains()
    squared = any(MEASURES[name].sum == "squares" for name in names)
    top = min(2**18 / inside, 2**32 / (3 * output * window), 2**16 / output if squared else np.inf) / 1.1
    signal_bits = min(int(np.log2(top)) + 1, 16)

    peak = _peak(signals, rate, sampling)
    gain_bits = min(int(np.floor(np.log2(2 ** (signal_bits - 1) / (4 * peak)))), 30 - sampling.bits)
    noise = int(np.clip(2.0**gain_bits / 4, 2, 64))
    front = WaveformFront(
        window, hop, sampling, chain, gain_bits, signal_bits, noise, names, np.zeros(0, np.int64)
    )
    return front if options.log else _without_logs(front, signals)


def _peak(signals: Sequence[Floats], rate: float, sampling: Sampling) -> float:
    """The largest high-passed sample, unless that is a glitch, which would cost all the rest its precision."""
    highpass, block = filters.design(rate, None, []), max(64, round(rate / 10))
    sizes = np.hstack([np.abs(filters.FloatFilter(highpass, sampling.scale)(s)).max(axis=0) for s in signals])
    blocks = np.resize(sizes, (-(-len(sizes) // block), block))
    return max(min(float(np.quantile(sizes, 0.9995)), 12 * float(np.median(blocks, axis=1).max())), 1)


def _measures(features: Sequence[str] | str) -> tuple[str, ...]:
    names = features.split(",") if isinstance(features, str) else features
    chosen = tuple(dict.fromkeys(name.strip().lower() for name in names))
    for name in chosen:
        if name not in MEASURES:
            raise DataError(f"There is no feature called {name!r}.", f"Choose from {', '.join(MEASURES)}.")
    return chosen


def _mains(signals: Sequence[Floats], rate: float, options: FrontOptions) -> int | None:
    if options.mains is None:
        if options.sensor != "emg":
            return None
        mains = signal_checks.likely_mains(signals, rate)
        log.info("Filtering out mains hum at %d Hz; --mains changes that.", mains)
        return mains
    if str(options.mains) not in ("50", "60", "off"):
        raise DataError(f"--mains must be 50, 60 or off, not {options.mains!r}.")
    return None if options.mains == "off" else int(options.mains)


def _sampling(signals: Sequence[Floats]) -> Sampling:
    peak = np.max([np.abs(signal).max(axis=0) for signal in signals], axis=0)
    if peak.max() < 2**24 and all(map(is_whole, signals)):
        bits = 16 if 4 * peak.max() < 2**15 else min(int(peak.max()).bit_length() + 5, 25)
        return Sampling(True, bits, np.ones(len(peak)))
    # Steps show the signal without its offset. Channels share a scale unless one is of another kind entirely.
    swing = np.max([np.abs(np.diff(signal, axis=0)).max(axis=0, initial=0) for signal in signals], axis=0)
    swing = np.where((swing < swing.max() / 64) & (swing > 0), swing, swing.max())
    return Sampling(False, 25, power_below(1 / np.maximum(np.maximum(swing / 2**14, peak / 2**22), 2.0**-90)))


def _without_logs(front: WaveformFront, signals: Sequence[Floats]) -> WaveformFront:
    totals = [front.stream().totals(signal) for signal in signals]
    bits = []
    for name in front.measures:
        measure = MEASURES[name]
        largest = max([np.abs(found[name]).max() for found in totals if found] + [1])
        largest **= 0.5 if measure.form == Form.ROOT else 1
        bits.append(np.ceil(np.log2(largest * 4 ** max(measure.power, 1) / 32000)))
    return replace(front, unit_bits=np.array(bits, dtype=np.int64))
