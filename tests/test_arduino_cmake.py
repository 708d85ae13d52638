"""The Arduino library and the CMake folder, built by those tools and run where they can be."""

import io
import os
import shutil
import subprocess
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import serial

import edge_rbf
from edge_rbf import simulate
from edge_rbf.export import integer
from edge_rbf.export.c_tables import tables
from edge_rbf.export.formats import export_model
from edge_rbf.runner.verify import verify
from firmware_export import elf
from firmware_export.arduino import arduino_zip
from firmware_export.boards import board
from firmware_export.build import Image
from firmware_export.emulate import Emulator
from firmware_export.errors import EdgeRbfError
from tests import models
from tests.board_tools import uno_model, uno_recordings
from tests.folders import command as run
from tests.needs import needs_tools

SKETCHES = ["classify", "control", "learn_with_button", "serial_link", "stream_sensor"]
FQBN = {"uno": "arduino:avr:uno", "mega": "arduino:avr:mega:cpu=atmega2560"}
needs_arduino = needs_tools("arduino-builder", "avr-gcc", "simavr")


@pytest.fixture(scope="module")
def compile_sketch(tmp_path_factory):
    core = tmp_path_factory.mktemp("core")

    def compile_one(model, sketch, name, edit=lambda text: text):
        folder = tmp_path_factory.mktemp(sketch)
        zipfile.ZipFile(io.BytesIO(arduino_zip(tables(model), "hand"))).extractall(folder / "libraries")
        source = folder / "libraries" / "hand" / "examples" / sketch / f"{sketch}.ino"
        source.write_text(edit(source.read_text()))
        (folder / "out").mkdir()
        command = ["arduino-builder", "-compile", "-fqbn", FQBN[name], "-warnings", "all"]
        command += ["-hardware", "/usr/share/arduino/hardware", "-hardware", "/usr/share/arduino-builder"]
        command += ["-tools", "/usr/bin", "-libraries", folder / "libraries", "-build-path", folder / "out"]
        command += ["-build-cache", core, "-prefs=compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"]
        result = subprocess.run([*command, source], capture_output=True, text=True)
        assert result.returncode == 0, result.stderr + result.stdout
        assert not [line for line in result.stderr.splitlines() if "warning:" in line and str(folder) in line]
        path = folder / "out" / f"{sketch}.ino.elf"
        return Image(board(name), path, "arduino-builder", *elf.sizes(path), 0, {})

    return compile_one


def lines_from(image, count, replay, seconds=20):
    with Emulator(image, replay=replay) as emulator, serial.Serial(emulator.port, timeout=seconds) as port:
        return [port.readline().decode().strip() for _ in range(count)]


def test_the_zip_is_an_arduino_library_and_needs_no_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    archive = zipfile.ZipFile(io.BytesIO(arduino_zip(tables(uno_model()), "hand")))
    assert {name.split("/")[0] for name in archive.namelist()} == {"hand"}
    sketches = sorted(name for name in archive.namelist() if name.endswith(".ino"))
    assert sketches == [f"hand/examples/{sketch}/{sketch}.ino" for sketch in SKETCHES]
    properties = dict(
        line.split("=", 1) for line in archive.read("hand/library.properties").decode().splitlines()
    )
    assert properties.keys() >= {"name", "version", "author", "maintainer", "sentence", "paragraph", "url"}
    assert f"hand/src/{properties['includes']}" in archive.namelist()
    with pytest.raises(EdgeRbfError, match="Choose another --name"):
        arduino_zip(tables(uno_model()), "Arduino")


def test_the_streaming_sketch_is_there_before_any_model(tmp_path):
    assert run("boards", "--sketch", tmp_path).exit_code == 0
    written = tmp_path / "stream_sensor" / "stream_sensor.ino"
    assert (
        written.read_text()
        == (Path(__file__).parents[1] / "examples" / "stream_sensor" / written.name).read_text()
    )
    written.write_text("edited")
    assert run("boards", "--sketch", tmp_path).exit_code == 1
    assert written.read_text() == "edited"


@needs_arduino
def test_stream_sensor_prints_the_pins(compile_sketch):
    counts = np.arange(0, 960, 6).reshape(-1, 8)
    lines = lines_from(compile_sketch(uno_model(), "stream_sensor", "uno"), len(counts), counts)
    assert lines == [",".join(map(str, frame)) for frame in counts]


