"""Against a Fuel server of the tests' own, on loopback."""

import io
import stat
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from sim_core.description import load_world
from sim_core.description.errors import MissingAssetError
from sim_tools.cli import app
from sim_tools.fuel import client

TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 3 1 4\n"


def include(uri):
    return f"<include><uri>{uri}</uri></include>"


def archive(name, *parts, config="", files=()):
    link = f"<link name='l'><collision name='c'><geometry><mesh><uri>model://{name}_old/meshes/m.obj</uri></mesh>"
    model = f"<model name='{name}'><static>1</static>{link}</geometry></collision></link>{''.join(parts)}</model>"
    entries = {
        "model.config": f"<model><sdf version='1.9'>model.sdf</sdf>{config}</model>",
        "model.sdf": f"<sdf version='1.9'>{model}</sdf>",
        "/meshes/m.obj": TETRAHEDRON,
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        for entry, content in (*entries.items(), *files):
            file.writestr(entry, content)
    return packed.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.answers.get(self.path.partition("?")[0], (404, {}, b""))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body), "Content-Type": "application/zip"} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Fuel(HTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.asked, self.answers = f"http://127.0.0.1:{self.server_port}", [], {}
        self.cache, self.world = folder / "cache", folder / "world.sdf"

    def offer(self, name, body, headers=None, status=200, version="tip", kind="models"):
        headers = {"X-Ign-Resource-Version": "3"} | (headers or {})
        self.answers[f"/1.0/Own/{kind}/{name}/{version}/{name}.zip"] = status, headers, body
        return f"{self.url}/1.0/Own/{kind}/{name.replace('%20', ' ')}" + f"/{version}" * (version != "tip")

    def download(self, *addresses, options=()):
        self.world.write_text(f"<sdf version='1.9'><world name='w'>{''.join(map(include, addresses))}</world></sdf>")
        return CliRunner().invoke(app, ["download", str(self.world), *options])


@pytest.fixture
def fuel(tmp_path, monkeypatch):
    with Fuel(tmp_path) as server:
        monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(server.cache))
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_models_and_all_that_they_include_arrive_in_gazebos_layout_and_only_when_asked(fuel):
    leg = fuel.offer("Leg", archive("leg"), version="2")
    top = fuel.offer("Top", archive("top"))
    depends = f"<depend><model><uri>{top}</uri></model></depend>"
    fuel.answers["/store/1"] = 302, {"Location": "/store/2"}, b""
    fuel.answers["/store/2"] = 200, {}, archive("table", include(leg), include("model://top"), config=depends)
    table = fuel.offer("Big%20Table", f"{fuel.url}/store/1".encode(), {"Content-Type": "text/plain; charset=utf-8"})
    addresses = table, "model://sun", "model://ground_plane"

    assert fuel.download(*addresses, options=["--list"]).stdout == f"{table}\n"
    with pytest.raises(MissingAssetError, match="grouser download"):
        load_world(fuel.world)
    assert not fuel.asked

    assert fuel.download(*addresses).exit_code == 0
    assert fuel.asked[0] == "/1.0/Own/models/Big%20Table/tip/Big%20Table.zip?link=true"
    models = fuel.cache / f"127.0.0.1%3A{fuel.server_port}" / "own" / "models"
    assert sorted(fuel.cache.glob("*/*/*/*/*")) == [models / each for each in ("big table/3", "leg/2", "top/3")]
    assert f"{leg}/files/meshes/m.obj" in (models / "leg/2/model.sdf").read_text()
    assert len(load_world(fuel.world).objects[0].collisions) == 3
    assert fuel.download(*addresses).exit_code == 0 and len(fuel.asked) == 5


def test_a_world_can_come_from_fuel_too(fuel):
    world = f"<sdf version='1.9'><world name='w'>{include(fuel.offer('Leg', archive('leg')))}</world></sdf>"
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        file.writestr("yard.sdf", world)
    address = fuel.offer("Yard", packed.getvalue(), kind="worlds")
    assert CliRunner().invoke(app, ["download", address]).exit_code == 0
    assert load_world(address).objects[0].name == "leg"


def symbolic_link():
    entry = zipfile.ZipInfo("meshes/out")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


FAULTS = {
    "leads out": lambda: (archive("a", files=[("../../../../escaped", "x")]),),
    "a link or a device": lambda: (archive("a", files=[(symbolic_link(), "..")]),),
    "limits for it": lambda: (archive("a", files=[("zeros", bytes(2**27))]),),
    "cannot be read": lambda: (b"<html>",),
    "holds no model": lambda: (b"PK\x05\x06" + bytes(18),),
    "connection ended": lambda: (archive("a")[:99], {"Content-Length": 999}),
    "larger than the limit": lambda: (b"", {"Content-Length": client.MOST_BYTES + 1}),
    "in place of an archive": lambda: (b"file:///nothing", {"Content-Type": "text/plain"}),
    "more than 5 times": lambda: (b"", {"Location": "A.zip"}, 302),
    "answered 403": lambda: (b"", {}, 403),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_download_leaves_nothing_and_does_not_stop_the_others(fuel, tmp_path, fault):
    addresses = fuel.offer("A", *FAULTS[fault]()), fuel.offer("B", archive("b"))
    result = fuel.download(*addresses)
    assert result.exit_code == 1 and fault in result.output and "1 of 2" in result.output
    assert {file.parts[-3] for file in tmp_path.rglob("*/model.*")} == {"b"}
    assert len(list(fuel.cache.iterdir())) == 1 and not list(tmp_path.rglob("escaped"))


def test_what_an_interrupted_gazebo_left_is_downloaded_again(fuel):
    (left := fuel.cache / f"127.0.0.1%3A{fuel.server_port}/own/models/a/3").mkdir(parents=True)
    (left / "a.zip").write_bytes(b"PK")
    assert fuel.download(fuel.offer("A", archive("a"))).exit_code == 0 and load_world(fuel.world).objects
