import imageio.v3 as imageio
import numpy as np
import pytest
import trimesh
from builders import cart, collision, link, robot

ANGLES = np.radians(np.arange(-180, 180))
AHEAD, LEFT = 180, 270


@pytest.fixture
def scanner(simulate):
    def build(position, sensor=None, others=(), body="", **world):
        lidar = {"name": "scan", "type": "lidar", "link": "world", "samples": 360, "rate": 10, **(sensor or {})}
        post = {"name": "post", "urdf": robot(link("world", extra=body)), "position": position, "sensors": [lidar]}
        sim = simulate(robots=[post, *others], **world)
        return sim, sim.robots["post"].sensors["scan"]

    return build


@pytest.mark.parametrize("model", [{"model": "rigid"}, {"model": "bekker", "soil": "dry_sand"}])
def test_grazing_rays_meet_flat_ground_where_the_closed_form_says(scanner, model):
    _, lidar = scanner([0, 0, 0.5], {"rpy": [0, 0.02, 0]}, terrain={**model, "size": [400, 400]})
    with np.errstate(divide="ignore"):
        expected = 0.5 / (np.sin(0.02) * np.cos(ANGLES))
    expected[(expected < 0) | (expected > 100)] = np.inf
    assert lidar.read().ranges.shape == (1, 360)
    assert lidar.read().ranges[0] == pytest.approx(expected, abs=1e-6)


def test_left_is_a_positive_angle(scanner):
    _, lidar = scanner([0, 0, 0], objects=[{"name": "wall", "box": [10, 1, 1], "position": [0, 2.5, 0]}])
    ranges = lidar.read().ranges[0]
    assert ranges[LEFT - 60 : LEFT + 61] == pytest.approx(2 / np.sin(ANGLES[LEFT - 60 : LEFT + 61]))
    assert np.all(np.isposinf(ranges[:AHEAD]))


@pytest.mark.parametrize(
    ("shape", "nearest"),
    [
        ({"sphere": 0.5}, 2.5),
        ({"cylinder": [0.5, 2]}, 2.5),
        ({"cylinder": [0.5, 2], "rpy": [0, np.pi / 2, 0]}, 2.0),
        ({"capsule": [0.5, 2]}, 2.5),
        ({"capsule": [0.5, 2], "rpy": [0, np.pi / 2, 0]}, 1.5),
        ({"box": [1, 1, 1], "rpy": [0, 0, np.pi / 4]}, 3 - np.sqrt(0.5)),
        ({"mesh": "cube.stl"}, 2.5),
    ],
)
def test_it_sees_each_shape(scanner, tmp_path, shape, nearest):
    trimesh.creation.box().export(tmp_path / "cube.stl")
    _, lidar = scanner([0, 0, 0], objects=[{"name": "thing", "position": [3, 0, 0], **shape}])
    assert lidar.read().ranges[0, AHEAD] == pytest.approx(nearest)
    assert np.all(np.isposinf(lidar.read().ranges[0, np.abs(ANGLES) > 0.4]))


def test_it_sees_another_robot_as_it_was_at_the_last_sample(scanner):
    other = {"name": "cart", "urdf": cart(), "position": [3, 0]}
    sim, lidar = scanner([0, 0, 0.15], others=[other], terrain={"model": "rigid"})
    sim.robots["cart"].command_twist(1.0, 0.0)
    sim.step(1000)
    rear = sim.robots["cart"].link_pose("base_link").position[0] - 0.25
    sim.step(50)
    assert lidar.read().time == pytest.approx(1.0)
    assert lidar.read().ranges[0, AHEAD] == pytest.approx(rear, abs=1e-4)


def test_it_looks_out_of_its_housing_and_marks_what_is_too_near(scanner):
    body = collision('cylinder radius="0.05" length="0.1"') + collision('sphere radius="0.02"', (0.09, 0, 0))
    balls = [{"name": "ball", "sphere": 1, "position": [3, 0, 0]}, {"sphere": 0.004, "position": [0, 0.099, 0]}]
    _, lidar = scanner([0, 0, 0], body=body, objects=balls)
    assert lidar.read().ranges[0, AHEAD] == pytest.approx(2.0)
    assert np.isneginf(lidar.read().ranges[0, LEFT])


def test_its_returns_are_the_first_points_on_rough_ground(scanner, tmp_path):
    imageio.imwrite(tmp_path / "rough.png", np.random.default_rng(0).integers(0, 255, (33, 57)).astype(np.uint8))
    terrain = {"model": "rigid", "size": [30, 20], "heightmap": {"file": "rough.png", "height": 1}}
    sim, lidar = scanner([1, -2, 1.5], {"vertical_fov_deg": [-8, -8]}, terrain=terrain)
    points = lidar.read().points()
    assert len(points) > 300
    assert points[:, 2] == pytest.approx(sim.terrain.height(points[:, 0], points[:, 1]), abs=1e-6)
    x, y, z = np.linspace([1, -2, 1.5], points, 500)[:-1].T
    assert np.all(z > sim.terrain.height(x, y))


def test_it_sees_ruts(scanner):
    other = {"name": "cart", "urdf": cart(60), "position": [-1, 0]}
    terrain = {"model": "bekker", "soil": "dry_sand"}
    sim, lidar = scanner([0, 0, 1], {"rpy": [0, np.pi / 2, 0]}, [other], terrain=terrain)
    sim.robots["cart"].command_twist(0.6, 0.0)
    sim.step(4000)
    points = lidar.read().points()
    assert points[:, 2].min() < -0.01
    assert points[:, 2] == pytest.approx(sim.terrain.height(points[:, 0], points[:, 1]), abs=1e-5)


def test_its_noise_has_the_size_asked_for_and_follows_the_seed(scanner):
    def errors(seed):
        ground = {"terrain": {"model": "rigid"}, "seed": seed}
        sim, lidar = scanner([0, 0, 1], {"vertical_fov_deg": [-30, -30], "noise": 0.02}, **ground)
        return np.concatenate([sim.step(100) or lidar.read().ranges[0] - 2.0 for _ in range(20)])

    assert np.array_equal(errors(1), errors(1))
    assert np.cov(errors(1), errors(2)) == pytest.approx(0.02**2 * np.eye(2), abs=3e-5)


def test_a_scan_read_late_shows_the_ruts_of_its_own_time(scanner):
    other = {"name": "cart", "urdf": cart(60), "position": [-1, 0]}
    sim, _ = scanner([0, 0, 1], {"rpy": [0, np.pi / 2, 0]}, [other], terrain={"soil": "dry_sand"})
    sim.robots["cart"].command_twist(0.6, 0.0)
    prompt, frames = [], []
    for _ in range(30):
        sim.step(100)
        prompt.append(sim.robots["post"].sensors["scan"].read().ranges)
        frames.append(sim.frame())
    assert not np.array_equal(prompt[0], prompt[-1])
    assert np.array_equal(prompt, [frame.robots["post"].readings["scan"].ranges for frame in frames])
