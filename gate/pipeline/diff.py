"""Compare tools with the baseline's, or two files of tools, with no model."""

from dataclasses import replace

from gate.core.errors import InvalidInput, NoAnswer, Problem, did_you_mean
from gate.core.figures import listed
from gate.core.pieces import Piece, PieceKind
from gate.core.results import Baseline, BaselineTarget, Results, Rules, Setup, TargetResult
from gate.pipeline.base_branch import BaseBranch
from gate.pipeline.base_files import read_base
from gate.pipeline.misfits import with_fates
from gate.pipeline.options import Options
from gate.pipeline.outcome import Outcome, new_results
from gate.pipeline.present_tools import present_tools
from gate.reports.privacy import masked
from gate.storage import store
from gate.suite.config import Config, empty_config
from gate.suite.formats.document import FLAGS
from gate.suite.sources.tools import ToolReader
from gate.system.files import Files, display
from gate.verdict.rules import decide
from gate.verdict.setups import digests_of, with_pieces_of
from gate.verdict.strictness import strictest
from gate.verdict.tool_rules import accepted_breaks


def diff(options: Options, branch: BaseBranch | None = None) -> Outcome:
    if options.tool_files:
        return _of_files(options)
    config = options.read_config()
    results = new_results("diff", options, [], [])
    results.rules = config.rules()
    baseline = _baseline(config, options, branch, results)
    present = present_tools(options)
    for name, setup in present.setups.items():
        if name not in baseline.targets:
            advice = f"{did_you_mean(name, baseline.targets)} Record it, or choose with --target"
            raise InvalidInput(Problem(f"the baseline has no target `{name}`", advice))
        results.targets.append(_target(name, baseline.targets[name], setup))
    if present.case_problems:
        results.notices += with_fates(present.case_problems, baseline, present.setups)
        results.cautions.append(
            "The cases do not load, so `run` will refuse them, and any tool that only a dataset "
            "defines was not compared."
        )
        for target in results.targets:
            target.stopped = _tools_out_of_sight(baseline.targets[target.name].setup)
    _decide(results)
    return Outcome(masked(results, present.masker))


def _tools_out_of_sight(recorded: Setup) -> str:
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
    results = new_results("diff", options, [target], [])
    results.flags += options.tool_files
    results.rules = rules
    _decide(results)
    return Outcome(masked(results, config.masker()))


def _setup_in(name: str, config: Config) -> Setup:
    tools = ToolReader(config.loading, {}).read([name], FLAGS, {})
    if tools == {}:
        config.loading.problems.append(Problem("no tool was found here", "check the file", name))
    setup = Setup(tools={label: each.tool.definition() for label, each in (tools or {}).items()})
    setup.digests = digests_of(setup)
    return setup


def _baseline(
    config: Config, options: Options, branch: BaseBranch | None, results: Results
) -> Baseline:
    """Choose the baseline, and tell `results` what a pull request has changed about it."""
    path = config.baseline_path()
    own = store.read_baseline(path, Files(options.host.workspace), required=config.names_baseline)
    try:
        base = read_base(branch.fetch, path, options) if branch else None
    except (NoAnswer, InvalidInput) as error:
        if branch and branch.judges:
            raise
        base = None
        results.notices.append(Problem(f"a new baseline would go unnoticed, since {error}"))
    if branch and base and base.baseline:
        if branch.judges:
            results.is_held_to_base = True
            results.rules = strictest(results.rules, base.rules or results.rules)
            return _with_target_renamed(base.baseline, own)
        for words in accepted_breaks(base.baseline, own):
            results.cautions.append(
                f"Against its base (`{base.commit}`), this pull request {words}."
            )
    if own is None:
        advice = "record one with `toolcall-gate baseline`, or compare two files: `diff OLD NEW`"
        raise InvalidInput(Problem("there is no baseline to compare with", advice, display(path)))
    return own


def _with_target_renamed(base: Baseline, own: Baseline | None) -> Baseline:
    """Follow a target's new name, if the pull request records one new target for one gone."""
    recorded = own.targets if own else {}
    gone, added = base.targets.keys() - recorded.keys(), recorded.keys() - base.targets.keys()
    if len(gone) != 1 or len(added) != 1:
        return base
    return replace(base, targets=base.targets | {added.pop(): base.targets[gone.pop()]})


def _target(name: str, recorded: BaselineTarget, now: Setup) -> TargetResult:
    """Lay out a target that differs from its baseline in nothing but its tools."""
    if not recorded.setup.tools and not now.tools:
        raise InvalidInput(Problem(f"`{name}` has no tool to compare", "name them under `tools:`"))
    if now.is_apps and not now.tools:
        message = f"the app of `{name}` offered no tool without a real model"
        raise InvalidInput(Problem(message, "use `toolcall-gate run`, which compares them too"))
    old = recorded.setup
    digests = {piece: value for piece, value in old.digests.items() if not _is_tool(piece)}
    digests |= {piece: value for piece, value in now.digests.items() if _is_tool(piece)}
    setup = replace(old, tools=now.tools, digests=digests, served_models=[])
    if old.is_apps:  # no hand-off was made, so what lies behind one stays as it was
        setup = with_pieces_of(setup, old)
    baseline = replace(recorded, cases={})
    return TargetResult(name, sampling=recorded.sampling, setup=setup, baseline=baseline)


def _is_tool(piece: str) -> bool:
    return Piece.parse(piece).kind is PieceKind.TOOL


def _decide(results: Results) -> None:
    results.rules = replace(results.rules, breaking_changes="fail")
    decide(results)
