"""Pair the calls made in one step with those that one expectation lists."""

from collections import defaultdict
from dataclasses import dataclass, field

from gate.core.trials import Finding
from gate.grading import findings
from gate.grading.calls import CheckedCall
from gate.grading.forbidding import is_forbidden, is_listed
from gate.grading.partners import Pairing, Places
from gate.schema.flaws import Flaw
from gate.schema.matchers.comparing import AskJudge
from gate.suite.cases.expectations import called_name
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
    may_follow: list[ExpectedCall] = field(default_factory=list)  # optional, and not yet made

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
        unmet = [
            (index, call) for index, call in enumerate(expectation.calls) if index not in taken
        ]
        match = Match(expectation, [call for _, call in unmet if not call.optional])
        passed = max(taken, default=-1) if expectation.ordered else -1
        match.may_follow = [call for index, call in unmet if call.optional and index > passed]
        identities: dict[str, set[str]] = defaultdict(set)  # by tool, of calls that may be repeated
        for call in (*self.earlier, *places):
            identities[call.name].add(call.identity)
        reported: set[str] = set()
        for call in self.calls:
            if call in places:
                match.partners[call] = expectation.calls[places[call]]
                match.flaws[call] = call.flaws_against(match.partners[call], self.judge)
                if self.case.selection_only:
                    match.flaws[call] = self._flaws_on_the_way(call)
            elif self._is_usable(call) and (expectation.is_open or self._is_allowed(call)):
                match.detours.add(call)
                match.flaws[call] = self._flaws_on_the_way(call)
            else:
                finding = self._unpaired_finding(call, identities[call.name], match.missing)
                if finding.message not in reported:
                    reported.add(finding.message)
                    match.findings.append(finding)
            identities[call.name].add(call.identity)
            match.findings += [call.finding(flaw) for flaw in match.flaws.get(call, ())]
        order = [places[call] for call in self.calls if call in places]
        if expectation.ordered and not match.findings and not _is_in_order(expectation, order):
            match.findings.append(findings.wrong_order(expectation, order))
        return match

    def _is_usable(self, call: CheckedCall) -> bool:
        is_known = call.offered is not None or call.is_providers
        return is_known and not call.is_unclassified and not is_forbidden(call.call, self.case)

    def _is_allowed(self, call: CheckedCall) -> bool:
        return call.only_leads_to_tools or is_listed(call.name, self.case.allow)

    def _flaws_on_the_way(self, call: CheckedCall) -> list[Flaw]:
        """Give the flaws that count against a call whose arguments no expectation grades."""
        if call.call.hosted:
            return []
        is_ignored = self.case.selection_only and not self._is_allowed(call)
        return [] if is_ignored and call.arguments is not None else call.flaws

    def _pair(self, expectation: Expectation, calls: list[CheckedCall]) -> Places:
        places = Pairing(expectation, self.judge, self._is_allowed, self.final).places(calls)
        # A glob that may be left out must not excuse a repeat of another call.
        spare = [call for call, index in places.items() if _is_spare(expectation.calls[index])]
        seen = {call.identity for call in (*self.earlier, *places) if call not in spare}
        for call in spare:
            if call.identity in seen:
                del places[call]
            seen.add(call.identity)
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


def _is_spare(expected: ExpectedCall) -> bool:
    return expected.optional and expected.is_glob


def _is_in_order(expectation: Expectation, order: list[int]) -> bool:
    """Say whether the indexes in `order` rise, and pass over no required call."""
    reached = expectation.calls[: max(order, default=0)]
    skips = any(not call.optional and index not in order for index, call in enumerate(reached))
    return order == sorted(order) and not skips
