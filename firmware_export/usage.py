"""What a firmware takes, against what its board has."""

from dataclasses import asdict

from firmware_export.build import Image
from firmware_export.pace import Pace


def budget(image: Image, pace: Pace | None) -> dict[str, object]:
    sizes = ("flash_bytes", "ram_bytes", "stack_bytes", "storage_bytes")
    return {
        "board": image.board.name,
        "compiler": image.compiler,
        **stand_in(image),
        **{size: getattr(image, size) for size in sizes},
        "limits": {size: getattr(image.board, size) for size in ("flash_bytes", "ram_bytes", "bank_bytes")},
        "pace": asdict(pace) if pace else None,
    }


def stand_in(image: Image) -> dict[str, str]:
    """What must be said of figures for an Arduino core."""
    core = image.board.arduino
    return (
        {"fqbn": core.full_fqbn(), "measured_on": f"{core.stand_in}, without the Arduino core"}
        if core
        else {}
    )


def describe(image: Image, pace: Pace | None) -> str:
    board = image.board
    lines = [
        f"Board    {board.name}: {board.title}, {'measured' if board.arduino else 'built'} with {image.compiler}",
        f"Flash    {_share(image.flash_bytes, board.flash_bytes)}",
        f"RAM      {_share(image.ram_bytes + image.stack_bytes, board.ram_bytes)}",
    ]
    if image.stack_bytes:
        lines += [f"Stack    at most {image.stack_bytes:,} of those bytes"]
    lines += [f"Storage  {_share(image.storage_bytes, board.bank_bytes)} in each of two banks"]
    if board.arduino:
        lines += ["Core     {fqbn}. The figures are for {measured_on}.".format(**stand_in(image))]
    if pace:
        learning = f", {pace.learning:.0%} while learning" if image.storage_bytes else ""
        lines += [f"Time     about {pace.classifying:.0%} of its cycles{learning}"]
    return "\n".join(lines)


def _share(used: int, room: int | None) -> str:
    return f"{used:,} of {room:,} bytes ({used / room:.0%})" if room else f"{used:,} bytes"
