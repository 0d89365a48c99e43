"""promptfoo's configs: one case for each test and prompt."""

import re
from collections.abc import Iterator
from itertools import product

from gate.core import jsontext
from gate.core.chat import Json, JsonObject
from gate.core.errors import InvalidInput
from gate.importing.formats import Importer
from gate.importing.gathering import Gathering, Unusable, entries, from_messages
from gate.importing.promptfoo_checks import Checks
from gate.suite.formats.document import Location, parse_document
from gate.suite.sources.spellings import find_tools
from gate.suite.variables import fill_text, map_strings

_FILE = "file://"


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
        settings = [
            p.get("config") or {} for p in _several(config.get("providers")) if isinstance(p, dict)
        ]
        offered: Json = next(
            filter(None, (each.get("tools") or each.get("functions") for each in settings)), []
        )
        loaded = [_load(source, top, gathering) for source in _several(offered)]
        shared = {
            "prompts": [
                p
                for source in _several(config["prompts"])
                for p in _prompts(source, top, gathering)
            ],
            "tools": [tool for each in loaded for tool in _several(each or None)],
            "default": _load(config.get("defaultTest") or {}, top, gathering) or {},
        }
        tests = []
        for index, source in enumerate(_several(config.get("tests"))):
            if not isinstance(source, str):
                tests.append((source, top.at("tests", index)))
                continue
            for location in _files(source, top, gathering):
                is_sheet = location.document.name.endswith((".csv", ".tsv"))
                tests += [(_from_row(t) if is_sheet else t, at) for t, at in entries(location)]
        return [(shared | {"test": test}, location) for test, location in tests]

    def convert(
        self, entry: Json, location: Location, gathering: Gathering
    ) -> Iterator[JsonObject]:
        test, default = entry["test"], entry["default"]
        for each in (test, default):
            gathering.lose_others(
                each, ("description", "vars", "assert", "metadata", "options"), location
            )
            gathering.lose_others(each.get("options") or {}, ("transform",), location)
        transform = ((default.get("options") or {}) | (test.get("options") or {})).get(
            "transform", ""
        )
        written = (default.get("vars") or {}) | (test.get("vars") or {})
        # promptfoo runs a test once for each item of a list of texts.
        choices = [
            v if isinstance(v, list) and v and isinstance(v[0], str) else [v]
            for v in written.values()
        ]
        for prompt, values in product(entry["prompts"], product(*choices)):
            variables = dict(
                zip(written, (_variable(v, location, gathering) for v in values), strict=True)
            )
            offered, _ = find_tools(entry["tools"], location)
            checks = Checks([written.tool.name for written in offered])
            for check in (*(default.get("assert") or ()), *(test.get("assert") or ())):
                value = _rendered(check.get("value"), variables)
                if not checks.take(
                    check.get("type", "$ref"), value, check.get("transform", transform)
                ):
                    gathering.lose(
                        location, f"a `{check.get('type', '$ref')}` assertion, or a part of it"
                    )
                    checks.is_partial = True
                gathering.lose_others(check, ("type", "value", "transform"), location)
            if (expect := checks.expect()) is None:
                raise Unusable("its assertions do not say which call or text to expect")
            if checks.text and "text" not in expect:
                gathering.lose(location, "text assertions beside a call")
            elif checks.text and checks.tools:
                message = "this has only text assertions, so it now expects text and no call"
                gathering.loading.notice(
                    location, message, "if a call is right here, write it under `expect`"
                )
            about = {key: test.get(key) for key in ("description", "metadata")}
            about |= {"tools": entry["tools"], "forbid": checks.forbid}
            name = re.sub(r"\W+", "-", str(about["description"] or "")).strip("-").lower()[:60]
            case = {"id": name, **_asked(_rendered(prompt, variables)), "expect": expect}
            yield case | {key: value for key, value in about.items() if value}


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
    paths = gathering.loading.files.find(source.removeprefix(_FILE), top.document.folder)
    return [gathering.read(path) for path in paths]


def _is_code(source: str, top: Location, gathering: Gathering) -> bool:
    if not re.search(r"\.(py|[cm]?js|ts|xlsx)(:\w+)?$|^(https?|huggingface)://", source):
        return False
    gathering.lose(top, f"{jsontext.show(source)}, which would have to be run or fetched")
    return True


def _several(value: Json) -> list[Json]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]