@needs_arduino
@pytest.mark.parametrize("sketch", ["classify", "learn_with_button"])
def test_a_sketch_decides_as_the_host_does(compile_sketch, sketch):
    model, counts = uno_model(), np.vstack([r.frames[:100] for r in uno_recordings(1)[2:8:2]]).astype(int)
    raw = integer.decide(model, integer.features(model, counts))
    expected = np.where(raw.unknown, "?", np.array(model.labels)[raw.nearest]).tolist()
    assert len(set(expected)) >= 3
    button_up = lambda text: text.replace("digitalRead(BUTTON_PIN) == LOW", "digitalRead(BUTTON_PIN) > HIGH")  # noqa: E731
    assert lines_from(compile_sketch(model, sketch, "uno", button_up), len(expected), counts) == expected


@needs_arduino
def test_the_control_sketch_acts_as_the_host_does(compile_sketch):
    model, counts = uno_model(), np.vstack([r.frames[:200] for r in uno_recordings(1)[2:8:2]]).astype(int)
    found = edge_rbf.predict(model, edge_rbf.Recording(counts, rate=model.rate), "int")
    expected = [
        f"{name or '-'} {round(255 * speed)}" for name, speed in zip(found.action, found.speed, strict=True)
    ]
    assert len(set(found.action)) >= 3
    assert lines_from(compile_sketch(model, "control", "uno"), len(expected), counts) == expected


@needs_arduino
def test_the_button_teaches_a_new_class_that_outlasts_a_power_cut(compile_sketch):
    # With blank storage, the "finger" taps six times to reach the new class, and then holds for a second.
    finger = (
        "EEPROM.read(0) == 255 && (millis() < 600 ? millis() % 100 >= 50 : millis() > 700 && millis() < 2300)"
    )
    image = compile_sketch(
        uno_model(),
        "learn_with_button",
        "uno",
        lambda text: text.replace("digitalRead(BUTTON_PIN) == LOW", finger),
    )
    with Emulator(image, replay=uno_recordings(1, ("pinch",))[0].frames.astype(int)) as emulator:
        with serial.Serial(emulator.port, timeout=20) as port:
            said = port.read_until(b"Saved")
        assert b"a new class" in said and b"Learning" in said and said.endswith(b"Saved")
        emulator.power_cycle()
        with serial.Serial(emulator.port, timeout=20) as port:
            assert [port.readline() for _ in range(4)][-1] == b"n1\r\n"


@needs_arduino
@pytest.mark.parametrize("name", ["uno", "mega"])
def test_serial_link_speaks_the_protocol_and_saves(compile_sketch, name):
    model = uno_model()
    with Emulator(image := compile_sketch(model, "serial_link", name)) as emulator:
        with edge_rbf.connect(emulator.port, model) as device:
            device.teach(uno_recordings(1, ("pinch",))[:1])
        assert image.ram_bytes + emulator.usage().stack_bytes < board(name).ram_bytes
        emulator.power_cycle()
        with edge_rbf.connect(emulator.port, model) as device:
            assert "pinch" in device.labels
            assert verify(device, uno_recordings(2)[:1]) == 16


@needs_arduino
@pytest.mark.parametrize("sketch", ["classify", "learn_with_button", "serial_link"])
def test_the_sketches_compile_for_a_sniff_in_floating_point_units(compile_sketch, sketch):
    assert compile_sketch(models.model("enose"), sketch, "mega").flash_bytes > 4000


@needs_arduino
def test_an_uno_finds_sniffs_through_a_read_that_blocks_for_many_periods(compile_sketch):
    """EDGE_RBF_READ_MS=11000 makes it a BME688's heater cycle, and then takes nine minutes."""
    read_ms = int(os.environ.get("EDGE_RBF_READ_MS", "60"))

    def counts(recording):
        return replace(recording, frames=np.round(60 * np.log(recording.frames)), rate=60_000 / read_ms)

    model = edge_rbf.train(map(counts, simulate.enose(frames=20)), sensor="enose")
    log = np.vstack([counts(r).frames for r in simulate.enose(["tea", "mint"], sniffs=1, frames=20, seed=1)])
    log = np.vstack([log[:20], log[[20] * 4], log[20:], log[[-1] * 2]])
    expected = [label or "?" for label in edge_rbf.predict(model, edge_rbf.Recording(log), "int").label]
    slow = lambda text: text.replace(  # noqa: E731
        "return hand_read_pin", f"delay(channel ? 0 : {read_ms});\n    return hand_read_pin"
    )
    image = compile_sketch(model, "classify", "uno", slow)
    assert lines_from(image, 2, log.astype(int), 20 + read_ms / 10) == expected


