"""Every board's port keeps the contract of devices/port.h, in its emulator."""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import serial

from firmware_export import toolchain
from firmware_export.boards import board, board_names
from firmware_export.build import compile_firmware
from firmware_export.emulate import Emulator, EmulatorError
from firmware_export.errors import EdgeRbfError
from tests.board_tools import AVRS, EVERY_BOARD, needs_avr, with_tools
from tests.needs import needs_tools

SOURCES = {
    "model.h": "#define ERBF_CHANNELS 3\n#define ERBF_PERIOD_US 5000\n#define ERBF_SAMPLE_BYTES 4\n",
    "main.c": (Path(__file__).parent / "boards_c" / "port_check.c").read_text(),
}
FRAME = np.dtype([("kind", "u1"), ("values", "<i4", 3)])
RAMP = np.arange(1023).reshape(-1, 3)
COUNTING_SENSOR = """#include "sensor.h"
void sensor_read(int32_t *frame, uint8_t channels, uint32_t index) {
    for (uint8_t i = 0; i < channels; i++) frame[i] = (int32_t)index * -100000 + i;
}
"""


def image_for(name, sensor_code=None):
    """Any warning is an error here."""
    target = board(name)
    strict = replace(target.compiler, flags=[*target.compiler.flags, "-Wpedantic", "-Werror"])
    return compile_firmware(SOURCES, replace(target, compiler=strict), sensor_code)


@contextmanager
def opened(emulator):
    with serial.serial_for_url(emulator.port, timeout=0.05) as port:
        for _ in range(200):  # Bytes are lost while a board starts.
            port.write(b"a")
            if port.read(1):
                break
        port.timeout = 20
        port.write(b"b")
        assert port.read_until(b"b").endswith(b"b")
        yield port


def ask(port, request, size):
    port.write(request)
    return port.read(size)


def frames(port, count):
    return np.frombuffer(ask(port, b"F" + bytes([count]), count * FRAME.itemsize), FRAME)


def check_serial_storage_and_replay(image):
    with Emulator(image, replay=RAMP) as emulator:
        with opened(emulator) as port:
            text = bytes(range(97, 256)) * (1 if image.board.ram_bytes == 2048 else 6)
            assert ask(port, text, len(text)) == text
            assert ask(port, b"W\0zeroW\1one!O", 3) == b"\1\1\0"
            assert ask(port, b"W\0nullR\0R\1", 9) == b"\1nullone!"
        emulator.reset()
        emulator.power_cycle()
        with opened(emulator) as port:
            assert ask(port, b"R\0R\1", 8) == b"nullone!"
            got = np.frombuffer(ask(port, b"SF\x14", 1 + 20 * FRAME.itemsize)[1:], FRAME)
            assert got["values"].tolist() == RAMP[:20].tolist()


@pytest.mark.parametrize("name", EVERY_BOARD)
def test_serial_storage_and_replay(name):
    check_serial_storage_and_replay(image_for(name))


@pytest.mark.parametrize("name", [with_tools(name) for name in ("native", "stm32f4", "microbit", "rv32")])
def test_zig_builds_a_working_port(name, monkeypatch):
    pytest.importorskip("ziglang")
    monkeypatch.setenv("EDGE_RBF_COMPILER", "zig")
    image = image_for(name)
    assert image.compiler == "zig"
    assert name == "native" or 300 < image.stack_bytes < 800
    check_serial_storage_and_replay(image)


@pytest.mark.parametrize("name", EVERY_BOARD)
def test_own_sensor_and_a_storage_file(name, tmp_path):
    image = image_for(name, COUNTING_SENSOR)
    with Emulator(image, tmp_path / "banks") as emulator, opened(emulator) as port:
        assert ask(port, b"W\1keptS", 2) == b"\1\1"
        assert frames(port, 3)["values"].tolist() == [[-100000 * t + i for i in range(3)] for t in range(3)]
    with Emulator(image, tmp_path / "banks") as emulator, opened(emulator) as port:
        assert ask(port, b"R\1", 4) == b"kept"


@pytest.mark.parametrize("name", AVRS)
def test_an_overflow_is_marked_on_the_frame_after_the_gap(name):
    with Emulator(image_for(name), replay=RAMP) as emulator, opened(emulator) as port:
        assert ask(port, b"S", 1) == b"\1"
        while emulator.usage().conversions < 3 * 40:
            time.sleep(0.02)
        got = frames(port, 30)
    jumps = np.diff(got["values"][:, 0], prepend=-3) != 3
    assert jumps.sum() == 1
    assert got["kind"].tolist() == (1 + jumps).tolist()
    assert jumps.argmax() * 5000 >= board(name).queue_us


