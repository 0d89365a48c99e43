"""The text that ends an application's work on a case, and what its return gives away."""

import json
import re
from contextlib import suppress
from dataclasses import replace

from gate.core.chat import Json, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.jsontext import dumps
from gate.core.response import Response
from gate.protocols.codec import codec_of
from gate.protocols.stable import settings_of
from gate.schema.matchers.comparing import ABSENT
from gate.schema.samples import sample, surely_fits
from gate.schema.shapes import compile_schema
from gate.schema.syntax import BadSchema
from gate.suite.variables import map_strings

# No application says this by itself, so it can be known when it comes back.
CLOSING_TEXT = "All done, and that is the end of this turn."
PAUSE_TEXT = "Done."  # ends a turn that another follows, and so may come back in its history
_CLOSING_ID = "resp_toolcall_gate_closing"
_SCHEMA_KEYS = ("schema", "responseJsonSchema", "responseSchema")
_STRUCTURED = re.compile(r'"(json_schema|json_object|application/json)"')


def response_with(reply: Reply, request: Request) -> Response:
    """Write a reply in the protocol of the request, and streamed if that asked for a stream."""
    assert request.native
    codec, reply = codec_of(request.native.protocol), replace(reply, model=request.model)
    if request.stream:
        content = codec.encode_stream(reply, request)
        return Response(200, {"content-type": codec.stream_type}, content)
    return Response(200, {}, json.dumps(codec.encode_reply(reply)).encode())


def closing_for(request: Request, text: str = CLOSING_TEXT) -> Response:
    """Write the gate's own text as a reply, inside whatever JSON the request asks for."""
    reply = Reply(text, id=_CLOSING_ID if text == CLOSING_TEXT else "")
    if (schema := _output_schema(settings_of(request))) is not None:
        with suppress(BadSchema):
            shape = compile_schema(schema)
            if (value := sample(shape, optional=True)) is not ABSENT:
                worded = map_strings(value, lambda _: text)
                reply.text = dumps(worded if surely_fits(worded, shape) else value)
    return response_with(reply, request)


def _output_schema(settings: Json) -> Json:
    """Each protocol has a place of its own for it, and some have two."""
    if not isinstance(settings, dict):
        return None
    for key, value in settings.items():
        found = value if key in _SCHEMA_KEYS and isinstance(value, dict) else _output_schema(value)
        if found is not None:
            return found
    return None


def takes_plain_text(request: Request) -> bool:
    """Say whether the closing text is a reply that the model itself could have given."""
    wants_json = _STRUCTURED.search(dumps(settings_of(request)))
    return request.tool_choice != "required" and not wants_json


def follows_a_closing(request: Request) -> bool:
    """Say whether a request goes on with a conversation that the gate has already closed."""
    assert request.native
    if request.native.value.get("previous_response_id") == _CLOSING_ID:
        return True
    return any(CLOSING_TEXT in text for text in request.texts)


def stale_answer(words: str) -> NoAnswer | None:
    """Tell of an application that did not ask, and still answered with the closing text."""
    if CLOSING_TEXT not in words:
        return None
    return NoAnswer("the app repeated an earlier answer of the gate's: turn off its reply cache")
