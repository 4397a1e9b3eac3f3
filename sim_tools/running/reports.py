"""Tells the launch file that started a run of each robot, so that it can start that robot's nodes."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from sim_core.description import data
from sim_core.host.files import write_file
from sim_tools.spawning.companions import of_world


class RobotReports:
    """A file in the folder for each change, and then a line of output, at which the launch looks."""

    def __init__(self, folder: Path, namespace: str, as_in_gazebo: bool) -> None:
        self._folder, self._namespace, self._as_in_gazebo = folder, namespace, as_in_gazebo
        self._world: data.World | None = None
        self._known: set[str] = set()  # one that comes back finds its nodes still running

    def follow(self, world: data.World) -> None:
        if world is self._world:
            return
        self._world = world
        if new := tuple(robot for robot in world.robots if robot.name not in self._known):
            self._known |= {robot.name for robot in new}
            # Gazebo starts a manager only for a robot with its plug-in. Another's <ros2_control> is for its hardware.
            served = tuple(
                robot for robot in new if not self._as_in_gazebo or robot.ros_control.hold_joints is not None
            )
            report = json.dumps(of_world(replace(world, robots=served), self._namespace))
            write_file(self._folder / f"{len(self._known)}.json", report)
            print(f"In the world: {', '.join(robot.name for robot in new)}.", flush=True)
