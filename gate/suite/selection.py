"""Apply the filters. One that selects nothing is an error, or a typo would pass as green."""

from collections.abc import Callable
from dataclasses import replace
from fnmatch import fnmatchcase

from gate.errors import InvalidInput, Problem, did_you_mean
from gate.options import Options
from gate.suite.model import Case, Target


def matches(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def select(targets: list[Target], options: Options) -> tuple[Target, ...]:
    filters: list[tuple[str, tuple[str, ...], Callable[[Case], tuple[str, ...]]]] = [
        ("--case", options.case, lambda case: (case.id,)),
        ("--tag", options.tag, lambda case: case.tags),
    ]
    wanted, problems = [], []
    for flag, patterns, names_of in filters:
        if patterns:
            known = {name for target in targets for case in target.cases for name in names_of(case)}
            chosen = {pattern: [n for n in known if matches(n, pattern)] for pattern in patterns}
            wanted.append((names_of, {name for names in chosen.values() for name in names}))
            problems += [
                Problem(f"{flag} {pattern} matches no case", did_you_mean(pattern, known))
                for pattern, names in chosen.items()
                if not names
            ]
    if problems:
        raise InvalidInput(*problems)

    def keeps(case: Case) -> bool:
        return all(names.intersection(names_of(case)) for names_of, names in wanted)

    narrowed = [replace(t, selected=tuple(filter(keeps, t.cases))) for t in targets]
    if not any(not case.skip for target in narrowed for case in target.selected):
        advice = "loosen the filters, or remove `skip` from a case"
        raise InvalidInput(Problem("no case is left to run", advice))
    return tuple(target for target in narrowed if target.selected)
