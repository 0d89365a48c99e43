"""Run a suite against its baseline."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gate.commands import outcome
from gate.commands.base_branch import BaseBranch, choose_baseline
from gate.commands.caching import keep_what_passed, open_cache, since_the_last_merge, with_cache_of
from gate.commands.layout import blank_run, held_to_baseline, with_misfits
from gate.commands.options import Options
from gate.commands.outcome import Outcome, masked_outcome
from gate.core.errors import InvalidInput, Problem
from gate.core.judgement import Judgement, TargetResult
from gate.core.run import Run
from gate.engine.rounds import Runner
from gate.storage import store
from gate.suite.config.overrides import DEFAULT_CONFIG
from gate.suite.config.reading import masked_problem
from gate.suite.load import build_suite
from gate.suite.model import Suite, SuiteTarget
from gate.system.files import Files, display
from gate.system.pool import Progress
from gate.system.tuning import plugins_off
from gate.targets.session import Session
from gate.targets.started import started_targets
from gate.targets.traces import TraceBook
from gate.verdict.judge import judge

if TYPE_CHECKING:
    from gate.engine.blame.places import Places


def run(options: Options, progress: Progress, base: BaseBranch | None = None) -> Outcome:
    try:
        return _run(options, progress, base, [])
    except InvalidInput as error:
        if not all(problem.misfit for problem in error.problems):
            raise
        from gate.commands.misfits import explained

        return _run(options, progress, base, explained(error.problems, options))


def _run(
    options: Options, progress: Progress, base: BaseBranch | None, misfits: list[Problem]
) -> Outcome:
    """With `misfits`, the cases that no longer fit their tools are loaded all the same."""
    with plugins_off():
        suite, options = load_for_playing(options, lenient=bool(misfits))
        chosen = choose_baseline(suite, options, base)

    def lay_out(suite: Suite) -> Run:
        blank = blank_run(suite, chosen.baseline, options)
        return replace(
            with_misfits(blank, misfits),
            cautions=chosen.cautions,
            notices=[*misfits, *blank.notices, *chosen.notices],
            is_held_to_base=chosen.is_held_to_base,
        )

    whole = TraceBook("all", is_whole=True) if options.verbose > 1 else None
    results, traces = play_suite(chosen.suite, lay_out, options, progress, whole_trace=whole)
    if options.verbose:
        from gate.commands.verbose import verbose_outcome

        return verbose_outcome(results, traces, whole, chosen.suite)
    return masked_outcome(results, traces, chosen.suite.masker)


def load_suite(options: Options, *, live: bool) -> Suite:
    return build_suite(options.read_config(), options.filters, live=live)


def load_for_playing(
    options: Options, *, recording: bool = False, lenient: bool = False
) -> tuple[Suite, Options]:
    config = options.read_config()
    config.loading.lenient = lenient
    options = with_cache_of(config, options, recording=recording)
    suite = build_suite(config, options.filters, live=options.is_live)
    if options.no_key:  # a miss will say so, and a run without one needs no key
        notices = tuple(each for each in suite.notices if "is not set" not in each.message)
        suite = replace(suite, notices=notices)
    return suite, options


def play_suite(
    suite: Suite,
    lay_out: Callable[[Suite], Run],
    options: Options,
    progress: Progress,
    *,
    recording: bool = False,
    whole_trace: TraceBook | None = None,
) -> tuple[Judgement, TraceBook]:
    """Run the trials and judge them. `lay_out` gets the suite once all its tools are known."""

    def while_waiting(done: int, total: int) -> None:
        progress(done, total)
        if done:
            outcome.prepare_reports()
            session.traces.mask_ahead(suite.masker)

    def places(target: SuiteTarget, result: TargetResult) -> "Places":
        from gate.engine.blame.places import Places

        config = Path(options.config or DEFAULT_CONFIG)
        written = [options.out_dir, Path(options.cache)] if options.cache else [options.out_dir]
        return Places(target, result, config, written, options.host.workspace)

    cache = open_cache(suite, options)
    session = Session(
        suite.limits,
        while_waiting,
        keeps_conversations=options.verbose > 0,
        whole_trace=whole_trace,
    )
    try:
        with started_targets(suite, session, cache, is_thorough=recording) as (whole, targets):
            blank = lay_out(whole)
            runner = Runner(held_to_baseline(whole, blank), session, cache, targets)
            played = runner.play(
                since_the_last_merge(blank, cache), blame_in=places if options.blame else None
            )
    except InvalidInput as error:  # an agent that cannot start may print a key as it fails
        raise InvalidInput(*(masked_problem(suite.masker, p) for p in error.problems)) from None
    if options.host.why_no_secrets and runner.was_refused_access:
        caution = f"There may have been no key: {options.host.why_no_secrets}."
        played = replace(played, cautions=[*played.cautions, caution])
    judgement = judge(played)
    if cache:
        keep_what_passed(cache, blank, judgement, suite, options)
    if cache and cache.failure:
        notice = Problem(f"some replies were not cached: {cache.failure}")
        judgement = replace(judgement, notices=[*judgement.notices, notice])
    with suppress(KeyboardInterrupt):  # the verdict is whole without the places
        pairs = zip(whole.targets, judgement.targets, strict=True)
        marked = [places(t, result).marked() if result.changes else result for t, result in pairs]
        judgement = replace(judgement, targets=marked)
    return judgement, session.traces


def only_last_failures(options: Options) -> Options:
    """Narrow the filters to the cases that failed or got no answer in the last run."""
    path = options.out_dir / "results.json"
    if not path.exists():
        message = f"--failed needs the last run's {display(path)}"
        raise InvalidInput(Problem(message, "run without it"))
    last = store.read_results(path, Files(options.host.workspace))
    if last.command != "run" or not last.targets:
        raise InvalidInput(Problem("the last command ran no cases", "run without --failed"))
    failures = frozenset(
        (target.name, case.id)
        for target in last.targets
        for case in target.cases
        if case.breaks or case.status in ("fail", "error")
    )
    if not failures:
        raise InvalidInput(Problem("no case failed in the last run", "run without --failed"))
    return replace(options, filters=replace(options.filters, only=failures))
