"""How the tools differ from the baseline's, as every report lists it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from gate.core.figures import counted, listed
from gate.core.jsontext import clip
from gate.core.judgement import Judgement, TargetResult
from gate.core.kinds import ChangeKind
from gate.reports.words import capitalised
from gate.verdict.compatibility.tools import told_once

_MEANINGS = {
    ChangeKind.BREAKING: "a caller that worked may no longer do so",
    ChangeKind.ADDITIVE: "every call that was valid still is",
    ChangeKind.WORDING: "the same calls are valid, but a model may choose differently",
}


@dataclass(frozen=True, slots=True)
class Listing:
    """The changes of one kind, each in a sentence."""

    kind: ChangeKind
    sentences: list[str]

    @property
    def title(self) -> str:
        return counted(len(self.sentences), f"{self.kind} change")

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.kind]


def listings(results: Judgement) -> list[Listing]:
    """List every kind of change for `diff`, and the breaking ones for a run."""
    kinds = list(ChangeKind) if results.is_diff else [ChangeKind.BREAKING]
    found = [Listing(kind, sentences(results, kind)) for kind in kinds]
    return [listing for listing in found if listing.sentences]


def sentences(results: Judgement, kind: ChangeKind) -> list[str]:
    """Give each change once, since targets mostly share their tools. Name those that do not."""
    targets_of: dict[str, set[str]] = defaultdict(set)
    for target in results.targets:
        for summary in told_once(each for each in target.tool_changes if each.kind == kind):
            targets_of[capitalised(summary)].add(target.name)
    found = []
    for summary, names in targets_of.items():
        where = f" (on {listed(sorted(names))})" if len(names) < len(results.targets) else ""
        found.append(clip(summary, 400) + where)
    return found


def tools_with(target: TargetResult, kind: ChangeKind) -> list[str]:
    return list(dict.fromkeys(c.tool for c in target.tool_changes if c.kind == kind))


def broken_callers(results: Judgement, target: TargetResult) -> Iterator[str]:
    """Warn of breaking changes in a run that they did not turn red."""
    if tools := tools_with(target, ChangeKind.BREAKING):
        yield (
            f"Callers of {listed(tools)} may break. "
            "With `breaking_changes: fail`, that would block the merge."
        )
