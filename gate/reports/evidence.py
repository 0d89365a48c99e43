"""A failing case as lines of a diff: what was asked, what was expected, and what came."""

import glob
import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from gate.core import jsontext
from gate.core.figures import counted, listed
from gate.core.jsontext import clip, show
from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.core.kinds import FindingKind, Trait
from gate.core.run import Blame
from gate.core.trials import Finding, MadeCall, Trial
from gate.reports.text import one_line
from gate.verdict.baseline.worsening import is_worse
from gate.verdict.rules import RULES
from gate.verdict.scores import earliest_failed_step, wrong_tools_of

_OUTPUT_LINES = 6
# The rules that a single case can break, worst first, each with its label in a report.
_CASE_RULES = {name: rule.label for name, rule in RULES.items() if rule.label}


class Mark(Enum):
    """What a line of a diff shows. The value is its sign."""

    CONTEXT = " "
    EXPECTED = "-"
    ACTUAL = "+"
    FINDING = "!"


_LABELS = {
    Mark.CONTEXT: "",
    Mark.EXPECTED: "expected:",
    Mark.ACTUAL: "actual:  ",
    Mark.FINDING: "finding: ",
}


@dataclass(frozen=True, slots=True)
class DiffLine:
    mark: Mark
    text: str

    @property
    def signed(self) -> str:
        """The line as a diff writes it, such as `+ find()`."""
        return f"{self.mark.value} {one_line(self.text)}"

    @property
    def labelled(self) -> str:
        """The line with a word in place of its sign, such as `expected: find()`."""
        return f"{_LABELS[self.mark]} {one_line(self.text)}".strip()


@dataclass(frozen=True, slots=True)
class Group:
    """Cases that fail in the same way."""

    kind: FindingKind
    cause: str
    cases: list[CaseResult]


def representative_trial(case: CaseResult) -> Trial | None:
    """Pick the failed trial that best shows why the case is reported."""
    failed = [trial for trial in case.trials if trial.findings]
    if not failed:
        return None
    scoring = {id(trial) for trial in case.counted}
    causes = Counter(trial.findings[0].cause for trial in failed if id(trial) in scoring)

    def rank(trial: Trial) -> tuple[int, ...]:
        return (
            any(finding.kind == FindingKind.FORBIDDEN_CALL for finding in trial.findings),
            case.mandatory and trial.no_call,
            id(trial) in scoring,
            case.change == "worsened" and bool(wrong_tools_of(trial)),
            causes[trial.findings[0].cause],
        )

    return max(failed, key=rank)


def is_new_failure(case: CaseResult) -> bool:
    """Tell whether a case fails in a way that the baseline does not excuse."""
    worse = case.status == "fail" and case.change in ("regressed", "worsened", "new")
    return worse or _breaks_a_rule(case)


def is_flaky(case: CaseResult) -> bool:
    return case.change == "flaky" and not _breaks_a_rule(case)


def is_known_failure(case: CaseResult) -> bool:
    return case.status == "fail" and not is_new_failure(case) and not is_flaky(case)


def fails_at_times(case: CaseResult) -> bool:
    """Tell whether some of a case's counted trials fail, and chance seems to decide which."""
    return 0 < (case.score or 0) < 1 and not case.only_when and not _breaks_a_rule(case)


def _breaks_a_rule(case: CaseResult) -> bool:
    return any(rule in case.breaks for rule in _CASE_RULES)


def severity(case: CaseResult) -> tuple[int, int, float]:
    """Return a sort key that puts the worst case first."""
    ranks = [index for index, rule in enumerate(_CASE_RULES) if rule in case.breaks]
    change = {"worsened": 0, "regressed": 1}.get(case.change, 2)
    return min(ranks, default=len(_CASE_RULES)), change, case.score or 0


def grouped(cases: list[CaseResult]) -> list[Group]:
    """Group failing cases by the cause of their first finding, worst group first."""
    by_cause: dict[tuple[FindingKind, str, bool], list[CaseResult]] = defaultdict(list)
    for case in sorted(cases, key=severity):
        if trial := representative_trial(case):
            finding = trial.findings[0]
            by_cause[finding.kind, finding.cause, case.change == "worsened"].append(case)
    groups = [Group(kind, cause, members) for (kind, cause, _), members in by_cause.items()]
    return worst_first(groups)


def worst_first(groups: list[Group]) -> list[Group]:
    return sorted(groups, key=lambda group: (severity(group.cases[0])[:2], -len(group.cases)))


