"""One HTTP connection, under a wall-clock deadline and a cap on memory.

This drives httpcore, the engine of httpx, because only that level lets the deadline reach into
every DNS lookup, read and write. The timeouts of httpx start afresh with each read.
"""

import ipaddress
import os
import queue
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import httpcore

from gate import __version__
from gate.core.errors import NoAnswer
from gate.core.response import Response

MAX_REPLY = 16 * 1024 * 1024
_CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_HEADERS = {"user-agent": f"toolcall-gate/{__version__}", "accept-encoding": "gzip"}


class Unreachable(NoAnswer):
    """No connection could be made."""


class WentStale(NoAnswer):
    """A kept connection was closed with no answer. That is no failure, and costs no retry."""


class Connection:
    """For one thread and one host. A shared pool costs many times the CPU."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._host = parts.netloc.rpartition("@")[2]
        self._is_local = parts.hostname in ("localhost", "127.0.0.1", "::1", "0.0.0.0")
        self._clock = _Clock()
        self._proxy = _proxy_for(parts.scheme, self._host)
        self._used = False
        self._pool = httpcore.ConnectionPool(
            ssl_context=ssl_context() if parts.scheme == "https" else None,
            proxy=self._proxy,
            max_connections=1,
            network_backend=_Backend(self._clock),
        )

    def request(
        self, method: str, url: str, headers: dict[str, str], content: bytes, seconds: float
    ) -> Response:
        self._clock.deadline = time.monotonic() + seconds
        was_used, self._used = self._used, False
        try:
            response = self._send(method, url, headers, content)
        except httpcore.ConnectTimeout:
            raise Unreachable(
                self._unreachable(f"no connection in {seconds:g} s"), "retry"
            ) from None
        except httpcore.TimeoutException:
            advice = "raise `timeout`, or lower --concurrency"
            raise NoAnswer(f"no whole answer came in {seconds:g} s: {advice}", "retry") from None
        except (httpcore.ConnectError, httpcore.ProxyError) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                advice = "put its authority's certificate in the file that SSL_CERT_FILE names"
                message = f"the certificate of {self._host} is not trusted ({error}): {advice}"
                raise NoAnswer(message, "stop") from None
            raise Unreachable(self._unreachable(str(error)), "retry") from None
        except (httpcore.NetworkError, httpcore.ProtocolError, zlib.error) as error:
            if was_used and not self._clock.heard:
                raise WentStale("the server closed an idle connection", "retry") from None
            message = f"the connection to {self._host} broke ({error}): try again later"
            raise NoAnswer(message, "retry") from None
        self._used = response.headers.get("connection") != "close"
        return response

    def close(self) -> None:
        self._pool.close()

    def _send(self, method: str, url: str, headers: dict[str, str], content: bytes) -> Response:
        self._clock.heard = False
        if not url.isascii():
            url = url.replace(self._host, self._host.encode("idna").decode(), 1)
            url = quote(url, safe="%/:?&=@[]+,;")
        sent = {"host": urlsplit(url).netloc, **_HEADERS, **headers}
        with self._pool.stream(method, url, headers=list(sent.items()), content=content) as answer:
            got = {k.decode("latin-1").lower(): v.decode("latin-1") for k, v in answer.headers}
            body = _read_bounded(answer.iter_stream(), got.get("content-encoding", ""))
        return Response(answer.status, got, body)

    def _unreachable(self, reason: str) -> str:
        advice = "start the server, or correct `base_url`"
        if self._proxy:
            advice = "the request went to a proxy, so check HTTPS_PROXY, HTTP_PROXY and NO_PROXY"
        elif self._is_local and os.environ.get("TOOLCALL_GATE_IN_CONTAINER"):
            advice = (
                "in the Action, localhost is the Action's own container, so use "
                "`org/toolcall-gate/host@v1`, a service "
                "container's name, or 172.17.0.1 for a server that an earlier step started on "
                "0.0.0.0"
            )
        return f"cannot reach {self._host} ({reason}): {advice}"


@cache
def ssl_context() -> ssl.SSLContext:
    """The usual authorities, and any that the usual variables add."""
    import certifi

    context = ssl.create_default_context(cafile=certifi.where())
    for name in (*_CA_FILES, "SSL_CERT_DIR"):
        if path := os.environ.get(name):
            try:
                context.load_verify_locations(*((path,) if name in _CA_FILES else (None, path)))
            except OSError as error:
                message = f"cannot read the certificates in {name} ({error}): correct or unset it"
                raise NoAnswer(message, "stop") from None
    return context


def _proxy_for(scheme: str, host: str) -> httpcore.Proxy | None:
    if not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    address = proxies.get(scheme) or proxies.get("all")
    if not address or proxy_bypass(host) or _is_in_range(host, proxies.get("no", "")):
        return None
    parts = urlsplit(address if "://" in address else f"http://{address}")
    if parts.scheme not in ("http", "https"):
        raise NoAnswer(f"a {parts.scheme} proxy is not supported: set HTTPS_PROXY instead", "stop")
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    context = ssl_context() if parts.scheme == "https" else None
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return httpcore.Proxy(url, login, ssl_context=context)


def _is_in_range(host: str, no_proxy: str) -> bool:
    """Whether the host is an address within a CIDR range of the list. A name is not looked up."""
    for entry in no_proxy.replace(",", " ").split():
        with suppress(ValueError):
            address = ipaddress.ip_address(urlsplit(f"//{host}").hostname or "")
            if address in ipaddress.ip_network(entry, strict=False):
                return True
    return False


def _read_bounded(chunks: Iterable[bytes], encoding: str) -> bytes:
    inflater = zlib.decompressobj(47) if encoding.lower() in ("gzip", "deflate") else None
    body = bytearray()
    for chunk in chunks:
        body += inflater.decompress(chunk, MAX_REPLY + 1 - len(body)) if inflater else chunk
        if len(body) + (len(inflater.unused_data) if inflater else 0) > MAX_REPLY:
            raise NoAnswer("the reply is larger than 16 MB and was cut off: set `max_tokens`")
    return bytes(body)


class _Clock:
    deadline = 0.0
    heard = False

    def left(self, timeout: type[httpcore.TimeoutException]) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise timeout
        return min(seconds, 86_400)


class _Backend(httpcore.NetworkBackend):
    def __init__(self, clock: _Clock) -> None:
        self._clock = clock

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        *others, last = self._addresses(host, port)
        for address in others:
            try:
                return self._connect(address, port, len(others) + 1)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return self._connect(last, port, 1)

    def _connect(self, address: str, port: int, shares: int) -> httpcore.NetworkStream:
        seconds = min(self._clock.left(httpcore.ConnectTimeout) / shares, 15)
        return _Stream(httpcore.SyncBackend().connect_tcp(address, port, seconds), self._clock)

    def _addresses(self, host: str, port: int) -> list[str]:
        try:
            return [str(ipaddress.ip_address(host))]
        except ValueError:
            pass
        answers: queue.SimpleQueue[list[str] | Exception] = queue.SimpleQueue()

        def look_up() -> None:
            try:
                found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
                answers.put(list(dict.fromkeys(str(entry[4][0]) for entry in found)))
            except (OSError, UnicodeError) as error:
                answers.put(error)

        # A lookup takes no timeout, so it runs where it can be left behind.
        threading.Thread(target=look_up, daemon=True).start()
        try:
            answer = answers.get(timeout=self._clock.left(httpcore.ConnectTimeout))
        except queue.Empty:
            raise httpcore.ConnectTimeout from None
        if isinstance(answer, Exception):
            raise httpcore.ConnectError(str(answer))
        return answer


class _Stream(httpcore.NetworkStream):
    def __init__(self, inner: httpcore.NetworkStream, clock: _Clock) -> None:
        self._inner, self._clock = inner, clock

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        data = self._inner.read(max_bytes, self._clock.left(httpcore.ReadTimeout))
        self._clock.heard |= bool(data)
        return data

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), 65_536):
            seconds = self._clock.left(httpcore.WriteTimeout)
            self._inner.write(buffer[start : start + 65_536], seconds)

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        seconds = self._clock.left(httpcore.ConnectTimeout)
        return _Stream(self._inner.start_tls(ssl_context, server_hostname, seconds), self._clock)

    def close(self) -> None:
        self._inner.close()

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)
