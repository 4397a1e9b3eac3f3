import socket

import pytest
import viser
from websockets.exceptions import InvalidStatus

from sim_tools.viewer.server import LocalServer


@pytest.fixture
def server():
    server = LocalServer(0, "test")
    yield server
    server.stop()


def address(server):
    return f"http://127.0.0.1:{server.get_port()}"


def test_the_server_leaves_its_port_free_on_every_other_address(server):
    # A socket bound to every interface would hold the port on this second loopback address too.
    with socket.create_server(("127.0.0.2", server.get_port())) as other:
        assert other.getsockname()[1] == server.get_port()
    assert server.get_host() == "127.0.0.1"


def test_a_port_in_use_is_passed_over(server):
    second = LocalServer(server.get_port(), "second")
    second.stop()
    assert second.get_port() > server.get_port()


def test_an_impossible_port_is_refused():
    with pytest.raises(OSError, match="70000"):
        LocalServer(70000, "test")


def test_starting_and_stopping_print_nothing_and_free_the_port(capfd, monkeypatch):
    monkeypatch.setattr("sim_tools.viewer.server.STOP_PATIENCE", 60.0)
    server = LocalServer(0, "test")
    server.stop()
    socket.create_server(("127.0.0.1", server.get_port())).close()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("origin", ["https://site.invalid", "http://localhost.invalid", "null"])
def test_a_page_from_another_site_is_turned_away(server, open_page, origin):
    with pytest.raises(InvalidStatus, match="403"):
        open_page(address(server), origin=origin)


def test_a_connection_that_sends_nothing_is_not_reported(server, open_page, caplog):
    """Browsers open such connections ahead of need."""
    with socket.create_connection(("127.0.0.1", server.get_port())) as idle:
        idle.shutdown(socket.SHUT_WR)
        idle.recv(1000)
    open_page(address(server)).until(server.get_clients)
    assert not caplog.text


def test_a_page_forwarded_to_another_local_port_is_let_in(server, open_page):
    open_page(address(server), origin="http://localhost:9000").until(server.get_clients)
    assert len(server.get_clients()) == 1


def test_no_share_tunnel_is_opened_on_request(server, monkeypatch):
    tunnels = []
    monkeypatch.setattr(viser._viser, "ViserTunnel", lambda *arguments: tunnels.append(arguments))
    assert server.request_share_url() is None
    assert tunnels == []
