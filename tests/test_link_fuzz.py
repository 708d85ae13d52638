"""Short seeded fuzzing of both ends. EDGE_RBF_FUZZ_SECONDS makes each run long and unseeded."""

import subprocess
import time
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edge_rbf.errors import EdgeRbfError
from edge_rbf.link import protocol, transport
from edge_rbf.link.protocol import Command, Decoder, encode
from edge_rbf.runner.verify import verify
from tests import models
from tests.fake_board import HARNESSES, SANITIZERS, SMALL, FakeBoard, compile_with_firmware
from tests.fuzzing import SECONDS
from tests.link_cases import copies_fixture, gesture, hand  # noqa: F401
from tests.needs import needs_tools

#: Two-byte samples with a shared shape and small packets; four-byte samples with own shapes and large ones.
BUILDS = {"emg": (hand, SMALL), "rings": (lambda: models.model("rings"), ())}


@needs_tools("clang")
@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("target", ["protocol", "store"])
def test_libfuzzer_finds_nothing(target, build, tmp_path):
    model, flags = BUILDS[build]
    flags = (*flags, *SANITIZERS, "-fsanitize=fuzzer", HARNESSES / f"fuzz_{target}.c")
    program = compile_with_firmware(model(), tmp_path, *flags, compiler="clang")
    extent = [f"-max_total_time={SECONDS / len(BUILDS):.0f}"] if SECONDS else ["-runs=600", "-seed=1"]
    limits = ["-max_len=300", "-len_control=0", "-timeout=20"]
    result = subprocess.run([program, *extent, *limits], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-6000:]
    print(*(line for line in result.stderr.splitlines() if "DONE" in line))


@given(st.lists(st.tuples(st.binary(max_size=20), st.binary(min_size=2, max_size=600))), st.integers(1, 700))
def test_packets_are_found_among_noise_however_the_bytes_come(pairs, step):
    stream = b"".join(noise + encode(body) for noise, body in pairs)
    decoder = Decoder()
    found = [body for at in range(0, len(stream), step) for body in decoder.feed(stream[at : at + step])]
    assert list(filter(None, found)) == [body for _, body in pairs]


@given(st.lists(st.integers(-(2**31), 2**31 - 1) | st.sampled_from([127, 128, -128, -129, 32767, 32768])))
def test_samples_survive_packing(values):
    width, data = protocol.pack_samples(np.array(values, dtype=np.int64))
    assert [
        int.from_bytes(data[at : at + width], "little", signed=True) for at in range(0, len(data), width)
    ] == values


@needs_tools("cc")
def test_the_boards_framing_equals_the_cobs_library_at_every_length():
    board = FakeBoard(hand(), flags=())
    session = board.connect(hand()).connection
    file = hand().to_bytes()
    for count in range(1, 507):
        request = bytes([protocol.Region.MODEL_FILE, 0, 1, 0, 0]) + count.to_bytes(2, "little")
        assert session.transport.request(Command.READ, request) == file[256 : 256 + count]
    for size in range(1015):
        assert session.transport.request(Command.HELLO, b"\1\2\3\4" + b"\7" * size)[:4] == b"\1\2\3\4"
    assert session.transport.resends == 0


class LyingBoard(FakeBoard):
    """Some of its packets are altered and then given a true CRC."""

    def __init__(self, lies):
        super().__init__(hand(), flags=(), sensor=True)
        self._lies, self._count, self._decoder = lies, 0, Decoder()

    @property
    def in_waiting(self):
        told, self._unread = self._unread, b""
        super().in_waiting  # noqa: B018
        for body in filter(None, self._decoder.feed(self._unread)):
            self._count += 1
            at, new, cut = self._lies.get(self._count, (0, b"", False))
            at %= len(body)
            told += encode(body[:at] + new + (b"" if cut else body[at + len(new) :]))
        self._unread = told
        return len(told)


FIST = gesture("fist", seconds=0.4)
CALLS = [
    lambda board, device: device.predict(FIST),
    lambda board, device: device.teach(gesture("pinch", seconds=0.4)),
    lambda board, device: device.forget("fist"),
    lambda board, device: device.push(hand().forget("open")),
    lambda board, device: device.undo(),
    lambda board, device: device.factory_reset(),
    lambda board, device: device.pull().to_bytes(),
    lambda board, device: device.feed(FIST[0].frames),
    lambda board, device: (device.watch(), board.sense(FIST[0].frames), device.listen()),
    lambda board, device: device.levels(),
    lambda board, device: device.restart(),
    lambda board, device: device.gap(),
    lambda board, device: (device.begin(), device.learn_as("new")),
    lambda board, device: (device.begin(recalibrate=True), device.learn_as("fist")),
    lambda board, device: device.commit(),
    lambda board, device: device.abort(),
    lambda board, device: verify(device, FIST),
    lambda board, device: board.reset(),
]
LIES = st.dictionaries(
    st.integers(1, 60), st.tuples(st.integers(0, 60), st.binary(max_size=5), st.booleans()), max_size=12
)


@needs_tools("cc")
def test_a_board_that_lies_gets_a_message_and_never_a_crash():
    @settings(derandomize=not SECONDS, max_examples=80, suppress_health_check=list(HealthCheck))
    @given(LIES, st.booleans(), st.lists(st.sampled_from(CALLS), max_size=8))
    def attempt(lies, given_model, calls):
        board = LyingBoard(lies)
        try:
            device = board.connect(hand() if given_model else None)
        except EdgeRbfError:
            return
        for call in [] if isinstance(device, bytes) else calls:
            with suppress(EdgeRbfError):
                call(board, device)

    hurry = {"PATIENCE": 0.02, "STORAGE_PATIENCE": 0.02, "_QUICK_PATIENCE": 0.02, "_RETRY_SECONDS": 0.002}
    stop = time.monotonic() + SECONDS
    with patch.multiple(transport, **hurry):
        attempt()
        while time.monotonic() < stop:
            attempt()
