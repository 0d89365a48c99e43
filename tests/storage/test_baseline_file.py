import itertools
import json
import subprocess
from dataclasses import replace

import pytest

from gate.core.baseline import Baseline, BaselineCase, BaselineTarget, Spending
from gate.core.errors import InvalidInput
from gate.core.jsontext import digest
from gate.core.limits import Rules
from gate.core.snapshot import Snapshot
from gate.storage import store
from gate.storage.baseline.file import REPAIR, StoredBaseline, render
from gate.storage.baseline.usage import CaseUsage
from gate.system.files import Files
from verdict_support import recorded


def stored(**targets):
    return StoredBaseline(Baseline(2, targets))


def with_tools(**descriptions):
    tools = {
        name: {"name": name, "description": text, "parameters": {}}
        for name, text in descriptions.items()
    }
    return BaselineTarget({}, Snapshot(tools=tools))


def test_every_field_reads_back_and_is_written_the_same_again():
    setup = Snapshot(
        "p", "m", ["m-1"], {"top_p": 1}, [0, None], [True], {"system": ["a", "\u2028"]}
    )
    setup = replace(
        setup, tools={"t@cases.yaml": {"name": "t", "parameters": {}, "later": {"key": [True]}}}
    )
    setup = replace(
        setup, digests={"system": digest(["a", "\u2028"]), "tool:t@cases.yaml": "before masking"}
    )
    entry = BaselineCase(1, 2, asked="q", checks=["c"], wrong_tools=["w"])
    target = BaselineTarget({"a": entry}, setup, "ignored", Spending(1, 2, 3), Rules(max_drop=0))
    text = render(stored(bot=target))
    read = store.parse_baseline(text, "b.json")
    assert read.targets == {"bot": target}
    assert render(StoredBaseline(read)) == text
    assert setup.digests["system"] not in text


def test_each_version_of_a_tool_is_stored_once():
    targets = {
        "a": with_tools(find="USUAL", rare="RARE"),
        "b": with_tools(find="USUAL", rare="RARE"),
        "c": with_tools(find="USUAL"),
        "d": with_tools(find="OTHER"),
        "e": with_tools(find="OTHER"),
        "f": with_tools(find="USUAL"),
        "g": with_tools(),
    }
    text = render(stored(**targets))
    assert [text.count(word) for word in ("USUAL", "RARE", "OTHER")] == [1, 1, 1]
    assert store.parse_baseline(text, "b.json").targets == targets


def test_only_what_most_targets_have_is_shared_and_the_others_say_how_they_differ():
    targets = {
        "d": with_tools(half="H"),
        "c": with_tools(most="M"),
        "b": with_tools(most="M"),
        "a": with_tools(most="M", half="H"),
    }
    data = json.loads(render(stored(**targets)))
    assert (data["version"], data["system"], list(data["tools"])) == (2, {}, ["most"])
    assert [(name, each["tools"]) for name, each in data["targets"].items()] == [
        ("a", {"half": {"name": "half", "description": "H", "parameters": {}}}),
        ("b", {}),
        ("c", {}),
        ("d", {"half": "a", "most": None}),
    ]


def test_each_target_that_lacks_a_shared_prompt_says_so_itself():
    prompts = {name: {"system": ["hi"]} for name in "abc"} | {"d": {}, "e": {}}
    targets = {name: BaselineTarget({}, Snapshot(system=each)) for name, each in prompts.items()}
    data = json.loads(render(stored(**targets)))
    assert data["system"] == {"system": ["hi"]}
    assert data["targets"]["d"]["system"] == data["targets"]["e"]["system"] == {"system": None}


@pytest.mark.parametrize("part", ["system", "tools"])
@pytest.mark.parametrize("other", ["gone", "empty", "bot"])
def test_a_piece_that_is_said_to_be_in_a_target_that_lacks_it_is_refused(part, other):
    targets = {"bot": {"cases": {}, part: {"first": None, "x": other}}, "empty": {"cases": {}}}
    text = json.dumps({"version": 2, "targets": targets, "system": {}, "tools": {}}, indent=1)
    with pytest.raises(InvalidInput) as raised:
        store.parse_baseline(text, "b.json")
    message = f"`x` is said to be as in the target `{other}`, which lacks it"
    assert str(raised.value) == f"b.json:8: {message} ({REPAIR})"


