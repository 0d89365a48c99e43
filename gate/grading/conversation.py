"""One trial of a case: take each reply, grade it, and say what to send next."""

from dataclasses import replace

from gate.core.chat import Message, Reply
from gate.core.errors import NoAnswer
from gate.core.flaws import Flaw
from gate.core.jsontext import clip, digest, show
from gate.core.matchers import AskJudge
from gate.core.results import Finding, MadeCall, TranscriptEntry, Trial
from gate.grading import text
from gate.grading.calls import CheckedCall
from gate.grading.matching import Match, Matcher, forbidden, named_by
from gate.grading.wording import call_text, expected_lines
from gate.suite.model import Case, ScriptedResult, Step

MAX_DETOURS = 10  # replies in one step, beyond one for each expected call
_MOST_KEPT = 4000
_NOT_THE_RIGHT_TOOLS = {
    *("text_only", "empty_reply", "leaked_call", "malformed_call", "truncated", "refused"),
    *("unknown_tool", "wrong_tool", "forbidden_call", "unexpected_call", "missing_call"),
    *("duplicate_call", "protocol_error"),
}


class Conversation:
    """Ask with `messages` and give the reply to `take`, until `done`."""

    def __init__(self, case: Case, judge: AskJudge | None = None) -> None:
        self.case, self._judge = case, judge
        self.messages = list(case.history)
        self.findings: list[Finding] = []
        self.done = False
        self._number = 0
        self._made: list[tuple[int, CheckedCall]] = []
        self._flaws: dict[CheckedCall, list[Flaw]] = {}
        self._on_the_way: set[CheckedCall] = set()
        self._no_call = False
        self._last_text = ""
        self._undecided: list[str] = []
        self._reported: dict[str, str] | None = None  # the results of tools that an agent ran
        self._latest = {
            call.name: CheckedCall(call, case.tools.get(call.name))
            for message in case.history
            for call in message.calls
        }
        self._next_step()

    @property
    def step(self) -> Step:
        return self.case.steps[self._number - 1]

    def take(self, reply: Reply) -> None:
        self._reported = reply.results
        if reply.results is None or not reply.calls:
            return self._take(reply)
        # An agent has been through the whole turn by itself, so deal its calls out to the steps.
        left, is_last = list(reply.calls), False
        while left and not self.done and not is_last:
            later = self.case.steps[self._number : self._number + 1]
            is_last, number = not later or later[0].user is not None, self._number
            size = len(left) if is_last else 1
            self._take(Reply(calls=left[:size]), closing=reply.text * is_last)
            left = left[size:]
        if not self.done and not (is_last and self._number > number):
            self._take(Reply(reply.text))
        # These ran too, though the trial had already failed.
        late = [CheckedCall(call, self.case.tools.get(call.name)) for call in left]
        self._made += [(self._number, call) for call in late]
        self.messages += [Message("assistant", calls=tuple(left))] * bool(left)
        banned = (forbidden(call) for call in late if named_by(call.name, self.case.forbid))
        self.findings += [replace(f, step=self._number, cause=f.message) for f in banned]

    def _take(self, reply: Reply, closing: str = "") -> None:
        """`closing` is what an agent said once these calls had returned."""
        calls = []
        for call in reply.calls:
            offered = self.case.tools.get(call.name)
            calls.append(CheckedCall(call, offered, self._latest.get(call.name)))
            self._latest[call.name] = calls[-1]
        self._made += [(self._number, call) for call in calls]
        self._calls += calls
        self._last_text = reply.text or closing
        self._texts.append(self._last_text)
        self.messages.append(reply.as_message())

        banned = {c.name: forbidden(c) for c in calls if named_by(c.name, self.case.forbid)}
        if unusable := self._unusable(reply):
            needed = all(way.calls for way in self.step.alternatives)
            return self._end([*banned.values(), unusable], no_call=needed and not calls)
        try:
            match = self._best_match(reply)
        except NoAnswer:  # from the judge, whose outage must not hide a forbidden call
            if not banned:
                raise
            return self._end(list(banned.values()))
        self._flaws |= match.flaws
        self._on_the_way = (self._on_the_way - set(self._calls)) | match.on_the_way
        if match.findings:
            needed = all(way.calls for way in self.step.alternatives)
            return self._end(match.findings, no_call=needed and not calls)
        for made in calls:
            outcome = match.partners[made].result if made in match.partners else ScriptedResult()
            if self._reported and made.call.id in self._reported:
                outcome = ScriptedResult(self._reported[made.call.id])
            self.messages.append(Message("tool", outcome.text, (), made.call, outcome.is_error))
        if _is_met(match, reply):
            self.messages += [Message("assistant", closing)] * bool(closing)
            self._next_step()
        elif len(self._texts) >= len(match.way.calls) + MAX_DETOURS:
            message = f"still calling {calls[-1].name} after {len(self._texts)} replies"
            self._end([Finding("unexpected_call", message, tool=calls[-1].name)])

    def record(self, trial: Trial) -> None:
        """Write what happened into `trial`. Its status is for the caller to set."""
        trial.findings, trial.no_call = self.findings, self._no_call
        trial.undecided = sorted(set(self._undecided))
        trial.text = clip(self._last_text, _MOST_KEPT)
        trial.calls = [
            MadeCall(call.name, clip(call.call.arguments, 8 * _MOST_KEPT), step)
            for step, call in self._made
        ]
        gists = []
        for _, call in self._made:
            flaws = self._flaws.get(call, call.flaws)
            trial.tally.add(call.tally(flaws))
            if call not in self._on_the_way:
                gists.append(call.gist(flaws))
        trial.tally.right_tools = int(
            all(f.kind not in _NOT_THE_RIGHT_TOOLS for f in self.findings)
        )
        kinds = sorted((finding.kind, finding.step, finding.path) for finding in self.findings)
        trial.signature = digest([sorted(gists), kinds])
        if self.findings:
            trial.expected = expected_lines(self.step)
            made = iter(trial.calls)
            trial.conversation = [
                TranscriptEntry(
                    "tool error" if message.is_error else message.role,
                    clip(message.text, _MOST_KEPT),
                    [next(made) for _ in message.calls],
                )
                for message in self.messages[len(self.case.history) :]
            ]

    def _next_step(self) -> None:
        self.done = self._number == len(self.case.steps)
        if not self.done:
            self._number += 1
            self._calls: list[CheckedCall] = []
            self._texts: list[str] = []
            if self.step.user is not None:
                self.messages.append(Message("user", self.step.user))

    def _end(self, findings: list[Finding], *, no_call: bool = False) -> None:
        self.findings = [
            replace(f, step=self._number, cause=f.cause or f.message) for f in findings
        ]
        self.done, self._no_call = True, no_call

    def _unusable(self, reply: Reply) -> Finding | None:
        if reply.fault:
            return Finding(reply.fault, reply.fault_detail, cause=reply.fault_detail.split(":")[0])
        if leaked := text.leak(reply.text, self.case.tools, beside_calls=bool(reply.calls)):
            return leaked
        wants_silence = any(way.text and way.text.equals == "" for way in self.step.alternatives)
        if not reply.calls and not reply.text.strip() and not wants_silence:
            return Finding("empty_reply", "the reply has neither text nor a call")
        return None

    def _best_match(self, reply: Reply) -> Match:
        earlier = [call for step, call in self._made if step < self._number]
        matcher = Matcher(self.case, earlier, self._judge)
        matches = []
        for way in self.step.alternatives:
            match = matcher.match(way, self._calls, final=not reply.calls)
            all_at_once = way.parallel and match.partners and self._reported is None
            if match.missing and (all_at_once or not reply.calls):
                match.findings += self._missing(match, reply)
            if way.text and not match.findings and _is_met(match, reply):
                said = "\n".join(filter(None, self._texts)) if way.calls else reply.text
                match.findings = text.mismatches(way.text, said, self._judge, self._undecided)
            if not match.findings and _is_met(match, reply):
                return match
            matches.append(match)
        return min(matches, key=_distance)

    def _missing(self, match: Match, reply: Reply) -> list[Finding]:
        if not match.partners and not match.findings:
            wanted = " and ".join(dict.fromkeys(call.tool for call in match.missing))
            message = f"expected a call to {wanted}, got only text: {show(reply.text, 200)}"
            cause = "expected a call, got only text"
            return [Finding("text_only", message, 1, "", "", wanted, show(reply.text), cause)]
        where = " in the same reply" if reply.calls else ""
        return [
            Finding(
                "missing_call",
                f"expected {call_text(call)}{where} too, and it did not come",
                tool=call.tool,
                expected=call_text(call),
                actual="nothing",
                cause=f"a call to {call.tool} is missing",
            )
            for call in match.missing
        ]


def _is_met(match: Match, reply: Reply) -> bool:
    return not match.missing and bool(match.way.calls or not reply.calls)


def _distance(match: Match) -> tuple[int, int]:
    kinds = [finding.kind for finding in match.findings]
    return sum(kind in _NOT_THE_RIGHT_TOOLS for kind in kinds), len(kinds)
