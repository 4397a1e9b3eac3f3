import numpy as np
import pytest

from sim_core.jit.structs import Table
from sim_core.rigid.model.problem import Constraint, Problem, Term
from sim_core.rigid.solver.convex import MAX_ITERATIONS, solve
from sim_core.rigid.solver.skyline import factorise, substitute


@pytest.mark.parametrize("seed", range(40))
def test_the_answer_to_a_random_problem_satisfies_its_equation_and_limits(seed):
    random = np.random.default_rng(seed)
    size, count = random.integers(1, 15), random.integers(0, 20)
    root = random.normal(size=(size, size))
    mass, jacobians = root @ root.T + 0.1 * np.eye(size), random.normal(size=(count, 3, size))
    gains, limits = 10 ** random.uniform(-1, 4, (count, 2)), random.uniform(0, 2, (count, 3))
    biases = random.normal(size=(count, 3)) * gains[:, [0, 1, 1]]
    constraints = [
        Constraint(
            first_term=i * size,
            end_term=(i + 1) * size,
            bias=biases[i],
            gain=gains[i, 0],
            tangent_gain=gains[i, 1],
            lower=-limits[i, 0],
            upper=limits[i, 1],
            tangent_limit=limits[i, 2],
            impulse=random.normal(size=3),
            stuck=random.random() < 0.5,
        )
        for i in range(count)
    ]
    problem = Problem(
        size=size,
        first=Table(int, size),
        row_start=Table.of(int, np.cumsum(np.arange(size))),
        matrix=Table.of(float, mass[np.tril_indices(size)]),
        factor=Table(float, size * size),
        constraints=Table.of(Constraint, constraints),
        constraint_count=count,
        bending=Table(int, count),
        terms=Table.of(Term, [Term(unknown=j, column=rows[:, j]) for rows in jacobians for j in range(size)]),
        **{name: Table.of(float, random.normal(size=size)) for name in ("velocity", "impulse")},
        **{name: Table(float, size) for name in ("change", "gradient", "direction")},
    )
    assert solve(problem) < MAX_ITERATIONS

    impulses = biases - gains[:, [0, 1, 1]] * (jacobians @ (problem.velocity.array + problem.change.array))
    impulses[:, 0] = np.clip(impulses[:, 0], -limits[:, 0], limits[:, 1])
    impulses[:, 1:] *= np.minimum(1, limits[:, 2] / np.linalg.norm(impulses[:, 1:], axis=1))[:, None]
    assert problem.constraints.array["impulse"] == pytest.approx(impulses, abs=1e-7)
    applied = problem.impulse.array + np.einsum("cij,ci->j", jacobians, impulses)
    assert mass @ problem.change.array == pytest.approx(applied, abs=1e-4)


def test_a_random_skyline_of_any_scale_is_solved_as_numpy_solves_it():
    random = np.random.default_rng(0)
    for _ in range(200):
        size, first = int(random.integers(1, 25)), [0]
        for row in range(1, size):
            first.append(first[-1] if random.random() < 0.6 else int(random.integers(row + 1)))
        inside = np.tril(np.arange(size) >= np.array(first)[:, None])
        root, scales = np.where(inside, random.normal(size=(size, size)), 0.0), 10 ** random.uniform(-6, 6, size)
        np.fill_diagonal(root, 3.0)
        matrix, known = root @ root.T * np.outer(scales, scales), random.normal(size=size)
        layout = size, Table.of(int, first), Table.of(int, np.cumsum(inside.sum(axis=1)) - 1 - np.arange(size))
        values, vector = Table.of(float, matrix[inside]), Table.of(float, matrix @ (known / scales))
        factorise(*layout, values)
        substitute(*layout, values, vector)
        assert vector.array * scales == pytest.approx(known, abs=1e-9)
