"""Work from runs that are already paid for: merge them, decide them again, count what is left."""

from contextlib import suppress
from dataclasses import replace
from glob import glob
from pathlib import Path

from gate.core.errors import InvalidInput, Problem
from gate.core.figures import counted
from gate.core.results import Results, Trace
from gate.pipeline import run as pipeline
from gate.pipeline.options import Options
from gate.pipeline.run import Outcome
from gate.runner.suites import Runner
from gate.runner.trials import planned_trials
from gate.storage import store
from gate.suite.config import Config
from gate.suite.load import load_suite
from gate.system.files import Files, display
from gate.verdict import baselines, shards
from gate.verdict.rules import decide
from gate.verdict.setups import blank_results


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
    files = Files(options.workspace)
    if len(paths) > 1 and any(path.resolve().parent == options.out_dir.resolve() for path in paths):
        raise InvalidInput(Problem("the reports would overwrite a shard", "choose another --out"))
    results = shards.merged([(display(path), store.read_results(path, files)) for path in paths])
    # A stored run keeps its own rules, unless a flag or a named config says otherwise.
    config = Config(options, look_around=False)
    results.rules = config.rules(results.rules)
    config.raise_problems()
    if options.baseline and (
        baseline := store.read_baseline(Path(options.baseline), files, required=True)
    ):
        ids = {
            t.name: frozenset([*(c.id for c in t.cases), *t.not_selected]) for t in results.targets
        }
        baselines.require_overlap(baseline, ids, options.baseline)
        for target in results.targets:
            target.baseline, target.blame = baseline.targets.get(target.name), None
    if results.verdict != "invalid":
        decide(results)
    trace = Trace()
    for path in (path.with_name("trace.json") for path in paths):
        with suppress(InvalidInput):  # a trace is only evidence, and is often not passed along
            part = store.parse_record(Trace, files.text(path), display(path))
            trace = Trace(
                left_out=trace.left_out + part.left_out, trials=trace.trials + part.trials
            )
    return Outcome(results, trace)


def last_failures(options: Options) -> frozenset[tuple[str, str]]:
    path = options.out_dir / "results.json"
    if not path.exists():
        raise InvalidInput(
            Problem(f"--failed needs the last run's {display(path)}", "run without it")
        )
    last = store.read_results(path, Files(options.workspace))
    if last.command != "run" or not last.targets:
        raise InvalidInput(Problem("the last command ran no cases", "run without --failed"))
    bad = [
        (t.name, c.id)
        for t in last.targets
        for c in t.cases
        if c.breaks or c.status in ("fail", "error")
    ]
    if not bad:
        raise InvalidInput(Problem("no case failed in the last run", "run without --failed"))
    return frozenset(bad)


def dry_run(options: Options) -> Outcome:
    suite = replace(load_suite(options, live=False), blame=False)
    known = blank_results(suite, None, options)
    known.rules = replace(known.rules, confirm=0)
    if cache := options.cache and pipeline.open_cache(suite, replace(options, offline=True)):
        Runner(suite, cache, lambda *_: None).run(known)
    lines, total = [], 0
    for target, result in zip(suite.targets, known.targets, strict=True):
        requests = replayed = 0
        for case, found in zip(target.selected, result.cases, strict=True):
            for trial in () if case.skip else found.trials or planned_trials(target):
                replayed += trial.replayed
                requests += 0 if trial.answered else max(1, len(case.steps) - trial.replayed)
        cached = f", and {replayed:,} replayed" * bool(cache)
        lines.append(
            f"{target.name}: {counted(len(result.cases), 'case')}, "
            f"{counted(requests, 'request')}{cached}."
        )
        total += requests
    lines.append(
        f"{counted(total, 'request')} in all, at one for each step. None was sent. Retries, calls "
        "made one at a time, a judge, `confirm` and --blame add to that."
    )
    if suite.max_requests is not None and total > suite.max_requests:
        lines.append(f"The run would stop at `max_requests`, which is {suite.max_requests:,}.")
    return Outcome(Results(), plan="\n".join(lines))
