"""Stored state: power cuts, foreign and blank storage, wear, and the bytes that docs/protocol.md fixes."""

import struct
import subprocess
import zlib

import pytest

from edge_rbf.errors import LinkError
from tests.fake_board import HARNESSES, SANITIZERS, SMALL, FakeBoard, compile_with_firmware
from tests.link_cases import copies_fixture, gesture, hand  # noqa: F401
from tests.needs import needs_tools

pytestmark = needs_tools("cc")


def record(model, memory, lesson, form=b"ERB\x01"):
    owner = (model.fingerprint + zlib.crc32(model.memory_bytes())) % 2**32
    head = form + struct.pack("<II", owner, lesson)
    return head + struct.pack("<I", zlib.crc32(head + memory)) + memory


def memory_after_booting_with(*records):
    board = FakeBoard(hand())
    for bank, content in enumerate(records):
        board.bank(bank)[: len(content)] = list(content)
    board.reset()
    return board.connect(hand()).model.memory_bytes()


@pytest.mark.parametrize("size", [4, 8, 16, 256])
def test_a_power_cut_at_any_byte_leaves_the_old_state_or_the_new(size, tmp_path):
    """The fake flash also refuses any write that is not of whole units, each for the first time."""
    flags = ["-O2", f"-DERBF_PROGRAM_BYTES={size}"]
    program = compile_with_firmware(hand(), tmp_path, *flags, HARNESSES / "power_cut.c")
    for medium in ("flash", "eeprom"):
        for blank in ("0", "255"):
            cuts = int(subprocess.run([program, medium, blank], check=True, capture_output=True).stdout)
            assert cuts >= 6 * (16 + len(hand().memory_bytes()))


@pytest.mark.parametrize("size", [4, 256])
def test_a_caller_can_tell_empty_from_damaged_from_failed(size, tmp_path):
    flags = [f"-DERBF_PROGRAM_BYTES={size}", *SANITIZERS]
    program = compile_with_firmware(hand(), tmp_path, *flags, HARNESSES / "store_status.c")
    factory, taught = hand().memory_bytes(), hand().teach(gesture("pinch"))
    memory = taught.memory_bytes()
    first, second, blank = record(hand(), memory, 1), record(hand(), memory, 2), b"\xff" * (16 + len(memory))

    def flipped(at):
        return first[:at] + bytes([first[at] ^ 4]) + first[at + 1 :]

    for banks, condition, said, loaded in [
        (blank + blank, "sound", "empty empty", factory),
        (bytes(len(blank)) * 2, "sound", "empty empty", factory),
        (first + blank, "sound", "ok ok", memory),
        (first + second, "sound", "ok ok", memory),
        (blank + second, "sound", "ok empty", memory),
        *((flipped(at) + blank, "sound", "damaged damaged", factory) for at in [*range(17), len(first) - 1]),
        (flipped(99) + second, "sound", "recovered damaged", memory),
        (record(hand(), blank[16:], 1) + blank, "sound", "damaged ok", factory),
        (record(taught, memory, 1) + blank, "sound", "foreign foreign", factory),
        (record(hand(), memory, 1, form=b"ERB\x02") + blank, "sound", "foreign foreign", factory),
        (first + blank, "unreadable", "failed failed", factory),
        (first + blank, "worn", "ok failed", memory),
    ]:
        done = subprocess.run(
            [program, condition], input=banks, cwd=tmp_path, capture_output=True, check=True
        )
        assert (done.stdout.decode(), (tmp_path / "memory").read_bytes()) == (said, loaded)


@pytest.mark.parametrize("size", [0, 2, 24])
def test_an_impossible_program_size_does_not_compile(size, tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        compile_with_firmware(hand(), tmp_path, f"-DERBF_PROGRAM_BYTES={size}", HARNESSES / "power_cut.c")


@pytest.mark.parametrize("flags", [SMALL, ("-DERBF_PROGRAM_BYTES=256",)], ids=["words", "pages"])
def test_a_save_writes_the_documented_record(flags):
    board = FakeBoard(hand(), flags)
    device = board.connect(hand())
    for lesson, name in enumerate(["pinch", "flex"], 1):
        device.teach(gesture(name))
        assert bytes(board.bank(lesson - 1)).startswith(record(hand(), device.model.memory_bytes(), lesson))


@pytest.mark.parametrize(
    ("lessons", "newest"), [((1, 2), 1), ((3, 2), 0), ((2**32 - 1, 0), 1), ((0, 2**32 - 1), 0)]
)
def test_the_newest_record_is_loaded(lessons, newest):
    memories = [hand().teach(gesture(name)).memory_bytes() for name in ("pinch", "flex")]
    records = [record(hand(), memory, lesson) for memory, lesson in zip(memories, lessons, strict=True)]
    assert memory_after_booting_with(*records) == memories[newest]


def test_foreign_newer_damaged_and_invalid_records_are_not_loaded():
    taught = hand().teach(gesture("pinch"))
    good = record(hand(), taught.memory_bytes(), 1)
    assert memory_after_booting_with(good) == taught.memory_bytes()
    for bad in (
        record(taught, taught.memory_bytes(), 1),
        record(hand(), taught.memory_bytes(), 1, form=b"ERB\x02"),
        good[:100] + bytes([good[100] ^ 1]) + good[101:],
        record(hand(), b"\xff" * len(taught.memory_bytes()), 1),
    ):
        assert memory_after_booting_with(bad) == hand().memory_bytes()


def test_ten_thousand_updates_are_one_save():
    board = FakeBoard(hand(), flags=())
    device = board.connect(hand())
    assert device.teach(gesture("fist", seconds=510)).learned >= 10_000
    assert 0 < board.c.fake_bytes_changed() <= 2 * board.c.fake_bank_bytes()


def test_a_lesson_that_learns_nothing_writes_nothing():
    board = FakeBoard(hand())
    device = board.connect(hand())
    device.begin()
    device.commit()
    device.factory_reset()
    assert device.labels == hand().labels
    assert board.c.fake_bytes_changed() == 0


def test_worn_storage_is_reported_and_the_last_save_stands():
    board = FakeBoard(hand())
    device = board.connect(hand())
    device.teach(gesture("pinch"))
    saved = device.model.memory_bytes()
    board.c.fake_wear_out()
    with pytest.raises(LinkError, match="could not write its storage"):
        device.teach(gesture("flex"))
    assert device.pull().memory_bytes() == saved
