import itertools
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate.engine.blame.hunks import EditedText
from gate.engine.blame.search import smallest_cure
from gate.github.step import annotations
from gate.reports.report import summarise
from gate.storage.store import read_results
from gate.system.files import Files
from gate.testing import call, http_error, text
from support import FIND, REFUND, finds, lookups, right, sent, tool, wrong_at_first, wrong_on

EDITS = {
    "tool:refund": {"tools": [FIND, REFUND | {"description": "BAD"}]},
    "tool:BAD": {"tools": [FIND, REFUND, tool("BAD", {})]},
    "system": {"system": "BAD"},
    "model": {"target": {"model": "BAD"}},
    "params": {"target": {"params": {"user": "BAD"}}},
}


def thrown_off(request):
    return call("find", {"id": "B"}) if "BAD" in request.text else right(request)


@pytest.mark.parametrize("piece", EDITS)
def test_blame_names_the_guilty_edit_among_others(project, piece):
    project.setup(lookups(5)).baseline()
    harmless = {
        "system": "New",
        "target": {"model": "n"},
        "tools": [FIND | {"description": "x"}, REFUND],
    }
    ran = project.setup(lookups(5), thrown_off, **harmless | EDITS[piece]).run("--blame")
    blame = ran.target["blame"]
    assert (ran.code, blame["cause"], blame["edits"]) == (1, "edit", [piece])
    assert "fixes 3 of 3" in ran.comment and 0 < blame["requests"] <= 60
    if piece == "tool:refund":
        assert "restoring the description of `refund`" in ran.comment and "BAD" in blame["diff"]


def test_blame_tells_drift_even_with_the_old_replies_in_the_cache(project):
    project.setup(lookups(3)).baseline("--cache", "c")
    # The first search finds an edit. Were its passing replies kept, the second would too.
    first = project.setup(lookups(3), thrown_off, system="BAD").run("--blame", "--cache", "c")
    assert first.target["blame"]["cause"] == "edit"
    ran = project.run("--blame", "--cache", "c", script=wrong_on(0, 1, 2))
    assert ran.target["blame"]["cause"] == "drift" and "the provider changed" in ran.comment


def test_blame_knows_an_edited_case_an_outage_and_its_budget(project):
    project.setup(lookups(3)).baseline()
    cases = [lookups(1)[0] | {"expect": finds("Z")}, *lookups(3)[1:]]
    assert project.setup(cases).run("--blame").target["blame"]["edits"] == ["case"]
    retired = lambda r: thrown_off(r) if "BAD" in r.text else http_error(404)  # noqa: E731
    ran = project.setup(lookups(3), retired, **EDITS["model"]).run("--blame")
    assert (ran.code, ran.target["blame"]["edits"]) == (1, ["model"])
    assert "can no longer be asked" in ran.comment
    project.setup(lookups(3), thrown_off, blame_budget=4, **EDITS["system"])
    ran, requests = sent(project, "--blame")
    assert (requests, ran.target["blame"]["cause"]) == (9 + 4, "unknown")
    assert "fixed 3 of 3 at the first try" in ran.target["blame"]["summary"]


OLD = "You help.\nUse the tools.\nKEEP the id as it is.\nBe brief."


def broken_if(is_broken):
    return lambda r: call("find", {"id": "B"}) if is_broken(r.text) else right(r)


def blamed(project, prompt, script=thrown_off, old=OLD, cases=3, **config):
    project.write("prompt.md", old)
    project.setup(lookups(cases), system_file="prompt.md", **config).baseline()
    project.write("prompt.md", prompt)
    ran, requests = sent(project, "--blame", script=script)
    assert ran.target["blame"]["requests"] == requests - 3 * cases
    return ran, ran.target["blame"]


def places(blame):
    return [(place["file"], place["line"]) for place in blame["places"]]


def test_one_guilty_line_is_found_among_adjacent_added_lines(project):
    added = [f"Harmless rule {n}." for n in range(30)]
    added[17] = "A BAD rule."
    ran, blame = blamed(project, "\n".join([OLD, *added]))
    assert (blame["lines"], blame["diff"]) == (["A BAD rule."], "+A BAD rule.")
    assert places(blame) == [("prompt.md", 22)]
    assert "1 of the 30 edits" in ran.comment
    assert "Harmless" not in ran.comment.partition("<details>")[0]


