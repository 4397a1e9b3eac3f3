import math

import numpy as np
import pytest
import rasterio
from PIL import Image

from sim_core import Simulation
from sim_core.description.geometry.grids import height_at
from sim_core.description.geometry.spatial import AXES, extent
from sim_tools.viewer.surface import drape, relief_lines

PIXELS = np.array([[200, 20, 20], [20, 20, 100], [20, 50, 20]], dtype=np.uint8)  # as seen, with +y at the top
HEIGHTMAP = "<heightmap><uri>map.png</uri><size>8 4 2</size><pos>10 20 -1</pos></heightmap>"


@pytest.fixture(autouse=True)
def picture(tmp_path):
    Image.fromarray(np.dstack([PIXELS, 255 - PIXELS, 0 * PIXELS])).save(tmp_path / "map.png")


def height(terrain, x, y):
    return height_at(
        terrain.heights, terrain.size, np.subtract(x, terrain.centre[0]), np.subtract(y, terrain.centre[1])
    )


def test_an_images_black_is_zero_its_brightest_red_is_the_height_and_its_top_is_north(sdf, read_sdf):
    terrain = read_sdf(sdf.ground(HEIGHTMAP, pose="1 0 0 0 0 0")).terrain
    assert (terrain.size, terrain.centre) == ((8, 4), (11, 20))
    assert height(terrain, [7, 15, 11, 11], [22, 20, 18, 20]) == pytest.approx([1, 0, -0.5, -0.8])


def test_a_heightmap_turns_with_its_model(sdf, read_sdf):
    terrain = read_sdf(sdf.ground(HEIGHTMAP, pose="0 0 0 0 0 1.5708")).terrain
    assert terrain.size == (4, 8)
    assert height(terrain, [-22, -20, -18], [6, 14, 10]) == pytest.approx([1, 0, -0.5], abs=1e-3)


def test_one_that_lies_askew_is_a_rigid_mesh(sdf, read_sdf, noted):
    world = read_sdf(sdf.ground(HEIGHTMAP, pose="0 0 0 0 0 0.5"))
    corners = world.objects[0].collisions[0].triangles.reshape(-1, 3)
    assert world.terrain is None and corners[corners[:, 2].argmax()] == pytest.approx((6, 22, 1))
    assert "not the terrain" in noted(world, "assumed")


@pytest.mark.parametrize(("size", "sides", "top"), [("<size>10 10 2</size>", (10, 10), 102), ("", (4, 4), 108)])
def test_an_elevation_file_keeps_its_lowest_elevation(sdf, read_sdf, tmp_path, size, sides, top):
    form = {"width": 3, "height": 3, "count": 1, "dtype": "float32", "nodata": -1}
    with rasterio.open(tmp_path / "map.tif", "w", transform=rasterio.Affine(2, 0, 0, 0, -2, 0), **form) as file:
        file.write(np.array([[108, 100, 100], [100, -1, 100], [100, 100, 104]], dtype="float32"), 1)
    terrain = read_sdf(sdf.ground(f"<heightmap><uri>map.tif</uri>{size}</heightmap>")).terrain
    assert terrain.size == sides
    assert height(terrain, [-5, 0, 5], [5, 0, -5]) == pytest.approx([top, 100, (100 + top) / 2])


def test_a_plane_may_slope_and_another_is_a_wall(sdf, read_sdf):
    wall = sdf.ground("<plane><normal>-1 0 0</normal></plane>", "wall", "3 0 0 0 0 0")
    world = read_sdf(wall, sdf.ground(pose="0 0 1 0 -0.1 0"))
    assert height(world.terrain, [0, 400], [9, 0]) == pytest.approx([1, 1 + 400 * math.tan(0.1)])
    (thing,) = world.objects
    assert thing.position == (3, 0, 0) and extent(thing.collisions[0], np.eye(4), AXES)[3] == pytest.approx(0, abs=1e-9)


def test_soil_is_laid_over_a_plane_as_large_as_it_is_drawn(sdf, read_sdf, read_world, refusal):
    read_sdf(sdf.ground("<plane><size>80 60</size></plane>", pose="0 0 2 0 0 0"))
    terrain = read_world("{sdf: world.sdf, terrain: {soil: dry_sand}}").terrain
    assert (terrain.model, terrain.size) == ("bekker", (80, 60)) and (terrain.heights == 2).all()
    assert read_world("{sdf: world.sdf, terrain: {size: [5, 6], friction: 0.2}}").terrain.size == (5, 6)
    assert read_world("{sdf: world.sdf, terrain: {heightmap: map.png}}").terrain.heights.max() == pytest.approx(1)
    assert "level plane at z = 0" in refusal(read_world, "{sdf: world.sdf, terrain: {grains: {size: [1, 1]}}}")


def test_patches_rocks_and_set_down_bodies_use_the_worlds_coordinates(sdf, read_sdf, read_world, refusal):
    read_sdf(sdf.ground(HEIGHTMAP))
    world = read_world("{sdf: world.sdf, terrain: {patches: [{soil: snow, circle: 1, position: [13, 20]}], rocks: {}}}")
    soils = world.terrain.soil_map
    assert np.argwhere(soils).mean(axis=0) / soils.shape == pytest.approx((0.5, 7 / 8), abs=0.01)
    assert world.objects[0].position == (10, 20, 0)
    assert "ends at x = 10 +-4 and y = 20 +-2" in refusal(read_world, "{sdf: world.sdf, objects: [{sphere: 1}]}")


def test_contact_lidar_and_viewer_agree_on_an_offset_heightmap_with_a_plane_around_it(sdf, read_sdf):
    scan = (
        "<scan><horizontal><samples>2</samples><min_angle>0</min_angle><max_angle>0.1</max_angle></horizontal></scan>"
    )
    sensor = (
        f'<sensor name="s" type="gpu_lidar"><lidar>{scan}<range><min>0.1</min><max>20</max></range></lidar></sensor>'
    )
    mast = sdf.model("mast", sdf.link("l", sensor, shape=None), pose=f"6.5 22 5 0 {math.pi / 2} 0", static=True)
    crates = [sdf.model(name, sdf.link(), pose=f"{at} 0 0 0 0") for name, at in [("on", "11 21.4"), ("off", "30 0")]]
    world = read_sdf(sdf.ground(HEIGHTMAP), sdf.ground(name="plane", pose="0 0 -0.7 0 0 0"), mast, *crates)
    sim = Simulation(world)
    sim.step(1500)
    assert sim.terrain.height([6, 14, 10], [22, 20, 20]) == pytest.approx([1, 0, -0.7])
    assert sim.robots["mast"].sensors["s"].read().ranges[0, 0] == pytest.approx(5 - (1 - 1.7 / 8), abs=1e-3)
    assert sim.objects["off"].position[2] == pytest.approx(-0.2, abs=1e-3)
    assert -0.201 < sim.objects["on"].position[2] < 0
    drawn = drape(world.terrain, relief_lines(world.terrain), sim.terrain.height)
    x, y, z = drawn.vertices[drawn.faces].mean(axis=1).T
    assert sim.terrain.height(x, y) == pytest.approx(z, abs=1e-3)
