"""Builders of results that no model had to produce.

Trials are written as letters: P passed, F failed, E got no answer.
"""

from gate.core.kinds import FindingKind
from gate.core.results import (
    BaselineCase,
    BaselineTarget,
    CaseResult,
    Finding,
    Results,
    Rules,
    TargetResult,
    Trial,
)
from gate.verdict.rules import decide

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
    results = Results(targets=list(targets), **fields)
    decide(results)
    return results


def decided(its_cases, baseline=None, **rules):
    """Decide on a run of one target, under the given rules."""
    return decided_run(target(its_cases, baseline), rules=Rules(**rules))
