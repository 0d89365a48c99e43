import itertools
import json
import os
import random
import re
from unittest.mock import Mock

import pytest

from app_support import edit, shop
from gate.suite.load import build_suite
from gate.testing import call, calls, http_error
from support import FIND, REFUND, TEXT, finds, lookups, right, tool, wrong_on


def new_ids(request):
    return call("find", {"id": f"ORD-{request.prompt}"})


def cases(project):
    return (project.folder / "cases.yaml").read_text()


def entries(project):
    [path] = project.folder.glob("*baseline*.json")
    return json.loads(path.read_text())["targets"]["bot"]["cases"]


def test_a_new_id_format_is_accepted_and_a_refused_case_keeps_its_entry(project):
    project.setup(lookups(3)).baseline()
    before = entries(project)
    strict = tool("find", {"id": TEXT | {"pattern": "^ORD-"}}, ["id"])
    project.setup(
        lookups(3), lambda r: right(r) if r.prompt == "A-2" else new_ids(r), tools=[strict]
    )
    assert "toolcall-gate accept" in project.run().output
    ran = project.cli("accept", "--yes", "--confirm", "auto")
    assert ran.code == 1 and "`c2` is refused: the call to `find` breaks its schema" in ran.output
    after = entries(project)
    assert after["c2"] == before["c2"] and after["c0"] != before["c0"]
    assert after["c0"]["passes"] == after["c0"]["trials"] > 3
    assert project.cli("accept", "--yes", script=new_ids).code == 0
    assert project.run().code == 0
    assert project.run(script=right).code == 1


@pytest.mark.parametrize(
    ("expect", "turn"),
    [
        (None, call("find", {"id": "{{x}}"})),
        (None, "Hello."),
        (finds("A"), "Hello."),
        (finds("A"), call("refund", {"id": "A", "amount": 3})),
        ({"no_call": True}, call("find", {"id": "A"})),
        ({"tool": "gone", "arguments": {"old": 1}}, call("find", {"id": "A"})),
        ({"text": {"equals": "Hi."}}, "Hello."),
        ({"any_of": [{"no_call": True}, finds("A")]}, call("find", {"id": "B"})),
    ],
)
def test_the_case_passes_afterwards(project, expect, turn):
    case = {"prompt": "p", "expect": expect} if expect else {"prompt": "p"}
    project.setup([case | {"critical": True}], lambda _: turn)
    assert project.run().code != 0
    ran = project.cli("accept", "--yes")
    assert ran.code == 0, ran.output
    assert project.run().code == 0


def test_later_steps_are_accepted_in_turn(project):
    steps = [{"user": f"A-{n}", "expect": finds("old")} for n in range(3)]
    project.setup(
        [{"id": "c", "steps": steps}], lambda r: call("find", {"id": f"n{len(r.messages)}"})
    )
    ran = project.cli("accept", "--yes")
    assert ran.code == 0 and "old" not in cases(project), ran.output


@pytest.mark.parametrize(
    ("more", "turns", "reason"),
    [
        ({}, [call("find", {"id": "B"}), call("find", {"id": "C"})], "trials disagree"),
        ({}, [call("find", {"id": n}) for n in "BBBCCC"], "failed again"),
        ({"mandatory": True}, ["No."], "mandatory"),
        ({"forbid": "refund"}, [call("refund", {"id": "A", "amount": 1})], "forbidden"),
        ({}, [call("refund", {"id": "A"})], "breaks its schema"),
        ({}, [call("find", {"id": "ada@gmail.com"})], "never written"),
        ({}, [call("find", {"id": "sk-" + "a" * 30})], "never written"),
        ({}, [call("find", {"id": "[email:3f2a]"})], "never written"),
    ],
)
def test_refusals_write_nothing(project, more, turns, reason):
    replies = itertools.cycle(turns)
    before = cases(project.setup(lookups(1, **more), lambda _: next(replies)))
    ran = project.cli("accept", "--yes", "--concurrency", 1)
    assert ran.code == 1 and "`c0` is refused" in ran.output and reason in ran.output, ran.output
    assert cases(project) == before


