"""Text tables as people and spreadsheets write them."""

import contextlib
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from edge_rbf.errors import DataError
from edge_rbf.recordings import delimited
from edge_rbf.recordings.columns import is_environment, match_channels
from edge_rbf.recordings.describe import describe
from edge_rbf.recordings.reader import read
from edge_rbf.recordings.recording import Recording

VALUES = [[1.5, -2, 30], [0.25, 7, 10], [-4, 1, 20]]
NOISE = np.random.default_rng(0).integers(-99, 99, (200, 8))


@pytest.fixture(params=["one block", "many blocks"])
def put(request, tmp_path, monkeypatch):
    """Writes a file. Where a block ends must not matter, so each test runs with tiny ones too."""
    if request.param == "many blocks":
        monkeypatch.setattr(delimited, "_BLOCK", 10)
        monkeypatch.setattr(delimited, "_BLOCK_A_COLUMN", 2)

    def write(content, name="fist.csv", header=True):
        if isinstance(content, dict):
            content = pd.DataFrame(content).to_csv(index=False, header=header)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


SPELLINGS = {
    "plain": "a,b,c\n1.5,-2,30\n0.25,7,10\n-4,1,20\n",
    "windows": "\ufeffa,b,c\r\n1.5,-2,30\r\n0.25,7,10\r\n-4,1,20",
    "returns only": "a,b,c\r1.5,-2,30\r0.25,7,10\r-4,1,20\r",
    "tabs, trailing": "a\tb\tc\n1.5\t-2\t30\t\n0.25\t7\t10\t\n-4\t1\t20\t\n",
    "trailing on some": "a,b,c,\n1.5,-2,30\n0.25,7,10,\n-4,1,20\n",
    "aligned": "  a    b   c\n 1.5  -2  30\n0.25   7  10\n  -4   1  20\n",
    "spaces after commas": "a, b, c\n1.5, -2, 30\n0.25, 7, 10\n-4, 1, 20\n",
    "spaces, trailing": "a, b, c, \n1.5, -2, 30, \n0.25, 7, 10, \n-4, 1, 20, \n",
    "spaces and quotes": 'a, b, c\n1.5, -2, 30\n0.25, "7", 10\n-4, 1, 20\n',
    "empty rows last": "a,b,c,\r\n1.5,-2,30,\r\n0.25,7,10,\r\n-4,1,20,\r\n,,,\r\n,,,\r\n",
    "empty rows among and last": "a,b,c\n1.5,-2,30\n,,\n0.25,7,10\n-4,1,20\n,,",
    "decimal commas": "sep=;\na;b;c\n1,5;-2;30\n0,25;7;10\n-4;1;20\n",
    "quoted decimal commas": 'a,b,c\n"1,5",-2,30\n"0,25",7,10\n-4,1,20\n',
    "quoted": '"a","b","c"\n"1.5","-2","30"\n"0.25","7","10"\n"-4","1","20"\n',
    "comments": "% one\n# two, 2\na,b,c\n1.5,-2,30\n# note\n0.25,7,10\n% note\n-4,1,20\n",
    "titles": "Run 3, left arm,\nSubject,12\n,,\na,b,c\n1.5,-2,30\n0.25,7,10\n-4,1,20\n",
    "units": "a,b,c\nmV,-,(ppm)\n1.5,-2,30\n0.25,7,10\n-4,1,20\n",
    "empty rows": "\na,b,c\n\n1.5,-2,30\n,,\n0.25,7,10\n \n-4,1,20\n,,\n\n",
    "header again": "a,b,c\n1.5,-2,30\na,b,c\n0.25,7,10\n-4,1,20\n",
    "savetxt": "# a,b,c\n1.5e0,-2e0,3e1\n2.5e-1,7e0,1e1\n-4e0,1e0,2e1\n",
    "minus signs": "a,b,c\n1.5,\N{MINUS SIGN}2,30\n0.25,+7,10\n\N{MINUS SIGN}4,1,20\n",
    "row index": ",a,b,c\n7,1.5,-2,30\n2,0.25,7,10\n5,-4,1,20\n",
    "notes": 'a,b,c,note\n1.5,-2,30,\n0.25,7,10,"moved, a bit"\n-4,1,20,\n',
    "dates": "date, a, b, c\n" + "".join(f"2024-03-14 10:00:00, {a}, {b}, {c}\n" for a, b, c in VALUES),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_recording(put, spelling):
    (recording,) = read(put(SPELLINGS[spelling]))
    assert (recording.channels, recording.frames.tolist(), recording.label) == (
        ("a", "b", "c"),
        VALUES,
        "fist",
    )
    assert recording.frames.flags.c_contiguous


@pytest.mark.parametrize(
    ("text", "frames"),
    [
        ("1,2\n3,4\n", [[1, 2], [3, 4]]),
        ("5\n6\n", [[5], [6]]),
        ("1,5;2,5\n", [[1.5, 2.5]]),
        ("My title\n1,2,3\n", [[1, 2, 3]]),
        ("0,1,2\n0.5,1.5,2.5\n", [[0.5, 1.5, 2.5]]),
        ("label,400,410\nx,1,2\n", [[1, 2]]),
        ('a,b\n"1,234.5",1\n"12.5",2\n', [[1234.5, 1], [12.5, 2]]),
        ("a;b\n1.234,5;1\n1 000,5;2\n12,5;3\n", [[1234.5, 1], [1000.5, 2], [12.5, 3]]),
        ("a;b\n3\xa0480;1\n1'200;2\n", [[3480, 1], [1200, 2]]),
        ("a,b\nTrue,1\nFalse,2\n", [[1, 1], [0, 2]]),
        (b"a (\xb0C),b\n1,2\n", [[1, 2]]),
    ],
)
def test_small_tables(put, text, frames):
    assert read(put(text))[0].frames.tolist() == frames


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "line 4: 2 values, but the header has 3"),
        ("1,2,3\n" * 50 + "4,5,6,7\n1,2,3\n", "line 51: 4 values"),
        ("1,2\n" + "1,2,3\n" * 9, "line 1: 2 values"),
        ("1,2,3,4\n" + "1,2,3\n" * 9, "line 1: 4 values"),
        ("a,b\n" + "1,2,3\n" * 9, "line 2: 3 values, but the header has 2"),
        ("a,b,c\n" + "1,2\n" * 9, "line 2: 2 values, but the header has 3"),
        ("a,b,label\n" + "1,2,3\n" * 9 + "1,3\n", "line 11: 2 values"),
        ("a b label\n" + "1 2 3\n" * 9 + "1 3\n", "line 11: 2 values"),
        ("# c\na,b\n1,2\n\n3,NaN\n", "line 5: column b holds 'NaN'"),
        ("a,b\n1,2\nnan,nan\n3,4\n", "line 3: column a holds 'nan'"),
        ("a,b\n1,2\n3,\n4,5\n", "line 3: column b has no value"),
        ("1,x,3\n4,5,6\n7,8,9\n", "line 1: column ch2 holds 'x'"),
        ("a,b\n1,5\n2,True\n3,7\n", "line 3: column b holds 'True'"),
        ("a,b\n1,inf\n2,3\n", "line 2: column b holds 'inf'"),
        ("a,b\n1,2 mV\n2,3 mV\n", "line 2: column b holds '2 mV'"),
        ("a\tb\n1\t1,234\n2\t987\n", "line 2: column b holds '1,234'"),
        ("a;b\n1,5;2.345\n2,5;1.183\n", "line 2: column b holds '2.345'"),
        ('a,label\n1,"x\n2,y\n', "line 2: a quote"),
        (b"a,label\n1,caf\xe9\n", "not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        ("a,b\n1,2\n3\r,4\n", "line 3: 1 value"),
        ("a,b\n", "no rows"),
        ("", "no rows"),
        ("time,label\n1,a\n", "no signal column"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_table_gets_its_file_and_line(put, text, message):
    with pytest.raises(DataError, match=f"fist.csv.*{message}"):
        read(put(text))


@pytest.mark.parametrize(
    "labels",
    [["7", "-1", "007", "1.0", ""], ["#1", "NA", "None", "กำมือ", 'a"b', "x,y", "=1+1", "C#", "time"]],
)
@pytest.mark.parametrize("first", [True, False])
def test_labels_keep_their_text(put, labels, first):
    columns = [("Class", labels), ("a", NOISE[: len(labels), 0]), ("b", NOISE[: len(labels), 1])]
    (recording,) = read(put(dict(columns if first else columns[::-1])))
    assert recording.frame_labels.tolist() == labels
    assert describe(recording)["labels"] == {label: 1 for label in labels if label}


@pytest.mark.parametrize("labels", [["rest", "007", "NA"], ["TRUE", "false", "True"], ["inf", "1e3", "nan"]])
@pytest.mark.parametrize("comma", [",", ", "])
def test_labels_keep_their_text_whatever_the_first_is(put, labels, comma):
    rows = "".join(f"{value}{comma}{label}\n" for value, label in zip((5, 1, 3), labels, strict=True))
    assert read(put(f"a{comma}label\n{rows}"))[0].frame_labels.tolist() == labels


def test_a_table_with_more_columns_than_rows(put):
    values = NOISE.T / 4 + 0.125
    (recording,) = read(put({f"f{i}": column for i, column in enumerate(values.T)}))
    assert recording.frames.tolist() == values.tolist()


def test_groups_and_targets_are_kept_as_text(put):
    path = put("Subject_ID,batch,a,ppm,gas\n007,1,5,1.50,x\n008,1,6,2,y\n")
    (recording,) = read(path, keep=["PPM"], label_column="gas")
    assert recording.channels == ("a",)
    kept = {name: values.tolist() for name, values in recording.columns.items()}
    assert kept == {"Subject_ID": ["007", "008"], "batch": ["1", "1"], "PPM": ["1.50", "2"]}
    assert read(put("1,2,x\n3,4,y\n"), label_column=3)[0].frame_labels.tolist() == ["x", "y"]


def test_columns_are_picked_by_name_or_number(put):
    path = put(SPELLINGS["plain"])
    assert read(path, channels=["C", 1])[0].frames[0].tolist() == [30, 1.5]
    assert read(path, channels="c, 1-2")[0].channels == ("c", "a", "b")
    assert describe(read(path, ignore=["2"])[0])["left_out"] == {"b": "not chosen"}
    for option in ("channels", "ignore", "keep", "label_column"):
        with pytest.raises(DataError, match=r"no column 'd'.*a, b, c"):
            read(path, **{option: "d"})


STEPS = np.arange(200)


@pytest.mark.parametrize(
    ("name", "times", "rate"),
    [
        ("timestamp", 11942236 + STEPS * 250, 4),
        ("timestamp", STEPS * 0.0625, 16000),
        ("Time (s)", STEPS * 10, 0.1),
        ("time", STEPS / 200, 200),
        ("t", STEPS / 200, 200),
        ("millis", np.floor(STEPS * 2.5), 400),
        ("time_ms", np.floor(STEPS * 1.05), 952),
        ("time_ms", STEPS // 4 * 20, 200),
        ("time_ms", STEPS * 5 + 9000 * (STEPS > 99), 200),
        ("time_ms", STEPS * 5 + STEPS // 20 * 5, 200),
        ("timeUs", STEPS * 500, 2000),
        ("timestamp", 1.7e9 + STEPS / 2, 2),
        ("timestamp", 1_700_000_000_000_000_000 + STEPS * 10**6, 1000),
        ("date", 45365 + STEPS / 43200, 0.5),
        ("when", pd.date_range("2024-03-14 23:59:00", periods=200, freq="2s"), 0.5),
        ("time", STEPS, None),
        ("time", NOISE[:, 7], None),
        ("index", np.random.default_rng(0).permutation(200), None),
        ("Zeit [s]", STEPS / 50, 50),
        ("k", STEPS % 64, None),
    ],
)
def test_a_clock_gives_the_rate_and_is_no_signal(put, name, times, rate):
    (recording,) = read(put({name: times, "a": NOISE[:, 0]}))
    assert recording.channels == ("a",)
    assert recording.rate == (rate and pytest.approx(rate, rel=0.006))


@pytest.mark.parametrize(
    "column", [500 + STEPS // 3, np.sort(NOISE[:, 5]), 900 - 700 * np.exp(-STEPS / 50), STEPS[:1], STEPS[:4]]
)
@pytest.mark.parametrize("header", [True, False])
def test_a_rising_signal_is_no_clock(put, column, header):
    (recording,) = read(put({"mq2": column, "mq3": NOISE[: len(column), 0]}, header=header))
    assert (len(recording.channels), recording.rate) == (2, None)


def test_a_finger_is_no_counter(put):
    assert read(put({"thumb": NOISE[:, 0], "index": NOISE[:, 1]}))[0].channels == ("thumb", "index")


def test_files_decide_together_what_is_a_counter(put):
    counting = put({"a": STEPS, "b": NOISE[:, 0]}, "fist.csv", header=False)
    short = put("7,1\n", "pinch.csv")
    assert [recording.channels for recording in read(counting, short)] == [("ch2",)] * 2
    noisy = put({"a": NOISE[:, 1], "b": NOISE[:, 0]}, "rest.csv", header=False)
    assert read(counting, noisy)[0].channels == ("ch1", "ch2")


@pytest.mark.parametrize(
    ("note", "rate"),
    [("# rate: 200", 200), ("Sample rate;1,5 kHz", 1500), ("# fs=0.1", 0.1), ("# baud rate: 9600", None)],
)
def test_a_stated_rate(put, note, rate):
    assert read(put(f"{note}\na;b;c\n1;2;3\n"))[0].rate == rate


def test_a_given_rate_wins_and_a_disagreement_is_told(put, caplog):
    path = put("# rate: 180\n1,2\n")
    assert read(path, rate=181)[0].rate == 181
    assert not caplog.text
    assert read(path, rate=200)[0].rate == 200
    assert "180 Hz" in caplog.text and "200 Hz" in caplog.text
    with pytest.raises(DataError, match="positive"):
        read(path, rate=float("nan"))


def test_a_column_that_would_give_the_label_away_is_left_out_and_named(put, caplog):
    files = put("NaN,1,2\nNaN,3,4\n", "red.csv"), put("9,5,6\n8,7,8\n", "white.csv")
    assert [recording.channels for recording in read(files)] == [("ch2", "ch3")] * 2
    assert "ch1" in caplog.text and "red.csv" in caplog.text
    assert read(files[1], known_channels=["ch2", "ch3"])[0].frames.tolist() == [[5, 6], [7, 8]]
    assert read(put("a,leak,label\n1,,x\n2,,x\n3,5,y\n"))[0].left_out["leak"] == "empty in some classes"


def test_a_models_channels_are_taken_without_guessing(put):
    path = put({"time_ms": STEPS * 5, "B": STEPS, "spare": np.nan, "a": 3})
    (recording,) = read(path, known_channels=["A", "b"])
    assert (recording.channels, recording.frames[9].tolist(), recording.rate) == (("A", "b"), [3, 9], 200)


def test_unnamed_columns_match_only_a_file_of_the_same_width(put):
    three, four = put("1,2,3\n", "three.csv"), put("1,2,3,4\n", "four.csv")
    with pytest.raises(DataError, match=r"4 channels.*has 3"):
        read(four, known_channels=read(three)[0].channels)
    chosen = read(four, channels=[1, 2, 3])[0].channels
    assert read(four, known_channels=chosen)[0].frames.tolist() == [[1, 2, 3]]
    assert read(three, known_channels=chosen)[0].frames.tolist() == [[1, 2, 3]]


def test_files_must_agree_on_their_channels(put):
    files = [put("a,b\n1,2\n", "p.csv"), put("B,A\n2,1\n", "q.csv"), put("a,b\n1,2\n", "r.csv")]
    assert [recording.frames.tolist() for recording in read(files)] == [[[1, 2]]] * 3
    with pytest.raises(DataError, match=r"odd.csv has 3 channels.*p.csv has 2"):
        read(files, put("a,b,c\n1,2,3\n", "odd.csv"))


def test_match_channels():
    named = Recording([[1, 2, 3]], channels=("x", "Y", "z"))
    assert match_channels(named, ["y", "X"]).frames.tolist() == [[2, 1]]
    assert match_channels(named, ["a", "b", "c"]).frames.tolist() == [[1, 2, 3]]
    assert match_channels(Recording([[1, 2, 3]]), ["ch0", "ch1", "ch2"]).frames.tolist() == [[1, 2, 3]]
    with pytest.raises(DataError, match="missing: w"):
        match_channels(named, ["x", "y", "w"])
    with pytest.raises(DataError, match=r"3 channels.*has 2"):
        match_channels(Recording([[1, 2, 3]]), ["ch1", "ch2"])


def test_environment_names():
    assert all(map(is_environment, ["Temperature", "temp", "humd", "pres", "RH (%)", "Altitude", "bmeTemp"]))
    assert not any(
        map(is_environment, ["temporalis", "humerus", "espresso", "Alcohol", "Gas_Resistance", "T1"])
    )


def test_limits(put):
    assert len(read(put("1," * 16_399 + "1\n"))[0].channels) == 16_400
    with pytest.raises(DataError, match="limit is 16,400"):
        read(put("1," * 16_400 + "1\n"))
    with pytest.raises(DataError, match="line 1: longer than"):
        read(put("1" * 2_000_000))
    with pytest.raises(DataError, match="longer than 256"):
        read(put(f"a,label\n1,{'x' * 300}\n"))


PIECES = [
    *'01,,;\t \n\n\n\r"#%.-:>\0e',
    "1,2\n",
    "a,b\n",
    "time",
    "label",
    "nan",
    "12:00:01",
    "1e999",
    "9" * 30,
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["csv", "txt", "log"]))
@example("1 1:2 2:3\n\f", "csv")
def test_any_text_gives_finite_frames_or_a_message(tmp_path_factory, text, suffix):
    path = tmp_path_factory.getbasetemp() / f"fuzz.{suffix}"
    path.write_bytes(text.encode())
    with contextlib.suppress(DataError):
        (recording,) = read(path)
        assert recording.frames.size and np.isfinite(recording.frames).all()


def test_reading_a_table_imports_no_heavy_library(tmp_path):
    (tmp_path / "a.csv").write_text("1,2\n")
    code = "import sys, edge_rbf; edge_rbf.read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True).split()
    assert not {"sklearn", "scipy", "numba"} & set(loaded)


def test_a_cut_keeps_the_gaps_inside_it():
    whole = Recording(np.zeros(10), frame_labels=list("aaaaabbbbb"), gaps=(8, 2, 5))
    assert (whole.gaps, whole.cut(2, 9).gaps, whole.cut(0, 2).gaps) == ((2, 5, 8), (3, 6), ())
    assert [run.gaps for run in whole.runs()] == [(2,), (3,)]


@pytest.mark.parametrize(
    ("counts", "gaps"),
    [
        (STEPS, ()),
        (STEPS % 64, ()),
        (STEPS + 3 * (STEPS >= 50) + 2 * (STEPS >= 120), (50, 120)),
        (STEPS % 137, (137,)),
    ],
)
@pytest.mark.parametrize("header", [True, False])
def test_a_counter_that_jumps_or_restarts_marks_a_gap(put, counts, gaps, header):
    assert read(put({"seq": counts, "a": NOISE[:, 0]}, header=header))[0].gaps == gaps


def test_gaps_are_told_once_and_can_be_ignored(put, caplog):
    files = [put({"seq": STEPS + (STEPS >= 50), "a": NOISE[:, 0]}, name) for name in ("p.csv", "q.csv")]
    assert [recording.gaps for recording in read(files)] == [(50,)] * 2
    (warning,) = (record.getMessage() for record in caplog.records if record.levelname == "WARNING")
    assert "2 frames lost, in 2 gaps" in warning and "--ignore seq" in warning
    assert read(files, ignore="seq")[0].gaps == read(files, ignore="seq", known_channels=["a"])[0].gaps == ()


@pytest.mark.parametrize("rate", [950, 980, 996])
def test_a_rounded_clock_has_lost_nothing(put, rate):
    (recording,) = read(put({"ms": np.floor(7.3 + STEPS * 1000 / rate), "a": NOISE[:, 0]}, header=False))
    assert (len(recording.channels), recording.gaps) == (1, ())


@pytest.mark.parametrize(
    "form",
    [
        "%d %b %Y %H:%M:%S",
        "%B %d %Y %I:%M:%S %p",
        "%c",
        "%Y-%m-%d %H:%M:%S +0100",
        "%d.%m.%y %H:%M:%S",
        "%X UTC+1",
    ],
)
@pytest.mark.parametrize("header", [True, False])
def test_a_date_in_any_spelling_is_no_value(put, form, header):
    dates = pd.date_range("2024-03-14 10:00:00", periods=200, freq="2s").strftime(form)
    (recording,) = read(put({"when": dates, "a": NOISE[:, 0], "b": NOISE[:, 1]}, header=header))
    assert (recording.frames.tolist(), recording.rate) == (NOISE[:, :2].tolist(), 0.5)


def test_a_no_break_space_makes_no_second_class(put):
    assert set(read(put("a,label\n1,green tea\n2,green\xa0tea\n"))[0].frame_labels) == {"green tea"}
