"""Say once what one change to a tool does to many cases."""

import shlex
from collections.abc import Iterable
from dataclasses import replace

from gate.core.errors import Misfit, Problem

_MOST_NAMED = 3
_NOT_OFFERED = "is not offered"


def folded(
    problems: Iterable[Problem], renamed: dict[str, str], removed: set[str]
) -> list[Problem]:
    """Merge the problems of cases that do not fit the same tool in the same way.

    `renamed` maps a tool's old name to its new one, and `removed` names the tools that are gone.
    The result can be folded again, once more is known.
    """
    groups: dict[Problem | Misfit, list[Problem]] = {}
    for problem in problems:
        key = replace(problem.misfit, cases=()) if problem.misfit else problem
        groups.setdefault(key, []).append(problem)
    return [_merged(group, renamed, removed) for group in groups.values()]


def _merged(group: list[Problem], renamed: dict[str, str], removed: set[str]) -> Problem:
    first = group[0]
    if first.misfit is None:
        return first
    ids = (case for problem in group if problem.misfit for case in problem.misfit.cases)
    misfit = replace(first.misfit, cases=tuple(dict.fromkeys(ids)))
    tool, fate, advice = misfit.tool, _NOT_OFFERED, first.help
    if not misfit.complaint and tool in renamed:
        fate = f"was renamed to `{renamed[tool]}`"
        command = shlex.join(["toolcall-gate", "rename", tool, renamed[tool]])
        advice = f"run `{command}`, or keep the old name"
    elif not misfit.complaint and tool in removed:
        fate, advice = "was removed", "bring the tool back, or change or delete what expects it"
    return replace(first, message=misfit_message(misfit, fate), help=advice, misfit=misfit)


def misfit_message(misfit: Misfit, fate: str = _NOT_OFFERED) -> str:
    """Word a misfit. `fate` says what became of a tool that is missing."""
    if len(misfit.cases) == 1:
        who, verb = f"case `{misfit.cases[0]}`", "expects"
    else:
        who, verb = f"{len(misfit.cases):,} cases ({_some(misfit.cases)})", "expect"
    if misfit.complaint:
        return f"{who} cannot pass: {misfit.complaint}"
    if misfit.is_glob:
        fate = "matches no tool that is offered"
    return f"{who} {verb} `{misfit.tool}`, which {fate}"


def _some(ids: tuple[str, ...]) -> str:
    named = ", ".join(f"`{case}`" for case in ids[:_MOST_NAMED])
    if len(ids) > _MOST_NAMED:
        return f"{named} and {len(ids) - _MOST_NAMED:,} more"
    return named
