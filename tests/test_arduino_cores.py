"""The boards that are built by their Arduino cores, against models of those cores in cores_c/."""

import io
import json
import subprocess
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

import edge_rbf
from edge_rbf import simulate
from edge_rbf.export.c_tables import tables
from firmware_export.arduino import arduino_zip
from firmware_export.boards import board, board_names
from tests.board_tools import uno_model
from tests.folders import command as run
from tests.needs import needs_tools
from tests.test_link_store import record

pytestmark = needs_tools("g++", "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc")

MODELS = Path(__file__).parent / "cores_c"
EMPTY_HEADERS = "esp_timer Preferences mbed FspTimer DataFlashBlockDevice hardware/flash pico/time"
#: What each core defines for its board.
MACROS = {
    "esp32": "ESP32 CONFIG_IDF_TARGET_ESP32",
    "esp32s3": "ESP32 CONFIG_IDF_TARGET_ESP32S3",
    "esp32c3": "ESP32 CONFIG_IDF_TARGET_ESP32C3",
    "pico": "ARDUINO_ARCH_RP2040 ARDUINO_RASPBERRY_PI_PICO",
    "nano33ble": "ARDUINO_ARCH_MBED ARDUINO_ARDUINO_NANO33BLE",
    "teensy40": "TEENSYDUINO ARDUINO_TEENSY40 __IMXRT1062__",
    "uno_r4": "ARDUINO_ARCH_RENESAS ARDUINO_UNOR4_MINIMA",
}
CORES = ["esp32", "pico", "nano33ble", "teensy40", "uno_r4"]
SYMBOLS = {"_FS_start": 0x101FF000, "_EEPROM_start": 0x101FF000, "__flash_binary_end": 0x10020000}
SYMBOLS |= {"_flashimagelen": 0x10000}


def recordings(rate=1000):
    return simulate.emg(simulate.GESTURES[:3], channels=3, rate=rate, repetitions=2, seconds=1)


@cache
def small_model():
    """Three channels at 1 kHz, which every board has the pins for. Its state fits a Teensy's EEPROM twice."""
    return edge_rbf.train([replace(r, frames=r.frames * 16) for r in recordings()], sensor="emg", dims=4)


def numbers_for(room, period_us=1000):
    """Tables of a model whose state nearly fills a bank."""
    spare = {2048: 10, 4000: 22, 8192: 44}[room]
    model = edge_rbf.train(
        [replace(r, frames=r.frames * 16) for r in recordings()],
        "emg",
        spare_classes=spare,
        neurons=4 * spare,
    )
    lowered = tables(model)
    assert room / 2 < lowered.constants["memory_bytes"] < room - 16
    return replace(lowered, constants={**lowered.constants, "period_us": period_us})


def compile_for(name, lowered, folder, *arguments):
    zipfile.ZipFile(io.BytesIO(arduino_zip(lowered, "erbf"))).extractall(folder)
    for header in EMPTY_HEADERS.split():
        (folder / header).parent.mkdir(exist_ok=True)
        (folder / f"{header}.h").touch()
    flags = ["-std=gnu++11", "-O1", "-Wall", "-Wextra", "-Werror", "-fno-pie", "-no-pie", "-DARDUINO"]
    flags += [f"-D{macro}" for macro in MACROS[name].split()] + [
        f"-I{path}" for path in (MODELS, ".", "erbf/src")
    ]
    flags += [f"-Wl,--defsym={symbol}={address:#x}" for symbol, address in SYMBOLS.items()]
    return subprocess.run(["g++", *flags, *arguments], cwd=folder, capture_output=True, text=True)


def check_library(name, lowered, folder, stride=1, eeprom=b""):
    done = compile_for(name, lowered, folder, f"-DSTRIDE={stride}", MODELS / "library_check.cpp")
    assert done.returncode == 0, done.stderr
    done = subprocess.run([folder / "a.out"], input=eeprom, capture_output=True)
    assert done.returncode == 0, done.stderr
    return map(int, done.stdout.split())


def test_these_are_all_the_boards_with_a_core():
    assert set(MACROS) == {name for name in board_names() if board(name).arduino}


@pytest.mark.parametrize("name", CORES)
def test_a_lesson_survives_a_cut_at_every_step_and_frames_are_on_time_or_after_a_gap(name, tmp_path):
    cuts, erases = check_library(name, tables(small_model()), tmp_path)
    assert cuts > (60 if name == "esp32" else 2 * len(small_model().memory_bytes()))
    assert 1 <= erases <= 2


@pytest.mark.parametrize("name", CORES)
def test_the_largest_state_takes_two_erases_and_a_slow_sensor_has_no_gap(name, tmp_path):
    lowered = numbers_for(board(name).bank_bytes, period_us=1_000_000)
    _, erases = check_library(name, lowered, tmp_path, stride=97)
    assert erases == 2


@pytest.mark.parametrize("name", ["esp32", "pico", "teensy40", "uno_r4"])
def test_lessons_that_format_1_kept_in_the_eeprom_are_taken_up_with_their_undo(name, tmp_path):
    model = small_model()
    lessons = [model.forget(label).memory_bytes() for label in model.labels[:2]]
    eeprom = b"".join(record(model, memory, lesson) for lesson, memory in enumerate(lessons, 1))
    cuts, _ = check_library(name, tables(model), tmp_path, eeprom=eeprom)
    assert cuts > 20


