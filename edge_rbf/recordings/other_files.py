"""The forms that are not lines of text: WAV, .npy, .xlsx, Edge Impulse JSON and BME688 raw data."""

import csv
import io
import json
import logging
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_rbf.errors import DataError
from edge_rbf.recordings.recording import numbered_names
from edge_rbf.recordings.sheet import (
    MAX_FILE_BYTES,
    MAX_PACKED_VALUES,
    NoFramesError,
    Sheet,
    as_texts,
    check_size,
)

log = logging.getLogger(__name__)

_EXCEL_ROWS = 1 << 20
_NO_BME_LABEL = "Initial"


@contextmanager
def _as_form(source: str, form: str) -> Iterator[None]:
    """One message for a damaged file. The libraries raise a dozen kinds of error for that."""
    try:
        yield
    except (DataError, PermissionError):
        raise
    except Exception as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200].rstrip(".")
        raise DataError(f"{source} cannot be read as {form}: {reason}.", "Export it again.") from error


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


def read_wav(source: str) -> Sheet:
    from scipy.io import wavfile

    with _as_form(source, "WAV"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rate, samples = wavfile.read(io.BytesIO(Path(source).read_bytes()))
    if any("EOF" in str(warning.message) for warning in caught):
        log.warning("%s ends before its header says that it does.", source)
    sheet = _numbered(source, "WAV", samples)
    sheet.rate, sheet.signal = float(rate) or None, range(len(sheet.names))
    return sheet


def read_npy(source: str) -> Sheet:
    with _as_form(source, ".npy"):
        # Mapped, so that a header which claims more than the file holds costs no memory.
        return _numbered(source, "NumPy array", np.lib.format.open_memmap(source, mode="r"))


def xlsx_as_csv(source: str) -> bytes:
    """A workbook's first sheet, line for row, so that it is read by the rules for CSV."""
    import openpyxl  # type: ignore[import-untyped, unused-ignore]

    data, text = Path(source).read_bytes(), io.StringIO()
    with _as_form(source, ".xlsx"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About styles and other things that are not read.
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked > min(MAX_FILE_BYTES // 4, max(1 << 24, 100 * len(data))):
            raise DataError(f"{source} unpacks to {unpacked:,} bytes, which is too much.", "Save it as CSV.")
        sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
        if len(sheets) > 1:
            log.info("%s has %d sheets. Only the first, %r, is read.", source, len(sheets), sheets[0].title)
        sheets[0].reset_dimensions()  # The size that a sheet claims is often wrong.
        writer, width = csv.writer(text, lineterminator="\n"), 0
        for count, row in enumerate(sheets[0].iter_rows(values_only=True), start=1):
            width = max(width, len(row))
            check_size(source, count, width, MAX_PACKED_VALUES)
            if count > _EXCEL_ROWS or text.tell() > MAX_FILE_BYTES // 4:
                raise DataError(f"{source} is larger than a sheet can be.", "Save it as CSV.")
            cells = [" ".join(cell.splitlines()) if isinstance(cell, str) else cell for cell in row]
            writer.writerow(cells + [None] * (width - len(row)) if row else ())
    return text.getvalue().encode()


def read_edge_impulse(source: str) -> Sheet:
    with _as_form(source, "Edge Impulse JSON"):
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


def read_bme688(source: str) -> Sheet:
    """One frame for each complete heater cycle of each sensor: its gas resistance at every step."""
    if source.lower().endswith(".bmelabelinfo"):
        raise DataError(f"{source} holds only the names of labels.", "Give the .bmerawdata file beside it.")
    with _as_form(source, "BME688 raw data"):
        document = json.loads(Path(source).read_bytes())
        body = document["rawDataBody"]
        keys = [column["key"] for column in body["dataColumns"]]
        profiles = document.get("configBody", {}).get("heaterProfiles", [])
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
    if len(profiles) > 1:
        log.warning("%s mixes %d heater profiles, whose frames do not compare.", source, len(profiles))
    if set(labels) != {_NO_BME_LABEL}:
        extras["label"] = labels
    names = [f"step{i + 1}" for i in range(steps)]
    texts = {name: as_texts(cells, source) for name, cells in extras.items()}
    return Sheet(source, "BME688 raw data", names, table, signal=range(steps), extras=texts)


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
    with _as_form(str(path), "BME688 label names"):
        entries = json.loads(path.read_bytes())["labelInformation"]
        return {entry["labelTag"]: str(entry["labelName"]) for entry in entries}


READERS = {".wav": read_wav, ".npy": read_npy, ".json": read_edge_impulse, ".bmerawdata": read_bme688}
READERS[".bmelabelinfo"] = read_bme688
