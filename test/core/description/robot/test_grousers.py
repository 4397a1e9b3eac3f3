import numpy as np
import pytest
import trimesh
from builders import collision, joint, link, robot
from scipy.spatial.transform import Rotation

from sim_core.description import load_world
from sim_core.description.data import Grousers
from sim_core.description.robot.wheel_shape import NotAWheelError, measure_wheel

ACROSS = (np.pi / 2, 0, 0)
MESH = collision('mesh filename="wheel.stl"', rpy=ACROSS)
RIM = collision('cylinder radius="0.2" length="0.1"', rpy=ACROSS)


def turned(mesh, angle):
    return mesh.apply_transform(trimesh.transformations.rotation_matrix(angle, (0, 0, 1)))


def blade(radius, height, thickness, angle, sides, twist):
    """From z = sides[0] to sides[1], turning about the axle by `twist` rad for each metre from the middle."""
    box = trimesh.creation.box(
        bounds=[(0.97 * radius, -thickness / 2, sides[0]), (radius + height, thickness / 2, sides[1])]
    )
    box = box.subdivide().subdivide()
    flat = (box.vertices[:, 0] + 1j * box.vertices[:, 1]) * np.exp(1j * (angle + twist * box.vertices[:, 2]))
    return trimesh.Trimesh(np.column_stack([flat.real, flat.imag, box.vertices[:, 2]]), box.faces)


def wheel(radius=0.2, width=0.1, count=12, height=0.02, tread="straight", body="solid", sides=48, duty=0.05):
    """About z. `duty` is a blade's thickness over the pitch."""
    if body == "solid":
        parts = [trimesh.creation.cylinder(radius, width, sides)]
    else:
        parts = [trimesh.creation.annulus(0.95 * radius, radius, width, sides)]
    if body == "spoked":
        parts.append(trimesh.creation.cylinder(radius / 5, 1.4 * width))
        parts += [turned(trimesh.creation.box((1.92 * radius, radius / 20, width / 4)), k) for k in range(3)]
    pitch, half, slant = 2 * np.pi / max(count, 1), width / 2, 0.5 / radius
    arms = {
        "straight": [(0, (-half, half), 0)],
        "slanted": [(0, (-half, half), slant)],
        "chevron": [(0, (-half, 0), -slant), (0, (0, half), slant)],
        "staggered": [(0, (-half, 0.1 * half), -slant), (pitch / 2, (-0.1 * half, half), slant)],
    }[tread]
    for number in range(count):
        parts += [blade(radius, height, duty * pitch * radius, number * pitch + at, *arm) for at, *arm in arms]
    return trimesh.util.concatenate(parts)


def revolved(profile):
    return trimesh.creation.revolve(np.array(profile), sections=64)


def crowned():
    across = np.linspace(-1, 1, 9)
    return revolved([(0, -0.05), *zip(0.2 - 0.015 * across**2, 0.05 * across, strict=True), (0, 0.05)])


@pytest.fixture
def read_cart(write, tmp_path, read_world):
    """Two wheels, `left` and `right`, of the given collision shapes."""

    def read(shapes, mesh=None, keys="", terrain="{soil: dry_sand}", kind="continuous", more=(), **limit):
        if mesh is not None:
            mesh.export(tmp_path / "wheel.stl")
        parts = [link("base_link", 5, extra=collision('box size="0.1 0.1 0.01"')), *more]
        for name, y in (("left", 0.5), ("right", -0.5)):
            parts += [link(name, 1, extra=shapes), joint(f"{name}_axle", kind, "base_link", name, (0, y, 0), **limit)]
        write("two.urdf", robot(*parts))
        return read_world(f"terrain: {terrain}\nrobots: [{{description: two.urdf, {keys}}}]").robots[0]

    return read


def shapes_of(cart, name="left"):
    return next(link.collisions for link in cart.links if link.name == name)


