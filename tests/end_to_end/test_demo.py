import re

import pytest

from gate.commands.demo import EDITS


def test_the_demo_tells_its_story(project):
    begun = project.write("toolcall-gate-report/example/tools.json", "my own edit")
    ran = project.cli("demo")
    assert (ran.code, ran.results["verdict"]) == (0, "fail") and "synthetic" in ran.output
    assert "accuracy 100% → 75%" in ran.output
    assert set(re.findall(r"\[(\w+)\]:", ran.output)) == {"result_lost", "wrong_value"}
    assert re.search(r"Confirmed by \d+ fresh trials", ran.comment)

    source = ran.file("example/app/support.py")
    assert [source.count(old) for old, _ in EDITS] == [1] * len(EDITS)
    guilty = "Give the amount in cents."
    number = [line.strip() for line in source.splitlines()].index(guilty) + 1
    assert ran.target["blame"]["lines"] == [guilty]
    assert ran.target["blame"]["places"] == [{"file": "support.py", "line": number}]
    assert f"see `support.py:{number}`" in ran.comment

    assert begun.read_text() == "my own edit"
    assert (ran.out / "example/toolcall-gate.yaml").exists()


@pytest.mark.parametrize("arguments", [[], ["script.yaml", "--demo"]])
def test_the_mock_takes_either_a_script_or_the_demo(project, arguments):
    ran = project.cli("mock", *arguments)
    assert ran.code == 2 and "SCRIPT" in ran.output and "--demo" in ran.output
