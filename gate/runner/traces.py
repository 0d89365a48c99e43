"""Keep raw exchanges within a budget, and mask them."""

import threading
from collections import defaultdict
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

from gate.core import jsontext
from gate.core.chat import Json
from gate.core.errors import NoAnswer
from gate.core.masking import Masker
from gate.core.results import Exchange, Trace, TrialTrace
from gate.protocols.codec import codec_of
from gate.protocols.failures import ErrorInBody
from gate.protocols.reading import OffProtocol
from gate.runner.targets.model import RawExchange

_MOST_IN_A_BODY = 256 * 1024
_FRAGMENT_HOLDERS = {
    *("choices", "delta", "content", "tool_calls", "function", "function_call", "arguments"),
    *("refusal", "reasoning", "reasoning_content", "reasoning_details", "text", "thinking"),
    *("partial_json", "candidates", "parts", "toolUse", "input", "reasoningContent"),
}
# Separate budgets, so that passes never crowd out the failures.
_BUDGETS = {True: 8 * 2**20, False: 2 * 2**20}


class TraceBook:
    def __init__(self, mode: str) -> None:
        self._mode = mode
        self._room = dict(_BUDGETS)
        self._kept: list[tuple[str, str, int, list[RawExchange]]] = []
        self._left_out = self._masked_ahead = 0
        self._bodies: dict[bytes, Json] = {}
        self._lock = threading.Lock()

    def add(
        self, target: str, case: str, trial: int, exchanges: list[RawExchange], *, failed: bool
    ) -> None:
        if self._mode == "none" or (self._mode == "failed" and not failed) or not exchanges:
            return
        for exchange in exchanges:
            exchange.folded = exchange.folded if len(exchange.response) < _MOST_IN_A_BODY else None
            exchange.request = exchange.request[: _MOST_IN_A_BODY + 1]
            exchange.response = exchange.response[: _MOST_IN_A_BODY + 1]
        size = sum(len(exchange.request) + len(exchange.response) for exchange in exchanges)
        with self._lock:
            if size > self._room[failed]:
                self._left_out += 1
            else:
                self._room[failed] -= size
                self._kept.append((target, case, trial, exchanges))

    def mask_ahead(self, masker: Masker) -> None:
        """Mask bodies while replies are awaited, unless masked fields are yet to be learnt."""
        if masker.has_fields:
            return
        fresh = self._kept[self._masked_ahead :]
        self._masked_ahead += len(fresh)
        for *_, exchanges in fresh:
            for raw in exchanges:
                if not raw.stream_format:
                    self._body(raw.request, masker)
                    self._body(raw.response, masker)

    def _body(self, raw: bytes, masker: Masker) -> Json:
        if raw not in self._bodies:
            self._bodies[raw] = masker.value(_decoded(raw))
        return self._bodies[raw]

    def masked(self, masker: Masker) -> Trace:
        with self._lock:
            kept = sorted(self._kept, key=lambda entry: entry[:3])
        body = partial(self._body, masker=masker)

        def exchange(raw: RawExchange) -> Exchange:
            url = masker.text(urlsplit(raw.url)._replace(query="").geturl())
            response = _stream(raw, masker) if raw.stream_format else body(raw.response)
            folded, error = masker.value(_plain(raw.folded)), masker.text(raw.error)
            folded = None if folded and _splits_a_value([folded], masker) else folded
            return Exchange(url, body(raw.request), raw.status, response, folded, error)

        trials = [TrialTrace(t, case, n, list(map(exchange, raw))) for t, case, n, raw in kept]
        return Trace(left_out=self._left_out, trials=trials)


def _stream(raw: RawExchange, masker: Masker) -> Json:
    """A value that was split over events slips past the mask, so such a stream is left out."""
    events: list[Json] = []
    is_whole = False
    with suppress(ErrorInBody, NoAnswer, OffProtocol):
        events += codec_of(raw.stream_format).events(raw.response)
        is_whole = True
    whole = _plain(raw.folded)
    if masker.value(whole) != whole or _splits_a_value(events, masker):
        return "(the events are left out, since they hold something that is masked)"
    if raw.stream_format == "bedrock" or not is_whole:
        return masker.value(_plain(events))
    return masker.value(_decoded(raw.response))


def _splits_a_value(events: list[Json], masker: Masker) -> bool:
    pieces: dict[str, list[str]] = defaultdict(list)
    _gather(events, "", pieces)
    return any(masker.text(text) != text for text in map("".join, pieces.values()))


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


def _decoded(raw: bytes) -> Json:
    text = raw.decode("utf-8", "replace")
    if len(raw) > _MOST_IN_A_BODY:
        return jsontext.clip(text, len(text) - 1)
    try:
        return jsontext.loads(text)
    except ValueError:
        return text
