from dataclasses import replace

import numpy as np
import pytest

from sim_core import Batch, Simulation
from sim_core.api.simulation import engine_of
from sim_core.assembly.tuning import Scales
from sim_core.batch.scaling import Scaler, with_delay
from sim_core.description import load_world
from sim_core.description.world.variants import Variants
from sim_core.grains.data import Law

ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}
SOIL = {"n": 1.1, "kc": 1e3, "kphi": 1.5e6, "cohesion": 1e3, "friction_angle_deg": 30, "shear_modulus": 0.02}


def drive(simulation):
    simulation.robots["rover"].command_twist(0.6, 0.5)
    simulation.step(100)
    return simulation.robots["rover"].pose.position


def test_a_world_scaled_in_place_moves_as_one_built_with_those_values(world_file):
    terrain = {"soil": SOIL | {"density": 1600, "repose_angle_deg": 30}, "size": [4, 4], "cell": 0.04}
    variants = Variants(world_file(timestep=0.005, terrain=terrain, robots=[ROVER]))
    batch = Batch([with_delay(variants.world, 0.1)])
    scaler, model = Scaler(batch, 0.1), engine_of(batch.worlds[0]).assembly.model
    soil = {"soil_stiffness": 0.5, "soil_friction": 3**0.5, "soil_cohesion": 2.0, "soil_shear_modulus": 0.5}
    scaler.reset(0, Scales(mass=3.0, gravity=2.0, damping=7.0), seed=0)
    scaler.reset(0, Scales(mass=1.5, gravity=0.5, damping=10.0, delay=0.05, **soil), seed=0)
    assert engine_of(batch.worlds[0]).assembly.model is model

    keys = {"kc": 500, "kphi": 7.5e5, "cohesion": 2e3, "friction_angle_deg": 45, "shear_modulus": 0.01}
    world = variants.load(
        {f"terrain.soil.{key}": value for key, value in keys.items()}
        | {"gravity[2]": -4.905, "robots.rover.mass": 30, "robots.rover.joints.*.damping": 0.2}
    )
    built = Simulation(with_delay(world, 0.05))
    assert drive(batch.worlds[0]) == pytest.approx(drive(built), abs=1e-6)
    assert drive(Simulation(variants.world))[0] != pytest.approx(built.robots["rover"].pose.position[0], abs=0.01)


def test_scales_reach_grains_and_what_touches_them_and_leave_the_bed_as_it_was_poured(world_file):
    grains = {"radius": 0.02, "depth": 0.12, "youngs_modulus": 2e6, "cohesion": 0.01, "threads": 1}
    crate = {"name": "crate", "box": [0.15, 0.15, 0.05], "mass": 1, "friction": 0.3, "linear_velocity": [0.5, 0, 0]}
    batch = Batch.from_file(
        world_file(terrain={"model": "dem", "size": [0.5, 0.3], "grains": grains}, objects=[crate]), 2
    )
    scaler = Scaler(batch)
    scaler.reset(1, Scales(friction=0.2, soil_friction=2.0, soil_cohesion=3.0), seed=0)
    plain, scaled = (engine_of(world).assembly.terrain.bed for world in batch.worlds)
    np.testing.assert_array_equal(plain.positions(), scaled.positions())
    own, law = scaled.system.grains, Law(*scaled.system.grains.pair_law)
    assert (own.friction, law.rolling_friction, law.adhesion) == pytest.approx((0.24, 0.08, 2 * np.pi * 0.03))
    assert own.obstacles.array["friction"][-1] == pytest.approx(0.06)
    scaler.reset(1, Scales(soil_stiffness=2.0), seed=0)
    stiffer = engine_of(batch.worlds[1]).assembly.terrain.bed.system.grains
    assert Law(*stiffer.pair_law).normal == pytest.approx(2 * law.normal)


def test_scales_reach_continuum_soil_and_the_ground_under_it(world_file):
    soil = {"density": 1600, "friction_angle_deg": 45, "cohesion": 100}
    terrain = {"model": "mpm", "soil": soil, "size": [0.2, 0.2], "depth": 0.04, "continuum": {"threads": 1}}
    batch = Batch.from_file(world_file(terrain=terrain), 2)
    Scaler(batch).reset(1, Scales(friction=0.5, soil_friction=0.5, soil_cohesion=3.0, soil_stiffness=4.0), seed=0)
    plain, scaled = (world.world.terrain for world in batch.worlds)
    (soil,) = scaled.continuum.soils
    assert (np.tan(soil.friction_angle), soil.cohesion, scaled.material.friction) == pytest.approx((0.5, 300, 0.4))
    assert scaled.continuum.wave_speed == pytest.approx(2 * plain.continuum.wave_speed)


