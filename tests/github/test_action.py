import re
from xml.etree import ElementTree

import pytest
import yaml

import generate
from fake_github import BOT, DENIED, PULL
from gate.testing import call, http_error, text
from support import ROOT, finds, lookups, right, wrong_on

BASELINE = "toolcall-baseline.json"
MARKER = "<!-- toolcall-gate:default -->"
FORK = {"pull_request": PULL | {"head": {"sha": "f", "repo": {"full_name": "someone/r"}}}}


def test_action_yml_the_cli_and_the_docs_are_in_step():
    for name, content in generate.generated().items():
        assert (ROOT / name).read_text("utf-8") == content, "run `make generated`"
    inputs = yaml.safe_load(generate.action())["inputs"]
    assert [name for name in inputs if "default" in inputs[name]] == ["github-token"]
    assert all(f"| `{name}` |" in generate.action_page() for name in inputs)


def test_a_failure_publishes_everything_and_a_pass_replaces_it(act, github):
    ran = act(script=wrong_on(2))
    assert ran.code == 1 and "regressed" in ran.summary
    assert ran.outputs == {
        "verdict": "fail",
        "accuracy": "0.75",
        "baseline-accuracy": "1.0",
        "drop": "0.25",
        "unstable": "0",
        "report-dir": "toolcall-gate-report",
    }
    assert "::error file=cases.yaml,line=13,title=c2 on bot%3A wrong_value::" in ran.output
    body = github.comments[0]["body"]
    assert body.startswith(f"{MARKER}\n### ❌") and "c0ffee1" in body
    assert "(https://git.example/o/r/actions/runs/9)" in body
    assert act(script=right).code == 0
    assert ["✅" in comment["body"] for comment in github.comments] == [True]


@pytest.mark.parametrize(
    ("event", "comments"),
    [("push", 1), ("workflow_dispatch", 1), ("merge_group", 0), ("schedule", 0)],
)
def test_every_event_runs_the_cases(act, project, github, event, comments):
    project.model.requests.clear()
    ran = act(event, {"merge_group": {"base_sha": "base"}}, baseline_ref="base")
    assert (ran.code, len(project.model.requests), len(github.comments)) == (0, 12, comments)
    assert "::warning" not in ran.output and not any("search" in r for r in github.requests)


@pytest.mark.parametrize("login", [BOT, "a-person", "an-app[bot]"])
def test_our_comment_is_found_by_marker_and_author_on_any_page(act, github, login):
    github.login = login
    for author in ("another", None) * 60:
        github.add(github.comments, {"body": f"{MARKER} quoted"}, author)
    github.add(github.comments, {"body": f"another workflow: {MARKER}"}, login)
    act()
    act(script=wrong_on(0))
    assert [n for n, comment in enumerate(github.comments) if "###" in comment["body"]] == [121]
    assert "❌" in github.comments[121]["body"]


def test_each_key_has_its_own_comment(act, github):
    for key in ("a", "a --> b", "a"):
        act(comment_key=key)
    assert [comment["body"].count("-->") for comment in github.comments] == [1, 1]


def test_on_failure_is_silent_until_there_is_a_red_to_clear(act, github):
    act(comment="on-failure")
    act(comment="never", script=wrong_on(0))
    assert github.comments == []
    act(comment="on-failure")
    act(comment="on-failure", script=right)
    assert "✅" in github.comments[0]["body"]


def test_a_missing_permission_shows_the_yaml_and_is_not_retried(act, github):
    github.failures["POST"] = [DENIED] * 3
    ran = act()
    assert (ran.code, len(github.failures["POST"])) == (0, 2)
    assert "permissions:\n  contents: read\n  pull-requests: write" in ran.output


@pytest.mark.parametrize(("headers", "wait"), [({}, 60), ({"retry-after": "3"}, 3)])
def test_a_rate_limit_is_waited_out(act, github, waits, headers, wait):
    github.failures["POST"] = [http_error(403, {"message": "secondary rate limit"}, headers)]
    assert "permission" not in act().output
    assert (waits, len(github.comments)) == ([wait], 1)


@pytest.mark.parametrize("failure", [http_error(500), http_error(200, "<html>"), http_error(401)])
def test_an_outage_keeps_the_verdict_and_is_not_blamed_on_permissions(act, github, failure):
    github.failures["GET"] = [failure] * 99
    ran = act(script=wrong_on(0), baseline_ref="head")
    assert (ran.code, ran.results["verdict"]) == (1, "fail")
    assert "Could not comment" in ran.output and "permission" not in ran.output


def test_a_post_whose_answer_was_lost_is_not_repeated(act, github):
    github.failures["POST"] = [http_error(504)]
    act()
    assert len(github.comments) == 1


def test_a_lowered_baseline_and_a_deleted_case_lead_the_comment(act, project, github):
    github.files[BASELINE] += b" " * 2_000_000
    project.setup(lookups(3), wrong_on(0)).baseline()
    ran = act(baseline_ref="head")
    top = "\n".join(ran.comment.splitlines()[:5])
    assert ran.code == 0 and "lowers the baseline of `c0`; removes `c3`" in top
    assert act(baseline_ref="base").code == 1
    (project.folder / BASELINE).unlink()
    assert "deletes the baseline of" in act().comment


def test_an_unreadable_base_is_not_taken_for_an_absent_one(act, github):
    github.files.clear()
    assert "The base branch has no" in act(baseline_ref="base").comment
    github.failures["GET"] = [http_error(404)] * 3
    ran = act(baseline_ref="base")
    assert ran.code == 3 and "contents: read" in ran.comment


