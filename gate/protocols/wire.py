"""The client's side of every protocol: a request as bytes, and bytes as a reply."""

import base64
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote, unquote, urlsplit, urlunsplit

from gate.core import jsontext
from gate.core.chat import Call, Envelope, Json, JsonObject, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.kinds import FindingKind
from gate.core.response import Response
from gate.protocols.adaptations import Adaptations, adapted, permitted, suggested_by
from gate.protocols.codec import codec_of
from gate.protocols.endpoint import Endpoint, bearer_auth
from gate.protocols.failures import (
    Adaptable,
    ErrorInBody,
    Rejected,
    complaint_in,
    error_message,
    judge_error,
    raise_any_error,
)
from gate.protocols.merging import merged
from gate.protocols.names import legalised
from gate.protocols.parts import calls_within
from gate.protocols.reading import OffProtocol, is_json
from gate.protocols.reasoning import move_inline_reasoning
from gate.protocols.stable import stable_body
from gate.protocols.variation import varied

_TOKEN_LIMITS = (
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "maxTokens"),
)
_REFUSALS = (400, 403, 422)  # Bedrock refuses a cache point with 403
_VERSION = re.compile(r"v\d\w*")
_ONLY_ABOUT_THE_CALLER = re.compile(
    r"user-agent|accept.*|sec-.*|x-stainless-.*|x-goog-api-client|amz-sdk-.*|baggage|.*trace.*"
    r"|idempotency-key|.*-(request|session|correlation|span|parent)-id|x-datadog-.*|x-b3-.*"
)
_NOT_A_STREAM = re.compile(rb"(\xef\xbb\xbf)?\s*[{\[<]")


@dataclass(frozen=True, slots=True)
class OpaqueRequest:
    """An application's request that asks for no reply, and is sent on unread."""

    endpoint: Endpoint
    url: str
    envelope: Envelope
    content: bytes

    @property
    def cached_as(self) -> Json:
        return [_deciding(self.envelope), hashlib.sha256(self.content).hexdigest()]


class EncodedRequest:
    """One request in an endpoint's protocol, which can also read the answer to it."""

    def __init__(
        self, endpoint: Endpoint, request: Request, adaptations: Adaptations = frozenset()
    ) -> None:
        self._as_given = (endpoint, request)
        self.adaptations = permitted(adaptations, endpoint, request)
        if self.adaptations:
            endpoint, request = adapted(self.adaptations, endpoint, request)
        self._codec = codec = codec_of(endpoint.protocol)
        self._names: dict[str, str] = {}
        if request.native is None:
            request, self._names = legalised(request, codec.tool_name, endpoint.vendor.call_id)
        self.endpoint = endpoint
        self.request = replace(
            request,
            model=endpoint.model or request.model,
            max_tokens=endpoint.max_tokens or request.max_tokens,
            params=endpoint.params | request.params,
        )
        body = merged(codec.encode_request(self.request, endpoint.vendor), endpoint.params)
        self.body = merged(body, request.params)  # all that can change the answer
        path = codec.path(endpoint.base_url, self.request.model, request.stream)
        self.url = join_url(endpoint.base_url, path)
        if request.envelope.path:
            self.url = under(endpoint, self._own_path(path))
        self.streamed = False
        self.folded: Json = None  # what the stream added up to

    def _own_path(self, usual: str) -> str:
        """Give an application's path, unless the target overrides a model or stream in it."""
        request, path = self.request, self.request.envelope.path
        assert request.native
        if "/deployments/" in path and self.endpoint.model:
            return re.sub(r"(?<=/deployments/)[^/]+", quote(self.endpoint.model, ""), path)
        own = self._codec.read_request(request.native.value, path)
        is_in_path = "model" not in request.native.value and "/deployments/" not in path
        if is_in_path and (own.model, own.stream) != (request.model, request.stream):
            return usual
        bare, mark, query = path.partition("?")
        return (
            usual + mark + query if usual.removeprefix("/v1") == bare.removeprefix("/v1") else path
        )

    @cached_property
    def sent(self) -> JsonObject:
        """The body as it goes out. No mark is added to a request that an application wrote."""
        body = self.body
        if not self.request.native:
            body = self._codec.add_for_sending(body, self.endpoint)
            # A null in `params` also removes a key that we would add.
            removed = [key for key, value in self.request.params.items() if value is None]
            body = {key: value for key, value in body.items() if key not in removed}
        return varied(body, self.endpoint.protocol, self.request)

    @cached_property
    def cached_as(self) -> Json:
        """What two requests have in common if one's reply may stand for the other's."""
        body = varied(self.body, self.endpoint.protocol, self.request)
        if app := self.endpoint.app:
            return [_deciding(self.request.envelope), stable_body(body, app.volatile)]
        return body

    def read(self, response: Response) -> Reply:
        """The reply, which may hold a fault. Raises `NoAnswer` if there is none to judge."""
        status, text = response.status, response.text
        reply = Reply()
        try:
            if status // 100 != 2:
                return self._judge_error(status, response, text)
            self._codec.decode_reply(self._body(response, text, reply), self.request, reply)
        except ErrorInBody as error:
            text = jsontext.dumps(error.payload)
            return self._judge_error(error.status, response, text)
        except OffProtocol as error:
            reply.fail(FindingKind.PROTOCOL_ERROR, f"the reply is off its protocol: {error}")
            # What could not be read may still hold a call that the case forbids.
            reply.stray_calls += calls_within(self._readable(response, reply))
        move_inline_reasoning(reply)
        self._check_limit(reply)
        _check_ids(reply, optional=self.endpoint.protocol == "gemini")
        if self._names:
            reply.calls = list(map(self._with_real_name, reply.calls))
            reply.stray_calls = list(map(self._with_real_name, reply.stray_calls))
        return reply

    def _readable(self, response: Response, reply: Reply) -> list[Json]:
        """Give the body, or else as many of the stream's events as can be read."""
        if reply.body:
            return [_without_echo(reply.body.value)]
        events = []
        with suppress(ErrorInBody, NoAnswer, OffProtocol):
            for event in self._codec.events(response.content):
                events.append(_without_echo(event.get("response") or event))
        return events

    def _judge_error(self, status: int, response: Response, text: str) -> Reply:
        try:
            return judge_error(status, response.headers, text, self.request, self.endpoint)
        except NoAnswer as error:
            complaint = complaint_in(text)
            # Such an error may quote the rest of the request, and so seem to refuse that too.
            blames_setting = isinstance(error, Rejected) and error.setting in complaint.lower()
            if status not in _REFUSALS or blames_setting:
                raise
            for adaptation in suggested_by(complaint, self.request):
                other = EncodedRequest(*self._as_given, self.adaptations | {adaptation})
                if other.sent != self.sent:
                    raise Adaptable(str(error), adaptation) from None
            raise

    def _with_real_name(self, call: Call) -> Call:
        return replace(call, name=self._names.get(call.name, call.name))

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
        self.folded = body = self._codec.fold(self._codec.events(response.content), reply)
        return body

    def _check_limit(self, reply: Reply) -> None:
        """Some servers label a reply that ran into the token limit as complete."""
        nested = self.sent.get("generationConfig") or self.sent.get("inferenceConfig")
        settings = nested if isinstance(nested, dict) else self.body
        limit = next((settings[key] for key in _TOKEN_LIMITS if key in settings), None)
        if isinstance(limit, int) and 0 < limit <= reply.usage.output_tokens:
            whole = bool(reply.calls) and all(is_json(call.arguments) for call in reply.calls)
            if not whole:
                detail = f"the reply was cut off: it used all {limit} tokens; raise the limit"
                reply.fail(FindingKind.TRUNCATED, detail)


