"""Each integrator's order, a four-bar's loop error, and a gripper's slip."""

import math
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks import orders
from benchmarks.worlds import ROBOTIQ, argument_parser, build_world, say_skipped, say_verdict
from sim_core import Simulation


def loop_error(seconds: float = 60.0) -> tuple[float, float]:
    """The widest gap [m] at the shipped four-bar's loop after any step, and the turns that its crank made."""
    sim = Simulation.from_file("four_bar")
    (robot,) = sim.robots.values()
    (loop,) = robot.description.loops
    robot.command_velocity({"crank_joint": math.tau})
    start, worst = robot.joint_positions, 0.0
    while sim.time < seconds:
        sim.step()
        ends = []
        for link, frame in ((loop.first, loop.first_frame), (loop.second, loop.second_frame)):
            pose = robot.link_pose(link)
            ends.append(pose.position + Rotation.from_quat(pose.quaternion).as_matrix() @ frame[:3, 3])
        worst = max(worst, math.dist(*ends))
    return worst, float((robot.joint_positions - start)[robot.joint_names.index("crank_joint")]) / math.tau


def grip_slip(packages: Path, seconds: float = 60.0, mass: float = 1.0) -> float:
    """The farthest [m] that a 4 cm box moves between the flat pads of a Robotiq 2F-85 that points down.

    Its weight is carried for it until the fingers have closed. One motor of 5 N m drives all six joints by mimics.
    """
    motor = "robotiq_85_left_knuckle_joint"
    gripper = ROBOTIQ | {
        "position": [0, 0, 0],
        "rpy": [math.pi, 0, 0],
        "joints": {motor: {"effort_limit": 5.0, "position": 0.0}},
    }
    box = {"name": "box", "box": [0.04, 0.04, 0.04], "mass": mass, "position": [0, 0, -0.145], "friction": 0.5}
    sim = Simulation(build_world(packages, gripper, objects=[box], physics={"sleep": False}))
    held = sim.objects["box"]
    held.apply_wrench(force=-mass * np.array(sim.world.gravity), duration=2.0)
    sim.robots["robot"].command_position({motor: 0.8})
    sim.step(2000)
    start, worst = held.position, 0.0
    for _ in range(round(10 * seconds)):
        sim.step(100)
        worst = max(worst, math.dist(held.position, start))
    return worst


def main() -> None:
    packages, verdicts = argument_parser(__doc__).parse_args().robots, []
    for name, chain in {"Double pendulum": orders.double_pendulum(), "Tumbling chain": orders.tumbling_chain()}.items():
        for integrator, expected in orders.ORDERS.items():
            order = chain.order(integrator)
            figure = f"{order:.2f}, with an error of {chain.error(integrator, 0.001):.2g} m at 1 ms"
            verdicts.append(say_verdict(f"{name}, {integrator} of order {expected}", figure, order > expected - 0.2))
    gap, turns = loop_error()
    figure = f"{gap:.2g} m in {turns:.1f} turns"
    verdicts.append(say_verdict("Four-bar, loop error under 1e-6 m for 60 s", figure, gap < 1e-6 and turns > 50.0))
    if packages:
        slip = grip_slip(packages)
        verdicts.append(say_verdict("Robotiq 2F-85, slip under 1e-3 m in 60 s", f"{slip:.2g} m", slip < 1e-3))
    else:
        say_skipped("Robotiq 2F-85")
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
