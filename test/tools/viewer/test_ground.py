import re
from dataclasses import replace

import imageio.v3 as imageio
import numpy as np
import pytest
from builders import link, robot

from sim_core import Simulation
from sim_core.description import load_world
from sim_tools.viewer import blocks, ground

ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}
SAND = {"model": "bekker", "soil": "dry_sand", "size": [20, 20]}
ASKEW = np.array([3e-5, 7e-5])  # m; keeps a point off the edges of triangles


def drive(sim, viewer, seconds):
    sim.robots["rover"].command_twist(1.0, 0.0)
    sim.step(round(seconds / sim.world.timestep))
    viewer.show(sim.frame())


def is_rut_drawn(page, x, y):
    heights = page.ground_heights(x, y)
    return len(heights) == 1 and heights[0] < -0.005


def wait_for_ground(page, sim, points, tolerance):
    for x, y in points:
        expected = pytest.approx([sim.terrain.height(x, y)], abs=tolerance)
        page.until(lambda x=x, y=y, expected=expected: page.ground_heights(x, y) == expected)


def with_terrain(path, **changes):
    world = load_world(str(path))
    return Simulation(replace(world, terrain=replace(world.terrain, **changes)))


def legend_colours(page):
    return [tuple(map(int, found)) for found in re.findall(r"rgb\((\d+), (\d+), (\d+)\)", page.text())]


@pytest.mark.parametrize("model", ["rigid", "bekker"])
def test_contact_lidar_and_viewer_agree_on_an_offset_oblong_heightmap(world_file, view, open_page, tmp_path, model):
    """12 x 5 pixels over 9 x 5 m, 37 m above the origin. The expected heights come from the pixels alone."""
    random = np.random.default_rng(0)
    pixels = random.integers(0, 65536, (5, 12), dtype=np.uint16)
    pixels[0, :2] = 0, 65535
    imageio.imwrite(tmp_path / "rough.png", pixels)
    heights = 37.0 + 0.3 * pixels[::-1] / 65535

    def plane_under(x, y):
        (column, u), (row, v) = divmod((x + 4.5) * 11 / 9, 1), divmod((y + 2.5) * 4 / 5, 1)
        (least, east), (north, most) = heights[int(row) : int(row) + 2, int(column) : int(column) + 2]
        along_x, along_y = (east - least, most - east) if u >= v else (most - north, north - least)
        return least + u * along_x + v * along_y, np.hypot(1, np.hypot(along_x * 11 / 9, along_y * 4 / 5))

    # Balls dropped over the middles of triangles, and too damped to roll off them.
    places = [(-4.5 + 9 / 11 * (column + 2 / 3), -2.5 + 5 / 4 * (column % 4 + 1 / 3)) for column in range(11)]
    ball = {"sphere": 0.1, "mass": 0.5, "drag": {"angular": 10.0}}
    balls = [ball | {"name": f"ball_{n}", "position": [x, y, 37.6]} for n, (x, y) in enumerate(places)]
    lidar = {"name": "scan", "type": "lidar", "rpy": [np.pi / 2, 0, 0.45], "samples": 720, "noise": 0}
    mast = {"name": "mast", "urdf": robot(link("world")), "position": [0.4, -0.3, 39.0], "sensors": [lidar]}
    terrain = {"model": model, "size": [9, 5], "heightmap": {"file": "rough.png", "height": 0.3}}
    path = world_file(
        terrain=terrain | ({"soil": "dry_sand"} if model == "bekker" else {}), robots=[mast], objects=balls
    )
    sim = with_terrain(path, heights=load_world(str(path)).terrain.heights + 37.0)
    returns = sim.robots["mast"].sensors["scan"].read().points()
    sim.step(2000)
    page = open_page(view(sim)[0].url)

    centres = np.array([thing.position for thing in sim.objects.values()])
    for x, y, z in centres:
        height, secant = plane_under(x, y)
        overlap = 0.1 - (z - height) / secant
        assert -1e-3 < overlap < (1e-3 if model == "rigid" else 0.06)

    def clear_of_balls(points):
        return points[np.linalg.norm(points[:, None, :2] - centres[:, :2], axis=2).min(axis=1) > 0.25]

    on_ground = clear_of_balls(returns[returns[:, 2] < 37.4])
    assert len(on_ground) > 150
    assert on_ground[:, 2] == pytest.approx([plane_under(x, y)[0] for x, y, _ in on_ground], abs=1e-3)
    under_balls = (np.floor((centres[:, :2] + (4.5, 2.5)) / 0.02) + 0.5) * 0.02 - (4.5, 2.5) + ASKEW
    wait_for_ground(page, sim, under_balls, 1e-3)
    for x, y in [*on_ground[::5, :2], *clear_of_balls(random.uniform([-4.5, -2.5], [4.5, 2.5], (300, 2)))]:
        expected = pytest.approx([plane_under(x, y)[0]], abs=1e-3)
        page.until(lambda x=x, y=y, expected=expected: page.ground_heights(x, y) == expected)


