import math

import numpy as np
import pytest

from sim_core import Simulation
from sim_core.description import load_world

SCAN = """<scan><horizontal><samples>5</samples><min_angle>-0.1</min_angle><max_angle>0.1</max_angle></horizontal>
<vertical><samples>3</samples><min_angle>-0.1</min_angle><max_angle>0.1</max_angle></vertical></scan>
<range><min>0.2</min><max>30</max></range>"""


@pytest.fixture
def lidar(urdf, write, read_world):
    def read(keys):
        write("cart.urdf", urdf.cart())
        return (
            read_world(f"robots: [{{description: cart.urdf, sensors: [{{type: lidar, {keys}}}]}}]").robots[0].sensors[0]
        )

    return read


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("samples: 720", ("scan", 10, 1, 720, None, False)),
        ("channels: 4, vertical_fov_deg: 30", ("points", 10, 4, 720, "velodyne", True)),
        ("channels: 4, vertical_fov_deg: 30, sweep: false", ("points", 10, 4, 720, "velodyne", False)),
        ("layout: ouster", ("points", 10, 1, 720, "ouster", True)),
        ("preset: lms200", ("scan", 75, 1, 181, None, True)),
        ("preset: VLP-16, samples: , rate: 20, name: roof", ("roof", 20, 16, 1800, "velodyne", True)),
        ("preset: vlp16, channels: 1", ("scan", 10, 1, 1800, None, False)),
        ("preset: Ouster OS1-64, samples: 2048", ("points", 10, 64, 2048, "ouster", True)),
    ],
)
def test_keys_override_a_preset_and_a_cloud_sweeps_unless_told_not_to(lidar, keys, expected):
    sensor = lidar(keys)
    assert (sensor.name, sensor.rate, sensor.channels, sensor.samples, sensor.layout, sensor.sweeps) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("preset: vlp61", "preset: there is no preset 'vlp61'. Did you mean 'vlp16'"),
        ("channels: 100000", "channels: must be at most 256"),
        ("preset: os1_64, samples: 90000", "samples: 64 channels of 90,000 are past the limit"),
        ("noise: -1", "noise: a standard deviation must be at least 0, not -1"),
        ("noise: loud", "noise: must be a number, or [range, value] pairs, not 'loud'"),
        ("range_error: [[5, 0], [1, 0]]", "range_error: must be [range, value] pairs, with ranges"),
        ("layout: velodine", "layout: 'velodine' is not available"),
    ],
)
def test_a_wrong_key_is_refused_by_name(lidar, refusal, keys, expected):
    assert f"sensors[0].{expected}" in refusal(lidar, keys)


def test_a_gpu_lidar_sees_visuals_by_their_laser_retro_and_names_its_cloud_as_gazebo_does(write):
    def shape(tag, side, retro):
        box = f"<geometry><box><size>{side} 9 9</size></box></geometry>"
        return f'<{tag} name="{tag}">{box}<laser_retro>{retro}</laser_retro></{tag}>'

    sensors = "".join(
        f'<sensor name="{kind}" type="{kind}"><topic>{kind}</topic><lidar>{SCAN}</lidar></sensor>'
        for kind in ("gpu_lidar", "ray")
    )
    wall = f'<pose>5 0 0 0 0 0</pose><link name="wall">{shape("visual", 2, 2000)}{shape("collision", 4, 70)}</link>'
    models = {"wall": wall, "post": f'<link name="head">{sensors}</link>'}
    text = "".join(f'<model name="{name}"><static>true</static>{body}</model>' for name, body in models.items())
    sim = Simulation.from_file(write("yard.sdf", f'<sdf version="1.9"><world name="yard">{text}</world></sdf>'))
    for name, expected in (("gpu_lidar", (4, 2000)), ("ray", (3, 70))):
        sensor = sim.robots["post"].sensors[name]
        assert (sensor.read().ranges[1, 2], sensor.read().intensities[1, 2]) == pytest.approx(expected)
        assert (sensor.description.topic, sensor.description.sweeps) == (f"{name}/points", True)


def test_a_links_reflectivity_comes_from_laser_retro_unless_the_world_gives_one(urdf, write, read_world):
    write("shiny.urdf", urdf.cart('<gazebo reference="base_link"><laserRetro>150</laserRetro></gazebo>'))
    for keys, expected in (("", 1.5), ("links: {base_link: {reflectivity: 0.2}}", 0.2)):
        (robot,) = read_world(f"robots: [{{description: shiny.urdf, {keys}}}]").robots
        assert {link.name: link.material.reflectivity for link in robot.links}["base_link"] == expected


def test_velodynes_own_macros_give_clouds(shared_robots, write, world_file):
    macros = "".join(
        f'<xacro:include filename="$(find velodyne_description)/urdf/{model}.urdf.xacro"/>'
        f'<xacro:{model} name="{name}" topic="/{name}_points" samples="440"><origin/></xacro:{model}>'
        for name, model in (("velodyne", "VLP-16"), ("other", "HDL-32E"))
    )
    text = f'<robot name="mast" xmlns:xacro="http://www.ros.org/wiki/xacro"><link name="base_link"/>{macros}</robot>'
    example = {"description": str(write("mast.urdf.xacro", text))}
    (robot,) = load_world(world_file(package_paths=[str(shared_robots)], robots=[example])).robots
    shapes = [(sensor.topic, sensor.channels, sensor.samples, sensor.layout) for sensor in robot.sensors]
    assert shapes == [
        ("velodyne_points", 16, 440, "velodyne"),
        ("other_points", 32, 440, "velodyne"),
    ]
    puck = robot.sensors[0]
    assert (puck.frame, puck.housing, puck.min_range, puck.max_range) == ("velodyne", 0.3, 0.9, 130)
    assert puck.elevations == pytest.approx(np.linspace(-1, 1, 16) * math.pi / 12)
    assert puck.noise == ((0, 0.008),)
