"""Keep the interpreter and pydantic from doing work that a run does not need."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collection_paused() -> Iterator[None]:
    """Loading makes many objects and no garbage; collecting meanwhile doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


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
