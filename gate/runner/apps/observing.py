"""Before any trial, start each application on its cases, to learn their prompts and tools."""

import fnmatch
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

from gate.core.app import App, Ending, EndingKind
from gate.core.chat import JsonObject, Request
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.figures import listed
from gate.core.pieces import Piece
from gate.core.results import TargetResult, Trial
from gate.core.schema import BadSchema
from gate.protocols.stable import stable_body, without_volatile
from gate.runner.apps import volatile
from gate.runner.apps.dialogue import AppDialogue
from gate.runner.apps.environment import holds_key
from gate.runner.apps.inputs import Opening
from gate.runner.apps.observed import ObservedApp
from gate.runner.apps.running import Observation, RunningApp
from gate.runner.apps.seen import SeenSetup
from gate.runner.session import Session
from gate.runner.targets.model import Ledger
from gate.runner.trials import Ask
from gate.storage.cache import Cache
from gate.suite.apps import slots_of, unmeetable
from gate.suite.checks import checks_of
from gate.suite.config import masked_problem
from gate.suite.folding import folded
from gate.suite.model import Case, Suite, SystemPrompt, Target
from gate.verdict.setups import digests_of

# If the application misses the listener, its real model gets these, and they call for no tool.
HARMLESS_PROMPTS = ("Hello! What can you help me with?", "In general terms, how does this work?")
_USUAL_HEADERS = re.compile(
    r"accept.*|content-.*|host|connection|user-agent|authorization|(x-|x-goog-)?api-key|x-stainless.*"
    r"|(anthropic|openai)-.*|x-goog-api-client|(x-)?amz-.*|sec-.*|trace.*|baggage|transfer-encoding"
    r"|idempotency-key|expect|x-server-timeout"
)


@dataclass(frozen=True, slots=True)
class AppUnderTest:
    observed: ObservedApp

    def dialogue(self, case: Case, trial: Trial, ask: Ask, ledger: Ledger) -> AppDialogue:
        return AppDialogue(self.observed, case, trial, ask, ledger)

    def describe(self, result: TargetResult) -> None:
        if self.observed.seen is None:
            return
        self.observed.seen.fill(result.setup)
        if not self.observed.running.app.sets_stream:
            # `streams` is compared with the config before the app starts, so the app's own
            # choice is kept among its other parameters.
            result.setup.streams = [False]
            if self.observed.seen.reference.stream:
                result.setup.params["stream"] = True
        result.setup.digests = digests_of(result.setup)
        for case in result.cases:
            pieces = list(map(Piece.of_tool, sorted(self.observed.later_tools.get(case.id, ()))))
            names = [piece.name for piece in pieces]
            case.own_tools = [piece.label for piece in pieces if piece.owner] or case.own_tools
            case.idle_forbid = [g for g in case.idle_forbid if not fnmatch.filter(names, g)]


@contextmanager
def observed_apps(
    suite: Suite, session: Session, cache: Cache | None, *, sends: bool, is_thorough: bool
) -> Iterator[tuple[Suite, dict[str, AppUnderTest]]]:
    apps, targets, notices = {}, [], list[Problem]()
    with ExitStack() as stack:
        for target in suite.targets:
            if app := target.endpoint.app:
                budget = session.budget if sends else None
                running = RunningApp(app, target.endpoint, _keys_of(suite), budget, cache)
                stack.enter_context(closing(running))
                observed = ObservedApp(running, suite.tool_settings)
                observer = _Observer(suite, target, app, observed, is_thorough)
                try:
                    target = observer.observe(session)
                except InvalidInput as error:
                    masked = (masked_problem(suite.masker, p) for p in error.problems)
                    raise InvalidInput(*masked) from None
                apps[target.name] = AppUnderTest(observer.observed)
                notices += [masked_problem(suite.masker, each) for each in observer.notices]
            targets.append(target)
        yield replace(suite, targets=tuple(targets), notices=(*suite.notices, *notices)), apps


def _with_output(message: str, ending: Ending) -> str:
    output = " ⏎ ".join((ending.output or ending.words).splitlines()[-4:])
    return f"{message}. Its output ends: {output}" if output else message


