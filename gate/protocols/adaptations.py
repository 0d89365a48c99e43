"""The ways in which a request may be reworded when an endpoint refuses it as it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from gate.core.chat import Json, JsonObject, Message, Request
from gate.protocols.endpoint import Endpoint
from gate.protocols.merging import merged


class Adaptation(StrEnum):
    """The values are stored with cached replies."""

    RESPONSES = "responses"
    NEW_LIMIT_FIELD = "new_limit_field"
    RESULTS_APART = "results_apart"
    NO_MARK_ON_TOOLS = "no_mark_on_tools"
    NO_CACHE_MARKS = "no_cache_marks"
    NO_INCLUDE = "no_include"
    NO_STORE = "no_store"
    NO_DEFAULT_LIMIT = "no_default_limit"
    EMPTY_REASONING = "empty_reasoning"


Adaptations = frozenset[str]  # each an `Adaptation`, or a field's name after `_WITHOUT`
_WITHOUT = "without:"
# A turn makes no sense without the first of these, and the others hold the user's own data.
_NEEDED = ("role", "type", "id", "call_id", "name", "content", "text", "tool_calls", "function")
_DATA = ("arguments", "args", "input")


@dataclass(frozen=True, slots=True)
class _Rule:
    signs: tuple[str, ...]  # patterns that the endpoint's complaint must all match
    note: str


_REFUSAL = (
    r"unsupported|not support|unknown|unrecogni[sz]ed|unexpected|not (permitted|allowed)"
    r"|extra|must be|instead|deprecated"
)
# The first rule that fits is tried first.
_RULES = {
    Adaptation.RESPONSES: _Rule(
        ("reasoning_effort", "tool"),
        "The model takes no tools on Chat Completions, so it was asked on `openai-responses`.",
    ),
    Adaptation.NEW_LIMIT_FIELD: _Rule(
        ("max_completion_tokens", _REFUSAL),
        "The endpoint refuses `max_tokens`, so the limit was sent as `max_completion_tokens`.",
    ),
    Adaptation.RESULTS_APART: _Rule(
        ("tool result", "same turn"),
        "The model refuses a tool's result and text in one turn, so an empty turn was put "
        "between them.",
    ),
    Adaptation.NO_MARK_ON_TOOLS: _Rule(
        ("cachePoint", "tool"),
        "The model refuses a cache mark on the tools, so they were not marked.",
    ),
    Adaptation.NO_CACHE_MARKS: _Rule(
        (r"cache_control|cache_?point|prompt.cach|\bsystem\b.*\bstring\b",),
        "The endpoint refuses the marks for prompt caching, so none were sent.",
    ),
    Adaptation.NO_INCLUDE: _Rule(
        (r"\binclude\b|encrypted.content", _REFUSAL),
        "The endpoint refuses `include`, so encrypted reasoning was not asked for.",
    ),
    Adaptation.NO_STORE: _Rule(
        (r"\bstore\b", _REFUSAL),
        "The endpoint refuses `store: false`, so that was left out, and it may keep the prompts.",
    ),
    Adaptation.NO_DEFAULT_LIMIT: _Rule(
        (r"max(imum)?.?(new.|gen.)?(tokens|len)", "exceed|limit|less|greater"),
        "The model refuses the default limit of 4096 tokens, so no limit was sent.",
    ),
    Adaptation.EMPTY_REASONING: _Rule(
        ("reasoning_content", "passed back|missing|required"),
        "The endpoint wants `reasoning_content` in every earlier turn, so it was sent empty where "
        "there was none.",
    ),
}


def suggested_by(complaint: str, request: Request) -> list[str]:
    """Return the adaptations that an endpoint's error message may be asking for."""
    suggested: list[str] = [
        adaptation
        for adaptation, rule in _RULES.items()
        if all(re.search(sign, complaint, re.IGNORECASE) for sign in rule.signs)
    ]
    if re.search(_REFUSAL, complaint, re.IGNORECASE):
        turns = [each.native.value for each in request.messages if each.is_echo and each.native]
        named = set(re.findall(r"\w+", complaint)).intersection(_spare_fields(turns))
        suggested += sorted(_WITHOUT + name for name in named)
    return suggested


