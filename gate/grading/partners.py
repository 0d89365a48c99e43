"""Find which expected call each call stands for."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from gate.grading.calls import CheckedCall
from gate.schema.matchers.comparing import AskJudge, best_pairs
from gate.suite.cases.expectations import called_name, stands_for
from gate.suite.model import Expectation, ExpectedCall

Places = dict[CheckedCall, int]  # the index of each call's partner among the expected calls
_OTHER_TOOL = 1e9


@dataclass(frozen=True, slots=True)
class Pairing:
    expectation: Expectation
    judge: AskJudge | None
    is_allowed: Callable[[CheckedCall], bool]
    final: bool  # the model has stopped calling

    def places(self, calls: list[CheckedCall]) -> Places:
        wanted = self.expectation.calls
        has_choices = any(call.optional or call.is_glob for call in wanted)
        if self.expectation.ordered and has_choices:
            in_order = self._in_order(calls)
            if in_order is not None:
                return in_order
        if any(call.is_glob for call in wanted):
            return self._best(calls, list(range(len(wanted))))
        indexes_by_tool: dict[str, list[int]] = defaultdict(list)
        for index, expected in enumerate(wanted):
            indexes_by_tool[called_name(expected)].append(index)
        places: Places = {}
        for tool, indexes in indexes_by_tool.items():
            places |= self._best([call for call in calls if call.name == tool], indexes)
        return places

    def _in_order(self, calls: list[CheckedCall]) -> Places | None:
        """Give the flawless reading of `calls` that gets furthest in order, if there is one."""
        wanted = self.expectation.calls
        readings: dict[int, Places] = {0: {}}  # by the index of the next expected call
        for call in calls:
            longer = dict(readings) if self.is_allowed(call) else {}
            for start, places in readings.items():
                for index in range(start, len(wanted)):
                    if self._flaw_count(call, wanted[index]) == 0:
                        longer.setdefault(index + 1, places | {call: index})
                    if not wanted[index].optional:
                        break
            readings = longer
        return readings[max(readings)] if readings else None

    def _best(self, calls: list[CheckedCall], indexes: list[int]) -> Places:
        made = list(calls)
        if not self.expectation.ordered:
            # The order in which the calls came must not break a tie.
            made.sort(key=lambda call: call.identity)
        wanted = [self.expectation.calls[index] for index in indexes]
        counts = [[self._flaw_count(call, expected) for expected in wanted] for call in made]
        costs = [
            [_cost(count, wanted[column], row - column) for column, count in enumerate(row_counts)]
            for row, row_counts in enumerate(counts)
        ]
        pairs = [pair for pair in best_pairs(costs) if counts[pair[0]][pair[1]] is not None]
        flawless = {made[row].identity for row, column in pairs if not counts[row][column]}
        places = {}
        for row, column in pairs:
            may_be_idle = not self.final or wanted[column].optional
            may_be_detour = may_be_idle and self.is_allowed(made[row])
            is_repeat = made[row].identity in flawless
            if not counts[row][column] or not (may_be_detour or is_repeat):
                places[made[row]] = indexes[column]
        return places

    def _flaw_count(self, call: CheckedCall, expected: ExpectedCall) -> int | None:
        """Count the call's flaws against `expected`, or give None if it is to another tool."""
        if not stands_for(expected, call.name) or (expected.is_glob and call.only_leads_to_tools):
            return None
        return len(call.flaws_against(expected, self.judge))


def _cost(flaws: int | None, expected: ExpectedCall, moved: int) -> float:
    """Price a pair: flawless first, then fewest flaws, required, named in full, least moved."""
    if flaws is None:
        return _OTHER_TOOL
    cost = moved**2 / 1e6
    if flaws:
        cost += 1000 + flaws
    if expected.optional:
        cost += 0.5
    if expected.is_glob:
        cost += 0.25
    return cost
