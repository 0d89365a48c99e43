"""Apply the filters. One that selects nothing is an error, or a typo would pass as green."""

from collections.abc import Callable, Collection
from dataclasses import replace
from fnmatch import fnmatchcase

from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.jsontext import digest
from gate.suite.config.overrides import Filters
from gate.suite.model import Case, SuiteTarget


def chosen_names(flag: str, patterns: tuple[str, ...], known: Collection[str]) -> list[str]:
    """The known names that match a pattern, or all of them if there is no pattern."""
    if not patterns:
        return list(known)
    matched: set[str] = set()
    problems = []
    for pattern in patterns:
        names = {name for name in known if name == pattern or fnmatchcase(name, pattern)}
        if not names:
            advice = did_you_mean(pattern, known)
            problems.append(Problem(f"{flag} {pattern} matches nothing", advice))
        matched |= names
    if problems:
        raise InvalidInput(*problems)
    return [name for name in known if name in matched]


def select(targets: list[SuiteTarget], filters: Filters) -> tuple[SuiteTarget, ...]:
    """Fill in each target's `selected`, and leave out the targets that then have no case."""
    matches = _matcher([case for target in targets for case in target.cases], filters)
    narrowed = []
    for target in targets:
        cases = [case for case in target.cases if matches(case)]
        if filters.only is not None:
            cases = [case for case in cases if (target.name, case.id) in filters.only]
        if cases:
            narrowed.append(replace(target, selected=tuple(cases)))
    if all(case.skip for target in narrowed for case in target.selected):
        advice = "loosen the filters, or remove `skip` from a case"
        raise InvalidInput(Problem("no case is left to run", advice))
    if filters.shard:
        narrowed = [_shard_of(target, *filters.shard) for target in narrowed]
    return tuple(narrowed)


def _matcher(cases: list[Case], filters: Filters) -> Callable[[Case], bool]:
    """A test of whether a case passes --case, --tag and --capability."""
    flags: list[tuple[str, tuple[str, ...], Callable[[Case], Collection[str]]]] = [
        ("--case", filters.case, lambda case: [case.id]),
        ("--tag", filters.tag, lambda case: case.tags),
        ("--capability", filters.capability, lambda case: {case.capability} - {""}),
    ]
    wanted, problems = [], []
    for flag, patterns, names_of in flags:
        if not patterns:
            continue
        known = {name for case in cases for name in names_of(case)}
        try:
            wanted.append((names_of, set(chosen_names(flag, patterns, known))))
        except InvalidInput as error:
            problems += error.problems
    if problems:
        raise InvalidInput(*problems)
    return lambda case: all(names.intersection(names_of(case)) for names_of, names in wanted)


def _shard_of(target: SuiteTarget, index: int, count: int) -> SuiteTarget:
    """Shards go by id alone, so that a new case moves no other. One may be empty."""
    cases = (case for case in target.selected if int(digest(case.id), 16) % count == index - 1)
    return replace(target, selected=tuple(cases))
