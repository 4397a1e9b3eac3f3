"""The services, against a real rclpy node with the real simulation_interfaces, of whichever version is sourced."""

import signal
import sys
from contextlib import closing
from importlib.util import find_spec

import pytest

from sim_ros.buses import BusKind, open_bus
from sim_ros.testing import Client, SimulatorError

ROVER = "package://grouser/urdf/skid_rover.urdf.xacro"

pytestmark = pytest.mark.skipif(not find_spec("rclpy"), reason="no rclpy")
needs_interfaces = pytest.mark.skipif(not find_spec("simulation_interfaces"), reason="no simulation_interfaces")


@pytest.fixture
def client():
    with Client(timeout=200) as client:
        yield client


def code_of(request, *arguments, **fields):
    with pytest.raises(SimulatorError) as raised:
        request(*arguments, **fields)
    return raised.value.code


def milliseconds(state):
    return 1000 * state.header.stamp.sec + state.header.stamp.nanosec // 1_000_000


@needs_interfaces
def test_the_clock_is_stepped_played_stopped_saved_and_quit(grouser, client, tmp_path):
    from rclpy.action import ActionClient
    from simulation_interfaces.action import SimulateSteps
    from std_srvs.srv import Trigger

    parameters = ["-p", "paused:=true", "-p", f"save_snapshot:={tmp_path}/room.snapshot"]
    run = grouser("room", "--bus", "rclpy", "--no-viewer", "--ros-args", *parameters).wait_for("ready")
    assert client.diagnostics()["clock"]["state"] == "paused"
    features = client.control("get_simulator_features").features
    assert {0, 1, 9, 10, 11, 20, 21, 22, 23, 24, 25, 26, 31, 32, 33} <= set(features.features)
    client.step(25)
    assert milliseconds(client.ground_truth("rover")) == 25
    assert client.call(Trigger, "save_snapshot").message == f"{tmp_path}/room_1.snapshot"

    action, progress = ActionClient(client.node, SimulateSteps, "simulate_steps"), []
    client.spin_until(action.server_is_ready)
    for steps, outcome in ((5, 1), (10**9, 4)):
        sent = action.send_goal_async(SimulateSteps.Goal(steps=steps), progress.append)
        client.spin_until(sent.done)
        ended = sent.result().get_result_async()
        if outcome != 1:
            assert milliseconds(client.ground_truth("rover")) >= 30
            client.spin_until(lambda: progress and progress[-1].feedback.remaining_steps > 5)
            sent.result().cancel_goal_async()
        client.spin_until(ended.done)
        assert ended.result().result.result.result == outcome
    action.destroy()
    assert client.call(Trigger, "restore_snapshot").success
    assert milliseconds(client.ground_truth("rover")) == 25

    client.play()
    assert code_of(client.control, "step_simulation") == 4
    assert code_of(client.control, "set_simulation_state", state={"state": 1}) == 101
    assert code_of(client.control, "set_simulation_state", state={"state": 77}) == 103
    assert code_of(client.control, "reset_simulation", scope=16) == 0
    client.control("set_simulation_state", state={"state": 0})
    assert client.control("get_simulation_state").state.state == 0
    assert milliseconds(client.ground_truth("rover")) == 0
    client.control("set_simulation_state", state={"state": 3})
    assert run.finish(60) == 0
    assert (tmp_path / "room.snapshot").exists()


@needs_interfaces
def test_a_rover_is_spawned_driven_moved_and_deleted(grouser, client):
    from geometry_msgs.msg import Twist
    from nav_msgs.msg import Odometry
    from simulation_interfaces.srv import SetEntityState

    run = grouser("room", "--bus", "rclpy", "--no-viewer").wait_for("ready")
    client.spawn("second", ROVER, (0.0, 1.2, float("nan")))
    truths, forward = client.listen(Odometry, "second/ground_truth"), Twist()
    forward.linear.x = 0.5
    client.publish_until("second/cmd_vel", forward, lambda: truths and truths[-1].pose.pose.position.x > 0.1)
    assert code_of(client.spawn, "second", ROVER, (0.0, 0.0, 1.0)) == 101
    assert code_of(client.spawn, "third", "", (0.0, 0.0, 1.0)) == 104
    assert code_of(client.spawn, "third", ROVER, (1e9, 0.0, 1.0)) == 109

    client.pause()
    flags = {"set_pose": True, "set_twist": True} if hasattr(SetEntityState.Request, "set_pose") else {}
    state = {"pose": {"position": {"x": -1.0, "y": -2.0, "z": 1.0}}, "twist": {"linear": {"y": 0.5}}}
    client.control("set_entity_state", entity="second", state=state, **flags)
    truth = client.ground_truth("second")
    assert (truth.header.frame_id, truth.pose.position.y, truth.twist.linear.y) == ("world", -2.0, 0.5)
    assert code_of(client.control, "set_entity_state", entity="north_wall", state=state, **flags) == 4
    state["pose"]["orientation"] = {"w": 0.0}
    invalid_pose = 101 if hasattr(SetEntityState.Response, "INVALID_POSE") else 4
    assert code_of(client.control, "set_entity_state", entity="second", state=state, **flags) == invalid_pose

    assert client.control("get_entity_info", entity="second").info.category.category == 1
    near = {"type": 3, "points": [{"x": -1.0, "y": -2.0, "z": 1.0}, {"x": 0.1}]}
    found = client.control("get_entities_states", filters={"bounds": near, "categories": [{"category": 1}]})
    assert (found.entities, found.states[0].pose) == (["second"], truth.pose)
    assert code_of(client.control, "get_entities", filters={"bounds": {"type": 1}}) == 0

    client.delete("second")
    assert client.control("get_entities", filters={"filter": "rover|second"}).entities == ["rover"]
    assert code_of(client.delete, "second") == code_of(client.ground_truth, "second") == 2
    client.spin_until(lambda: not client.node.count_publishers("/second/ground_truth"))
    client.control("step_simulation", steps=10)
    run.signal_group(signal.SIGINT)
    assert run.finish(60) == 0


@needs_interfaces
def test_a_service_that_raises_answers_with_the_error_and_takes_the_next_request(client):
    from simulation_interfaces.srv import DeleteEntity
    from std_srvs.srv import Trigger

    with closing(open_bus(BusKind.RCLPY)) as bus:
        for name, kind in ("delete_entity", DeleteEntity), ("trigger", Trigger):
            bus.services.serve(name, kind, lambda request, response: 1 / 0)
        bus.start()
        for _ in range(2):
            assert code_of(client.delete, "rover") == 4
            answer = client.call(Trigger, "trigger")
            assert not answer.success and "ZeroDivisionError" in answer.message


def test_without_simulation_interfaces_the_rest_runs_and_says_so_once(start, client):
    hidden = "import sys; sys.modules['simulation_interfaces'] = None; from sim_tools.__main__ import main; main()"
    run = start(sys.executable, "-c", hidden, "run", "room", "--bus", "rclpy", "--no-viewer").wait_for("ready")
    assert client.diagnostics()["clock"]["state"] == "playing"
    assert run.output.count("has no simulation_interfaces") == 1
