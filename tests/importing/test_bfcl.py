import json
import os
from pathlib import Path

import pytest

from gate.suite.formats import yaml12
from gate.testing import call, calls
from importing_support import imported
from support import TEXT


def test_bfcl_drops_what_its_own_schema_rules_out(project):
    parameters = {
        "type": "dict",
        "properties": {"n": {"type": "float"}, "s": TEXT},
        "required": ["n"],
    }
    asked = {
        "question": [[{"role": "user", "content": "Q"}]],
        "function": [{"name": "a.b", "parameters": parameters}],
    }
    truths = {"x": [{"a.b": {"n": [1, None], "s": ["", "Hi"]}}] * 2, "y": [{"a.b": {"n": ["one"]}}]}
    lines = [asked | {"id": n} for n in truths] + [
        {"id": n, "ground_truth": t} for n, t in truths.items()
    ]
    dataset, output = imported(project, "bfcl", "\n".join(map(json.dumps, lines)))
    each = {"tool": "a_b", "arguments": {"n": 1, "s": {"$optional": {"$like": "Hi"}}}}
    assert [case["expect"] for case in dataset["cases"]] == [
        {"calls": [each, each], "parallel": True}
    ]
    assert "`n` = null" in output and "rules out every accepted value" in output


def first_accepted(value):
    if isinstance(value, dict):
        chosen = {key: [v for v in values if v not in ("", None)] for key, values in value.items()}
        return {key: first_accepted(values[0]) for key, values in chosen.items() if values}
    return list(map(first_accepted, value)) if isinstance(value, list) else value


@pytest.mark.skipif("BFCL_DIR" not in os.environ, reason="set BFCL_DIR to BFCL v4's data folder")
def test_bfcls_own_answers_pass_and_spoiled_ones_do_not(project):
    folder, answers = Path(os.environ["BFCL_DIR"]), {}
    names = [
        f"BFCL_v4_{n}.json" for n in ("simple_python", "multiple", "parallel", "parallel_multiple")
    ]
    files = [path for name in names for path in (folder / name, folder / "possible_answer" / name)]
    for line in (line for path in files[1::2] for line in path.read_text().splitlines()):
        entry = json.loads(line)
        answers[entry["id"]] = [
            (n.replace(".", "_"), first_accepted(a))
            for c in entry["ground_truth"]
            for n, a in c.items()
        ]
    assert project.cli("import", "bfcl", *files, "--output", "out.yaml").code == 0
    cases = [
        c | {"prompt": c["id"]}
        for c in yaml12.load((project.folder / "out.yaml").read_text(), 0)[0]["cases"]
    ]

    def passes(spoil):
        def script(request):
            (name, arguments), *rest = answers[request.prompt]
            return calls(*(call(*each) for each in [*spoil(name, arguments), *rest]))

        ran = project.setup(cases, script, temperatures=[0]).run()
        return sum(case["status"] == "pass" for case in ran.cases.values())

    right = passes(lambda *made: [made])
    print(f"{right} of {len(answers)} pass; {len(cases)} were imported")
    assert right / len(answers) >= 0.985
    assert passes(lambda name, a: [(name, a | {next(iter(a)): "spoilt"})]) == 0
    assert passes(lambda name, a: [(name + "x", a)]) == passes(lambda *_: []) == 0
    assert passes(lambda *made: [made, made]) == 0


def test_only_an_irrelevance_entry_expects_no_call(project):
    asked = {"question": [[{"role": "user", "content": "Hi"}]]}
    asked["function"] = [{"name": "find", "parameters": {"type": "dict", "properties": {}}}]
    found = [asked | {"id": "irrelevance_0"}, asked | {"id": "simple_0", "ground_truth": []}, 7]
    dataset, output = imported(project, "bfcl", found)
    assert [case["id"] for case in dataset["cases"]] == ["irrelevance_0"]
    assert "it has no answer" in output and "it has no `question`" in output
