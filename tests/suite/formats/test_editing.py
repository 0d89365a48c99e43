import csv
import io
import json
import random

import pytest
import yaml

from gate.core.errors import InvalidInput
from gate.suite.editing.edits import DeleteValue, RenameKey, SetValue
from gate.suite.editing.files import edited, why_not_editable
from gate.suite.formats.document import parse_document
from gate.suite.tables.sheets import parse_sheet

TEXTS = ["a", "two words", "it's", 'say "hi"', "a: b", "x #y", "é😀", "1", "no", "", "{{v}}", "- x"]
TEXTS += ["a\nb\n", " lead", "a,b", "\u2028", "null", "tab\t", "a\n\n", "long " * 30]
A, B = ("a",), ("b",)


def random_value(rng, depth):
    roll = rng.random()
    if depth and roll < 0.4:
        return {f"k{i}": random_value(rng, depth - 1) for i in range(rng.randrange(4))}
    if depth and roll < 0.65:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return rng.choice([*TEXTS, 7, -1.5, 1e22, True, None])


def random_edits(rng, data, path):
    """Return edits inside a mapping or list, and the value that they must give."""
    edits, result = [], {}
    for key, value in data.items() if isinstance(data, dict) else enumerate(data):
        roll, here = rng.random(), (*path, key)
        if roll < 0.2:
            edits.append(DeleteValue(here))
            continue
        if roll < 0.4:
            value = random_value(rng, 2)
            edits.append(SetValue(here, value))
        elif isinstance(value, dict | list):
            inner, value = random_edits(rng, value, here)
            edits += inner
        name = key
        if isinstance(key, str) and rng.random() < 0.2:
            name = key + rng.choice(TEXTS)
            edits.append(RenameKey(here, name))
        result[name] = value
    for extra in range(rng.choice([0, 0, 1, 2])):
        key = f"new{extra}" if isinstance(data, dict) else len(data) + extra
        result[key] = random_value(rng, 2)
        edits.append(SetValue((*path, key), result[key]))
    return edits, result if isinstance(data, dict) else list(result.values())


def commented(text):
    return "".join(f"{line}  # note {at}\n" for at, line in enumerate(text.splitlines()))


def as_yaml(**options):
    return lambda row: yaml.safe_dump([row], width=10_000, **options)


# Each format: the file's name, what opens it, how a row is written, and what joins and closes them.
FORMATS = {
    "block": ("a.yaml", "# top é\n", as_yaml(), "\n# between\n", "# end"),
    "mixed": ("a.yaml", "", as_yaml(default_flow_style=None), "", ""),
    "folded": ("a.yaml", "", lambda row: yaml.safe_dump([row], width=20), "", ""),
    "comments": ("a.yaml", "", lambda row: commented(as_yaml(default_style='"')(row)), "", ""),
    "flow": (
        "a.yaml",
        "[\n",
        lambda row: commented(
            json.dumps(row, indent=1, ensure_ascii=False).replace("\u2028", "\\L")
        ),
        ",\n",
        "]",
    ),
    "json": ("a.json", "[\n", lambda row: json.dumps(row, indent="\t"), ",\n", "\n]\n"),
    "lines": ("a.jsonl", "", lambda row: json.dumps(row, separators=(",", ":")), "\n\n", ""),
}


@pytest.mark.parametrize("form", FORMATS)
def test_random_edits_give_the_right_data_and_leave_the_other_rows_alone(form):
    name, opening, write, between, closing = FORMATS[form]
    for seed in range(150):
        rng = random.Random(seed)
        rows = [{"id": at, "a": random_value(rng, 3), "b": random_value(rng, 3)} for at in range(3)]
        line_end = rng.choice(["\n", "\r\n"])
        head = (opening + write(rows[0]) + between).replace("\n", line_end)
        tail = (between + write(rows[2]) + closing).replace("\n", line_end)
        text = head + write(rows[1]).replace("\n", line_end) + tail
        edits, rows[1] = random_edits(rng, rows[1], (1,))
        result = edited(text, name, edits)
        assert result.startswith(head), seed
        assert result.endswith(tail), seed
        assert result.count("\n") == result.count(line_end), seed
        assert parse_document(result.replace("\r", ""), name).data == rows, seed