def test_a_fork_or_dependabot_with_no_key_is_told_so(act, project, monkeypatch):
    project.setup(lookups(4), target={"api_key_env": "LLM_KEY"})
    assert "from a fork" in act(payload=FORK).summary
    monkeypatch.setenv("GITHUB_ACTOR", "dependabot[bot]")
    assert "Dependabot secrets" in act().summary
    assert act(api_key="abcd-efgh").code == 0
    assert project.model.requests[-1].headers["authorization"] == "Bearer abcd-efgh"


def test_one_key_is_never_sent_to_two_hosts(act, project):
    urls = {"bot": project.model.url, "other": "http://127.0.0.1:1"}
    project.setup(targets={name: {"base_url": url, "model": "m"} for name, url in urls.items()})
    assert "more than one host" in act(api_key="abcd-efgh").output


def test_pull_request_target_is_refused_unless_accepted(act, project):
    project.model.requests.clear()
    assert (act("pull_request_target").code, project.model.requests) == (2, [])
    assert (
        act("pull_request_target", allow_pull_request_target="true", baseline_ref="head").code == 0
    )


def test_paths_stay_in_the_workspace(act, project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "notes.md"
    outside.write_text("private")
    (project.folder / "link.md").symlink_to(outside)
    for inputs in ({"working_directory": ".."}, {"baseline": "../b.json"}):
        assert "outside the workspace" in act(**inputs).output
    for path in ("link.md", str(outside)):
        project.setup(system_file=path)
        assert "outside the workspace" in act().output


@pytest.mark.parametrize(
    "inputs", [{"comment": "yes"}, {"concurrency": "x"}, {"command": "rm"}, {"from": "x"}]
)
def test_a_bad_input_is_invalid_and_still_published(act, github, inputs):
    assert act(**inputs).outputs["verdict"] == "invalid"
    assert next(iter(inputs)) in github.comments[0]["body"]


def test_a_working_directory_gives_paths_from_the_root(act, project):
    for name in ("toolcall-gate.yaml", "cases.yaml"):
        project.write(f"app/{name}", (project.folder / name).read_text())
    assert act(command="baseline", working_directory="app").outputs["verdict"] == "pass"
    ran = act(working_directory="app", case="c0, c1", script=wrong_on(0))
    assert ran.outputs["report-dir"] == "app/toolcall-gate-report" and len(ran.cases) == 2
    assert "file=app/cases.yaml," in ran.output


def test_shards_stay_quiet_and_report_speaks_for_them(act, github):
    codes = [
        act(shard=f"{n}/2", out=f"s/{n}", blame="true", script=wrong_on(0)).code for n in (1, 2)
    ]
    assert (codes, github.comments) == ([0, 0], [])
    assert act(command="report", results="s/**/results.json").outputs["drop"] == "0.25"
    assert [comment["body"].startswith(f"{MARKER}\n### ❌") for comment in github.comments] == [
        True
    ]


def test_a_probe_has_its_own_issue_and_a_dry_run_posts_nothing(act, github):
    assert act("schedule", command="probe", issue_on_failure="true").code == 1
    assert github.issues[0]["title"].endswith("(probe)")
    ran = act(dry_run="true")
    assert (ran.code, ran.outputs["verdict"], github.comments) == (0, "", [])
    assert "12 requests in all" in ran.summary


def test_a_scheduled_failure_keeps_one_issue_until_recovery(act, github):
    act("schedule", script=wrong_on(0), issue_on_failure="true")
    act("schedule", script=lambda _: http_error(401), issue_on_failure="true")
    assert ["No verdict" in issue["body"] for issue in github.issues] == [True]
    act("schedule", script=right, issue_on_failure="true")
    assert github.issues[0]["state"] == "closed"


def test_a_manual_run_of_some_cases_does_not_close_the_issue(act, github):
    on_main = {"ref": "refs/heads/main", "repository": {"default_branch": "main"}}
    act("schedule", script=wrong_on(0), issue_on_failure="true")
    assert act("workflow_dispatch", on_main, case="c1", issue_on_failure="true").code == 0
    assert github.issues[0]["state"] == "open"
    act("workflow_dispatch", on_main, script=right, issue_on_failure="true")
    assert github.issues[0]["state"] == "closed"


def test_model_text_forges_no_command_and_breaks_no_xml(act):
    ran = act(script=lambda _: text("x\n::add-mask::y\r ##[error]z \x1b[31m"))
    commands = re.findall(r"(?m)^\s*::([\w-]+)|(##\[)", ran.output)
    assert set(commands) == {("error", "")}
    assert ElementTree.parse(ran.out / "junit.xml").getroot().get("failures") == "5"


@pytest.mark.slow
def test_five_thousand_failures_still_fit(act, project, github):
    cases = [{"id": f"c{n}", "prompt": f"п{n}", "expect": finds("A")} for n in range(5000)]
    cases[-1]["critical"] = True
    project.write("many.json", cases)
    project.setup(dataset="many.json", temperatures=[0], trace="none")
    ran = act(script=lambda r: call("find", {"id": "A", r.prompt: "я " * 300}))
    (comment,) = github.comments
    assert "Do not merge" in comment["body"] and comment["body"].count("```") % 2 == 0
    assert len(comment["body"]) < len(ran.summary) and len(ran.summary.encode()) < 2**20
    errors = re.findall("(?m)^::error.*", ran.output)
    assert len(errors) == 10 and "c4999" in errors[0] and "4,990 more" in ran.output
