"""A daemon with its web on, and a plain HTTP client for it."""

import http.client
import json
import re
from typing import NamedTuple
from urllib.parse import urlencode

from tests.rig import Daemon, wait_until


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    text: str


class Site(Daemon):
    def __init__(self, folder, broker=None, *, web="127.0.0.1:0", **options):
        super().__init__(folder, broker, web=web, **options)

    @property
    def address(self):
        return wait_until(lambda: re.findall(r"live page is at http://(\S+)/", self.log))[-1]

    def get(self, path, headers=None, method="GET"):
        connection = http.client.HTTPConnection(self.address, timeout=60)
        try:
            connection.request(method, path, headers=headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def api(self, name, **query):
        given = {key: value for key, value in query.items() if value is not None}
        return json.loads(self.get(f"/api/{name}?{urlencode(given)}").text)

    def feed(self, stream, lines, *settings):
        self.cli("feed", stream, *settings, stdin="\n".join(lines))
