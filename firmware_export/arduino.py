"""A library that the Arduino IDE installs and PlatformIO accepts. Making it needs no compiler."""

import io
import zipfile
from pathlib import Path

from firmware_export.errors import EdgeRbfError
from firmware_export.folders import portable_protocol, read_folder, read_named
from firmware_export.header import render_header
from firmware_export.tables import Tables

LINK_SKETCH = "serial_link"
STREAM_SKETCH = "stream_sensor"

_SKETCHES = Path(__file__).with_name("sketches")
_HELPERS = ("sampling.h", "storage.h")
# A library's header would hide these from every sketch.
_TAKEN = {"arduino", "eeprom", "math", "new", "stdbool", "stddef", "stdint", "stdio", "stdlib", "string"}


def arduino_zip(tables: Tables, name: str) -> bytes:
    if name.lower() in _TAKEN:
        raise EdgeRbfError(f"An Arduino core has its own {name}.h.", "Choose another --name.")
    files = {
        "library.properties": read_named(_SKETCHES / "library.properties", name),
        f"src/{name}.h": render_header(tables, name),
        **{f"src/{name}_{helper}": read_named(_SKETCHES / helper, name) for helper in _HELPERS},
    }
    plain = [STREAM_SKETCH, "classify", *(["learn_with_button"] if tables.constants["can_learn"] else [])]
    examples = {sketch: read_folder(_SKETCHES / sketch, name) for sketch in plain}
    for sketch, parts in {**examples, LINK_SKETCH: link_sketch(tables)}.items():
        files |= {f"examples/{sketch}/{part}": text for part, text in parts.items()}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for path, text in files.items():
            entry = zipfile.ZipInfo(f"{name}/{path}")  # Its fixed date makes the same model the same zip.
            entry.external_attr = 0o100644 << 16
            writer.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def link_sketch(tables: Tables) -> dict[str, str]:
    """The files of the sketch that speaks the protocol. It needs no library."""
    return {
        **read_folder(_SKETCHES / LINK_SKETCH, "erbf"),
        **{helper: read_named(_SKETCHES / helper, "erbf") for helper in _HELPERS},
        **portable_protocol(tables),
    }


def write_stream_sketch(folder: Path) -> Path:
    """Copy the sketch that only prints readings into `folder`, and never over an edited one."""
    source = _SKETCHES / STREAM_SKETCH / f"{STREAM_SKETCH}.ino"
    target = folder / STREAM_SKETCH / source.name
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(source.read_bytes())
    except OSError as error:
        raise EdgeRbfError(f"Cannot write {target}: {error.strerror}.", "Choose another folder.") from error
    return target
