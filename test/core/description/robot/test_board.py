import pytest
from builders import cart
from controllers import PENDULUM

from sim_core.description import DescriptionError, load_world
from sim_core.description.data import Board, Pty, Udp
from sim_core.description.world.loading import shipped_worlds


@pytest.fixture
def board(world_file):
    return lambda **keys: load_world(world_file(robots=[PENDULUM | {"board": keys}])).robots[0].board


def test_by_default_a_board_is_on_loopback_at_every_step_and_brakes(board):
    assert board(udp=9000) == Board(Udp("127.0.0.1", 9000), 1000.0, 0.1, "brake", wait=False, lockstep=False)


def test_a_slow_link_gets_a_longer_watchdog_lockstep_waits_and_a_path_starts_at_the_world_file(board, tmp_path):
    expected = Board(Pty(tmp_path / "link"), 10.0, 0.3, "brake", wait=True, lockstep=True)
    assert board(pty="link", rate=10, lockstep=True) == expected


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"rate": 10}, "board: needs one of `udp: PORT`"),
        ({"udp": 1, "pty": "link"}, "board.pty: a board has one port"),
        ({"udp": 1, "baud": 9600}, "board.baud: is for `serial`"),
        ({"udp": 70000}, "board.udp"),
        ({"udp": 1, "listen": "rover.local"}, "'rover.local' is not an IP address"),
        ({"udp": 1, "rate": 2000}, "2000 Hz is above the step rate, 1000 Hz"),
        ({"udp": 1, "rate": 10, "watchdog": 0.1}, "less than two frames at 10 Hz.* 0.2 or more"),
        ({"udp": 1, "safe_state": "break"}, "Did you mean 'brake'"),
        ({"serial": "tty", "baud": 115200}, "frames of 59 bytes at 1000 Hz need 590000 baud.* `rate` to 195.25"),
    ],
)
def test_a_board_that_cannot_work_is_refused_with_the_reason(board, keys, message):
    with pytest.raises(DescriptionError, match=message):
        board(**keys)


def test_in_lockstep_any_baud_rate_will_do(board):
    assert board(serial="tty", baud=9600, lockstep=True).port.baud == 9600


def test_a_kinematic_robot_has_no_motors_for_a_board(world_file):
    with pytest.raises(DescriptionError, match="a kinematic robot follows its twist alone"):
        load_world(world_file(robots=[{"urdf": cart(), "drive": {"type": "unicycle"}, "board": {"udp": 0}}]))


def test_only_the_shipped_world_named_for_it_has_a_board():
    assert [name for name, file in shipped_worlds().items() if "board:" in file.read_text()] == ["pendulum_board"]
