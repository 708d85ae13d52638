"""The real firmware as a library in this process, behind a port whose faults a test controls."""

import ctypes
import functools
import random
import subprocess
import tempfile
import time
from importlib.resources import files
from pathlib import Path

import numpy as np

from edge_rbf.export.c_tables import tables
from edge_rbf.link.protocol import Decoder
from edge_rbf.runner.connect import probe
from firmware_export.sources import firmware_sources

HARNESSES = Path(__file__).parent / "link_c"
#: The packet sizes of an Uno.
SMALL = ("-DLINK_REQUEST_BYTES=60u", "-DLINK_REPLY_BYTES=40u")
SANITIZERS = ("-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


def compile_with_firmware(model, folder, *arguments, compiler="cc"):
    """Compile in `folder`, beside the model's firmware sources, and return the program."""
    for name, text in firmware_sources(tables(model)).items():
        (folder / name).write_text(text, encoding="utf-8")
    includes = [
        f"-I{path}" for path in (folder, HARNESSES, Path(str(files("edge_rbf_devices") / "port.h")).parent)
    ]
    flags = ["-std=c99", "-Og", "-Wall", "-Wextra", "-Wpedantic", "-Werror", *includes]
    subprocess.run([compiler, *flags, *arguments, "-o", "program"], cwd=folder, check=True)
    return folder / "program"


@functools.cache
def _library(model, flags):
    with tempfile.TemporaryDirectory() as folder:
        sources = [HARNESSES / "fake_port.c", "link_protocol.c"]
        library = ctypes.CDLL(
            compile_with_firmware(model, Path(folder), "-shared", "-fPIC", *flags, *sources)
        )
    library.fake_bank.restype = ctypes.POINTER(ctypes.c_uint8)
    return library


class FakeBoard:
    """It stands in for a pyserial port. A new one replaces the last of the same model and flags."""

    name = "the-bench"
    is_open = True

    def __init__(self, model, flags=SMALL, storage=True, sensor=False):
        self.c = _library(model, flags)
        self.c.fake_new(storage, sensor)
        #: The share of bytes that are dropped, doubled or flipped, each way.
        self.error_rate = 0.0
        self.errors = 0
        #: Called with each request's body before the board gets it.
        self.before_request = lambda body: None
        self.longest_write = 0
        self._random = random.Random(1)
        self._unread = b""

    def connect(self, model=None):
        return probe(self, model)

    def reset(self):
        self.c.fake_boot()

    def sense(self, samples, after_gap=False, run=True):
        for i, frame in enumerate(np.ascontiguousarray(samples, dtype=np.int32)):
            self.c.fake_sense(frame.ctypes.data_as(ctypes.c_void_p), after_gap and i == 0)
            if run:
                self.c.fake_run(b"", 0)

    def bank(self, number):
        """A writable view of one bank of storage."""
        return np.ctypeslib.as_array(self.c.fake_bank(number), (self.c.fake_bank_bytes(),))

    def write(self, data):
        self.longest_write = max(self.longest_write, len(data))
        for body in filter(None, Decoder().feed(data)):
            self.before_request(body)
        data = self._spoil(data)
        self.c.fake_run(data, len(data))

    @property
    def in_waiting(self):
        sent = ctypes.c_void_p()
        count = self.c.fake_take_sent(ctypes.byref(sent))
        self._unread += self._spoil(ctypes.string_at(sent, count))
        return len(self._unread)

    def read(self, size):
        if not self.in_waiting:
            time.sleep(0.001)
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def _spoil(self, data):
        if not self.error_rate:
            return data
        spoiled = bytearray()
        for byte in data:
            if self._random.random() < self.error_rate:
                self.errors += 1
                spoiled += bytes(
                    self._random.choice([[], [byte, byte], [byte ^ 1 << self._random.randrange(8)]])
                )
            else:
                spoiled.append(byte)
        return bytes(spoiled)
