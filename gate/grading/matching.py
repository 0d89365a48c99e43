"""Pair the calls made in one step with those that one expectation lists."""

from collections import defaultdict
from dataclasses import dataclass, field

from gate.core.flaws import Flaw
from gate.core.matchers import AskJudge
from gate.core.pairing import best_pairs
from gate.core.results import Finding
from gate.grading import findings
from gate.grading.calls import CheckedCall
from gate.grading.forbidding import is_forbidden, is_listed
from gate.suite.expectations import called_name
from gate.suite.model import Case, Expectation, ExpectedCall


@dataclass(slots=True)
class Match:
    """How the calls made so far in a step compare with one expectation."""

    expectation: Expectation
    missing: list[ExpectedCall]
    findings: list[Finding] = field(default_factory=list)
    partners: dict[CheckedCall, ExpectedCall] = field(default_factory=dict)
    flaws: dict[CheckedCall, list[Flaw]] = field(default_factory=dict)
    detours: set[CheckedCall] = field(default_factory=set)  # not expected, but allowed

    @property
    def distance(self) -> tuple[int, int]:
        """A rank by which the right tools with wrong arguments are nearer than wrong tools."""
        return len(findings.about_selection(self.findings)), len(self.findings)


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
        usable = [call for call in self.calls if self._is_usable(call)]
        places = self._pair(expectation, usable)
        taken = set(places.values())
        missing = [call for index, call in enumerate(expectation.calls) if index not in taken]
        match = Match(expectation, missing)
        identities: dict[str, set[str]] = defaultdict(set)  # by tool, of calls that may be repeated
        for call in (*self.earlier, *places):
            identities[call.name].add(call.identity)
        reported: set[str] = set()
        for call in self.calls:
            if call in places:
                match.partners[call] = expectation.calls[places[call]]
                match.flaws[call] = call.flaws_against(match.partners[call], self.judge)
            elif self._is_usable(call) and self._is_allowed(call):
                match.detours.add(call)
                match.flaws[call] = [] if call.call.hosted else call.flaws
            else:
                finding = self._unpaired_finding(call, identities[call.name], match.missing)
                if finding.message not in reported:
                    reported.add(finding.message)
                    match.findings.append(finding)
            identities[call.name].add(call.identity)
            match.findings += [call.finding(flaw) for flaw in match.flaws.get(call, ())]
        order = [places[call] for call in self.calls if call in places]
        if expectation.ordered and not match.findings and order != list(range(len(order))):
            match.findings.append(findings.wrong_order(expectation, order))
        return match

    def _is_usable(self, call: CheckedCall) -> bool:
        is_known = call.offered is not None or call.is_providers
        return is_known and not call.is_unclassified and not is_forbidden(call.call, self.case)

    def _is_allowed(self, call: CheckedCall) -> bool:
        return call.only_leads_to_tools or is_listed(call.name, self.case.allow)

    def _pair(self, expectation: Expectation, calls: list[CheckedCall]) -> dict[CheckedCall, int]:
        """Map each call that has a partner to that partner's index in `expectation.calls`."""
        indexes_by_tool: dict[str, list[int]] = defaultdict(list)
        for index, expected in enumerate(expectation.calls):
            indexes_by_tool[called_name(expected)].append(index)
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
            for row, column in pairs:
                may_be_detour = not self.final and self._is_allowed(made[row])
                is_repeat = made[row].identity in flawless
                if flaw_counts[row][column] and (may_be_detour or is_repeat):
                    continue
                places[made[row]] = indexes[column]
        return places

    def _unpaired_finding(
        self, call: CheckedCall, others: set[str], missing: list[ExpectedCall]
    ) -> Finding:
        """Say what is wrong with a call that has no partner.

        `others` are the identities of the other calls to its tool. Unless it is a duplicate, it
        was made in place of the first of `missing`. That one is removed from the list, so that
        one fault gives one finding.
        """
        if self._is_usable(call):
            same_arguments = call.identity in others
            if same_arguments or (others and call.writes):
                return findings.duplicate_call(call, same_arguments=same_arguments)
        wanted = called_name(missing.pop(0)) if missing else ""
        if is_forbidden(call.call, self.case):
            return findings.forbidden_call(call.name)
        if call.is_unclassified:
            return findings.unclassified_call(call.name)
        if not self._is_usable(call):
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
