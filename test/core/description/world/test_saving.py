import numpy as np
import pytest
from same_scenes import assert_same_scene, described

from sim_core import Simulation
from sim_core.description import DescriptionError, build_entity, load_entity, load_world
from sim_core.description.data import Object
from sim_core.description.geometry.transforms import starting_positions
from sim_core.description.world.edits import rock_numbers
from sim_core.description.world.loading import shipped_worlds
from sim_core.description.world.saving import Placing, world_text

ROVER = "package://grouser/urdf/skid_rover.urdf.xacro"
CUBE = "v -.1 -.1 -.1\nv .1 -.1 -.1\nv 0 .1 -.1\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"
MASS = '<inertial><mass value="1"/><inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>'
FLAP = f"""<robot name="flap">
  <link name="base">{MASS}<collision><geometry><mesh filename="stone.obj"/></geometry></collision></link>
  <link name="lid">{MASS}</link>
  <joint name="hinge" type="revolute"><parent link="base"/><child link="lid"/><axis xyz="0 1 0"/>
    <limit lower="-0.3" upper="0.3" effort="1" velocity="5"/></joint>
</robot>"""
DOOR = """<model name="door"><pose>-2 1 0.5 0 0 0.4</pose>
  <link name="post"><pose>0.1 0 0 0 0.2 0</pose></link>
  <link name="leaf"><collision name="c"><geometry><box><size>.4 .1 .4</size></box></geometry></collision></link>
  <joint name="fix" type="fixed"><parent>world</parent><child>post</child></joint>
  <joint name="hinge" type="revolute"><parent>post</parent><child>leaf</child><axis><xyz>0 0 1</xyz></axis></joint>
</model>"""
WORLD = """
sdf: base.sdf
gravity: mars
terrain: {size: [10, 10], dunes: {height: 0.2}, rocks: {abundance: 0.04, diameter: [0.3, 0.6], loose: 0.32}}
robots:
  - name: rover
    description: package://grouser/urdf/rocker_bogie.urdf.xacro
    xacro_args: {mast: 0.3}
    frame_prefix: ""
    sensors: [{type: imu, name: imu, link: imu_link}]
objects:
  - {mesh: {file: stone.obj, convex: true}, mass: 1, position: [2, 2]}
  - {name: "null", box: [0.3, 0.3, 0.3], position: [2, -2]}
rfid_tags: [{id: tag, object: mesh_0}]
faults: [{type: packet_loss, robot: rover}]
"""


def reloaded(sim, folder):
    folder.mkdir()
    sim.save_world(folder / "saved.yaml")
    return Simulation.from_file(folder / "saved.yaml")


def edit_at_random(sim, random, tag):
    name, place = f"new_{tag}", random.uniform(-4, 4, 2).tolist()
    handles = sim.robots | sim.objects
    chosen = handles[random.choice(list(sim.robots if random.random() < 0.5 and sim.robots else handles))]
    kinds = [
        {"object": {"cylinder": [0.1, 0.3], "mass": 2}},
        {"rock": {"diameter": 0.3, "seed": int(random.integers(99))}},
        {"robot": {"description": ROVER, "drive": {"separation_multiplier": 1.5}}},
        {"rock": {}} if chosen.name == "rocks_1" else {"copy_of": chosen.name},
    ]
    spawns = [{"uri": ROVER}, {"text": FLAP}, {"text": f'<sdf version="1.9">{DOOR}</sdf>'}]
    action = random.integers(13)
    if action < 4:
        sim.spawn(build_entity(sim.world, name=name, position=place, **kinds[action]))
    elif action < 7:
        sim.spawn(load_entity(sim.world, name=name, position=place, rpy=(0, 0, 1), **spawns[action - 4]))
    elif action == 7:
        sim.delete(chosen.name)
    elif action == 8:
        sim.set_down(chosen.name)
    elif action < 11 and "rocks_1" in handles and len(numbers := rock_numbers(handles["rocks_1"].description)) > 1:
        rock = sim.single_out("rocks_1", int(random.choice(numbers)))
        if action == 9:
            sim.delete(rock.name)
    else:
        chosen.set_state([*place, random.uniform(1, 2)], random.normal(size=4))
    sim.step(5)


