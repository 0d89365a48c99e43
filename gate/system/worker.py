"""Calls a user's function, in a process of its own: one line of JSON in, and one out.

An answer carries its request's `id`. The line with id 0 says that the function is imported.
It may run under another Python than the gate's, so it imports only the standard library.
"""

import asyncio
import dataclasses
import importlib
import inspect
import json
import os
import sys
import threading
import traceback
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial, reduce
from http.client import HTTPConnection
from typing import Any, TextIO
from urllib.parse import quote


def call_agent(function: Any, request: Any) -> Any:
    names = inspect.signature(function).parameters
    if "messages" not in names:
        return function(request)
    takes_all = any(each.kind is each.VAR_KEYWORD for each in names.values())
    return function(**{key: value for key, value in request.items() if takes_all or key in names})


def call_app(function: Any, request: Any) -> Any:
    """Pass what the function names. If it names no `prompt`, that is its first argument."""
    given, names = request["app"], names_taken(function)
    named = {key: value for key, value in given.items() if key in names}
    if names and "prompt" not in names and names[0] not in given:
        return function(given["prompt"], **named)
    return function(**named)


def as_function(app: Any) -> Any:
    """Give an agent of a framework, which cannot be called as it is, a function of a prompt."""
    packages = {kind.__module__.partition(".")[0] for kind in type(app).__mro__}
    for package, ask in _FRAMEWORKS.items():
        if package in packages:
            return partial(ask, app)
    return app


async def ask_graph(graph: Any, prompt: str, vars: Any) -> Any:
    options: dict[str, Any] = {"config": {"configurable": {"thread_id": str(uuid.uuid4()), **vars}}}
    if schema := getattr(graph, "context_schema", None):
        known = getattr(schema, "__annotations__", ())
        options["context"] = schema(**{key: value for key, value in vars.items() if key in known})
    message = importlib.import_module("langchain_core.messages").HumanMessage(prompt)
    state = await graph.ainvoke({"messages": [message]}, **options)
    last = state["messages"][-1]
    return state.get("structured_response") or (None if last.type == "human" else str(last.text))


async def ask_openai_agent(agent: Any, prompt: str) -> Any:
    return (await importlib.import_module("agents").Runner.run(agent, prompt)).final_output


async def ask_pydantic_agent(agent: Any, prompt: str) -> Any:
    return (await agent.run(prompt)).output


async def ask_adk_agent(agent: Any, prompt: str, vars: Any) -> Any:
    types, runners = map(importlib.import_module, ("google.genai.types", "google.adk.runners"))
    is_app = hasattr(agent, "root_agent") and not hasattr(agent, "sub_agents")
    runner = runners.InMemoryRunner(app=agent) if is_app else runners.InMemoryRunner(agent)
    session = await runner.session_service.create_session(
        app_name=runner.app_name, user_id="user", state=vars
    )
    message, answer = types.Content(role="user", parts=[types.Part(text=prompt)]), None
    async for event in runner.run_async(user_id="user", session_id=session.id, new_message=message):
        if event.is_final_response() and event.content:
            parts = event.content.parts or ()
            answer = "".join(part.text or "" for part in parts if not part.thought)
    return answer


_FRAMEWORKS: dict[str, Any] = {
    "langgraph": ask_graph,
    "agents": ask_openai_agent,
    "pydantic_ai": ask_pydantic_agent,
    "google": ask_adk_agent,
}


def names_taken(function: Any) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return []


def settled(result: Any, loop: asyncio.AbstractEventLoop) -> Any:
    """Wait for a result. A function that streams its answer does nothing until that is read."""
    if inspect.isawaitable(result):
        result = loop.run_until_complete(result)
    if inspect.isasyncgen(result):
        return loop.run_until_complete(joined(result))
    if inspect.isgenerator(result):
        return "".join(map(str, result))
    return result


async def joined(pieces: Any) -> str:
    return "".join([str(piece) async for piece in pieces])


def call_for_drill(function: Any, request: Any) -> Any:
    tools = {each["name"]: spy(request["tools_url"], each) for each in request["tools"]}
    return function(request["prompt"], request["model_url"], tools)


def spy(address: str, definition: Any) -> Any:
    def tool(**arguments: Any) -> Any:
        with closing(HTTPConnection(address.removeprefix("http://"))) as connection:
            body = json.dumps(arguments, default=plain).encode()
            connection.request("POST", f"/{quote(definition['name'])}", body)
            return json.load(connection.getresponse())

    tool.__name__, tool.__doc__ = definition["name"], definition.get("description")
    vars(tool)["parameters"] = definition["parameters"]
    return tool


@contextmanager
def forks_end_here() -> Iterator[None]:
    """End a process that the user's code forked, if it comes back out of that code."""
    pid, status = os.getpid(), 0
    try:
        yield
    except BaseException as error:
        if os.getpid() == pid:
            raise
        if isinstance(error, SystemExit) and isinstance(error.code, (int, type(None))):
            status = error.code or 0
        else:
            status = 1
            traceback.print_exc()
    finally:
        if os.getpid() != pid:
            os._exit(status)


def caller_for(request: Any) -> Any:
    if "app" in request:
        return call_app
    return call_for_drill if "tools_url" in request else call_agent


def answer(function: Any, request: Any, loop: asyncio.AbstractEventLoop) -> dict[str, Any]:
    try:
        with forks_end_here():
            result = settled(caller_for(request)(function, request), loop)
        if "app" in request:  # whatever it returns, only its words matter
            is_plain = result is None or isinstance(result, (dict, list))
            return {
                "result": json.loads(json.dumps(result, default=plain, skipkeys=True))
                if is_plain
                else str(result)
            }
        return {"result": json.loads(json.dumps(result, default=plain))}
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return {"raised": f"{type(error).__name__}: {error}"}


def drill(function: Any, request_id: int, request: Any, answers: TextIO) -> None:
    """Each drill starts from a fresh import. A fork gives that without paying for it again."""
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    if can_fork and (child := os.fork()):
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            sys.exit(status)
        return
    outcome = answer(function, request, asyncio.new_event_loop())
    answers.write(json.dumps(outcome | {"id": request_id, "spent": not can_fork}) + "\n")
    os._exit(0)  # without waiting for the threads that it abandoned


def plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return value.model_dump() if hasattr(value, "model_dump") else str(value)


def serve(entry: str) -> None:
    # The function's own printing and reading must not touch our two pipes.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[0] = os.getcwd()
    module, _, name = entry.partition(":")
    with forks_end_here():
        function = as_function(reduce(getattr, name.split("."), importlib.import_module(module)))
    loop = asyncio.new_event_loop()  # one for all calls, since async clients bind to theirs
    answers.write(json.dumps({"id": 0, "takes": names_taken(function)}) + "\n")
    for message in map(json.loads, requests):
        request_id, request = message["id"], message["request"]
        if "tools_url" in request:
            drill(function, request_id, request, answers)
        else:
            answers.write(json.dumps(answer(function, request, loop) | {"id": request_id}) + "\n")


if __name__ == "__main__":
    serve(sys.argv[1])
