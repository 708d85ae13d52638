"""How much there is of a class: a linear model of the amount's log, and a line that lessons correct it by.

Logs are to base 2 and in Q10, of the amount times 10^decimals. The C twin is runtime/amount.h.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_rbf import fixed
from edge_rbf.arrays import Flags, Floats, Ints
from edge_rbf.frontend.front import Front
from edge_rbf.limits import require, require_within
from edge_rbf.model.labels import is_label
from edge_rbf.model.target import MAX_DECIMALS, window_values
from edge_rbf.model.vebf_head import VebfHead
from edge_rbf.recordings.recording import Recording

OCTAVE = 1024
NO_AMOUNT = -1
#: What a row's weights may add up to in size, so that no int16 features take a sum past 31 bits.
WEIGHT_SUM = 65535
#: An amount is given up to this far outside the range that the class has been seen in.
MARGIN = OCTAVE // 2
#: A line's `count` while it is as trained. At 0 the class has no amount.
AS_TRAINED = -1
_MOST_SAMPLES = 64
#: The slope is 1 until the samples' sum of squares (Q14) outweighs this.
_SLOPE_PRIOR = 512
#: A line gives amounts only if the log of its slope is within these,
_FLATTEST, _STEEPEST = -5 * fixed.Q16, 2 * fixed.Q16
#: and it misses its own samples by at most this mean square (Q14): three quarters of an octave.
_MISFIT = 9216


@dataclass(frozen=True, eq=False)
class Amounts:
    """Before a line corrects it, the log is `(weights @ features >> shift) + bias`."""

    #: Of the column or field that holds it.
    name: str
    decimals: int
    #: For each trained class, a row that is exact for the sensors of training. Then for each a blunt one, which
    #: outlasts drift, for a line that was started afresh. Last, a blunt one for all classes that are taught later.
    weights: Ints
    bias: Ints
    shift: int
    #: The most novelty at which an amount is given: by a line of training's, and by one that was started afresh.
    farthest: Ints

    def __post_init__(self) -> None:
        require(is_label(self.name) and abs(self.decimals) <= MAX_DECIMALS, "amount")
        require(self.weights.ndim == 2 and 0 <= self.shift <= 30, "amount")
        require_within(self.weights, -32767, 32767, "amount", self.weights.shape)
        require_within(self.bias, -(2**29), 2**29, "amount", self.weights.shape[:1])
        require_within(self.farthest, 0, 2**30, "amount", (2,))
        require(np.abs(self.weights).sum(axis=1) <= WEIGHT_SUM, "amount")

    def whole(self, amounts: Floats) -> Ints:
        """As a board is told them. One that is missing, or too small or large to hold, is NO_AMOUNT."""
        scaled = np.round(amounts * 10.0**self.decimals)
        return np.where((scaled > 1) & (scaled < 2**31), scaled, NO_AMOUNT).astype(np.int64)

    def rows(self, head: VebfHead) -> Ints:
        """Each class's row of `weights`."""
        index, trained = (
            head.record["name_index"][: len(head.labels)].astype(np.int64),
            len(self.weights) // 2,
        )
        return np.where(index < trained, index + trained * _fresh(head), 2 * trained)

    def novelty_limits(self, head: VebfHead) -> Ints:
        """Each class's. Drift spoils an amount long before it spoils the name."""
        return np.asarray(self.farthest[_fresh(head)])

    def uncorrected(self, features: Any, rows: Ints) -> Any:
        """Integer features give a board's answer."""
        sums = np.einsum("ij,ij->i", features, self.weights[rows])
        shifted = sums >> self.shift if sums.dtype.kind == "i" else sums / 2**self.shift - 0.5
        return np.clip(shifted + self.bias[rows], -32768, 32767)

    def __call__(self, head: VebfHead, features: Any, nearest: Ints, novelty: Any, unknown: Flags) -> Any:
        """Each window's amount times 10^decimals, or NO_AMOUNT."""
        line, slopes = head.amount_lines[nearest], slopes_of(head.amount_lines)[nearest]
        moved = (self.uncorrected(features, self.rows(head)[nearest]) - line["estimate"]) * slopes
        whole = moved.dtype.kind == "i"
        logs = line["truth"] + (moved >> 10 if whole else moved / OCTAVE)
        low, high = limits_of(line)
        given = ~unknown & (novelty <= self.novelty_limits(head)[nearest]) & (logs >= low) & (logs <= high)
        amounts = fixed.exp2(np.clip(logs, 0, 32767) * 64) if whole else 2 ** (logs * given / OCTAVE)
        return np.where(given, amounts, NO_AMOUNT)

    def learned(
        self, head: VebfHead, features: Floats, labels: Ints, amounts: Ints, recalibrate: bool
    ) -> VebfHead:
        """`head`, which has learned these windows, with their amounts too."""
        lines = head.amount_lines.copy()
        if recalibrate:  # The old line was for the old sensor.
            lines["count"][labels] = 0
        told = amounts != NO_AMOUNT
        lines["fresh"][labels[told & (lines["count"][labels] == 0)]] = 1
        rows = self.rows(head.with_amount_lines(lines))
        estimates = np.round(self.uncorrected(features, rows[labels])).astype(np.int64)
        samples = (labels[told], estimates[told], fixed.log2(amounts[told]) >> 6)
        for label, estimate, truth in zip(*(values.tolist() for values in samples), strict=True):
            _add_sample(lines[label], estimate, truth)
        return head.with_amount_lines(lines)


