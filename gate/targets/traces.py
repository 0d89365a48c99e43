"""Keep raw exchanges within a budget, and mask them."""

import json
import sys
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.errors import NoAnswer
from gate.core.response import text_of
from gate.core.trials import Exchange, Trace, TrialTrace
from gate.privacy.masking import Masker
from gate.protocols.codec import codec_of
from gate.protocols.failures import ErrorInBody
from gate.protocols.reading import OffProtocol
from gate.targets.client import RawExchange
from gate.targets.traced_tools import ToolList, holder_of_tools, tool_list_of

_MOST_IN_A_BODY = 256 * 1024
_MOST_LISTS_TRIED = 64
_FRAGMENT_HOLDERS = {
    *("choices", "delta", "content", "tool_calls", "function", "function_call", "arguments"),
    *("refusal", "reasoning", "reasoning_content", "reasoning_details", "text", "thinking"),
    *("partial_json", "candidates", "parts", "toolUse", "input", "reasoningContent"),
    *("logprobs", "token", "message", "summary", "custom", "audio", "transcript"),
}
# Where a body holds the user's own objects. Elsewhere, keys such as `name` are the protocol's.
_DATA_HOLDERS = {"arguments", "args", "input", "json", "functionResponse", "result"}
# Separate budgets, so that passes never crowd out the failures.
_BUDGETS = {True: 8 * 2**20, False: 2 * 2**20}


@dataclass(slots=True)
class _KeptExchange:
    raw: RawExchange  # its request lacks the tools
    tools: ToolList | None
    named: list[int]  # of a long list, the tools that the exchange mentions

    @property
    def size(self) -> int:
        size = len(self.raw.request) + len(self.raw.response)
        if self.tools is None:
            return size
        if self.tools.is_long:
            return size + len(self.tools.raw) * len(self.named) // len(self.tools.tools)
        return size + len(self.tools.raw)


@dataclass(slots=True)
class _KeptTrial:
    target: str
    case: str
    number: int
    failed: bool
    exchanges: list[_KeptExchange]


class TraceBook:
    def __init__(self, mode: str, *, is_whole: bool = False) -> None:
        """A whole book has no budget, and shortens no request."""
        self._mode, self._is_whole = mode, is_whole
        self._room = dict.fromkeys(_BUDGETS, sys.maxsize) if is_whole else dict(_BUDGETS)
        self._most = sys.maxsize if is_whole else _MOST_IN_A_BODY
        self._kept: list[_KeptTrial] = []
        self._left_out = self._masked_ahead = self._lessons = 0
        self._tool_lists: list[ToolList] = []
        self._masked_tools: dict[ToolList, Json] = {}
        self._bodies: dict[bytes, Json] = {}
        self._lock = threading.Lock()

    def add(
        self, target: str, case: str, trial: int, exchanges: list[RawExchange], *, failed: bool
    ) -> None:
        if self._mode == "none" or (self._mode == "failed" and not failed) or not exchanges:
            return
        with self._lock:
            kept = [self._trimmed(exchange, failed) for exchange in exchanges]
            size = sum(exchange.size for exchange in kept)
            if size > self._room[failed]:
                self._left_out += 1
            else:
                self._room[failed] -= size
                self._kept.append(_KeptTrial(target, case, trial, failed, kept))

    def _trimmed(self, exchange: RawExchange, failed: bool) -> _KeptExchange:
        request, tools = self._without_tools(exchange.request, failed)
        raw = replace(
            exchange,
            request=request[: self._most + 1],
            response=exchange.response[: self._most + 1],
            folded=exchange.folded if len(exchange.response) < self._most else None,
        )
        named = tools.named_in(raw.request, raw.response) if tools and tools.is_long else []
        return _KeptExchange(raw, tools, named)

    def _without_tools(self, request: bytes, failed: bool) -> tuple[bytes, ToolList | None]:
        for known in reversed(self._tool_lists[-_MOST_LISTS_TRIED:]):
            if rest := known.cut_from(request):
                return rest, known
        tools = tool_list_of(request) if len(request) <= self._room[failed] else None
        if tools is None:
            return request, None
        self._tool_lists.append(tools)
        self._room[failed] -= len(tools.raw)
        return tools.cut_from(request) or request, tools

    def mask_ahead(self, masker: Masker) -> None:
        """Mask bodies while replies are awaited. That work stands unless the masker learns more."""
        self._drop_outdated(masker)
        fresh = self._kept[self._masked_ahead :]
        self._masked_ahead += len(fresh)
        for trial in fresh:
            for kept in trial.exchanges:
                _masked_url(kept.raw.url, masker)
                self._body(kept.raw.request, masker)
                if kept.tools:
                    self._tools(kept.tools, masker)
                if not kept.raw.stream_format:
                    self._body(kept.raw.response, masker)

    def teach(self, masker: Masker) -> None:
        """Show the masker what the masked fields hold, in parts that the results do not keep."""
        with self._lock:
            exchanges = [kept.raw for trial in self._kept for kept in trial.exchanges]
        for request in {raw.request for raw in exchanges}:
            if masker.may_learn_from(text_of(request)):
                _teach(masker, _decoded(request, self._most), in_prose=False)
        for raw in exchanges:
            if raw.stream_format:
                events, _ = _events(raw)
                _teach(masker, [raw.folded, *_joined_pieces(events)], in_prose=True)
            elif masker.may_learn_from(text_of(raw.response)):
                _teach(masker, _decoded(raw.response, self._most), in_prose=True)

    def _drop_outdated(self, masker: Masker) -> None:
        if self._lessons != masker.lessons:
            self._lessons = masker.lessons
            self._bodies.clear()
            self._masked_tools.clear()

    def masked(self, masker: Masker) -> Trace:
        self._drop_outdated(masker)
        with self._lock:
            kept = sorted(self._kept, key=lambda trial: (trial.target, trial.case, trial.number))
        # A long list of tools is written out once, in a failed trial if there is one.
        homes: dict[ToolList | None, _KeptTrial] = {}
        for trial in sorted(kept, key=lambda trial: not trial.failed):
            for exchange in trial.exchanges:
                homes.setdefault(exchange.tools, trial)
        trace = Trace(left_out=self._left_out)
        for trial in kept:
            exchanges = [self._exchange(e, homes[e.tools], masker) for e in trial.exchanges]
            trace.trials.append(TrialTrace(trial.target, trial.case, trial.number, exchanges))
        return trace

    def _exchange(self, kept: _KeptExchange, home: _KeptTrial, masker: Masker) -> Exchange:
        raw = kept.raw
        url = _masked_url(raw.url, masker)
        response = _stream(raw, masker) if raw.stream_format else self._body(raw.response, masker)
        folded = _masked_body(_plain(raw.folded), masker)
        if folded and _splits_a_value([folded], masker):
            folded = None
        request = self._request(kept, home, masker)
        return Exchange(url, request, raw.status, response, folded, masker.text(raw.error))

    def _request(self, kept: _KeptExchange, home: _KeptTrial, masker: Masker) -> Json:
        request = self._body(kept.raw.request, masker)
        if kept.tools is None or holder_of_tools(request) is None:
            return request
        tools = self._tools(kept.tools, masker)
        first = next(each for each in home.exchanges if each.tools is kept.tools)
        if kept.tools.is_long and kept is not first and not self._is_whole:
            note = (
                f"(of {len(kept.tools.tools)} tools, only those named in this exchange are shown: "
                f"trial {home.number} of {home.case} on {home.target} has them all)"
            )
            tools = [*masker.definition([kept.tools.tools[at] for at in kept.named]), note]
        if "tools" in request:
            return request | {"tools": tools}
        return request | {"toolConfig": request["toolConfig"] | {"tools": tools}}

    def _tools(self, tools: ToolList, masker: Masker) -> Json:
        if tools not in self._masked_tools:
            self._masked_tools[tools] = masker.definition(json.loads(tools.raw))
        return self._masked_tools[tools]

    def _body(self, raw: bytes, masker: Masker) -> Json:
        if raw not in self._bodies:
            self._bodies[raw] = _masked_body(_decoded(raw, self._most), masker)
        return self._bodies[raw]


