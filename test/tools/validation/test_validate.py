import json
import math

import numpy as np
import pytest

from benchmarks.platforms import Cart
from sim_core.description import DescriptionError
from sim_tools.validation import Course
from sim_tools.validation.course import load_platform
from sim_tools.validation.overlays import overlay, read_recording

CART = Cart()
TIMES = np.delete(np.arange(0.0, 4.0, 0.02) + 0.004 * np.sin(np.arange(200)), np.s_[120:140])  # uneven, with a gap


def real_dash(speed, slope=0.0):
    """A log's columns for the cart, which stands for a second and then speeds up as fast as friction allows."""
    rate, moving = 9.81 * (CART.friction * math.cos(slope) - math.sin(slope)), np.maximum(TIMES - 1.0, 0.0)
    rising = np.minimum(moving, speed / rate)
    return rate * rising, 0.5 * rate * rising**2 + speed * (moving - rising)


def table(**columns):
    rows = np.column_stack([TIMES, *columns.values()])
    return "\n".join([",".join(["time", *columns]), *(",".join(f"{x:.5f}" for x in row) for row in rows)])


@pytest.fixture(scope="module")
def course():
    return Course.of(CART.world(timestep=0.005))


@pytest.mark.parametrize("kind", ["speed", "distance", "position", "commands"])
def test_a_log_of_the_same_dash_gives_next_to_no_error_however_it_was_measured(course, save, kind):
    speeds, distances = real_dash(1.0, math.radians(10.0))
    columns = {
        "speed": {"speed_mm/s": 1e3 * speeds},
        "distance": {"distance": distances + 7.0},
        "position": {"position_x": 2.0 - 0.6 * distances, "position_y": 0.8 * distances},
        "commands": {"speed": speeds, "command": 1.0 * (TIMES > 0.995)},
    }[kind]
    recording = read_recording(f"dash:10={save('log.csv', table(**columns))}", None, 2.0)
    result = overlay(course, recording, 0.3 if kind == "commands" else 1.0)
    assert abs(result.mean_error) < 0.005
    assert result.speed_error < 0.02


@pytest.mark.parametrize(
    ("argument", "columns", "message"),
    [
        ("{}", {"speed": TIMES}, "write dash:DEGREES=FILE"),
        ("step:5={}", {"speed": TIMES}, "5 is not a rise in metres"),
        ("dash:0={}", {"pace": TIMES}, "Name one with --column: pace"),
        ("dash:0={}", {"speed": -TIMES}, "goes only 0 m forwards"),
        ("dash:0={}", {"speed": 1e3 + TIMES}, "too few. Check its unit"),
    ],
)
def test_a_log_that_cannot_be_used_is_refused_with_the_cause(save, argument, columns, message):
    with pytest.raises(DescriptionError, match=message):
        read_recording(argument.format(save("log.csv", table(**columns))), None, 5.0)


def test_validate_finds_the_slope_dashes_on_shares_of_it_and_shows_a_slower_real_robot(command, world_file, save):
    robot = {"urdf": CART.urdf().replace('"body"', '"&lt;b&gt;"')}
    world = world_file(timestep=0.01, terrain={"soil": "dry_sand"}, robots=[robot])
    log = save("$<i>$.csv", table(speed=real_dash(0.8)[0]))
    options = ["--ground", "rigid", "--friction", 0.6, "--speed", 1, "--distance", 2, "--step-speed", 1, "--rise", 0.2]
    page = log.with_name("page.html")
    status, out, _ = command("validate", world, *options, "--log", f"dash:0={log}", "--report", page, "--json")
    result = json.loads(out)
    assert (status, result["slope_ended_by"]) == (0, "slip")
    assert (steepest := result["steepest_slope_deg"]) == pytest.approx(math.degrees(math.atan(0.6)), abs=0.3)
    assert [each["slope_deg"] for each in result["dashes"]] == pytest.approx(steepest * np.array([0, 0.1, 0.5, 1]))
    assert 0.0 < result["step"]["highest"] <= result["square_step"]["highest"] < 0.2
    assert result["logs"][0]["mean_error"] == pytest.approx(1.0 / 0.8 - 1.0, abs=0.02)
    text = page.read_text(encoding="utf-8")
    assert text.count("data:image/png") == 3
    assert "&lt;b&gt;" in text and "<b>" not in text and "<i>" not in text


def test_a_robot_with_no_drive_gets_its_measures_and_its_report_is_not_overwritten(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, _ = command("validate", "quadruped")
    assert status == 0
    assert "front_left_shin_joint" in out and "it has no drive" in out and "Dash" not in out
    (page := tmp_path / "quadruped_validation.html").write_text("mine")
    status, _, err = command("validate", "quadruped")
    assert (status, page.read_text()) == (1, "mine") and "--overwrite" in err


def test_a_bare_description_is_read_onto_the_ground_that_is_asked_for(save):
    file = save("cart.urdf", CART.urdf())
    assert Course.of(load_platform(file)).ground.soil is None
    assert Course.of(load_platform(file, "dry_sand")).ground.soil.name == "dry_sand"
    with pytest.raises(DescriptionError, match=r"--ground.*dry_sand"):
        load_platform(file, "dry_snad")


def test_a_column_with_no_log_is_refused(command):
    status, _, error = command("validate", "room", "--column", "speed")
    assert status == 2 and "no use without --log" in error
