import math

import numpy as np
import pytest
from gymnasium import spaces

from sim_core.description import DescriptionError
from sim_tools.learning import CartPole, Outcome, Task, TaskEnv, TaskVectorEnv
from sim_tools.learning.randomisation import Randomisation, Source

MASS, SIDE, GRAVITY = 2.0, 0.2, 9.81
BLOCK = f"""<link name="block"><inertial><mass value="{MASS}"/>
  <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>
  </inertial><collision><geometry><box size="{SIDE} {SIDE} 0.1"/></geometry></collision></link>"""
SLIDER = f"""<robot name="it"><link name="world"/>{BLOCK}<joint name="slide" type="prismatic"><parent link="world"/>
  <child link="block"/><axis xyz="1 0 0"/><limit lower="-99" upper="99" effort="50" velocity="99"/></joint></robot>"""
LOOSE = f'<robot name="it">{BLOCK}</robot>'
SOIL = {
    "n": 1,
    "kc": 0,
    "kphi": 2e5,
    "cohesion": 100,
    "friction_angle_deg": 20,
    "shear_modulus": 0.001,
    "density": 1500,
}


class Push(Task):
    """A force in newtons along x, on a slider or on a loose block. It sees the velocity and the height."""

    world = ""
    period = 0.2
    action_space = spaces.Box(-99.0, 99.0, (1,))

    def act(self, actions):
        robot = self.batch.robots["it"]
        if robot.joint_names:
            robot.command_effort({"slide": actions[:, 0]})
        else:
            robot.apply_wrench("block", actions * [1, 0, 0], position=[0, 0, -0.05])

    def observe(self):
        pose = self.batch.robots["it"].link_pose("block")
        return np.column_stack([pose.linear_velocity, pose.position])

    def judge(self, actions):
        return Outcome(0.0)


@pytest.fixture
def pushed(world_file):
    """The values drawn in two worlds' second episodes, and what they see after each push."""

    def run(name, between, forces, robot, task=Push, **world):
        env = TaskVectorEnv(task, 2, world=world_file(robots=[robot], **world), randomise={name: between})
        first = env.reset(seed=3)[1]["drawn"][name]
        drawn = env.reset()[1]["drawn"][name]
        assert len({*first, *drawn}) == 4
        return drawn, np.array([env.step(np.full((2, 1), force))[0] for force in forces])

    return run


@pytest.mark.parametrize(
    "sensors", [[], [{"type": "imu"}], [{"type": "barometer"}]], ids=["in place", "reseeded", "built again"]
)
@pytest.mark.parametrize(
    ("name", "between", "joint", "speed"),
    [
        ("mass", [0.5, 2], {}, lambda share: 10 * 0.2 / (share * MASS)),
        ("motor_strength", [0.5, 2], {}, lambda share: share * 10 * 0.2 / MASS),
        ("joint_friction", [0.5, 2], {"friction": 3}, lambda share: (10 - 3 * share) * 0.2 / MASS),
        ("damping", [0.5, 2], {"damping": 8}, lambda share: -10 / (8 * share) * np.expm1(-8 * share * 0.2 / MASS)),
        ("delay", [0, 0.15], {"delay": 0.01}, lambda delay: 10 * (0.19 - delay.round(3)) / MASS),
        ("robots.it.links.block.mass", [1, 4], {}, lambda mass: 10 * 0.2 / mass),
    ],
)
def test_a_pushed_slider_gains_the_speed_that_the_value_drawn_gives(pushed, name, between, joint, speed, sensors):
    drawn, seen = pushed(name, between, [10], {"urdf": SLIDER, "joints": {"slide": joint}, "sensors": sensors})
    assert seen[0, :, 0] == pytest.approx(speed(drawn), rel=3e-3)


def test_a_thrust_comes_as_late_as_the_delay_drawn(pushed):
    class Fire(Push):
        def act(self, actions):
            self.batch.robots["it"].command_effort({"jet": actions[:, 0]})

    jet = {"name": "jet", "axis": [1, 0, 0], "max_thrust": 50}
    delay, seen = pushed("delay", [0.02, 0.15], [10], {"urdf": LOOSE, "thrusters": [jet]}, Fire)
    assert seen[0, :, 0] == pytest.approx(10 / MASS * (0.2 - delay), abs=0.01)


def test_a_kinematic_twist_comes_as_late_as_the_delay_drawn(pushed):
    class Glide(Push):
        def act(self, actions):
            self.batch.robots["it"].command_twist(actions[:, 0], 0.0)

    delay, seen = pushed("delay", [0.02, 0.15], [1], {"urdf": LOOSE, "drive": "unicycle"}, Glide, terrain={})
    assert seen[0, :, 3] == pytest.approx(0.2 - delay, abs=0.003)


def test_a_key_that_the_world_ignores_is_refused(world_file):
    world = world_file(robots=[{"urdf": LOOSE}], **on_soil())
    with pytest.raises(DescriptionError, match=r"terrain\.friction: would have no effect: it is for rigid ground"):
        TaskEnv(Push, world=world, randomise={"terrain.friction": [0.5, 1]})


def test_a_block_falls_as_the_gravity_drawn_says(pushed):
    share, seen = pushed("gravity", [0.1, 2], [0], {"urdf": LOOSE})
    assert seen[0, :, 2] == pytest.approx(-share * GRAVITY * 0.2, rel=1e-6)


def test_a_block_slides_against_the_friction_drawn(pushed):
    share, seen = pushed("friction", [0.5, 2], [20, 20], {"urdf": LOOSE}, terrain={"model": "rigid", "friction": 0.3})
    assert seen[1, :, 0] - seen[0, :, 0] == pytest.approx((20 / MASS - 0.3 * share * GRAVITY) * 0.2, rel=0.01)


