"""The published VEBF learning rule, compiled. Importing this module imports numba.

The paper solves an eigenproblem for every sample. A sample changes a covariance by one outer product, so the
same eigenvectors follow from the old ones through the secular equation, several times faster. A covariance is
therefore kept only as `variances` (largest first) along `axes` (one to a row).
"""

import numpy as np

from edge_rbf.arrays import Floats, Ints
from edge_rbf.compiled import compiled

EPSILON = float(np.finfo(np.float64).eps)
#: A merge of flat neurons has axes with no variance. Their width is this share of the first width.
WIDTH_FLOOR = 1e-8


@compiled(error_model="numpy")
def learn(
    rows: Floats,
    codes: Ints,
    size: int,
    first_width: float,
    theta: float,
    owners: Ints,
    counts: Ints,
    centres: Floats,
    axes: Floats,
    variances: Floats,
    widths: Floats,
) -> tuple[int, int]:
    """Update the first `size` neurons in place. Returns how many rows there was room for, and the size."""
    d = rows.shape[1]
    for row in range(len(rows)):
        if size == len(owners):
            return row, size
        x, code = rows[row], codes[row]
        touched, least = -1, np.inf
        for j in range(size):
            if owners[j] == code:
                distance = _distance(x, centres[j])
                if distance < least:
                    touched, least = j, distance

        covered = False
        if touched >= 0:
            n = counts[touched]
            step = (x - centres[touched]) / (n + 1)
            new_variances, new_axes = variances[touched] * (n / (n + 1)), axes[touched].copy()
            add_outer(new_variances, new_axes, step, float(n))
            covered = _psi(x, centres[touched] + step, new_axes, widths[touched]) <= 0
            if covered:
                counts[touched] = n + 1
                _copy(new_axes, axes[touched])
                for i in range(d):
                    centres[touched, i] += step[i]
                    variances[touched, i] = new_variances[i]
                    if n + 1 > 2:
                        widths[touched, i] += abs(_dot(step, new_axes[i]))
        if not covered:
            touched, size = size, size + 1
            owners[touched], counts[touched] = code, 1
            for i in range(d):
                centres[touched, i], variances[touched, i], widths[touched, i] = x[i], 0.0, first_width
                for k in range(d):
                    axes[touched, i, k] = i == k

        for j in range(size):
            if (
                j != touched
                and owners[j] == code
                and (
                    _psi(centres[j], centres[touched], axes[touched], widths[touched]) <= theta
                    or _psi(centres[touched], centres[j], axes[j], widths[j]) <= theta
                )
            ):
                _merge(j, touched, counts, centres, axes, variances)
                for i in range(d):
                    widths[j, i] = max(np.sqrt(2 * np.pi * variances[j, i]), WIDTH_FLOOR * first_width)
                # Close the gap in order: a later merge takes the oldest neuron that overlaps.
                size -= 1
                for k in range(touched, size):
                    owners[k], counts[k] = owners[k + 1], counts[k + 1]
                    _copy(axes[k + 1], axes[k])
                    for i in range(d):
                        centres[k, i], widths[k, i] = centres[k + 1, i], widths[k + 1, i]
                        variances[k, i] = variances[k + 1, i]
                break
    return len(rows), size


@compiled(fastmath=True)
def mean_distance(rows: Floats) -> float:
    """Over all ordered pairs, each row with itself included."""
    total = 0.0
    for i in range(len(rows)):
        for j in range(i):
            total += _distance(rows[i], rows[j])
    return 2 * total / len(rows) ** 2


@compiled(error_model="numpy")
def _merge(kept: int, other: int, counts: Ints, centres: Floats, axes: Floats, variances: Floats) -> None:
    """Pool two neurons in the place of the first. The smaller one is added axis by axis."""
    large, small = (kept, other) if counts[kept] >= counts[other] else (other, kept)
    total = counts[kept] + counts[other]
    share = counts[small] / total
    pooled, pooled_axes = variances[large] * (1 - share), axes[large].copy()
    gap = centres[small] - centres[large]
    add_outer(pooled, pooled_axes, gap, share * (1 - share))
    for i in range(len(gap)):
        if variances[small, i] > 0:
            add_outer(pooled, pooled_axes, axes[small, i], share * variances[small, i])
    counts[kept] = total
    _copy(pooled_axes, axes[kept])
    for i in range(len(gap)):
        centres[kept, i], variances[kept, i] = centres[large, i] + share * gap[i], pooled[i]


