"""Lay out a suite's run before any trial has run."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import partial

from gate.commands.options import Options
from gate.commands.outcome import new_run
from gate.core.baseline import Baseline, BaselineTarget, Entries
from gate.core.chat import Json
from gate.core.errors import InvalidInput, Problem
from gate.core.jsontext import digest
from gate.core.run import CaseRun, ExpectedTools, Run, Shard, TargetRun
from gate.privacy.masking import Masker
from gate.schema.matchers.comparing import ABSENT, data_key, operator, uses
from gate.schema.shapes import Shape
from gate.suite.cases.checks import Check, without_range
from gate.suite.cases.expectations import called_name
from gate.suite.config.overrides import Filters
from gate.suite.model import Case, Suite, SuiteTarget
from gate.verdict.baseline import renames
from gate.verdict.baseline.snapshots import changed_tools, setup_of

_DEEPEST = 4  # levels of arguments in which a newly required one is looked for


def blank_run(suite: Suite, baseline: Baseline | None, options: Options) -> Run:
    """Lay out the run, with the baseline's entries under the ids that the cases have now."""
    known = baseline.targets if baseline else {}
    targets = [
        _blank_target(target, known.get(target.name), suite.masker) for target in suite.targets
    ]
    shard = None
    if options.filters.shard:
        shard = Shard(*options.filters.shard, _run_digest(suite, targets, options.filters))
    run = new_run("run", options, targets, suite.notices)
    return replace(
        run, rules=suite.rules, vary=suite.vary, has_baseline=baseline is not None, shard=shard
    )


def with_misfits(run: Run, misfits: list[Problem]) -> Run:
    """Mark the cases that no longer fit their tools. One that never did is a mistake."""
    ids = {case for each in misfits if each.misfit for case in each.misfit.cases}
    targets = []
    for target in run.targets:
        known = target.baseline.cases if target.baseline else {}
        cases = [replace(case, misfit=True) if case.id in ids else case for case in target.cases]
        if any(c.id not in known or known[c.id].digest != c.digest for c in cases if c.misfit):
            raise InvalidInput(*misfits)
        targets.append(replace(target, cases=cases))
    return replace(run, targets=targets)


def held_to_baseline(suite: Suite, run: Run) -> Suite:
    """Tell each case what was so in the baseline, unless it has been edited since."""
    targets = []
    for target, blank in zip(suite.targets, run.targets, strict=True):
        if blank.baseline:
            entries = blank.baseline.cases
            deeds = frozenset(deed for each in entries.values() for deed in each.app_did or ())
            held = partial(_held_to, entries, deeds, changed_tools(blank.baseline, blank))
            cases, selected = (tuple(map(held, each)) for each in (target.cases, target.selected))
            target = replace(target, cases=cases, selected=selected)
        targets.append(target)
    return replace(suite, targets=tuple(targets))


def _held_to(entries: Entries, deeds: frozenset[str], changed: frozenset[str], case: Case) -> Case:
    if not deeds and not changed:
        return case
    entry = entries.get(case.id)
    own = entry.app_did if entry and entry.digest == case.digest else None
    return replace(case, app_did=frozenset(own or ()), app_ever_did=deeds, changed_tools=changed)


def _run_digest(suite: Suite, targets: list[TargetRun], filters: Filters) -> str:
    """A digest that is equal for the shards of one run."""
    cases = [[(c.id, c.digest, c.checks, c.skip) for c in target.cases] for target in suite.targets]
    setups = [
        (target.name, asdict(target.setup), asdict(target.baseline) if target.baseline else None)
        for target in targets
    ]
    chosen = [filters.case, filters.tag, filters.capability, sorted(filters.only or ())]
    return digest([cases, setups, chosen, asdict(suite.rules)])


def _blank_target(
    target: SuiteTarget, baseline: BaselineTarget | None, masker: Masker
) -> TargetRun:
    selected = {case.id for case in target.selected}
    old_ids = renames.old_ids(baseline, target.cases) if baseline else {}
    return TargetRun(
        target.name,
        baseline=renames.rekeyed(baseline, old_ids) if baseline else None,
        cases=[
            _blank_case(case, position, old_ids.get(case.id, ""), masker)
            for position, case in enumerate(target.cases)
            if case.id in selected
        ],
        not_selected=[case.id for case in target.cases if case.id not in selected],
        setup=setup_of(target),
    )


def _storable_checks(case: Case, masker: Masker) -> list[str]:
    """Give the case's checks, with no end of a range that may be personal."""
    ranged = [call.arguments for call in case.expected_calls if uses(call.arguments, "$range")]
    if not ranged or masker.value(ranged) == ranged:
        return list(case.checks)
    checks = map(Check.parse, case.checks)
    return sorted(str(check._replace(demand=without_range(check.demand))) for check in checks)


def _blank_case(case: Case, position: int, renamed_from: str, masker: Masker) -> CaseRun:
    unmentioned: dict[str, list[str]] = {}
    owners = [case.owner]
    for call in case.expected_calls:
        offered = case.tools.get(call.tool)
        if offered is None:  # an application offers it only after a hand-off
            continue
        owners.append(offered.settings.owner)
        if paths := list(_unmentioned(call.arguments or {}, offered.shape, "")):
            unmentioned[offered.label] = sorted({*paths, *unmentioned.get(offered.label, ())})
    return CaseRun(
        case.id,
        file=case.file,
        line=case.line,
        position=position,
        mandatory=case.mandatory,
        critical=case.critical,
        expected_tools=list(_expected_tools(case)),
        forbid=list(case.forbid),
        own_tools=[tool.label for name, tool in case.tools.items() if tool.label != name],
        capability=case.capability,
        tags=list(case.tags),
        owner=next(filter(None, owners), ""),
        description=case.description,
        metadata=case.metadata,
        skip=case.skip,
        digest=case.digest,
        asked=case.asked,
        checks=_storable_checks(case, masker),
        renamed_from=renamed_from,
        unmentioned=unmentioned,
    )


def _expected_tools(case: Case) -> Iterator[ExpectedTools]:
    for number, step in enumerate(case.steps, 1):
        for way in step.alternatives:
            required = [called_name(call) for call in way.required]
            optional = [called_name(call) for call in way.calls if call.optional]
            yield ExpectedTools(number, required, optional)


def _unmentioned(expected: Json, shape: Shape, prefix: str) -> Iterator[str]:
    if prefix.count(".") >= _DEEPEST:
        return
    if isinstance(expected, list):
        for item in expected:
            yield from _unmentioned(item, shape.form_for([]).child(0), prefix[:-1] + "[].")
    elif isinstance(expected, dict) and not operator(expected):
        expected = {data_key(key): value for key, value in expected.items()}
        form = shape.form_for(expected)
        for key in dict.fromkeys([*form.required, *expected]):
            if (value := expected.get(key, ABSENT)) is ABSENT:
                yield prefix + key
                value = {}
            yield from _unmentioned(value, form.child(key), f"{prefix}{key}.")
