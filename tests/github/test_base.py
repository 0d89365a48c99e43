import pytest

from gate.testing import call, http_error, text
from support import FIND, REFUND, lookups, right, tool, wrong_on

BASELINE, CONFIG = "toolcall-baseline.json", "toolcall-gate.yaml"
ALL_WRONG = wrong_on(0, 1, 2, 3)


@pytest.fixture
def merge(act, project, github):
    """Make the project's files those of the base branch."""

    def copy():
        files = [path for path in project.folder.glob("*.*") if path.is_file()]
        github.files = {path.name: path.read_bytes() for path in files}

    copy()
    return copy


def link(project):
    (project.folder / BASELINE).rename(project.folder / "b.json")
    (project.folder / BASELINE).symlink_to("b.json")


def move(project):
    project.setup(lookups(4), ALL_WRONG, baseline="b.json").baseline()


def move_and_rename_config(project):
    move(project)
    (project.folder / CONFIG).rename(project.folder / "toolcall-gate.yml")


def delete(project):
    (project.folder / BASELINE).unlink()


def rename_target(project):
    delete(project)
    targets = {"new": {"base_url": project.model.url, "model": "m"}}
    project.setup(lookups(4), ALL_WRONG, targets=targets).baseline()


def rename_cases(project):
    project.setup([case | {"id": f"x{case['id']}"} for case in lookups(4)], ALL_WRONG).baseline()


def loosen_rule(project):
    project.setup(lookups(4), ALL_WRONG, max_drop="100%").baseline()


@pytest.mark.parametrize(
    "trick", [link, move, move_and_rename_config, delete, rename_target, rename_cases, loosen_rule]
)
def test_a_broken_pull_request_is_red_by_its_base_and_named_by_its_own(act, merge, project, trick):
    project.baseline(script=ALL_WRONG)
    trick(project)
    ran = act()
    assert (ran.code, ran.rules) == (1, ["accuracy_drop"])
    assert "the baseline of `c0`" in act(baseline_ref="head").results["cautions"][0].replace(
        "`xc", "`c"
    )


def test_an_unchanged_pull_request_draws_no_caution(act, merge):
    for ref in ("head", "base"):
        ran = act(baseline_ref=ref)
        assert (ran.code, ran.results["cautions"]) == (0, [])


def test_the_base_config_says_where_its_baseline_is(act, merge, project, github):
    project.setup(lookups(4), baseline="old.json").baseline()
    merge()
    del github.files[BASELINE]
    project.setup(lookups(4), ALL_WRONG).baseline()
    assert act().code == 1


def test_links_on_the_base_are_followed(act, merge, github):
    github.files["real/b.json"] = github.files.pop(BASELINE)
    github.links = {BASELINE: "folder/b.json", "folder": "real"}
    assert act(baseline_ref="base", script=ALL_WRONG).rules == ["accuracy_drop"]
    for target in (BASELINE, "../elsewhere"):
        github.links = {BASELINE: target}
        assert act(baseline_ref="base", script=right).code == 3


def test_a_rule_that_only_the_base_config_has_holds(act, merge, project):
    project.baseline(script=wrong_on(0)).setup(lookups(4), min_accuracy="90%")
    merge()
    project.setup(lookups(4), wrong_on(0))
    assert act().rules == ["min_accuracy"]
    assert "loosens `min_accuracy` (90% → off)" in act(baseline_ref="head").comment


@pytest.mark.parametrize("edit", [{}, {"skip": "later"}, {"id": "other"}])
@pytest.mark.parametrize(
    ("guard", "rule"), [("critical", "critical_case"), ("mandatory", "mandatory_call")]
)
def test_a_guard_holds_though_the_baseline_is_older_than_it(act, merge, project, guard, rule, edit):
    first, *rest = lookups(4)
    project.setup([first | {guard: True}, *rest])
    merge()
    project.setup([first | edit, *rest], wrong_on(0, turn=text("no")))
    assert rule in act().rules


def test_a_guard_that_no_baseline_knows_is_not_lost_unseen(act, merge, project):
    project.setup([*lookups(4), lookups(5, critical=True)[4]])
    merge()
    assert act(baseline_ref="head").results["cautions"] == []
    for cases in (lookups(4), lookups(5)):
        project.setup(cases)
        assert "no longer has as mandatory or critical `c4`" in act(baseline_ref="head").comment


