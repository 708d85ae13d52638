"""The lines that boards print and terminals save. A file and a stream must read them alike."""

import numpy as np
import pytest

from edge_rbf.errors import DataError
from edge_rbf.recordings.reader import read
from edge_rbf.recordings.text_frames import TextFrames

FRAMES = (np.random.default_rng(0).integers(-999, 9999, (60, 3)) / [1, 100, 1]).tolist()
PLAIN, XYZ = ("ch1", "ch2", "ch3"), ("x", "y", "z")
LINES = {
    "({},{},{})": PLAIN,
    "[{}, {}, {}]": PLAIN,
    "[{} {} {}]": PLAIN,
    "<{}|{}|{}>": PLAIN,
    "b'{},{},{}\\r\\n'": PLAIN,
    "DATA,{},{},{}": PLAIN,
    "$EMG,{},{},{}": PLAIN,
    "$EMG,{},{},{}*4A": PLAIN,
    "a/g:\t{}\t{}\t{}": PLAIN,
    "x - {} C | y - {} % | z - {} ppm": XYZ,
    "X{}Y{}Z{}": ("X", "Y", "Z"),
    "A{} B{} C{}": ("A", "B", "C"),
    "PM 1.0: {} ug/m3, PM 2.5: {} ug/m3, PM 10: {}": ("PM 1.0", "PM 2.5", "PM 10"),
    "[I][main.cpp:42] loop(): {},{},{}": PLAIN,
    "lab/nose/1 {},{},{}": PLAIN,
    "b'{}\\t{}\\t{}\\r\\n'": PLAIN,
    "00> {}, {}, {}": PLAIN,
    "192.168.1.20:4210 {},{},{}": PLAIN,
    "python3[812]: {},{},{}": PLAIN,
    "24:6F:28:10:05:31 x={} y={} z={}": XYZ,
    "x: {} y: {} z: {} ppm with 2 decimals of accuracy": XYZ,
    "Received: {} {} {}": PLAIN,
    "Raw = {} / {} / {}": PLAIN,
    "{} mV, {} V, {} ppm": PLAIN,
    "{}mV {}% {}ohm": PLAIN,
    "x={} y={} z={}": XYZ,
    "x = {}; y = {}; z = {};": XYZ,
    "x: {} | y: {} | z: {}": XYZ,
    "x {} y {} z {}": XYZ,
    "x,{},y,{},z,{}": XYZ,
    "x:\t{}\ty:\t{}\tz:\t{}": XYZ,
    "x: {}°C y: {}% z: {} m/s^2": XYZ,
    "x: {} deg C  y: {} %RH  z: {} ug/m3": XYZ,
    "x:{},state:open,y:{},z:{},ok:true": XYZ,
    '{{"x": {}, "y": {}, "z": {}}}': XYZ,
    "{{'x': {}, 'y': {}, 'z': {}}}": XYZ,
    "x = {} *C\ny = {} %\nz = {} KOhms\n": XYZ,
    "x: {} ppm\ny: {}\nz: {}\n-----": XYZ,
    "x: {}, y: {}\nz: {}": XYZ,
    "x:\n{}\ny:\n{}\nz:\n{}": XYZ,
    "\x1b[32mx={} y={} z={}\x1b[0m": XYZ,
    "MQ135: {} MQ-3: {} PM2.5: {}": ("MQ135", "MQ-3", "PM2.5"),
    "Sensor 1: {}, Sensor 2: {}, Sensor 3: {}": ("Sensor 1", "Sensor 2", "Sensor 3"),
    "Sensor 1 = {}\nSensor 2 = {}\nSensor 3 = {}": ("Sensor 1", "Sensor 2", "Sensor 3"),
    "A[0]={} A[1]={} A[2]={}": ("A[0]", "A[1]", "A[2]"),
    "0:{},1:{},2:{}": ("ch0", "ch1", "ch2"),
    "CO2 (ppm): {}\tTemp (C): {}\tGas level: {}": ("CO2 (ppm)", "Temp (C)", "Gas level"),
    "acc: {}, {}\ngas: {}": ("acc 1", "acc 2", "gas"),
    '{{"emg": [{}, {}], "gas": {}}}': ("emg 1", "emg 2", "gas"),
    "Left\nValue: {}\nRight\nValue: {}\nGas\nValue: {}": ("Left Value", "Right Value", "Gas Value"),
    "Sensor 1:\nraw = {}\nSensor 2:\nraw = {}\nSensor 3:\nraw = {}": tuple(f"Sensor {i} raw" for i in "123"),
    "--- New reading ---\nx: {}\ny: {}\nz: {}\nAll is well": XYZ,
    "left: {}\nright: {}\ngas: {} ppm": ("left", "right", "gas"),
}
STAMPS = [
    "14:20:{s:06.3f} > ",
    "14:20:{s:06.3f} -> ",
    "[14:20:{s:06.3f}] ",
    "[2025-02-11 14:20:{s:09.6f}] ",
    "2025-02-11 14:20:{w:02}\t",
    "2025-02-11T14:20:{s:06.3f}+01:00 ",
    "2025-02-11 14:20:{w:02},{ms:03} - ",
    "2/11/2025 2:20:{w:02} PM: ",
    "11.02.2025 14:20:{s:06.3f};",
    "14:20:{w:02}:{ms:03} -> ",
    "[00:00:{s:06.3f},000] <inf> ",
    "I ({n}00) ",
    "2025/3/5 0:0:{w},",
    "2025/3/5 (Tuesday) 0:0:{w} ",
    "9:5:{w} ",
    "[{n:4}00][I][main.cpp:42] ",
    "20:{s:06.3f} > ",
    "[0 00:00:{s:06.3f}] ",
    "[{s:12.6f}] ",
    "[Tue Feb 11 14:20:{w:02} 2025] ",
    "11 Feb 2025 14:20:{s:06.3f} ",
]
BANNER = "--- Terminal on COM3 | 9600 8-N-1\nets Jul 29 2019 12:21:46\n" + "load:0x3fff0030,len:1184\n" * 5


