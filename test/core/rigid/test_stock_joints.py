"""gz-sim's controllers of joints, against its own law integrated in small steps, and against closed forms."""

import numpy as np
import pytest

from sim_core import CommandError, Simulation
from sim_core.description.world.robots import load_entity

INERTIA, WEIGHT = 0.06 + 2 * 0.3**2, 2 * 9.81 * 0.3  # of the boom about its hinge; N m when it is level


def plugin(system, **tags):
    inner = "".join(f"<{tag}>{value}</{tag}>" for tag, value in ({"joint_name": "lift"} | tags).items())
    return f'<gazebo><plugin filename="gz-sim-{system}-system" name="own">{inner}</plugin></gazebo>'


def arm(*plugins, axis="0 1 0"):
    return f"""<robot name="arm"><link name="world"/>
      <link name="boom"><inertial><origin xyz="0.3 0 0"/><mass value="2"/>
        <inertia ixx="0.001" iyy="0.06" izz="0.06" ixy="0" ixz="0" iyz="0"/></inertial></link>
      <joint name="lift" type="continuous"><parent link="world"/><child link="boom"/><axis xyz="{axis}"/></joint>
      {"".join(plugins)}</robot>"""


@pytest.fixture
def start(tmp_path):
    def start(*plugins, **keys):
        (tmp_path / "arm.urdf").write_text(arm(*plugins, **keys))
        (tmp_path / "world.yaml").write_text("robots: [{description: arm.urdf}]")
        sim = Simulation.from_file(tmp_path / "world.yaml")
        return sim, sim.robots["arm"]

    return start


def gazebo_pid(goal, seconds, p, i, d, most_integral=1.0, lower=-1000.0, upper=1000.0, of_position=True):
    """gz::math::PID::Update on the boom, at 1 kHz."""
    position = velocity = integral = last = 0.0
    for _ in range(round(seconds / 1e-3)):
        error = (position if of_position else velocity) - goal
        integral = np.clip(integral + i * 1e-3 * error, -1.0, most_integral)
        effort, last = np.clip(-p * error - integral - d * (error - last) / 1e-3, lower, upper), error
        velocity += 1e-3 * (effort + WEIGHT * np.cos(position)) / INERTIA
        position += 1e-3 * velocity
    return position, velocity


@pytest.mark.parametrize("seconds", [0.1, 0.4, 3.0])
@pytest.mark.parametrize("limits", [{}, {"lower": -12.0, "upper": 2.0}])
def test_a_position_controller_follows_gazebos_pid(start, seconds, limits):
    tags = {{"lower": "cmd_min", "upper": "cmd_max"}[key]: value for key, value in limits.items()}
    sim, robot = start(plugin("joint-position-controller", p_gain=40, i_gain=30, d_gain=3, i_max=2, **tags))
    robot.send("joint/lift/cmd_pos", 0.2)
    sim.step(round(1000 * seconds))
    assert robot.joint_positions[0] == pytest.approx(gazebo_pid(0.2, seconds, 40, 30, 3, 2, **limits)[0], abs=0.01)


def test_gains_that_gazebo_could_not_step_hold_the_arm_at_its_initial_position(start):
    sim, robot = start(
        plugin("joint-position-controller", p_gain=1e7, d_gain=1e5, initial_position=-0.1, cmd_max=1e9, cmd_min=-1e9)
    )
    sim.step(500)
    assert robot.joint_positions[0] == pytest.approx(-0.1, abs=1e-5)
    assert abs(robot.joint_velocities[0]) < 1e-6


def test_with_velocity_commands_a_joint_travels_at_cmd_max(start):
    sim, robot = start(plugin("joint-position-controller", use_velocity_commands="true", cmd_max=0.5, topic="/up"))
    robot.send("up", -0.4)
    sim.step(400)
    assert robot.joint_positions[0] == pytest.approx(-0.2, abs=0.01)
    sim.step(800)
    assert robot.joint_positions[0] == pytest.approx(-0.4, abs=0.003)


def test_a_joint_controller_starts_at_its_initial_velocity_and_again_after_a_reset(start):
    sim, robot = start(plugin("joint-controller", initial_velocity=2), axis="0 0 1")
    robot.send("joint/lift/cmd_vel", -1.0)
    sim.step(500)
    assert robot.joint_velocities[0] == pytest.approx(-1.0, abs=1e-3)
    sim.reset()
    sim.step(500)
    assert sim.robots["arm"].joint_velocities[0] == pytest.approx(2.0, abs=1e-3)


def test_in_force_mode_a_joint_controller_follows_gazebos_pid(start):
    gains = {"p_gain": 4, "i_gain": 2, "d_gain": 0.05}
    sim, robot = start(plugin("joint-controller", use_force_commands="true", initial_velocity=1, **gains))
    sim.step(300)
    assert robot.joint_velocities[0] == pytest.approx(gazebo_pid(1, 0.3, 4, 2, 0.05, of_position=False)[1], rel=0.01)


def test_an_applied_force_alone_accelerates_the_joint(start):
    sim, robot = start(plugin("apply-joint-force"), axis="0 0 1")
    robot.send("joint/lift/cmd_force", {"data": 0.6})
    sim.step(1000)
    assert robot.joint_velocities[0] == pytest.approx(0.6 / INERTIA, rel=1e-3)
    with pytest.raises(CommandError, match="joint/lift/cmd_force"):
        robot.send("joint/lift/cmd_forse", 1.0)


def test_an_applied_force_adds_to_a_pid_through_a_spawn_and_a_snapshot(start):
    both = plugin("apply-joint-force"), plugin("joint-position-controller", p_gain=100, i_gain=0, d_gain=10)
    sim, robot = start(*both, axis="0 0 1")
    robot.send("joint/lift/cmd_force", 5.0)
    sim.spawn(load_entity(sim.world, text=arm(*both, axis="0 0 1"), name="second", position=(3, 0, 0)))
    sim.robots["second"].send("joint/lift/cmd_force", -2.0)
    saved = sim.snapshot()
    robot.send("joint/lift/cmd_force", 0.0)
    sim.restore(saved)
    sim.step(1500)
    assert [each.joint_positions[0] for each in sim.robots.values()] == pytest.approx([0.05, -0.02], abs=1e-5)
