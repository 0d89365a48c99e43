import importlib
import pkgutil
import re
import subprocess
import sys

import gate.cli


def test_every_command_is_listed_once_under_a_job(project):
    modules = [
        importlib.import_module(f"gate.cli.{each.name}")
        for each in pkgutil.iter_modules(gate.cli.__path__)
    ]
    written = [module.command.name for module in modules if hasattr(module, "command")]
    sections = dict(re.findall(r"(?m)^(\w[\w ]*):\n((?:  .*\n)+)", project.cli("--help").output))
    del sections["Options"]
    listed = re.findall(r"(?m)^  (\w+) +[A-Z]", "".join(sections.values()))
    assert list(sections) == list(gate.cli.COMMANDS_BY_JOB)
    assert sorted(listed) == sorted(written) == sorted(gate.cli.cli.commands)


def test_help_imports_no_slow_library():
    code = "import sys, gate.cli; gate.cli.invoke(['--help']); print(*sys.modules, file=sys.stderr)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "Get started:" in ran.stdout
    assert {"httpx", "jinja2", "jsonschema", "pydantic", "yaml"}.isdisjoint(ran.stderr.split())
