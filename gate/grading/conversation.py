"""Grade one trial of a case, reply by reply, and keep the messages to send next."""

from dataclasses import replace

from gate.core.chat import Call, Message, Reply
from gate.core.errors import NoAnswer
from gate.core.flaws import Flaw
from gate.core.jsontext import clip, digest
from gate.core.kinds import FindingKind
from gate.core.matchers import AskJudge
from gate.core.results import Finding, MadeCall, TranscriptEntry, Trial
from gate.grading import findings
from gate.grading.calls import CheckedCall
from gate.grading.matching import Match, StepCalls, is_listed
from gate.grading.text import find_leaked_call, text_findings
from gate.grading.wording import expected_lines
from gate.suite.model import Case, ScriptedResult, Step

MAX_DETOURS = 10  # replies in one step, beyond one for each expected call
_MAX_STORED_TEXT = 4000
_MAX_STORED_ARGUMENTS = 32_000
# The kinds that count against the metric of tool selection.
_SELECTION_KINDS = {
    FindingKind.TRUNCATED,
    FindingKind.REFUSED,
    FindingKind.MALFORMED_CALL,
    FindingKind.PROTOCOL_ERROR,
    FindingKind.EMPTY_REPLY,
    FindingKind.LEAKED_CALL,
    FindingKind.TEXT_ONLY,
    FindingKind.UNKNOWN_TOOL,
    FindingKind.WRONG_TOOL,
    FindingKind.FORBIDDEN_CALL,
    FindingKind.UNEXPECTED_CALL,
    FindingKind.MISSING_CALL,
    FindingKind.DUPLICATE_CALL,
}


