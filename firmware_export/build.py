"""Tables in, a firmware image out: compiled once, measured, and refused if it does not fit."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from firmware_export import elf
from firmware_export.boards import DEVICES, Board, board
from firmware_export.errors import EdgeRbfError
from firmware_export.sources import firmware_sources
from firmware_export.stack import stack_bound
from firmware_export.tables import Tables
from firmware_export.toolchain import CompileError, Compiler, cached, find_compiler

_RECORD_BYTES = 16  # ERBF_RECORD_BYTES in runtime/store.h
_STORAGE_NEED = "{:,} bytes of storage for each saved lesson"
_FLAGS = ["-std=gnu99", "-Wall", "-Wextra", "-I.", f"-I{DEVICES}"]


class DoesNotFit(EdgeRbfError):
    """The model needs more memory, storage or time than the board has."""


@dataclass(frozen=True)
class Image:
    board: Board
    #: The ELF file, or on `native` the program.
    path: Path
    compiler: str
    flash_bytes: int
    #: Static RAM. The stack comes on top of it.
    ram_bytes: int
    #: An upper bound, interrupts included. It is 0 on `native`, where nothing limits it.
    stack_bytes: int
    sources: Mapping[str, str] = field(repr=False)
    #: What one saved state takes of a bank.
    storage_bytes: int = 0

    @property
    def hex_path(self) -> Path:
        return self.path.with_suffix(".hex")

    def content(self, suffix: str) -> bytes:
        """As Intel HEX for .hex, as the bytes of flash for .bin, and otherwise as it was linked."""
        if suffix not in (".hex", ".bin"):
            return self.path.read_bytes()
        if not self.board.flash_bytes:
            raise EdgeRbfError(f"The firmware for {self.board.name} is a program, and has no {suffix} form.")
        return self.hex_path.read_bytes() if suffix == ".hex" else elf.binary(self.path)


def build(
    tables: Tables, board_name: str, sensor_code: str | None = None, serial_pins: str | None = None
) -> Image:
    """The firmware for a model. `sensor_code` is C source that defines `sensor_read` (devices/sensor.h).

    For an Arduino core it is a stand-in, which has the model's sizes and cannot be run.
    """
    target = board(board_name).with_serial_pins(serial_pins)
    storage = _storage_bytes(tables)
    memory = max(storage - _RECORD_BYTES, 0)
    constants = len(tables.model_file) + tables.array_bytes
    # A model this far over could not even be compiled to be measured.
    _require_room(
        target,
        ("at least {:,} bytes of RAM", memory, target.ram_bytes),
        ("at least {:,} bytes of flash for its tables", constants, target.table_bytes or target.flash_bytes),
    )
    try:
        image = compile_firmware(firmware_sources(tables), target, sensor_code)
    except CompileError as error:
        if not error.too_large:
            raise
        raise DoesNotFit(
            f"This model has a table or a state of over 32,767 bytes, which is more than a {target.name} can "
            "address in one piece.",
            _way_out(target),
        ) from error
    ram = f"{{:,}} bytes of RAM ({image.ram_bytes:,} and {image.stack_bytes:,} of stack)"
    _require_room(
        target,
        (ram, image.ram_bytes + image.stack_bytes, target.ram_bytes),
        ("{:,} bytes of flash", image.flash_bytes, target.flash_bytes),
        (_STORAGE_NEED, storage, target.bank_bytes or None),
    )
    return replace(image, storage_bytes=storage)


def _storage_bytes(tables: Tables) -> int:
    return _RECORD_BYTES + tables.constants["memory_bytes"] if tables.constants["can_learn"] else 0


def require_storage(tables: Tables, target: Board) -> None:
    """This much can be checked with no compiler."""
    _require_room(target, (_STORAGE_NEED, _storage_bytes(tables), target.bank_bytes or None))


def require_pins(tables: Tables, target: Board, sensor_code: str | None = None) -> None:
    """A sketch always samples, so it must have a pin for each channel. Our own firmware can go without."""
    channels = len(tables.channels)
    if target.arduino and tables.rate and sensor_code is None and channels > target.adc_channels:
        raise DoesNotFit(
            f"This model has {channels:,} channels, and the {target.name} has {target.adc_channels} analog pins.",
            "Use fewer channels or another board. To read another sensor, give --sensor-code to build or flash, or "
            "export without --board and change the sketch's readChannel.",
        )


def _require_room(target: Board, *needs: tuple[str, int, int | None]) -> None:
    short = [
        f"{what.format(need)}, and the {target.name} has {room:,}"
        for what, need, room in needs
        if room is not None and need > room
    ]
    if short:
        raise DoesNotFit(f"This model needs {'. It needs '.join(short)}.", _way_out(target))


def _way_out(target: Board) -> str:
    return f"Train it with --board {target.name} to fit it, or choose a larger board."


def compile_firmware(sources: Mapping[str, str], target: Board, sensor_code: str | None = None) -> Image:
    """Link portable sources, model.h among them, with a board's port."""
    compiler = find_compiler(target)
    if target.arduino and sensor_code is not None:
        sensor_code = ""  # It may need the core's headers, and the stand-in never calls it.
    sources = dict(sources) if sensor_code is None else {**sources, "sensor.c": sensor_code}
    name = "firmware.elf" if target.flash_bytes else "firmware.exe"

    def make(folder: Path) -> None:
        for file, text in sources.items():
            (folder / file).write_text(text, encoding="utf-8")
        _link(sources, target, compiler, folder / name)
        stack = 0
        if target.flash_bytes:
            (folder / "firmware.hex").write_text(elf.intel_hex(folder / name))
            # The UART's interrupt may come on top of a sensor's own code, and nothing else nests.
            nested = max(target.nested_interrupts, 1 + ("sensor.c" in sources))
            stack = stack_bound(folder / name, target, nested)
        (folder / "sizes.json").write_text(json.dumps([*elf.sizes(folder / name), stack]))

    folder = cached([compiler.identity, repr(target), repr(sources), *_recipe(target)], make)
    flash, ram, stack = json.loads((folder / "sizes.json").read_text())
    return Image(target, folder / name, compiler.name, flash, ram, stack, sources)


