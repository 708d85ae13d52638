"""A library that the Arduino IDE and PlatformIO install. Making it needs no compiler."""

import io
import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from firmware_export.boards import DEVICES, ArduinoSettings, Board, board, board_names
from firmware_export.errors import EdgeRbfError
from firmware_export.folders import portable_protocol, read_folder, read_named
from firmware_export.header import render_header, with_prefix
from firmware_export.tables import Tables

LINK_SKETCH = "serial_link"
STREAM_SKETCH = "stream_sensor"

_SKETCHES = Path(__file__).with_name("sketches")
_BAUDS, _BITS_A_READING = (115_200, 500_000, 1_000_000, 2_000_000), 52
_MOST_PINS = 32  # No board has more.
# A library's header would hide these from every sketch.
_TAKEN = {"arduino", "eeprom", "math", "mbed", "new", "preferences"}
_TAKEN |= {"stdbool", "stddef", "stdint", "stdio", "stdlib", "string"}


def arduino_zip(tables: Tables, name: str, target: Board | None = None) -> bytes:
    """It serves every core. With `target`, each example also names that board to arduino-cli and PlatformIO."""
    if name.lower() in _TAKEN:
        raise EdgeRbfError(f"An Arduino core has its own {name}.h.", "Choose another --name.")
    files = {
        **{about: read_named(_SKETCHES / about, name) for about in ("library.properties", "library.json")},
        f"src/{name}.h": render_header(tables, name),
        **{f"src/{name}_{file}": with_prefix(text, name) for file, text in _helpers(tables).items()},
    }
    plain = ["classify", *(["learn_with_button"] if tables.constants["can_learn"] else [])]
    plain += ["i2c_nose"] if tables.constants.get("baseline_frames") else []
    plain += ["control"] if tables.constants["has_action"] else []
    examples = {sketch: read_folder(_SKETCHES / sketch, name) for sketch in plain}
    examples |= {STREAM_SKETCH: _stream_sketch(tables), LINK_SKETCH: link_sketch(tables)}
    for sketch, parts in examples.items():
        files |= {f"examples/{sketch}/{part}": text for part, text in (parts | _projects(target)).items()}
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        for path, text in files.items():
            entry = zipfile.ZipInfo(f"{name}/{path}")  # Its fixed date makes the same model the same zip.
            entry.external_attr = 0o100644 << 16
            writer.writestr(entry, text, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def link_sketch(tables: Tables, sensor_code: str | None = None) -> dict[str, str]:
    """The files of the sketch that speaks the protocol. It needs no library."""
    files = read_folder(_SKETCHES / LINK_SKETCH, "erbf") | _helpers(tables) | portable_protocol(tables)
    if sensor_code is not None:
        files |= {"sensor.c": sensor_code, "sensor.h": (DEVICES / "sensor.h").read_text("utf-8")}
        files[f"{LINK_SKETCH}.ino"] = "#define OWN_SENSOR\n" + files[f"{LINK_SKETCH}.ino"]
    return files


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


def _helpers(tables: Tables) -> dict[str, str]:
    """sampling.h and storage.h, with every board's part of them filled in."""

    def joined(folder: Path, pattern: str) -> str:
        return "\n".join(path.read_text("utf-8") for path in sorted(folder.glob(pattern))).rstrip()

    parts = {
        "PINS": _pin_choice(len(tables.channels)),
        "SPARE_PINS": _for_each_board(lambda _, core: _spare_pins(core), _spare_pins(ArduinoSettings)),
        "TIMERS": joined(DEVICES, "*/timer.h"),
        "FLASHES": joined(DEVICES, "*/storage.h"),
        "IN_FLASH": joined(_SKETCHES, "in_flash.h"),
        "IN_EEPROM": joined(_SKETCHES, "in_eeprom.h"),
    }
    return {
        file: re.sub(r"/\* @(\w+)@ \*/", lambda found: parts[found[1]], joined(_SKETCHES, file)) + "\n"
        for file in ("sampling.h", "storage.h")
    }


def _for_each_board(lines: Callable[[Board, ArduinoSettings], str], otherwise: str) -> str:
    cores = [(target, target.arduino) for target in map(board, board_names()) if target.arduino]
    branches = "#elif ".join(f"{core.when}\n{lines(target, core)}\n" for target, core in cores)
    return f"#if {branches}#else\n{otherwise}\n#endif"


def _pin_choice(channels: int) -> str:
    """Pins go by the core's own names, which are right on every variant, unless the board says otherwise."""
    return _for_each_board(
        lambda target, _: f"#define ERBF_PINS {', '.join(target.pins[:channels])}",
        f"#define ERBF_PINS {_named_pins(channels)}",
    )


def _spare_pins(core: ArduinoSettings | type[ArduinoSettings]) -> str:
    return f"#define ERBF_BUTTON_PIN {core.button_pin}\n#define ERBF_SPEED_PIN {core.speed_pin}"


def _named_pins(channels: int) -> str:
    return ", ".join(f"A{pin}" for pin in range(min(channels, _MOST_PINS)))


def _stream_sketch(tables: Tables) -> dict[str, str]:
    """It records more of what the model was trained on."""
    file, channels = f"{STREAM_SKETCH}.ino", len(tables.channels)
    text = (_SKETCHES / STREAM_SKETCH / file).read_text("utf-8")
    text = text.replace("CHANNELS = 2;", f"CHANNELS = {min(channels, 255)};")
    text = text.replace("RATE_HZ = 200;", f"RATE_HZ = {tables.rate or 1:.7g};")
    baud = next(
        (each for each in _BAUDS if each >= channels * (tables.rate or 1) * _BITS_A_READING), _BAUDS[-1]
    )
    text = text.replace("BAUD = 115200;", f"BAUD = {baud};")
    return {file: text.replace("{A0, A1}", f"{{{_named_pins(channels)}}}")}


def _projects(target: Board | None) -> dict[str, str]:
    if not (target and target.arduino):
        return {}
    settings = {**target.arduino.platformio, "framework": "arduino", "lib_deps": "symlink://../.."}
    if target.arduino.native_usb:
        settings["build_flags"] = "-DARDUINO_USB_MODE=1 -DARDUINO_USB_CDC_ON_BOOT=1"
    lines = "".join(f"{key} = {value}\n" for key, value in settings.items())
    return {
        "sketch.yaml": f"default_fqbn: {target.arduino.full_fqbn()}\n",
        "platformio.ini": f"[platformio]\nsrc_dir = .\n\n[env:{target.name}]\n{lines}monitor_speed = 115200\n",
    }
