import numpy as np
import pytest
from builders import G, arm, joint, link, robot

from sim_core import CommandError

INERTIA = 2.0 * 0.5**2 + 0.01
MOTOR = {"voltage": 24, "resistance": 2.0, "torque_constant": 0.05, "gear_ratio": 20, "rotor_inertia": 1e-4}
PER_VOLT, BACK_EMF, DRIVEN = 20 * 0.05 / 2.0, 20 * 0.05, INERTIA + 20**2 * 1e-4


@pytest.fixture
def wheel(simulate):
    def build(gravity=(0, 0, 0), options=None, **settings):
        urdf = arm(kind="continuous", **(options or {}))
        sim = simulate(gravity=list(gravity), robots=[{"name": "r", "urdf": urdf, "joints": {"hinge": settings}}])
        return sim, sim.robots["r"]

    return build


def test_a_dc_motor_rises_to_its_free_speed_with_its_mechanical_time_constant(wheel):
    sim, motor = wheel(motor=MOTOR)
    motor.command_voltage({"hinge": 12.0})
    sim.step(1000)
    assert motor.joint_velocities[0] == pytest.approx(
        12 / BACK_EMF * (1 - np.exp(-PER_VOLT * BACK_EMF / DRIVEN)), rel=1e-3
    )
    sim.step(20_000)
    assert motor.joint_velocities[0] == pytest.approx(12 / BACK_EMF)


@pytest.mark.parametrize(("duty", "volts"), [(0.25, 6.0), (-3.0, -24.0)])
def test_pwm_gives_its_share_of_the_stall_torque(wheel, duty, volts):
    sim, motor = wheel(motor=MOTOR, friction=100)
    motor.command_pwm({"hinge": duty})
    sim.step(200)
    assert motor.joint_efforts[0] == pytest.approx(PER_VOLT * volts, rel=1e-4)


def test_the_torque_saturates_with_current(wheel):
    sim, motor = wheel(motor={**MOTOR, "saturation_torque": 0.3}, friction=100)
    motor.command_voltage({"hinge": 24.0})
    sim.step(200)
    assert motor.joint_efforts[0] == pytest.approx(20 * 0.3 * np.tanh(0.05 * 12 / 0.3), rel=1e-4)


@pytest.mark.parametrize("mass", [2.0, 1e-4])
@pytest.mark.parametrize(("wanted", "reached"), [(10.0, 10.0), (100.0, 24 * PER_VOLT / (PER_VOLT * BACK_EMF + 0.1))])
def test_a_velocity_command_gets_no_more_than_the_supply_gives(wheel, mass, wanted, reached):
    sim, motor = wheel(options={"mass": mass, "moment": mass / 200}, motor={**MOTOR, "rotor_inertia": 0}, damping=0.1)
    motor.command_velocity({"hinge": wanted})
    sim.step(15_000)
    for _ in range(3):
        sim.step()
        assert motor.joint_velocities[0] == pytest.approx(reached, rel=1e-4)


def test_a_voltage_needs_a_dc_motor(wheel):
    with pytest.raises(CommandError, match="DC motor 'hinge'"):
        wheel()[1].command_voltage({"hinge": 1.0})


def test_a_delayed_command_acts_that_much_later_and_survives_a_snapshot(wheel):
    sim, motor = wheel(delay=0.02)
    motor.command_effort({"hinge": 1.0})
    sim.step(5)
    motor.command_effort({"hinge": 2.0})
    saved = sim.snapshot()
    for _ in range(2):
        assert [sim.step() or motor.joint_efforts[0] for _ in range(25)] == pytest.approx([0] * 15 + [1] * 5 + [2] * 5)
        sim.restore(saved)


def test_a_rate_limit_ramps_the_commanded_quantity(wheel):
    sim, motor = wheel(rate_limit=4.0)
    motor.command_velocity({"hinge": 3.0})
    sim.step(500)
    assert motor.joint_velocities[0] == pytest.approx(2.0, rel=1e-3)
    sim.step(1000)
    assert motor.joint_velocities[0] == pytest.approx(3.0)


def test_under_inverse_dynamics_each_error_decays_alone_as_its_gains_say(simulate):
    urdf = robot(
        link("world"),
        link("upper", 5.0, centre=(0.3, 0, 0)),
        link("lower", 2.0, centre=(0.3, 0.1, 0)),
        joint("a", "revolute", "world", "upper", extra='<dynamics damping="2"/>'),
        joint("b", "revolute", "upper", "lower", (0.6, 0, 0), axis=(0, 0.6, 0.8)),
    )
    gains = {"control": "inverse_dynamics", "kp": 25, "kd": 10}
    sim = simulate(robots=[{"name": "r", "urdf": urdf, "joints": {"a": gains, "b": gains}}])
    sim.robots["r"].command_position({"a": 1.0, "b": -2.0})
    sim.step(400)
    assert sim.robots["r"].joint_positions == pytest.approx(np.array([1, -2]) * (1 - 3 * np.exp(-2)), rel=5e-3)
    sim.step(5000)
    assert sim.robots["r"].joint_positions == pytest.approx([1, -2])


