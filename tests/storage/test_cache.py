import hashlib
import os
import time
from dataclasses import replace

import pytest

from gate.core.chat import Message, Request
from gate.core.errors import InvalidInput, NoAnswer
from gate.core.response import Response
from gate.privacy.masking import Masker
from gate.protocols.adaptations import Adaptation
from gate.protocols.endpoint import Endpoint
from gate.protocols.signing import AwsCredentials
from gate.protocols.vendors import Vendor
from gate.protocols.wire import EncodedRequest
from gate.storage.cache import Cache, CachedReply, Route

DAY = 86_400
KEY, OTHER_KEY = "a" * 64, "b" * 64
ENDPOINT = Endpoint("openai-chat", Vendor(), "http://127.0.0.1/v1", "m")
REPLY = CachedReply(Response(201, {"content-type": "text/plain"}, b"one\n\xff\ntwo"), 1.5, True)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def cache(folder):
    filled = Cache(folder, 1, Masker(), (), offline=False)
    filled.put(KEY, REPLY)
    filled.save()
    return filled


def reopened(cache, folder):
    cache.save()
    return Cache(folder, 1, Masker(), (), offline=True)


def asking(cache, prompt="hello", trial=0, **settings):
    endpoint = replace(ENDPOINT, **settings)
    request = Request("", (Message("user", prompt),))
    return Route(endpoint), EncodedRequest(endpoint, request), trial


def test_a_reply_comes_back_whole_in_a_later_run(cache, folder):
    later = Cache(folder, 1, Masker(), (), offline=True)
    assert (later.get(KEY), later.get(OTHER_KEY)) == (REPLY, None)
    assert (cache.offline, later.offline, cache.failure) == (False, True, "")


def test_no_header_but_the_content_type_is_stored(cache, folder):
    cache.put(KEY, CachedReply(Response(200, {"set-cookie": "secret"}, b""), 0, False))
    stored = reopened(cache, folder).get(KEY)
    assert stored == CachedReply(Response(200, {"content-type": ""}, b""), 0, False)


def test_whatever_could_change_the_reply_gets_an_entry_of_its_own(cache):
    differences = [
        {},
        {"prompt": "bye"},
        {"trial": 1},
        {"model": "n"},
        {"base_url": "http://localhost/v1"},
        {"base_url": "http://127.0.0.1/v2"},
        {"base_url": "http://127.0.0.1/v1?api-version=2"},
        {"headers": {"x-beta": "token"}},
        {"headers": {"x-portkey-virtual-key": "one"}},
        {"headers": {"x-portkey-virtual-key": "two"}},
        {"headers": {"x-portkey-virtual-key": "${UNSET}"}},
        {"base_url": "http://127.0.0.1/v1?code=one"},
        {"base_url": "http://127.0.0.1/v1?code=two"},
        {"base_url": "http://me:secret@127.0.0.1/v1"},
        {"key_variable": "KEY_A"},
        {"key_variable": "KEY_B"},
    ]
    for each in differences:
        assert cache.find(*asking(cache, **each)) is None, each
        cache.keep(*asking(cache, **each), REPLY)
        assert cache.find(*asking(cache, **each)) == REPLY


@pytest.mark.parametrize(
    ("live", "unset"),
    [
        ({"key": "s3cret", "key_variable": "A"}, {"key_variable": "A"}),
        ({"key": "s3cret"}, {"key_variable": "A"}),  # from the Action's input
        ({"headers": {"x-auth": "Bearer s3cret"}}, {"headers": {"x-auth": "Bearer ${A}"}}),
        (
            {"base_url": "http://127.0.0.1/v1?sig=s3cret"},
            {"base_url": "http://127.0.0.1/v1?sig=${A}"},
        ),
        ({"base_url": "http://me:s3cret@127.0.0.1"}, {"base_url": "http://me:${A}@127.0.0.1"}),
    ],
)
def test_an_offline_run_with_no_secrets_finds_the_entry(cache, folder, monkeypatch, live, unset):
    cache.keep(*asking(cache, **live, expanded={"A": "s3cret"}), REPLY)
    offline = reopened(cache, folder)
    assert offline.find(*asking(offline, **unset)) == REPLY
    assert not any(b"s3cret" in path.read_bytes() for path in folder.iterdir())