def test_a_case_that_fails_one_of_the_added_trials_is_refused(project):
    project.setup(confirm="auto", max_regressions=0).baseline()
    before, number = (cases(project), entries(project)), itertools.count(1)
    project.model.play(lambda _: call("find", {"id": "C" if next(number) == 8 else "B"}))
    ran = project.cli("accept", "--yes", "--concurrency", 1)
    assert ran.code == 1 and "its trials disagree" in ran.output
    assert (cases(project), entries(project)) == before


@pytest.mark.parametrize("failing", ["cases.yaml", "toolcall-baseline.json"])
def test_the_cases_and_the_baseline_are_written_together_or_not_at_all(
    project, monkeypatch, failing
):
    def files():
        return {path: path.read_bytes() for path in project.folder.iterdir() if path.is_file()}

    def replace(source, target, real=os.replace):
        if os.path.basename(target) == failing:
            raise OSError(28, "No space left on device")
        real(source, target)

    project.setup().baseline()
    before = files()
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace)
        ran = project.cli("accept", "--yes", script=new_ids)
    assert ran.code == 2 and f"cannot write {failing}" in ran.output
    assert files() == before
    assert "Accepted 1 case, and updated" in project.cli("accept", "--yes").output


@pytest.mark.parametrize("command", [["accept", "--yes"], ["baseline"]])
def test_the_baseline_keeps_its_mode_and_line_ends(project, command):
    path = project.setup().baseline().folder / "toolcall-baseline.json"
    before = path.read_bytes().replace(b"\n", b"\r\n")
    path.write_bytes(before)
    path.chmod(0o600)
    assert project.cli(*command, script=new_ids).code == 0
    after = path.read_bytes()
    assert after != before and after.count(b"\n") == after.count(b"\r\n")
    assert path.stat().st_mode & 0o777 == 0o600


def test_cases_that_cannot_be_rewritten_cost_no_more_loads_of_the_suite(project, monkeypatch):
    def loads_with(aliases):
        text = "".join(f"- {json.dumps(case)}\n" for case in lookups(8))
        text += "- {id: first, prompt: x, expect: &e {tool: find, arguments: {id: ORD-x}}}\n"
        text += "".join(f"- {{id: a{n}, prompt: p{n}, expect: *e}}\n" for n in range(aliases))
        counter = Mock(wraps=build_suite)
        monkeypatch.setattr("gate.authoring.accept.drafting.build_suite", counter)
        output = project.setup(text, new_ids, temperatures=[0]).cli("accept", "--dry-run").output
        assert "would accept 8 cases" in output and output.count("is refused") == aliases
        return counter.call_count

    assert loads_with(8) == loads_with(0)


def test_targets_must_agree(project):
    targets = {name: {"base_url": project.model.url, "model": name} for name in "ab"}
    project.setup(script=lambda r: call("find", {"id": r.body["model"]}), targets=targets)
    assert "the targets disagree" in project.cli("accept", "--yes").output


def test_nothing_is_written_without_consent_or_without_answers(project):
    before = cases(project.setup(lookups(2), new_ids))
    for flags, code in [(["--dry-run"], 0), ([], 1)]:
        ran = project.cli("accept", *flags)
        assert ran.code == code and "ORD-A-0" in ran.output and "Nothing was written" in ran.output
    assert project.cli("accept", "--yes", "--max-requests", 8).code == 3
    assert cases(project) == before


def test_a_terminal_is_asked_case_by_case(project, monkeypatch):
    project.setup(lookups(2), wrong_on(0, 1))
    answers = iter([False, True])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("click.confirm", lambda _: next(answers))
    assert project.cli("accept").code == 1
    assert "id: A-0" in cases(project) and "id: A-1" not in cases(project)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.csv", 'id,prompt,expected_tool,expected_args\r\na,p,find,"{""id"": ""OLD""}"\r\n'),
        ("c.jsonl", '{"prompt":"p","expect":{"tool":"find","arguments":{"id":"OLD"}}}\n'),
        (
            "c.json",
            '[\r\n\t{"prompt": "p", "expect": {"tool":"find", "arguments": {"id": "OLD"}}}]',
        ),
    ],
)
def test_other_formats(project, name, text):
    path = project.setup(script=new_ids, dataset=name).write(name, text)
    assert project.cli("accept", "--yes").code == 0
    assert path.read_bytes() == text.replace("OLD", "ORD-p").encode()


