"""Send an application's requests on, each to where it would have gone, with the real key."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from urllib.parse import unquote, urlsplit

from gate.core import jsontext
from gate.core.chat import Envelope, Reply, Request
from gate.core.errors import NoAnswer
from gate.core.response import Response
from gate.protocols.codec import codec_of
from gate.protocols.endpoint import Endpoint
from gate.protocols.reading import usage_of
from gate.protocols.vendors import ignores_temperature
from gate.protocols.wire import OpaqueRequest, under
from gate.storage.cache import Cache, CachedReply
from gate.targets.app.environment import DUMMY_KEY
from gate.targets.app.remote_tools import servers_of, tokens_in, unnamed_server, without_logins
from gate.targets.app.routes import TARGET, own_route, upstream_of
from gate.targets.client import Client, Ledger, RawExchange
from gate.targets.pacing import Budget

_MAY_HOLD_A_LOGIN = re.compile(rb'"(authorization(_token)?|headers)"')  # spares most a parse


class _Upstream(Client):
    """One vendor, in one protocol."""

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

    def forward(self, envelope: Envelope, content: bytes, ledger: Ledger) -> Response:
        opaque = OpaqueRequest(
            self.endpoint, under(self.endpoint, envelope.path), envelope, content
        )
        if self._cache and self._route:
            if entry := self._cache.find(self._route, opaque, ledger.trial):
                status, kept = entry.response.status, entry.response.content
                exchange = RawExchange(opaque.url, content, status, kept, replayed=True)
                ledger.exchanges.append(exchange)
                return entry.response
            self._cache.require_online()
        for failures in count():
            try:
                response = self._forward_once(opaque, ledger)
                break
            except NoAnswer as error:
                # The application is told not to retry, so that is for the gate to do.
                is_last = error.remedy != "retry" or failures >= self.endpoint.retries
                if is_last or self._halt.wait(min(0.5 * 2**failures, 8)):
                    raise
        cache, is_answer = self._cache, response.status < 300
        # What the provider keeps, such as a conversation, is made anew for each trial.
        is_stateless = not urlsplit(opaque.url).path.endswith("/conversations")
        may_keep = is_answer and is_stateless
        if cache and self._route and may_keep and cache.admits(ledger.case, body=response.content):
            cache.keep(self._route, opaque, ledger.trial, CachedReply(response, 0, False))
        return response

    def _forward_once(self, opaque: OpaqueRequest, ledger: Ledger) -> Response:
        self._admit()
        exchange = RawExchange(opaque.url, opaque.content)
        ledger.exchanges.append(exchange)
        try:
            with self._pacer.turn():
                response = self._deliver(exchange, opaque.envelope)
        except NoAnswer as error:
            exchange.error = str(error)
            raise
        may_pass = response.status in (408, 429) or response.status >= 500
        if may_pass or response.status in (401, 402, 403, 407):
            shown = urlsplit(opaque.url).path
            message = f"the application's request to {shown} got HTTP {response.status}"
            raise NoAnswer(message, "retry" if may_pass else "skip")
        if prices := self.endpoint.prices:
            with suppress(ValueError, AttributeError):
                usage = json.loads(exchange.response).get("usage")
                used = usage_of(usage, ("prompt_tokens",), ("completion_tokens",))
                exchange.cost = prices.cost_of(used)
        return response

    def _deliver(self, exchange: RawExchange, envelope: Envelope) -> Response:
        key = self.endpoint.key or DUMMY_KEY  # a gateway may want it in a header of its own
        headers = tuple((name, value.replace(DUMMY_KEY, key)) for name, value in envelope.headers)
        response = super()._deliver(exchange, replace(envelope, headers=headers))
        if _MAY_HOLD_A_LOGIN.search(exchange.request):
            # Before it is read, so that no error message or cached reply repeats one.
            with suppress(ValueError):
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
    """Keeps one client for each vendor, protocol and model that the application uses."""

    def __init__(
        self, endpoint: Endpoint, budget: Budget, cache: Cache | None, own_routes: set[str]
    ) -> None:
        """`own_routes` lead to the target, since the application's agent asks on them."""
        super().__init__(endpoint, budget, cache)
        self._own_routes = own_routes
        self._clients: dict[tuple[str, str, str], _Upstream] = {}
        self._lock = threading.Lock()

    @property
    def notes(self) -> list[str]:
        return [note for client in list(self._clients.values()) for note in client.notes]

    def ask(
        self, request: Request, ledger: Ledger, is_usable: Callable[[Reply], bool] = lambda _: True
    ) -> Reply:
        assert self.endpoint.app and request.native
        if server := unnamed_server(request, self.endpoint.app.run_tools):
            raise NoAnswer(f"{server.message}: {server.help}")
        client = self._client_for(request.envelope, request.native.protocol, request.model)
        try:
            return client.ask(request, ledger, is_usable)
        finally:
            if client.sampling != "sent":
                self.sampling = client.sampling
            if client.stopped_by:
                self.stop(client.stopped_by)

    def forward(self, envelope: Envelope, content: bytes, ledger: Ledger) -> Response:
        """Send on a request that asks for no reply, such as one for embeddings."""
        return self._client_for(envelope, "", "").forward(envelope, content, ledger)

    def stop(self, cause: NoAnswer) -> None:
        super().stop(cause)
        for client in list(self._clients.values()):
            client.stop(cause)

    def release(self) -> None:
        super().release()
        for client in list(self._clients.values()):
            client.release()

    def _client_for(self, envelope: Envelope, protocol: str, model: str) -> _Upstream:
        path = envelope.path
        if not re.fullmatch(r"[!-~]+", path) or ".." in re.split(r"[/\\?;]", unquote(path)):
            raise NoAnswer(f"the application asked for {jsontext.show(path)}, which is not sent on")
        is_own = envelope.route in (TARGET, own_route(self.endpoint), *self._own_routes)
        key = (TARGET if is_own else envelope.route, protocol or envelope.route, model)
        with self._lock:
            if key not in self._clients:
                other = None if is_own else upstream_of(envelope.route, self.endpoint)
                endpoint = other or self.endpoint
                is_openais = envelope.route in ("openai", TARGET) and path.startswith("/v1/")
                usual = "openai-chat" if is_openais and endpoint.protocol == "gemini" else ""
                endpoint = speaking(endpoint, protocol or usual or endpoint.protocol)
                client = self._clients[key] = _Upstream(endpoint, self._budget, self._cache)
                if ignores_temperature(endpoint.model or model, endpoint.vendor, {}):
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
