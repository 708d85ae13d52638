"""An STM32F4 under Renode, which unlike QEMU has the chip's clock and flash controllers."""

import os
import re
import shutil
from pathlib import Path

from firmware_export.machines import Machine
from firmware_export.process import EmulatorError, Process
from firmware_export.toolchain import SUPPORT

_FLASH, _CHIP_ID, _ADC_STATUS, _CONVERTED = 0x0800_0000, 0xE004_2000, 0x4001_2000, 2


class Renode(Machine):
    """Its serial port is a pty, since Renode's sockets would listen on every network."""

    def launch(self, port: str | None) -> Process:
        program, folder = shutil.which("renode"), self.setup.folder
        if not program or os.name == "nt":
            raise EmulatorError(
                f"Emulating {self.setup.image.board.name} needs Renode, on Linux or macOS.",
                f"Install it (conda install -c conda-forge {self.setup.settings.package}), or use the board stm32f4.",
            )
        environment = {
            "XDG_CONFIG_HOME": str(folder),
            "TMPDIR": str(folder),
        }  # It is killed, and cannot tidy up.
        prefix = Path(program).resolve().parent.parent
        if (prefix / "lib" / "dotnet").is_dir():  # Conda's launcher needs what activating would set.
            environment |= {"CONDA_PREFIX": str(prefix), "DOTNET_ROOT": str(prefix / "lib" / "dotnet")}
        environment["DOTNET_EnableDiagnostics"] = "0"
        return Process([program, "--disable-gui", "--console", "--plain"], folder, environment)

    def find_port(self) -> str:
        setup, board = self.setup, self.setup.image.board
        hertz, port = board.clock_hz or 0, setup.folder / "serial"
        platform = (SUPPORT / "stm32f4.repl").read_text("utf-8").replace("@HZ@", str(hertz))
        (setup.folder / "chip.repl").write_text(platform, "utf-8")
        (setup.folder / "firmware.bin").write_bytes(setup.image.content(".bin"))
        shutil.copyfile(setup.storage, setup.folder / "preload.bin")
        commands = [
            "logLevel 3",
            "mach create",
            "machine LoadPlatformDescription $CWD/chip.repl",
            f'emulation CreateUartPtyTerminal "terminal" "{port}" true',
            f"connector Connect usart{board.serial_choices[board.serial_pins or '']['USART']} terminal",
            f"sysbus LoadBinary $CWD/firmware.bin {_FLASH:#x}",
            f"sysbus LoadBinary $CWD/preload.bin {board.bank_address:#x}",
            f"sysbus WriteDoubleWord {_CHIP_ID:#x} {setup.settings.command[0]}",
            f"sysbus WriteDoubleWord {_ADC_STATUS:#x} {_CONVERTED}",
            f"cpu PerformanceInMips {round(hertz / board.cycles_per_instruction / 1e6)}",
            "cpu VectorTableOffset 0",
        ]
        if setup.replay_channels:
            address = int(str(board.macros["REPLAY_ADDRESS"]), 0)
            commands += [
                f"sysbus WriteDoubleWord {address:#x} {(setup.folder / 'replay.bin').stat().st_size // 4}",
                f"sysbus LoadBinary $CWD/replay.bin {address + 4:#x}",
            ]
        self._ask(*commands, "start")
        return str(port)

    def _ask(self, *commands: str) -> str:
        """The monitor echoes each command as it starts it, so a harmless last one shows that the rest are done."""
        for command in (*commands, "version"):
            self.process.send(command)
        said = "\n".join(iter(self.process.receive, "(machine-0) version"))
        if failure := re.search(r"There was an error.*\n.*|No such command.*", said):
            raise EmulatorError(f"Renode refused a command: {failure[0]}", "It was tested at version 1.16.")
        return said

    def reset(self) -> bool:
        self._ask("pause", "machine Reset", "cpu VectorTableOffset 0", "start")
        return True

    def save(self) -> None:
        board = self.setup.image.board
        said = self._ask("pause", f"sysbus ReadBytes {board.bank_address:#x} {2 * board.bank_bytes}")
        banks = bytes.fromhex("".join(re.findall(r"0x([0-9A-F]{2})\b", said)))
        if len(banks) != 2 * board.bank_bytes:
            raise EmulatorError("Renode did not give the board's storage, so the file was left as it was.")
        with self.setup.storage.open("r+b") as file:
            file.write(banks)
