"""Checks on `-o`, made before any work: a slip of the hand must not cost a recording or a model."""

import os
from collections.abc import Iterable
from pathlib import Path

from edge_rbf.errors import EdgeRbfError


def require_output(path: str, is_model: bool = False, inputs: Iterable[str] = ()) -> None:
    """A model may replace only a model. Anything else may replace neither a model nor an input."""
    from edge_rbf.model.file import is_model_file

    target = Path(path).resolve()
    if target.is_dir():
        raise EdgeRbfError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise EdgeRbfError(f"Cannot write {path}: there is no folder {target.parent}.")
    if not os.access(target if target.is_char_device() else target.parent, os.W_OK):
        raise EdgeRbfError(f"Cannot write {path}: permission denied.")
    if not target.is_file() or not target.stat().st_size:
        return
    if any(Path(name).exists() and target.samefile(name) for name in inputs):
        raise EdgeRbfError(f"That would overwrite its own input, {path}.", "Give -o another name.")
    if is_model_file(target) != is_model:
        what = f"{path}, which is not a model" if is_model else f"the model {path}"
        raise EdgeRbfError(f"That would overwrite {what}.", "Give -o another name.")
