"""Lead to the gate the requests that its variables alone would not, and stop those that miss it."""

from __future__ import annotations

import os
import re
import socket
import sys
from contextlib import suppress
from functools import wraps
from importlib.util import find_spec
from typing import Any

_CLIENTS = ("httpx", "httpx2")


def start(settings: dict[str, Any]) -> None:
    _pin(settings["pinned"])
    _block(settings)
    sys.meta_path.insert(0, _OnImport(settings))


def _pin(pinned: dict[str, str | None]) -> None:
    """A `.env` must bring back neither a real key nor a real address, even with `override`."""
    for name, value in pinned.items():
        if value is None:
            os.environ.pop(name, None)
    kind = type(os.environ)
    set_item = kind.__setitem__

    def unless_pinned(environment: Any, name: str, value: str) -> None:
        if name not in pinned:
            set_item(environment, name, value)

    setattr(kind, "__setitem__", unless_pinned)  # noqa: B010


def _route_of(host: str, settings: dict[str, Any]) -> str:
    return next(
        (name for hosts, name in settings["hosts"].items() if re.fullmatch(hosts, host)), ""
    )


def _block(settings: dict[str, Any]) -> None:
    resolve = socket.getaddrinfo
    _, _, gate, token = settings["address"].split("/")

    @wraps(resolve)
    def unless_a_vendor(host: Any, *others: Any, **named: Any) -> Any:
        name = host.decode() if isinstance(host, bytes) else str(host)
        if name == "127.0.0.1" or not _route_of(name, settings):
            return resolve(host, *others, **named)
        port = int(gate.partition(":")[2])
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as connection:
            connection.sendall(f"GET /{token}/blocked/{name} HTTP/1.0\r\n\r\n".encode())
            connection.recv(1)
        raise socket.gaierror(socket.EAI_FAIL, f"toolcall-gate keeps this client from {name}")

    socket.getaddrinfo = unless_a_vendor


class _OnImport:
    """Patches httpx once the application has imported it, which most of its processes never do."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._waiting = settings, set(_CLIENTS)

    def find_spec(self, name: str, *_: Any) -> Any:
        if name not in self._waiting:
            return None
        self._waiting.remove(name)
        try:
            spec: Any = find_spec(name)
        finally:
            self._waiting.add(name)
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_patch(module: Any) -> None:
                load(module)
                if module.__name__ == name:
                    _patch(module, self._settings)

            spec.loader.exec_module = load_and_patch
        return spec


def _patch(httpx: Any, settings: dict[str, Any]) -> None:
    send, send_async = httpx.Client.send, httpx.AsyncClient.send

    def redirected(request: Any) -> Any:
        if route := _route_of(request.url.netloc.decode(), settings):
            request.url = httpx.URL(f"{settings['address']}/{route}{request.url.raw_path.decode()}")
            request.headers["host"] = request.url.netloc.decode()
        return request

    @wraps(send)
    def to_the_gate(client: Any, request: Any, **options: Any) -> Any:
        return send(client, redirected(request), **options)

    @wraps(send_async)
    async def to_the_gate_async(client: Any, request: Any, **options: Any) -> Any:
        return await send_async(client, redirected(request), **options)

    httpx.Client.send, httpx.AsyncClient.send = to_the_gate, to_the_gate_async
