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
from edge_rbf.frontend import cutting, filters, gains, gas, signal_checks
from edge_rbf.frontend.durations import Duration, to_frames
from edge_rbf.frontend.front import Front
from edge_rbf.frontend.levels import fit_levels, typical_frames
from edge_rbf.frontend.measures import MEASURES, Form
from edge_rbf.frontend.sampling import power_below
from edge_rbf.frontend.sensors import MAINS, SENSORS
from edge_rbf.frontend.slow import SlidingFront, TableFront
from edge_rbf.frontend.waveform import WaveformFront
from edge_rbf.limits import MAX_LANES, MAX_OVERLAP, MAX_RATE, MAX_WINDOW
from edge_rbf.methods.signed_log import knees, wide_columns
from edge_rbf.recordings.recording import Recording

log = logging.getLogger(__name__)

LEAN = "lean"
#: In Hz. Below this most of EMG's power folds down near half the rate, finer differences tell nothing more, and a
#: comb costs more accuracy than a notch.
FULL_RATE = 500
_FINEST_RATE = 950  # EMG ends near 450 Hz, so differences between closer samples are mostly noise.


@dataclass(frozen=True)
class FrontOptions:
    sensor: str = "emg"
    window: Duration | None = None
    hop: Duration | None = None
    #: 50, 60 or "off". By default, whichever of the two the recordings show more of.
    mains: int | str | None = None
    #: Names from MEASURES, or "lean".
    features: Sequence[str] | str | None = None
    #: A band-pass, in Hz.
    band: tuple[float, float] | None = None
    log: bool = True
    #: For regression: the column or field that holds the number to predict.
    target: str | None = None
    #: The channels lie in order round a band, so the model may follow it when it turns.
    ring: bool | None = None

    @property
    def lean(self) -> bool:
        return str(self.features).strip().lower() == LEAN

    @property
    def names_features(self) -> bool:
        return bool(self.features) and not self.lean


#: The front ends to choose from, and the stretches that they are started on.
Fitted = tuple[list[Front], list[Recording]]


def fit_fronts(recordings: list[Recording], rate: float | None, options: FrontOptions) -> Fitted:
    for name in ("window", "hop", "mains", "features", "band", "ring"):
        if getattr(options, name) is not None and name not in SENSORS[options.sensor].options:
            raise DataError(f"--{name} does not apply to --sensor {options.sensor}.", "Leave it out.")
    fit = {"emg": _emg, "envelope": _envelope, "audio": _audio, "table": _table}
    if SENSORS[options.sensor].gas:
        return _enose(recordings, rate, options)
    runs = [run for r in recordings for run in (r.runs() if SENSORS[options.sensor].timed else [r])]
    fronts = fit[options.sensor](_signals(runs), rate, options)
    return fronts, [stretch for recording in recordings for stretch in fronts[0].cut(recording)]


def _signals(recordings: list[Recording]) -> list[Floats]:
    if not (signals := [recording.frames for recording in recordings if len(recording.frames)]):
        raise DataError(f"{cutting.name_of(recordings[0])} has no frames.", "Record for longer.")
    return signals


def _checked_rate(rate: float | None) -> float:
    if rate is None:
        raise DataError(
            "The recordings do not say how fast they were sampled.", "Give the rate, as in --rate 200."
        )
    if rate > MAX_RATE:
        raise DataError(f"A rate of {rate:g} Hz is above the limit of {MAX_RATE:,} Hz.", "Check --rate.")
    return rate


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


def _table(signals: Sequence[Floats], rate: float | None, options: FrontOptions) -> list[Front]:
    rows = typical_frames(signals)
    wide = wide_columns(rows) & options.log
    choices = [wide, np.zeros_like(wide)][: 1 + bool(wide.any())]
    return [TableFront(fit_levels(rows, logged, knees(rows))) for logged in choices]


def _envelope(signals: Sequence[Floats], rate: float | None, options: FrontOptions) -> list[Front]:
    window, hop = _windows(options.window or "250ms", options.hop, _checked_rate(rate))
    frames = typical_frames(signals)
    # A knee well above the noise keeps a resting muscle from looking restless.
    knee = power_below(np.abs(frames).max(axis=0) / 32 + (~frames.any(axis=0)))
    return [SlidingFront(fit_levels(frames, np.full(len(knee), options.log), knee), window, hop, 0)]


