"""Test an agent from Python. The names in `__all__` are the public Python API.

Every run of pytest imports this package for its plugin, so each name is loaded on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gate.testing.assertions import assert_calls
    from gate.testing.client import ChatClient, ModelError
    from gate.testing.model import ScriptedModel
    from gate.testing.turns import Received, Turn, call, calls, drop, hang, http_error, text

__all__ = [
    "ChatClient",
    "ModelError",
    "Received",
    "ScriptedModel",
    "Turn",
    "assert_calls",
    "call",
    "calls",
    "drop",
    "hang",
    "http_error",
    "text",
]

_NAMES_BY_MODULE = {
    "assertions": ("assert_calls",),
    "client": ("ChatClient", "ModelError"),
    "model": ("ScriptedModel",),
    "turns": ("Received", "Turn", "call", "calls", "drop", "hang", "http_error", "text"),
}

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
