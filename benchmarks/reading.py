"""CPU time to read files, beside the library alone; and to parse serial text.

Run: python -m benchmarks.reading
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import edfio
import numpy as np
import pandas as pd
from scipy.io import loadmat, savemat

from edge_rbf.recordings.reader import read
from edge_rbf.recordings.text_frames import TextFrames

CHANNELS = 8
RANDOM = np.random.default_rng(0)


def best_times(*jobs, repeats=7):
    """The least CPU time of each job. They take turns, so that a busy machine slows them alike."""
    times = np.zeros((repeats, len(jobs)))
    for repeat, job in np.ndindex(times.shape):
        start = time.process_time()
        jobs[job]()
        times[repeat, job] = time.process_time() - start
    return times.min(axis=0)


def table(rows, kind):
    counts = RANDOM.integers(-512, 512, (rows, CHANNELS))
    frame = pd.DataFrame(counts if kind == "integers" else counts / 1000).add_prefix("emg")
    if kind == "time and labels":
        frame.insert(0, "time_ms", np.arange(rows) * 5)
        frame["label"] = np.array(["rest", "fist", "pinch"])[np.arange(rows) * 3 // rows]
    return frame.to_csv(index=False)


def read_with_pandas(folder):
    return [pd.read_csv(path) for path in sorted(folder.iterdir())]


def files():
    print("| Files | Rows each | Columns | read, ms | pandas, ms | Ratio |\n|---|---|---|---|---|---|")
    for count, rows in ((1, 1_000_000), (20, 20_000), (100, 3_000), (2_000, 200)):
        for kind in ("integers", "decimals", "time and labels"):
            with tempfile.TemporaryDirectory() as name:
                folder, text = Path(name), table(rows, kind)
                for i in range(count):
                    (folder / f"fist.{i}.csv").write_text(text)
                ours, theirs = best_times(partial(read, folder), partial(read_with_pandas, folder), repeats=5)
            cells = f"{ours * 1e3:.0f} | {theirs * 1e3:.0f} | {ours / theirs:.2f}"
            print(f"| {count:,} | {rows:,} | {kind} | {cells} |", flush=True)


def write_mat(path, frames):
    labels = (np.arange(len(frames)) // 5000 % 9).astype(np.int8)
    savemat(path, {"emg": frames, "restimulus": labels, "rerepetition": labels}, do_compression=True)


def write_edf(path, frames):
    file, signal = (edfio.Bdf, edfio.BdfSignal) if path.suffix == ".bdf" else (edfio.Edf, edfio.EdfSignal)
    notes = [edfio.EdfAnnotation(second, 3, "fist") for second in range(0, len(frames) // 1000, 5)]
    file(
        [signal(column, 1000, label=f"emg{i}") for i, column in enumerate(frames.T)], annotations=notes
    ).write(path)


def write_sheets(path, frames):
    with pd.ExcelWriter(path) as book:
        for i, part in enumerate(np.array_split(frames, 4)):
            pd.DataFrame(part).add_prefix("emg").to_excel(book, sheet_name=f"Sheet{i + 1}", index=False)


def write_log(path, frames):
    line = "14:{:02}:{:06.3f} > " + ", ".join(f"s{i}: {{:g}} mV" for i in range(CHANNELS)) + "\n"
    path.write_text(
        "".join(line.format(i // 60_000, i % 60_000 / 1000, *row) for i, row in enumerate(frames))
    )


def edf_signals(path):
    file = edfio.read_bdf(path) if path.suffix == ".bdf" else edfio.read_edf(path)
    return np.column_stack([signal.data for signal in file.signals]), file.annotations


def other_forms():
    """Each at a usual size, and at ten times that."""
    print("\n| Form | Frames | read, ms | Its library alone, ms |\n|---|---|---|---|")
    forms = [
        ("MATLAB", "a.mat", 100_000, write_mat, loadmat),
        ("EDF", "a.edf", 100_000, write_edf, edf_signals),
        ("BDF", "a.bdf", 100_000, write_edf, edf_signals),
        ("Excel, 4 sheets", "a.xlsx", 2_000, write_sheets, partial(pd.read_excel, sheet_name=None)),
        ("Log with stamps, names and units", "a.log", 10_000, write_log, None),
        ("Transposed CSV", "a.csv", 10_000, lambda path, x: np.savetxt(path, x.T, "%g", ","), None),
    ]
    for form, name, usual, write, library in forms:
        times = []
        for count in (usual, 10 * usual):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / name
                write(path, RANDOM.integers(-512, 512, (count, CHANNELS)) / 8)
                jobs = [partial(read, path, transpose=path.suffix == ".csv")]
                times.append(
                    best_times(*jobs, *([partial(library, path)] if library else []), repeats=3) * 1e3
                )
        ours, *theirs = (f"{small:,.0f}; {large:,.0f}" for small, large in np.transpose(times))
        print(f"| {form} | {usual:,}; {10 * usual:,} | {ours} | {''.join(theirs)} |", flush=True)


def feed(chunks):
    parser = TextFrames()
    for chunk in chunks:
        parser.feed(chunk)


def serial_text(rate=2000, seconds=5):
    print(f"\n| {CHANNELS} channels at {rate} Hz, fed every 2 ms | Share of a core |\n|---|---|")
    frames = RANDOM.integers(0, 1024, (rate * seconds, CHANNELS)).tolist()
    forms = {
        "plain numbers": (",", "{1}"),
        "Serial Plotter": (",", "c{0}:{1}"),
        "Teleplot": ("\r\n", ">c{0}:{1}"),
    }
    for form, (between, cell) in forms.items():
        lines = [between.join(cell.format(*pair) for pair in enumerate(frame)) + "\r\n" for frame in frames]
        chunks = ["".join(lines[i : i + 4]).encode() for i in range(0, len(lines), 4)]
        print(f"| {form} | {best_times(partial(feed, chunks))[0] / seconds:.1%} |")


if __name__ == "__main__":
    files()
    other_forms()
    serial_text()
