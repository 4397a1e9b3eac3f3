"""How readily each shape gives way to a push, from which penalty contact sizes and checks its springs."""

import itertools

import numpy as np

from sim_core.description.data import Floats
from sim_core.dynamics.inertia import body_loads, gather_loads
from sim_core.model.model import NONE, Model, Tree
from sim_core.model.shapes import Mobility
from sim_core.model.workspace import Workspace

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


def _cross_matrix(vector: Floats) -> Floats:
    return np.cross(np.eye(3), vector)


def _chain(model: Model, freedom: int) -> list[int]:
    chain = []
    while freedom != NONE:
        chain.append(freedom)
        freedom = model.freedoms[freedom].parent
    return chain


def _inverse_mass(model: Model, tree: Tree, work: Workspace) -> Floats:
    motions, first = work.kinematics.motions.array.reshape(-1, 6), tree.first_freedom
    matrix = np.diag(model.passives.array["armature"][model.freedoms.array["joint"][first : tree.end_freedom] + 1])
    for index in range(first, tree.end_freedom):
        inertia = work.loads.array["inertia"][model.freedoms[index].body]
        moment = _cross_matrix(inertia[1:4])
        spatial = np.block([[inertia[4:].reshape(3, 3), moment], [moment.T, inertia[0] * np.eye(3)]])
        chain = np.array(_chain(model, index))
        matrix[index - first, chain - first] += motions[chain] @ spatial @ motions[index]
    return np.linalg.inv(matrix + np.tril(matrix, -1).T).astype(np.float64)


def measure_lightness(model: Model, work: Workspace) -> None:
    """The greatest eigenvalue of J M^-1 J^T over the corners of each shape's box, at the workspace's pose."""
    body_loads(model, work.kinematics, work.loads)
    gather_loads(model, work.loads)
    mobilities = model.shapes.refer("mobility", Mobility)
    inverses = [_inverse_mass(model, model.trees[index], work) for index in range(len(model.trees))]
    for index in range(len(model.shapes)):
        shape, solid = model.shapes[index], work.solids[index]
        if shape.tree == NONE:
            continue
        chain = np.array(_chain(model, model.bodies[shape.body].last_freedom))
        own = chain - model.trees[shape.tree].first_freedom
        angular, linear = np.moveaxis(work.kinematics.motions.array[chain], 1, 0)
        linear = linear + np.cross(angular, solid.position - work.kinematics.bodies[shape.body].reference)
        jacobian = np.hstack([angular @ np.transpose(solid.rotation), linear @ np.transpose(solid.rotation)])
        mobility = jacobian.T @ inverses[shape.tree][np.ix_(own, own)] @ jacobian
        mobilities.array["matrix"][index] = mobility[:3, :3], mobility[3:, :3], mobility[3:, 3:]  # by columns
        pushes = np.array([np.vstack([_cross_matrix(corner), np.eye(3)]) for corner in _CORNERS * shape.half_size])
        shape.lightness = max(np.linalg.eigvalsh(pushes.transpose(0, 2, 1) @ mobility @ pushes).max(), 1e-12)
