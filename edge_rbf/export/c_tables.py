"""A model as the numbers that the C runtime is compiled with."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from edge_rbf import fixed
from edge_rbf.export.band_tables import band_tables
from edge_rbf.export.integer import integer_head
from edge_rbf.export.integer_front import measure_constants
from edge_rbf.export.integer_vebf import FAR, even
from edge_rbf.frontend.measures import MEASURES, SPATIAL, Form
from edge_rbf.frontend.slow import LevelFront, SlidingFront, SniffFront, TableFront
from edge_rbf.frontend.waveform import WaveformFront
from edge_rbf.limits import MAX_LABEL_BYTES
from edge_rbf.model import adapting
from edge_rbf.model.amount import MARGIN
from edge_rbf.model.channel_limits import reading_features, strike_limit
from edge_rbf.model.decisions import DRIFT_ALARM
from edge_rbf.model.memory import joined
from edge_rbf.model.model import Model
from firmware_export.tables import Tables

_Lowered = tuple[dict[str, Any], dict[str, Any], tuple[str, ...]]
_MOST_WATCHED = 32  # channels whose repeats a board counts, at two bytes of RAM each


def tables(model: Model) -> Tables:
    front, projection, strength = model.front, model.projection, model.strength
    front_constants, front_arrays, front_parts = _FRONTS[type(front)](front)
    head_constants, head_arrays, head_parts = integer_head(model.head).tables()
    band_constants, band_arrays, band_parts = band_tables(model)
    limit_constants, limit_arrays = _limits(model) if model.learns else ({}, {})
    amount_constants, amount_arrays = _amounts(model)
    constants = {
        "channels": len(model.channels),
        "window": front.window,
        "hop": front.hop,
        "period_us": min(round(1e6 / model.rate), 2**32 - 1) if model.rate else 0,
        "classes": len(model.labels),
        "max_classes": len(model.labels),
        "features": front.size,
        "dims": projection.dims,
        # No novelty exceeds FAR either, and a compiler would warn of a comparison that its type rules out.
        "threshold": min(model.threshold, FAR),
        "drift_alarm": round(DRIFT_ALARM * 255),
        "fingerprint": model.fingerprint,
        "factory_crc": zlib.crc32(model.memory_bytes()),
        "can_learn": model.learns,
        "longest_name": MAX_LABEL_BYTES,
        "raw_samples": front.sampling.raw,
        "sample_bytes": 2 if front.sampling.bits == 16 else 4,
        "sample_offsets": front.sampling.offset is not None,
        "sample_bits": front.sampling.bits,
        "projection_shift": projection.shift,
        "sharpness": model.sharpness,
        "drift_shift": model.drift_shift,
        **{f"strength_{name}": getattr(strength, name, 0) for name in ("first", "low", "span")},
        "level_shift": model.level_shift,
        **({"value_decimals": model.value_decimals} if model.target else {}),
        **limit_constants,
        **front_constants,
        **head_constants,
        **amount_constants,
        **band_constants,
        **_adapting(model),
    }
    arrays = {
        "log2_table": fixed.LOG2_TABLE.astype(np.int16),
        "exp2_table": fixed.EXP2_TABLE.astype(np.int16),
        "sample_scale": front.sampling.scale.astype(np.float32),
        **(
            {}
            if front.sampling.offset is None
            else {"sample_offset": front.sampling.offset.astype(np.float32)}
        ),
        **front_arrays,
        "projection": even(projection.weights),
        "projection_bias": projection.bias.astype(np.int32),
        "fixed_names": np.frombuffer(joined(model.labels), np.uint8),
        **limit_arrays,
        **head_arrays,
        **amount_arrays,
        **band_arrays,
    }
    parts = (
        "fixed",
        "vector",
        "sample",
        *front_parts,
        "stream",
        "interrupts",
        "watch",
        *head_parts,
        *("adapt",) * bool(model.adapts),
        *band_parts,
        "predict",
        "amount",
        "vote",
    )
    return Tables(
        {name: int(value) for name, value in constants.items()},
        arrays,
        parts + ("store", "finish") * model.learns,
        model.labels,
        model.channels,
        model.rate,
        model.to_bytes(),
    )


def _limits(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    limits, (first, lanes, relative) = model.channel_limits, reading_features(model.front)
    constants = {
        "reading_first": first,
        "reading_lanes": lanes,
        "reading_relative": relative,
        "strike_limit": strike_limit(model.front),
        "has_lone_edges": limits.lone_edges is not None,
        "watches_repeats": limits.restless.any()
        and not model.front.once
        and len(model.channels) <= _MOST_WATCHED,
    }
    arrays: dict[str, Any] = {"reading_edges": limits.edges.astype(np.int16)}
    if limits.lone_edges is not None:
        arrays["lone_edges"] = limits.lone_edges.astype(np.int16)
    if constants["watches_repeats"] or model.front.once:
        arrays["restless"] = limits.restless.astype(np.uint8)
    return constants, arrays


def _amounts(model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    if not (amounts := model.amounts):
        return {}, {}
    constants = {"amount_decimals": amounts.decimals, "amount_shift": amounts.shift, "amount_margin": MARGIN}
    constants |= {
        "amount_farthest": int(amounts.farthest[0]),
        "amount_fresh_farthest": int(amounts.farthest[1]),
    }
    return constants, {
        "amount_weights": even(amounts.weights),
        "amount_bias": amounts.bias.astype(np.int32),
        "fixed_amount_row": amounts.rows(model.learner()).astype(np.int16),
        "fixed_amount_lines": np.frombuffer(model.learner().amount_lines.tobytes(), np.uint8),
    }


def _adapting(model: Model) -> dict[str, int]:
    if not model.adapts:
        return {"adapts": False}
    names = ("batch", "own_shift", "common_shift", "pull_back", "hold")
    constants = {f"adapt_{name}": getattr(adapting, name.upper()) for name in names}
    return constants | {"adapts": True, "adapt_reach": min(model.threshold, adapting.REACH)}


def _waveform(front: WaveformFront) -> _Lowered:
    filters, measures = front.filters, [MEASURES[name] for name in front.measures]
    sizes = [front.lanes * (2 if name == "squares" else 1) for name in front.sums]
    first = dict(zip(front.sums, np.cumsum([0, *sizes]), strict=False))
    forms = {measure.form for measure in measures}
    tune, width = filters.notch[0] if len(filters.notch) else (0, 0)
    constants = {
        "log_samples": False,
        "level_bits": front.level_bits,
        "highpass_shift": filters.highpass_shift,
        "signal_shift": front.level_bits - front.gain_bits,
        "trimmed": front.trim_bits is not None,
        "signal_bits": front.signal_bits,
        "stride_frames": front.step,
        "comb": filters.comb or 0,
        "notch_tune": tune,
        "notch_width": width,
        "bands": len(filters.bands),
        "noise": front.noise,
        "lanes_in_ring": bool(front.ring) and "nd" in first,
        "sums": sum(sizes),
        "peaks": front.lanes * ("peak" in first),
        **{f"sum_{name}": index for name, index in first.items()},
        "has_nd": "nd" in first,
        "has_spatial": any(name in first for name in SPATIAL),
        "log_features": front.log,
        "has_change": Form.CHANGE in forms,
        "has_signed": bool(forms & {Form.SIGNED, Form.CHANGE}),
        "has_root": Form.ROOT in forms,
    }
    floors, offsets = np.array([measure_constants(front, kind) for kind in range(len(measures))], np.int32).T
    arrays = {
        "measure_sum": np.array([first[measure.sum] for measure in measures], np.int16),
        "measure_form": np.array([measure.form for measure in measures], np.int16),
        "measure_floor": floors,
        "measure_offset": offsets,
    }
    if front.trim_bits is not None:
        arrays["trimmed_shift"] = front.signal_shifts.astype(np.uint8)
    if len(filters.bands):
        arrays["band_tune"], arrays["band_width"] = filters.bands.T.astype(np.int16)
    return constants, arrays, ("window", "filter", "terms", "spatial", "measures", "waveform")


def _levels(front: LevelFront, *parts: str, **own: int) -> _Lowered:
    levels = front.levels
    logs = bool((levels.knee_bits >= 0).any())
    constants: dict[str, Any] = {
        "log_samples": logs and not levels.sampling.raw,
        "log_levels": logs and levels.sampling.raw,
    }
    arrays = {
        "level_knee": levels.knee_bits.astype(np.int16),
        "level_centre": levels.centre.astype(np.int32),
        "level_shift": levels.shift.astype(np.int16),
    }
    return constants | own, arrays, ("level", *parts)


def _sniff(front: SniffFront) -> _Lowered:
    frames = {"baseline_frames": front.baseline, "segment_frames": front.segment}
    constants, arrays, parts = _levels(
        front, "sniff", **frames, segments=front.segments, relative=front.relative
    )
    if found := front.detector:
        constants |= {"tick_frames": found.tick, "lead_ticks": found.ticks}
        constants |= {"onset_rise": found.rise, "onset_height": found.height}
        arrays["onset_weights"] = found.weights.astype(np.int16)
    return constants, arrays, parts


def _sliding(front: SlidingFront) -> _Lowered:
    sums = front.channels * (1 + bool(front.baseline))
    constants, arrays, parts = _levels(
        front, "window", "sliding", baseline_frames=front.baseline, sums=sums, peaks=0
    )
    if monitor := front.monitor:
        constants |= {
            "onset_height": monitor.detector.height,
            "air_calm": monitor.calm,
            "air_strong": monitor.strong,
        }
        constants |= {"air_hold": monitor.hold, "air_long_hold": monitor.long_hold}
        arrays["onset_weights"] = monitor.detector.weights.astype(np.int16)
    return constants, arrays, parts


_FRONTS: dict[type, Callable[[Any], _Lowered]] = {
    WaveformFront: _waveform,
    TableFront: lambda front: _levels(front, "table"),
    SniffFront: _sniff,
    SlidingFront: _sliding,
}
