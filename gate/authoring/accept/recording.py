"""Record the accepted cases, and today's setup only if that hides nothing else."""

from dataclasses import replace

from gate.authoring.rewriting import Rewrite
from gate.commands.options import Options
from gate.commands.record import record_cases
from gate.core.baseline import BaselineTarget
from gate.core.errors import Problem
from gate.core.figures import counted
from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.core.limits import Rules
from gate.storage.store import read_earlier_baseline
from gate.suite.model import Suite
from gate.system.files import Files
from gate.verdict.baseline import renames
from gate.verdict.baseline.recording import PartlyRecorded
from gate.verdict.baseline.snapshots import changes_since
from gate.verdict.judge import judge_tools

Played = dict[tuple[str, str], CaseResult]  # by target and case


def record_accepted(
    results: Judgement, suite: Suite, played: Played, options: Options, cases: list[Rewrite]
) -> tuple[str, list[Problem]]:
    """Write the cases and the baseline together. Give its path, and what the user should know.

    A baseline has one setup for all of a target's cases. Once that is replaced, no report lists
    the edit, blame cannot undo it, and no rule on tools sees it.
    """
    stored = read_earlier_baseline(suite.baseline_path, Files(options.host.workspace)).stored
    known = renames.for_suite(stored.baseline, suite).targets if stored else {}
    notices, checked = [], {target.name for target in results.targets}
    for target in results.targets:
        old = known.get(target.name)
        if old is None or not changes_since(old, target):
            continue
        skipped = {c.id for t in suite.targets if t.name == target.name for c in t.cases if c.skip}
        others = [name for name in target.not_selected if name not in skipped]
        if suite.is_partial:  # other datasets may have entries too
            accepted = {case.id for case in target.cases}
            others = sorted((old.cases.keys() - accepted - skipped).union(others))
        why = _doubt_of_cases(old, others, target.name, played)
        why = why or _broken_tool_rule(old, target, suite.rules)
        if why:
            checked.remove(target.name)
            message = f"the baseline of `{target.name}` keeps its earlier prompt, tools and model"
            notices.append(replace(why, message=f"{message}, since {why.message}"))
    results, path = record_cases(replace(results, notices=[]), suite, options, checked, cases)
    return path, [n for n in results.notices if not isinstance(n, PartlyRecorded)] + notices


def _doubt_of_cases(
    old: BaselineTarget, others: list[str], target: str, played: Played
) -> Problem | None:
    advice = (
        "check with `toolcall-gate run`. Once no case newly fails, run `toolcall-gate baseline`"
    )
    if unplayed := [name for name in others if (target, name) not in played]:
        return Problem(f"this left {counted(len(unplayed), 'other case')} unplayed", advice)
    worse = [
        name
        for name in others
        if name in old.cases and played[target, name].exact_score < old.cases[name].exact_score
    ]
    return Problem(f"{counted(len(worse), 'other case')} did worse", advice) if worse else None


def _broken_tool_rule(old: BaselineTarget, target: TargetResult, rules: Rules) -> Problem | None:
    broken = judge_tools(target.setup, old, rules)
    advice = "if that is meant, run `toolcall-gate baseline`"
    return Problem(broken[0].message, advice) if broken else None
