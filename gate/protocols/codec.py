"""A codec turns one protocol's requests and replies into the gate's own types, and back."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module

from gate.core.chat import Json, JsonObject, Message, Native, Reply, Request, Tool
from gate.protocols.endpoint import Endpoint
from gate.protocols.merging import rebased
from gate.protocols.parts import note_misplaced_calls
from gate.protocols.vendors import Vendor

# SDKs disagree on how a base address ends, so a protocol is known by the end of the path.
_PATHS = {
    "openai-chat": r"/chat/completions$",
    "openai-responses": r"/responses$",
    "anthropic": r"/messages$",
    "gemini": r":(streamG|g)enerateContent$",
    "bedrock": r"/converse(-stream)?$",
    "bedrock-invoke": r"/model/.*(anthropic|inference-profile).*/invoke(-with-response-stream)?$",
}


@dataclass(frozen=True, slots=True)
class Codec:
    """The package named after a protocol has one of these, as `CODEC`.

    Whatever reads raises `OffProtocol` if a body breaks the protocol.
    """

    name: str
    tool_name: str  # the pattern of a legal one
    path: Callable[[str, str, bool], str]  # from the base address, the model and `stream`
    auth: Callable[[Endpoint], dict[str, str]]

    read_request: Callable[[JsonObject, str], Request]  # also takes the path
    read_messages: Callable[[list[Json]], list[Message]]
    read_tools: Callable[[list[Json]], list[Tool]]
    write_request: Callable[[Request, Vendor], JsonObject]
    # Adds what cannot change the answer, and so has no part in the key of a cached reply.
    add_for_sending: Callable[[JsonObject, Endpoint], JsonObject]

    read_reply: Callable[[JsonObject, Request, Reply], None]
    write_reply: Callable[[Reply], JsonObject]

    stream_type: str
    events: Callable[[bytes], Iterator[JsonObject]]
    fold: Callable[[Iterable[JsonObject], Reply], JsonObject]  # events to a plain reply's body
    unfold: Callable[[JsonObject, Request], Iterator[bytes]]

    def decode_request(self, body: JsonObject, path: str = "") -> Request:
        return replace(self.read_request(body, path), native=Native(self.name, body))

    def encode_request(self, request: Request, vendor: Vendor) -> JsonObject:
        """Write a request. Of one that was decoded, only what has changed since is rewritten."""
        written = self.write_request(request, vendor)
        if request.native is None or request.native.protocol != self.name:
            return written
        original = request.native.value
        unchanged = self.write_request(self.decode_request(original), vendor)
        body: JsonObject = rebased(original, unchanged, written)
        return body

    def decode_reply(self, body: JsonObject, request: Request, reply: Reply) -> None:
        """Fill in `reply`, which keeps what was read so far if this raises."""
        reply.body = Native(self.name, body)
        self.read_reply(body, request, reply)
        note_misplaced_calls(body, reply)

    def encode_reply(self, reply: Reply) -> JsonObject:
        if reply.body and reply.body.protocol == self.name:
            return dict(reply.body.value)
        return self.write_reply(reply)

    def encode_stream(self, reply: Reply, request: Request) -> bytes:
        return b"".join(self.unfold(self.encode_reply(reply), request))


@cache
def codec_of(protocol: str) -> Codec:
    codec: Codec = import_module(f"gate.protocols.{protocol.replace('-', '_')}").CODEC
    return codec


def codec_for_path(path: str) -> Codec | None:
    for protocol, pattern in _PATHS.items():
        if re.search(pattern, path.partition("?")[0]):
            return codec_of(protocol)
    return None


def protocol_of_reply(body: JsonObject) -> str | None:
    """Tell whose whole reply a body is. None stands for anything else, such as a bare message."""
    if "choices" in body and body.get("object") != "chat.completion.chunk":
        return "openai-chat"
    if "candidates" in body or "promptFeedback" in body:
        return "gemini"
    if isinstance(body.get("output"), list):
        return "openai-responses"
    if isinstance(body.get("output"), dict):
        return "bedrock"
    if "stop_reason" in body and isinstance(body.get("content"), list):
        return "anthropic"
    return None
