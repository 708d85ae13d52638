"""Every classifier, and LDA, on the same folds."""

import logging
import time
from dataclasses import dataclass, replace

import numpy as np

from edge_rbf.choices import CLASSIFIERS
from edge_rbf.errors import DataError
from edge_rbf.export.c_tables import tables
from edge_rbf.model.model import Model
from edge_rbf.training.estimate import estimate, lda
from edge_rbf.training.trainer import Trainer

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    classifier: str
    accuracy: float
    #: CPU time of one training on all the data, with its search for settings.
    train_seconds: float
    #: The projection and the classifier, as the tables of a build that only predicts. For LDA, as float32.
    size_bytes: int
    learns: bool
    rejects_unknown: bool


def compare(trainer: Trainer) -> list[Entry]:
    """Best first. An option that only some classifiers take is used by those."""
    if len(trainer.data.names) < 2 or not trainer.split.folds:
        raise DataError("Comparing needs two classes or more, and a second recording of each to hold out.")
    entries: list[Entry] = []
    for name in CLASSIFIERS:
        log.info("Trying %s.", name)
        own = replace(trainer, options=replace(trainer.options, classifier=name))
        try:
            result = estimate(own)  # first, so that imports and compiling are not timed
            start = time.process_time()
            model = own.model()
        except DataError as error:
            if not entries:  # What stops the default classifier is a fault in the data or the options.
                raise
            log.warning("Left out %s. %s", name, error)
            continue
        seconds, accuracy = time.process_time() - start, result.confusion.accuracy if result.confusion else 0
        entries.append(Entry(name, accuracy, seconds, table_bytes(model), model.learns, model.rejects))
        if name == "vebf" and result.lda_accuracy is not None:
            entries.append(_lda(trainer, result.lda_accuracy))
    return sorted(entries, key=lambda entry: (-entry.accuracy, entry.size_bytes))


def table_bytes(model: Model) -> int:
    arrays = tables(model).arrays
    return sum(
        array.nbytes
        for name, array in arrays.items()
        if name.startswith(("projection", "fixed_")) and name != "fixed_names"
    )


def _lda(trainer: Trainer, accuracy: float) -> Entry:
    data = trainer.narrowed(np.arange(len(trainer.data.labels))).data
    features, start = data.feature_sets[0], time.process_time()
    lda(features, data.labels, features[:1])
    size = 4 * (features.shape[1] + 1) * len(data.names)
    return Entry("lda", accuracy, time.process_time() - start, size, learns=False, rejects_unknown=False)
