"""The thread that mines and writes. It hears through an inbox and speaks through an outlet."""

from motifd.daemon.engine.engine import CommitFailedError, Engine
from motifd.daemon.engine.mail import Call, Message, Outlet, Publication

__all__ = ["Call", "CommitFailedError", "Engine", "Message", "Outlet", "Publication"]
