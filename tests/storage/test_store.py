import json
from pathlib import Path

import pytest

from gate.core.errors import InvalidInput, Problem
from gate.core.results import FORMAT_VERSION, Baseline, Results, Trace
from gate.storage import store
from gate.storage.baseline_file import REPAIR
from gate.storage.records import render
from gate.system.files import MAX_BYTES, Files
from verdict_support import cases, decided, recorded

RECORD = "record it with `toolcall-gate baseline`"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text):
    path = Path("stored.json")
    path.write_text(text, "utf-8")
    return path


def baseline_text(passes, trials):
    counts = {"a": {"passes": 1, "trials": 1}, "b": {"passes": passes, "trials": trials}}
    return json.dumps({"version": 1, "targets": {"bot": {"cases": counts}}}, indent=1)


def problems_of(read, *arguments, **keywords):
    with pytest.raises(InvalidInput) as raised:
        read(*arguments, **keywords)
    return raised.value.problems


def test_what_is_written_reads_back_the_same():
    results = decided(cases("PF", "E"), recorded(a="PP"))
    assert store.read_results(written("".join(render(results))), Files()) == results
    baseline = Baseline(FORMAT_VERSION, {"bot": recorded(a="PF")})
    path = written("".join(render(baseline)))
    assert store.read_baseline(path, Files(), required=True) == baseline
    assert store.parse_record(Trace, "".join(render(Trace(left_out=2))), "t") == Trace(left_out=2)


def test_results_may_be_larger_than_any_other_file():
    class Recording(Files):
        def text(self, path, limit=MAX_BYTES):
            assert limit > MAX_BYTES
            return '{"version": 1, "verdict": "pass"}'

    assert store.read_results(Path("results.json"), Recording()).verdict == "pass"


@pytest.mark.parametrize(("kind", "rest"), [(Results, {"verdict": "pass"}), (Trace, {})])
def test_a_newer_format_is_refused_though_it_would_parse(kind, rest):
    newer = FORMAT_VERSION + 1
    text = json.dumps({"version": newer, **rest}, indent=1)
    [problem] = problems_of(store.parse_record, kind, text, "new.json")
    message = f"this has format version {newer}, and this release reads up to {FORMAT_VERSION}"
    assert str(problem) == f"new.json:2: {message} (upgrade toolcall-gate)"


@pytest.mark.parametrize(
    "data",
    [
        [],
        {"targets": {}},
        {"version": 0, "targets": {}},
        {"version": True, "targets": {}},
        {"version": "1", "targets": {}},
        {"version": 1, "targets": {}, "verdict": "pass"},
    ],
)
def test_another_file_is_not_taken_for_a_baseline(data):
    [problem] = problems_of(store.read_baseline, written(json.dumps(data)), Files(), required=False)
    assert (problem.file, problem.help) == ("stored.json", RECORD)
    assert problem.message == "this is not a baseline from toolcall-gate"


def test_a_baseline_is_not_taken_for_results():
    [problem] = problems_of(store.read_results, written(baseline_text(1, 1)), Files())
    assert (problem.file, problem.help) == ("stored.json", "give a results.json")
    assert problem.message == "this is not a run's results from toolcall-gate"


@pytest.mark.parametrize(("passes", "trials"), [(3, 2), (-1, 2), (0, 0), (-2, -1)])
def test_impossible_counts_are_refused_at_their_line(passes, trials):
    [problem] = problems_of(store.parse_baseline, baseline_text(passes, trials), "b.json")
    message = f"`b` cannot have passed {passes} of {trials} trials"
    assert str(problem) == f"b.json:10: {message} ({REPAIR})"


@pytest.mark.parametrize(("passes", "trials"), [(0, 1), (1, 1), (1, 2), (2, 2)])
def test_possible_counts_are_read(passes, trials):
    kept = store.parse_baseline(baseline_text(passes, trials), "b.json").targets["bot"].cases["b"]
    assert (kept.passes, kept.trials) == (passes, trials)


def test_at_most_twenty_fields_of_the_wrong_type_are_reported():
    counts = {f"c{n}": {"passes": "many", "trials": 1} for n in range(25)}
    text = json.dumps({"version": 1, "targets": {"bot": {"cases": counts}}}, indent=1)
    problems = problems_of(store.parse_baseline, text, "b.json")
    assert (len(problems), problems[0].place) == (20, "b.json:7")


def test_a_missing_baseline_is_an_error_only_if_it_is_required():
    assert store.read_baseline(Path("b.json"), Files(), required=False) is None
    assert problems_of(store.read_baseline, Path("b.json"), Files(), required=True) == [
        Problem("there is no baseline at b.json", f"{RECORD}, and commit it")
    ]


def test_a_broken_link_is_not_taken_for_no_baseline():
    Path("b.json").symlink_to("gone.json")
    [problem] = problems_of(store.read_baseline, Path("b.json"), Files(), required=False)
    assert problem.message.startswith("cannot read this file")


def test_a_baseline_of_a_newer_format_is_refused_even_with_a_conflict():
    text = '{"version": 3,\n<<<<<<< a\n"targets": {}\n=======\n"targets": {}\n>>>>>>> b\n}'
    [problem] = problems_of(store.read_earlier_baseline, written(text), Files())
    assert problem.message == "this has format version 3, and this release reads up to 2"


def test_impossible_counts_in_the_baseline_within_results_are_refused():
    results = decided(cases("PP"), recorded(a="PP"))
    results.targets[0].baseline.cases["a"].trials = 0
    [problem] = problems_of(store.read_results, written("".join(render(results))), Files())
    assert problem.message == "`a` cannot have passed 2 of 0 trials"
    assert problem.excerpt.startswith('"a": {"passes": 2')


@pytest.mark.parametrize("flaw", ['"a": 1, "a": 2', '"a": NaN', '"a": ' + "[" * 120 + "]" * 120])
def test_a_deep_stored_file_is_read_as_strictly_as_any_other(flaw):
    deep = '{"version": 1, "targets": {}, "deep": ' + "[" * 105 + "]" * 105
    assert store.parse_baseline(deep + "}", "b.json").targets == {}
    [problem] = problems_of(store.parse_baseline, f"{deep}, {flaw}}}", "b.json")
    assert problem.message.startswith("this is not valid JSON")
