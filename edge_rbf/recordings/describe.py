"""How a file was understood."""

from collections import Counter
from typing import Any

import numpy as np

from edge_rbf.recordings.recording import Recording


def describe(*recordings: Recording) -> dict[str, Any]:
    """The facts about recordings that were read together, ready for JSON. `labels` counts frames."""
    first, frames = recordings[0], sum(len(r.frames) for r in recordings)
    labels: Counter[str | None] = Counter()
    for r in recordings:
        labels.update({r.label: len(r.frames)} if r.frame_labels is None else r.frame_labels.tolist())
    rates = [r.rate for r in recordings if r.rate]
    rate = float(np.median(rates)) if rates else None
    one = len(recordings) == 1
    return {
        **({"source": first.source} if one else {"files": len(recordings)}),
        "form": ", ".join(sorted({r.form for r in recordings})),
        "frames": frames,
        "channels": list(first.channels),
        "rate": rate,
        **({"seconds": frames / rate if rate else None, "label": first.label} if one else {}),
        **({} if one else {"rates": [min(rates), max(rates)] if rates else None}),
        "labels": dict(sorted((name, count) for name, count in labels.items() if name)),
        **({"fields": dict(first.fields)} if one else {}),
        "left_out": {name: why for r in recordings for name, why in r.left_out.items()},
    }