def on_soil(**keys):
    return {
        "terrain": {"soil": SOIL | {"repose_angle_deg": 30} | keys, "size": [4, 4], "cell": 0.04},
        "timestep": 0.002,
    }


def test_a_block_sinks_as_bekker_says_for_the_stiffness_drawn(pushed):
    share, seen = pushed("soil_stiffness", [0.5, 2], [0, 0, 0], {"urdf": LOOSE}, **on_soil())
    assert 0.05 - seen[-1, :, 5] == pytest.approx(MASS * GRAVITY / SIDE**2 / (share * SOIL["kphi"]), rel=0.02)


@pytest.mark.parametrize("name", ["soil_friction", "soil_cohesion"])
def test_a_block_dragged_over_soil_meets_coulombs_strength_for_the_value_drawn(pushed, name):
    share, seen = pushed(name, [0.5, 1.5], [0, 20, 20], {"urdf": LOOSE}, **on_soil(kphi=2e7))
    friction, cohesion = (share, 1) if name == "soil_friction" else (1, share)
    strength = friction * MASS * GRAVITY * math.tan(math.radians(20)) + cohesion * SOIL["cohesion"] * SIDE**2
    assert 20 - MASS * (seen[2, :, 0] - seen[1, :, 0]) / 0.2 == pytest.approx(strength, rel=0.04)


def test_a_block_pushed_gently_gives_way_as_janosi_says_for_the_shear_modulus_drawn(pushed):
    forces = [0, *np.linspace(0.25, 5, 20)]
    share, seen = pushed("soil_shear_modulus", [0.5, 2], forces, {"urdf": LOOSE}, **on_soil())
    strength = MASS * GRAVITY * math.tan(math.radians(20)) + SOIL["cohesion"] * SIDE**2
    assert seen[-1, :, 3] == pytest.approx(-share * SOIL["shear_modulus"] * math.log(1 - 5 / strength), rel=0.1)


def test_what_was_drawn_still_holds_when_a_task_moves_a_static_object(pushed):
    class Marked(Push):
        def start(self, index, random):
            self.batch.worlds[index].objects["flag"].set_state([0, random.uniform(5, 6), 0])

    flag = {"name": "flag", "sphere": 0.1, "position": [0, 5, 0]}
    share, seen = pushed("mass", [0.5, 2], [10], {"urdf": SLIDER}, Marked, objects=[flag])
    assert seen[0, :, 0] == pytest.approx(10 * 0.2 / (share * MASS), rel=1e-6)


class Glance(Push):
    period = 0.001


def test_noise_has_the_deviation_drawn(pushed):
    deviation, seen = pushed("noise", [0.1, 1], [0] * 300, {"urdf": SLIDER}, Glance)
    assert seen.std(axis=(0, 2)) == pytest.approx(deviation, rel=0.06)


def test_an_observation_is_repeated_as_often_as_the_dropout_drawn(pushed):
    chance, seen = pushed("dropout", [0.1, 0.9], [1] * 600, {"urdf": SLIDER}, Glance)
    assert (np.diff(seen[..., 0], axis=0) == 0).mean(axis=0) == pytest.approx(chance, abs=0.06)


def test_a_sensors_noise_is_new_in_each_episode_and_follows_from_the_seed(world_file):
    class Feel(Push):
        def observe(self):
            return self.batch.robots["it"].sensors["imu"].read().angular_velocity

    env = TaskEnv(Feel, world=world_file(robots=[{"urdf": SLIDER, "sensors": [{"type": "imu", "gyroscope_noise": 1}]}]))
    first, second, again = (env.reset(seed=seed)[0].tolist() for seed in (1, None, 1))
    assert first == again != second


def test_randomising_moves_no_start():
    plain, varied = TaskEnv(CartPole), TaskEnv(CartPole, randomise={"mass": [0.5, 2], "dropout": [0, 1]})
    for seed in 5, None:
        assert (plain.reset(seed=seed)[0] == varied.reset(seed=seed)[0]).all()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mas": [1, 2]}, "Did you mean 'mass'"),
        ({"mass": [2, 1]}, "a lower number, then a higher one"),
        ({"mass": [0, 1]}, r"mass: must stay from 0.01 to 100; found \[0, 1\]"),
        ({"mass": {"normal": [1, 0.1]}}, "within"),
        ({"mass": math.nan}, "must be finite"),
        ({"mass": "heavy"}, "must be a range"),
        ({"dropout": [0, 5]}, "from 0 to 1"),
        ({"soil_stiffness": [1, 2]}, "has no soil"),
        ({"joint_friction": [1, 2]}, "no joint has any"),
        ({"timestep": [0.001, 0.002]}, "nor a key that can vary"),
        ({"terrain.friction": [-1, 1]}, "must be at least 0"),
        ({"robots.pendlum.mass": [1, 2]}, "Did you mean 'pendulum'"),
        (["mass"], "must be a mapping"),
    ],
)
def test_a_wrong_range_is_refused_before_any_run(given, message):
    with pytest.raises(DescriptionError, match=message):
        TaskEnv(CartPole, randomise=given)


def test_only_the_factors_that_a_patch_of_continuum_soil_feels_can_be_varied(world_file):
    file = world_file(robots=[{"urdf": LOOSE}], terrain={"continuum": {"size": [1, 1], "soil": "toyoura"}})
    source = Source(Push, file, {}, watched=False)
    assert (
        0.5
        <= next(Randomisation({"soil_friction": [0.5, 1]}, source).episodes(np.random.default_rng()))["soil_friction"]
        <= 1
    )
    for name, cause in ("soil_shear_modulus", "`mpm` does not use it"), ("soil_cohesion", "no soil has any"):
        with pytest.raises(DescriptionError, match=cause):
            Randomisation({name: [0.5, 2]}, source)
