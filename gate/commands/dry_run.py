"""Count the requests that a run would send, estimate what they cost, and send none."""

from collections.abc import Iterator
from dataclasses import replace

from gate.commands.caching import open_cache, with_cache_of
from gate.commands.layout import blank_run
from gate.commands.options import Options
from gate.commands.outcome import Outcome
from gate.commands.run import load_suite
from gate.core.chat import Usage
from gate.core.figures import CHARACTERS_A_TOKEN, SHORTEST_CACHED_PREFIX, counted, tokens_in
from gate.core.judgement import Judgement
from gate.core.limits import Rules
from gate.core.run import TargetRun
from gate.engine.rounds import Runner
from gate.protocols.endpoint import Endpoint
from gate.reports.spending import money
from gate.suite.model import Case, SuiteTarget
from gate.targets.pacing import prefix_of, prefix_size
from gate.targets.session import Session
from gate.targets.started import started_targets
from gate.verdict.confirmation import BASELINE_ROUNDS, allowance, opening_trials

_TOKENS_A_REPLY = 100


def dry_run(options: Options, *, recording: bool = False) -> Outcome:
    suite = load_suite(options, live=False)
    options = with_cache_of(options.read_config(), options, recording=recording)
    options = replace(options, cache=None if options.fresh else options.cache)
    cache = open_cache(suite, replace(options, offline=True)) if options.cache else None
    session = Session(suite.limits)
    with started_targets(suite, session, cache, sends=cache is not None) as (suite, targets):
        rules = suite.rules if recording else replace(suite.rules, confirm=0)
        known = replace(blank_run(suite, None, options), recording=recording, rules=rules)
        if cache:
            known = Runner(suite, session, cache, targets).play(known)
    lines, estimates, total = [], [], 0
    for target, result in zip(suite.targets, known.targets, strict=True):
        depth = _depth(target, known.rules)
        left = list(_requests_left(target, result, depth))
        requests = sum(number for _, number in left)
        total += requests
        line = (
            f"{target.name}: {counted(len(result.cases), 'case')}, {counted(requests, 'request')}"
        )
        if options.cache:
            line += f", and {sum(trial.replayed for trial in result.trials()):,} replayed"
        lines.append(f"{line}.")
        if requests and not target.endpoint.is_agent:
            estimates.append(f"{target.name}: {_estimate(left, target.endpoint)}.")
    lines.append(f"{counted(total, 'request')} in all, at one for each step. None was sent.")
    if recording and known.rules.confirm:
        every, flaky = BASELINE_ROUNDS
        every = allowance(known.rules, every)
        lines.append(
            f"That includes up to {counted(every, 'extra trial')} a case, which `confirm` pays for "
            f"once. Each flaky case gets up to {allowance(known.rules, flaky, every)} more."
        )
    lines.append("Retries, calls made one at a time and a judge add to that.")
    if not recording:
        lines[-1] += " So do `confirm` and --blame, when they are needed."
    if any(target.endpoint.app for target in suite.targets):
        lines.append("So do an app's hand-offs, and the requests that it makes without tools.")
    if any(target.endpoint.run_tools for target in suite.targets):
        lines.append("No tool was run. The results of `run_tools` add input tokens.")
    if estimates:
        lines.append(
            f"An estimate, at {CHARACTERS_A_TOKEN} characters a token and {_TOKENS_A_REPLY} tokens "
            "a reply (a model that reasons uses more):"
        )
        lines += estimates
    most = suite.limits.max_requests
    if most is not None and total > most:
        lines.append(f"The run would stop at `max_requests`, which is {most:,}.")
    return Outcome(Judgement(), plan="\n".join(lines))


def _depth(target: SuiteTarget, rules: Rules) -> int:
    """The extra trials that a baseline gives every case."""
    ways = len(target.endpoint.streams)
    return allowance(rules, BASELINE_ROUNDS[0]) // ways * ways


def _requests_left(
    target: SuiteTarget, replayed: TargetRun, depth: int
) -> Iterator[tuple[Case, int]]:
    trials_each = len(opening_trials(target.temperatures, target.endpoint.streams)) + depth
    for case, found in zip(target.selected, replayed.cases, strict=True):
        if case.skip:
            continue
        requests = max(0, trials_each - len(found.trials)) * len(case.steps)
        for trial in found.trials:
            if not trial.answered:
                requests += max(1, len(case.steps) - trial.replayed)
        if requests:
            yield case, requests


def _estimate(left: list[tuple[Case, int]], endpoint: Endpoint) -> str:
    usage = _usage_of(left)
    text = f"about {usage.input_tokens:,} input and {usage.output_tokens:,} output tokens"
    prices = endpoint.prices
    if not prices:
        return f"{text}; set `prices` to see dollars"
    text += f", or {money(prices.cost_of(replace(usage, cached_tokens=0)))}"
    if endpoint.prompt_cache and usage.cached_tokens and prices.cached is not None:
        text += f" ({money(prices.cost_of(usage))} if the prompt cache holds)"
    return text


def _usage_of(left: list[tuple[Case, int]]) -> Usage:
    sizes: dict[tuple[str, ...], int] = {}
    usage = Usage()
    for case, requests in left:
        prefix, repeats = prefix_of(case), requests
        if prefix not in sizes:
            sizes[prefix], repeats = prefix_size(case), requests - 1
        size = sizes[prefix]
        cached = size * repeats if size >= SHORTEST_CACHED_PREFIX else 0
        usage += Usage((size + _own_tokens(case)) * requests, _TOKENS_A_REPLY * requests, cached)
    return usage


def _own_tokens(case: Case) -> int:
    """Estimate what the case's average request holds beyond its prefix."""
    history = [message.text for message in case.history]
    history += [call.arguments for message in case.history for call in message.calls]
    so_far, sizes = tokens_in(case.instruction + "".join(history)), []
    for step in case.steps:
        so_far += tokens_in(step.user or "")
        sizes.append(so_far)
        so_far += _TOKENS_A_REPLY
    return sum(sizes) // len(sizes)
