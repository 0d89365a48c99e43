"""The calls that an application has been given in one trial, and what became of each."""

import threading
from collections.abc import Callable

from gate.core.chat import Call, Json, Message, Reply, Request
from gate.core.kinds import FindingKind
from gate.grading.conduct import Conduct, Deed, HandedCall, has_arguments
from gate.suite.model import ScriptedResult

# Is told of a call's result as the application sent it, or None if it never did.
OnResult = Callable[[Call, Message | None], None]


class Handover:
    def __init__(self, conduct: Conduct, on_result: OnResult) -> None:
        self.calls: list[HandedCall] = []
        self.has_stray_run = False  # a stand-in was reached that no call of this trial led to
        self._conduct, self._on_result = conduct, on_result
        self._open: list[HandedCall] = []  # those that no request has held yet
        self._latest: list[HandedCall] = []  # those after which it has not asked yet
        self._before: tuple[Message, ...] = ()  # the messages of the request that led to them
        self._turn: Json = None  # the reply that they came in, as the provider wrote it
        self._lock = threading.Lock()

    def give(self, calls: list[HandedCall], reply: Reply, request: Request) -> None:
        with self._lock:
            self.calls += calls
        self._open += calls
        self._latest = calls
        self._before, self._turn = request.messages, reply.native and reply.native.value

    def reach(self, tool: str, arguments: Json) -> ScriptedResult:
        """Answer a stand-in. The application's threads call this."""
        with self._lock:
            own = [each for each in self.calls if each.call.name == tool and each.result]
            alike = [each for each in own if has_arguments(arguments, each.arguments)]
            unrun = [each for each in own if not each.runs]
            repeated = [each for each in own if arguments in each.runs]
            # The latest is meant, unless calls that came together are still to run.
            order = [each for each in alike if each in unrun] + alike[::-1] + repeated + unrun
            if not order:
                self.has_stray_run |= not own
                return ScriptedResult()
            order[0].runs.append(arguments)
            assert order[0].result
            return order[0].result

    def is_continued_by(self, request: Request) -> bool:
        """A tool may ask the model too, but that request cannot hold the tool's own result."""
        return any(message.answers for message in self._new_messages(request)) and bool(self._open)

    def settle(self, request: Request) -> list[HandedCall]:
        """Grade the calls that have come back in this request, and give them."""
        self._note_asking(True)
        messages = self._new_messages(request)
        echoes = [call for message in messages for call in message.calls]
        results = [message for message in messages if message.answers]
        settled = []
        for handed in self._open[::-1]:
            echo = _take_echo(handed.call, echoes)
            result = _take_result(echo or handed.call, results)
            if echo is None and result is None:
                continue
            settled.append(handed)
            self._open.remove(handed)
            self._on_result(handed.call, result)
            self._conduct.check_return(handed, echo, result)
            if result and not _is_linked(handed.call, echo, result, request):
                fault = f"sent a result of {handed.call.name} that is not linked to its call"
                self._conduct.blame(FindingKind.RESULT_LOST, fault, tool=handed.call.name)
        if settled:
            self._conduct.check_reasoning(self._turn, request)
            self._conduct.note(Deed.ALLOWED_ANSWER, request.tool_choice != "required")
        return settled

    def settle_the_rest(self, said: str) -> None:
        """Grade the calls that no request has held. Their results may stand in what was `said`."""
        self._note_asking(False)
        for handed in self._open:
            self._on_result(handed.call, None)
            self._conduct.check_mention(handed, said)
        self._open = []

    def _note_asking(self, has_asked: bool) -> None:
        for handed in self._latest:
            if not handed.must_wait:
                self._conduct.note(Deed.ASKED_AGAIN, has_asked, handed.call.name)
        self._latest = []

    def _new_messages(self, request: Request) -> tuple[Message, ...]:
        """Some servers use the same ids again, so what the earlier request held is left out."""
        earlier = [message.answers for message in self._before if message.answers]
        for index, message in enumerate(request.messages):
            if not earlier:
                return request.messages[index:]
            if message.answers and message.answers in earlier:
                earlier = earlier[earlier.index(message.answers) + 1 :]
        return request.messages if earlier else ()


def _take_echo(call: Call, echoes: list[Call]) -> Call | None:
    """A framework may give a call a new id, or leave it without one."""
    by_id = [echo for echo in echoes if call.id and echo.id == call.id]
    candidates = by_id or [echo for echo in echoes if echo.name == call.name]
    if not candidates:
        return None
    echoes.remove(candidates[-1])
    return candidates[-1]


def _take_result(call: Call, results: list[Message]) -> Message | None:
    for result in reversed(results):
        assert result.answers
        if result.answers == call or (call.id and result.answers.id == call.id):
            results[:] = [other for other in results if other is not result]
            return result
    return None


def _is_linked(call: Call, echo: Call | None, result: Message, request: Request) -> bool:
    assert request.native and result.native
    body, written = request.native.value, result.native.value
    if echo is None:  # the provider may keep the conversation, and with it the call
        return bool(body.get("previous_response_id") or body.get("conversation"))
    is_openais = isinstance(written, dict) and written.get("role") == "tool"
    return not (is_openais and call.id) or bool(written.get("tool_call_id"))
