import json

from hypothesis import given
from hypothesis import strategies as st

from gate.core.chat import Call, Reply, Tool
from gate.grading.conversation import Conversation
from gate.schema.shapes import compile_schema
from gate.suite.config.spec import ToolSettings
from gate.suite.formats.document import FLAGS
from gate.suite.model import Case, Expectation, ExpectedCall, OfferedTool, Step
from support import obj

KEYS = st.sampled_from("abcde")
LEAVES = st.integers() | st.booleans() | st.text(min_size=1).filter(str.strip) | st.floats(-9, 9)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=1) | st.dictionaries(KEYS, inner, min_size=1),
    max_leaves=5,
)
CALLS = st.lists(st.dictionaries(KEYS, VALUES, min_size=1, max_size=3), min_size=1, max_size=3)


def schema_of(value):
    if isinstance(value, dict):
        return obj({key: schema_of(item) for key, item in value.items()}, value)
    if isinstance(value, list):
        return {"type": "array", "items": schema_of(value[0]) if value else {}}
    return {"type": {bool: "boolean", int: "integer", float: "number", str: "string"}[type(value)]}


def findings(wanted, made):
    tools = {}
    for n, schema in enumerate(map(schema_of, wanted)):
        name, shape = f"t{n}", compile_schema(schema)
        tools[name] = OfferedTool(Tool(name, "", schema), shape, ToolSettings(), FLAGS, name)
    way = Expectation(tuple(map(ExpectedCall, tools, wanted)), parallel=True)
    conversation = Conversation(Case("c", (Step((way,), "p"),), tools))
    conversation.take(Reply("text", [Call(name, json.dumps(sent)) for name, sent in made]))
    return sorted((finding.kind, finding.path) for finding in conversation.findings)


def spoilings(value):
    if isinstance(value, dict):
        yield value | {"z": 1}
        for key, item in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: spoilt} for spoilt in (None, *spoilings(item)))
    elif isinstance(value, list):
        yield [*value, 0]
        yield from ([spoilt] for item in value for spoilt in spoilings(item))
    elif isinstance(value, str):
        yield from (value + "x", "", 1)
    else:
        yield from (json.dumps(value), not value if isinstance(value, bool) else value + 1)


def backwards(value):
    if isinstance(value, dict):
        return {key: backwards(value[key]) for key in reversed(value)}
    return list(map(backwards, value)) if isinstance(value, list) else value


@given(CALLS)
def test_a_call_built_from_its_expectation_passes_and_any_spoiling_fails(wanted):
    made = [(f"t{n}", arguments) for n, arguments in enumerate(wanted)]
    assert findings(wanted, made) == []
    for spoilt in spoilings(wanted[0]):
        assert len(findings(wanted, [("t0", spoilt), *made[1:]])) == 1
    for spoilt in (made[1:], [*made, made[0]], [("other", wanted[0]), *made[1:]]):
        assert len(findings(wanted, spoilt)) == 1


@given(CALLS, st.data())
def test_the_order_of_calls_and_keys_changes_nothing(wanted, data):
    made = [(f"t{n}", data.draw(st.sampled_from([w, *spoilings(w)]))) for n, w in enumerate(wanted)]
    shuffled = [(name, backwards(sent)) for name, sent in data.draw(st.permutations(made))]
    assert findings(wanted, shuffled) == findings(wanted, made)
