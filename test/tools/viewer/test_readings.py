import io
import math
import threading
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from sim_core.realtime import Runner
from sim_core.replay import Journal, Replay
from sim_tools.viewer import Viewer, readings
from sim_tools.viewer.player import Player

SENSORS = [
    {"type": "lidar", "link": "lidar_link", "channels": 8, "vertical_fov_deg": [-30, -10], "samples": 200},
    {
        "type": "camera",
        "name": "eye",
        "link": "lidar_link",
        "outputs": ["depth", "segmentation"],
        "width": 64,
        "height": 48,
    },
]
ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro", "sensors": SENSORS}


def clouds(page):
    return [
        node["points"].reshape(-1, 3) for name, node in page.nodes.items() if "/scans/" in name and "points" in node
    ]


def image(page):
    (content,) = [widget["_data"] for widget in page.widgets.values() if "_data" in widget] or [None]
    return np.asarray(Image.open(io.BytesIO(content))) if content else np.zeros((1, 1, 3))


def test_clouds_are_thinned_and_an_image_is_shown_but_no_ray_is_cast_before_a_browser_opens(
    simulate, view, open_page, monkeypatch
):
    monkeypatch.setattr(readings, "MOST_POINTS", 500)
    sim = simulate(terrain={}, robots=[ROVER])
    viewer, _ = view(sim)
    assert not sim.frame()._readings

    page = open_page(viewer.url)
    page.until(lambda: clouds(page) and image(page).shape == (48, 64, 3))
    assert [len(cloud) for cloud in clouds(page)] == [500]
    assert image(page)[:15].max() < 30 < image(page)[-10:].max(axis=2).min()  # the sky has no depth
    page.set("Depth points", True)
    page.until(lambda: len(clouds(page)) == 2)
    assert np.median(np.abs(clouds(page)[1][:, 2])) < 1e-3


def test_the_arrows_of_the_contact_forces_add_up_to_the_weight(simulate, view, open_page):
    sim = simulate(terrain={}, robots=[ROVER | {"sensors": []}])
    sim.step(500)
    viewer, _ = view(sim)
    viewer.show(sim.present(contacts=True))
    page = open_page(viewer.url)
    page.set("Contact forces", True)
    page.until(lambda: "/world/forces" in page.nodes and page.widget("Contact forces")["hint"])

    arrows, scale = page.nodes["/world/forces"]["points"].reshape(-1, 2, 3), page.widget("Contact forces")["hint"]
    lift = (arrows[:, 1, 2] - arrows[:, 0, 2]).sum() * float(scale.split()[-2])
    assert lift == pytest.approx(9.81 * sim.robots["rover"].mass, rel=0.02)
    page.set("Contact forces", False)
    page.until(lambda: "/world/forces" not in page.nodes)


def test_a_replay_plays_to_its_end_and_the_slider_takes_ruts_and_clouds_back(simulate, open_page, tmp_path):
    sim, journal = simulate(terrain={"model": "bekker", "size": [8, 8]}, robots=[ROVER]), Journal(tmp_path)
    sim.robots["rover"].command_twist(1.5, 0.0)
    with Runner(sim, speed=math.inf, duration=1.0, rates=[50.0], journal=journal) as runner:
        while not runner.finished:
            runner.take(0.01)
    journal.close()
    x, y, _ = sim.robots["rover"].link_pose("rear_left_wheel_link").position
    rut = sim.terrain.height(x, y)
    assert rut < -0.003

    player, done = Player(Replay(tmp_path)), threading.Event()

    def play():
        while not done.is_set():
            player.play_on(viewer.show, done.is_set)

    def ground_is(height):
        return page.ground_heights(x, y + 1e-4) == [pytest.approx(height, abs=0.002)]

    with closing(Viewer(player.replay.sim, player, port=0)) as viewer:
        viewer.show(player.replay.frame())
        (thread := threading.Thread(target=play)).start()
        try:
            page = open_page(viewer.url)
            page.set("Speed", "10x")
            page.click("Play")
            page.until(lambda: page.widget("Time, s")["value"] == 1.0 and ground_is(rut))
            page.set("Time, s", 0.155)
            page.until(lambda: player.seconds == 0.155 and ground_is(0.0))
            page.until(lambda: clouds(page) and abs(clouds(page)[0][:, 0].mean()) < 0.3)
            assert page.widget("States")["value"] == "as recorded"
            assert page.hotkeys() & set("IJKLX") == set()
        finally:
            done.set()
            thread.join()
