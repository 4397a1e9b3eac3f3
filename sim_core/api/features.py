"""Which of the engine's optional stages a world uses. Each is marked by `stage_of`, with its feature's name."""

import math
from importlib import import_module
from weakref import WeakKeyDictionary

from sim_core.description import data
from sim_core.jit.stages import load_stages
from sim_core.rigid.forces.builtin import builtin_forces
from sim_core.sensors.frame import reader_module

_features: WeakKeyDictionary[data.World, set[str]] = WeakKeyDictionary()


def features_of(world: data.World) -> set[str]:
    """One that is missed here costs no error, but a wait for the compiler in the middle of a step."""
    robots, terrain = world.robots, world.terrain
    joints = [joint for robot in robots for joint in robot.joints]
    bodies: list[data.Link | data.Object] = [*(link for robot in robots for link in robot.links), *world.objects]
    shapes = [shape for body in bodies for shape in body.collisions]
    sensors = {sensor.type for robot in robots for sensor in robot.sensors}
    plugins = {plugin.kind for entity in world.entities for plugin in entity.plugins}
    soils = (terrain.soil, *terrain.other_soils) if terrain else ()
    uses = {
        "balls": any(joint.ball_axis is not None for joint in joints),
        "bed": terrain and terrain.bed,
        "board": any(robot.board for robot in robots),
        "crust": any(soil and soil.crust for soil in soils),
        "delay": any(robot.delay for robot in robots) or any(j.delay or j.rate_limit < math.inf for j in joints),
        "forces": "force" in plugins or any(any(builtin_forces(each, world.timestep)) for each in world.entities),
        "implicit_euler": world.integrator == "implicit_euler",
        "imu": "imu" in sensors,
        "inverse_dynamics": any(joint.inverse_dynamics for joint in joints),
        "iterated": world.integrator in ("implicit_euler", "rk4"),
        "kinematic": any(robot.kinematic for robot in robots),
        "loops": any(robot.loops for robot in robots),
        "meshes": any(shape.triangles is not None for shape in shapes),
        "rft": terrain and terrain.model == "rft",
        "rk4": world.integrator == "rk4",
        "soil_law": terrain and terrain.law,
        "tyres": any(shape.tyre for shape in shapes),
        "wrenches": sensors & {"force_torque", "bumper"},
    }
    return {feature for feature, is_used in uses.items() if is_used}


def _import_parts(world: data.World) -> None:
    for sensor in (sensor for robot in world.robots for sensor in robot.sensors):
        reader_module(sensor)
    if terrain := world.terrain:
        media = {
            "terrain.medium": terrain.model in ("bekker", "rft"),
            "grains.coupling": terrain.grains,
            "continuum.display": terrain.continuum,
        }
        for module in (module for module, is_used in media.items() if is_used):
            import_module(f"sim_core.{module}")


def load_stages_of(world: data.World) -> None:
    """All at once, so that any which are not in the cache compile side by side, and none once a clock runs."""
    if world not in _features:
        _import_parts(world)
        _features[world] = features_of(world)
    load_stages(*_features[world])
