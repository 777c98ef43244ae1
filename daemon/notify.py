"""Telling systemd how the service is doing. Outside systemd this does nothing."""

import contextlib
import os
import socket


def notify(*states: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.setblocking(False)
            abstract = address.startswith("@")
            line.sendto("\n".join(states).encode(), "\0" + address[1:] if abstract else address)


def watchdog_seconds() -> float | None:
    """How often systemd wants to hear that the service is alive."""
    microseconds = os.environ.get("WATCHDOG_USEC", "")
    return int(microseconds) / 3e6 if microseconds.isdigit() else None
