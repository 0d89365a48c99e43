"""Play one trial of a case."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Protocol

from gate.core.chat import Reply, Request
from gate.core.errors import AgentFailed, Malformed, NoAnswer, StartOver
from gate.core.kinds import FindingKind
from gate.core.trials import Finding, Trial
from gate.grading.conversation import Conversation
from gate.suite.model import Case, shared_prompt
from gate.targets.client import Ledger
from gate.targets.rubrics import Judge

Ask = Callable[[Request, Ledger], Reply]


class Dialogue(Protocol):
    """Where one trial's replies come from."""

    def next_reply(self, conversation: Conversation) -> Reply | None:
        """Give the next reply to grade, or None once the conversation is done."""

    def close(self) -> None: ...


class PlainDialogue:
    """The gate writes each request itself, from the case's prompt and tools."""

    def __init__(self, case: Case, trial: Trial, ask: Ask, ledger: Ledger) -> None:
        self._ask, self._ledger = ask, ledger
        ledger.has_changed_tools = bool(case.changed_tools)
        self._request = Request(
            system="\n\n".join(filter(None, (shared_prompt(case), case.instruction))),
            messages=(),
            tool_choice=case.tool_choice,
            temperature=trial.temperature,
            params=case.params,
            stream=trial.stream,
            variables=case.variables,
            variation=trial.variation,
        )

    def next_reply(self, conversation: Conversation) -> Reply | None:
        if conversation.done:
            return None
        tools = tuple(offered.tool for offered in conversation.case.tools.values())
        request = replace(self._request, messages=tuple(conversation.messages), tools=tools)
        # A forced choice holds for the first reply alone, or the model could never stop calling.
        if request.tool_choice not in ("auto", "none"):
            self._request = replace(request, tool_choice="auto")
        try:
            return self._ask(request, self._ledger)
        except Malformed as refusal:
            if not _blames_a_changed_tool(refusal.complaint, conversation.case):
                raise
            cause = "the provider refuses a tool that has changed"
            finding = Finding(
                FindingKind.REQUEST_REFUSED, f"{cause}: {refusal.complaint}", cause=cause
            )
            conversation.end_with([finding], was_called=True)
            return None

    def close(self) -> None:
        pass


def _blames_a_changed_tool(complaint: str, case: Case) -> bool:
    changed = case.changed_tools.intersection(case.tools)
    words = (*changed, "tool", "function", "schema")
    return bool(changed) and any(word.lower() in complaint.lower() for word in words)


OpenDialogue = Callable[[Case, Trial, Ask, Ledger], Dialogue]


def play(
    case: Case,
    planned: Trial,
    ask: Ask,
    ledger: Ledger,
    judge: Judge | None = None,
    open_dialogue: OpenDialogue = PlainDialogue,
) -> Trial:
    """Hold the case's conversation with a target, and stop at the first finding."""
    trial = Trial(planned.temperature, planned.scored, stream=planned.stream)
    trial.confirming, trial.round = planned.confirming, planned.round
    trial.variation = planned.variation
    conversation = Conversation(case, partial(judge.objection, ledger) if judge else None)
    try:
        with closing(open_dialogue(case, trial, ask, ledger)) as dialogue:
            while reply := dialogue.next_reply(conversation):
                trial.usage += reply.usage
                trial.served_model = reply.model or trial.served_model
                trial.warnings += [w for w in reply.warnings if w not in trial.warnings]
                conversation.take(reply)
        trial.status = "fail" if conversation.findings else "pass"
    except StartOver:
        return play(case, planned, ask, ledger, judge, open_dialogue)
    except NoAnswer as error:
        trial.error = str(error)
        trial.agent_failed = isinstance(error, AgentFailed)
    conversation.record(trial)
    trial.latency_ms = round(ledger.seconds * 1000)
    trial.replayed = sum(exchange.replayed for exchange in ledger.exchanges)
    trial.requests = len(ledger.exchanges) - trial.replayed
    costs = [exchange.cost for exchange in ledger.exchanges if exchange.cost is not None]
    trial.cost = sum(costs) if costs else None
    return trial
