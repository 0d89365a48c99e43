"""Apply the filters. One that selects nothing is an error, or a typo would pass as green."""

from collections.abc import Callable, Collection
from dataclasses import replace
from fnmatch import fnmatchcase

from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.jsontext import digest
from gate.pipeline.options import Options
from gate.suite.model import Case, Target


def chosen_names(flag: str, patterns: tuple[str, ...], known: Collection[str]) -> list[str]:
    """Those that match a pattern, or all of them if there is no pattern."""
    found = {p: {name for name in known if name == p or fnmatchcase(name, p)} for p in patterns}
    if idle := [pattern for pattern, names in found.items() if not names]:
        raise InvalidInput(
            *(Problem(f"{flag} {p} matches nothing", did_you_mean(p, known)) for p in idle)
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
    if (only := options.only) is not None:
        narrowed = [_keeping(t, lambda case, name: (name, case.id) in only) for t in narrowed]
    if not any(not case.skip for target in narrowed for case in target.selected):
        advice = "loosen the filters, or remove `skip` from a case"
        raise InvalidInput(Problem("no case is left to run", advice))
    index, count = options.shard or (1, 1)
    # A shard may be empty. By id alone, so that a new case moves no other.
    return tuple(
        _keeping(
            target, lambda case, _: count == 1 or int(digest(case.id), 16) % count == index - 1
        )
        for target in narrowed
        if target.selected
    )


def _keeping(target: Target, test: Callable[[Case, str], bool]) -> Target:
    return replace(target, selected=tuple(c for c in target.selected if test(c, target.name)))
