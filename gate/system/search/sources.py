"""Find the line of a repository that holds a text or defines a tool. In doubt, find none."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from gate.core.run import SourceLine
from gate.system.files import display
from gate.system.search.files import TooLarge, read_sources
from gate.system.search.text import FlatFile, flat, seeds, shared_start, visible_parts

_TEST_OR_DOC = re.compile(
    r"(^|/)(tests?|__tests__|e2e|docs?|fixtures|cassettes)/"
    r"|(^|/)(test_|conftest|readme|changelog|contributing)[^/]*$|[._](test|spec)\.\w+$",
    re.IGNORECASE,
)
_SHORT = 24  # characters; a shorter text counts only where it is a whole string or sentence
_REACH = 60  # lines from a tool's name to its descriptions
_MOST_MATCHES = 200
Texts = dict[Path, str]


@dataclass(frozen=True, slots=True)
class Sought:
    """A line or sentence, with what tells its place from another that has the same words."""

    text: str
    was: str = ""  # before the edit
    before: str = ""
    after: str = ""
    tool: str = ""
    all_tools: Collection[str] = ()


@dataclass(frozen=True, slots=True)
class _Match:
    file: FlatFile
    line: int
    neighbours: int = 0  # how many of the texts before and after it stand beside it here


class Sources:
    """The files of some folders. A later folder is read only if the earlier ones have no match."""

    def __init__(self, folders: list[Path], skipped: Collection[Path] = ()) -> None:
        self._folders, self._skipped = list(dict.fromkeys(folders)), skipped
        self._read: dict[Path, Texts | None] = {}
        self._flat: dict[Path, str] = {}

    def find_text(self, sought: Sought) -> SourceLine | None:
        """Return the line on which the text first differs from what it was."""
        text = flat(sought.text)
        if not text:
            return None
        focus = min(shared_start(text, flat(sought.was)), len(text) - 1)
        parts, index, offset = visible_parts(text, focus)
        runs = [seed for _, seed in seeds(parts[index], offset)]
        for texts in self._scopes():
            likely = {p: t for p, t in texts.items() if any(r in self._flat_of(p, t) for r in runs)}
            whole = {p: t for p, t in likely.items() if all(x in self._flat[p] for x in parts)}
            matches = list(_whole_matches(whole, sought, focus))
            matches = matches or list(_template_matches(likely, text, focus))
            if matches:
                return _only(matches, sought)
        return None

    def find_tool(self, name: str) -> SourceLine | None:
        """Return the one line that defines a tool of this name."""
        pattern = _definition([name])
        for texts in self._scopes():
            found = [
                SourceLine(display(path), number)
                for path, text in texts.items()
                if name in text
                for number, line in enumerate(text.split("\n"), 1)
                if name in line and pattern.search(line)
                if not line.lstrip().startswith(("#", "//"))
            ]
            if found:
                return found[0] if len(found) == 1 else None
        return None

    def _scopes(self) -> Iterator[Texts]:
        for folder in self._folders:
            if folder not in self._read:
                try:
                    self._read[folder] = _in_use(read_sources(folder, self._skipped), folder)
                except TooLarge:
                    self._read[folder] = None
            texts = self._read[folder]
            if texts is None:
                return
            yield texts

    def _flat_of(self, path: Path, content: str) -> str:
        if path not in self._flat:
            self._flat[path] = flat(content)
        return self._flat[path]


def _in_use(texts: Texts, folder: Path) -> Texts:
    """Leave out tests and docs, which only quote a text, but for a file that code names."""
    aside = {path for path in texts if _TEST_OR_DOC.search(path.relative_to(folder).as_posix())}
    code = (texts[path] for path in texts.keys() - aside if path.suffix in (".py", ".js", ".ts"))
    named = {name for each in code for name in re.findall(r"""["'/]([\w-]+\.(?:md|txt))""", each)}
    return {path: each for path, each in texts.items() if path not in aside or path.name in named}


def _whole_matches(texts: Texts, sought: Sought, focus: int) -> Iterator[_Match]:
    text, before, after = flat(sought.text), flat(sought.before), flat(sought.after)
    parts, index, offset = visible_parts(text, focus)
    # Each gap is atomic, so that a text with many of them cannot take long to fail.
    first, *rest = (f"({re.escape(part)})" for part in parts)
    pattern = first + "".join(f"(?>.{{1,100}}?{part})" for part in rest)
    for path, content in texts.items():
        file = FlatFile(path, content)
        for match in re.finditer(pattern, file.text):
            (start, end), line = match.span(), file.line_at(match.start(index + 1) + offset)
            beside = [each for each in [before] if each and file.text.endswith(each, 0, start)]
            beside += [each for each in [after] if each and file.text.startswith(each, end)]
            is_sure = beside or len(text) >= _SHORT or _stands_alone(sought.text, file, line)
            if is_sure and not file.is_comment(line):
                yield _Match(file, line, len(beside))


def _stands_alone(text: str, file: FlatFile, line: int) -> bool:
    """Whether the text is a whole string, line or sentence there, and no part of other words."""
    words = re.escape(text.strip())
    pattern = rf"""(^\s*|["'`]\s*|\\n|[.!?:] ){words}(\s*$|\s*["'`]|\\n|(?<=[.!?]) )"""
    return re.search(pattern, file.lines[line - 1].replace("\\'", "'")) is not None


def _template_matches(texts: Texts, text: str, focus: int) -> Iterator[_Match]:
    for path, content in texts.items():
        file = FlatFile(path, content, slots=True)
        for line in {file.line_at(offset) for offset in file.template_offsets(text, focus)}:
            if not file.is_comment(line):
                yield _Match(file, line)


def _only(matches: list[_Match], sought: Sought) -> SourceLine | None:
    if len(matches) > _MOST_MATCHES:
        return None
    most = max(match.neighbours for match in matches)
    clues: list[Callable[[_Match], bool]] = [lambda match: match.neighbours == most]
    if sought.tool:
        definition = _definition(sought.all_tools)
        clues.append(lambda match: _tool_at(match, definition) == sought.tool)
    for clue in clues:
        matches = list(filter(clue, matches)) or matches
    places = {SourceLine(display(match.file.path), match.line) for match in matches}
    return places.pop() if len(places) == 1 else None


def _tool_at(match: _Match, definition: re.Pattern[str]) -> str:
    """Name the tool that is defined just above a match, or just below if it is in a decorator."""
    lines = match.file.lines
    nearby = lines[max(0, match.line - _REACH) : match.line][::-1]
    for line in nearby:
        if definition.search(line):
            break
        if line.lstrip().startswith("@"):
            nearby = lines[match.line : match.line + _REACH]
            break
    found = next(filter(None, map(definition.search, nearby)), None)
    return next(filter(None, found.groups())) if found else ""


def _definition(names: Collection[str]) -> re.Pattern[str]:
    name = f"({'|'.join(map(re.escape, names))})"
    forms = (
        rf"^\s*(?:export )?(?:async )?(?:def|function) {name}\(",
        rf"""\bname(?:_override)?["']?\s*[:=]\s*["']{name}["']""",
        rf"""\b(?:tool|registerTool)\(\s*["']{name}["']""",
        rf"\b{name}\s*[:=]\s*tool\(",
    )
    return re.compile("|".join(forms))
