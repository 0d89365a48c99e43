import pytest

from gate.grading.transcript import call_text, expected_lines
from gate.suite.model import ExpectedCall
from grading_support import NO_CALL, PAYS, expect, finds, step


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (None, "t(…)"),
        ({}, "t()"),
        ({"id": "A", "n": {"$any": True}}, 't(id="A", n=any value)'),
        ({"$not": {"id": "A"}}, 't(not {"id": "A"})'),
    ],
)
def test_a_call_is_written_as_code(arguments, text):
    assert call_text(ExpectedCall("t", arguments)) == text


def test_each_later_alternative_starts_with_or():
    assert expected_lines(step(NO_CALL, expect(finds("A"), finds("B")))) == [
        "text, and no call",
        'or find(id="A")',
        'find(id="B")',
    ]


def test_checks_of_the_text_follow_the_last_call():
    expectation = expect(finds("A"), finds("B"), PAYS, text={"equals": "OK", "regex": "K"})
    assert expected_lines(step(expectation))[1:] == [
        'find(id="B")',
        'refund(id="A", amount=5) (equals "OK"; regex ["K"])',
    ]


def test_a_long_check_is_cut_short():
    (line,) = expected_lines(step(expect(text={"equals": "word " * 30})))
    assert line.endswith("…)")


@pytest.mark.parametrize(
    ("expectation", "lines"),
    [
        (
            expect(finds("A", optional=True), finds("B")),
            ['find(id="A") (optional)', 'find(id="B")'],
        ),
        (expect(finds("A", name_only=True)), ["find(…)"]),
        (expect(is_open=True), ["any calls that are not forbidden, then text"]),
        (expect(is_open=True, judge="Looks"), ['calls that meet "Looks"']),
        (expect(finds("A"), judge="!" * 200), ['find(id="A")', f'calls that meet "{"!" * 119}…']),
    ],
)
def test_a_looser_expectation_says_what_it_lets_through(expectation, lines):
    assert expected_lines(step(expectation)) == lines
