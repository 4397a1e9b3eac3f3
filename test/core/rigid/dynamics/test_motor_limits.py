import numpy as np
import pytest
from builders import G, arm, collision, joint, link, robot, rotation_of

from sim_core.api.simulation import engine_of

INTEGRATORS = ["symplectic_euler", "implicit_euler", "rk4", "explicit_euler"]
SOFT_GAINS = [{"kp": 80, "kd": 2}, {"kp": 10, "kd": 1}, {"kd": 2}]


def spread(random, least, most):
    return float(np.exp(random.uniform(np.log(least), np.log(most))))


def random_motors(random, count):
    """Separate joints on a fixed base, some with a geared follower. Also each one's settings and limits."""
    parts, settings, limits = [link("world")], {}, {}
    for number in range(count):
        name, mass, effort = f"j{number}", spread(random, 1e-4, 1e3), spread(random, 0.1, 1e4)
        kind = random.choice(["revolute", "prismatic"])
        ends = {"lower": -spread(random, 0.01, 2), "upper": spread(random, 0.01, 2)}
        limits[name] = ends | {"effort": effort, "velocity": spread(random, 0.01, 20)}
        parts += [link(name, mass, (mass / 100,) * 3), joint(name, kind, "world", name, **limits[name])]
        gains = {key: spread(random, 1e-3, 1e9) for key in ("kp", "kd") if random.random() < 0.6}
        motor = {"voltage": 24, "resistance": spread(random, 0.1, 10), "torque_constant": 0.05, "gear_ratio": 20}
        extras = [{}, {}, {"control": "inverse_dynamics"}, {"motor": motor}, {"rate_limit": 50, "delay": 0.01}]
        settings[name] = gains | extras[random.integers(len(extras))]
        if random.random() < 0.25:
            other, ratio = f"follower{number}", random.choice([-1, 1]) * spread(random, 0.1, 10)
            limits[other] = ends | {"effort": 1.0, "velocity": spread(random, 0.01, 20)}
            mimic = f'<mimic joint="{name}" multiplier="{ratio}"/>'
            parts += [
                link(other, mass, (mass / 100,) * 3),
                joint(other, kind, "world", other, extra=mimic, **limits[other]),
            ]
    return robot(*parts), settings, limits


def command_at_random(random, motors, settings):
    for name, own in settings.items():
        kinds = ["positions", "velocities", "efforts", "accelerations"]
        chosen = {kinds[random.integers(3)], *(kind for kind in kinds if random.random() < 0.25)}
        if "motor" in own and random.random() < 0.4:
            motors.command_voltage({name: random.uniform(-50, 50)})
        else:
            motors.command(**{kind: {name: random.choice([-1, 1]) * spread(random, 1e-2, 1e6)} for kind in chosen})


@pytest.mark.parametrize("integrator", INTEGRATORS)
@pytest.mark.parametrize("timestep", [0.00025, 0.001, 0.01])
def test_motors_keep_every_limit_under_any_gains_and_commands(simulate, integrator, timestep):
    random = np.random.default_rng([INTEGRATORS.index(integrator), round(timestep * 1e5)])
    urdf, settings, limits = random_motors(random, 30)
    entry = {"name": "r", "urdf": urdf, "joints": settings}
    sim = simulate(gravity=[0, 0, 0], timestep=timestep, physics={"integrator": integrator}, robots=[entry])
    motors = sim.robots["r"]
    lower, upper, effort, velocity = np.array([list(limits[name].values()) for name in motors.joint_names]).T
    for _ in range(6):
        command_at_random(random, motors, settings)
        for step in range(60):
            sim.step(1 if step < 30 else 10)
            assert np.all(np.abs(motors.joint_efforts) <= effort * (1 + 1e-9))
            assert np.all(np.abs(motors.joint_velocities) <= velocity * 1.001 + 2e-3)
            assert np.all((lower - 1e-4 < motors.joint_positions) & (motors.joint_positions < upper + 1e-4))


