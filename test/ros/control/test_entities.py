import math
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from builders import arm, cart, collision, link, robot

from sim_core.sensors.frame import Pose
from sim_ros.control import patterns
from sim_ros.control.clock import Refusal
from sim_ros.control.entities import Entities, pose_of, search
from sim_ros.testing import wait_until

OBJECTS = [
    {"name": "crate", "box": [1, 1, 1], "mass": 5, "position": [3, 0, 0.5], "rpy": [0, 0, math.pi / 2]},
    {"name": "wall_1", "box": [0.2, 10, 1], "position": [-4, 0, 0.5]},
]
YARD = {
    "terrain": {"soil": "dry_sand", "size": [20, 20]},
    "robots": [{"name": "cart", "urdf": cart()}],
    "objects": OBJECTS,
}


def at(x=0.0, y=0.0, z=0.0, quaternion=(0, 0, 0, 1), velocity=(0, 0, 0)):
    return Pose(*(np.array(values, float) for values in ((x, y, z), quaternion, velocity, (0, 0, 0))))


@pytest.fixture
def yard(running):
    run = running(YARD, speed=1.0, paused=True)
    run.entities = Entities(run.clock)
    yield run
    run.entities.close()


def test_a_spawned_robot_has_its_topics_until_it_is_deleted_or_reset_away(yard):
    def topics(name):
        return {topic for topic in [*yard.wire.topics, *yard.wire.receivers] if topic.startswith(f"{name}/")}

    before = yard.wire.topics.keys() | yard.wire.receivers.keys()
    assert yard.entities.spawn(at(0, 3, math.nan), text=cart()) == "test"
    assert yard.entities.spawn(at(2, 0, 1), text=cart(), allow_renaming=True, reference="crate") == "test_1"
    assert pose_of(yard.clock.frame, "test").position == pytest.approx([0, 3, 0.15], abs=0.02)
    assert pose_of(yard.clock.frame, "test_1").position == pytest.approx([3, 2, 1.5])
    wait_until(lambda: {"test_1/cmd_vel", "test_1/odom", "test_1/terrain/deformation"} <= topics("test_1"))
    yard.clock.step(20)
    assert yard.wire.stamps("test/joint_states")[-1] == 20

    yard.entities.delete("test")
    wait_until(lambda: not topics("test"))
    yard.entities.delete("cart")
    wait_until(lambda: "terrain/deformation" not in yard.wire.topics)
    yard.clock.reset(4)
    wait_until(lambda: yard.wire.topics.keys() | yard.wire.receivers.keys() == before)


def test_what_is_ignored_in_a_spawned_description_is_logged_once(yard, caplog):
    own = '<gazebo><plugin name="winch" filename="libwinch.so"/></gazebo></robot>'
    yard.entities.spawn(at(y=3), text=cart().replace("</robot>", own), name="second")
    assert len([line for line in caplog.messages if line.startswith("second: ignored") and "winch" in line]) == 1


def test_a_failed_spawn_gives_its_code_and_leaves_the_world_as_it_was(yard, tmp_path):
    meshy = robot(link("a", 1.0, extra=collision(f'mesh filename="{tmp_path}/absent.stl"')))
    cases = [
        ("NO_RESOURCE", {}),
        ("RESULT_NOT_FOUND", {"uri": str(tmp_path / "absent.urdf")}),
        ("UNSUPPORTED_FORMAT", {"text": "<mujoco/>"}),
        ("RESOURCE_PARSE_ERROR", {"text": "<robot"}),
        ("MISSING_ASSETS", {"text": meshy}),
        ("NAME_NOT_UNIQUE", {"text": arm(), "name": "crate"}),
        ("NAME_INVALID", {"text": arm(), "name": "my arm"}),
        ("NAMESPACE_INVALID", {"text": arm(), "namespace": "2nd"}),
        ("NAMESPACE_INVALID", {"text": arm(), "namespace": "/"}),  # the cart has it
        ("INVALID_POSE", {"text": arm(), "pose": at(quaternion=(0, 0, 0, 0))}),
        ("INVALID_POSE", {"text": arm(), "pose": at(math.nan)}),
        ("INVALID_POSE", {"text": arm(), "reference": "moon"}),
    ]
    world = yard.sim.world
    for code, request in cases:
        with pytest.raises(Refusal) as raised:
            yard.entities.spawn(**{"pose": at(), **request})
        assert raised.value.code == code, str(raised.value)
    assert yard.sim.world is world


