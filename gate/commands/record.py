"""Record a baseline, from a new run or from one that is already paid for."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from gate.commands.layout import blank_run
from gate.commands.options import Options
from gate.commands.outcome import Outcome, masked_outcome
from gate.commands.present_tools import present_tools
from gate.commands.run import load_for_playing, load_suite, play_suite
from gate.core.baseline import Baseline, BaselineTarget
from gate.core.errors import InvalidInput, Problem
from gate.core.figures import counted, listed
from gate.core.judgement import Judgement, TargetResult
from gate.core.run import Run, TargetRun
from gate.core.trials import FORMAT_VERSION
from gate.reports.masked import masked, without_keys
from gate.storage import store
from gate.storage.baseline.file import StoredBaseline
from gate.storage.baseline.usage import UsageByCase, updated_usage
from gate.suite.model import Suite, SuiteTarget
from gate.system import disk, user_files
from gate.system.files import Files, display
from gate.system.pool import Progress
from gate.verdict.baseline import recording, renames
from gate.verdict.baseline.snapshots import setup_of
from gate.verdict.judge import judge


def record_baseline(options: Options, progress: Progress) -> Outcome:
    suite, options = load_for_playing(options, recording=True)
    _read_earlier(suite, options)  # so that a run that cannot be recorded is not paid for
    disk.require_writable(suite.baseline_path)

    def lay_out(suite: Suite) -> Run:
        return replace(blank_run(suite, None, options), recording=True)

    results, traces = play_suite(suite, lay_out, options, progress, recording=True)
    results, recorded = _record(results, suite, options)
    return replace(masked_outcome(results, traces, suite.masker), recorded=recorded)


def record_finished_run(options: Options, source: Path) -> Outcome:
    suite, files = load_suite(options, live=False), Files(options.host.workspace)
    results = store.read_results(source, files)
    if results.command != "run" or results.verdict == "invalid":
        advice = "give the results.json of a finished `toolcall-gate run`"
        raise InvalidInput(Problem("these results hold no run to record", advice, display(source)))
    current = {target.name: target for target in suite.targets}
    is_filtered = options.filters.target or options.filters.narrows_cases
    targets = [
        _to_record(target, current.get(target.name), options.filters.narrows_cases)
        for target in results.targets
        if target.name in current or not is_filtered
    ]
    run: Run = results
    judged = judge(replace(run, targets=targets, recording=True, cautions=[]))
    results, recorded = _record(judged, suite, options)
    return Outcome(masked(results, suite.masker), recorded=recorded)


def record_tools(options: Options) -> Outcome:
    """Record today's tools and the rules on them, and keep all else. No model is asked."""
    present = present_tools(options)
    suite, now = present.suite, present.suite.rules
    path = Files(options.host.workspace).inside(suite.baseline_path)
    with disk.locked(path):
        earlier = store.read_earlier_baseline(path, Files(options.host.workspace))
        if earlier.is_beyond_repair or earlier.disputed:
            advice = "resolve it, or record every case with `toolcall-gate baseline`"
            raise InvalidInput(Problem("the baseline has a merge conflict", advice, display(path)))
        stored = earlier.stored or StoredBaseline(Baseline(FORMAT_VERSION, {}), {})
        targets = dict(stored.baseline.targets)
        for name in present.setups:
            old = targets.get(name, BaselineTarget({}))
            setup = without_keys(present.in_place_of(name, old.setup), suite.masker)
            rules = replace(old.rules or now, max_token_growth=now.max_token_growth)
            targets[name] = replace(old, setup=setup, rules=rules)
        baseline = replace(stored.baseline, targets=dict(sorted(targets.items())))
        if not options.dry_run:
            store.write_baseline(path, replace(stored, baseline=baseline), earlier.text, ())
    tools = counted(
        len({label for each in present.setups.values() for label in each.tools}), "tool"
    )
    if options.dry_run:
        return Outcome(Judgement(), plan=f"This would record {tools} in {display(path)}.")
    return Outcome(Judgement(), plan=f"Recorded {tools} in {display(path)}. Commit it.")


