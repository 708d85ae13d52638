"""What each sample adds to the sums that features are made of."""

from collections.abc import Callable

import numpy as np

from edge_rbf.arrays import Floats

LAG = 2  # how many earlier samples a term may look at


def terms(name: str, span: Floats, noise: float, ring: bool = False) -> Floats:
    """`[lane, time]`: what each sample of a span adds to a sum. The span starts with LAG earlier samples."""
    now, last = span[:, LAG:], span[:, LAG - 1 : -1]
    match name:
        case "mav" | "wl" | "nd" | "hf" | "peak":
            return np.abs(signed_terms(name, span, ring))
        case "lf":  # A short low-pass.
            return np.abs(now + last + span[:, :-LAG])
        case "sd" | "dd":
            return spatial_terms(name, signed_terms("hf", span) / 2, lambda values: values / 2)
        case "squares":
            return np.square(now, dtype=np.float64)
        case "values":
            return now
        case "zc":
            return (((last > 0) & (now <= 0)) | ((last < 0) & (now >= 0))).astype(now.dtype)
        case "ssc":
            step, before = now - last, last - span[:, :-LAG]
            return (((before > noise) & (step < -noise)) | ((before < -noise) & (step > noise))).astype(
                now.dtype
            )
    raise NotImplementedError(name)


def signed_terms(name: str, span: Floats, ring: bool = False) -> Floats:
    """For the sums of magnitudes: what the magnitude is taken of."""
    now = span[:, LAG:]
    if name == "wl":
        return now - span[:, LAG - 1 : -1]
    if name == "hf":  # A short high-pass: the second difference.
        return now + span[:, :-LAG] - 2 * span[:, LAG - 1 : -1]
    if name == "nd":  # Each lane less the one before it. The first has a neighbour only in a ring.
        differences = np.empty_like(now)
        differences[0] = now[0] - now[-1] if ring else now[0]
        np.subtract(now[1:], now[:-1], out=differences[1:])
        return differences
    return now


def spatial_terms(name: str, lanes: Floats, halve: Callable[[Floats], Floats]) -> Floats:
    """From each lane and the one or two before it. Halves keep a board's results within 16 bits."""
    outer = halve(lanes + np.roll(lanes, 2, axis=0)) if name == "dd" else lanes
    return np.abs(outer - np.roll(lanes, 1, axis=0))
