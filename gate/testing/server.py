"""Serve a scripted model on loopback."""

import json
import threading
from collections.abc import Callable
from dataclasses import replace

from gate.protocols.codec import codec_for_path
from gate.protocols.reading import OffProtocol
from gate.system.loopback import Handler, LoopbackServer
from gate.testing.translation import as_received, as_reply
from gate.testing.turns import Received, Turn

_NO_SUCH_PATH = {"error": {"message": "no such path"}}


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
        if self.path.removeprefix("/v1") == "/requests":
            self.respond_json(200, [request.body for request in self.server.requests])
        else:
            self.respond_json(404, _NO_SUCH_PATH)

    def do_POST(self) -> None:
        raw, codec = self.read_body(), codec_for_path(self.path)
        if codec is None:
            self.respond_json(404, _NO_SUCH_PATH)
            return
        try:
            request = codec.decode_request(json.loads(raw), self.path)
        except (ValueError, OffProtocol) as error:
            problem = {"type": "invalid_request_error", "message": f"bad request: {error}"}
            self.respond_json(400, {"type": "error", "error": problem})
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        received = replace(as_received(request), path=self.path, headers=headers)
        turn = self.server.answer(received)
        if turn.kind == "hang":
            self.server.closed.wait()
            self.close_connection = True
            return
        if turn.delay:
            self.server.closed.wait(turn.delay)
        if turn.kind == "drop":
            self.respond(200, b"{", {"content-length": "100"})
            self.close_connection = True
        elif turn.kind == "http":
            self.respond(turn.status, turn.body, turn.headers)
        elif received.stream:
            body = codec.encode_stream(as_reply(turn, received), request)
            self.respond(200, body, {"content-type": codec.stream_type})
        else:
            self.respond_json(200, codec.encode_reply(as_reply(turn, received)))
