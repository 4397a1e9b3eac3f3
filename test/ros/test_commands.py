import math

import numpy as np
import pytest

from sim_ros import messages
from sim_ros.bus import Bus
from sim_ros.commands import Commands
from sim_ros.messages import Vector3
from sim_ros.settings import Settings

GROUND = {"model": "rigid", "size": [20, 20]}
ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}
HEADER = messages.Header(messages.stamp(0), "")
LEFT, RIGHT = "front_left_wheel_joint", "front_right_wheel_joint"


class DirectBus(Bus):
    """Hands a message to the subscriber at once."""

    def __init__(self, sim, wheels_held=False, **settings):
        self.receivers = {}
        Commands(sim, self, Settings(**settings), wheels_held)

    def subscribe(self, topic, receive):
        self.receivers[topic.name] = receive

    def send(self, topic, message):
        self.receivers[topic](message if isinstance(message, bytes) else messages.serialize(message))


def twist(forward, sideways=0.0):
    return messages.Twist(Vector3(forward, sideways, 0), Vector3(0, 0, 0))


def joints(names, position=(), velocity=(), effort=()):
    return messages.JointState(HEADER, names, *(np.array(values, float) for values in (position, velocity, effort)))


def speed(sim, name="rover"):
    return sim.robots[name].link_pose("base_link").linear_velocity[0]


@pytest.fixture
def weightless(simulate):
    return simulate(gravity=[0, 0, 0], robots=[ROVER | {"position": [0, 0, 1]}])


@pytest.mark.parametrize(("settings", "final"), [({}, 0), ({"cmd_vel_timeout": 2}, 0.5), ({"cmd_vel_timeout": 0}, 0.5)])
def test_cmd_vel_holds_until_its_timeout(settings, final, simulate):
    sim = simulate(terrain=GROUND, robots=[ROVER])
    DirectBus(sim, **settings).send("cmd_vel", twist(0.5))
    sim.step(490)
    assert speed(sim) == pytest.approx(0.5, abs=0.02)
    sim.step(500)
    assert speed(sim) == pytest.approx(final, abs=0.02)


def test_a_stamped_command_reaches_only_the_robot_it_is_for(simulate):
    sim = simulate(terrain=GROUND, robots=[ROVER | {"name": "a"}, ROVER | {"name": "b", "position": [0, 3]}])
    DirectBus(sim, stamped_cmd_vel=True).send("b/cmd_vel", messages.TwistStamped(HEADER, twist(0.5)))
    sim.step(490)
    assert (speed(sim, "a"), speed(sim, "b")) == pytest.approx((0, 0.5), abs=0.02)


@pytest.mark.parametrize(
    ("field", "result"),
    [("position", "joint_positions"), ("velocity", "joint_velocities"), ("effort", "joint_efforts")],
)
def test_whichever_array_is_filled_is_commanded_by_name(field, result, weightless):
    DirectBus(weightless).send("joint_commands", joints([RIGHT, LEFT], **{field: [0.2, -0.1]}))
    weightless.step(1000)
    rover = weightless.robots["rover"]
    values = dict(zip(rover.joint_names, getattr(rover, result), strict=True))
    assert (values[RIGHT], values[LEFT]) == pytest.approx((0.2, -0.1), abs=0.01)


@pytest.mark.parametrize(
    ("topic", "message", "reason"),
    [
        ("cmd_vel", twist(math.inf), "linear.x is inf"),
        ("cmd_vel", twist(1.0, math.nan), "linear.y is nan"),
        ("cmd_vel", b"\0\1\0\0short", "deserialize"),
        ("joint_commands", joints([LEFT, RIGHT], velocity=[1, math.nan]), RIGHT),
        ("joint_commands", joints([LEFT, RIGHT], velocity=[1, 1], effort=[1]), "length of effort is 1"),
        ("joint_commands", joints([LEFT, "elbow"], velocity=[1, 1]), "elbow"),
        ("joint_commands", joints([LEFT, LEFT], velocity=[1, 2]), "named twice"),
        ("joint_commands", joints([LEFT]), "all empty"),
    ],
)
def test_a_bad_command_is_dropped_whole_and_logged_without_flooding(topic, message, reason, weightless, caplog):
    bus = DirectBus(weightless)
    for _ in range(50):
        bus.send(topic, message)
    weightless.step(10)

    assert not weightless.robots["rover"].joint_velocities.any()
    assert 1 <= len(caplog.messages) <= 3
    assert topic in caplog.messages[0]
    assert reason in caplog.messages[0]


def test_wheels_held_by_the_drive_option_ignore_commands(simulate, caplog):
    sim = simulate(terrain=GROUND, robots=[ROVER])
    sim.robots["rover"].command_twist(0.5, 0)
    bus = DirectBus(sim, wheels_held=True)
    bus.send("cmd_vel", twist(0))
    bus.send("joint_commands", joints([LEFT, RIGHT], velocity=[0, 0]))
    sim.step(1000)

    assert speed(sim) == pytest.approx(0.5, abs=0.02)
    assert caplog.text.count("--drive holds") == 2


def test_cmd_vel_moves_a_mecanum_robot_sideways(simulate):
    robot = {"name": "rover", "description": "package://grouser/urdf/mecanum_base.urdf.xacro", "drive": "mecanum"}
    sim = simulate(terrain=GROUND, robots=[robot])
    DirectBus(sim).send("cmd_vel", twist(0.0, 0.3))
    sim.step(490)
    assert sim.robots["rover"].link_pose("base_link").linear_velocity == pytest.approx((0, 0.3, 0), abs=0.01)


def test_joint_commands_reach_a_thruster(simulate):
    thruster = {"name": "jet", "link": "base_link", "axis": [0, 0, 1], "max_thrust": 100}
    sim = simulate(gravity=[0, 0, 0], robots=[ROVER | {"position": [0, 0, 1], "thrusters": [thruster]}])
    DirectBus(sim).send("joint_commands", joints(["jet"], effort=[40]))
    sim.step(100)
    assert sim.robots["rover"].link_pose("base_link").linear_velocity[2] == pytest.approx(40 / 20 * 0.1, rel=0.01)


def test_a_held_drive_with_no_wheels_ignores_cmd_vel(simulate):
    robot = {"name": "rover", "description": "package://grouser/urdf/puck.urdf.xacro", "drive": "unicycle"}
    sim = simulate(terrain=GROUND, robots=[robot])
    sim.robots["rover"].command_twist(0.2, 0.0)
    DirectBus(sim, wheels_held=True).send("cmd_vel", twist(1.0))
    sim.step(100)
    assert speed(sim) == pytest.approx(0.2)
