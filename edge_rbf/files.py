"""Writing a file so that it is either whole or untouched."""

import os
import secrets
from pathlib import Path

from edge_rbf.errors import EdgeRbfError

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, content: bytes) -> None:
    """Replace `path` in one step, so that a full disk or a kill leaves the old file whole."""
    target = Path(path).resolve()
    draft = target.parent / f".{target.name}.{secrets.token_hex(4)}.tmp"
    try:
        if target.is_char_device() or target.is_fifo():
            target.write_bytes(content)  # A rename would replace the device itself.
            return
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise EdgeRbfError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if draft.exists():
            draft.unlink()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise EdgeRbfError(f"Cannot make the folder {folder}: {error.strerror}.") from error
