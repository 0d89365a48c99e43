import re

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gate.reports.text import prose

MARKDOWN = MarkdownIt("commonmark").enable("table")


def test_model_text_stays_text(mixed):
    html = re.sub(r"(?s)<code.*?</code>", "", MARKDOWN.render(mixed.comment))
    assert "octocat" in mixed.comment and not re.search("octocat|<img|<a ", html)
    assert not re.search(r"(?m)^\s*::|##\[|\x1b|\r|\x00", mixed.output)


@given(st.lists(st.sampled_from([*"`\\*_<>[]()|@#! \na", "``", "<b>", "http://x.y"])).map("".join))
def test_quoted_text_makes_no_markup(words):
    tokens = MARKDOWN.parseInline(f"a {prose(words)} b")[0].children
    assert {token.type for token in tokens} <= {"text", "code_inline"}
    assert not any(re.search("[@#]", token.content) for token in tokens if token.type == "text")
