"""Load a whole suite, or raise every problem that it has."""

from contextlib import suppress
from dataclasses import replace

from gate.core import jsontext
from gate.core.errors import Problem, did_you_mean
from gate.core.programs import Program
from gate.privacy.masking import Masker
from gate.protocols.endpoint import Endpoint
from gate.schema.flaws import schema_flaws
from gate.suite.cases.building import CaseBuilder, Scope
from gate.suite.cases.datasets import WrittenCase, read_entries
from gate.suite.cases.expectations import may_name_a_tool
from gate.suite.cases.selection import select
from gate.suite.config.overrides import Filters
from gate.suite.config.programs import missing_variables, read_command, read_function
from gate.suite.config.reading import Config, ConfiguredTarget
from gate.suite.formats.document import FLAGS, Location
from gate.suite.model import Case, Suite, SuiteTarget, Toolbox
from gate.suite.tools.losses import report_losses
from gate.suite.tools.mcp import check_run_tools
from gate.suite.tools.reading import ToolReader
from gate.system.tuning import collection_paused


def build_suite(config: Config, filters: Filters = Filters(), *, live: bool = True) -> Suite:
    """Resolve every target and case of a config, or raise all of its problems at once.

    With `live` off no request will be sent, so a missing key is only a notice. For example:

        build_suite(config_from_data({"targets": ..., "tools": [...], "cases": [...]}))
    """
    spec, loading = config.spec, config.loading
    loading.problems += config.location.document.cut_prompts()
    with collection_paused():
        configured = config.targets(filters.target, live=live)
        written = read_cases(config)
        tools = ToolReader(loading, spec.tool_settings)
        targets = _build_targets(config, configured, written, tools)
    config.endpoints.secrets.update(key for server in tools.servers for key in server.secrets)
    if not loading.problems:
        if not any(target.endpoint.app for target in targets):  # its tools are not yet known
            _check_tool_settings(config, tools)
        if not loading.lenient and not any(map(_may_add_tools, targets)):
            _check_forbids(config, targets, tools)
        for name in spec.capabilities:
            _check_capability(name, written, config.location.at("capabilities", name), config)
    cases = [case for target in targets for case in target.cases]
    judge = _judge(config, cases, live=live)
    rules, baseline_path = config.rules(), config.baseline_path()
    config.raise_problems()
    chosen_targets = {each.name for each in configured if each.chosen}
    return Suite(
        targets=select([target for target in targets if target.name in chosen_targets], filters),
        case_ids={target.name: frozenset(case.id for case in target.cases) for target in targets},
        rules=rules,
        baseline_path=baseline_path,
        baseline_named=config.names_baseline,
        limits=config.limits,
        masker=_masker(config, cases),
        notices=tuple(config.masked(loading.notices)),
        is_partial=bool(config.overrides.dataset and (spec.dataset or spec.cases)),
        judge=judge,
        tool_settings=spec.tool_settings,
        vary=spec.vary,
    )


def _build_targets(
    config: Config,
    configured: list[ConfiguredTarget],
    written: list[WrittenCase],
    tools: ToolReader,
) -> list[SuiteTarget]:
    spec, builder = config.spec, CaseBuilder(config.loading, tools)
    # A key of the config that was dropped as misspelt may be the one that names the tools.
    start = Scope(tools={} if config.is_sound or spec.tools else None)
    shared = builder.narrow(start, spec, config.location)
    if not configured:
        builder.build_all(written, shared)  # only so that the cases' problems are listed too
    for_apps = Scope(tools=None, is_apps=True)
    if configured and all(each.endpoint.app for each in configured):
        builder.narrow(for_apps, spec, config.location)  # says what of the config goes unused
    targets = []
    for each in configured:
        if each.endpoint.app:
            scope = replace(for_apps, variables=spec.vars | each.spec.vars)
        else:
            scope = builder.narrow(shared, each.spec, each.location)
        temperatures = (each.spec if each.spec.given("temperatures") else spec).temperatures
        cases = builder.build_all(_applicable(written, each, config), scope)
        target = SuiteTarget(
            each.name, each.endpoint, tuple(temperatures), cases, (), scope.tools or {}
        )
        if each.endpoint.app:
            config.loading.problems += missing_variables(each.endpoint.app, cases)
        elif each.chosen:
            report_losses(target, each.location, config.loading)
            if scope.tools is not None:  # or else the tools have a problem of their own
                check_run_tools(target, each.location.at("run_tools"), config.loading)
        targets.append(target)
    if not any(target.endpoint.app for target in targets):
        config.loading.problems += [
            Problem(
                f"case `{case.id}` has `runs: false`, and no target is an `app`",
                "only an app can hold a call back: remove it",
                case.file,
                case.line,
            )
            for target in targets
            for case in target.cases
            if not all(call.runs for call in case.written_calls)
        ]
    return targets


