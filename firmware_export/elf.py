"""What a linked firmware file takes and holds."""

from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile


def sizes(path: Path) -> tuple[int, int]:
    """Bytes of flash and of static RAM. A Windows or macOS program counts as flash alone."""
    with path.open("rb") as file:
        if file.read(4) != b"\x7fELF":
            return path.stat().st_size, 0
        placed = [s for s in ELFFile(file).iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC]
    flash = sum(s["sh_size"] for s in placed if s["sh_type"] != "SHT_NOBITS")
    ram = sum(s["sh_size"] for s in placed if s["sh_flags"] & SH_FLAGS.SHF_WRITE)
    return flash, ram


def intel_hex(path: Path) -> str:
    """The bytes that go into flash, in the form that every flasher takes."""
    lines, page = [], 0
    for start, content in _flash_contents(path):
        offset = 0
        while offset < len(content):
            address = start + offset
            if address >> 16 != page:
                page = address >> 16
                lines.append(_record(4, 0, page.to_bytes(2)))
            count = 16 - address % 16  # Aligned, so that no record crosses into the next 64 KB.
            lines.append(_record(0, address & 0xFFFF, content[offset : offset + count]))
            offset += count
    return "".join(lines) + _record(1, 0, b"")


def binary(path: Path) -> bytes:
    """Flash from its first byte to its last, with what lies between sections as erased."""
    pieces = _flash_contents(path)
    image = b""
    for start, content in pieces:
        image = image.ljust(start - pieces[0][0], b"\xff") + content
    return image


def _flash_contents(path: Path) -> list[tuple[int, bytes]]:
    # By section, since a segment may also span the gaps between them, where storage can lie.
    with path.open("rb") as file:
        elf = ELFFile(file)
        return sorted(
            (segment["p_paddr"] + section["sh_offset"] - segment["p_offset"], section.data())
            for segment in elf.iter_segments("PT_LOAD")
            for section in elf.iter_sections()
            if section["sh_type"] != "SHT_NOBITS" and segment.section_in_segment(section)
        )


def _record(kind: int, address: int, content: bytes) -> str:
    body = bytes([len(content), *address.to_bytes(2), kind]) + content
    return f":{body.hex()}{-sum(body) & 0xFF:02x}\n".upper()
