"""Merge the shards of a run, or decide again on a whole one, with no request."""

from contextlib import suppress
from glob import glob
from pathlib import Path

from gate.core.errors import InvalidInput, Problem
from gate.core.results import Results, Trace
from gate.pipeline.options import Options
from gate.pipeline.outcome import Outcome
from gate.storage import store
from gate.suite.config import empty_config
from gate.system.files import Files, display
from gate.verdict import renames, shards, weakening
from gate.verdict.rules import decide
from gate.verdict.strictness import strictest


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
    results = shards.merged([(display(path), store.read_results(path, files)) for path in paths])
    # A stored run keeps its own rules, unless a flag or a named config says otherwise.
    config = (
        options.read_config() if options.config else empty_config(options.overrides, options.host)
    )
    cautions_before = weakening.cautions_of(results)
    rules = config.rules(results.rules)
    results.rules = strictest(rules, results.rules) if results.is_held_to_base else rules
    config.raise_problems()
    if options.overrides.baseline:
        _replace_baseline(results, options.overrides.baseline, files)
    _replace_cautions(results, cautions_before)
    if results.verdict != "invalid":
        decide(results)
    return Outcome(results, _merged_trace(paths, files))


def _replace_baseline(results: Results, name: str, files: Files) -> None:
    baseline = store.read_baseline(Path(name), files, required=True)
    assert baseline
    baseline = renames.follow_renames(baseline, results)
    results.has_baseline = True
    for target in results.targets:
        target.baseline, target.blame = baseline.targets.get(target.name), None


def _replace_cautions(results: Results, before: list[str]) -> None:
    """Say what is weaker under the new baseline and rules, in place of what was under the old."""
    now = weakening.cautions_of(results)
    if now != before:
        kept = [caution for caution in results.cautions if caution not in before]
        results.cautions = list(dict.fromkeys([*now, *kept]))


def _merged_trace(result_paths: list[Path], files: Files) -> Trace:
    trace = Trace()
    for path in (path.with_name("trace.json") for path in result_paths):
        with suppress(InvalidInput):  # a trace is only evidence, and is often not passed along
            part = store.parse_record(Trace, files.text(path), display(path))
            trace.left_out += part.left_out
            trace.trials += part.trials
    return trace