def _spare_fields(turn: Json) -> Iterator[str]:
    if isinstance(turn, dict):
        yield from (key for key in turn if key not in (*_NEEDED, *_DATA))
        turn = [value for key, value in turn.items() if key not in _DATA]
    if isinstance(turn, list):
        for item in turn:
            yield from _spare_fields(item)


def _without(turn: Json, name: str) -> Json:
    if isinstance(turn, dict):
        return {k: v if k in _DATA else _without(v, name) for k, v in turn.items() if k != name}
    return [_without(item, name) for item in turn] if isinstance(turn, list) else turn


def _echoed_without(message: Message, name: str) -> Message:
    if not (message.is_echo and message.native):
        return message
    native = replace(message.native, value=_without(message.native.value, name))
    return replace(message, native=native)


def notes_on(adaptations: Adaptations) -> list[str]:
    notes = [rule.note for adaptation, rule in _RULES.items() if adaptation in adaptations]
    fields = sorted(each.removeprefix(_WITHOUT) for each in adaptations - _RULES.keys())
    return notes + [
        f"The endpoint refuses its own `{n}`, so that was not sent back." for n in fields
    ]


def permitted(adaptations: Adaptations, endpoint: Endpoint, request: Request) -> Adaptations:
    """Leave out the adaptations that would override a choice of the user's, or lose something."""
    if request.native:  # an application wrote it, all but the turns that the gate has added
        return adaptations - _RULES.keys()
    if Adaptation.RESPONSES in adaptations and not _can_switch(endpoint, request):
        return adaptations - {Adaptation.RESPONSES}
    return adaptations


def _can_switch(endpoint: Endpoint, request: Request) -> bool:
    if endpoint.protocol != "openai-chat" or not endpoint.may_switch_protocol:
        return False
    natives = [tool.native for tool in request.tools if tool.native]
    has_chat_keys = any(each.protocol == "openai-chat" and each.keys for each in natives)
    return not has_chat_keys and not any(message.unread for message in request.messages)


def adapted(
    adaptations: Adaptations, endpoint: Endpoint, request: Request
) -> tuple[Endpoint, Request]:
    vendor = endpoint.vendor
    for adaptation in adaptations:
        match adaptation:
            case Adaptation.RESPONSES:
                params = _for_responses(endpoint.params)
                endpoint = replace(endpoint, protocol="openai-responses", params=params)
                request = replace(request, params=_for_responses(request.params))
            case Adaptation.NO_CACHE_MARKS:
                endpoint = replace(endpoint, prompt_cache=False)
            case Adaptation.NEW_LIMIT_FIELD:
                vendor = replace(vendor, token_limit_field="max_completion_tokens")
            case Adaptation.RESULTS_APART:
                vendor = replace(vendor, separate_results=True)
            case Adaptation.NO_MARK_ON_TOOLS:
                vendor = replace(vendor, caches_tools=False)
            case Adaptation.NO_INCLUDE:
                vendor = replace(vendor, encrypted_reasoning=False)
            case Adaptation.NO_STORE:
                vendor = replace(vendor, takes_store=False)
            case Adaptation.NO_DEFAULT_LIMIT:
                vendor = replace(vendor, takes_default_limit=False)
            case Adaptation.EMPTY_REASONING:
                vendor = replace(vendor, wants_reasoning_back=True)
            case _:
                name = adaptation.removeprefix(_WITHOUT)
                turns = (_echoed_without(message, name) for message in request.messages)
                request = replace(request, messages=tuple(turns))
    return replace(endpoint, vendor=vendor), request


def _for_responses(params: JsonObject) -> JsonObject:
    """Respell the effort. Any other key goes as written, for the endpoint to take or refuse."""
    if params.get("reasoning_effort") is None:
        return params
    others = {key: value for key, value in params.items() if key != "reasoning_effort"}
    return merged(others, {"reasoning": {"effort": params["reasoning_effort"]}})
