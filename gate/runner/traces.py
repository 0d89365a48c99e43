"""Keep raw exchanges within a budget, and mask them."""

import threading
from urllib.parse import urlsplit

from gate.chat import Json
from gate.results import Exchange, Trace, TrialTrace
from gate.runner.client import RawExchange
from gate.values import jsontext
from gate.values.masking import Masker

_MOST_IN_A_BODY = 256 * 1024
# Separate budgets, so that passes never crowd out the failures.
_BUDGETS = {True: 8 * 2**20, False: 2 * 2**20}


class TraceBook:
    def __init__(self, mode: str) -> None:
        self._mode = mode
        self._room = dict(_BUDGETS)
        self._kept: list[tuple[str, str, int, list[RawExchange]]] = []
        self._left_out = 0
        self._lock = threading.Lock()

    def add(
        self, target: str, case: str, trial: int, exchanges: list[RawExchange], *, failed: bool
    ) -> None:
        if self._mode == "none" or (self._mode == "failed" and not failed) or not exchanges:
            return
        for exchange in exchanges:
            exchange.request = exchange.request[: _MOST_IN_A_BODY + 1]
            exchange.response = exchange.response[: _MOST_IN_A_BODY + 1]
        size = sum(len(exchange.request) + len(exchange.response) for exchange in exchanges)
        with self._lock:
            if size > self._room[failed]:
                self._left_out += 1
            else:
                self._room[failed] -= size
                self._kept.append((target, case, trial, exchanges))

    def masked(self, masker: Masker) -> Trace:
        with self._lock:
            kept = sorted(self._kept, key=lambda entry: entry[:3])
        bodies: dict[bytes, Json] = {}

        def body(raw: bytes) -> Json:
            if raw not in bodies:
                bodies[raw] = masker.value(_decoded(raw))
            return bodies[raw]

        def exchange(raw: RawExchange) -> Exchange:
            url = masker.text(urlsplit(raw.url)._replace(query="").geturl())
            response = body(raw.response)
            return Exchange(url, body(raw.request), raw.status, response, masker.text(raw.error))

        trials = [TrialTrace(t, case, n, list(map(exchange, raw))) for t, case, n, raw in kept]
        return Trace(left_out=self._left_out, trials=trials)


def _decoded(raw: bytes) -> Json:
    text = raw.decode("utf-8", "replace")
    if len(raw) > _MOST_IN_A_BODY:
        return jsontext.clip(text, len(text) - 1)
    try:
        return jsontext.loads(text)
    except ValueError:
        return text
