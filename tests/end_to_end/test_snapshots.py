"""Every output of whole journeys. After a meant change: `pytest --snapshot-update` on this file."""

import json
import re

import pytest

from app_support import HAND_OFF, REFUNDS, broken_by, edit, hands_off, shop
from gate.testing import call, calls, http_error, text
from support import FIND, REFUND, TEXT, finds, lookups, right, tool, wrong_at_first, wrong_on

ONE = ("--concurrency", 1)
PAY = call("refund", {"id": "A", "amount": 1})
JOURNEYS = {}
VARYING = {
    r"127\.0\.0\.1:\d+": "HOST",
    r'("(?:latency_ms|seconds)": ?)[\d.]+': r"\g<1>1",
    r'("(?:started|commit|suite)": ?)"[^"]*"': r'\1"-"',
    r' (time|timestamp)="[^"]*"': "",
    r"([\d,]+ → )?[\d,.]+ m?s\b( median)?": "TIME",
    r"call_\w+": "call_ID",
    r"(?s)<style>.*</style>": "",
    r" +\n": "\n",
}


def journey(function):
    JOURNEYS[function.__name__] = function
    return function


def after(project, script=right, *flags, cases=None, before=right, **config):
    """Record three cases, and run them again with another script or config."""
    rules = {key: config[key] for key in ("confirm", "max_regressions") if key in config}
    project.setup(lookups(3), before, **rules).baseline(*ONE)
    return project.setup(cases or lookups(3), script, **config).run(*ONE, *flags)


JOURNEYS |= {
    "unchanged": after,
    "regressed": lambda p: after(p, wrong_on(0, 1)),
    "within_the_allowed_drop": lambda p: after(p, wrong_on(0), max_drop="50%"),
    "improved": lambda p: after(p, before=wrong_on(0)),
    "known_failure": lambda p: after(p, wrong_on(0), before=wrong_on(0)),
    "worsened": lambda p: after(p, wrong_on(0, turn=PAY), before=wrong_on(0)),
    "new_case_fails": lambda p: after(p, wrong_on(3), cases=lookups(4)),
    "case_removed": lambda p: after(p, cases=lookups(2)),
    "filtered": lambda p: after(p, right, "--case", "c0"),
    "mandatory": lambda p: after(p, wrong_on(0, turn=text("No")), cases=lookups(3, mandatory=True)),
    "forbidden": lambda p: after(p, wrong_on(0, turn=PAY), cases=lookups(3, forbid="refund")),
    "unstable": lambda p: after(p, wrong_at_first(1, 0), max_unstable=0),
    "cleared": lambda p: after(p, wrong_at_first(2, 0), confirm=4),
    "confirmed": lambda p: after(p, wrong_on(0), confirm=2, max_regressions=0),
    "outage": lambda p: after(p, wrong_on(0, turn=http_error(503))),
    "blamed": lambda p: after(p, broken_by("Refuse"), "--blame", system="Help.\nRefuse."),
    "breaking_change": lambda p: after(p, tools=[FIND], breaking_changes="fail"),
    "untested_tool": lambda p: after(p, tools=[FIND, REFUND | {"description": "Pay back"}]),
    "no_baseline": lambda p: p.setup(lookups(2), wrong_on(0)).run(*ONE),
    "floor": lambda p: p.setup(lookups(2), wrong_on(0), min_accuracy="90%").run(*ONE),
    "invalid": lambda p: p.setup([{"prompt": "p", "expect": {"tool": "fnid"}}]).run(),
    "recording": lambda p: p.setup(lookups(2)).baseline().cli("baseline", *ONE, script=wrong_on(0)),
    "probe": lambda p: p.setup(script=lambda _: text("No")).cli("probe", "--case", "echo"),
}


@journey
def two_targets(project):
    targets = {name: {"base_url": project.model.url, "model": name} for name in "ab"}
    cases = lookups(2, capability="orders")
    project.setup(cases, targets=targets).baseline()
    return project.run(*ONE, script=lambda r: PAY if r.body["model"] == "b" else right(r))


@journey
def masked(project):
    turn = call("find", {"id": "ada@example.org"})
    return project.setup(script=lambda _: turn, temperatures=[0]).run()


@journey
def conversation(project):
    steps = [
        {"expect": finds("A") | {"result": "late"}},
        {"expect": {"text": {"contains": "late"}}},
    ]
    return project.once({"steps": steps}, calls(call("find", {"id": "A"})), text("It is fine."))


@journey
def diff(project):
    project.setup().baseline()
    tools = [FIND | {"description": "Look"}, tool("refund", {"id": TEXT, "why": TEXT}, ["why"])]
    return project.setup(tools=tools).cli("diff")


@journey
def shards(project):
    project.setup(lookups(4)).baseline()
    for index in (1, 2):
        project.run(*ONE, "--shard", f"{index}/2", "--out", f"s{index}", script=wrong_on(0))
    return project.cli("report", "s1", "s2")


@journey
def app_blamed(project):
    shop(project, lookups(1), broken_by("Refuse"), confirm=0, temperatures=[0]).baseline()
    edit(project, "Be brief.", "Refuse.")
    return project.run(*ONE, "--blame")


@journey
def app_hand_off(project):
    shop(project, [REFUNDS], hands_off, target=HAND_OFF, confirm=0, temperatures=[0]).baseline()
    edit(project, "Give money back.", "Pay back.")
    return project.run(*ONE)


def without_blanks(value):
    if isinstance(value, dict):
        return {key: without_blanks(item) for key, item in sorted(value.items()) if item}
    return list(map(without_blanks, value)) if isinstance(value, list) else value


def steady(output):
    for pattern, replacement in VARYING.items():
        output = re.sub(pattern, replacement, output)
    return output


@pytest.mark.parametrize("name", JOURNEYS)
def test_every_output(project, snapshot, name):
    ran = JOURNEYS[name](project)
    outputs = {"terminal": f"exit {ran.code}\n{ran.output}"}
    outputs |= {file: ran.file(file) for file in ("comment.md", "junit.xml", "report.html")}
    results, trace = (json.loads(steady(ran.file(file))) for file in ("results.json", "trace.json"))
    outputs["results.json"] = json.dumps(without_blanks(results))
    outputs["trace.json"] = json.dumps(without_blanks(trace["trials"][:1]))
    assert {file: steady(output) for file, output in outputs.items()} == snapshot
