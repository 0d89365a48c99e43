"""Make a baseline from a run, and check that one fits a suite."""

from dataclasses import replace

from gate.core.errors import InvalidInput, Problem
from gate.core.figures import counted, listed, percent
from gate.core.results import FORMAT_VERSION, Baseline, BaselineTarget, Results, TargetResult
from gate.suite.model import Suite
from gate.verdict.scores import summary_of

LOW_ACCURACY = 0.5


def require_overlap(baseline: Baseline, case_ids: dict[str, frozenset[str]], name: str) -> None:
    """A baseline that can be compared with nothing would make every run green."""
    advice = "record it again with `toolcall-gate baseline`"
    if not baseline.targets.keys() & case_ids.keys():
        had, has = listed(list(baseline.targets)) or "none", listed(list(case_ids))
        message = f"the baseline shares no target with the config: it has {had}, not {has}"
        raise InvalidInput(Problem(message, f"restore the target's name, or {advice}", name))
    problems = [
        Problem(f"the baseline of `{target}` shares no case with the dataset", advice, name)
        for target, ids in case_ids.items()
        if target in baseline.targets and ids.isdisjoint(baseline.targets[target].cases)
    ]
    if problems:
        raise InvalidInput(*problems)


def weakenings(base: Baseline, own: Baseline | None, suite: Suite, commit: str) -> list[str]:
    """How a pull request, with its `own` baseline, guards less than its base branch did."""
    acts = []
    if gone := sorted(base.targets.keys() - suite.case_ids.keys()):
        acts.append(f"removes the target {listed(gone)}")
    for target in (target for target in suite.targets if target.name in base.targets):
        before = base.targets[target.name].cases
        now = own.targets[target.name].cases if own and target.name in own.targets else {}
        running = {case.id for case in target.cases if not case.skip}
        guarded = [name for name, case in before.items() if case.passes]
        kept = [name for name in guarded if name in running]
        ways = {
            "lowers the baseline of": [
                name
                for name in kept
                if name in now and now[name].exact_score < before[name].exact_score
            ],
            "deletes the baseline of": [name for name in kept if name not in now],
            "removes or skips": [name for name in guarded if name not in running],
        }
        on = f" on `{target.name}`" * (len(base.targets) > 1)
        acts += [f"{how} {listed(names)}{on}" for how, names in ways.items() if names]
    return [f"Against its base (`{commit}`), this pull request {'; '.join(acts)}."] if acts else []


def why_not_recordable(results: Results) -> str:
    silent = [case for target in results.targets for case in target.cases if case.status == "error"]
    if results.aborted or not results.targets:
        return results.aborted or "the run has no results"
    stopped = next((target.stopped for target in results.targets if target.stopped), "")
    if silent and not stopped:
        cause = next((trial.error for trial in silent[0].trials if trial.error), "")
        return f"{counted(len(silent), 'case')} got no answer: {cause}"
    return stopped


def updated(old: Baseline | None, results: Results) -> Baseline:
    """`old` with this run's entries. Those of targets and cases that did not run stay."""
    targets = dict(old.targets) if old else {}
    for target in results.targets:
        targets[target.name] = _entry(targets.get(target.name), target)
    return Baseline(FORMAT_VERSION, dict(sorted(targets.items())))


def warnings_for(old: Baseline | None, results: Results) -> list[Problem]:
    warnings = [
        Problem(
            f"a run will still fail on `{rule.target}`: {rule.message}", "no baseline excuses it"
        )
        for rule in results.broken_rules
    ]
    for target in results.targets:
        if (accuracy := target.metrics.accuracy or 0) < LOW_ACCURACY:
            message = f"`{target.name}` scores only {percent(accuracy)}, so this guards little"
            warnings.append(Problem(message, "a case that already fails cannot regress"))
        before = old and old.targets.get(target.name)
        known = before.cases if before else {}
        worse = [
            c.id
            for c in target.cases
            if c.counted and c.id in known and c.exact_score < known[c.id].exact_score
        ]
        if gone := sorted(
            known.keys() - {*target.not_selected, *(case.id for case in target.cases)}
        ):
            warnings.append(
                Problem(f"this drops {listed(gone)} from the baseline of `{target.name}`")
            )
        if worse:
            message = f"this lowers the baseline of {listed(worse)} on `{target.name}`"
            warnings.append(Problem(message, "commit it only if you accept that they got worse"))
        if before and target.not_selected and before.setup.digests != target.setup.digests:
            message = f"the other cases of `{target.name}` were recorded with an earlier setup"
            warnings.append(Problem(message, "record them all, with no filter"))
    return warnings


def _entry(old: BaselineTarget | None, target: TargetResult) -> BaselineTarget:
    kept = {*target.not_selected, *(case.id for case in target.cases if case.skip)}
    cases = {name: entry for name, entry in (old.cases if old else {}).items() if name in kept}
    cases |= {case.id: summary_of(case) for case in target.cases if case.counted}
    spending = target.spending
    if old and old.spending and spending:
        # Latency is noisy, and a baseline should not change when nothing did.
        if abs(spending.latency_ms - old.spending.latency_ms) <= 100 + old.spending.latency_ms / 4:
            spending = replace(spending, latency_ms=old.spending.latency_ms)
        spending = old.spending if target.not_selected else spending
    return BaselineTarget(dict(sorted(cases.items())), target.setup, target.sampling, spending)
