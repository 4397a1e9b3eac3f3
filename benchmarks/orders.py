"""An integrator's order, measured against Pinocchio's dynamics integrated by SciPy to a relative 1e-13."""

import dataclasses
import math

import numpy as np
import pinocchio
from scipy.integrate import solve_ivp

from benchmarks.worlds import build_world
from sim_core import Simulation
from sim_core.description.data import Floats

ORDERS = {"explicit_euler": 1, "symplectic_euler": 1, "implicit_euler": 1, "rk4": 4}
DURATION = 1.0  # s


class Chain:
    """Bars of 0.5 m and 1 kg, joined end to end by hinges about the given axes, and set swinging."""

    def __init__(self, axes: list[str], angles: list[float], rates: list[float], floating: bool) -> None:
        inertial = (
            '<inertial><origin xyz="0.25 0 0"/><mass value="1"/>'
            '<inertia ixx="0.005" iyy="0.022" izz="0.025" ixy="0" ixz="0" iyz="0"/></inertial>'
        )
        parts = [f'<link name="bar_{number}">{inertial}</link>' for number in range(len(axes) + 1)]
        parts += [
            f'<joint name="hinge_{number}" type="revolute"><parent link="bar_{number}"/>'
            f'<child link="bar_{number + 1}"/><origin xyz="0.5 0 0"/><axis xyz="{axis}"/>'
            '<limit lower="-99" upper="99" effort="1" velocity="99"/></joint>'
            for number, axis in enumerate(axes)
        ]
        parts.append(
            f'<link name="tip"/><joint name="end" type="fixed"><parent link="bar_{len(axes)}"/><child link="tip"/>'
            '<origin xyz="0.5 0 0"/></joint>'
        )
        self._urdf, self._angles, self._rates = f'<robot name="chain">{"".join(parts)}</robot>', angles, rates
        self._world = build_world(robot={"urdf": self._urdf, "position": [0, 0, 0], "fixed_base": not floating})
        self._links = [link.name for link in self._world.robots[0].links]
        self._exact = self._solve(floating)

    def _solve(self, floating: bool) -> Floats:
        """Where the links end. A free base's coordinates are its position and its quaternion."""
        model = pinocchio.buildModelFromXML(self._urdf, *([pinocchio.JointModelFreeFlyer()] if floating else []))
        model.gravity.linear, scratch = np.array(self._world.gravity), model.createData()

        def slope(time: float, state: Floats) -> Floats:
            positions, velocities = pinocchio.normalize(model, state[: model.nq]), state[model.nq :]
            rates = velocities
            if floating:
                vector, scalar, spin = positions[3:6], positions[6], velocities[3:6]
                turning = 0.5 * np.append(scalar * spin + np.cross(vector, spin), -vector @ spin)
                moving = pinocchio.Quaternion(positions[3:7]).matrix() @ velocities[:3]
                rates = np.concatenate([moving, turning, velocities[6:]])
            return np.concatenate([rates, pinocchio.aba(model, scratch, positions, velocities, np.zeros(model.nv))])

        positions, velocities = pinocchio.neutral(model), np.zeros(model.nv)
        positions[-len(self._angles) :], velocities[-len(self._rates) :] = self._angles, self._rates
        solution = solve_ivp(slope, (0.0, DURATION), [*positions, *velocities], "DOP853", rtol=1e-13, atol=1e-14)
        pinocchio.framesForwardKinematics(model, scratch, pinocchio.normalize(model, solution.y[: model.nq, -1]))
        return np.array([scratch.oMf[model.getFrameId(link)].translation for link in self._links])

    def error(self, integrator: str, timestep: float) -> float:
        """The farthest that a link ends from where it should [m]."""
        world = dataclasses.replace(self._world, integrator=integrator, timestep=timestep)
        sim = Simulation(world)
        robot = sim.robots["robot"]
        angles, rates = (dict(zip(robot.joint_names, row, strict=True)) for row in (self._angles, self._rates))
        robot.set_joint_state(angles, rates)
        sim.step(round(DURATION / timestep))
        ends = np.array([robot.link_pose(link).position for link in self._links])
        return float(np.linalg.norm(ends - self._exact, axis=1).max())

    def order(self, integrator: str) -> float:
        """From halving the step: 0.5 ms for Euler's methods, and for RK4 2 ms, which is still clear of rounding."""
        timestep = 0.002 if integrator == "rk4" else 0.0005
        return math.log2(self.error(integrator, timestep) / self.error(integrator, 0.5 * timestep))


def double_pendulum() -> Chain:
    return Chain(["0 1 0", "0 1 0"], [0.4, 0.7], [0.0, 0.0], floating=False)


def tumbling_chain() -> Chain:
    return Chain(["0 1 0", "0 0 1", "1 0 0"], [0.5, -0.8, 0.3], [3.0, -2.0, 4.0], floating=True)
