"""L D L^T factorisation of a symmetric positive definite skyline matrix.

With every DoF numbered after its descendants, a tree's mass matrix is a skyline that factorises with no fill.
"""

from sim_core.jit.stages import stage
from sim_core.jit.structs import Table


@stage
def factorise(size: int, first: Table[int], row_start: Table[int], values: Table[float]) -> None:
    """Overwrite the matrix with L below the diagonal and the reciprocal of D on it."""
    for i in range(size):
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


@stage
def substitute(size: int, first: Table[int], row_start: Table[int], factor: Table[float], vector: Table[float]) -> None:
    """Overwrite a right-hand side with the solution."""
    for i in range(size):
        row, total = row_start[i], vector[i]
        for j in range(first[i], i):
            total -= factor[row + j] * vector[j]
        vector[i] = total
    for i in range(size):
        vector[i] *= factor[row_start[i] + i]
    for i in range(size - 1, 0, -1):
        row, known = row_start[i], vector[i]
        for j in range(first[i], i):
            vector[j] -= factor[row + j] * known
