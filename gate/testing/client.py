"""What an agent needs of a model, small enough that a real client fits it in a few lines."""

from collections.abc import Sequence
from typing import Protocol

from gate.core.chat import Json, JsonObject


class ChatClient(Protocol):
    def complete(
        self, messages: Sequence[JsonObject], tools: Sequence[JsonObject] = (), **settings: Json
    ) -> JsonObject:
        """Return the assistant's message. Messages and tools are in OpenAI's chat format."""


class ModelError(Exception):
    """The model answered with an HTTP error."""

    def __init__(self, status: int, body: str) -> None:
        super().__init__(f"HTTP {status}: {body}")
        self.status, self.body = status, body
