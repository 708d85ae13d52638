"""Saying how far a long replay has got. At 115,200 baud one can take minutes."""

import logging
import time
from collections.abc import Iterable

from edge_rbf.recordings.recording import Recording

_log = logging.getLogger(__name__)

_EVERY_SECONDS = 5.0


class Progress:
    def __init__(self, recordings: Iterable[Recording]) -> None:
        self._total = sum(recording.frames.size for recording in recordings)
        self._sent = 0
        self._told = time.monotonic()

    def advance(self, samples: int) -> None:
        self._sent += samples
        if time.monotonic() - self._told >= _EVERY_SECONDS:
            self._told = time.monotonic()
            _log.info("Sent %d%% of the frames to the board.", 100 * self._sent // max(self._total, 1))