def before_and_now(target: TargetResult, cases: Sequence[CaseResult]) -> str:
    """Say how the worsened ones among the cases failed in the baseline, and how they fail now."""
    known = target.baseline.cases if target.baseline else {}
    pairs = [(known[c.id], c) for c in cases if c.change == "worsened" and c.id in known]
    if not pairs:
        return ""
    before = _way_of_failing(
        {kind for was, _ in pairs for kind in was.kinds},
        {name for was, _ in pairs for name in was.wrong_tools or []},
    )
    worse = [trial for was, case in pairs for trial in case.counted if is_worse(trial, was)]
    now = _way_of_failing(
        {finding.kind for trial in worse for finding in trial.findings},
        {name for trial in worse for name in wrong_tools_of(trial)},
    )
    step_before, step_now = min(was.failed_step for was, _ in pairs), earliest_failed_step(worse)
    if step_now < step_before:
        before, now = f"{before}, at step {step_before}", f"{now}, at step {step_now}"
    return f"Before: {before}. Now: {now}."


def _way_of_failing(kinds: set[FindingKind], wrong_tools: set[str]) -> str:
    text = listed(sorted(kinds))
    return f"{text}, calling {listed(sorted(wrong_tools))}" if wrong_tools else text


def agent_output(target: TargetResult) -> str:
    """Return the agent's first failure with its output, unless the verdict's reason has one."""
    errors = [trial.error for trial in target.trials() if trial.agent_failed]
    if not errors or any(error in target.inconclusive for error in errors):
        return ""
    return errors[0]


def guilty_lines(blame: Blame) -> str:
    """Write the lines that blame found as a diff, or the whole edit if it found none."""
    if not blame.lines:
        return clip(blame.diff, 2000)
    signs = {line[1:].strip(): line[0] for line in blame.diff.split("\n") if line[:1] in ("+", "-")}
    lines = "\n".join(blame.lines).split("\n")
    return clip("\n".join(f"{signs.get(line.strip(), '!')} {line}" for line in lines), 2000)


def call_text(call: MadeCall, limit: int = 400) -> str:
    try:
        arguments = jsontext.loads(call.arguments)
        inside = ", ".join(f"{key}={jsontext.dumps(value)}" for key, value in arguments.items())
    except (ValueError, AttributeError):
        inside = call.arguments
    return f"{clip(call.name, 100)}({clip(inside, limit)})"


def diff_lines(trial: Trial, most: int = 12) -> list[DiffLine]:
    """Show a failed trial: what led up to it, what was expected, what came, and the findings."""
    context, actual = _split_conversation(trial)
    if len(context) > most:
        context = ["…", *context[-most:]]
    expected = [clip(line, 600) for line in trial.expected]
    if expected == actual or _is_the_apps_fault(trial):
        expected = []  # the fault is against the schema, and equal lines would only puzzle
    findings = [clip(_finding_text(finding), 600) for finding in trial.findings]
    output = [line for finding in trial.findings for line in finding.output.splitlines()]
    return [
        *(DiffLine(Mark.CONTEXT, text) for text in context),
        *_marked(Mark.EXPECTED, expected, most),
        *_marked(Mark.ACTUAL, actual, most),
        *_marked(Mark.FINDING, findings, most),
        *(DiffLine(Mark.CONTEXT, f"app: {clip(line, 300)}") for line in output[-_OUTPUT_LINES:]),
    ]


def diff_text(trial: Trial) -> str:
    return "\n".join(line.signed for line in diff_lines(trial))


def _split_conversation(trial: Trial) -> tuple[list[str], list[str]]:
    """Return the lines that led up to the failure, and the model's reply if that is at fault."""
    entries, actual = list(trial.conversation), []
    if entries and entries[-1].role == "assistant" and not _is_the_apps_fault(trial):
        last = entries.pop()
        actual = list(map(call_text, last.calls)) or [show(last.text)]
    context = []
    for entry in entries:
        if entry.role != "assistant":
            context.append(f"{entry.role}: {clip(entry.text, 300)}")
        else:
            said = list(map(call_text, entry.calls)) or [show(entry.text)]
            context += [f"model: {each}" for each in said]
    return context, actual


def _is_the_apps_fault(trial: Trial) -> bool:
    is_in_a_drill = any(finding.layer for finding in trial.findings)
    return not is_in_a_drill and all(Trait.APPS_FAULT in f.kind.traits for f in trial.findings)