@pytest.mark.parametrize("body", ["solid", "hollow", "spoked"])
@pytest.mark.parametrize("tread", ["straight", "slanted", "chevron", "staggered"])
def test_a_wheel_of_any_size_is_measured_as_it_was_drawn(tread, body):
    random = np.random.default_rng(list((tread + body).encode()))
    for _ in range(3):
        radius, count = random.uniform(0.03, 0.8), int(random.integers(6, 49))
        width, height = radius * random.uniform(0.3, 1.4), radius * random.uniform(0.04, 0.3)
        drawn = wheel(
            radius, width, count, height, tread, body, int(random.integers(32, 97)), random.uniform(0.01, 0.25)
        )
        found = measure_wheel(turned(drawn, random.uniform(0, 7)).triangles)
        assert found.grousers.count == count
        assert (found.radius, found.width) == pytest.approx((radius, width), rel=0.005)
        assert found.grousers.height == pytest.approx(height, abs=0.01 * radius)


@pytest.mark.parametrize("sides", [12, 17, 32, 200])
@pytest.mark.parametrize("body", ["solid", "spoked"])
def test_the_corners_of_a_smooth_wheels_facets_are_not_grousers(sides, body):
    found = measure_wheel(wheel(count=0, sides=sides, body=body).triangles)
    assert found.grousers is None and (found.radius, found.width) == pytest.approx((0.2, 0.1), rel=0.002)


def test_blades_with_no_thickness_on_an_open_tube_are_counted():
    tube = revolved([(0.2, -0.05), (0.2, 0.05)])
    sheet = trimesh.Trimesh(
        [(0.2, 0, -0.05), (0.23, 0, -0.05), (0.23, 0, 0.05), (0.2, 0, 0.05)], [(0, 1, 2), (0, 2, 3)]
    )
    drawn = trimesh.util.concatenate([tube, *(turned(sheet.copy(), k * np.pi / 9) for k in range(18))])
    grousers = measure_wheel(drawn.triangles).grousers
    assert (grousers.count, grousers.height) == pytest.approx((18, 0.03), abs=5e-4)


def test_a_chamfer_does_not_hide_a_wheel():
    drawn = revolved([(0, -0.05), (0.195, -0.05), (0.2, -0.045), (0.2, 0.045), (0.195, 0.05), (0, 0.05)])
    assert measure_wheel(drawn.triangles)[:2] == pytest.approx((0.2, 0.1))


NOT_WHEELS = {
    "crowned tyre": (crowned, "crowned"),
    "ball": (lambda: trimesh.creation.uv_sphere(0.2), "crowned"),
    "cone": (lambda: revolved([(0, 0), (0.2, 0), (0.18, 0.1), (0, 0.1)]), "tapered"),
    "railway wheel": (
        lambda: revolved([(0, 0), (0.23, 0), (0.23, 0.01), (0.2, 0.01), (0.2, 0.1), (0, 0.1)]),
        "changes",
    ),
    "box": (lambda: trimesh.creation.box((0.3, 0.3, 0.1)), "not round"),
    "octagon": (lambda: wheel(count=0, sides=8), "not round"),
    "eccentric": (lambda: wheel(count=0).apply_translation((0.003, 0, 0)), "not round"),
    "cam": (lambda: wheel(count=1), "evenly spaced"),
    "odd blade": (lambda: wheel() + blade(0.2, 0.02, 0.005, 0.2, (-0.05, 0.05), 0), "evenly spaced"),
    "paddle wheel": (lambda: wheel(height=0.15), "half as tall"),
    "grooved tyre": (lambda: wheel(count=30, height=0.01, duty=0.8), "most of the rim"),
    "wheels on one axle": (lambda: wheel() + wheel().apply_translation((0, 0, 0.5)), "no closed rim"),
    "disc on a shaft": (lambda: wheel() + trimesh.creation.cylinder(0.02, 1), "to the side"),
}