@pytest.mark.parametrize("name", [with_tools("microbit"), with_tools("stm32f4")])
def test_an_erase_that_halts_the_core_is_a_gap(name):
    with Emulator(image_for(name, COUNTING_SENSOR)) as emulator, opened(emulator) as port:
        # Sent as one, so that the queue has no time to overflow by itself.
        answer = ask(port, b"W\0onceSW\0moreF\x03", 3 + 3 * FRAME.itemsize)
    assert answer[:3] == b"\1\1\1" and 2 in np.frombuffer(answer[3:], FRAME)["kind"]


@needs_avr
def test_a_frame_that_falls_due_while_the_sensor_is_busy_is_a_gap():
    slow_once = COUNTING_SENSOR.replace("{\n", "{\nif (index == 2) __builtin_avr_delay_cycles(120000);\n")
    with Emulator(image_for("uno", slow_once)) as emulator, opened(emulator) as port:
        got = np.frombuffer(ask(port, b"SF\x04", 1 + 4 * FRAME.itemsize)[1:], FRAME)
    assert got["kind"].tolist() == [1, 1, 2, 1]


@pytest.mark.parametrize("name", AVRS)
def test_the_stack_bound_covers_what_is_used_and_little_more(name):
    image = image_for(name)
    with Emulator(image) as emulator, opened(emulator) as port:
        assert ask(port, b"SD", 2) == b"\1\1"
        assert 300 < emulator.usage().stack_bytes <= image.stack_bytes < 420


@needs_avr
def test_an_uno_resets_when_its_port_is_opened_and_its_eeprom_is_slow():
    with Emulator(image_for("uno")) as emulator:
        with opened(emulator) as port:
            costs = []
            for _ in range(2):
                before = emulator.usage().busy_cycles
                assert ask(port, b"W\0same", 1) == b"\1"
                costs.append((emulator.usage().busy_cycles - before) / 16_000)
            assert costs[0] > 3 * 3.4 and costs[1] < 3.4 + 1  # Bytes that are there are not written again.
            assert (
                ask(port, b"xW", 1) == b"x"
            )  # It now takes the next five bytes in silence, unless it is reset.
        with serial.Serial(emulator.port, timeout=20) as port:
            time.sleep(0.3)
            assert ask(port, b"x", 1) == b"x"


@pytest.mark.parametrize(("name", "tool"), [("stm32f4", "arm-none-eabi-objcopy"), ("mega", "avr-objcopy")])
@needs_tools("arm-none-eabi-objcopy", "avr-objcopy")
def test_the_hex_file_holds_what_objcopy_finds(name, tool, tmp_path):
    image = image_for(name)
    subprocess.run([tool, "-O", "binary", image.path, tmp_path / "theirs"], check=True)
    subprocess.run([tool, "-I", "ihex", "-O", "binary", image.hex_path, tmp_path / "ours"], check=True)
    assert (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_racing_builds_share_one_whole_result(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_RBF_CACHE", str(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(image_for, ["native"] * 4))
    assert [folder / "firmware.exe" for folder in (tmp_path / "builds").iterdir()] == [images[0].path]
    built = images[0].path.stat().st_mtime_ns
    assert image_for("native").path.stat().st_mtime_ns == built
    assert image_for("native", COUNTING_SENSOR).path != images[0].path


@needs_avr
def test_recursion_and_bad_c_are_refused():
    endless = COUNTING_SENSOR.replace("{\n", "{\nif (index) sensor_read(frame, channels, index - 1);\n")
    with pytest.raises(EdgeRbfError, match="sensor_read calls itself"):
        image_for("uno", endless)
    with pytest.raises(toolchain.CompileError, match=r"sensor\.c:1"):
        image_for("uno", "not C")


def test_a_foreign_storage_file_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with (
        pytest.raises(EmulatorError, match="not the storage"),
        Emulator(image_for("native"), tmp_path / "notes"),
    ):
        pass
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize("name", EVERY_BOARD)
def test_a_recording_that_no_adc_could_give_is_replayed_exactly_and_in_a_loop(name):
    recording = RAMP[:2] * -70000
    with Emulator(image_for(name), replay=recording) as emulator, opened(emulator) as port:
        assert ask(port, b"S", 1) == b"\1"
        assert frames(port, 4)["values"].tolist() == recording.tolist() * 2


@pytest.mark.parametrize("name", board_names())
def test_a_missing_compiler_gets_its_install_line(name, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(toolchain.NoCompiler, match=f"apt install {board(name).compiler.package}") as caught:
        image_for(name)
    assert ("pip install ziglang" in str(caught.value)) == (name not in ("uno", "nano", "mega"))
