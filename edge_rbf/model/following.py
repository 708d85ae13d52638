"""The constants of the follower, which the host and a board share."""

from typing import NamedTuple

from edge_rbf.model.head import COST_ONE

_FIT = 4  # A *fit* is a squared distance in quarters, which a byte can hold.
_HOLD = 16  # the weight of one hold


class Following(NamedTuple):
    """Squared distances are in units of a class's spread in training: a window lies about 5 from its own centre.

    The host passes them to its compiled loop, since numba's cache would not notice a change to this file.
    """

    #: Of the cycle, for each window.
    steps: int = 2
    #: But for effort, a hold's windows lie this close to its first, and a pattern's holds this close to it.
    steady: int = 30 * COST_ONE
    alike: int = 8 * COST_ONE
    #: No effort explains this, and below it the arithmetic fits 31 bits.
    apart: int = 2**27
    #: By how much a matched pattern must be nearer than a learned centre, which has seen far more.
    handicap: int = 3 * COST_ONE

    #: A pattern's weight grows with each hold. Its say in a cycle stops growing sooner.
    hold_weight: int = _HOLD
    max_weight: int = 15 * _HOLD
    max_say: int = 3 * _HOLD
    #: The 256ths of their weight that patterns lose when the gesture changes, and when one has to make room.
    fade: int = 12
    crowded_fade: int = 56

    fit_shift: int = (COST_ONE // _FIT).bit_length() - 1
    worst_fit: int = 40 * _FIT
    #: A pattern may be matched to a neuron this much further than its nearest, within a reach that the mean fit sets.
    detour: int = 22 * _FIT
    reach: int = 6 * _FIT
    reach_per_fit: int = 4
    least_bid: int = _HOLD * _FIT

    #: Another turn must score below this many 256ths of the present one. Slack keeps good fits from competing.
    clearly_better: int = 208
    slack: int = 3 * _FIT
    #: A mean fit above this shows a band that no longer reads as it did.
    poor_fit: int = 12 * _FIT
    #: Above this, or turned, the band is displaced, and adapting starts from where following has moved a window.
    changed_fit: int = 18 * _FIT

    #: One gesture alone often fits its mirror image, the rarer way to wear a band. So that counts twice, and this more.
    mirror_handicap: int = 4 * COST_ONE


FOLLOWING = Following()
#: How far the follower trusts its work: fully, with a poor fit, or not, since another turn fits far better.
SURE, WARY, IN_DOUBT = range(3)
