"""Telling the user what a stream has worked out about its electrodes and its band."""

import logging

import numpy as np

from edge_rbf.model.decisions import Decisions, Raw
from edge_rbf.model.electrodes import channels_in, spare_channels
from edge_rbf.model.model import Model
from edge_rbf.model.ring import in_words
from edge_rbf.recordings.columns import listing

log = logging.getLogger(__name__)

_MOST_SOURCES = 3


def fault_advice(model: Model, bad: list[str]) -> str:
    """For channels that are bad at one time."""
    verb, whose = ("is", "its") if len(bad) == 1 else ("are", "their")
    too_many = " Until then there is no action." * (len(bad) > spare_channels(len(model.channels)))
    return (
        f"{listing(bad, len(bad))} {verb} flat, clipped or noisy. Check {whose} contact and wiring.{too_many}"
    )


def tell_of_recordings(model: Model, decisions: Decisions, raw: Raw) -> None:
    """One line for each channel that was ever bad, and for each source that ended at another turn."""
    for channel in channels_in(int(np.bitwise_or.reduce(raw.faults))):
        bad = raw.faults >> channel & 1
        first = bad.argmax()
        log.warning(
            "%s was flat, clipped or noisy in %d of %d decisions, first at %.1f s of %s. Check that electrode.",
            *(model.channels[channel], bad.sum(), len(bad), decisions.time[first]),
            decisions.source[first] or "the recording",
        )
    ends = np.flatnonzero(np.append(decisions.source[1:] != decisions.source[:-1], True))
    for end in ends[raw.turn[ends] != model.turn][:_MOST_SOURCES]:
        found = in_words(int(raw.turn[end]), len(model.channels))
        log.info("At the end of %s, the band was %s.", decisions.source[end] or "the recording", found)


class Changes:
    """Tells of each change in a live stream, as it comes."""

    def __init__(self, model: Model) -> None:
        self._faults, self._turn = 0, model.turn

    def tell(self, model: Model, raw: Raw) -> None:
        if not model.action:
            return
        for faults, turn in zip(raw.faults.tolist(), raw.turn.tolist(), strict=True):
            if faults & ~self._faults:
                log.warning("%s", fault_advice(model, [model.channels[i] for i in channels_in(faults)]))
            for channel in channels_in(self._faults & ~faults):
                log.info("%s is back.", model.channels[channel])
            if turn != self._turn:
                log.info("The band is %s.", in_words(turn, len(model.channels)))
            self._faults, self._turn = faults, turn
