from support import finds, lookups, right, wrong_on

OPENING = "Against the baseline, this run"


def renamed(cases):
    return [case | {"id": f"x{case['id']}"} for case in cases]


def test_what_is_weaker_is_named_until_it_is_recorded(project):
    project.setup(lookups(5), max_regressions=0).baseline()
    a, b, c, d, _ = lookups(5)
    loose = {"id": "new", "expect": {"tool": "find"}}
    cases = [a | {"skip": "later"}, b | loose, c | {"prompt": "Z", "expect": finds("Z")}]
    project.setup([*cases, d | {"critical": True}], max_drop="20%")
    ran = project.run()
    assert ran.results["cautions"] == [
        f"{OPENING} removes `c4`; skips `c0`; loosens `new`; changes `c2`.",
        f"{OPENING} loosens `max_drop` (5% → 20%), `max_regressions` (0 → off).",
    ]
    assert ran.code == 0 and "Safe to merge" not in ran.comment
    assert ran.cases["new"]["renamed_from"] == "c1"
    assert project.baseline().run().results["cautions"] == []


def test_renamed_cases_are_compared_by_every_command(project):
    project.setup(lookups(4)).baseline().setup(renamed(lookups(4)), wrong_on(1))
    assert project.cli("validate").code == 0
    assert project.run("--case", "xc1").rules == ["accuracy_drop"]
    for index in (1, 2):
        project.run("--shard", f"{index}/2", "--out", f"s{index}")
    for flags in ([], ["--baseline", "toolcall-baseline.json"]):
        ran = project.cli("report", "s1", "s2", *flags)
        assert (ran.code, ran.results["cautions"]) == (1, [])
        assert ran.cases["xc1"]["renamed_from"] == "c1"


def test_recording_some_cases_keeps_the_entries_of_renamed_others(project):
    project.setup(lookups(2)).baseline().setup(renamed(lookups(2))).baseline("--case", "xc0")
    assert project.run(script=wrong_on(1)).cases["xc1"]["change"] == "regressed"


def test_report_names_what_is_weaker_than_the_baseline_that_it_is_given(project):
    project.setup(lookups(2)).baseline().setup(lookups(1), right).baseline("--baseline", "b.json")
    assert project.run("--out", "r").results["cautions"] == [f"{OPENING} removes `c1`."]
    assert project.cli("report", "r", "--baseline", "b.json").results["cautions"] == []
    assert "`max_drop` (5% → 50%)" in project.cli("report", "r", "--max-drop", "50%").comment


def test_a_case_that_slips_out_of_a_filter_is_named(project):
    a, b = lookups(2, tags=["smoke"])
    project.setup([a, b]).baseline().setup([a, b | {"tags": [], "id": "x"}])
    expected = [f"{OPENING} takes `x` out of what the filters select."]
    assert project.run("--tag", "smoke").results["cautions"] == expected
    assert project.run("--case", "c*").results["cautions"] == expected
    assert project.run().results["cautions"] == []


def test_a_case_that_is_given_an_easier_setup_is_named(project):
    a, b, c = lookups(3)
    project.setup([a, b, c], system="old").baseline()
    project.setup([a | {"system": "old"}, b | {"tools": ["find"]}, c], system="new")
    assert project.run().results["cautions"] == [f"{OPENING} changes `c0`, `c1`."]
    project.setup({"tools": ["find"], "cases": [c]}, system="new")
    assert project.run().results["cautions"][0].endswith("changes `c2`.")
    assert project.baseline().run().results["cautions"] == []