@pytest.mark.parametrize(
    "settings",
    [
        {"key": "twelve-chars"},
        {"headers": {"x-auth": "Bearer of twelve-chars"}},
        {"base_url": "http://me:twelve-chars@127.0.0.1/v1"},
        {"aws": AwsCredentials("id", "twelve-chars", "", "eu")},
        {"aws": AwsCredentials("id", "other", "", "eu"), "key": "twelve-chars"},
    ],
)
def test_a_reply_that_repeats_a_secret_is_not_kept(cache, folder, settings):
    reply = CachedReply(Response(200, {}, b"you sent twelve-chars"), 0, False)
    cache.keep(*asking(cache, **settings), reply)
    cache.save()
    assert set(os.listdir(folder)) == {".gitignore", f"{KEY}.reply"}


def test_a_short_secret_may_stand_in_a_reply_by_chance(cache):
    asked = asking(cache, key="placeholder")
    cache.keep(*asked, CachedReply(Response(200, {}, b"a placeholder"), 0, False))
    assert cache.find(*asked).response.content == b"a placeholder"


def test_only_an_offline_run_is_kept_from_sending(cache, folder):
    cache.require_online()
    with pytest.raises(NoAnswer, match="the reply is not in the cache, and --offline is set"):
        reopened(cache, folder).require_online()


def test_a_reply_remembers_how_its_request_was_adapted(cache, folder):
    adapted = replace(REPLY, adaptations=frozenset({Adaptation.NO_STORE, Adaptation.RESPONSES}))
    cache.put(KEY, adapted)
    assert reopened(cache, folder).get(KEY) == adapted


def test_a_damaged_or_renamed_entry_is_a_miss(cache, folder):
    cache = reopened(cache, folder)
    whole = (folder / f"{KEY}.reply").read_bytes()
    (folder / f"{OTHER_KEY}.reply").write_bytes(whole)
    assert cache.get(OTHER_KEY) is None
    for damaged in (whole[:-1], b""):
        (folder / f"{KEY}.reply").write_bytes(damaged)
        assert cache.get(KEY) is None


@pytest.mark.parametrize("line", [b"not JSON", b"{}", b"[]"])
def test_an_entry_in_an_unknown_form_is_a_miss_though_its_checksum_fits(cache, folder, line):
    cache = reopened(cache, folder)
    rest = line + b"\nbody"
    checksum = hashlib.sha256(KEY.encode() + rest).hexdigest().encode()
    (folder / f"{KEY}.reply").write_bytes(checksum + b"\n" + rest)
    assert cache.get(KEY) is None


@pytest.mark.parametrize(("age", "found"), [(2 * DAY, REPLY), (2 * DAY + 1, None)])
def test_an_entry_expires_after_its_days(cache, folder, monkeypatch, age, found):
    monkeypatch.setattr(time, "time", lambda: 1000)
    cache.put(KEY, REPLY)
    cache.save()
    monkeypatch.setattr(time, "time", lambda: 1000 + age)
    assert Cache(folder, 2, Masker(), (), offline=True).get(KEY) == found


def test_only_our_own_old_files_are_pruned_and_never_offline(cache, folder):
    old = {f"{OTHER_KEY}.reply", f".{OTHER_KEY}.reply.tmp1", "notes.reply"}
    for name in old:
        (folder / name).touch()
        os.utime(folder / name, (0, 0))
    Cache(folder, 1, Masker(), (), offline=True)
    assert old < set(os.listdir(folder))
    Cache(folder, 1, Masker(), (), offline=False)
    assert set(os.listdir(folder)) == {".gitignore", f"{KEY}.reply", "notes.reply"}


def test_an_entry_that_cannot_be_pruned_does_not_stop_the_run(cache, folder):
    (folder / f"{OTHER_KEY}.reply").symlink_to("gone")
    assert Cache(folder, 1, Masker(), (), offline=False).get(KEY) == REPLY


def test_a_new_folder_is_private_and_ignored_by_git(cache, folder):
    assert (folder / ".gitignore").read_text() == "*\n"
    assert folder.stat().st_mode & 0o777 == 0o700
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}


def test_an_existing_folder_gets_no_gitignore_and_offline_makes_no_folder(tmp_path, folder):
    Cache(tmp_path, 1, Masker(), (), offline=False)
    assert Cache(folder, 1, Masker(), (), offline=True).get(KEY) is None
    assert os.listdir(tmp_path) == []


def test_a_folder_that_cannot_be_made_is_refused_by_name(folder):
    folder.touch()
    with pytest.raises(InvalidInput, match="cannot write .*cache"):
        Cache(folder, 1, Masker(), (), offline=False)


def test_a_reply_that_cannot_be_saved_is_noted_and_the_run_goes_on(cache, folder):
    (folder / f"{OTHER_KEY}.reply").mkdir()
    cache.put(OTHER_KEY, REPLY)
    assert reopened(cache, folder).get(OTHER_KEY) is None
    assert cache.failure.startswith("cannot write")
