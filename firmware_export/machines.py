"""The kinds of emulator. A machine runs from power-on to power-off in a folder that outlives it."""

import json
import shutil
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from firmware_export.boards import Board, EmulatorSettings, board
from firmware_export.build import Image
from firmware_export.elf import intel_hex
from firmware_export.process import EmulatorError, Process
from firmware_export.toolchain import SUPPORT, CompileError, Compiler, NoCompiler, cached, find_compiler


@dataclass(frozen=True)
class Setup:
    image: Image
    settings: EmulatorSettings
    folder: Path
    storage: Path
    #: How many channels replay.bin has, or 0 if there is none.
    replay_channels: int
    counting: bool
    bootloader: bool


@dataclass(frozen=True)
class Usage:
    """What the firmware has used since power-on."""

    #: Cycles outside sleep: exact under simavr, and under QEMU instructions times the board's estimate.
    busy_cycles: int
    #: Under simavr only: all cycles, the stack's high-water mark, and the ADC conversions made.
    cycles: int | None = None
    stack_bytes: int | None = None
    conversions: int | None = None


class Machine(ABC):
    process: Process
    port: str

    def __init__(self, setup: Setup):
        self.setup = setup

    @abstractmethod
    def launch(self, port: str | None) -> Process:
        """Start the emulator, on the port of its last run if it can."""

    def find_port(self) -> str:
        return self.process.receive()

    def reset(self) -> bool:
        """False if the machine has no reset that keeps its storage."""
        return False

    def save(self) -> None:  # noqa: B027
        """Bring the storage file up to date."""

    def usage(self) -> Usage:
        raise EmulatorError(f"{self.setup.image.board.name} does not count cycles.")


def _number(port: str | None) -> str:
    return port.rpartition(":")[2] if port else "0"


class Native(Machine):
    def launch(self, port: str | None) -> Process:
        environment = {"EDGE_RBF_LISTEN": _number(port), "EDGE_RBF_STORAGE": str(self.setup.storage)}
        return Process([str(self.setup.image.path)], self.setup.folder, environment)


class Qemu(Machine):
    def launch(self, port: str | None) -> Process:
        setup, program = self.setup, self.setup.settings.command[0]
        if not shutil.which(program):
            raise EmulatorError(
                f"Emulating {setup.image.board.name} needs {program}.",
                f"Install QEMU (Debian, Ubuntu: sudo apt install {setup.settings.package}; macOS: brew install qemu), "
                "or use the board native.",
            )
        command = [*setup.settings.command, "-nodefaults", "-display", "none", "-qmp", "stdio"]
        command += ["-kernel", str(setup.image.path)]
        command += ["-serial", f"tcp:127.0.0.1:{_number(port)},server=on,wait=off,nodelay=on"]
        self._banks = setup.settings.bank_address or setup.image.board.bank_address
        self._preloaded = setup.storage.stat().st_size > 0
        if self._preloaded:
            shutil.copyfile(setup.storage, setup.folder / "preload.bin")
            command += ["-device", f"loader,file=preload.bin,addr={self._banks:#x},force-raw=on"]
        if setup.replay_channels:
            command += ["-semihosting-config", "enable=on,target=native"]
        if setup.counting:
            command += ["-icount", "shift=0"]
        return Process(command, setup.folder)

    def _ask(self, command: str, **arguments: object) -> Any:
        self.process.send(json.dumps({"execute": command, "arguments": arguments}))
        while "return" not in (answer := json.loads(self.process.receive())):
            if "error" in answer:
                raise EmulatorError(f"QEMU refused {command}: {answer['error']['desc']}")
        return answer["return"]

    def find_port(self) -> str:
        self._ask("qmp_capabilities")
        (name,) = (found["filename"] for found in self._ask("query-chardev") if found["label"] == "serial0")
        return f"socket://127.0.0.1:{_number(name.split(',')[0])}"

    def reset(self) -> bool:
        if self._preloaded:  # QEMU would load the old banks again.
            return False
        self._ask("system_reset")
        self._ask("query-status")  # It is answered after the reset.
        return True

    def save(self) -> None:
        self._ask("stop")
        size = 2 * self.setup.image.board.bank_bytes
        self._ask("memsave", val=self._banks, size=size, filename="saved.bin")
        with self.setup.storage.open("r+b") as file:
            file.write((self.setup.folder / "saved.bin").read_bytes())

    def usage(self) -> Usage:
        if not self.setup.counting:
            return super().usage()
        return Usage(
            round(self._ask("query-replay")["icount"] * self.setup.image.board.cycles_per_instruction)
        )


class Simavr(Machine):
    def launch(self, port: str | None) -> Process:
        setup, image = self.setup, self.setup.image
        numbers = (image.board.clock_hz, image.ram_bytes, setup.replay_channels)
        command = [str(_harness()), *setup.settings.command, *map(str, numbers)]
        command += [str(setup.storage), str(image.hex_path)]
        command += [str(_bootloader(image.board, setup.settings))] if setup.bootloader else []
        return Process(command, setup.folder)

    def _ask(self, command: str) -> str:
        self.process.send(command)
        return self.process.receive()

    def reset(self) -> bool:
        self._ask("reset")
        return True

    def usage(self) -> Usage:
        return Usage(*map(int, self._ask("usage").split()))


def _program(compiler: Compiler, source: Path) -> Path:
    def make(folder: Path) -> None:
        compiler.link([str(source)], folder / source.stem, [])

    return cached([compiler.identity, repr(source.read_bytes())], make) / source.stem


def _harness() -> Path:
    try:
        compiler = replace(find_compiler(board("native")), flags=["-O2"], target_flags=["-lsimavr"])
        return _program(compiler, SUPPORT / "simavr_board.c")
    except (CompileError, NoCompiler) as error:
        raise EmulatorError(
            "Emulating an AVR needs Linux, a C compiler and simavr's library (Debian, Ubuntu: sudo apt install gcc "
            "libsimavr-dev libelf-dev).",
            f"Or use the board native.{error}",
        ) from error


def has_bootloader(target: Board) -> bool:
    return bool(target.emulator and target.emulator.bootloader and Path(target.emulator.bootloader).exists())


def _bootloader(target: Board, settings: EmulatorSettings) -> Path:
    if not has_bootloader(target):
        raise EmulatorError("The bootloader is missing.", "Install it: sudo apt install arduino-core-avr")
    source = Path(str(settings.bootloader))
    if source.suffix == ".hex":
        return source
    program = _program(
        replace(find_compiler(target), flags=settings.bootloader_flags, target_flags=[]), source
    )
    text = intel_hex(program)
    return cached([text], lambda folder: (folder / "boot.hex").write_text(text)) / "boot.hex"
