"""Record what produced a run's answers, and say how that differs from the baseline."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from difflib import unified_diff
from functools import lru_cache

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import digest
from gate.core.matchers import ABSENT, operator
from gate.core.results import (
    Baseline,
    BaselineTarget,
    CaseResult,
    Change,
    Results,
    Setup,
    Shard,
    TargetResult,
)
from gate.core.schema import BadSchema, Shape, compile_schema
from gate.pipeline.options import Options
from gate.suite.model import Case, Suite, Target

_DEEPEST = 4


def blank_results(suite: Suite, baseline: Baseline | None, options: Options) -> Results:
    results = Results(rules=suite.rules, notices=list(suite.notices), flags=options.repeatable())
    known = baseline.targets if baseline else {}
    results.targets = [_blank_target(target, known.get(target.name)) for target in suite.targets]
    if options.shard:
        cases = [[(c.id, c.digest, c.skip) for c in target.cases] for target in suite.targets]
        alike = [
            (t.name, asdict(t.setup), t.baseline and asdict(t.baseline)) for t in results.targets
        ]
        filters = [options.case, options.tag, options.capability, sorted(options.only or ())]
        results.shard = Shard(*options.shard, digest([cases, alike, filters, asdict(suite.rules)]))
    return results


def _blank_target(target: Target, baseline: BaselineTarget | None) -> TargetResult:
    selected = {case.id for case in target.selected}
    return TargetResult(
        target.name,
        baseline=baseline,
        cases=[_blank_case(case, n) for n, case in enumerate(target.cases) if case.id in selected],
        not_selected=[case.id for case in target.cases if case.id not in selected],
        setup=setup_of(target),
    )


def system_piece(case: Case) -> str:
    return f"system@{case.system.label}" if case.system.label else "system"


def setup_of(target: Target) -> Setup:
    endpoint = target.endpoint
    limit = {"max_tokens": endpoint.max_tokens} if endpoint.max_tokens else {}
    setup = Setup(endpoint.protocol, endpoint.model, [], limit | endpoint.params)
    setup.temperatures, setup.streams = list(target.temperatures), list(endpoint.streams)
    systems = {system_piece(case): case.system.text for case in target.cases}
    setup.system = {piece: systems[piece].split("\n") for piece in sorted(systems)}
    toolboxes = (target.tools, *(case.tools for case in target.cases))
    offered = {each.label: each for toolbox in toolboxes for each in toolbox.values()}
    setup.tools = {label: offered[label].tool.definition() for label in sorted(offered)}
    setup.digests = {piece: digest(value) for piece, value in _pieces(setup).items()}
    return setup


def changes_since(baseline: BaselineTarget, target: TargetResult) -> list[Change]:
    old, new = baseline.setup, target.setup
    changes = []
    before, now = _pieces(old), _pieces(new)
    for piece in {**now, **before} if old.digests else ():
        # A prompt or tool that came or went with its case is told as that case's change.
        comparable = "@" not in piece or (piece in before and piece in now)
        if comparable and old.digests.get(piece) != new.digests.get(piece):
            was, is_now = before.get(piece), now.get(piece)
            changes.append(Change(piece, _summary(piece, was, is_now), _diff(piece, was, is_now)))
    served_anew = set(new.served_models) - set(old.served_models)
    if old.model == new.model and old.served_models and served_anew:
        was, is_now = ", ".join(old.served_models), ", ".join(new.served_models)
        changes.append(Change("served_model", f"the served model version, `{was}` → `{is_now}`"))
    if old.temperatures and old.temperatures != new.temperatures:
        changes.append(Change("temperatures", "the temperatures"))
    if old.streams != new.streams:
        changes.append(Change("stream", "the `stream` setting"))
    if baseline.sampling != target.sampling and new.served_models:
        summary = f"`temperature` was {baseline.sampling} and is now {target.sampling}"
        changes.append(Change("sampling", summary))
    return changes


def newly_required(case: CaseResult, baseline: BaselineTarget) -> Iterator[str]:
    """Each `tool.argument` that the baseline did not require, and the case says nothing of."""
    for label, paths in case.unmentioned.items():
        if (old := baseline.setup.tools.get(label)) is not None:
            try:
                shape = compile_schema(old.get("parameters", {}))
            except BadSchema:
                continue
            name = label.partition("@")[0]
            yield from (f"{name}.{path}" for path in paths if not _requires(shape, path))


def _blank_case(case: Case, position: int) -> CaseResult:
    unmentioned: dict[str, list[str]] = {}
    owners = [case.owner]
    for call in case.expected_calls:
        offered = case.tools[call.tool]
        owners.append(offered.settings.owner)
        if paths := list(_unmentioned(call.arguments or {}, offered.shape, "")):
            unmentioned[offered.label] = sorted({*paths, *unmentioned.get(offered.label, ())})
    return CaseResult(
        case.id,
        file=case.file,
        line=case.line,
        position=position,
        mandatory=case.mandatory,
        critical=case.critical,
        capability=case.capability,
        tags=list(case.tags),
        owner=next(filter(None, owners), ""),
        description=case.description,
        metadata=case.metadata,
        skip=case.skip,
        digest=case.digest,
        unmentioned=unmentioned,
    )


def _unmentioned(expected: Json, shape: Shape, prefix: str) -> Iterator[str]:
    if prefix.count(".") >= _DEEPEST:
        return
    if isinstance(expected, list):
        for item in expected:
            yield from _unmentioned(item, shape.form_for([]).child(0), prefix[:-1] + "[].")
    elif isinstance(expected, dict) and not operator(expected):
        form = shape.form_for(expected)
        for key in dict.fromkeys([*form.required, *expected]):
            if (value := expected.get(key, ABSENT)) is ABSENT:
                yield prefix + key
                value = {}
            yield from _unmentioned(value, form.child(key), f"{prefix}{key}.")


@lru_cache(maxsize=4096)
def _requires(shape: Shape, path: str) -> bool:
    if any(path in form.required for form in shape.forms):
        return True
    key, dot, rest = path.partition(".")
    children = [form.child(key.removesuffix("[]")) for form in shape.forms if dot]
    if key.endswith("[]"):
        children = [form.child(0) for child in children for form in child.forms]
    return any(_requires(child, rest) for child in children)


def _pieces(setup: Setup) -> JsonObject:
    tools = {f"tool:{label}": definition for label, definition in setup.tools.items()}
    model = {"model": setup.model, "protocol": setup.protocol}
    return {"model": model, "params": setup.params, **setup.system, **tools}


def _summary(piece: str, before: Json, now: Json) -> str:
    name, _, owner = piece.removeprefix("tool:").partition("@")
    where = f" in `{owner}`" if owner else ""
    if piece == "model":
        key = "model" if before["model"] != now["model"] else "protocol"
        return f"the {key}, `{before[key]}` → `{now[key]}`"
    if not piece.startswith("tool:"):
        return "the request's `params`" if piece == "params" else f"the system prompt{where}"
    if before is None or now is None:
        return f"the tool `{name}`, {'added' if now else 'removed'}"
    words = {"description": "description", "parameters": "schema", "strict": "strictness"}
    parts = [word for key, word in words.items() if before.get(key) != now.get(key)]
    return f"the {' and '.join(parts) or 'definition'} of `{name}`{where}"


def _diff(piece: str, before: Json, now: Json) -> str:
    if piece == "model" or before is None or now is None:
        return ""
    if not piece.startswith("system"):
        before, now = (
            json.dumps(v, indent=1, ensure_ascii=False).split("\n") for v in (before, now)
        )
    lines = list(unified_diff(before, now, n=1, lineterm=""))[3:]
    return "\n".join("…" if line.startswith("@@") else line for line in lines)
