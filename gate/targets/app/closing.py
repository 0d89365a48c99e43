"""The text that ends an application's work on a case, and what its return gives away."""

import json
import re
from dataclasses import replace

from gate.core.chat import Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import dumps
from gate.core.response import Response
from gate.protocols.codec import codec_of
from gate.protocols.stable import settings_of

# No application says this by itself, so it can be known when it comes back.
CLOSING_TEXT = "All done, and that is the end of this turn."
_CLOSING_ID = "resp_toolcall_gate_closing"
_STRUCTURED = re.compile(r'"(json_schema|json_object|application/json)"')


def response_with(reply: Reply, request: Request) -> Response:
    """Write a reply in the protocol of the request, and streamed if that asked for a stream."""
    assert request.native
    codec, reply = codec_of(request.native.protocol), replace(reply, model=request.model)
    if request.stream:
        content = codec.encode_stream(reply, request)
        return Response(200, {"content-type": codec.stream_type}, content)
    return Response(200, {}, json.dumps(codec.encode_reply(reply)).encode())


def closing_for(request: Request) -> Response:
    return response_with(Reply(CLOSING_TEXT, id=_CLOSING_ID), request)


def takes_plain_text(request: Request) -> bool:
    """Say whether the closing text is a reply that the model itself could have given."""
    wants_json = _STRUCTURED.search(dumps(settings_of(request)))
    return request.tool_choice != "required" and not wants_json


def follows_a_closing(request: Request) -> bool:
    """Say whether a request goes on with a conversation that the gate has already closed."""
    assert request.native
    if request.native.value.get("previous_response_id") == _CLOSING_ID:
        return True
    texts = (request.system, *(message.text for message in request.messages))
    return any(CLOSING_TEXT in text for text in texts)


def stale_answer(words: str) -> NoAnswer | None:
    """Tell of an application that did not ask, and still answered with the closing text."""
    if CLOSING_TEXT not in words:
        return None
    return NoAnswer("the app repeated an earlier answer of the gate's: turn off its reply cache")