def _to_record(target: TargetRun, current: SuiteTarget | None, narrows_cases: bool) -> TargetRun:
    target = replace(target, baseline=None, blame=None, follows_a_merge=False)
    if current is None:
        return target
    if narrows_cases:
        wanted = {case.id for case in current.selected}
        others = [case.id for case in target.cases if case.id not in wanted]
        cases = [case for case in target.cases if case.id in wanted]
        target = replace(target, cases=cases, not_selected=target.not_selected + others)
    # Results are masked. The files hold the same setup unmasked, if nothing has changed.
    setup = setup_of(current)
    return replace(target, setup=setup) if setup.digests == target.setup.digests else target


def recorded_targets(suite: Suite, options: Options) -> set[str]:
    """Name the targets that the baseline has, and raise if it cannot be updated."""
    stored = _read_earlier(suite, options).stored
    if stored is None:
        return set()
    disk.require_writable(suite.baseline_path)
    return set(renames.for_suite(stored.baseline, suite).targets)


def record_cases(
    results: Judgement,
    suite: Suite,
    options: Options,
    checked: set[str],
    along: Iterable[user_files.FileChange],
) -> tuple[Judgement, str]:
    """Record the cases of these results, and keep every other entry."""
    return _record(results, replace(suite, is_partial=True), options, checked, along)


def _record(
    results: Judgement,
    suite: Suite,
    options: Options,
    whole: set[str] | None = None,
    along: Iterable[user_files.FileChange] = (),
) -> tuple[Judgement, str]:
    """Give the judgement with the recording's warnings, and the baseline's path if it has one."""
    if why := recording.why_not_recordable(results):
        aborted = f"no baseline was written, since {why}"
        return replace(results, verdict="inconclusive", aborted=aborted), ""
    keyless = [replace(t, setup=without_keys(t.setup, suite.masker)) for t in results.targets]
    results = replace(results, targets=keyless)
    path = Files(options.host.workspace).inside(suite.baseline_path)
    with disk.locked(path):
        earlier = _read_earlier(suite, options)  # another recording may have ended meanwhile
        old = earlier.stored.baseline if earlier.stored else None
        old = renames.for_recording(old, results, suite)
        if old and suite.is_partial:
            results = replace(results, targets=[_sparing_others(old, t) for t in results.targets])
        if whole is None:
            whole = {target.name for target in results.targets if not target.not_selected}
        new = recording.updated(old, results, whole)
        usage = _usage(earlier.stored, results)
        is_changed = store.write_baseline(path, StoredBaseline(new, usage), earlier.text, along)
    notices = list(results.notices)
    if not is_changed:
        notices.append(Problem("nothing has changed, so the baseline stays as it was"))
    notices += [*recording.warnings_for(old, new, results), *_conflict_warnings(earlier, new)]
    return replace(results, notices=notices), display(path)


def _read_earlier(suite: Suite, options: Options) -> store.EarlierBaseline:
    earlier = store.read_earlier_baseline(suite.baseline_path, Files(options.host.workspace))
    filters = options.filters
    if earlier.is_beyond_repair and (filters.target or filters.narrows_cases or suite.is_partial):
        message = "the sides of this merge conflict cannot be read, so no entry could be kept"
        advice = "record every case, with no filter, or take one side with `git checkout --ours`"
        raise InvalidInput(Problem(message, advice, display(suite.baseline_path)))
    return earlier


def _sparing_others(old: Baseline, target: TargetResult) -> TargetResult:
    """Count the entries that this run's dataset lacks as filtered out, so that they stay."""
    entries = old.targets[target.name].cases if target.name in old.targets else {}
    known = {*target.not_selected, *(case.id for case in target.cases)}
    others = [name for name in entries if name not in known]
    return replace(target, not_selected=target.not_selected + others)


def _usage(old: StoredBaseline | None, results: Judgement) -> dict[str, UsageByCase]:
    usage = dict(old.usage) if old else {}
    for target in results.targets:
        before = old.baseline.targets.get(target.name) if old else None
        usage[target.name] = updated_usage(usage.get(target.name, {}), before, target)
    return usage


def _conflict_warnings(earlier: store.EarlierBaseline, new: Baseline) -> Iterator[Problem]:
    if earlier.is_beyond_repair:
        yield Problem("the sides of the merge conflict could not be read, so no entry was kept")
    for target, cases in sorted(earlier.disputed.items()):
        lost = [case for case in cases if case not in new.targets[target].cases]
        if lost:
            message = (
                f"the sides of the merge conflict disagree on {listed(lost)} of `{target}`, "
                "which did not run and now have no baseline"
            )
            yield Problem(message, "record them too")
