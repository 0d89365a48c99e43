import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from gate.core.errors import InvalidInput, Problem
from gate.storage import store
from gate.storage.history_file import History, append, read_before_appending, read_runs
from gate.storage.records import render
from gate.system.files import MAX_BYTES, Files
from gate.verdict.past_runs import PastRun, PastTarget, past_run
from verdict_support import cases, decided

PATH = Path("h.jsonl")
STARTED = datetime(2026, 1, 31, 3, 17, tzinfo=UTC)
RUN = PastRun("r1", STARTED, "c0", "run", "pass", [PastTarget("bot", True, passed={"é": "q"})])
LINE = (
    '{"history":1,"id":"r1","started":"2026-01-31T03:17:00+00:00","commit":"c0","command":"run",'
    '"verdict":"pass","targets":[{"name":"bot","is_conclusive":true,"passed":{"\\u00e9":"q"}}]}'
)
either_reader = pytest.mark.parametrize("read", [read_runs, read_before_appending])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(text, encoding="utf-8"):
    PATH.write_bytes(text.encode(encoding))
    return PATH


def line_with(**changes):
    return json.dumps(json.loads(LINE) | changes)


def refusal(read, path, files=None, kind=InvalidInput):
    with pytest.raises(kind) as raised:
        read(path, files or Files())
    [problem] = raised.value.problems
    return problem


def test_a_run_is_one_line_of_ascii_without_its_defaults():
    append(PATH, RUN)
    assert PATH.read_bytes() == f"{LINE}\n".encode("ascii")


@either_reader
def test_runs_read_back_in_the_order_of_their_lines(read):
    runs = [RUN, replace(RUN, id="r0", started=None)]
    for count, run in enumerate(runs, 1):
        append(PATH, run)
        assert read(PATH, Files()) == History(runs[:count])


@pytest.mark.parametrize(
    ("before", "kept"), [("", ""), ("\n", "\n"), ("{", "{\n"), ("{}", "{}\n"), ("{}\n", "{}\n")]
)
def test_a_run_always_starts_a_line_and_leaves_no_blank_one(before, kept):
    append(written(before), RUN)
    assert PATH.read_text() == f"{kept}{LINE}\n"


def test_a_link_to_a_history_that_is_not_there_yet_stays_a_link():
    PATH.symlink_to("kept/real.jsonl")
    append(PATH, RUN)
    assert PATH.is_symlink()
    assert Path("kept/real.jsonl").read_text() == f"{LINE}\n"


def test_a_history_that_cannot_be_written_is_refused_by_name():
    PATH.mkdir()
    with pytest.raises(InvalidInput, match="cannot write h.jsonl: "):
        append(PATH, RUN)


@either_reader
def test_blank_lines_and_spaces_are_passed_over(read):
    assert read(written(f"\n {LINE}\r\n \n{LINE}"), Files()) == History([RUN, RUN])
    assert read(written(""), Files()) == History()


@either_reader
def test_a_history_may_be_larger_than_a_users_file(read):
    class Roomy(Files):
        def text(self, path, limit=MAX_BYTES):
            assert limit > MAX_BYTES
            return LINE

    assert read(written(""), Roomy()) == History([RUN])


@either_reader
@pytest.mark.parametrize("length", [1, 5, 11, len(LINE) - 1])
def test_a_line_that_is_cut_short_is_left_out_with_a_notice(read, length):
    history = read(written(f"{LINE}\n{LINE[:length]}\n{LINE}\n"), Files())
    message = "this line is cut short or damaged, so its run is left out"
    assert history == History([RUN, RUN], [Problem(message, "delete the line", "h.jsonl", 2)])


@either_reader
@pytest.mark.parametrize(
    "line",
    [
        "notes",
        '{"other": ',
        "[]",
        "{}",
        line_with(history=0),
        line_with(history=True),
        line_with(history="1"),
        LINE[:1] + LINE,
        LINE[:40] + LINE,
    ],
)
def test_a_line_that_is_not_history_or_hides_a_whole_run_is_refused(read, line):
    message = "this is not a line of history from toolcall-gate"
    advice = "a history has one run on each line, as `run --history` writes it"
    assert refusal(read, written(f"{LINE}\n\n{line}\n")) == Problem(message, advice, "h.jsonl", 3)


@either_reader
def test_a_line_in_a_newer_format_is_refused(read):
    problem = refusal(read, written(line_with(history=2)), kind=store.NewerFormat)
    message = "this has format version 2, and this release reads up to 1"
    assert problem == Problem(message, "upgrade toolcall-gate", "h.jsonl", 1)


def test_the_first_wrong_field_of_a_line_is_named():
    problem = refusal(read_runs, written(line_with(targets=[{"name": 5}])))
    message = "`targets[0].name` is wrong: Input should be a valid string"
    assert problem == Problem(message, "mend or delete the line", "h.jsonl", 1)


def test_a_line_is_of_a_command_that_gives_a_verdict():
    for command in ("run", "probe", "drill", "diff"):
        [run] = read_runs(written(line_with(command=command)), Files()).runs
        assert run.command == command
    assert refusal(read_runs, written(line_with(command="init"))) == Problem(
        "`command` cannot be `init`", "write one of run, probe, drill, diff", "h.jsonl", 1
    )


def test_results_are_read_as_a_history_of_one_run():
    results = replace(decided(cases("PP", "F")), seconds=1.5)
    assert read_runs(written("".join(render(results))), Files()) == History([past_run(results)])


def test_results_whose_time_cannot_be_read_are_refused():
    path = written('{"version": 1, "verdict": "pass", "started": "today"}')
    advice = "write it as in 2026-01-31T03:17:00Z"
    assert refusal(read_runs, path) == Problem("`started` is not a time", advice, "h.jsonl")


def test_damaged_results_are_not_taken_for_a_history_that_was_cut_short():
    problem = refusal(read_runs, written('{\n  "version": 1,'))
    assert problem.file == "h.jsonl"
    assert problem.message.startswith("this is not valid JSON")


def test_the_first_run_needs_no_history_and_checking_makes_none():
    assert read_before_appending(PATH, Files()) == History()
    assert not PATH.exists()


@pytest.mark.parametrize("text", ['{"version": 1, "verdict": "pass"}', "[]", '{\n  "version"'])
def test_a_run_is_not_added_to_other_json(text):
    problem = refusal(read_before_appending, written(text))
    assert problem == Problem("this is not a history", "give --history its own file", "h.jsonl")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_history_in_another_encoding_is_read_and_not_added_to(encoding):
    assert read_runs(written(LINE, encoding), Files()) == History([RUN])
    problem = refusal(read_before_appending, PATH)
    assert problem == Problem("this history is not UTF-8", "save it as UTF-8", "h.jsonl")


def test_a_history_outside_the_workspace_is_refused_before_its_folder_is_made(tmp_path):
    problem = refusal(read_before_appending, Path("new/h.jsonl"), Files(tmp_path / "checkout"))
    assert problem.message == "new/h.jsonl is outside the workspace"
    assert not Path("new").exists()


def test_a_folder_that_cannot_be_made_is_refused_before_the_run():
    problem = refusal(read_before_appending, written("") / "h.jsonl")
    assert problem.message.startswith("cannot write h.jsonl/h.jsonl: ")
