"""Read a schema of any draft into draft 2020-12, with its references resolved.

This works on a private copy. What is sent to the model stays as it was written.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from referencing import Registry, Specification
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT3, DRAFT4, DRAFT6, DRAFT7, DRAFT201909, DRAFT202012

from gate.core.chat import Json, JsonObject
from gate.core.jsontext import JsonPath, describe
from gate.schema.syntax import BadSchema, check_keywords, children, subschemas

REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_OLD_DRAFTS = {"draft-03": DRAFT3, "draft-04": DRAFT4, "draft-06": DRAFT6, "draft-07": DRAFT7}
_ANNOTATIONS = ("title", "description", "default", "examples")


class Link(str):
    """The text of a `$ref`, with the schema that it leads to."""

    target: Json


def links(schema: JsonObject) -> Iterator[Link]:
    """Yield the references of a schema that has been read."""
    return (schema[keyword] for keyword in REFERENCES if keyword in schema)


def read_schema(root: Json) -> list[tuple[JsonPath, JsonObject]]:
    """Check and rewrite `root` in place. Return each schema in it, with the place as written."""
    if not isinstance(root, dict | bool):
        raise BadSchema(f"it must be a mapping, not {describe(root)}")
    draft = _draft_of(root)
    parts = _Linker(root, draft).parts
    for path, part in parts:
        if draft is DRAFT3:
            _upgrade_draft_3(part)
        _upgrade_bounds(part)
        check_keywords(part, path)
    for _, part in parts:
        if "$ref" in part and draft in _OLD_DRAFTS.values():
            for keyword in part.keys() - {"$ref", "nullable", *_ANNOTATIONS}:
                del part[keyword]  # these drafts ignore whatever stands beside a `$ref`
        _upgrade(part)
    return parts


def _draft_of(root: Json) -> Specification[Any]:
    if isinstance(root, dict):
        for name, draft in _OLD_DRAFTS.items():
            if name in str(root.get("$schema")):
                return draft
    if any(isinstance(part.get("items"), list) for _, part in subschemas(root)):
        return DRAFT201909
    return DRAFT202012


class _Linker:
    """Visits every schema that is written in a document or referred to, and makes its links."""

    def __init__(self, root: Json, draft: Specification[Any]) -> None:
        self.parts: list[tuple[JsonPath, JsonObject]] = []
        self._draft = draft
        self._paths = {id(part): path for path, part in subschemas(root)}
        # An empty registry has no way to fetch, so a remote `$ref` fails here.
        registry: Registry[Any] = Registry()
        try:
            self._root = registry.resolver_with_root(draft.create_resource(root))
        except (AttributeError, TypeError):
            raise BadSchema("its id must be a string") from None
        seen = set()
        waiting = [(root, self._root, self._paths.get(id(root), ()))]
        while waiting:
            part, resolver, path = waiting.pop()
            if isinstance(part, dict) and id(part) not in seen:
                seen.add(id(part))
                self.parts.append((path, part))
                waiting += reversed(list(self._next_to(part, resolver, path)))

    def _next_to(
        self, part: JsonObject, resolver: Any, path: JsonPath
    ) -> Iterator[tuple[Json, Any, JsonPath]]:
        for keyword in REFERENCES:
            if isinstance(part.get(keyword), str):
                resolved = self._look_up(part[keyword], resolver, path)
                link = part[keyword] = Link(part[keyword])
                link.target = resolved.contents
                yield link.target, resolved.resolver, self._paths.get(id(link.target), path)
        for steps, child in children(part):
            inner = resolver
            if isinstance(child, dict) and ("$id" in child or "id" in child):
                with suppress(AttributeError, TypeError, ValueError):  # an id that is no address
                    inner = resolver.in_subresource(self._draft.create_resource(child))
            yield child, inner, (*path, *steps)

    def _look_up(self, reference: str, resolver: Any, path: JsonPath) -> Any:
        # Generators put an `$id` on inner schemas and still point from the top of the document.
        for start in (resolver, self._root):
            with suppress(Unresolvable, AttributeError, TypeError, ValueError):
                resolved = start.lookup(reference)
                if isinstance(resolved.contents, dict | bool):
                    return resolved
        raise BadSchema(f"the $ref {reference} is not in this schema; none is fetched", path)


def _upgrade_draft_3(part: JsonObject) -> None:
    if isinstance(part.get("required"), bool):
        del part["required"]
    if isinstance(part.get("properties"), dict):
        for name, child in part["properties"].items():
            if isinstance(child, dict) and child.get("required") is True:
                part["required"] = [*part.get("required", ()), name]
    if part.get("type") == "any":
        del part["type"]
    if "divisibleBy" in part:
        part["multipleOf"] = part.pop("divisibleBy")
    if "extends" in part:
        bases = part.pop("extends")
        part["allOf"] = bases if isinstance(bases, list) else [bases]
    if "disallow" in part:
        part["not"] = {"type": part.pop("disallow")}


def _upgrade_bounds(part: JsonObject) -> None:
    """In draft 4 and OpenAPI 3.0, `exclusiveMinimum` is a switch on `minimum`."""
    for switch, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(part.get(switch), bool):
            is_exclusive = part.pop(switch)
            if is_exclusive and bound in part:
                part[switch] = part.pop(bound)


def _upgrade(part: JsonObject) -> None:
    part.pop("$schema", None)  # it would switch jsonschema back to its own validator
    part.pop("$id", None)
    if isinstance(part.get("items"), list):
        part["prefixItems"] = part.pop("items")
        if "additionalItems" in part:
            part["items"] = part.pop("additionalItems")
    for name, needs in part.pop("dependencies", {}).items():
        keyword = "dependentRequired" if isinstance(needs, list) else "dependentSchemas"
        part.setdefault(keyword, {})[name] = needs
    for name, child in part.get("properties", {}).items():
        if child is False:
            part["properties"][name] = {"not": {}}  # jsonschema gives no path for a plain `false`
    if part.pop("nullable", None) is True:
        rules = {key: part.pop(key) for key in list(part) if key not in _ANNOTATIONS}
        part["anyOf"] = [rules, {"type": "null"}]
