from functools import partial
from typing import Any

import click

from gate.cli.flags import SHARED, flags
from gate.cli.output import say, show_problems
from gate.commands.options import Options
from gate.core.errors import InvalidInput


@click.command("validate")
@flags(*SHARED)
@click.option("--all", "show_all", is_flag=True, help="List every warning, with no grouping.")
def command(*, show_all: bool, **given: Any) -> int:
    """Check the suite with no model, and say where it is weak.

    It reads the config, tools, cases and baseline. An app is started, to see its tools.
    """
    from gate.authoring.lint import cases, tools
    from gate.commands.misfits import explained
    from gate.core.figures import counted
    from gate.storage.store import read_baseline
    from gate.suite.config.reading import masked_problem
    from gate.suite.load import build_suite, load_drill

    options = Options.from_flags(given)
    config = options.read_config()
    spec = config.spec
    has_agent = spec.drill and (spec.drill.agent or spec.drill.command)
    if has_agent and not (spec.dataset or spec.cases or options.overrides.dataset):
        from gate.drills.running import drillable

        say(f"Valid. Drills for {counted(len(drillable(load_drill(config)[1])), 'tool')}.", "green")
        return 0
    try:
        suite = build_suite(config, options.filters, live=False)
        baseline = read_baseline(suite.baseline_path, config.loading.files, required=False)
        suite = cases.with_apps_seen(suite)
    except InvalidInput as error:
        raise InvalidInput(*explained(error.problems, options)) from None
    spots = tools.weak_spots(suite)
    every_warning = cases.one_by_one(spots)
    shown = every_warning if show_all else cases.grouped(spots)
    show_problems([*suite.notices, *map(partial(masked_problem, suite.masker), shown)], "warning")
    if len(shown) < len(every_warning):
        say(f"Add --all to see each of these {len(every_warning):,} warnings.", err=True)
    for target in suite.targets:
        names = {name for case in target.selected for name in case.tools}
        has = "a" if baseline and target.name in baseline.targets else "no"
        sizes = f"{counted(len(target.selected), 'case')}, {counted(len(names), 'tool')}"
        say(f"Valid. {target.name}: {sizes}, {has} baseline.", "green")
    return 0