@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_the_motors_of_a_chain_under_gravity_keep_its_limits_as_far_as_their_efforts_reach(simulate, integrator):
    random, parts, settings = np.random.default_rng(INTEGRATORS.index(integrator)), [link("world")], {}
    efforts = 3000 / 3.0 ** np.arange(5)
    for number, effort in enumerate(efforts):
        name, mass, axis = f"j{number}", spread(random, 1e-3, 10), random.normal(size=3)
        limits = {"lower": -0.5, "upper": 0.5, "effort": effort, "velocity": 2, "axis": axis / np.linalg.norm(axis)}
        parts.append(link(name, mass, (mass / 100,) * 3, (0, 0, 0.1)))
        parts.append(joint(name, "revolute", f"j{number - 1}" if number else "world", name, (0, 0, 0.2), **limits))
        settings[name] = {key: spread(random, 1e-2, 1e7) for key in ("kp", "kd") if random.random() < 0.5}
    entry = {"name": "r", "urdf": robot(*parts), "joints": settings}
    sim = simulate(timestep=0.005, physics={"integrator": integrator}, robots=[entry])
    chain = sim.robots["r"]
    for _ in range(8):
        command_at_random(random, chain, settings)
        for _ in range(100):
            sim.step()
            brakes = chain.joint_efforts * np.sign(chain.joint_velocities) < -0.999 * efforts
            assert np.all(brakes | (np.abs(chain.joint_velocities) < 2.002))
            assert np.all(np.abs(chain.joint_positions) < 0.5001)


@pytest.mark.parametrize("moment", [1e-9, 1e-12])
def test_a_stop_holds_a_strong_motor_on_the_lightest_link(hinged, moment):
    sim, finger = hinged({}, mass=1e3 * moment, length=0, moment=moment, upper=0.5, velocity=0)
    finger.command_effort({"hinge": 1000.0})
    assert max(sim.step() or finger.joint_positions[0] for _ in range(100)) == pytest.approx(0.5, abs=1e-4)


@pytest.fixture
def hinged(simulate):
    def build(gains, gravity=(0, 0, 0), objects=(), **options):
        entry = {"name": "r", "urdf": options.pop("urdf", None) or arm(**options), "joints": {"hinge": gains}}
        sim = simulate(gravity=list(gravity), robots=[entry], objects=list(objects))
        return sim, sim.robots["r"]

    return build


def test_a_motor_brakes_against_a_load_at_its_velocity_limit_but_a_released_joint_falls_freely(hinged):
    sim, lift = hinged({}, (0, 0, -G), kind="prismatic", axis=(0, 0, 1), velocity=0.5)
    lift.command_effort({"hinge": -1.0})
    sim.step(500)
    assert (lift.joint_velocities[0], lift.joint_efforts[0]) == pytest.approx((-0.5, 2.0 * G), rel=1e-4)
    lift.release()
    sim.step(100)
    assert lift.joint_velocities[0] == pytest.approx(-0.5 - 0.1 * G, rel=1e-4)


@pytest.mark.parametrize("gains", [{}, *SOFT_GAINS, {"control": "inverse_dynamics"}])
def test_a_joint_that_was_driven_into_its_stop_comes_straight_back(hinged, gains):
    sim, lever = hinged(gains, length=0, upper=0.5, effort=150)
    lever.command_velocity({"hinge": 0.2})
    sim.step(20_000)
    lever.command_velocity({"hinge": -0.2})
    sim.step(1000)
    assert lever.joint_positions[0] == pytest.approx(0.3, abs=0.01)


def blocked_slider(hinged, gains):
    slider = link("slider", 0.1, extra=collision('sphere radius="0.1"'))
    urdf = robot(link("world"), slider, joint("hinge", "prismatic", "world", "slider", axis=(1, 0, 0), effort=30))
    sim, slider = hinged(gains, urdf=urdf, objects=[{"name": "wall", "box": [0.2, 1, 1], "position": [0.5, 0, 0]}])
    slider.command_velocity({"hinge": 0.2})
    sim.step(25_000)
    assert (slider.joint_positions[0], slider.joint_efforts[0]) == pytest.approx((0.3, 30), rel=0.01)
    return sim, slider


@pytest.mark.parametrize("gains", [{}, *SOFT_GAINS])
def test_a_stalled_joint_pushes_with_all_its_effort_and_comes_straight_back(hinged, gains):
    sim, slider = blocked_slider(hinged, gains)
    slider.command_velocity({"hinge": -0.2})
    sim.step(1500)
    assert slider.joint_positions[0] == pytest.approx(0.0, abs=0.01)