@pytest.mark.parametrize("joined", [all, any])
def test_two_lines_are_guilty_together_or_each_alone(project, joined):
    script = broken_if(lambda text: joined(word in text for word in ("ONE", "TWO")))
    _, blame = blamed(project, f"Hello.\nONE\n{OLD}\nBye.\nTWO\nEnd.", script)
    # If it takes both to break the cases, undoing either one is enough.
    assert blame["lines"] == {all: ["ONE"], any: ["ONE", "TWO"]}[joined]


def test_a_deleted_line_is_named_and_placed_at_its_neighbour(project):
    prompt = "Hello.\nYou help.\nUse the tools.\nBe brief.\nBye."
    _, blame = blamed(project, prompt, broken_if(lambda text: "KEEP" not in text))
    assert (blame["lines"], blame["diff"]) == (["KEEP the id as it is."], "-KEEP the id as it is.")
    assert places(blame) == [("prompt.md", 4)]


def test_a_sentence_of_an_inline_prompt_is_found_through_its_variable(project):
    project.setup(lookups(3), system="You help. Be brief.").baseline()
    system = "You help. Be kind. Act {{how}} today. Be very brief."
    ran = project.setup(lookups(3), thrown_off, system=system, vars={"how": "BAD"}).run("--blame")
    assert ran.target["blame"]["lines"] == ["Act BAD today."]
    [(file, line)] = places(ran.target["blame"])
    assert "Act {{how}}" in (project.folder / file).read_text().splitlines()[line - 1]


def test_a_parameters_description_is_told_from_the_rest_of_its_tool(project):
    def write(description, of_id, **more):
        find = tool("find", {"id": {"type": "string", "description": of_id}, **more}, ["id"])
        tools = [REFUND, find | {"description": description}]
        project.write("tools.json", json.dumps(tools, indent=1))

    write("Finds.", "The id.")
    project.setup(lookups(3), tools="tools.json").baseline()
    write("Finds. Fast.", 'The id. Say "BAD". No spaces.', note={"type": "string"})
    blame = project.run("--blame", script=thrown_off).target["blame"]
    assert (blame["edits"], blame["lines"]) == (["tool:find"], ['Say "BAD".'])
    [(file, line)] = places(blame)
    assert "BAD" in (project.folder / file).read_text().splitlines()[line - 1]
    write("Finds. Fast.", "The id. No spaces.", BAD={"type": "string"})
    blame = project.run("--blame").target["blame"]
    assert not blame["lines"] and '"BAD"' in blame["diff"] and "Fast" not in blame["diff"]


def test_a_search_that_runs_out_of_budget_says_how_far_it_got(project):
    prompt = "\n".join([OLD, "BAD", *(f"Rule {n}." for n in range(15))])
    _, blame = blamed(project, prompt, blame_budget=18)
    assert (blame["edits"], blame["lines"], blame["requests"]) == (["system"], [], 18)
    assert "4 of 16 edits still in question" in blame["summary"]
    assert blame["diff"] == "+BAD\n+Rule 0.\n+Rule 1.\n+Rule 2."


@pytest.mark.parametrize("seed", range(6))
def test_a_flaky_case_gets_no_cause(project, seed):
    coin = random.Random(seed)
    script = wrong_at_first(3, 0, then=broken_if(lambda _: coin.random() < 0.5))
    _, blame = blamed(project, f"One.\n{OLD}\nTwo.", script, cases=1)
    assert (blame["cause"], blame["lines"]) == ("unknown", [])


def test_a_line_that_cures_by_luck_is_not_named(project):
    luck = [True]
    script = broken_if(lambda t: "BAD" in t and not ("Fine" not in t and luck and luck.pop()))
    _, blame = blamed(project, f"Fine.\n{OLD}\nBAD", script, cases=1)
    assert (blame["edits"], blame["lines"]) == (["system"], [])


def test_a_green_with_a_new_failure_is_blamed(project):
    script = lambda r: thrown_off(r) if r.prompt == "A-0" else right(r)  # noqa: E731
    ran, blame = blamed(project, f"{OLD}\nBAD\nFine.", script, max_drop="50%")
    assert (ran.code, blame["lines"]) == (0, ["BAD"])


def test_a_worsened_case_is_fixed_once_it_is_no_worse(project):
    def script(request):
        if "BAD" in request.text:
            return call("refund", {"id": "B", "amount": 1})
        return call("find", {"id": "B"})

    project.setup(lookups(2), wrong_on(0), system=OLD).baseline()
    by_case = lambda r: script(r) if r.prompt == "A-0" else right(r)  # noqa: E731
    ran = project.setup(lookups(2), by_case, system=f"{OLD}\nFine.\nBAD").run("--blame")
    assert (ran.cases["c0"]["change"], ran.target["blame"]["lines"]) == ("worsened", ["BAD"])


