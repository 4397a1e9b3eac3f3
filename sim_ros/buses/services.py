"""Services and actions of the rclpy node. Each request has a thread, so that a slow one holds up no command."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from rclpy.task import Future


class Services:
    def __init__(self, node: Any, executor: Any) -> None:
        self._node, self._executor = node, executor
        self._actions: list[Any] = []
        self.unanswered = 0

    def serve(self, name: str, kind: Any, respond: Callable[[Any, Any], None]) -> None:
        """`respond` fills the response in. A service takes one request at a time, in order."""

        async def callback(request: Any, response: Any) -> Any:
            await self._on_a_thread(partial(respond, request, response))
            return response

        self._node.create_service(kind, name, callback, callback_group=MutuallyExclusiveCallbackGroup())

    def serve_action(self, name: str, kind: Any, execute: Callable[[Any], Any]) -> None:
        """`execute` takes a goal's handle, and gives the result."""

        async def callback(goal: Any) -> Any:
            return await self._on_a_thread(partial(execute, goal))

        options = {"cancel_callback": lambda goal: CancelResponse.ACCEPT, "callback_group": ReentrantCallbackGroup()}
        self._actions.append(ActionServer(self._node, kind, name, callback, **options))

    def close(self) -> None:
        for action in self._actions:
            action.destroy()

    async def _on_a_thread(self, work: Callable[[], Any]) -> Any:
        future = Future()

        def perform() -> None:
            try:
                future.set_result(work())
            except Exception as failure:
                future.set_exception(failure)
            if self._node.context.ok():
                self._executor.wake()

        self.unanswered += 1
        threading.Thread(target=perform, name="service", daemon=True).start()
        try:
            return await future
        finally:
            self.unanswered -= 1
