"""promptfoo's configs: one case for each test and prompt."""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, entries
from gate.importing.suites.promptfoo_checks import Checks
from gate.suite.formats.document import Location, parse_document
from gate.suite.tables.cases import from_messages
from gate.suite.tables.records import Unusable, read_records
from gate.suite.tables.workbooks import is_workbook
from gate.suite.tools.spellings import find_tools
from gate.suite.variables import fill_text, map_strings

_FILE = "file://"
_OPTIONS = ("transform", "disableDefaultAsserts")
_CODE = re.compile(r"\.(py|[cm]?js|ts)(:\w+)?$|^(https?|huggingface)://")


class PromptfooImporter(Importer):
    def split(self, top: Location, gathering: Gathering) -> list[tuple[Json, Location]]:
        """Return each test, with the prompts, tools and defaults that it runs with."""
        config = top.document.data
        if not isinstance(config, dict) or "prompts" not in config:
            raise InvalidInput(
                top.problem("this has no `prompts`", "give the promptfooconfig.yaml itself")
            )
        gathering.lose_others(
            config, ("prompts", "providers", "tests", "defaultTest", "description"), top
        )
        gathering.lose(
            top.at("providers"), "the providers: write them under `targets` in the config"
        )
        tools, has_unread_tools = _tools(config.get("providers"), top, gathering)
        shared = {
            "prompts": [
                p
                for source in _several(config["prompts"])
                for p in _prompts(source, top, gathering)
            ],
            "tools": tools,
            "has_unread_tools": has_unread_tools,
            "default": _load(config.get("defaultTest") or {}, top, gathering) or {},
        }
        tests: list[tuple[Json, Location]] = []
        # With no tests, promptfoo runs each prompt once with `defaultTest`.
        for index, source in enumerate(_several(config.get("tests") or {})):
            if not isinstance(source, str) or _CODE.search(source):
                tests.append((source, top.at("tests", index)))
                continue
            for path in _paths(source, top, gathering):
                if path.suffix.lower() in (".csv", ".tsv") or is_workbook(path):
                    rows = read_records(path, gathering, _test_column)
                    tests += [(_from_row(row), at) for row, at in rows]
                else:
                    tests += entries(gathering.read(path))
        return [(run, location) for test, location in tests for run in _runs(test, shared)]

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        if isinstance(entry, Unusable):
            raise entry
        test, default = entry["test"], entry["default"]
        if (test.get("options") or {}).get("disableDefaultAsserts"):
            default = default | {"assert": []}
        for each in (test, default):
            gathering.lose_others(
                each, ("description", "vars", "assert", "metadata", "options"), location
            )
            gathering.lose_others(each.get("options") or {}, _OPTIONS, location)
        transform = ((default.get("options") or {}) | (test.get("options") or {})).get(
            "transform", ""
        )
        variables = {k: _variable(v, location, gathering) for k, v in entry["vars"].items()}
        offered, _ = find_tools(entry["tools"], location)
        checks = Checks([written.tool.name for written in offered], entry["has_unread_tools"])
        for check in (*(default.get("assert") or ()), *(test.get("assert") or ())):
            kind, value = check.get("type", "$ref"), _rendered(check.get("value"), variables)
            if kind == "is-json" and value and isinstance(value, str):
                value = _schema(value, location, gathering)
            if check.get("weight") == 0:
                gathering.lose(location, "an assertion of weight 0, which cannot fail a test")
                continue
            if not checks.take(kind, value, check.get("transform", transform)):
                gathering.lose(location, f"a `{kind}` assertion, or a part of it")
                checks.note_lost(check)
            gathering.lose_others(check, ("type", "value", "transform"), location)
        if (expect := checks.expect()) is None:
            raise Unusable("its assertions do not say which call or text to expect")
        if checks.has_text_checks and "text" not in expect:
            gathering.lose(location, "text assertions beside a call")
        if "text" in expect and not checks.no_call:
            message = "this has only text assertions, so it now expects text and no call"
            advice = "if a call is right here, write it under `expect`"
            gathering.loading.notice(location, message, advice)
        about = {key: test.get(key) for key in ("description", "metadata")}
        about |= {"tools": entry["tools"], "forbid": checks.forbid}
        name = re.sub(r"\W+", "-", str(about["description"] or "")).strip("-").lower()[:60]
        case = {"id": name, **_asked(_rendered(entry["prompt"], variables)), "expect": expect}
        yield case | {key: value for key, value in about.items() if value}


def _tools(providers: Json, top: Location, gathering: Gathering) -> tuple[list[Json], bool]:
    """Return the first provider's tools, and whether some are in code or on an MCP server."""
    settings = list(_settings(providers, top, gathering))
    offers = [tools for each in settings if (tools := each.get("tools") or each.get("functions"))]
    if any(offer != offers[0] for offer in offers):
        gathering.lose(top.at("providers"), "the tools of the later providers, which differ")
    loaded = [_load(source, top, gathering) for source in _several(offers[0] if offers else None)]
    has_unread = None in loaded or any(each.get("mcp") for each in settings)
    return [tool for each in loaded for tool in _several(each or None)], has_unread


def _settings(providers: Json, top: Location, gathering: Gathering) -> Iterator[JsonObject]:
    for provider in _several(providers):
        if isinstance(provider, dict):
            # The settings may also stand under the provider's id.
            for each in (provider, *provider.values()):
                if isinstance(each, dict) and isinstance(each.get("config"), dict):
                    yield each["config"]
        elif re.fullmatch(rf"{_FILE}.+\.(ya?ml|json)", str(provider)):
            try:
                written = _load(provider, top, gathering)
            except InvalidInput:
                gathering.lose(top.at("providers"), f"any tools in {provider}, which was not read")
            else:
                own = [each for each in _several(written) if isinstance(each, dict)]
                yield from _settings(own, top, gathering)


