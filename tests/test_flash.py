"""`edge-rbf flash`: with real avrdude and real bootloaders, and for the other tools, their command lines."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import serial

import edge_rbf
from edge_rbf.export.c_tables import tables
from edge_rbf.runner import flashing
from edge_rbf.runner.connect import probe
from firmware_export.boards import board
from firmware_export.build import build
from firmware_export.emulate import Emulator
from firmware_export.machines import has_bootloader
from tests import models
from tests.board_tools import needs_avr, uno_model, uno_recordings
from tests.folders import command as run
from tests.needs import needs_tools

needs_bootloaders = pytest.mark.skipif(not has_bootloader(board("uno")), reason="needs arduino-core-avr")
needs_arm = needs_tools("qemu-system-arm")


@pytest.fixture
def model_file(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGE_RBF_BACKUPS", str(tmp_path / "backups"))
    monkeypatch.setattr(flashing, "_RETURN_SECONDS", 0)
    uno_model().save(tmp_path / "hand.erbf")
    return tmp_path / "hand.erbf"


@pytest.fixture
def tool(tmp_path, monkeypatch):
    """Puts a stand-in for a flashing tool on the PATH, and returns a function that reads back its calls."""

    def install(name, status=0, says="no probe found"):
        log, program = tmp_path / "calls", tmp_path / "bin" / name
        program.parent.mkdir()
        program.write_text(
            f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[1:]), file=open({str(log)!r}, 'a'))\n"
            f"print({says!r})\nsys.exit({status})\n"
        )
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
        return lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return install


def running(model, name="native", **options):
    """For a stand-in tool, `native` plays the board on the port."""
    return Emulator(build(tables(model), name), **options)


def teach(port, label="pinch"):
    with edge_rbf.connect(port) as device:
        device.teach(uno_recordings(1, (label,))[:1])
        return device.pull()


def backups(model_file):
    return [edge_rbf.load(path).to_bytes() for path in model_file.parent.glob("backups/*")]


@needs_avr
@needs_bootloaders
@needs_tools("avrdude")
@pytest.mark.parametrize("name", ["uno", "mega"])
def test_avrdude_flashes_a_board_that_then_learns_and_remembers(name, model_file):
    older = edge_rbf.train(uno_recordings()[:4], dims=2, features="mav", spare_classes=1)
    with running(older, name, bootloader=True) as emulator:
        learned_before = teach(emulator.port, "open")
        result = run("flash", model_file, "--board", name, "--port", emulator.port)
        assert result.exit_code == 0 and f"{uno_model().fingerprint:08x}" in result.stdout
        assert backups(model_file) == [learned_before.to_bytes()] and "backups" in result.stderr

        known, new = uno_recordings(2)[2], uno_recordings(2, ("pinch",))[0]
        with edge_rbf.connect(emulator.port, uno_model()) as device:
            assert set(device.predict([known]).nearest) == {known.label}
            device.teach(uno_recordings(1, ("pinch",)))
        emulator.power_cycle()
        with edge_rbf.connect(emulator.port, uno_model()) as device:
            assert set(device.predict([new]).nearest) == {"pinch"}


@needs_arm
def test_pyocd_gets_the_hex_file_and_old_lessons_are_copied_and_cleared(model_file, tool):
    calls = tool("pyocd")
    with running(uno_model()) as emulator:
        taught = teach(emulator.port)
        assert run("flash", model_file, "--board", "microbit", "--port", emulator.port).exit_code == 0
        with edge_rbf.connect(emulator.port) as device:
            assert device.labels == uno_model().labels
    assert backups(model_file) == [taught.to_bytes()]
    hex_path = str(build(tables(uno_model()), "microbit").hex_path)
    assert calls() == [["flash", "--no-wait", "--target", "nrf51", hex_path]]


@needs_arm
def test_a_drive_gets_a_copy_and_a_board_that_still_runs_another_model_is_noticed(model_file, tmp_path):
    with running(models.model("table")) as emulator:
        result = run("flash", model_file, "--board", "microbit", "--port", emulator.port, "--drive", tmp_path)
    assert (tmp_path / "firmware.hex").read_text() == build(
        tables(uno_model()), "microbit"
    ).hex_path.read_text()
    assert result.exit_code == 1 and "still runs another model" in result.stderr


def test_arduino_cli_compiles_and_then_uploads(model_file, tool):
    calls = tool("arduino-cli")
    with running(uno_model()) as emulator:
        assert (
            run("flash", model_file, "--board", "esp32:esp32:esp32", "--port", emulator.port).exit_code == 0
        )
    compiling, uploading = calls()
    *_, binaries, sketch = compiling
    assert compiling == ["compile", "--fqbn", "esp32:esp32:esp32", "--output-dir", binaries, sketch]
    assert uploading == ["upload", *compiling[1:3], "--port", emulator.port, "--input-dir", binaries, sketch]


@needs_avr
@needs_arm
@pytest.mark.parametrize(
    ("name", "volts", "said"),
    [
        ("mega", False, "read A0 to A7"),
        ("uno", False, "only 6 analog pins"),
        ("mega", True, "not ADC counts"),
        ("microbit", False, "has no pins"),
    ],
)
def test_flashing_says_what_the_board_will_sense(name, volts, said, model_file, tool):
    tool(board(name).flasher.command[0])
    if volts:
        edge_rbf.train([replace(r, frames=r.frames / 204.6) for r in uno_recordings()], dims=4).save(
            model_file
        )
    assert said in run("flash", model_file, "--board", name, "--port", model_file.parent / "no port").stderr


@needs_arm
def test_a_failed_flash_quotes_the_tool(model_file, tool):
    tool("pyocd", status=1)
    with running(uno_model()) as emulator:
        result = run("flash", model_file, "--board", "stm32f4", "--port", emulator.port)
    assert result.exit_code == 1 and "no probe found" in result.stderr and "Check the cable" in result.stderr


@needs_avr
@needs_arm
@pytest.mark.parametrize(
    ("name", "way_out"),
    [
        ("uno", "apt install avrdude"),
        ("stm32f4", "pip install pyocd"),
        ("rp2040:rp2040:rpipico", "brew install arduino-cli"),
        ("teensy40", "brew install arduino-cli"),
        ("nucleo_f411", "NODE_F411RE"),
        ("native", "edge-rbf emulate"),
    ],
)
def test_what_cannot_be_flashed_is_said_before_the_port_is_touched(name, way_out, model_file, monkeypatch):
    which = shutil.which
    hidden = ("avrdude", "pyocd", "arduino-cli")
    monkeypatch.setattr(shutil, "which", lambda tool, **rest: None if tool in hidden else which(tool, **rest))
    result = run("flash", model_file, "--board", name, "--port", model_file.parent / "no port")
    assert result.exit_code == 1 and way_out in result.stderr


def on_usb(monkeypatch, port, vid=None, serial_number=None):
    monkeypatch.setattr(
        "serial.tools.list_ports.comports",
        lambda: [SimpleNamespace(device=port, vid=vid, serial_number=serial_number)],
    )


@pytest.mark.parametrize(
    ("vendor", "fqbn"),
    [(0x303A, "esp32:esp32:esp32s3:CDCOnBoot=cdc"), (0x10C4, "esp32:esp32:esp32s3")],
    ids=["its own USB", "a serial adapter"],
)
def test_an_esp32_gets_serial_where_the_cable_is_and_is_followed_to_its_new_port(
    vendor, fqbn, model_file, tool, monkeypatch
):
    with running(models.model("table")) as before, running(uno_model()) as after:
        on_usb(monkeypatch, before.port, vendor)
        calls = tool("arduino-cli", says=f"Hard resetting...\nNew upload port: {after.port} (serial)")
        result = run("flash", model_file, "--board", "esp32s3", "--port", before.port)
    assert (
        result.exit_code == 0
        and after.port in result.stdout
        and "A0 to A7, as counts from 0 to 4,095" in result.stderr
    )
    assert [call[:3] for call in calls()] == [["compile", "--fqbn", fqbn], ["upload", "--fqbn", fqbn]]


def test_a_missing_core_gets_its_install_line_and_a_sensor_needs_no_pins(model_file, tool, tmp_path):
    tool("arduino-cli", status=1)
    (tmp_path / "mine.c").write_text("#include <hardware/spi.h>")
    result = run(
        "flash", model_file, "--board", "pico", "--port", "none", "--sensor-code", tmp_path / "mine.c"
    )
    assert "core install rp2040:rp2040 --additional-urls https://" in result.stderr


def test_build_hands_over_what_the_core_made(model_file, tool, tmp_path):
    making = "(out := __import__('pathlib').Path(sys.argv[5])).mkdir(exist_ok=True) or "
    tool("arduino-cli", status=making + "not (out / 'serial_link.ino.hex').write_text('made')")
    assert run("build", model_file, "--board", "teensy40", "-o", tmp_path / "f.hex").exit_code == 0
    assert (tmp_path / "f.hex").read_text() == "made"
    assert "makes no .uf2" in run("build", model_file, "--board", "teensy40", "-o", tmp_path / "f.uf2").stderr


@needs_avr
def test_a_nano_with_the_old_bootloader_is_tried_at_its_speed(model_file, tool):
    calls = tool("avrdude", status="'57600' not in sys.argv")
    with running(uno_model()) as emulator:
        assert run("flash", model_file, "--board", "nano", "--port", emulator.port).exit_code == 0
    assert [call[call.index("-b") + 1] for call in calls()] == ["115200", "57600"]


@needs_arm
@pytest.mark.parametrize("known_by", ["drive", "port"])
def test_a_microbit_v2_is_told_why_not(known_by, model_file, tmp_path, monkeypatch):
    on_usb(monkeypatch, "COM3", serial_number="9904360259" if known_by == "port" else None)
    (tmp_path / "DETAILS.TXT").write_text("# DAPLink\nUnique ID: 99063602\n" * (known_by == "drive"))
    result = run("flash", model_file, "--board", "microbit", "--port", "COM3", "--drive", tmp_path)
    assert result.exit_code == 1 and "micro:bit V2" in result.stderr
    assert not (tmp_path / "firmware.hex").exists()


@needs_tools("arm-none-eabi-objcopy")
def test_a_nucleos_drive_gets_the_bytes_of_its_flash(model_file, tmp_path):
    with running(uno_model()) as emulator:
        result = run(
            "flash", model_file, "--board", "nucleo_f446", "--port", emulator.port, "--drive", tmp_path
        )
    assert result.exit_code == 0 and "A5, PC2, PC3, as counts from 0 to 4,095" in result.stderr
    image = build(tables(uno_model()), "nucleo_f446").hex_path
    subprocess.run(
        ["arm-none-eabi-objcopy", "-Iihex", "-Obinary", "--gap-fill=255", image, tmp_path / "theirs"],
        check=True,
    )
    assert (tmp_path / "firmware.bin").read_bytes() == (tmp_path / "theirs").read_bytes()


def test_a_sketch_that_never_reads_its_usb_is_no_obstacle():
    class Deaf:
        name, is_open, in_waiting, writes = "socket://leonardo", True, 0, 0

        def write(self, data):
            self.writes += 1
            raise serial.SerialTimeoutException

        def read(self, size):
            return b"1,2\n"

    port = Deaf()
    assert probe(port).startswith(b"1,2\n")
    assert port.writes == 1
