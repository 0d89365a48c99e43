"""The official JSON Schema Test Suite. JSON_SCHEMA_SUITE names a folder of its 2020-12 files."""

import json
import os
from pathlib import Path

import pytest

from gate.schema.flaws import standard_flaws
from gate.schema.shapes import Unsatisfiable, compile_schema

FOLDER = os.environ.get("JSON_SCHEMA_SUITE")


def verdicts(schema, value):
    try:
        shape = compile_schema(schema)
    except Unsatisfiable:
        return {False}
    return {shape.accepts(value), not standard_flaws(value, shape)}


@pytest.mark.skipif(not FOLDER, reason="JSON_SCHEMA_SUITE is not set")
def test_the_official_suite_agrees():
    total, strict, formats, others = 0, [], [], []
    for file in sorted(Path(FOLDER).glob("*.json")):
        for group in json.loads(file.read_text(encoding="utf-8")):
            for test in group["tests"]:
                total += 1
                schema, value = group["schema"], test["data"]
                if verdicts(schema, value) == {test["valid"]}:
                    continue
                miss = f"{file.stem}: {test['description']}: {value!r}"
                if isinstance(value, float) and value % 1 == 0 and schema.get("type") == "integer":
                    strict.append(miss)
                elif file.stem.startswith("format-"):
                    formats.append(miss)
                else:
                    others.append(miss)
    print(f"{total} instances. Missed:", *strict, *formats, *others, sep="\n")
    assert total > 0
    assert others == []
    assert len(formats) <= 20
