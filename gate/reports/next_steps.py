"""The comment's answer to: what do I do now?"""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gate.core.errors import Problem
from gate.core.figures import listed
from gate.core.judgement import OWN_FILES_LABEL, CaseResult, Judgement
from gate.core.kinds import ChangeKind, Trait
from gate.core.trials import Trial
from gate.reports import evidence, noise, summary, tool_changes
from gate.reports.evidence import is_new_failure
from gate.reports.text import code
from gate.reports.words import capitalised
from gate.verdict.baseline.recording import SwitchedOff
from gate.verdict.rules import RULES

_MOST_NAMED = 50
_FLAGS_OF_RENAME = ("--config", "--dataset", "--baseline")


def next_steps(results: Judgement) -> str:
    if results.is_diff and results.verdict in ("pass", "fail"):
        return _after_diff(results)
    if any(case.misfit for target in results.targets for case in target.cases):
        return _for_misfits(results)
    steps = []
    new_failures = [(t, case) for t in results.targets for case in t.cases if is_new_failure(case)]
    if new_failures:
        target, case = min(new_failures, key=lambda pair: evidence.severity(pair[1]))
        only = "" if noise.thin_spread(results, target) else case.id
        steps.append(f"Reproduce: {code(evidence.command(results, results.command, target, only))}")
    if results.command == "run" and results.verdict in ("pass", "fail"):
        failing = {case.id: case for _, case in new_failures}
        if names := acceptable(results, failing):
            offer = f"If the new behaviour is what you want{scope(names, len(failing))}"
            steps.append(f"{offer}, accept it: {code(command(results, names))}")
    record = code(evidence.command(results, "baseline"))
    broken = {rule.rule for rule in results.broken_rules}
    inexcusable = sorted(name for name in broken if not RULES[name].is_excusable)
    cases = [case for target in results.targets for case in target.cases]
    if results.verdict == "invalid":
        steps.append("Check offline: `toolcall-gate validate`")
    elif results.verdict == "inconclusive" and summary.agent_failed(results):
        steps.append(f"The change may have broken the agent. {_repeat_agent_failure(results)}")
    elif results.verdict == "inconclusive":
        steps.append("This is not held against the change. Mend the cause, then run the job again.")
    elif results.is_checklist:
        pass
    elif inexcusable:
        steps.append(f"A new baseline will not excuse {listed(inexcusable)}.")
    elif not all(target.baseline for target in results.targets):
        known = ", which makes each failing case a known failure" if new_failures else ""
        steps.append(f"Record a baseline{known}: {record}")
    elif new_failures and all(case.change == "new" for _, case in new_failures):
        names = list(dict.fromkeys(case.id for _, case in new_failures))[:_MOST_NAMED]
        steps.append(
            "A case that the baseline does not list is expected to pass. To make it a known "
            f"failure, record it: {code(evidence.command(results, 'baseline', None, *names))}"
        )
    elif "app_fault" in broken:
        what = "app" if any(target.setup.is_apps for target in results.targets) else "tool"
        steps.append(f"Mend the {what}. Only if this is meant, record it: {record}")
    elif new_failures:
        steps.append("A new baseline would only switch the failing cases off.")
    elif any(RULES[name].is_drop for name in broken):
        steps.append(f"If the lower scores are meant, record them: {record}")
    elif broken or tool_changes.sentences(results, ChangeKind.BREAKING):
        steps.append(f"If the change to the tools is meant, record it: {record}")
    elif any(case.change == "improved" for case in cases):
        steps.append(f"Lock in the gain: {record}")
    elif any(case.change == "new" and case.status == "pass" for case in cases):
        steps.append(f"Record the new cases: {record}")
    if results.cautions or not inexcusable:
        steps += _label(results)
    return " · ".join(steps)


def _for_misfits(results: Judgement) -> str:
    if renames := list(_renames(results)):
        return f"If the new names are meant, run {', then '.join(map(code, renames))}"
    ids = [case.id for target in results.targets for case in target.cases if case.misfit]
    accept = code(command(results, list(dict.fromkeys(ids))))
    return f"If the change to the tools is meant, edit or delete those cases, or run {accept}"


def _label(results: Judgement) -> list[str]:
    if not results.is_held_to_base or results.verdict != "fail":
        return []
    return [
        "The base branch's baseline and rules judge this pull request. To accept its own, a "
        f"maintainer adds the label `{OWN_FILES_LABEL}`."
    ]


def _repeat_agent_failure(results: Judgement) -> str:
    target, case = next(
        (target, case)
        for target in results.targets
        for case in target.cases
        if any(trial.agent_failed for trial in case.trials)
    )
    return f"Run it alone: {code(evidence.command(results, results.command, target, case.id))}"


