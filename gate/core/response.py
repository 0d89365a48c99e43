"""An HTTP response, read whole."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def text(self) -> str:
        return text_of(self.content)


def text_of(content: bytes) -> str:
    """Read what a server or a program sent. A stray byte must not hide the rest."""
    return content.decode("utf-8-sig", "replace")
