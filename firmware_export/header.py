"""Tables and runtime parts, joined into C: one header, or a source file and its interface."""

import re
import textwrap
import zlib
from collections import Counter
from collections.abc import Iterable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from numpy.typing import NDArray

from firmware_export.brief import packed, settled
from firmware_export.errors import EdgeRbfError
from firmware_export.tables import Tables

_TYPES = {"uint8": "uint8_t", "int16": "int16_t", "int32": "int32_t", "float32": "float"}
# With "_t" or an upper-case suffix added, these would clash with the standard headers.
_RESERVED = re.compile(
    r"u?int(_least|_fast)?\d+|u?int(ptr|max)|s?size|ptrdiff|wchar|wint|time|off|port", re.I
)
#: The constants that a user may rely on. The others are private.
_PUBLIC = {
    "channels": "samples in a frame",
    "period_us": "between frames, or 0 if there is no rate",
    "window": "frames in a window or a sniff",
    "hop": "frames between decisions",
    "raw_samples": "1 if samples are the recordings' own whole numbers; otherwise use erbf_sample",
    "sample_bytes": "in erbf_sample_t",
    "sample_offsets": "1 if erbf_sample takes a double",
    "features": "of a window",
    "classes": "as exported",
    "max_classes": "with those that can be added",
    "threshold": "a greater erbf_novelty is unknown",
    "drift_alarm": "a greater erbf_drift calls for a recalibration",
    "value_decimals": "of erbf_value",
    "amount_decimals": "of erbf_amount",
    "can_learn": "1 if this kind of classifier learns on a board",
    "has_action": "1 if erbf_action can give one",
    "has_faults": "1 if it names bad channels, and does without them",
    "has_ring": "1 if it follows a band that turns",
    "memory_bytes": "of all that has been learned",
    "fingerprint": "of all that training fixed",
}
_BANNER = "/* A classifier exported by edge-rbf"
_CHANNEL_LINES = 4
_PACKAGE = files("firmware_export")


def c_files(tables: Tables, name: str, path: Path) -> dict[Path, str]:
    """What an export to `path` writes: one header, or for a .c that file and a header of the interface alone."""
    if path.suffix != ".c":
        return {path: render_header(tables, name)}
    header = path.with_suffix(".h")
    if re.search(r"[\"\\\x00-\x1f]|\?\?", header.name):
        raise EdgeRbfError(f"C cannot include a file named {header.name!r}.", "Choose a plainer name.")
    if header.exists() and not _is_ours(header):
        raise EdgeRbfError(
            f"Exporting to {path} also writes {header}, which exists and is no export of edge-rbf.",
            "Move it away, or choose another name.",
        )
    fields = _fields(tables, name, brief_state=True)
    fields["export_id"] = zlib.crc32(repr((sorted(tables.constants.items()), fields["state"])).encode())
    source = _render("internals.c.j2", name, fields, header=header.name, header_comment=_comment(header.name))
    return {path: source, header: _render("interface.h.j2", name, fields, source=_comment(path.name))}


def render_header(tables: Tables, name: str = "erbf") -> str:
    """One self-contained header, with every name in it starting with `name`."""
    fields = _fields(tables, name, brief_state=False)
    return _render("interface.h.j2", name, fields, internals=_render("internals.c.j2", name, fields))


def _is_ours(header: Path) -> bool:
    try:
        with header.open("rb") as file:
            return _BANNER.encode() in file.readline(200)
    except OSError:
        return False


def _render(template: str, name: str, fields: dict[str, Any], **more: str) -> str:
    # The prefix goes in first, so that it is never looked for in the user's own labels.
    source = with_prefix((_PACKAGE / "templates" / template).read_text("utf-8"), name)
    text: str = jinja2.Template(source, trim_blocks=True, keep_trailing_newline=True).render(fields | more)
    return text


