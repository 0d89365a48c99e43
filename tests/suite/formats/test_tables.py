import subprocess
import sys

import pytest

from gate.suite.config.reading import read_config
from gate.suite.load import build_suite
from support import CLI

HEADER = "id,prompt,expected_tool,expected_args,mandatory,tags\n"
ROWS = 'a,"Найди A, пожалуйста",find,"{""id"": ""A""}",yes,x\nb,Hello,,,,\n'
CLEAN = HEADER + ROWS


def loaded(project, content, name="c.csv"):
    project.setup(dataset=name).write(name, content)
    return [
        (c.id, c.steps, c.mandatory, c.tags) for c in build_suite(read_config()).targets[0].cases
    ]


@pytest.mark.parametrize(
    "content",
    [
        "Test ID, Query ,EXPECTED TOOLS,Params,Mandatory,Category\n" + ROWS,
        HEADER.replace(",", ";") + 'a;Найди A, пожалуйста;find;{"id": "A"};TRUE;x\nb;Hello;;;;\n',
        "id\tinput\texpected_tools\targuments\tmandatory\ttags\n"
        "a\tНайди A, пожалуйста\t['find']\t{'id': 'A'}\t1\tx\nb\tHello\t[]\t\t0\t\n",
        'sep=,\nOur "big" tests, 2027,,\n\n' + HEADER + ",,,,,\n" + ROWS + HEADER + "\n\n",
        CLEAN.replace('",', '" , '),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_clean_result(project, content):
    clean = loaded(project, CLEAN)
    assert clean[0][1][0].alternatives[0].calls[0].arguments == {"id": "A"}
    assert clean[0][2:] == (True, ("x",)) and not clean[1][1][0].alternatives[0].calls
    assert loaded(project, content) == clean


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (ROWS, "there is no `prompt` column"),
        ("query,input,expected_tool\na,b,find", "`query`, `input` hold the same thing"),
        ("prompt,expected_tol\na,find", "no `expected_tool` column"),
        (HEADER + "a,Hi, there,find,,no,x", "c.csv:2"),
        (HEADER + 'a,"Hi,find,,no,x', "quotes in this row"),
        (HEADER + "a,Hi,find,id=A,no,x", "not JSON"),
        (HEADER + "a,Hi,find,,maybe,x", "write yes or no"),
        (HEADER + 'a,Hi,find|refund,"{""id"": 1}",,', "do not fit 2 expected tools"),
    ],
)
def test_what_is_ambiguous_names_its_cause(project, content, words):
    project.setup(dataset="c.csv").write("c.csv", content)
    ran = project.cli("validate")
    assert ran.code == 2 and words in ran.output


def test_other_columns_become_metadata_with_a_notice(project):
    project.setup(dataset="c.csv").write("c.csv", "prompt,expected_tool,Ticket\nA,find,T-1\n")
    ran = project.run()
    assert (
        ran.target["cases"][0]["metadata"] == {"Ticket": "T-1"} and "kept as metadata" in ran.output
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_the_config_and_baseline_survive_windows(project, encoding):
    project.setup().baseline()
    for name in ("toolcall-gate.yaml", "toolcall-baseline.json", "cases.yaml"):
        project.write(
            name, (project.folder / name).read_text().replace("\n", "\r\n").encode(encoding)
        )
    assert "as in the baseline" in project.run().output


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(12))
TOO_MUCH = {
    "larger than 64 MB": ("c.yaml", lambda: "#" * (64 * 2**20 + 1)),
    "more than 100 deep": ("c.json", lambda: "[" * 10**6 + "]" * 10**6),
    "a million nodes": ("c.yaml", lambda: BOMB),
    "more than 100,000": ("c.yaml", lambda: "- a\n" * 10**7),
    "100,000 cases": ("c.json", lambda: "[" + "{}," * 10**7 + "{}]"),
    "than 100,000 cases": ("c.csv", lambda: "prompt,expected_tool\n" + "a,\n" * 10**7),
    "at most 50": ("c.yaml", lambda: "- steps:\n" + "  - expect: {tool: find}\n" * 51),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
@pytest.mark.parametrize("words", TOO_MUCH)
def test_each_limit_is_refused_under_a_cap_on_memory(project, words):
    name, content = TOO_MUCH[words]
    project.setup(dataset=name).write(name, content())
    capped = ["sh", "-c", 'ulimit -v 600000 && exec "$@"', "sh", *CLI, "validate"]
    done = subprocess.run(capped, capture_output=True, text=True)
    assert done.returncode == 2 and words in done.stderr


def test_calls_that_a_data_frame_wrote_are_not_cut_at_their_commas(project):
    cell = "[{'name': 'find', 'arguments': {'id': 'A'}}]"
    ((_, steps, _, _),) = loaded(project, f'prompt,expected_tools\nA,"{cell}"\n')
    assert [(c.tool, c.arguments) for c in steps[0].alternatives[0].calls] == [
        ("find", {"id": "A"})
    ]


def test_a_sheets_guards_count_and_its_footer_is_no_case(project):
    project.setup(dataset="c.csv").write(
        "c.csv",
        "id,prompt,expected_tool,args,forbid,critical,skip\n"
        'a,Find A,find,"{""id"": ""B""}",refund,yes,\n'
        "b,Find B,find,,,,yes\n"
        "Total: 2 cases,,,,,,\n",
    )
    ran = project.run("--max-drop", "100%")
    assert (ran.rules, list(ran.cases)) == (["critical_case"], ["a", "b"])
    assert (ran.cases["a"]["forbid"], ran.cases["b"]["status"]) == (["refund"], "skipped")