def _without_echo(body: Json) -> Json:
    """A body may repeat the tools that were offered, and those are no calls."""
    if not isinstance(body, dict):
        return body
    return {key: value for key, value in body.items() if key not in ("tools", "tool_choice")}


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


def under(endpoint: Endpoint, path: str) -> str:
    """Put an application's path under an address. SDKs disagree on where the one ends."""
    base = urlsplit(endpoint.base_url)
    bare, _, query = path.partition("?")
    above, below = base.path.rstrip("/").split("/"), bare.split("/")[1:]
    if below[0] in above[1:]:
        above = above[: above.index(below[0], 1)]
    elif _VERSION.fullmatch(below[0]) and any(map(_VERSION.fullmatch, above)):
        # The gate's own variables end in /v1. Any other version is the application's choice.
        if below[0] == "v1" or not _VERSION.fullmatch(above[-1]):
            below = below[1:]
        else:
            above = above[:-1]
    named = {pair.partition("=")[0] for pair in base.query.split("&")}
    own = [pair for pair in query.split("&") if pair.partition("=")[0] not in named]
    whole = base._replace(path="").geturl()
    return join_url(whole, "/".join([*above, *below]) + "?" + "&".join(own))


def _deciding(envelope: Envelope) -> Json:
    """Give what may decide a reply, as a header that a gateway routes by does."""
    headers = [pair for pair in envelope.headers if not _ONLY_ABOUT_THE_CALLER.fullmatch(pair[0])]
    return [envelope.method, envelope.path, sorted(headers)]


def headers_for(endpoint: Endpoint, envelope: Envelope) -> dict[str, str]:
    """What the target sets comes before an application's own headers, and those before ours."""
    headers = {"content-type": "application/json"}
    base = urlsplit(endpoint.base_url)
    if base.username:
        login = unquote(f"{base.username}:{base.password or ''}").encode()
        headers["authorization"] = f"Basic {base64.b64encode(login).decode()}"
    is_bearer = endpoint.is_agent or envelope.has_bearer_key
    auth = bearer_auth(endpoint) if is_bearer else codec_of(endpoint.protocol).auth(endpoint)
    headers |= {name: value for name, value in auth.items() if value}
    headers |= envelope.headers
    return headers | {name.lower(): value.strip() for name, value in endpoint.headers.items()}


def _check_ids(reply: Reply, *, optional: bool) -> None:
    awaiting = [call for call in reply.calls if not call.hosted]
    ids = [call.id for call in awaiting if call.id or not optional]
    if len(set(ids)) < len(ids):
        detail = "calls cannot be told apart: two of them share an id, so neither can be answered"
        reply.fail(FindingKind.PROTOCOL_ERROR, detail)
    elif "" in ids:
        reply.warn("a call has no id")
        # The next turn must name the call that it answers.
        reply.calls = [replace(call, id=call.id or "noid00000") for call in reply.calls]
        reply.native = None
