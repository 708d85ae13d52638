"""From decisions to an action: what a hand should do now, and how fast. The runtime's action.h is its lowering.

Each decision adds evidence for its class: its margin over the next class, less a bar, and less again for a gesture
that is weaker than usual. An action starts when there is enough, lasts through a few other decisions, and stops
when rest has as much.
"""

from dataclasses import dataclass

import numpy as np

from edge_rbf import fixed
from edge_rbf.arrays import Flags, Ints
from edge_rbf.limits import require, require_within
from edge_rbf.model.labels import is_label

NO_ACTION = -1
MARGIN_SHIFT = 6  # Margins are costs in Q4.
MAX_EVIDENCE = 30_000
MAX_DECISIONS = 250  # A board counts them in a byte.
_USUAL_SPEED_BITS = 7  # A gesture at its usual level has half of full speed, and at twice that level, all.
_WEAKNESS = 5  # 1024ths of the cap for each step of speed below that: a third of it at half the usual level


@dataclass(frozen=True, eq=False)
class ActionRule:
    #: The class that means no action. The model need not have it.
    rest: str
    #: A margin counts for as much as it exceeds `bar`, up to `cap`. `enough` starts or stops an action.
    bar: int
    cap: int
    enough: int
    #: How many decisions in a row an action outlasts without being seen.
    hold: int
    #: Letting go of one gesture looks like another. So for `release` decisions after an action, a different one must
    #: win `persist` times in a row.
    release: int
    persist: int
    #: `weights @ point` is the signal's level, in Q16 octaves.
    level_weights: Ints
    #: Each class's usual level, for a classifier with no neurons to take that from.
    class_levels: Ints

    def __post_init__(self) -> None:
        require(is_label(self.rest), "rest class")
        require(0 <= self.bar < self.cap <= MAX_EVIDENCE and 1 <= self.enough <= MAX_EVIDENCE, "action")
        require(
            1 <= self.hold <= self.release <= MAX_DECISIONS and 1 <= self.persist <= MAX_DECISIONS, "action"
        )
        require_within(self.level_weights, -32767, 32767, "speed", self.level_weights.shape)
        require(np.abs(self.level_weights).sum() < 2**15, "speed")  # so that a level fits 30 bits
        require_within(self.class_levels, -(2**29), 2**29, "speed", self.class_levels.shape)

    def require_fits(self, dims: int, classes: int) -> None:
        require((self.level_weights.shape, self.class_levels.shape) == ((dims,), (classes,)), "speed")


def speeds(levels: Ints) -> Ints:
    """1 to 255, in proportion to the amplitude. `levels` are Q16 octaves above the gesture's usual one."""
    result: Ints = np.clip(fixed.exp2(levels + _USUAL_SPEED_BITS * fixed.Q16), 1, 255)
    return result


class Actor:
    """The action under way in one stream."""

    def __init__(self, rule: ActionRule, rest: int) -> None:
        self._rule, self._rest = rule, rest
        self._state = (NO_ACTION, 0, 0, NO_ACTION, 0, 0)

    def step(
        self, nearest: Ints, margins: Ints, trusted: Flags, wary: Flags, barred: Flags, speed: Ints
    ) -> tuple[Ints, Ints]:
        """The action and its speed after each of these decisions.

        One that is `wary` counts for half, and one that is `barred` ends any action at once.
        """
        rule, rest = self._rule, self._rest
        enough, hold, release, persist = rule.enough, rule.hold, rule.release, rule.persist
        weakness = np.maximum(2**_USUAL_SPEED_BITS - speed, 0) * (nearest != rest)
        gains = np.minimum(margins, rule.cap) - rule.bar - (weakness * rule.cap * _WEAKNESS >> 10)
        # However weak or close, a gesture that keeps clearing the bar must get through.
        gains = np.where(margins > rule.bar, np.maximum(gains >> wary, -(-enough // persist)), gains)
        # `gesture` is the last one acted on, `unseen` for how long it has not won, and a `pace` of 0 is no action.
        candidate, evidence, wins, gesture, unseen, pace = self._state
        gestures, paces = [], []
        columns = (nearest, gains, trusted & ~barred, barred, speed)
        for label, gain, counts, stop, fast in zip(*(column.tolist() for column in columns), strict=True):
            if label != candidate or not counts:
                candidate, evidence, wins = label, 0, 0
            if counts:
                evidence += gain
                evidence = 0 if evidence < 0 else enough if evidence > enough else evidence
                wins += wins < persist
            unseen += unseen <= release
            sure = evidence == enough
            if label == gesture and counts and (pace or sure):
                unseen, pace = 0, fast
            elif sure and label != rest and (gesture == NO_ACTION or unseen > release or wins == persist):
                gesture, unseen, pace = label, 0, fast
            elif stop or unseen > hold or (sure and label == rest):
                pace = 0
            gestures.append(gesture if pace else NO_ACTION)
            paces.append(pace)
        self._state = candidate, evidence, wins, gesture, unseen, pace
        return np.array(gestures, np.int64), np.array(paces, np.int64)
