import copy

import pytest

from gate.core.chat import Tool
from gate.schema.syntax import BadSchema
from gate.suite.tools.reading import offer


def test_a_tool_in_geminis_dialect_is_checked_and_left_as_it_is():
    schema = {"type": "OBJECT", "properties": {"n": {"type": "INTEGER", "nullable": True}}}
    offered = offer(Tool("count", "", copy.deepcopy(schema)))
    assert (offered.tool.parameters, offered.label) == (schema, "count")
    assert offered.shape.accepts({"n": 1}) and offered.shape.accepts({"n": None})
    assert not offered.shape.accepts({"n": "one"})


@pytest.mark.parametrize("schema", [{"type": "STRING"}, "text"])
def test_a_schema_that_is_not_of_an_object_is_refused(schema):
    with pytest.raises(BadSchema):
        offer(Tool("count", "", schema))