@pytest.mark.parametrize("form", FORMATS)
def test_replacing_one_word_changes_no_other_byte(form):
    name, opening, write, between, closing = FORMATS[form]
    for seed in range(40):
        rng = random.Random(seed)
        row = {"a": random_value(rng, 3), "m": [random_value(rng, 2), {"OLDKEY": "OLD"}]}
        text = "\ufeff" + opening + write(row) + between + write({"z": 1}) + closing
        text = "".join(rng.choice(["\n", "\r\n"]) if sign == "\n" else sign for sign in text)
        path = (0, "m", 1, "OLDKEY")
        edits = [SetValue(path, "NEWER"), RenameKey(path, "NEWERKEY")]
        assert edited(text, name, edits) == text.replace("OLD", "NEWER"), seed


@pytest.mark.parametrize(
    ("text", "edit", "expected"),
    [
        ("a: 'x' # c\n", SetValue(A, "it's"), "a: 'it''s' # c\n"),
        ("a: x\n", SetValue(A, "12"), 'a: "12"\n'),
        ("a: # c\nb: 1", SetValue(A, 2), "a: 2 # c\nb: 1"),
        ("a: &n x\n", SetValue(A, "y"), "a: &n y\n"),
        ("a: | # c\n   x\n\nb: 1\n", SetValue(A, "y\nz\n"), "a: | # c\n   y\n   z\n\nb: 1\n"),
        ("a: >-\n  x\n  y\nb: 1\n", SetValue(A, "p\nq"), "a: >-\n  p\n\n  q\nb: 1\n"),
        ("a: | # c\n  x\nb: 1\n", SetValue(A, 3), "a: 3 # c\nb: 1\n"),
        ("a: |+\n  x\n\n", SetValue(B, 3), "a: |+\n  x\n\nb: 3\n"),
        ("a: |\n  x\n", SetValue(B, 3), "a: |\n  x\nb: 3\n"),
        ("a: # c\n  k: 1\nb: 1\n", DeleteValue(("a", "k")), "a: {} # c\nb: 1\n"),
        ("- a: 1\n  # on b\n  b: 2\n", DeleteValue((0, "a")), "- # on b\n  b: 2\n"),
        ("a: { k: 'x', n: 1 }", SetValue(A, {"k": "x", "n": 2}), "a: { k: 'x', n: 2 }"),
        ("a:\n- x # 1\n- y # 2\n", SetValue(A, ["y"]), "a:\n- y # 2\n"),
        ("a: [\n  x # c\n]", SetValue(("a", 1), "y"), "a: [\n  x, # c\n  y\n]"),
        ("a: &n 1\nb: *n\n", RenameKey(B, "c"), "a: &n 1\nc: *n\n"),
    ],
)
def test_yaml_keeps_its_manner(text, edit, expected):
    assert edited(text, "a.yaml", [edit]) == expected


def test_comments_between_deleted_entries_stay():
    text = "- a: 1\n  # kept\n  b: 2\n  c: 3\n"
    assert "# kept" in edited(text, "a.yaml", [DeleteValue((0, "a")), DeleteValue((0, "b"))])


SHARED = "a: {in: &n {k: 1, j: 1}}\nb: *n\nc: {<<: *n, j: 2, own: 3}\n"


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (SetValue(("b", "k"), 2), "the alias *n"),
        (SetValue(("a", "in", "new"), 2), "under the anchor &n"),
        (DeleteValue(A), "holds the anchor &n"),
        (SetValue(("c", "k"), 2), "comes from a merge key"),
        (DeleteValue(("c", "j")), "would bring another value"),
        (DeleteValue(("c", "gone")), "there is no"),
    ],
)
def test_a_shared_value_is_refused(edit, reason):
    with pytest.raises(InvalidInput) as refusal:
        edited(SHARED, "a.yaml", [edit])
    assert reason in refusal.value.problems[0].message
    assert reason in why_not_editable(SHARED, "a.yaml", edit)


