from contextlib import ExitStack, closing

import pytest
from controllers import Controller


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def connect(cleanup):
    return lambda board: cleanup.enter_context(closing(Controller(board.port)))


@pytest.fixture(params=["udp", "pty"])
def port(request):
    """The keys for each kind of port."""
    return {"udp": 0} if request.param == "udp" else {"pty": "board"}
