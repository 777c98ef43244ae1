"""Who may read the page, and what a browser may do with it."""

import hmac
import ipaddress
import socket
from base64 import b64decode

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from motifd.daemon.mqtt.access import Address

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"  # no string can become markup
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
    "Server": "motifd",
}
OPEN_TO_ALL = "/healthz"


class Guard:
    def __init__(self, address: Address, hosts: list[str], token: str | None) -> None:
        self._is_loopback = address.is_loopback
        own = [] if self._is_loopback else [socket.gethostname()]
        self._hosts = {name.lower() for name in ("localhost", *own, *hosts)}
        self._token = token and token.encode()

    @web.middleware
    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self.is_ours(request.headers.get("Host", "")):
            raise web.HTTPForbidden(
                text="motifd does not answer to this host name: if it should, add it to web_hosts\n"
            )
        # Another site could not read an answer, but it could keep the daemon busy with previews.
        sender = request.headers.get("Sec-Fetch-Site", "none")
        if request.path.startswith("/api/") and sender not in ("none", "same-origin"):
            raise web.HTTPForbidden(text="only motifd's own page may ask this\n")
        if self._token and request.path != OPEN_TO_ALL:
            given = _secret_in(request.headers.get("Authorization", ""))
            if not hmac.compare_digest(given, self._token):
                raise web.HTTPUnauthorized(
                    headers={"WWW-Authenticate": 'Basic realm="motifd", charset="UTF-8"'},
                    text="give the web token: as a bearer token, or as any user's password\n",
                )
        return await handler(request)

    async def add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    def is_ours(self, header: str) -> bool:
        """Another site can point its own name at us, but not a number. A tunnel changes ports."""
        try:
            host = URL.build(scheme="http", authority=header).host or ""
            if host in self._hosts:
                return True
            return ipaddress.ip_address(host).is_loopback or not self._is_loopback
        except ValueError:
            return False


def _secret_in(authorization: str) -> bytes:
    scheme, _, credentials = authorization.partition(" ")
    try:
        if scheme.lower() == "basic":
            return b64decode(credentials).partition(b":")[2]
        return credentials.strip().encode() if scheme.lower() == "bearer" else b""
    except ValueError:
        return b""
