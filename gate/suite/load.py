"""Load a whole suite, or raise every problem that it has."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gate.core import jsontext
from gate.core.errors import Problem, did_you_mean
from gate.core.flaws import schema_flaws
from gate.core.program import Program
from gate.pipeline.options import Options
from gate.suite.cases import CaseBuilder, Scope
from gate.suite.config import Config, ConfiguredTarget
from gate.suite.datasets import WrittenCase, read_entries
from gate.suite.formats.document import FLAGS, Location
from gate.suite.model import Suite, Target, Toolbox
from gate.suite.programs import read_command, read_function
from gate.suite.selection import select
from gate.suite.sources.tools import ToolReader
from gate.suite.spec import DrillSpec


def load_suite(options: Options, *, live: bool = True) -> Suite:
    with _collection_paused():  # the config may hold the cases
        config = Config(options)
    return suite_of(config, live=live)


def suite_of(config: Config, *, live: bool) -> Suite:
    """With `live` off no request will be sent, so a missing key is only a notice."""
    options, spec, loading = config.options, config.spec, config.loading
    with _collection_paused():
        entries = config.targets(live=live)
        cases = _read_cases(config)
        tools = ToolReader(loading, spec.tool_settings)
        builder = CaseBuilder(loading, tools)
        # A key of the config that was dropped as misspelt may be the one that names the tools.
        start = Scope(tools={} if config.is_sound or spec.tools else None)
        shared = builder.narrow(start, spec, config.location)
        targets = []
        for entry in entries:
            scope = builder.narrow(shared, entry.spec, entry.location)
            temperatures = (entry.spec if entry.spec.given("temperatures") else spec).temperatures
            built = builder.build_all(_applicable(cases, entry, config), scope)
            targets.append(
                Target(
                    entry.name, entry.endpoint, tuple(temperatures), built, (), scope.tools or {}
                )
            )
        if not entries:
            builder.build_all(cases, shared)
    if not loading.problems:
        _check_tool_settings(config, tools)
        for name in spec.capabilities:
            _check_capability(name, cases, config.location.at("capabilities", name), config)
    judged = [case for target in targets for case in target.cases if case.needs_judge]
    if judged and spec.judge is None and config.is_sound:
        advice = "add `judge:` to the config, written like a target"
        message = f"case `{judged[0].id}` needs a judge"
        loading.problems.append(Problem(message, advice, judged[0].file, judged[0].line))
    judge = config.judge(live=live and bool(judged))
    rules, (baseline_path, baseline_named) = config.rules(), config.baseline()
    config.raise_problems()
    masker = config.masker()
    for case in (case for target in targets for case in target.cases if masker.has_fields):
        for call in case.expected_calls:
            masker.learn(call.arguments)
        texts = [call.result.text for call in case.expected_calls]
        texts += [t for m in case.history for t in (m.text, *(c.arguments for c in m.calls))]
        for text in texts:
            with suppress(ValueError):
                masker.learn(jsontext.loads(text))
    chosen = [target for target, entry in zip(targets, entries, strict=True) if entry.chosen]
    return Suite(
        targets=select(chosen, options),
        case_ids={target.name: frozenset(case.id for case in target.cases) for target in targets},
        rules=rules,
        baseline_path=baseline_path,
        baseline_named=baseline_named,
        concurrency=config.concurrency,
        trace=spec.trace,
        masker=masker,
        notices=tuple(config.masked(loading.notices)),
        is_partial=bool(options.dataset and (spec.dataset or spec.cases)),
        judge=judge,
        max_requests=config.max_requests,
        cache_days=spec.cache_days,
        blame=options.blame,
        blame_budget=spec.blame_budget,
    )


def load_tools(config: Config, target: ConfiguredTarget | None) -> Toolbox:
    """For a command that needs no dataset."""
    reader = ToolReader(config.loading, config.spec.tool_settings)
    tools = reader.read(config.spec.tools or [], config.location.at("tools"), {})
    if target and target.spec.tools is not None:
        tools = reader.read(target.spec.tools, target.location.at("tools"), tools)
    if tools == {} and config.is_sound:
        config.loading.error(
            config.location, "no tool is defined", "name a file of them under `tools:`"
        )
    if tools:
        _check_tool_settings(config, reader, only_known=True)
    config.raise_problems()
    return tools or {}


def load_drill(config: Config) -> tuple[DrillSpec, Program, Toolbox]:
    spec, location = config.spec.drill, config.location.at("drill")
    if not spec or bool(spec.agent) == bool(spec.command):
        if config.is_sound:
            advice = "write `drill: {agent: module:function}`, or `drill: {command: [...]}`"
            config.loading.error(location, "the config must name one agent to drill", advice)
        config.raise_problems()
    assert spec
    config.endpoints.note_environment()
    if spec.command:
        program = read_command(spec.command, location.at("command"), config.loading)
    else:
        program = read_function(spec.agent, spec.python, location.at("agent"), config.loading)
    return spec, program, load_tools(config, None)


def _applicable(
    cases: list[WrittenCase], target: ConfiguredTarget, config: Config
) -> list[WrittenCase]:
    """A case with no capability applies to every target."""
    if (names := target.spec.capabilities) is None:
        return cases
    for name in names if cases else ():
        _check_capability(name, cases, target.location.at("capabilities"), config)
    return [case for case in cases if case.capability in ("", *names)]


def _check_capability(
    name: str, cases: list[WrittenCase], location: Location, config: Config
) -> None:
    if name not in (known := {case.capability for case in cases} - {""}):
        report = config.loading.notice if config.options.dataset else config.loading.error
        report(location, f"no case has the capability `{name}`", did_you_mean(name, known))


def _read_cases(config: Config) -> list[WrittenCase]:
    spec, location = config.spec, config.location
    if config.options.dataset:
        return read_entries(config.loading, [(p, FLAGS) for p in config.options.dataset], None)
    if not spec.dataset and spec.cases is None and config.is_sound:
        config.loading.error(location, "no dataset is named", "set `dataset`, or pass --dataset")
    sources = [
        (pattern, location.at("dataset", index)) for index, pattern in enumerate(spec.dataset)
    ]
    inline = None if spec.cases is None else (spec.cases, location.at("cases"))
    return read_entries(config.loading, sources, inline)


def _check_tool_settings(config: Config, tools: ToolReader, *, only_known: bool = False) -> None:
    """With `only_known`, the datasets were not read, and one of them may define a tool."""
    # --dataset may stand in for the files that define the tool.
    report = config.loading.notice if config.options.dataset else config.loading.error
    for name, settings in config.spec.tool_settings.items():
        location = config.location.at("tool_settings", name)
        if name not in tools.seen:
            unread = only_known and (config.spec.dataset or config.spec.cases)
            say = config.loading.notice if unread else report
            say(location, f"there is no tool `{name}`", did_you_mean(name, tools.seen))
            continue
        forms = [form for offered in tools.seen[name] for form in offered.shape.forms]
        if settings.example and (
            flaws := schema_flaws(settings.example, tools.seen[name][0].shape)
        ):
            report(
                location.at("example"), f"this example does not fit `{name}`: {flaws[0]}", "mend it"
            )
        for field in filter(
            None, (*settings.coerce, settings.operation_id, settings.path_argument)
        ):
            top = field.split(".")[0].removesuffix("[]")
            if "*" not in top and not any(form.permits(top) for form in forms):
                advice = did_you_mean(top, forms[0].declared)
                report(location, f"`{name}` has no argument `{top}`", advice)


@contextmanager
def _collection_paused() -> Iterator[None]:
    """Loading makes many objects and no garbage; collecting meanwhile doubles its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