def test_a_thruster_pushes_and_twists_after_its_lag_and_within_its_limit(simulate):
    thruster = {
        "name": "main",
        "link": "hull",
        "axis": [0, 0, 1],
        "max_thrust": 30,
        "time_constant": 0.2,
        "torque_ratio": 0.01,
    }
    entry = {"name": "r", "urdf": robot(link("hull", 2.0)), "position": [0, 0, 0], "thrusters": [thruster]}
    sim = simulate(robots=[entry])
    sim.robots["r"].command_thrust({"main": 100.0})
    sim.step(1000)
    impulse = 30 * (1 - 0.2 * (1 - np.exp(-5)))
    assert sim.robots["r"].link_pose("hull").linear_velocity[2] == pytest.approx(impulse / 2 - G, rel=5e-3)
    assert sim.robots["r"].link_pose("hull").angular_velocity[2] == pytest.approx(impulse, rel=1e-3)


def test_a_rotor_lifts_and_loads_its_motor_by_the_square_of_its_speed(simulate):
    urdf = robot(
        link("world"),
        link("slider", 1.0),
        link("blade", 0.1, (1e-5, 1e-5, 2e-5)),
        joint("lift", "prismatic", "world", "slider", axis=(0, 0, 1)),
        joint("spin", "continuous", "slider", "blade", axis=(0, 0, 1), effort=1),
    )
    rotor = {"joint": "spin", "thrust_coefficient": 1e-5, "torque_coefficient": 2e-7}
    sim = simulate(robots=[{"name": "r", "urdf": urdf, "rotors": [rotor]}])
    sim.robots["r"].command(positions={"lift": 0.0}, velocities={"spin": 600.0})
    sim.step(1000)
    assert sim.robots["r"].joint_efforts == pytest.approx([1.1 * G - 3.6, 0.072], rel=1e-4)


def test_a_wrench_acts_at_its_point_for_its_duration(simulate):
    sim = simulate(gravity=[0, 0, 0], objects=[{"name": "ball", "sphere": 1, "mass": 1000, "position": [0, 0, 0]}])
    ball = sim.objects["ball"]
    ball.apply_wrench(force=[0, 10, 0], torque=[4, 0, 0], position=[1, 0, 0], duration=0.2)
    sim.step(1000)
    assert ball.linear_velocity == pytest.approx([0, 0.002, 0])
    assert ball.angular_velocity == pytest.approx([0.002, 0, 0.005], abs=1e-6)


def test_a_wrench_on_a_link_is_felt_by_its_motor(wheel):
    sim, lever = wheel()
    lever.command_position({"hinge": 0.0})
    lever.apply_wrench("tip", force=[0, 0, 8])
    sim.step(500)
    assert lever.joint_efforts[0] == pytest.approx(4.0, rel=1e-4)
    lever.apply_wrench("tip")
    sim.step(500)
    assert lever.joint_efforts[0] == pytest.approx(0.0, abs=1e-4)


@pytest.mark.parametrize("mass", [1.0, 1e-5])
def test_a_falling_body_reaches_its_terminal_speed_and_goes_with_the_wind(simulate, mass):
    ball = {"name": "ball", "sphere": 0.1, "mass": mass, "position": [0, 0, 0], "drag": {"area": 0.5}}
    sim = simulate(wind=[3, 0, 0], objects=[ball])
    sim.step(15_000)
    terminal = np.sqrt(2 * mass * G / (1.225 * 0.5))
    assert sim.objects["ball"].linear_velocity == pytest.approx([3, 0, -terminal], abs=1e-4)
    sim.wind = [0, -1, 0]
    sim.step(15_000)
    assert sim.objects["ball"].linear_velocity == pytest.approx([0, -1, -terminal], abs=1e-4)


def test_linear_and_angular_drag_slow_a_body_exponentially(simulate):
    ball = {"name": "ball", "sphere": 0.5, "mass": 10, "position": [0, 0, 0], "drag": {"linear": 5, "angular": 2}}
    sim = simulate(gravity=[0, 0, 0], objects=[{**ball, "linear_velocity": [1, 0, 0], "angular_velocity": [0, 1, 0]}])
    sim.step(1000)
    assert sim.objects["ball"].linear_velocity[0] == pytest.approx(np.exp(-0.5), rel=1e-3)
    assert sim.objects["ball"].angular_velocity[1] == pytest.approx(np.exp(-2), rel=3e-3)


def test_a_held_joint_with_a_delay_is_held_from_the_first_step(wheel):
    sim, lever = wheel(gravity=(0, 0, -G), delay=0.2, hold=True)
    sim.step(200)
    assert lever.joint_positions[0] == pytest.approx(0.0, abs=1e-4)
