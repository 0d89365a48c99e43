"""One trial on an application: its own request goes to the model, and named calls go back to it."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from gate.core.chat import Call, Message, Reply, Request, Tool
from gate.core.errors import NoAnswer
from gate.core.jsontext import clip
from gate.core.kinds import FindingKind
from gate.core.programs import Ending, EndingKind
from gate.core.response import Response
from gate.core.snapshot import PieceKind
from gate.core.trials import Finding, Trial
from gate.grading.conversation import Conversation
from gate.grading.findings import forbidden_call
from gate.schema.syntax import BadSchema
from gate.suite.model import Case
from gate.targets.app.closing import closing_for, response_with, stale_answer
from gate.targets.app.inputs import Opening
from gate.targets.app.observed import ObservedApp
from gate.targets.app.running import Observation
from gate.targets.app.visit import Asked, Visit
from gate.targets.client import Ledger

_MOST_WORDS = 1500
_FAILURES = {EndingKind.CRASHED: FindingKind.APP_CRASHED, EndingKind.HUNG: FindingKind.APP_HUNG}


class AppDialogue:
    """Each request is the application's latest, followed by what has been said since."""

    def __init__(
        self,
        app: ObservedApp,
        case: Case,
        trial: Trial,
        ask: Callable[[Request, Ledger], Reply],
        ledger: Ledger,
    ) -> None:
        self._app, self._case, self._trial, self._ask, self._ledger = app, case, trial, ask, ledger
        self._opening = Opening.of(case)
        self._number = ledger.trial
        self._draw = ledger.trial if trial.round else 0  # the first trials share one start
        self._conversation: Conversation | None = None
        self._first: Request | None = None
        self._base: Request | None = None
        self._said_before = len(self._opening.history) + 1  # messages that `_base` stands for
        self._app_knows_all = True  # no turn was added that the application has not seen
        self._last: tuple[Reply, Response] | None = None
        self._stack = ExitStack()
        self._visit: Visit | None = None
        self._asked: Asked | None = None
        self._ending: Ending | None = None
        self._spoken: Reply | None = None  # the reply to its last request, if that had no tools
        self._stage = ""  # the tool after which the application offered its present tools
        self._stage_tools: list[str] = []

    def close(self) -> None:
        """Let the application end. If it fails to, so does a trial that has passed until now."""
        self._stack.close()
        conversation, visit, asked = self._conversation, self._visit, self._asked
        if not (conversation and visit and asked) or not conversation.done or conversation.findings:
            return
        ending = visit.close()
        if visit.forbidden:
            conversation.end_with(forbidden_call(visit.forbidden))
        elif visit.outage:
            raise NoAnswer(str(visit.outage))
        elif self._app.running.failed_to_close(asked.request, ending):
            self._instead_of_a_reply(ending, conversation, may_answer=False)

    def next_reply(self, conversation: Conversation) -> Reply | None:
        """Give the next reply to grade, or None after ending the conversation with a finding."""
        self._conversation = conversation
        if self._ending:
            if not self._starts_over(conversation):
                return self._instead_of_a_reply(self._ending, conversation, may_answer=False)
        elif self._last is None:
            self._open(conversation)
        elif handed := [call for call in self._last[0].calls if self._is_handed(call)]:
            self._hand_over(handed, conversation)
        else:
            self._app_knows_all = False
        if conversation.done:
            return None
        spoken, self._spoken = self._spoken, None
        if spoken and _is_no_answer(spoken):
            return spoken
        if self._ending and not self._starts_over(conversation):
            if spoken and self._ending.kind is EndingKind.ANSWERED:
                words = self._ending.words or spoken.text
                return Reply(words, warnings=spoken.warnings, usage=spoken.usage)
            return self._instead_of_a_reply(self._ending, conversation, may_answer=True)
        return self._send(self._request(conversation), conversation)

    def _send(self, request: Request, conversation: Conversation) -> Reply:
        later = conversation.messages[len(self._opening.history) + 1 :]
        scripted = [m for m in later if not (m.answers and self._is_handed(m.answers))]
        self._ledger.trial = self._opening.cache_slot(self._number, self._app.running.app, scripted)
        reply = self._ask(request, self._ledger)
        self._last = reply, self._ledger.exchanges[-1].as_response()
        return reply

    def _starts_over(self, conversation: Conversation) -> bool:
        """If the user speaks after the application has answered, go back to its first request."""
        has_answered = self._ending and self._ending.kind is EndingKind.ANSWERED
        if not (has_answered and self._first and conversation.messages[-1].role == "user"):
            return False
        self._stack.close()
        self._visit = self._asked = self._ending = None
        self._said_before, self._app_knows_all = len(self._opening.history) + 1, False
        self._stage, self._stage_tools = "", []
        self._adopt(self._first, conversation)
        return True

    def _observation(self) -> Observation:
        """A trial that confirms must ask a guardrail or router again, since that may be flaky."""
        seen = self._app.observations[self._case.id]
        if not (self._draw and seen.asked_first):
            return seen
        seen = self._app.running.observe(self._opening, self._case.id, self._draw)
        if seen.unreadable:
            seen.outage = NoAnswer(f"the gate cannot read the app's request ({seen.unreadable})")
        elif seen.carries_over:
            seen.outage = NoAnswer("the app carries the conversation of an earlier case over")
        return seen

    def _open(self, conversation: Conversation) -> None:
        seen = self._observation()
        for spent in (self._app.spent, seen.spent):
            with suppress(IndexError):  # whichever trial comes first accounts for them
                while True:
                    self._ledger.exchanges.append(spent.pop(0))
        if seen.forbidden:
            conversation.end_with(forbidden_call(seen.forbidden))
            return
        if seen.outage:
            raise NoAnswer(str(seen.outage))
        if seen.ending or seen.request is None:
            self._ending = seen.ending
            return
        request = seen.request
        if self._opening.history and not seen.got_history:
            request, self._app_knows_all = _with_history(request, self._opening), False
        if len(conversation.messages) > self._said_before:
            self._app_knows_all = False
        self._first = request
        self._adopt(request, conversation)
        if self._case.tool_choice != "auto":
            assert self._base
            self._base = replace(self._base, tool_choice=self._case.tool_choice)

    def _adopt(self, request: Request, conversation: Conversation, after: str = "") -> None:
        """Go on with this request's prompt and tools, less any edits that blame has undone."""
        seen, undone = self._app.seen, self._case.undone
        assert seen
        piece, system = seen.note_prompt(request, after), request.system
        if piece in undone:
            system = seen.with_edits(system, piece, undone[piece])
        tools = {tool.name: tool for tool in request.tools}
        offered = {seen.note_tool(tool, after) for tool in request.tools}
        for each, definition in undone.items():
            is_missing = each.owner == after and each.name not in tools
            if each.kind is PieceKind.TOOL and (each in offered or is_missing):
                if definition is None:
                    tools.pop(each.name, None)
                else:
                    tools[each.name] = Tool.from_definition(definition)
        system = "\n\n".join(filter(None, (system, self._case.instruction)))
        self._base = replace(request, system=system, tools=tuple(tools.values()))
        try:
            toolbox = self._app.toolbox(self._base, after, notes=not undone)
        except BadSchema as bad:
            raise NoAnswer(str(bad)) from None
        labels = self._app.later_tools.setdefault(self._case.id, set())
        labels.update(each.label for each in offered)
        conversation.go_on_with(toolbox, also_allowed=self._app.running.app.run_tools)

    def _request(self, conversation: Conversation) -> Request:
        base = self._base
        assert base
        since = tuple(conversation.messages[self._said_before :])
        is_continued = self._last is not None and bool(since)
        # A forced choice holds for one reply alone, or the model could never stop calling.
        choice = "auto" if is_continued and base.tool_choice != "none" else base.tool_choice
        return self._for_trial(replace(base, messages=base.messages + since, tool_choice=choice))

    def _for_trial(self, request: Request) -> Request:
        trial = self._trial
        return replace(
            request,
            temperature=request.temperature if trial.temperature is None else trial.temperature,
            stream=trial.stream if self._app.running.app.sets_stream else request.stream,
            params=self._case.params,
        )

    def _is_handed(self, call: Call) -> bool:
        globs = self._app.running.app.run_tools
        return not call.hosted and any(fnmatchcase(call.name, glob) for glob in globs)

    def _hand_over(self, handed: list[Call], conversation: Conversation) -> None:
        """Let the application run these calls, which have drawn no finding."""
        if self._visit is None:
            visit = self._app.running.visit(self._opening, self._ledger, self._draw)
            self._visit = self._stack.enter_context(visit)
            self._await_request(conversation)
            self._pass_over_late_requests(conversation)
        if self._asked is None:
            return
        # A tool may ask the model too, but that request cannot hold the tool's own result.
        self._visit.expect_sequel(partial(_results_of, handed))
        self._asked.answer(self._response_for(self._asked.request, handed))
        self._await_request(conversation)
        if self._asked is None:
            conversation.replace_results(dict.fromkeys(handed, Message("tool", "(not shown)")))
        elif not self._asked.request.tools:
            self._answer_without_tools(self._asked, handed, conversation)
        if self._asked is None or self._spoken:
            return
        request = self._asked.request
        conversation.replace_results(_results_of(handed, request))
        has_new_prompt = conversation.messages[-1].role == "user"
        if self._app_knows_all:
            # The case's next user message, if one is due, still has to follow.
            self._said_before = len(conversation.messages) - (1 if has_new_prompt else 0)
        else:
            assert self._base
            request = replace(
                self._base,
                system=request.system,
                tools=request.tools,
                tool_choice=request.tool_choice,
                model=request.model,
            )
        if has_new_prompt:
            self._app_knows_all = False
        self._adopt(request, conversation, after=self._stage_after(handed, request))

    def _answer_without_tools(
        self, asked: Asked, handed: list[Call], conversation: Conversation
    ) -> None:
        """The app gets this reply, since it may be a router's and lead to a request with tools."""
        seen, undone, after = self._app.seen, self._case.undone, handed[-1].name
        assert seen and self._base
        request = asked.request
        conversation.replace_results(_results_of(handed, request))
        if not self._app_knows_all:
            since = conversation.messages[self._said_before :]
            if since[-1].role == "user":
                since.pop()  # that one is for the next turn
            request = replace(request, messages=(*self._base.messages, *since))
        system = request.system
        if (piece := seen.holder_of(system, after)) and piece in undone:
            system = seen.with_edits(system, piece, undone[piece])
        system = "\n\n".join(filter(None, (system, self._case.instruction)))
        reply = self._send(self._for_trial(replace(request, system=system)), conversation)
        if _is_no_answer(reply):
            conversation.go_on_with({}, also_allowed=())
        else:
            asked.answer(self._response_for(asked.request, []))
            self._await_request(conversation)
            if self._asked:
                return
        self._spoken = reply
        seen.note_prompt(asked.request, after)

    def _pass_over_late_requests(self, conversation: Conversation) -> None:
        """An earlier case may have left one behind, and the call must not go to that."""
        assert self._first and self._visit
        if self._visit.was_warm and self._opening.is_quoted_in(self._first):
            while self._asked and self._app.running.is_a_stranger(self._asked, self._opening):
                self._asked.answer(closing_for(self._asked.request))
                self._await_request(conversation)

    def _stage_after(self, handed: list[Call], request: Request) -> str:
        """Name the stage by the call that led to it. A look-up leaves the stage as it was."""
        names = [tool.name for tool in request.tools]
        if names != self._stage_tools or not self._stage:
            self._stage, self._stage_tools = handed[-1].name, names
        return self._stage

    def _response_for(self, request: Request, handed: list[Call]) -> Response:
        """The model's own bytes if they hold no other call. The app would run whatever it gets."""
        assert self._last
        reply, response = self._last
        is_whole = handed == [c for c in reply.calls if not c.hosted] and not reply.stray_calls
        is_streamed = "stream" in response.headers.get("content-type", "")
        if is_whole and not reply.warnings and is_streamed == request.stream:
            return response
        self._app_knows_all = False
        return response_with(Reply(reply.text, handed), request)

    def _await_request(self, conversation: Conversation) -> None:
        assert self._visit
        event = self._visit.next()
        if self._visit.forbidden:
            self._asked = None
            conversation.end_with(forbidden_call(self._visit.forbidden))
        elif self._visit.outage:
            raise NoAnswer(str(self._visit.outage))
        elif isinstance(event, Asked):
            self._asked = event
        elif stale := stale_answer(event.words):
            raise stale
        else:
            self._asked, self._ending = None, event

    def _instead_of_a_reply(
        self, ending: Ending, conversation: Conversation, *, may_answer: bool
    ) -> Reply | None:
        if ending.kind in _FAILURES:
            kind, message = _FAILURES[ending.kind], f"the app {ending.reason}"
        else:
            takes_text = any(not way.calls for way in conversation.step.alternatives)
            if may_answer and takes_text and ending.words:
                return Reply(ending.words)
            kind, message = FindingKind.MODEL_NOT_ASKED, "the app ended without asking the model"
        cause = message if kind is not FindingKind.APP_CRASHED else "the app crashed"
        output = clip(ending.words, _MOST_WORDS) or ending.output
        conversation.end_with(Finding(kind, message, cause=cause, output=output))
        return None


def _is_no_answer(reply: Reply) -> bool:
    """Say whether a reply to a request without tools must be graded, and kept from the app."""
    return bool(reply.calls or reply.stray_calls or reply.fault)


def _with_history(request: Request, opening: Opening) -> Request:
    """Put the history before the message that holds the prompt, and after any examples."""
    users = [n for n, message in enumerate(request.messages) if message.role == "user"]
    holders = [n for n in users if opening.prompt in request.messages[n].text]
    at = max(holders or users, default=len(request.messages))
    messages = (*request.messages[:at], *opening.history, *request.messages[at:])
    return replace(request, messages=messages)


def _results_of(handed: list[Call], request: Request) -> dict[Call, Message]:
    """Find what the application's tools returned, among the last results of its request."""
    results = [message for message in request.messages if message.answers]
    found = {}
    for call in reversed(handed):
        by_id = [m for m in results if m.answers and call.id and m.answers.id == call.id]
        by_name = [m for m in results if m.answers and m.answers.name == call.name]
        if candidates := by_id or by_name:
            found[call] = candidates[-1]
            results = [other for other in results if other is not found[call]]
    return found