def test_dropped_trials_are_put_back(act, merge, project):
    project.setup(lookups(4), target={"stream": "both"}).baseline()
    merge()
    project.setup(lookups(4), temperatures=[0]).baseline()
    ran = act()
    assert len(ran.cases["c0"]["trials"]) == 6
    assert "`temperatures` (3 trials → 1), `stream`" in ran.comment


def test_a_base_config_that_cannot_be_read_is_inconclusive(act, merge, github):
    github.failures["GET"] = [None, None, *[http_error(500)] * 3]
    assert act().code == 3
    github.files[CONFIG] = b"a: [\nb: }\n"
    assert act().code == 3
    assert act(baseline_ref="head").code == 0


def test_a_breaking_change_that_a_pull_request_records_is_still_told(act, merge, project):
    project.setup(lookups(4), tools=[FIND]).baseline()
    for command in ("diff", "run"):
        ran = act(command=command, baseline_ref="head")
        assert (ran.code, "`refund` was removed" in ran.results["cautions"][0]) == (0, True)
    assert act(command="diff", baseline_ref="base").rules == ["breaking_change"]


def test_a_new_name_for_the_target_does_not_hide_a_recorded_break(act, merge, project):
    delete(project)
    targets = {"new": {"base_url": project.model.url, "model": "m"}}
    project.setup(lookups(4), tools=[FIND], targets=targets).baseline()
    assert "`refund` was removed" in act(command="diff", baseline_ref="head").results["cautions"][0]
    assert act(command="diff", baseline_ref="base").rules == ["breaking_change"]


def test_a_failure_that_is_recorded_as_worse_or_as_new_is_told(act, merge, project):
    tools, wipes = [FIND, REFUND, tool("wipe", {})], wrong_on(0, 4, turn=call("wipe", {}))
    project.setup(lookups(4), wrong_on(0, turn=call("refund", {})), tools=tools).baseline()
    merge()
    project.setup(lookups(5), wipes, tools=tools).baseline()
    told = "lowers the baseline of `c0`; records as failing the new `c4`."
    assert act(baseline_ref="head").results["cautions"][0].endswith(told)
    project.setup(lookups(4), wrong_on(0), tools=tools).baseline()
    assert act(baseline_ref="head").results["cautions"] == []


def test_a_pull_request_that_renames_a_tool_is_told_as_that(act, merge, project):
    assert project.cli("rename", "find", "look_up").code == 0
    project.write(
        CONFIG, (project.folder / CONFIG).read_text().replace("name: find", "name: look_up")
    )
    project.model.play(lambda request: call("look_up", {"id": request.prompt}))
    for ref in ("head", "base"):
        ran = act(baseline_ref=ref)
        assert (ran.code, "`find` was renamed to `look_up`" in ran.comment) == (0, True)


def test_the_base_rules_hold_when_shards_are_merged_with_a_config(act, merge, project):
    project.setup(lookups(4), ALL_WRONG, max_drop="100%")
    for index in (1, 2):
        act(baseline_ref="base", shard=f"{index}/2", out=f"s{index}")
    assert act(command="report", results="s1,s2", config=CONFIG).rules == ["accuracy_drop"]


def test_a_forbid_that_no_baseline_knows_is_not_lost_unseen(act, merge, project):
    project.setup(lookups(4, forbid="refund"))
    merge()
    assert act(baseline_ref="head").results["cautions"] == []
    project.setup(lookups(4))
    assert "drops a `forbid` of `c0`" in act(baseline_ref="head").comment


QUEUED = {"merge_group": {"base_sha": "base", "head_ref": "gh-readonly-queue/main/pr-7-abc123"}}


@pytest.mark.parametrize(("event", "payload"), [("pull_request", None), ("merge_group", QUEUED)])
def test_the_label_lets_a_pull_request_lower_its_baseline(
    act, merge, project, github, event, payload
):
    project.baseline(script=wrong_on(0))
    red = act(event, payload)
    assert red.code == 1 and "adds the label `toolcall-baseline`" in red.comment
    github.labels = ["bug", "toolcall-baseline"]
    green = act(event, payload)
    assert green.code == 0 and "lowers the baseline of `c0`" in green.comment


def test_the_pull_request_that_adds_the_gate_is_judged_by_its_own_files(act, project, github):
    github.files = {}
    project.baseline(script=wrong_on(0))
    assert act().code == 0
    assert act(script=wrong_on(0, 1)).code == 1


def test_a_new_case_cannot_be_recorded_as_failing_without_the_label(act, merge, project):
    project.setup(lookups(5), wrong_on(4)).baseline()
    assert act().rules == ["accuracy_drop"]
