"""ros_gz_bridge's `parameter_bridge` and ros_gz_image's `image_bridge`.

No message passes through them. They tell the simulator the names that they would have given its topics.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

from sim_core.description.errors import Place
from sim_ros.gazebo.routes import ANNOUNCEMENTS, ROS_NAME, TO_ROS, Route, parse_routes, read_routes, route_from
from sim_tools.spawning.spawn import open_client

PERIOD = 0.25  # s between two announcements, so that a simulator that starts later hears one


def routes_of(parameters: Mapping[str, Any], arguments: Sequence[str]) -> list[Route]:
    routes = parse_routes(filter(str.strip, arguments))
    if file := parameters.get("config_file"):
        routes += read_routes(Path(file))
    for name in parameters.get("bridge_names") or ():
        prefix = f"bridges.{name}."
        entry = {key.removeprefix(prefix): value for key, value in parameters.items() if key.startswith(prefix)}
        routes.append(route_from(entry, Place(Path(f"the parameters of {name}"))))
    frame = parameters.get("override_frame_id")
    return [replace(route, frame=route.frame or frame) for route in routes] if frame else routes


def bridge(arguments: Sequence[str], ros_arguments: Sequence[str], of_images: bool = False) -> None:
    with open_client("", math.inf, ros_arguments) as client:
        from std_msgs.msg import String

        node = client.node
        parameters = {name: each.value for name, each in node.get_parameters_by_prefix("").items()}
        if of_images:
            routes = [Route.of(topic, topic, "sensor_msgs/msg/Image", TO_ROS) for topic in arguments]
        else:
            routes = routes_of(parameters, arguments)
        if parameters.get("expand_gz_topic_names"):
            namespace = node.get_namespace().rstrip("/")
            routes = [
                replace(route, gazebo=namespace + route.gazebo) if route.is_relative else route for route in routes
            ]
        resolved = [
            replace(route, ros=node.resolve_topic_name(route.ros))
            for route in routes
            if ROS_NAME.fullmatch(route.ros.removeprefix("~/"))
        ]
        message = String(data=json.dumps([astuple(route)[:5] for route in resolved]))
        publisher = node.create_publisher(String, ANNOUNCEMENTS, 1)
        node.create_timer(PERIOD, lambda: publisher.publish(message))
        client.spin_forever()
