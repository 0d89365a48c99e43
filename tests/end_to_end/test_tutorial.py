"""Follow docs/tutorial.md in a real shell, taking every command, file and output from the page."""

import os
import re
import shlex
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml
from markdown_it import MarkdownIt

from support import CLI, ROOT

PAGE = (ROOT / "docs/tutorial.md").read_text("utf-8")
KEYLESS, AFTERWARDS = PAGE.split("## With a real model")
END = "--- exit code "


def fenced_blocks(page):
    """Yield each block's language and text, and the last file that the prose before it names."""
    named = None
    for token in MarkdownIt().parse(page):
        for name in re.findall(r"`([\w./-]+\.(?:py|yaml))`", token.content):
            if token.type == "inline":
                named = name
        if token.type == "fence":
            yield token.info, token.content, named


def commands_in(block):
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block)


def assert_shows(shown, printed):
    """A line of `...` stands for any lines, and `...` at a line's end for the rest of it."""
    pattern = ""
    for line in shown.splitlines():
        if line == "...":
            pattern += r"(?:.*\n)*"
        elif line.endswith("..."):
            pattern += re.escape(line.removesuffix("...")) + r".*\n"
        else:
            pattern += re.escape(line) + r"\n"
    assert re.fullmatch(pattern, printed), f"The page shows:\n{shown}\nIt printed:\n{printed}"


class Terminal:
    def __init__(self, shell):
        self.shell = shell

    def type(self, line):
        self.shell.stdin.write(f"{line}\n")
        self.shell.stdin.flush()

    def run(self, command):
        # The subshell puts the exit code back, for a later `echo $?`.
        self.type(f"{command} </dev/null; code=$?; printf '\\n{END}%s\\n' $code; (exit $code)")
        printed = ""
        for line in self.shell.stdout:
            if line.startswith(END):
                return int(line.removeprefix(END)), printed.removesuffix("\n")
            printed += line
        raise AssertionError(f"the shell ended during `{command}`:\n{printed}")

    def path(self, name):
        return Path(self.run("pwd")[1].strip(), name)


@contextmanager
def open_terminal(folder, programs):
    variables = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        ["sh"], cwd=folder, env=os.environ | variables, encoding="utf-8", **pipes
    ) as shell:
        try:
            yield Terminal(shell)
        finally:
            shell.terminate()


def install(programs):
    """Stand in for the page's virtual environment, with the code that is under test."""
    programs.mkdir()
    for name, words in (("toolcall-gate", CLI), ("python", CLI[:1])):
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        (programs / name).chmod(0o755)
    return programs


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


def apply_diff(diff, path):
    old, new = (line[1:] for line in diff.splitlines())
    source = path.read_text("utf-8")
    assert source.count(old) == 1
    path.write_text(source.replace(old, new), "utf-8")


def test_the_tutorial_works_as_written(tmp_path):
    programs = install(tmp_path / "bin")
    codes = []
    with ExitStack() as stack:
        first, second = (stack.enter_context(open_terminal(tmp_path, programs)) for _ in range(2))
        for language, block, named in fenced_blocks(KEYLESS.replace("8765", free_port())):
            if language == "sh":
                assert "pip install" in block
            elif language == "yaml":
                assert first.path(named).exists()
                first.path(named).write_text(block, "utf-8")
            elif language == "diff":
                apply_diff(block, first.path(named))
            elif block.startswith("$ toolcall-gate mock"):
                ((command, shown),) = commands_in(block)
                second.type(f"exec {command}")
                assert_shows(shown, second.shell.stdout.readline())
            else:
                assert language == "console"
                steps = commands_in(block)
                for index, (command, shown) in enumerate(steps, 1):
                    code, printed = first.run(command)
                    assert_shows(shown, printed)
                    page_shows_code = index < len(steps) and steps[index][0] == "echo $?"
                    assert code == 0 or page_shows_code, printed
                    if command.startswith("toolcall-gate run"):
                        codes.append(code)
        config = yaml.safe_load(first.path("toolcall-gate.yaml").read_text("utf-8"))
    assert codes == [1, 0]

    (real_model,) = (yaml.safe_load(block) for _, block, _ in fenced_blocks(AFTERWARDS))
    assert real_model["targets"]["assistant"]["app"] == config["targets"]["assistant"]["app"]
