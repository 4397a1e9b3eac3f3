"""Services and actions of the rclpy node. Each request has a thread, so that a slow one holds up no command."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from rclpy.task import Future

logger = logging.getLogger("grouser")


class Services:
    def __init__(self, node: Any, executor: Any) -> None:
        self._node, self._executor = node, executor
        self._actions: list[Any] = []
        self.unanswered = 0

    def serve(self, name: str, kind: Any, respond: Callable[[Any, Any], None]) -> None:
        """`respond` fills the response in. A service takes one request at a time, in order.

        If it raises, the client is told so: by Trigger's fields, or by the `result` of simulation_interfaces.
        """

        async def callback(request: Any, response: Any) -> Any:
            return await self._answer(name, respond, request, response)

        self._node.create_service(kind, name, callback, callback_group=MutuallyExclusiveCallbackGroup())

    def serve_action(self, name: str, kind: Any, execute: Callable[[Any, Any], None]) -> None:
        """`execute` takes a goal's handle, and fills the result in. If it raises, the goal is aborted."""

        async def callback(goal: Any) -> Any:
            return await self._answer(name, execute, goal, kind.Result())

        options = {"cancel_callback": lambda goal: CancelResponse.ACCEPT, "callback_group": ReentrantCallbackGroup()}
        self._actions.append(ActionServer(self._node, kind, name, callback, **options))

    def close(self) -> None:
        for action in self._actions:
            action.destroy()

    async def _answer(self, name: str, respond: Callable[[Any, Any], None], request: Any, response: Any) -> Any:
        future = Future(executor=self._executor)

        def perform() -> None:
            try:
                respond(request, response)
            except Exception as error:
                logger.exception("The service %s failed.", name)
                _report_failure(response, repr(error))
            finally:
                future.set_result(response)
            if self._node.context.ok():
                self._executor.wake()

        self.unanswered += 1
        try:
            threading.Thread(target=perform, name="service", daemon=True).start()
            return await future
        finally:
            self.unanswered -= 1


def _report_failure(response: Any, message: str) -> None:
    if hasattr(response, "success"):
        response.success, response.message = False, message
    elif hasattr(response, "result"):
        response.result.result, response.result.error_message = response.result.RESULT_OPERATION_FAILED, message
