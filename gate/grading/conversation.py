"""Grade one trial of a case, reply by reply, and keep the messages to send next."""

from dataclasses import replace

from gate.core.chat import Call, Message, Reply
from gate.core.errors import NoAnswer
from gate.core.jsontext import digest
from gate.core.patterns import SlowPattern
from gate.core.trials import Finding, Trial
from gate.grading import findings
from gate.grading.calls import CheckedCall
from gate.grading.forbidding import forbidden_names, forbidden_outside_the_turn
from gate.grading.judging import judged_findings
from gate.grading.matching import Match, StepCalls
from gate.grading.text import find_leaked_call, text_findings
from gate.grading.transcript import (
    expected_lines,
    stored_call,
    stored_messages,
    stored_text,
    whole_entry,
)
from gate.schema.flaws import Flaw
from gate.schema.matchers.comparing import AskJudge
from gate.suite.cases.expectations import stands_for
from gate.suite.config.spec import TextSpec
from gate.suite.model import Case, ExpectedCall, ScriptedResult, Step, Toolbox

MAX_DETOURS = 10  # replies in one step, beyond one for each expected call
MAX_OPEN_REPLIES = 30  # in a step that lists no calls and lets any come
MAX_CALLS = 1000  # in one reply


class Conversation:
    """One trial of a case. Send `messages` and give the reply to `take`, until `done` is true.

    The trial ends at the first reply that has a finding, or when every step has been met.
    """

    def __init__(
        self,
        case: Case,
        judge: AskJudge | None = None,
        *,
        has_one_reply: bool = False,
        has_text: bool = True,
    ) -> None:
        """If it `has_one_reply`, no later one can bring a call that is missing."""
        self.case, self._has_one_reply, self._has_text = case, has_one_reply, has_text
        self.messages = list(case.history)
        self.findings: list[Finding] = []
        self.done = False
        self._judge = judge
        self._every_tool = case.tools
        self._may_follow: list[ExpectedCall] = []  # optional calls that the step before left
        self._step_number = 0  # the first step is 1
        self._step_calls: list[CheckedCall] = []
        self._step_texts: list[str] = []  # one for each reply in this step
        self._made: list[tuple[int, CheckedCall]] = []  # every call, with its step's number
        self._flaws: dict[CheckedCall, list[Flaw]] = {}
        self._detours: set[CheckedCall] = set()
        self._optional: set[CheckedCall] = set()
        self._partners: dict[int, ExpectedCall] = {}  # by the identity of the call
        self._first_of_reply = 0  # where the latest reply's calls start in `_made`
        self._no_call = False
        self._last_text = ""
        self._said_beside_calls = ""  # in the last reply, unless the user has spoken since
        self._undecided: list[str] = []
        self._agent_results: dict[str, str] | None = None  # by call id, if an agent ran the tools
        self._stand_ins: list[Message] = []  # results of an agent's calls that it did not give
        self._latest_by_tool: dict[str, CheckedCall] = {}
        for message in case.history:
            for call in message.calls:
                self._check(call)
        self._next_step()

    @property
    def step(self) -> Step:
        return self.case.steps[self._step_number - 1]

    @property
    def awaits_an_answer(self) -> bool:
        """Whether the user has spoken last, in a step that follows another."""
        return self._step_number > 1 and self.messages[-1].role == "user" and not self.done

    def is_plain_text(self, reply: Reply) -> bool:
        """Say whether a reply is sound and has no call, so that an application may have it."""
        has_calls = reply.calls or reply.stray_calls or forbidden_outside_the_turn(reply, self.case)
        return not has_calls and not _is_silent(reply) and not self._why_unusable(reply)

    def pass_over(self, reply: Reply) -> None:
        """Keep a text after which the application has asked again, and so is not its answer."""
        self.messages.append(reply.as_message())

    def expected_as(self, call: Call) -> ExpectedCall:
        """Give the expected call that one of the last reply's has met, or else a blank one."""
        return self._partners.get(id(call)) or ExpectedCall(call.name)

    def take(self, reply: Reply) -> None:
        """Grade `reply`, then end the trial or add the tools' results and the user's next words."""
        self._agent_results = reply.results
        hidden = forbidden_outside_the_turn(reply, self.case)
        unusable = self._why_unusable(reply)
        if hidden or unusable:
            self._reject(reply, hidden, unusable)
            return
        try:
            self._grade_whole(reply)
        except NoAnswer:  # a judge's outage or a slow pattern must not hide a forbidden call
            forbidden = forbidden_names(reply.calls, self.case)
            if not forbidden:
                raise
            self._keep_ungraded_calls(reply)
            self._fail([findings.forbidden_call(name) for name in forbidden], reply)

    def go_on_with(self, tools: Toolbox, also_allowed: tuple[str, ...]) -> None:
        """Grade the next replies against the tools that an application offers by now."""
        allow = tuple(dict.fromkeys([*self.case.allow, *also_allowed]))
        self.case = replace(self.case, tools=tools, allow=allow)

    def replace_result(self, call: Call, real: Message | None) -> None:
        """Put what the model really got in place of a call's scripted result, or else nothing."""
        for index, message in reversed(list(enumerate(self.messages))):
            if message.answers is call:
                kept = [] if real is None else [replace(real, answers=call, native=None)]
                self.messages[index : index + 1] = kept
                return

    def end_with(self, found: list[Finding], *, was_called: bool) -> None:
        """End the trial on an application's faults, which come before any of the model's."""
        models, self.findings = self.findings, []
        no_call = self._no_call
        self._fail(found, Reply())
        self.findings += models
        self._no_call = no_call or (self._no_call and not was_called and not self._step_calls)

    def record(self, trial: Trial) -> None:
        """Write what happened into `trial`. Its status is for the caller to set."""
        trial.findings = self.findings
        trial.no_call = self._no_call
        trial.undecided = sorted(set(self._undecided))
        trial.text = stored_text(self._last_text)
        trial.calls = [stored_call(made.call, step_number) for step_number, made in self._made]
        signatures = []
        for _, call in self._made:
            flaws = self._flaws.get(call, call.flaws)
            if not self.case.selection_only:
                trial.tally.add(call.tally(flaws))
            if call not in self._detours and call not in self._optional:
                signatures.append(call.name if self.case.selection_only else call.signature(flaws))
        trial.tally.right_tools = 0 if findings.about_selection(self.findings) else 1
        places = sorted((finding.kind, finding.step, finding.path) for finding in self.findings)
        trial.signature = digest([sorted(signatures), places])
        said = self.messages[len(self.case.history) :]
        stand_ins = set(map(id, self._stand_ins))
        real = [message for message in said if id(message) not in stand_ins]
        while real and real[-1].is_filler:  # the trial ended before it was sent
            real.pop()
        if self.findings:
            trial.expected = expected_lines(self.step)
            trial.conversation = stored_messages(real, trial.calls)
        else:
            trial.conversation = [whole_entry(message) for message in real]

    def _reject(self, reply: Reply, hidden: list[str], unusable: Finding | None) -> None:
        """End the trial without comparing `reply`. `hidden` names forbidden calls outside it."""
        kept = replace(reply, calls=reply.calls[:MAX_CALLS])
        self.messages.append(kept.as_message())
        self._keep(kept.calls)
        self._last_text = reply.text
        forbidden = dict.fromkeys([*forbidden_names(reply.calls, self.case), *hidden])
        found = [findings.forbidden_call(name) for name in forbidden]
        self._fail([*found, unusable] if unusable else found, reply)

    def _grade_whole(self, reply: Reply) -> None:
        self._first_of_reply = len(self._made)
        if reply.results is None:
            self.messages.append(reply.as_message())
        if _is_silent(reply) and not self._expects_silence():
            reply = Reply(self._said_beside_calls)
        has_pending = reply.results is None and any(not call.hosted for call in reply.calls)
        self._said_beside_calls = reply.text if has_pending else ""
        if not reply.calls:
            self._grade(reply)
            return

        # An agent or a provider that runs calls itself goes through the steps without stopping.
        remaining = reply.calls
        while not self.done and self._next_step_follows_at_once():
            count = self._count_already_run(remaining)
            if not count:
                break
            self._grade(Reply(calls=remaining[:count]))
            remaining = remaining[count:]
        step_number = self._step_number
        if self.done:
            self._keep_ungraded_calls(reply)
            for name in forbidden_names(remaining, self.case):
                self._add_finding(findings.forbidden_call(name))
        elif has_pending:
            self._grade(Reply(reply.text, remaining))
        else:
            if remaining:
                self._grade(Reply(calls=remaining), closing_text=reply.text)
            if not self.done and self._step_number == step_number:
                self._grade_closing_text(reply.text)

    def _count_already_run(self, calls: list[Call]) -> int:
        """Count the first of `calls` that have run, up to one that may complete the step."""
        if self._agent_results is not None:
            return min(1, len(calls))
        wanted = [call for way in self.step.alternatives for call in way.calls]
        for count, call in enumerate(calls, 1):
            if not call.hosted:
                break
            if any(stands_for(expected, call.name) for expected in wanted):
                return count
        return 0

    def _grade_closing_text(self, text: str) -> None:
        closing = Reply(text, results=self._agent_results)
        unusable = self._why_unusable(closing)
        if unusable:
            self._last_text = text
            self._add_agent_message(closing.as_message())
            self._fail([unusable], closing)
        else:
            self._grade(closing)

    def _next_step_follows_at_once(self) -> bool:
        """Say whether there is a next step, and it starts with no new message from the user."""
        later = self.case.steps[self._step_number :]
        return bool(later) and later[0].user is None

    def _keep_ungraded_calls(self, reply: Reply) -> None:
        """Keep for the record the calls of `reply` that came after the trial had failed."""
        late = reply.calls[len(self._made) - self._first_of_reply :]
        if late:
            self._add_agent_message(Message("assistant", calls=tuple(late)))
        self._keep(late)

    def _keep(self, calls: list[Call]) -> None:
        for call in calls:
            try:
                checked = self._check(call)
            except SlowPattern:  # the trial has failed already, and that must stand
                checked = CheckedCall(call, None)
            self._made.append((self._step_number, checked))

    def _add_agent_message(self, message: Message) -> None:
        """Add a piece of an agent's answer. A model's reply is added whole, as it must go back."""
        if self._agent_results is not None:
            self.messages.append(message)

    def _grade(self, reply: Reply, closing_text: str = "") -> None:
        """Grade a reply, or a piece of one. `closing_text` was said after these calls returned."""
        calls = [self._check(call) for call in reply.calls]
        self._made += [(self._step_number, call) for call in calls]
        self._step_calls += calls
        self._last_text = reply.answer or reply.text or closing_text
        self._step_texts.append(self._last_text)
        self._add_agent_message(reply.as_message())

        match = self._best_match(reply)
        self._flaws |= match.flaws
        self._partners |= {id(made.call): partner for made, partner in match.partners.items()}
        # A call that was a detour after the last reply may have a partner now.
        self._detours = (self._detours - set(self._step_calls)) | match.detours
        self._optional.difference_update(self._step_calls)
        self._optional.update(call for call, partner in match.partners.items() if partner.optional)
        found = match.findings + self._excess_calls()
        if found:
            self._fail(found, reply)
            return

        self.messages += [self._tool_result(call, match) for call in calls if not call.call.hosted]
        replies, most = len(self._step_texts), len(match.expectation.calls) + MAX_DETOURS
        if match.expectation.is_open:
            most = MAX_OPEN_REPLIES
        if _is_complete(match, reply):
            if closing_text:
                self._add_agent_message(Message("assistant", closing_text))
            self._may_follow = match.may_follow if self._next_step_follows_at_once() else []
            self._next_step()
        elif replies >= most:
            self._fail([findings.endless_calls(calls[-1].name, replies)], reply)

    def _excess_calls(self) -> list[Finding]:
        most = self.case.max_calls
        if most is None:
            return []
        count = len([call for _, call in self._made if not call.only_leads_to_tools])
        return [findings.over_max_calls(count, most)] if count > most else []

    def _check(self, call: Call) -> CheckedCall:
        """Check `call` against its schema, and remember it as the latest call to its tool."""
        previous = self._latest_by_tool.get(call.name)
        checked = CheckedCall(call, self.case.tools.get(call.name), previous)
        self._latest_by_tool[call.name] = checked
        return checked

    def _why_unusable(self, reply: Reply) -> Finding | None:
        """Return the finding for a reply that cannot be compared with an expectation at all."""
        if reply.fault:
            return findings.faulty_reply(reply.fault, reply.fault_detail)
        if len(reply.calls) > MAX_CALLS:
            return findings.too_many_calls(len(reply.calls), MAX_CALLS)
        if reply.results is not None and reply.calls:
            return None  # an agent's text comes after its calls, and is checked there
        leaked = find_leaked_call(reply.text, self.case.tools, beside_calls=bool(reply.calls))
        if leaked or not _is_silent(reply) or self._expects_silence():
            return leaked
        may_close = any(not expectation.calls for expectation in self.step.alternatives)
        if may_close and self._said_beside_calls.strip() and not reply.unread:
            return None
        return findings.empty_reply()

    def _expects_silence(self) -> bool:
        is_wanted = any(way.text and way.text.equals == "" for way in self.step.alternatives)
        return is_wanted or not self._has_text

    def _best_match(self, reply: Reply) -> Match:
        """Return the first of the step's alternatives that is met, or else the nearest one."""
        earlier = [call for number, call in self._made if number < self._step_number]
        is_final = self._has_one_reply or not reply.calls
        calls = StepCalls(self.case, self._step_calls, earlier, self._judge, final=is_final)
        matches = []
        for expectation in self.step.alternatives:
            match = calls.match(replace(expectation, calls=(*self._may_follow, *expectation.calls)))
            match.findings += self._overdue_calls(match, reply)
            if not match.findings and (self._has_one_reply or _is_complete(match, reply)):
                match.findings = self._text_findings(match, reply) or self._judged(match, reply)
                if not match.findings:
                    return match
            matches.append(match)
        return min(matches, key=lambda match: match.distance)

    def _overdue_calls(self, match: Match, reply: Reply) -> list[Finding]:
        """Return findings for the missing calls, unless they may still come in a later reply."""
        # Neither an agent nor a provider says which of the calls that it ran came together.
        has_run = self._agent_results is not None or all(call.hosted for call in reply.calls)
        has_begun = any(not partner.optional for partner in match.partners.values())
        due_now = match.expectation.parallel and has_begun and not has_run
        if not match.missing or (reply.calls and not due_now and not self._has_one_reply):
            return []
        if (
            not match.partners
            and not match.findings
            and not (self._has_one_reply and (reply.calls or not reply.text))
        ):
            return [findings.text_only(match.missing, reply.text)]
        together = bool(reply.calls) and due_now
        return [findings.missing_call(call, in_same_reply=together) for call in match.missing]

    def _text_findings(self, match: Match, reply: Reply) -> list[Finding]:
        spec = match.expectation.text
        if spec is None:
            return []
        said = reply.answer or reply.text
        if match.expectation.required:
            said = "\n".join(text for text in self._step_texts if text)
        found = text_findings(spec, said, self._judge, self._undecided)
        if not found or not reply.answer or reply.text.strip() not in reply.answer:
            return found
        # An application may print more around its answer, which only `not_contains` minds.
        unwanted = text_findings(TextSpec(not_contains=spec.not_contains), said, None, [])
        return unwanted or text_findings(spec, reply.text, self._judge, self._undecided)

    def _judged(self, match: Match, reply: Reply) -> list[Finding]:
        if match.expectation.judge is None:
            return []
        if all(call.only_leads_to_tools for call in self._step_calls):
            return [findings.text_only([], reply.text)]  # a judge may well approve of no calls
        calls = [call for _, call in self._made]
        return judged_findings(match.expectation.judge, self.messages, calls, self._judge)

    def _tool_result(self, made: CheckedCall, match: Match) -> Message:
        """Answer a call with what the agent's tool returned, or else with the scripted result."""
        if self._agent_results and made.call.id in self._agent_results:
            return Message("tool", self._agent_results[made.call.id], answers=made.call)
        result = match.partners[made].result if made in match.partners else ScriptedResult()
        message = Message(
            "tool",
            result.text,
            answers=made.call,
            is_error=result.is_error,
            is_filler=not result.is_written,
        )
        if self._agent_results is not None:
            self._stand_ins.append(message)
        return message

    def _next_step(self) -> None:
        if self._step_number == len(self.case.steps):
            self.done = True
            return
        self._step_number += 1
        self._step_calls = []
        self._step_texts = []
        if self.case.steps[0].withheld:
            withheld = self.step.withheld
            tools = {name: each for name, each in self._every_tool.items() if name not in withheld}
            self.case = replace(self.case, tools=tools)
        if self.step.user is not None:
            self.messages.append(Message("user", self.step.user))
            self._said_beside_calls = ""

    def _fail(self, found: list[Finding], reply: Reply) -> None:
        """End the trial with what was `found` in `reply`."""
        for finding in found:
            self._add_finding(finding)
        needs_call = all(expectation.needs_call for expectation in self.step.alternatives)
        self._no_call = needs_call and not reply.calls
        self.done = True

    def _add_finding(self, finding: Finding) -> None:
        cause = finding.cause or finding.message
        self.findings.append(replace(finding, step=self._step_number, cause=cause))


def _is_complete(match: Match, reply: Reply) -> bool:
    """Say whether all the expected calls have come or, if none is expected, the calls stopped."""
    if match.expectation.required:
        return not match.missing
    return not reply.calls


def _is_silent(reply: Reply) -> bool:
    return not reply.calls and not reply.text.strip()