def _after_diff(results: Judgement) -> str:
    if not results.broken_rules:
        return ""
    repeat = f"Reproduce: {code(evidence.command(results, 'diff'))}"
    if not results.has_baseline:  # `diff OLD NEW`
        return f"{repeat} · If the change is meant, tell the tools' users when you release it."
    has_misfits = any(notice.misfit for notice in results.notices)
    commands = [*_renames(results)]
    if not commands or _breaks_beyond_renames(results):
        commands.append(f"{evidence.command(results, 'baseline')} --tools-only")
    steps = [repeat, f"If the change is meant, run {', then '.join(map(code, commands))}"]
    if has_misfits and _breaks_beyond_renames(results):
        steps.append(
            f"Then mend the cases that no longer fit: {code(evidence.command(results, 'accept'))}"
        )
    return " · ".join([*steps, *_label(results)])


def _breaks_beyond_renames(results: Judgement) -> bool:
    changes = (change for target in results.targets for change in target.tool_changes)
    has_grown = any(rule.rule == "max_token_growth" for rule in results.broken_rules)
    return has_grown or any(c.kind == ChangeKind.BREAKING and not c.renamed_to for c in changes)


def _renames(results: Judgement) -> Iterator[str]:
    """Write a `rename` for each new name, with a glob for an argument that many tools share."""
    tools_of: dict[tuple[str, str], list[str]] = defaultdict(list)
    for change in dict.fromkeys(c for target in results.targets for c in target.tool_changes):
        if change.renamed_to:
            tools_of[change.path, change.renamed_to].append(change.tool)
    pairs = zip(results.flags[::2], results.flags[1::2], strict=False)
    flags = [word for pair in pairs if pair[0] in _FLAGS_OF_RENAME for word in pair]
    for (path, new), tools in sorted(tools_of.items(), key=lambda each: bool(each[0][0])):
        owner = tools[0] if len(tools) == 1 else "*"
        old = f"{owner}.{path}" if path else owner
        yield shlex.join(["toolcall-gate", "rename", old, new, *flags])


def acceptable(results: Judgement, case_ids: Iterable[str]) -> list[str]:
    """Keep the cases in which every trial, on every target, differs in the same sound way."""
    by_id: dict[str, list[CaseResult]] = defaultdict(list)
    for target in results.targets:
        for case in target.cases:
            by_id[case.id].append(case)
    return [name for name in dict.fromkeys(case_ids) if _can_be_accepted(by_id[name])]


def command(results: Judgement, case_ids: list[str]) -> str:
    """Write the command for these cases. It names them, so that it accepts nothing else."""
    return evidence.command(results, "accept", None, *case_ids[:_MOST_NAMED])


def scope(case_ids: list[str], failing: int) -> str:
    """Say how many of the failing cases the command covers, unless it covers them all."""
    named = len(case_ids[:_MOST_NAMED])
    return f" ({named:,} of the {failing:,} cases)" if named < failing else ""


def _can_be_accepted(cases: list[CaseResult]) -> bool:
    trials = [(case, trial) for case in cases for trial in case.trials]
    agree = len({trial.signature for _, trial in trials}) == 1
    return agree and all(_only_differs(case, trial) for case, trial in trials)


def _only_differs(case: CaseResult, trial: Trial) -> bool:
    if trial.status != "fail" or (case.mandatory and trial.no_call):
        return False
    if trial.tally.fitting < trial.tally.calls:  # the call to a wrong tool breaks its schema
        return False
    return all(Trait.ACCEPTABLE in finding.kind.traits for finding in trial.findings)


def raised_to_cautions(results: Judgement) -> Judgement:
    """Make each such notice a caution too, which every report shows before anything else."""
    warnings = [each for each in results.notices if isinstance(each, SwitchedOff)]
    others = [each for each in results.notices if not isinstance(each, SwitchedOff)]
    sentences = [_sentence(results, each) for each in warnings]
    notices = [*map(Problem, sentences), *others]
    return replace(results, cautions=[*sentences, *results.cautions], notices=notices)


def _sentence(results: Judgement, warning: SwitchedOff) -> str:
    text = f"{capitalised(warning.message)}. A failure that is recorded no longer fails the gate."
    names = acceptable(results, warning.case_ids)
    if not names:
        return f"{text} `toolcall-gate accept` cannot help here: mend the cause, and record again."
    offer = f"If the new behaviour is what you want{scope(names, len(warning.case_ids))}"
    return f"{text} {offer}, run `{command(results, names)}`"