def test_cases_in_the_config(project):
    config = {"targets": {"bot": {"base_url": project.model.url, "model": "m"}}, "tools": [FIND]}
    path = project.write("toolcall-gate.yaml", config | {"cases": lookups(1)})
    assert project.cli("accept", "--yes", script=new_ids).code == 0
    assert "id: ORD-A-0" in path.read_text()


@pytest.mark.parametrize("seed", range(4))
def test_the_cases_pass_and_every_other_byte_stays(project, seed):
    rng, before, after, sent = random.Random(seed), "# cases\n", "# cases\n", {}
    for number in range(10):
        old = f"A-{rng.randrange(1000)}"
        prefix, quote = rng.choice(["", "ORD-"]), rng.choice(["'", '"', ""])
        written = rng.choice([old, "{{order}}"]) if quote else old
        amount = rng.choice(["5", "{$range: [1, 9]}", "{ $any: true }"])
        layout = rng.choice([" {id: @,  amount: %s}", "\n      amount: %s  # kept\n      id: @"])
        case = (
            f"- prompt: p{number}  # é\n  vars: {{order: {old}}}\n  critical: true\n  expect:\n"
            f"    tool: refund\n    arguments:{layout % amount}\n" + rng.choice(["", "\n# next\n"])
        )
        before += case.replace("@", quote + written + quote)
        after += case.replace("@", quote + prefix + written + quote)
        sent[f"p{number}"] = {"id": prefix + old, "amount": 5, "note": "unchecked"}
    ending = rng.choice(["\n", "\r\n"])
    project.setup(before.replace("\n", ending), lambda r: call("refund", sent[r.prompt]))
    assert project.cli("accept", "--yes").code == 0
    assert (project.folder / "cases.yaml").read_bytes() == after.replace("\n", ending).encode()
    assert project.run().code == 0


def all_of(*orders):
    return {"calls": [finds(order) for order in orders]}


@pytest.mark.parametrize(
    ("expect", "orders"),
    [
        (finds("A"), "AB"),
        (finds("A"), "BC"),
        (all_of("A", "B"), "ACD"),
        (all_of("A", "B", "C"), "B"),
    ],
)
def test_calls_are_added_and_dropped(project, expect, orders):
    def script(request):
        if len(request.messages) > 1:
            return "Done."
        return calls(*(call("find", {"id": order}) for order in orders))

    project.setup([{"id": "c", "prompt": "p", "expect": expect}], script)
    ran = project.cli("accept", "--yes")
    assert ran.code == 0, ran.output
    assert sorted(re.findall(r"id: ([A-D])", cases(project))) == list(orders)


def test_an_alias_is_left_alone_and_the_rest_is_accepted(project):
    text = (
        "- {id: a, prompt: A, expect: &same {tool: find, arguments: {id: A}}}\n"
        "- {id: b, prompt: B, expect: *same}\n"
        "- {id: c, prompt: C, expect: {tool: find, arguments: {id: old}}}\n"
    )
    ran = project.setup(text).cli("accept", "--yes")
    assert ran.code == 1 and "`b` is refused" in ran.output, ran.output
    assert cases(project) == text.replace("old", "C")


def test_a_dollar_key_is_not_written_as_a_matcher(project):
    query = tool("query", {"where": {"type": "object"}}, ["where"])
    project.setup([{"prompt": "p"}], lambda _: call("query", {"where": {"$any": 1}}), tools=[query])
    assert project.cli("accept", "--yes").code == 0
    assert "$$any" in cases(project)


