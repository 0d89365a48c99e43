"""Write cases as YAML that a person can read, and that loads back as the same values."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import yaml

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem
from gate.schema.matchers.comparing import written_key
from gate.suite.formats import yaml12
from gate.system.files import display

SCHEMAS = "https://raw.githubusercontent.com/org/toolcall-gate/v1/schema"


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def represent_str(self, data: str) -> yaml.ScalarNode:
        style = "|" if "\n" in data.strip() else None
        if re.search("[\x85\u2028\u2029\r]", data) or yaml12.scalar(data) != data:
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def to_yaml(
    data: Json, schema: str, comments: Iterable[str] = (), *, flat_leaves: bool = True
) -> str:
    head = [f"yaml-language-server: $schema={SCHEMAS}/{schema}.schema.json", *comments]
    lines = ("# " + "".join(c if c.isprintable() else " " for c in line) for line in head)
    body = yaml.dump(
        data,
        None,
        _Dumper,
        sort_keys=False,
        allow_unicode=True,
        default_flow_style=None if flat_leaves else False,
        width=100,
    )
    return "\n".join([*lines, body])


def literal(value: Json, *, needs_nulls: bool = False) -> Json:
    """Protect an expected value, so that a key starting with `$` is not read as a matcher."""
    if isinstance(value, dict):
        # In a query such as {$ne: null}, a null does not stand for a value that was left out.
        needs_nulls = needs_nulls or any(key.startswith("$") for key in value)
        return {written_key(k): literal(v, needs_nulls=needs_nulls) for k, v in value.items()}
    if isinstance(value, list):
        return [literal(item, needs_nulls=needs_nulls) for item in value]
    return {"$literal": None} if value is None and needs_nulls else value


def expectation(calls: list[JsonObject]) -> JsonObject:
    """Write the shortest `expect` that asks for these calls."""
    calls = [{k: v for k, v in call.items() if k != "arguments" or v} for call in calls]
    if not calls:
        return {"no_call": True}
    return calls[0] if len(calls) == 1 else {"calls": calls}


def require_new(path: Path) -> None:
    if os.path.lexists(path):
        raise InvalidInput(Problem(f"{display(path)} already exists", "choose another --output"))
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InvalidInput(Problem("the cases are written as YAML", "end --output with .yaml"))
