"""The boards: one folder each under devices/, described by its board.toml."""

import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from firmware_export.errors import EdgeRbfError

DEVICES = Path(str(files("edge_rbf_devices")))


@dataclass(frozen=True)
class CompilerSettings:
    gcc: str
    #: The Debian package that holds `gcc`.
    package: str
    flags: list[str]
    gcc_flags: list[str] = field(default_factory=list)
    #: None if Zig cannot build for this board.
    zig_flags: list[str] | None = None
    windows_flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class EmulatorSettings:
    #: "native", "qemu", "renode" or "simavr".
    kind: str
    command: list[str] = field(default_factory=list)
    package: str = ""
    #: Where the banks lie under emulation, if not where they do on the chip.
    bank_address: int | None = None
    #: The board's real bootloader: a hex file, or a C file with the flags that build it.
    bootloader: str | None = None
    bootloader_flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FlasherSettings:
    #: `{hex}`, `{port}` and `{baud}` are filled in.
    command: list[str]
    install: str
    #: Tried in turn.
    bauds: list[int] = field(default_factory=lambda: [115_200])
    #: The names of the USB drive that takes a copied file, if the board shows one, and that file's kind.
    drives: list[str] = field(default_factory=list)
    drive_suffix: str = ".hex"
    #: How the unique IDs start of boards that look the same and are not, and what to say of them.
    other_ids: list[str] = field(default_factory=list)
    other_cause: str = ""


@dataclass(frozen=True)
class ArduinoSettings:
    """A board that is built by its Arduino core. Its [compiler] only measures models, on a stand-in for the core."""

    fqbn: str
    #: The C preprocessor's test for this board.
    when: str
    #: The processor that [compiler] builds for.
    stand_in: str
    platformio: dict[str, str]
    #: Where arduino-cli finds the core, if it is not Arduino's own.
    index: str | None = None
    #: The FQBN's `option` that puts Serial on the chip's own USB, which has this `vendor`.
    native_usb: dict[str, Any] | None = None
    #: For the examples.
    button_pin: int = 2
    speed_pin: int = 9

    def full_fqbn(self, vendor: int | None = None) -> str:
        """`vendor` is that of the USB port in use, if known. Any other than the chip's is a serial adapter."""
        native = self.native_usb and vendor in (None, self.native_usb["vendor"])
        return f"{self.fqbn}:{self.native_usb['option']}" if self.native_usb and native else self.fqbn


@dataclass(frozen=True)
class Board:
    """The contents of a board.toml. docs/adding-a-board.md explains each key. None means no limit."""

    name: str
    title: str
    compiler: CompilerSettings
    bank_bytes: int
    bank_address: int = 0
    flash_bytes: int | None = None
    ram_bytes: int | None = None
    clock_hz: int | None = None
    cycles_per_instruction: float = 1.0
    interrupt_stack_bytes: int = 0
    helper_stack_bytes: int = 0
    table_bytes: int | None = None
    queue_us: int = 100_000
    cycles_per_sample: int = 0
    adc_channels: int = 0
    adc_pins: list[str] = field(default_factory=list)
    missing_pins: int = 0
    adc_bits: int = 10
    adc_samples_per_second: int = 0
    nested_interrupts: int = 1
    macros: dict[str, str | int] = field(default_factory=dict)
    serial_pins: str | None = None
    serial_choices: dict[str, dict[str, int]] = field(default_factory=dict)
    like: str | None = None
    arduino: ArduinoSettings | None = None
    emulator: EmulatorSettings | None = None
    flasher: FlasherSettings | None = None

    @property
    def port_folder(self) -> Path:
        """Where its port.c is, and its link.ld if it has one."""
        if self.arduino:
            return DEVICES / "common" / "stand_in"
        own = DEVICES / self.name
        return board(self.like).port_folder if self.like and not (own / "port.c").exists() else own

    @property
    def pins(self) -> list[str]:
        """The analog pins, in the order of a model's channels."""
        return self.adc_pins or [f"A{pin}" for pin in range(self.adc_channels)]

    def with_serial_pins(self, pins: str | None) -> "Board":
        if pins is None:
            return self
        if (chosen := pins.upper().replace(" ", "")) not in self.serial_choices:
            choices = " or ".join(self.serial_choices)
            raise EdgeRbfError(
                f"The {self.name} has no serial port on {pins}.",
                f"Give TX and RX as {choices}."
                if choices
                else "Its pins are fixed, so leave out --serial-pins.",
            )
        return replace(self, serial_pins=chosen)


def board_names() -> list[str]:
    return sorted(path.parent.name for path in DEVICES.glob("*/board.toml"))


@cache
def board(name: str) -> Board:
    sections = {
        "compiler": CompilerSettings,
        "emulator": EmulatorSettings,
        "flasher": FlasherSettings,
        "arduino": ArduinoSettings,
    }
    try:
        return Board(name, **{k: sections[k](**v) if k in sections else v for k, v in _keys(name).items()})
    except (tomllib.TOMLDecodeError, TypeError, RecursionError) as error:
        raise EdgeRbfError(
            f"{DEVICES / name / 'board.toml'}: {error}.", "See docs/adding-a-board.md for its keys."
        ) from error


def _keys(name: str) -> dict[str, Any]:
    """Its own, over those of the board that it is `like`."""
    if name not in board_names():
        raise EdgeRbfError(
            f"There is no board named {name!r}.", f"Choose one of: {', '.join(board_names())}."
        )
    own = tomllib.loads((DEVICES / name / "board.toml").read_text(encoding="utf-8"))
    base = _keys(own["like"]) if "like" in own else {}
    return base | {k: base.get(k, {}) | v if isinstance(v, dict) else v for k, v in own.items()}
