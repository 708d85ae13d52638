"""MATLAB, EDF and BDF files, workbooks, and files that cannot be read."""

import gzip
import json
import pickle
import subprocess
import sys
from pathlib import Path

import edfio
import numpy as np
import openpyxl
import pytest
from scipy.io import savemat

from edge_rbf.errors import DataError
from edge_rbf.recordings.reader import read
from edge_rbf.recordings.writer import RecordingWriter

EMG = np.random.default_rng(0).normal(0, 50, (1200, 3)).round(1)
MOVES = np.repeat([0, 1, 0, 1, 0, 2], 200)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mat(name="a.mat", **variables):
    savemat(name, variables, do_compression=True, oned_as="column")
    return name


def test_ninapro_needs_no_option():
    repetitions = np.repeat([0, 1, 0, 2, 0, 1], 200)
    others = {"glove": np.ones((1200, 22)), "acc": EMG, "frequency": 200, "subject": 3, "exercise": 1}
    labels = {"stimulus": np.roll(MOVES, 9), "restimulus": MOVES[:-1].astype(np.int8)}
    (recording,) = read(mat(emg=EMG, **others, **labels, repetition=0 * MOVES, rerepetition=repetitions))
    assert (recording.frames.tolist(), recording.rate) == (EMG[:-1].tolist(), 200)
    assert recording.frame_labels.tolist() == MOVES[:-1].astype(str).tolist()
    assert recording.columns["repetition"][::200].tolist() == list("112211")
    assert recording.fields["subject"] == "3"
    assert read("a.mat", label_column="stimulus")[0].frame_labels[0] == "2"
    assert read("a.mat", channels="glove")[0].frames.shape == (1199, 22)
    assert read("a.mat", channels="2-3")[0].frames.tolist() == EMG[:-1, 1:].tolist()
    assert read(mat(emg=EMG, stimulus=MOVES))[0].frame_labels[-1] == "2"


def test_exercises_that_number_their_movements_alike_are_not_merged():
    mat("e1.mat", emg=EMG, restimulus=MOVES, exercise=1)
    assert len(read("e1.mat", mat("e2.mat", emg=EMG, restimulus=MOVES * 7, exercise=2))) == 2
    with pytest.raises(DataError, match="both have a movement 1"):
        read("e1.mat", mat("e2.mat", emg=EMG, restimulus=MOVES, exercise=2))


@pytest.mark.parametrize(
    "variables",
    [
        {"data": EMG, "Fs": 500, "gains": [1, 2, 3], "note": "left arm", "filter": np.eye(4)},
        {"trial": {"signal": EMG, "info": {"samplingRate": 500}}},
        {"x": EMG.T, "t": np.arange(1200) / 500},
        {"x": np.c_[np.arange(1200) / 500, EMG]},
    ],
)
def test_the_one_large_matrix_is_the_signal(variables):
    (recording,) = read(mat("fist.mat", **variables))
    assert (recording.frames.tolist(), recording.rate, recording.label) == (EMG.tolist(), 500, "fist")


def test_labels_in_a_cell_array():
    names = np.array(["rest", "fist", "open"], dtype=object)[MOVES]
    assert read(mat(X=EMG, labels=names))[0].frame_labels.tolist() == names.tolist()
    with pytest.raises(DataError, match="7 values in labels"):
        read(mat(X=EMG, labels=names[:7]))


def test_y_is_the_labels_and_a_few_names_are_not():
    assert read(mat(X=EMG, y=MOVES))[0].frame_labels[-1] == "2"
    (recording,) = read(mat(data=EMG[:20], labels=np.array(list("pqr"), dtype=object)))
    assert (recording.frames.shape, recording.frame_labels) == ((20, 3), None)


def test_otherwise_the_variables_are_listed():
    with pytest.raises(DataError, match=r"left \(1200 x 3\), right \(1200 x 2\).*--channels"):
        read(mat(left=EMG, right=EMG[:, :2]))
    (recording,) = read("a.mat", channels="right")
    assert (
        recording.frames.shape
        == read("a.mat", known_channels=recording.channels)[0].frames.shape
        == (1200, 2)
    )
    assert read("a.mat", ignore="right")[0].frames.shape == (1200, 3)
    assert read(mat(p=EMG[:, 0], q=EMG[:, 1]), channels="p,q")[0].frames.tolist() == EMG[:, :2].tolist()
    with pytest.raises(DataError, match="4 x 300 x 3"):
        read(mat(trials=EMG.reshape(4, 300, 3)))


