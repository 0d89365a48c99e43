"""Ask the real model on an application's behalf, in whichever protocol the application speaks."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from gate.core import jsontext
from gate.core.chat import Reply, Request
from gate.core.errors import NoAnswer
from gate.core.response import Response
from gate.protocols.endpoint import Endpoint
from gate.protocols.reading import usage_of
from gate.protocols.vendors import ignores_temperature
from gate.protocols.wire import OpaqueRequest, join_url
from gate.runner.targets.model import Client, Ledger, RawExchange
from gate.runner.targets.pacing import Budget
from gate.storage.cache import Cache, CachedReply

_VERSION = r"/v\d\w*"


class AppClient(Client):
    """Keeps one plain client for each protocol and set of headers that the application uses."""

    def __init__(self, endpoint: Endpoint, budget: Budget, cache: Cache | None = None) -> None:
        super().__init__(endpoint, budget, cache)
        self._clients: dict[tuple[str, tuple[tuple[str, str], ...]], Client] = {}
        self._lock = threading.Lock()

    def ask(
        self, request: Request, ledger: Ledger, is_usable: Callable[[Reply], bool] = lambda _: True
    ) -> Reply:
        client = self._client_for(request)
        try:
            return client.ask(request, ledger, is_usable)
        finally:
            if client.sampling != "sent":
                self.sampling = client.sampling
            if client.stopped_by:
                self.stop(client.stopped_by)

    def stop(self, cause: NoAnswer) -> None:
        super().stop(cause)
        for client in list(self._clients.values()):
            client.stop(cause)

    def release(self) -> None:
        super().release()
        for client in list(self._clients.values()):
            client.release()

    def forward(
        self, method: str, path: str, content: bytes, kind: str, ledger: Ledger
    ) -> Response:
        """Send on a request that asks for no reply, such as one for embeddings."""
        opaque = OpaqueRequest(self.endpoint, self._address_of(path), method, content)
        exchange = RawExchange(opaque.url, content)
        if self._cache and self._route:
            if entry := self._cache.find(self._route, opaque, ledger.trial):
                exchange.status, exchange.response = entry.response.status, entry.response.content
                ledger.exchanges.append(replace(exchange, replayed=True))
                return entry.response
            self._cache.require_online()
        self._admit()
        ledger.exchanges.append(exchange)
        try:
            with self._pacer.turn():
                response = self._deliver(exchange, method, kind)
        except NoAnswer as error:
            exchange.error = str(error)
            raise
        if response.status in (401, 403, 429) or response.status >= 500:
            shown = urlsplit(opaque.url).path
            raise NoAnswer(f"the application's request to {shown} got HTTP {response.status}")
        self._price(exchange)
        if self._cache and self._route and response.status < 300:
            self._cache.keep(self._route, opaque, ledger.trial, CachedReply(response, 0, False))
        return response

    def _address_of(self, path: str) -> str:
        """Put a path under the target's address, which nothing in the path can leave."""
        if not re.fullmatch(r"[!-~]+", path) or ".." in re.split(r"[/\\?;]", unquote(path)):
            raise NoAnswer(f"the application asked for {jsontext.show(path)}, which is not sent on")
        base_url = self.endpoint.base_url
        if path.startswith("/v1/") and self.endpoint.protocol == "gemini":
            base_url = speaking(self.endpoint, "openai-chat").base_url
        if re.search(_VERSION, urlsplit(base_url).path):
            path = re.sub(f"^{_VERSION}", "", path)
        return join_url(base_url, path)

    def _price(self, exchange: RawExchange) -> None:
        if prices := self.endpoint.prices:
            with suppress(ValueError, AttributeError):
                usage = json.loads(exchange.response).get("usage")
                used = usage_of(usage, ("prompt_tokens",), ("completion_tokens",))
                exchange.cost = prices.cost_of(used)

    def _client_for(self, request: Request) -> Client:
        assert request.native
        key = (request.native.protocol, request.headers)
        with self._lock:
            if key not in self._clients:
                endpoint = speaking(self.endpoint, request.native.protocol)
                endpoint = replace(endpoint, headers=dict(request.headers) | endpoint.headers)
                client = self._clients[key] = Client(endpoint, self._budget, self._cache)
                if ignores_temperature(endpoint.model or request.model, endpoint.vendor, {}):
                    client.sampling = "ignored"
                if self.stopped_by:
                    client.stop(self.stopped_by)
            return self._clients[key]


def speaking(endpoint: Endpoint, protocol: str) -> Endpoint:
    """A vendor may have another address for another protocol."""
    vendor, base_url = endpoint.vendor, endpoint.base_url
    if base_url == vendor.address(endpoint.protocol):
        base_url = vendor.address(protocol)
    return replace(endpoint, protocol=protocol, base_url=base_url, may_switch_protocol=False)