def _fresh(head: VebfHead) -> Ints:
    """1 for each class whose line a lesson has started afresh, and otherwise 0."""
    return np.asarray(head.amount_lines["fresh"][: len(head.labels)] != 0, np.int64)


def slopes_of(lines: Any) -> Ints:
    """In Q10. The estimates are regressed on the amounts, so that samples of one amount leave the slope at 1."""
    return fixed.exp2(10 * fixed.Q16 + np.clip(_log_slopes(lines), _FLATTEST, _STEEPEST))


def limits_of(lines: Any) -> tuple[Ints, Ints]:
    """The least and the greatest log that is given. A class that has no amount has none between them."""
    low, high = (lines[name].astype(np.int64) for name in ("low", "high"))
    return np.maximum(low - MARGIN, 0), np.where(_fits(lines), np.minimum(high + MARGIN, 32767), -1)


def _fits(lines: Any) -> Flags:
    """Whether each would give about the right amounts for its own samples."""
    slopes, count = _log_slopes(lines), lines["count"].astype(np.int64)
    # What it says of them scatters as the amounts do, and by its errors besides.
    said = 2 * slopes + _log_with_prior(lines["spread"])
    allowed = _log_with_prior(fixed.clamp(lines["squares"].astype(np.int64), 30) + np.abs(count) * _MISFIT)
    return np.asarray((count != 0) & (slopes >= _FLATTEST) & (slopes <= _STEEPEST) & (said <= allowed))


def _log_slopes(lines: Any) -> Ints:
    return _log_with_prior(lines["squares"]) - _log_with_prior(lines["products"])


def _log_with_prior(sums: Any) -> Ints:
    return fixed.log2(np.clip(sums, 0, 2**29).astype(np.int64) + _SLOPE_PRIOR)


def _add_sample(line: Any, estimate: int, truth: int) -> None:
    """Welford's running means and sums, which follow the latest samples once there are many."""
    count = min(max(int(line["count"]), 0) + 1, _MOST_SAMPLES)
    before = {"estimate": estimate - int(line["estimate"]), "truth": truth - int(line["truth"])}
    for mean, away in before.items():
        line[mean] = int(line[mean]) + int(fixed.divide(away, count))
    for total, first, after in (
        ("products", "truth", estimate - int(line["estimate"])),
        ("squares", "truth", truth - int(line["truth"])),
        ("spread", "estimate", estimate - int(line["estimate"])),
    ):
        kept = int(fixed.clamp(int(line[total]), 30)) * (count > 1)
        kept -= kept // _MOST_SAMPLES * (count == _MOST_SAMPLES)
        line[total] = kept + (before[first] >> 3) * (after >> 3)
    line["low"] = min(line["low"], truth) if line["high"] else truth
    line["high"], line["count"] = max(line["high"], truth), count


def amounts_in(recording: Recording, name: str, front: Front) -> Floats:
    """For each row of a table, or the one amount of an exposure: its largest. NaN where there is none."""
    count = max((len(recording.frames) - front.window) // front.hop + 1, 0)
    values = window_values(recording, name, front, count)
    return np.fmax.reduce(values, keepdims=True, initial=np.nan) if front.streaming else values
