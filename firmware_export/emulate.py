"""A firmware image, running behind a serial port."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import serial
from numpy.typing import NDArray

from firmware_export.boards import Board
from firmware_export.build import Image, compile_firmware
from firmware_export.machines import Machine, Native, Qemu, Setup, Simavr, Usage
from firmware_export.process import EmulatorError
from firmware_export.renode import Renode
from firmware_export.toolchain import SUPPORT

__all__ = ["Emulator", "EmulatorError", "Usage", "suits_adc", "wait_for_start"]

_MACHINES: dict[str, type[Machine]] = {"native": Native, "qemu": Qemu, "renode": Renode, "simavr": Simavr}


class Emulator:
    """A context manager that powers an emulated board. `port` is for `serial.serial_for_url`.

    `storage` is a file that keeps the board's banks from one run to the next.
    `replay` is samples `[time, channel]`, played in a loop as its sensor, from the top at each reset.
    An AVR gets them through its ADC if they are ADC counts; otherwise they come through `sensor_read`.
    `counting=True` lets QEMU give `usage`, which simavr always does.
    `bootloader=True` runs an AVR's real bootloader after each reset, so that avrdude can flash it.
    """

    def __init__(
        self,
        image: Image,
        storage: Path | None = None,
        replay: NDArray[np.integer[Any]] | None = None,
        *,
        counting: bool = False,
        bootloader: bool = False,
    ):
        if image.board.emulator is None:
            raise EmulatorError(f"The board {image.board.name} has no emulator.", "Use the board native.")
        self._settings = image.board.emulator
        if replay is not None and not len(replay):
            raise EmulatorError("The recording to replay is empty.")
        if replay is not None and not (self._settings.kind == "simavr" and suits_adc(replay, image.board)):
            image = _with_replay_code(image)
        self.image, self._storage, self._replay = image, storage, replay
        self._options = (counting, bootloader)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="edge-rbf-")))
            storage = self._open_storage(self._storage or folder / "banks.bin")
            if self._replay is not None:
                self._replay.astype("<i4").tofile(folder / "replay.bin")
            channels = 0 if self._replay is None else self._replay.shape[1]
            setup = Setup(self.image, self._settings, folder, storage, channels, *self._options)
            self._machine = _MACHINES[self._settings.kind](setup)
            self._power_on(None)
            stack.callback(self._power_off, save=self._storage is not None)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def reset(self) -> None:
        """Press the reset button. Where that takes a new process, an open port must be opened again."""
        if not self._machine.reset():
            self.power_cycle()

    def power_cycle(self) -> None:
        """Cut the power and restore it. Only storage and flash survive. Open `port` again afterwards."""
        self._power_off(save=True)
        self._power_on(self.port)

    def usage(self) -> Usage:
        return self._machine.usage()

    def wait(self) -> NoReturn:
        """Block until a signal comes. It is an error if the emulator stops first."""
        while True:
            self._machine.process.check()
            time.sleep(0.2)

    def _open_storage(self, path: Path) -> Path:
        """The file holds bank 0 and then bank 1, or nothing yet. Any other file is left alone."""
        board = self.image.board
        try:
            with Path(path).open("ab") as file:
                if file.tell() not in (0, 2 * board.bank_bytes):
                    raise EmulatorError(f"{path} is not the storage of a {board.name}.", "Name a new file.")
                if not file.tell() and self._settings.kind != "qemu":
                    file.write(b"\xff" * (2 * board.bank_bytes))
        except OSError as error:
            raise EmulatorError(f"Cannot keep storage in {path}: {error.strerror}.") from error
        return Path(path).absolute()

    def _power_on(self, port: str | None) -> None:
        self._machine.process = self._machine.launch(port)
        try:
            self.port: str = self._machine.find_port()
        except BaseException:
            self._machine.process.stop()
            raise
        self._powered = True

    def _power_off(self, save: bool) -> None:
        if not self._powered:
            return
        self._powered = False
        try:
            if save:
                self._machine.save()
        finally:
            self._machine.process.stop()


def wait_for_start(port: serial.Serial) -> None:
    """Bytes that come while a board starts are lost."""
    port.timeout = 0.05
    for _ in range(400):
        port.write(b"?")
        if port.read(1):
            return
    raise EmulatorError("The emulated board did not start.")


def suits_adc(samples: NDArray[np.integer[Any]], board: Board) -> bool:
    return bool(
        samples.shape[1] <= board.adc_channels and samples.min() >= 0 and samples.max() < 2**board.adc_bits
    )


def _with_replay_code(image: Image) -> Image:
    image = compile_firmware(image.sources, image.board, (SUPPORT / "replay.c").read_text())
    if (room := image.board.ram_bytes) and (needed := image.ram_bytes + image.stack_bytes) > room:
        raise EmulatorError(
            f"The {image.board.name}'s ADC cannot give this recording, and replaying it another way needs {needed:,} "
            f"bytes of RAM, of {room:,}.",
            "Replay it on a larger board, such as native.",
        )
    return image
