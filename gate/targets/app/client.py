"""Ask the real model on an application's behalf, in whichever protocol the application speaks."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from urllib.parse import unquote, urlsplit

from gate.core import jsontext
from gate.core.chat import Reply, Request
from gate.core.errors import NoAnswer
from gate.core.response import Response
from gate.protocols.codec import codec_of
from gate.protocols.endpoint import Endpoint
from gate.protocols.reading import usage_of
from gate.protocols.vendors import ignores_temperature
from gate.protocols.wire import OpaqueRequest, join_url
from gate.storage.cache import Cache, CachedReply
from gate.targets.app.remote_tools import servers_of, tokens_in, unnamed_server, without_logins
from gate.targets.client import Client, Ledger, RawExchange
from gate.targets.pacing import Budget

_VERSION = r"/v\d\w*"
_MAY_HOLD_A_LOGIN = re.compile(rb'"(authorization(_token)?|headers)"')  # spares most a parse


class _AsWritten(Client):
    def send(self, request: Request, ledger: Ledger) -> Reply:
        """If the gate's temperature is refused, send the application's own, as production does."""
        assert request.native
        if request.temperature is None:
            own = codec_of(request.native.protocol).decode_request(request.native.value)
            request = replace(request, temperature=own.temperature)
        return super().send(request, ledger)

    def ask(
        self, request: Request, ledger: Ledger, is_usable: Callable[[Reply], bool] = lambda _: True
    ) -> Reply:
        """The logins of a request's MCP servers go to the provider, and stay out of the ledger."""
        before = len(ledger.exchanges)
        try:
            return super().ask(request, ledger, is_usable)
        finally:
            for exchange in ledger.exchanges[before:]:
                exchange.request = _without_logins(exchange.request)

    def _deliver(self, exchange: RawExchange, method: str = "POST", kind: str = "") -> Response:
        response = super()._deliver(exchange, method, kind)
        if _MAY_HOLD_A_LOGIN.search(exchange.request):
            # Before it is read, so that no error message or cached reply repeats one.
            for token in tokens_in(servers_of(json.loads(exchange.request))):
                exchange.response = exchange.response.replace(jsontext.encode(token), b"[key]")
        return replace(response, content=exchange.response)


def _without_logins(content: bytes) -> bytes:
    if not _MAY_HOLD_A_LOGIN.search(content):
        return content
    body = json.loads(content)
    kept = body | without_logins(servers_of(body))
    return content if kept == body else jsontext.encode(jsontext.dumps(kept))


class AppClient(Client):
    """Keeps one client for each protocol, model and set of headers that the application uses."""

    def __init__(self, endpoint: Endpoint, budget: Budget, cache: Cache | None = None) -> None:
        super().__init__(endpoint, budget, cache)
        self._clients: dict[tuple[str, str, tuple[tuple[str, str], ...]], Client] = {}
        self._lock = threading.Lock()

    def ask(
        self, request: Request, ledger: Ledger, is_usable: Callable[[Reply], bool] = lambda _: True
    ) -> Reply:
        assert self.endpoint.app
        if server := unnamed_server(request, self.endpoint.app.run_tools):
            raise NoAnswer(f"{server.message}: {server.help}")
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
        if self._cache and self._route:
            if entry := self._cache.find(self._route, opaque, ledger.trial):
                status, kept = entry.response.status, entry.response.content
                exchange = RawExchange(opaque.url, content, status, kept, replayed=True)
                ledger.exchanges.append(exchange)
                return entry.response
            self._cache.require_online()
        for failures in count():
            try:
                response = self._forward_once(opaque, kind, ledger)
                break
            except NoAnswer as error:
                # The application is told not to retry, so that is for the gate to do.
                is_last = error.remedy != "retry" or failures >= self.endpoint.retries
                if is_last or self._halt.wait(min(0.5 * 2**failures, 8)):
                    raise
        cache, is_answer = self._cache, response.status < 300
        if cache and self._route and is_answer and cache.admits(ledger.case, body=response.content):
            cache.keep(self._route, opaque, ledger.trial, CachedReply(response, 0, False))
        return response

    def _forward_once(self, opaque: OpaqueRequest, kind: str, ledger: Ledger) -> Response:
        self._admit()
        exchange = RawExchange(opaque.url, opaque.content)
        ledger.exchanges.append(exchange)
        try:
            with self._pacer.turn():
                response = self._deliver(exchange, opaque.method, kind)
        except NoAnswer as error:
            exchange.error = str(error)
            raise
        may_pass = response.status in (408, 429) or response.status >= 500
        if may_pass or response.status in (401, 402, 403, 407):
            shown = urlsplit(opaque.url).path
            message = f"the application's request to {shown} got HTTP {response.status}"
            raise NoAnswer(message, "retry" if may_pass else "skip")
        self._price(exchange)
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
        key = (request.native.protocol, self.endpoint.model or request.model, request.headers)
        with self._lock:
            if key not in self._clients:
                endpoint = speaking(self.endpoint, request.native.protocol)
                endpoint = replace(endpoint, headers=dict(request.headers) | endpoint.headers)
                client = self._clients[key] = _AsWritten(endpoint, self._budget, self._cache)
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
