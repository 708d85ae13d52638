"""The manual's JavaScript, run under node in onnxruntime-web."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from edge_rbf.export.onnx_model import to_onnx
from edge_rbf.export.onnx_run import open_session
from tests import models

NODE_MODULES = os.environ.get("EDGE_RBF_NODE_MODULES")
IN_PIECES = """
const fs = require("fs");
ort.env.wasm.numThreads = 1;
(async () => {
  const answers = {};
  for (const [name, [kind, pieces]] of Object.entries(JSON.parse(fs.readFileSync("pieces.json")))) {
    const feed = await openStream(fs.readFileSync(`${name}.onnx`), pieces[0][0].length);
    answers[name] = [[], []];
    for (const piece of pieces) {
      const found = await feed((kind === "float64" ? Float64Array : Float32Array).from(piece.flat()));
      answers[name][0].push(...Array.from(found.label.data, Number));
      answers[name][1].push(...found.novelty.data);
    }
  }
  fs.writeFileSync("answers.json", JSON.stringify(answers));
})().catch((error) => { console.error(error); process.exit(1); });
"""


@pytest.mark.skipif(not NODE_MODULES, reason="set EDGE_RBF_NODE_MODULES to a folder that has onnxruntime-web")
def test_every_stream_gives_the_same_answers_in_pieces(tmp_path):
    pieces, expected = {}, {}
    for name in models.MODELS:
        kind = np.float32 if models.model(name).front.sampling.offset is None else np.float64
        frames = models.recordings(name)[0].frames.astype(kind)
        for int8 in (False, True):
            graph, stem = to_onnx(models.model(name), int8), f"{name}-{int8}"
            session = open_session(graph)
            if "next_state" in [output.name for output in session.get_outputs()]:
                (tmp_path / f"{stem}.onnx").write_bytes(graph)
                pieces[stem] = frames.dtype.name, [p.tolist() for p in np.split(frames, [1, 3, 40]) if len(p)]
                expected[stem] = session.run(["label", "novelty"], {"frames": frames})
    (tmp_path / "pieces.json").write_text(json.dumps(pieces))
    page = (Path(__file__).parents[1] / "docs/onnx.md").read_text("utf-8")
    (tmp_path / "page.js").write_text(re.search(r"^```js\n(.*?)^```", page, re.M | re.S)[1] + IN_PIECES)
    environment = {**os.environ, "NODE_PATH": NODE_MODULES}
    done = subprocess.run(["node", "page.js"], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    answers = json.loads((tmp_path / "answers.json").read_text())
    assert len(expected) >= 6
    for stem, (labels, novelty) in expected.items():
        assert answers[stem][0] == labels.tolist(), stem
        np.testing.assert_allclose(answers[stem][1], novelty, rtol=0.01, atol=0.01, err_msg=stem)
