"""Pair the calls made in one step with those that one expectation lists."""

from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from gate.core.flaws import Flaw
from gate.core.matchers import AskJudge
from gate.core.pairing import best_pairs
from gate.core.results import Finding
from gate.grading import findings
from gate.grading.calls import CheckedCall
from gate.suite.model import Case, Expectation, ExpectedCall


def is_listed(name: str, globs: tuple[str, ...]) -> bool:
    """Say whether a list such as a case's `forbid` or `allow` names this tool."""
    return any(fnmatchcase(name, glob) for glob in globs)


@dataclass(slots=True)
class Match:
    """How the calls made so far in a step compare with one expectation."""

    expectation: Expectation
    missing: list[ExpectedCall]
    findings: list[Finding] = field(default_factory=list)
    partners: dict[CheckedCall, ExpectedCall] = field(default_factory=dict)
    flaws: dict[CheckedCall, list[Flaw]] = field(default_factory=dict)
    detours: set[CheckedCall] = field(default_factory=set)  # not expected, but in `allow`


@dataclass(frozen=True, slots=True)
class StepCalls:
    """The calls made so far in one step, ready to be compared with each of its expectations."""

    case: Case
    calls: list[CheckedCall]
    earlier: list[CheckedCall]  # from the steps before this one
    judge: AskJudge | None
    final: bool  # the model has stopped calling

    def match(self, expectation: Expectation) -> Match:
        """Compare the calls with `expectation`. One that has not come is not yet a finding."""
        usable = [call for call in self.calls if call.offered and not self._is_forbidden(call)]
        places = self._pair(expectation, usable)
        taken = set(places.values())
        missing = [call for index, call in enumerate(expectation.calls) if index not in taken]
        match = Match(expectation, missing)
        for position, call in enumerate(self.calls):
            if call in places:
                match.partners[call] = expectation.calls[places[call]]
                match.flaws[call] = call.flaws_against(match.partners[call], self.judge)
            elif call in usable and is_listed(call.name, self.case.allow):
                match.detours.add(call)
                match.flaws[call] = call.flaws
            else:
                others = [*self.earlier, *places, *self.calls[:position]]
                finding = self._unpaired_finding(call, others, match.missing)
                if finding not in match.findings:
                    match.findings.append(finding)
            match.findings += [call.finding(flaw) for flaw in match.flaws.get(call, ())]
        order = [places[call] for call in self.calls if call in places]
        if expectation.ordered and not match.findings and order != list(range(len(order))):
            match.findings.append(findings.wrong_order(expectation, order))
        return match

    def _is_forbidden(self, call: CheckedCall) -> bool:
        return is_listed(call.name, self.case.forbid)

    def _pair(self, expectation: Expectation, calls: list[CheckedCall]) -> dict[CheckedCall, int]:
        """Map each call that has a partner to that partner's index in `expectation.calls`."""
        indexes_by_tool: dict[str, list[int]] = defaultdict(list)
        for index, expected in enumerate(expectation.calls):
            indexes_by_tool[expected.tool].append(index)
        places = {}
        for tool, indexes in indexes_by_tool.items():
            made = [call for call in calls if call.name == tool]
            if not expectation.ordered:
                # The order in which the calls came must not break a tie.
                made.sort(key=lambda call: call.identity)
            wanted = [expectation.calls[index] for index in indexes]
            flaw_counts = [
                [len(call.flaws_against(expected, self.judge)) for expected in wanted]
                for call in made
            ]
            pairs = best_pairs(_costs(flaw_counts))
            flawless = {made[row].identity for row, column in pairs if not flaw_counts[row][column]}
            may_be_detour = not self.final and is_listed(tool, self.case.allow)
            for row, column in pairs:
                is_repeat = made[row].identity in flawless
                if flaw_counts[row][column] and (may_be_detour or is_repeat):
                    continue
                places[made[row]] = indexes[column]
        return places

    def _unpaired_finding(
        self, call: CheckedCall, others: list[CheckedCall], missing: list[ExpectedCall]
    ) -> Finding:
        """Say what is wrong with a call that has no partner.

        Unless it is a duplicate, it was made in place of the first of `missing`. That one is
        removed from the list, so that one fault gives one finding.
        """
        if call.offered and not self._is_forbidden(call):
            same_tool = [other for other in others if other.name == call.name]
            same_arguments = any(other.identity == call.identity for other in same_tool)
            if same_arguments or (same_tool and call.writes):
                return findings.duplicate_call(call, same_arguments=same_arguments)
        wanted = missing.pop(0).tool if missing else ""
        if self._is_forbidden(call):
            return findings.forbidden_call(call.name)
        if call.offered is None:
            return findings.unknown_tool(call.name, wanted, self.case.tools)
        if wanted:
            return findings.wrong_tool(call.name, wanted)
        return findings.unexpected_call(call.name)


def _costs(flaw_counts: list[list[int]]) -> list[list[float]]:
    """Price each pair: most flawless pairs first, then fewest flaws, then least reordering."""
    costs = []
    for row, counts in enumerate(flaw_counts):
        row_costs = []
        for column, count in enumerate(counts):
            cost = (row - column) ** 2 / 1e6
            if count:
                cost += 1000 + count
            row_costs.append(cost)
        costs.append(row_costs)
    return costs
