"""Gather the setup that an application's requests show, for the baseline to remember.

The request for a fixed, harmless prompt gives the application's own prompt and tools. So they do
not depend on which cases run, and text that is retrieved for a case is never stored. Another
prompt or tool, as after a hand-off, is stored under an owner that says when it appears.
"""

import threading
from dataclasses import replace
from difflib import SequenceMatcher

from gate.core.chat import Json, JsonObject, Request, Tool
from gate.core.snapshot import Aside, Piece, PieceKind, Snapshot, SomeCases, WithTool
from gate.privacy.masking import Masker
from gate.protocols.stable import settings_of, without_volatile
from gate.suite.model import Case
from gate.suite.variables import map_strings
from gate.targets.app.remote_tools import without_logins
from gate.targets.app.visit import Visit

_MODEL, _PROMPT = "model: ", "{{prompt}}"  # in the lines of an aside


class SeenSetup:
    def __init__(self, greeting: Visit, masker: Masker, volatile: tuple[str, ...]) -> None:
        self.reference = reference = greeting.requests[0]
        self._masker, self._volatile = masker, volatile
        self._own: JsonObject = {"model": reference.model, "temperature": reference.temperature}
        self.later_tools: dict[str, set[str]] = {}  # labels, by case
        self._lock = threading.Lock()
        self._values: dict[Piece, Json] = {Piece(PieceKind.SYSTEM): self.lines(reference.system)}
        self._own_tools = {tool.name: tool for tool in reference.tools}
        for tool in reference.tools:
            self._values[Piece(PieceKind.TOOL, tool.name)] = self._definition(tool)
        asides = {"\n".join(self._aside_lines(r, greeting.opening.prompt)) for r in greeting.asides}
        for number, text in enumerate(sorted(asides), 1):
            self._values[Piece(PieceKind.SYSTEM, owner=str(Aside(number)))] = text.split("\n")

    def noted(self, request: Request, after: str, case: Case) -> Request:
        """Note a request's prompt and tools, and give it less any edits that blame has undone."""
        system, undone = request.system, case.undone
        if after and request.tools and not undone:
            self._own.setdefault(f"model@{after}", request.model)
            self._own.setdefault(f"temperature@{after}", request.temperature)
        piece = self.note_prompt(request, after) if request.tools else self.holder_of(system, after)
        if piece in undone:
            system = self.with_edits(system, piece, undone[piece])
        tools = {tool.name: tool for tool in request.tools}
        offered = {self.note_tool(tool, after) for tool in request.tools}
        self.later_tools.setdefault(case.id, set()).update(each.label for each in offered)
        for each, definition in undone.items():
            is_missing = each.owner == after and each.name not in tools and bool(request.tools)
            if each.kind is PieceKind.TOOL and (each in offered or is_missing):
                if definition is None:
                    tools.pop(each.name, None)
                else:
                    tools[each.name] = Tool.from_definition(definition)
        return replace(request, system=system, tools=tuple(tools.values()))

    def aside_with(self, undone: dict[Piece, Json], request: Request, prompt: str) -> Request:
        """Give a request without tools as it would be with these values."""
        lines = self._aside_lines(request, prompt)
        asides = [piece for piece in list(self._values) if isinstance(piece.scope, Aside)]
        piece = max(asides, key=lambda p: len(set(self._values[p]) & set(lines)), default=None)
        if piece not in undone or not undone[piece][0].startswith(_MODEL):
            return request
        written = f"{_MODEL}{request.model}\n{_instruction_of(request, prompt)}"
        model, _, text = self.with_edits(written, piece, undone[piece]).partition("\n")
        request = replace(request, model=model.removeprefix(_MODEL))
        text = text.replace(_PROMPT, prompt)
        if request.system or not request.messages:
            return replace(request, system=text)
        first = replace(request.messages[0], text=text, native=None)
        return replace(request, messages=(first, *request.messages[1:]))

    def _aside_lines(self, request: Request, prompt: str) -> list[str]:
        return self.lines(f"{_MODEL}{request.model}\n{_instruction_of(request, prompt)}")

    def lines(self, system: str) -> list[str]:
        return self._storable(system).split("\n")

    def note_prompt(self, request: Request, after: str = "") -> Piece:
        """Say which piece a request's prompt is. `after` is the tool that the app last ran."""
        own, lines = Piece(PieceKind.SYSTEM), self.lines(request.system)
        usual = self._values[own]
        is_alike = 2 * len(set(lines) & set(usual)) >= len(set(usual))
        has_own_tools = {tool.name for tool in request.tools} == self._own_tools.keys()
        is_own = (is_alike and has_own_tools) if after else (is_alike or has_own_tools)
        if is_own or lines == usual:
            return own
        piece = Piece(PieceKind.SYSTEM, owner=after or str(WithTool(request.tools[0].name)))
        with self._lock:
            # What differs from case to case stays out.
            known = self._values.get(piece, lines)
            self._values[piece] = [line for line in known if line in lines]
        return piece

    def holder_of(self, system: str, after: str) -> Piece | None:
        """Find the piece that a prompt after a call has been noted as, and note nothing."""
        own, later = Piece(PieceKind.SYSTEM), Piece(PieceKind.SYSTEM, owner=after)
        lines = self.lines(system)
        if lines == self._values[own]:
            return own
        return later if later in self._values and set(self._values[later]) <= set(lines) else None

    def note_tool(self, tool: Tool, after: str = "") -> Piece:
        own = Piece(PieceKind.TOOL, tool.name)
        if tool.name in self._own_tools and (not after or tool == self._own_tools[tool.name]):
            return own
        definition = self._definition(tool)
        if definition == self._values.get(own):
            return own
        piece = Piece(PieceKind.TOOL, tool.name, after or str(SomeCases()))
        with self._lock:
            # The least of several is kept, so that the order of the cases does not matter.
            self._values[piece] = min(self._values.get(piece, definition), definition, key=repr)
        return piece

    def filled(self, setup: Snapshot) -> Snapshot:
        """Add what has been seen so far to a snapshot, under the target's own overrides."""
        assert self.reference.native
        with self._lock:
            pieces = sorted(self._values.items(), key=lambda item: str(item[0]))
        return replace(
            setup,
            protocol=self.reference.native.protocol,
            model=setup.model or self.reference.model,
            own=dict(sorted(self._own.items())),
            params=self._stored(without_logins(settings_of(self.reference))) | setup.params,
            system={str(p): value for p, value in pieces if p.kind is PieceKind.SYSTEM},
            tools={p.label: value for p, value in pieces if p.kind is PieceKind.TOOL},
        )

    def with_edits(self, system: str, piece: Piece, wanted: list[str]) -> str:
        """Edit a case's real prompt as it takes to turn the piece's stored lines into `wanted`."""
        stored = self._values[piece]
        if wanted == stored:
            return system
        real = system.split("\n")
        places: dict[int, int] = {}  # of each stored line among the real ones
        alike = SequenceMatcher(None, stored, [self._storable(line) for line in real], False)
        for start, real_start, size in alike.get_matching_blocks():
            places |= {start + n: real_start + n for n in range(size)}
        edits = SequenceMatcher(None, stored, wanted, False).get_opcodes()
        for tag, start, end, new_start, new_end in reversed(edits):
            if tag == "equal":
                continue
            doomed = [places[n] for n in range(start, end) if n in places]
            earlier = [places[n] + 1 for n in range(start) if n in places]
            at = min(doomed, default=max(earlier, default=0))
            for place in reversed(doomed):
                del real[place]
            real[at:at] = wanted[new_start:new_end]
        return "\n".join(real)

    def _definition(self, tool: Tool) -> JsonObject:
        definition = tool.definition()
        if not tool.is_function:  # a function's schema may well have a `url` and `headers`
            definition = without_logins(definition)
        return self._stored(definition) | {"name": tool.name}

    def _stored(self, value: JsonObject) -> JsonObject:
        stable = map_strings(value, lambda text: without_volatile(text, self._volatile))
        stored: JsonObject = self._masker.definition(stable, self._masker.text)
        return stored

    def _storable(self, text: str) -> str:
        return self._masker.text(without_volatile(text, self._volatile))


def _instruction_of(request: Request, prompt: str) -> str:
    """A guardrail with no system prompt has its own words around the user's."""
    return next(filter(None, request.texts), "").replace(prompt or _PROMPT, _PROMPT)
