import pytest

from gate.verdict.compatibility.tools import tool_changes
from support import INTEGER, TEXT, obj


def changes(old, new):
    tools = ({"t": {"name": "t", "parameters": schema}} for schema in (old, new))
    return [(change.kind, change.path) for change in tool_changes(*tools)]


def tagged(*names):
    return {"oneOf": [obj({"op": {"const": name}, "n": INTEGER}, ["op"]) for name in names]}


@pytest.mark.parametrize(
    ("wide", "narrow", "path"),
    [
        ({"enum": list("abcdef")}, {"enum": ["a"]}, "x"),
        (TEXT, TEXT | {"enum": ["a"]}, "x"),
        ({"type": "number"}, INTEGER, "x"),
        ({"anyOf": [TEXT, {"type": "null"}]}, TEXT, "x"),
        (TEXT | {"nullable": True}, TEXT, "x"),
        (INTEGER | {"maximum": 100}, INTEGER | {"maximum": 10}, "x"),
        (INTEGER | {"minimum": 0}, INTEGER | {"exclusiveMinimum": 0}, "x"),
        (INTEGER | {"multipleOf": 2}, INTEGER | {"multipleOf": 4}, "x"),
        (TEXT, TEXT | {"pattern": "^a"}, "x"),
        (TEXT, TEXT | {"format": "date"}, "x"),
        (TEXT, TEXT | {"not": {"const": "a"}}, "x"),
        (obj({"a": TEXT}), obj({"a": TEXT}, ["a"]), "x.a"),
        (obj({"a": TEXT, "b": TEXT}), obj({"a": TEXT}), "x.b"),
        (obj({"a": TEXT}), obj({"a": TEXT}, additionalProperties=False), "x"),
        ({"items": obj({"a": {"enum": [1, 2]}})}, {"items": obj({"a": {"const": 1}})}, "x[].a"),
        (tagged("add", "cut", "move"), tagged("add", "move"), "x"),
    ],
)
def test_narrowing_is_breaking_and_its_reverse_is_additive(wide, narrow, path):
    assert changes(obj({"x": wide}), obj({"x": narrow})) == [("breaking", path)]
    assert changes(obj({"x": narrow}), obj({"x": wide})) == [("additive", path)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (TEXT | {"description": "One."}, TEXT | {"description": "Two."}),
        ({"type": ["string", "null"]}, {"anyOf": [{"type": "null"}, TEXT]}),
        ({"enum": ["a", "b"]}, TEXT | {"enum": ["b", "a"]}),
        (INTEGER | {"minimum": 1}, INTEGER | {"exclusiveMinimum": 0}),
        (TEXT, {"$ref": "#/$defs/text"}),
        (tagged("add", "cut"), tagged("cut", "add")),
    ],
)
def test_the_same_meaning_is_only_wording(old, new):
    before, now = (obj({"x": each}) | {"$defs": {"text": TEXT}} for each in (old, new))
    assert {kind for kind, _ in changes(before, now)} == {"wording"}


def test_a_change_is_found_through_a_recursive_ref():
    def tree(label):
        node = obj({"label": label, "kids": {"type": "array", "items": {"$ref": "#/$defs/node"}}})
        return obj({"root": {"$ref": "#/$defs/node"}}) | {"$defs": {"node": node}}

    assert changes(tree(TEXT), tree(INTEGER))[0] == ("breaking", "root.label")


def definition(name, description, *arguments, **more):
    schema = obj(dict.fromkeys(arguments, TEXT))
    return {name: {"name": name, "description": description, "parameters": schema, **more}}


def test_a_rename_is_told_from_a_removal():
    old = definition("get_issue", "Read one issue.", "id") | definition("star", "Star it.", "id")
    new = definition("issue_read", "Read one issue.", "id") | definition("fork", "Copy all.", "id")
    assert [change.summary for change in tool_changes(old, new)] == [
        "`get_issue` was renamed to `issue_read`",
        "`star` was removed",
        "`fork` was added",
    ]
    renamed = tool_changes(definition("t", "", "id"), definition("t", "", "order_id"))
    assert [change.summary for change in renamed] == ["`t.id` was renamed to `order_id`"]


def test_a_read_that_becomes_a_write_is_breaking():
    reads, writes = definition("t", "", annotations={"readOnlyHint": True}), definition("t", "")
    assert [change.kind for change in tool_changes(reads, writes)] == ["breaking"]
    assert [change.kind for change in tool_changes(writes, reads)] == ["wording"]


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_new_grammar_is_breaking_and_a_dropped_one_is_not(is_nested):
    def custom(**keys):
        native = {"kind": "custom", "keys": {"custom": keys} if is_nested else keys}
        return {"t": {"name": "t", "native": native}}

    wide, narrow = (custom(format={"type": "grammar", "definition": d}) for d in ("a|b", "a"))
    pairs = [(wide, narrow), (custom(), wide), (wide, custom())]
    assert [tool_changes(*pair)[0].kind for pair in pairs] == ["breaking", "breaking", "wording"]
