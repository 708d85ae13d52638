"""The forms that take little reading: WAV, .npy, Edge Impulse JSON and BME688 raw data."""

import io
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.errors import DataError
from edge_rbf.recordings.binary import read_as
from edge_rbf.recordings.columns import ColumnOptions
from edge_rbf.recordings.recording import numbered_names
from edge_rbf.recordings.sheet import NoFramesError, Sheet, as_texts, check_size

_NO_BME_LABEL = "Initial"
_DEFAULT_BME_LABEL = re.compile(rf"{_NO_BME_LABEL}|Button [\d+]+|\d+")


def _numbered(source: str, form: str, array: NDArray[Any]) -> Sheet:
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise DataError(
            f"{source} holds {array.dtype} of shape {array.shape}.", "Save numbers as [time, channel]."
        )
    table = array[:, None] if array.ndim == 1 else array
    check_size(source, *table.shape)
    return Sheet(
        source, form, numbered_names(table.shape[1]), np.array(table, np.float64, order="C"), numbered=True
    )


def read_wav(source: str, options: ColumnOptions) -> Sheet:
    from scipy.io import wavfile

    with read_as(source, "WAV"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rate, samples = wavfile.read(io.BytesIO(Path(source).read_bytes()))
    sheet = _numbered(source, "WAV", samples)
    sheet.rate, sheet.signal = float(rate) or None, range(len(sheet.names))
    if any("EOF" in str(warning.message) for warning in caught):
        sheet.remarks = [f"{source} ends before its header says that it does."]
    return sheet


def read_npy(source: str, options: ColumnOptions) -> Sheet:
    with read_as(source, ".npy"):
        # Mapped, so that a header which claims more than the file holds costs no memory.
        array = np.lib.format.open_memmap(source, mode="r")
        return _numbered(source, "NumPy array", array.T if options.transpose else array)


def read_edge_impulse(source: str, options: ColumnOptions) -> Sheet:
    with read_as(source, "Edge Impulse JSON"):
        document = json.loads(Path(source).read_bytes())
        if not isinstance(document, dict) or "payload" not in document:
            raise NoFramesError(f"{source} is not Edge Impulse JSON: it has no payload.")
        payload = document["payload"]
        names = [str(sensor["name"]).strip() for sensor in payload["sensors"]]
        rows = [row if isinstance(row, list) else [row] for row in payload["values"]]
        check_size(source, len(rows), len(names))
        for number, row in enumerate(rows, start=1):
            if len(row) != len(names):
                raise DataError(
                    f"{source}, frame {number}: {len(row)} values for {len(names)} sensors.",
                    "Fix or remove it.",
                )
        interval = float(payload["interval_ms"])
        numbers = np.array(rows, dtype=np.float64).reshape(len(rows), len(names))
    rate = 1000 / interval if interval > 0 else None
    return Sheet(source, "Edge Impulse JSON", names, numbers, rate=rate, signal=range(len(names)))


def read_bme688(source: str, options: ColumnOptions) -> Sheet:
    """One frame for each complete heater cycle of each sensor: its gas resistance at every step."""
    if source.lower().endswith(".bmelabelinfo"):
        raise DataError(f"{source} holds only the names of labels.", "Give the .bmerawdata file beside it.")
    with read_as(source, "BME688 raw data"):
        document = json.loads(Path(source).read_bytes())
        body = document["rawDataBody"]
        keys = [column["key"] for column in body["dataColumns"]]
        settings = document.get("configBody", {})
        used = {s["sensorIndex"]: s["heaterProfile"] for s in settings.get("sensorConfigurations", [])}
        used = {
            sensor: used[sensor]
            for sensor in {row[keys.index("sensor_index")] for row in body["dataBlock"]} & set(used)
        }
        profiles = [p for p in settings.get("heaterProfiles", []) if not used or p.get("id") in used.values()]
        steps = max((len(profile["temperatureTimeVectors"]) for profile in profiles), default=10)
        cycles = list(_heater_cycles((dict(zip(keys, row, strict=True)) for row in body["dataBlock"]), steps))
        table = np.array(
            [[row["resistance_gassensor"] for row in cycle] for cycle in cycles], dtype=np.float64
        )
        known = _bme_labels(Path(source).with_suffix(".bmelabelinfo"))
        labels = [known.get(tag, str(tag)) for tag in (cycle[0].get("label_tag", 0) for cycle in cycles)]
        extras = {"sensor": [str(cycle[0]["sensor_index"]) for cycle in cycles]}
    if not cycles:
        raise NoFramesError(f"{source} holds no complete heater cycle.")
    # Readings at other heater temperatures are other features, so they cannot share columns.
    owners = [used.get(cycle[0]["sensor_index"], "") for cycle in cycles]
    first = min(owners)
    kept = [owner == first for owner in owners]
    if set(labels) != {_NO_BME_LABEL}:
        extras["label"] = labels
    names = [f"step{i + 1}" for i in range(steps)]
    texts = {name: as_texts(cells, source)[kept] for name, cells in extras.items()}
    sheet = Sheet(source, "BME688 raw data", names, table[kept], signal=range(steps), extras=texts)
    sheet.default_labels = all(map(_DEFAULT_BME_LABEL.fullmatch, set(labels)))
    if not all(kept):
        sheet.remarks = [f"Not read in {source}: the sensors with another heater profile than {first}."]
    return sheet


def _heater_cycles(rows: Iterator[dict[str, Any]], steps: int) -> Iterator[list[dict[str, Any]]]:
    under_way: dict[int, list[dict[str, Any]]] = {}
    for row in rows:
        cycle = under_way.pop(row["sensor_index"], [])
        step = row["heater_profile_step_index"]
        cycle = cycle if step else []
        same = not cycle or all(
            row.get(key) == cycle[0].get(key) for key in ("label_tag", "scanning_cycle_index")
        )
        sound = not row.get("error_code") and row["resistance_gassensor"] is not None
        if step == len(cycle) and same and sound:
            if step == steps - 1:
                yield [*cycle, row]
            else:
                under_way[row["sensor_index"]] = [*cycle, row]


def _bme_labels(path: Path) -> dict[int, str]:
    if not path.is_file():
        return {0: _NO_BME_LABEL}
    with read_as(str(path), "BME688 label names"):
        entries = json.loads(path.read_bytes())["labelInformation"]
        return {entry["labelTag"]: str(entry["labelName"]) for entry in entries}