def _runs(test: Json, shared: JsonObject) -> list[JsonObject | Unusable]:
    """List each run that promptfoo makes of a test, so that each is kept or skipped alone."""
    if not isinstance(test, dict) or "path" in test:
        return [Unusable("its tests would have to be run or fetched")]
    if not shared["prompts"]:
        return [Unusable("it has no prompt that can be read without running code")]
    inherited, own = shared["default"].get("vars") or {}, test.get("vars") or {}
    if not isinstance(inherited, dict) or not isinstance(own, dict):
        return [Unusable("its `vars` are not written out")]
    written = inherited | own
    # promptfoo runs a test once for each item of a list of texts.
    choices = [
        v if isinstance(v, list) and v and isinstance(v[0], str) else [v] for v in written.values()
    ]
    return [
        shared | {"test": test, "prompt": prompt, "vars": dict(zip(written, values, strict=True))}
        for prompt, values in product(shared["prompts"], product(*choices))
    ]


def _schema(text: str, location: Location, gathering: Gathering) -> Json:
    """Read the schema of an `is-json` assertion, which is a file or YAML text."""
    if not text.startswith(_FILE):
        return parse_document(text, "schema.yaml").data
    if schema := _load(text, location, gathering):
        return schema
    raise Unusable("the schema of its `is-json` cannot be read")


def _test_column(column: str) -> str:
    return column if column.startswith("__") else ""


def _asked(prompt: Json) -> JsonObject:
    if isinstance(prompt, str):
        return {"prompt": prompt}
    system = [message for message in prompt if message["role"] == "system"]
    *history, last = (message for message in prompt if message["role"] != "system")
    return from_messages([*system, *history], last)


def _rendered(template: Json, variables: JsonObject) -> Json:
    def render(text: str) -> str:
        if re.search(r"\{%|\{\{[^}]*[|(\[]", text):
            raise Unusable("its template has logic or a filter")
        return fill_text(text, variables)

    return map_strings(template, render)


def _prompts(source: Json, top: Location, gathering: Gathering) -> list[Json]:
    if isinstance(source, dict):
        if not source.keys() & {"raw", "id"}:  # each key is a prompt, and its value a label
            return [prompt for key in source for prompt in _prompts(key, top, gathering)]
        source = source.get("raw") or source.get("id")
    if not isinstance(source, str):
        return [source]
    if not source.startswith(_FILE) and not re.fullmatch(r"\S+\.(txt|md|json|ya?ml|j2)", source):
        texts = [(source, "")]
    elif _is_code(source, top, gathering):
        return []
    else:
        paths = gathering.loading.files.find(source.removeprefix(_FILE), top.document.folder)
        texts = [(gathering.loading.files.text(path), path.name) for path in paths]
    found = []
    for text, name in texts:
        if name.endswith((".yaml", ".yml")):
            found.append(parse_document(text, name).data)
        elif re.match(r'\s*\[\s*\{\s*"', text):
            # `{{ x | dump }}` is how promptfoo puts a variable into JSON.
            quoted = re.sub(r"\{\{\s*(\w+)\s*\|\s*dump\s*\}\}", r'"{{\1}}"', text)
            found.append(parse_document(quoted, f"{name or 'prompt'}.json").data)
        else:
            found += [part.strip() for part in re.split(r"(?m)^---$", text)]
    return found


def _variable(value: Json, location: Location, gathering: Gathering) -> Json:
    if value is None:
        return ""  # as promptfoo renders it
    if not isinstance(value, str) or not value.startswith(_FILE):
        return value
    if not value.endswith((".txt", ".md")):
        raise Unusable(f"a variable comes from {jsontext.show(value)}, which is not plain text")
    return gathering.loading.files.text(
        location.document.folder / value.removeprefix(_FILE)
    ).strip()


def _from_row(row: JsonObject) -> JsonObject:
    checks = []
    for cell in (cell for column, cell in row.items() if column.startswith("__expected") and cell):
        typed = re.fullmatch(
            r"(?s)((?:not-)?[a-z][a-z-]+(?:\([\d.]+\))?):\s*(.*)|(is-[a-z-]+)", cell
        )
        if typed:
            checks.append({"type": typed[1] or typed[3], "value": typed[2]})
        else:
            checks.append({"type": "equals", "value": cell})
    own = {
        k[2:]: v for k, v in row.items() if k.startswith("__") and not k.startswith("__expected")
    }
    return own | {
        "vars": {k: v for k, v in row.items() if not k.startswith("__")},
        "assert": checks,
    }


def _load(value: Json, top: Location, gathering: Gathering) -> Json:
    if not isinstance(value, str):
        return value
    return next((location.document.data for location in _files(value, top, gathering)), None)


def _files(source: str, top: Location, gathering: Gathering) -> list[Location]:
    if _is_code(source, top, gathering):
        return []
    return [gathering.read(path) for path in _paths(source, top, gathering)]


def _paths(source: str, top: Location, gathering: Gathering) -> list[Path]:
    return gathering.loading.files.find(source.removeprefix(_FILE), top.document.folder)


def _is_code(source: str, top: Location, gathering: Gathering) -> bool:
    if not _CODE.search(source):
        return False
    gathering.lose(top, f"{jsontext.show(source)}, which would have to be run or fetched")
    return True


def _several(value: Json) -> list[Json]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
