"""Work out what `rename OLD NEW` means, and apply it to a tool's definition."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.jsontext import JsonPath
from gate.schema.matchers.comparing import value_at
from gate.schema.syntax import children
from gate.suite.cases.expectations import looks_like_a_glob
from gate.suite.editing.edits import Edit, RenameKey, SetValue, applied, gathered

# The keywords whose schemas describe a value under some key, or that only hold definitions.
_ELSEWHERE = (
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
    "$defs",
    "definitions",
    "properties",
    "propertyNames",
    "contentSchema",
)
_KEYED_BY_ARGUMENT = ("properties", "dependentRequired", "dependentSchemas", "dependencies")


@dataclass(frozen=True, slots=True)
class Renaming:
    """A new name for a tool or, if `tool` is set, for one of that tool's arguments."""

    old: str
    new: str
    tool: str = ""
    parents: tuple[str, ...] = ()  # the keys above a nested argument
    owners: frozenset[str] = frozenset()  # the tools that `tool`, which may be a glob, stands for

    @property
    def backwards(self) -> "Renaming":
        return replace(self, old=self.new, new=self.old)

    @property
    def old_in_full(self) -> str:
        return ".".join(filter(None, (self.tool, *self.parents, self.old)))

    @property
    def new_in_full(self) -> str:
        return self.backwards.old_in_full

    def tool_name(self, name: str) -> str:
        """Give the name that a tool has afterwards."""
        return self.new if name == self.old and not self.tool else name

    def is_in(self, definition: JsonObject) -> bool:
        """Say whether a tool's definition has the old name."""
        return bool(self._edits(definition))

    def narrowed(self, present: list[JsonObject]) -> "Renaming":
        """Once some tools have the new name, a glob leaves out those that kept the old one."""
        if len(self.owners) < 2 or not any(map(self.backwards.is_in, present)):
            return self
        return replace(self, owners=self.owners - {t["name"] for t in present if self.is_in(t)})

    def definition(self, definition: JsonObject) -> JsonObject:
        """Give a tool's definition as it is afterwards."""
        if self.backwards.is_in(definition):
            return definition
        renamed: JsonObject = applied(definition, gathered(self._edits(definition)))
        return renamed

    def _edits(self, definition: JsonObject) -> list[Edit]:
        if definition.get("name") not in (self.owners if self.tool else [self.old]):
            return []
        if not self.tool:
            return [SetValue(("name",), self.new)]
        return list(self._in_schema(definition, ("parameters",), self.parents, set()))

    def _in_schema(
        self,
        definition: JsonObject,
        path: JsonPath,
        parents: tuple[str, ...],
        seen: set[tuple[JsonPath, int]],
    ) -> Iterator[Edit]:
        schema: Json = value_at(definition, path)
        if (path, len(parents)) in seen:
            return
        seen.add((path, len(parents)))
        if not isinstance(schema, dict):
            return
        for steps, _ in children(schema):
            if steps[0] not in _ELSEWHERE:
                yield from self._in_schema(definition, (*path, *steps), parents, seen)
        if str(schema.get("$ref")).startswith("#"):
            target = ("parameters", *schema["$ref"].split("/")[1:])
            yield from self._in_schema(definition, target, parents, seen)
        if parents:
            inner = (*path, "properties", parents[0])
            yield from self._in_schema(definition, inner, parents[1:], seen)
            return
        lists: dict[JsonPath, Json] = {("required",): schema.get("required")}
        for keyword in _KEYED_BY_ARGUMENT:
            entries = schema.get(keyword) or {}
            lists |= {(keyword, name): entries[name] for name in entries}
            if self.old in entries:
                yield RenameKey((*path, keyword, self.old), self.new)
        for steps, names in lists.items():
            if isinstance(names, list) and self.old in names:
                yield SetValue((*path, *steps, names.index(self.old)), self.new)


def read_renaming(old: str, new: str, tools: Collection[str]) -> Renaming:
    """Read the command's two words. A name with dots is a tool's if such a tool is known."""
    if not new or new != "".join(new.split()) or looks_like_a_glob(new.replace("[]", "")):
        raise InvalidInput(Problem(f"`{new}` is not a name", "give one with no blank or wildcard"))
    owners = [name for name in tools if old.startswith(f"{name}.")]
    glob, dot, _ = old.partition(".")
    if old in tools or (new in tools and not owners):
        renaming = Renaming(old, new)
    elif owners:
        tool = max(owners, key=len)
        renaming = replace(_of_argument(tool, old, new), owners=frozenset([tool]))
    elif matched := [name for name in tools if dot and fnmatchcase(name, glob)]:
        renaming = replace(_of_argument(glob, old, new), owners=frozenset(matched))
    else:
        raise InvalidInput(Problem(f"there is no tool `{old}`", did_you_mean(old, tools)))
    if renaming.old == renaming.new:
        raise InvalidInput(Problem("the old name and the new one are the same", "give a new name"))
    return renaming


def _of_argument(tool: str, old: str, new: str) -> Renaming:
    *parents, last = old.removeprefix(f"{tool}.").replace("[]", "").split(".")
    above = ".".join([tool, *parents])
    name = new.replace("[]", "").removeprefix(f"{above}.")
    if "." in name or not name:
        message = f"`{new}` is not a name under `{above}`"
        advice = f"write `{above}.NAME`; an argument can be renamed, but not moved"
        raise InvalidInput(Problem(message, advice))
    return Renaming(last, name, tool, tuple(parents))
