"""Builders of results that no model had to produce, and of suites that no file had to hold.

Trials are written as letters: P passed, F failed, E got no answer.
"""

from dataclasses import replace

from gate.core.baseline import Baseline, BaselineCase, BaselineTarget
from gate.core.judgement import CaseResult, TargetResult
from gate.core.kinds import FindingKind
from gate.core.limits import Rules
from gate.core.run import Run
from gate.core.snapshot import Snapshot
from gate.core.trials import Finding, Trial
from gate.protocols.endpoint import Endpoint
from gate.protocols.vendors import Vendor
from gate.suite.cases.checks import SKIPPED, asked_digest, checks_of
from gate.suite.model import Case, Expectation, ExpectedCall, Step, Suite, SuiteTarget
from gate.verdict.judge import judge

_STATUSES = {"P": "pass", "F": "fail", "E": "error"}


def trial(letter, kind=FindingKind.WRONG_VALUE, **fields):
    usual = {"temperature": 0, "scored": True, "status": _STATUSES[letter], "signature": letter}
    if letter == "F":
        usual["findings"] = [Finding(kind, "it is wrong")]
    if letter == "E":
        usual["error"] = "HTTP 503"
    return Trial(**(usual | fields))


def case(name, scored="", *, warm="", fresh="", **fields):
    """Build a case with scored trials, unscored warm ones, and fresh ones that confirm."""
    trials = [trial(letter) for letter in scored]
    trials += [trial(letter, temperature=0.3, scored=False) for letter in warm]
    trials += [trial(letter, confirming=True, round=1) for letter in fresh]
    return CaseResult(name, **({"trials": trials} | fields))


def cases(*scored):
    """Build cases named a, b, c and so on."""
    return [case(chr(ord("a") + n), letters) for n, letters in enumerate(scored)]


def recorded(**scored):
    """Build a target's baseline, as in `recorded(a="PP", b="PF")`."""
    return BaselineTarget(
        {name: BaselineCase(letters.count("P"), len(letters)) for name, letters in scored.items()}
    )


def target(its_cases, baseline=None, name="bot", **fields):
    return TargetResult(name, cases=its_cases, baseline=baseline, **fields)


def decided_run(*targets, **fields):
    return judge(Run(targets=list(targets), **fields))


def decided(its_cases, baseline=None, **rules):
    """Decide on a run of one target, under the given rules."""
    return decided_run(target(its_cases, baseline), rules=Rules(**rules))


def written(name, prompt=None, arguments=None, **fields):
    """Build a suite's case that expects a call of `find`. By default it asks its own name."""
    prompt = prompt or name
    arguments = {"id": 1} if arguments is None else arguments
    step = Step((Expectation((ExpectedCall("find", arguments),)),), prompt)
    made = Case(name, (step,), digest=f"{prompt} {arguments}", **fields)
    return replace(made, asked=asked_digest(made), checks=checks_of(made))


def as_run(each):
    """Give a suite's case as the results hold it."""
    known_by = {"digest": each.digest, "asked": each.asked, "checks": list(each.checks)}
    return case(each.id, skip=each.skip, **known_by)


def entry_of(each, passes=2, trials=2, **fields):
    checks = sorted([*each.checks, SKIPPED] if each.skip else each.checks)
    known_by = {"digest": each.digest, "asked": each.asked, "checks": checks}
    return BaselineCase(passes, trials, **(known_by | fields))


def entries_of(*its_cases, rules=None, **setup):
    """Build the baseline of a `suite_target` whose cases all passed."""
    usual = {"protocol": "openai-chat", "model": "m", "temperatures": [0, 0, 0.3]}
    entries = {each.id: entry_of(each) for each in its_cases}
    return BaselineTarget(entries, Snapshot(**(usual | setup)), rules=rules)


def baseline_of(**targets):
    return Baseline(2, targets)


def suite_target(*its_cases, name="bot", temperatures=(0, 0, 0.3), **endpoint):
    usual = Endpoint("openai-chat", Vendor(), "http://127.0.0.1", "m")
    return SuiteTarget(name, replace(usual, **endpoint), temperatures, its_cases, its_cases)


def suite_of(*targets, idle=(), is_partial=False, **rules):
    """Build as much of a suite as the verdict reads. A filter left out the `idle` targets."""
    ids = {each.name: frozenset(c.id for c in each.cases) for each in (*targets, *idle)}
    return Suite(targets, ids, Rules(**rules), None, False, None, None, (), is_partial, None)


def judged_case(each, baseline=None, **rules):
    return decided([each], baseline, **rules).targets[0].cases[0]
