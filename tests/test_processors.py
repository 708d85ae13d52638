"""The conformance suite's checks of the header, as code for the processors of boards that have no emulator."""

import ctypes
import struct
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from edge_rbf.export import integer
from edge_rbf.export.c_tables import tables
from edge_rbf.runner.host import HostRunner
from firmware_export.header import render_header
from tests import models
from tests.c_runtime import STRICT, CModel
from tests.needs import needs_tools
from tests.test_conformance import assert_same, hard_inputs, short_lesson

pytestmark = needs_tools("gcc", "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc")

#: name: (the compiler, with the flags of that board's core, and unicorn's model)
PROCESSORS = {
    "Cortex-M0+": ("arm-none-eabi-gcc -Os -mcpu=cortex-m0plus", arm.UC_CPU_ARM_CORTEX_M0),
    "Cortex-M7": ("arm-none-eabi-gcc -O2 -mcpu=cortex-m7 -mfloat-abi=hard", arm.UC_CPU_ARM_CORTEX_M7),
    "Cortex-M33": ("arm-none-eabi-gcc -Os -mcpu=cortex-m33 -mfloat-abi=softfp", arm.UC_CPU_ARM_CORTEX_M33),
    "RV32IMC": (
        "riscv64-unknown-elf-gcc -Os -march=rv32imc -mabi=ilp32 -mno-relax",
        riscv.UC_CPU_RISCV32_SIFIVE_E31,
    ),
}
STRING_H = """#include <stddef.h>
void *memcpy(void *to, const void *from, size_t size) {
    while (size--) ((volatile char *)to)[size] = ((const char *)from)[size];
    return to;
}
void *memset(void *to, int value, size_t size) {
    while (size--) ((volatile char *)to)[size] = (char)value;
    return to;
}
long call_with(long (*function)(long, long, long, long, long, long, long, long), const long *a) {
    return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]);
}
"""
_END, _STACK, _BUFFERS, _MEMORY = 0x1000, 0x200000, 0x200000, 0x2000000


class Processor:
    """Stands in for a ctypes library. Buffers are copied in before a call, and out after it."""

    def __init__(self, path, cpu_model):
        with path.open("rb") as file:
            elf = ELFFile(file)
            self.thumb = elf["e_machine"] == "EM_ARM"
            self.symbols = {s.name: s["st_value"] for s in elf.get_section_by_name(".symtab").iter_symbols()}
            segments = [(s["p_vaddr"], s.data()) for s in elf.iter_segments("PT_LOAD")]
        if self.thumb:
            self.core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
            self.registers = arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR
        else:
            self.core = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
            self.registers = (
                riscv.UC_RISCV_REG_A0,
                riscv.UC_RISCV_REG_A1,
                riscv.UC_RISCV_REG_SP,
                riscv.UC_RISCV_REG_RA,
            )
        self.core.ctl_set_cpu_model(cpu_model)
        self.core.mem_map(_END, _MEMORY)
        for address, content in segments:
            self.core.mem_write(address, content)

    def __getattr__(self, function):
        return lambda *arguments: self._call(self.symbols[function], arguments)

    def _call(self, function, arguments):
        words, buffers, free = [], [], _BUFFERS + 32
        for argument in arguments:
            if isinstance(argument, int):
                words.append(argument)
                continue
            buffer = bytearray(argument + b"\0") if isinstance(argument, bytes) else argument
            view = memoryview(buffer if isinstance(buffer, bytearray | ctypes.Array) else buffer._arr).cast(
                "B"
            )
            self.core.mem_write(free, bytes(view))
            words.append(free)
            buffers.append((free, view))
            free += len(view) // 8 * 8 + 8
        self.core.mem_write(_BUFFERS, struct.pack("<8i", *words, *[0] * (8 - len(words))))
        for register, value in zip(
            self.registers, (function, _BUFFERS, _STACK, _END | self.thumb), strict=True
        ):
            self.core.reg_write(register, value)
        self.core.emu_start(self.symbols["call_with"], _END)
        for address, view in buffers:
            if not view.readonly:
                view[:] = self.core.mem_read(address, len(view))
        return ctypes.c_int32(self.core.reg_read(self.registers[0])).value


class ProcessorModel(CModel):
    def __init__(self, model, folder, compiler, cpu_model):
        self.model = model
        (folder / "model.h").write_text(render_header(tables(model)))
        (folder / "string.h").write_text(STRING_H)
        source = Path(__file__).with_name("c_runtime.c")
        flags = [*STRICT, "-ffreestanding", "-nostdlib", f"-I{folder}", "-Wl,-Ttext=0x10000,-e,call_with"]
        subprocess.run([*compiler.split(), *flags, source, "-lgcc", "-o", folder / "code.elf"], check=True)
        self.c = Processor(folder / "code.elf", cpu_model)
        self.c.init()


@cache
def learned_on_the_host(name):
    return CModel(models.model(name)).teach(short_lesson(name)).memory_bytes()


@pytest.mark.parametrize(("name", "processor"), models.dealt(PROCESSORS))
def test_it_equals_the_host_and_learns_the_same(processor, name, tmp_path):
    model = models.model(name)
    chip = ProcessorModel(model, tmp_path, *PROCESSORS[processor])
    for frames in hard_inputs(model, models.recordings(name)):
        samples = model.front.samples(frames)
        for block in {1, model.front.hop}:
            np.testing.assert_array_equal(chip.run(frames, block=block)[1], integer.features(model, samples))
        assert_same(chip.raw(frames), HostRunner(model, "int").feed(frames).raw)
        if not model.front.sampling.raw:
            np.testing.assert_array_equal(chip.samples(frames), samples)
    if model.learns:
        chip.c.init()
        assert (
            chip.teach(short_lesson(name)).memory_bytes() == learned_on_the_host(name) != model.memory_bytes()
        )


def test_the_smallest_processor_is_really_emulated_as_that(tmp_path):
    with pytest.raises(unicorn.UcError):
        ProcessorModel(models.model("emg"), tmp_path, PROCESSORS["Cortex-M7"][0], PROCESSORS["Cortex-M0+"][1])
