"""Replace the bodies of tools' functions when the gate asks, and tell it of each call.

The gate's side of these messages is in `stand_ins.py`. A function's code is swapped and not the
function, so that every reference to it changes, however early it was taken.
"""

from __future__ import annotations

import _thread
import json
import os
import socket
import sys
from contextlib import suppress
from importlib import import_module
from types import CodeType, FrameType, FunctionType
from typing import Any

search = import_module("toolcall_gate_search")

_GENERATOR, _COROUTINE, _ASYNC_GENERATOR = 0x20, 0x80, 0x200
_MARK = "toolcall_gate_stand_ins"

_address = json.loads(os.environ["TOOLCALL_GATE_PRELOAD"])["address"]
_port, _, _token = _address.rpartition(":")[2].partition("/")
_tools: dict[str, str] = {}  # the tool that each replaced function serves, by its place
_return_types: dict[str, Any] = {}  # by place
_links: list[tuple[Any, int]] = []  # each with its descriptor


def start() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_link)
        _link()


def _connect(message: dict[str, Any]) -> Any:
    with socket.create_connection(("127.0.0.1", int(_port)), None) as connection:
        link = connection.makefile("rwb")
        if "language" in message:
            _links.append((link, connection.fileno()))
    _send(link, {"token": _token, **message})
    return link


def _send(link: Any, message: dict[str, Any]) -> None:
    link.write(json.dumps(message).encode() + b"\n")
    link.flush()


def _link() -> None:
    """Before any of the application's code runs here, learn what must not run."""
    with suppress(OSError, ValueError):
        for _, number in _links:  # a parent's, which must end when the parent does
            with open(os.devnull) as nothing:
                os.dup2(nothing.fileno(), number, inheritable=False)
        link = _connect({"language": "python"})
        _guard(json.loads(link.readline())["guard"])
        _thread.start_new_thread(_serve, (link,))


def _serve(link: Any) -> None:
    orders: dict[str, Any] = {"owns": _owns, "replace": _replace, "guard": _guard}
    with suppress(OSError, ValueError):
        for line in link:
            ((order, value),) = json.loads(line).items()
            try:
                answer = orders[order](value)
            except Exception:  # whatever the cause, the gate must hand nothing over
                answer = False
            _send(link, {"answer": answer})


def _owns(port: int) -> bool:
    """Say whether the connection from this port is this process's."""
    for number in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            candidate = socket.socket(fileno=number)
            try:
                if candidate.family == socket.AF_INET and candidate.getsockname()[1] == port:
                    return True
            finally:
                candidate.detach()
    return False


def _replace(tools: list[dict[str, Any]]) -> dict[str, str]:
    """Give the place of each tool's function that has been found, and now has a stand-in."""
    functions, places = search.own_functions(), {}
    for tool in tools:
        if function := search.find(tool, functions):
            places[tool["name"]] = search.place_of(function.__code__)
            functions.append(function)  # one that the user named may be a library's
    unshared = {t: p for t, p in places.items() if list(places.values()).count(p) == 1}
    _stand_in({place: tool for tool, place in unshared.items()}, functions)
    return unshared


def _guard(tools: dict[str, str]) -> bool:
    """Replace what another process has found, since that one may pass the call on to this one."""
    if tools:
        _stand_in(tools, search.own_functions())
    return True


def _stand_in(tools: dict[str, str], functions: list[FunctionType]) -> None:
    if tools and not _tools:
        sys.addaudithook(_on_audit)
    _tools.update(tools)
    for function in functions:
        place = search.place_of(function.__code__)
        if place in _tools and place not in _return_types:
            _return_types[place] = _return_type(function)
        if (code := _swapped(function.__code__)) is not function.__code__:
            function.__code__ = code


def _swapped(code: CodeType) -> CodeType:
    """Give the code with its stand-ins, including those of functions that it has yet to define."""
    if _MARK in code.co_consts:
        return code
    if search.place_of(code) in _tools:
        return _stand_in_for(code)
    constants = tuple(_swapped(c) if type(c) is CodeType else c for c in code.co_consts)
    is_same = all(new is old for new, old in zip(constants, code.co_consts))  # noqa: B905
    return code if is_same else code.replace(co_consts=constants)


