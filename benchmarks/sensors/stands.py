"""A sensor on a stand that can be put anywhere."""

from typing import Any

from benchmarks.worlds import Keys, build_world
from sim_core import Simulation

INERTIAL = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'


def stand(sensors: list[Keys], joint: str = "continuous", speed: float = 0.0, **world: Any) -> Simulation:
    """The sensors ride 1 m up, on a turntable or on a slider along x."""
    axis, limit = ("0 0 1", "") if joint == "continuous" else ("1 0 0", 'lower="-1e3" upper="1e3"')
    urdf = f"""<robot name="stand"><link name="world"/><link name="head">{INERTIAL}</link>
      <joint name="axis" type="{joint}"><parent link="world"/><child link="head"/><axis xyz="{axis}"/>
        <limit effort="100" velocity="100" {limit}/></joint></robot>"""
    sim = Simulation(build_world(robot={"urdf": urdf, "position": [0, 0, 1], "sensors": sensors}, **world))
    sim.robots["robot"].set_joint_state(velocities={"axis": speed})
    return sim


def gather(sim: Simulation, count: int, steps: int) -> dict[str, list[Any]]:
    """By sensor, a reading after each of several runs of steps."""
    sensors = sim.robots["robot"].sensors
    readings: dict[str, list[Any]] = {name: [] for name in sensors}
    for _ in range(count):
        sim.step(steps)
        for name, sensor in sensors.items():
            readings[name].append(sensor.read())
    return readings
