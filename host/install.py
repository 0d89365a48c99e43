"""Give the gate an environment of its own, and name its Python in the step's outputs."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
# A job's index and proxy settings apply. These would change what is installed, or where.
PIP_SETTINGS_TO_IGNORE = (
    "PIP_CONSTRAINT",
    "PIP_PREFIX",
    "PIP_PYTHON",
    "PIP_REQUIREMENT",
    "PIP_ROOT",
    "PIP_TARGET",
)


def install() -> Path:
    """Return the environment's Python. Later steps of the job use the same environment."""
    digest = hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest()[:12]
    folder = Path(os.environ["RUNNER_TEMP"], f"toolcall-gate-{digest}")
    is_windows = sys.platform == "win32"
    python = folder / ("Scripts/python.exe" if is_windows else "bin/python")
    finished = folder / "installed"
    if finished.exists():
        return python
    venv.create(folder, clear=True, symlinks=not is_windows, with_pip=True)
    pip = [python, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    pip += ["--no-user", "--no-compile", "--only-binary=:all:", "--no-deps", "--require-hashes"]
    variables = {k: v for k, v in os.environ.items() if k not in PIP_SETTINGS_TO_IGNORE}
    subprocess.run([*pip, "-r", REQUIREMENTS], env=variables, check=True)
    finished.touch()
    return python


if __name__ == "__main__":
    try:
        installed = install()
    except subprocess.CalledProcessError:
        sys.exit(
            "::error title=toolcall-gate was not installed::Nothing was tested. The log above "
            "says why. If this runner uses a package mirror, name it in PIP_INDEX_URL."
        )
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"python={installed}\n")
