import json

from gate.testing import call
from support import finds, lookups, wrong_on


def test_passes_and_failures_are_printed_and_only_the_flag_grows_the_results(project):
    project.setup(lookups(3), wrong_on(1), system="Be brief.", trace="none")
    quiet = project.run()
    assert quiet.trial["conversation"] == [] and "model calls" not in quiet.output
    ran = project.run("-v", "--case", "c[01]")
    assert ran.code == quiet.code
    passing, failing = ran.output.split("Case c1 on bot: fail")
    assert "Case c0 on bot: pass\n  system: Be brief.\n" in passing
    assert passing.count("    user: A-0\n    model calls: find(") == 3
    assert "wrong_value: " in failing
    assert "Case c2" not in ran.output and "request to" not in ran.output


def test_raw_requests_are_whole_and_stay_out_of_a_trace_that_is_off(project):
    prompt = "word " * 60_000 + "END"
    case = {"id": "c", "prompt": prompt, "expect": finds("A")}
    project.setup([case], lambda _: call("find", {"id": "A"}), trace="none", temperatures=[0])
    ran = project.run("-vv")
    body = ran.output.split("request to ")[1].split("    response 200")[0].splitlines()[1:]
    request = json.loads("".join(line.removeprefix("    | ") for line in body))
    assert request["messages"][-1]["content"] == prompt and len(request["tools"]) == 2
    assert json.loads(ran.file("trace.json"))["trials"] == []


def test_what_is_printed_is_masked_and_cannot_act(project, monkeypatch):
    key = "sk-abcdef0123456789abcdef"
    monkeypatch.setenv("THE_KEY", key)
    text = f"ann@example.com {key} \x1b[2J\n::error::x\n##[group]y"
    case = {"id": "c", "prompt": text, "expect": {"tool": "find"}}
    project.setup(
        [case],
        lambda _: call("find", {"id": "Elm Street 12"}),
        {"api_key_env": "THE_KEY"},
        system=text,
        mask={"fields": ["id"]},
    )
    ran = project.run("-vv")
    assert ran.code == 0 and "user: [email:" in ran.output and "system: [email:" in ran.output
    for hidden in (key, "ann@example.com", "Elm Street"):
        assert hidden not in ran.everything
    assert "\x1b" not in ran.output and "##[" not in ran.output
    assert not any(line.strip().startswith("::") for line in ran.output.splitlines())
