"""Bedrock's InvokeModel with a body of Anthropic's Messages, which only an application speaks."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote, unquote

from gate.core.chat import JsonObject, Request
from gate.protocols import anthropic, bedrock, sse
from gate.protocols.bedrock import frames
from gate.protocols.failures import raise_any_error
from gate.protocols.reading import OffProtocol
from gate.protocols.vendors import Vendor

_STREAMED = "-with-response-stream"


def _path(base_url: str, model: str, stream: bool) -> str:
    return f"/model/{quote(model, '')}/invoke{_STREAMED if stream else ''}"


def _read_request(body: JsonObject, path: str) -> Request:
    named = re.search(r"/model/(.+)/invoke", path)
    request = anthropic.CODEC.read_request(body, path)
    return replace(request, model=unquote(named[1]) if named else "", stream=_STREAMED in path)


def _write_request(request: Request, vendor: Vendor) -> JsonObject:
    body = anthropic.CODEC.write_request(request, vendor)
    return {key: value for key, value in body.items() if key not in ("model", "stream")}


def _events(content: bytes) -> Iterator[JsonObject]:
    for chunk in frames.events(content):
        try:
            event = {**json.loads(base64.b64decode(chunk["bytes"]))}
        except (KeyError, ValueError, TypeError):
            raise OffProtocol("a chunk of the stream cannot be read") from None
        raise_any_error(event)
        yield event


def _unfold(body: JsonObject, request: Request) -> Iterator[bytes]:
    for event in sse.events(b"".join(anthropic.CODEC.unfold(body, request))):
        yield frames.frame("chunk", bytes=base64.b64encode(json.dumps(event).encode()).decode())


CODEC = replace(
    anthropic.CODEC,
    name="bedrock-invoke",
    path=_path,
    auth=bedrock.CODEC.auth,
    read_request=_read_request,
    write_request=_write_request,
    stream_type=bedrock.CODEC.stream_type,
    events=_events,
    unfold=_unfold,
)
