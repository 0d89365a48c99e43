"""Serve a scripted model on loopback."""

import json
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from gate.testing.dialects import dialect_for
from gate.testing.turns import Received, Turn, http_error


class LoopbackServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def __init__(self, handler: type["Handler"], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), handler)
        self.open_sockets: set[socket.socket] = set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # the parent's also looks up the host's name, which is slow
        self.server_port = self.socket.getsockname()[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def stop(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in list(self.open_sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: LoopbackServer

    def handle(self) -> None:
        self.server.open_sockets.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.open_sockets.discard(self.connection)

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def read_body(self) -> bytes:
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline().split(b";")[0], 16) + 2)[:-2]:
            body += chunk
        return body

    def respond(self, turn: Turn) -> None:
        self.send_response_only(turn.status)
        headers = {"content-type": "application/json", "content-length": str(len(turn.body))}
        for name, value in (headers | {k.lower(): v for k, v in turn.headers.items()}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(turn.body)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(LoopbackServer):
    def __init__(
        self,
        answer: Callable[[Received], Turn],
        requests: list[Received],
        closed: threading.Event,
        port: int,
    ) -> None:
        self.answer, self.requests, self.closed = answer, requests, closed
        super().__init__(_ModelHandler, port)


class _ModelHandler(Handler):
    server: Server

    def do_GET(self) -> None:
        if self.path.removeprefix("/v1") != "/requests":
            return self.respond(http_error(404, {"error": {"message": "no such path"}}))
        self.respond(http_error(200, [request.body for request in self.server.requests]))

    def do_POST(self) -> None:
        raw, dialect = self.read_body(), dialect_for(self.path)
        if dialect is None:
            return self.respond(http_error(404, {"error": {"message": "no such path"}}))
        try:
            received = dialect.decode(json.loads(raw), self.path)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            problem = {"type": "invalid_request_error", "message": f"bad request: {error!r}"}
            return self.respond(http_error(400, {"type": "error", "error": problem}))
        headers = {name.lower(): value for name, value in self.headers.items()}
        turn = self.server.answer(replace(received, path=self.path, headers=headers))
        if turn.delay or turn.kind == "hang":
            self.server.closed.wait(None if turn.kind == "hang" else turn.delay)
        if turn.kind == "drop":
            self.respond(http_error(200, b"{", {"content-length": "100"}))
        elif turn.kind == "http":
            self.respond(turn)
        elif turn.kind == "reply" and received.stream:
            body = b"".join(dialect.stream(turn, received))
            self.respond(http_error(200, body, {"content-type": dialect.STREAM_TYPE}))
        elif turn.kind == "reply":
            self.respond(http_error(200, dialect.encode(turn, received)))
        self.close_connection |= turn.kind in ("drop", "hang")