@pytest.mark.parametrize("seed", [0])
def test_a_randomly_edited_scene_loads_from_another_folder_as_it_was_saved(seed, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    (home / "stone.obj").write_text(CUBE)
    (home / "base.sdf").write_text(f'<sdf version="1.9"><world name="w">{DOOR}</world></sdf>')
    (home / "world.yaml").write_text(WORLD)
    monkeypatch.chdir(home)
    sim, random = Simulation.from_file("world.yaml"), np.random.default_rng(seed)
    for generation in range(2):  # a saved scene is edited and saved in its turn
        monkeypatch.chdir(home)
        for number in range(6):
            edit_at_random(sim, random, f"{generation}_{number}")
        monkeypatch.chdir(tmp_path)
        assert_same_scene(sim, sim := reloaded(sim, tmp_path / str(generation)))


@pytest.mark.parametrize("name", shipped_worlds())
def test_each_shipped_world_is_saved_with_all_its_keys(name, tmp_path):
    """With no simulation, which would pour beds and compile plug-ins."""
    world, pose = load_world(name), np.eye(4)
    pose[:3, 3] = 0.1, 0.2, 3.0
    world = world.holding(each for each in world.entities if each not in world.objects[1:] or each.lines_pit)
    placings = {each.name: Placing(pose, {}) for each in world.objects}
    placings |= {each.name: Placing(pose, starting_positions(each)) for each in world.robots}
    (tmp_path / "saved.yaml").write_text(world_text(world, placings, np.array(world.wind)))
    again = load_world(tmp_path / "saved.yaml")
    assert described(again) == described(world)
    assert all(each.position == (0.1, 0.2, 3.0) for each in again.robots if not each.fixed_base)


def test_an_sdf_world_is_saved_with_its_edits(shared_worlds, tmp_path):
    sim = Simulation.from_file(shared_worlds / "gz-sim" / "shapes.sdf")
    sim.delete("sphere")
    sim.objects["box"].set_state([1, 2, 3])
    sim.spawn(build_entity(sim.world, name="twin", copy_of="cylinder", position=[4, 4]))
    sim.step(20)
    assert_same_scene(sim, reloaded(sim, tmp_path / "elsewhere"))


def test_a_scene_that_has_not_changed_keeps_its_starting_velocities(simulate, tmp_path):
    sim = simulate(objects=[{"name": "ball", "sphere": 0.1, "mass": 1, "linear_velocity": [1, 0, 0]}], terrain={})
    assert reloaded(sim, tmp_path / "before").objects["ball"].linear_velocity.tolist() == [1, 0, 0]
    sim.step(10)
    assert not reloaded(sim, tmp_path / "after").objects["ball"].linear_velocity.any()
    with pytest.raises(OSError, match="overwrite=True"):
        sim.save_world(tmp_path / "after" / "saved.yaml")
    sim.spawn(Object("handmade", sim.objects["ball"].description.collisions, None, (3, 3, 3)))
    with pytest.raises(DescriptionError, match="'handmade' was not read from a file"):
        sim.world_text()


def test_what_has_fallen_off_the_edge_is_set_down_upright_with_its_heading(simulate):
    sim = simulate(objects=[{"name": "box", "box": [0.4, 0.4, 0.2], "mass": 1}], terrain={"size": [10, 10]})
    box, yaw = sim.objects["box"], 0.6
    box.set_state([7, 1, -50], [np.cos(yaw / 2), np.sin(yaw / 2), 0, 0], [0, 0, -30])  # on its back
    sim.set_down("box")
    assert box.position == pytest.approx([4.5, 1, 0.1])
    assert box.quaternion == pytest.approx([0, 0, np.sin(yaw / 2), np.cos(yaw / 2)])
    assert not box.linear_velocity.any()


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"deleted": ["bal"]}, r"edits.deleted\[0\].*no robot or object 'bal'"),
        ({"moved": [{"name": "ball", "joints": {"elbow": 1}}]}, "elbow: is not a moving joint of 'ball'"),
        ({"added": [{"name": "ball", "rock": {}}]}, "another robot or object"),
        ({"added": [{"name": "thing"}]}, "needs exactly one of object, rock"),
    ],
)
def test_a_wrong_edit_is_named(world_file, edits, message):
    with pytest.raises(DescriptionError, match=message):
        load_world(world_file(objects=[{"name": "ball", "sphere": 0.1}], edits=edits))
