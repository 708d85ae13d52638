"""Folders, paths, and the forms of file other than plain tables."""

import io
import json
import wave
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from benchmarks.datasets import DATA
from edge_rbf.errors import DataError, EdgeRbfError
from edge_rbf.recordings.describe import describe
from edge_rbf.recordings.reader import read
from edge_rbf.recordings.writer import RecordingWriter
from tests.needs import needs_data

FRAMES = np.random.default_rng(0).integers(-999, 999, (40, 3))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(name, content="1,2\n3,4\n"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize(
    ("files", "given", "labels"),
    [
        ("data/fist/anything.csv data/rest/x.1.csv", "data", "fist rest"),
        ("data/ann/7/a.csv data/bob/-1/a.csv", "data", "7 -1"),
        ("hand/fist.csv hand/rest.csv", "hand", "fist rest"),
        ("hand/run.csv hand/walk.csv hand/1.csv", "hand", "1 run walk"),
        ("hand/7.0.csv hand/007.1.csv", "hand", "007 7"),
        ("hand/class_1.csv hand/class_2.csv", "hand", "class_1 class_2"),
        ("hand/A.csv hand/B.csv", "hand", "A B"),
        ("data/1.csv data/2.csv", "data", "1 2"),
        ("pinch/1.csv pinch/2.csv", "pinch", "pinch pinch"),
        (
            "pinch/rec_a.csv pinch/s1_r2.csv pinch/run3.csv pinch/pinch_2.csv",
            "pinch",
            "pinch pinch pinch pinch",
        ),
        ("pinch/pinch.0.csv", "pinch", "pinch"),
        ("new/pinch/1.csv", "new", "pinch"),
        ("new/pinch/1.csv", "new/pinch", "pinch"),
        ("data/fist/3.csv", "data/fist/3.csv", "fist"),
        ("data/fist/pinch.3.csv", "data/fist/pinch.3.csv", "pinch"),
        ("data/fist/ann2.csv data/rest/a.csv", "data/fist data/rest", "fist rest"),
        ("data/fist/ann2.csv data/rest/0.csv", "data/fist/ann2.csv data/rest/0.csv", "fist rest"),
        ("day1/g1.csv day2/g2.csv", "day1 day2", "g1 g2"),
        ("monday/fist.csv tuesday/rest.csv", "monday tuesday", "fist rest"),
        ("export/training/tea.1.csv export/testing/coffee.2.csv", "export", "coffee tea"),
        ("data/กำมือ/1.csv", "data data/กำมือ/1.csv", "กำมือ"),
    ],
)
def test_labels_from_paths(files, given, labels):
    for name in files.split():
        put(name)
    recordings = read(*given.split())
    assert [recording.label for recording in recordings] == labels.split()
    assert [recording.source for recording in recordings] == sorted(str(Path(name)) for name in files.split())


def test_what_is_no_recording_is_passed_over(caplog):
    put("data/fist/1.csv")
    for name in ("README.txt", ".1.csv", ".git/1.csv", "fist/~$1.xlsx", "fist/photo.png"):
        put(f"data/{name}")
    put("data/notes.txt", "Left arm.\n")
    put("data/settings.json", "{}")
    Path("data/fist/loop").symlink_to("..")
    assert [Path(recording.source).name for recording in read("data")] == ["1.csv"]
    assert "notes.txt" in caplog.text
    Path("empty").mkdir()
    for path, message in {
        "empty": "no recordings",
        "gone": "Cannot read",
        "data/notes.txt": "no rows",
    }.items():
        with pytest.raises(DataError, match=message):
            read(path)


def test_a_pattern_gives_fields_and_the_label(caplog):
    put("data/s1/monday/R_0_C_12.csv")
    put("data/other.csv")
    (recording,) = read("data", pattern="{subject}/{day}/R_{rep}_C_{label}.csv", keep=["day"])
    assert list(recording.fields.items()) == [("subject", "s1"), ("day", "monday"), ("rep", "0")]
    assert recording.label == "12"
    assert "other.csv" in caplog.text
    for pattern in ("{label}.txt", "{label.csv"):
        with pytest.raises(DataError, match="pattern"):
            read("data", pattern=pattern)


@needs_data
@pytest.mark.parametrize(
    ("name", "shape", "rate", "first"),
    [
        ("openbci_gui_v6.txt", (995, 8), 250, 61379.36),
        ("openbci_gui_old.txt", (994, 8), 250, 61379.36),
        ("opensignals_emg.txt", (6600, 3), 1000, 32936),
        ("biosppy_emg.txt", (63880, 1), 1000, 2034),
        ("coffee.1657743178041.csv", (8, 9), 4, 30.18),
        ("edge_impulse_paving_stones.json", (114, 6), 1000 / 58, 3.97),
        ("bme688.bmerawdata", (48, 10), None, 5684.846191),
        ("gas_batch4.dat", (161, 128), None, 79669.621),
        ("gas_batch4_with_concentration.dat", (161, 128), None, 79669.621),
        ("wine_no_header_nan_columns.txt", (3330, 6), None, 351.0853),
        ("almond.452386762a33.csv", (629, 12), None, 53),
        ("R_0_C_0.csv", (614, 8), None, 8),
    ],
)
def test_files_as_their_tools_wrote_them(name, shape, rate, first):
    (recording,) = read(DATA / "files" / name)
    assert (recording.frames.shape, recording.rate) == (shape, rate)
    assert recording.frames[0, 0] == pytest.approx(first)
    labels = json.loads(json.dumps(describe(recording)))["labels"]
    assert list(labels) == (list("12345") if name.startswith("gas") else [name.split(".")[0]])


def test_a_folder_is_described_as_a_whole():
    put("data/fist.1.csv", "# rate: 100\na,rep\n1,1\n2,1\n")
    put("data/more.csv", "a,label\n1,fist\n2,rest\n")
    facts = describe(*read("data"))
    assert (facts["files"], facts["frames"], facts["channels"], facts["rate"]) == (2, 4, ["a"], 100)
    assert (facts["labels"], set(facts["left_out"])) == ({"fist": 3, "rest": 1}, {"rep", "label"})


def test_libsvm():
    put("a.dat", "+1;50.0 1:0.5 3:2\n007;10 2:-1\n")
    put("b.dat", "x;1 4:1\n")
    first, second = read("a.dat", "b.dat")
    assert (first.frames.tolist(), second.frames.tolist()) == (
        [[0.5, 0, 2, 0], [0, -1, 0, 0]],
        [[0, 0, 0, 1]],
    )
    assert first.frame_labels.tolist() == ["+1", "007"]
    assert first.columns["concentration"].tolist() == ["50.0", "10"]
    assert read("a.dat", known_channels=first.channels)[0].frames.shape == (2, 4)
    with pytest.raises(DataError, match="line 2"):
        read(put("c.dat", "1 1:1\n1 2:x\n1 1:1\n"))


def test_wav_npy_and_xlsx():
    with wave.open("a.wav", "wb") as file:
        file.setparams((3, 2, 8000, 0, "NONE", ""))
        file.writeframes(FRAMES.astype("<i2").tobytes())
    np.save("b.npy", FRAMES)
    book = openpyxl.Workbook()
    for row in (["A title"], [], ["time_ms", "x", "y", "z", "label"]):
        book.active.append(row)
    for i, frame in enumerate(FRAMES.tolist()):
        book.active.append([i * 4, *frame, "007"] if i else [0, *frame])
    book.save("c.xlsx")
    recordings = read(".")
    assert [recording.frames.tolist() for recording in recordings] == [FRAMES.tolist()] * 3
    assert [recording.rate for recording in recordings] == [8000, None, 250]
    assert recordings[2].frame_labels[:2].tolist() == ["", "007"]


def test_bme688_drops_broken_cycles_and_finds_columns_by_key():
    keys = ["error_code", "label_tag", "resistance_gassensor", "heater_profile_step_index", "sensor_index"]
    rows = [[0, c, 100 * c + step, step, sensor] for c in (1, 2) for step in range(10) for sensor in (0, 1)]
    rows[6][0] = 5
    del rows[31]
    body = {"dataColumns": [{"key": key} for key in keys], "dataBlock": rows}
    put("a.bmerawdata", json.dumps({"rawDataBody": body}))
    put("a.bmelabelinfo", json.dumps({"labelInformation": [{"labelTag": 1, "labelName": "tea"}]}))
    (recording,) = read(".")
    assert recording.frames.tolist() == [list(range(100, 110)), list(range(200, 210))]
    assert (recording.frame_labels.tolist(), recording.columns["sensor"].tolist()) == (
        ["tea", "2"],
        ["1", "0"],
    )


def npy_header(shape, descr="<f8"):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(stream, {"shape": shape, "fortran_order": False, "descr": descr})
    return stream.getvalue() + bytes(64)


def workbook(cell, padding=0):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1"] = book.active[cell] = 1
    book.save(stream)
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(padding))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dat", lambda: "1 2000000000:1\n", "limit is 16,400"),
        ("a.dat", lambda: "1 99999999999999999999:1\n", "line 1"),
        ("a.dat", lambda: "1 16384:1\n" * 5000, "limit"),
        ("a.npy", lambda: npy_header((10**10, 8)), "cannot be read"),
        ("a.npy", lambda: npy_header((2,), "|O"), "cannot be read"),
        ("a.npy", lambda: npy_header((2, 2, 2)), "time, channel"),
        ("a.xlsx", lambda: workbook("XFD1048576"), "limit"),
        ("a.xlsx", lambda: workbook("A2", 30_000_000), "unpacks"),
        ("a.xlsx", lambda: "1,2\n", "cannot be read"),
        ("a.wav", lambda: "RIFF", "cannot be read"),
        ("a.json", lambda: "[" * 100_000, "cannot be read"),
        ("a.json", lambda: '{"payload": {"sensors": [{"name": "x"}], "values": [[1], [1, 2]]}}', "frame 2"),
        ("a.bmerawdata", lambda: "{}", "rawDataBody"),
        ("a.txt", lambda: "# OpenSignals Text File Format\n# {\n1\t2\n", "damaged"),
    ],
)
def test_damaged_files_and_small_files_that_claim_much(name, content, message):
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read(put(name, content()))


