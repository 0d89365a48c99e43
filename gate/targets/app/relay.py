"""Pass one trial's requests from an application to the model, and the replies back.

Once a reply has a call that the application cannot have, the gate goes on alone: it keeps the
conversation itself, and takes only the prompt and tools from the application's later requests.
"""

from contextlib import suppress
from dataclasses import replace

from gate.core.chat import Call, Message, Reply, Request
from gate.core.errors import Malformed, NoAnswer
from gate.core.response import Response
from gate.core.trials import Trial
from gate.grading.conversation import Conversation
from gate.grading.forbidding import is_listed
from gate.schema.syntax import BadSchema
from gate.suite.model import Case
from gate.targets.app.closing import response_with
from gate.targets.app.inputs import Opening
from gate.targets.app.observed import ObservedApp
from gate.targets.app.visit import Asked, Visit
from gate.targets.client import Ledger
from gate.targets.playing import Ask


class Relay:
    def __init__(
        self, app: ObservedApp, case: Case, trial: Trial, ask: Ask, ledger: Ledger
    ) -> None:
        self._app, self._case, self._trial, self._ask, self._ledger = app, case, trial, ask, ledger
        self._number = ledger.trial
        self.is_alone = False  # the application has not seen all of this turn
        self.has_sent_a_system_prompt = False
        self._last: Request | None = None  # as it went out, in this turn
        self._told = 0  # how many of the conversation's messages that request stands for
        self._response = Response(0, {}, b"")  # the model's own bytes for it
        self._ahead: tuple[Request, Reply] | None = None
        self._stage = ""  # the tool after which the application offers its present tools
        self._handed: list[Call] = []  # with the last reply

    @property
    def has_asked(self) -> bool:
        return self._last is not None

    def ask_ahead(self, conversation: Conversation) -> None:
        """Get the first reply before a process is taken, which would only wait for it."""
        expected, opening = self._app.expected.get(self._case.id), Opening.of(self._case)
        if expected and not opening.history and len(conversation.messages) == 1:
            self._opening, self._told = opening, 1
            with suppress(Malformed):  # the visit will show whether it really sends that
                self._ahead = expected, self._sent(self._shaped(expected, conversation), [])

    def begin(self, opening: Opening, visit: Visit, conversation: Conversation) -> None:
        self._opening, self._visit, self._told = opening, visit, opening.length
        self._last, self._stage, self._handed = None, "", []
        self.is_alone = len(conversation.messages) > self._told  # its history ends in results

    def aside(self, request: Request, opening: Opening) -> Request:
        """Give a request that is not under test as it goes out."""
        seen, undone = self._app.seen, self._case.undone
        request = replace(request, variation=self._trial.variation)
        return seen.aside_with(undone, request, opening.prompt) if seen and undone else request

    def send(self, asked: Asked, conversation: Conversation) -> Reply:
        """Ask the model, and have the conversation graded against this request's tools."""
        own, said = asked.request, conversation.messages
        self.has_sent_a_system_prompt |= bool(own.system)
        self._stage = self._stage_of(own)
        request = self._shaped(self._with_all_said(own, said), conversation)
        self._last, self._told = request, len(said)
        ahead, self._ahead = self._ahead, None
        if own.temperature not in (None, request.temperature):
            self._app.require_own_settings_work(own, self._ask, self._ledger)
        if ahead and self._app.is_same(ahead[0], own):
            return ahead[1]
        return self._sent(request, said[self._opening.length :])

    def deliver(self, asked: Asked, reply: Reply, handed: list[Call]) -> None:
        """Answer with only these calls, as the application would run whatever it gets."""
        self._handed = handed
        is_whole = handed == [call for call in reply.calls if not call.hosted]
        self.is_alone |= not is_whole
        if not is_whole and not handed:
            return
        if not is_whole or reply.stray_calls or reply.warnings:
            asked.answer(response_with(Reply(reply.text, handed), asked.request))
        elif asked.request.stream == ("stream" in self._response.headers.get("content-type", "")):
            asked.answer(self._response)
        else:
            asked.answer(response_with(reply, asked.request))

    def note_last_prompt(self) -> None:
        """A request without tools may be a router's, so only the one that answers is noted."""
        request = self._visit.requests[-1]
        if self._app.seen and not request.tools:
            self._app.seen.note_prompt(request, self._stage)

    def _stage_of(self, request: Request) -> str:
        """Name a stage by the call that led to it. A look-up leaves the stage as it was."""
        if self._last is None or not self._handed:
            return self._stage
        has_moved = {tool.name for tool in request.tools} != {t.name for t in self._last.tools}
        last = self._handed[-1].name
        is_named = is_listed(last, self._app.running.app.run_tools)
        return last if has_moved or (is_named and not self._stage) else self._stage

    def _with_all_said(self, request: Request, said: list[Message]) -> Request:
        since = tuple(said[self._told :])
        if self._last and self.is_alone:
            is_new = bool(self._handed) or not said[-1].answers
            # A forced choice holds for one reply alone, or the model could never stop calling.
            choice = request.tool_choice if is_new or request.tool_choice == "none" else "auto"
            own = replace(self._last, messages=self._last.messages + since, tool_choice=choice)
            own = replace(own, system=request.system, tools=request.tools)
            return replace(own, model=request.model, envelope=request.envelope)
        if unknown := self._visit.unknown:
            request = unknown.with_history(request)
        return replace(request, messages=request.messages + since) if self.is_alone else request

    def _shaped(self, request: Request, conversation: Conversation) -> Request:
        """Add what the case and the trial set, less any edits that blame has undone."""
        app, case, trial = self._app, self._case, self._trial
        assert app.seen
        request = app.seen.noted(request, self._stage, case)
        try:
            toolbox = app.toolbox(request, self._stage, notes=not case.undone)
        except BadSchema as bad:
            raise NoAnswer(str(bad)) from None
        conversation.go_on_with(toolbox, also_allowed=app.running.app.run_tools)
        is_first = len(conversation.messages) <= max(len(case.history), Opening.of(case).length)
        if is_first and case.tool_choice != "auto":
            request = replace(request, tool_choice=case.tool_choice)
        return replace(
            request,
            system="\n\n".join(filter(None, (request.system, case.instruction))),
            temperature=request.temperature if trial.temperature is None else trial.temperature,
            stream=trial.stream if app.running.app.sets_stream else request.stream,
            params=case.params,
            variation=trial.variation,
        )

    def _sent(self, request: Request, later: list[Message]) -> Reply:
        app = self._app.running.app
        scripted = [
            m for m in later if not (m.answers and is_listed(m.answers.name, app.run_tools))
        ]
        self._ledger.trial = self._opening.cache_slot(self._number, app, scripted)
        # Its own ledger, since the application's other requests may join the trial's meanwhile.
        own = replace(self._ledger, exchanges=[], seconds=0)
        try:
            reply = self._ask(request, own)
        finally:
            self._ledger.exchanges += own.exchanges
            self._ledger.seconds += own.seconds
            self._ledger.trial = self._number
        self._response = own.exchanges[-1].as_response()
        return reply