def test_an_application_is_accepted_with_its_baseline(project):
    shop(project, temperatures=[0]).baseline()
    stale = {"id": "stale", "prompt": "A-9", "expect": {"tool": "gone"}}
    shop(project, [*lookups(2), stale], new_ids, temperatures=[0])
    ran = project.cli("accept", "--yes")
    assert ran.code == 0 and entries(project).keys() == {"c0", "c1", "stale"}, ran.output
    assert project.run().code == 0


def test_an_outage_of_one_case_accepts_no_other(project):
    project.setup(lookups(2), lambda r: http_error(503) if r.prompt == "A-1" else new_ids(r))
    before = cases(project)
    assert project.cli("accept", "--yes").code == 3
    assert cases(project) == before


def test_a_json_case_with_only_a_prompt_is_filled_in_as_json(project):
    path = project.setup(dataset="c.json").write("c.json", '{"cases": [\n  {"prompt": "A"}\n]}\n')
    assert project.cli("accept", "--yes").code == 0
    assert json.loads(path.read_text()) == {"cases": [{"prompt": "A", "expect": finds("A")}]}


def new_ids_if_told(request):
    return new_ids(request) if "ORD" in request.system else right(request)


def changes(ran):
    return [change["piece"] for change in ran.target["changes"]]


@pytest.mark.parametrize("confirm", [0, "auto"])
def test_accepting_one_case_leaves_the_cause_of_another_to_be_found(project, confirm):
    project.setup(lookups(2), new_ids_if_told, system="Help.", confirm=confirm).baseline()
    project.setup(lookups(2), new_ids_if_told, system="Add ORD.", confirm=confirm)
    ran = project.cli("accept", "--yes", "--case", "c0")
    assert ran.code == 0 and ran.output.count("warning") == 1, ran.output
    assert "since this left 1 other case unplayed" in ran.output
    ran = project.run("--blame")
    assert ran.code == 1 and "restoring the system prompt fixes 1 of 1" in ran.output

    ran = project.cli("accept", "--yes")
    assert ran.code == 0 and "warning" not in ran.output, ran.output
    ran = project.run()
    assert (ran.code, changes(ran)) == (0, [])


def test_a_refused_case_keeps_the_edit_listed(project):
    project.setup(lookups(2, mandatory=True), system="Help.").baseline()
    project.setup(
        lookups(2, mandatory=True),
        lambda r: "No." if r.prompt == "A-1" else new_ids(r),
        system="Add ORD.",
    )
    assert "since 1 other case did worse" in project.cli("accept", "--yes").output
    assert changes(project.run()) == ["system"]


def test_another_datasets_cases_keep_the_edit_listed(project):
    project.write("more.yaml", [{"id": "more", "prompt": "B", "expect": finds("B")}])
    both = {"dataset": ["cases.yaml", "more.yaml"]}
    project.setup(system="Help.", **both).baseline().setup(script=new_ids, system="ORD", **both)
    assert (
        "1 other case unplayed" in project.cli("accept", "--yes", "--dataset", "more.yaml").output
    )
    assert changes(project.run()) == ["system"]


@pytest.mark.parametrize(
    ("refund", "rules"),
    [
        (tool("refund", {"id": TEXT}, ["id"]), {}),
        (REFUND | {"description": "long " * 99}, {"max_token_growth": "10%"}),
    ],
)
def test_accepting_excuses_no_change_to_a_tool(project, refund, rules):
    project.setup(**rules).baseline().setup(script=new_ids, tools=[FIND, refund], **rules)
    ran = project.cli("accept", "--yes")
    assert ran.code == 0 and "if that is meant, run `toolcall-gate baseline`" in ran.output
    assert project.cli("diff").code == 1
    assert project.baseline().cli("diff").code == 0


def test_accepting_one_case_of_an_app_excuses_no_breaking_change(project):
    shop(project, app={"entry": "shop:answer"}, temperatures=[0]).baseline()
    edit(project, "[FIND, WIPE, TRANSFER]", "[FIND, TRANSFER]")
    assert project.cli("accept", "--yes", "--case", "c0", script=new_ids).code == 0
    assert project.cli("diff").code == 1
