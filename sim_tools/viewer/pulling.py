"""Pulling a body with the mouse, by a damped spring from the point that was grabbed to the pointer."""

import threading
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import viser

from sim_core import CommandError, Simulation
from sim_core.api.robot import Robot
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.geometry.transforms import cross_matrix
from sim_core.sensors.frame import Frame
from sim_ros.control.entities import rotation_of
from sim_tools.viewer.scene import Body
from sim_tools.viewer.section import Context, Section

FREQUENCY = 10.0  # rad/s, of the whole mass on the spring, which is critically damped. On Earth it hangs by 0.1 m.
LONGEST_STRETCH = 0.5  # m, beyond which the force grows no more: 5 times the weight on Earth
SWING_DAMPING = 4.0  # 1/s, of the body's swing about the grabbed point
PERIOD = 0.015  # s of wall time between forces
SHORTEST_HOLD, LONGEST_HOLD = 0.03, 0.25  # simulated s for which one force lasts
WHIRL = 0.8  # rad in one hold. Once a link has turned so fast, its measured acceleration would only excite it.
FASTEST_SWING = 0.2  # rad in a step, of a light link that hangs from the force


class Spring:
    """Each force is held until the next, so it is found by implicit Euler over that time, which keeps it stable.

    With the point's inverse mass W, gains K and C, stretch e and velocity v, a wrench f that is held for h leaves
    v' = v + h (a + W f) and e' = e - h v'. Then f = K e' - C v' gives

        (1 + h (C + h K) W) f = K e - (C + h K) (v + h a).

    The acceleration a, from gravity, motors and contacts, is measured over the last hold. Without it, a light link
    that a motor holds, such as a wheel, could not draw its robot along.
    See Tan, Liu and Turk 2011, "Stable proportional-derivative controllers".
    """

    def __init__(self, sim: Simulation, name: str, link: str | None, point: Floats) -> None:
        """`point` is in the frame of the robot's link, or of the object."""
        self._handle, self._link, self._point = (sim.robots | sim.objects)[name], link or "", point
        self._sim, self._timestep = sim, sim.world.timestep
        self._whirls = False
        self._last: tuple[float, Floats, Floats, float] | None = None  # the time, velocity, wrench and hold

    def mechanics(self) -> tuple[float, Floats, Floats, Floats]:
        """The whole mass; and the point's position, its linear and angular velocity, and its inverse mass."""
        handle = self._handle
        pose = handle.link_pose(self._link) if isinstance(handle, Robot) else handle.pose
        turn = rotation_of(pose)
        lever = turn @ self._point
        if isinstance(handle, Robot):
            mass, jacobian, masses = handle.mass, handle.jacobian(self._link, self._point), handle.mass_matrix()
        else:
            inertial = handle.description.inertial
            assert inertial is not None
            mass, jacobian, masses = inertial.mass, np.eye(6), inertial.mass * np.eye(6)
            jacobian[:3, 3:] = -cross_matrix(lever - turn @ inertial.centre)
            masses[3:, 3:] = turn @ inertial.tensor @ turn.T
        velocity = np.append(pose.linear_velocity + np.cross(pose.angular_velocity, lever), pose.angular_velocity)
        return mass, pose.position + lever, velocity, jacobian @ np.linalg.pinv(masses, hermitian=True) @ jacobian.T

    def pull(self, target: Floats, hold: float) -> None:
        """For that many simulated seconds, or until the next call."""
        mass, position, velocity, inverse_mass = self.mechanics()
        now, coasting = self._sim.time, velocity
        self._whirls |= bool(np.linalg.norm(velocity[3:]) * hold > WHIRL)
        if self._last is not None and not self._whirls and (elapsed := now - self._last[0]) > 0:
            _, earlier, held, duration = self._last
            change = velocity - earlier - min(duration, elapsed) * inverse_mass @ held
            coasting = velocity + hold / elapsed * change
        stretch = target - position
        stretch *= LONGEST_STRETCH / max(float(np.linalg.norm(stretch)), LONGEST_STRETCH)
        turning = np.linalg.norm(inverse_mass[3:, 3:], 2)  # 1 / the least moment of inertia
        arm = np.linalg.norm(inverse_mass[:3, 3:], 2) / turning if turning else 0.0  # from the point to the pivot
        stiffness = mass * FREQUENCY**2
        gains = np.repeat([2 * mass * FREQUENCY + hold * stiffness, SWING_DAMPING * mass * arm**2], 3)
        wanted = np.append(stiffness * stretch, np.zeros(3)) - gains * coasting
        wrench = np.linalg.solve(np.eye(6) + hold * gains[:, None] * inverse_mass, wanted)
        swing = np.linalg.norm(wrench[:3]) * arm * turning * self._timestep**2  # a pendulum's frequency, squared
        wrench *= FASTEST_SWING**2 / max(swing, FASTEST_SWING**2)
        self._last = now, velocity, wrench, hold
        self._apply(wrench, hold)

    def release(self) -> None:
        self._apply(np.zeros(6), 0.0)

    def _apply(self, wrench: Floats, hold: float) -> None:
        handle = self._handle
        push = partial(handle.apply_wrench, self._link) if isinstance(handle, Robot) else handle.apply_wrench
        push(wrench[:3], wrench[3:], self._point, hold)


