"""The guards, by plain HTTP."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from rig.errors import SongrigError
from rig.monitor.server import listen
from tests.monitor.scribe import Scribe
from tests.monitor.serving import serving

JSON = {"Content-Type": "application/json"}


class Site:
    def __init__(self, address, scribe):
        self.url, self.scribe = urlsplit(address), scribe
        [bird] = json.loads(self.ask(f"{self.url.path}api/birds").text)["birds"]
        self.tell = f"{self.url.path}api/birds/{bird['key']}/tell"

    def ask(self, path, headers=None, body=None):
        connection = HTTPConnection("127.0.0.1", self.url.port, timeout=60)
        connection.request("POST" if body else "GET", path, body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def letters(self):
        return list(self.scribe.folder.glob("inbox/*"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    scribe = Scribe(folder / "sessions/s", "2024-03-16T12:00:00")
    with serving("monitor", "--port", 0, cwd=folder) as (_, address):
        yield Site(address, scribe)


def test_it_listens_on_loopback_and_its_pages_load_nothing_foreign_and_refuse_frames(site):
    assert site.url.hostname == "127.0.0.1"
    page = site.ask("/", {"Host": "localhost:9000", "Origin": "http://localhost:9000"})  # a tunnel
    assert page.status == 200
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
        {"Host": "127.0.0.1.elsewhere.example"},
        {"Host": "["},
    ],
)
def test_another_site_can_neither_read_nor_arm(site, headers):
    assert site.ask("/api/birds", headers).status == 403
    assert site.ask(site.tell, JSON | headers, '{"kind": "arm"}').status == 403
    assert not site.letters()


def test_a_form_or_a_link_cannot_arm(site):
    assert site.ask(site.tell, {"Content-Type": "text/plain"}, '{"kind": "arm"}').status == 403
    assert site.ask(site.tell).status == 405
    assert not site.letters()


@pytest.mark.parametrize(
    "body", ["{", "[]", '{"kind": "model"}', json.dumps({"kind": "note", "text": "x" * 2001})]
)
def test_only_the_three_orders_are_passed_on(site, body):
    assert site.ask(site.tell, JSON, body).status == 400
    assert not site.letters()


def test_no_path_is_taken_from_a_request(site):
    for path in ("/../server.py", "/%2e%2e/server.py", "/sessions/s/session.json", "/api/birds/s"):
        assert site.ask(path).status in (400, 404)


def test_a_port_in_use_is_one_clear_message(site):
    with pytest.raises(SongrigError, match="another --port"):
        listen(site.url.hostname, site.url.port)


def test_on_a_network_nothing_is_read_or_armed_without_the_token(tmp_path):
    scribe = Scribe(tmp_path / "s", "2024-03-16T12:00:00")
    with serving("monitor", tmp_path, "--host", "0.0.0.0", "--port", 0) as (_, address):
        site = Site(address, scribe)
        token = site.url.path.strip("/")
        assert len(token) == 32
        for wrong in ("", "/", f"/{token[:-1]}", f"/{token}0", "/%C3%BC", f"/x/{token}"):
            for path in ("/", "/page.js", "/api/birds"):
                refusal = site.ask(wrong + path)
                assert refusal.status == 403 and token not in refusal.text
            arm = site.tell.replace(f"/{token}", wrong)
            assert site.ask(arm, JSON, '{"kind": "arm"}').status == 403
        assert not site.letters()
        page = site.ask(site.url.path)
        assert (page.status, page.headers["Referrer-Policy"]) == (200, "same-origin")
        assert "Set-Cookie" not in page.headers
        assert "an order is" in site.ask(site.tell, JSON, "{}").text
    listener, other = listen("0.0.0.0", 0)
    listener.close()
    assert token not in other
