"""What `train` measures once the classifier stands: where unknown begins, and the range of strength."""

import numpy as np

from edge_rbf.arrays import Floats
from edge_rbf.model.head import COST_ONE
from edge_rbf.model.model import NEVER_UNKNOWN, Strength
from edge_rbf.training.dataset import Dataset

DEFAULT_REJECT = 0.01


def threshold(held_out: Floats, dims: int, reject: float | None, same_recordings: bool = False) -> int:
    """The novelty that only a share `reject` of held-out windows exceeded."""
    reject = DEFAULT_REJECT if reject is None else reject
    if not reject:
        return NEVER_UNKNOWN
    # A few windows cannot show so far a tail. That of a Gaussian with their median then stands in for it.
    gaussian = gaussian_tail(held_out, dims, reject)
    seen, bulk = np.quantile(held_out, [1 - reject, max(1 - 4 * reject, 0)]) if len(held_out) else (0, 0)
    # A few glitches can put that tail so far out that no stranger would reach it.
    novelty = max(min(seen, max(3 * gaussian, bulk)), gaussian) * (2 if same_recordings else 1)
    return int(min(novelty * COST_ONE, 2**30 - 1))


def gaussian_tail(held_out: Floats, dims: int, share: float = DEFAULT_REJECT) -> float:
    """The novelty that this share of a Gaussian exceeds, if its median is that of the held-out windows."""
    from scipy.special import chdtri

    typical = float(np.median(held_out)) if len(held_out) else 2.0 * dims
    return float(max(typical, 0.25) * chdtri(dims, share) / chdtri(dims, 0.5))


def strength(data: Dataset, index: int) -> Strength | None:
    amplitudes = np.flatnonzero(data.fronts[index].doubling() * data.traits.muscle)
    if not len(amplitudes):
        return None
    first = int(amplitudes[0])
    level = data.feature_sets[index][:, first : first + len(data.channels)].sum(axis=1)
    # 0 is the quietest class as it usually is, which is rest if there is one.
    low = min(np.median(level[data.labels == label]) for label in range(len(data.names)))
    return Strength(first, round(low), max(round(np.quantile(level, 0.99) - low), 1))
