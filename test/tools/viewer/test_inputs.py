"""The buttons, switches and sliders of a robot's plug-ins."""

import numpy as np
import pytest

from sim_core import Simulation
from sim_core.replay import Journal, Replay

GATE = """<sdf version="1.9"><world name="w"><model name="gate"><link name="leaf"/>
  <joint name="hinge" type="revolute"><parent>world</parent><child>leaf</child>
    <axis><xyz>0 0 1</xyz><limit><lower>-1</lower><upper>2</upper></limit></axis></joint>
  <plugin filename="gz-sim-joint-position-controller-system" name="gz::sim::systems::JointPositionController">
    <joint_name>hinge</joint_name><topic>swing</topic><p_gain>400</p_gain><d_gain>40</d_gain></plugin>
</model></world></sdf>"""


def test_an_input_of_gazebo_s_gets_a_control(tmp_path, play, open_page):
    (tmp_path / "w.sdf").write_text(GATE)
    sim = Simulation.from_file(tmp_path / "w.sdf")
    gate, page = sim.robots["gate"], open_page(play(sim)[0].url)
    page.set("swing, rad", 0.7)
    page.until(lambda: gate.joint_positions[0] == pytest.approx(0.7, abs=0.02))
    gate.send("swing", -0.3)
    page.until(lambda: page.widget("swing, rad")["value"] == -0.3)


def test_a_switch_a_slider_and_a_button_in_the_browser(simulate, play, browse):
    fly = {"controller": "package://grouser/examples/plugins/fly.py", "posts": ["a", "b"]}
    crank = {"controller": "package://grouser/examples/plugins/crank.py", "crank": "front_left_rotor_joint"}
    rotors = [f"{end}_{side}_rotor_joint" for end in ("front", "rear") for side in ("left", "right")]
    drone = {"name": "drone", "description": "package://grouser/urdf/quadrotor.urdf.xacro", "position": [0, 0, 1]}
    sim = simulate(robots=[drone], plugins=[fly | {"rotors": rotors}, crank])
    viewer, clock = play(sim, paused=True)
    browser, robot = browse(viewer.url), sim.robots["drone"]
    browser.click("Fly: take off")
    browser.field("Crank: turn").click()
    browser.field("Crank: speed, rad/s").fill("-7")
    browser.until(lambda: robot.sent("crank/speed") == {"data": -7.0})
    clock.step(200)
    browser.until(lambda: robot.joint_velocities[0] == pytest.approx(-7, abs=0.01))
    assert np.abs(robot.joint_velocities[1:]).max() > 1.0


def test_presses_and_a_joint_that_is_taken_back_replay_bit_for_bit(tmp_path, play, open_page):
    sim = Simulation.from_file("arm")
    viewer, clock = play(sim, journal=(journal := Journal(tmp_path / "run")))
    page, arm = open_page(viewer.url), sim.robots["arm"]
    page.click("Move can")
    page.until(lambda: arm.joint_positions[0] > 0.2)
    arm.command_position({"waist_joint": 0.0})
    page.until(lambda: abs(arm.joint_positions[0]) < 0.01)
    clock._runner.stop()
    journal.close()
    replay = Replay(tmp_path / "run")
    replay.seek(replay.length)
    assert replay.difference is None
