import re


def test_the_demo_tells_its_story(project):
    ran = project.cli("demo")
    assert (ran.code, ran.results["verdict"]) == (0, "fail") and "synthetic" in ran.output
    assert "accuracy 100% → 80%" in ran.output
    assert set(re.findall(r"\[(\w+)\]:", ran.output)) == {"wrong_type"}
