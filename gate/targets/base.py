"""Whatever is tested: a model, an agent, a model with an MCP server, or an application."""

from typing import Protocol

from gate.core.run import TargetRun
from gate.core.trials import Trial
from gate.protocols.endpoint import Endpoint
from gate.storage.cache import Cache
from gate.suite.model import Case
from gate.targets.client import Client, Ledger
from gate.targets.pacing import Budget
from gate.targets.playing import Ask, Dialogue, PlainDialogue


class Target(Protocol):
    why_no_blame: str  # why an older setup cannot be tried; empty if it can
    other_causes: str  # where else a cause may lie, besides at the provider; empty if nowhere

    def client(self, endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client: ...

    def dialogue(self, case: Case, trial: Trial, ask: Ask, ledger: Ledger) -> Dialogue: ...

    def described(self, run: TargetRun) -> TargetRun:
        """Add what it has shown so far, such as its prompts and tools."""


class ModelTarget:
    """The gate writes each request itself. The other targets differ from this one in parts."""

    why_no_blame = other_causes = ""

    def client(self, endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client:
        return Client(endpoint, budget, cache)

    def dialogue(self, case: Case, trial: Trial, ask: Ask, ledger: Ledger) -> Dialogue:
        return PlainDialogue(case, trial, ask, ledger)

    def described(self, run: TargetRun) -> TargetRun:
        return run