@pytest.mark.parametrize("name", NOT_WHEELS)
def test_other_shapes_are_not_taken_for_wheels(name):
    draw, reason = NOT_WHEELS[name]
    with pytest.raises(NotAWheelError, match=reason):
        measure_wheel(draw().triangles)


def test_on_soil_a_meshed_wheel_becomes_a_cylinder_that_the_drive_rolls_on(read_cart, noted):
    cart = read_cart(MESH, wheel(count=8, height=0.08, body="spoked"))
    (shape,) = shapes_of(cart)
    assert (shape.kind, shape.grousers.count) == ("cylinder", 8)
    assert (shape.radius, shape.length, shape.grousers.height) == pytest.approx((0.2, 0.1, 0.08), rel=0.01)
    assert cart.drive.left[0].radius == pytest.approx(shape.radius)
    assert "'left', 'right': wheel.stl was measured" in noted(cart, "assumed")


def test_the_cylinder_lies_where_the_mesh_was_whatever_its_frame_and_scale(read_cart):
    turn = Rotation.from_euler("xyz", (0.3, -0.8, 2.0))
    drawn = wheel()
    drawn.vertices = 1000 * turn.inv().apply(Rotation.from_euler("xyz", ACROSS).apply(drawn.vertices))
    placed = collision('mesh filename="wheel.stl" scale="0.001 0.001 0.001"', (0, 0.07, 0), turn.as_euler("xyz"))
    (shape,) = shapes_of(read_cart(placed, drawn))
    assert shape.grousers.count == 12 and np.linalg.det(shape.origin) == pytest.approx(1)
    np.testing.assert_allclose(np.abs(shape.origin[:3, 2]), (0, 1, 0), atol=1e-9)
    np.testing.assert_allclose(shape.origin[:3, 3], (0, 0.07, 0), atol=1e-6)


def test_twin_wheels_are_measured_one_by_one(read_cart):
    twins = "".join(collision('mesh filename="wheel.stl"', (0, y, 0), ACROSS) for y in (-0.1, 0.1))
    shapes = shapes_of(read_cart(twins, wheel()))
    assert [shape.grousers.count for shape in shapes] == [12, 12]
    assert [shape.origin[1, 3] for shape in shapes] == pytest.approx([-0.1, 0.1], abs=1e-6)


def boxes(angles):
    places = [((0.21 * np.cos(angle), 0, -0.21 * np.sin(angle)), (0, angle, 0)) for angle in angles]
    return [collision('box size="0.03 0.1 0.004"', *place) for place in places]


def test_a_cylinder_with_boxes_spaced_evenly_round_it_is_a_wheel_with_grousers(read_cart):
    (shape,) = shapes_of(read_cart(RIM + "".join(boxes(np.arange(15) * 2 * np.pi / 15))))
    assert (shape.radius, shape.length, shape.grousers.height) == pytest.approx((0.2, 0.1, 0.025), abs=2e-5)
    assert shape.grousers.count == 15
    assert len(shapes_of(read_cart(RIM + "".join(boxes([0, 1, 2, 3]))))) == 5


def test_blades_may_be_links_of_their_own(read_cart):
    blades = [
        link(f"blade_{number}", extra=box) + joint(f"fix_{number}", "fixed", "left", f"blade_{number}")
        for number, box in enumerate(boxes(np.arange(6) * np.pi / 3))
    ]
    cart = read_cart(RIM, more=blades)
    assert shapes_of(cart)[0].grousers.count == 6 and not shapes_of(cart, "blade_0")


@pytest.mark.parametrize(
    "settings",
    [
        {"terrain": "{}"},
        {"keys": "links: {left: {grousers: shape}}"},
        {"keys": "links: {left: {convex: true}}"},
        {"kind": "revolute", "lower": -1, "upper": 1, "mesh": wheel(count=0)},
    ],
)
def test_a_mesh_stays_on_rigid_ground_on_request_or_if_it_cannot_turn_right_round(read_cart, settings):
    assert shapes_of(read_cart(MESH, **{"mesh": wheel()} | settings))[0].kind == "mesh"


