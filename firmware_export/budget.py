"""How much room a model has, and how much of it a model takes."""

import logging
from dataclasses import dataclass

from firmware_export import measure
from firmware_export.boards import Board, board
from firmware_export.build import DoesNotFit, build, compile_firmware, require_storage
from firmware_export.errors import EdgeRbfError
from firmware_export.pace import require_pace
from firmware_export.sources import firmware_sources
from firmware_export.tables import Tables
from firmware_export.toolchain import CompileError, NoCompiler, find_compiler

_log = logging.getLogger(__name__)
_REFERENCE_BOARD = "stm32f4"


def require_fit(tables: Tables, target: Board, sensor_code: str | None = None) -> None:
    """Refuse a model that the board could not hold, save or keep up with. Another tool will do the building."""
    try:
        require_pace(tables, build(tables, target.name, sensor_code))
    except NoCompiler as error:
        require_storage(tables, target)
        _log.warning("The model's memory and speed were not checked. %s", error)


@dataclass(frozen=True)
class Size:
    #: With the stack.
    ram: int
    flash: int


@dataclass(frozen=True)
class Budget:
    """With a board, `ram` and `flash` limit its whole firmware. Without, the exported header on a Cortex-M4."""

    board: str | None = None
    ram: int | None = None
    flash: int | None = None

    def __post_init__(self) -> None:
        if any(limit is not None and limit < 1 for limit in (self.ram, self.flash)):
            raise EdgeRbfError("--ram and --flash are numbers of bytes, and must be above 0.")

    @property
    def on_chip(self) -> bool:
        return bool(self.board and board(self.board).flash_bytes)

    @property
    def subject(self) -> str:
        what = f"the firmware for the {self.board}" if self.on_chip else "the exported header on a Cortex-M4"
        chip = board(self.board if self.board and self.on_chip else _REFERENCE_BOARD)
        return f"{what} (by {find_compiler(chip).name})"

    @property
    def limit(self) -> Size:
        chip = board(self.board or "native")
        ram, flash = ((self.ram, chip.ram_bytes), (self.flash, chip.flash_bytes))
        return Size(*(min(filter(None, limits), default=2**31) for limits in (ram, flash)))

    def measure(self, numbers: Tables) -> Size | None:
        """By compiling it. None if it is too large even for that."""
        try:
            if self.board and self.on_chip:
                image = compile_firmware(firmware_sources(numbers), board(self.board))
                return Size(image.ram_bytes + image.stack_bytes, image.flash_bytes)
            chip = board(_REFERENCE_BOARD)
            size = measure.header_size(numbers, chip)
            return Size(size.ram_bytes + measure.steps_image(numbers, chip).stack_bytes, size.flash_bytes)
        except CompileError as error:
            if not error.too_large:
                raise
            return None

    def objection(self, numbers: Tables) -> str | None:
        """What else keeps the board from running a model, such as its storage or its speed."""
        if not (self.board and self.on_chip):
            return None
        try:
            require_pace(numbers, build(numbers, self.board))
        except DoesNotFit as error:
            return error.cause
        return None