@needs_arduino
def test_the_i2c_sketch_compiles(compile_sketch):
    assert compile_sketch(models.model("enose"), "i2c_nose", "uno").flash_bytes > 4000


@needs_arduino
def test_the_button_saves_nothing_when_nothing_was_learned(compile_sketch):
    held = lambda text: text.replace("digitalRead(BUTTON_PIN) == LOW", "millis() > 99 && millis() < 800")  # noqa: E731
    image = compile_sketch(models.model("enose"), "learn_with_button", "mega", held)
    assert lines_from(image, 1, None)[0].startswith("Nothing was learned")


@needs_arduino
def test_a_sketch_compiles_for_a_sliding_e_nose(compile_sketch):
    assert compile_sketch(models.model("enose-sliding"), "classify", "mega").flash_bytes > 4000


@needs_arduino
def test_serial_link_builds_beside_the_functions_of_mbed(compile_sketch):
    names = ("port_init", "port_read", "port_write")
    mbed = "".join(f'extern "C" int {name}(void *);\nint {name}(void *) {{ return 0; }}\n' for name in names)
    beside = lambda text: text.replace('#include "port.h"', f'#include "sampling.h"\n{mbed}#include "port.h"')  # noqa: E731
    assert compile_sketch(uno_model(), "serial_link", "mega", beside).flash_bytes > 4000


@needs_arduino
def test_an_esp32_reads_only_pins_that_its_modules_have(compile_sketch):
    as_esp32 = "#define CONFIG_IDF_TARGET_ESP32 1\n#define analogRead(pin) (pin)\n"
    image = compile_sketch(uno_model(), "stream_sensor", "uno", lambda text: as_esp32 + text)
    assert lines_from(image, 1, None) == ["36,39,34,35,32,33,25,26"]


@needs_tools("cmake", "make", "arm-none-eabi-gcc")
@pytest.mark.parametrize("inside", [False, True], ids=["alone", "in an application"])
def test_cmake_builds_the_folder_for_a_cortex_m(inside, tmp_path):
    export_model(uno_model(), tmp_path / "hand", "cmake")
    shutil.copy(tmp_path / "hand" / "example.c", tmp_path / "app.c")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(app C)\nadd_subdirectory(hand)\n"
        "add_library(app STATIC app.c)\ntarget_link_libraries(app PRIVATE hand_model)\n"
    )
    settings = {
        "SYSTEM_NAME": "Generic",
        "C_COMPILER": "arm-none-eabi-gcc",
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "C_FLAGS": "-mcpu=cortex-m0plus -mthumb -Os -Wall -Wextra -Werror",
    }
    source, out = tmp_path if inside else tmp_path / "hand", tmp_path / "out"
    configure = [
        "cmake",
        "-S",
        source,
        "-B",
        out,
        *(f"-DCMAKE_{key}={value}" for key, value in settings.items()),
    ]
    for command in (configure, ["cmake", "--build", out]):
        result = subprocess.run(command, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (0, "")
    libraries = {path.name for path in out.rglob("*.a")}
    assert libraries == ({"libapp.a"} if inside else {"libhand_example.a", "libhand_protocol.a"})


@needs_tools("cmake", "make", "cc")
@pytest.mark.parametrize(
    "sdk",
    [
        "add_library(zephyr_interface INTERFACE)\ntarget_compile_options(zephyr_interface INTERFACE -DFLAG_OF_SDK)",
        "function(idf_component_register)\nadd_compile_options(-DFLAG_OF_SDK)\nendfunction()",
    ],
    ids=["Zephyr", "ESP-IDF"],
)
def test_the_protocol_gets_the_flags_of_an_sdk_in_the_way_that_it_gives_them(sdk, tmp_path):
    export_model(uno_model(), tmp_path / "hand", "cmake")
    with (tmp_path / "hand" / "protocol" / "link_protocol.c").open("a") as source:
        source.write("#ifndef FLAG_OF_SDK\n#error\n#endif\n")
    (tmp_path / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.13)\nproject(app C)\n{sdk}\nadd_subdirectory(hand)\n"
    )
    subprocess.run(["cmake", "-S", tmp_path, "-B", tmp_path / "out"], check=True)
    subprocess.run(["cmake", "--build", tmp_path / "out", "--target", "hand_protocol"], check=True)
