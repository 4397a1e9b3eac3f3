import io
import time

import numpy as np
import pytest
import trimesh
from builders import cart

from sim_core import Simulation
from sim_core.description import load_entity

ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}


def one_link_robot(name, visual):
    return f"""<robot name="block"><link name="{name}">
      <inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
      <collision><geometry><box size="0.2 0.4 0.6"/></geometry></collision>
      <visual><origin xyz="0 0 1"/><geometry>{visual}</geometry></visual>
    </link></robot>"""


def drive(sim, viewer, seconds):
    sim.robots["rover"].command_twist(1.0, 0.0)
    sim.step(round(seconds / sim.world.timestep))
    viewer.show(sim.frame())


def extent(triangles):
    return np.ptp(triangles.reshape(-1, 3), axis=0)


def test_objects_are_drawn_where_they_are_in_their_own_colour(simulate, view, open_page):
    crate = {"name": "a/b", "box": [1, 2, 3], "mass": 1, "position": [1, 2, 3], "rpy": [0, 0, 1], "colour": [1, 0, 0.2]}
    sim = simulate(objects=[crate])
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    page.until(lambda: page.positions.get("/world/objects/0") == [1, 2, 3])
    sim.step(1000)
    viewer.show(sim.frame())
    page.until(lambda: page.positions["/world/objects/0"][2] < 0)
    assert page.positions["/world/objects/0"] == pytest.approx([1, 2, 3 - 9.81 / 2], abs=0.01)
    assert page.orientations["/world/objects/0"] == pytest.approx([np.cos(0.5), 0, 0, np.sin(0.5)])
    assert extent(page.triangles("/world/objects/0")) == pytest.approx([1, 2, 3])
    assert list(page.nodes["/world/objects/0/plain_0"]["color"]) == [255, 0, 51]


@pytest.mark.parametrize(
    ("visual", "size"),
    [
        ('<sphere radius="0.5"/>', [1, 1, 1]),
        ('<cylinder radius="0.5" length="2"/>', [1, 1, 2]),
        ('<mesh filename="corner.obj" scale="1 2 3"/>', [1, 2, 3]),
        ('<mesh filename="absent.stl"/>', [0.2, 0.4, 0.6]),
        ('<mesh filename="empty.stl"/>', [0.2, 0.4, 0.6]),
    ],
)
def test_a_link_shows_its_visual_or_else_its_collision_shape(simulate, view, open_page, tmp_path, visual, size):
    (tmp_path / "corner.obj").write_text("v 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\n")
    (tmp_path / "empty.stl").write_text("")
    sim = simulate(robots=[{"urdf": one_link_robot("arm/../&lt;b&gt;link", visual), "position": [4, 5, 6]}])
    page = open_page(view(sim)[0].url)
    page.until(lambda: page.positions.get("/world/links/0") == [4, 5, 6])
    assert extent(page.triangles("/world/links/0")) == pytest.approx(size, rel=0.01)


def test_a_mesh_with_colours_of_its_own_keeps_them(simulate, view, open_page, tmp_path):
    cube = trimesh.creation.box()
    cube.visual.vertex_colors = [0, 200, 0, 255]
    cube.export(tmp_path / "green.ply")
    page = open_page(view(simulate(objects=[{"mesh": "green.ply"}]))[0].url)
    page.until(lambda: "/world/objects/0/painted_0" in page.nodes)
    sent = page.nodes["/world/objects/0/painted_0"]["glb_data"]
    (drawn,) = trimesh.load(io.BytesIO(sent), "glb", force="scene").geometry.values()
    assert (drawn.visual.vertex_attributes["color"] == [0, 200, 0, 255]).all()
    assert drawn.visual.material.metallicFactor == 0.0


def test_the_huskys_wheels_are_drawn_though_their_mesh_is_missing(simulate, view, open_page, shared_robots):
    husky = {"description": "package://husky_description/urdf/husky.urdf.xacro"}
    sim = simulate(package_paths=[str(shared_robots)], terrain={}, robots=[husky])
    page = open_page(view(sim)[0].url)
    page.until(lambda: page.widget("Simulated time")["value"])
    sizes = [extent(page.triangles(name)) for name, node in page.nodes.items() if "links" in name and "faces" in node]
    assert sum(np.allclose(size, [0.3302, 0.1143, 0.3302], atol=0.002) for size in sizes) == 4


def test_lidar_points_lie_on_the_wall_though_later_frames_have_no_scan(simulate, view, open_page):
    rover = ROVER | {"position": [1, 0], "rpy": [0, 0, 1], "sensors": [{"type": "lidar", "link": "lidar_link"}]}
    sim = simulate(terrain={}, robots=[rover], objects=[{"box": [1, 4, 2], "position": [3.5, 0, 1]}])
    viewer, _ = view(sim)
    sim.step(1)
    viewer.show(sim.frame())
    page = open_page(viewer.url)
    page.until(lambda: "/world/scans/0" in page.nodes)
    points = page.nodes["/world/scans/0"]["points"].reshape(-1, 3)
    assert len(points) > 100
    assert points[:, 0] == pytest.approx(3.0, abs=1e-3)


def test_the_view_follows_the_robot_until_told_not_to(view, open_page):
    sim = Simulation.from_file("room")
    viewer, runner = view(sim)
    page = open_page(viewer.url)
    drive(sim, viewer, 1.0)
    followed = sim.robots["rover"].link_pose("base_link").position
    page.until(lambda: np.allclose(page.positions.get("/world", 0), -followed))
    page.set("Follow robot", False)
    page.click("Pause")
    page.until(lambda: runner.paused)
    drive(sim, viewer, 1.0)
    page.until(lambda: page.widget("Simulated time")["value"] == "2.000 s")
    assert page.positions["/world"] == pytest.approx(-followed)


def test_nothing_is_drawn_until_a_browser_comes(simulate, view, open_page, tmp_path, caplog):
    (tmp_path / "empty.stl").write_text("")
    viewer, _ = view(simulate(robots=[{"urdf": one_link_robot("link", '<mesh filename="empty.stl"/>')}]))
    time.sleep(0.5)
    assert "is not drawn" not in caplog.text
    open_page(viewer.url).until(lambda: "is not drawn" in caplog.text)


def test_the_page_follows_spawns_moves_deletes_and_resets(simulate, view, open_page):
    wall = {"name": "wall", "box": [1, 1, 1], "position": [4, 0, 0.5]}
    sim = simulate(terrain={"soil": "dry_sand", "size": [10, 10]}, objects=[wall])
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    page.until(lambda: page.positions.get("/world/objects/0") == [4, 0, 0.5])

    sim.spawn(load_entity(sim.world, text=cart(mass=60.0), name="cart", position=(0, 0)))
    sim.objects["wall"].set_state(position=(4, 2, 0.5))
    sim.step(300)
    viewer.show(sim.frame())
    page.until(lambda: page.widget("Follow robot")["visible"] and len(page.triangles("/world/links/4")))
    page.until(lambda: [4, 2, 0.5] in page.positions.values())
    page.until(lambda: min(page.ground_heights(0.203, 0.301), default=0.0) < -0.005)

    sim.reset(time=False)
    viewer.show(sim.frame())
    page.until(lambda: not len(page.triangles("/world/links")) and not page.widget("Follow robot")["visible"])
    page.until(lambda: page.ground_heights(0.203, 0.301) == pytest.approx([0.0], abs=1e-4))
