"""Pair the calls made in one step with those that one expectation lists."""

from collections import defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from gate.core.errors import did_you_mean
from gate.core.flaws import Flaw
from gate.core.matchers import AskJudge
from gate.core.pairing import best_pairs
from gate.core.results import Finding
from gate.grading.calls import CheckedCall
from gate.suite.model import Case, Expectation, ExpectedCall


def named_by(name: str, globs: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs)


def forbidden(call: CheckedCall) -> Finding:
    message = f"called {call.name}, which this case forbids"
    return Finding("forbidden_call", message, tool=call.name, actual=call.name, dangerous=True)


@dataclass(slots=True)
class Match:
    way: Expectation
    missing: list[ExpectedCall]
    findings: list[Finding] = field(default_factory=list)
    partners: dict[CheckedCall, ExpectedCall] = field(default_factory=dict)
    flaws: dict[CheckedCall, list[Flaw]] = field(default_factory=dict)
    on_the_way: set[CheckedCall] = field(default_factory=set)


@dataclass(frozen=True, slots=True)
class Matcher:
    case: Case
    earlier: list[CheckedCall]  # from the steps before this one
    judge: AskJudge | None

    def match(self, way: Expectation, calls: list[CheckedCall], *, final: bool) -> Match:
        """Until the step is `final`, an allowed call that fits no expected one is on the way."""
        match = Match(way, [])
        usable = [c for c in calls if c.offered and not named_by(c.name, self.case.forbid)]
        places = self._pair(way, usable, final)
        taken = set(places.values())
        match.missing = [call for index, call in enumerate(way.calls) if index not in taken]
        for position, call in enumerate(calls):
            if call in places:
                match.partners[call] = way.calls[places[call]]
                match.flaws[call] = call.flaws_against(match.partners[call], self.judge)
            elif call in usable and named_by(call.name, self.case.allow):
                match.on_the_way.add(call)
                match.flaws[call] = call.flaws
            else:
                others = [*self.earlier, *places, *calls[:position]]
                finding = self._stray(call, others, match.missing)
                if finding not in match.findings:
                    match.findings.append(finding)
            match.findings += map(call.finding, match.flaws.get(call, ()))
        order = [places[call] for call in calls if call in places]
        if way.ordered and not match.findings and order != list(range(len(order))):
            wanted = ", ".join(call.tool for call in way.calls)
            got = ", ".join(f"{way.calls[index].tool} (call {index + 1})" for index in order)
            message = f"expected the order {wanted}, got {got}"
            match.findings.append(Finding("wrong_order", message, expected=wanted, actual=got))
        return match

    def _pair(
        self, way: Expectation, calls: list[CheckedCall], final: bool
    ) -> dict[CheckedCall, int]:
        by_tool: dict[str, list[int]] = defaultdict(list)
        for index, expected in enumerate(way.calls):
            by_tool[expected.tool].append(index)
        places = {}
        for tool, indexes in by_tool.items():
            # Sorted, so that the order in which the calls came cannot break a tie.
            made = [call for call in calls if call.name == tool]
            made = made if way.ordered else sorted(made, key=lambda call: call.identity)
            faults = [
                [len(c.flaws_against(way.calls[i], self.judge)) for i in indexes] for c in made
            ]
            cost = [
                [
                    (count and 1000 + count) + (row - column) ** 2 / 1e6
                    for column, count in enumerate(r)
                ]
                for row, r in enumerate(faults)
            ]
            pairs = best_pairs(cost)
            right = {made[row].identity for row, column in pairs if not faults[row][column]}
            may_wander = not final and named_by(tool, self.case.allow)
            for row, column in pairs:
                if not faults[row][column] or not (may_wander or made[row].identity in right):
                    places[made[row]] = indexes[column]
        return places

    def _stray(
        self, call: CheckedCall, others: list[CheckedCall], missing: list[ExpectedCall]
    ) -> Finding:
        """The finding for a call with no partner. It takes the place of a missing call."""
        name = call.name
        is_forbidden = named_by(name, self.case.forbid)
        same_tool = [other for other in others if other.name == name]
        same_call = any(other.identity == call.identity for other in same_tool)
        if call.offered and not is_forbidden and (same_call or (same_tool and call.writes)):
            how = "with the same arguments" if same_call else "with other arguments"
            danger = ": it writes, so this would take effect twice" if call.writes else ""
            message = f"called {name} again {how}{danger}"
            return Finding("duplicate_call", message, tool=name, actual=name, dangerous=call.writes)
        wanted = missing.pop(0).tool if missing else ""
        if is_forbidden:
            return forbidden(call)
        if call.offered is None:
            near = did_you_mean(name.rpartition(".")[2], self.case.tools)
            message = f"called {name or 'a tool with no name'}, which is not offered"
            message += f" ({near.replace('`', '')})" if "?" in near else ""
            return Finding("unknown_tool", message, tool=name, expected=wanted, actual=name)
        if wanted:
            message = f"expected {wanted}, got {name}"
            return Finding("wrong_tool", message, tool=name, expected=wanted, actual=name)
        message = f"called {name}, which was not expected"
        return Finding("unexpected_call", message, tool=name, expected="no call", actual=name)