def _may_add_tools(target: SuiteTarget) -> bool:
    return bool(target.endpoint.app or target.endpoint.program)


def _check_forbids(config: Config, targets: list[SuiteTarget], tools: ToolReader) -> None:
    """A `forbid` that matches no tool of the whole suite is misspelt, or has lost its tool."""
    offered = [{name: each} for name, versions in tools.seen.items() for each in versions]
    cases = [case for target in targets for case in target.cases if not case.skip]
    first_use = {glob: case for case in reversed(cases) for glob in case.forbid}
    for glob, case in first_use.items():
        if offered and not any(may_name_a_tool(glob, each) for each in offered):
            message = f"`forbid: {glob}` in case `{case.id}` matches no tool, so it guards nothing"
            advice = f"correct it, or remove it; {did_you_mean(glob, tools.seen)}"
            config.loading.problems.append(Problem(message, advice, case.file, case.line))


def _judge(config: Config, cases: list[Case], *, live: bool) -> Endpoint | None:
    judged = next((case for case in cases if case.needs_judge), None)
    if judged and config.spec.judge is None and config.is_sound:
        advice = "add `judge:` to the config, written like a target"
        message = f"case `{judged.id}` needs a judge"
        config.loading.problems.append(Problem(message, advice, judged.file, judged.line))
    return config.judge(live=live and judged is not None)


def _masker(config: Config, cases: list[Case]) -> Masker:
    """A masker that knows what the masked fields hold in the cases themselves."""
    masker = config.masker()
    for case in cases:
        texts = []
        for call in case.expected_calls:
            masker.learn(call.arguments)
            texts.append(call.result.text)
        for message in case.history:
            texts += [message.text, *(call.arguments for call in message.calls)]
        for text in filter(masker.may_learn_from, texts):
            with suppress(ValueError):
                masker.learn(jsontext.loads(text))
    return masker


def load_tools(config: Config, target: ConfiguredTarget | None) -> Toolbox:
    """Read the tools of the config or of one target, for a command that needs no dataset."""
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


def load_drill(config: Config) -> tuple[Program, Toolbox]:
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
    return program, load_tools(config, None)


def _applicable(
    cases: list[WrittenCase], target: ConfiguredTarget, config: Config
) -> list[WrittenCase]:
    """A case with no capability applies to every target."""
    names = target.spec.capabilities
    if names is None or not cases:
        return cases
    for name in names:
        _check_capability(name, cases, target.location.at("capabilities"), config)
    return [case for case in cases if case.capability in ("", *names)]


def _check_capability(
    name: str, cases: list[WrittenCase], location: Location, config: Config
) -> None:
    known = {case.capability for case in cases} - {""}
    if name not in known:
        report = config.loading.notice if config.overrides.dataset else config.loading.error
        report(location, f"no case has the capability `{name}`", did_you_mean(name, known))


def read_cases(config: Config) -> list[WrittenCase]:
    """Read the cases as they are written, each with its place in its file."""
    spec, location = config.spec, config.location
    if config.overrides.dataset:
        return read_entries(config.loading, [(p, FLAGS) for p in config.overrides.dataset], None)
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
    report = config.loading.notice if config.overrides.dataset else config.loading.error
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
