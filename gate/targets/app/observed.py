"""What a run has learnt of a started application, which all of its trials share."""

import threading
from dataclasses import dataclass, field, replace

from gate.core.chat import Call, Request
from gate.core.errors import Malformed, NoAnswer
from gate.core.trials import Finding
from gate.grading.calls import CheckedCall
from gate.protocols.stable import stable_body
from gate.schema.syntax import BadSchema
from gate.suite.config.spec import ToolSettings
from gate.suite.model import OfferedTool, Toolbox
from gate.suite.tools.reading import offer
from gate.targets.app.running import RunningApp
from gate.targets.app.seen import SeenSetup
from gate.targets.app.visit import Asked, Visit
from gate.targets.client import Ledger, RawExchange
from gate.targets.playing import Ask


@dataclass(slots=True)
class ObservedApp:
    running: RunningApp
    settings: dict[str, ToolSettings]
    seen: SeenSetup | None = None  # None if it never offered a tool
    failure: NoAnswer | None = None  # why no case may be given to it
    expected: dict[str, Request] = field(default_factory=dict)  # its first request, by case
    spent: list[RawExchange] = field(default_factory=list)  # before the trials
    reached: set[str] = field(default_factory=set)  # the tools whose stand-ins have been called
    needs_a_result: set[tuple[str, str]] = field(default_factory=set)  # by tool and case
    # The tools that it gets no more. With each, what was found in the cases that showed why.
    withdrawn: dict[str, dict[str, list[Finding]]] = field(default_factory=dict)
    _offered: dict[str, OfferedTool] = field(default_factory=dict)  # by label
    _refusals: dict[tuple[str, float], Malformed | None] = field(default_factory=dict)
    _trying: threading.Lock = field(default_factory=threading.Lock)

    def toolbox(self, request: Request, after: str = "", *, notes: bool = True) -> Toolbox:
        """Compile a request's tools, and note them for the baseline. May raise `BadSchema`."""
        assert self.seen
        tools = {}
        for tool in request.tools:
            label = self.seen.note_tool(tool, after).label if notes else tool.name
            known = self._offered.get(label)
            if known is None or known.tool != tool:
                try:
                    known = self._offered[label] = offer(tool, self.settings.get(tool.name), label)
                except BadSchema as bad:
                    raise BadSchema(f"the schema of `{tool.name}` is not valid: {bad}") from None
            tools[tool.name] = known
        return tools

    def is_same(self, one: Request, other: Request) -> bool:
        assert one.native and other.native
        volatile = self.running.app.volatile
        bodies = [stable_body(each.value, volatile) for each in (one.native, other.native)]
        return bodies[0] == bodies[1] and one.envelope.path == other.envelope.path

    def stand_ins_for(
        self, calls: list[Call], visit: Visit, asked: Asked, case: str
    ) -> tuple[list[Call], set[str]]:
        """Give the calls that can only reach a stand-in, and the tools for which none was found."""
        if self.running.app.stand_ins is None:
            return [], set()
        offered = asked.request.tools
        barred = {*self.withdrawn, *(tool for tool, of in list(self.needs_a_result) if of == case)}
        tools = {tool.name for tool in offered if tool.is_function} - barred
        # The application may refuse a call that breaks its schema, which blame can bring about.
        own = self.toolbox(asked.request, notes=False)
        sound = [c for c in calls if c.name in tools and not CheckedCall(c, own[c.name]).flaws]
        if not sound:
            return [], set()
        names = {call.name for call in sound}
        confirmed = visit.worker.stand_ins.confirmed(names, offered, asked.port)
        return [call for call in sound if call.name in confirmed], names - confirmed

    def withdraw(self, tool: str, case: str, findings: list[Finding]) -> None:
        self.withdrawn.setdefault(tool, {})[case] = list(findings)

    def withdrawn_for(self, tool: str, case: str) -> list[Finding]:
        """Later trials cannot show the fault again, and must not clear it."""
        return self.withdrawn.get(tool, {}).get(case, [])

    def require_own_settings_work(self, request: Request, ask: Ask, ledger: Ledger) -> None:
        """Trials replace its temperature, so one request goes with it. Raises `Malformed`."""
        if request.temperature is None or self.seen is None:
            return
        key = request.model, request.temperature
        with self._trying:
            if key not in self._refusals:
                own, greeting = Ledger(), self.seen.reference
                probe = greeting if key == (greeting.model, greeting.temperature) else request
                try:
                    ask(replace(probe, temperature=None), own)
                    self._refusals[key] = None
                except Malformed as refusal:
                    self._refusals[key] = refusal
                finally:
                    ledger.exchanges += own.exchanges
        if refused := self._refusals[key]:
            raise refused
