"""Before any trial, greet each application, to learn its prompt and tools."""

import fnmatch
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import parse_qsl, urlsplit

from gate.core.chat import Request
from gate.core.errors import InvalidInput, NoAnswer, Problem, did_you_mean
from gate.core.figures import listed
from gate.core.programs import App, EndingKind
from gate.core.run import CaseRun, TargetRun
from gate.core.snapshot import Piece
from gate.core.trials import Trial
from gate.protocols.endpoint import Endpoint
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
from gate.targets.app.environment import refuse_real_keys
from gate.targets.app.inputs import Opening, forbidden_to_force, new_session
from gate.targets.app.observed import ObservedApp
from gate.targets.app.referee import Referee
from gate.targets.app.remote_tools import unnamed_server
from gate.targets.app.running import Look, RunningApp
from gate.targets.app.seen import SeenSetup
from gate.targets.client import Client, Ledger
from gate.targets.pacing import Budget
from gate.targets.playing import Ask
from gate.targets.session import Session


class AppUnderTest:
    why_no_blame, other_causes = "", "elsewhere in the app"

    def __init__(self, observed: ObservedApp) -> None:
        self.observed = observed

    def client(self, endpoint: Endpoint, budget: Budget, cache: Cache | None) -> Client:
        return AppClient(endpoint, budget, cache, self.observed.running.own_routes)

    def dialogue(self, case: Case, trial: Trial, ask: Ask, ledger: Ledger) -> Referee:
        return Referee(self.observed, case, trial, ask, ledger)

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
        cases, notes = list(map(self._described, run.cases)), [*run.notes, *self._notes()]
        return replace(run, setup=setup.digested(), cases=cases, notes=list(dict.fromkeys(notes)))

    def _notes(self) -> Iterator[str]:
        observed = self.observed
        if why := observed.running.why_anew:
            yield f"The app {why}, so each trial starts it anew."
        for tool in sorted(observed.withdrawn):
            yield (
                f"A call to `{tool}` did not reach its stand-in, so something else may have run, "
                "and the app got no further call to it."
            )
        for tool in sorted({tool for tool, _ in observed.needs_a_result}):
            yield f"The app failed after the made-up result of `{tool}`: give its calls a `result`."

    def _described(self, case: CaseRun) -> CaseRun:
        assert self.observed.seen
        pieces = map(Piece.of_tool, sorted(self.observed.seen.later_tools.get(case.id, ())))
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
        name, observed, running = self.target.name, self.observed, self.observed.running
        variables = [case.variables for case in self.target.cases]
        refuse_real_keys(self.app, variables, _keys_of(self.suite))
        first = self._first_contact()
        if first.request is None or (first.visit.outage and running.sends):
            # Nothing has shown that a case's prompt would stay clear of the real tools.
            observed.failure = first.visit.outage or NoAnswer("the app offered no tool")
            return self.target
        if first.ending.kind is not EndingKind.ANSWERED:
            self._check_late_failure(first.visit.opening)
        observed.seen = SeenSetup(first.visit, self.suite.masker, self.app.volatile)
        try:
            looks = self._look_at_cases(first, session)
            everything = [first, *looks.values()]
            self._check(everything)
            self._check_prompts_arrive(first, list(looks.values()))
            if self._greet_again(first, everything) and not self.app.command:
                alone = {name: look for name, look in looks.items() if not look.spent}
                observed.expected = {name: r for name, look in alone.items() if (r := look.request)}
            self.notices += diagnosis.refused_requests(name, observed.spent)
            return self._with_tools(first.request, looks)
        except BadSchema as bad:
            raise InvalidInput(Problem(f"in `{name}`, {bad}", "mend it in the source")) from None

    def _look_at_cases(self, greeting: Look, session: Session) -> dict[str, Look]:
        """Where a look costs a start or a request, take only those that a check needs."""
        assert greeting.request
        cases = [case for case in self.target.selected if not case.skip]
        own, looks = self.observed.toolbox(greeting.request), dict[str, Look]()

        def look_at(chosen: list[Case]) -> None:
            def job(case: Case) -> None:
                looks[case.id] = self._look(Opening.of(case), case.id)

            jobs = [partial(job, case) for case in chosen if case.id not in looks]
            session.prepare(jobs, most_at_once=2 * (os.cpu_count() or 1))  # a start is CPU's work

        is_free = not self.app.command and not greeting.spent
        if is_free or not self.observed.running.sends:
            look_at(cases)
        misfits = [c for c in cases if any(unmeetable(replace(c, tools=own), own, may_grow=False))]
        look_at([*cases[:1], *misfits[1 if misfits[:1] == cases[:1] else 0 :]])
        if diagnosis.ignores_prompts(greeting, looks.values()):
            look_at(cases)
        return looks

    def _first_contact(self) -> Look:
        """Prove that the application offers its tools to the listener, before any case is used."""
        cases = [case for case in self.target.cases if not case.skip]
        lists = [forbidden_to_force(case) for case in cases] or [()]
        forbid = tuple(glob for glob in lists[0] if all(glob in each for each in lists))
        look = self.observed.running.greet(
            Opening("", (), cases[0].variables if cases else {}, forbid)
        )
        self.observed.spent += look.spent
        self._check([look])
        name, visit = self.target.name, look.visit
        if visit.forbidden:
            message = f"`{name}` forces a call to the forbidden `{visit.forbidden}`"
            raise InvalidInput(Problem(message, "mend the app, or take it out of `forbid`"))
        # With no real answer from a guardrail, it may only have lacked that.
        if look.request or visit.outage or (visit.was_heard and not self.observed.running.sends):
            return look
        refused = diagnosis.refused_requests(name, look.spent)
        raise InvalidInput(diagnosis.not_proved(look, name), *refused)

    def _look(self, opening: Opening, case_id: str = "", *, fresh: bool = False) -> Look:
        look = self.observed.running.look(opening, case_id, fresh=fresh)
        self.observed.spent += look.spent
        return look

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
            raise InvalidInput(diagnosis.with_output(message, ending, advice))
        message = (
            f"`{name}` does not end well on the gate's closing text, so a crash after the "
            "model's reply goes unseen"
        )
        advice = "that is usual if it wants structured output"
        if self.app.command and "prompt" not in slots_of(self.app):
            advice += ". If it reads prompts in a loop, make it exit with 0 when its input ends"
        self.notices.append(Problem(message, advice))

    def _check_prompts_arrive(self, greeting: Look, looks: list[Look]) -> None:
        # Its input may be a variable, and a prompt that it has reworded needs the real model.
        variables = greeting.visit.opening.variables
        by_variables = any(case.variables != variables for case in self.target.cases)
        if by_variables or not self.observed.running.sends:
            return
        if diagnosis.ignores_prompts(greeting, looks):
            message = f"the app of `{self.target.name}` asks the same whatever the case's prompt"
            advice = (
                "put {{prompt}} where it reads one, or give its function a `prompt` parameter. "
                "It must not keep the prompt of an earlier case"
            )
            raise InvalidInput(Problem(message, advice))

    def _greet_again(self, first: Look, looks: list[Look]) -> bool:
        """Say whether it asks as before. What differs is a memory of the cases, or is volatile."""
        assert first.request
        opening, running = (
            replace(first.visit.opening, session=new_session()),
            self.observed.running,
        )
        again = self._look(opening).request
        openings = [look.visit.opening for look in looks]
        if again and running.sends and diagnosis.remembers(first.request, again, openings):
            raise InvalidInput(diagnosis.carried_over(self.target.name))
        if self.is_thorough and not self.app.command:
            running.cool_down()
            again = self._look(replace(opening, session=new_session())).request
        if again:
            known = self.app.volatile
            self.notices += volatile.notices(self.target.name, first.request, again, known)
        return again is not None and self.observed.is_same(first.request, again)

    def _check(self, looks: list[Look]) -> None:
        name, problems = self.target.name, []
        for each in looks:
            spoken = each.request.native.protocol if each.request and each.request.native else ""
            if each.visit.unreadable:
                problems.append(diagnosis.not_proved(each, name))
            elif spoken and self.app.protocol not in ("", spoken, spoken.removesuffix("-invoke")):
                message = f"`{name}` names the protocol {self.app.protocol}, and speaks {spoken}"
                problems.append(Problem(message, "remove `protocol`"))
            elif each.request and (server := unnamed_server(each.request, self.app.run_tools)):
                problems.append(server)
        if problems:
            raise InvalidInput(*problems)

    def _with_tools(self, reference: Request, looks: dict[str, Look]) -> SuiteTarget:
        observed, cases = self.observed, {}
        known = own = observed.toolbox(reference)
        for case in self.target.selected:
            requests = looks[case.id].visit.requests if case.id in looks else [reference]
            if requests and not case.skip:
                system = SystemPrompt(requests[0].system)  # for estimates, and the prompt cache
                cases[case.id] = replace(case, system=system, tools=observed.toolbox(requests[0]))
            for request in requests:
                known = observed.toolbox(request) | known
        may_grow = bool(self.app.run_tools)
        problems = [
            problem
            for case in cases.values()
            # A stand-in's result may lead to other tools, and so only a first step is certain.
            for problem in unmeetable(case, known, may_grow=may_grow or len(case.steps) > 1)
        ]
        problems = folded(problems, {}, set())
        if problems:
            raise InvalidInput(*problems)
        greeting = observed.running.greeting
        assert greeting
        forced = [name for look in (greeting, *looks.values()) for name in look.visit.forced_tools]
        for glob in self.app.run_tools:
            if not fnmatch.filter([*known, *forced], glob):
                message = (
                    f"`run_tools: {glob}` matches no tool that `{self.target.name}` starts with"
                )
                self.notices.append(Problem(message, did_you_mean(glob, known)))
        for name in sorted(
            (self.app.stand_ins or {}).keys() - known.keys() if not may_grow else ()
        ):
            message = f"`{self.target.name}` lacks `{name}`, which `stand_ins` names"
            self.notices.append(Problem(message, did_you_mean(name, known)))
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
