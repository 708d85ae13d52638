"""The neurons of the published VEBF network, and psi, by which it answers."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from edge_rbf.arrays import Floats, Ints


class Ellipsoids(NamedTuple):
    """Room for neurons, in the order that `paper_rule.learn` takes."""

    owners: Ints
    counts: Ints
    centres: Floats
    axes: Floats
    variances: Floats
    widths: Floats

    @classmethod
    def empty(cls, room: int, d: int) -> Self:
        owners, counts = np.zeros((2, room), dtype=np.int64)
        centres, variances, widths = np.zeros((3, room, d))
        return cls(owners, counts, centres, np.zeros((room, d, d)), variances, widths)


def psi_blocks(rows: Floats, centres: Floats, axes: Floats, widths: Floats) -> Iterator[Floats]:
    """All neurons in one product, a cache's worth of rows at a time."""
    size, d = centres.shape
    origin = np.sort(centres, axis=0)[size // 2]  # not a wild one's, which would cost the rest their digits
    scaled = axes / widths[:, :, None]
    shifts = (scaled @ (centres - origin)[:, :, None]).ravel()
    step = max(16, 2**15 // (size * d))
    for first in range(0, len(rows), step):
        along = (rows[first : first + step] - origin) @ scaled.reshape(-1, d).T
        along -= shifts
        along = along.reshape(-1, size, d)
        yield np.einsum("rnd,rnd->rn", along, along) - 1
