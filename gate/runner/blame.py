"""Find the edit behind a regression, by putting the baseline's setup back piece by piece."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from gate.core.errors import NoAnswer
from gate.core.figures import listed
from gate.core.results import Blame, CaseResult, Change, Setup, TargetResult
from gate.core.schema import BadSchema, compile_schema
from gate.protocols.endpoint import Endpoint
from gate.reports.evidence import grouped
from gate.suite.formats.document import FLAGS
from gate.suite.model import Case, OfferedTool, Target
from gate.suite.sources.tools import to_tool
from gate.suite.spec import ToolSettings
from gate.verdict.setups import system_piece

_MOST_CASES = 3
_NOUNS = {"added": "addition", "removed": "removal"}
# Gives the ids of the cases that pass. Raises `NoAnswer` if it cannot tell.
Retry = Callable[[Endpoint, list[Case]], set[str]]


@dataclass(frozen=True, slots=True)
class BlameSearch:
    target: Target
    result: TargetResult
    old: Setup
    retry: Retry

    def find(self) -> Blame:
        suspects = _suspects(self.result)
        ids = [case.id for case in suspects]
        changes = self._changes(suspects)
        try:
            fixed = self._fixed_by(changes, ids)
        except (NoAnswer, BadSchema) as error:
            return Blame("unknown", [], f"the old setup could not be tried: {error}", ids)
        if fixed and changes:
            return self._narrow(changes, [name for name in ids if name in fixed], ids)
        if fixed:
            return Blame(
                "unknown",
                [],
                "nothing changed, and they pass when run again: this may be noise",
                ids,
            )
        if all(case.edited for case in suspects):
            return Blame(
                "edit", ["case"], f"{listed(ids)} was edited, and fails with the old setup too", ids
            )
        left = [c.summary for c in self.result.changes if c.piece in ("stream", "temperatures")]
        left += ["the protocol"] * (self.old.protocol != self.target.endpoint.protocol)
        left += ["the agent's own code"] * self.target.endpoint.is_agent
        if left:
            return Blame(
                "unknown",
                [],
                f"these fail with the old setup too, but {left[0]} cannot be put back",
                ids,
            )
        words = "these fail with the old setup too: the provider changed, not this pull request"
        return Blame("drift", [], words, ids)

    def _narrow(self, changes: list[Change], curable: list[str], ids: list[str]) -> Blame:
        cures: list[tuple[Change, set[str]]] = []
        cut_short = ""
        try:
            for change in changes if len(changes) > 1 else ():
                cures.append((change, self._fixed_by([change], curable)))
                if len(cures[-1][1]) == len(curable):
                    break
        except NoAnswer as error:
            cut_short = f" (the search ended early: {error})"
        guilty, fixed = [], set[str]()
        for change, cured in sorted(cures, key=lambda cure: -len(cure[1])):
            if cured - fixed:
                guilty.append(change)
                fixed |= cured
        together = " together" * (not guilty and len(changes) > 1)
        guilty, fixed = guilty or changes, fixed or set(curable)
        what = " and ".join(change.summary for change in guilty[:4]) + " and more" * (
            len(guilty) > 4
        )
        edits = list(dict.fromkeys(change.piece.partition("@")[0] for change in guilty))
        verb = "undoing" if what.endswith((", added", ", removed")) else "restoring"
        what = re.sub(
            r"the tool (`.*?`), (added|removed)", lambda m: f"the {_NOUNS[m[2]]} of {m[1]}", what
        )
        words = f"{verb} {what}{together} fixes {len(fixed)} of {len(ids)}{cut_short}"
        return Blame(
            "edit", edits, words, ids, "\n".join(filter(None, (c.diff for c in guilty[:4])))
        )

    def _changes(self, suspects: list[CaseResult]) -> list[Change]:
        """What can be put back and touches these cases, with the tools that they involve first."""
        ids = {case.id for case in suspects}
        cases = [case for case in self.target.cases if case.id in ids]
        involved = {call.tool for case in cases for call in case.expected_calls}
        involved |= {
            call.name for case in suspects for trial in case.trials for call in trial.calls
        }
        pieces = {"model", "params", *map(system_piece, cases)}
        pieces |= {f"tool:{each.label}" for case in cases for each in case.tools.values()}
        pieces |= {
            f"tool:{label}" for label in self.old.tools if label not in self.result.setup.tools
        }
        changes = [change for change in self.result.changes if change.piece in pieces]
        return sorted(changes, key=lambda c: c.piece.removeprefix("tool:") not in involved)

    def _fixed_by(self, changes: list[Change], ids: list[str]) -> set[str]:
        pieces, endpoint = {change.piece for change in changes}, self.target.endpoint
        if "model" in pieces:
            endpoint = replace(endpoint, model=self.old.model)
        if "params" in pieces:
            params = dict(self.old.params)
            endpoint = replace(endpoint, max_tokens=params.pop("max_tokens", None), params=params)
        cases = [self._restored(case, pieces) for case in self.target.cases if case.id in ids]
        return self.retry(endpoint, cases)

    def _restored(self, case: Case, pieces: set[str]) -> Case:
        system, tools = case.system, dict(case.tools)
        if (piece := system_piece(case)) in pieces:
            system = replace(system, text="\n".join(self.old.system.get(piece, ())))
        has_all = case.tools.keys() == self.target.tools.keys()
        for label in sorted(piece[5:] for piece in pieces if piece.startswith("tool:")):
            name = label.partition("@")[0]
            now = tools.get(name)
            if now and now.label != label:
                continue
            if label not in self.old.tools:
                tools.pop(name, None)
            elif now or has_all:
                tool, settings = (
                    to_tool(self.old.tools[label]),
                    now.settings if now else ToolSettings(),
                )
                tools[name] = OfferedTool(
                    tool, compile_schema(tool.parameters), settings, FLAGS, label
                )
        return replace(case, system=system, tools=tools)


def _suspects(result: TargetResult) -> list[CaseResult]:
    """The clearest regressions, of as many causes as there are. An edited case is a last resort."""
    regressed = [case for case in result.cases if case.change == "regressed"]
    regressed = [case for case in regressed if not case.edited] or regressed
    turn = {case.id: n for group in grouped(regressed) for n, case in enumerate(group.cases)}
    regressed.sort(
        key=lambda c: (round((c.score or 0) - (c.baseline_score or 0)), turn.get(c.id, 0))
    )
    return regressed[:_MOST_CASES]
