"""Apply the filters. One that selects nothing is an error, or a typo would pass as green."""

from collections.abc import Callable, Collection
from dataclasses import replace
from fnmatch import fnmatchcase

from gate.errors import InvalidInput, Problem, did_you_mean
from gate.options import Options
from gate.suite.model import Case, Target


def chosen_names(flag: str, patterns: tuple[str, ...], known: Collection[str]) -> list[str]:
    """Those that match a pattern, or all of them if there is no pattern."""
    found = {p: {name for name in known if name == p or fnmatchcase(name, p)} for p in patterns}
    if idle := [pattern for pattern, names in found.items() if not names]:
        raise InvalidInput(
            *(Problem(f"{flag} {p} matches no case", did_you_mean(p, known)) for p in idle)
        )
    return [name for name in known if not found or any(name in names for names in found.values())]


def select(targets: list[Target], options: Options) -> tuple[Target, ...]:
    filters: list[tuple[str, tuple[str, ...], Callable[[Case], tuple[str, ...]]]] = [
        ("--case", options.case, lambda case: (case.id,)),
        ("--tag", options.tag, lambda case: case.tags),
        (
            "--capability",
            options.capability,
            lambda case: (case.capability,) * bool(case.capability),
        ),
    ]
    wanted, problems = [], []
    for flag, patterns, names_of in filters:
        if patterns:
            known = {name for target in targets for case in target.cases for name in names_of(case)}
            try:
                wanted.append((names_of, set(chosen_names(flag, patterns, known))))
            except InvalidInput as error:
                problems += error.problems
    if problems:
        raise InvalidInput(*problems)

    def keeps(case: Case) -> bool:
        return all(names.intersection(names_of(case)) for names_of, names in wanted)

    narrowed = [replace(t, selected=tuple(filter(keeps, t.cases))) for t in targets]
    if not any(not case.skip for target in narrowed for case in target.selected):
        advice = "loosen the filters, or remove `skip` from a case"
        raise InvalidInput(Problem("no case is left to run", advice))
    return tuple(target for target in narrowed if target.selected)
