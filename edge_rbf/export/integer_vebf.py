"""The runtime's covariance.h, vebf.h and new_class.h: prediction with a VEBF classifier, in a board's arithmetic."""

from typing import Any

import numpy as np

from edge_rbf import fixed
from edge_rbf.arrays import Ints
from edge_rbf.fixed import Q16
from edge_rbf.methods.harm import DRIFT_WEIGHT
from edge_rbf.methods.neurons import FEW_SAMPLES, SPHERE_WEIGHT
from edge_rbf.methods.new_classes import REACH, SLENDERNESS, STEEPNESS, THICKEST
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.memory import joined
from edge_rbf.model.projection import POINT_BITS
from edge_rbf.model.vebf_head import EFFORT_STEPS, SHAPE_BITS, VebfHead

FAR = 2**30
_LN2 = 710  # in Q10


def distance(points: Ints, others: Ints) -> Ints:
    gaps = points - others
    result: Ints = np.minimum(np.einsum("...i,...i->...", gaps, gaps), FAR)
    return result


def whiten(gain: Ints, mix: Ints, points: Ints) -> Ints:
    """Forward substitution on as many entries as the points have."""
    columns = points.T.copy()
    for i in range(len(columns)):
        total = (gain[i] * columns[i] >> 16) + 512 + mix[i, :i] @ columns[:i]
        columns[i] = fixed.clamp(fixed.wrap(total) >> 10, POINT_BITS)
    return columns.T


