import imageio.v3 as imageio
import numpy as np
import pytest
from builders import cart, rotation_of


@pytest.fixture
def relief(tmp_path):
    def write(pixels, height, size, **keys):
        imageio.imwrite(tmp_path / "relief.png", np.asarray(pixels, dtype=np.uint16))
        return {"model": "rigid", "size": size, "heightmap": {"file": "relief.png", "height": height}, **keys}

    return write


def test_the_height_follows_the_image_and_ends_at_the_edge(simulate, relief):
    terrain = simulate(terrain=relief([[0, 0, 400], [0, 100, 0]], 2.0, [8, 2])).terrain
    assert terrain.height([4, 0, 2, -4], [1, -1, -1, 1]) == pytest.approx([2.0, 0.5, 0.25, 0.0])
    assert np.isnan(terrain.height(4.01, 0.0))


def test_the_seams_of_level_triangles_cannot_be_felt(simulate, relief):
    pixels = np.zeros((65, 65))
    pixels[0, 0] = 1
    things = [
        {"name": "box", "box": [0.3, 0.2, 0.1], "mass": 1, "position": [-2, -1], "linear_velocity": [3, 1, 0]},
        {"name": "ball", "sphere": 0.1, "mass": 1, "position": [-2, 0], "linear_velocity": [3, 1, 0]},
    ]
    sim = simulate(terrain=relief(pixels, 1.0, [8, 8], friction=0.0), objects=things)
    sim.step(1000)
    for thing in sim.objects.values():
        assert thing.linear_velocity == pytest.approx([3, 1, 0], abs=1e-4)


@pytest.mark.parametrize("shape", [{"sphere": 0.2}, {"cylinder": [0.2, 0.3], "rpy": [np.pi / 2, 0, 0]}])
@pytest.mark.parametrize(("pixels", "expected"), [([0, 1, 0], 1.2), ([1, 0, 1], 0.2 * 2**0.5)], ids=["ridge", "valley"])
def test_a_round_body_rests_on_a_ridge_and_in_a_valley(simulate, relief, shape, pixels, expected):
    thing = {"name": "thing", "mass": 1, "position": [0, 0.3, expected + 0.01], **shape}
    sim = simulate(terrain=relief([pixels] * 2, 1.0, [2, 2]), objects=[thing])
    sim.step(300)
    assert sim.objects["thing"].position == pytest.approx([0, 0.3, expected], abs=1e-4)


def test_a_peak_carries_a_wide_box(simulate, relief):
    box = {"name": "box", "box": [1, 1, 0.1], "mass": 1, "position": [0, 0, 0.36]}
    sim = simulate(terrain=relief(np.pad([[1]], 10), 0.3, [2, 2]), objects=[box])
    sim.step(200)
    assert sim.objects["box"].position[2] == pytest.approx(0.35, abs=1e-4)


def test_nothing_sinks_into_rough_ground(simulate, relief):
    random = np.random.default_rng(0)
    shapes = [{"box": [0.3, 0.2, 0.1]}, {"sphere": 0.1}, {"cylinder": [0.1, 0.2]}, {"capsule": [0.05, 0.3]}] * 3
    things = [
        {
            "name": f"t{i}",
            "mass": 1,
            "position": [i % 4 - 1.5, i // 4 - 1, 1],
            "rpy": random.normal(size=3).tolist(),
            **keys,
        }
        for i, keys in enumerate(shapes)
    ]
    sim = simulate(terrain=relief(random.integers(0, 1000, (41, 61)), 0.15, [9, 6]), objects=things)
    sim.step(4000)
    directions = random.normal(size=(2000, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for thing in sim.objects.values():
        shape = thing.description.collisions[0]
        if shape.kind == "box":
            points = np.clip(directions, -0.5, 0.5) * shape.size
        elif shape.kind == "cylinder":
            points = np.clip(directions, [-1, -1, -0.5], [1, 1, 0.5]) * [shape.radius, shape.radius, shape.length]
        else:
            points = directions * shape.radius + np.outer(random.uniform(-0.5, 0.5, 2000), [0, 0, shape.length])
        x, y, z = (rotation_of(thing).apply(points) + thing.position).T
        assert -2e-4 < (z - sim.terrain.height(x, y)).min() < 0.02
        assert shape.kind != "box" or np.linalg.norm(thing.linear_velocity) < 1e-3  # the others may still roll


def test_a_rover_crosses_hills_at_its_wheels_pace(simulate, relief):
    x = np.linspace(0, 6 * np.pi, 121)
    pixels = 10_000 * (2 + np.sin(x) + np.sin(x[:, None] + 1))
    sim = simulate(
        terrain=relief(pixels, 0.6, [24, 24]), robots=[{"name": "cart", "urdf": cart(), "position": [-5, 0]}]
    )
    rover = sim.robots["cart"]
    rover.command_twist(1.0, 0.0)
    sim.step(500)
    for _ in range(80):
        sim.step(100)
        pose = rover.link_pose("base_link")
        assert np.linalg.norm(pose.linear_velocity) == pytest.approx(1.0, abs=0.05)
        assert pose.position[2] - sim.terrain.height(*pose.position[:2]) == pytest.approx(0.15, abs=0.015)


def test_a_robot_is_set_down_along_a_slope(simulate):
    rover = {"name": "cart", "urdf": cart(), "position": [2, 1], "rpy": [0, 0, 0.7]}
    sim = simulate(terrain={"model": "rigid", "slope_deg": 20}, robots=[rover])
    up = np.array([-np.sin(np.radians(20)), 0, np.cos(np.radians(20))])
    for wheel in ("fl", "fr", "rl", "rr"):
        assert sim.robots["cart"].link_pose(f"{wheel}_wheel").position @ up == pytest.approx(0.15, abs=1e-9)


def test_what_goes_over_the_edge_falls(simulate):
    ball = {"name": "ball", "sphere": 0.1, "mass": 1, "position": [0.5, 0], "linear_velocity": [2, 0, 0]}
    sim = simulate(terrain={"model": "rigid", "size": [2, 2]}, objects=[ball])
    sim.step(2000)
    assert sim.objects["ball"].position[2] < -5
