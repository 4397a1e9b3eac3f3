import pytest

from sim_core.description import load_world

HUMMINGBIRD = "namespace=hummingbird enable_mavlink_interface=false enable_ground_truth=true enable_logging=false"
# Entry file, xacro arguments, links, moving joints, kg, and the drive's wheels a side, radius and separation,
# as the descriptions' own properties give them.
ROBOTS = [
    ("husky_description/urdf/husky.urdf.xacro", "is_sim=true", 16, 4, 56.582, (2, 0.1651, 0.5708)),
    ("jackal_description/urdf/jackal.urdf.xacro", "is_sim=true", 13, 4, 18.432, (2, 0.098, 0.37559)),
    ("leo_description/urdf/leo_sim.urdf.xacro", "", 12, 6, 5.495, (2, 0.0625, 0.358)),
    ("turtlebot3_description/urdf/turtlebot3_burger.urdf", "", 7, 2, 1.002, (1, 0.033, 0.16)),
    ("nav2_minimal_tb4_description/urdf/standard/turtlebot4.urdf.xacro", "", 32, 2, 5.160, (1, 0.03575, 0.233)),
    ("prius_description/urdf/prius.urdf", "", 28, 7, 1423.0, (2, 0.31265, 1.56)),
    ("go2_description/xacro/robot.xacro", "DEBUG=false", 32, 12, 16.166, None),
    ("h1_description/urdf/h1.urdf", "", 25, 19, 59.338, None),
    ("ur_description/urdf/ur_mocked.urdf.xacro", "name=ur5e ur_type=ur5e", 13, 6, 21.7, None),
    ("robotiq_description/urdf/robotiq_2f_85_gripper.urdf.xacro", "", 10, 6, 0.921, None),
    ("rotors_description/urdf/hummingbird_base.xacro", HUMMINGBIRD, 9, 7, 0.731, None),
]


@pytest.mark.parametrize("row", ROBOTS, ids=lambda row: row[0].split("/")[0])
def test_an_unedited_robot_loads_with_its_mass_joints_and_drive(shared_robots, world_file, row):
    entry, arguments, links, moving, mass, drive = row
    keys = {"description": f"package://{entry}", "xacro_args": dict(pair.split("=") for pair in arguments.split())}
    (robot,) = load_world(world_file(package_paths=[str(shared_robots)], robots=[keys])).robots
    assert (len(robot.links), sum(joint.kind != "fixed" for joint in robot.joints)) == (links, moving)
    assert sum(link.inertial.mass for link in robot.links) == pytest.approx(mass, abs=5e-4)
    if drive is None:
        assert robot.drive is None
    else:
        assert len(robot.drive.left) == len(robot.drive.right) == drive[0]
        assert (robot.drive.left[0].radius, robot.drive.separation) == pytest.approx(drive[1:], rel=2e-3)

    # Pinocchio reads URDF with urdfdom, as robot_state_publisher does.
    model = pytest.importorskip("pinocchio").buildModelFromXML(robot.urdf)
    assert model.nv == moving
