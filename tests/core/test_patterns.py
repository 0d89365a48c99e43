import re
import subprocess
import sys

import pytest

from gate.core import patterns
from gate.core.errors import NoAnswer


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"^[\p{L} ]+$", "Zoë 李", "a1"),
        (r"^\d+$", "42", "٤٢"),
        (r"^[\D]$", "٤", "4"),
        (r"^\w+$", "a_1", "é"),
        (r"^[^\S\n]$", "\ufeff", "\n"),
        (r"^a$", "a", "a\n"),
        (r"^a.b$", "a😀b", "a\rb"),
        (r"\bcat\b", "écaté", "cats"),
        (r"^(?<q>['\"])x\k<q>$", "'x'", "'x\""),
        (r"^(?<q>')?x\k<q>$", "x", "'x"),
        (r"^\u{1F600}\ud83d\ude00\cJ$", "😀😀\n", "😀\n"),
        (r"^a\:\/\e[\w-.[\]]+$", "a:/e-.[]", "a:/e,"),
        (r"^[^]$|[]", "\n", "ab"),
        (r"^/x/{e}$", "/x/{e}", "/x/"),
        (r"(?i)\A(?P<n>ab)\Z", "AB", "ABC"),
        (r"(?s)^a.b$", "a\nb", "ab"),
    ],
)
def test_a_schemas_pattern_is_ecma_262(pattern, matching, other):
    assert patterns.ecma_search(pattern, matching)
    assert not patterns.ecma_search(pattern, other)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "pattern", [r"^\d+$", r"x{e}", r"[[:alpha:]]", r"a{,2}b", r"(?i)É", r"\N{DIGIT ONE}", r"[]{]"]
)
def test_a_users_pattern_means_what_it_means_to_python(pattern):
    for text in ("٤٢\n", "x{e}", "x", "a]", "aab", "é", "1", "{"):
        assert patterns.search(pattern, text) == bool(re.search(pattern, text))
        assert patterns.substitute(pattern, "#", text) == re.sub(pattern, "#", text)


@pytest.mark.parametrize(
    "pattern", ["(", "[a", "a\\", "[z-a]", "a{999999999}", r"\p{Nope}", r"\u{110000}"]
)
def test_a_broken_pattern_is_explained(pattern):
    assert patterns.syntax_error(pattern)
    assert patterns.ecma_syntax_error(pattern)


@pytest.mark.parametrize(
    ("pattern", "run"),
    [
        ("^(a|aa)+$", patterns.search),
        ("^(aa|a)+$", patterns.ecma_search),
        ("^(a|aa|aaa)+$", lambda pattern, text: patterns.substitute(pattern, "", text) == ""),
    ],
)
def test_a_slow_pattern_is_no_answer_and_still_decides_easy_texts(pattern, run, monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0.02)
    for length in (80, 81):
        with pytest.raises(NoAnswer, match=re.escape(pattern)):
            run(pattern, "a" * length + "!")
    assert run(pattern, "aaa")
    assert not run(pattern, "aa!")


def test_the_engine_is_not_loaded_before_a_pattern_is_met():
    code = "import sys, gate.schema.shapes, gate.core.patterns; sys.exit('regex' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