def _enose(recordings: list[Recording], rate: float | None, options: FrontOptions) -> Fitted:
    levels = gas.gas_levels(_signals(recordings), options.log)
    if not options.hop:
        return gas.sniff_fronts(
            recordings, levels, to_frames(options.window, rate) if options.window else None
        )
    usual = gas.usual_lengths(_signals([run for recording in recordings for run in recording.runs()]))
    hop = to_frames(options.hop, rate)
    default = min(4 * hop, max(usual.min() // 2, hop))
    window, hop = _windows(options.window or f"{default}frames", options.hop, rate)
    front = gas.sliding_front(recordings, levels, window, hop, monitors=not options.target)
    return [front], gas.with_air(front, [part for recording in recordings for part in front.cut(recording)])


def _emg(signals: Sequence[Floats], rate: float | None, options: FrontOptions) -> list[Front]:
    rate = _checked_rate(rate)
    if options.mains is None:
        options = replace(options, mains=signal_checks.likely_mains(signals, rate))
        log.info("Filtering out mains hum at %s Hz; --mains changes that.", options.mains)
    channels, bands = signals[0].shape[1], [options.band] if options.band else []
    full: tuple[str, ...] = ("lf", "hf", "sd", "dd")[: channels + 1]
    if rate < FULL_RATE:
        full = ("lf", "wl", "nd")[: 2 + (channels > 1)]
    windows, highest = _windows(options.window or "250ms", options.hop, rate), (options.band or (0, 0))[1]
    fronts = []
    if not options.lean:
        stride = 1 if options.names_features else _stride(rate, *windows, max(_FINEST_RATE, highest / 0.45))
        fronts.append(_waveform(signals, rate, options, bands, full, rate >= FULL_RATE, stride))
    if not options.names_features:
        stride = _stride(rate, *windows, max(FULL_RATE, highest / 0.45))
        fronts.append(
            _waveform(signals, rate, replace(options, features=None), bands, full[:2], stride=stride)
        )
    if not options.band:
        signal_checks.require_raw(signals, fronts[0].window)
    return list(fronts)


def _stride(rate: float, window: int, hop: int, least_rate: float) -> int:
    """The longest that leaves this rate, and whole windows."""
    most = int(min(rate / least_rate, window / 16))
    return next(step for step in range(max(most, 1), 0, -1) if not window % step and not hop % step)


def _audio(signals: Sequence[Floats], rate: float | None, options: FrontOptions) -> list[Front]:
    rate = _checked_rate(rate)
    bands = list(pairwise(np.geomspace(*(options.band or (rate / 200, 0.45 * rate)), 17).tolist()))
    return [_waveform(signals, rate, options, bands, ("ssi",))]


def _waveform(
    signals: Sequence[Floats],
    rate: float,
    options: FrontOptions,
    bands: list[tuple[float, float]],
    usual: Sequence[str],
    comb: bool = False,
    stride: int = 1,
) -> WaveformFront:
    channels, (window, hop) = signals[0].shape[1], _windows(options.window or "250ms", options.hop, rate)
    if rate < 50 or window < 4:
        raise DataError(
            f"At {rate:g} Hz a window has {window} frames, too few for a raw waveform.",
            "If the sensor gives a level, use --sensor envelope; otherwise check --rate and --window.",
        )
    if channels * max(len(bands), 1) > MAX_LANES:
        most = MAX_LANES // max(len(bands), 1)
        raise DataError(f"{channels:,} channels are above the limit of {most}.", "Pick some with --channels.")
    names = _measures(options.features or usual)
    chain = filters.design(rate / stride, _mains(options.mains or "off"), bands, comb)

    # The most bits with which no input can overflow a resonator, a window's sum, or a square.
    inside, output = chain.worst_gains()
    squared = any(MEASURES[name].sum == "squares" for name in names)
    top = (
        min(
            2**18 / inside,
            2**32 / ((3 + ("hf" in names)) * output * window),
            2**16 / output if squared else np.inf,
        )
        / 1.1
    )
    signal_bits = min(int(np.log2(top)) + 1, 16)

    sampling, gain_bits, trim_bits = gains.fit(signals, rate, signal_bits)
    noise = int(np.clip(2.0**gain_bits / 4, 2, 64))
    front = WaveformFront(
        window,
        hop,
        sampling,
        chain,
        gain_bits,
        signal_bits,
        noise,
        names,
        np.zeros(0, np.int64),
        options.ring,
        trim_bits,
    )
    front = replace(front, stride=stride if stride > 1 else None)
    return front if options.log else _without_logs(front, signals)


def _measures(features: Sequence[str] | str) -> tuple[str, ...]:
    names = features.split(",") if isinstance(features, str) else features
    chosen = tuple(dict.fromkeys(name.strip().lower() for name in names))
    for name in chosen:
        if name not in MEASURES:
            raise DataError(
                f"There is no feature called {name!r}.",
                f"Choose from {', '.join(MEASURES)}, or give {LEAN} alone for EMG.",
            )
    return chosen


def _mains(mains: int | str) -> int | None:
    if str(mains) not in MAINS:
        raise DataError(f"--mains must be 50, 60 or off, not {mains!r}.")
    return None if mains == "off" else int(mains)


def _without_logs(front: WaveformFront, signals: Sequence[Floats]) -> WaveformFront:
    totals = [front.stream().totals(signal) for signal in signals]
    bits = []
    for name in front.measures:
        measure = MEASURES[name]
        largest = max([np.abs(found[name]).max() for found in totals if found] + [1])
        largest **= 0.5 if measure.form == Form.ROOT else 1
        bits.append(np.ceil(np.log2(largest * 4 ** max(measure.power, 1) / 32000)))
    return replace(front, unit_bits=np.array(bits, dtype=np.int64))
