"""The page in Chromium, judged by what happens in the simulation."""

ROVER = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}


def test_a_button_pauses(simulate, play, browse):
    viewer, clock = play(simulate(terrain={}, robots=[ROVER]))
    browser = browse(viewer.url)
    browser.click("View")
    browser.field("Contact forces").click()
    browser.click("Pause")
    browser.until(lambda: clock.paused)
