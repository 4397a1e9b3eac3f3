"""Gazebo's plug-ins for slip, tracks, detachable joints, batteries and rotors, in SDF worlds."""

import math

import pytest

from sim_core import CommandError
from sim_core.description import load_entity

GROUND = (
    '<model name="ground"><static>1</static><link name="l"><collision name="c"><geometry><plane><size>40 40</size>'
    "</plane></geometry></collision></link></model>"
)


def tags(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


def plugin(name, extra="", **values):
    return f'<plugin filename="f" name="gz::sim::systems::{name}">{extra}{tags(**values)}</plugin>'


def box(size):
    return tags(box=tags(size=size))


def link(name, shape=None, pose="0 0 0", mass=1.0, moment=0.01, **ode):
    inertial = tags(mass=mass, inertia=tags(ixx=moment, iyy=moment, izz=moment))
    surface = tags(geometry=shape, surface=tags(friction=tags(ode=tags(**ode))))
    collision = f'<collision name="c">{surface}</collision>' if shape else ""
    return f'<link name="{name}">{tags(pose=f"{pose} 0 0 0", inertial=inertial)}{collision}</link>'


def joint(child, kind="revolute", axis="0 1 0", parent="body"):
    return f'<joint name="{child}_joint" type="{kind}">{tags(parent=parent, child=child, axis=tags(xyz=axis))}</joint>'


def model(name, *parts, at="0 0 0"):
    return f'<model name="{name}"><pose>{at} 0 0 0</pose>{"".join(parts)}</model>'


def sdf(*content):
    return f'<sdf version="1.9">{"".join(content)}</sdf>'


@pytest.fixture
def world(tmp_path, simulate):
    def build(*models, gravity="0 0 -10", **keys):
        file = tmp_path / "world.sdf"
        file.write_text(sdf(f'<world name="w">{tags(gravity=gravity)}{"".join(models)}</world>'))
        return simulate(sdf=str(file), **keys)

    return build


# Slip


@pytest.mark.parametrize("contact", ["convex", "complementarity", "penalty"])
def test_a_surface_creeps_at_its_compliance_times_the_force_along_each_axis(world, contact):
    block = link("body", box("1 1 0.1"), mass=2.0, moment=0.2, slip1=0.02, slip2=0.05, fdir1="0 1 0")
    sim = world(GROUND, model("block", block, at="0 0 0.05"), gravity="1 3 -10", physics={"contact": contact})
    sim.step(1500)
    assert sim.objects["block"].linear_velocity[:2] == pytest.approx([0.05 * 2 * 1, 0.02 * 2 * 3], rel=1e-3)


def test_a_surface_holds_along_an_axis_with_no_compliance_and_slides_past_its_friction(world):
    block = link("body", box("1 1 0.1"), moment=0.1, mu=0.3, mu2=0.3, slip1=0.02, fdir1="0 1 0")
    sim = world(GROUND, model("block", block, at="0 0 0.05"), gravity="2 5 -10")
    sim.step(500)
    before = sim.objects["block"].linear_velocity.copy()
    sim.step(500)
    assert abs(before[0]) < 1e-6
    assert sim.objects["block"].linear_velocity[1] - before[1] == pytest.approx((5 - 0.3 * 10) * 0.5, rel=1e-3)


CORNERS = {"a": "0.3 0.3 0", "b": "0.3 -0.3 0", "c": "-0.3 0.3 0", "d": "-0.3 -0.3 0"}


def cart(*plugins):
    """Of 10 kg, on wheels of radius 0.1 m."""
    wheels = [link(name, tags(sphere=tags(radius=0.1)), at) + joint(name) for name, at in CORNERS.items()]
    return model("cart", link("body", mass=6.0, moment=0.5), *wheels, *plugins, at="0 0 0.1")


def test_wheel_slip_is_the_compliance_times_the_force_over_the_normal_force(world):
    values = tags(
        slip_compliance_lateral=0.8, slip_compliance_longitudinal=0.5, wheel_normal_force=25, wheel_radius=0.1
    )
    slip = plugin("WheelSlip", "".join(f'<wheel link_name="{name}">{values}</wheel>' for name in CORNERS))
    sim = world(GROUND, cart(slip), gravity="-2 1 -10")
    robot = sim.robots["cart"]
    robot.command_velocity([5.0] * 4)
    sim.step(1500)
    rim, ahead, sideways = 0.5, -2 * 10 / 4, 1 * 10 / 4
    expected = [rim * (1 + 0.5 * ahead / 25), rim * 0.8 * sideways / 25]
    assert robot.pose.linear_velocity[:2] == pytest.approx(expected, abs=1e-3)


# Tracks


def test_a_conveyor_carries_a_box_that_had_time_to_fall_asleep_within_its_limits(world):
    belt = plugin("TrackController", link="body", max_velocity=0.4, max_acceleration=1.0, max_command_age=1.0)
    sim = world(
        model("conveyor", "<static>1</static>", link("body", box("5 1 0.1")), belt),
        model("parcel", link("body", box("0.2 0.2 0.2")), at="0 0 0.15"),
    )
    conveyor, parcel = sim.robots["conveyor"], sim.objects["parcel"]
    sim.step(1000)
    conveyor.send("link/body/track_cmd_vel", 2.0)
    sim.step(200)
    assert parcel.linear_velocity[0] == pytest.approx(0.2, abs=2e-3)
    sim.step(700)
    reading = conveyor.sensors["link_body_odometry"].read()
    assert parcel.linear_velocity[0] == pytest.approx(0.4, abs=1e-4) == reading.speed
    assert parcel.pose.position[0] == pytest.approx(0.4 * 0.9 - 0.5 * 0.4**2, abs=1e-3) == reading.distance
    sim.step(300)
    assert abs(parcel.linear_velocity[0]) < 1e-4


def crawler(*plugins):
    sides = {"left": "0 0.25 0", "right": "0 -0.25 0"}
    belts = [link(name, box("0.6 0.12 0.1"), at, 2.0, 0.05) + joint(name, "fixed") for name, at in sides.items()]
    return model("crawler", link("body", mass=6.0, moment=0.3), *belts, *plugins, at="0 0 0.05")


GZ_TRACKS = plugin(
    "TrackedVehicle", left_track=tags(link="left"), right_track=tags(link="right"), tracks_separation=0.5
) + "".join(plugin("TrackController", link=side) for side in ("left", "right"))
CLASSIC_TRACKS = '<plugin name="t" filename="libSimpleTrackedVehiclePlugin.so">{}</plugin>'.format(
    tags(body="body", left_track="left", right_track="right", tracks_separation=0.5)
)


@pytest.mark.parametrize(
    ("plugins", "keys"), [(GZ_TRACKS, {"terrain": {"soil": "dry_sand"}}), (CLASSIC_TRACKS, {})], ids=["gz", "classic"]
)
def test_a_tracked_vehicle_drives_and_turns_with_gazebos_belt_speeds(world, plugins, keys):
    sim = world(GROUND, crawler(plugins), **keys)
    robot = sim.robots["crawler"]
    sim.step(200)
    robot.command_twist(0.3, 0.0)
    sim.step(600)
    assert robot.pose.linear_velocity[0] == pytest.approx(0.3, rel=0.1 if keys else 1e-3)
    robot.command_twist(0.3, 0.4)
    sim.step(400)
    skid = 0.4 * 0.5 / (2 * 0.5)  # the turn rate, the separation and the default steering efficiency
    assert 0.05 * robot.joint_velocities == pytest.approx([0.3 - skid, 0.3 + skid], abs=2e-3)
    assert robot.pose.angular_velocity[2] == pytest.approx(0.4, rel=0.5 if keys else 0.15)


# Detachable joints

CARGO = model("cargo", link("hook", box("0.2 0.2 0.2")), at="0.5 0 1")


def carrier(child="cargo", *parts):
    holder = plugin("DetachableJoint", parent_link="body", child_model=child, child_link="hook")
    return model("carrier", link("body", box("2 2 0.2"), mass=10.0, moment=3.0), holder, *parts, at="0 0 0.1")


def test_a_child_is_held_from_the_start_falls_when_detached_and_is_held_again_where_it_is(world):
    sim = world(GROUND, carrier(), CARGO)
    robot, cargo = sim.robots["carrier"], sim.objects["cargo"]
    sim.step(200)
    assert robot.attached == {"cargo": True} and cargo.pose.position == pytest.approx([0.5, 0, 1], abs=1e-5)
    held = sim.snapshot()
    robot.send("detachable_joint/detach")
    sim.step(200)
    height = cargo.pose.position[2]
    assert robot.attached == {"cargo": False} and height == pytest.approx(1 - 5 * 0.2 * 0.201, abs=1e-4)
    robot.attach("cargo")
    sim.step(200)
    assert cargo.pose.position[2] == pytest.approx(height, abs=1e-3)
    lower = sim.snapshot()
    for snapshot, expected in ((held, 1.0), (lower, height)):
        robot.detach()
        sim.step(50)
        sim.restore(snapshot)
        sim.step(50)
        assert cargo.pose.position[2] == pytest.approx(expected, abs=1e-3)
    robot.detach()
    sim.reset()
    sim.step(100)
    assert cargo.pose.position[2] == pytest.approx(1.0, abs=1e-5)
    with pytest.raises(CommandError, match="no detachable joint 'crate'"):
        robot.detach("crate")


def test_a_child_that_is_spawned_later_is_held_though_it_overlaps_and_follows_a_set_pose(world):
    sim = world(GROUND, carrier())
    robot = sim.robots["carrier"]
    sim.step(50)
    assert robot.attached == {"cargo": False}
    cargo = sim.spawn(load_entity(sim.world, text=sdf(CARGO), position=[0.5, 0, 0.25]))
    sim.step(100)
    assert robot.attached == {"cargo": True} and cargo.pose.position[2] == pytest.approx(0.25, abs=1e-5)
    robot.set_state(position=[3, 0, 0.1], quaternion=[0, 0, math.sqrt(0.5), math.sqrt(0.5)])
    sim.step(20)
    assert cargo.pose.position == pytest.approx([3, 0.5, 0.25], abs=1e-4)
    sim.delete("cargo")
    sim.step(1)
    assert robot.attached == {"cargo": False}


@pytest.mark.parametrize(
    ("child", "part"),
    [("__model__", link("hook", pose="0 0 1")), ("inner", model("inner", link("hook"), at="0 0 1"))],
    ids=["link", "model"],
)
def test_a_child_may_be_a_loose_part_of_the_parents_own_model(world, child, part):
    sim = world(GROUND, carrier(child, part))
    sim.step(200)
    (cargo,) = sim.objects.values()
    assert cargo.pose.position[2] == pytest.approx(1.1, abs=1e-5)


# Batteries


def battery(**values):
    usual = {"battery_name": "b", "voltage": 12, "open_circuit_voltage_constant_coef": 12, "smooth_current_tau": 1e-3}
    return plugin("LinearBatteryPlugin", **usual | values)


def test_a_battery_drains_from_the_first_command_by_its_load_and_the_work_of_its_motors(world):
    sim = world(GROUND, cart(battery(capacity=1, power_load=6, fix_issue_225=1)), gravity="-2 0 -10")
    robot = sim.robots["cart"]
    robot.command_velocity([0.0] * 4)
    sim.step(100)
    assert robot.sensors["battery_b_state"].read().charge == 1.0
    robot.command_velocity([5.0] * 4)
    sim.step(700)
    before = robot.sensors["battery_b_state"].read()
    sim.step(500)
    after, power = robot.sensors["battery_b_state"].read(), 6 + 10 * 2 * 0.5
    assert (before.charge - after.charge) * 3600 == pytest.approx(power / 12 * 0.5, rel=1e-2)
    assert after.level == pytest.approx(after.charge)


def test_an_empty_battery_frees_the_joints_until_it_is_recharged(world):
    """Without <fix_issue_225> its level falls a hundred times as fast: 1 A takes 1 s from 100 A s."""
    cell = battery(capacity=100 / 3600, power_load=12, start_draining=1, enable_recharge=1, charging_time=0.01)
    sim = world(model("stand", link("body"), joint("body", "fixed", parent="world"), link("a"), joint("a"), cell))
    robot = sim.robots["stand"]
    robot.command_effort([1e-4])
    sim.step(990)
    assert robot.joint_efforts[0] == 1e-4
    sim.step(30)
    assert robot.joint_efforts[0] == 0.0 == robot.sensors["battery_b_state"].read().level
    robot.send("battery/b/recharge/start")
    sim.step(20)
    assert robot.joint_efforts[0] == 1e-4


def test_a_world_files_battery_sags_under_the_current_of_a_stalled_dc_motor(tmp_path, simulate):
    (file := tmp_path / "stand.sdf").write_text(sdf(model("stand", link("body"), link("a", moment=1e9), joint("a"))))
    motor = {"voltage": 12, "resistance": 2, "torque_constant": 0.1}
    keys = {"battery": {"capacity": 1e3, "voltage": 24, "resistance": 0.5}, "joints": {"a_joint": {"motor": motor}}}
    sim = simulate(timestep=0.01, robots=[{"description": str(file), "fixed_base": True, **keys}])
    robot = sim.robots["stand"]
    robot.command_voltage([12.0])
    sim.step(1500)
    reading, power = robot.sensors["battery_state"].read(), 12**2 / 2
    assert reading.motor_power == pytest.approx(power, rel=1e-6)
    assert reading.voltage == pytest.approx((24 + math.sqrt(24**2 - 4 * 0.5 * power)) / 2, rel=1e-5)


# Rotors


def copter(**values):
    motor = plugin("MulticopterMotorModel", jointName="a_joint", commandSubTopic="speeds", actuator_number=1, **values)
    return link("body", mass=100.0, moment=1e3) + link("a", mass=0.01, moment=1e-4) + joint("a", axis="0 0 1") + motor


def test_a_rotor_follows_its_topic_with_one_lag_up_and_another_down(world):
    sim = world(model("copter", copter(timeConstantUp=0.02, timeConstantDown=0.05)), gravity="0 0 0")
    robot = sim.robots["copter"]
    robot.send("speeds", 500.0)
    sim.step(20)
    assert robot.joint_velocities[0] == pytest.approx(-500 * (1 - math.exp(-1)), rel=1e-3)
    sim.step(300)
    robot.command_velocity([-100.0])
    sim.step(50)
    assert robot.joint_velocities[0] == pytest.approx(-100 - 400 * math.exp(-1), rel=1e-3)


def test_a_rotor_has_drag_a_rolling_moment_and_the_momentum_of_gazebos_slowed_joint(world):
    keys = {"momentConstant": 0, "rotorDragCoefficient": 2e-4, "rollingMomentCoefficient": 3e-4, "motorConstant": 0}
    sim = world(model("copter", copter(rotorVelocitySlowdownSim=20, **keys)), gravity="0 0 0", wind=[4, 0, 7])
    robot = sim.robots["copter"]
    robot.send("speeds", 500.0)
    sim.step(1000)
    turned = 500 * (1 - 1 / 80)  # rad
    assert robot.pose.linear_velocity == pytest.approx([2e-4 * turned * 4 / 100.01, 0, 0], rel=5e-3, abs=1e-5)
    assert robot.pose.angular_velocity[0] == pytest.approx(3e-4 * turned * 4 / 1e3, rel=5e-3)
    assert robot.pose.angular_velocity[2] == pytest.approx(1e-4 * 500 / 20 / 1e3, rel=2e-2)


@pytest.mark.parametrize("floor", [GROUND, model("slab", tags(static=1), link("l", box("1 1 1"), "0 0 -0.5"))])
@pytest.mark.parametrize("clearance", [0.02, -0.02])
def test_a_fast_propeller_strikes_only_what_its_tips_reach(world, floor, clearance):
    blade = link("blade", box("0.2 0.005 0.01"), mass=0.01, moment=1e-4)
    stand = model("stand", blade, joint("blade", parent="world"), at=f"0 0 {0.1 + clearance}")
    sim = world(floor, stand, gravity="0 0 0")
    robot = sim.robots["stand"]
    robot.set_joint_state(velocities=[800.0])  # its tips travel 0.08 m in a step
    sim.step(50)
    assert (robot.joint_velocities[0] == pytest.approx(800)) == (clearance > 0)
