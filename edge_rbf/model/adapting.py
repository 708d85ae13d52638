"""The constants of adapting with no labels, which the host and a board share."""

from edge_rbf.model.head import COST_ONE

#: Residuals are summed over at most so many windows in a row before anything moves, since one would round to nothing.
BATCH = 16
#: Each window moves its own class by 2^-this of its residual, and all classes by 2^-that more.
OWN_SHIFT, COMMON_SHIFT = 7, 9
#: A residual counts less 1/this of its class's shift. That pulls a class back, out of any other's place.
PULL_BACK = 2
#: A hold says no more after so many windows, so that a long one of an untaught gesture cannot carry a class away.
HOLD = 128
#: No window further than this from its class counts, whatever the threshold for unknown. A batch then fits an int16.
REACH = 256 * COST_ONE
