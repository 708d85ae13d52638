"""`edge_rbf.train`: a training, within a budget if there is one."""

import logging
from typing import Any

import numpy as np

from edge_rbf.export import integer
from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings
from edge_rbf.recordings.columns import match_channels
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer

log = logging.getLogger(__name__)


def train(
    recordings: Recordings,
    sensor: str = "emg",
    *,
    board: str | None = None,
    ram: int | None = None,
    flash: int | None = None,
    **options: Any,
) -> Model:
    """A model for these labelled recordings. `TrainOptions` lists the options."""
    trainer = Trainer.of(recordings, TrainOptions.of(sensor=sensor, **options))
    if (board, ram, flash) != (None, None, None):
        from edge_rbf.training.budget_search import search
        from firmware_export.budget import Budget

        trainer = search(trainer, Budget(board, ram, flash)).trainer
    return checked_model(trainer)


def checked_model(trainer: Trainer) -> Model:
    """The trainer's model, with a warning if a board's integers could not follow it on these recordings."""
    model, recordings = trainer.model(), trainer.data.recordings
    if model.channels != trainer.data.channels:
        recordings = [match_channels(recording, model.channels) for recording in recordings]
    longest = model.front.window + 1000 // min(len(recordings), 32) * model.front.hop
    some = [recording.frames[:longest] for recording in recordings[:: 1 + len(recordings) // 32]]
    exact = model.decide(np.concatenate([model.features(frames) for frames in some]))
    whole = [integer.features(model, model.front.samples(frames)) for frames in some]
    rounded = integer.decide(model, np.concatenate(whole))
    differ = (exact.nearest != rounded.nearest) & (exact.confidence > 200) & ~exact.unknown
    if (share := np.mean(differ | (rounded.unknown & (exact.novelty < model.threshold / 2)))) > 0.01:
        log.warning(
            "On a board, %.0f%% of these decisions would differ from float: the signal is too fine beside the "
            "largest readings. Subtract large offsets, or bring the channels to similar sizes.",
            100 * share,
        )
    return model
