"""What a flat or clipped channel looks like, for training and for lessons alike."""

import numpy as np

from edge_rbf.arrays import Floats

#: A channel with more of its frames pinned than this is broken. A firm grip pins up to an eighth of a healthy one's.
CLIPPED_SHARE = 1 / 3
_FEWEST_PINNED = 4  # Fewer can be chance.


def pinned_share(frames: Floats) -> Floats:
    """For each channel, the share of frames that repeat its largest or its smallest value. About 1 if it is flat."""
    high, low = frames.max(axis=0), frames.min(axis=0)
    repeats = ((frames == high) | (frames == low)).sum(axis=0) - 1 - (high > low)
    return np.where(repeats >= _FEWEST_PINNED, repeats / len(frames), 0)
