"""A scripted model, for testing an agent with no key. These names are the public Python API."""

from gate.testing.client import ChatClient, ModelError
from gate.testing.model import ScriptedModel
from gate.testing.turns import Received, Turn, call, calls, drop, hang, http_error, text

__all__ = [
    "ChatClient",
    "ModelError",
    "Received",
    "ScriptedModel",
    "Turn",
    "call",
    "calls",
    "drop",
    "hang",
    "http_error",
    "text",
]