def test_ruts_are_drawn_with_no_ground_over_them_and_no_gap_beside_them(simulate, view, open_page):
    sim = simulate(terrain=SAND, robots=[ROVER])
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    for end in (1.003, 2.003):
        drive(sim, viewer, 1.3)
        page.until(lambda end=end: is_rut_drawn(page, end, 0.221) and is_rut_drawn(page, end, -0.221))
    for x, y in np.random.default_rng(0).uniform([-1.5, -1.5], [4.0, 1.5], (100, 2)):
        page.until(lambda x=x, y=y: len(page.ground_heights(x, y)) == 1)
    assert page.ground_heights(1.503, 0.221) == pytest.approx([sim.terrain.height(1.503, 0.221)], abs=1e-3)


def test_heaps_are_drawn_above_the_undisturbed_ground_in_a_lighter_colour(simulate, view, open_page):
    sim = simulate(terrain=SAND, robots=[ROVER])
    sim.robots["rover"].command_twist(0.0, 1.5)
    sim.step(3000)
    page = open_page(view(sim)[0].url)
    across = np.column_stack([np.full(50, 0.01), np.linspace(-0.49, 0.49, 50)]) + ASKEW
    wait_for_ground(page, sim, across, 1e-3)
    ((height, heaped),) = page.ground_at(*across[np.argmax(sim.terrain.height(*across.T))])
    page.until(lambda: page.ground_at(5.003, 5.001))
    assert height > 0.004
    assert sum(heaped) > sum(page.ground_at(5.003, 5.001)[0][1])


def test_a_long_drive_draws_only_the_nearest_ruts_and_closes_the_ground_behind(simulate, view, open_page, monkeypatch):
    monkeypatch.setattr(ground, "MOST_TILES", 8)
    sim = simulate(terrain=SAND, robots=[ROVER])
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    for _ in range(3):
        drive(sim, viewer, 2.0)
        x = sim.robots["rover"].link_pose("base_link").position[0]
        page.until(lambda x=x: is_rut_drawn(page, x, 0.221))
    page.until(lambda: list(page.ground_heights(0.503, 0.221)) == [0.0])
    assert sim.terrain.height(0.503, 0.221) < -0.005
    assert len({name.split("_")[1] for name in page.nodes if "sheet" in name}) == 8 / ground.TILES_PER_SHEET


def test_ruts_at_the_edge_of_the_world_stop_at_the_edge(simulate, view, open_page):
    crate = {"box": [0.3, 0.3, 0.3], "mass": 200, "position": [0.45, 0.45]}
    sim = simulate(terrain=SAND | {"size": [1.1, 1.1]}, objects=[crate])
    sim.step(300)
    page = open_page(view(sim)[0].url)
    page.until(lambda: is_rut_drawn(page, 0.503, 0.451))
    corners = page.triangles("/world/ground")
    assert np.isfinite(corners).all()
    assert np.abs(corners[:, :, :2]).max() == pytest.approx(0.55)


