"""The bytes of a model file: a short header, then the fields that `schema` lists, as compressed JSON."""

import json
import struct
import types
import zlib
from dataclasses import is_dataclass
from typing import Any, get_args, get_type_hints

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.errors import ModelError
from edge_rbf.limits import MAX_MODEL_BYTES
from edge_rbf.model.schema import KINDS, stored_fields

MAGIC = b"ERBF"
VERSION = 1
_HEADER = struct.Struct("<4sHI")  # the magic, the version, and the CRC-32 of what follows

_KIND_NAMES = {stage: name for kinds in KINDS.values() for name, stage in kinds.items()}


def encode(model: Any) -> bytes:
    text = _json(_plain(model))
    if not _within_limits(text):
        raise ModelError(
            "This model is too large for a model file.", "Use fewer columns, --dims or --neurons."
        )
    body = zlib.compress(text, 9)
    return _HEADER.pack(MAGIC, VERSION, zlib.crc32(body)) + body


def fingerprint(model: Any) -> int:
    frozen = _plain(model)
    frozen["head"].pop("memory", None)
    return zlib.crc32(_json(frozen))


def decode(content: bytes, model_type: type, name: str) -> Any:
    if not content.startswith(MAGIC):
        raise ModelError(f"{name} is not an edge-rbf model.", "`edge-rbf train` writes one.")
    try:
        _, version, checksum = _HEADER.unpack_from(content)
        body = content[_HEADER.size :]
        if zlib.crc32(body) != checksum or not version:
            raise ValueError("its checksum is wrong")
        if version == VERSION:
            text = zlib.decompressobj().decompress(body, MAX_MODEL_BYTES + 1)
            if not _within_limits(text):
                raise ValueError("it unpacks to more than any model can")
            return _built(json.loads(text), model_type)
    except (
        ValueError,
        TypeError,
        LookupError,
        OverflowError,
        RecursionError,
        struct.error,
        zlib.error,
    ) as error:
        cause = str(error)[:100].rstrip(".") if isinstance(error, ValueError) else "it is incomplete"
        raise ModelError(
            f"{name} is damaged ({cause}).", "Restore it from a copy, or train again."
        ) from error
    raise ModelError(
        f"{name} has format {version}, and this edge-rbf reads up to {VERSION}.", "Upgrade edge-rbf."
    )


def _within_limits(text: bytes) -> bool:
    """An empty list takes three bytes of text and sixty of memory, so those are counted too."""
    return len(text) <= MAX_MODEL_BYTES and text.count(b"[") + text.count(b"{") <= 100_000


def _json(plain: Any) -> bytes:
    return json.dumps(plain, separators=(",", ":"), sort_keys=True).encode()


def _plain(value: Any) -> Any:
    """Fields that are None are left out, so that adding an optional one changes no fingerprint."""
    if is_dataclass(value):
        found = {name: getattr(value, own) for name, own in stored_fields(type(value)).items()}
        found["kind"] = _KIND_NAMES.get(type(value))
        return {name: _plain(item) for name, item in found.items() if item is not None}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return value.hex() if isinstance(value, bytes) else value


def _built(plain: Any, hint: Any) -> Any:
    """The value of type `hint` that `plain` spells. Each stage then checks its own ranges."""
    if hint in KINDS:
        hint = KINDS[hint][plain["kind"]]
    if isinstance(hint, types.UnionType):
        return None if plain is None else _built(plain, get_args(hint)[0])
    if isinstance(hint, type) and is_dataclass(hint):
        hints, stored = get_type_hints(hint), stored_fields(hint)
        if extra := set(_typed(plain, dict)) - set(stored) - {"kind"}:
            raise ValueError(f"it has the unknown field {min(extra)!r}")
        return hint(**{own: _built(plain.get(name), hints[own]) for name, own in stored.items()})
    if hint in (Ints, Floats):
        rows = _typed(plain, list)
        # Checked first, since an array of text would be as wide as its longest entry.
        for row in rows if rows and isinstance(rows[0], list) else [rows]:
            if not set(map(type, _typed(row, list))) <= {int if hint == Ints else float}:
                raise ValueError("a table holds something other than numbers")
        return np.array(rows, np.int64 if hint == Ints else np.float64)
    if hint is bytes:
        return bytes.fromhex(_typed(plain, str))
    if hint == tuple[str, ...]:
        return tuple(_typed(item, str) for item in _typed(plain, list))
    return _typed(plain, hint)


def _typed(plain: Any, kind: type) -> Any:
    if type(plain) is not kind:
        raise ValueError(f"a field is missing or is no {kind.__name__}")
    return plain
