"""Lengths of time as users write them."""

import math
import re

from edge_rbf.errors import DataError

#: Text with a unit (`250ms`, `2s`, `1.5min`, `64frames`), or a number of seconds.
Duration = str | float
_SECONDS = {"ms": 0.001, "s": 1.0, "min": 60.0, "h": 3600.0}


def to_frames(duration: Duration, rate: float | None) -> int:
    """The nearest whole number of frames, and at least one."""
    text = duration if isinstance(duration, str) else f"{duration:.9f}s"
    found = re.fullmatch(r"(\d{1,9}\.?\d*|\.\d+) *(ms|s|min|h|frames?)", text.strip().lower())
    if not found or not float(found[1]):
        raise DataError(f"{duration!r} is not a length of time.", "Write it as 250ms, 2s, 5min or 64frames.")
    number = float(found[1])
    if found[2] in _SECONDS:
        if rate is None:
            raise DataError(
                f"{duration!r} needs the rate.", "Give --rate, or a length in frames such as 64frames."
            )
        number *= _SECONDS[found[2]] * rate
    return max(1, math.floor(number + 0.5))
