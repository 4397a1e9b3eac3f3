"""L D L^T factorisation of a symmetric positive definite skyline matrix.

With every DoF numbered after its descendants, a tree's mass matrix is a skyline that factorises with no fill.
The rows of a free body, or of a limb, begin in one column. Those are taken three at a time, since a lone row's sums
are too short to keep the processor busy.
"""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table


@inline
def _are_three(first: Table[int], i: int, size: int) -> bool:
    return i >= 0 and i + 2 < size and first[i] == first[i + 1] and first[i] == first[i + 2]


@inline
def _factorise_row(i: int, first: Table[int], row_start: Table[int], values: Table[float]) -> None:
    row, begin = row_start[i], first[i]
    for j in range(begin + 1, i):
        other = row_start[j]
        total = values[row + j]
        for k in range(max(begin, first[j]), j):
            total -= values[row + k] * values[other + k]
        values[row + j] = total
    diagonal = values[row + i]
    for j in range(begin, i):
        scaled = values[row + j] * values[row_start[j] + j]
        diagonal -= scaled * values[row + j]
        values[row + j] = scaled
    values[row + i] = 1.0 / diagonal


@inline
def _factorise_three(i: int, first: Table[int], row_start: Table[int], values: Table[float]) -> None:
    a, b, c, begin = row_start[i], row_start[i + 1], row_start[i + 2], first[i]
    for j in range(begin + 1, i):
        other, x, y, z = row_start[j], values[a + j], values[b + j], values[c + j]
        for k in range(max(begin, first[j]), j):
            known = values[other + k]
            x, y, z = x - values[a + k] * known, y - values[b + k] * known, z - values[c + k] * known
        values[a + j], values[b + j], values[c + j] = x, y, z
    aa, ba, ca = values[a + i], values[b + i], values[c + i]
    bb, cb, cc = values[b + i + 1], values[c + i + 1], values[c + i + 2]
    for j in range(begin, i):
        x, y, z, scale = values[a + j], values[b + j], values[c + j], values[row_start[j] + j]
        u, v, w = x * scale, y * scale, z * scale
        aa, ba, ca, bb, cb, cc = aa - u * x, ba - u * y, ca - u * z, bb - v * y, cb - v * z, cc - w * z
        values[a + j], values[b + j], values[c + j] = u, v, w
    # The three pivots are ratios of minors, so one division serves them all.
    bb, cb, cc = aa * bb - ba * ba, aa * cb - ba * ca, aa * cc - ca * ca
    cc = bb * cc - cb * cb
    over = 1.0 / (aa * bb * cc)
    over_a, over_b = bb * cc * over, aa * cc * over
    values[a + i], values[b + i + 1], values[c + i + 2] = over_a, aa * over_b, (aa * bb) ** 2 * over
    values[b + i], values[c + i], values[c + i + 1] = ba * over_a, ca * over_a, cb * over_b


@stage
def factorise(size: int, first: Table[int], row_start: Table[int], values: Table[float]) -> None:
    """Overwrite the matrix with L below the diagonal and the reciprocal of D on it."""
    i = 0
    while i < size:
        if _are_three(first, i, size):
            _factorise_three(i, first, row_start, values)
            i += 3
        else:
            _factorise_row(i, first, row_start, values)
            i += 1


@stage
def substitute(size: int, first: Table[int], row_start: Table[int], factor: Table[float], vector: Table[float]) -> None:
    """Overwrite a right-hand side with the solution."""
    i = 0
    while i < size:
        a, x = row_start[i], vector[i]
        if _are_three(first, i, size):
            b, c, y, z = row_start[i + 1], row_start[i + 2], vector[i + 1], vector[i + 2]
            for j in range(first[i], i):
                known = vector[j]
                x, y, z = x - known * factor[a + j], y - known * factor[b + j], z - known * factor[c + j]
            y -= x * factor[b + i]
            vector[i], vector[i + 1], vector[i + 2] = x, y, z - x * factor[c + i] - y * factor[c + i + 1]
            i += 3
        else:
            for j in range(first[i], i):
                x -= vector[j] * factor[a + j]
            vector[i] = x
            i += 1
    for i in range(size):
        vector[i] *= factor[row_start[i] + i]
    i = size - 1
    while i > 0:
        c, z = row_start[i], vector[i]
        if _are_three(first, i - 2, size):
            a, b, y = row_start[i - 2], row_start[i - 1], vector[i - 1] - z * factor[c + i - 1]
            x = vector[i - 2] - z * factor[c + i - 2] - y * factor[b + i - 2]
            vector[i - 2], vector[i - 1] = x, y
            for j in range(first[i], i - 2):
                vector[j] = vector[j] - z * factor[c + j] - y * factor[b + j] - x * factor[a + j]
            i -= 3
        else:
            for j in range(first[i], i):
                vector[j] -= z * factor[c + j]
            i -= 1
