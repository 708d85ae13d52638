"""Curves that were sampled at different times, brought onto one grid."""

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.errors import DataError


def common_grid(clocks: list[Floats]) -> Floats:
    if all(np.array_equal(clock, clocks[0]) for clock in clocks):
        return clocks[0].copy()
    start, stop = max(clock[0] for clock in clocks), min(clock[-1] for clock in clocks)
    if start >= stop:
        raise DataError("The curves share no span of time.", "Measure each one's times from its own start.")
    densest = max(int(((clock >= start) & (clock <= stop)).sum()) for clock in clocks)
    return np.linspace(float(start), float(stop), max(densest, 2))


def resample(curves: list[Floats], clocks: list[Floats], grid: Floats) -> Floats:
    samples = np.empty((len(curves), len(grid), *curves[0].shape[1:]))
    for i, (curve, clock) in enumerate(zip(curves, clocks, strict=True)):
        # An end may fall short by one step, over which its value is held.
        if 2 * clock[0] - clock[1] > grid[0] or 2 * clock[-1] - clock[-2] < grid[-1]:
            raise DataError(
                f"Curve {i} runs from {clock[0]:g} to {clock[-1]:g}, but the modes run from {grid[0]:g} to "
                f"{grid[-1]:g}.",
                "Fit them to a span that it covers.",
            )
        if np.array_equal(clock, grid):
            samples[i] = curve
        else:
            samples[i] = np.apply_along_axis(lambda values, at: np.interp(grid, at, values), 0, curve, clock)
    return samples


def trapezoid_weights(times: Floats) -> Floats:
    """The stretch of time that each point stands for."""
    return np.convolve(np.diff(times), [0.5, 0.5])
