"""The report: its figures against scikit-learn, its geometry against the classifier, and the page in a browser."""

import os
import re
from dataclasses import replace
from functools import cache
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.image import imread
from sklearn.metrics import confusion_matrix, root_mean_squared_error

from benchmarks.report import chromium
from edge_rbf import EdgeRbfError, Recording, predict, simulate, train
from edge_rbf.cli.main import main
from edge_rbf.evaluation import plots, report_views
from edge_rbf.evaluation.report import report
from edge_rbf.evaluation.report_findings import Findings
from edge_rbf.export.c_tables import tables
from firmware_export import toolchain
from firmware_export.footprint import footprint
from tests import models
from tests.needs import needs_tools

SECTIONS = ["confusion", "ellipsoids", "recordings", "novelty", "modes", "integers", "footprint", "model"]
AWKWARD = ["<script>", 'a"b', "$x$", "_hidden", "กำมือ", "</svg>&amp;", "{{ 7*7 }}"]

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


class Page(HTMLParser):
    """A page as a tree. Every element must be closed, and in order."""

    def __init__(self, html):
        super().__init__()
        self.html, self.builder = html, ElementTree.TreeBuilder()
        self.feed(html[html.index("<html") :].strip())
        self.root = self.builder.close()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        if tag == "meta":
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)

    def part(self, section):
        return self.root.find(f".//section[@id='{section}']" if section else "body")

    def text(self, section=None):
        return " ".join(" ".join(self.part(section).itertext()).split())

    def drawn(self, section):
        """The words in its picture."""
        return [text.text for text in self.part(section).iter("text")]

    def tables(self, section):
        return [
            [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]
            for table in self.part(section).iter("table")
        ]

    def cards(self):
        return {card[0].text: card[1].text for card in self.root.findall(".//div[@class='card']")}


@pytest.fixture(autouse=True)
def no_compiler(request, monkeypatch):
    """Building takes longer than all the rest, so only the tests of the footprint do it."""
    if "firmware" not in request.node.name:
        monkeypatch.setenv("PATH", os.environ["PATH"] if "browser" in request.node.name else "")
        monkeypatch.setattr(toolchain, "_zig", lambda: None)


def page(model, recordings, **options):
    result = Page(report(model, recordings, **options))
    sections = [section.get("id") for section in result.root.iter("section")]
    assert sections == ["use"] * bool(model.action) + SECTIONS
    assert not re.search(r"\b(nan|inf|None)\b", result.text())
    return result


def blobs(labels, rows=12, columns=4, seed=0, **facts):
    centres = np.random.default_rng(0).normal(0, 8, (len(labels), columns))
    noise = np.random.default_rng(seed).normal(size=(len(labels), rows, columns))
    return [
        Recording(centre + part, label, source=f"{i}.csv", **facts)
        for i, (label, centre, part) in enumerate(zip(labels, centres, noise, strict=True))
    ]


@cache
def awkward():
    recordings = blobs(AWKWARD, channels=tuple(AWKWARD[:4]))
    recordings = [replace(r, source=f"{r.label}\x1b\udcff.csv") for r in recordings]
    return train(recordings[:-1], sensor="table"), recordings


@pytest.mark.parametrize("name", models.MODELS)
def test_every_model_gets_a_page_with_its_true_score(name):
    model, recordings = models.model(name), models.recordings(name)
    shown, decisions = page(model, recordings), predict(model, recordings)
    if model.target:
        error = root_mean_squared_error(decisions.true_value, decisions.value)
        assert float(shown.cards()["RMSE"]) == pytest.approx(error, rel=1e-3)
        assert "no confusion matrix" in shown.text("confusion")
    elif len(model.labels) > 1:
        assert shown.cards()["Accuracy"] == f"{np.mean(decisions.nearest == decisions.truth):.1%}"
    assert shown.drawn("ellipsoids") and shown.drawn("modes")
    assert bool(shown.drawn("novelty")) == (model.classifier != "svm")
    assert ("response curves" in shown.text("modes")) == (model.sensor == "enose")


