"""Ports that are missing, busy, silent, slow to wake or unplugged, on real pseudo-terminals."""

import errno
import os
import select
import socket
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
import serial
from serial import rfc2217

from edge_rbf.errors import LinkError
from edge_rbf.link import transport
from edge_rbf.link.connection import Connection
from edge_rbf.link.ports import UnpluggedError, open_port
from edge_rbf.link.protocol import Decoder, Status, encode
from edge_rbf.runner.connect import back_up, connect, probe
from tests.fake_board import FakeBoard
from tests.link_cases import copies_fixture, gesture, hand, nose  # noqa: F401
from tests.needs import needs_tools

pytestmark = [needs_tools("cc"), pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pty")]


@contextmanager
def far_end(respond):
    """A port whose other end answers `respond(bytes)` every few milliseconds, and is unplugged by None."""
    master, slave = os.openpty()
    name = os.ttyname(slave)
    serial.Serial(name).close()  # Turns echo off.
    done = threading.Event()

    def serve():
        with suppress(OSError):
            while not done.is_set():
                ready = select.select([master], [], [], 0.005)[0]
                if (answer := respond(os.read(master, 4096) if ready else b"")) is None:
                    break
                os.write(master, answer)
        os.close(master)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield name
    finally:
        done.set()
        thread.join()
        os.close(slave)


def wired_to(board):
    def respond(data):
        board.write(data)
        return board.read(board.in_waiting)

    return respond


def test_a_board_that_is_deaf_for_two_seconds_keeps_what_it_was_taught():
    board = FakeBoard(hand())
    board.connect().teach(gesture("pinch"))
    board.reset()
    wakes, banner = time.monotonic() + 2, [b"rst:0x1 (POWERON_RESET)\r\n\xff\x00\xfeSensor v1.2\r\n"]

    def respond(data):
        if time.monotonic() < wakes:
            return b""
        return banner.pop() if banner else wired_to(board)(data)

    with far_end(respond) as name, connect(name) as device:
        assert device.labels[-1] == "pinch"


def test_a_missing_port_and_a_file_that_is_no_port(tmp_path):
    with pytest.raises(LinkError, match="There is no serial port"):
        connect(str(tmp_path / "ttyACM0"))
    (tmp_path / "notes").write_text("mine")
    for where in (str(tmp_path / "notes"), "nonsense://x", ""):
        with pytest.raises(LinkError, match=r"as a serial port|no serial port"):
            connect(where)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_port_is_opened_only_once():
    with (
        far_end(lambda data: b"") as name,
        open_port(name),
        pytest.raises(LinkError, match="in use by another"),
    ):
        open_port(name)


@pytest.mark.parametrize(
    ("error", "message"),
    [
        ((errno.EACCES, "could not open port"), "not allowed"),
        # As pyserial words them on Windows.
        ((f"could not open port 'COM3': {PermissionError(13, 'Access is denied.')!r}",), "in use by another"),
        ((f"could not open port 'COM3': {FileNotFoundError(2, 'Not found.')!r}",), "no serial port"),
    ],
)
def test_refusals_of_the_system(monkeypatch, error, message):
    def refuse(*args, **kwargs):
        raise serial.SerialException(*error)

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(LinkError, match=message):
        open_port("COM3")


@pytest.mark.parametrize(
    ("respond", "message"),
    [
        (lambda data: b"", "is silent"),
        (lambda data: b"1,2,3\n", "sends data"),
        (lambda data: data, "sends data"),
    ],
)
def test_a_port_with_no_firmware_of_ours(monkeypatch, respond, message):
    monkeypatch.setattr(transport, "PATIENCE", 0.5)
    monkeypatch.setattr(transport, "_HELLO_TIMES", (0.0,))
    with far_end(respond) as name, pytest.raises(LinkError, match=message):
        connect(name)


def test_a_probe_hands_back_the_text_that_it_heard(monkeypatch):
    monkeypatch.setattr(transport, "_QUICK_PATIENCE", 1000)  # It must stop because of what it hears.
    counter = iter(range(10**9))
    with far_end(lambda data: b"%d\n" % next(counter)) as name, open_port(name) as port:
        lines = probe(port).split(b"\n")[1:-1]
    assert len(lines) > 3 and list(map(int, lines)) == list(range(int(lines[0]), int(lines[-1]) + 1))


def test_another_version_of_the_protocol(caplog, monkeypatch):
    monkeypatch.setattr(transport, "_HELLO_TIMES", (0.0,))
    decoder = Decoder()

    def respond(data):
        return b"".join(encode(bytes([Status.OK]) + body[1:6] + b"\x03") for body in decoder.feed(data))

    with far_end(respond) as name:
        with pytest.raises(LinkError, match="speaks version 3"):
            connect(name)
        assert back_up(name) is None and "not copied" in caplog.text


@pytest.mark.parametrize("fault", ["a damaged file", "another file", "deaf"])
def test_a_board_that_cannot_be_read_can_still_be_flashed(fault, caplog, monkeypatch):
    monkeypatch.setattr(transport, "_HELLO_TIMES", (0.0,))
    respond = wired_to(FakeBoard(hand()))
    if fault == "deaf":
        monkeypatch.setattr(transport, "_QUICK_PATIENCE", 1.0)
        respond = lambda data: b"edge-rbf> fist\r\n"  # noqa: E731
    else:
        content = b"junk" if fault == "a damaged file" else nose().to_bytes()
        monkeypatch.setattr(Connection, "read", lambda *_: content)
    with far_end(respond) as name:
        assert back_up(name) is None and "not copied" in caplog.text


def test_a_board_behind_an_rfc2217_server():
    respond = wired_to(FakeBoard(hand()))

    def serve():
        with server.accept()[0] as client, serial.serial_for_url("loop://") as settings:
            manager = rfc2217.PortManager(settings, SimpleNamespace(write=client.sendall))
            while data := client.recv(4096):
                client.sendall(b"".join(manager.escape(respond(b"".join(manager.filter(data))))))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        with connect(f"rfc2217://127.0.0.1:{server.getsockname()[1]}", hand()) as device:
            assert device.labels == hand().labels


def test_a_boards_name_is_not_a_port():
    with pytest.raises(LinkError, match="or emulated:uno"):
        connect("uno", hand())


@pytest.mark.parametrize(
    ("ending", "error", "message"),
    [(None, UnpluggedError, "went away"), (b"", LinkError, "stopped answering")],
)
def test_a_line_that_dies_in_a_lesson(monkeypatch, ending, error, message):
    board = FakeBoard(hand())
    requests = []
    board.before_request = requests.append

    def respond(data):
        return wired_to(board)(data) if len(requests) < 40 else ending

    with far_end(respond) as name, connect(name, hand()) as device:
        monkeypatch.setattr(transport, "PATIENCE", 1.0)
        with pytest.raises(error, match=message):
            device.teach(gesture("pinch"))
    assert board.connect().model.memory_bytes() == hand().memory_bytes()


def test_only_a_board_that_has_learned_is_backed_up(copies, monkeypatch):
    monkeypatch.setattr(transport, "_HELLO_TIMES", (0.0,))
    board = FakeBoard(hand())
    with far_end(wired_to(board)) as name:
        assert back_up(name) is None
        with connect(name) as device:
            device.teach(gesture("pinch"))
        assert [back_up(name)] == list(copies.iterdir())
        with pytest.raises(LinkError, match="has been closed"):
            device.pull()
