"""How often the real verdict code is wrongly red, and how often it catches a drop. Seeded.

Usage: confirm.py [ROUNDS [noise|edits]].

A simulated case is dead (5%), flaky (it passes with odds between 0.2 and 0.9) or steady. For
`noise`, trials are independent. For `edits`, the model gives one request the same answer every
time, and only an edit or a variation draws anew.
"""

import random
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace

from tabulate import tabulate

from gate.core.baseline import BaselineTarget
from gate.core.judgement import Judgement
from gate.core.kinds import FindingKind
from gate.core.limits import Rules
from gate.core.run import CaseRun, PlacedTrial, Run, TargetRun
from gate.core.snapshot import Snapshot
from gate.core.trials import Finding, Tally
from gate.verdict.baseline.recording import updated
from gate.verdict.confirmation import next_round
from gate.verdict.judge import judge

SUITES = ((30, 0.15), (30, 0.4), (12, 0.15), (100, 0.15))
PLAIN, AUTO = Rules(), Rules(confirm="auto")
AS_INIT_WRITES = Rules(confirm="auto", max_regressions=0, metric_drops={"tool_selection": 0.05})
RIGHT = Tally(right_tools=1)
WRONG = [Finding(FindingKind.WRONG_TOOL, "")]

Odds = list[float]
Change = Callable[[Odds, list[int]], Odds]  # also takes the steady cases, in a random order


def nothing_changes(odds: Odds, steady: list[int]) -> Odds:
    return odds


def scaled(odds: Odds, cases: list[int], factor: float) -> Odds:
    return [chance * factor if n in cases else chance for n, chance in enumerate(odds)]


def a_tenth_break(odds: Odds, steady: list[int]) -> Odds:
    return scaled(odds, steady[: max(1, len(odds) // 10)], 0)


def a_fifth_fail_half_the_time(odds: Odds, steady: list[int]) -> Odds:
    return scaled(odds, steady[: round(len(odds) / 5)], 0.5)


def all_a_little_worse(odds: Odds, steady: list[int]) -> Odds:
    return scaled(odds, list(range(len(odds))), 1 - 0.1 * len(odds) / sum(odds))


def one_breaks(odds: Odds, steady: list[int]) -> Odds:
    return scaled(odds, steady[:1], 0)


DROPS = (a_tenth_break, a_fifth_fail_half_the_time, all_a_little_worse)


def draw_odds(flaky: float, rng: random.Random) -> float:
    draw = rng.random()
    if draw < 0.05:
        return 0
    return rng.uniform(0.2, 0.9) if draw < 0.05 + flaky else 1


def simulate(
    odds: Odds, baseline: BaselineTarget | None, rules: Rules, rng: random.Random, row: "Row"
) -> Judgement:
    by_request: dict[tuple[str, int], float] = defaultdict(rng.random)

    def played(planned: PlacedTrial) -> PlacedTrial:
        draw = by_request[planned.case, planned.trial.variation] if row.repeats else rng.random()
        if draw < odds[int(planned.case)]:
            trial = replace(planned.trial, status="pass", signature="pass", tally=RIGHT)
        else:
            trial = replace(planned.trial, status="fail", signature="fail", findings=WRONG)
        return replace(planned, trial=trial)

    cases = [CaseRun(str(n)) for n in range(len(odds))]
    target = TargetRun(
        "t", cases=cases, setup=Snapshot(temperatures=[0, 0, 0.3]), baseline=baseline
    )
    run = Run(rules=rules, targets=[target], recording=baseline is None, vary=row.vary)
    while planned := next_round(run):
        run = run.with_trials(map(played, planned))
    return judge(run)


def plain_runs(results: Judgement) -> float:
    """What a run cost, as a multiple of three trials a case."""
    (target,) = results.targets
    return len(list(target.trials())) / (3 * len(target.cases))


@dataclass(frozen=True)
class Row:
    size: int
    flaky: float
    rules: Rules
    changes: tuple[Change, ...]
    rounds: int
    deep_baseline: bool = True
    repeats: bool = False  # a request always gets the same answer, and each run follows an edit
    vary: bool = True


def measure(row: Row) -> list[str]:
    """The share of red runs with no change and under each change, then the two costs."""
    rng = random.Random(f"{row.size}/{row.flaky}")
    reds = dict.fromkeys((nothing_changes, *row.changes), 0)
    run_cost = baseline_cost = 0.0
    recording_rules = row.rules if row.deep_baseline else replace(row.rules, confirm=0)
    for _ in range(row.rounds):
        odds = [draw_odds(row.flaky, rng) for _ in range(row.size)]
        steady = [n for n, chance in enumerate(odds) if chance == 1]
        rng.shuffle(steady)
        recording = simulate(odds, None, recording_rules, rng, row)
        baseline_cost += plain_runs(recording)
        baseline = updated(None, recording, ["t"]).targets["t"]
        for change in reds:
            results = simulate(change(odds, steady), baseline, row.rules, rng, row)
            if results.verdict == "fail":
                reds[change] += 1
            if change is nothing_changes:
                run_cost += plain_runs(results)
    shares = [f"{count / row.rounds:.2%}" for count in reds.values()]
    return [*shares, *(f"{cost / row.rounds:.2f}×" for cost in (run_cost, baseline_cost))]


def show(title: str, rows: list[Row], changes: list[str], pool: ProcessPoolExecutor) -> None:
    cells = []
    for row, figures in zip(rows, pool.map(measure, rows), strict=True):
        rule = "`auto`" if row.rules.confirm else "off"
        if not row.deep_baseline:
            rule += ", shallow baseline"
        if not row.vary:
            rule += ", `vary: false`"
        cells.append([f"{row.size}, {row.flaky:.0%}", rule, *figures])
    headers = ["Cases, flaky", "`confirm`", "False reds", *changes, "Requests, unchanged"]
    table = tabulate(cells, [*headers, "Baseline"], "pipe", disable_numparse=True)
    print(f"{title}\n\n{table}\n", flush=True)


def main(rounds: int, tables: list[str]) -> None:
    harms = (one_breaks, all_a_little_worse)
    edits = [Row(*suite, AS_INIT_WRITES, harms, rounds // 2, repeats=True) for suite in SUITES]
    edits.append(replace(edits[0], vary=False))
    drops = [Row(*suite, rules, DROPS, rounds) for suite in SUITES for rules in (AUTO, PLAIN)]
    drops.append(Row(30, 0.15, AUTO, DROPS, rounds, deep_baseline=False))
    with ProcessPoolExecutor() as pool:
        if "noise" in tables:
            names = ["A tenth break", "A fifth fail half the time", "All a little worse"]
            show(f"With `max_drop: 5%`, over {rounds:,} rounds:", drops, names, pool)
        if "edits" in tables:
            title = f"After a harmless edit, with the rules of `init`, over {rounds // 2:,} rounds:"
            show(title, edits, ["One case breaks", "All a little worse"], pool)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 4000, sys.argv[2:] or ["noise", "edits"])