@compiled(error_model="numpy")
def add_outer(variances: Floats, axes: Floats, vector: Floats, weight: float) -> None:
    """Make (variances, axes) the eigensystem of that covariance plus weight * vector vector^T, in place."""
    d = len(variances)
    scale = variances[0] + weight * _dot(vector, vector)
    if scale == 0:
        return
    # In the old axes and in units of `scale`, the matrix is diag(poles) + z z^T. An axis that the vector
    # misses stays as it is, and of two axes with one variance, one can be turned so that it does.
    moving, poles, z, m = np.empty(d, np.int64), np.empty(d), np.empty(d), 0
    for i in range(d):
        along = _dot(vector, axes[i]) * np.sqrt(weight / scale)
        if abs(along) <= 8 * EPSILON:
            continue
        if m and poles[m - 1] - variances[i] / scale <= 8 * EPSILON * poles[m - 1] + EPSILON**2:
            length = np.hypot(z[m - 1], along)
            cos, sin, twin = z[m - 1] / length, along / length, moving[m - 1]
            for k in range(d):
                a, b = axes[twin, k], axes[i, k]
                axes[twin, k], axes[i, k] = cos * a + sin * b, cos * b - sin * a
            z[m - 1] = length
        else:
            moving[m], poles[m], z[m] = i, variances[i] / scale, along
            m += 1

    mix, old = np.empty((m, m)), np.empty((m, d))
    for i in range(m):
        variances[moving[i]] = scale * _secular_root(poles[:m], z[:m], i, mix[i])
        norm = 1 / np.sqrt(_dot(mix[i], mix[i]))
        for k in range(m):
            mix[i, k] *= norm
        for k in range(d):
            old[i, k] = axes[moving[i], k]
    new = np.dot(mix, old)
    for i in range(m):
        for k in range(d):
            axes[moving[i], k] = new[i, k]

    for i in range(1, d):  # An axis that moved may have overtaken one that did not.
        j = i
        while j and variances[j] > variances[j - 1]:
            variances[j], variances[j - 1] = variances[j - 1], variances[j]
            for k in range(d):
                axes[j, k], axes[j - 1, k] = axes[j - 1, k], axes[j, k]
            j -= 1


@compiled(error_model="numpy", fastmath={"contract"})
def _secular_root(poles: Floats, z: Floats, i: int, vector: Floats) -> float:
    """The root of f(t) = 1 + sum z^2 / (poles - t) just above poles[i]; its eigenvector goes in `vector`.

    The root is found as an offset from the nearer pole, so that every (pole - root) keeps all its digits,
    which is what keeps the eigenvectors orthogonal.
    """
    near, low = i, 0.0
    offset = high = (poles[i - 1] - poles[i]) / 2 if i else _dot(z, z)
    for attempt in range(100):
        above, above_slope = _secular_terms(poles, z, vector, 0, i, poles[near], offset)
        below, below_slope = _secular_terms(poles, z, vector, i, len(z), poles[near], offset)
        f = 1 + above + below
        if abs(f) <= 8 * EPSILON * (1 + above - below):
            break
        if attempt == 0 and i and f < 0:
            near, offset, high = i - 1, -offset, 0.0
        if f < 0:
            low = offset
        else:
            high = offset
        # Match f and its slope with c + p / (lower - t) + q / (upper - t), and go to the root of that.
        lower = poles[i] - poles[near]
        p, c = below_slope * (lower - offset) ** 2, f - below_slope * (lower - offset)
        if i:
            upper = poles[i - 1] - poles[near]
            q = above_slope * (upper - offset) ** 2
            c -= above_slope * (upper - offset)
            b, a = c * (lower + upper) + p + q, p * upper + q * lower
            root = np.sqrt(abs(b * b - 4 * c * a))
            guess = 2 * a / (b + root) if b > 0 else (b - root) / (2 * c)
        else:
            guess = p / c
        if guess == offset:
            break
        offset = guess if low < guess < high else (low + high) / 2
    return float(poles[near] + offset)


@compiled(error_model="numpy", fastmath={"contract"})
def _secular_terms(
    poles: Floats, z: Floats, vector: Floats, first: int, stop: int, origin: float, offset: float
) -> tuple[float, float]:
    total = slope = 0.0
    for k in range(np.uint64(first), np.uint64(stop)):  # Unsigned indices need no test for wrapping round.
        term = z[k] / ((poles[k] - origin) - offset)
        vector[k] = term
        total += term * z[k]
        slope += term * term
    return total, slope


@compiled(error_model="numpy", fastmath=True)
def _psi(x: Floats, centre: Floats, axes: Floats, widths: Floats) -> float:
    total = -1.0
    for i in range(len(x)):
        along = 0.0
        for k in range(len(x)):
            along += (x[k] - centre[k]) * axes[i, k]
        total += (along / widths[i]) ** 2
    return total


@compiled(fastmath=True)
def _distance(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += (a[k] - b[k]) ** 2
    return float(np.sqrt(total))


@compiled(fastmath=True)
def _dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@compiled()
def _copy(source: Floats, target: Floats) -> None:
    """A loop, because numba takes seconds to compile an assignment of arrays."""
    for i in range(source.shape[0]):
        for k in range(source.shape[1]):
            target[i, k] = source[i, k]
