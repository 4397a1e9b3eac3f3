"""A model is joined from pieces, each of which was numbered from zero."""

from dataclasses import replace

import numpy as np
from builders import arm, cart

from sim_core import Simulation
from sim_core.api.simulation import engine_of
from sim_core.assembly.bodies import TreeBuilder
from sim_core.assembly.builder import TABLES, Piece
from sim_core.description import load_entity, load_world
from sim_core.jit.structs import Table

SHIPPED = "ackermann", "tracked", "arm", "mecanum"


def test_joined_pieces_have_the_numbers_that_one_builder_gives_them_all(world_file):
    crate = {"name": "crate", "box": [0.2] * 3, "mass": 1, "position": [0, 3, 1]}
    world = load_world(str(world_file(objects=[crate, {"name": "wall", "box": [1] * 3, "position": [5, 5, 5]}])))
    robots = [load_world(name).robots[0] for name in SHIPPED * 2]
    robots = [replace(robot, name=f"r{n}", position=(9.0 * n, -9.0, 1.0)) for n, robot in enumerate(robots)]
    parts, whole = engine_of(Simulation(replace(world, robots=tuple(robots)))).assembly, TreeBuilder(on_soil=False)
    for piece in parts.builder.pieces:
        (whole.add_robot if piece.entity.name in parts.robots else whole.add_object)(piece.entity, piece.pose)
    for name, kind in TABLES.items():
        joined, direct = getattr(parts.model, name).array, Table.of(kind, getattr(whole, name)).array
        for field, (numba_type, _) in kind._numba_type_.fields.items():
            assert hasattr(numba_type, "layout") or np.array_equal(joined[field], direct[field]), (name, field)
    bodies = [[shape.material.direction_body for shape in each.shapes] for each in (parts.builder, whole)]
    assert bodies[0] == bodies[1] and max(bodies[0]) > 0


def test_a_spawn_or_a_move_builds_only_its_own_piece_and_a_delete_builds_none(simulate, monkeypatch):
    things = [{"name": f"post{n}", "box": [0.2] * 3, "position": [n, 3, 0.1]} for n in range(3)]
    sim = simulate(terrain={"soil": "dry_sand"}, robots=[{"name": "cart", "urdf": cart()}], objects=things)
    built, build = [], Piece.__init__
    monkeypatch.setattr(
        Piece, "__init__", lambda own, entity, *rest: built.append(entity.name) or build(own, entity, *rest)
    )
    sim.spawn(load_entity(sim.world, text=arm(), name="arm", position=[0, -3, 1]))
    sim.delete("post0")
    sim.objects["post2"].set_state(position=[2, 4, 0.1])
    assert built == ["arm", "post2"] and sim.objects["post2"].position[1] == 4