def test_a_moved_band_and_an_untaught_gesture():
    model = train(simulate.emg(simulate.GESTURES[:5]), sensor="emg")
    recordings = simulate.emg(simulate.GESTURES[:6], turn=0.8, seed=1)
    shown, floats = page(model, recordings), predict(model, recordings)
    expected = confusion_matrix(floats.truth, floats.label, labels=[*model.labels, "point", ""])
    expected = np.delete(expected[:-1], -2, axis=1)
    assert list(shown.cards())[:2] == ["Delivered", "Wrong"]
    assert shown.cards()["Delivered"] == f"{np.mean(floats.label == floats.truth):.1%}"
    rows = shown.tables("confusion")[0][1:]
    assert [[int(cell or 0) for cell in row[1:-1]] for row in rows] == expected.tolist()
    assert rows[-1][0] == "point *" and "never taught point" in shown.text()
    assert "sensor has probably changed" in shown.text()
    assert shown.cards()["Caught"] == f"{floats.unknown[floats.truth == 'point'].mean():.1%}"

    listed = [row for table in shown.tables("recordings") for row in table[1:]]
    right = floats.nearest == floats.truth
    shares = {
        r.source.removeprefix("simulated/"): right[floats.source == r.source].mean() for r in recordings
    }
    assert len(set(shares.values())) > 2
    assert [shares[row[0]] for row in listed] == sorted(shares.values())
    assert [row[3] for row in listed] == [f"{shares[row[0]]:.1%}" for row in listed]


@pytest.mark.parametrize("name", ["emg", "enose", "grip"])
def test_deciding_in_blocks_gives_what_predict_does(name):
    model, recordings = models.model(name), models.recordings(name) * 13
    found = Findings.of(model, recordings)
    columns, predicted = found.integers.columns(), predict(model, recordings, "int", frozen=True).columns()
    assert columns == {name: predicted[name] for name in columns}
    assert found.floats.novelty == pytest.approx(predict(model, recordings, frozen=True).novelty)


def test_a_band_in_use_shows_its_turn_its_bad_channel_and_its_actions():
    session = simulate.session(rounds=3, turn=-2, seed=1)
    session.frames[-2000:, 4] = 0
    result = page(train(simulate.emg(), ring=True), session)
    actions, faults, turns = result.tables("use")
    assert len(actions) == 1 + len(simulate.GESTURES) and (faults[1][0], turns[1][0]) == ("ch5", "+2")
    assert "strays a minute" in result.text("use") and "ecalibrate" not in result.text()


def test_integers_are_really_compared():
    model = train([Recording(np.arange(9.0) + at, str(at)) for at in (0, 20)], sensor="table")
    border = Recording(np.linspace(13.5, 14.5, 500), "0")
    differ = (predict(model, border).nearest != predict(model, border, "int").nearest).sum()
    assert differ and ["The nearest class", f"{differ} of 500"] in page(model, border).tables("integers")[1]


def test_one_class_is_scored_on_what_it_flags():
    model = train(models.sounds(0, ["hum"]), sensor="audio")
    recordings = models.sounds(1, ["hum", "whine"])
    shown, floats = page(model, recordings), predict(model, recordings)
    assert "Accuracy" not in shown.cards() and "no confusion matrix" in shown.text("confusion")
    assert shown.cards()["False alarms"] == f"{floats.unknown[floats.truth == 'hum'].mean():.1%}"
    assert {row[3] for row in shown.tables("recordings")[0] if row[1] == "whine"} == {"100.0%"}


def test_the_threshold_is_drawn_where_it_is_when_most_windows_are_far_beyond_it():
    model = train(blobs("ab"), sensor="table")
    far = [replace(r, frames=r.frames + 100) for r in blobs("ab", rows=99)]
    [line] = plots.novelty(Findings.of(model, blobs("ab") + far)).axes[0].lines
    assert line.get_xdata()[0] == model.threshold / 1024


