import base64
import http.client
import os
import re
import socket

import pytest

from motifd.daemon.mqtt.access import Address
from motifd.daemon.web.guard import Guard
from tests.rig import free_port, motifd
from tests.web.support import Site

TOKEN = "0123456789abcdef-é"
PATHS = ("/", "/page.js", "/metrics", "/api/streams")


def test_the_page_loads_nothing_from_outside(site):
    page = site.get("/")
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert not re.search(r"unsafe|\*|https?:|data:", policy)
    assets = re.findall(r'(?:src|href)="([^"#]+)"', page.text)
    assert len(assets) >= 3
    assert all(site.get(f"/{name}").status == 200 for name in assets)
    assert site.get("/../config.py").status == 404


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "PATCH"])
def test_it_is_read_only(site, method):
    assert site.get("/api/streams", method=method).status == 405


@pytest.mark.parametrize("host", ["example.org", "localhost.example.org:80", "192.0.2.1", "", "[:"])
def test_a_foreign_host_is_refused(site, host):
    assert {site.get(path, {"Host": host}).status for path in (*PATHS, "/healthz")} <= {400, 403}


@pytest.mark.parametrize("host", ["localhost", "LocalHost:9000", "127.0.0.1:1", "[::1]:8383"])
def test_its_own_names_do_on_any_port(site, host):
    assert site.get("/", {"Host": host}).status == 200


def test_beyond_loopback_any_number_will_do_but_not_any_name():
    guard = Guard(Address("192.0.2.1", 80), ["motifd.example.org"], TOKEN)
    hosts = ["198.51.100.7:80", "motifd.example.org", socket.gethostname(), "example.org"]
    assert list(map(guard.is_ours, hosts)) == [True, True, True, False]


def test_another_site_cannot_set_the_daemon_to_work(site):
    foreign = {"Sec-Fetch-Site": "cross-site"}
    assert site.get("/api/streams", foreign).status == 403
    assert site.get("/", foreign).status == 200  # a link to the page


def test_what_is_not_http_leaves_no_mark(site):
    with socket.create_connection(Address.parse(site.address, "web")) as stranger:
        stranger.sendall(b"\x16\x03\x01 this is no request\r\n\r\n")
        assert b" 400 " in stranger.recv(100)
    assert site.get("/healthz").status == 200
    assert "ERROR" not in site.log


@pytest.mark.parametrize("source", ["file", "credential"])
def test_a_token_guards_all_but_the_health_check(tmp_path, source):
    (tmp_path / "web-token").write_text(f"{TOKEN}\n", encoding="utf-8")
    config = 'web_hosts = ["Motifd.example.org"]\n'
    config += 'web_token_file = "web-token"' * (source == "file")
    credentials = {"CREDENTIALS_DIRECTORY": str(tmp_path)} if source == "credential" else {}
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    with Site(tmp_path, config=config, env=os.environ | credentials) as site:
        for path in PATHS:
            assert site.get(path).status == 401
            for wrong in (
                f"Bearer {TOKEN[:-1]}",
                "Bearer ",
                "Basic !",
                b"Bearer \xff",
                b"Basic \xff",
            ):
                assert site.get(path, {"Authorization": wrong}).status == 401
            for right in (f"Bearer {TOKEN}".encode(), f"Basic {basic}"):
                assert site.get(path, {"Authorization": right}).status == 200
        assert site.get("/healthz", {"Host": "motifd.example.org"}).text == "ok\n"
    assert TOKEN not in site.log


def test_mistakes_are_one_line(tmp_path, site):
    (tmp_path / "short").write_text("secret")
    (tmp_path / "short.toml").write_text('web_token_file = "short"')
    mistakes = {
        ("--web", site.address): "--web off",
        ("--web", "192.0.2.1:8383"): "web_token_file",
        ("--web", "yes"): "HOST:PORT",
        ("--web", "127.0.0.1:0", "--config", tmp_path / "short.toml"): "16 characters",
    }
    for flags, cure in mistakes.items():
        places = ("--state", tmp_path / "state", "--listen", f"127.0.0.1:{free_port()}")
        done = motifd("run", *places, *flags, check=False)
        assert (done.returncode, done.stderr.count("\n")) == (1, 1)
        assert cure in done.stderr


def test_daemons_do_not_fight_over_the_default_port(tmp_path):
    first, second = Site(tmp_path / "first"), Site(tmp_path / "second")
    for each in (first, second):
        at = each.arguments.index("--web")
        del each.arguments[at : at + 2]
    with first, second:
        assert "is taken" in second.log
        assert first.address != second.address
        assert all(each.address.startswith("127.0.0.1:") for each in (first, second))
        assert second.get("/healthz").status == 200


def test_http_is_loaded_by_the_first_visitor_who_cannot_delay_a_stop(tmp_path):
    with Site(tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}) as site:
        site.feed("notes", ["a b"])
        assert "aiohttp" not in site.log
        visitor = http.client.HTTPConnection(site.address)
        visitor.request("GET", "/healthz")
        assert visitor.getresponse().read() == b"ok\n"
        assert "aiohttp" in site.log
        site.stop()
        visitor.close()
