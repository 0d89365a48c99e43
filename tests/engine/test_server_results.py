from gate.targets.mcp import MOST_CHARACTERS, as_message


def converted(result):
    notes = []
    return as_message("read", result, (), notes.append).text, notes


def test_what_is_not_text_is_named_and_noted():
    image = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    resource = {"type": "resource", "resource": {"uri": "file:///a", "text": "inside"}}
    text, notes = converted({"content": [image, resource]})
    assert text == "[image content, image/png, not shown]\ninside"
    assert notes == ["`read` returned image content, which the model got only by name."]


def test_structured_content_stands_in_for_missing_text():
    assert converted({"content": [], "structuredContent": {"n": 1}}) == ('{"n": 1}', [])


def test_a_huge_result_is_cut_and_says_so():
    text, notes = converted({"content": [{"type": "text", "text": "x" * (MOST_CHARACTERS + 7)}]})
    assert text == "x" * MOST_CHARACTERS + "\n[cut: 7 more characters]"
    assert notes == ["A result of `read` was cut to 100,000 characters."]
