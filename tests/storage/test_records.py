import json
from dataclasses import asdict

import pytest

from gate.core.baseline import Baseline
from gate.core.trials import Exchange, Trace, TrialTrace
from gate.storage.records import render
from verdict_support import cases, decided, recorded


@pytest.mark.parametrize(
    "value",
    [[], {}, None, [1, True, 1.0, 0, False], {"é\n": ['"', {"a": [[], {}, None]}], "b": 0.5}],
)
def test_plain_data_is_written_as_indented_json(value):
    assert "".join(render(value)) == json.dumps(value, indent=2, ensure_ascii=False) + "\n"


def test_results_are_written_whole_with_a_trial_on_each_line():
    results = decided(cases("PF", "E"), recorded(a="PP"))
    text = "".join(render(results))
    assert json.loads(text) == asdict(results)
    lines = [line.strip(" ,") for line in text.splitlines() if '"scored"' in line]
    assert [json.loads(line)["status"] for line in lines] == ["pass", "fail", "error"]


def test_a_case_that_changes_is_one_line_of_a_baselines_diff():
    before, now = (
        "".join(render(Baseline(1, {"bot": recorded(a=letters, b="P")}))).splitlines()
        for letters in ("PP", "F")
    )
    [changed] = set(now) - set(before)
    assert changed.startswith('        "a": {"passes": 0, "trials": 1, ')


def test_an_exchange_is_one_line_of_a_trace():
    trace = Trace(trials=[TrialTrace("bot", "a", 1, [Exchange("url", {"model": ["m"]})])])
    assert '{"url": "url", "request": {"model": ["m"]}, ' in "".join(render(trace))
