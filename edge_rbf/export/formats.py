"""Writing a model out for other programs."""

import re
from pathlib import Path

from edge_rbf.choices import FORMATS
from edge_rbf.errors import EdgeRbfError
from edge_rbf.files import PathLike, make_folder, write_atomically
from edge_rbf.model.model import Model
from firmware_export import boards
from firmware_export.tables import Tables


def export_model(
    model: Model,
    path: PathLike,
    format: str,
    name: str | None = None,
    after_features: bool = False,
    board: str | None = None,
) -> None:
    """`name` starts every C name, and is by default made from the file's. `after_features` is for ONNX.

    With `board`, a model that does not fit that board is refused.
    """
    if format not in FORMATS:
        raise EdgeRbfError(f"There is no format {format!r}.", f"Choose from {', '.join(FORMATS)}.")
    if format.startswith("onnx"):
        if board:
            raise EdgeRbfError("--board does not apply to ONNX.", "Leave it out.")
        from edge_rbf.export.onnx_model import to_onnx

        return write_atomically(path, to_onnx(model, format == "onnx-int8", after_features))
    if after_features:
        raise EdgeRbfError("--after-features applies only to ONNX.", "Leave it out.")
    from edge_rbf.export.c_tables import tables

    numbers = tables(model)
    chip = _board_that_fits(numbers, board, format) if board else None
    if name is None:
        name = "_".join(re.findall(r"[A-Za-z0-9]+", Path(path).stem)).lstrip("0123456789_") or "model"
    if format == "c":
        from firmware_export.header import c_files

        for target, text in c_files(numbers, name, Path(path)).items():
            write_atomically(target, text.encode())
        return None
    if format == "arduino":
        from firmware_export.arduino import arduino_zip

        return write_atomically(path, arduino_zip(numbers, name, chip))
    from firmware_export.cmake import cmake_files

    for relative, text in cmake_files(numbers, name).items():
        target = Path(path) / relative
        make_folder(target.parent)
        write_atomically(target, text.encode())
    return None


def _board_that_fits(numbers: Tables, name: str, format: str) -> boards.Board:
    from firmware_export.budget import require_fit
    from firmware_export.build import require_pins

    chip = boards.board(name)
    if format == "arduino" and not numbers.constants.get(
        "baseline_frames"
    ):  # An e-nose has a sketch for I2C.
        require_pins(numbers, chip)
    require_fit(numbers, chip)
    return chip
