"""The kinds of warning that `validate` gives, and how many of them become a few."""

from dataclasses import dataclass, replace
from enum import Enum

from gate.core.errors import Problem
from gate.core.figures import listed
from gate.suite.model import Suite
from gate.targets.session import Session
from gate.targets.started import started_targets

_MOST_UNGROUPED = 8
_MOST_NAMED = 3


class Kind(Enum):
    """A kind of warning that can repeat. Its value is what is said after their count."""

    UNSEEN_TOOL = "expected tools are not among those that the app starts with"
    DUPLICATE = "cases ask the same as an earlier one"
    UNCOVERED_TOOL = "tools have no case that expects a call"
    UNCHECKED_ARGUMENT = "tools require an argument that no case checks"
    SIMILAR_NAMES = "pairs of tools have nearly the same name"
    SIMILAR_DESCRIPTIONS = "pairs of tools have nearly the same description"
    NO_DESCRIPTION = "tools have no description"
    IMPOSSIBLE_FIELD = "tools have a field that nothing can satisfy"
    REJECTED = "things in the tools are rejected by the protocol"
    DROPPED_KEYWORD = "tools use a schema keyword that the provider drops"


@dataclass(frozen=True, slots=True)
class WeakSpot:
    problem: Problem
    kind: Kind | None = None  # None if it is about the whole suite, and so never grouped
    subject: str = ""  # the tool, pair of tools or case
    app: str = ""  # the target whose application offers the tool, which then has no file


def one_by_one(spots: list[WeakSpot]) -> list[Problem]:
    return list(dict.fromkeys(_placed(spot.problem, spot.app) for spot in spots))


def grouped(spots: list[WeakSpot]) -> list[Problem]:
    """Give one warning for each kind, at the place of its first, unless there are only a few."""
    if len(problems := one_by_one(spots)) <= _MOST_UNGROUPED:
        return problems
    groups: dict[tuple[Kind | None, str], list[WeakSpot]] = {}
    for spot in spots:
        groups.setdefault((spot.kind, spot.app), []).append(spot)
    problems = []
    for (kind, app), group in groups.items():
        subjects = list(dict.fromkeys(spot.subject for spot in group))
        if kind is None or len(subjects) == 1:
            problems += one_by_one(group)
        else:
            message = f"{len(subjects):,} {kind.value}: {listed(subjects, _MOST_NAMED)}"
            problems.append(_placed(replace(group[0].problem, message=message), app))
    return problems


def _placed(problem: Problem, app: str) -> Problem:
    if not app:
        return problem
    return replace(problem, message=f"in the app of `{app}`, {problem.message}")


def with_apps_seen(suite: Suite) -> Suite:
    with started_targets(suite, Session(suite.limits), sends=False, is_thorough=True) as (seen, _):
        notices = list(seen.notices)
    for target in seen.targets:
        if target.endpoint.app and not target.tools:
            message = f"the app of `{target.name}` offered no tool, so no case was checked"
            advice = "if it first needs a real answer, as for an embedding, only `run` can check it"
            notices.append(Problem(message, advice))
    return replace(seen, notices=tuple(notices))
