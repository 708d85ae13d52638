"""The ONNX files, in the oldest onnxruntime that installs on Python 3.11."""

import os
import subprocess

import numpy as np
import pytest

from edge_rbf.export.onnx_model import to_onnx
from edge_rbf.export.onnx_run import open_session
from tests import models

OLD_PYTHON = os.environ.get("EDGE_RBF_OLD_ONNXRUNTIME")
IN_PIECES = """
import pathlib, sys, numpy as np, onnxruntime
assert onnxruntime.__version__ == "1.15.0"
for path in pathlib.Path(sys.argv[1]).glob("*.onnx"):
    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    names, carried, parts = [output.name for output in session.get_outputs()], {}, []
    for piece in np.split(np.load(path.with_suffix(".npy")), [1, 3, 40]):
        found = dict(zip(names, session.run(None, {"frames": piece, **carried})))
        carried = {"state": found["next_state"]} if "next_state" in found else {}
        parts.append(found["novelty"])
    np.save(path.with_suffix(".out.npy"), np.concatenate(parts))
"""


@pytest.mark.skipif(
    not OLD_PYTHON, reason="set EDGE_RBF_OLD_ONNXRUNTIME to a Python that has onnxruntime 1.15.0"
)
def test_every_model_gives_the_same_answers_there(tmp_path):
    expected = {}
    for name in models.MODELS:
        kind = np.float32 if models.model(name).front.sampling.offset is None else np.float64
        frames = models.recordings(name)[0].frames.astype(kind)
        for int8 in (False, True):
            graph, stem = to_onnx(models.model(name), int8), f"{name}-{int8}"
            (tmp_path / f"{stem}.onnx").write_bytes(graph)
            np.save(tmp_path / f"{stem}.npy", frames)
            expected[stem] = open_session(graph).run(["novelty"], {"frames": frames})[0]
    done = subprocess.run([OLD_PYTHON, "-I", "-c", IN_PIECES, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    for stem, novelty in expected.items():
        np.testing.assert_allclose(
            np.load(tmp_path / f"{stem}.out.npy"), novelty, rtol=0.01, atol=0.01, err_msg=stem
        )
