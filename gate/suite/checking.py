"""Check data against a spec, and turn each complaint into a located problem."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from gate.core.chat import Json
from gate.core.errors import InvalidInput, Problem, did_you_mean
from gate.core.jsontext import JsonPath, describe, path_text, type_name
from gate.suite.config.spec import BadValue
from gate.suite.formats.document import Location
from gate.system.files import Files

S = TypeVar("S", bound=BaseModel)

_WANTED = {
    "string_type": ("text", "put it in quotes"),
    "bool_type": ("true or false", "write true or false: not yes or no, and not in quotes"),
    "int_type": ("a whole number", "write it without quotes"),
    "float_type": ("a number", "write it without quotes, with a point for decimals"),
    "list_type": ("a list", "write [a, b], or one `- item` a line"),
    **dict.fromkeys(
        ("dict_type", "model_type", "dataclass_type"), ("a mapping", "write `key: value` pairs")
    ),
}
_MEANT = {
    "api_key": "keys stay out of files: put the variable's name in `api_key_env`",
    "args": "did you mean `arguments`?",
    "input": "did you mean `prompt`?",
    "query": "did you mean `prompt`?",
    **dict.fromkeys(
        ("expected_tool", "expected_tools"), "convert this file with `toolcall-gate import json`"
    ),
}


@dataclass(slots=True)
class Loading:
    """Collects the problems and notices of one load, so that all can be listed at once."""

    files: Files
    problems: list[Problem] = field(default_factory=list)
    notices: list[Problem] = field(default_factory=list)
    # For `accept`: a case may lack its `expect`, or expect what its tools no longer take.
    lenient: bool = False

    def error(self, location: Location, message: str, help: str = "") -> None:
        self.problems.append(location.problem(message, help))

    def notice(self, location: Location, message: str, help: str = "") -> None:
        self.notices.append(location.problem(message, help))

    @contextmanager
    def collecting(self, location: Location) -> Iterator[None]:
        """Catch `InvalidInput` and keep its problems, at `location` if they have no place."""
        try:
            yield
        except InvalidInput as error:
            self.problems += location.claim(error)

    def check(self, spec: type[S], data: Json, location: Location) -> S | None:
        try:
            return spec.model_validate(data)
        except ValidationError as error:
            self.problems += explain(error, spec, location)
            return None

    def salvage(self, spec: type[S], data: Json, location: Location) -> S | None:
        """Check `data`, and if some keys are wrong, report them and return the rest."""
        try:
            return spec.model_validate(data)
        except ValidationError as error:
            self.problems += explain(error, spec, location)
            bad = {details["loc"][0] for details in error.errors() if details["loc"]}
        try:
            return spec.model_validate({k: v for k, v in data.items() if k not in bad})
        except (ValidationError, AttributeError):
            return None


def explain(error: ValidationError, spec: Any, location: Location) -> list[Problem]:
    problems: dict[JsonPath, Problem] = {}
    for details in error.errors():
        path, keys = _follow(spec, details["loc"])
        problems.setdefault(path, location.at(*path).problem(*_wording(details, path, keys)))
    return list(problems.values())


def _wording(details: ErrorDetails, path: JsonPath, keys: list[str]) -> tuple[str, str]:
    kind, value = details["type"], details["input"]
    named = f"`{path_text(path)}`" if path else "this"
    if kind == "extra_forbidden":
        key = str(path[-1])
        return f"unknown key `{key}`", _MEANT.get(key) or did_you_mean(key, keys)
    if kind == "missing":
        return f"{named} is missing", "add it"
    if kind in _WANTED:
        wanted, advice = _WANTED[kind]
        got = type_name(value) if "headers" in path else describe(value)
        if value is None:
            got, advice = "nothing", 'give it a value ("" for empty text), or remove the key'
        return f"{named} must be {wanted}, not {got}", advice
    if kind == "literal_error":
        return f"{named} cannot be {describe(value)}", f"write {details['ctx']['expected']}"
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, BadValue):
        message, advice = cause.message, cause.help
    else:
        message = details["msg"].removeprefix("Value error, ").replace(" after validation", "")
        advice = ""
    return f"{named}: {message[:1].lower()}{message[1:]}", advice


def _follow(kind: Any, steps: JsonPath) -> tuple[JsonPath, list[str]]:
    """Return the part of pydantic's error path that is in the file, and the keys allowed there."""
    keys: list[str] = []
    for index, part in enumerate(steps):
        while get_origin(kind) is Annotated or type(None) in get_args(kind)[1:2]:
            kind = get_args(kind)[0]
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            fields = {info.alias or name: info for name, info in kind.model_fields.items()}
            keys = list(fields)
            kind = fields[str(part)].annotation if part in fields else None
        elif get_origin(kind) in (list, dict):
            kind = get_args(kind)[-1]
        elif kind is not None and get_origin(kind):
            return steps[:index], keys  # the rest names the member of a union
    return steps, keys
