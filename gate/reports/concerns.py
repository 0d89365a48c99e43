"""The one list of things that call for a look. "Safe to merge" needs it to be empty."""

from collections import Counter
from collections.abc import Callable, Iterator

from gate.core.chat import Tool
from gate.core.figures import counted, listed
from gate.core.judgement import CaseResult, Judgement, TargetResult
from gate.core.kinds import FindingKind
from gate.core.trials import Trial
from gate.protocols.tools import carrier_of, is_lost
from gate.reports import evidence, noise, tool_changes
from gate.reports.words import failures_title, noun

Check = Callable[[Judgement, TargetResult], Iterator[str]]
_FEWEST_WARM_FAILURES = 3


def found(results: Judgement, checks: tuple[Check, ...]) -> list[str]:
    """Apply the checks to every target, in the order of the checks."""
    several = len(results.targets) > 1
    return [
        f"`{target.name}`: {sentence}" if several else sentence
        for check in checks
        for target in results.targets
        for sentence in check(results, target)
    ]


def worsened(results: Judgement, target: TargetResult) -> Iterator[str]:
    if cases := [case for case in target.cases if case.change == "worsened"]:
        title = failures_title(results, target, cases)
        names = listed([case.id for case in cases], 3)
        yield f"{title}: {names}. {evidence.before_and_now(target, cases)}"


def new_failures(results: Judgement, target: TargetResult) -> Iterator[str]:
    cases = [c for c in target.cases if evidence.is_new_failure(c) and c.change != "worsened"]
    if spread := noise.thin_spread(results, target):
        yield spread
    elif cases:
        yield f"{failures_title(results, target, cases)}: {listed([c.id for c in cases], 3)}."


def agent_failures(results: Judgement, target: TargetResult) -> Iterator[str]:
    trials = [trial for trial in target.trials() if trial.agent_failed]
    if not trials:
        return
    ids = [case.id for case in target.cases if any(t.agent_failed for t in case.trials)]
    yield f"The agent itself failed in {counted(len(trials), 'trial')} of {listed(ids, 3)}."


def lost_trials(results: Judgement, target: TargetResult) -> Iterator[str]:
    silent = [t for t in target.trials() if t.status == "error" and not t.agent_failed]
    if silent and not target.inconclusive:
        yield f"{counted(len(silent), 'trial')} got no answer: {silent[0].error}."


def no_baseline(results: Judgement, target: TargetResult) -> Iterator[str]:
    if not target.baseline and not results.is_checklist:
        held = "every case was expected to pass" if target.compared else "`min_accuracy` decided"
        yield f"There is no baseline, so {held}, and no change to the tools or cases can show."


def nothing_passes(results: Judgement, target: TargetResult) -> Iterator[str]:
    if target.compared and target.compared.before.accuracy == target.metrics.accuracy == 0:
        yield "No case passes, here or in the baseline, so accuracy cannot fall."


def warm_failures(results: Judgement, target: TargetResult) -> Iterator[str]:
    """No baseline has the unscored trials, so only a fault in most cases is worth a stop."""
    passing = [case for case in target.cases if case.status == "pass"]
    ids = [
        case.id
        for case in passing
        if any(trial.findings and trial.is_opening and not trial.scored for trial in case.trials)
    ]
    if len(ids) >= _FEWEST_WARM_FAILURES and 2 * len(ids) > len(passing):
        yield (
            f"{len(ids):,} of {counted(len(passing), 'passing case')} fail at a temperature "
            f"that is not scored: {listed(ids, 3)}."
        )


def near_misses(results: Judgement, target: TargetResult) -> Iterator[str]:
    ids = [
        case.id
        for case in target.cases
        if not case.breaks
        if any(_would_break_a_rule(case, trial) for trial in case.trials if trial.variation)
    ]
    if ids:
        yield (
            f"A mandatory, critical or forbidden finding came only in varied trials of "
            f"{listed(ids, 3)}, so a small edit may tip it."
        )


def _would_break_a_rule(case: CaseResult, trial: Trial) -> bool:
    is_forbidden = any(each.kind is FindingKind.FORBIDDEN_CALL for each in trial.findings)
    return (
        is_forbidden
        or (case.mandatory and trial.no_call)
        or (case.critical and bool(trial.findings))
    )


