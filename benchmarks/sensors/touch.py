"""Draws what encoders, a force-torque sensor and a bumper give, checks them, and times them in a step."""

import argparse
import math
import time

import numpy as np

from benchmarks.sensors.pictures import new_figure, save
from benchmarks.sensors.stands import gather, stand
from benchmarks.worlds import Keys, build_world, say_verdict
from sim_core import Simulation

ROVER = {"description": "package://grouser/urdf/skid_rover.urdf.xacro"}
SAND = {"model": "bekker", "soil": "dry_sand"}
JOINT, WHEEL = "front_left_wheel_joint", "front_left_wheel_link"


def rover(sensors: list[Keys], **world: object) -> Simulation:
    return Simulation(build_world(robot=ROVER | {"sensors": sensors}, **world))


def encoders() -> bool:
    sim = stand([{"type": "encoder", "counts": 512, "rate": 50}])
    sim.robots["robot"].command_effort({"axis": 1.0})
    readings = gather(sim, 100, 20)["encoders"]
    times, positions, velocities = np.array([(each.time, *each.positions, *each.velocities) for each in readings]).T
    left, right = (figure := new_figure()).subplots(1, 2)
    left.step(times[:25], positions[:25], where="post", label="512 counts a turn")
    left.plot(times[:25], 0.5 * times[:25] ** 2, "k--", label="true")
    left.set(xlabel="time [s]", ylabel="position [rad]")
    left.legend()
    right.plot(times, velocities, ".", times, times, "k--")
    right.set(xlabel="time [s]", ylabel="velocity [rad/s]")
    save(figure, "encoder")
    worst = np.abs(positions - 0.5 * times * (times + sim.world.timestep)).max() * 512 / math.tau
    return say_verdict("An encoder within half a count", f"{worst:.3f}", worst <= 0.5)


def force_torque() -> bool:
    common = {"type": "force_torque", "joint": JOINT, "rate": 1000}
    flawed = common | {"name": "hub", "axes": "parent", "rate": 100, "force": {"noise": 2.0}, "torque": {"noise": 0.2}}
    step = {"box": [0.2, 3, 0.04], "position": [1.2, 0, 0]}
    sim = rover([common | {"direction": "parent_to_child"}, flawed], terrain=SAND, objects=[step])
    robot, worst, rows = sim.robots["robot"], 0.0, []
    robot.command_twist(0.5, 0.0)
    for count in range(1, 4501):
        sim.step()
        exact, hub = robot.sensors["wrench"].read(), robot.sensors["hub"].read()
        worst = max(worst, np.abs(np.subtract((exact.force, exact.torque), robot.joint_wrench(JOINT))).max())
        rows += [(hub.time, *hub.force, *hub.torque)] if count % 10 == 0 else []
    table, figure = np.array(rows), new_figure()
    for panel, start, unit in zip(figure.subplots(1, 2), (1, 4), ("force [N]", "torque [N m]"), strict=True):
        panel.plot(table[:, 0], table[:, start : start + 3], linewidth=1)
        panel.set(xlabel="time [s]", ylabel=unit)
        panel.legend(list("xyz"))
    figure.suptitle("A front hub, as the rover crosses a plank in sand")
    save(figure, "force_torque")
    return say_verdict("Force-torque against joint_wrench, on sand and a plank", f"{worst:.1g} N or N m", worst < 1e-6)


def bumper() -> bool:
    pad = """<robot name="pad"><link name="world">
      <collision><geometry><box size="1 1 0.1"/></geometry></collision></link></robot>"""
    ball = {"name": "ball", "sphere": 0.05, "mass": 0.5, "position": [0, 0, 1.1], "restitution": 0.75}
    sensor = {"type": "bumper", "rate": 20}
    sim = Simulation(build_world(robot={"urdf": pad, "position": [0, 0, 0], "sensors": [sensor]}, objects=[ball]))
    heights, readings = [], []
    for _ in range(4000):
        sim.step()
        heights.append(sim.objects["ball"].position[2] - 0.1)
        readings += [sim.robots["robot"].sensors["bumper"].read()] if len(heights) % 50 == 0 else []
    times, forces, touched = np.array([(each.time, -each.force[2], each.touched) for each in readings]).T
    above, below = (figure := new_figure()).subplots(2, sharex=True)
    above.plot(0.001 * np.arange(4000), heights, "k")
    above.set(ylabel="ball's height [m]")
    below.bar(times, forces, -0.05, align="edge", label="mean force")
    below.plot(times[touched > 0], np.full(int(touched.sum()), -5.0), "rs", markersize=3, label="touched")
    below.set(xlabel="time [s]", ylabel="bumper at 20 Hz [N]")
    below.legend()
    save(figure, "bumper")
    error = abs(0.05 * forces.sum() / (0.5 * 9.81 * 4.0) - 1.0)
    return say_verdict("A bumper's impulse over all bounces, against m g t", f"off by {error:.1g}", error < 1e-4)


def on_grains() -> bool:
    ball = """<robot name="ball"><link name="ball"><collision><geometry><sphere radius="0.04"/></geometry></collision>
      <inertial><mass value="0.3"/><inertia ixx="2e-4" iyy="2e-4" izz="2e-4" ixy="0" ixz="0" iyz="0"/></inertial>
      </link></robot>"""
    bed = {"model": "dem", "size": [0.15, 0.15], "grains": {"radius": 0.006, "depth": 0.06}}
    entry = {"urdf": ball, "position": [0, 0, 0.07], "sensors": [{"type": "bumper", "rate": 10}]}
    readings = gather(Simulation(build_world(robot=entry, terrain=bed)), 10, 100)["bumper"]
    share = float(np.linalg.norm(readings[-1].force)) / (0.3 * 9.81)
    return say_verdict("A bumper on grains, over the weight", f"{share:.4f}", abs(share - 1.0) < 0.01)


def step_costs() -> None:
    kinds: dict[str, list[Keys]] = {
        "no sensor": [],
        "encoders": [{"type": "encoder"}],
        "force-torque": [{"type": "force_torque", "joint": JOINT}],
        "bumper": [{"type": "bumper", "link": WHEEL}],
    }
    sims, least = {name: rover(sensors, terrain={}) for name, sensors in kinds.items()}, dict.fromkeys(kinds, math.inf)
    for _ in range(20):
        for name, sim in sims.items():
            sim.robots["robot"].command_twist(0.5, 0.3)
            start = time.process_time()
            sim.step(2000)
            least[name] = min(least[name], (time.process_time() - start) / 2000)
    print("A rover's step: " + ", ".join(f"{name} {1e6 * seconds:.2f} us" for name, seconds in least.items()))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    verdicts = [encoders(), force_torque(), bumper(), on_grains()]
    step_costs()
    raise SystemExit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
