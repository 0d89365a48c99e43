import json
from pathlib import Path

import pytest

from gate.core.baseline import Baseline
from gate.core.errors import InvalidInput, Problem
from gate.core.judgement import Judgement
from gate.core.trials import FORMAT_VERSION, Trace
from gate.storage import store
from gate.storage.baseline import file
from gate.storage.baseline.file import REPAIR, StoredBaseline
from gate.storage.baseline.usage import CaseUsage
from gate.storage.records import render
from gate.storage.store import EarlierBaseline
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


def in_conflict(ours, theirs):
    """Write a baseline whose two sides have these texts for the cases that they do not share."""
    top = '{"version": 1, "targets": {"bot": {"cases": {"a": {"passes": 1, "trials": 1},'
    return written(f"{top}\n<<<<<<< a\n{ours}\n=======\n{theirs}\n>>>>>>> b\n" + "}}}}")


def stored(**scored):
    return StoredBaseline(Baseline(2, {"bot": recorded(**scored)}))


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


@pytest.mark.parametrize(("kind", "rest"), [(Judgement, {"verdict": "pass"}), (Trace, {})])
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
    assert problem.file == "stored.json"


def test_impossible_counts_in_the_baseline_within_results_are_refused():
    results = decided(cases("PP"), recorded(a="PP"))
    results.targets[0].baseline.cases["a"].trials = 0
    [problem] = problems_of(store.read_results, written("".join(render(results))), Files())
    assert problem.message == "`a` cannot have passed 2 of 0 trials"
    assert problem.excerpt.startswith('"a": {"passes": 2')
    assert problem.help == "run the gate again"


@pytest.mark.parametrize("flaw", ['"a": 1, "a": 2', '"a": NaN', '"a": ' + "[" * 120 + "]" * 120])
def test_a_deep_stored_file_is_read_as_strictly_as_any_other(flaw):
    deep = '{"version": 1, "targets": {}, "deep": ' + "[" * 105 + "]" * 105
    assert store.parse_baseline(deep + "}", "b.json").targets == {}
    [problem] = problems_of(store.parse_baseline, f"{deep}, {flaw}}}", "b.json")
    assert problem.message.startswith("this is not valid JSON")


@pytest.mark.parametrize(("depth", "is_read"), [(101, True), (110, True), (111, False)])
def test_a_stored_file_may_be_ten_levels_deeper_than_a_users(depth, is_read):
    text = '{"deep": ' + "[" * (depth - 1) + "]" * (depth - 1) + ', "version": 9}'
    [problem] = problems_of(store.parse_baseline, text, "b.json")
    assert problem.file == "b.json"
    assert (problem.help == "upgrade toolcall-gate") is is_read


def test_a_baseline_with_a_conflict_is_refused_at_its_first_mark():
    assert problems_of(store.read_baseline, in_conflict("", ""), Files(), required=False) == [
        Problem(
            "the baseline has a merge conflict",
            "record it again with `toolcall-gate baseline`, which settles the conflict",
            "stored.json",
            2,
        )
    ]


def test_a_first_recording_builds_on_nothing():
    assert store.read_earlier_baseline(Path("b.json"), Files()) == EarlierBaseline()


def test_a_recording_builds_on_the_entries_the_usage_and_the_text_of_the_file():
    before = stored(a="PF")
    before.usage = {"bot": {"a": CaseUsage(1, 2, 3, 4)}}
    text = file.render(before)
    earlier = store.read_earlier_baseline(written(text), Files())
    assert earlier == EarlierBaseline(earlier.stored, text)
    assert earlier.stored.usage == before.usage
    assert earlier.stored.baseline.targets["bot"].cases["a"].trials == 2


def test_a_recording_does_not_build_on_a_damaged_file():
    [problem] = problems_of(store.read_earlier_baseline, written(baseline_text(3, 2)), Files())
    assert problem.place == "stored.json:10"


def test_a_recording_builds_on_what_a_conflict_leaves_undisputed():
    path = in_conflict('"b": {"passes": 0, "trials": 1}', '"b": {"passes": 1, "trials": 1}')
    kept = StoredBaseline(Baseline(1, {"bot": recorded(a="P")}), {"bot": {}})
    earlier = store.read_earlier_baseline(path, Files())
    assert earlier == EarlierBaseline(kept, disputed={"bot": ["b"]})


def test_a_conflict_with_a_side_that_cannot_be_read_is_beyond_repair():
    path = in_conflict('"b": {"passes": 0, "trials": 1}', '"b": ')
    assert store.read_earlier_baseline(path, Files()) == EarlierBaseline(is_beyond_repair=True)


def test_a_baseline_is_written_through_a_link():
    Path("b.json").symlink_to("real.json")
    assert store.write_baseline(Path("b.json"), stored(a="P")) is True
    assert Path("real.json").read_text("utf-8") == file.render(stored(a="P"))


@pytest.mark.parametrize("respace", [str, lambda text: json.dumps(json.loads(text))])
def test_the_file_is_touched_only_if_more_than_its_spacing_would_change(respace):
    text = respace(file.render(stored(a="P")))
    path = written(text)
    assert store.write_baseline(path, stored(a="P"), text) is False
    assert path.read_text("utf-8") == text
    assert store.write_baseline(path, stored(a="F"), text) is True
    assert path.read_text("utf-8") == file.render(stored(a="F"))


def test_a_baseline_may_be_as_large_as_can_be_read_and_no_larger(monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 2**20)
    room = 2**20 - len(file.render(stored(**{"": "P"})))
    assert store.write_baseline(Path("b.json"), stored(**{"x" * room: "P"}))
    assert problems_of(store.write_baseline, Path("b.json"), stored(**{"x" * (room + 1): "P"})) == [
        Problem(
            "no baseline was written, since it would be over 1 MB",
            "split the targets or cases between configs, each with its own `baseline`",
            "b.json",
        )
    ]


def test_a_baseline_that_could_not_be_read_again_is_refused_with_the_reason():
    [problem] = problems_of(store.write_baseline, Path("b.json"), stored(a=""))
    assert (problem.file, problem.help) == ("b.json", "simplify the tool or the `params`")
    opening = "no baseline was written, since it could not be read again: b.json:"
    assert problem.message.startswith(opening)
    assert "`a` cannot have passed 0 of 0 trials" in problem.message


def test_a_file_too_deep_for_any_parser_is_refused_and_does_not_crash():
    [problem] = problems_of(store.parse_baseline, "[" * 20_000 + "]" * 20_000, "b.json")
    assert problem.message.startswith("this is not valid JSON")
