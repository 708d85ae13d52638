"""`edge_rbf.train`: a training, within a budget if there is one."""

from typing import Any

from edge_rbf.model.model import Model
from edge_rbf.model.preparation import Recordings
from edge_rbf.training.options import TrainOptions
from edge_rbf.training.trainer import Trainer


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
    return trainer.model()
