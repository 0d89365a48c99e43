"""Explain cases that expect a missing tool by what the baseline knows of that tool."""

from contextlib import suppress

from gate.commands.options import Options
from gate.commands.present_tools import present_tools
from gate.core.baseline import Baseline
from gate.core.errors import InvalidInput, NoAnswer, Problem
from gate.core.snapshot import Snapshot
from gate.storage import store
from gate.suite.cases.folding import folded
from gate.system.files import Files
from gate.verdict.compatibility.tools import renamed_tools


def explained(problems: list[Problem], options: Options) -> list[Problem]:
    """Say of each such tool whether it was renamed or removed, where that can be found out."""
    if any(problem.misfit and not problem.misfit.complaint for problem in problems):
        with suppress(InvalidInput, NoAnswer):
            path = options.read_config().baseline_path()
            baseline = store.read_baseline(path, Files(options.host.workspace), required=False)
            if baseline:
                return with_fates(problems, baseline, present_tools(options).setups)
    return problems


def with_fates(
    problems: list[Problem], baseline: Baseline, setups: dict[str, Snapshot]
) -> list[Problem]:
    renamed: dict[str, str] = {}
    removed: set[str] = set()
    for name in setups.keys() & baseline.targets.keys():
        old, new = baseline.targets[name].setup.tools, setups[name].tools
        renamed |= renamed_tools(old, new)
        removed |= old.keys() - new.keys()
    return folded(problems, renamed, removed)
