"""Reads descriptions in a process of its own: on a thread, xacro and meshes would take the GIL from the topics."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from typing import Any

from sim_core.description import DescriptionError, data, load_entity


class EntityReader:
    """The process starts at the first use, and ends with this one at the latest. For one thread at a time."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def read(self, world: data.World, **keys: Any) -> data.Robot | data.Object:
        """As `load_entity`."""
        if self._process is None:
            self._process = subprocess.Popen(
                [sys.executable, "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                start_new_session=True,  # out of the reach of Ctrl-C, which `close` answers
            )
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None and answers is not None
        try:
            pickle.dump((world, keys), requests)
            requests.flush()
            answer = pickle.load(answers)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.close()
            raise DescriptionError("the process that was reading the description ended") from None
        if isinstance(answer, DescriptionError):
            raise answer
        return answer

    def close(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(BrokenPipeError), process:
                process.kill()


def _serve() -> None:
    os.nice(10)
    with os.fdopen(os.dup(1), "wb") as answers, suppress(EOFError, BrokenPipeError):
        os.dup2(2, 1)  # a macro may print
        while True:
            world, keys = pickle.load(sys.stdin.buffer)
            try:
                pickle.dump(load_entity(world, **keys), answers)
            except DescriptionError as error:
                pickle.dump(error, answers)
            answers.flush()


if __name__ == "__main__":
    _serve()
