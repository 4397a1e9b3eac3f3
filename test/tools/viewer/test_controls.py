import math
import time
from importlib.resources import files

import pytest
from builders import cart

from sim_core.realtime import Runner
from sim_tools.viewer import Viewer

ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}
WHEEL_RADIUS, TRACK = 0.11, 0.44


@pytest.fixture
def sim(simulate):
    """Two weightless rovers, whose wheels turn exactly as they are told."""
    rover = ROVER | {"drive": {"separation_multiplier": 1}}
    rovers = [rover | {"position": [0, 0, 1]}, rover | {"name": "other", "position": [0, 2, 1]}]
    return simulate(gravity=[0, 0, 0], robots=rovers)


def twist(sim, name="rover"):
    sim.step(300)
    left, right = sim.robots[name].joint_velocities[:2] * WHEEL_RADIUS
    return (left + right) / 2, (right - left) / TRACK


def moves_at(sim, speed, turn, name="rover"):
    return twist(sim, name) == pytest.approx((speed, turn), abs=0.02)


def leave(page):
    """The server's reaction to a browser that leaves has no sign when it is right to do nothing."""
    page.socket.close()
    time.sleep(0.3)


def test_buttons_keys_and_sliders_drive_the_robot(sim, view, open_page):
    page = open_page(view(sim)[0].url)
    page.click("Forward (I)")
    page.press("I")
    page.press("L")
    page.until(lambda: moves_at(sim, 0.4, -0.2) and page.widget("Speed, m/s")["value"] == 0.4)
    page.set("Turn left, rad/s", 1.0)
    page.until(lambda: moves_at(sim, 0.4, 1.0))
    page.click("Stop (X)")
    page.until(lambda: moves_at(sim, 0.0, 0.0))
    assert moves_at(sim, 0.0, 0.0, "other")


def test_the_speed_goes_no_higher_than_the_wheels_allow(sim, view, open_page):
    page = open_page(view(sim)[0].url)
    for _ in range(20):
        page.press("I")
    page.press("J")
    page.until(lambda: page.widget("Turn left, rad/s")["value"] == 0.2)
    assert page.widget("Speed, m/s")["value"] == pytest.approx(18 * WHEEL_RADIUS)


def test_a_page_that_is_only_watched_leaves_other_commands_alone(sim, view, open_page):
    sim.robots["rover"].command_twist(0.5, 0.3)
    page = open_page(view(sim)[0].url)
    page.until(lambda: page.widget("Simulated time")["value"])
    leave(page)
    assert moves_at(sim, 0.5, 0.3)


def test_a_later_command_from_elsewhere_takes_over(sim, view, open_page):
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    page.press("I")
    page.until(lambda: moves_at(sim, 0.2, 0.0))
    sim.robots["rover"].command_twist(-0.5, 0.0)
    viewer.show(sim.frame())
    page.until(lambda: page.widget("Simulated time")["value"] == f"{sim.time:.2f} s")
    assert moves_at(sim, -0.5, 0.0)


def test_the_robot_stops_when_the_last_browser_that_drove_it_leaves(sim, view, open_page):
    first, second, watcher = (open_page(url) for url in [view(sim)[0].url] * 3)
    first.press("I")
    second.press("I")
    watcher.until(lambda: moves_at(sim, 0.4, 0.0))
    leave(first)
    assert moves_at(sim, 0.4, 0.0)
    leave(second)
    watcher.until(lambda: moves_at(sim, 0.0, 0.0) and watcher.widget("Speed, m/s")["value"] == 0.0)


def test_closing_the_viewer_stops_a_robot_that_it_was_driving(sim, view, open_page, recwarn):
    viewer, _ = view(sim)
    page = open_page(viewer.url)
    page.press("I")
    page.until(lambda: moves_at(sim, 0.2, 0.0))
    viewer.close()
    assert moves_at(sim, 0.0, 0.0)
    assert not [warning for warning in recwarn if "closed connection" in str(warning.message)]


def test_choosing_another_robot_stops_the_first_and_drives_the_second(sim, view, open_page):
    page = open_page(view(sim)[0].url)
    page.press("I")
    page.until(lambda: moves_at(sim, 0.2, 0.0))
    page.set("Robot", "other")
    page.press("K")
    page.until(lambda: moves_at(sim, -0.2, 0.0, "other"))
    assert moves_at(sim, 0.0, 0.0)


def test_a_robot_with_no_drive_has_no_driving_controls(simulate, view, open_page):
    page = open_page(view(simulate(robots=[ROVER | {"drive": "none"}]))[0].url)
    page.until(lambda: page.widget("Simulated time")["value"])
    assert not page.widget("Speed, m/s")["visible"] and not page.widget("Stop (X)")["visible"]
    assert page.hotkeys() & set("IJKLX") == set()


def test_pause_holds_the_clock_and_resume_frees_it(sim, open_page):
    with Runner(sim, speed=math.inf, rates=[30.0]) as runner:
        viewer = Viewer(sim, runner, port=0)
        page = open_page(viewer.url)

        def shown():
            frames = runner.take(0.05)
            for frame in frames:
                viewer.show(frame)
            return frames

        page.until(shown)
        page.click("Pause")
        page.until(lambda: not shown() and page.widget("Real-time factor")["value"] == "paused")
        steps = runner.statistics.steps
        page.click("Resume")
        page.until(lambda: shown() and page.widget("Real-time factor")["value"] != "paused")
        viewer.close()
    assert runner.statistics.steps > steps
    assert float(page.widget("Real-time factor")["value"]) > 0


def test_names_reach_the_page_only_as_text(simulate, view, open_page):
    urdf = cart().replace('name="fl"', 'name="&lt;img src=x&gt;"')
    sim = simulate(terrain={}, robots=[{"urdf": urdf}], objects=[{"name": "<img src=x> **b**", "sphere": 1}])
    page = open_page(view(sim)[0].url)
    page.until(lambda: "&lt;img src=x&gt;" in page.text())
    assert "<img" not in page.text()
    assert "GuiMarkdownMessage" not in page.kinds
    assert page.scripts == [files("sim_tools.viewer").joinpath("page.js").read_text()]
