"""Each flaw against its closed form. The lidar stands at the origin, most often before a wall at x = 10."""

import numpy as np
import pytest
from builders import cart, collision, joint, link, robot

FAN = {"channels": 20, "vertical_fov_deg": [-1, 1], "samples": 500, "horizontal_fov_deg": 2}


def wall(x=10.0, **keys):
    return {"name": "wall", "box": [1, 400, 400], "position": [x + 0.5, 0, 0], **keys}


@pytest.fixture
def scan(simulate):
    def read(sensor, objects=(), height=0.0, urdf=None, **world):
        post = {"name": "post", "urdf": urdf or robot(link("world")), "position": [0, 0, height]}
        sim = simulate(
            robots=[post | {"sensors": [{"name": "eye", "type": "lidar", **sensor}]}], objects=objects, **world
        )
        sim.step(100)
        return sim.robots["post"].sensors["eye"].read()

    return read


def share_returned(reading):
    return np.isfinite(reading.ranges).mean()


def test_channels_run_from_the_lowest_up_and_meet_the_ground_and_a_ceiling_where_they_should(scan):
    ceiling = {"box": [200, 200, 1], "position": [0, 0, 3.5]}
    sensor = {"channels": 16, "vertical_fov_deg": [-15, 15], "samples": 90, "range": [0.1, 90]}
    reading = scan(sensor, [ceiling], 1.0, terrain={"size": [200, 200]})
    sines = np.sin(np.radians(np.arange(-15, 16, 2)))
    expected = np.where(sines < 0, -1 / sines, 2 / sines)
    assert reading.ranges == pytest.approx(np.tile(np.where(expected < 90, expected, np.inf), (90, 1)).T)
    assert reading.points()[:, 2] == pytest.approx(np.repeat([0] * 8 + [3] * 7, 90), abs=1e-9)


@pytest.mark.parametrize(
    ("keys", "face_on", "power"),
    [
        ({"reflectivity": 0.6}, 60, 1),
        ({"material": "chalk"}, 90, 1),
        ({"colour": [0.5, 0.5, 0.5]}, 21.404, 1),
        ({"colour": [0, 0, 0]}, 4, 1),
        ({"reflectivity": 2}, 200, 0),
    ],
)
def test_intensity_is_reflectivity_times_the_cosine_but_for_a_retroreflector(scan, keys, face_on, power):
    materials = {"chalk": {"reflectivity": 0.9}}
    reading = scan({"samples": 161, "horizontal_fov_deg": 160}, [wall(**keys)], materials=materials)
    assert reading.intensities[0] == pytest.approx(face_on * np.cos(np.radians(np.arange(-80, 81))) ** power, rel=1e-4)


@pytest.mark.parametrize(
    ("terrain", "face_on"),
    [
        ({}, 30),
        ({"reflectivity": 0.7}, 70),
        ({"soil": {"base": "snow", "reflectivity": 0.8}, "reflectivity": 0.7}, 80),
        ({"soil": {"base": "dry_sand", "colour": [1, 1, 1]}}, 100),
    ],
)
def test_the_ground_has_the_reflectivity_of_its_soil_or_its_own(scan, terrain, face_on):
    reading = scan({"samples": 8, "vertical_fov_deg": [-30, -30]}, height=1.0, terrain=terrain)
    assert reading.intensities == pytest.approx(np.full((1, 8), face_on / 2))


@pytest.mark.parametrize(("reflectivity", "share"), [(0.07, 0), (0.09, 0.25), (0.1, 0.5), (0.11, 0.75), (0.13, 1)])
@pytest.mark.parametrize("times_as_far", [1, 2])
def test_weak_echoes_fade_out_by_the_inverse_square(scan, reflectivity, share, times_as_far):
    target = wall(10.0 * times_as_far, reflectivity=reflectivity * times_as_far**2)
    assert share_returned(scan(FAN | {"range_at_10_percent": 10}, [target])) == pytest.approx(share, abs=0.015)


def test_returns_are_lost_by_chance_and_then_have_no_intensity(scan):
    reading = scan(FAN | {"loss": 0.3}, [wall()])
    assert share_returned(reading) == pytest.approx(0.7, abs=0.015)
    assert np.array_equal(reading.intensities == 0, np.isposinf(reading.ranges))


