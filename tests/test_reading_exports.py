"""Tables as instruments and loggers write them: clocks, headers of several rows, margins and footers."""

import itertools
import tracemalloc

import numpy as np
import pytest

from edge_rbf.errors import DataError
from edge_rbf.recordings import delimited
from edge_rbf.recordings.reader import read

RANDOM = np.random.default_rng(1)
SIGNAL = RANDOM.normal(0, 50, (600, 2)).round(2)
STEPS = np.arange(600)


@pytest.fixture(params=["one block", "many blocks"])
def put(request, tmp_path, monkeypatch):
    if request.param == "many blocks":
        for name, size in {"_BLOCK": 200, "_BLOCK_A_COLUMN": 2, "_LAST_BLOCK": 200}.items():
            monkeypatch.setattr(delimited, name, size)

    def write(text, name="fist.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def rows(form, count=40, rate=1000):
    """`form` has the channels a and b, the row i and the time t."""
    return "".join(
        form.format(a=a, b=b, i=i, t=f"{i / rate:.6f}") + "\n" for i, (a, b) in enumerate(SIGNAL[:count])
    )


def arrivals(rate, burst, apart):
    return (STEPS // burst + 1) * burst / rate + STEPS % burst * apart


CLOCKS = {
    "uneven seconds": (np.cumsum(RANDOM.choice([0.002, 0.002, 0.003], 600)), 428),
    "a loop with a varying delay": (81_234 + np.cumsum(RANDOM.integers(2, 19, 600)), 100),
    "a clock coarser than the frames": (1.7e9 + STEPS // 100, 100),
    "a radio's bursts": (1.7e9 + arrivals(250, 120, 1e-5), 250),
    "a USB driver's bursts": (1.7e9 + arrivals(1000, 16, 1.5e-4), 1000),
    "pairs in a packet": (1.7e12 + STEPS // 2 * 10, 200),
    "bursts, from zero": (arrivals(200, 10, 2e-4) - 0.05, 200),
    "a backlog": (1.7e9 + np.maximum(STEPS / 10, 20 + STEPS / 2000), 10),
    "a stall that is made up for": (
        1.7e9 + np.where((STEPS > 200) & (STEPS < 300), 3 + STEPS / 1e6, STEPS / 100),
        100,
    ),
    "pauses between takes": (STEPS / 200 + STEPS // 100 * 5, 200),
    "a fresh start for each take": (STEPS % 150 / 500, 500),
    "the ticks of Windows": (1.7e9 + np.floor(STEPS / 200 * 64) / 64, 200),
    "a logger that uploads every three seconds": (1.7e9 + arrivals(10, 30, 1e-5), 10),
}
PAUSES = {"pauses between takes": (100, 200, 300, 400, 500), "a fresh start for each take": (150, 300, 450)}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("form", ["{t},{a},{b}", "{i},{t},{a},{b}", "{a},{b},{t}", "stamp,a,b\n{t},{a},{b}"])
def test_a_clock_is_no_signal_and_gives_the_rate(put, clock, form):
    times, rate = CLOCKS[clock]
    header, _, row = form.rpartition("\n")
    lines = [
        row.format(t=f"{t:.6f}", i=i, a=a, b=b)
        for i, (t, (a, b)) in enumerate(zip(times, SIGNAL, strict=True))
    ]
    (recording,) = read(put("\n".join([header, *lines, ""])))
    assert recording.frames.tolist() == SIGNAL.tolist()
    assert recording.rate == pytest.approx(rate, rel=0.03)
    assert recording.gaps == PAUSES.get(clock, ())


def clock_text(seconds):
    return f"2025-03-14 {int(seconds) // 3600 % 24:02}:{int(seconds) // 60 % 60:02}:{seconds % 60:06.3f}"


def timed(times, name="time_s"):
    return f"{name},a,b\n" + "".join(f"{t},{a},{b}\n" for t, (a, b) in zip(times, SIGNAL, strict=True))


@pytest.mark.parametrize("shown", [float, int, clock_text])
def test_a_long_pause_is_a_gap_and_midnight_is_none(put, shown, monkeypatch, caplog):
    monkeypatch.setattr(delimited, "SAMPLE_ROWS", -1 if delimited._BLOCK > 200 else 1000)  # parsed in strides
    path = put(timed(map(shown, 86_300 + STEPS + 3 * (STEPS >= 200) + 90 * (STEPS >= 411)), "time"))
    assert read(path)[0].gaps == (411,)
    assert "--ignore time" in caplog.text
    assert read(path, ignore="time")[0].gaps == ()


def test_a_sensor_that_sleeps_between_cycles_has_lost_nothing(put):
    assert read(put(timed(STEPS / 8 + STEPS // 20 * 9)))[0].gaps == ()


def test_a_pause_among_bursts_is_a_gap(put):
    assert read(put(timed(1.7e9 + arrivals(100, 40, 1e-5) + 30 * (STEPS >= 200))))[0].gaps == (200,)


def test_a_clock_that_wraps_round_has_lost_nothing(put):
    assert read(put(timed((64_000 + 10 * STEPS) % 65_536, "millis")))[0].gaps == ()


def test_a_clock_that_stalls_and_catches_up_slowly_has_lost_nothing(put):
    late = np.where(STEPS >= 200, np.maximum(0.3 - (STEPS - 200) / 500, 0), 0)
    assert read(put(timed(1.7e9 + STEPS / 100 + late)))[0].gaps == ()


@pytest.mark.parametrize("shown", [lambda second: 1.7e9 + second, clock_text])
@pytest.mark.parametrize("name", ["date", "t", "logged", None])
def test_a_clock_that_runs_backward_is_no_signal_and_moves_no_row(put, shown, name):
    text = timed(map(shown, 5000 - STEPS), name).removeprefix("None,a,b\n")
    (recording,) = read(put(text))
    assert (recording.frames.tolist(), recording.rate, recording.gaps) == (SIGNAL.tolist(), None, ())


def test_a_countdown_and_a_falling_resistance_move_no_row(put):
    lines = "".join(f"{i},{clock_text(900 - i)},{2e9 - 1e4 * i},{SIGNAL[i, 0]}\n" for i in STEPS)
    (recording,) = read(put("time_s,remaining,ohms,a\n" + lines))
    assert (recording.channels, recording.rate) == (("ohms", "a"), 1)
    assert recording.frames[:, 1].tolist() == SIGNAL[:, 0].tolist()


@pytest.mark.parametrize("separator", ",;\t")
def test_a_date_in_words_does_not_make_spaces_the_separator(put, separator):
    text = "time,mq 2,mq 3\n" + rows("14 Mar 2025 10:00:{i:02},{a},{b}")
    assert read(put(text.replace(",", separator)))[0].channels == ("mq 2", "mq 3")


def test_a_date_in_six_columns_is_no_signal(put):
    assert read(put(rows("2025,3,14,9,59,{i},{a},{b}")))[0].frames.tolist() == SIGNAL[:40].tolist()


@pytest.mark.parametrize(("names", "keys"), [("sensor,value", ("mq2", "mq3")), ("_field,_value", "xy")])
def test_a_row_for_each_value_is_refused(put, names, keys):
    with pytest.raises(DataError, match="a row for each value"):
        read(put(f"time,{names}\n" + rows(f"{{t}},{keys[0]},{{a}}\n{{t}},{keys[1]},{{b}}")))


@pytest.mark.parametrize(
    ("text", "label", "channels"),
    [
        ("time_s,sensor,state\n" + rows("{t},{a},0", 20) + rows("1{t},{b},1", 20), "state", ("sensor",)),
        ("sensor,state\n" + rows("{a},on\n{b},off"), "state", ("sensor",)),
        ("sensor,value\n" + rows("{a},{b}"), None, ("sensor", "value")),
        ("sensor,value\n" + rows("mq2,{a}\nmq3,{b}"), "sensor", ("value",)),
        ("sensor_id,value\n" + rows("1,{a}") + rows("2,{b}"), None, ("value",)),
    ],
    ids=["numbered states", "named states", "two channels", "keys as labels", "one sensor after another"],
)
def test_such_names_alone_are_not_refused(put, text, label, channels):
    assert read(put(text), label_column=label)[0].channels == channels


@pytest.mark.parametrize("doses", [(15.625, 125, 250, 500), (1.563, 3.125, 6.25, 12.5, 100, 200, 400, 800)])
def test_a_dilution_series_has_no_points_for_thousands(put, doses):
    text = "a,b\n" + "".join(f"{dose},{b}\n" for dose, b in zip(doses * 5, SIGNAL[:, 1], strict=False))
    assert read(put(text))[0].frames[:, 0].tolist() == list(doses * 5)


def test_points_for_thousands_are_refused(put):
    counts = [f"{count:,}".replace(",", ".") for count in range(900, 1100, 7)]
    with pytest.raises(DataError, match=r"line 17: column a holds '1\.005'"):
        read(put("a\tb\n" + "".join(f"{count}\t{count}\n" for count in counts)))


@pytest.mark.parametrize("form", ["{}-", "({})"])
def test_an_accountants_minus_loses_no_channel(put, form):
    with pytest.raises(DataError, match="line 3: column b"):
        read(put("a,b\n1,2\n" + "".join(f"{i % 3},{form.format(i)}\n" for i in range(30))))


def test_a_no_break_space_in_a_name_is_a_space(put):
    assert read(put("left\xa0arm,b\n" + rows("{a},{b}")))[0].channels == ("left arm", "b")


def test_a_single_burst_gives_no_rate(put):
    text = "".join(f"{1.7e9 + i / 1e5:.6f},{a}\n" for i, a in enumerate(SIGNAL[:100, 0]))
    (recording,) = read(put(text))
    assert (len(recording.channels), recording.rate) == (1, None)


@pytest.mark.parametrize(
    "name",
    ["entry_id", "Sub Frame", "SampleCounter", "pkt_num", "X[s]", "X_Value", "ts_us", "Zeitstempel", "k"],
)
def test_clocks_and_counters_in_a_short_file(put, name):
    assert read(put(f"a,{name},b\n" + rows("{a},{i},{b}", 10)))[0].channels == ("a", "b")


@pytest.mark.parametrize("header", ["", "s1,s2,s3\n", "MOS_S1,R_s,GSR (uS)\n"])
@pytest.mark.parametrize("frames", [12, 40, 300])
def test_sensors_that_rise_together_are_no_clocks(put, header, frames):
    rise = 1 - np.exp(-np.arange(frames)[:, None] / (frames * np.array([0.4, 0.8, 1.5])))
    text = "".join(",".join(f"{value:.3f}" for value in row) + "\n" for row in 100 + 300 * rise)
    assert len(read(put(header + text))[0].channels) == 3


@pytest.mark.parametrize("header", ["", "a,b,c,d\n"])
def test_the_factors_of_an_experiment_are_no_clocks(put, header):
    text = "".join(",".join(row) + "\n" for row in itertools.product("12345", repeat=4))
    assert len(read(put(header + text))[0].channels) == 4


def test_a_clock_in_a_very_short_file_with_no_header(put):
    (recording,) = read(put(rows("{t},{a},{b}", 5)))
    assert (len(recording.channels), recording.rate) == (2, 1000)


def test_a_word_in_every_row_makes_none_a_header(put):
    assert read(put(rows("DATA,TIME,{a},{b}")))[0].frames.tolist() == SIGNAL[:40].tolist()


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("hh,mm,ss", lambda i: f"{(23 + (i > 1)) % 24},{(59 + (i + 58) // 60) % 60},{(i + 58) % 60}"),
        ("p", lambda i: i // 2 % 256),
        ("systick", lambda i: 5000 + 10 * i + i % 3),
        ("dt_ms", lambda i: 10 + i % 2),
    ],
)
def test_clocks_in_parts_and_counters_that_repeat(put, names, cells):
    text = "".join(f"{a},{b},{cells(i)}\n" for i, (a, b) in enumerate(SIGNAL))
    (recording,) = read(put(f"a,b,{names}\n{text}"))
    assert (recording.channels, recording.gaps) == (("a", "b"), ())


def test_a_date_written_as_one_number_and_a_mains_frequency(put):
    text = "".join(f"2025030423{58 + i // 60}{i % 60:02},{a}\n" for i, a in enumerate(SIGNAL[:100, 0]))
    assert read(put(f"timestamp,a\n{text}"))[0].rate == 1
    assert read(put("# Frequency: 50 Hz notch\n" + rows("{a},{b}")))[0].rate is None


def test_a_lone_sorted_feature_is_no_clock(put):
    assert read(put("x,y\n" + rows("{t},{a}")), keep="y")[0].channels == ("x",)


FRAMES_AND_PARTS = "".join(f"{i // 10 + 1},{i % 10},{a},{b}\n" for i, (a, b) in enumerate(SIGNAL[:40]))
EXPORTS = {
    "a clock for each channel": "X [s],A,X [s],B\n" + rows("{t},{a},{t},{b}"),
    "in capitals": "X[S],A,X[S],B\n" + rows("{t},{a},{t},{b}"),
    "named clocks": "A Time Series (s),A,B Time Series (s),B\n" + rows("{t},{a},{t},{b}"),
    "a row of rates": "Recorded:, today\nA, B\n1000 Hz, 1 kHz\n" + rows("{a}, {b}"),
    "units, then rates": "A,B\nmV,mV\n1000Hz,1000Hz\n" + rows("{a},{b}"),
    "rates, then units": "t,A,B\n,1000 Hz,1000 Hz\ns,mV,mV\n" + rows("{t},{a},{b}"),
    "an interval of something else": "Interval: 5 min\nTime (s),A,B\n" + rows("{t},{a},{b}"),
    "a title as wide as the names": "Ann,left arm,Monday\nSamples,A,B\n# rate: 1000\n" + rows("{i},{a},{b}"),
    "pandas's rows of names": "# rate: 1000\n,emg,acc\n,A,B\nidx,,\n" + rows("{i},{a},{b}"),
    "some odd units": "Time,A,B\nms,mV,no_units\n" + rows("{i},{a},{b}"),
    "how each was sampled": '"Time","RECORD","A","B"\n"s","RN","mV","Deg C"\n"","","Smp","Avg"\n'
    + rows("{t},{i},{a},{b}"),
    "rows of settings": "Time,A,B\nUnit,mV,mV\nGain,1,1\nSampling rate (Hz),1000,1000\n"
    + rows("{t},{a},{b}"),
    "a row of lengths": "sec\tA\tB\n\t40\t40\n" + rows("{t}\t{a}\t{b}"),
    "numbered clocks": "t1,A,t2,B\n" + rows("{t},{a},{t},{b}"),
    "two clocks": "seconds_elapsed,A,B,year,month\n" + rows("{t},{a},{b},2025,2"),
    "a unit for the clock": "X\tA\tB\nsec\tVolts\tm/s^2\n" + rows("{t}\t{a}\t{b}"),
    "a bare rate": "Devices\n1000\n,,Band - Voltage,\nFrame,Sub Frame,A,B\n,,V,V\n" + FRAMES_AND_PARTS,
    "a second table": "Devices\n1000\nFrame,Sub Frame,A,B\n"
    + FRAMES_AND_PARTS
    + "\nTrajectories\n100\nFrame,Sub Frame,X,Y,Z\n,,mm,mm,mm\n"
    + rows("{i},0,1,2,3", 3),
    "an interval": "Interval=\t1 ms\nChannelTitle=\tA\tB\nRange=\t10.000 V\t10.000 V\n"
    + rows("{t}\t{a}\t{b}"),
    "time a sample": "take.acq\n1 msec/sample\n2 channels\nA\tB\t\n" + rows("{a}\t{b}\t"),
    "settings in columns": "type,name,frequency,count\nrecord,grip,1000,40\n\nA,B\n" + rows("{a},{b}"),
    "no clock column": "Writer_Version\t2\nChannels\t2\t\t\nSamples\t40\t40\t\nX0\t0.0E+0\t0.0E+0\t\n"
    "Delta_X\t0.001000\t0.001000\t\n***End_of_Header***\t\t\t\nX_Value\tA\tB\tComment\n" + rows("\t{a}\t{b}"),
    "decimal commas": "Delta_X\t0,001000\t0,001000\nX_Value\tA\tB\tComment\n"
    + rows("{t}\t{a}\t{b}").replace(".", ","),
    "segments": "Samples,20,20\nDelta_X,0.001,0.001\nX_Value,A,B,Comment\n"
    + rows("{t},{a},{b}").replace(
        "0.020000,", ",\nSamples,21,21\nDelta_X,0.001,0.001\nX_Value,A,B,Comment\n0.020000,"
    ),
    "names over two lines": 'Time (s),"A\n",B\n' + rows("{t},{a},{b}"),
    "line ends in cells": "Time (s),A,B,note\n" + rows('{t},{a},"{b}\r\n\r\n",'),
    "a note in the margin": "Time (s),A,B\n" + rows("{t},{a},{b}").replace("\n0.021", ",,go\n0.021"),
    "sums in the margin": "Time (s),A,B,,\n" + rows("{t},{a},{b},,").replace(",,\n", ",mean,0.5\n", 1),
    "markers": "Time (s),A,B,Marker\n" + rows("{t},{a},{b},0"),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exports_give_their_names_and_rate(put, export):
    (recording,) = read(put(EXPORTS[export], "fist.txt"))
    assert (recording.channels, recording.rate) == (("A", "B"), 1000)
    assert recording.frames.tolist() == SIGNAL[:40].tolist()


def test_names_that_repeat_are_told_apart_by_the_row_above(put):
    (recording,) = read(put("Left,,Right,\nx,y,x,y\n" + rows("{a},{b},{b},{a}")))
    assert recording.channels == ("Left x", "Left y", "Right x", "Right y")


def test_the_bands_of_a_spectrum_are_names(put):
    (recording,) = read(put("label,10 Hz,20 Hz\n" + rows("x,{a},{b}")))
    assert (recording.channels, recording.rate) == (("10 Hz", "20 Hz"), None)


@pytest.mark.parametrize("header", ["X[s],A,X[s],B\n", "A,B\n1000 Hz,100 Hz\n"])
def test_channels_of_different_rates_are_never_joined(put, header):
    cells = [[i / 1000, a, *([i / 100, b] if i < 12 else ["", ""])] for i, (a, b) in enumerate(SIGNAL[:120])]
    path = put(
        header + "".join(",".join(map(str, row if "X" in header else row[1::2])) + "\n" for row in cells)
    )
    for rate in (None, 1000):
        with pytest.raises(DataError, match="A at 1000 Hz; B at 100 Hz"):
            read(path, rate=rate)
    for name, frames, rate in (("A", 120, 1000), ("B", 12, 100)):
        for (recording,) in (read(path, channels=name), read(path, known_channels=[name])):
            assert (len(recording.frames), recording.rate) == (frames, rate)


def test_cells_outside_the_chosen_columns_do_not_stop_a_file(put):
    lines = rows("{i},{a},{b}").splitlines()
    path = put("".join(f"{line}{',1,2,3,4' * (i % 9 == 0)}\n" for i, line in enumerate(lines)))
    with pytest.raises(DataError, match="line 1: 7 values"):
        read(path)
    (recording,) = read(path, channels="2-3")
    assert recording.frames.tolist() == SIGNAL[:40].tolist()
    assert read(path, known_channels=recording.channels)[0].frames.tolist() == SIGNAL[:40].tolist()
    path = put("a,b,c\n" + rows("{a},{b},1").replace(",1\n", "\n", 15).replace(",1\n", ",oops\n", 1))
    assert read(path, channels="a,b")[0].frames.tolist() == SIGNAL[:40].tolist()


def test_two_rows_on_one_line_stop_it_all_the_same(put):
    with pytest.raises(DataError, match="line 21"):
        read(put(rows("{i},{a},{b}").replace("\n21,", "21,")), channels="2-3")


SUMS = ",".join(f"{value:.2f}" for value in np.abs(SIGNAL[:40]).sum(axis=0))


@pytest.mark.parametrize(
    "footer",
    [
        f"Total,{SUMS},\n",
        f",{SUMS},Total\n",
        f",{SUMS},\n",
        f"Razem,{SUMS},\n",
        ",,,\nMean,1,2,\nStd Dev,1,2,\n",
        "\nExported on 3 May\n",
        "41,1",
        "41,1.5,\0\0\0\0",
    ],
)
def test_a_footer_is_no_frame(put, footer, caplog):
    (recording,) = read(put("id,a,b,label\n" + rows("{i},{a},{b},x").replace("-", "") + footer))
    assert recording.frames.tolist() == np.abs(SIGNAL[:40]).tolist()
    assert recording.frame_labels.tolist() == ["x"] * 40
    assert "Not read" in caplog.text


@pytest.mark.parametrize("end", ["1", "1,", "1,-", "1,2e"])
def test_a_last_line_that_was_cut_short_is_left_out(put, end):
    assert read(put("# rate: 200\n" + rows("{a},{b}") + end))[0].frames.tolist() == SIGNAL[:40].tolist()


@pytest.mark.parametrize("label", ["average", "total", "min"])
def test_a_class_may_be_called_as_a_summary_is(put, label):
    assert len(read(put("a,b,label\n" + rows("{a},{b}," + label)))[0].frames) == 40


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
@pytest.mark.parametrize("named", [True, False])
def test_a_table_with_a_row_for_each_channel(put, separator, named, caplog):
    table = {"time_ms": STEPS * 4, "a": SIGNAL[:, 0], "b": SIGNAL[:, 1]}
    lines = [separator.join([name] * named + [str(v) for v in values]) for name, values in table.items()]
    path = put("# left arm\n" + "\n".join(lines))
    (recording,) = read(path, transpose=True)
    assert (recording.frames.tolist(), recording.rate) == (SIGNAL.tolist(), 250)
    assert recording.channels == (("a", "b") if named else ("ch2", "ch3"))
    assert "transpose" not in caplog.text
    try:
        read(path)
    except DataError as error:
        assert "--transpose" in str(error)
    else:
        assert "--transpose" in caplog.text


def test_memory_is_in_proportion_to_the_numbers(tmp_path):
    path = tmp_path / "fist.csv"
    path.write_text("time,a,b,c,d\n" + rows("12:00:00.000,{a},{b},{a:.12f},{b:.12f}", 500) * 1000)
    read(path)
    tracemalloc.start()
    (recording,) = read(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.25 * recording.frames.nbytes + 16e6 < path.stat().st_size + recording.frames.nbytes