def test_an_array_with_a_row_for_each_channel(caplog):
    np.save("a.npy", EMG.T)
    for name in ("a.npy", mat(data=EMG.T), mat("b.mat", emg=EMG.T)):
        assert read(name, transpose=True)[0].frames.tolist() == EMG.tolist()
        assert not caplog.text
        read(name)
        assert "--transpose" in caplog.text
        caplog.clear()
    np.save("b.npy", np.tile(EMG, 10)[:, :30].repeat(600, axis=0)[:20_000].T)
    with pytest.raises(DataError, match="--transpose"):
        read("b.npy")


def edf(name, annotations=(), slow=False):
    file, signal = (edfio.Bdf, edfio.BdfSignal) if name.endswith("bdf") else (edfio.Edf, edfio.EdfSignal)
    signals = [signal(column, 200, label=f"EMG {i}") for i, column in enumerate(EMG.T)]
    signals += (
        [signal(EMG[:60, 0], 10, label="Force")] if slow else [signal(1.0 * MOVES, 200, label="Status")]
    )
    file(signals, annotations=[edfio.EdfAnnotation(*note) for note in annotations] or None).write(name)
    return name


@pytest.mark.parametrize("name", ["fist.edf", "fist.bdf"])
@pytest.mark.parametrize(
    ("annotations", "labels"),
    [
        ([], None),
        ([(0, None, "Recording starts"), (2, None, "beep"), (4, None, "beep")], None),
        ([(1, 2, "open"), (2.5, None, "cough"), (4, 9, "กำมือ")], ["", "open", "open", "", "กำมือ", "กำมือ"]),
        ([(0, 0, "rest"), (1, 1, "BAD_blink"), (4, 0, "open")], ["rest", "", "rest", "rest", "open", "open"]),
        ([(0, 6, "rest"), (2, 1, "open")], ["rest", "rest", "open", "rest", "rest", "rest"]),
        ([(1, None, "open"), (3, 0, "rest")], ["", "open", "open", "rest", "rest", "rest"]),
    ],
)
def test_edf_and_its_annotations(name, annotations, labels):
    (recording,) = read(edf(name, annotations))
    assert (recording.channels, recording.rate) == (("EMG 0", "EMG 1", "EMG 2"), 200)
    np.testing.assert_allclose(recording.frames, EMG, atol=0.01)
    if labels:
        assert recording.frame_labels.tolist() == np.repeat(labels, 200).tolist()
    else:
        assert recording.label == "fist"


def test_edf_signals_of_different_rates():
    with pytest.raises(DataError, match="at 200 Hz; Force at 10 Hz"):
        read(edf("a.edf", [(1, 2, "open")], slow=True))
    assert read("a.edf", ignore="force")[0].frames.shape == (1200, 3)
    (force,) = read("a.edf", channels="Force")
    assert (force.frames.shape, force.rate, np.flatnonzero(force.frame_labels).tolist()) == (
        (60, 1),
        10,
        [*range(10, 30)],
    )