def _keys_of(suite: Suite) -> set[str]:
    keys = set()
    for endpoint in filter(None, (suite.judge, *(target.endpoint for target in suite.targets))):
        keys.add(endpoint.key)
        keys.update(endpoint.aws.secrets if endpoint.aws else ())
        in_headers = {value.split(" ")[-1] for value in endpoint.headers.values()}
        keys |= in_headers.intersection(suite.masker.secrets)
    return keys


@dataclass(slots=True)
class _Observer:
    suite: Suite
    target: Target
    app: App
    observed: ObservedApp
    is_thorough: bool
    notices: list[Problem] = field(default_factory=list)

    def observe(self, session: Session) -> Target:
        name, observed = self.target.name, self.observed
        for variable, value in self.app.env.items():
            if holds_key(value, _keys_of(self.suite)):
                message = f"`app.env.{variable}` of `{name}` holds the model's real key"
                raise InvalidInput(Problem(message, "give it any dummy: the gate adds the key"))
        opening, first = self._first_contact()
        cases = [case for case in self.target.selected if not case.skip]

        def observe(case: Case) -> None:
            observed.observations[case.id] = observed.running.observe(Opening.of(case), case.id)

        jobs = [partial(observe, case) for case in cases]
        if observed.running.closes_cleanly is False:
            self._check_late_failure(opening)
        session.prepare(jobs, most_at_once=2 * (os.cpu_count() or 1))  # starting up is CPU's work
        if first.request:
            self._look_for_volatile_text(opening, first.request)
        everything = [first, *(observed.observations[case.id] for case in cases)]
        self._check(everything)
        self._note_forced_tools(everything)
        reference = next((each.request for each in everything if each.request), None)
        if reference is None:
            return self.target
        observed.seen = SeenSetup(reference, self._storable)
        try:
            return self._with_tools(reference)
        except BadSchema as bad:
            raise InvalidInput(Problem(f"in `{name}`, {bad}", "mend it in the source")) from None

    def _first_contact(self) -> tuple[Opening, Observation]:
        """Prove that the application talks to the listener, before any case's prompt is used."""
        case = next((case for case in self.target.cases if not case.skip), None)
        prompts = [self.app.first_prompt] if self.app.first_prompt else HARMLESS_PROMPTS
        for prompt in prompts:
            opening = Opening(prompt, (), case.variables if case else {})
            seen = self.observed.running.observe(opening)
            self.observed.spent += seen.spent
            if seen.was_heard:
                return opening, seen
            assert seen.ending
            if seen.ending.kind is not EndingKind.ANSWERED:
                break
        raise InvalidInput(self._never_heard(prompt, seen))

    def _never_heard(self, prompt: str, seen: Observation) -> Problem:
        assert seen.ending
        message = (
            f"no request from the app of `{self.target.name}` reached the gate, so no case was "
            f'run: given "{prompt}", it {seen.ending.reason or "ended"}'
        )
        advice = (
            "the gate sets OPENAI_BASE_URL and the like, so an address that is hard-coded, or "
            "loaded from .env with override, misses it. Make the app read its address from a "
            'variable, and set that under `app.env`, as in `LLM_URL: "{{model_url}}"`. If it '
            "answers that prompt by itself, set `app.first_prompt` to another harmless one"
        )
        return Problem(_with_output(message, seen.ending), advice)

    def _check_late_failure(self, opening: Opening) -> None:
        """Tell an application that only dislikes the closing text from one that always fails."""
        name, ledger = self.target.name, Ledger("")
        ending = self.observed.running.ending_on_a_real_reply(opening, ledger)
        self.observed.spent += ledger.exchanges
        # One that reads prompts in a loop fails when its input ends, and that is no fault.
        reads_input = bool(self.app.command) and "prompt" not in slots_of(self.app)
        if ending and ending.kind is EndingKind.CRASHED and not reads_input:
            message = (
                f'given "{opening.prompt}" and the model\'s own reply, the app of `{name}` '
                f"{ending.reason}"
            )
            advice = "mend the app, or set `app.first_prompt` to a harmless prompt that it can take"
            raise InvalidInput(Problem(_with_output(message, ending), advice))
        message = (
            f"`{name}` does not end well on the gate's closing text, so a crash after the "
            "model's reply goes unseen"
        )
        self.notices.append(Problem(message, "that is usual if it wants structured output"))

    def _look_for_volatile_text(self, opening: Opening, first: Request) -> None:
        if self.is_thorough:
            self.observed.running.cool_down()
        again = self.observed.running.observe(opening)
        self.observed.spent += again.spent
        if again.request:
            bodies = self._stable(first), self._stable(again.request)
            self.notices += volatile.notices(self.target.name, *bodies)

    def _check(self, observations: list[Observation]) -> None:
        name, problems = self.target.name, []
        for each in observations:
            spoken = each.request.native.protocol if each.request and each.request.native else ""
            if each.unreadable:
                message = f"the gate cannot read a request from `{name}` ({each.unreadable})"
                problems.append(Problem(message, "gate it as an agent: see docs/agents.md"))
            elif spoken and self.app.protocol not in ("", spoken):
                message = f"`{name}` names the protocol {self.app.protocol}, and speaks {spoken}"
                problems.append(Problem(message, "remove `protocol`"))
        if any(each.carries_over for each in observations):
            message = f"the app of `{name}` carries the conversation of an earlier case over"
            advice = "start a new conversation for each prompt, or start the app with `command`"
            problems.append(Problem(message, advice))
        if problems:
            raise InvalidInput(*problems)
        given = {header.lower() for header in self.target.endpoint.headers}
        sent = {header for each in observations for header in each.headers} - given
        if unusual := sorted(each for each in sent if not _USUAL_HEADERS.fullmatch(each)):
            message = f"the headers {listed(unusual)} of `{name}` are not sent on to the model"
            self.notices.append(Problem(message, "give them under the target's `headers`"))

    def _note_forced_tools(self, observations: list[Observation]) -> None:
        """A forced tool that the model is also free to choose is a real one, not a classifier."""
        forced: set[str] = set()
        for each in observations:
            if each.request:
                forced |= each.forced_tools & {tool.name for tool in each.request.tools}
        for glob in self.app.run_tools:
            forced.difference_update(fnmatch.filter(forced, glob))
        if forced:
            message = (
                f"`{self.target.name}` forces a call to {listed(sorted(forced))}, so it gets that "
                "call ungraded and really runs it"
            )
            self.notices.append(Problem(message, "if that is meant, add it to `run_tools`"))

    def _with_tools(self, reference: Request) -> Target:
        observed, cases = self.observed, {}
        known = own = observed.toolbox(reference)
        for case in self.target.selected:
            seen = observed.observations.get(case.id)
            if seen and seen.request:
                system = SystemPrompt(seen.request.system)  # for estimates, and the prompt cache
                cases[case.id] = replace(case, system=system, tools=observed.toolbox(seen.request))
                known = cases[case.id].tools | known
        may_grow = bool(self.app.run_tools)
        problems = [p for c in cases.values() for p in unmeetable(c, known, may_grow=may_grow)]
        problems = folded(problems, {}, set())
        if problems:
            raise InvalidInput(*problems)
        for glob in self.app.run_tools:
            if not fnmatch.filter(known, glob):
                message = (
                    f"`run_tools: {glob}` matches no tool that `{self.target.name}` starts with"
                )
                self.notices.append(Problem(message, did_you_mean(glob, known)))
        unknown = sorted(observed.settings.keys() - known.keys())
        if unknown and not may_grow:
            message = f"`{self.target.name}` lacks {listed(unknown)}, which `tool_settings` names"
            self.notices.append(Problem(message, did_you_mean(unknown[0], known)))
        endpoint = self.target.endpoint
        if not self.app.sets_stream:
            endpoint = replace(endpoint, streams=(reference.stream,))

        def filled(case: Case) -> Case:
            # Its checks must not depend on which other cases run.
            checks = checks_of(replace(case, tools=own))
            return replace(cases.get(case.id) or replace(case, tools=known), checks=checks)

        return replace(
            self.target,
            endpoint=endpoint,
            tools=own,
            cases=tuple(map(filled, self.target.cases)),
            selected=tuple(map(filled, self.target.selected)),
        )

    def _stable(self, request: Request) -> JsonObject:
        assert request.native
        body: JsonObject = stable_body(request.native.value, self.app.volatile)
        return body

    def _storable(self, text: str) -> str:
        return self.suite.masker.text(without_volatile(text, self.app.volatile))
