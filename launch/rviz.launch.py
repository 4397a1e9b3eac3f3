"""Start RViz on simulated time, showing one robot and the ground around it."""

from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from launch_ros.actions import Node

from launch import Action, LaunchContext, LaunchDescription
from sim_ros.launching.arguments import COMPANIONS, described, full_namespace, is_on
from sim_ros.launching.companions import OWN_TF

ARGUMENTS = {
    "rviz_config": ("", "An RViz configuration of yours, in place of the shipped one."),
    "rviz_robot": ("", "The namespace of the robot to show, in a world with several."),
    "rviz_frame": ("terrain", "The shipped configuration's fixed frame, without the robot's prefix."),
    "namespaced_tf": COMPANIONS["namespaced_tf"],
}


def configuration(namespace: str, prefix: str, frame: str) -> str:
    """The shipped one, for a robot's topics and frames."""
    text = Path(__file__).with_name("grouser.rviz").read_text()
    content = yaml.safe_load(text.replace("{Value: /", f"{{Value: {namespace.rstrip('/')}/"))
    manager = content["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = prefix + frame
    manager["Views"]["Current"]["Target Frame"] = f"{prefix}base_link"
    manager["Displays"][0]["TF Prefix"] = prefix.rstrip("/")
    return yaml.safe_dump(content, sort_keys=False)


def start_rviz(context: LaunchContext) -> list[Action]:
    file, robot, frame = (context.launch_configurations[f"rviz_{name}"] for name in ("config", "robot", "frame"))
    namespace, own_tf = full_namespace(context, robot), is_on(context, "namespaced_tf")
    folder = TemporaryDirectory(prefix="grouser-")
    if not file:
        file = Path(folder.name, "grouser.rviz")
        file.write_text(configuration(namespace, "" if own_tf else f"{robot.strip('/')}/".lstrip("/"), frame))
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", str(file)],
        namespace=namespace,
        parameters=[{"use_sim_time": True}],
        remappings=OWN_TF if own_tf else [],
        on_exit=lambda event, context: folder.cleanup(),
    )
    return [rviz]


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, start_rviz)
