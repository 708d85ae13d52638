"""How well `action` follows the cues of a continuous recording."""

from dataclasses import dataclass

import numpy as np

from edge_rbf.arrays import Ints, Texts
from edge_rbf.model.decisions import Decisions

_REACTION_SECONDS = 1.0  # A hold is scored from this long after its cue.


@dataclass(frozen=True)
class Control:
    #: The share of decisions, from a second after a cue to its end, whose action is that gesture. None with no such.
    held: float | None
    #: Runs of an action that was not asked for.
    strays_per_minute: float
    #: The median time from a cue to its first right action. None if none came.
    onset_ms: float | None

    def __str__(self) -> str:
        held = "" if self.held is None else f"{self.held:.1%} of each hold, "
        onset = "no onset" if self.onset_ms is None else f"onset after {self.onset_ms:.0f} ms"
        return f"Action: {held}{self.strays_per_minute:.1f} strays a minute, {onset}."


def control(decisions: Decisions, rest: str, hop_seconds: float) -> Control | None:
    """Over the recordings whose label changes. None if there is none, or the model has no actions."""
    if decisions.action is None or decisions.cue is None:
        return None
    held, onsets, strays, count = [], [], 0, 0
    for rows in np.split(np.arange(len(decisions)), _starts(decisions.recording)[1:]):
        cue, action, time = decisions.cue[rows], decisions.action[rows], decisions.time[rows]
        starts = _starts(cue)
        if len(starts) < 2:
            continue
        asked = (cue != rest) & (cue != "")
        # In a rest, the gesture of the nearer cue is only late in ending, or early. With no label, anything goes.
        meant = cue[_nearest(np.flatnonzero(asked), len(rows))] if asked.any() else cue
        begins = _starts(action)
        strays += int(
            np.sum((action[begins] != "") & (action[begins] != meant[begins]) & (cue[begins] != ""))
        )
        count += int(np.sum(cue != ""))
        for first, stop in zip(starts, [*starts[1:], len(rows)], strict=True):
            if asked[first]:
                # The cue came at some time within the hop before its first decision.
                right, since = (
                    action[first:stop] == cue[first],
                    time[first:stop] - time[first] + hop_seconds / 2,
                )
                held += right[since >= _REACTION_SECONDS].tolist()
                onsets += since[right][: int(first > 0)].tolist()
    if not count:
        return None
    onset = 1000 * float(np.median(onsets)) if onsets else None
    return Control(float(np.mean(held)) if held else None, strays / (count * hop_seconds / 60), onset)


def _starts(values: Texts | Ints) -> Ints:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))


def _nearest(places: Ints, count: int) -> Ints:
    """For each of `count` places, the nearest of these."""
    result: Ints = places[np.searchsorted((places[1:] + places[:-1]) / 2, np.arange(count))]
    return result
