"""Keep pydantic from looking for plugins."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_SWITCH = "PYDANTIC_DISABLE_PLUGINS"


@contextmanager
def plugins_off() -> Iterator[None]:
    """Skip pydantic's search of every installed package. An agent must not inherit the switch."""
    if _SWITCH in os.environ:
        yield
        return
    os.environ[_SWITCH] = "__all__"
    try:
        yield
    finally:
        del os.environ[_SWITCH]
