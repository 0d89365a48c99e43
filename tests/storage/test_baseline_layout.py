import json

import pytest

from gate.core.baseline import Spending
from gate.storage.baseline.file import Entries, OneLine, Section, lay_out


def test_a_section_is_written_as_indented_json():
    data = {"é": 1, "inner": Section(a=None, b=["ü", {"c": []}]), "plain": {"d": {"e": 0.5}}}
    assert lay_out(Section(data)) == json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def test_each_comma_between_entries_has_a_line_of_its_own():
    text = lay_out(Section(all=Entries(a=1, b=[2]), last=3))
    assert text.splitlines() == [
        "{",
        '  "all": {',
        '    "a": 1',
        "    ,",
        '    "b": [',
        "      2",
        "    ]",
        "  },",
        '  "last": 3',
        "}",
    ]


def test_values_that_belong_together_share_a_line_between_their_braces():
    text = lay_out(Section(case=OneLine(name="é", spent=Spending(1, 2, 3))))
    assert text.splitlines() == [
        "{",
        '  "case": {',
        '    "name": "é", "spent": {"input_tokens": 1, "output_tokens": 2, "latency_ms": 3}',
        "  }",
        "}",
    ]


@pytest.mark.parametrize("empty", [Entries(), Section(), {}])
def test_an_empty_mapping_takes_no_lines(empty):
    assert lay_out(Section(a=empty)) == '{\n  "a": {}\n}\n'
