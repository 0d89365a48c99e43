"""Choose the kind of client that a target needs."""

from gate.protocols.endpoint import Endpoint
from gate.runner.targets.model import Client
from gate.runner.targets.pacing import Budget
from gate.storage.cache import Cache


def open_client(endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client:
    if endpoint.is_agent:
        from gate.runner.targets.agent import AgentClient  # most runs never need it

        return AgentClient(endpoint, budget, cache)
    if endpoint.app:
        from gate.runner.targets.app import AppClient

        return AppClient(endpoint, budget, cache)
    return Client(endpoint, budget, cache)
