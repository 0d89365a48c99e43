"""The loopback server that an application takes for its model."""

import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from io import BufferedReader

from gate.core.chat import Envelope
from gate.core.response import Response
from gate.system.loopback import Handler, LoopbackServer
from gate.targets.app.environment import DUMMY_KEY
from gate.targets.app.stand_ins import StandIns

# Credentials, and what belongs to one connection.
_NOT_SENT_ON = re.compile(
    r"(proxy-)?authorization|(x-|x-goog-)?api-key|x-amz-(date|security-token|content-sha256)"
    r"|host|connection|keep-alive|content-length|accept-encoding|transfer-encoding|te|expect"
)
_KEY_IN_QUERY = re.compile(r"(?<=[?&])key=[^&]*&?")


@dataclass(frozen=True, slots=True)
class Incoming:
    """A request from the application."""

    envelope: Envelope
    content: bytes
    port: int  # that it came from


def refusal(status: int, message: str) -> Response:
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
    return Response(status, {"x-should-retry": "false"}, json.dumps(body).encode())


class Listener(LoopbackServer):
    """Each process gets a secret token as the first part of its path. Nothing else is served."""

    def __init__(self) -> None:
        self.answerers: dict[str, Callable[[Incoming], Response]] = {}
        self.has_met_http2 = False  # from some process, since its token cannot be read
        self.stand_ins: dict[str, StandIns] = {}
        super().__init__(_Handler)

    def address_of(self, token: str) -> str:
        return f"http://127.0.0.1:{self.server_port}/{token}"


def new_token() -> str:
    return secrets.token_hex(16)


class _Handler(Handler):
    server: Listener
    raw_requestline: bytes

    def handle_one_request(self) -> None:
        """A preload speaks lines of JSON on the same port."""
        assert isinstance(self.rfile, BufferedReader)
        if not self.rfile.peek(1).startswith(b"{"):
            return super().handle_one_request()
        self.close_connection, first = True, json.loads(self.rfile.readline())
        if stand_ins := self.server.stand_ins.get(first.get("token")):
            stand_ins.take(first, self.rfile, self.wfile)

    def parse_request(self) -> bool:
        if self.raw_requestline.startswith(b"PRI * HTTP/2"):
            self.server.has_met_http2 = True
        return super().parse_request()

    def do_POST(self) -> None:
        token, route, path = [*self.path.removeprefix("/").split("/", 2), "", ""][:3]
        answer = self.server.answerers.get(token)
        if answer is None:
            self.close_connection = True  # its body stays unread
            response = refusal(403, "toolcall-gate is not waiting for a request at this address")
        else:
            sent = ((name.lower(), value) for name, value in self.headers.items())
            own = tuple(pair for pair in sent if not _NOT_SENT_ON.fullmatch(pair[0]))
            path = _KEY_IN_QUERY.sub("", f"/{path}")
            has_bearer_key = self.headers.get("authorization") == f"Bearer {DUMMY_KEY}"
            envelope = Envelope(self.command, path, own, route, has_bearer_key)
            response = answer(Incoming(envelope, self.read_body(), self.client_address[1]))
        kept = ("content-type", "retry-after", "x-should-retry")
        headers = {name: response.headers[name] for name in kept if response.headers.get(name)}
        self.respond(response.status, response.content, headers)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST
