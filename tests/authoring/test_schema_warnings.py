from gate.testing import call
from support import INTEGER, obj


def write_suite(project, schema, **target):
    tools = [{"name": "page", "description": "Reads pages.", "parameters": obj({"n": schema})}]
    cases = [{"id": "a", "prompt": "Read.", "expect": {"tool": "page"}}]
    project.setup(cases=cases, tools=tools, target=target)


def test_a_tuple_draws_a_warning_only_on_anthropic(project):
    pair = {"type": "array", "items": [INTEGER, INTEGER]}
    write_suite(project, pair, protocol="anthropic")
    assert "has a list under `items`" in project.cli("validate").output
    write_suite(project, pair)
    ran = project.cli("validate")
    assert ran.code == 0 and "`items`" not in ran.output


def test_an_impossible_field_draws_a_warning_and_leaves_the_trial_unanswered(project):
    write_suite(project, INTEGER | {"minimum": 2, "maximum": 1})
    ran = project.cli("validate")
    assert ran.code == 0 and "nothing can satisfy `n` of `page`" in ran.output
    project.model.play(lambda request: call("page", {"n": 1}))
    ran = project.cli("run")
    assert ran.code == 3 and "nothing can satisfy the schema of `n`" in ran.output
