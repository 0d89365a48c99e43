import json
import os
import subprocess

import pytest

from fake_github import PULL
from support import ROOT, lookups, right, wrong_on

RUNNER = os.environ.get("CONTAINER_RUNNER")


@pytest.mark.skipif(not RUNNER, reason="run `make test-container`")
def test_the_image_gives_a_green_a_red_and_one_comment(project, github, tmp_path_factory):
    subprocess.run([RUNNER, "build", ROOT], check=True)
    runner = tmp_path_factory.mktemp("runner")
    (runner / "workflow").mkdir()
    (runner / "workflow/event.json").write_text(json.dumps({"pull_request": PULL}))
    german = {"id": "de", "prompt": "?", "expect": {"text": {"language": "de"}}}
    project.setup([*lookups(4), german])
    project.write("gate/__init__.py", "raise SystemExit(42)")
    if os.geteuid() == 0:
        os.chown(project.folder, 1001, 1001)

    def start(script, command):
        project.model.play(
            lambda r: "Ihre Bestellung wurde versandt." if r.prompt == "?" else script(r)
        )
        variables = github.variables() | {"INPUT_COMMAND": command, "INPUT_MAX-DROP": "0.3"}
        words = [RUNNER, "run", project.folder, *map("=".join, variables.items())]
        return subprocess.run(words, env=os.environ | {"RUNNER_DIR": str(runner)}).returncode

    assert start(right, "baseline") == 0
    assert start(wrong_on(0), "run") == 0 and "100% → 80%" in github.comments[0]["body"]
    assert start(wrong_on(0, 1), "run") == 1
    assert ["❌" in comment["body"] for comment in github.comments] == [True]
    assert "verdict=fail" in (runner / "file_commands/output").read_text()
    written = [
        *project.folder.glob("toolcall-gate-report/*"),
        *project.folder.glob("toolcall-*[tn]"),
    ]
    assert {path.stat().st_uid for path in written} == {project.folder.stat().st_uid}