@pytest.mark.parametrize(("x", "error", "noise"), [(1, 0.1, 0.01), (4, 0, 0.02), (10, -0.3, 0.05), (30, -0.5, 0.05)])
def test_the_range_error_and_its_jitter_follow_their_straight_lines(scan, x, error, noise):
    curves = {"range_error": [[2, 0.1], [6, -0.1], [14, -0.5]], "noise": [[2, 0.01], [10, 0.05]]}
    reading = scan(FAN | curves, [wall(x)])
    errors = reading.ranges - x / reading.directions[..., 0]
    assert (errors.mean(), errors.std()) == pytest.approx((error, noise), abs=0.04 * noise)


def test_a_range_is_rounded_to_the_resolution(scan):
    reading = scan({"samples": 100, "horizontal_fov_deg": 90, "resolution": 0.05}, [wall()])
    assert reading.ranges == pytest.approx(0.05 * np.round(10 / reading.directions[..., 0] / 0.05))


@pytest.mark.parametrize(
    ("weather", "decibels_per_kilometre"),
    [({"visibility": 100}, 169.9), ({"visibility": 1000}, 16.99 * 0.7796), ({"rain_mm_per_hour": 25}, 10.26)],
)
def test_weather_dims_an_echo_there_and_back(scan, weather, decibels_per_kilometre):
    reading = scan(
        {"samples": 1, "horizontal_fov_deg": 0}, [wall(reflectivity=1)], weather=weather | {"backscatter": 0}
    )
    assert -10 * np.log10(reading.intensities[0, 0] / 100) / 0.02 == pytest.approx(decibels_per_kilometre, rel=1e-3)


@pytest.mark.parametrize("sensor", [{"range": [0.1, 50]}, {"range_at_10_percent": 50}])
def test_dust_shortens_the_reach(scan, sensor):
    """A fifth of the reach leaves a margin of 25, which an optical depth of ln(25) / 2 uses up."""
    limit = 10 * np.log(50) / (np.log(25) / 2)
    for visibility, share in ((0.9 * limit, 0), (1.1 * limit, 1)):
        weather = {"visibility": float(visibility), "backscatter": 0}
        assert share_returned(scan(FAN | sensor, [wall(reflectivity=0.1)], weather=weather)) == share


def test_dust_echoes_from_as_near_as_its_free_path_and_only_where_it_outshines_the_wall(scan):
    extinction, weather = np.log(50) / 200, {"visibility": 200, "backscatter": 0.01}
    ranges = scan(FAN | {"range": [1, 100]}, [wall(reflectivity=0.25)], weather=weather).ranges
    distances = np.linspace(1, 10, 9001)
    powers = np.exp(-2 * extinction * distances) / distances**2
    farthest = distances[0.01 * powers > 0.25 * powers[-1]].max()
    assert ranges[ranges < 10].max() == pytest.approx(farthest, abs=0.05)
    assert np.mean(ranges < 10) == pytest.approx(1 - np.exp(-extinction * (farthest - 1)), abs=0.005)


def test_its_own_robot_beyond_the_housing_blinds_it_within_the_nearest_range(scan):
    urdf = robot(link("world", extra=collision('sphere radius="0.05"', (0.5, 0, 0))))
    ahead = {"preset": "vlp16", "channels": 1, "samples": 1, "horizontal_fov_deg": 0}
    assert np.isneginf(scan(ahead, [wall()], urdf=urdf).ranges[0, 0])
    assert scan(ahead | {"housing": 0.6}, [wall()], urdf=urdf).ranges[0, 0] == pytest.approx(10, abs=0.04)


def test_it_sees_visuals_when_told_to(scan):
    screen = '<visual><origin xyz="4 0 0"/><geometry><sphere radius="1"/></geometry></visual>'
    urdf, ahead = robot(link("world", extra=screen)), {"samples": 1, "horizontal_fov_deg": 0}
    seen = [scan(ahead | {"sees": layer}, [wall()], urdf=urdf).ranges[0, 0] for layer in ("collisions", "visuals")]
    assert seen == pytest.approx([10, 3])


def flier(simulate, sensor, objects=(), body="", **velocities):
    craft = {"name": "craft", "urdf": robot(link("hull", 1.0, extra=body)), "position": [0, 0, 0]}
    sensors = [{"name": "eye", "type": "lidar", "samples": 360, **sensor}]
    sim = simulate(gravity=[0, 0, 0], robots=[craft | {"sensors": sensors}], objects=objects)
    sim.robots["craft"].set_state(**velocities)
    return sim, sim.robots["craft"].sensors["eye"]