def untested_tools(results: Judgement, target: TargetResult) -> Iterator[str]:
    # A tool whose cases have newly failed was tested, and the report shows how that went.
    regressed = [case for case in target.cases if case.change == "regressed"]
    tested = {name for case in regressed for way in case.expected_tools for name in way.required}
    names = [name for name in target.untested_tools if name not in tested]
    if names and not results.shard:  # another shard may call them
        yield f"Changed but untested: no passing case calls {listed(names)}."


def untested_in_the_app(results: Judgement) -> list[str]:
    """Name the tools whose calls an application could not be given."""
    apps = [trial.app for target in results.targets for trial in target.trials() if trial.app]
    return sorted({name for app in apps for name in app.untested})


def app_gaps(results: Judgement, target: TargetResult) -> Iterator[str]:
    apps = {case.id: [t.app for t in case.trials if t.app] for case in target.cases}
    if names := sorted({name for each in apps.values() for app in each for name in app.untested}):
        yield (
            f"The gate answered {listed(names)} in the app's place. `app.stand_ins` can name a "
            "function that was not found, and `run_tools` what may really run."
        )
    passing = [case.id for case in target.cases if case.status == "pass"]
    if ids := [name for name in passing if any("ended" in app.omitted for app in apps[name])]:
        yield f"The app did not end well on the gate's closing text in {listed(ids, 3)}."
    if ids := [name for name in passing if any(app.was_silent for app in apps[name])]:
        yield f"The app gave no answer in {listed(ids, 3)}, so only the model's text was checked."
    known = target.baseline.cases if target.baseline else {}
    if any(apps[name] and name in known and known[name].app_did is None for name in passing):
        what = "the app did" if target.setup.is_apps else "the tools returned"
        yield f"The baseline does not say what {what}, so a lapse goes unseen: record it again."


def lost_tools(results: Judgement, target: TargetResult) -> Iterator[str]:
    protocol = target.setup.protocol
    tools = [Tool.from_definition(each) for each in target.setup.tools.values() if "native" in each]
    if names := sorted({tool.name for tool in tools if is_lost(tool, carrier_of(protocol))}):
        yield f"Not offered, since `{protocol}` cannot carry them: {listed(names)}."


def cases_gone(results: Judgement, target: TargetResult) -> Iterator[str]:
    # Even a recorded skip is told: the case may have run again since, with no new recording.
    gone = {
        "removed": target.removed,
        "now skipped": [case.id for case in target.cases if case.skip and case.change != "new"],
    }
    if parts := [f"{how} {listed(ids)}" for how, ids in gone.items() if ids]:
        yield f"In the baseline, but not run: {'; '.join(parts)}."


def filters(results: Judgement, target: TargetResult) -> Iterator[str]:
    if target.not_selected and not results.shard:  # a shard leaves cases to the others
        total = len(target.cases) + len(target.not_selected)
        yield f"Filters selected only {len(target.cases):,} of {counted(total, noun(results))}."


def undecided_checks(results: Judgement, target: TargetResult) -> Iterator[str]:
    if unsure := [case.id for case in target.cases if any(t.undecided for t in case.trials)]:
        yield f"The text was too short to check its language in {listed(unsure)}."


def protocol_warnings(results: Judgement, target: TargetResult) -> Iterator[str]:
    if results.is_checklist:
        return
    warnings = Counter(warning for case in target.cases for warning in case.new_warnings)
    kind = "New protocol warning" if target.baseline else "Protocol warning"
    for warning, cases in warnings.most_common(3):
        yield f"{kind} in {counted(cases, 'case')}: {warning}."


def drafts(results: Judgement, target: TargetResult) -> Iterator[str]:
    ids = [c.id for c in target.cases if c.metadata.get("review") == "pending" and not c.skip]
    if ids:
        yield f"Drafts that still have `review: pending`: {listed(ids, 3)}."


FAILURES: tuple[Check, ...] = (worsened, new_failures)
# What the run did not check, or could not.
GAPS: tuple[Check, ...] = (
    agent_failures,
    noise.unfinished_confirmation,
    lost_trials,
    no_baseline,
    nothing_passes,
    warm_failures,
    near_misses,
    untested_tools,
    app_gaps,
    lost_tools,
    cases_gone,
    filters,
    undecided_checks,
    protocol_warnings,
    drafts,
)
ALL = (tool_changes.broken_callers, *FAILURES, *GAPS)
