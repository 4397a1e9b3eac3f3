"""The way back for a robot that is stuck, has turned over or has fallen off the world."""

import logging

import numpy as np

from sim_core.sensors.frame import Frame
from sim_ros.control.clock import failed
from sim_tools.viewer.section import Context, Section
from sim_tools.viewer.twists import command_twist, twist_limits
from sim_tools.viewer.widgets import GREY

log = logging.getLogger("grouser")

LONG_FALL = 10.0  # m, below both its start and the lowest ground
FREE_FALL = 0.5  # of the speed that such a fall gives, which tells it from a dive or a landing
STILL = 0.0, 0.0, 0.0


class Recovery(Section):
    tab, changes = "Robot", True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._falling: set[str] = set()
        self._button = context.gui.add_button("Put back at its start", color=GREY, visible=False)
        context.on_click(self._button, self._put_back)

    def show(self, frame: Frame) -> None:
        self._button.visible = self.context.robot is not None and not self.context.robot.fixed_base

    def draw(self, frame: Frame) -> None:
        if (gravity := -frame.world.gravity[2]) <= 0.0:
            return
        lowest = frame.parts.model.ground.relief.lowest if frame.world.terrain else np.inf
        for robot in frame.world.robots:
            pose, start = frame.entity(robot), self.context.starts.get(robot.name, frame).entity(robot)
            is_fast = -pose.linear_velocity[2] > FREE_FALL * np.sqrt(2 * gravity * LONG_FALL)
            if pose.position[2] > min(start.position[2], lowest) - LONG_FALL:
                self._falling.discard(robot.name)
            elif is_fast and robot.name not in self._falling:
                self._falling.add(robot.name)
                log.warning(
                    "%s has fallen off the world. In the viewer, press Put back at its start, or Reset.", robot.name
                )

    def _put_back(self) -> None:
        """Stopped, and on top of any soil that has been heaped there. All else goes on as it is."""
        context, sim = self.context, self.context.sim
        name = context.robot.name if context.robot else ""
        with context.clock.changing():
            if (robot := sim.robots.get(name)) is None or (start := context.starts.get(name)) is None:
                raise failed("There is no robot to put back.")
            pose, joints = start.entity(robot.description), start.robots[name].joint_positions
            position, (x, y, _) = pose.position.copy(), pose.position
            if sim.terrain is not None:
                position[2] += np.fmax(sim.terrain.height(x, y) - sim.terrain.undisturbed_height(x, y), 0.0)
            robot.set_state(position, pose.quaternion, STILL, STILL)
            robot.set_joint_state(joints, np.zeros_like(joints))
            if limits := twist_limits(robot):
                command_twist(robot, dict.fromkeys(limits, 0.0))
        context.messages.outdate()