@pytest.mark.parametrize("name", ["emg", "emg-paper"])
def test_the_ellipsoids_are_those_that_the_classifier_uses(name):
    head = models.model(name).head
    centres, shapes, _ = report_views.ellipsoids(head)
    on_surface = centres + 2 * np.linalg.cholesky(shapes)[:, :, 0]
    winners = np.arange(len(centres))
    novelty = head.discriminant.novelty if name == "emg" else head.novelty
    assert novelty(on_surface, winners) == pytest.approx(4)


def test_own_shapes_are_drawn_each_with_its_own():
    head = models.model("rings").head
    centres, shapes, _ = report_views.ellipsoids(head)
    rise = head.costs(centres + 2 * np.linalg.cholesky(shapes)[:, :, 0]) - head.costs(centres)
    assert np.diag(rise) == pytest.approx(4)


def test_curve_modes_are_in_the_recordings_units():
    recordings = models.recordings("enose")
    model = models.model("enose")
    modes = report_views.modes(Findings.of(model, recordings))
    octaves = np.log2([r.frames[: model.front.window] for r in recordings])
    octaves -= octaves[:, : model.front.baseline].mean(axis=1, keepdims=True)
    # The model's log flattens a little towards its knee.
    assert modes.mean == pytest.approx(octaves.mean(axis=0), abs=0.01, rel=0.04)


def test_a_tone_shows_in_its_own_channel_and_band():
    def sound(seed, loud):
        frames = np.random.default_rng(seed).normal(0, 200, (4000, 2))
        frames[:, 0] += loud * np.sin(2 * np.pi * 3000 * np.arange(4000) / 8000)
        return Recording(frames, str(loud), 8000.0, ("left", "right"))

    recordings = [sound(seed, 3000 * (seed % 2)) for seed in range(6)]
    modes = report_views.modes(Findings.of(train(recordings, sensor="audio"), recordings))
    following = np.array(modes.columns)[np.abs(modes.steps[0, 0]) > 0.9]
    assert len(following) > 1 and all(name.startswith("left") for name in following)


@pytest.mark.parametrize("classifier", ["vebf", "vebf-paper", "rbf", "svm"])
def test_one_dimension(classifier):
    model = train(blobs("abc", columns=1), sensor="table", classifier=classifier)
    assert {"a", "b", "c"} <= set(page(model, blobs("abc", columns=1, seed=1)).drawn("ellipsoids"))


@pytest.mark.parametrize("name", ["enose", "emg", "table", "surface"])
def test_one_recording_of_one_window(name):
    model = models.model(name)
    shown = page(model, models.recordings(name)[0].cut(0, model.front.window))
    assert "only one recording" in shown.text("recordings") and "too few" in shown.text("modes")


def test_flat_data():
    flat = [replace(r, frames=np.ones_like(r.frames)) for r in models.recordings("enose")]
    assert "too alike" in page(models.model("enose"), flat).text("modes")


def test_fifty_classes_and_thousands_of_recordings_and_strangers_stay_small():
    labels = [f"class {i}" for i in range(50)]
    model = train(blobs(labels), sensor="table")
    shown = page(model, blobs(labels + [f"new {i}" for i in range(2750)], rows=5, seed=1))
    matrix = shown.tables("confusion")[0]
    assert len(matrix) == 1 + 50 + 12 and matrix[-1][0] == "(2,739 others) *"
    assert "14,000 samples from 2,800 recordings" in shown.text()
    assert "Not listed: 2,300 recordings" in shown.text("recordings")
    assert len(shown.html) < 2_500_000


def test_what_was_left_out_is_on_the_page_and_the_folder_is_not(caplog):
    recordings = [replace(r, source=f"/private/{r.source}") for r in models.recordings("emg")]
    recordings[0], recordings[1] = recordings[0].cut(0, 5), replace(recordings[1], label=None)
    shown = page(models.model("emg"), recordings)
    assert "Skipped, as shorter" in shown.text() and "for having no label: 26 windows" in shown.text()
    assert "private" not in shown.html
    assert caplog.text.count("Skipped") == 1