@pytest.mark.parametrize("gains", [{}, *SOFT_GAINS])
def test_a_stalled_joint_does_not_lurch_when_the_obstacle_goes(hinged, gains):
    sim, slider = blocked_slider(hinged, gains)
    sim.delete("wall")
    assert max(sim.step() or slider.joint_velocities[0] for _ in range(300)) == pytest.approx(0.2, rel=0.02)


@pytest.mark.parametrize("gains", SOFT_GAINS)
def test_a_soft_loop_lifts_a_load_off_its_stop_and_then_holds_it(hinged, gains):
    sim, lift = hinged(gains, (0, 0, -G), mass=0.1, kind="prismatic", axis=(0, 0, 1), lower=0)
    lift.command_velocity({"hinge": 0.2})
    sim.step(5000)
    assert lift.joint_velocities[0] == pytest.approx(0.2, rel=1e-3)
    lift.command_velocity({"hinge": 0.0})
    height = lift.joint_positions[0]
    sim.step(5000)
    assert lift.joint_positions[0] == pytest.approx(height, abs=1e-3)


def test_a_loop_whose_motor_weakens_under_load_obeys_the_next_command(hinged):
    sim, wheel = hinged({"kp": 10, "kd": 1}, length=0, kind="continuous", effort=10, extra='<dynamics damping="4"/>')
    wheel.command_velocity({"hinge": 2.0})
    sim.step(5000)
    sim.faults.add(type="weak_motor", joint="hinge", strength=0.2)
    wheel.command_velocity({"hinge": -0.2})
    sim.step(4000)
    assert wheel.joint_velocities[0] == pytest.approx(-0.2, rel=0.01)


def test_a_rate_limited_effort_does_not_run_on_past_the_effort_limit(hinged):
    sim, wheel = hinged({"rate_limit": 10}, kind="continuous", effort=2)
    wheel.command_effort({"hinge": 1000.0})
    sim.step(3000)
    wheel.command_effort({"hinge": 0.0})
    sim.step(100)
    assert wheel.joint_efforts[0] == pytest.approx(1.0)


def test_a_ball_joint_reaches_a_pose_far_from_zero(simulate):
    urdf = robot(link("world"), link("ball", 1.0), joint("ball", "continuous", "world", "ball"))
    sim = simulate(robots=[{"name": "r", "urdf": urdf, "joints": {"ball": {"type": "spherical"}}}])
    ball = sim.robots["r"]
    ball.command_position(dict(zip(ball.joint_names, (2.8, -1.2, 2.5), strict=True)))
    sim.step(2000)
    assert rotation_of(ball.link_pose("ball")).as_euler("XYZ") == pytest.approx((2.8, -1.2, 2.5), abs=1e-4)


def test_motors_in_the_matrix_move_a_chain_as_their_constraints_would(simulate):
    random, parts, settings = np.random.default_rng(0), [link("world")], {}
    for number in range(5):
        name, axis = f"j{number}", random.normal(size=3)
        limits = {
            "lower": -3,
            "upper": 3,
            "effort": 12 / 1.5**number,
            "velocity": 100,
            "axis": axis / np.linalg.norm(axis),
        }
        parts.append(link(name, 0.5, (0.005,) * 3, (0, 0, 0.1)))
        parts.append(joint(name, "revolute", f"j{number - 1}" if number else "world", name, (0, 0, 0.2), **limits))
        settings[name] = {"kp": spread(random, 10, 1e5), "kd": spread(random, 0.1, 100)}
    pair = [simulate(robots=[{"name": "r", "urdf": robot(*parts), "joints": settings}]) for _ in range(2)]
    engine_of(pair[1]).assembly.work.all_motors = True
    shares = []
    for step in range(600):
        targets = random.normal(scale=0.01, size=5)
        for sim in pair:
            if step % 100 == 0:
                sim.robots["r"].command_position(targets)
            sim.step()
        efforts = [sim.robots["r"].joint_efforts for sim in pair]
        assert efforts[0] == pytest.approx(efforts[1], abs=1e-6)
        shares.append(np.abs(efforts[0]) * 1.5 ** np.arange(5) / 12)
    assert 0.01 < np.mean(np.array(shares) > 0.999) < 0.9  # some were saturated, and some were not