def text_of(line, stamp="", frames=FRAMES):
    return "".join(
        stamp.format(s=i / 10, w=i // 10, ms=i % 10 * 100, n=i) + part + "\r\n"
        for i, frame in enumerate(frames)
        for part in line.format(*(f"{value:g}" for value in frame)).split("\n")
    )


def from_file(tmp_path, text, name="fist.log"):
    (tmp_path / name).write_bytes(text.encode())
    return read(tmp_path / name)[0]


def from_stream(text):
    parser = TextFrames()
    return parser.feed(text.encode()).tolist(), parser


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize("stamp", ["", STAMPS[0], STAMPS[4]])
@pytest.mark.parametrize("banner", ["\n", BANNER], ids=["", "banner"])
def test_values_in_any_usual_punctuation(tmp_path, line, stamp, banner, caplog):
    text = banner + text_of(line, stamp)
    frames, parser = from_stream(text)
    assert (frames, parser.channels, parser.lost, parser.unread) == (FRAMES, LINES[line], 0, "")
    for name in ("fist.log", "fist.txt"):
        recording = from_file(tmp_path, text, name)
        assert (recording.frames.tolist(), recording.rate) == (FRAMES, 10 if stamp else None)
    assert "Not read" not in caplog.text


@pytest.mark.parametrize("stamp", STAMPS)
@pytest.mark.parametrize("line", ["{},{},{}", "{} {} {}", "{}\t{}\t{}", "x:{} y:{} z:{}", "({}, {}, {})"])
@pytest.mark.parametrize("name", ["fist.log", "fist.txt", "fist.csv"])
def test_a_time_stamp_takes_no_value_and_gives_the_rate(tmp_path, stamp, line, name):
    assert from_stream(text_of(line, stamp))[0] == FRAMES
    recording = from_file(tmp_path, text_of(line, stamp), name)
    assert (recording.frames.tolist(), recording.rate) == (FRAMES, 10)


@pytest.mark.parametrize("stamped", [True, False])
def test_a_line_of_names_in_a_stamped_log(tmp_path, stamped):
    text = "14:19:59.000 > " * stamped + "x,y,z\n" + text_of("{},{},{}", STAMPS[0])
    recording = from_file(tmp_path, text, "fist.txt")
    assert (recording.channels, recording.frames.tolist()) == (XYZ, FRAMES)


@pytest.mark.parametrize("start", ["Sample {n}: ", "{n}: ", "{n}00: ", "[{s:.3f}] ", "t={n}00 ms ", "#{n} "])
@pytest.mark.parametrize("count", [20, 60])
def test_a_boards_own_count_or_clock_is_no_channel(tmp_path, start, count):
    text = "\n" + text_of("x={}, y={}, z={}" if "t=" in start else "{}, {}, {}", start, FRAMES[:count])
    assert from_file(tmp_path, text).frames.tolist() == FRAMES[:count]


@pytest.mark.parametrize("line", ["{};{};{}", "x: {} C, y: {} %, z: {} hPa", "x={}V y={}V z={}V"])
def test_decimal_commas(tmp_path, line):
    text = "\n" + text_of(line).replace(".", ",")
    assert from_stream(text)[0] == from_file(tmp_path, text).frames.tolist() == FRAMES


def test_teleplot_with_several_points_on_a_line(tmp_path):
    text = "".join(
        f">{name}:"
        + ";".join(f"{1000 + 5 * i}:{FRAMES[i][place]:g}" for i in range(first, first + 4))
        + "§mV\n"
        for first in range(0, 60, 4)
        for place, name in enumerate(XYZ)
    )
    recording = from_file(tmp_path, text)
    assert (recording.frames.tolist(), recording.channels, recording.rate) == (FRAMES, XYZ, 200)
    assert from_stream(text)[0] == FRAMES


@pytest.mark.parametrize(
    "waiting", ["Warming up {} s", "Warm-up: {} s", "{}...", "Calibrating {}%", "{} seconds left"]
)
@pytest.mark.parametrize("line", ["{},{},{}", "x: {}\ny: {}\nz: {}"])
def test_a_countdown_does_not_set_the_layout(tmp_path, waiting, line):
    text = "\n" + "".join(waiting.format(i) + "\n" for i in range(90, 0, -1)) + text_of(line)
    assert from_stream(text)[0] == from_file(tmp_path, text).frames.tolist() == FRAMES


def test_no_number_is_dropped_without_a_word(tmp_path, caplog):
    text = "battery: 3.7 V\n".join(
        text_of("x:{} y:{} z:{}", frames=FRAMES[i : i + 10]) for i in range(0, 60, 10)
    )
    assert from_file(tmp_path, text).frames.tolist() == FRAMES
    assert "battery: 3.7 V" in caplog.text
    assert from_stream(text)[1].unread == "battery: 3.7 V"


def test_a_value_in_another_unit_is_not_mixed_in():
    frames, parser = from_stream(text_of("x: {} mV, y: {}, z: {}") + "x: 1.2 V, y: 2, z: 3\n")
    assert (frames, parser.lost) == (FRAMES, 1)


def test_when_nothing_parses_a_line_is_shown(tmp_path):
    text = "".join(f"0x{i}F_{i * 7}\n" for i in range(60))
    with pytest.raises(DataError, match=r"0x\d+F_\d+"):
        from_file(tmp_path, text)
    assert from_stream(text)[1].example == "0x59F_413"


def test_an_outage_in_a_log_is_a_gap(tmp_path):
    text = "\n" + "nan,nan,nan\n".join(["", "", "", *[""] * 40]).join([text_of("{},{},{}")] * 2)
    assert from_file(tmp_path, text).gaps == (60,)


@pytest.mark.parametrize(
    "row",
    ["{},{},{},class 2", "{},{},{},Iris-setosa", "2025-02-11 14:20,{},{},{}", "14:20:00.123,{},{},{},fist"],
)
def test_a_table_with_text_in_it_is_no_log(tmp_path, row):
    recording = from_file(tmp_path, text_of(row), "fist.txt")
    assert (recording.frames.tolist(), recording.form) == (FRAMES, "CSV")


def test_a_last_line_with_no_end_is_read_if_it_is_plainly_whole(tmp_path, caplog):
    assert from_file(tmp_path, text_of("({}, {}, {})").rstrip()).frames.tolist() == FRAMES
    assert from_file(tmp_path, text_of("x:{} y:{} z:{}").rstrip()).frames.tolist() == FRAMES
    assert "may be cut" not in caplog.text
    cut = text_of("x:{} y:{} z:{}.0") + "x:1 y:2 z:3"
    assert from_file(tmp_path, cut).frames.tolist() == FRAMES
    assert "may be cut" in caplog.text


@pytest.mark.parametrize("line", ["{}\t{}\t{}", "{} {} {}", "x={}; y={}; z={}"])
def test_decimal_commas_between_other_separators(tmp_path, line):
    text = "".join(f"14:20:{i:02} -> {line.format(*row)}\n" for i, row in enumerate(FRAMES))
    assert from_file(tmp_path, text.replace(".", ",")).frames.tolist() == FRAMES


@pytest.mark.parametrize("date", ["14.03.25", "03-14", "2025年03月14日"])
def test_a_pause_in_the_stamps_is_a_gap(tmp_path, date):
    text = "".join(f"{date} 14:2{i // 50}:{i:02} {a},{b},{c}\n" for i, (a, b, c) in enumerate(FRAMES))
    recording = from_file(tmp_path, text)
    assert (recording.frames.tolist(), recording.rate, recording.gaps) == (FRAMES, 1, (50,))
    assert read(recording.source, ignore="stamps")[0].gaps == ()


def test_headings_that_take_turns_part_lines_that_look_alike(tmp_path):
    text = "".join(f"Acc:\n{a},{b}\nGyro:\n{b},{c}\n" for a, b, c in FRAMES)
    frames, parser = from_stream(text)
    assert frames == from_file(tmp_path, text).frames.tolist() == [[a, b, b, c] for a, b, c in FRAMES]
    assert parser.channels == ("Acc 1", "Acc 2", "Gyro 1", "Gyro 2")


def test_a_short_log_of_words_and_one_plain_line():
    parser = TextFrames()
    parser.feed(b"\nDATA,TIME,306,293\nDATA,TIME,305,273\n268,302,1\n")
    assert len(parser.finish())


@pytest.mark.parametrize("sign", ["-  ", "\N{MINUS SIGN}"])
@pytest.mark.parametrize("line", ["x: {} y: {} z: {}", "{}, {}, {}"])
def test_a_sign_is_never_lost(tmp_path, sign, line):
    text = "\n" + text_of(line).replace("-", sign)
    assert from_stream(text)[0] == FRAMES
    assert from_file(tmp_path, text).frames.tolist() == FRAMES


def test_a_dash_that_may_be_a_sign_loses_its_line():
    frames, parser = from_stream("\n" + text_of("{} {} {}") + "1 - 2 3\n")
    assert (frames, parser.lost) == (FRAMES, 1)


def test_names_in_every_frame_are_no_values():
    assert from_stream(text_of("A0,A1,A2\n{},{},{}"))[0] == FRAMES
