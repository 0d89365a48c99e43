"""Read the tools that each target has today, even if the cases no longer fit them."""

from dataclasses import dataclass, replace

from gate.commands.options import Options
from gate.core.errors import InvalidInput, Problem
from gate.core.run import TargetRun
from gate.core.snapshot import Snapshot
from gate.suite.load import build_suite, load_tools
from gate.suite.model import Suite, SuiteTarget
from gate.targets.session import Session
from gate.targets.started import started_targets
from gate.verdict.baseline.snapshots import setup_of, with_pieces_of, with_tools_of


@dataclass(frozen=True, slots=True)
class PresentTools:
    setups: dict[str, Snapshot]  # by target
    suite: Suite
    case_problems: list[Problem]  # why the cases could not be read, with any tools that they define

    def in_place_of(self, name: str, old: Snapshot) -> Snapshot:
        """Give a target's recorded setup with today's tools. Those that were not seen stay."""
        now = self.setups[name]
        if not old.tools and not now.tools:
            raise InvalidInput(Problem(f"`{name}` has no tool", "name them under `tools:`"))
        if now.is_apps and not now.tools:
            message = f"the app of `{name}` offered no tool without a real model"
            raise InvalidInput(Problem(message, "use `toolcall-gate run`, which compares them too"))
        if not old.digests:
            return now
        setup = with_tools_of(old, now)
        # No hand-off was made, and a case that was not loaded defines nothing.
        is_a_part = old.is_apps or self.suite.is_partial
        return with_pieces_of(setup, old) if is_a_part else setup


def present_tools(options: Options) -> PresentTools:
    problems = []
    try:
        suite = build_suite(options.read_config(), options.filters, live=False)
    except InvalidInput as error:
        problems = error.problems
        try:
            suite = _suite_without_cases(options)
        except InvalidInput:
            raise error from None
    # An application is only greeted.
    suite = replace(suite, targets=tuple(replace(each, selected=()) for each in suite.targets))
    setups = {}
    with started_targets(suite, Session(suite.limits), sends=False) as (seen, targets):
        for target in seen.targets:
            blank = TargetRun(target.name, setup=setup_of(target))
            setups[target.name] = targets[target.name].described(blank).setup
    return PresentTools(setups, suite, list(problems))


def _suite_without_cases(options: Options) -> Suite:
    config, targets = options.read_config(), []
    for each in config.targets(options.filters.target, live=False):
        if each.chosen:
            tools = {} if each.endpoint.app else load_tools(config, each)
            targets.append(SuiteTarget(each.name, each.endpoint, (), (), (), tools))
    config.raise_problems()
    return Suite(
        targets=tuple(targets),
        case_ids={},
        rules=config.rules(),
        baseline_path=config.baseline_path(),
        baseline_named=config.names_baseline,
        limits=config.limits,
        masker=config.masker(),
        notices=tuple(config.masked(config.loading.notices)),
        is_partial=True,
        judge=None,
    )
