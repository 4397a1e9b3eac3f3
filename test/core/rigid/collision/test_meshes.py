import numpy as np
import pytest
import trimesh
from builders import cart, link, robot

SHAPES = {
    "sphere": ({"sphere": 0.1}, 0.1),
    "box": ({"box": [0.3, 0.2, 0.1]}, 0.05),
    "cylinder": ({"cylinder": [0.1, 0.2], "rpy": [np.pi / 2, 0, 0]}, 0.1),
    "capsule": ({"capsule": [0.05, 0.3], "rpy": [np.pi / 2, 0, 0]}, 0.05),
    "cone": ({"cone": [0.1, 0.1]}, 0.05),
    "ellipsoid": ({"ellipsoid": [0.3, 0.2, 0.1]}, 0.05),
}


@pytest.fixture
def tray(tmp_path):
    """A static open box, 8 m wide and 1 m deep, whose floor at z = 0 is hundreds of triangles."""
    box = trimesh.creation.box([8, 8, 1]).apply_translation([0, 0, 0.5])
    box.update_faces(box.face_normals[:, 2] < 0.5)
    box.subdivide().subdivide().subdivide().subdivide().export(tmp_path / "tray.stl")
    return {"name": "tray", "mesh": "tray.stl", "position": [0, 0, 0]}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_rests_inside_a_concave_static_mesh(simulate, tray, shape):
    keys, height = SHAPES[shape]
    sim = simulate(objects=[tray, {"name": "thing", "mass": 1, "position": [0.02, 0.03, 0.3], **keys}])
    sim.step(1000)
    assert sim.objects["thing"].position == pytest.approx([0.02, 0.03, height], abs=2e-4)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_sliding_shape_feels_no_seam_and_the_wall_stops_it(simulate, tray, shape):
    keys, height = SHAPES[shape]
    thing = {"name": "thing", "mass": 1, "friction": 0, "position": [-2, -1, height], "linear_velocity": [4, 1, 0]}
    sim = simulate(objects=[tray, thing | keys])
    sim.step(1000)
    assert sim.objects["thing"].linear_velocity == pytest.approx([4, 1, 0], abs=2e-3)
    sim.step(1000)
    assert sim.objects["thing"].position[0] < 4


