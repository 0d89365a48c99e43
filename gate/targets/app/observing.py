"""Before any trial, start each application on its cases, to learn their prompts and tools."""

import fnmatch
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from gate.core.chat import JsonObject, Request
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.figures import listed
from gate.core.programs import App, EndingKind
from gate.core.run import CaseRun, TargetRun
from gate.core.snapshot import Piece
from gate.core.trials import Trial
from gate.protocols.endpoint import Endpoint
from gate.protocols.stable import stable_body
from gate.schema.syntax import BadSchema
from gate.storage.cache import Cache
from gate.suite.cases.checks import checks_of
from gate.suite.cases.expectations import unmeetable
from gate.suite.cases.folding import folded
from gate.suite.config.programs import slots_of
from gate.suite.config.reading import masked_problem
from gate.suite.model import Case, Suite, SuiteTarget, SystemPrompt
from gate.targets.app import diagnosis, volatile
from gate.targets.app.client import AppClient
from gate.targets.app.dialogue import AppDialogue
from gate.targets.app.environment import refuse_real_keys
from gate.targets.app.inputs import Opening, forbidden_to_force
from gate.targets.app.observed import ObservedApp
from gate.targets.app.remote_tools import unnamed_server
from gate.targets.app.running import Observation, RunningApp
from gate.targets.app.seen import SeenSetup
from gate.targets.client import Client, Ledger
from gate.targets.pacing import Budget
from gate.targets.playing import Ask
from gate.targets.session import Session

# If the application misses the listener, its real model gets these, and they call for no tool.
HARMLESS_PROMPTS = ("Hello! What can you help me with?", "In general terms, how does this work?")
_USUAL_HEADERS = re.compile(
    r"accept.*|content-.*|host|connection|user-agent|authorization|(x-|x-goog-)?api-key|x-stainless.*"
    r"|(anthropic|openai)-.*|x-goog-api-client|(x-)?amz-.*|sec-.*|trace.*|baggage|transfer-encoding"
    r"|idempotency-key|expect|x-server-timeout"
)