def _stand_in_for(code: CodeType) -> CodeType:
    """Frameworks read a signature and a docstring as they go, so these stay as they were."""
    names = list(search.parameters_of(code))
    values = [f"{name!r}: {name}" for name in names]
    signature, rest = names[: code.co_argcount], iter(code.co_varnames[len(names) :])
    if code.co_posonlyargcount:
        signature.insert(code.co_posonlyargcount, "/")
    if code.co_flags & search.VAR_POSITIONAL:
        signature.append(f"*{next(rest)}")
    elif code.co_kwonlyargcount:
        signature.append("*")
    signature += names[code.co_argcount :]
    if code.co_flags & search.VAR_KEYWORD:
        signature.append(f"**{next(rest)}")
        values.append(signature[-1])
    is_async = code.co_flags & (_COROUTINE | _ASYNC_GENERATOR)
    verb = "yield" if code.co_flags & (_GENERATOR | _ASYNC_GENERATOR) else "return"
    call = f"await __import__({_MARK!r}).call_async" if is_async else f"__import__({_MARK!r}).call"
    docstring = code.co_consts[0] if code.co_consts else None
    source = f"""
def outer({", ".join(code.co_freevars)}):
    {"async " if is_async else ""}def _stand_in({", ".join(signature)}):
        {docstring if isinstance(docstring, str) else None!r}
        [{", ".join(code.co_freevars)}]
        {verb} {call}({search.place_of(code)!r}, {{{", ".join(values)}}})
    return _stand_in
"""
    made: dict[str, Any] = {}
    exec(source, made)
    new: CodeType = made["outer"](*code.co_freevars).__code__
    return new.replace(
        co_name=code.co_name, co_filename=code.co_filename, co_firstlineno=code.co_firstlineno
    )


def _on_audit(event: str, details: tuple[Any, ...]) -> None:
    """A tool's module may be run anew, as by a reload or in a worker that has just started."""
    file = getattr(details[0], "co_filename", None) if event == "exec" else None
    if file and _defines_a_tool(file):
        sys.setprofile(_watch)


def _watch(frame: FrameType, event: str, _: Any) -> None:
    code = frame.f_code
    if event == "call" and search.place_of(code) in _tools and _MARK not in code.co_consts:
        with suppress(OSError):
            _connect({"escaped": _tools[search.place_of(code)]}).readline()
        os._exit(70)  # before the real function's first line
    if event == "return" and code.co_name == "<module>" and _defines_a_tool(code.co_filename):
        sys.setprofile(None)
        _stand_in({}, search.own_functions())


def _defines_a_tool(file: str) -> bool:
    return any(place.startswith(f"{file}:") for place in _tools)


def call(place: str, arguments: dict[str, Any]) -> Any:
    with _connect({"call": _tools[place], "arguments": _plain(arguments)}) as link:
        outcome = json.loads(link.readline() or "null")
    if outcome is None:
        raise ConnectionError("the tool's reply was lost")
    if outcome["is_error"]:
        raise RuntimeError(outcome["text"])
    return _as_declared(outcome, _return_types.get(place))


async def call_async(place: str, arguments: dict[str, Any]) -> Any:
    loop = import_module("asyncio").get_running_loop()
    return await loop.run_in_executor(None, call, place, arguments)


def _return_type(function: FunctionType) -> Any:
    """What its code plainly returns counts for more than its annotation, which may be absent."""
    steps = [each.opname for each in import_module("dis").get_instructions(function)]
    returned = {steps[index - 1] for index, step in enumerate(steps) if step == "RETURN_VALUE"}
    if returned & {"BUILD_MAP", "BUILD_CONST_KEY_MAP"}:
        return dict
    is_text = "BUILD_STRING" in returned or "dumps" in function.__code__.co_names
    if is_text and "return" not in function.__annotations__:
        return str
    with suppress(Exception):  # an annotation may name what is imported only for a type checker
        declared = function.__annotations__.get("return")
        return eval(declared, function.__globals__) if isinstance(declared, str) else declared
    return None


def _as_declared(outcome: dict[str, Any], declared: Any) -> Any:
    """Give the result the type that the real function promises, where that can be done."""
    if declared is str or (declared is None and outcome["is_text"]):
        return outcome["text"]
    value = outcome["text"]
    with suppress(ValueError):
        value = json.loads(value)
    if getattr(declared, "__origin__", declared) is tuple and not isinstance(value, list):
        return outcome["text"], None  # content, and an artifact
    if declared is not None and "pydantic" in sys.modules:
        with suppress(Exception):
            return sys.modules["pydantic"].TypeAdapter(declared).validate_python(value)
    return value


def _plain(value: Any, depth: int = 0) -> Any:
    """Turn what a framework has made of an argument back into JSON. A context becomes null."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if depth > 20:
        return None
    if isinstance(value, dict):
        return {str(key): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_plain(item, depth + 1) for item in value]
    with suppress(Exception):
        if hasattr(value, "model_dump"):
            return _plain(value.model_dump(by_alias=True), depth + 1)
        if hasattr(value, "_value_"):
            return _plain(value.value, depth + 1)
        if hasattr(value, "__dataclass_fields__"):
            return _plain(vars(value), depth + 7)
        if "__str__" in {name for kind in type(value).__mro__[:-1] for name in vars(kind)}:
            return str(value)
    return None