@pytest.mark.parametrize("wall", ["mesh", "box"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_thin_wall_stops_a_body_at_twenty_metres_a_second(simulate, tray, shape, wall):
    random = np.random.default_rng(0)
    kind, size = next(iter(SHAPES[shape][0].items()))
    barrier = tray if wall == "mesh" else {"name": "wall", "box": [0.001, 8, 1], "position": [4, 0, 0.5]}
    shots = [
        {
            "name": f"shot{i}",
            kind: (np.array(size) * 0.05).tolist(),
            "mass": 0.01,
            "position": [3 + random.uniform(0, 0.02), 0.7 * i - 3, 0.5],
            "rpy": random.normal(size=3).tolist(),
            "linear_velocity": [20, 0, 0],
        }
        for i in range(8)
    ]
    sim = simulate(gravity=[0, 0, 0], objects=[barrier, *shots])
    sim.step(70)
    assert max(sim.objects[shot["name"]].position[0] for shot in shots) < 4


def test_a_rover_drives_over_a_mesh_at_its_wheels_pace(simulate, tray):
    sim = simulate(
        objects=[tray], robots=[{"name": "cart", "urdf": cart(), "position": [-2, -1, 0.15], "rpy": [0, 0, 0.4]}]
    )
    sim.robots["cart"].command_twist(1.0, 0.0)
    sim.step(500)
    for _ in range(300):
        sim.step(10)
        assert sim.robots["cart"].link_pose("base_link").linear_velocity == pytest.approx(
            [np.cos(0.4), np.sin(0.4), 0], abs=2e-3
        )


def scan_from(simulate, position, thing):
    lidar = {"name": "scan", "type": "lidar", "link": "world", "samples": 360}
    post = {"name": "post", "urdf": robot(link("world")), "position": position, "sensors": [lidar]}
    return simulate(robots=[post], objects=[thing]).robots["post"].sensors["scan"].read()


def test_a_lidar_sees_a_concave_mesh_from_inside(simulate, tray):
    angles = np.radians(np.arange(-180, 180))
    expected = 4 / np.maximum(np.abs(np.cos(angles)), np.abs(np.sin(angles)))
    assert scan_from(simulate, [0, 0, 0.5], tray).ranges[0] == pytest.approx(expected)


@pytest.mark.parametrize("rpy", [(0, 0, 0), (0, np.pi / 2, 0), (0, -np.pi / 2, 0), (0.5, 0.9, 0.3)])
@pytest.mark.parametrize("kind", ["cone", "ellipsoid"])
def test_a_lidars_returns_lie_on_the_near_side_of_a_cone_or_an_ellipsoid(simulate, kind, rpy):
    size = {"cone": [1.0, 2.0], "ellipsoid": [1.0, 2.0, 3.0]}[kind]
    points = scan_from(
        simulate, [0, 0, 0.1], {"name": "thing", kind: size, "position": [3, 0, 0], "rpy": list(rpy)}
    ).points()

    def outside(points):
        x, y, z = ((points - [3, 0, 0]) @ trimesh.transformations.euler_matrix(*rpy)[:3, :3]).T
        return (
            np.maximum(np.hypot(x, y) - (1 - z) / 2, -1 - z)
            if kind == "cone"
            else np.hypot(np.hypot(2 * x, y), z / 1.5) - 1
        )

    assert len(points) > 15
    assert outside(points) == pytest.approx(0, abs=1e-9)
    assert np.all(outside(points - 1e-4 * (points - [0, 0, 0.1])) > 0)


def test_a_ball_rests_in_a_concave_object_that_moves(simulate, tmp_path):
    outline = [(-0.3, 0), (0.3, 0), (0.3, 0.3), (0.2, 0.3), (0.2, 0.1), (-0.2, 0.1), (-0.2, 0.3), (-0.3, 0.3)]
    triangles = [(0, 1, 4), (0, 4, 5), (1, 2, 3), (1, 3, 4), (0, 5, 6), (0, 6, 7)]
    trimesh.creation.extrude_triangulation(np.array(outline), np.array(triangles), 0.4).export(tmp_path / "channel.stl")
    channel = {
        "name": "channel",
        "mesh": "channel.stl",
        "mass": 5,
        "position": [0, 0.2, 0.01],
        "rpy": [np.pi / 2, 0, 0],
    }
    sim = simulate(terrain={}, objects=[channel, {"name": "ball", "sphere": 0.05, "mass": 1, "position": [0, 0, 0.4]}])
    sim.step(500)
    assert sim.objects["ball"].position[2] == pytest.approx(0.15, abs=0.02)


THIN_WALL = {"name": "wall", "box": [0.002, 1, 1], "position": [0, 0, 0]}


@pytest.mark.parametrize("integrator", ["implicit_euler", "explicit_euler", "rk4"])
def test_a_thin_wall_holds_under_every_integrator(simulate, integrator):
    ball = {"name": "ball", "sphere": 0.005, "mass": 0.1, "position": [-1.003, 0, 0], "linear_velocity": [20, 0, 0]}
    sim = simulate(gravity=[0, 0, 0], physics={"integrator": integrator}, objects=[THIN_WALL, ball])
    sim.step(100)
    assert sim.objects["ball"].position[0] == pytest.approx(-0.006, abs=1e-4)


def test_a_resting_ball_is_not_knocked_through_a_thin_wall(simulate):
    ball = {"name": "ball", "sphere": 0.01, "mass": 0.01, "position": [-0.012, 0, 0]}
    bat = {"name": "bat", "box": [0.1] * 3, "mass": 1, "position": [-0.475, 0, 0], "linear_velocity": [20, 0, 0]}
    sim = simulate(gravity=[0, 0, 0], objects=[THIN_WALL, ball, bat])
    sim.step(200)
    assert sim.objects["ball"].position[0] < -0.0109