def test_a_crowned_tyre_stays_and_the_report_says_why(read_cart, noted):
    cart = read_cart(MESH, crowned())
    assert shapes_of(cart)[0].kind == "mesh" and "since it is crowned" in noted(cart, "assumed")


@pytest.mark.parametrize("shapes", [MESH, RIM + collision('cylinder radius="0.05" length="0.2"', rpy=ACROSS)])
@pytest.mark.parametrize(("count", "expected"), [(24, Grousers(24, 0.03)), (0, None)])
def test_stated_grousers_go_on_the_rim_and_come_before_those_drawn(read_cart, shapes, count, expected):
    rim, *hub = shapes_of(
        read_cart(shapes, wheel(), f"links: {{left: {{grousers: {{count: {count}, height: 0.03}}}}}}")
    )
    assert rim.grousers == expected and rim.radius == pytest.approx(0.2, rel=0.005)
    assert not any(shape.grousers for shape in hub)


def test_a_track_takes_grousers_and_rigid_ground_ignores_them(read_world, noted):
    entry = "description: package://grouser/urdf/crawler.urdf.xacro, drive: {type: tracked}"
    belt = read_world(f"robots: [{{{entry}}}]").robots[0].tracks[0].link
    (crawler,) = read_world(
        f"robots: [{{{entry}, links: {{{belt}: {{grousers: {{count: 40, height: 0.01}}}}}}}}]"
    ).robots
    assert {shape.grousers for shape in shapes_of(crawler, belt)} == {Grousers(40, 0.01)}
    assert "only soil feels them" in noted(crawler, "ignored")


@pytest.mark.parametrize(
    ("shapes", "setting", "cause"),
    [
        (MESH, "left: {grousers: {count: 9, height: 0.01}}", "since it is crowned"),
        (collision('sphere radius="0.2"'), "left: {grousers: {count: 9, height: 0.01}}", "collides as a sphere"),
        (RIM, "base_link: {grousers: {count: 9, height: 0.01}}", "does not turn on a joint"),
        (RIM, "left: {grousers: {count: 9, height: 20}}", "the unit is m, not mm"),
        (RIM, "left: {grousers: {count: 9}}", "height: is required"),
        (RIM, "left: {grousers: 24}", "{count: 24, height: 0.02}"),
    ],
)
def test_grousers_that_cannot_be_fitted_are_refused_with_the_cause(read_cart, refusal, shapes, setting, cause):
    message = refusal(read_cart, shapes, crowned(), f"links: {{{setting}}}")
    assert ".grousers" in message and cause in message


def test_the_leo_rovers_stepped_tyres_are_left_as_they_are(shared_robots, world_file):
    entry = {"description": "package://leo_description/urdf/leo_sim.urdf.xacro"}
    (leo,) = load_world(world_file(package_paths=[str(shared_robots)], terrain={"soil": "mars"}, robots=[entry])).robots
    assert [shape.kind for shape in shapes_of(leo, "wheel_FL_link")] == ["cylinder", "cylinder", "mesh"]
    assert leo.drive.left[0].radius == pytest.approx(0.0625)


def test_on_grains_a_meshed_wheel_keeps_its_blades_as_they_are_drawn(read_cart):
    cart = read_cart(MESH, wheel(count=8, height=0.05, sides=24), terrain="{model: dem}")
    (shape,) = shapes_of(cart)
    assert (shape.kind, shape.grousers, len(shape.parts)) == ("mesh", None, 9)
    assert 0.2 <= cart.drive.left[0].radius <= 0.251


def test_beside_a_patch_of_grains_a_meshed_wheel_is_measured(read_cart):
    (shape,) = shapes_of(read_cart(MESH, wheel(count=8), terrain="{grains: {size: [1, 1]}}"))
    assert (shape.kind, shape.grousers.count) == ("cylinder", 8)
