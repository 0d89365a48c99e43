"""Find the edit behind a regression, by putting the baseline's setup back piece by piece."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gate.core.errors import NoAnswer
from gate.core.figures import listed
from gate.core.pieces import Piece, PieceKind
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
_MOST_NAMED = 4
_MODEL, _PARAMS = Piece(PieceKind.MODEL), Piece(PieceKind.PARAMS)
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
        if lasting := self._cannot_be_put_back():
            words = f"these fail with the old setup too, but {lasting} cannot be put back"
            return Blame("unknown", [], words, ids)
        words = "these fail with the old setup too: the provider changed, not this pull request"
        return Blame("drift", [], words, ids)

    def _cannot_be_put_back(self) -> str:
        for change in self.result.changes:
            if Piece.parse(change.piece).kind in (PieceKind.STREAM, PieceKind.TEMPERATURES):
                return change.summary
        if self.old.protocol != self.target.endpoint.protocol:
            return "the protocol"
        if self.target.endpoint.is_agent:
            return "the agent's own code"
        return ""

    def _narrow(self, changes: list[Change], curable: list[str], ids: list[str]) -> Blame:
        cures: list[tuple[Change, set[str]]] = []
        cut_short = ""
        try:
            if len(changes) > 1:
                for change in changes:
                    cured = self._fixed_by([change], curable)
                    cures.append((change, cured))
                    if len(cured) == len(curable):
                        break
        except NoAnswer as error:
            cut_short = f" (the search ended early: {error})"
        guilty, fixed = [], set[str]()
        for change, cured in sorted(cures, key=lambda cure: -len(cure[1])):
            if cured - fixed:
                guilty.append(change)
                fixed |= cured
        together = " together" if not guilty and len(changes) > 1 else ""
        if not guilty:
            guilty, fixed = changes, set(curable)
        words = f"{self._remedy(guilty)}{together} fixes {len(fixed)} of {len(ids)}{cut_short}"
        pieces = (replace(Piece.parse(change.piece), owner="") for change in guilty)
        diff = "\n".join(change.diff for change in guilty[:_MOST_NAMED] if change.diff)
        return Blame("edit", list(dict.fromkeys(map(str, pieces))), words, ids, diff)

    def _remedy(self, guilty: list[Change]) -> str:
        """Say what putting these changes back would be, as in "restoring the system prompt"."""
        verb, nouns = "restoring", []
        for change in guilty[:_MOST_NAMED]:
            piece, verb, noun = Piece.parse(change.piece), "restoring", change.summary
            if piece.kind is PieceKind.TOOL and piece.label not in self.old.tools:
                verb, noun = "undoing", f"the addition of `{piece.name}`"
            elif piece.kind is PieceKind.TOOL and piece.label not in self.result.setup.tools:
                verb, noun = "undoing", f"the removal of `{piece.name}`"
            nouns.append(noun)
        if len(guilty) > _MOST_NAMED:
            nouns.append("more")
        return f"{verb} {' and '.join(nouns)}"

    def _changes(self, suspects: list[CaseResult]) -> list[Change]:
        """What can be put back and touches these cases, with the tools that they involve first."""
        ids = {case.id for case in suspects}
        cases = [case for case in self.target.cases if case.id in ids]
        involved = {call.tool for case in cases for call in case.expected_calls}
        involved |= {
            call.name for case in suspects for trial in case.trials for call in trial.calls
        }
        labels = {offered.label for case in cases for offered in case.tools.values()}
        labels |= self.old.tools.keys() - self.result.setup.tools.keys()
        pieces = {_MODEL, _PARAMS, *map(system_piece, cases), *map(Piece.of_tool, labels)}
        changes = [change for change in self.result.changes if Piece.parse(change.piece) in pieces]
        return sorted(changes, key=lambda change: Piece.parse(change.piece).label not in involved)

    def _fixed_by(self, changes: list[Change], ids: list[str]) -> set[str]:
        pieces, endpoint = {Piece.parse(change.piece) for change in changes}, self.target.endpoint
        if _MODEL in pieces:
            endpoint = replace(endpoint, model=self.old.model)
        if _PARAMS in pieces:
            params = dict(self.old.params)
            endpoint = replace(endpoint, max_tokens=params.pop("max_tokens", None), params=params)
        cases = [self._restored(case, pieces) for case in self.target.cases if case.id in ids]
        return self.retry(endpoint, cases)

    def _restored(self, case: Case, pieces: set[Piece]) -> Case:
        system, tools = case.system, dict(case.tools)
        if system_piece(case) in pieces:
            lines = self.old.system.get(str(system_piece(case)), ())
            system = replace(system, text="\n".join(lines))
        has_all = case.tools.keys() == self.target.tools.keys()
        for piece in sorted((each for each in pieces if each.kind is PieceKind.TOOL), key=str):
            now = tools.get(piece.name)
            if now and now.label != piece.label:
                continue
            if piece.label not in self.old.tools:
                tools.pop(piece.name, None)
            elif now or has_all:
                tool = to_tool(self.old.tools[piece.label])
                settings = now.settings if now else ToolSettings()
                shape = compile_schema(tool.parameters)
                tools[piece.name] = OfferedTool(tool, shape, settings, FLAGS, piece.label)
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
