"""Where the broker is, and how to get in."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from motifd.kernels.errors import MotifdError

if TYPE_CHECKING:
    import ssl

DEFAULT_BROKER = "mqtt://127.0.0.1:1883"
PORTS = {"mqtt": 1883, "mqtts": 8883}


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @classmethod
    def parse(cls, text: str, setting: str, default_port: int | None = None) -> "Address":
        """`HOST:PORT`, or a port alone for loopback."""
        try:
            parts = urlsplit(f"//:{text}" if text.isdigit() else f"//{text}")
            port = parts.port or default_port
        except ValueError:
            port = None
        if port is None or parts.path.strip("/"):
            raise MotifdError(f"{setting} needs HOST:PORT, such as 127.0.0.1:1883")
        return cls(parts.hostname or "127.0.0.1", port)

    @property
    def is_loopback(self) -> bool:
        import ipaddress

        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


class BrokerAccess(msgspec.Struct, frozen=True, kw_only=True):
    """Secrets stay in their files until a connection needs them, and no message quotes them."""

    broker: str | None = None
    prefix: str = "motifd"
    username: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None

    @property
    def address(self) -> Address:
        scheme, _, rest = self._url()
        return Address.parse(rest, "broker", PORTS[scheme])

    def login(self) -> tuple[str | None, str | None]:
        """The user name and the password."""
        user, _, password = map(unquote, self._url()[1].partition(":"))
        password = read_secret(self.password_file, "password") or password
        username = self.username or user or ("motifd" if password else None)
        return username, password or None

    def tls(self) -> "ssl.SSLContext | None":
        if self._url()[0] != "mqtts":
            if self.ca_file or self.cert_file:
                raise MotifdError("certificates need TLS: give the broker as mqtts://HOST:PORT")
            return None
        import ssl

        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                key = self.key_file or _credential("key")
                context.load_cert_chain(self.cert_file, key, password="")  # or it might prompt
        except OSError as error:
            raise MotifdError(f"cannot use ca_file, cert_file or key_file: {error}") from None
        return context

    def _url(self) -> tuple[str, str, str]:
        """The scheme, the login and the rest."""
        scheme, _, rest = (self.broker or DEFAULT_BROKER).rpartition("://")
        if (scheme := scheme.lower() or "mqtt") not in PORTS:
            raise MotifdError("give the broker as mqtt://HOST:PORT, or mqtts://HOST:PORT for TLS")
        login, _, address = rest.rpartition("@")
        return scheme, login, address


def read_secret(file: str | None, credential: str) -> str | None:
    """What the file holds, or else the systemd credential of that name."""
    if (file := file or _credential(credential)) is None:
        return None
    try:
        secret = Path(file).read_text(encoding="utf-8").strip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise MotifdError(f"cannot read the {credential} in {file}: {reason}") from None
    if not secret:
        raise MotifdError(f"{file} is empty: put the {credential} in it")
    return secret


def _credential(name: str) -> str | None:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return str(Path(folder, name)) if folder and Path(folder, name).exists() else None
