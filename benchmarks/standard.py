"""The four benchmarks of Peters and Hsu, "Comparison of Rigid Body Dynamic Simulators for Robotic Simulation in
Gazebo" (ROSCon 2014). Their slides give few numbers, so sizes come from Gazebo's test/accuracy where it has them.

Each has a function that gives the keys of its world, and one that runs it in any engine and gives its figure.
"""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import legs
from benchmarks.engine import Engine
from benchmarks.worlds import Keys

DURATION = 10.0  # s, of the three without legs
GROUND: Keys = {"model": "rigid", "friction": 0.8}
FREQUENCIES = np.array([0.25, 0.5, 1.0])  # Hz, of the oscillators
AMPLITUDE = 0.1  # m


class Failure(Exception):
    """The engine kept stepping, but the result is not worth a number."""


def tumbling_box() -> Keys:
    """Thrown while spinning about its middle axis, as in boxes.cc."""
    motion = {"position": [0, 0, 0], "linear_velocity": [-2.0, 2.0, 8.0], "angular_velocity": [0.1, 5.0, 0.1]}
    return {"objects": [{"name": "box", "box": [0.1, 0.4, 0.9], "mass": 10.0, **motion}]}


def momentum_error(engine: Engine, samples: int = 500) -> float:
    """The greatest change in the angular momentum vector, over its size."""
    momenta, tensor = [], engine.world.objects[0].inertial.tensor
    for sample in range(samples + 1):
        if sample:
            engine.run(DURATION / samples)
        pose = engine.pose("box")
        rotation = Rotation.from_quat(pose.quaternion).as_matrix()
        momenta.append(rotation @ tensor @ rotation.T @ pose.angular_velocity)
    return float(np.linalg.norm(np.array(momenta) - momenta[0], axis=1).max() / np.linalg.norm(momenta[0]))


def oscillators() -> Keys:
    """Cubes of 0.5 m and 10 kg on level sliders, as in one_dof.cc, each with an undamped spring."""
    mass, parts, joints = 10.0, ['<link name="world"/>'], {}
    moments = " ".join(f'i{axis}{axis}="{mass * 0.5**2 / 6}"' for axis in "xyz")
    for number, frequency in enumerate(FREQUENCIES.tolist()):
        parts.append(
            f'<link name="mass_{number}"><inertial><mass value="{mass}"/>'
            f'<inertia {moments} ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="slider_{number}" type="prismatic"><parent link="world"/><child link="mass_{number}"/>'
            f'<origin xyz="{number} 0 0"/><axis xyz="0 1 0"/>'
            '<limit lower="-1000" upper="1000" effort="1000" velocity="1000"/></joint>'
        )
        joints[f"slider_{number}"] = {"stiffness": mass * (math.tau * frequency) ** 2, "position": AMPLITUDE}
    return {"robot": {"urdf": f'<robot name="oscillators">{"".join(parts)}</robot>', "joints": joints}}


def path_error(engine: Engine, samples: int = 500) -> float:
    """The greatest distance from A cos(w t), over A, with 99 N m about each axis on every mass."""
    links, worst = [f"mass_{number}" for number in range(len(FREQUENCIES))], 0.0
    for link in links:
        engine.apply_torque(link, (99.0, 99.0, 99.0))
    for _ in range(samples):
        engine.run(DURATION / samples)
        for number, (link, frequency) in enumerate(zip(links, FREQUENCIES, strict=True)):
            pose, exact = engine.pose(link), [number, AMPLITUDE * math.cos(math.tau * frequency * engine.time), 0.0]
            if (turn := 2.0 * np.linalg.norm(pose.quaternion[:3])) > 1e-9:
                raise Failure(f"turned by {turn:.2g} rad")
            worst = max(worst, math.dist(pose.position, exact) / AMPLITUDE)
    return worst


def first_order_bound(timestep: float) -> float:
    """Euler's methods scale the amplitude by (1 + (w h)^2)^(+-1/2) a step, and shift the phase by under w h."""
    rate = math.tau * FREQUENCIES.max()
    return math.expm1(0.5 * rate**2 * timestep * DURATION) + rate * timestep


def stack() -> Keys:
    """10,000 kg on four cubes of 1 kg, all 1 m wide: the masses and heights of inertia_ratio_sphere_stack.cc."""
    cubes = [
        {"name": f"cube_{level}", "box": [1, 1, 1], "mass": mass, "position": [0, 0, level + 0.5], "friction": 0.8}
        for level, mass in enumerate([1.0, 1.0, 1.0, 1.0, 1e4])
    ]
    return {"terrain": GROUND, "objects": cubes}


def sinking(engine: Engine, samples: int = 500) -> float:
    """The farthest that the top cube moves [m]."""
    start, worst = engine.pose("cube_4").position, 0.0
    for _ in range(samples):
        engine.run(DURATION / samples)
        worst = max(worst, math.dist(engine.pose("cube_4").position, start))
        if not worst < 0.5:
            raise Failure(f"collapsed by {engine.time:.2f} s")
    return worst


def go2() -> Keys:
    return {"terrain": GROUND, "robot": legs.go2()}


def trotting_time(engine: Engine, distance: float = 10.0) -> float:
    """Seconds to cover the distance along x, steering by the heading and the distance from the line."""
    before = 0.0
    while engine.time < 2.0 + 4.0 * distance:
        pose = engine.pose("base")
        ahead, aside, height = pose.position
        axes = Rotation.from_quat(pose.quaternion).as_matrix()
        if not (height > 0.15 and axes[2, 2] > 0.7):
            raise Failure(f"fell at {ahead:.1f} m")
        if ahead >= distance:
            return engine.time - legs.PERIOD * (ahead - distance) / (ahead - before)
        steer = -2.0 * math.atan2(axes[1, 0], axes[0, 0]) - aside
        engine.command(legs.trot(engine.time, steer=min(max(steer, -0.5), 0.5)))
        engine.run(legs.PERIOD)
        before = ahead
    raise Failure(f"covered only {before:.1f} m")


def h1() -> Keys:
    return {"terrain": GROUND, "robot": legs.h1()}


def foot_drift(engine: Engine, seconds: float = 60.0) -> float:
    """The farthest that an ankle moves [m] while the robot stands."""
    starts, worst = {link: engine.pose(link).position for link in ("left_ankle_link", "right_ankle_link")}, 0.0
    engine.command(legs.stance())
    for _ in range(round(2.0 * seconds)):
        engine.run(0.5)
        if not engine.pose("pelvis").position[2] > 0.9:
            raise Failure(f"fell by {engine.time:.1f} s")
        worst = max(worst, *(math.dist(engine.pose(link).position, start) for link, start in starts.items()))
    return worst