def _recipe(target: Board) -> list[str]:
    """Everything of ours, beside the sources, that shapes an image or its measurements."""
    here = Path(__file__)
    paths = [*DEVICES.glob("*.h"), *DEVICES.glob("common/*"), *target.port_folder.iterdir()]
    paths += [here.with_name(f"{module}.py") for module in ("build", "elf", "stack", "toolchain")]
    return [repr(path.read_bytes()) for path in sorted(paths) if path.is_file()]


def _link(sources: Mapping[str, str], target: Board, compiler: Compiler, output: Path) -> None:
    macros = {
        "BANK_BYTES": f"{target.bank_bytes}UL",
        "BANK_ADDRESS": f"{target.bank_address:#x}UL",
        "QUEUE_US": f"{target.queue_us}UL",
        "ADC_CHANNELS": target.adc_channels,
        "OWN_SENSOR": int("sensor.c" in sources),
        **target.macros,
        **target.serial_choices.get(target.serial_pins or "", {}),
    }
    arguments = [*_FLAGS, *(f"-D{name}={value}" for name, value in macros.items())]
    script = "link.ld" if (target.port_folder / "link.ld").exists() else None
    if script:  # Zig takes only one script.
        sections = (DEVICES / "common" / "sections.ld").read_text()
        (output.parent / script).write_text((target.port_folder / script).read_text() + sections)
    files = [*(name for name in sources if name.endswith(".c")), str(target.port_folder / "port.c")]
    compiler.link(files, output, arguments, script, for_chip=bool(target.flash_bytes))