class AppUnderTest:
    why_no_blame, other_causes = "", "elsewhere in the app"

    def __init__(self, observed: ObservedApp) -> None:
        self.observed = observed

    def client(self, endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client:
        return AppClient(endpoint, budget, cache)

    def dialogue(self, case: Case, trial: Trial, ask: Ask, ledger: Ledger) -> AppDialogue:
        return AppDialogue(self.observed, case, trial, ask, ledger)

    def described(self, run: TargetRun) -> TargetRun:
        seen = self.observed.seen
        if seen is None:
            return run
        setup = seen.filled(run.setup)
        if not self.observed.running.app.sets_stream:
            # `streams` is compared with the config before the app starts, so the app's own
            # choice is kept among its other parameters.
            own = {"stream": True} if seen.reference.stream else {}
            setup = replace(setup, streams=[False], params=setup.params | own)
        return replace(run, setup=setup.digested(), cases=list(map(self._described, run.cases)))

    def _described(self, case: CaseRun) -> CaseRun:
        pieces = map(Piece.of_tool, sorted(self.observed.later_tools.get(case.id, ())))
        return replace(case, own_tools=[p.label for p in pieces if p.owner] or case.own_tools)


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


def _keys_of(suite: Suite) -> set[str]:
    keys = set()
    for endpoint in filter(None, (suite.judge, *(target.endpoint for target in suite.targets))):
        keys.add(endpoint.key)
        keys.update(endpoint.aws.secrets if endpoint.aws else ())
        in_headers = {value.split(" ")[-1] for value in endpoint.headers.values()}
        keys |= in_headers.intersection(suite.masker.secrets)
        url = urlsplit(endpoint.base_url)
        in_address = {url.password or url.username, *(value for _, value in parse_qsl(url.query))}
        keys |= {secret for secret in suite.masker.secrets if secret in in_address}
    return keys


@dataclass(slots=True)
class _Observer:
    suite: Suite
    target: SuiteTarget
    app: App
    observed: ObservedApp
    is_thorough: bool
    notices: list[Problem] = field(default_factory=list)

    def observe(self, session: Session) -> SuiteTarget:
        name, observed = self.target.name, self.observed
        variables = [case.variables for case in self.target.cases]
        refuse_real_keys(self.app, variables, _keys_of(self.suite))
        opening, first = self._first_contact()
        cases = [case for case in self.target.selected if not case.skip]
        if first.request is None or (first.outage and observed.running.sends):
            # Nothing has shown that a case's prompt would stay clear of the real tools.
            unseen = Observation(ending=first.ending, outage=first.outage)
            observed.observations = dict.fromkeys((case.id for case in cases), unseen)
            return self.target

        def observe(case: Case) -> None:
            observed.observations[case.id] = observed.running.observe(Opening.of(case), case.id)

        jobs = [partial(observe, case) for case in cases]
        if observed.running.closes_cleanly is False:
            self._check_late_failure(opening)
        session.prepare(jobs, most_at_once=2 * (os.cpu_count() or 1))  # starting up is CPU's work
        by_case = [(Opening.of(case), observed.observations[case.id]) for case in cases]
        everything = [first, *(seen for _, seen in by_case)]
        self._check(everything)
        self._check_prompts_arrive(opening, first, by_case)
        self._greet_again(opening, first.request, [each.prompt for each, _ in by_case])
        if observed.running.asks_late:
            message = f"`{name}` goes on asking after its answer, so each case starts it anew"
            self.notices.append(Problem(message, "turn off such background work to run faster"))
        self._note_headers(everything)
        self.notices += diagnosis.refused_requests(name, (e for s in everything for e in s.spent))
        observed.seen = SeenSetup(first.request, self.suite.masker, self.app.volatile)
        try:
            return self._with_tools(first.request)
        except BadSchema as bad:
            raise InvalidInput(Problem(f"in `{name}`, {bad}", "mend it in the source")) from None

    def _first_contact(self) -> tuple[Opening, Observation]:
        """Prove that the application offers its tools to the listener, before any case is used."""
        cases = [case for case in self.target.cases if not case.skip]
        lists = [forbidden_to_force(case) for case in cases] or [()]
        forbid = tuple(glob for glob in lists[0] if all(glob in each for each in lists))
        prompts = [self.app.first_prompt] if self.app.first_prompt else HARMLESS_PROMPTS
        for prompt in prompts:
            opening = Opening(prompt, (), cases[0].variables if cases else {}, forbid)
            seen = self._greet(opening)
            self._check([seen])
            if seen.forbidden:
                message = f"`{self.target.name}` forces a call to the forbidden `{seen.forbidden}`"
                raise InvalidInput(Problem(message, "mend the app, or take it out of `forbid`"))
            if seen.request or (seen.outage and seen.was_heard):
                return opening, seen
            assert seen.ending
            if seen.ending.kind is not EndingKind.ANSWERED:
                break
        if seen.was_heard and not self.observed.running.sends:
            return opening, seen  # it may only have lacked a real answer
        name = self.target.name
        refused = diagnosis.refused_requests(name, seen.spent)
        raise InvalidInput(diagnosis.not_proved(name, prompt, seen), *refused)

    def _greet(self, opening: Opening) -> Observation:
        seen = self.observed.running.observe(opening)
        self.observed.spent += seen.spent
        return seen

    def _check_late_failure(self, opening: Opening) -> None:
        """Tell an application that only dislikes the closing text from one that always fails."""
        name, ledger = self.target.name, Ledger("")
        ending = self.observed.running.ending_on_a_real_reply(opening, ledger)
        self.observed.spent += ledger.exchanges
        if ending and ending.kind is not EndingKind.ANSWERED:
            message = (
                f'given "{opening.prompt}" and the model\'s own reply, the app of `{name}` '
                f"{ending.reason}"
            )
            advice = "mend the app, or set `app.first_prompt` to a harmless prompt that it can take"
            raise InvalidInput(Problem(diagnosis.with_output(message, ending), advice))
        message = (
            f"`{name}` does not end well on the gate's closing text, so a crash after the "
            "model's reply goes unseen"
        )
        advice = "that is usual if it wants structured output"
        if self.app.command and "prompt" not in slots_of(self.app):
            advice += ". If it reads prompts in a loop, make it exit with 0 when its input ends"
        self.notices.append(Problem(message, advice))

    def _check_prompts_arrive(
        self, greeting: Opening, first: Observation, cases: list[tuple[Opening, Observation]]
    ) -> None:
        # Its input may be a variable, and a prompt that it has reworded needs the real model.
        by_variables = any(case.variables != greeting.variables for case in self.target.cases)
        if by_variables or not self.observed.running.sends:
            return
        if diagnosis.ignores_prompts(greeting, first, cases):
            message = f"the app of `{self.target.name}` asks the same whatever the case's prompt"
            advice = "put {{prompt}} where it reads one, or give its function a `prompt` parameter"
            raise InvalidInput(Problem(message, advice))

    def _greet_again(self, opening: Opening, first: Request, prompts: list[str]) -> None:
        """What differs from the first greeting is a memory of the cases, or else is volatile."""
        again = self._greet(opening).request
        if again and diagnosis.remembers(first, again, prompts):
            raise InvalidInput(diagnosis.carried_over(self.target.name))
        if self.is_thorough and not self.app.command:
            self.observed.running.cool_down()
            again = self._greet(opening).request
        if again:
            bodies = self._stable(first), self._stable(again)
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
            elif each.request and (server := unnamed_server(each.request, self.app.run_tools)):
                problems.append(server)
        if any(each.carries_over for each in observations):
            problems.append(diagnosis.carried_over(name))
        if problems:
            raise InvalidInput(*problems)

    def _note_headers(self, observations: list[Observation]) -> None:
        name = self.target.name
        given = {header.lower() for header in self.target.endpoint.headers}
        sent = {header for each in observations for header in each.headers} - given
        if unusual := sorted(each for each in sent if not _USUAL_HEADERS.fullmatch(each)):
            message = f"the headers {listed(unusual)} of `{name}` are not sent on to the model"
            self.notices.append(Problem(message, "give them under the target's `headers`"))

    def _with_tools(self, reference: Request) -> SuiteTarget:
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
        forced = [name for seen in observed.observations.values() for name in seen.forced_tools]
        for glob in self.app.run_tools:
            if not fnmatch.filter([*known, *forced], glob):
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
