"""The boards: one folder each under devices/, described by its board.toml."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path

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
    #: "native", "qemu" or "simavr".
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
    #: `{hex}` and `{port}` are filled in.
    command: list[str]
    install: str
    #: The name of the USB drive that takes a copied hex file, if the board shows one.
    drive: str | None = None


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
    adc_samples_per_second: int = 0
    emulator: EmulatorSettings | None = None
    flasher: FlasherSettings | None = None

    @property
    def folder(self) -> Path:
        return DEVICES / self.name


def board_names() -> list[str]:
    return sorted(path.parent.name for path in DEVICES.glob("*/board.toml"))


@cache
def board(name: str) -> Board:
    if name not in board_names():
        raise EdgeRbfError(
            f"There is no board named {name!r}.", f"Choose one of: {', '.join(board_names())}."
        )
    path = DEVICES / name / "board.toml"
    sections = {"compiler": CompilerSettings, "emulator": EmulatorSettings, "flasher": FlasherSettings}
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8"))
        return Board(name, **{k: sections[k](**v) if k in sections else v for k, v in keys.items()})
    except (tomllib.TOMLDecodeError, TypeError) as error:
        raise EdgeRbfError(f"{path}: {error}.", "See docs/adding-a-board.md for its keys.") from error