def test_digests_that_the_file_leaves_out_are_derived_from_the_setup():
    setup = {"protocol": "p", "model": "m", "params": {"top_p": 1}}
    shared = {"system": {"system": ["hi"]}, "tools": {"find": {"name": "find", "parameters": {}}}}
    data = {"version": 2, "targets": {"bot": {"cases": {}, "setup": setup}}, **shared}
    read = store.parse_baseline(json.dumps(data), "b.json")
    assert read.targets["bot"].setup.digests == {
        "model": digest({"model": "m", "protocol": "p"}),
        "params": digest({"top_p": 1}),
        "system": digest(["hi"]),
        "tool:find": digest({"name": "find", "parameters": {}}),
    }
    written = json.loads(render(StoredBaseline(read)))["targets"]["bot"]
    assert written["digests"] == {}
    assert not written["setup"].keys() & {"system", "tools", "digests"}


@pytest.mark.parametrize(
    ("measured", "spent"), [("", Spending(1, 2, 3)), ("a", Spending(1, 2, 3)), ("ab", None)]
)
def test_a_targets_one_figure_of_spending_serves_until_each_case_has_its_own(measured, spent):
    target = replace(recorded(a="P", b="P"), spending=Spending(1, 2, 3))
    usage = {"bot": dict.fromkeys(measured, CaseUsage(7, 0, 8, 9))}
    text = render(StoredBaseline(Baseline(2, {"bot": target}), usage))
    assert text.count('"spending"') == (1 if spent else 0)
    assert store.parse_baseline(text, "b").targets["bot"].spending == (spent or Spending(7, 8, 9))


def test_a_target_with_no_spending_has_no_line_for_it():
    assert '"spending"' not in render(stored(bot=recorded(a="P")))


def edited(*edits):
    """Render the tools and cases b, d and f, after each edit has set or removed one of both."""
    values = {name: n for name, n in (dict.fromkeys("bdf", 1) | dict(edits)).items() if n}
    target = with_tools(**{name: f"text {n}" for name, n in values.items()})
    target.cases = {name: BaselineCase(n, 2, digest=name) for name, n in values.items()}
    return render(stored(bot=target))


ADDED_OR_EDITED = [(name, 2) for name in "abcdefg"]
REMOVED_BESIDE_AN_EDIT = [((a, None), (b, 2)) for a, b in itertools.permutations("bdf", 2)]


@pytest.mark.parametrize(
    ("ours", "theirs"), [*itertools.combinations(ADDED_OR_EDITED, 2), *REMOVED_BESIDE_AN_EDIT]
)
def test_git_merges_changes_to_any_two_entries(tmp_path, ours, theirs):
    for name, text in {"ours": edited(ours), "base": edited(), "theirs": edited(theirs)}.items():
        (tmp_path / name).write_bytes(text.encode())
    subprocess.run(["git", "merge-file", "ours", "base", "theirs"], cwd=tmp_path, check=True)
    assert (tmp_path / "ours").read_text() == edited(ours, theirs)


@pytest.mark.parametrize("flaw", ["large", "deep"])
def test_a_file_that_would_be_refused_is_not_written(tmp_path, monkeypatch, flaw):
    path = tmp_path / "b.json"
    store.write_baseline(path, stored(bot=recorded(a="P")))
    monkeypatch.setattr(store, "MAX_BYTES", 2**20)
    description = "x" * 2**20 if flaw == "large" else json.loads("[" * 120 + "]" * 120)
    with pytest.raises(InvalidInput, match="no baseline was written"):
        store.write_baseline(path, stored(bot=with_tools(find=description)))
    assert list(store.read_baseline(path, Files(), required=True).targets["bot"].cases) == ["a"]


def test_an_edit_to_a_tool_moves_the_tokens_of_each_step_and_no_line_of_a_case():
    def written(description):
        target = replace(with_tools(find=description), cases=recorded(a="P").cases)
        usage = {"bot": {"a": CaseUsage(7, 2, 5, 9)}}
        return render(StoredBaseline(Baseline(2, {"bot": target}), usage))

    short, long = written(""), written("x" * 400)
    assert short.partition('"cases"')[2] == long.partition('"cases"')[2]
    before, now = (store.parse_baseline(text, "b").targets["bot"] for text in (short, long))
    assert now.cases["a"].spending.input_tokens - before.cases["a"].spending.input_tokens == 200
    assert now.spending == now.cases["a"].spending