def test_nothing_is_sent_for_an_agent(project):
    agent = "def run(request):\n    return {'calls': [{'name': 'find', 'arguments': {'id': %r}}]}"
    target = {"protocol": "python", "entry": "bot:run", "base_url": None, "model": None}
    project.write("bot.py", agent % "A-0")
    project.setup(target=target).baseline()
    project.write("bot.py", agent % "B")
    blame = project.run("--blame").target["blame"]
    assert (blame["cause"], blame["requests"]) == ("unknown", 0)
    assert "cannot tell" in blame["summary"]


def test_every_request_of_blame_and_its_judge_is_counted_priced_and_traced(project):
    numbers = itertools.count()

    def script(request):
        if "rubric" in request.text:
            return text(json.dumps({"pass": "rude" not in request.prompt}))
        return text(f"{'rude' if 'BAD' in request.text else 'kind'} {next(numbers)}")

    prices = {"prices": {"input": 1000, "output": 1000}}
    cases = [{"id": "c", "prompt": "p", "expect": {"no_call": True, "text": {"judge": "polite"}}}]
    config = {"target": prices, "judge": {"base_url": project.model.url, "model": "j", **prices}}
    project.setup(cases, script, system=OLD, **config).baseline()
    project.setup(cases, script, system=f"{OLD}\nBAD", **config)
    ran, requests = sent(project, "--blame")
    blame, trials = ran.target["blame"], json.loads(ran.file("trace.json"))["trials"]
    traced = [each for trial in trials if trial["trial"] == 0 for each in trial["exchanges"]]
    assert blame["requests"] == len(traced) == requests - 6 == 20
    first_cost = sum(trial["cost"] for trial in ran.cases["c"]["trials"])
    assert ran.target["cost"] == pytest.approx(first_cost + blame["cost"])
    assert blame["cost"] > 3 * first_cost


def test_the_action_annotates_the_guilty_line_first(project):
    ran, _ = blamed(project, f"{OLD}\nFine.\nBAD 100%")
    results = read_results(ran.out / "results.json", Files())
    first, second, *_ = annotations(summarise(results), project.folder)
    assert first.startswith("::error file=prompt.md,line=6,") and first.endswith("+BAD 100%25")
    assert "file=cases.yaml" in second


@given(
    st.integers(1, 40).flatmap(
        lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1), min_size=1))
    )
)
def test_narrowing_finds_exactly_the_culprits(example):
    size, culprits = example
    assert smallest_cure(list(range(size)), culprits.issubset) == sorted(culprits)


@given(
    *[st.lists(st.sampled_from(["a b.", "a c.", "d.", "", "a b c."]), min_size=2).map("\n".join)]
    * 2
)
def test_undoing_no_hunk_gives_the_new_text_and_undoing_all_gives_the_old(old, new):
    edited = EditedText(old, new)
    assert edited.undoing([]) == new
    assert edited.undoing(edited.hunks).rstrip("\n") == old.rstrip("\n")


@pytest.mark.parametrize("is_added", [True, False])
def test_blame_finds_a_tool_that_a_datasets_file_gained_or_lost(project, is_added):
    lists = [[FIND], [FIND, REFUND]] if is_added else [[FIND, REFUND], [FIND]]
    script = lambda r: right(r) if len(r.tools) == len(lists[0]) else text("no")  # noqa: E731
    project.write("own.json", lists[0])
    project.setup({"tools": "own.json", "cases": lookups(1)}, script, tools=[]).baseline()
    project.write("own.json", lists[1])
    assert project.run("--blame").target["blame"]["edits"] == ["tool:refund"]


def test_the_provider_is_not_blamed_for_a_new_variable_or_a_cases_own_prompt(project):
    case = lookups(1)[0] | {"expect": finds("{{order}}")}
    project.setup([case], vars={"order": "A-0"}).baseline()
    ran = project.setup([case], vars={"order": "Z"}).run("--blame")
    assert ran.target["blame"]["edits"] == ["case"]
    project.setup([case | {"system": "BAD"}], thrown_off, vars={"order": "A-0"})
    assert project.run("--blame").target["blame"]["cause"] != "drift"