def test_users_text_stays_text_and_nothing_is_fetched():
    shown = page(*awkward(), title="<script>")
    assert not [e for e in shown.root.iter() if e.tag in ("script", "link", "iframe", "img", "object", "a")]
    links = [value for e in shown.root.iter() for key, value in e.items() if key.endswith(("href", "src"))]
    assert links and all(link.startswith(("data:", "#")) for link in links)
    assert "http:" not in shown.html and "https:" not in shown.html and "\x1b" not in shown.html
    assert {row[0].removesuffix(" *") for row in shown.tables("confusion")[0][1:]} == set(AWKWARD)
    assert {*AWKWARD[:-1], AWKWARD[-1] + " *"} <= set(shown.drawn("novelty"))
    assert set(AWKWARD) <= set(shown.drawn("ellipsoids"))
    assert set(AWKWARD[:4]) <= set(shown.drawn("modes"))


def test_the_same_input_gives_the_same_page():
    assert report(*awkward()) == report(*awkward())


@needs_tools("chromium")
def test_in_a_browser(tmp_path):
    report(*awkward(), tmp_path / "page.html")
    result = chromium(tmp_path / "page.html", tmp_path / "page.png", "--enable-logging=stderr", "--dump-dom")
    assert b"CONSOLE" not in result.stderr  # where a blocked fetch or a malformed picture would be reported
    shown = Page(result.stdout.decode())
    assert not list(shown.root.iter("script")) and set(AWKWARD) <= set(shown.drawn("ellipsoids"))
    # Only the dots and the outline of the second class are orange, apart from its mark in the key.
    red, green, blue = imread(tmp_path / "page.png")[..., :3].transpose(2, 0, 1)
    assert ((red > 0.97) & (abs(green - 0.58) < 0.1) & (blue < 0.4)).sum() > 300


@needs_tools("arm-none-eabi-gcc", "avr-gcc")
def test_the_footprint_is_that_of_the_firmware_or_says_that_it_does_not_fit():
    model, recordings = models.model("emg"), models.recordings("emg")
    sizes, shown = footprint(tables(model), "microbit"), page(model, recordings, board="microbit")
    rows = shown.tables("footprint")[0]
    assert rows[1][:2] == ["Flash", f"{sizes['flash_bytes']:,}"]
    assert rows[2][1] == f"{sizes['ram_bytes'] + sizes['stack_bytes']:,}"
    header = shown.tables("footprint")[1][1]
    assert header[1:] == [f"{sizes[f'header_{part}_bytes']:,}" for part in ("flash", "ram")]
    large = page(models.model("enose"), models.recordings("enose"), board="uno")
    assert "--board uno to fit it" in large.text("footprint")


def test_without_a_compiler_the_page_says_so(caplog):
    model = models.model("table")
    shown = page(model, models.recordings("table"))
    assert "needs arm-none-eabi-gcc" in shown.text("footprint") and "no measured footprint" in caplog.text
    assert [row[1] for row in shown.tables("footprint")[0][1:]] == [
        f"{len(model.memory_bytes()):,}",
        f"{len(model.to_bytes()):,}",
    ]


def test_no_labels_are_refused():
    with pytest.raises(EdgeRbfError, match="no labels"):
        report(models.model("emg"), replace(models.recordings("emg")[0], label=None))


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recordings = blobs("ab", channels=tuple("wxyz"))
    train(recordings, sensor="table").save("m.erbf")
    (tmp_path / "data").mkdir()
    for r in recordings:
        np.savetxt(f"data/{r.label}.csv", r.frames, delimiter=",", header="w,x,y,z", comments="")
    inputs = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}

    def run(*options):
        return CliRunner().invoke(main, ["report", "m.erbf", "data", *options])

    for options, cause in [
        (["-o", "m.erbf"], "its own input"),
        (["-o", "data/a.csv"], "its own input"),
        (["-o", "nowhere/r.html"], "Cannot write"),
        (["-o", "r.html", "--board", "pdp11"], "no board named"),
    ]:
        result = run(*options)
        assert result.exit_code and cause in result.stderr
    assert inputs == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert run("-o", "r.html").stdout == "Wrote r.html\n"
    assert "<h1>m.erbf</h1>" in (tmp_path / "r.html").read_text(encoding="utf-8")
