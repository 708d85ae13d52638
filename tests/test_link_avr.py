"""What only a cycle-exact AVR shows: slow EEPROM, short queues and a real bootloader."""

import time

import edge_rbf
from edge_rbf.export.c_tables import tables
from edge_rbf.runner.connect import back_up, connect
from firmware_export.build import build
from firmware_export.emulate import Emulator
from tests.board_tools import needs_avr, uno_model, uno_recordings
from tests.link_cases import copies_fixture  # noqa: F401

pytestmark = needs_avr


def test_an_uno_drops_no_frame_while_it_learns_and_saves():
    model = uno_model()
    signal = uno_recordings()[2].frames.astype(int)
    with Emulator(build(tables(model), "uno"), replay=signal) as uno, connect(uno.port, model) as device:

        def hear(count):
            while count > 0:
                count -= len(device.listen().frame)

        device.watch()
        hear(1)
        device.begin()
        device.learn_as("new")
        hear(12)  # The first may be from before the lesson.
        assert device.commit().learned >= 10
        hear(20)
    assert (device.gaps, device.lost) == (0, 0)


def test_a_push_during_slow_writes_is_whole_and_a_mega_is_backed_up_through_its_bootloader():
    model = uno_model()
    taught = model.forget("fist")
    with Emulator(build(tables(model), "mega"), bootloader=True) as mega:
        with connect(mega.port, model) as device:
            device.push(taught)
        time.sleep(0.1)  # Lets the emulator see the port close, so that opening it resets the board.
        assert edge_rbf.load(back_up(mega.port)).memory_bytes() == taught.memory_bytes()