def _masked_url(url: str, masker: Masker) -> str:
    return masker.text(urlsplit(url)._replace(query="").geturl())


def _teach(masker: Masker, value: Json, *, in_prose: bool) -> None:
    if isinstance(value, dict):
        for key, item in value.items():
            if key in _DATA_HOLDERS and isinstance(item, dict):
                masker.learn(item)
            elif key != "tools":
                _teach(masker, item, in_prose=in_prose)
    elif isinstance(value, list):
        for item in value:
            _teach(masker, item, in_prose=in_prose)
    elif isinstance(value, str):
        masker.learn(value, in_prose=in_prose)


def _masked_body(body: Json, masker: Masker) -> Json:
    masked = masker.value(body)
    return masked if masked == body else _without_tokens(masked)


def _without_tokens(value: Json) -> Json:
    """Drop log probabilities, which spell a masked text out again token by token."""
    if isinstance(value, list):
        return [_without_tokens(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: _without_tokens(item) for key, item in value.items()}
    for key in ("logprobs", "logprobsResult"):
        if kept.get(key) and isinstance(kept[key], dict | list):
            kept[key] = "(left out, since the text holds something that is masked)"
    return kept


def _events(raw: RawExchange) -> tuple[list[Json], bool]:
    """Give the events that can be read, and whether that is all of them."""
    events: list[Json] = []
    with suppress(ErrorInBody, NoAnswer, OffProtocol):
        events += codec_of(raw.stream_format).events(raw.response)
        return events, True
    return events, False


def _stream(raw: RawExchange, masker: Masker) -> Json:
    """A value that was split over events slips past the mask, so such a stream is left out."""
    events, is_whole = _events(raw)
    whole = _plain(raw.folded)
    if masker.value(whole) != whole or _splits_a_value(events, masker):
        return "(the events are left out, since they hold something that is masked)"
    if raw.stream_format.startswith("bedrock") or not is_whole:
        return masker.value(_plain(events))
    return masker.value(_decoded(raw.response))


def _splits_a_value(events: list[Json], masker: Masker) -> bool:
    return any(masker.text(text) != text for text in _joined_pieces(events))


def _joined_pieces(events: list[Json]) -> list[str]:
    pieces: dict[str, list[str]] = defaultdict(list)
    _gather(events, "", pieces)
    return ["".join(each) for each in pieces.values()]


def _gather(value: Json, place: str, pieces: dict[str, list[str]]) -> None:
    if isinstance(value, dict):
        place += str([value.get(key) for key in ("index", "output_index", "contentBlockIndex")])
        for key in value.keys() & _FRAGMENT_HOLDERS:
            _gather(value[key], f"{place}.{key}", pieces)
    elif isinstance(value, list):
        for item in value:
            _gather(item, place, pieces)
    elif isinstance(value, str):
        pieces[place].append(value)


def _plain(value: Json) -> Json:
    """A model may send NaN, which JSON that others must read cannot hold."""
    return None if value is None else _decoded(jsontext.encode(jsontext.dumps(value)))


def _decoded(raw: bytes, most: int = _MOST_IN_A_BODY) -> Json:
    text = text_of(raw)
    if len(raw) > most:
        return jsontext.clip(text, len(text) - 1)
    try:
        return jsontext.loads(text)
    except ValueError:
        return text