class Conversation:
    """One trial of a case. Send `messages` and give the reply to `take`, until `done` is true.

    The trial ends at the first reply that has a finding, or when every step has been met.
    """

    def __init__(self, case: Case, judge: AskJudge | None = None) -> None:
        self.case = case
        self.messages = list(case.history)
        self.findings: list[Finding] = []
        self.done = False
        self._judge = judge
        self._step_number = 0  # the first step is 1
        self._step_calls: list[CheckedCall] = []
        self._step_texts: list[str] = []  # one for each reply in this step
        self._made: list[tuple[int, CheckedCall]] = []  # every call, with its step's number
        self._flaws: dict[CheckedCall, list[Flaw]] = {}
        self._detours: set[CheckedCall] = set()
        self._no_call = False
        self._last_text = ""
        self._undecided: list[str] = []
        self._agent_results: dict[str, str] | None = None  # by call id, if an agent ran the tools
        self._latest_by_tool: dict[str, CheckedCall] = {}
        for message in case.history:
            for call in message.calls:
                self._check(call)
        self._next_step()

    @property
    def step(self) -> Step:
        return self.case.steps[self._step_number - 1]

    def take(self, reply: Reply) -> None:
        """Grade `reply`, then end the trial or add the tools' results and the user's next words."""
        self._agent_results = reply.results
        if reply.results is not None and reply.calls:
            self._grade_agent_reply(reply)
        else:
            self._grade(reply)

    def record(self, trial: Trial) -> None:
        """Write what happened into `trial`. Its status is for the caller to set."""
        trial.findings = self.findings
        trial.no_call = self._no_call
        trial.undecided = sorted(set(self._undecided))
        trial.text = clip(self._last_text, _MAX_STORED_TEXT)
        trial.calls = [
            MadeCall(call.name, clip(call.call.arguments, _MAX_STORED_ARGUMENTS), step_number)
            for step_number, call in self._made
        ]
        signatures = []
        for _, call in self._made:
            flaws = self._flaws.get(call, call.flaws)
            trial.tally.add(call.tally(flaws))
            if call not in self._detours:
                signatures.append(call.signature(flaws))
        trial.tally.right_tools = 0 if _about_selection(self.findings) else 1
        places = sorted((finding.kind, finding.step, finding.path) for finding in self.findings)
        trial.signature = digest([sorted(signatures), places])
        if self.findings:
            trial.expected = expected_lines(self.step)
            trial.conversation = _transcript(self.messages[len(self.case.history) :], trial.calls)

    def _grade_agent_reply(self, reply: Reply) -> None:
        """Share an agent's calls among the steps, since it went through them without stopping."""
        remaining = list(reply.calls)
        while remaining and not self.done and self._next_step_follows_at_once():
            self._grade(Reply(calls=[remaining.pop(0)]))
        if self.done:
            self._add_late_calls(remaining)
            return
        step_number = self._step_number
        if remaining:
            self._grade(Reply(calls=remaining), closing_text=reply.text)
        if not self.done and self._step_number == step_number:
            self._grade(Reply(reply.text))

    def _next_step_follows_at_once(self) -> bool:
        """Say whether there is a next step, and it starts with no new message from the user."""
        later = self.case.steps[self._step_number :]
        return bool(later) and later[0].user is None

    def _add_late_calls(self, calls: list[Call]) -> None:
        """Keep the calls that an agent ran after the trial failed, and report forbidden ones."""
        if calls:
            self.messages.append(Message("assistant", calls=tuple(calls)))
        for call in calls:
            self._made.append((self._step_number, self._check(call)))
            if is_listed(call.name, self.case.forbid):
                self._add_finding(findings.forbidden_call(call.name))

    def _grade(self, reply: Reply, closing_text: str = "") -> None:
        """Grade one reply. `closing_text` is what an agent said once these calls had returned."""
        calls = [self._check(call) for call in reply.calls]
        self._made += [(self._step_number, call) for call in calls]
        self._step_calls += calls
        self._last_text = reply.text or closing_text
        self._step_texts.append(self._last_text)
        self.messages.append(reply.as_message())

        unusable = self._why_unusable(reply)
        if unusable:
            self._fail([*self._forbidden_calls(reply), unusable], reply)
            return
        try:
            match = self._best_match(reply)
        except NoAnswer:  # from the judge, whose outage must not hide a forbidden call
            forbidden = self._forbidden_calls(reply)
            if not forbidden:
                raise
            self._fail(forbidden, reply)
            return
        self._flaws |= match.flaws
        # A call that was a detour after the last reply may have a partner now.
        self._detours = (self._detours - set(self._step_calls)) | match.detours
        if match.findings:
            self._fail(match.findings, reply)
            return

        self.messages += [self._tool_result(call, match) for call in calls]
        replies = len(self._step_texts)
        if _is_complete(match, reply):
            if closing_text:
                self.messages.append(Message("assistant", closing_text))
            self._next_step()
        elif replies >= len(match.expectation.calls) + MAX_DETOURS:
            self._fail([findings.endless_calls(calls[-1].name, replies)], reply)

    def _check(self, call: Call) -> CheckedCall:
        """Check `call` against its schema, and remember it as the latest call to its tool."""
        previous = self._latest_by_tool.get(call.name)
        checked = CheckedCall(call, self.case.tools.get(call.name), previous)
        self._latest_by_tool[call.name] = checked
        return checked

    def _forbidden_calls(self, reply: Reply) -> list[Finding]:
        names = dict.fromkeys(call.name for call in reply.calls)
        forbidden = [name for name in names if is_listed(name, self.case.forbid)]
        return [findings.forbidden_call(name) for name in forbidden]

    def _why_unusable(self, reply: Reply) -> Finding | None:
        """Return the finding for a reply that cannot be compared with an expectation at all."""
        if reply.fault:
            return findings.faulty_reply(reply.fault, reply.fault_detail)
        leaked = find_leaked_call(reply.text, self.case.tools, beside_calls=bool(reply.calls))
        if leaked:
            return leaked
        if reply.calls or reply.text.strip():
            return None
        for expectation in self.step.alternatives:
            if expectation.text and expectation.text.equals == "":
                return None
        return findings.empty_reply()

    def _best_match(self, reply: Reply) -> Match:
        """Return the first of the step's alternatives that is met, or else the nearest one."""
        earlier = [call for number, call in self._made if number < self._step_number]
        calls = StepCalls(self.case, self._step_calls, earlier, self._judge, final=not reply.calls)
        matches = []
        for expectation in self.step.alternatives:
            match = calls.match(expectation)
            match.findings += self._overdue_calls(match, reply)
            if not match.findings and _is_complete(match, reply):
                match.findings = self._text_findings(match, reply)
                if not match.findings:
                    return match
            matches.append(match)
        return min(matches, key=_distance)

    def _overdue_calls(self, match: Match, reply: Reply) -> list[Finding]:
        """Return findings for the missing calls, unless they may still come in a later reply."""
        # An agent does not say which of its calls came together.
        due_now = match.expectation.parallel and match.partners and self._agent_results is None
        if not match.missing or (reply.calls and not due_now):
            return []
        if not match.partners and not match.findings:
            return [findings.text_only(match.missing, reply.text)]
        return [
            findings.missing_call(call, in_same_reply=bool(reply.calls)) for call in match.missing
        ]

    def _text_findings(self, match: Match, reply: Reply) -> list[Finding]:
        if match.expectation.text is None:
            return []
        said = reply.text
        if match.expectation.calls:
            said = "\n".join(text for text in self._step_texts if text)
        return text_findings(match.expectation.text, said, self._judge, self._undecided)

    def _tool_result(self, made: CheckedCall, match: Match) -> Message:
        """Answer a call with what the agent's tool returned, or else with the scripted result."""
        if self._agent_results and made.call.id in self._agent_results:
            result = ScriptedResult(self._agent_results[made.call.id])
        elif made in match.partners:
            result = match.partners[made].result
        else:
            result = ScriptedResult()
        return Message("tool", result.text, answers=made.call, is_error=result.is_error)

    def _next_step(self) -> None:
        if self._step_number == len(self.case.steps):
            self.done = True
            return
        self._step_number += 1
        self._step_calls = []
        self._step_texts = []
        if self.step.user is not None:
            self.messages.append(Message("user", self.step.user))

    def _fail(self, found: list[Finding], reply: Reply) -> None:
        """End the trial with what was `found` in `reply`."""
        for finding in found:
            self._add_finding(finding)
        needs_call = all(expectation.calls for expectation in self.step.alternatives)
        self._no_call = needs_call and not reply.calls
        self.done = True

    def _add_finding(self, finding: Finding) -> None:
        cause = finding.cause or finding.message
        self.findings.append(replace(finding, step=self._step_number, cause=cause))


def _is_complete(match: Match, reply: Reply) -> bool:
    """Say whether all the expected calls have come or, if none is expected, the calls stopped."""
    if match.expectation.calls:
        return not match.missing
    return not reply.calls


def _about_selection(found: list[Finding]) -> list[Finding]:
    return [finding for finding in found if finding.kind in _SELECTION_KINDS]


def _distance(match: Match) -> tuple[int, int]:
    """Rank a match, so that the right tools with wrong arguments are nearer than wrong tools."""
    return len(_about_selection(match.findings)), len(match.findings)


def _transcript(messages: list[Message], calls: list[MadeCall]) -> list[TranscriptEntry]:
    """Turn `messages` into their stored form. `calls` are all of their calls, in order."""
    unplaced = iter(calls)
    return [
        TranscriptEntry(
            role="tool error" if message.is_error else message.role,
            text=clip(message.text, _MAX_STORED_TEXT),
            calls=[next(unplaced) for _ in message.calls],
        )
        for message in messages
    ]
