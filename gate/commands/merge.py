"""Merge the shards of a run, or decide again on a whole one, with no request."""

from contextlib import suppress
from dataclasses import replace
from glob import glob
from pathlib import Path

from gate.commands.options import Options
from gate.commands.outcome import Outcome
from gate.core.errors import InvalidInput, Problem
from gate.core.limits import strictest
from gate.core.run import Run
from gate.core.trials import Trace
from gate.storage import store
from gate.suite.config.reading import empty_config
from gate.system.files import Files, display
from gate.verdict import shards
from gate.verdict.baseline import renames, weakening
from gate.verdict.judge import judge


def result_files(options: Options) -> list[Path]:
    """A folder stands for its results. A name that matches nothing is kept, to be reported."""
    paths = []
    for name in options.results:
        found = map(Path, sorted(glob(name, recursive=True)) or [name])
        files = [path / "results.json" if path.is_dir() else path for path in found]
        # A wide glob also finds the last merge's own results.
        paths += [f for f in files if f.resolve().parent != options.out_dir.resolve()] or files
    return paths


def report(options: Options, paths: list[Path]) -> Outcome:
    files = Files(options.host.workspace)
    if len(paths) > 1 and any(path.resolve().parent == options.out_dir.resolve() for path in paths):
        raise InvalidInput(Problem("the reports would overwrite a shard", "choose another --out"))
    stored = shards.merged([(display(path), store.read_results(path, files)) for path in paths])
    # A stored run keeps its own rules, unless a flag or a named config says otherwise.
    config = (
        options.read_config() if options.config else empty_config(options.overrides, options.host)
    )
    rules = config.rules(stored.rules)
    config.raise_problems()
    if stored.verdict == "invalid":
        return Outcome(stored)
    run: Run = replace(
        stored, rules=strictest(rules, stored.rules) if stored.is_held_to_base else rules
    )
    if options.overrides.baseline:
        baseline = store.read_baseline(Path(options.overrides.baseline), files, required=True)
        assert baseline
        run = renames.follow_renames(baseline, run)
    judgement = judge(replace(run, cautions=_cautions(stored, run)))
    return Outcome(shards.with_places(judgement, stored), _merged_trace(paths, files))


def _cautions(stored: Run, run: Run) -> list[str]:
    """Say what is weaker under the new baseline and rules, in place of what was under the old."""
    before, now = weakening.cautions_of(stored), weakening.cautions_of(run)
    if now == before:
        return stored.cautions
    return list(dict.fromkeys([*now, *(each for each in stored.cautions if each not in before)]))


def _merged_trace(result_paths: list[Path], files: Files) -> Trace:
    trace = Trace()
    for path in (path.with_name("trace.json") for path in result_paths):
        with suppress(InvalidInput):  # a trace is only evidence, and is often not passed along
            part = store.parse_record(Trace, files.text(path), display(path))
            trace.left_out += part.left_out
            trace.trials += part.trials
    return trace
