"""Copies on the host of what a board had learned, made before anything overwrites it."""

import logging
import os
import zlib
from datetime import datetime
from pathlib import Path

import platformdirs

from edge_rbf.errors import EdgeRbfError
from edge_rbf.model.model import Model

_log = logging.getLogger(__name__)
#: The folder for settings, and on Windows the roaming one, is where earlier copies lie.
_USUAL = platformdirs.user_config_path("edge-rbf", appauthor=False, roaming=True) / "backups"


def save_copy(model: Model) -> Path:
    """Save `model` under a name of its own, and say where."""
    folder = Path(os.environ.get("EDGE_RBF_BACKUPS") or _USUAL)
    path = folder / f"{datetime.now():%Y-%m-%d-%H%M%S}-{zlib.crc32(model.memory_bytes()):08x}.erbf"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        model.save(path)
    except (OSError, EdgeRbfError) as error:
        raise EdgeRbfError(
            f"Cannot save a copy of the board's learning in {folder}, so the board was left as it is.",
            "Set EDGE_RBF_BACKUPS to a folder that you can write to.",
        ) from error
    _log.info("Saved a copy of what the board had learned as %s", path)
    return path
