"""The constants of the follower, which the host and a board share.

Squared distances are in units of a class's spread in training: a window lies about 5 from its own centre.
"""

from edge_rbf.model import head

STEPS = 2  # of the cycle, for each window

#: A hold's windows lie this close to its first, and a pattern's holds this close to it, but for effort.
STEADY, ALIKE = 40 * head.COST_ONE, 8 * head.COST_ONE
APART = 2**27  # No effort explains this, and below it the arithmetic fits 31 bits.
#: By how much a matched pattern must be nearer than a learned centre, which has seen far more.
HANDICAP = 3 * head.COST_ONE

#: A pattern's weight grows with each hold, up to that of 15. Its say in a cycle stops growing sooner.
HOLD_WEIGHT = 16
MAX_WEIGHT, MAX_SAY = 15 * HOLD_WEIGHT, 3 * HOLD_WEIGHT
#: The 256ths of their weight that patterns lose when the gesture changes, and when one has to make room.
FADE, CROWDED_FADE = 18, 76

#: A *fit* is a squared distance in quarters, which a byte can hold.
FIT_SHIFT = 8
_FIT = head.COST_ONE >> FIT_SHIFT
WORST_FIT = 40 * _FIT
#: A pattern may be matched to a neuron this much further than its nearest, within a reach that the mean fit sets.
DETOUR, REACH, REACH_PER_FIT = 16 * _FIT, 6 * _FIT, 3
LEAST_BID = HOLD_WEIGHT * _FIT

#: Another turn must score below this many 256ths of the present one. Slack in each fit keeps good fits from competing.
CLEARLY_BETTER, SLACK = 192, 3 * _FIT
POOR_FIT = 12 * _FIT

#: One gesture alone often fits its mirror image, the rarer way to wear a band. So that counts twice, and this more.
MIRROR_HANDICAP = 4 * head.COST_ONE