def workbook(name, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


TAKE = [["x", "y", "z"], *EMG[:30].tolist()]


def test_each_sheet_is_a_recording(caplog):
    others = {"Notes": [["left arm"]], "Summary": [["take", "mean"], [1, 0.5], [2, 0.7]], "Empty": []}
    recordings = read(workbook("tea.xlsx", **others, Sheet1=TAKE, Sheet2=TAKE))
    assert [(r.source, r.label, r.name_label) for r in recordings] == [
        (f"tea.xlsx[Sheet{i}]", "tea", None) for i in (1, 2)
    ]
    assert "Summary" in caplog.text
    with pytest.raises(DataError, match=r"tea.xlsx\[Sheet2\], line 4"):
        read(workbook("tea.xlsx", Sheet1=TAKE, Sheet2=[*TAKE[:3], [1, "oops", 2], *TAKE[3:]]))


def test_sheets_may_be_named_for_their_classes():
    workbook("ann.xlsx", fist=TAKE, rest=TAKE)
    assert [r.name_label for r in read("ann.xlsx")] == ["fist", "rest"]
    assert [r.frame_labels[0] for r in read("ann.xlsx", label_column="sheet")] == ["fist", "rest"]


def test_notes_in_a_sheets_margin():
    rows = [list(row) for row in TAKE]
    rows[1] += [None, "mean", 0.5]
    rows[20] += ["go"]
    assert (
        read(workbook("a.xlsx", a=[*rows, [], [None] * 4 + ["checked"]]))[0].frames.tolist()
        == EMG[:30].tolist()
    )


def test_numbers_typed_as_text_in_a_sheet():
    assert read(workbook("a.xlsx", a=[["a", "b"], ["14,23", 1.065]]))[0].frames.tolist() == [[14.23, 1.065]]
    with pytest.raises(DataError, match=r"line 2: column b holds '1.065'"):
        read(workbook("a.xlsx", a=[["a", "b"], ["14,23", "1.065"], ["12,5", "520"]]))


def bme(name, tags, profiles=("a", "a")):
    keys = ["label_tag", "resistance_gassensor", "heater_profile_step_index", "sensor_index"]
    rows = [[tag, 100 + step, step, sensor] for tag in tags for step in range(10) for sensor in (0, 1)]
    settings = {
        "heaterProfiles": [{"id": name, "temperatureTimeVectors": [[]] * 10} for name in set(profiles)],
        "sensorConfigurations": [{"sensorIndex": i, "heaterProfile": p} for i, p in enumerate(profiles)],
    }
    body = {"dataColumns": [{"key": key} for key in keys], "dataBlock": rows}
    names = [{"labelTag": i, "labelName": text} for i, text in enumerate(["Initial", "Button 1", "Button 2"])]
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(f"{name}.bmerawdata").write_text(json.dumps({"configBody": settings, "rawDataBody": body}))
    Path(f"{name}.bmelabelinfo").write_text(json.dumps({"labelInformation": names}))


def test_a_kits_default_tags_give_way_to_the_path():
    bme("data/tea/2024_08_10", [0, 1])
    assert read("data")[0].frame_labels[-1] == "Button 1"
    assert read("data", pattern="{label}/*.bmerawdata")[0].label == "tea"
    bme("data/rum/2024_08_11", [0, 1])
    assert [r.label for r in read("data")] == ["rum", "tea"]
    assert read("data", label_column="label")[0].frame_labels[-1] == "Button 1"


def test_heater_profiles_are_not_mixed(caplog):
    bme("a", [0, 0], profiles="ab")
    assert read(".")[0].columns["sensor"].tolist() == ["0", "0"]
    assert "heater profile" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400), "MATLAB 7.3"),
        ("a.mat", b"1,2\n" * 99, "cannot be read as a MATLAB file"),
        ("a.edf", b"0       " + bytes(20), "cannot be read as EDF"),
        ("a.h5", b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "old Excel"),
        ("a.csv", gzip.compress(b"1,2\n"), "compressed"),
        ("a.pkl", pickle.dumps([1.5] * 9), "pickle"),
        ("a.acq", bytes(99), "BIOPAC"),
        ("a.dat", EMG.astype("<i2").tobytes(), "binary"),
        ("a.dat", EMG.astype("<f4").tobytes(), "binary"),
        ("a.dat", bytes([130, 140] * 200) + b"\n5\n", "binary"),
        ("a.log", np.random.default_rng(0).bytes(200_000), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_is_named_for_what_it_is(name, content, message):
    Path(name).write_bytes(content)
    with pytest.raises(DataError, match=message) as caught:
        read(name)
    assert "UTF-8" not in str(caught.value)


def test_a_gap_in_a_take_is_read_back():
    with RecordingWriter("fist", "xyz") as writer:
        writer.append(EMG[:9], gaps=[4])
        writer.append(EMG[9:20], gaps=[0])
    (recording,) = read("fist")
    assert (recording.frames.tolist(), recording.gaps) == (EMG[:20].tolist(), (4, 9))


FULL_DISK = """
import resource, signal, sys
from edge_rbf.recordings.writer import RecordingWriter
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
with RecordingWriter("fist", "xy", 200) as writer:
    while True:
        writer.append([[1234, 5678]] * 3)
"""


@pytest.mark.parametrize(("room", "frames"), [(10, 0), (40, 0), (97, 6), (117, 6)])
def test_a_full_disk_leaves_only_whole_lines(room, frames):
    done = subprocess.run([sys.executable, "-B", "-c", FULL_DISK, str(room)], capture_output=True, text=True)
    assert "Cannot write" in done.stderr
    texts = [path.read_text() for path in Path("fist").iterdir()]
    assert [text.splitlines()[2:] for text in texts] == [["1234,5678"] * frames] * bool(frames)
