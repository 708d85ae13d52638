"""What a model costs on a board, measured on built firmware."""

import logging
from typing import Any

from firmware_export.build import Image, build
from firmware_export.emulate import EmulatorError
from firmware_export.measure import NO_LEARNING, header_size, header_work
from firmware_export.tables import Tables
from firmware_export.usage import stand_in

log = logging.getLogger(__name__)


def footprint(lowered: Tables, board: str) -> dict[str, Any]:
    """The sizes of the whole firmware and then, on a chip, what the exported header takes by itself."""
    image = build(lowered, board)
    sizes = ("flash_bytes", "ram_bytes", "stack_bytes", "storage_bytes")
    facts: dict[str, Any] = {"board": board, "compiler": image.compiler, **stand_in(image)}
    facts |= {name: getattr(image, name) for name in sizes}
    return facts | _header(lowered, image) if image.board.flash_bytes else facts


def _header(lowered: Tables, image: Image) -> dict[str, int]:
    board, learns = image.board, lowered.constants["can_learn"]
    facts: dict[str, int] = {}
    for name, switches in [("header", []), ("predict_only", [NO_LEARNING])][: 1 + learns]:
        size = header_size(lowered, board, *switches)
        facts |= {f"{name}_flash_bytes": size.flash_bytes, f"{name}_ram_bytes": size.ram_bytes}
    try:
        work = header_work(lowered, board)
    except EmulatorError as error:
        log.warning("The cost of a decision was not measured. %s", error)
        return facts
    counts = {"decision": work.decision, "classifier": work.classifier, "lesson_step": work.lesson}
    facts["header_stack_bytes"] = work.stack_bytes
    return facts | {f"{step}_{work.unit}": count for step, count in counts.items() if count is not None}
