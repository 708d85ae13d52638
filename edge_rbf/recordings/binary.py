"""Naming a file that is not text, and one message for a damaged one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge_rbf.errors import DataError
from edge_rbf.recordings.cells import open_text

_EXPORT = "Export it as CSV from the program that made it."
_UNPACK = "Unpack it first."
_BY_FIRST_BYTES = {
    (b"\xff\xfe", b"\xfe\xff"): ("UTF-16 text, not UTF-8", "Save it as UTF-8."),
    (b"PK\x03\x04",): ("a zip archive", _UNPACK),
    (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!\x1a"): ("a compressed archive", _UNPACK),
    (b"\xd0\xcf\x11\xe0",): ("an old Excel or Office file", "Save it as .xlsx or CSV."),
    (b"\x89HDF",): ("an HDF5 file", _EXPORT),
    (b"MATLAB 5.0", b"MATLAB 7.3"): ("a MATLAB file", "Name it .mat."),
    (b"\x93NUMPY",): ("a NumPy array", "Name it .npy."),
    (b"\xffBIOSEMI",): ("a BDF file", "Name it .bdf."),
    (b"\x80\x02", b"\x80\x03", b"\x80\x04\x95", b"\x80\x05\x95"): (
        "a Python pickle",
        "Save it as .npy or CSV.",
    ),
    (b"RIFF",): ("a sound or video file", "If it is WAV, name it .wav."),
    (b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04"): ("a compressed sound file", "Convert it to WAV."),
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): ("a picture", "Give the recording itself."),
    (b"%PDF-",): ("a PDF document", "Give the recording itself."),
    (b"SQLite format",): ("an SQLite database", _EXPORT),
    (b"PAR1\x15",): ("a Parquet table", _EXPORT),
    (b"ARROW1",): ("an Arrow table", _EXPORT),
    (b"TDSm",): ("a LabVIEW TDMS file", _EXPORT),
    (b"XDF:",): ("an XDF file of Lab Streaming Layer", _EXPORT),
    (b"GDF 1.", b"GDF 2."): ("a GDF file", "Export it as EDF or CSV."),
}
#: Those that their first bytes do not tell apart.
_BY_SUFFIX = {
    ".acq": ("a BIOPAC AcqKnowledge file", _EXPORT),
    ".adicht": ("a LabChart file", _EXPORT),
    ".c3d": ("a C3D motion capture file", _EXPORT),
    ".hpf": ("a Delsys HPF file", _EXPORT),
    ".fif": ("a FIF file", "Export it as EDF or CSV."),
    ".npz": ("a NumPy .npz archive", "Save each recording as .npy."),
    ".ods": ("an OpenDocument spreadsheet", "Save it as .xlsx or CSV."),
    ".numbers": ("a Numbers spreadsheet", "Save it as .xlsx or CSV."),
}


def refuse_known_binary(path: Path) -> None:
    with path.open("rb", buffering=0) as file:
        start = file.read(16)
    by_bytes = (known for firsts, known in _BY_FIRST_BYTES.items() if start.startswith(firsts))
    if known := _BY_SUFFIX.get(path.suffix.lower()) or next(by_bytes, None):
        raise DataError(f"{path} is {known[0]}, which cannot be read.", known[1])


def refuse_if_binary(content: Path | bytes, source: str) -> None:
    """For what gave few frames, or none, as text."""
    with open_text(content) as file:
        text = file.read(4096)
    if sum(text.count(mark) for mark in "\0\x01\x02\x03\N{REPLACEMENT CHARACTER}") > max(len(text) / 10, 8):
        raise DataError(f"{source} is a binary file of a kind that cannot be read.", _EXPORT)


@contextmanager
def read_as(source: str, form: str) -> Iterator[None]:
    """One message for a damaged file. The libraries raise a dozen kinds of error for that."""
    try:
        yield
    except (DataError, PermissionError, MemoryError):
        raise
    except Exception as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else str(error)[:200].rstrip(".")
        raise DataError(f"{source} cannot be read as {form}: {reason}.", "Export it again.") from error
