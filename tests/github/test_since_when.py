from support import right, wrong_on


def test_the_issue_says_since_when(act, github, project):
    def night(script):
        act("schedule", script=script, issue_on_failure="true", history="h.jsonl")

    night(right)
    night(wrong_on(0))
    path = project.folder / "h.jsonl"
    year = path.read_text().partition('"started":"')[2][:4]
    path.write_text(path.read_text().replace(f'"started":"{year}', '"started":"2001'))
    night(wrong_on(0, 1))
    body = github.issues[0]["body"]
    assert "Not passing since 2001-" in body and "2 runs so far" in body
    assert "`c0` fails on `bot` since 2001-" in body and f"`c1` fails on `bot` since {year}" in body
