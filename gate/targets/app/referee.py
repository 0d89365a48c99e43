"""One trial on an application. It drives, and each reply is graded before it gets that."""

from contextlib import suppress
from dataclasses import replace

from gate.core.chat import Call, Reply
from gate.core.errors import Malformed, NoAnswer, StartOver
from gate.core.kinds import FindingKind
from gate.core.programs import Ending, EndingKind
from gate.core.trials import AppTrial, Trial
from gate.grading.conduct import Conduct, Deed, HandedCall, carries, unwrapped
from gate.grading.conversation import Conversation
from gate.grading.findings import forbidden_call
from gate.grading.forbidding import is_listed
from gate.suite.model import Case
from gate.targets.app.closing import CLOSING_TEXT, PAUSE_TEXT, closing_for, stale_answer
from gate.targets.app.handover import Handover
from gate.targets.app.inputs import Opening
from gate.targets.app.observed import ObservedApp
from gate.targets.app.relay import Relay
from gate.targets.app.visit import Asked, Visit
from gate.targets.client import Ledger
from gate.targets.playing import Ask

_MOST_TEXTS = 12  # in one turn; an application that asks again after so many is in a loop


class Referee:
    def __init__(
        self, app: ObservedApp, case: Case, trial: Trial, ask: Ask, ledger: Ledger
    ) -> None:
        self._app, self._case, self._trial, self._ledger = app, case, trial, ledger
        self._record = trial.app = AppTrial()
        self._conduct = Conduct(case.app_did)
        self._relay = Relay(app, case, trial, ask, ledger)
        self._visit: Visit | None = None  # one for each of the user's messages
        self._event: Asked | Ending | None = None  # the request that waits, or the visit's end
        self._unsent: Reply | None = None  # the model's last reply, until the application has it

    def close(self) -> None:
        self._conduct.record(self._record)
        if self._visit:
            self._app.running.end(self._visit)
        with suppress(IndexError):  # whichever trial comes first accounts for them
            while True:
                self._ledger.exchanges.append(self._app.spent.pop(0))
        paid = [each for each in self._ledger.exchanges if each.is_aside and not each.replayed]
        self._record.side_requests = len(paid)

    def next_reply(self, conversation: Conversation) -> Reply | None:
        if self._app.failure:
            self._refused(self._app.failure)
            conversation.end_with(self._conduct.findings, was_called=False)
            return None
        if self._visit is None:
            self._conversation = conversation
            self._handover = Handover(self._conduct, conversation.replace_result)
            self._relay.ask_ahead(conversation)
            self._begin(Opening.of(self._case))
        elif conversation.findings:
            self._after_a_failure()
        else:
            self._deliver()
            if conversation.done or conversation.awaits_an_answer:
                self._end_turn(CLOSING_TEXT if conversation.done else PAUSE_TEXT)
            if not conversation.done and not self._conduct.findings:
                self._next_turn()
        reply = None if conversation.done or self._conduct.findings else self._reply()
        if not self._conduct.findings:
            return reply
        conversation.end_with(self._conduct.findings, was_called=bool(self._handover.calls))
        return None

    def _begin(self, opening: Opening) -> None:
        running, earlier = self._app.running, self._visit
        self._visit = None
        self._visit = visit = running.begin(
            opening, self._ledger, self._relay.aside, self._handover, after=earlier
        )
        self._relay.begin(opening, visit, self._conversation)
        self._await()
        assert self._event
        running.check_start(visit, self._event, is_first_turn=earlier is None)
        if isinstance(self._event, Asked):
            self._conduct.note(Deed.ASKED_MODEL, True)
            if opening.history and visit.unknown != opening:
                self._conduct.note(Deed.TOOK_HISTORY, opening.has_history_in(self._event.request))

    def _next_turn(self) -> None:
        conversation = self._conversation
        if conversation.awaits_an_answer:
            assert self._visit
            self._begin(self._visit.opening.followed_by(conversation.messages))

    def _await(self, seconds: float | None = None) -> None:
        """Wait for the application's next request or its end, and grade what it did meanwhile."""
        visit = self._visit
        assert visit
        self._event = event = visit.next(seconds)
        if escaped := visit.worker.stand_ins.escaped:
            self._withdraw(escaped)
        if self._handover.has_stray_run and visit.was_warm:
            self._app.running.start_anew("calls a tool's function by itself")
        if visit.forbidden:
            self._conduct.findings.append(forbidden_call(visit.forbidden))
        elif visit.unreadable:
            raise NoAnswer(f"the app {visit.unreadable}")
        elif visit.outage:
            self._refused(visit.outage)
        elif isinstance(event, Asked):
            request = event.request
            self._conduct.note(Deed.KEPT_PROMPT, visit.opening.is_quoted_in(request))
            if self._relay.has_sent_a_system_prompt:
                self._conduct.note(Deed.KEPT_SYSTEM, bool(request.system))
            for handed in self._handover.settle(request):
                self._check_runs(handed, has_come_back=True)

    def _refused(self, error: NoAnswer) -> None:
        if not isinstance(error, Malformed) or self._relay.is_alone:
            raise NoAnswer(str(error))
        fault = "sent a request that the provider refuses"
        self._conduct.blame(FindingKind.REQUEST_REFUSED, fault, f": {error.complaint}")

    def _reply(self) -> Reply | None:
        """Give the model's first reply that has calls, or that the application ends on."""
        conversation, spoken = self._conversation, None
        for _ in range(_MOST_TEXTS):
            if self._conduct.findings:
                return None
            if not isinstance(self._event, Asked):
                return self._answer(spoken)
            if spoken:
                conversation.pass_over(spoken)
                self._trial.usage += spoken.usage
            try:
                spoken = self._relay.send(self._event, conversation)
            except NoAnswer as error:
                self._refused(error)
                return None
            self._unsent = spoken
            if not conversation.is_plain_text(spoken):
                return spoken
            self._deliver()
        reason = f"was still asking the model after {_MOST_TEXTS} answers in text"
        self._conduct.fail_on(Ending(EndingKind.HUNG, reason=reason))
        return None

    def _answer(self, spoken: Reply | None) -> Reply | None:
        """Give what the application has finally said, as a reply to grade."""
        ending, step = self._event, self._conversation.step
        assert isinstance(ending, Ending)
        if spoken:
            self._relay.note_last_prompt()
            self._check_ending(ending, spoken.text)
            if not ending.words.strip() and any(way.text for way in step.alternatives):
                self._record.was_silent = True
            return replace(spoken, answer=unwrapped(ending.words, spoken.text))
        if stale := stale_answer(ending.words):
            raise stale
        texts = [way.text for way in step.alternatives if not way.calls]
        self._check_ending(ending, "")
        if self._conduct.findings:
            return None
        if not (texts and ending.words):
            self._conduct.fail_on(ending)
        elif not self._relay.has_asked and not any(texts):
            self._conduct.note(Deed.ASKED_MODEL, False, instead=ending.words)
        return Reply(ending.words)

    def _deliver(self) -> None:
        """Give the application the model's reply, less the calls that it cannot safely have."""
        reply, asked, self._unsent = self._unsent, self._event, None
        if reply is None or not isinstance(asked, Asked):
            return
        calls = [call for call in reply.calls if not call.hosted]
        handed = self._safe_to_hand_over(calls, asked)
        self._relay.deliver(asked, reply, [each.call for each in handed])
        if handed:
            self._handover.give(handed, reply, asked.request)
        if handed or not calls:
            self._await(None if handed else self._app.running.seconds_to_end)

    def _safe_to_hand_over(self, calls: list[Call], asked: Asked) -> list[HandedCall]:
        app, conversation = self._app.running.app, self._conversation
        assert self._visit
        unnamed = [call for call in calls if not is_listed(call.name, app.run_tools)]
        stood_in, not_found = self._app.stand_ins_for(unnamed, self._visit, asked, self._case.id)
        for name in sorted(not_found):
            if Deed.RAN.of(name) in self._case.app_ever_did:
                fault = f"no longer has one function for {name} that takes its arguments"
                advice = ": if it has, name that in `app.stand_ins`"
                self._conduct.blame(FindingKind.CALL_LOST, fault, advice, name)
        handed = []
        for call in calls:
            expected = conversation.expected_as(call)
            if call not in unnamed:
                handed.append(HandedCall(call, None))
            elif call in stood_in:
                handed.append(HandedCall(call, expected.result, must_wait=not expected.runs))
            else:
                self._conduct.findings += self._app.withdrawn_for(call.name, self._case.id)
            is_untested = call not in stood_in and (call in unnamed or not expected.runs)
            if is_untested and call.name not in self._record.untested:
                self._record.untested.append(call.name)
        return handed

    def _check_runs(self, handed: HandedCall, *, has_come_back: bool) -> None:
        if handed.result is None:
            return
        name = handed.call.name
        self._conduct.check_runs(handed)
        if handed.runs:
            self._app.reached.add(name)
        elif not handed.must_wait and (has_come_back or name not in self._app.reached):
            self._withdraw(name)

    def _withdraw(self, tool: str) -> None:
        """Something else may have run in place of its stand-in, so it is handed over no more."""
        self._app.withdraw(tool, self._case.id, self._conduct.findings)
        if not self._conduct.findings:
            raise StartOver

    def _end_turn(self, text: str) -> None:
        """Let the application finish, with the gate's own text for whatever it still asks."""
        assert self._visit
        for closings in range(_MOST_TEXTS + 1):
            event = self._event
            if self._conduct.findings or (isinstance(event, Ending) and self._visit.is_graded):
                return
            if isinstance(event, Ending):
                self._check_ending(event, text if closings else "")
                return
            assert event
            event.answer(closing_for(event.request, text))
            self._await(self._app.running.seconds_to_end)
        reason = f"was still asking the model after {_MOST_TEXTS} answers in text"
        self._check_ending(Ending(EndingKind.HUNG, reason=reason), text)

    def _check_ending(self, ending: Ending, text: str) -> None:
        """`text` is the last reply that the application got, unless that had calls."""
        conduct, visit = self._conduct, self._visit
        assert visit
        visit.is_graded = True
        has_ended_well = ending.kind is EndingKind.ANSWERED
        conduct.note(Deed.ENDED, has_ended_well)
        if not has_ended_well:
            self._blame_a_made_up_result()
            is_made_up = text in (CLOSING_TEXT, PAUSE_TEXT)
            is_expected = text and not self._app.running.should_end_well(visit, is_made_up)
            if Deed.ENDED in conduct.habits or not is_expected:
                conduct.fail_on(ending)
        for handed in self._handover.calls:
            self._check_runs(handed, has_come_back=False)
        if has_ended_well and text:
            conduct.note(
                Deed.PASSED_TEXT, carries(unwrapped(ending.words, text), text), instead=ending.words
            )
        if has_ended_well:
            self._handover.settle_the_rest(f"{ending.words}\n{visit.last_request_text}")

    def _blame_a_made_up_result(self) -> None:
        """A healthy application may fail on the result that stands where a case scripts none."""
        for handed in self._handover.calls:
            name, is_new = handed.call.name, Deed.RAN.of(handed.call.name) not in self._case.app_did
            if handed.runs and handed.result and not handed.result.is_written and is_new:
                self._app.needs_a_result.add((name, self._case.id))
                raise StartOver

    def _after_a_failure(self) -> None:
        """The model may have failed for want of a result that the application kept from it."""
        assert self._visit
        if isinstance(self._event, Asked):
            self._handover.settle_the_rest(self._visit.last_request_text)
