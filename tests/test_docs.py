"""The manual's commands and examples, run as they are written."""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import edge_rbf
from benchmarks.pty_board import PtyBoard
from edge_rbf import simulate
from tests import models
from tests.c_runtime import STRICT
from tests.folders import succeed, write_folder
from tests.live_cases import forever, started
from tests.needs import needs_tools

ROOT = Path(__file__).parents[1]
PORT = "/dev/ttyACM0"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    return [words[1:] for words in lines if words[0] == "edge-rbf"]


def run(words, port, frames=None):
    """`record` is cut short, and `live` is ended after its first decision. `frames` is what a text board prints."""
    with ExitStack() as stack:
        if frames is not None:
            board = stack.enter_context(PtyBoard(Path()))
            board.play(forever(frames), 200)
            port = board.port
        words = [port if word == PORT else word for word in words]
        if words[0] == "live":
            with started(*words) as process:
                return json.loads(process.stdout.readline())["nearest"]
        quick = ["--repetitions", 1, "--seconds", 0.3, "--rest", 0.05] if words[0] == "record" else []
        return succeed(*words, *quick)


def rehearse_recording(words, takes, header):
    """Nobody makes gestures for `record` here, so its takes are then replaced by simulated ones."""
    run(words, None, takes[0].frames)
    folder = Path(words[-1])
    assert {take.label for take in edge_rbf.read(folder)} == {take.label for take in takes}
    shutil.rmtree(folder)
    write_folder(folder, takes, header)


def band(gestures=simulate.GESTURES[:3], **settings):
    """As a 10-bit ADC gives it."""
    return [replace(r, frames=r.frames - 1536) for r in simulate.emg(gestures, seconds=1, **settings)]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(tmp_path / "later", band(repetitions=1, seed=1))
    write_folder(tmp_path, band(["pinch"], repetitions=1, seed=2))
    return tmp_path


@needs_tools("avr-gcc", "simavr", "avrdude")
def test_the_emg_guide(here):
    write_folder(here / "moved", band(repetitions=1, turn=1.5, seed=3))
    record, train, *rest = commands("docs/guide-emg.md")
    rehearse_recording(record, band(), "# rate: 200")
    succeed(*train)
    with started("emulate", "hand.erbf", "--board", "mega") as emulator:
        port = emulator.stdout.readline().strip()
        for words in rest:
            run(words, port)
        assert "pinch" in edge_rbf.load("hand2.erbf").labels
        assert Path("mine.erbf").read_bytes() == Path("hand3.erbf").read_bytes()
        with edge_rbf.connect(port) as board:
            assert board.pull().to_bytes() == Path("mine.erbf").read_bytes()
    assert edge_rbf.evaluate(edge_rbf.load("mine.erbf"), band(turn=1.5, seed=4)).accuracy > 0.95


def test_the_enose_guide(here):
    known = simulate.ODOURS[:3]
    write_folder(here / "samples", simulate.enose([*known, "vinegar"], sniffs=1, seed=1))
    write_folder(here, simulate.enose(["mint"], sniffs=2, seed=2))
    write_folder(here / "aged", simulate.enose([*known, "mint"], sniffs=5, age=1, seed=3))
    record, *rest = commands("docs/guide-enose.md")
    takes = simulate.enose(known, sniffs=8)
    rehearse_recording(record, takes, "# rate: 1")
    printed = {words[0]: run(words, None, takes[0].frames if PORT in words else None) for words in rest}
    assert re.search(r"vinegar/\d.csv,[\d.]+,,", printed["predict"])
    assert edge_rbf.evaluate(edge_rbf.load("nose3.erbf"), simulate.enose(known, age=1, seed=4)).accuracy == 1


@needs_tools("qemu-system-arm")
def test_the_readme(here):
    write_folder(here / "gestures", band())
    for words in commands("README.md")[1:]:  # The demo has tests of its own.
        succeed(*words)
    assert "hand_push" in Path("hand.h").read_text()
    assert edge_rbf.load("hand2.erbf").labels[-1] == "pinch"


@needs_tools("gcc")
def test_the_python_and_onnx_pages(here, capsys):
    write_folder(here / "gestures", band())
    exec("".join(blocks("docs/python.md", "python")), {})
    assert edge_rbf.load("mine.erbf").labels[-1] == "pinch"
    succeed("export", "hand.erbf", "--format", "onnx", "-o", "hand.onnx")
    np.savetxt("fist.csv", band(["fist"], seed=1)[0].frames, delimiter=",")
    exec("".join(blocks("docs/onnx.md", "python")), {})
    assert capsys.readouterr().out.endswith(f"{['fist'] * 16}\n")


@needs_tools("gcc")
def test_the_c_page(here):
    edge_rbf.export_model(models.model(), "gest.h", "c")
    Path("page.c").write_text("".join(blocks("docs/c.md", "c")))
    subprocess.run(["gcc", "-std=c99", *STRICT, "-c", "page.c"], check=True)
    named = set(re.findall(r"\b(?:gest|GEST)_\w+", (ROOT / "docs/c.md").read_text()))
    assert named - set(re.findall(r"\w+", Path("gest.h").read_text())) == set()


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
        for target in [page.parent / path if path else page]
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
