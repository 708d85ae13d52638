"""An emulated board for a person to use: with its bootloader, and a recording as its sensor."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge_rbf.errors import DataError
from edge_rbf.export.c_tables import tables
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import as_list
from edge_rbf.recordings.columns import match_channels
from edge_rbf.recordings.recording import Recording
from firmware_export.build import build
from firmware_export.emulate import Emulator, suits_adc
from firmware_export.machines import has_bootloader
from firmware_export.pace import require_pace


def emulator(
    model: Model,
    board_name: str,
    replay: Sequence[Recording] | None = None,
    storage: Path | None = None,
    sensor_code: str | None = None,
    bootloader: bool = True,
) -> Emulator:
    numbers = tables(model)
    image = build(numbers, board_name, sensor_code)
    samples = None
    if replay is not None:
        if not model.rate:
            raise DataError(
                "This model has no rate to replay at.", "Use `edge-rbf predict --on PORT` instead."
            )
        require_pace(numbers, image)
        whole = [match_channels(recording, model.channels).frames for recording in as_list(replay)]
        samples = model.front.samples(np.concatenate(whole))
        # EMG is high-passed from its first frame, so an offset changes no answer, and the ADC can play it.
        lifted = samples - samples.min()
        if model.front.high_passed and suits_adc(lifted, image.board):
            samples = samples if suits_adc(samples, image.board) else lifted
    return Emulator(image, storage, samples, bootloader=bootloader and has_bootloader(image.board))
