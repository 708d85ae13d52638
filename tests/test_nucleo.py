"""The STM32 port: under Renode, and register by register against the reference manuals' limits."""

import struct

import numpy as np
import pytest
import serial
import unicorn
from unicorn import arm_const

import edge_rbf
from edge_rbf.export import integer
from edge_rbf.export.c_tables import tables
from firmware_export.boards import board
from firmware_export.build import build, compile_firmware
from firmware_export.emulate import Emulator
from firmware_export.errors import EdgeRbfError
from tests.board_tools import uno_model, uno_recordings
from tests.folders import command as run
from tests.needs import needs_tools

pytestmark = needs_tools("arm-none-eabi-gcc")
needs_renode = needs_tools("renode")

RCC, FLASH, GPIO, ADC, PWR = 0x40023800, 0x40023C00, 0x40020000, 0x40012000, 0x40007000
USARTS = {
    0x40011000: (RCC + 0x44, 4),
    0x40004400: (RCC + 0x40, 17),
    0x40004800: (RCC + 0x40, 18),
}  # and their clocks
#: DEV_ID, and the most MHz of the core, APB1 and APB2
CHIPS = {
    "nucleo_f401": (0x433, 84, 42, 84),
    "nucleo_f411": (0x431, 100, 50, 100),
    "nucleo_f446": (0x421, 168, 45, 90),
    "stm32f4": (0x413, 168, 42, 84),
}
SOURCES = {
    "model.h": "#define ERBF_CHANNELS 13\n#define ERBF_PERIOD_US 1000\n#define ERBF_SAMPLE_BYTES 4\n",
    "main.c": """#include "port.h"
        int main(void) {
            int32_t frame[13];
            port_init();
            if (port_sensor_start(13, 1000)) {
                (*(void (*const *)(void))0x0800003C)(); /* SysTick's vector */
                for (int i = 0, got = port_sensor_read(frame); got && i < 13; i++) port_write((uint8_t)frame[i]);
            }
            port_write('\\n');
        }""",
}


