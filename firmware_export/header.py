"""Tables and runtime parts, joined into one self-contained C header."""

import re
import textwrap
from collections import Counter
from importlib.resources import files
from typing import Any

import jinja2
from numpy.typing import NDArray

from firmware_export.errors import EdgeRbfError
from firmware_export.tables import Tables

_TYPES = {"uint8": "uint8_t", "int16": "int16_t", "int32": "int32_t", "float32": "float"}
# With "_t" or an upper-case suffix added, these would clash with the standard headers.
_RESERVED = re.compile(
    r"u?int(_least|_fast)?\d+|u?int(ptr|max)|s?size|ptrdiff|wchar|wint|time|off|port", re.I
)


def render_header(tables: Tables, name: str = "erbf") -> str:
    """The header for one model, with every name in it starting with `name`."""
    package = files("firmware_export")
    parts = [(package / "runtime" / f"{part}.h").read_text("utf-8") for part in tables.parts]
    template = (package / "templates" / "header.h.j2").read_text("utf-8")
    # The prefix goes in first, so that it is never looked for in the user's own labels.
    text: str = jinja2.Template(
        with_prefix(template, name), trim_blocks=True, keep_trailing_newline=True
    ).render(
        constants={key.upper(): _literal(value) for key, value in tables.constants.items()},
        arrays={key: with_prefix(_array(key, values), name) for key, values in tables.arrays.items()},
        parts=[with_prefix(part, name) for part in parts],
        labels=[_comment(label) for label in tables.labels],
        channels=[_comment(channel) for channel in tables.channels],
        label_macros=_label_macros(tables.labels),
        rate=tables.rate,
    )
    return text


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


def _label_macros(labels: tuple[str, ...]) -> dict[str, int]:
    """A macro for each label that can be spelled in C and cannot be mistaken for another."""
    words = [re.sub(r"[ .-]", "_", label.upper()) if label.isascii() else "" for label in labels]
    uses = Counter(words)
    return {word: i for i, word in enumerate(words) if uses[word] == 1 and re.fullmatch(r"\w+", word)}