class Pull:
    """One drag. Its thread renews the force, which ends by itself if that is ever late."""

    def __init__(self, context: Context, browser: int, spring: Spring, target: Floats) -> None:
        self._context, self._browser, self._spring, self.target = context, browser, spring, target
        self.ended = threading.Event()
        context.scene.grips.add(self)
        self.thread = threading.Thread(target=self._run, name="viewer-pull", daemon=True)
        self.thread.start()

    def _run(self) -> None:
        try:
            with suppress(CommandError):  # it has been deleted
                self._pull()
                self._spring.release()
        finally:
            self._context.scene.grips.discard(self)

    def _pull(self) -> None:
        context, clock, timestep = self._context, self._context.clock, self._context.sim.world.timestep
        resets, last, hold, aimed = clock.frame.resets, clock.frame.time, SHORTEST_HOLD, None
        self._spring.mechanics()  # whatever must be compiled is, before the clock waits for it
        while not self.ended.wait(PERIOD) and self._browser in context.server.get_clients():
            if clock.paused and clock.frame.time == last and aimed is self.target:
                continue
            with clock.changing():
                if context.sim.frame().resets != resets:
                    return
                now, aimed = context.sim.time, self.target
                hold = max(min(max(1.5 * (now - last), 0.9 * hold, SHORTEST_HOLD), LONGEST_HOLD), 2 * timestep)
                self._spring.pull(aimed, hold)
                last = now


def _can_move(body: Body) -> bool:
    entity = body.entity
    if isinstance(entity, data.Object):
        return entity.inertial is not None
    return not entity.fixed_base or any(joint.kind != "fixed" for joint in entity.joints)


class Pulling(Section):
    tab = "Edit"
    changes = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        hint = "Dragging a body then pulls it. With Ctrl or Cmd held, it always does."
        self._always = context.gui.add_checkbox("Drag to pull", False, hint=hint)
        self._bodies: list[Body] = []
        self._bound: set[Body] = set()
        self._pulls: dict[int, Pull] = {}  # by browser

    def draw(self, frame: Frame) -> None:
        bodies, always = self.context.scene.drawn[1], self._always.value
        if always != self.context.drag_pulls:
            self._bound, self.context.drag_pulls = set(), always
        elif bodies is self._bodies:
            return
        for body in filter(_can_move, (body for body in bodies if body not in self._bound)):
            body.node.remove_drag_callback()
            body.node.on_drag("left", modifier="cmd/ctrl")(callback := self._dragging(body))
            if always:
                body.node.on_drag("left")(callback)
        self._bodies, self._bound = bodies, set(bodies)

    def _dragging(self, body: Body) -> Any:
        async def dragged(event: viser.SceneNodeDragEvent[viser.FrameHandle]) -> None:
            if event.phase != "update" and (earlier := self._pulls.pop(event.client_id, None)):
                earlier.ended.set()
            if not np.isfinite([event.start_position, event.end_position]).all():
                return
            if event.phase == "start":
                self._grab(body, event)
            elif pull := self._pulls.get(event.client_id):
                pull.target = self.context.scene.in_world(event.end_position)

        return dragged

    def _grab(self, body: Body, event: viser.SceneNodeDragEvent[viser.FrameHandle]) -> None:
        context, name = self.context, body.entity.name
        if isinstance(body.entity, data.Robot) and body.entity.kinematic:
            return context.say(f"{name} is kinematic, so no force can move it. Select it, and move it instead.")
        if context.clock.paused:
            context.say("A pull acts only while time runs. Resume, or select it and move it instead.")
        with suppress(KeyError):  # it has just been deleted
            pose = body.pose(context.scene.drawn[0])
            point = (context.scene.in_world(event.start_position) - pose.position) @ rotation_of(pose)
            spring, target = Spring(context.sim, name, body.link, point), context.scene.in_world(event.end_position)
            self._pulls[event.client_id] = Pull(context, event.client_id, spring, target)

    def close(self) -> None:
        for pull in list(self._pulls.values()):
            pull.ended.set()
            pull.thread.join(timeout=0.2)
