"""The public data sets, read in place from the folder that EDGE_RBF_DATA names."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from edge_rbf.recordings.recording import Recording

DATA = Path(os.environ.get("EDGE_RBF_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
RATES = {
    "emg_myo": 200.0,
    "emg_3dc": 1000.0,
    "emg_3dc_more": 1000.0,
    "emg_effort": 1000.0,
    "emg_electrode_shift": 200.0,
    "enose_wine": 18.5,
    "enose_smellnet": 1.0,
}


@cache
def arrays(name: str) -> dict[str, Any]:
    with np.load(DATA / f"{name}.npz") as file:
        return dict(file)


def trials(name: str, **wanted: Any) -> list[Recording]:
    """The trials whose facts match, as in `trials("emg_myo", subject=0, session=[1, 2])`."""
    data = arrays(name)
    chosen = np.ones(len(data["y"]), dtype=bool)
    for fact, values in wanted.items():
        chosen &= np.isin(data[fact], values)
    facts = [fact for fact in ("subject", "session", "rep", "group") if fact in data]
    return [
        Recording(
            data["x"][i, : data["length"][i]],
            label=str(data["class_names"][data["y"][i]]),
            rate=RATES[name],
            source=f"{name}/{i:04}",
            fields={fact: str(data[fact][i]) for fact in facts},
        )
        for i in np.flatnonzero(chosen)
    ]