def test_a_pile_runs_farther_with_less_friction_in_its_soil_or_on_the_ground(world_file):
    terrain = {"soil": "toyoura", "depth": 0, "piles": [{"cylinder": [0.06, 0.12]}], "continuum": {"threads": 1}}
    batch = Batch.from_file(world_file(terrain=terrain), 3)
    for index, scales in (1, Scales(soil_friction=0.4)), (2, Scales(friction=0.2)):
        Scaler(batch).reset(index, scales, seed=0)
    batch.step(400)
    plain, *slick = (np.hypot(*world.terrain.particle_positions[:, :2].T).mean() for world in batch.worlds)
    assert min(slick) > 1.1 * plain


def test_mechanics_follow_a_scaled_worlds_mass_and_gravity_and_go_back():
    batch = Batch.from_file("pendulum", 1)
    scaler, robot = Scaler(batch), batch.worlds[0].robots["pendulum"]
    nominal = np.array([robot.mass, robot.mass_matrix()[1, 1], robot.gravity_forces()[1], robot.potential_energy])
    for scales, factors in (Scales(mass=2.0, gravity=3.0), [2, 2, 6, 6]), (Scales(), 1):
        scaler.reset(0, scales, seed=0)
        found = [robot.mass, robot.mass_matrix()[1, 1], robot.gravity_forces()[1], robot.potential_energy]
        assert found == pytest.approx(nominal * factors)


def test_a_delay_that_there_is_no_room_for_is_refused():
    with pytest.raises(ValueError, match=r"the delay is 0\.1 s; give from 0 to 0\.0"):
        Scaler(Batch.from_file("pendulum", 1)).reset(0, Scales(delay=0.1), seed=0)


def test_each_worlds_ground_is_probed_as_it_is_alone():
    world = replace(load_world("sand_trap"), robots=())
    batch = Batch([world, replace(world, terrain=replace(world.terrain, centre=(-4.0, 0.0)))])
    xs = np.array([[0.0, 4.0, 99.0]] * 2)
    heights, soils = batch.terrain.probe_each(xs, 0.0)
    assert soils.tolist() == [[0, 1, 0], [1, 0, 0]]
    np.testing.assert_array_equal(heights, batch.terrain.undisturbed_height(xs[0], 0.0))
    with pytest.raises(ValueError, match="give 2 rows"):
        batch.terrain.probe_each(xs[0], 0.0)


def test_factors_stay_through_a_move_of_what_is_fixed_and_a_worlds_own_reset(world_file):
    wall = {"name": "wall", "box": [0.1, 1, 1], "position": [3, 0, 0.5]}
    batch = Batch.from_file(world_file(terrain={"model": "rigid"}, robots=[ROVER], objects=[wall]), 2)
    mass = batch.robots["rover"].mass[0]
    Scaler(batch).reset_many([1, 0], {"mass": [2.0, 0.5]}, seeds=[0, 0])
    for change in (lambda: batch.objects["wall"].set_state([4, 0, 0.5]), batch.worlds[1].reset, batch.reset):
        change()
        found = [world.robots["rover"].mass_matrix()[0, 0] for world in batch.worlds]
        assert found == pytest.approx([0.5 * mass, 2.0 * mass])


def test_rows_follow_the_order_of_the_worlds_picked_even_if_all_are(world_file):
    batch = Batch.from_file(world_file(robots=[ROVER]), 3)
    rover, places = batch.robots["rover"], np.diag([1.0, 2.0, 3.0])
    rover.set_state(places, worlds=[2, 0, 1])
    assert rover.pose.position[[2, 0, 1]] == pytest.approx(places)
    batch.set_state(batch.get_state()[[2, 0, 1]], [1, 2, 0])
    assert rover.pose.position[[1, 2, 0]] == pytest.approx(places)


@pytest.mark.parametrize(
    ("scales", "seeds", "words"),
    [
        ({"mass": -1}, [0], "`mass` is -1"),
        ({"gravity": np.nan}, [0], "is nan"),
        ({"mas": 1}, [0], "mass"),
        ({}, [], "0 seeds"),
    ],
)
def test_unsound_factors_are_refused(scales, seeds, words):
    with pytest.raises(ValueError, match=words):
        Scaler(Batch.from_file("pendulum", 1)).reset_many([0], scales, seeds)
