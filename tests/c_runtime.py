"""An exported header, compiled for the host and driven through its public functions."""

import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from edge_rbf.export.c_tables import tables
from edge_rbf.model.decisions import Raw
from firmware_export.header import render_header

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]
SANITIZE = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]


class CModel:
    """`block` is how many frames go into each push."""

    def __init__(self, model, learning=True, options=()):
        self.model = model
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder) / "model.so"
            (Path(folder) / "model.h").write_text(render_header(tables(model)))
            flags = ["-std=c99", "-Og", "-shared", "-fPIC", *STRICT, *SANITIZE, *options, f"-I{folder}"]
            flags += [] if learning else ["-DERBF_NO_LEARNING"]
            subprocess.run(["gcc", *flags, Path(__file__).with_suffix(".c"), "-o", library], check=True)
            self.c = ctypes.CDLL(os.fspath(library))
        self.c.init()

    def run(self, frames, label=-1, block=1, vote=1):
        """One recording from a restart. Returns a row of numbers, and of features, for each decision."""
        samples = np.ascontiguousarray(self.model.front.samples(frames), np.int32)
        most = len(samples) // self.model.front.hop + 1
        numbers, features = np.zeros((most, 13), np.int32), np.zeros((most, self.model.front.size), np.int32)
        count = self.c.run(samples.ctypes, len(samples), block, label, vote, numbers.ctypes, features.ctypes)
        names = [
            "nearest",
            "unknown",
            "novelty",
            "confidence",
            "strength",
            "value",
            "drift",
            "vote",
            "learned",
            "action",
            "speed",
            "faults",
            "turn",
        ]
        return dict(zip(names, numbers[:count].T.astype(np.int64), strict=True)), features[:count]

    def raw(self, frames, block=1):
        numbers, _ = self.run(frames, block=block)
        return Raw(
            **{name: numbers[name] for name in Raw.__dataclass_fields__} | {"unknown": numbers["unknown"] > 0}
        )

    def samples(self, frames):
        result = np.zeros(frames.shape, np.int32)
        with np.errstate(over="ignore"):
            self.c.samples(np.ascontiguousarray(frames, np.float64).ctypes, frames.size, result.ctypes)
        return result

    def teach(self, recordings, recalibrate=False):
        if recalibrate:
            self.c.recalibrate()
        lessons = [run for recording in self.model.prepare(recordings) for run in recording.runs()]
        for label in sorted({run.label for run in lessons}):
            assert self.c.add_class(label.encode()) >= 0
        for run in lessons:
            self.run(run.frames, label=self.c.add_class(run.label.encode()), block=self.model.front.hop)
        self.kept = bool(self.c.finish())
        return self.pull()

    def pull(self):
        memory = ctypes.create_string_buffer(len(self.model.memory_bytes()))
        self.c.read_memory(memory)
        return self.model.with_memory(memory.raw)

    def name(self, label):
        text = ctypes.create_string_buffer(128)
        self.c.class_name(label, text)
        return text.value.decode()
