import json

from gate.core.chat import Tool
from gate.protocols.bodies import BodyWriter


def test_a_body_is_written_as_json_dumps_would_whatever_came_before():
    writer = BodyWriter()
    for schema in ({"const": 1}, {"const": True}, {"a": 1, "b": "é"}, {"b": "é", "a": 1}):
        tools = (Tool("find", "", schema),)
        for body in (
            {"model": "m", "tools": [schema], "stream": False},
            {"model": "n", "tools": [schema]},
            {"toolConfig": {"tools": [schema], "toolChoice": {"any": {}}}},
            {},
        ):
            assert writer.write(body, tools) == json.dumps(body).encode()
