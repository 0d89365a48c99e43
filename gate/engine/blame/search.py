"""Find the edit behind a regression, by undoing what changed: piece by piece, then line by line."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from gate.core.errors import ModelGone, NoAnswer
from gate.core.figures import counted, listed
from gate.core.judgement import CaseResult, Change, TargetResult
from gate.core.run import Blame, SourceLine
from gate.core.snapshot import Piece, PieceKind, Snapshot
from gate.engine.blame.edits import Edit, Edits
from gate.protocols.endpoint import Endpoint
from gate.reports.evidence import grouped
from gate.schema.syntax import BadSchema
from gate.suite.model import Case, SuiteTarget
from gate.verdict.baseline.snapshots import system_piece

_MOST_CASES = 3
_MOST_NAMED = 4
# A claim needs this many tries in a row. A case that passes at random gets five passes with the
# old setup and five failures with the new about once in a thousand searches.
_TRIES = 5
# Tries each case once, and gives the ids of those that are fixed. It may raise `NoAnswer`.
Retry = Callable[[Endpoint, list[Case]], set[str]]
Locate = Callable[[Edit], SourceLine | None]


def suspects_of(result: TargetResult) -> list[CaseResult]:
    """The clearest new failures, of as many causes as there are. An edited case comes last."""
    worse = [case for case in result.cases if case.change in ("regressed", "worsened")]
    worse = [case for case in worse if not case.edited] or worse
    turn = {case.id: n for group in grouped(worse) for n, case in enumerate(group.cases)}
    worse.sort(key=lambda case: (case.score or 0, turn.get(case.id, 0), -case.usual_score))
    return worse[:_MOST_CASES]


class BlameSearch:
    """One search for the cause of a target's new failures."""

    def __init__(
        self, target: SuiteTarget, result: TargetResult, old: Snapshot, retry: Retry, locate: Locate
    ) -> None:
        self._target, self._result, self._old = target, result, old
        self._retry, self._locate = retry, locate
        self._suspects = suspects_of(result)
        self._ids = [case.id for case in self._suspects]
        self._changes = self._relevant_changes()
        self._edits = Edits(target, old, result.setup, self._changes)
        self._everything = self._edits.of(self._changes)
        self._steady: list[str] = []  # the cases that the old setup fixes and the new one breaks
        self._best = self._everything  # the fewest edits whose undoing was seen to fix them
        self._tested: dict[frozenset[Edit], bool] = {}

    def find(self, other_causes: str) -> Blame:
        try:
            fixed = self._fixed(self._everything, self._ids)
            if not fixed:
                return self._without_a_cure(other_causes)
        except ModelGone:
            return self._without_the_old_model()
        except (NoAnswer, BadSchema) as error:
            return self._unknown(f"the old setup could not be tried often enough to tell: {error}")
        if not self._everything:
            return self._unknown("nothing changed, and they pass when run again: this may be noise")
        try:
            self._steady = self._steady_among(fixed)
        except NoAnswer as error:
            reached = f"the old setup fixed {len(fixed)} of {len(self._ids)} at the first try"
            return self._unknown(f"{reached}, but the search ended before it was sure: {error}")
        if not self._steady:
            return self._flaky()
        return self._narrowed()

    def _fixed(self, undone: list[Edit], ids: list[str]) -> list[str]:
        fixed = self._retry(*self._edits.undoing(undone, ids))
        return [name for name in ids if name in fixed]

    def _steady_among(self, fixed: list[str]) -> list[str]:
        """Keep the cases that fail with the new setup and pass with the old, time after time."""
        rounds = 0
        while True:
            lucky = self._fixed([], fixed)
            fixed = [name for name in fixed if name not in lucky]
            rounds += 1
            if not fixed or rounds * len(fixed) >= _TRIES:
                return fixed
            fixed = self._fixed(self._everything, fixed)

    def _without_a_cure(self, other_causes: str) -> Blame:
        if all(case.edited for case in self._suspects):
            words = f"{listed(self._ids)} was edited, and fails with the old setup too"
            return Blame("edit", ["case"], words, self._ids)
        if lasting := self._cannot_be_put_back():
            return self._unknown(
                f"these fail with the old setup too, but {lasting} cannot be put back"
            )
        if other_causes:
            return self._unknown(
                "these fail with the old prompt, tools and model too, so the cause is "
                f"{other_causes}, or at the provider"
            )
        # Drift has only failures for evidence, so it needs twice as many.
        for _ in range(math.ceil(2 * _TRIES / len(self._ids)) - 1):
            if self._fixed(self._everything, self._ids):
                return self._flaky()
        words = "these fail with the old setup too: the provider changed, not this pull request"
        return Blame("drift", [], words, self._ids)

    def _without_the_old_model(self) -> Blame:
        gone = f"the earlier model, `{self._old.model}`, can no longer be asked"
        if [change.piece for change in self._changes] == [PieceKind.MODEL]:
            return Blame("edit", ["model"], f"the model is all that changed, and {gone}", self._ids)
        return self._unknown(f"{gone}, so the change of model cannot be told from the others")

    def _cannot_be_put_back(self) -> str:
        for change in self._result.changes:
            if Piece.parse(change.piece).kind in (PieceKind.STREAM, PieceKind.TEMPERATURES):
                return change.summary
        if self._old.protocol != self._result.setup.protocol:
            return "the protocol"
        if self._target.endpoint.app:
            return ""
        for case in self._target.cases:
            if case.id in self._ids and not self._had_its_own_setup(case):
                return f"the earlier prompt or tools of `{case.id}`"
        return ""

    def _had_its_own_setup(self, case: Case) -> bool:
        """Whether each piece that it overrides is in the baseline, or is known to be added."""
        known = {*self._old.digests, *(change.piece for change in self._changes)}
        pieces = [system_piece(case), *(Piece.of_tool(each.label) for each in case.every_tool)]
        return all(str(piece) in known for piece in pieces if piece.owner)

    def _narrowed(self) -> Blame:
        try:
            pieces = smallest_cure(self._changes, lambda some: self._cures(self._edits.of(some)))
            guilty = smallest_cure(self._edits.of(pieces), self._cures)
            holds = self._holds(guilty)
        except (NoAnswer, BadSchema) as error:
            reached = f"{len(self._best)} of {counted(len(self._everything), 'edit')}"
            remark = f"; the search ended early, with {reached} still in question: {error}"
            return self._blame(self._best, remark)
        if not holds:
            remark = "; no smaller cause held when tried again, as the answers vary"
            return self._blame(self._everything, remark)
        blame = self._blame(guilty)
        blame.lines = [edit.hunk.text for edit in guilty if edit.hunk and edit.hunk.text]
        blame.places = list(dict.fromkeys(filter(None, map(self._locate, guilty))))
        if len(guilty) < len(self._edits.of(pieces)):
            blame.summary += (
                f", and it is enough to undo {len(guilty)} of the "
                f"{len(self._edits.of(pieces))} edits there"
            )
        if blame.places:
            places = [f"{place.file}:{place.line}" for place in blame.places]
            blame.summary += f": see {listed(places)}"
        return blame

    def _cures(self, undone: list[Edit]) -> bool:
        key = frozenset(undone)
        if key not in self._tested:
            self._tested[key] = self._fixes_all(undone)
            if self._tested[key] and len(undone) < len(self._best):
                self._best = undone
        return self._tested[key]

    def _fixes_all(self, undone: list[Edit]) -> bool:
        """Try one case at a time, since the first failure settles it."""
        return all(self._fixed(undone, [name]) for name in self._steady)

    def _holds(self, guilty: list[Edit]) -> bool:
        """Check the search's answer on fresh tries: it fixes the cases, and needs every edit."""
        if len(guilty) < len(self._everything):
            rounds = math.ceil(_TRIES / len(self._steady))
            if not all(self._fixes_all(guilty) for _ in range(rounds)):
                return False
        if len(guilty) == 1:
            return True
        return not any(
            self._fixes_all([edit for edit in guilty if edit is not spared]) for spared in guilty
        )

    def _blame(self, guilty: list[Edit], remark: str = "") -> Blame:
        pieces = {edit.piece for edit in guilty}
        changes = [change for change in self._changes if Piece.parse(change.piece) in pieces]
        names = (str(replace(Piece.parse(change.piece), owner="")) for change in changes)
        words = f"{self._remedy(changes)} fixes {len(self._steady)} of {len(self._ids)}{remark}"
        diff = "\n".join(edit.diff for edit in self._everything if edit.diff and edit in guilty)
        return Blame("edit", list(dict.fromkeys(names)), words, self._ids, diff)

    def _unknown(self, why: str) -> Blame:
        return Blame("unknown", [], why, self._ids)

    def _flaky(self) -> Blame:
        return self._unknown(
            "these both pass and fail with the same setup, so no cause can be told from noise"
        )

    def _remedy(self, guilty: list[Change]) -> str:
        """Say what putting these changes back would be, as in "restoring the system prompt"."""
        parts, last_verb = [], ""
        for change in guilty[:_MOST_NAMED]:
            piece, verb, noun = Piece.parse(change.piece), "restoring", change.summary
            if piece.kind is PieceKind.TOOL and piece.label not in self._old.tools:
                verb, noun = "undoing", f"the addition of `{piece.name}`"
            elif piece.kind is PieceKind.TOOL and piece.label not in self._result.setup.tools:
                verb, noun = "undoing", f"the removal of `{piece.name}`"
            parts.append(noun if verb == last_verb else f"{verb} {noun}")
            last_verb = verb
        if len(guilty) > _MOST_NAMED:
            parts.append("more")
        return " and ".join(parts)

    def _relevant_changes(self) -> list[Change]:
        """What can be put back and touches the suspects, with the tools that they involve first."""
        cases = [case for case in self._target.cases if case.id in self._ids]
        involved = {call.tool for case in cases for call in case.expected_calls}
        involved |= {
            call.name for case in self._suspects for trial in case.trials for call in trial.calls
        }
        labels = {offered.label for case in cases for offered in case.tools.values()}
        labels |= self._old.tools.keys() - self._result.setup.tools.keys()
        pieces = {Piece(PieceKind.MODEL), Piece(PieceKind.PARAMS)}
        pieces |= {*map(system_piece, cases), *map(Piece.of_tool, labels)}
        prompts = map(Piece.parse, self._old.system | self._result.setup.system)
        pieces |= {piece for piece in prompts if piece.kind is PieceKind.INSTRUCTIONS}
        if self._target.endpoint.app:  # a hand-off may lead to any of its prompts and tools
            pieces |= {*map(Piece.parse, self._result.setup.system)}
            pieces |= {*map(Piece.of_tool, self._result.setup.tools)}
        changes = [each for each in self._result.changes if Piece.parse(each.piece) in pieces]
        return sorted(changes, key=lambda change: Piece.parse(change.piece).label not in involved)


T = TypeVar("T")


def smallest_cure(suspects: list[T], cures: Callable[[list[T]], bool]) -> list[T]:
    """Shrink `suspects`, which cure as a whole, to a set from which none can be left out.

    This is delta debugging by halves (QuickXplain). One culprit among n takes at most
    2 log2(n) tests, and earlier suspects are preferred.
    """

    def needed(given: list[T], candidates: list[T]) -> list[T]:
        if len(candidates) <= 1:
            return candidates
        half = len(candidates) // 2
        first, second = candidates[:half], candidates[half:]
        if cures(given + first):
            return needed(given, first)
        from_second = needed(given + first, second)
        if cures(given + from_second):
            return from_second
        return needed(given + from_second, first) + from_second

    return needed([], suspects)
