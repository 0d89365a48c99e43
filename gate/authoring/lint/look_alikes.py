"""Find tools whose names or descriptions are so alike that a model may confuse them."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations, pairwise, product

from gate.schema.samples import words_of

Words = tuple[str, ...]

_NAME_LIKENESS = 0.9
_DESCRIPTION_LIKENESS = 0.93
_LONGEST_COMPARED = 600  # letters
_PHRASE_WORDS = 6
_FEWEST_SHARING = 3
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|。")
_PREFIXES = ("", "un", "de", "dis", "en", "in", "ex", "im", "up", "down")
_OPPOSITES = {
    frozenset(pair.split("/"))
    for pair in re.findall(
        r"\S+",
        """add/remove add/delete create/delete get/set get/put read/write open/close reopen/close
        start/stop start/end pause/resume show/hide push/pull push/pop send/receive on/off in/out
        accept/reject accept/decline approve/reject allow/deny allow/block grant/revoke join/leave
        attach/detach login/logout back/forward next/previous first/last min/max before/after
        minimum/maximum left/right buy/sell promote/demote staged/unstaged public/private""",
    )
}


def similar_names(names: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the positions of each pair of near-identical names. A prefix of all does not count."""
    split = [words_of(name) for name in names]
    if len(split) >= _FEWEST_SHARING:
        while all(len(words) > 1 and words[0] == split[0][0] for words in split):
            split = [words[1:] for words in split]
    for first, second in _candidates(split):
        if _are_alike(split[first], split[second], _NAME_LIKENESS):
            yield first, second


def similar_descriptions(descriptions: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the positions of each pair of descriptions that differ too little.

    What is compared is what each says for itself: not a phrase that many tools have, and not
    a sentence that both have.
    """
    whole = [[words_of(part) for part in _SENTENCE_END.split(text)] for text in descriptions]
    boilerplate = _boilerplate(whole)
    own = [[_without(boilerplate, sentence) for sentence in text] for text in whole]
    whole_words = [_joined(text) for text in whole]
    for first, second in combinations(range(len(whole)), 2):
        if whole_words[first] and whole_words[first] == whole_words[second]:
            yield first, second
    for first, second in _candidates([_joined(text) for text in own]):
        if whole_words[first] == whole_words[second]:
            continue
        one = _joined([sentence for sentence in own[first] if sentence not in own[second]])
        other = _joined([sentence for sentence in own[second] if sentence not in own[first]])
        if one == other or _are_alike(one, other, _DESCRIPTION_LIKENESS):
            yield first, second


def _joined(sentences: list[Words]) -> Words:
    return tuple(word for sentence in sentences for word in sentence)


def _phrases(sentence: Words) -> list[Words]:
    starts = range(len(sentence) - _PHRASE_WORDS + 1)
    return [sentence[start : start + _PHRASE_WORDS] for start in starts]


def _boilerplate(texts: list[list[Words]]) -> set[Words]:
    counts: Counter[Words] = Counter()
    for text in texts:
        counts.update({phrase for sentence in text for phrase in _phrases(sentence)})
    return {phrase for phrase, count in counts.items() if count >= _FEWEST_SHARING}


def _without(boilerplate: set[Words], sentence: Words) -> Words:
    covered: set[int] = set()
    for start, phrase in enumerate(_phrases(sentence)):
        if phrase in boilerplate:
            covered.update(range(start, start + _PHRASE_WORDS))
    return tuple(word for position, word in enumerate(sentence) if position not in covered)


def _candidates(texts: list[Words]) -> Iterator[tuple[int, int]]:
    """Yield the pairs that share most of their letter pairs, which is quick to find out."""
    letter_pairs = [set(pairwise(f" {''.join(words)} ")) for words in texts]
    for (first, one), (second, other) in combinations(enumerate(letter_pairs), 2):
        if texts[first] and len(one & other) >= 0.7 * max(len(one), len(other)):
            yield first, second


def _are_alike(one: Words, other: Words, least: float) -> bool:
    first, second = ("".join(words)[:_LONGEST_COMPARED] for words in (one, other))
    matcher = SequenceMatcher(None, first, second, autojunk=False)
    if matcher.quick_ratio() < least or matcher.ratio() < least:
        return False
    differences = product(set(one) - set(other), set(other) - set(one))
    return not any(_are_opposites(*pair) for pair in differences)


def _are_opposites(one: str, other: str) -> bool:
    """Say whether two words are opposites, as `star` and `unstar`, or `adds` and `removes`."""
    if {one, other} in _OPPOSITES or {one.removesuffix("s"), other.removesuffix("s")} in _OPPOSITES:
        return True
    return bool(_stems(one) & _stems(other))


def _stems(word: str) -> set[str]:
    stems = (word.removeprefix(prefix) for prefix in _PREFIXES)
    return {stem for stem in stems if len(stem) > 1}
