"""How often the real verdict code is wrongly red, and how often it catches a break. Seeded."""

import random
import sys
from concurrent.futures import ProcessPoolExecutor

from tabulate import tabulate

from gate.core.results import (
    BaselineTarget,
    CaseResult,
    Finding,
    Results,
    Rules,
    TargetResult,
    Trial,
)
from gate.verdict import baselines, confirmation
from gate.verdict.rules import decide


def simulate(
    odds: list[float], baseline: BaselineTarget | None, confirm: int, rng: random.Random
) -> Results:
    def answer(trial: Trial, chance: float) -> Trial:
        trial.status = "pass" if rng.random() < chance else "fail"
        trial.signature = trial.status
        trial.findings = [Finding("wrong_tool", "")] * (trial.status == "fail")
        return trial

    cases = [
        CaseResult(str(n), trials=[answer(Trial(t, t == 0), chance) for t in (0, 0, 0.3)])
        for n, chance in enumerate(odds)
    ]
    target = TargetResult("t", cases=cases, baseline=baseline)
    results = Results(rules=Rules(confirm=confirm), targets=[target], recording=not baseline)
    decide(results)
    if doubted := confirmation.doubtful(results, target):
        for case in doubted:
            fresh = confirmation.fresh_trials(case, confirm)
            case.trials += [answer(trial, odds[int(case.id)]) for trial in fresh]
        decide(results)
    return results


def measure(size: int, flaky: float, confirm: int, rounds: int) -> list[float]:
    """False reds and requests when nothing changed; then catch rates for 1, 3 and 6 breaks."""
    rng, totals = random.Random(f"{size}/{flaky}/{confirm}"), [0.0] * 5
    for _ in range(rounds):
        odds = [rng.uniform(0.2, 0.9) if rng.random() < flaky else 1 for _ in range(size)]
        baseline = baselines.updated(None, simulate(odds, None, confirm, rng)).targets["t"]
        same = simulate(odds, baseline, confirm, rng)
        totals[0] += same.verdict == "fail"
        totals[1] += sum(1 for _ in same.targets[0].trials()) / (3 * size)
        steady = [n for n, chance in enumerate(odds) if chance == 1]
        for column, broken in enumerate((1, 3, 6), 2):
            worse = [0 if n in steady[:broken] else chance for n, chance in enumerate(odds)]
            totals[column] += simulate(worse, baseline, confirm, rng).verdict == "fail"
    return [total / rounds for total in totals]


if __name__ == "__main__":
    rounds = int(sys.argv[1]) if sys.argv[1:] else 4000
    settings = [(size, 0.15, confirm) for size in (12, 30, 100) for confirm in (0, 10)]
    settings.append((30, 0.4, 10))
    with ProcessPoolExecutor() as pool:
        found = pool.map(measure, *zip(*settings, strict=True), [rounds] * len(settings))
    rows = [
        [
            size,
            f"{flaky:.0%}",
            confirm,
            f"{red:.1%}",
            f"{requests:.2f}",
            *(f"{c:.1%}" for c in caught),
        ]
        for (size, flaky, confirm), (red, requests, *caught) in zip(settings, found, strict=True)
    ]
    headers = ["Cases", "Flaky", "`confirm`", "False reds", "Requests", "Catches 1", "3", "6"]
    print(tabulate(rows, headers, "pipe", disable_numparse=True))