def _finding_text(finding: Finding) -> str:
    if finding.kind in (FindingKind.TEXT_ONLY, FindingKind.LEAKED_CALL):
        return finding.cause  # the message quotes text that the diff already shows
    return finding.message


def circumstances(case: CaseResult) -> list[str]:
    """List the notes that go beside a failing case's name."""
    trial = representative_trial(case)
    notes = [f"{case.file}:{case.line}"] if case.file else []
    notes += [label for rule, label in _CASE_RULES.items() if rule in case.breaks]
    if trial and any(finding.dangerous for finding in trial.findings):
        notes.append("dangerous")
    if trial and case.status == "pass":
        when = "first" if trial.is_scored_first else f"temperature {trial.temperature}"
        notes.append(f"only at {when}")
    elif case.score or case.scored_by == "fresh":
        failed = [each for each in case.counted if each.status == "fail"]
        noun = "fresh trial" if case.scored_by == "fresh" else "trial"
        notes.append(f"failed {len(failed)} of {counted(len(case.counted), noun)}")
    if case.only_when:
        notes.append(f"only when {case.only_when}")
    if case.renamed_from:
        notes.append(f"renamed from {case.renamed_from}")
    if case.edited:
        notes.append("edited")
    if case.owner:
        notes.append(f"owner: {case.owner}")
    return notes


def command(results: Judgement, name: str, target: TargetResult | None = None, *cases: str) -> str:
    """Write the command line that repeats this run, or some cases of it."""
    words = ["toolcall-gate", name]
    named_targets = False
    for flag, value in zip(results.flags[::2], results.flags[1::2], strict=False):
        if flag == "--target":
            named_targets = True
        else:
            words += [flag, value]
    if named_targets or (target and len(results.targets) > 1):
        chosen = [target] if target else results.targets
        for each in chosen:
            words += ["--target", _only(each.name)]
    for case in filter(None, cases):
        words += ["--case", _only(case)]
    return shlex.join(words)


def _only(name: str) -> str:
    """Write the glob for this name. A character that a report cannot show becomes `?`."""
    return "".join(char if one_line(char) == char else "?" for char in glob.escape(name))


def _marked(mark: Mark, texts: list[str], most: int) -> list[DiffLine]:
    lines = [DiffLine(mark, text) for text in texts[:most]]
    if len(texts) > most:
        lines.append(DiffLine(Mark.CONTEXT, f"… {len(texts) - most} more"))
    return lines


_MOST_LOSERS = 6


@dataclass(frozen=True, slots=True)
class Takeover(Group):
    """The cases that one tool took. Its `cause` says so in a line."""

    losers: dict[str, list[str]]  # the ids of the cases that each expected tool lost

    @property
    def sources(self) -> str:
        """Say which cases were taken from which tool."""
        losers = sorted(self.losers.items(), key=lambda loser: -len(loser[1]))
        parts = [f"{listed([tool])} ({listed(ids, 1)})" for tool, ids in losers[:_MOST_LOSERS]]
        if len(losers) > _MOST_LOSERS:
            parts.append(f"and {counted(len(losers) - _MOST_LOSERS, 'more tool')}")
        return f"Taken from {', '.join(parts)}."


def takeovers_in(cases: list[CaseResult]) -> list[Takeover]:
    """Find the tools that took cases from two tools or more, the greediest first."""
    taken: dict[str, list[tuple[str, CaseResult]]] = defaultdict(list)
    for case in sorted(cases, key=severity):
        trial = representative_trial(case)
        if trial and trial.findings[0].kind == FindingKind.WRONG_TOOL:
            taken[trial.findings[0].tool].append((trial.findings[0].expected, case))
    takeovers = []
    for taker, losses in taken.items():
        losers: dict[str, list[str]] = defaultdict(list)
        for expected, case in losses:
            losers[expected].append(case.id)
        if len(losers) > 1:
            name, amount = listed([clip(taker, 100)]), counted(len(losses), "case")
            line = f"{name} took {amount} from {counted(len(losers), 'tool')}"
            members = [case for _, case in losses]
            takeovers.append(Takeover(FindingKind.WRONG_TOOL, line, members, dict(losers)))
    return sorted(takeovers, key=lambda takeover: -len(takeover.cases))


def causes_of(cases: list[CaseResult]) -> list[Group]:
    """Group failing cases by cause, with each takeover as one group, worst group first."""
    takeovers = takeovers_in(cases)
    covered = {case.id for takeover in takeovers for case in takeover.cases}
    others = grouped([case for case in cases if case.id not in covered])
    return worst_first([*takeovers, *others])