def test_a_key_beside_a_merge_key_can_be_edited():
    assert edited(SHARED, "a.yaml", [DeleteValue(("c", "own"))]) == SHARED.replace(", own: 3", "")


@pytest.mark.parametrize(
    ("text", "edits", "message"),
    [
        ("a: 1\nb: 2", [RenameKey(A, "b")], "already there"),
        ("a: 1\nb: 2", [SetValue(A, 3), DeleteValue(A)], "two edits"),
        ("a: [1]", [SetValue(("a", 2), 3)], "there is no"),
        ("a: |\n  no line end", [SetValue(B, 3)], "would not read back"),
    ],
)
def test_edits_that_cannot_be_made_are_explained(text, edits, message):
    with pytest.raises(InvalidInput) as refusal:
        edited(text, "a.yaml", edits)
    assert message in refusal.value.problems[0].message


def test_a_table_changes_only_in_the_edited_cells():
    def sheet(rows, **dialect):
        out = io.StringIO()
        csv.writer(out, **dialect).writerows([["My cases"], [], header, *rows])
        return out.getvalue()

    header = ["Prompt", "Expected Tool", "expected_args", "note"]
    for seed in range(100):
        rng = random.Random(seed)
        dialect = {
            "delimiter": rng.choice(",;\t"),
            "lineterminator": rng.choice(["\n", "\r\n"]),
            "quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
        }
        rows = [[f"{n}{rng.choice(TEXTS)}", "t", '{"a":  1, "b": "x"}', "n"] for n in range(4)]
        text, at, word = sheet(rows, **dialect), rng.randrange(4), rng.choice(TEXTS[:10])
        rows[at][1:3] = ["u", f'{{"c":  1, "b": {json.dumps(word, ensure_ascii=False)}}}']
        edits = [
            SetValue((at, "expect", "tool"), "u"),
            RenameKey((at, "expect", "arguments", "a"), "c"),
            SetValue((at, "expect", "arguments", "b"), word),
        ]
        assert edited(text, "a.csv", edits) == sheet(rows, **dialect), seed


HEADER = "prompt;expected_tool;expected_args\n"
TWO = {"calls": [{"tool": "t", "arguments": {"a": 2}}, {"tool": "v"}]}


@pytest.mark.parametrize(
    ("row", "expect", "expected"),
    [
        ("p;t;{'a': True}", {"tool": "t", "arguments": {"a": None}}, "p;t;{'a': None}"),
        ('p;t;{"a": 1}', {"no_call": True}, "p;none;"),
        ("p;;", {"tool": "t"}, "p;t;"),
        ("p;['t'];", {"calls": [{"tool": "t"}, {"tool": "v"}]}, "p;['t', 'v'];"),
        ('p; t | u ;[{"a": 1}, {}]', TWO, 'p; t | v ;[{"a": 2}, {}]'),
        ('p;t,u;{"u": {}, "t": {"a": 1}}', TWO, 'p;t,v;{"v": {}, "t": {"a": 2}}'),
    ],
)
def test_a_cell_keeps_its_notation(row, expect, expected):
    assert edited(HEADER + row, "a.csv", [SetValue((0, "expect"), expect)]) == HEADER + expected


def test_a_short_row_gets_its_missing_cell():
    result = edited(HEADER + "p;t\n", "a.csv", [SetValue((0, "expect", "arguments"), {"a": 1})])
    assert parse_sheet(result, "a.csv").data[0]["expect"] == {"tool": "t", "arguments": {"a": 1}}


def test_a_table_refuses_what_it_has_no_column_for():
    text = "prompt,expected_tool\np,t\n"
    arguments = SetValue((0, "expect", "arguments"), {"a": 1})
    assert "no `expected_args` column" in why_not_editable(text, "a.csv", arguments)
    assert "only tools' names" in why_not_editable(
        text, "a.csv", SetValue((0, "expect", "exact"), True)
    )