def test_a_plain_scan_is_cast_at_its_stamp_and_a_sweep_as_the_head_turns(simulate):
    fan = {"horizontal_fov_deg": 90, "samples": 91}
    angles = np.radians(np.arange(-45, 46))
    for sweep, start, times in ((False, 0.2, 0.2), (True, 0.2 - 91 / 3600, 0.2 - np.arange(91, 0, -1) / 3600)):
        sim, lidar = flier(simulate, fan | {"sweep": sweep}, [wall()], linear_velocity=[5, 0, 0])
        sim.step(200)
        assert lidar.read().time == pytest.approx(start)
        assert lidar.read().ranges[0] == pytest.approx((10 - 5 * times) / np.cos(angles))


def test_a_sweep_follows_the_true_path_of_a_shaken_lidar(simulate):
    """It swings on a spring at 10 Hz, so its poses at the two ends of a sweep say nothing of those between."""
    urdf = robot(link("world"), link("head", 1.0), joint("slide", "prismatic", "world", "head", axis=(1, 0, 0)))
    sensor = {"type": "lidar", "name": "eye", "link": "head", "sweep": True, "samples": 100}
    spring = {"slide": {"stiffness": (20 * np.pi) ** 2}}
    sim = simulate(
        robots=[{"name": "post", "urdf": urdf, "position": [0, 0, 0], "joints": spring, "sensors": [sensor]}]
    )
    post, path = sim.robots["post"], []
    post.set_joint_state(positions={"slide": 0.1})
    sim.step(100)
    for _ in range(100):
        path.append(post.joint_positions[0])
        sim.step()
    assert np.ptp(path) > 0.1
    assert post.sensors["eye"].read().positions[:, 0] == pytest.approx(path, abs=1e-3)


def test_its_own_robot_rides_along_in_a_sweep(simulate):
    mast = collision('cylinder radius="0.1" length="1"', (1, 0, 0))
    sim, lidar = flier(simulate, {"sweep": True}, body=mast, linear_velocity=[3, 4, 0], angular_velocity=[0, 0, 5])
    at_rest = lidar.read().ranges
    sim.step(700)
    assert at_rest[0, 180] == pytest.approx(0.9)
    assert lidar.read().ranges == pytest.approx(at_rest)


def test_another_moving_body_is_seen_where_it_was(simulate):
    sim, lidar = flier(simulate, {"sweep": True}, [wall(mass=1, linear_velocity=[4, 0, 0])])
    sim.step(200)
    reading, near = lidar.read(), slice(110, 251)
    seen = (reading.ranges * reading.directions[..., 0])[0, near]
    assert seen == pytest.approx(10 + 4 * (reading.time + reading.offsets[near]), abs=0.4 / 16 / 2 + 1e-9)


def test_a_spawned_lidars_first_sweep_starts_where_it_was_put(simulate, world_file):
    from sim_core.description import load_world

    sim = simulate(objects=[wall()])
    sim.step(50)
    sensors = [{"name": "eye", "type": "lidar", **FAN, "horizontal_fov_deg": 360}]
    post = {"name": "post", "urdf": robot(link("world")), "position": [2, 0, 0], "sensors": sensors}
    lidar = sim.spawn(load_world(world_file(robots=[post])).robots[0]).sensors["eye"]
    sim.step(50)
    assert lidar.read().positions == pytest.approx(np.tile([2, 0, 0], (500, 1)))
    assert lidar.read().points()[:, 0] == pytest.approx(10)


def test_a_rovers_own_lidar_sees_the_ruts_behind_it_and_they_stay(simulate):
    sensor = {"name": "eye", "type": "lidar", "position": [0, 0, 1], "channels": 16, "vertical_fov_deg": [-45, -25]}
    rover = {"name": "rover", "urdf": cart(60), "position": [0, 0], "sensors": [sensor]}
    sim = simulate(robots=[rover], terrain={"soil": "dry_sand"})
    sim.robots["rover"].command_twist(1.0, 0.0, timeout=3.5)
    sim.step(4000)
    depths = []
    for _ in range(2):
        x, y, z = sim.robots["rover"].sensors["eye"].read().points().T
        behind = x < sim.robots["rover"].pose.position[0] - 0.6
        assert z[behind] == pytest.approx(sim.terrain.height(x, y)[behind], abs=1e-4)
        depths.append(-np.median(z[behind & (np.abs(np.abs(y) - 0.3) < 0.02)]))
        assert np.abs(z[np.abs(y) > 0.7]).max() < 1e-6
        sim.step(10_000)
    assert depths[0] > 0.01
    assert depths[1] == pytest.approx(depths[0], abs=1e-3)
