"""Find the function behind a tool, among those that this process holds.

It runs under the application's Python, from 3.8 on, so it imports only the standard library.
"""

from __future__ import annotations

import gc
import importlib
import os
from functools import lru_cache, reduce
from types import CodeType, FunctionType
from typing import Any
from weakref import WeakSet

VAR_POSITIONAL, VAR_KEYWORD = 0x04, 0x08
_ABOUT = ("name", "description")
_FUNCTION_KEYS = ("func", "function", "fn", "coroutine", "handler", "callable")
_NOT_OWN = (os.path.dirname(os.__file__) + os.sep, os.path.dirname(__file__) + os.sep, "<")

_functions: WeakSet[FunctionType] = WeakSet()
_records: list[dict[str, Any]] = []  # such as a framework keeps of a tool


def place_of(code: CodeType) -> str:
    """Name a function's source, in a way that every process of the application agrees on."""
    return f"{code.co_filename}:{code.co_firstlineno}:{code.co_name}"


def parameters_of(code: CodeType) -> tuple[str, ...]:
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]


def own_functions() -> list[FunctionType]:
    """List the functions that the application's own source defines, as they are right now."""
    is_first = not _records
    if is_first:
        _records.append({})  # so that it counts as done, even if it finds none
        gc.unfreeze()
    for each in gc.get_objects():
        kind = type(each)  # `isinstance` would wake the lazy proxies of some SDKs
        if kind is FunctionType and _is_own(each.__code__.co_filename):
            _functions.add(each)
        elif is_first and kind is dict and "description" in each and "name" in each:
            _records.append(each)
    if is_first:
        gc.freeze()  # so that a later look goes through only what is new
    return list(_functions)


@lru_cache(maxsize=None)  # noqa: UP033
def _is_own(file: str) -> bool:
    folder, marker, rest = file.partition("-packages" + os.sep)
    if marker:
        return rest.split(os.sep)[0] in _installed_from_source(folder + marker)
    return not file.startswith(_NOT_OWN)


@lru_cache(maxsize=None)  # noqa: UP033
def _installed_from_source(folder: str) -> set[str]:
    """Name the packages that `pip install .` has copied there, which are the application's."""
    names: set[str] = set()
    for entry in os.listdir(folder) if os.path.isdir(folder) else ():
        try:
            with open(os.path.join(folder, entry, "direct_url.json"), "rb") as origin:
                is_local = b'"dir_info"' in origin.read()
            with open(os.path.join(folder, entry, "RECORD"), encoding="utf-8") as files:
                names.update(line.split(",")[0].split("/")[0] for line in files if is_local)
        except OSError:
            continue
    return names


def find(tool: dict[str, Any], functions: list[FunctionType]) -> FunctionType | None:
    """Give the tool's function, unless there is any doubt which one it is."""
    if tool["function"]:
        return _named(tool["function"])
    bodies = [each for each in functions if "__wrapped__" not in vars(each)]
    by_name = [f for f in bodies if f.__code__.co_name == tool["name"] and _takes(f, tool)]
    held = [each for record in _records if _is_about(record, tool) for each in _held_by(record)]
    described = [each for each in bodies if _is_described(each, tool) or each in held]
    candidates = [each for each in by_name if each in described] or by_name + described
    places = {place_of(each.__code__) for each in candidates}
    if len(places) != 1:
        return None
    # One factory may make the functions of several tools from the same code.
    twins = [each for each in bodies if place_of(each.__code__) in places]
    if len({(each.__name__, each.__doc__) for each in twins}) > 1:
        return None
    holders = {str(each.get("name")) for each in _records if set(_held_by(each)) & set(twins)}
    return candidates[0] if len(holders) <= 1 else None


def _named(path: str) -> FunctionType | None:
    module, _, name = path.partition(":")
    main = importlib.import_module("__main__")
    is_main = os.path.abspath(getattr(main, "__file__", "")).endswith(
        os.sep + module.replace(".", os.sep) + ".py"
    )
    try:
        found: Any = reduce(
            getattr, name.split("."), main if is_main else importlib.import_module(module)
        )
    except (ImportError, AttributeError):
        return None
    for key in ("__func__", *_FUNCTION_KEYS):  # a method, or the tool that a decorator made
        found = found if type(found) is FunctionType else getattr(found, key, None) or found
    while hasattr(found, "__wrapped__"):
        found = found.__wrapped__
    return found if type(found) is FunctionType else None


def _takes(function: FunctionType, tool: dict[str, Any]) -> bool:
    """A framework may add parameters of its own, such as a context, which the schema lacks."""
    code = function.__code__
    return bool(code.co_flags & VAR_KEYWORD) or set(tool["parameters"]) <= set(parameters_of(code))


def _is_described(function: FunctionType, tool: dict[str, Any]) -> bool:
    """Frameworks cut a docstring's sections off, or add text of their own."""
    written, offered = function.__doc__, " ".join(tool["description"].split())
    if not isinstance(written, str) or not written.strip():
        return False
    whole = " ".join(written.split())
    summary = " ".join(written.strip().split("\n\n")[0].split())
    return offered.startswith(summary) and (whole.startswith(offered) or offered.startswith(whole))


def _is_about(record: dict[str, Any], tool: dict[str, Any]) -> bool:
    return all(type(record.get(key)) is str and record[key] == tool[key] for key in _ABOUT)


def _held_by(record: dict[str, Any]) -> list[FunctionType]:
    return [record[key] for key in _FUNCTION_KEYS if type(record.get(key)) is FunctionType]
