import json
import os

import pytest

BASELINE = "toolcall-baseline.json"


def damage(path, keys, value):
    data = holder = json.loads(path.read_text())
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = value
    path.write_text(json.dumps(data) + "\n")


@pytest.mark.parametrize(
    ("keys", "value"),
    [
        (("tools", "find", "parameters"), ""),
        (("tools", "find", "name"), {}),
        (("tools", "find", "native"), {"protocol": "openai", "unknown": 1}),
        (("system", "nonsense"), []),
        (("targets", "bot", "cases", "c0", "trials"), 10**400),
    ],
    ids=lambda each: str(each)[:40],
)
def test_a_damaged_baseline_is_refused_at_its_place(project, keys, value):
    path = project.setup().baseline().folder / BASELINE
    damage(path, keys, value)
    before = path.read_bytes()
    for command in (["run"], ["diff"], ["accept", "--yes"], ["rename", "find.id", "order"]):
        ran = project.cli(*command)
        assert ran.code == 2 and f"{BASELINE}:1" in ran.output and keys[-1] in ran.output
    assert path.read_bytes() == before


@pytest.mark.parametrize("started", ["0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", []])
def test_a_damaged_history_is_refused_at_its_line(project, started):
    project.setup().run("--history", "h.jsonl")
    damage(project.folder / "h.jsonl", ["started"], started)
    ran = project.cli("history", "h.jsonl")
    assert ran.code == 2 and "h.jsonl:1" in ran.output and "`started`" in ran.output


@pytest.mark.parametrize(
    ("name", "command", "megabytes"),
    [
        (BASELINE, ["run"], 64),
        (BASELINE, ["rename", "find", "lookup"], 64),
        ("h.jsonl", ["history", "h.jsonl"], 256),
        ("h.jsonl", ["run", "--history", "h.jsonl"], 256),
    ],
)
def test_a_huge_file_is_refused_with_its_limit(project, name, command, megabytes):
    os.truncate(project.setup().write(name, "{"), megabytes * 2**20 + 1)
    ran = project.cli(*command)
    assert ran.code == 2 and f"larger than {megabytes} MB" in ran.output


def test_a_history_keeps_its_line_ends(project):
    project.setup().run("--history", "h.jsonl")
    path = project.folder / "h.jsonl"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    project.run("--history", "h.jsonl")
    assert path.read_bytes().count(b"\r\n") == path.read_bytes().count(b"\n") == 2