class Registers(dict):
    """Runs the firmware from reset until it has sent a line. Each input of the ADC reads as 100 plus its number."""

    def __init__(self, target, chip_id):
        super().__init__({0xE0042000: 0x10000000 | chip_id, FLASH + 0x14: 0x0FFFAAED, RCC + 4: 0x24003010})
        self.sent, self.usart = b"", None
        core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        image = compile_firmware(SOURCES, target).content(".bin")
        core.mem_map(0x08000000, 0x80000)
        core.mem_map(0x20000000, 96 * 1024)
        core.mem_write(0x08000000, image)
        for base in (0x40000000, 0xE0000000):
            core.mmio_map(base, 0x80000, self._read, base, self._write, base)
        stack, start = struct.unpack_from("<II", image)
        core.reg_write(arm_const.UC_ARM_REG_SP, stack)
        core.emu_start(start, 0, count=200_000)

    def __missing__(self, address):
        return 0

    def _read(self, core, offset, size, base):
        address = base + offset
        adc_on = self[RCC + 0x44] >> 8 & self[ADC + 8] & 1
        ready = {RCC: self[RCC] << 1 & 1 << 25, RCC + 8: (self[RCC + 8] & 3) << 2, ADC: 2 * adc_on}
        return self[address] | (dict.fromkeys(USARTS, 0x80) | ready).get(address, 0)

    def _write(self, core, offset, size, value, base):
        address = base + offset
        self[address] = value
        if address == RCC + 8 and value & 3:
            self.wait_states_at_switch = self[FLASH] & 15
        if address == ADC + 8 and value >> 30:
            self[ADC + 0x4C] = 100 + self[ADC + 0x34]
        if address - 4 in USARTS:
            self.usart, self.sent = address - 4, self.sent + bytes([value])
            if value == ord("\n"):
                core.emu_stop()

    def clocks(self):
        """MHz of the core, APB1 and APB2."""
        pll, config = self[RCC + 4], self[RCC + 8]
        vco = 16 / (pll & 63) * (pll >> 6 & 511)
        assert 1 <= 16 / (pll & 63) <= 2 and 192 <= vco <= 432 and vco / (pll >> 24 & 15) <= 48
        core = vco / (2 + 2 * (pll >> 16 & 3)) if config & 3 == 2 else 16
        return core, *(core / 2 ** max((config >> at & 7) - 3, 0) for at in (10, 13))

    def pin(self, name):
        """Its mode and its alternate function. A port has neither until its clock runs."""
        port, number = ord(name[1]) - ord("A"), int(name[2:])
        assert self[RCC + 0x30] >> port & 1
        base = GPIO + 0x400 * port
        return self[base] >> 2 * number & 3, self[base + 0x20 + number // 8 * 4] >> number % 8 * 4 & 15

    def baud(self):
        enable, bit = USARTS[self.usart]
        assert self[enable] >> bit & 1
        return self.clocks()[2 if self.usart == 0x40011000 else 1] * 1e6 / self[self.usart + 8]


@pytest.mark.parametrize("name", CHIPS)
def test_the_clocks_are_within_the_chips_limits(name):
    chip_id, *limits = CHIPS[name]
    chip = Registers(board(name), chip_id)
    core = chip.clocks()[0]
    assert core * 1e6 == board(name).clock_hz
    assert all(mhz <= most for mhz, most in zip(chip.clocks(), limits, strict=True))
    assert 30 * (chip.wait_states_at_switch + 1) >= core
    assert chip[PWR] >> 14 == (3 if name == "nucleo_f411" else 0)
    assert chip.baud() == pytest.approx(115_200, rel=0.005)


@pytest.mark.parametrize("name", list(CHIPS)[:3])
def test_a_nucleo_talks_through_its_st_link_and_samples_its_pins_on_a_timer(name):
    chip = Registers(board(name), CHIPS[name][0])
    assert (chip.usart, chip.pin("PA2"), chip.pin("PA3")) == (0x40004400, (2, 7), (2, 7))
    pins = ["PA0", "PA1", "PA4", "PB0", "PC1", "PC0", *board(name).pins[6:]]  # A0 to A5, by UM1724
    assert list(chip.sent[:-1]) == [100 + {"A": 0, "B": 8, "C": 10}[pin[1]] + int(pin[2:]) for pin in pins]
    assert {chip.pin(pin)[0] for pin in pins} == {3}
    assert chip.clocks()[2] / (2 + 2 * (chip[ADC + 0x304] >> 16 & 3)) <= 36
    assert (chip[0xE000E014] + 1, chip[0xE000E010]) == (chip.clocks()[0] * 1000, 7)


def test_another_chip_keeps_its_slow_clock_and_says_so():
    chip = Registers(board("nucleo_f446"), CHIPS["nucleo_f401"][0])
    assert chip.sent == b"edge-rbf> wrong chip\r\n"
    assert (chip[RCC], chip.clocks()) == (0, (16, 16, 16))
    assert chip.baud() == pytest.approx(115_200, rel=0.005)


@pytest.mark.parametrize(
    ("pins", "usart"),
    [("PA9,PA10", 0), ("pb6, pb7", 0), ("PA2,PA3", 1), ("PD5,PD6", 1), ("PB10,PB11", 2), ("PD8,PD9", 2)],
)
def test_the_serial_pins_can_be_chosen(pins, usart):
    chip = Registers(board("stm32f4").with_serial_pins(pins), 0x413)
    assert chip.usart == list(USARTS)[usart]
    assert [chip.pin(pin.strip().upper()) for pin in pins.split(",")] == [(2, 7)] * 2
    assert chip.baud() == pytest.approx(115_200, rel=0.005)
    assert chip[0xE000E104] == 1 << (37 + usart - 32)


def test_pins_with_no_serial_port_are_refused(tmp_path):
    with pytest.raises(EdgeRbfError, match="PA9,PA10 or PB6,PB7"):
        board("stm32f4").with_serial_pins("PA0,PA1")
    uno_model().save(tmp_path / "m.erbf")
    assert (
        "pins are fixed" in run("build", tmp_path / "m.erbf", "--board", "uno", "--serial-pins", "1,2").stderr
    )


@needs_renode
def test_under_renode_a_lesson_outlasts_a_reset_and_a_power_cut(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_RBF_BACKUPS", str(tmp_path))
    model, samples = uno_model(), uno_recordings(1)[3].frames.astype(int)
    with Emulator(build(tables(model), "nucleo_f411"), tmp_path / "banks", samples) as emulator:
        with edge_rbf.connect(emulator.port, model) as device:
            device.watch()
            while not len((answers := device.listen()).frame):
                pass
            windows = (answers.frame - model.front.window) // model.front.hop
            features = integer.features(model, np.tile(samples, (200, 1)))
            assert answers.raw.novelty.tolist() == integer.decide(model, features[windows]).novelty.tolist()
        with edge_rbf.connect(emulator.port, model) as device:
            memories = []
            for label in ("pinch", "fist", "pinch"):  # The third must erase what the first wrote.
                device.teach(uno_recordings(1, (label,))[:1])
                memories.append(device.pull().memory_bytes())
        emulator.reset()
        with serial.Serial(emulator.port, timeout=20) as port:
            assert port.read_until(b"edge-rbf> ").endswith(b"edge-rbf> ")
        emulator.power_cycle()
        with edge_rbf.connect(emulator.port, model) as device:
            assert device.pull().memory_bytes() == memories[2]
            device.undo()
            assert device.pull().memory_bytes() == memories[1]
    assert memories[1] in (tmp_path / "banks").read_bytes()


@needs_renode
@pytest.mark.parametrize("name", ["nucleo_f401", "nucleo_f446"])
def test_the_tool_starts_and_stops_renode(name):
    recordings = uno_recordings(2)[:1]
    with edge_rbf.connect(f"emulated:{name}", uno_model()) as device:
        found = device.predict(recordings).novelty
    np.testing.assert_array_equal(found, edge_rbf.predict(uno_model(), recordings, "int").novelty)
