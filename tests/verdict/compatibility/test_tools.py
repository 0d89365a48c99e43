from dataclasses import replace

import pytest

from gate.core.judgement import ToolChange
from gate.verdict.compatibility import tools
from gate.verdict.compatibility.tools import renamed_tools, tool_changes
from support import INTEGER, TEXT, obj


@pytest.fixture(autouse=True)
def nothing_remembered():
    # An answer that an earlier test left in the cache would leave the comparison unrun.
    tools._differences.cache_clear()


def changes(old, new):
    sides = ({"t": {"name": "t", "parameters": schema}} for schema in (old, new))
    return [(change.kind, change.path) for change in tool_changes(*sides)]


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


def test_changes_name_their_tool_and_argument_and_the_breaking_ones_come_first():
    old = definition("a", "One.") | definition("b", "Gone.") | definition("c1", "Read it.", "id")
    new = (
        definition("a", "Two.") | definition("c2", "Read it.", "id", "x") | definition("e", "New.")
    )
    assert [replace(each, predicate="") for each in tool_changes(old, new)] == [
        ToolChange("b", "breaking", "", "`b` was removed"),
        ToolChange("c1", "breaking", "", "`c1` was renamed to `c2`", renamed_to="c2"),
        ToolChange("c2", "additive", "x", "`c2.x` was added"),
        ToolChange("e", "additive", "", "`e` was added"),
        ToolChange("a", "wording", "", "`a` has its `description` changed"),
    ]


def test_a_tool_is_renamed_only_within_its_own_file():
    old, new = {"name": "find", "description": "Find."}, {"name": "get", "description": "Find."}
    assert renamed_tools({"find@a": old}, {"get@a": new}) == {"find@a": "get@a"}
    assert renamed_tools({"find@a": old}, {"get@b": new}) == {}


# The description counts for a half, the arguments for 0.3 and the name for 0.2. It takes 0.7.
@pytest.mark.parametrize(
    ("old", "new", "is_renamed"),
    [
        (("ab", "p q", "i"), ("AB", "p q", "j"), True),  # 0.7
        (("abcdefghij", "p q", "i"), ("abcdefghiz", "p q", "j"), False),  # 0.68
        (("a", "p q r s", "i"), ("z", "P Q R S t", "i"), True),  # 0.7
        (("a", "p q r", "i"), ("z", "p q r s", "i"), False),  # 0.675
        (("a", "p q"), ("z", "p q"), True),  # 0.5 of 0.7
        (("a", "Use a now", "i"), ("z", "Use z now", "i"), True),
        (("a", "a"), ("z", "a"), True),
        (("a", "", "i"), ("z", "", "i"), False),  # 0.3 of 0.5
        (("ab", "", "i"), ("az", "", "i"), True),  # 0.4 of 0.5
        (("get_user", ""), ("get_users", ""), True),
        (("get_user", ""), ("set_flag", ""), False),
        (("get_user", "p"), ("get_users", ""), False),
        (("get_user", "p"), ("get_users", "q"), False),
        (("ab", "p", "i"), ("AB", "q", "i"), False),
    ],
)
def test_a_rename_takes_much_the_same_description_arguments_and_name(old, new, is_renamed):
    expected = {old[0]: new[0]} if is_renamed else {}
    assert renamed_tools(definition(*old), definition(*new)) == expected


def test_a_tool_with_nothing_but_a_name_is_known_by_that():
    old, new = ({name: {"name": name}} for name in ("get_user", "get_users"))
    assert renamed_tools(old, new) == {"get_user": "get_users"}


def test_each_tool_is_paired_once_and_with_its_best_match():
    one = definition("find", "Look.", "id")
    two = definition("get", "Look.", "id") | definition("finds", "Look.", "id")
    assert renamed_tools(one, two) == {"find": "finds"}
    assert renamed_tools(two, one) == {"finds": "find"}
    assert renamed_tools(one, one | two) == renamed_tools(one | two, one) == {}


def told(old, new):
    found = tool_changes({"t": {"name": "t"} | old}, {"t": {"name": "t"} | new})
    return [f"{change.kind}: {change.summary}" for change in found]


def hinted(**hints):
    return {"annotations": hints}


def native(**parts):
    return {"native": parts}


def custom(**keys):
    return native(kind="custom", keys=keys)


GRAMMAR = {"type": "grammar", "definition": "a"}
MAY_WRITE = "breaking: `t` was read-only, and may now write"
NEW_HINTS = "wording: `t` has its annotations changed"
NEW_KIND = "breaking: `t` is now another kind of tool"
MOVED = "breaking: `t` has moved to another namespace"
NEW_GRAMMAR = "breaking: `t` has a new or changed grammar, which may refuse valid calls"
NEW_KEYS = "wording: `t` has its provider's own keys changed"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (hinted(readOnlyHint=True), hinted(readOnlyHint=False), MAY_WRITE),
        (hinted(readOnlyHint=True), hinted(readOnlyHint=True, title="T"), NEW_HINTS),
        (hinted(readOnlyHint=False), {}, NEW_HINTS),
        ({}, custom(), NEW_KIND),
        (custom(), {}, NEW_KIND),
        ({}, native(kind="function"), NEW_KEYS),
        (native(kind="function"), {}, NEW_KEYS),
        (native(namespace={"name": "a"}), native(namespace={"name": "b"}), MOVED),
        ({}, native(namespace={"name": "a"}), MOVED),
        (native(namespace={"name": "a"}), native(namespace={"name": "a", "x": 1}), NEW_KEYS),
        (native(kind="custom"), custom(format=GRAMMAR), NEW_GRAMMAR),
        (custom(format=GRAMMAR), custom(custom={"format": GRAMMAR}), NEW_KEYS),
        (custom(), custom(format={"type": "text"}), NEW_KEYS),
        (custom(), custom(format="grammar"), NEW_KEYS),
        ({}, native(keys={"format": GRAMMAR}), NEW_KEYS),
        ({}, {"strict": True}, "wording: `t` has its `strict` changed"),
        ({"description": "One."}, {}, "wording: `t` has its `description` changed"),
    ],
)
def test_what_stands_beside_the_schema_is_compared(old, new, expected):
    assert told(old, new) == [expected]
    assert told(old, old) == told(new, new) == []


def test_arguments_are_an_object_in_any_dialect():
    old = {"properties": {"a": {"type": "STRING"}}}
    assert told({"parameters": old}, {"parameters": obj({"a": TEXT})}) == [
        "wording: `t` has its schema rewritten, with the same meaning"
    ]


def test_a_schema_that_cannot_be_read_is_breaking():
    assert told({}, {"parameters": {"$ref": "#/gone"}}) == [
        "breaking: `t` has a schema that cannot be compared "
        "(the $ref #/gone is not in this schema; none is fetched)"
    ]
