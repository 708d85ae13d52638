"""How large a model may be, and the check that every stage makes of its own numbers."""

from typing import Any

import numpy as np

from edge_rbf.errors import ModelError

MAX_CLASSES = 120
MAX_COLUMNS = 16_384
MAX_LANES = 256  # channels times bands, for sensors that are filtered
MAX_DIMS = 120
MAX_FROZEN_DIMS = 32  # for the classifiers that do not learn, whose sums would otherwise overflow
MAX_SLOTS = 255
MAX_UNITS = 1024
MAX_RATE = 192_000
MAX_WINDOW = 65_535
MAX_OVERLAP = 64  # windows that are open at once
MAX_LABEL_BYTES = 100
MAX_MODEL_BYTES = 8 * 2**20  # a model file, unpacked


def require(holds: Any, what: str) -> None:
    """Stages call this as they are made, so that a model which exists can be run safely."""
    if not np.all(holds):
        raise ModelError(f"The model's {what} is out of range.")


def require_within(values: Any, low: float, high: float, what: str, shape: tuple[int, ...] = ()) -> None:
    require(np.shape(values) == shape and np.all((low <= values) & (values <= high)), what)
