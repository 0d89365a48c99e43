import pytest

from gate.core.trials import Finding
from gate.grading.text import find_leaked_call, text_findings
from gate.suite.config.spec import TextSpec
from grading_support import RecordingJudge
from support import INTEGER, obj

ENGLISH = "Your order has been shipped, and it should arrive at your home within three days."


def leaked(text, beside_calls=False):
    return find_leaked_call(text, ["find"], beside_calls=beside_calls)


def check(text, judge=None, **spec):
    return text_findings(TextSpec(**spec), text, judge, [])


def judged(text, judge, **spec):
    return text_findings(TextSpec(judge="is kind", **spec), text, judge, [])


@pytest.mark.parametrize(
    "markup",
    ["<tool_call>", "[TOOL_CALLS]", "<function=", "<invoke name=", "```tool_code", "<|python_tag|"],
)
def test_the_markup_of_a_call_is_a_leak_even_beside_real_calls(markup):
    assert leaked(f"Sure {markup}", beside_calls=True) == Finding(
        kind="leaked_call",
        message=f'a call arrived as text ({markup}): "Sure {markup}"',
        actual=f'"Sure {markup}"',
        cause="a call arrived as text",
    )


@pytest.mark.parametrize(
    "text",
    [
        'Calling {"name": "find", "arguments": {}}',
        '{"tool": "functions.find"}',
        'find(id="A")',
        "```python\nfunctions.find()",
    ],
)
def test_a_call_spelled_out_is_a_leak_unless_real_calls_came_too(text):
    assert leaked(text).message.startswith("a call arrived as text (a tool's name and arguments): ")
    assert leaked(text, beside_calls=True) is None


@pytest.mark.parametrize(
    "text",
    [
        'It has "name": "find" in it.',
        '{"name": "Ada", "arguments": 2}',
        "print(x=1)",
        "I use find()",
    ],
)
def test_text_that_only_looks_like_a_call_is_not_a_leak(text):
    assert leaked(text) is None


def test_a_message_quotes_only_the_start_of_a_long_text():
    text = "<tool_call> " + "word " * 50
    for finding in (leaked(text), *check(text, equals="x")):
        assert finding.message.endswith("…")
        assert finding.actual == f'"{text}"'


@pytest.mark.parametrize(
    ("spec", "good", "wanted"),
    [
        ({"equals": " yes"}, "yes\n", 'exactly " yes"'),
        ({"equals": ""}, " ", 'exactly ""'),
        ({"contains": ["o", "yes"]}, "oh yes", 'it to contain "yes"'),
        ({"not_contains": ["x", "no"]}, "yes", 'no "no"'),
        ({"regex": "e.$"}, "yes", 'a match for "e.$"'),
    ],
)
def test_checks_of_wording(spec, good, wanted):
    assert check(good, **spec) == []
    assert check("no", **spec) == [
        Finding(
            kind="text_mismatch",
            message=f'text: expected {wanted}, got "no"',
            expected=wanted,
            actual='"no"',
            cause=f"text: expected {wanted}",
        )
    ]


def test_text_must_be_json_that_fits_the_schema():
    assert check('{"n": 1, "more": 2}', json_schema=obj({"n": INTEGER})) == []
    (finding,) = check("[true, null]", json_schema={"items": INTEGER})
    assert finding.message == (
        'text: expected JSON that fits the schema, got "[true, null]" '
        "([0]: expected integer, got boolean true)"
    )
    (finding,) = check("no", json_schema={})
    assert '"no" (not JSON: ' in finding.message


@pytest.mark.parametrize(
    ("text", "code", "found", "undecided"),
    [
        (ENGLISH, "en", [], []),
        (
            ENGLISH,
            "de",
            [f'text: expected the language de, got "{ENGLISH}" (it reads as English)'],
            [],
        ),
        ("OK", "de", [], ["language"]),
    ],
)
def test_a_language_fits_or_does_not_or_cannot_be_told(text, code, found, undecided):
    pytest.importorskip("pycld2")
    noted = []
    assert [f.message for f in text_findings(TextSpec(language=code), text, None, noted)] == found
    assert noted == undecided


def test_the_judge_gives_its_reason():
    judge = RecordingJudge("rude")
    (finding,) = judged("Go.", judge)
    assert finding.message == 'text: expected it to meet "is kind", got "Go." (rude)'
    assert judge.asked == [("is kind", "Go.")]
    assert judged("Go.", RecordingJudge()) == []


def test_the_judge_is_asked_only_with_a_rubric_and_after_all_else_has_passed():
    judge = RecordingJudge("rude")
    assert len(judged("Go.", judge, contains="please")) == 1
    assert check("Go.", judge, contains="Go") == []
    assert judge.asked == []


def test_a_message_quotes_only_the_start_of_a_long_rubric_and_text():
    [found] = text_findings(TextSpec(judge="?" * 400), "!" * 400, RecordingJudge("rude"), [])
    assert found.message == f'text: expected it to meet "{"?" * 119}…, got "{"!" * 199}… (rude)'
