"""An upper bound on a firmware's stack, from the compiler's own records.

Frame sizes come from the unwind tables, and the call graph from the relocations that the linker keeps.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from elftools.dwarf.callframe import FDE
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from firmware_export.boards import Board
from firmware_export.errors import EdgeRbfError

# Relocations of direct calls and jumps, from each ABI. Any other mention of a function takes its address.
_CALLS = {"EM_ARM": {10, 30, 51, 102, 103}, "EM_AVR": {2, 3, 18}, "EM_RISCV": {16, 17, 18, 19, 44, 45}}
_AVR_POINTER_CALLS = {0x9409, 0x9419, 0x9509, 0x9519}  # IJMP, EIJMP, ICALL, EICALL
_FRAME_HELPERS = ("__prologue_saves__", "__epilogue_restores__")  # What they push is their caller's frame.
_ENTRIES = ("start", "main")


@dataclass(frozen=True, order=True)
class _Function:
    address: int
    size: int
    name: str

    @property
    def handles_interrupt(self) -> bool:
        return self.name.endswith("_interrupt") or self.name.startswith("__vector_")


def stack_bound(path: Path, board: Board, nested_interrupts: int) -> int:
    """The deepest chain of calls, with the deepest interrupts on top of it.

    A call through a pointer may reach any function whose address is taken, and that makes no such call itself.
    """
    with path.open("rb") as file:
        elf = ELFFile(file)
        functions = _functions(elf)
        frames = _frames(elf)
        calls, pointed_at = _references(elf, functions)
        compiled = [function for function in functions if function.address in frames]
        use_pointers = _may_call_through_pointers(elf, compiled)
    callbacks = [f for f in pointed_at if not f.handles_interrupt and f.name not in _ENTRIES]
    entered = set()

    @cache
    def depth(function: _Function, in_callback: bool) -> int:
        if function.address not in frames:  # The compiler's helpers, written in assembly.
            return 0 if function.name in _FRAME_HELPERS else board.helper_stack_bytes
        if (function, in_callback) in entered:  # Had it been left again, the cache would have answered.
            name = function.name.partition(".")[0]
            raise EdgeRbfError(f"{name} calls itself, so its stack has no bound.", "Make it a loop.")
        entered.add((function, in_callback))
        # With no frame beyond a return address, a jump to its own start is a loop.
        callees = calls[function] - ({function} if frames[function.address] <= 3 else set())
        below = [depth(callee, in_callback) for callee in callees]
        if function in use_pointers and not in_callback:
            below += [depth(callback, True) for callback in callbacks]
        return frames[function.address] + max(below, default=0)

    main = max(depth(f, False) for f in compiled if f.name in _ENTRIES)
    # Handlers never reach the storage callbacks.
    interrupts = sorted(depth(f, True) + board.interrupt_stack_bytes for f in compiled if f.handles_interrupt)
    return main + sum(interrupts[-nested_interrupts:])


def _may_call_through_pointers(elf: ELFFile, functions: list[_Function]) -> set[_Function]:
    """Only on an AVR is RAM short enough to be worth looking."""
    text = elf.get_section_by_name(".text")
    if elf["e_machine"] != "EM_AVR" or text is None:
        return set(functions)
    code = text.data()
    return {
        function
        for function in functions
        for at in range(function.address, function.address + function.size, 2)
        if int.from_bytes(code[at : at + 2], "little") in _AVR_POINTER_CALLS
    }


def _functions(elf: ELFFile) -> list[_Function]:
    symbols = elf.get_section_by_name(".symtab")
    assert isinstance(symbols, SymbolTableSection)
    # Bit 0 of an Arm function's address marks Thumb code. Assembly helpers may have no symbol type.
    return sorted(
        _Function(symbol["st_value"] & ~1, symbol["st_size"], symbol.name)
        for symbol in symbols.iter_symbols()
        if symbol["st_size"] and symbol["st_info"]["type"] in ("STT_FUNC", "STT_NOTYPE")
    )


def _frames(elf: ELFFile) -> dict[int, int]:
    """The most that each function moves the stack pointer, by its address."""
    frames: dict[int, int] = {}
    for entry in elf.get_dwarf_info(relocate_dwarf_sections=False).CFI_entries():
        if isinstance(entry, FDE) and entry["address_range"]:
            offsets = [row["cfa"].offset or 0 for row in entry.get_decoded().table]
            frames[entry["initial_location"] & ~1] = max(offsets, default=0)
    return frames


def _references(
    elf: ELFFile, functions: list[_Function]
) -> tuple[dict[_Function, set[_Function]], set[_Function]]:
    """Whom each function calls, and the functions whose address is taken."""
    starts = [function.address for function in functions]

    def around(address: int) -> _Function | None:
        function = functions[bisect_right(starts, address) - 1]
        return function if function.address <= address < function.address + function.size else None

    calls: dict[_Function, set[_Function]] = defaultdict(set)
    pointed_at = set()
    call_kinds = _CALLS.get(elf["e_machine"])
    for section in elf.iter_sections():
        if not isinstance(section, RelocationSection):
            continue
        if not elf.get_section(section["sh_info"])["sh_flags"] & SH_FLAGS.SHF_ALLOC:
            continue
        symbols = elf.get_section(section["sh_link"])
        assert isinstance(symbols, SymbolTableSection)
        for relocation in section.iter_relocations():
            symbol = symbols.get_symbol(relocation["r_info_sym"])
            address = (symbol["st_value"] & ~1) + relocation.entry.get("r_addend", 0)
            caller, callee = around(relocation["r_offset"]), around(address)
            if callee is None or not relocation["r_info_sym"]:
                continue
            # On a core that is not listed, a mention counts as both.
            is_call = call_kinds is None or relocation["r_info_type"] in call_kinds
            if callee == caller and not (is_call and address == callee.address):
                continue
            if caller and is_call:
                calls[caller].add(callee)
            if address == callee.address and not (call_kinds and is_call):
                pointed_at.add(callee)
    return calls, pointed_at
