"""The live page, `/metrics` and `/healthz`. Nothing here changes a stream."""

from motifd.daemon.web.listener import Listener

__all__ = ["Listener"]
