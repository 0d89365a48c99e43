"""A tool that takes the cases of several others is one fault, and is reported as one."""

from collections import defaultdict
from dataclasses import dataclass

from gate.core.figures import counted, listed
from gate.core.jsontext import clip
from gate.core.judgement import CaseResult
from gate.core.kinds import FindingKind
from gate.reports import evidence
from gate.reports.evidence import Group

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


def found(cases: list[CaseResult]) -> list[Takeover]:
    """Find the tools that took cases from two tools or more, the greediest first."""
    taken: dict[str, list[tuple[str, CaseResult]]] = defaultdict(list)
    for case in sorted(cases, key=evidence.severity):
        trial = evidence.representative_trial(case)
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


def grouped(cases: list[CaseResult]) -> list[Group]:
    """Group failing cases by cause, with each takeover as one group, worst group first."""
    takeovers = found(cases)
    covered = {case.id for takeover in takeovers for case in takeover.cases}
    others = evidence.grouped([case for case in cases if case.id not in covered])
    return evidence.worst_first([*takeovers, *others])
