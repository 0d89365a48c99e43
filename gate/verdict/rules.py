"""The rules that a run can break, in the order of the reports. Each is a row in docs/verdict.md.

To add one, write a subclass of `Rule` here, and its setting in `Rules`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

from gate.core.baseline import BaselineCase, Entries
from gate.core.figures import counted, listed, percent, points
from gate.core.judgement import CaseResult, TargetResult
from gate.core.kinds import ChangeKind, FindingKind
from gate.core.limits import Rules
from gate.core.run import Run
from gate.core.snapshot import Snapshot
from gate.core.trials import Trial
from gate.suite.cases import checks
from gate.suite.cases.checks import WHOLE_CASE
from gate.verdict.baseline.snapshots import newly_required
from gate.verdict.baseline.worsening import blames_the_app
from gate.verdict.comparison import DEEP, accuracies_of, went_from_right_to_wrong
from gate.verdict.compatibility.tools import told_once
from gate.verdict.scores import summary_of
from gate.verdict.tools import sizes_of

RULES: dict[str, "Rule"] = {}


@dataclass(frozen=True, slots=True)
class Subject:
    """All that a rule may look at."""

    target: TargetResult
    limits: Rules
    expected: Entries  # what each case that ran is held to
    old: Snapshot | None  # the baseline's, if its tools can be compared

    @property
    def ran(self) -> list[CaseResult]:
        return [case for case in self.target.cases if not case.skip]


@dataclass(frozen=True, slots=True)
class Check:
    """What came of applying a rule once."""

    broken: str = ""  # how; empty if the rule holds
    cases: Sequence[CaseResult] = ()
    capability: str = ""  # if the limit is that capability's own


class Rule:
    name: ClassVar[str]
    is_by_case = False  # a single case breaks it, in any of its trials
    is_noisy = False  # luck can break it, so `confirm` looks at it again
    is_drop = False  # it is broken by a fall against the baseline
    is_excusable = False  # recording a new baseline mends it
    label = ""  # stands beside a case that breaks it, and makes that case a failure
    headline = ""  # if it is about the tools, and no case

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            RULES[cls.name] = cls()

    def applies_to(self, run: Run) -> bool:
        """A shard has only a part of the cases, which says nothing about the whole."""
        return run.command == "run" and (self.is_by_case or not run.shard)

    def check(self, subject: Subject) -> Iterator[Check]:
        """Yield nothing if the rule is not in force."""
        raise NotImplementedError


def exact(share: float) -> Fraction:
    """Return the decimal that the user wrote, not the float nearest to it."""
    return Fraction(str(share))


def _broken_by(cases: list[CaseResult], opening: str) -> Check:
    return Check(f"{opening} {listed([case.id for case in cases])}", cases) if cases else Check()


def _unvaried(case: CaseResult) -> list[Trial]:
    """One trial breaks a rule only if production would send its very request."""
    return [trial for trial in case.trials if not trial.variation]


def _kinds(case: CaseResult) -> set[FindingKind]:
    return {finding.kind for trial in _unvaried(case) for finding in trial.findings}


class ForbiddenCall(Rule):
    name, label, is_by_case = "forbidden_call", "forbidden", True

    def check(self, subject: Subject) -> Iterator[Check]:
        cases = [case for case in subject.ran if FindingKind.FORBIDDEN_CALL in _kinds(case)]
        yield _broken_by(cases, "a forbidden tool was called in")


class MandatoryCall(Rule):
    name, label, is_by_case = "mandatory_call", "mandatory", True

    def check(self, subject: Subject) -> Iterator[Check]:
        cases = [c for c in subject.ran if c.mandatory and any(t.no_call for t in _unvaried(c))]
        yield _broken_by(cases, "a mandatory call was not made in")


class CriticalCase(Rule):
    name, label, is_by_case = "critical_case", "critical", True

    def check(self, subject: Subject) -> Iterator[Check]:
        cases = [case for case in subject.ran if case.critical and _kinds(case)]
        yield _broken_by(cases, "a critical case failed:")


class AppFault(Rule):
    """The delta allows for a model's luck, and a fault in an application's code is none."""

    name, is_by_case, is_excusable = "app_fault", True, True

    def check(self, subject: Subject) -> Iterator[Check]:
        failing = [case for case in subject.ran if _app_always_fails(case)]
        if not subject.expected or not (failing or any(t.app for t in subject.target.trials())):
            return
        known = {name for name, was in subject.expected.items() if blames_the_app(was.kinds)}
        who = "the app itself" if subject.target.setup.is_apps else "a tool"
        faulty = [case for case in failing if case.id not in known]
        yield _broken_by(faulty, f"{who} is at fault, and not the model, in")


def _app_always_fails(case: CaseResult) -> bool:
    by_trial = [[finding.kind for finding in trial.findings] for trial in case.counted]
    return bool(by_trial) and all(map(blames_the_app, by_trial))


class OutdatedCase(Rule):
    name, is_by_case = "outdated_case", True

    def check(self, subject: Subject) -> Iterator[Check]:
        if cases := [case for case in subject.ran if case.misfit]:
            yield Check(f"the tools no longer fit {counted(len(cases), 'case')}", cases)


class SchemaChange(Rule):
    name, is_by_case, is_excusable = "schema_change", True, True

    def check(self, subject: Subject) -> Iterator[Check]:
        if not subject.target.baseline:
            return
        old = subject.old or subject.target.baseline.setup
        selection_only = str(checks.Check(WHOLE_CASE, checks.Subject.SELECTION_ONLY))
        graded = [c for c in subject.ran if selection_only not in c.checks and not c.misfit]
        required = {case.id: list(newly_required(case, old)) for case in graded}
        names = listed(list(dict.fromkeys(name for each in required.values() for name in each)))
        outdated = [case for case in graded if required[case.id]]
        yield _broken_by(outdated, f"{names} became required, and is not expected by")


class _OnTools(Rule):
    is_excusable = True

    def applies_to(self, run: Run) -> bool:
        return not run.is_checklist


class BreakingChange(_OnTools):
    name, headline = "breaking_change", "A tool change is breaking"

    def check(self, subject: Subject) -> Iterator[Check]:
        if subject.old is None or subject.limits.breaking_changes != "fail":
            return
        breaking = [c for c in subject.target.tool_changes if c.kind == ChangeKind.BREAKING]
        found = told_once(breaking, most_named=2)
        if len(found) > 1:
            yield Check(f"{found[0]}, and {counted(len(found) - 1, 'more breaking change')}")
        else:
            yield Check(found[0] if found else "")


class MaxTokenGrowth(_OnTools):
    name, headline = "max_token_growth", "The tools cost too many tokens"

    def check(self, subject: Subject) -> Iterator[Check]:
        most = subject.limits.max_token_growth
        if most is None or subject.old is None or not sizes_of(subject.old):
            return
        # From the definitions alone, so that no run's usage can move the verdict.
        before, now = (sum(sizes_of(each).values()) for each in (subject.old, subject.target.setup))
        growth = Fraction(now - before, before)
        message = f"the tool list grew by {percent(growth)} ({percent(most)} allowed)"
        yield Check(message) if growth > exact(most) else Check()


class _Drop(Rule):
    is_noisy = is_drop = is_excusable = True

    def _fall(
        self, subject: Subject, was: Fraction | float, is_now: Fraction | float, most: float
    ) -> str:
        what = self.name.removesuffix("_drop").replace("_", " ")
        if subject.target.baseline:
            return f"{what} {percent(was)} → {percent(is_now)} ({points(most)} allowed)"
        return f"{what} is {percent(is_now)}, and with no baseline every case is expected to pass"


class AccuracyDrop(_Drop):
    name = "accuracy_drop"

    def check(self, subject: Subject) -> Iterator[Check]:
        if not subject.expected:
            return
        (was, is_now), most = (
            accuracies_of(subject.target, subject.expected),
            subject.limits.max_drop,
        )
        fallen = [case for case in subject.ran if case.has_fallen and case.change != "flaky"]
        is_broken = was - is_now > exact(most)
        yield Check(self._fall(subject, was, is_now, most), fallen) if is_broken else Check()


class _MetricDrop(_Drop):
    def check(self, subject: Subject) -> Iterator[Check]:
        metric, compared = self.name.removesuffix("_drop"), subject.target.compared
        most = subject.limits.metric_drops.get(metric)
        if most is None or compared is None:
            return
        was, is_now = getattr(compared.before, metric), getattr(compared.now, metric)
        # These are floats, so a fall of exactly `most` must not pass it by a rounding error.
        if was is None or is_now is None or round(was - is_now, 9) <= most:
            yield Check()
        else:
            failing = [case for case in subject.ran if case.status == "fail"]
            worse = [case for case in failing if case.change in ("regressed", "worsened", "new")]
            yield Check(self._fall(subject, was, is_now, most), worse)


class ToolSelectionDrop(_MetricDrop):
    name = "tool_selection_drop"


class ArgumentFidelityDrop(_MetricDrop):
    name = "argument_fidelity_drop"


class CompletenessDrop(_MetricDrop):
    name = "completeness_drop"


class MaxRegressions(_Drop):
    name = "max_regressions"

    def check(self, subject: Subject) -> Iterator[Check]:
        most = subject.limits.max_regressions
        if most is None or not subject.expected:
            return
        lost = [case for case in subject.ran if _is_lost(case, subject.expected[case.id])]
        what = "went from right to wrong"
        if any(case.change == "new" for case in lost):
            what = "should pass, and failed"
        message = f"{counted(len(lost), 'case')} {what} ({most} allowed)"
        yield Check(message, lost) if len(lost) > most else Check()


def _is_lost(case: CaseResult, before: BaselineCase) -> bool:
    if not case.counted or not went_from_right_to_wrong(before, summary_of(case)):
        return False
    # A round that ran for another rule may give a good case two unlucky trials.
    first = summary_of(case, case.trials_of("first"))
    return len(case.counted) >= DEEP or went_from_right_to_wrong(before, first)


class MinAccuracy(Rule):
    name, is_noisy = "min_accuracy", True

    def check(self, subject: Subject) -> Iterator[Check]:
        floors = {"": subject.limits.min_accuracy, **subject.limits.capabilities}
        for capability, least in floors.items():
            cases = [case for case in subject.ran if capability in ("", case.capability)]
            if least is None or not cases:
                continue
            # An unanswered case is given the benefit of the doubt, so that an outage is never red.
            best = Fraction(sum(c.exact_score if c.counted else 1 for c in cases), len(cases))
            what = f"the accuracy of `{capability}`" if capability else "accuracy"
            message = f"{what} is {percent(best)}, under the minimum of {percent(least)}"
            failed = [case for case in cases if case.status == "fail"]
            yield Check(message if best < exact(least) else "", failed, capability)


class MaxUnstable(Rule):
    name = "max_unstable"

    def check(self, subject: Subject) -> Iterator[Check]:
        most, cases = subject.limits.max_unstable, subject.ran
        if most is None or not cases:
            return
        unstable = [case for case in cases if case.stability == "unstable"]
        share = Fraction(len(unstable), len(cases))
        message = f"{percent(share)} of cases are unstable ({percent(most)} allowed)"
        yield Check(message, unstable) if share > exact(most) else Check()


class _AllMustPass(Rule):
    """The one rule of a checklist, which is named after what it counts."""

    def applies_to(self, run: Run) -> bool:
        return run.command == self.name

    def check(self, subject: Subject) -> Iterator[Check]:
        failed = [case for case in subject.ran if case.status == "fail"]
        message = f"{len(failed):,} of {counted(len(subject.ran), self.name)} failed"
        yield Check(message, failed) if failed else Check()


class Probe(_AllMustPass):
    name = "probe"


class Drill(_AllMustPass):
    name = "drill"
