"""The page in Chromium, judged by what happens in the simulation."""

import logging
import threading
from contextlib import closing

import pytest

from sim_core.realtime import Runner
from sim_core.replay import Journal, Replay
from sim_tools.viewer import Viewer
from sim_tools.viewer.player import Player

BASE = {"name": "base", "description": "package://grouser/urdf/mecanum_base.urdf.xacro", "drive": "mecanum"}
IS_IN_VIEW = """element => {
    const {x, y} = element.getBoundingClientRect();
    return element.contains(document.elementFromPoint(x + 9, y + 9));
}"""
PAD = "window.pads = []; navigator.getGamepads = () => window.pads;"


def test_keys_buttons_and_a_gamepad_work_the_run_at_every_size(simulate, play, browse):
    sim = simulate(terrain={"size": [40, 40]}, robots=[BASE, BASE | {"name": "b", "position": [0, 9]}])
    viewer, clock = play(sim)
    logging.getLogger("grouser").warning("Mind the <i>gap</i>")
    browser = browse(viewer.url, script=PAD)
    page = browser.page

    def velocity():
        return clock.frame.entity(sim.world.robots[0]).linear_velocity[:2]

    def moves_at(ahead, left):
        browser.until(lambda: velocity() == pytest.approx((ahead, left), abs=0.03))

    def push(*axes):
        page.evaluate("axes => { window.pads = [{index: 0, connected: true, mapping: 'standard', axes}] }", axes)

    browser.until(lambda: "Mind the <i>gap</i>" in browser.text() and page.title() == f"Grouser: {sim.world.name}")
    browser.click("Slide left (U)")
    moves_at(0.0, 0.2)
    browser.click("View")
    browser.field("Contact forces").click()
    page.keyboard.press("x")
    moves_at(0.0, 0.0)
    page.keyboard.press("i")
    moves_at(0.2, 0.0)
    browser.field("Robot").click()
    page.keyboard.press("x")
    moves_at(0.0, 0.0)
    assert browser.field("Robot").input_value() == "base"

    push(0, 0, 0, 0)
    page.wait_for_timeout(250)
    push(0, -0.32, 0, 0)  # a fifth of the travel beyond the dead zone
    browser.until(lambda: velocity()[0] > 0.1)
    page.evaluate("window.pads = []")
    moves_at(0.0, 0.0)

    browser.click("Robot")
    for width, height in ((1366, 657), (390, 844)):
        page.set_viewport_size({"width": width, "height": height})
        browser.row("Speed, m/s").scroll_into_view_if_needed()
        page.locator("table").first.evaluate("table => table.scrollIntoView()")
        stop, scene = browser.button("Stop (X)"), page.locator("canvas").first
        browser.until(lambda: scene.bounding_box()["height"] < 844 and scene.bounding_box()["width"] < 1366)  # noqa: B023
        assert stop.evaluate(IS_IN_VIEW)
    assert scene.bounding_box()["height"] <= stop.bounding_box()["y"]

    browser.click("Pause")
    browser.until(lambda: clock.paused)
    browser.click("Reset")
    browser.until(lambda: clock.frame.step == 0)
    page.keyboard.press("n")
    browser.until(lambda: clock.frame.step == 1)
    viewer.close("the test is over.")
    browser.until(lambda: "The run has ended: the test is over." in browser.text())
    assert not browser.errors


def test_a_replay_keeps_a_typed_time_and_a_held_thumb_and_its_arrows_leave_the_camera(simulate, browse, tmp_path):
    sim = simulate(timestep=0.01, objects=[{"name": "ball", "sphere": 0.1, "mass": 1}], gravity=[0, 0, 0])
    with closing(Journal(tmp_path)) as journal, Runner(sim, 1e9, 100.0, [10.0], journal=journal) as runner:
        while not runner.finished:
            runner.take(0.01)
    player, done = Player(Replay(tmp_path)), threading.Event()

    def play():
        while not done.is_set():
            player.play_on(viewer.show, done.is_set)

    def stays():
        browser.until(lambda: player.is_held() and not player.is_seeking)
        page.wait_for_timeout(200)
        seconds = player.seconds
        page.wait_for_timeout(300)
        return player.seconds == seconds

    with closing(Viewer(player.replay.sim, player, port=0)) as viewer:
        viewer.show(player.replay.frame())
        (thread := threading.Thread(target=play)).start()
        try:
            page = (browser := browse(viewer.url)).page
            assert browser.field("Length").input_value() == "100.00 s"
            browser.click("Play")
            browser.until(lambda: player.seconds > 0.0)
            browser.field("Time, s").click()
            assert stays()
            page.keyboard.press("Control+a")
            page.keyboard.type("12.5", delay=150)
            browser.until(lambda: player.seconds == 12.5)
            assert browser.field("Time, s").input_value() == "12.5"
            page.keyboard.press("Enter")
            browser.until(lambda: player.seconds > 12.5)

            browser.row("Time, s").locator(".mantine-Slider-track").hover()
            page.mouse.down()
            browser.until(lambda: player.seconds > 45.0)
            assert stays() and player.seconds == pytest.approx(50.0, abs=3.0)
            player.paused, seconds = True, player.seconds
            page.mouse.up()
            browser.until(lambda: float(browser.field("Time, s").input_value()) == pytest.approx(seconds))
            camera = "window.__viserMutable.camera.position.toArray()"
            before = page.evaluate(camera)
            page.keyboard.press("ArrowRight", delay=300)
            browser.until(lambda: player.seconds == pytest.approx(seconds + 0.01))
            assert page.evaluate(camera) == before
        finally:
            done.set()
            thread.join()