@pytest.mark.parametrize("name", MACROS)
def test_every_sketch_compiles(name, tmp_path):
    sketches = [
        f"erbf/examples/{sketch}/{sketch}.ino"
        for sketch in ("classify", "control", "learn_with_button", "stream_sensor")
    ]
    sketches += [f"erbf/examples/serial_link/{file}" for file in ("serial_link.ino", "port.cpp")]
    done = compile_for(
        name, tables(small_model()), tmp_path, "-fsyntax-only", "-includeArduino.h", "-xc++", *sketches
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("name", "lowered", "sketch", "message"),
    [
        ("pico", lambda: tables(uno_model()), "classify", "more channels than this board has"),
        ("pico", lambda: tables(uno_model()), "stream_sensor", "an analog pin for each channel"),
        ("uno_r4", lambda: numbers_for(4000), "learn_with_button", "cannot save so large a model"),
    ],
)
def test_a_sketch_that_could_not_work_does_not_compile(name, lowered, sketch, message, tmp_path):
    source = f"erbf/examples/{sketch}/{sketch}.ino"
    assert (
        message
        in compile_for(
            name, lowered(), tmp_path, "-fsyntax-only", "-includeArduino.h", "-xc++", source
        ).stderr
    )


def test_a_sketch_with_its_own_sensor_needs_no_pins(tmp_path):
    (tmp_path / "mine.cpp").write_text(
        "#include <erbf.h>\n#include <erbf_sampling.h>\nerbf_t state;\nfloat mine(uint8_t) { return 1; }\n"
        "bool loop() { return erbf_start_timer(mine) && erbf_sense(&state, mine); }\n"
    )
    assert compile_for("pico", tables(uno_model()), tmp_path, "-fsyntax-only", "mine.cpp").returncode == 0


@pytest.mark.parametrize("name", MACROS)
def test_every_command_takes_the_name(name, tmp_path):
    model, fqbn = tmp_path / "m.erbf", board(name).arduino.fqbn
    small_model().save(model)
    assert edge_rbf.train(recordings(), sensor="emg", board=name).learns
    facts = json.loads(run("inspect", model, "--board", name, "--json").stdout)
    assert facts["fqbn"].startswith(fqbn) and "without the Arduino core" in facts["measured_on"]
    assert len(small_model().memory_bytes()) < facts["header_ram_bytes"] < facts["ram_bytes"]
    built = run("build", model, "--board", name, "--json")
    assert 0 < json.loads(built.stdout)["pace"]["learning"] < 1
    assert (
        Path(json.loads(built.stdout)["path"]) / "serial_link.ino"
    ).exists() and "arduino-cli" in built.stderr
    assert (
        run("export", model, "--format", "arduino", "--board", name, "-o", tmp_path / "hand.zip").exit_code
        == 0
    )
    archive = zipfile.ZipFile(tmp_path / "hand.zip")
    assert fqbn in archive.read("hand/examples/classify/sketch.yaml").decode()
    assert json.loads(archive.read("hand/library.json"))["headers"] == "hand.h"
    streaming = archive.read("hand/examples/stream_sensor/stream_sensor.ino").decode()
    assert "CHANNELS = 3;" in streaming and "RATE_HZ = 1000;" in streaming and "BAUD = 500000;" in streaming


@pytest.mark.parametrize(
    ("name", "model", "message"),
    [
        ("pico", uno_model, "has 8 channels, and the pico has 3 analog pins"),
        ("esp32c3", uno_model, "the esp32c3 has 5 analog pins"),
        ("uno_r4", lambda: edge_rbf.train(recordings(), "emg", neurons=90), "the uno_r4 has 2,048"),
        ("esp32", lambda: edge_rbf.train(recordings(4000), "emg"), "ADC gives 10,000"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_flashed(name, model, message, tmp_path):
    model().save(tmp_path / "m.erbf")
    export = ["export", "--format", "arduino", "-o", tmp_path / "hand.zip"]
    for command in (["build"], ["flash", "--port", tmp_path / "no port"], export):
        result = run(*command, tmp_path / "m.erbf", "--board", name)
        assert result.exit_code == 1 and message in " ".join(result.stderr.split())
    assert not (tmp_path / "hand.zip").exists()


@pytest.mark.parametrize("name", MACROS)
def test_the_examples_own_pins_are_no_inputs_and_no_flash(name):
    core, first = board(name).arduino, {"esp32s3": 1, "esp32c3": 0, "pico": 26}.get(name, 14)  # A0's number
    taken = {int(pin) if pin.isdigit() else first + int(pin[1:]) for pin in board(name).pins}
    taken |= set(range(6, 12)) if name == "esp32" else set()
    assert not {core.button_pin, core.speed_pin} & taken


def test_a_button_on_an_input_does_not_compile(tmp_path):
    source = "erbf/examples/learn_with_button/learn_with_button.ino"
    flags = ["-fsyntax-only", "-DERBF_PINS=1,2,3", "-includeArduino.h", "-xc++", source]
    assert "one of the model's inputs" in compile_for(
        "pico", tables(small_model()), tmp_path, *flags
    ).stderr.replace("\\", "")


def test_an_e_nose_is_exported_for_a_board_with_too_few_pins_since_it_may_use_i2c(tmp_path):
    model = edge_rbf.train(simulate.enose(), sensor="enose")
    assert len(model.channels) > board("pico").adc_channels
    edge_rbf.export_model(model, tmp_path / "nose.zip", "arduino", board="pico")
    assert "nose/examples/i2c_nose/sketch.yaml" in zipfile.ZipFile(tmp_path / "nose.zip").namelist()
