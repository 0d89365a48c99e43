"""The way in to every wire format: a request as bytes, and bytes as a reply."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Protocol, cast
from urllib.parse import unquote, urlsplit, urlunsplit

from gate.core import jsontext
from gate.core.chat import Json, JsonObject, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.kinds import FindingKind
from gate.core.response import Response
from gate.protocols.common import OffProtocol, is_json, merged
from gate.protocols.endpoint import Endpoint
from gate.protocols.failures import ErrorInBody, error_message, judge_error, raise_any_error
from gate.protocols.names import legalised

_TOKEN_LIMITS = (
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens"),
)
_NOT_A_STREAM = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[<]")


class Format(Protocol):
    """What each module named after a protocol offers."""

    TOOL_NAME: str  # the pattern of a legal one

    def path(self, endpoint: Endpoint, stream: bool) -> str: ...
    def auth(self, endpoint: Endpoint) -> dict[str, str]: ...
    def build(self, request: Request, endpoint: Endpoint) -> JsonObject: ...
    def events(self, content: bytes) -> Iterator[JsonObject]: ...
    def fold(self, events: Iterable[JsonObject], reply: Reply) -> JsonObject: ...
    def parse(self, body: JsonObject, request: Request, reply: Reply) -> None: ...


@cache
def format_of(protocol: str) -> Format:
    return cast(Format, import_module(f"gate.protocols.{protocol.replace('-', '_')}"))


class EncodedRequest:
    """One request in an endpoint's format, which can also read the answer to it."""

    def __init__(self, endpoint: Endpoint, request: Request) -> None:
        self._format = format_of(endpoint.protocol)
        request, self._names = legalised(request, self._format.TOOL_NAME, endpoint.vendor.call_id)
        self.endpoint, self.request = endpoint, request
        self.body = merged(self._format.build(request, endpoint), endpoint.params)
        self.body = merged(self.body, request.params)
        self.url = join_url(endpoint.base_url, self._format.path(endpoint, request.stream))
        self.streamed = False
        self.folded: Json = None  # what the stream added up to

    def read(self, response: Response) -> Reply:
        """The reply, which may hold a fault. Raises `NoAnswer` if there is none to judge."""
        status, text = response.status, response.content.decode("utf-8-sig", "replace")
        reply = Reply()
        try:
            if status // 100 != 2:
                return judge_error(status, response.headers, text, self.request, self.endpoint)
            self._format.parse(self._body(response, text, reply), self.request, reply)
        except ErrorInBody as error:
            text = jsontext.dumps(error.payload)
            return judge_error(error.status, response.headers, text, self.request, self.endpoint)
        except OffProtocol as error:
            reply.fail(FindingKind.PROTOCOL_ERROR, f"the reply is off its protocol: {error}")
        self._check_limit(reply)
        _check_ids(reply, optional=self.endpoint.protocol == "gemini")
        if self._names:
            reply.calls = [replace(c, name=self._names.get(c.name, c.name)) for c in reply.calls]
        return reply

    def _body(self, response: Response, text: str, reply: Reply) -> JsonObject:
        labelled = "stream" in response.headers.get("content-type", "")
        may_stream = self.request.stream or labelled
        self.streamed = may_stream and not _NOT_A_STREAM.match(response.content)
        if self.streamed != self.request.stream:
            reply.warn(
                "a stream came unasked"
                if self.streamed
                else "a stream was asked for, and none came"
            )
        if not self.streamed:
            return read_json(text)
        self.folded = body = self._format.fold(self._format.events(response.content), reply)
        return body

    def _check_limit(self, reply: Reply) -> None:
        """Some servers label a reply that ran into the token limit as complete."""
        nested = self.body.get("generationConfig") or self.body.get("inferenceConfig")
        settings = nested if isinstance(nested, dict) else self.body
        limit = next((settings[key] for key in _TOKEN_LIMITS if key in settings), None)
        if isinstance(limit, int) and 0 < limit <= reply.usage.output_tokens:
            whole = bool(reply.calls) and all(is_json(call.arguments) for call in reply.calls)
            if not whole:
                detail = f"the reply was cut off: it used all {limit} tokens; raise the limit"
                reply.fail(FindingKind.TRUNCATED, detail)


def read_json(text: str) -> JsonObject:
    try:
        body = jsontext.loads_verbatim(text)
    except ValueError:
        message = f"the endpoint answered with something other than JSON ({error_message(text)})"
        raise NoAnswer(f"{message}: check `base_url`", "retry") from None
    body = body[0] if isinstance(body, list) and len(body) == 1 else body
    if not isinstance(body, dict):
        raise NoAnswer(f"the endpoint answered with {jsontext.describe(body)}", "retry")
    raise_any_error(body)
    return body


def join_url(base_url: str, path: str) -> str:
    """`path` under `base_url`, whose query is kept and whose login is not."""
    base = urlsplit(base_url)
    path, _, query = path.partition("?")
    query = "&".join(filter(None, (base.query, query)))
    whole = base.path.rstrip("/").removesuffix(path) + path if path else base.path
    return urlunsplit((base.scheme, base.netloc.rpartition("@")[2], whole, query, ""))


def headers_for(endpoint: Endpoint) -> dict[str, str]:
    headers = {"content-type": "application/json"}
    base = urlsplit(endpoint.base_url)
    if base.username:
        login = unquote(f"{base.username}:{base.password or ''}").encode()
        headers["authorization"] = f"Basic {base64.b64encode(login).decode()}"
    auth = format_of("openai-chat" if endpoint.is_agent else endpoint.protocol).auth(endpoint)
    headers |= {name: value for name, value in auth.items() if value}
    return headers | {name.lower(): value.strip() for name, value in endpoint.headers.items()}


def _check_ids(reply: Reply, *, optional: bool) -> None:
    ids = [call.id for call in reply.calls if call.id or not optional]
    if len(set(ids)) < len(ids):
        detail = "calls cannot be told apart: two of them share an id, so neither can be answered"
        reply.fail(FindingKind.PROTOCOL_ERROR, detail)
    elif "" in ids:
        reply.warn("a call has no id")
        # The next turn must name the call that it answers.
        reply.calls = [replace(call, id=call.id or "noid00000") for call in reply.calls]
        reply.native = None
