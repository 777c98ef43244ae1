"""Finds what keeps recurring in live documents, logs and call records."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from motifd.clients.client import Client
    from motifd.clients.mining import Miner, mine
    from motifd.daemon.alerts.model import Alert
    from motifd.kernels.errors import MotifdError
    from motifd.kernels.patterns import Changes, Pattern, Patterns

__all__ = ["Alert", "Changes", "Client", "Miner", "MotifdError", "Pattern", "Patterns", "mine"]

# Imported on first use, so that a command pays only for what it needs.
_HOMES = {
    "Alert": "daemon.alerts.model",
    "Client": "clients.client",
    "Miner": "clients.mining",
    "mine": "clients.mining",
    "MotifdError": "kernels.errors",
    "Changes": "kernels.patterns",
    "Pattern": "kernels.patterns",
    "Patterns": "kernels.patterns",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'motifd' has no attribute {name!r}")
    return getattr(import_module(f"motifd.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
