"""The services of a controller manager, and of the nodes in its process."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any

from builtin_interfaces.msg import Duration
from controller_manager_msgs import msg, srv
from rcl_interfaces.srv import GetParameters, GetParameterTypes, SetParameters
from rclpy.parameter import Parameter

from sim_core.description import data
from sim_ros.commands import hardware

if TYPE_CHECKING:
    from sim_ros.buses.clients import Clients

PATIENCE = 30.0  # s of wall time for any one answer
LOOK_SECONDS = 0.02


class Unanswered(Exception):
    """The manager has gone, hangs or refuses, or the run is ending."""


class Remote:
    """`is_over` says when to stop waiting."""

    def __init__(self, clients: Clients, robot: data.Robot, is_over: Callable[[], bool]) -> None:
        self._clients, self._robot, self._is_over = clients, robot, is_over
        self.name = robot.ros_control.manager

    def close(self) -> None:
        self._clients.close()

    def on_activity(self, notice: Callable[[], None]) -> None:
        """When a controller or hardware changes state. Humble, and Jazzy before 2025, do not tell."""
        if kind := getattr(msg, "ControllerManagerActivity", None):
            self._clients.listen(self._service(self.name, "activity"), kind, notice)

    @property
    def is_there(self) -> bool:
        return self._clients.is_ready(self._service(self.name, "get_parameters"), GetParameters)

    def wait_until(self, done: Callable[[], object], what: str, meanwhile: Callable[[], object] = lambda: None) -> None:
        deadline = time.monotonic() + PATIENCE
        while not done():
            if self._is_over() or time.monotonic() > deadline:
                raise Unanswered(f"waited in vain for {what}")
            time.sleep(LOOK_SECONDS)
            if not done():
                meanwhile()

    def ask(self, node: str, service: str, kind: Any, **fields: Any) -> Future[Any]:
        name = self._service(node, service)
        self.wait_until(lambda: self._clients.is_ready(name, kind), name)
        return self._clients.call(name, kind, **fields)

    def answer(self, asked: Future[Any], meanwhile: Callable[[], object] = lambda: None) -> Any:
        """Loading and switching end only after an update or two, which `meanwhile` must then bring about."""
        self.wait_until(lambda: wait([asked], LOOK_SECONDS).done, f"an answer of {self.name}", meanwhile)
        return asked.result()

    def update_rate(self) -> int:
        values = self.answer(self.ask(self.name, "get_parameters", GetParameters, names=["update_rate"])).values
        return int(values and (values[0].integer_value or values[0].double_value)) or 100  # Humble's default

    def set_parameters(self, node: str, **values: Any) -> None:
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        for result in self.answer(self.ask(node, "set_parameters", SetParameters, parameters=parameters)).results:
            if not result.successful:
                raise Unanswered(f"{node} refused a parameter: {result.reason}")

    def claimed(self, meanwhile: Callable[[], object] = lambda: None) -> frozenset[str]:
        listed = self.answer(self.ask(self.name, "list_hardware_interfaces", srv.ListHardwareInterfaces), meanwhile)
        return frozenset(interface.name for interface in listed.command_interfaces if interface.is_claimed)

    def active(self, meanwhile: Callable[[], object]) -> list[str]:
        listed = self.answer(self.ask(self.name, "list_controllers", srv.ListControllers), meanwhile)
        return [controller.name for controller in listed.controller if controller.state == "active"]

    def switch(self, activate: Sequence[str] = (), deactivate: Sequence[str] = ()) -> Future[Any]:
        """It happens within the next update, and is answered after the one that follows."""
        return self.ask(
            *(self.name, "switch_controller", srv.SwitchController),
            activate_controllers=list(activate),
            deactivate_controllers=list(deactivate),
            strictness=srv.SwitchController.Request.BEST_EFFORT,
            activate_asap=True,
            timeout=Duration(sec=int(PATIENCE)),
        )

    def change(self, verb: str, controller: str, meanwhile: Callable[[], object]) -> None:
        """Load, configure or unload."""
        kind = getattr(srv, f"{verb.capitalize()}Controller")
        if not self.answer(self.ask(self.name, f"{verb}_controller", kind, name=controller), meanwhile).ok:
            raise Unanswered(f"{self.name} could not {verb} {controller}")

    def barrier(self, nodes: Sequence[str], timeout: float) -> bool:
        """Whether the nodes have taken all that was published before.

        A node's subscriptions and its parameter services share a callback group, in which subscriptions come first.
        A message may arrive just after the executor has looked for it and the request just before, hence two rounds.
        """
        names = [self._service(node, "get_parameter_types") for node in nodes]
        if not all(self._clients.is_ready(name, GetParameterTypes) for name in names):
            return False
        rounds = ([self._clients.call(name, GetParameterTypes) for name in names] for _ in range(2))
        return not any(wait(asked, timeout).not_done for asked in rounds)

    def _service(self, node: str, name: str) -> str:
        return hardware.topic(self._robot, f"{node}/{name}")