class IntegerVebf:
    """The caches that a board works out from its memory, and what it does with them."""

    def __init__(self, head: VebfHead) -> None:
        self.head = head
        used = len(head.unit_labels)
        self.centres = head.record["centre"][:used, : head.dims].astype(np.int64)
        factors = [_factor(head, shape) for shape in range(1 + used * head.layout.own_covariances)]
        self.gain, self.mix, determinants = (np.array(part) for part in zip(*factors, strict=True))
        self.white_centres = self._white(self.centres)
        self.white_effort = self._white(head.effort[None])[0]
        self.effort_size = fixed.wrap([self.white_effort @ self.white_effort])
        self.counts = head.record["count"][:used].astype(np.int64)
        octaves = -2 * head.priors * fixed.log2(self.counts)
        self.bias = (octaves + (determinants[1:] if head.own_prior else 0)) * _LN2 >> 16

    def costs(self, points: Ints) -> Ints:
        if self.head.own_prior:
            whites = (
                whiten(gain, mix, fixed.clamp(points - centre, POINT_BITS))
                for gain, mix, centre in zip(self.gain[1:], self.mix[1:], self.centres, strict=True)
            )
            costs = [distance(white, np.zeros_like(white[:1])) for white in whites]
        else:
            white = self._white(points)
            costs = [self._shared_cost(white, neuron) for neuron in range(len(self.centres))]
        result: Ints = np.transpose(costs) + self.bias
        return result

    def novelty(self, points: Ints, winners: Ints) -> Ints:
        white, centres = self._white(points), self.white_centres[winners]
        novelty = distance(white, centres)
        along = fixed.clamp(white - centres, POINT_BITS) @ self.white_effort
        closing = novelty < FAR
        for step in range(len(self.head.effort_offsets)):
            fall = (2 * along - (2 * step + 1) * self.effort_size) % 2**32
            closing &= fall <= novelty
            novelty -= fall * closing
        if (new := (self.head.partners[winners] != winners) & (novelty < FAR)).any():
            novelty[new] = self._new_class_novelty(
                fixed.clamp(white - centres, POINT_BITS)[new], winners[new]
            )
        counts = self.counts[winners]
        return np.where((counts < FEW_SAMPLES) & (novelty < FAR), novelty - novelty // (counts + 1), novelty)

    def _new_class_novelty(self, residuals: Ints, winners: Ints) -> Ints:
        ways = self.white_centres[self.head.partners[winners]] - self.white_centres[winners]
        size = distance(ways, 0 * ways)
        along = (residuals * ways).sum(axis=1) * (size < FAR)
        shares = np.sign(along) * np.minimum(fixed.exp2(14 * Q16 + _log2(along) - _log2(size)), REACH << 14)
        across = fixed.clamp(residuals - ((ways * shares[:, None] + 2**13) >> 14), POINT_BITS)
        from_line = distance(across, 0 * across)
        excess = from_line - self.head.width - np.minimum(size // SLENDERNESS, THICKEST * COST_ONE)
        return np.asarray(np.minimum(from_line + STEEPNESS * np.clip(excess, 0, 2**22), FAR))

    def tables(self) -> tuple[dict[str, int], dict[str, Any], tuple[str, ...]]:
        """The constants and arrays for C, and the runtime parts that use them."""
        head, layout = self.head, self.head.layout
        constants = {
            "neurons": len(self.centres),
            "slots": layout.slots,
            "max_classes": layout.max_classes,
            "trained_classes": len(layout.trained_labels),
            "name_bytes": layout.name_bytes,
            "memory_bytes": len(head.memory),
            "follows_level": layout.quiet_class is not None,
            "quiet_class": layout.quiet_class or 0,
            "usual_level": layout.usual_level or 0,
            "drift_weight": DRIFT_WEIGHT * bool(head.drifts),
            "shaped": head.shapes is not None,
            "shape_bits": SHAPE_BITS,
            "few_samples": FEW_SAMPLES,
            "ridge_sum": int(head.ridge.sum()),
            "effort_steps": EFFORT_STEPS * head.muscle,
            **{
                n: int(getattr(head, n))
                for n in ("variance_floor", "own_prior", "priors", "young", "patience", "keep")
            },
        }
        stride = head.dims + head.dims % 2
        mix = np.pad(self.mix, [(0, 0), *[(0, head.dims % 2)] * 2])
        arrays = {
            "ridge": head.ridge.astype(np.int16),
            "effort": even(head.effort),
            "trained_names": np.frombuffer(joined(layout.trained_labels), np.uint8),
            "factory": np.frombuffer(head.memory, np.uint8),
            "fixed_label": head.unit_labels.astype(np.uint8),
            "fixed_count": self.counts.astype(np.int16),
            "fixed_gain": self.gain.astype(np.int32),
            "fixed_mix": np.hstack([mix[:, i, : i + i % 2] for i in range(stride)]).astype(np.int16),
            "fixed_white_centre": even(self.white_centres),
            "fixed_white_effort": even(self.white_effort),
            "fixed_effort_size": self.effort_size.astype(np.int32),
            "fixed_centre": even(self.centres),
            "fixed_bias": self.bias.astype(np.int32),
        }
        if head.shapes is not None:
            rows = [even(head.shape_table[:, i, : i + 1]) for i in range(head.dims)]
            arrays |= {"shapes": np.hstack(rows), "fixed_shape": head.shape_rows.astype(np.uint8)}
        new_class = ("new_class",) * (not head.muscle)
        if not head.muscle:
            constants |= {"line_reach": REACH, "line_width": head.width, "slenderness": SLENDERNESS}
            constants |= {
                "thickest": THICKEST * COST_ONE,
                "steepness": STEEPNESS,
                "has_partners": head.has_partners,
            }
        if head.has_partners:
            arrays["fixed_partner"] = head.partners.astype(np.uint8)
        return (
            constants,
            arrays,
            ("names", "neurons", "covariance", *new_class, "vebf", "learn", "limits", "lesson"),
        )

    def _shared_cost(self, white: Ints, neuron: int) -> Ints:
        head, centre = self.head, self.white_centres[neuron]
        if head.shapes is None:
            return distance(white, centre)
        # Every sum is below 2^31, so float64 holds it exactly and BLAS can do the work.
        shape = head.shape_table[head.shape_rows[neuron]].astype(np.float64)
        shaped = (fixed.clamp(white - centre, POINT_BITS) @ shape.T).astype(np.int64)
        return distance(fixed.clamp(shaped >> SHAPE_BITS, POINT_BITS), np.zeros_like(centre))

    def _white(self, points: Ints) -> Ints:
        return whiten(self.gain[0], self.mix[0], points)


def even(vectors: Ints) -> Any:
    """As the runtime's vectors are: int16, with a zero at the end if their length is odd."""
    return np.pad(vectors, [(0, 0)] * (vectors.ndim - 1) + [(0, vectors.shape[-1] % 2)]).astype(np.int16)


def _log2(values: Ints) -> Ints:
    return fixed.log2(np.maximum(np.abs(values), 1))


def _divide(values: Any, divisor: int) -> Any:
    """As a board does it: by a 14-bit inverse."""
    shift = (int(fixed.log2(divisor)) >> 16) - 2
    return values * ((Q16 << shift) // divisor) >> (16 + shift)


def _factor(head: VebfHead, shape: int) -> tuple[Ints, Ints, int]:
    """One shape's gain, its mix, and the log2 of its determinant."""
    dims = head.dims
    scatters = np.zeros((2, dims, dims), np.int64)
    scatters[:, *np.tril_indices(dims)] = head.record["scatter"][[0, shape]]
    weight, own_weight = np.maximum(head.record["weight"][[0, shape]].astype(np.int64), 1)
    trace, total = int(np.trace(scatters[0])), weight + SPHERE_WEIGHT
    covariance = _divide(scatters[0], total)
    if shape:
        own_total = own_weight + head.own_prior
        shared = covariance * 4 * _divide(head.own_prior * 16384, own_total) >> 16
        covariance = _divide(scatters[1], own_total) + shared

    sphere = max(trace // (dims * weight), head.variance_floor) - trace // (dims * total)
    diagonal = np.diagonal(covariance) + sphere + head.ridge
    diagonal += diagonal.max() >> 8
    bits = (int(fixed.log2(diagonal.max())) >> 16) + 1
    up, down = max(14 - bits, 0), max(bits - 14, 0)
    entries = (covariance >> down << up).astype(np.int16).astype(np.int64)

    gain, mix, octaves = np.zeros(dims, np.int64), np.zeros((dims, dims), np.int64), np.zeros(dims, np.int64)
    for i in range(dims):
        row = whiten(gain, mix, entries[None, i, :i])[0]
        pivot = int(fixed.wrap((diagonal[i] >> down << (up + 14)) - row @ row))
        octaves[i] = fixed.log2(max(pivot, 2**19)) - 28 * Q16
        gain[i] = fixed.exp2(26 * Q16 - (octaves[i] >> 1))
        mix[i, :i] = fixed.clamp((8192 - (gain[i] * row >> 16)) >> 14, 16)
    scaling = (bits - 10) * Q16 + fixed.log2(total + 2 * dims) - fixed.log2(total)
    return fixed.exp2(fixed.log2(gain) - (scaling >> 1)), mix, int((octaves + scaling).sum())