def test_the_ground_takes_the_legends_colour_for_its_sinkage_or_its_soil(world_file, view, open_page):
    path = world_file(terrain=SAND, robots=[ROVER])
    sand = load_world(str(path)).terrain.soil
    red = replace(sand, name="<b>red", colour=(0.8, 0.2, 0.0, 1.0))
    sim = with_terrain(path, other_soils=(red,), soil_map=np.array([[0] * 5 + [1] * 4], dtype=np.uint8))
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    drive(sim, viewer, 2.5)
    in_sand, in_red = np.array([[0.51, 0.22], [1.51, 0.22]]) + ASKEW  # in the middle of a rut
    wait_for_ground(page, sim, [in_sand, in_red], 1e-3)

    def colour(x, y):
        return [drawn for _, drawn in page.ground_at(x, y)]

    border, sandy = 20 * 5 / 9 - 10, tuple(round(255 * part) for part in sand.colour[:3])
    page.until(lambda: colour(border - 0.001, 5.003) == [sandy] and colour(border + 0.001, 5.003) == [(204, 51, 0)])
    assert legend_colours(page)[:2] == [sandy, (204, 51, 0)]
    assert "&lt;b&gt;red" in page.text()
    ((darker, _, blue),) = colour(*in_red)
    assert (darker < 190, blue) == (True, 0)

    page.set("Colour ground by", "Sinkage")
    page.until(lambda: len(legend_colours(page)) == 8)
    edges = [float(mark) for mark in re.findall(r">(-?\d+)</span>", page.text())]
    for x, y in (in_sand, in_red, (5.003, 5.001)):
        expected = [legend_colours(page)[np.searchsorted(edges, -1000 * sim.terrain.height(x, y))]]
        page.until(lambda x=x, y=y, expected=expected: colour(x, y) == expected)


def test_the_panel_gives_each_wheels_slip_and_sinkage(simulate, view, open_page):
    sim = simulate(terrain=SAND, robots=[ROVER])
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    drive(sim, viewer, 1.0)
    for name, wheel in sim.robots["rover"].wheels.items():
        row = f"{name} {wheel.slip:.2f} {1000 * wheel.sinkage:.0f} mm"
        page.until(lambda row=row: row in " ".join(re.sub("<[^>]*>", " ", page.text()).split()))


def test_a_square_kilometre_is_exact_near_the_robot_and_bounded_wherever_it_goes(world_file, view, open_page):
    path = world_file(terrain=SAND | {"size": [1000, 1000]}, robots=[ROVER | {"position": [400, -300]}])
    x, y = np.meshgrid(*[np.linspace(-500, 500, 2001)] * 2)
    sim = with_terrain(path, heights=0.1 * np.sin(x) * np.cos(1.3 * y))
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    random = np.random.default_rng(0)
    for seconds in (0.0, 30.0):
        drive(sim, viewer, seconds)
        here = sim.robots["rover"].link_pose("base_link").position[:2]
        wait_for_ground(page, sim, here + random.uniform([-15, 5], [15, 15], (30, 2)), 1e-3)
        wait_for_ground(page, sim, random.uniform(-500, 500, (30, 2)), 0.2)
    drawn = [node for name, node in page.nodes.items() if name.startswith("/world/ground/block")]
    assert len(drawn) < 1.2 * blocks.MOST_BLOCKS
    assert sum(len(node["faces"]) // 3 for node in drawn) < 700_000


@pytest.mark.parametrize(
    ("terrain", "x"), [({"size": [12, 9]}, 2.0), ({"size": [400, 400]}, -195.0), ({"size": [1000, 1000]}, 300.0)]
)
def test_any_rigid_floor_has_a_grid_of_short_stripes_round_the_robot(simulate, view, open_page, terrain, x):
    rover = {"description": "package://grouser/urdf/skid_rover.urdf.xacro", "position": [x, 0]}
    page = open_page(view(simulate(terrain=terrain, robots=[rover]))[0].url)
    page.until(lambda: "/world/ground/grid" in page.nodes)
    corners = page.triangles("/world/ground/grid")
    assert np.ptp(corners, axis=1).max() <= 1.0
    a, b, c = corners[(np.abs(corners.mean(axis=1)[:, :2] - (x + 0.02, 0.02)) < 2).all(axis=1)].swapaxes(0, 1)
    assert np.cross(b - a, c - a)[:, 2].sum() / 2 == pytest.approx(8 * 4 * 0.012, rel=0.01)