def test_a_huge_file_is_refused_unread():
    with Path("a.csv").open("wb") as file:
        file.truncate(2 << 30)
    with pytest.raises(DataError, match="limit"):
        read("a.csv")


LOG_LINES = {
    "plain": "{},{},{}",
    "spaces": "{} {} {}",
    "plotter": "x:{},y:{},z:{}",
    "teleplot": ">x:{}\r\n>y:{}\r\n>z:{}",
}


@pytest.mark.parametrize("form", LOG_LINES)
@pytest.mark.parametrize("name", ["fist.txt", "fist.log"])
def test_saved_serial_logs(form, name, caplog):
    lines = [LOG_LINES[form].format(*frame) for frame in FRAMES]
    lines[20:20] = [LOG_LINES[form].format(1, "ovf", 2), "", "\0\xff"]
    (recording,) = read(put(name, "\r\n".join(["7,1", "Sensor is ready", *lines, ""]).encode("latin-1")))
    assert recording.frames.tolist() == FRAMES.tolist()
    assert recording.channels == (("ch1", "ch2", "ch3") if form in ("plain", "spaces") else ("x", "y", "z"))
    assert "frames lost in 1 place" in caplog.text


def test_the_stamps_in_a_log_give_its_rate():
    text = "".join(f"17:02:35.{i * 20:03} -> {x}\t{y}\t{z}\n" for i, (x, y, z) in enumerate(FRAMES))
    (recording,) = read(put("fist.txt", text))
    assert (recording.frames.tolist(), recording.rate) == (FRAMES.tolist(), 50)


@pytest.mark.parametrize("channels", [("ch1", "ch2", "ch3"), ("a,b", 'c"d', "อ")])
def test_what_the_writer_wrote_is_read_back_even_before_it_closes(channels):
    old = Path(put("fist/001.csv"))
    with RecordingWriter("fist", channels) as writer:
        writer.append(FRAMES[:9] / 7)
        (early,) = read(writer.path)
        assert (len(early.frames), early.rate) == (9, None)
        writer.append(FRAMES[9:] / 7)
        writer.close(rate=199.5)
    (recording,) = read(writer.path)
    assert recording.frames.tolist() == (FRAMES / 7).tolist()
    assert (recording.label, recording.rate, recording.channels) == ("fist", 199.5, channels)
    assert old.read_text() == "1,2\n3,4\n"


def test_the_writer_leaves_no_empty_file_and_explains_a_failure():
    RecordingWriter("fist", ["a"]).close()
    assert not list(Path("fist").iterdir())
    with pytest.raises(EdgeRbfError, match="Cannot write"):
        RecordingWriter(put("file"), ["a"])