def _fields(tables: Tables, name: str, brief_state: bool) -> dict[str, Any]:
    """All that the two templates are filled with."""

    def read(part: str) -> str:
        return (_PACKAGE / "runtime" / f"{part}.h").read_text("utf-8")

    def defines(keys: Iterable[str]) -> str:
        lines = (f"#define ERBF_{key.upper()} {_literal(constants[key])}{_remark(key)}" for key in keys)
        return with_prefix("\n".join(lines), name)

    constants = tables.constants
    stateful = [part for part in tables.parts if (_PACKAGE / "runtime" / "state" / f"{part}.h").is_file()]
    state = "\n".join([*(read(f"state/{part}") for part in stateful), read("state")])
    declarations, state_defines = read("interface"), ""
    if brief_state:
        macros = {f"ERBF_{key.upper()}": value for key, value in constants.items()}
        declarations, (state, state_defines) = settled(declarations, macros), packed(state, macros)
    private = [key for key in constants if key not in _PUBLIC]
    for_state = [key for key in private if re.search(rf"\bERBF_{key.upper()}\b", state)]
    channels = textwrap.wrap(", ".join(map(_comment, tables.channels)), 100, break_on_hyphens=False)
    too_many = len(channels) > _CHANNEL_LINES
    return {
        "banner": _BANNER,
        "version": version("edge-rbf"),
        "rate": tables.rate,
        "constants": constants,
        "public_constants": defines(key for key in _PUBLIC if key in constants),
        "state_constants": defines(for_state),
        "other_constants": defines(key for key in private if key not in for_state),
        "labels": list(zip(_label_words(tables.labels), map(_comment, tables.labels), strict=True)),
        "channels": "listed with the internals" if too_many else "\n *     ".join(channels),
        "all_channels": "\n *     ".join(channels) if too_many else "",
        "declarations": with_prefix(declarations, name),
        "state_defines": with_prefix(state_defines, name),
        "state": with_prefix(state, name),
        "platform": with_prefix(read("platform"), name),
        "arrays": {key: with_prefix(_array(key, values), name) for key, values in tables.arrays.items()},
        "parts": [with_prefix(read(part), name) for part in tables.parts],
    }


def _remark(key: str) -> str:
    return f" /* {_PUBLIC[key]} */" if key in _PUBLIC else ""


def with_prefix(source: str, name: str) -> str:
    """C source with the runtime's prefix changed to `name`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", name) or _RESERVED.fullmatch(name):
        raise EdgeRbfError(
            f"{name!r} cannot start C names.",
            "Use ASCII letters, digits and single underscores, begin with a letter, and avoid the names of standard "
            "types.",
        )
    return re.sub(
        r"\b(erbf|ERBF)_", lambda found: (name if found[1] == "erbf" else name.upper()) + "_", source
    )


def _literal(value: int) -> str:
    """`int` may have 16 bits, so larger numbers carry a suffix."""
    text = f"{value}{'' if abs(value) < 2**15 else 'L' if abs(value) < 2**31 else 'UL'}"
    return f"({text})" if value < 0 else text


def _array(name: str, values: NDArray[Any]) -> str:
    def braces(rows: Any) -> str:
        if isinstance(rows, list):
            return "{" + ", ".join(map(braces, rows)) + "}"
        return f"{rows!r}f" if isinstance(rows, float) else str(rows)

    shape = "".join(f"[{size}]" for size in values.shape)
    line = (
        f"static const {_TYPES[values.dtype.name]} erbf_{name}{shape} ERBF_ROM = {braces(values.tolist())};"
    )
    return textwrap.fill(line, 110, subsequent_indent="    ", break_on_hyphens=False)


def _comment(text: str) -> str:
    """Users' text with all that could end a comment, splice a line or form a trigraph spelled out."""
    return re.sub(r"[^A-Za-z0-9 _.,:;+=()<>'\"#%&!@-]", lambda found: f"<U+{ord(found[0]):04X}>", text)


def _label_words(labels: tuple[str, ...]) -> list[str]:
    """The end of each label's macro. It is empty if C cannot spell it, or it could be mistaken for another's."""
    words = [re.sub(r"[ .-]", "_", label.upper()) if label.isascii() else "" for label in labels]
    uses = Counter(words)
    return [word if uses[word] == 1 and re.fullmatch(r"\w+", word) else "" for word in words]