def test_robots_that_are_spawned_with_no_position_stand_apart(yard):
    names = [yard.entities.spawn(at(*3 * [math.nan]), text=cart(), allow_renaming=True) for _ in range(2)]
    first, second = (pose_of(yard.clock.frame, name).position for name in names)
    assert math.dist(first[:2], second[:2]) > 0.9 and (first[2], second[2]) == pytest.approx((0.15, 0.15), abs=0.02)


def test_the_topics_go_on_while_a_description_is_read_and_a_reader_that_dies_is_replaced(yard):
    yard.entities.spawn(at(0, 5, 1), text=arm(), name="first")
    reader = yard.entities._reader._process
    reader.send_signal(signal.SIGSTOP)
    yard.clock.paused = False
    with ThreadPoolExecutor() as threads:
        spawning = threads.submit(yard.entities.spawn, at(0, 7, 1), text=arm())
        try:
            count = len(yard.wire.sent["odom"])
            wait_until(lambda: len(yard.wire.sent["odom"]) > count + 10, timeout=100)
        finally:
            reader.kill()
    assert "ended" in str(spawning.exception())
    assert yard.entities.spawn(at(0, 7, 1), text=arm()) == "test"


def test_entities_are_found_by_name_category_and_nearness(yard):
    frame = yard.clock.frame
    assert search(frame) == ["cart", "crate", "wall_1"]
    assert search(frame, "_[[:digit:]]+$") == ["wall_1"]
    assert search(frame, "^c", ["CATEGORY_DYNAMIC_OBJECT", "CATEGORY_STATIC_OBJECT"]) == ["crate"]
    beside_the_walls_end = np.array([-3.0, 4.5, 0.5])
    assert [search(frame, near=(beside_the_walls_end, radius)) for radius in (0.89, 0.91)] == [[], ["wall_1"]]
    with pytest.raises(Refusal, match="regular expression"):
        search(frame, "(")


def test_a_filter_that_would_backtrack_for_ever_is_refused(monkeypatch):
    assert patterns.matching("^(ca|wa)+.*[t1]$", ["cart", "crate", "wall_1"]) == {"cart", "wall_1"}
    monkeypatch.setattr(patterns, "PATIENCE", 0.2)
    with pytest.raises(Refusal, match="simpler"):
        patterns.matching("(.*)*!", ["a" * 60])


def test_a_state_is_set_whole_or_in_part_and_in_another_entitys_frame(yard):
    set_state = yard.entities.set_state
    set_state("cart", at(2, 0, 1, velocity=(1, 0, 0)), "crate")
    set_state("cart", at(quaternion=(0, 0, 0, 0), velocity=(0, 0, 3)), set_pose=False)
    pose = pose_of(yard.clock.frame, "cart")
    assert [*pose.position, *pose.linear_velocity] == pytest.approx([3, 2, 1.5, 0, 0, 3])
    assert pose.quaternion == pytest.approx([0, 0, 0.5**0.5, 0.5**0.5])
    set_state("crate", at(0, 0, 2), "base_link")
    assert pose_of(yard.clock.frame, "crate").linear_velocity == pytest.approx([0, 0, 3])
    set_state("wall_1", at(-6, 0, 0.5))
    assert pose_of(yard.clock.frame, "wall_1").position[0] == -6
    for code, name in (("RESULT_OPERATION_FAILED", "wall_1"), ("RESULT_NOT_FOUND", "wall_2")):
        with pytest.raises(Refusal) as raised:
            set_state(name, at(velocity=(1, 0, 0)))
        assert raised.value.code == code
