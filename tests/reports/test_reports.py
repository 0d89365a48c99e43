import os
import re
from xml.etree import ElementTree

import pytest
import xmlschema
from hypothesis import given
from hypothesis import strategies as st
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from gate.core.masking import Masker
from gate.reports.text import prose
from gate.testing import call, http_error, text
from support import finds, lookups, right, wrong_on

HOSTILE = "```\n</details><img src=x> @octocat #1 [a](b)\r::error::x ##[error]y \x1b[2J\x00\ud800|"
MARKDOWN = MarkdownIt("commonmark").enable("table")


@pytest.fixture
def mixed(project):
    project.setup(lookups(5), wrong_on(0)).baseline()
    turns = {"A-1": text(HOSTILE), "A-2": http_error(500)}
    cases = [*lookups(4), lookups(5)[4] | {"skip": "later"}]
    return project.setup(cases, lambda r: turns.get(r.prompt) or wrong_on(0)(r)).run()


def test_junit_tells_a_failure_from_a_known_one_and_an_outage(mixed):
    (suite,) = JUnitXml.fromfile(str(mixed.out / "junit.xml"))
    tests = {test.name: test.result for test in suite}
    kinds = [[type(result).__name__ for result in tests[f"c{n}"]] for n in range(5)]
    assert kinds == [["Skipped"], ["Failure"], ["Error"], [], ["Skipped"]]
    assert 'expected: find(id="A-1")' in tests["c1"][0].text and "actual:" in tests["c1"][0].text
    assert tests["accuracy_drop"][0].type == "accuracy_drop"


@pytest.mark.skipif("JUNIT_XSD" not in os.environ, reason="set JUNIT_XSD to Jenkins' junit-10.xsd")
def test_junit_fits_the_public_schema(mixed):
    root = ElementTree.parse(mixed.out / "junit.xml").getroot()
    for test in root.iter("testcase"):
        test.attrib = {k: v for k, v in test.attrib.items() if k not in ("file", "line")}
    assert list(xmlschema.XMLSchema(os.environ["JUNIT_XSD"]).iter_errors(root)) == []


def test_model_text_stays_text(mixed):
    html = re.sub(r"(?s)<code.*?</code>", "", MARKDOWN.render(mixed.comment))
    assert "octocat" in mixed.comment and not re.search("octocat|<img|<a ", html)
    assert not re.search(r"(?m)^\s*::|##\[|\x1b|\r|\x00", mixed.output)


@given(st.lists(st.sampled_from([*"`\\*_<>[]()|@#! \na", "``", "<b>", "http://x.y"])).map("".join))
def test_quoted_text_makes_no_markup(words):
    tokens = MARKDOWN.parseInline(f"a {prose(words)} b")[0].children
    assert {token.type for token in tokens} <= {"text", "code_inline"}
    assert not any(re.search("[@#]", token.content) for token in tokens if token.type == "text")


def test_failures_with_one_cause_are_grouped(project):
    cases = [{"id": f"r{n}", "prompt": str(n), "expect": {"tool": "refund"}} for n in range(3)]
    project.setup(cases, lambda r: call("refund", {"id": "A", "amount": 1})).baseline()
    ran = project.run(script=lambda r: call("refund", {"id": "A", "amount": r.prompt}))
    assert ran.comment.splitlines()[0] == (
        "### ❌ Tool calls regressed: accuracy 100% → 0% (5 points allowed)"
    )
    assert (
        "3 cases newly fail, all the same way:** `amount: expected integer, got string`"
        in ran.comment
    )
    assert "`toolcall-gate run --case r0`" in ran.comment


def test_reports_are_for_their_owner_alone(mixed):
    assert {path.stat().st_mode & 0o077 for path in (mixed.out, *mixed.out.iterdir())} == {0}


def test_a_key_never_leaves_the_request(project, monkeypatch):
    monkeypatch.setenv("LLM_KEY", "hunter2-hunter2")
    target = {"api_key_env": "LLM_KEY", "base_url": project.model.url + "?token=in-the-url"}
    echo = lambda r: http_error(401, f"{r.headers['authorization']} {r.path}")  # noqa: E731
    ran = project.setup(script=echo, target=target).run()
    assert project.model.requests[0].headers["authorization"] == "Bearer hunter2-hunter2"
    assert "hunter2" not in ran.everything and "in-the-url" not in ran.everything


PERSONAL = [
    "ada@example.com",
    "+7 701 555 01 99",
    "4111 1111 1111 1111",
    "DE89 3704 0044 0532 0130 00",
    "078-05-1120",
]


@pytest.mark.parametrize("value", PERSONAL)
def test_personal_data_is_masked_after_grading(project, value):
    cases = [{"prompt": value, "expect": finds(value)}, {"prompt": "x", "expect": finds(value)}]
    ran = project.setup(cases, right).run()
    assert ran.target["metrics"]["accuracy"] == 0.5 and value not in ran.everything
    assert value in project.setup(cases, right, mask=False).run().comment


def test_masked_values_stay_distinct_and_ordinary_ones_stay():
    masker = Masker()
    assert len({masker.text(f"u{n}@example.com") for n in range(3000)}) == 3000
    assert masker.text("A-1042 on 2027-01-05 for 5000") == "A-1042 on 2027-01-05 for 5000"


def test_fields_and_patterns_add_to_the_mask(project):
    mask = {"fields": ["id"], "patterns": ["Zed"]}
    turn = call("find", {"id": "Lovelace"})
    ran = project.once({"prompt": "Zed", "expect": finds("Babbage")}, turn, mask=mask)
    assert not re.search("Zed|Lovelace|Babbage", ran.everything)


@pytest.mark.parametrize(("mode", "kept"), [("all", 6), ("failed", 3), ("none", 0)])
def test_trace_limits_what_is_kept(project, mode, kept):
    ran = project.setup(lookups(2), wrong_on(0), trace=mode).run()
    assert ran.file("trace.json").count('"exchanges"') == kept


def test_the_demo_tells_its_story(project):
    ran = project.cli("demo")
    assert (ran.code, ran.results["verdict"]) == (0, "fail") and "synthetic" in ran.output
    assert "accuracy 100% → 80%" in ran.output
    assert set(re.findall(r"\[(\w+)\]:", ran.output)) == {"wrong_type"}


def test_a_diff_never_shows_one_call_as_both_expected_and_wrong(project):
    ran = project.once({"expect": {"tool": "find", "arguments": {}}}, call("find", {}))
    assert "+ find()\n! id: " in ran.file("comment.md") and "- find()" not in ran.everything


def test_a_masked_field_may_hold_an_object_or_a_list(project):
    history = [
        {"role": "assistant", "tool_calls": [{"name": "find"}]},
        {"role": "tool", "content": '{"home": {"street": "Old Road"}}'},
    ]
    turn = call("find", {"id": "A", "home": {"street": "Elm Street"}, "names": ["Lovelace"]})
    case = {"history": history, "expect": finds("A")}
    ran = project.once(case, turn, mask={"fields": ["home", "names"]})
    assert not re.search("Old Road|Elm Street|Lovelace", ran.everything)
