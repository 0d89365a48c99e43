"""Compare tools with the baseline's, or two files of tools, with no model."""

from dataclasses import replace

from gate.commands.base_branch import BaseBranch, read_base
from gate.commands.misfits import with_fates
from gate.commands.options import Options
from gate.commands.outcome import Outcome, new_run
from gate.commands.present_tools import present_tools
from gate.core.baseline import Baseline, BaselineTarget
from gate.core.errors import InvalidInput, NoAnswer, Problem, did_you_mean
from gate.core.figures import listed
from gate.core.limits import Rules, strictest
from gate.core.run import Run, TargetRun
from gate.core.snapshot import Piece, Snapshot
from gate.privacy.masking import Masker
from gate.protocols.vendors import Vendor
from gate.reports.masked import masked
from gate.storage import store
from gate.suite.config.reading import Config, empty_config
from gate.suite.formats.document import FLAGS
from gate.suite.tools.reading import ToolReader
from gate.system.files import Files, display
from gate.verdict.baseline.weakening import accepted_breaks
from gate.verdict.judge import judge


def diff(options: Options, branch: BaseBranch | None = None) -> Outcome:
    if options.tool_files:
        return _of_files(options)
    config = options.read_config()
    baseline, run = _baseline(config, options, branch)
    present, targets = present_tools(options), []
    for name in present.setups:
        if name not in baseline.targets:
            advice = f"record it, or choose with --target; {did_you_mean(name, baseline.targets)}"
            raise InvalidInput(Problem(f"the baseline has no target `{name}`", advice))
        recorded = baseline.targets[name]
        stopped = _tools_out_of_sight(recorded.setup) if present.case_problems else ""
        target = _target(name, recorded, present.in_place_of(name, recorded.setup))
        targets.append(replace(target, stopped=stopped))
    notices = [each for each in present.suite.notices if "is not set" not in each.message]
    run = replace(run, has_baseline=True, notices=[*run.notices, *notices])
    if not options.filters.target and (gone := _targets_gone(baseline, targets)):
        caution = f"The config no longer has {listed(gone)}, whose tools were not compared."
        run = replace(run, cautions=[*run.cautions, caution])
    if present.case_problems:
        fates = with_fates(present.case_problems, baseline, present.setups)
        run = replace(run, notices=[*run.notices, *fates])
        if not all(problem.misfit for problem in fates):
            caution = "The cases do not load, so `run` will refuse them."
            run = replace(run, cautions=[*run.cautions, caution])
    return _judged(replace(run, targets=targets), present.suite.masker)


def _targets_gone(baseline: Baseline, targets: list[TargetRun]) -> list[str]:
    compared = {label for target in targets for label in target.setup.tools}
    others = baseline.targets.keys() - {target.name for target in targets}
    return sorted(name for name in others if baseline.targets[name].setup.tools.keys() - compared)


def _tools_out_of_sight(recorded: Snapshot) -> str:
    """Say which tools cannot be compared while the cases do not load, or return "" if none."""
    names = sorted({piece.name for piece in map(Piece.of_tool, recorded.tools) if piece.owner})
    if not names or recorded.is_apps:
        return ""
    return f"the cases do not load, and only they define {listed(names)}"


def _of_files(options: Options) -> Outcome:
    if len(options.tool_files) != 2 or options.overrides.baseline or options.filters.target:
        advice = "give OLD and NEW and no --baseline or --target, or give no file"
        raise InvalidInput(Problem("`diff` takes two files of tools, or none", advice))
    config = empty_config(options.overrides, options.host)
    if options.config:
        config = options.read_config()
    old, new = (_setup_in(name, config) for name in options.tool_files)
    rules = config.rules()
    config.raise_problems()
    target = _target(options.tool_files[1], BaselineTarget({}, old, rules=Rules()), new)
    run = new_run("diff", options, [target], [])
    flags = [*run.flags, *options.tool_files]
    return _judged(replace(run, flags=flags, rules=rules), config.masker())


def _setup_in(name: str, config: Config) -> Snapshot:
    tools = ToolReader(config.loading, {}).read([name], FLAGS, {})
    if tools == {}:
        config.loading.problems.append(Problem("no tool was found here", "check the file", name))
    definitions = {label: each.tool.definition() for label, each in (tools or {}).items()}
    return Snapshot(Vendor().protocol, tools=definitions).digested()


def _baseline(config: Config, options: Options, branch: BaseBranch | None) -> tuple[Baseline, Run]:
    """Choose the baseline and the rules, and tell what a pull request has changed about them."""
    run = replace(new_run("diff", options, [], []), rules=config.rules())
    path = config.baseline_path()
    own = store.read_baseline(path, Files(options.host.workspace), required=config.names_baseline)
    try:
        base = read_base(branch.fetch, path, options) if branch else None
    except (NoAnswer, InvalidInput) as error:
        if branch and branch.judges:
            raise
        base = None
        run = replace(run, notices=[Problem(f"a new baseline would go unnoticed, since {error}")])
    if branch and base and base.baseline:
        if branch.judges:
            rules = strictest(run.rules, base.rules or run.rules)
            held = replace(run, rules=rules, is_held_to_base=True)
            return _with_target_renamed(base.baseline, own), held
        opening = f"Against its base (`{base.commit}`), this pull request"
        cautions = [f"{opening} {words}." for words in accepted_breaks(base.baseline, own)]
        run = replace(run, cautions=cautions)
    if own is None:
        advice = "run `toolcall-gate baseline --tools-only`, or compare two files: `diff OLD NEW`"
        raise InvalidInput(Problem("there is no baseline to compare with", advice, display(path)))
    return own, run


def _with_target_renamed(base: Baseline, own: Baseline | None) -> Baseline:
    """Follow a target's new name, if the pull request records one new target for one gone."""
    recorded = own.targets if own else {}
    gone, added = base.targets.keys() - recorded.keys(), recorded.keys() - base.targets.keys()
    if len(gone) != 1 or len(added) != 1:
        return base
    return replace(base, targets=base.targets | {added.pop(): base.targets[gone.pop()]})


def _target(name: str, recorded: BaselineTarget, setup: Snapshot) -> TargetRun:
    setup, baseline = replace(setup, served_models=[]), replace(recorded, cases={})
    return TargetRun(name, sampling=recorded.sampling, setup=setup, baseline=baseline)


def _judged(run: Run, masker: Masker) -> Outcome:
    rules = replace(run.rules, breaking_changes="fail")
    return Outcome(masked(judge(replace(run, rules=rules)), masker))
