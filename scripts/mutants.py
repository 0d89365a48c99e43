"""Measure how many small faults the unit tests notice, by running mutmut on a copy of the code.

    python scripts/mutants.py                 # verdict, grading and storage
    python scripts/mutants.py verdict         # one package
    python scripts/mutants.py verdict/rules   # one module

Each package is tested by its own folder of tests alone, less test_properties.py, which is too slow
to run for every mutant. mutmut changes only functions and methods, so constants and the defaults
of a dataclass's fields are not measured.
"""

import ast
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ("verdict", "grading", "storage")
LEAST_KILLED = 0.9

CONFIG = """\
[mutmut]
source_paths = gate
only_mutate = {pattern}
also_copy = scripts
pytest_add_cli_args_test_selection = tests/{package}
pytest_add_cli_args =
    --tb=no
    --ignore-glob=*/test_properties.py
use_git_change_detection = false
"""


def expose_properties(source: str) -> str:
    """Write `@property` as `name = property(name)`, since mutmut skips decorated functions."""
    tree = ast.parse(source)
    for owner in ast.walk(tree):
        if not isinstance(owner, ast.ClassDef):
            continue
        for method in list(owner.body):
            if not isinstance(method, ast.FunctionDef) or len(method.decorator_list) != 1:
                continue
            decorator = ast.unparse(method.decorator_list[0])
            if decorator in ("property", "cached_property"):
                method.decorator_list = []
                owner.body += ast.parse(f"{method.name} = {decorator}({method.name})").body
    return ast.unparse(tree)


def copy_project(scope: str, folder: Path) -> None:
    """Fill `folder` with a fresh copy of the project, set up to mutate `scope`."""
    package, _, module = scope.partition("/")
    pattern = f"gate/{package}/{module or '*'}.py"
    if not any(ROOT.glob(pattern)) or not (ROOT / "tests" / package).is_dir():
        sys.exit(f"{scope}: needs both {pattern} and tests/{package}/")
    shutil.rmtree(folder, ignore_errors=True)
    for name in ("gate", "tests", "scripts"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    (folder / "setup.cfg").write_text(CONFIG.format(pattern=pattern, package=package), "utf-8")
    for path in folder.glob(pattern.replace("*.py", "**/*.py")):
        path.write_text(expose_properties(path.read_text("utf-8")), "utf-8")


def run_mutmut(folder: Path) -> None:
    # pytest starts once for each mutant, and starts faster without plugins.
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": ""}
    workers = os.environ.get("WORKERS", "1")
    command = [sys.executable, "-m", "mutmut", "run", "--max-children", workers]
    log = folder / "mutmut.log"
    with log.open("wb") as output:
        ran = subprocess.run(command, cwd=folder, env=environment, stdout=output, stderr=output)
    if ran.returncode != 0:
        sys.exit(f"mutmut failed. See {log.relative_to(ROOT)}")


def read_results(folder: Path) -> tuple[int, list[str]]:
    """Return the number of mutants, and the diff of each one that no test stopped."""
    from mutmut.configuration import reset_config
    from mutmut.mutation.diff_apply import get_diff_for_mutant
    from mutmut.stats import status_by_exit_code

    total, survivors = 0, []
    with chdir(folder):
        reset_config()
        for record in sorted(Path("mutants").rglob("*.py.meta")):
            source = record.relative_to("mutants").with_suffix("")
            for name, code in json.loads(record.read_text("utf-8"))["exit_code_by_key"].items():
                total += 1
                status = status_by_exit_code[code]
                if status not in ("killed", "timeout"):
                    diff = get_diff_for_mutant(name, path=source)
                    survivors.append(f"# {name}: {status}\n{diff}\n")
    return total, survivors


def measure(scope: str) -> bool:
    """Print the score of one package or module, and return whether it is high enough."""
    folder = ROOT / "mutants" / scope.replace("/", ".")
    copy_project(scope, folder)
    run_mutmut(folder)
    total, survivors = read_results(folder)
    if total == 0:
        sys.exit(f"{scope}: mutmut made no mutants")
    listing = folder / "survivors.diff"
    listing.write_text("\n".join(survivors), "utf-8")
    killed = total - len(survivors)
    score = f"{killed}/{total} killed ({killed / total:.1%})"
    print(f"{scope}: {score}. Survivors: {listing.relative_to(ROOT)}", flush=True)
    return killed / total >= LEAST_KILLED


if __name__ == "__main__":
    too_low = [scope for scope in sys.argv[1:] or PACKAGES if not measure(scope)]
    if too_low:
        sys.exit(f"Under {LEAST_KILLED:.0%}: {', '.join(too_low)}")
